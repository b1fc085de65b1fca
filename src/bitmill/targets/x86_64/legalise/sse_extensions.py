"""Instructions beyond SSE2, for functions whose subtarget has them."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, FLOAT, V2F64, V4F32, V4I32, V8I16, V16I8
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse

_FUSED: Final = {
    FLOAT: sse.VFMADD231SS,
    DOUBLE: sse.VFMADD231SD,
    V4F32: sse.VFMADD231PS,
    V2F64: sse.VFMADD231PD,
}
_ROUND: Final = {FLOAT: sse.ROUNDSS, DOUBLE: sse.ROUNDSD, V4F32: sse.ROUNDPS, V2F64: sse.ROUNDPD}
_QUIET: Final = 8  # in a rounding mode: raise no inexact exception
_MODES: Final = {
    op.ROUND_TO_EVEN: _QUIET,
    op.FLOOR: 1 | _QUIET,
    op.CEILING: 2 | _QUIET,
    op.ROUND_TO_ZERO: 3 | _QUIET,
    op.ROUND_CURRENT: 4,
    op.ROUND_QUIETLY: 4 | _QUIET,
}
# From SSSE3 and SSE4.1.
_INTEGERS: Final = {
    op.MUL: {V4I32: sse.PMULLD},
    op.ABSOLUTE: {V16I8: sse.PABSB, V8I16: sse.PABSW, V4I32: sse.PABSD},
    op.SIGNED_MINIMUM: {V16I8: sse.PMINSB, V4I32: sse.PMINSD},
    op.SIGNED_MAXIMUM: {V16I8: sse.PMAXSB, V4I32: sse.PMAXSD},
    op.UNSIGNED_MINIMUM: {V8I16: sse.PMINUW, V4I32: sse.PMINUD},
    op.UNSIGNED_MAXIMUM: {V8I16: sse.PMAXUW, V4I32: sse.PMAXUD},
}


def build(edit: Editor, value: Value) -> i64:
    """Build an operation on a scalar float or one register, or return NONE."""
    code = value.op
    type = value.type
    if code == op.MULTIPLY_ADD or code == op.FUSED_MULTIPLY_ADD:
        fuses = type in _FUSED and edit.has_feature(features.FMA)
        return edit.native(_FUSED[type], type, value.a, value.b, 0, value.c) if fuses else i64(NONE)
    if code in _MODES and type in _ROUND and edit.has_feature(features.SSE4_1):
        second = (
            value.a if type is FLOAT or type is DOUBLE else i64(NONE)
        )  # so as not to wait for another register
        return edit.native(_ROUND[type], type, value.a, second, _MODES[code])
    if code in _INTEGERS and type in _INTEGERS[code] and edit.has_feature(features.SSE4_1):
        return edit.native(_INTEGERS[code][type], type, value.a, value.b)
    return NONE
