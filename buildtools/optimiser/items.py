"""Tell the C compiler that a table's items are not the fields of an object."""

from mypyc.ir.func_ir import FuncIR
from mypyc.ir.ops import LoadMem, Op, SetMem, Truncate, Value
from mypyc.ir.rtypes import RPrimitive, int64_rprimitive

from buildtools.optimiser.calls import operations

# To C's aliasing rules this is another type than `int64_t`, which is `long`. librt is compiled apart, so it may differ.
_ITEM = RPrimitive("item", is_unboxed=True, is_refcounted=False, is_native_int=True, ctype="int64_t", size=8)
_ITEM._ctype = "long long"


def separate_items(function: FuncIR) -> None:
    """Afterwards a store into a `vec[i64]` forces no field to be loaded again. No other `i64` is reached by address."""
    numbers: dict[Value, Value] = {}
    for block in function.blocks:
        ops: list[Op] = []
        for op in block.ops:
            ops.append(op)
            if type(op) is LoadMem and op.type is int64_rprimitive:
                op.type = _ITEM
                ops.append(numbers.setdefault(op, Truncate(op, int64_rprimitive)))
            elif type(op) is SetMem and op.dest_type is int64_rprimitive:
                op.dest_type = _ITEM
        block.ops = ops
    for op in operations(function) if numbers else []:
        if any(numbers.get(source, op) is not op for source in op.sources()):
            op.set_sources([numbers.get(source, source) for source in op.sources()])
