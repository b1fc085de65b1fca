"""The operand forms of the intrinsics that are one pure instruction, or that once for each register."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, I64, V2I64
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.intrinsics import integers
from bitmill.targets.x86_64.intrinsics.call import Call, on_registers, vector_of
from bitmill.targets.x86_64.intrinsics.placed import CONDITIONS

_LEGACY_PREDICATES: Final = 8  # of CMPPS and its like; AVX has 32
_COMPARE_BYTE: Final = sse.CMPPS & 0xFF


def each(edit: Editor, call: Call) -> i64:
    """The operands come in the instruction's own order, with the one that it adds to, or the mask, last."""
    is_comparison = call.opcode & (x86.MAP_0F3A | 0xFF) == x86.MAP_0F | _COMPARE_BYTE
    if is_comparison and call.immediate >= _LEGACY_PREDICATES and not edit.has_feature(features.AVX):
        return NONE
    return on_registers(
        edit, call.opcode, call.type, call.operands[0], call.operand(1), call.immediate, call.operand(2)
    )


def swapped(edit: Editor, call: Call) -> i64:
    """The instruction takes the two operands the other way round."""
    return on_registers(edit, call.opcode, call.type, call.operands[1], call.operands[0])


def twice(edit: Editor, call: Call) -> i64:
    """The operand gives the first lane of the result, and the other lanes too."""
    return edit.native(call.opcode, call.type, call.operands[0], call.operands[0])


def shift(edit: Editor, call: Call) -> i64:
    """All lanes move by one count: an integer, or the first word of a vector."""
    vector, count = call.operands[0], call.operands[1]
    if edit.value(count).op == op.INTEGER:
        return integers.shift_lanes(edit, call)
    if edit.type(count).count == 0:
        count = lanes.fill_register(edit, V2I64, [edit.resize(count, I64)])
    return on_registers(edit, call.opcode, call.type, vector, count)


def test(edit: Editor, call: Call) -> i64:
    """The result is the condition that the row names."""
    return edit.resize(_holds(edit, call.opcode, call.operands, call.row.details[0]), call.type)


def order(edit: Editor, call: Call) -> i64:
    """Compare the first lanes as C does. The flags say "below" and "equal" of a NaN too."""
    relation, operands = call.row.details[0], call.operands
    if relation == b"eq" or relation == b"neq":
        same = _holds(edit, call.opcode, operands, b"zero")
        holds = edit.binary(op.AND, same, _holds(edit, call.opcode, operands, b"no_parity"))
        return edit.resize(holds if relation == b"eq" else edit.invert(holds), call.type)
    condition = b"above" if relation.endswith(b"t") else b"no_carry"
    holds = _holds(edit, call.opcode, operands if relation.startswith(b"g") else operands[::-1], condition)
    return edit.resize(holds, call.type)


def _holds(edit: Editor, opcode: i64, operands: list[i64], condition: bytes) -> i64:
    return edit.native(opcode, I1, operands[0], operands[1], CONDITIONS[condition])


def field(edit: Editor, call: Call) -> i64:
    """Give a constant length and position to the instruction that takes them in a register."""
    control = vector_of(edit, I64, [call.immediates[0] | call.immediates[1] << 8] * 2)
    if len(call.operands) > 1:
        control = edit.shuffle(call.operands[1], [0, 2], control)
    return edit.native(call.opcode, call.type, call.operands[0], control)
