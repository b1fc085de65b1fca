"""Hide from the cycle collector the tables whose items it cannot follow."""

from mypyc.ir.func_ir import FuncIR
from mypyc.ir.ops import ERR_NEVER, CallC, Op
from mypyc.ir.rtypes import RInstance, void_rtype

_MAKERS = ("VecTApi.alloc", "VecTApi.append", "VecTApi.slice")


def untrack_tables(function: FuncIR) -> None:
    """Each collection would otherwise touch every record in every pool, and find that it is acyclic."""
    for block in function.blocks:
        ops: list[Op] = []
        for op in block.ops:
            ops.append(op)
            if type(op) is CallC and op.function_name in _MAKERS:
                item = op.type.item_type
                if isinstance(item, RInstance) and item.class_ir.is_acyclic:
                    ops.append(CallC("untrack_table", [op], void_rtype, False, False, ERR_NEVER, op.line))
        block.ops = ops
