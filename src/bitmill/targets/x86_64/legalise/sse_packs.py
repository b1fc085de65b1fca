"""Narrow the lanes of two registers into one. The instructions saturate, so lanes are first made to fit."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I16, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import ones
from bitmill.legalise.vector import lane_facts, lanes
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise.instructions import instruction


def fitted(edit: Editor, registers: list[i64], element: Type) -> tuple[list[i64], bool]:
    """Return lanes that saturate to their own low bits, and whether that is as signed numbers."""
    bits = element.bits
    if all(lane_facts.fits(edit, one, bits, True) for one in registers):
        return registers, True
    signed = element is I16 and not edit.has_feature(features.SSE4_1)
    return [_fit(edit, one, bits, signed) for one in registers], signed


def _fit(edit: Editor, register: i64, bits: i64, signed: bool) -> i64:
    if lane_facts.fits(edit, register, bits, signed):
        return register
    if signed:
        return edit.immediate(op.ASHR, _raised(edit, register, bits), bits)
    return edit.immediate(op.AND, register, ones(bits))


def _raised(edit: Editor, register: i64, bits: i64) -> i64:
    """Move the lower half of each lane to the upper, with anything below it. That can undo a shift to the right."""
    down = edit.origin(register, op.LSHR) or edit.origin(register, op.ASHR)
    amount = None if down is None else lanes.uniform(edit, down.b)
    if down is None or amount is None or amount > bits:
        return edit.immediate(op.SHL, register, bits)
    return down.a if amount == bits else edit.immediate(op.SHL, down.a, bits - amount)


def within_halves(edit: Editor, a: i64, b: i64, signed: bool) -> i64:
    """Clamp signed lanes to half their width. Each half of the result has that half of `a`, and then of `b`."""
    type = shapes.halved_register(edit.type(a))
    if type.element is I8:
        return instruction(edit, sse.PACKSSWB if signed else sse.PACKUSWB, type, a, b)
    return instruction(edit, sse.PACKSSDW if signed else sse.PACKUSDW, type, a, b)
