"""Select vector operations."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.machine import DST, NO_ROLE, TIED, A
from bitmill.errors import UnsupportedError
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND
from bitmill.ir.values import Value
from bitmill.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import AArch64Builder

_UMOV_32: Final = 0x0E003C00
_UMOV_64: Final = 0x4E003C00
_DUP_SCALAR: Final = 0x5E000400
_INS_INTEGER: Final = 0x4E001C00
_INS_ELEMENT: Final = 0x6E000400


def _lane(size: i64, position: i64) -> i64:
    """Return the field that names a lane and its size."""
    return (2 * position + 1) * size << a64.M_SHIFT


def select_vector(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a lane access, a TARGET_OPERATION or a TARGET_EFFECT."""
    if value.op != op.EXTRACT_ELEMENT and value.op != op.INSERT_ELEMENT:
        raise UnsupportedError("this vector operation")
    element, result, vector = (
        builder.values[value.a].type.element,
        builder.result(identity),
        builder.register(value.a),
    )
    is_float = element.kind == FLOAT_KIND
    if value.op == op.EXTRACT_ELEMENT:
        opcode = _DUP_SCALAR if is_float else _UMOV_64 if element.size == 8 else _UMOV_32
        builder.compute(
            opcode, element.size, result, vector, NONE, _lane(element.size, builder.values[value.b].imm)
        )
        return
    lane = builder.register(value.b)
    instruction = builder.emit(_INS_ELEMENT if is_float else _INS_INTEGER, element.size)
    instruction.imm = _lane(element.size, builder.values[value.c].imm)
    builder.use(instruction, vector, NO_ROLE)
    builder.use(instruction, lane, A)
    builder.define(instruction, result, DST | TIED)
