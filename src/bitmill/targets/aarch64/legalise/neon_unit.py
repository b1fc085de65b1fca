"""Build operations on vector registers from Advanced SIMD instructions."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, FLOAT, FLOAT_KIND, I8, I32, I64, V2F64, V4F32, V8I16, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor, VectorUnit
from bitmill.legalise.float.float_formats import is_short
from bitmill.legalise.numbers import bit
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64.legalise import (
    half_precision,
    interleaving,
    neon_arithmetic,
    neon_comparison,
    neon_shuffles,
)

_REDUCTIONS: Final = {
    op.ADD: neon.ADDV,
    op.SIGNED_MINIMUM: neon.SMINV,
    op.SIGNED_MAXIMUM: neon.SMAXV,
    op.UNSIGNED_MINIMUM: neon.SMINV | neon.UNSIGNED,
    op.UNSIGNED_MAXIMUM: neon.SMAXV | neon.UNSIGNED,
}


@final
class NeonUnit(VectorUnit):
    """The vector unit that every AArch64 processor has."""

    def whole(self, edit: Editor, value: Value) -> i64:
        code = value.op
        if code == op.SHUFFLE:
            return interleaving.shuffle(edit, value)
        if code == op.STORE:
            return interleaving.store(edit, value)
        if not lanes.in_registers(value.type):
            return NONE
        if code == op.LOAD:
            return interleaving.load(edit, value) if value.type.bits > shapes.REGISTER_BITS else i64(NONE)
        source = edit.type(value.a)
        if not lanes.in_registers(source):
            return NONE
        if is_short(source.element) or is_short(value.type.element):
            return half_precision.build(edit, value)
        saturates = code == op.SATURATING_FPTOSI or code == op.SATURATING_FPTOUI
        return _convert_in_place(edit, value) if saturates and source.bits == value.type.bits else i64(NONE)

    def operation(self, edit: Editor, value: Value) -> i64:
        return neon_arithmetic.build(edit, value)

    def compare(self, edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
        return neon_comparison.compare(edit, predicate, a, b, edit.type(a).element)

    def select(self, edit: Editor, mask: i64, a: i64, b: i64) -> i64:
        type = edit.type(a)
        if edit.is_native(mask, neon.NOT):
            mask, a, b = edit.value(mask).a, b, a
        if lanes.uniform(edit, b) == 0:
            return edit.native(neon.AND, type, a, mask)
        if lanes.uniform(edit, a) == 0:
            return edit.native(neon.BIC, type, b, mask)
        return edit.native(neon.BSL, type, a, b, 0, mask)

    def extend(self, edit: Editor, register: i64, upper: bool, signed: bool, is_mask: bool) -> i64:
        type = edit.type(register)
        if not upper and (whole := neon_shuffles.source_of_upper_half(edit, register)) != NONE:
            register, upper = whole, True
        word = neon.SSHLL | (neon.FULL if upper else 0) | (0 if signed else neon.UNSIGNED)
        return edit.native(neon.shift_left(word, type.element, 0), shapes.doubled_register(type), register)

    def truncate(self, edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
        while edit.type(registers[0]) is not type:
            narrower = shapes.halved_register(edit.type(registers[0]))
            halved = [
                _halve(edit, registers[n - 1], registers[n], narrower) for n in range(1, len(registers), 2)
            ]
            registers = (
                [*halved, _narrow(edit, edit.value(registers[-1]), narrower)]
                if len(registers) % 2
                else halved
            )
        return registers

    def saturate(self, edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
        while edit.type(registers[0]) is not type:
            narrower = shapes.halved_register(edit.type(registers[0]))
            word = neon.sized(neon.SQXTN if signed or narrower is not type else neon.SQXTUN, narrower.element)
            registers = neon_arithmetic.narrow_pairs(edit, word, narrower, registers)
        return registers

    def convert(self, edit: Editor, value: Value) -> i64:
        code = value.op
        type = value.type
        source = edit.type(value.a).element
        registers = edit.parts(value.a)
        if code == op.FPEXT:
            return neon_arithmetic.widen_halves(edit, neon.sized(neon.FCVTL, DOUBLE), value.a, type, V2F64)
        if code == op.FPTRUNC:
            return edit.bundle(
                type, neon_arithmetic.narrow_pairs(edit, neon.sized(neon.FCVTN, DOUBLE), V4F32, registers)
            )
        if source.bits == type.element.bits:
            return _convert_in_place(edit, value)
        if source is I32:
            return edit.cast(code, edit.resize(value.a, shapes.as_integers(type), code == op.SITOFP), type)
        if source is FLOAT:
            return edit.cast(code, edit.cast(op.FPEXT, value.a, shapes.shaped_like(type, DOUBLE)), type)
        if source is DOUBLE:
            return edit.resize(edit.cast(code, value.a, shapes.shaped_like(type, I64)), type)
        return NONE  # from I64 to FLOAT: by way of DOUBLE it would round twice

    def shuffle(self, edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
        return neon_shuffles.build(edit, a, b, shuffle_mask)

    def mask_bits(self, edit: Editor, mask: i64) -> i64:
        """Give each lane its bit, and add them up. Sixteen bytes are first paired into 16-bit lanes."""
        type = edit.type(mask)
        weights = [edit.constant(type.element, bit(lane % I8.bits)) for lane in range(type.count)]
        bits = edit.binary(op.AND, mask, lanes.fill_register(edit, type, weights))
        if type is V16I8:
            upper = edit.native(neon.source_lane(neon.EXT, 1, V8I16.count), type, bits, bits)
            bits = edit.native(neon.ZIP1, V8I16, bits, upper)
        return edit.resize(self.reduce(edit, op.ADD, bits), I32)

    def reduce(self, edit: Editor, code: i64, vector: i64) -> i64:
        type = edit.type(vector)
        register = edit.parts(vector)[0]
        if code not in _REDUCTIONS or (type.bits != shapes.REGISTER_BITS and type.bits != shapes.WORD_BITS):
            return NONE
        if type.count == 2:
            total = edit.native(neon.sized(neon.ADDP, type.element), edit.type(register), register, register)
            return lanes.get(edit, total, 0) if code == op.ADD else i64(NONE)
        word = neon.sized(_REDUCTIONS[code], type.element) & ~(0 if type.legal else neon.FULL)
        return lanes.get(edit, edit.native(word, edit.type(register), register), 0)


def _convert_in_place(edit: Editor, value: Value) -> i64:
    """Convert between integers and floats of one width."""
    type, source = value.type, edit.type(value.a).element
    element, register = source if source.kind == FLOAT_KIND else type.element, lanes.usual_register(type)
    return edit.bundle(
        type,
        [
            neon_arithmetic.on_floats(edit, value.op, element, register, one, NONE, NONE)
            for one in edit.parts(value.a)
        ],
    )


def _narrow(edit: Editor, wide: Value, type: Type) -> i64:
    """Keep the lower half of each lane of a lone register, and do the shift or the sum that made it as well."""
    element, bits = wide.type.element, type.element.bits
    amount = 2 * element.bits - (wide.aux & neon.SHIFT_AMOUNT) // neon.SHIFT_UNIT
    is_shift = wide.op == op.TARGET_OPERATION and wide.aux & ~(neon.SHIFT_AMOUNT | neon.UNSIGNED) == neon.SSHR
    if not is_shift or not 0 < amount <= bits:
        return edit.native(neon.sized(neon.XTN, type.element), type, wide.id, NONE, neon.NARROWS)
    for word, narrowing in ((neon.ADD, neon.ADDHN), (neon.SUB, neon.SUBHN)):
        if amount == bits and edit.is_native(wide.a, neon.sized(word, element)):
            total = edit.value(wide.a)
            return edit.native(neon.sized(narrowing, type.element), type, total.a, total.b, neon.NARROWS)
    return edit.native(neon.shift_right(neon.SHRN, type.element, amount), type, wide.a, NONE, neon.NARROWS)


def _halve(edit: Editor, a: i64, b: i64, type: Type) -> i64:
    """Keep the lower half of each lane; or the upper, if that is what was shifted down into it."""
    element = edit.type(a).element
    halving = neon.shift_right(neon.SSHR | neon.UNSIGNED, element, type.element.bits)
    if edit.is_native(a, halving) and edit.is_native(b, halving):
        word = neon.sized(neon.UZP1 | neon.SECOND_HALF, type.element)
        return edit.native(word, type, edit.value(a).a, edit.value(b).a)
    return edit.native(neon.sized(neon.UZP1, type.element), type, a, b)
