"""Fuse, round and convert floats, as scalars and in registers alike, where the subtarget has an instruction."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.types import (
    DOUBLE,
    FLOAT,
    HALF,
    I32,
    I64,
    V4I32,
)
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse

# On a scalar, and on a register.
_FUSED: Final = {FLOAT: (sse.VFMADD231SS, sse.VFMADD231PS), DOUBLE: (sse.VFMADD231SD, sse.VFMADD231PD)}
_ROUND: Final = {FLOAT: (sse.ROUNDSS, sse.ROUNDPS), DOUBLE: (sse.ROUNDSD, sse.ROUNDPD)}
_TO_INTEGER: Final = {FLOAT: sse.CVTSS2SI, DOUBLE: sse.CVTSD2SI}
_TO_NEAREST_INTEGER: Final = {properties.library_opcode(name) for name in (b"lrint", b"llrint")}
_QUIET: Final = 8  # in a rounding mode: raise no inexact exception
_MODES: Final = {
    op.ROUND_TO_EVEN: _QUIET,
    op.FLOOR: 1 | _QUIET,
    op.CEILING: 2 | _QUIET,
    op.ROUND_TO_ZERO: 3 | _QUIET,
    op.ROUND_CURRENT: sse.CURRENT_ROUNDING,
    op.ROUND_QUIETLY: sse.CURRENT_ROUNDING | _QUIET,
}


def build(edit: Editor, value: Value) -> i64:
    """Build an operation on a scalar float or one register, or return NONE."""
    code, type = value.op, value.type
    if code == op.FPEXT or code == op.FPTRUNC:
        return _convert_half(edit, value)
    if code in _TO_NEAREST_INTEGER and (type is I32 or type is I64) and not edit.is_strict():
        source = edit.type(value.a)
        return edit.native(_TO_INTEGER[source], type, value.a) if source in _TO_INTEGER else i64(NONE)
    if type.scalar not in _FUSED:
        return NONE
    if code == op.MULTIPLY_ADD or code == op.FUSED_MULTIPLY_ADD:
        return _fuse(edit, value) if edit.has_feature(features.FMA) else i64(NONE)
    if not edit.has_feature(features.SSE4_1):
        return NONE
    if code in _MODES:
        scalar, packed = _ROUND[type.scalar]
        if shapes.is_vector(type):
            return edit.native(packed, type, value.a, NONE, _MODES[code])
        # The operand is both sources, so as to wait for no other register.
        return edit.native(scalar, type, value.a, value.a, _MODES[code])
    return _round_away(edit, value.a) if code == op.ROUND_AWAY and not edit.is_strict() else i64(NONE)


def with_contraction(edit: Editor, result: i64, operation: Value) -> i64:
    """Let selection fuse a float instruction only if every operation that it stands for allows that."""
    native = edit.value(result)
    native.flags = operation.flags & op.CONTRACT & (-1 if result > operation.id else native.flags)
    return result


def _fuse(edit: Editor, value: Value) -> i64:
    scalar, packed = _FUSED[value.type.scalar]
    opcode: i64 = packed if shapes.is_vector(value.type) else scalar
    operands = [value.a, value.b, value.c]
    for position, flag in enumerate([sse.NEGATES_PRODUCT, sse.NEGATES_PRODUCT, sse.NEGATES_ADDEND]):
        negation = edit.origin(operands[position], op.FNEG)
        if negation is not None:
            operands[position] = negation.a
            opcode ^= flag
    return edit.native(opcode, value.type, operands[0], operands[1], 0, operands[2])


def _round_away(edit: Editor, number: i64) -> i64:
    """Add the largest number below a half, with the same sign, and truncate."""
    type = edit.type(number)
    almost_half = edit.constant(type, float_formats.power_of_two(type.scalar, -1) - 1)
    return edit.unary(
        op.ROUND_TO_ZERO, edit.binary(op.FADD, number, edit.binary(op.COPY_SIGN, almost_half, number))
    )


def _convert_half(edit: Editor, value: Value) -> i64:
    """The instructions convert four lanes, so the others are cleared if their exceptions could be seen."""
    source, type = edit.type(value.a), value.type
    if not edit.has_feature(features.F16C) or (source, type) not in ((HALF, FLOAT), (FLOAT, HALF)):
        return NONE
    number = value.a
    if edit.is_strict():
        number = lanes.put(edit, edit.constant(V4I32, 0), 0, edit.resize(edit.bits_of(number), I32))
    if type is FLOAT:
        return edit.native(sse.VCVTPH2PS, type, number)
    return edit.native(sse.VCVTPS2PH, type, number, NONE, sse.CURRENT_ROUNDING)
