"""Operations on `half` and `bfloat`, whose vectors lie in registers of 16-bit integers.

With the `fullfp16` extension they are single instructions. Without it a vector still converts to `float` and back
four lanes at a time, and one rounding through `float` is exact for all that is done that way here.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.types import BFLOAT, FLOAT, HALF, I16, I32, V4F32, V8I16
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import features, neon
from bitmill.targets.aarch64.legalise import neon_arithmetic, neon_comparison

_THROUGH_FLOAT: Final = (op.FADD, op.FSUB, op.FMUL, op.FDIV, op.SQRT, op.FCMP)
_TO_FLOAT: Final = neon.FCVTL
_TO_HALF: Final = neon.FCVTN


def build(edit: Editor, value: Value) -> i64:
    """Build an operation on a whole vector whose first operand or result has such lanes, or return NONE."""
    code, type, source = value.op, value.type, edit.type(value.a)
    if code == op.FPTRUNC and source.element is FLOAT:
        if type.element is BFLOAT and not edit.has_feature(features.BF16):
            return NONE
        word = _TO_HALF if type.element is HALF else neon.BFCVTN
        return edit.bundle(type, neon_arithmetic.narrow_pairs(edit, word, V8I16, edit.parts(value.a)))
    if code == op.FPEXT:
        word = _TO_FLOAT if source.element is HALF else neon.sized(neon.SHLL, I16)
        singles = type if type.element is FLOAT else shapes.shaped_like(type, FLOAT)
        return edit.cast(op.FPEXT, neon_arithmetic.widen_halves(edit, word, value.a, singles, V4F32), type)
    if source.element is not HALF and type.element is not HALF:
        return NONE
    if edit.has_feature(features.FULLFP16) and code != op.INTEGER_POWER and code != op.SCALE:
        native = _natively(edit, value)
        if native != NONE:
            return native
    return _through_float(edit, value)


def _natively(edit: Editor, value: Value) -> i64:
    code, type = value.op, value.type
    first = edit.parts(value.a)
    second, third = [[NONE] * len(first) if id == NONE else edit.parts(id) for id in (value.b, value.c)]
    results: list[i64] = []
    for n in range(len(first)):
        if code == op.FCMP:
            is_constant = value.imm == 0 or value.imm == op.FLOAT_ANY
            results.append(
                i64(NONE)
                if is_constant
                else neon_comparison.compare(edit, value.imm, first[n], second[n], HALF)
            )
        elif edit.type(value.a).element.bits != type.element.bits:
            return NONE
        else:
            results.append(neon_arithmetic.on_floats(edit, code, HALF, V8I16, first[n], second[n], third[n]))
    return i64(NONE) if results[0] == NONE else edit.bundle(type, results)


def _through_float(edit: Editor, value: Value) -> i64:
    code, type = value.op, value.type
    singles = shapes.shaped_like(type, FLOAT)
    if code == op.SITOFP or code == op.UITOFP:
        is_short = edit.type(value.a).element.bits <= I32.bits
        return edit.cast(op.FPTRUNC, edit.like(value, singles, value.a), type) if is_short else i64(NONE)
    if code not in _THROUGH_FLOAT and not has(code, properties.FROM_FLOAT):
        return NONE
    a = edit.cast(op.FPEXT, value.a, singles)
    b = i64(NONE) if value.b == NONE else edit.cast(op.FPEXT, value.b, singles)
    if type.element is not HALF:
        return edit.like(value, type, a, b)
    return edit.cast(op.FPTRUNC, edit.like(value, singles, a, b), type)
