"""Build operations on vector registers from Advanced SIMD instructions."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates, properties
from bitmill.ir.properties import has
from bitmill.ir.types import DOUBLE, FLOAT, FLOAT_KIND, I8, I32, I64, V2F64, V2I64, V4F32, V8I16, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor, VectorUnit
from bitmill.legalise.numbers import bit
from bitmill.legalise.vector import lanes
from bitmill.legalise.vector import shuffle_masks as patterns
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64.legalise import neon_arithmetic

_COMPARISONS: Final = {
    op.EQ: neon.CMEQ,
    op.SGT: neon.CMGT,
    op.SGE: neon.CMGE,
    op.UGT: neon.CMGT | neon.UNSIGNED,
    op.UGE: neon.CMGE | neon.UNSIGNED,
    op.FLOAT_EQUAL: neon.FCMEQ,
    op.FLOAT_GREATER: neon.FCMGT,
    op.FLOAT_GREATER | op.FLOAT_EQUAL: neon.FCMGE,
}
_WITH_ZERO: Final = {
    op.EQ: neon.CMEQ_ZERO,
    op.SGT: neon.CMGT_ZERO,
    op.SGE: neon.CMGE_ZERO,
    op.SLT: neon.CMLT_ZERO,
    op.SLE: neon.CMLE_ZERO,
}
_REDUCTIONS: Final = {
    op.ADD: neon.ADDV,
    op.SIGNED_MINIMUM: neon.SMINV,
    op.SIGNED_MAXIMUM: neon.SMAXV,
    op.UNSIGNED_MINIMUM: neon.SMINV | neon.UNSIGNED,
    op.UNSIGNED_MAXIMUM: neon.SMAXV | neon.UNSIGNED,
}
_REVERSALS: Final = {2: neon.REV16, 4: neon.REV32, 8: neon.REV64}  # by the bytes in each group


@final
class NeonUnit(VectorUnit):
    """The vector unit that every AArch64 processor has."""

    def operation(self, edit: Editor, value: Value) -> i64:
        return neon_arithmetic.build(edit, value)

    def compare(self, edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
        element = edit.type(a).element
        mask = shapes.as_integers(edit.type(a))
        if predicate in _WITH_ZERO and lanes.uniform(edit, b) == 0:
            return edit.native(neon.sized(_WITH_ZERO[predicate], element), mask, a)
        if predicate == op.NE and lanes.uniform(edit, b) == 0:
            both = edit.value(a)
            tested = (both.a, both.b) if edit.is_native(a, neon.AND) else (a, a)
            return edit.native(neon.sized(neon.CMTST, element), mask, tested[0], tested[1])
        for order, left, right in ((predicate, a, b), (predicates.swapped(predicate), b, a)):
            if order in _COMPARISONS:
                return edit.native(neon.sized(_COMPARISONS[order], element), mask, left, right)
        if predicate == op.NE or predicate & op.FLOAT_UNORDERED:
            return edit.invert(self.compare(edit, predicates.inverted(predicate), a, b))
        less = self.compare(edit, op.FLOAT_LESS, a, b)
        return edit.binary(op.OR, less, self.compare(edit, predicate & ~op.FLOAT_LESS, a, b))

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
        word = neon.SSHLL | (neon.FULL if upper else 0) | (0 if signed else neon.UNSIGNED)
        return edit.native(neon.shift_left(word, type.element, 0), shapes.doubled_register(type), register)

    def truncate(self, edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
        while edit.type(registers[0]) is not type:
            narrower = shapes.halved_register(edit.type(registers[0]))
            registers = [_halve(edit, a, b, narrower) for a, b in lanes.pairs(registers)]
        return registers

    def saturate(self, edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
        while edit.type(registers[0]) is not type:
            narrower = shapes.halved_register(edit.type(registers[0]))
            word = neon.sized(neon.SQXTN if signed or narrower is not type else neon.SQXTUN, narrower.element)
            registers = [_narrow_pair(edit, word, narrower, a, b) for a, b in lanes.pairs(registers)]
        return registers

    def convert(self, edit: Editor, value: Value) -> i64:
        code = value.op
        type = value.type
        source = edit.type(value.a).element
        registers = edit.parts(value.a)
        if code == op.FPEXT:
            word = neon.sized(neon.FCVTL, DOUBLE)
            halves = range(lanes.register_count(type, V2F64))
            return edit.bundle(
                type, [edit.native(word | n % 2 * neon.FULL, V2F64, registers[n // 2]) for n in halves]
            )
        if code == op.FPTRUNC:
            return edit.bundle(
                type,
                [
                    _narrow_pair(edit, neon.sized(neon.FCVTN, DOUBLE), V4F32, a, b)
                    for a, b in lanes.pairs(registers)
                ],
            )
        if source.bits == type.element.bits:
            word = neon.FCVTZS if has(code, properties.FROM_FLOAT) else neon.SCVTF
            word |= neon.UNSIGNED if code == op.FPTOUI or code == op.UITOFP else 0
            word = neon.sized(word, source if has(code, properties.FROM_FLOAT) else type.element)
            return edit.bundle(
                type, [edit.native(word, lanes.usual_register(type), one) for one in registers]
            )
        if source is I32:
            return edit.cast(code, edit.resize(value.a, shapes.as_integers(type), code == op.SITOFP), type)
        if source is FLOAT:
            return edit.cast(code, edit.cast(op.FPEXT, value.a, shapes.shaped_like(type, DOUBLE)), type)
        if source is DOUBLE:
            return edit.resize(edit.cast(code, value.a, shapes.shaped_like(type, I64)), type)
        return NONE  # from I64 to FLOAT: by way of DOUBLE it would round twice

    def shuffle(self, edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
        lanes_now: list[i64] | None = shuffle_mask
        while lanes_now is not None:
            single = _one_instruction(edit, a, b, lanes_now)
            if single == NONE and b != NONE:
                single = _one_instruction(edit, b, a, patterns.exchanged(lanes_now))
            if single != NONE:
                return single
            lanes_now = patterns.widened(lanes_now) if len(lanes_now) > V2I64.count else None
        first = edit.native(
            neon.TBL, edit.type(a), a, _table_indices(edit, patterns.from_source(shuffle_mask, 0))
        )
        if b == NONE:
            return first
        return edit.native(
            neon.TBX, edit.type(a), b, _table_indices(edit, patterns.from_source(shuffle_mask, 1)), 0, first
        )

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


def _halve(edit: Editor, a: i64, b: i64, type: Type) -> i64:
    """Keep the lower half of each lane; or the upper, if that is what was shifted down into it."""
    element = edit.type(a).element
    halving = neon.shift_right(neon.SSHR | neon.UNSIGNED, element, type.element.bits)
    if edit.is_native(a, halving) and edit.is_native(b, halving):
        word = neon.sized(neon.UZP1 | neon.SECOND_HALF, type.element)
        return edit.native(word, type, edit.value(a).a, edit.value(b).a)
    return edit.native(neon.sized(neon.UZP1, type.element), type, a, b)


def _narrow_pair(edit: Editor, word: i64, type: Type, a: i64, b: i64) -> i64:
    """Narrow one register into the lower half and another into the upper."""
    return edit.native(word | neon.FULL, type, b, NONE, 0, edit.native(word, type, a))


def _one_instruction(edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
    count: i64 = len(shuffle_mask)
    size = shapes.REGISTER_BYTES // count
    element = shapes.integer_type(I8.bits * size)
    type = edit.type(a)
    alone = b == NONE
    other = a if alone else b
    if alone and len(patterns.distinct(shuffle_mask)) == 1:
        return _duplicate(edit, a, size, max(shuffle_mask))
    for half in range(2):
        transposed = [lane - lane % 2 + half + lane % 2 * count for lane in range(count)]
        for word, pattern in (
            (neon.ZIP1, patterns.interleaved(count, half)),
            (neon.UZP1, patterns.alternate(count, half)),
            (neon.TRN1, transposed),
        ):
            if patterns.match(shuffle_mask, pattern, alone):
                return edit.native(neon.sized(word | half * neon.SECOND_HALF, element), type, a, other)
    start = patterns.distance(shuffle_mask) % count
    if start and patterns.match(shuffle_mask, patterns.consecutive(count, start), alone):
        return edit.native(neon.source_lane(neon.EXT, size, start), type, a, other)
    for group, word in _REVERSALS.items():
        if group > size and patterns.match(
            shuffle_mask, [lane ^ (group // size - 1) for lane in range(count)]
        ):
            return edit.native(neon.sized(word, element), type, a)
    moved = [lane for lane in range(count) if shuffle_mask[lane] != NONE and shuffle_mask[lane] != lane]
    if len(moved) != 1:
        return NONE
    selected = shuffle_mask[moved[0]]
    word = neon.source_lane(neon.lane(neon.INS, size, moved[0]), size, selected % count)
    return edit.native(word, type, a if selected < count else b, NONE, 0, a)


def _duplicate(edit: Editor, register: i64, size: i64, index: i64) -> i64:
    source = edit.value(register)
    element = source.type.element
    inserted = source.op == op.INSERT_ELEMENT and element.size == size and edit.is_integer(source.c, index)
    if inserted and element.kind != FLOAT_KIND:
        return edit.native(neon.lane(neon.DUP_GENERAL, size, 0), source.type, source.b)
    return edit.native(neon.lane(neon.DUP, size, index), source.type, register)


def _table_indices(edit: Editor, shuffle_mask: list[i64]) -> i64:
    return edit.from_pattern(V16I8, patterns.byte_indices(shuffle_mask))
