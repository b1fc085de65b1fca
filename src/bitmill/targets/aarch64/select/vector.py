"""Select lane accesses, and the instructions that `neon_unit` chose during legalisation."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND
from bitmill.ir.values import Value
from bitmill.mir.registers import VECTOR_SIZE, WORD
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.select.builder import AArch64Builder
from bitmill.targets.aarch64.select.register_lists import select_look_up
from bitmill.targets.aarch64.select.vector_folds import accumulate, load_copies, operate, update


def select_vector(builder: AArch64Builder, value: Value) -> None:
    """Select a lane access or a TARGET_OPERATION."""
    result = builder.result(value)
    if value.op == op.EXTRACT_ELEMENT:
        _extract(builder, result, value)
    elif value.op == op.INSERT_ELEMENT:
        _insert(builder, result, value)
    elif value.imm == neon.LIST:
        select_look_up(builder, value)
    elif not (load_copies(builder, result, value) or accumulate(builder, result, value)):
        operate(builder, value.aux, result, value, value.c)


def _extract(builder: AArch64Builder, result: i64, value: Value) -> None:
    vector, lane, size = builder.register(value.a), builder.values[value.b].imm, value.type.size
    if value.type.kind != FLOAT_KIND:
        builder.compute(
            neon.lane(neon.UMOV | (neon.FULL if size == WORD else 0), size, lane), size, result, vector
        )
    elif lane:
        builder.compute(neon.lane(neon.DUP_SCALAR, size, lane), size, result, vector)
    else:
        builder.copy(result, vector)


def _insert(builder: AArch64Builder, result: i64, value: Value) -> None:
    scalar, lane, element = builder.register(value.b), builder.values[value.c].imm, value.type.element
    is_float = element.kind == FLOAT_KIND
    if lane and _has_only(builder, value):
        builder.compute(
            neon.lane(neon.DUP if is_float else neon.DUP_GENERAL, element.size, 0),
            VECTOR_SIZE,
            result,
            scalar,
        )
    elif lane or builder.values[value.a].op != op.UNDEFINED:
        word = neon.lane(neon.INS if is_float else neon.INS_GENERAL, element.size, lane)
        update(builder, word, result, builder.register(value.a), scalar, NONE)
    elif is_float:
        builder.copy(result, scalar)
    else:
        builder.compute(a64.FMOV_FROM_INTEGER, element.size, result, scalar)


def _has_only(builder: AArch64Builder, insertion: Value) -> bool:
    """Whether every lane that is defined has been inserted, and is the same scalar."""
    earlier = insertion
    for _ in range(insertion.type.count):
        earlier = builder.values[earlier.a]
        if earlier.op != op.INSERT_ELEMENT or earlier.b != insertion.b:
            break
    return earlier.op == op.UNDEFINED
