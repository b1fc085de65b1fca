"""Place an instruction on registers of either width.

Nearly all of them treat each 128-bit half by itself, so an expansion is written once for both widths. AVX without AVX2
has wide registers but no integer instructions on them: those become their float twins, or are done half by half.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import (
    FLOAT_KIND,
    Type,
)
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import repeated
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse

_FLOAT_TWINS: Final = {
    sse.PAND: sse.ANDPS,
    sse.PANDN: sse.ANDNPS,
    sse.POR: sse.ORPS,
    sse.PXOR: sse.XORPS,
    sse.PUNPCKLDQ: sse.UNPCKLPS,
    sse.PUNPCKHDQ: sse.UNPCKHPS,
    sse.PUNPCKLQDQ: sse.UNPCKLPD,
    sse.PUNPCKHQDQ: sse.UNPCKHPD,
    sse.PSHUFD: sse.VPERMILPS_BY,
    sse.VPBLENDD: sse.BLENDPS,
    sse.VPBROADCASTD: sse.VBROADCASTSS,
    sse.VPERMD: sse.VPERMPS,
    sse.VPERMQ: sse.VPERMPD,
}


def instruction(
    edit: Editor, opcode: i64, type: Type, a: i64, b: i64 = NONE, imm: i64 = 0, c: i64 = NONE
) -> i64:
    """Like `Editor.native`, for an instruction whose result is a register."""
    is_missing = opcode & sse.INTEGER != 0 and lanes.is_wide(type) and not edit.has_feature(features.AVX2)
    prefers_floats = is_missing or (type.element.kind == FLOAT_KIND and edit.has_feature(features.AVX))
    if prefers_floats and opcode in _FLOAT_TWINS:
        return edit.native(_FLOAT_TWINS[opcode], type, a, b, imm, c)
    if not is_missing:
        return edit.native(opcode, type, a, b, imm, c)
    narrow = shapes.register_type(type.element)
    halves = [
        edit.native(opcode, narrow, _half(edit, a, upper), _half(edit, b, upper), imm, _half(edit, c, upper))
        for upper in (False, True)
    ]
    return lanes.concatenate(edit, halves[0], halves[1])


def _half(edit: Editor, operand: i64, upper: bool) -> i64:
    """A narrow operand, such as the count of a shift, serves both halves."""
    return (
        lanes.half(edit, operand, upper) if operand != NONE and lanes.is_wide(edit.type(operand)) else operand
    )


def as_lanes(edit: Editor, register: i64, element: Type) -> i64:
    """Return a register's bits as lanes of another type."""
    return edit.cast(op.BITCAST, register, shapes.recast(edit.type(register), element))


def repeated_constant(edit: Editor, type: Type, pattern: int) -> i64:
    """Return the register that has the same bits in each half."""
    return edit.from_pattern(
        type, repeated(pattern, shapes.REGISTER_BITS, 2) if lanes.is_wide(type) else pattern
    )


def in_halves(edit: Editor, a: i64, mask: list[i64], b: i64 = NONE) -> i64:
    """Shuffle each half by a mask for 128-bit registers."""
    count: i64 = len(mask)
    if not lanes.is_wide(edit.type(a)):
        return edit.shuffle(a, mask, b)
    whole = [
        i64(NONE) if selected == NONE else selected + selected // count * count + half * count
        for half in range(2)
        for selected in mask
    ]
    return edit.shuffle(a, whole, b)
