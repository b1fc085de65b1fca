"""The vector unit of x86-64, from SSE2 to AVX2."""

from typing import final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I16, I64, V2I64, V4I64, V8I16, V8I64, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor, VectorUnit
from bitmill.legalise.vector import lanes, shuffles
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import (
    avx_shuffles,
    interleaving,
    masked,
    neighbours,
    sse_arithmetic,
    sse_comparisons,
    sse_conversions,
    sse_shuffles,
)
from bitmill.targets.x86_64.legalise.instructions import as_lanes


@final
class SseUnit(VectorUnit):
    """Uses what each function's subtarget has. With AVX-512 that is still 256 bits at a time."""

    def has_wide_registers(self, edit: Editor) -> bool:
        return edit.has_feature(features.AVX)

    def half(self, edit: Editor, register: i64, upper: bool) -> i64:
        if edit.type(register) is V8I64:
            return edit.native(
                sse.VEXTRACTF64X4 if upper else sse.RESIZED, V4I64, register, NONE, 1 if upper else 0
            )
        type = shapes.register_type(edit.type(register).element)
        return (
            edit.native(sse.VEXTRACTF128, type, register, NONE, 1)
            if upper
            else edit.native(sse.RESIZED, type, register)
        )

    def concatenate(self, edit: Editor, lower: i64, upper: i64) -> i64:
        if lanes.is_wide(edit.type(lower)):
            return edit.native(sse.VINSERTF64X4, V8I64, lower, upper, 1)
        type = shapes.wide_register_type(edit.type(lower).element)
        if edit.value(upper).op == op.UNDEFINED:
            return edit.native(sse.RESIZED, type, lower)
        if lanes.pattern_of(edit, upper) == 0:
            return edit.native(sse.CLEAR_UPPER, type, lower)
        return edit.native(sse.VINSERTF128, type, lower, upper, 1)

    def shuffle_wide(self, edit: Editor, sources: list[i64], shuffle_mask: list[i64]) -> i64:
        result = avx_shuffles.build(edit, sources, shuffle_mask)
        return i64(NONE) if result == NONE else as_lanes(edit, result, edit.type(sources[0]).element)

    def whole(self, edit: Editor, value: Value) -> i64:
        code = value.op
        if code == op.SHUFFLE:
            interleaved = interleaving.build(edit, value)
            return shuffles.shuffle_with_origin(edit, value) if interleaved == NONE else interleaved
        if code == op.LOAD or code == op.STORE or not lanes.in_registers(value.type):
            return NONE
        first_new = edit.function.count
        result: i64 = NONE
        if code == op.ADD:
            result = neighbours.add_paired_products(edit, value)
        elif code == op.MUL:
            result = neighbours.multiply_shorts(edit, value)
        elif (code == op.ZEXT or code == op.SEXT) and lanes.in_registers(edit.type(value.a)):
            result = neighbours.extend_members(edit, value)
            if result != NONE and edit.is_current(edit.value(result)):
                # The shuffle may have made the same shift.
                first_new = result
        return i64(NONE) if result == NONE else edit.with_origin(result, value, first_new)

    def partial_sums(self, edit: Editor, vector: i64) -> i64:
        sums = neighbours.partial_sums(edit, vector)
        return vector if sums == NONE else sums

    def operation(self, edit: Editor, value: Value) -> i64:
        return sse_arithmetic.build(edit, value)

    def compare(self, edit: Editor, predicate: i64, a: i64, b: i64) -> i64:
        return sse_comparisons.compare(edit, predicate, a, b)

    def select(self, edit: Editor, mask: i64, a: i64, b: i64) -> i64:
        return sse_comparisons.select(edit, mask, a, b)

    def extend(self, edit: Editor, register: i64, upper: bool, signed: bool, is_mask: bool) -> i64:
        return sse_conversions.double_lanes(edit, register, upper, signed, is_mask)

    def extend_at_once(self, edit: Editor, vector: i64, register: Type, signed: bool) -> list[i64]:
        return (
            sse_conversions.extend(edit, vector, register, signed)
            if edit.has_feature(features.SSE4_1)
            else []
        )

    def truncate(self, edit: Editor, registers: list[i64], type: Type, is_mask: bool) -> list[i64]:
        return sse_conversions.truncate(edit, registers, type, is_mask)

    def saturate(self, edit: Editor, registers: list[i64], type: Type, signed: bool) -> list[i64]:
        is_missing = type.element is I16 and not signed and not edit.has_feature(features.SSE4_1)
        if is_missing or edit.type(registers[0]).element is I64:
            return []
        return sse_conversions.saturate(edit, registers, type, signed)

    def converts_halves(self, edit: Editor) -> bool:
        return edit.has_feature(features.F16C)

    def convert(self, edit: Editor, value: Value) -> i64:
        return sse_conversions.convert(edit, value)

    def shuffle(self, edit: Editor, a: i64, b: i64, shuffle_mask: list[i64]) -> i64:
        result = sse_shuffles.from_memory(edit, a, shuffle_mask) if b == NONE else i64(NONE)
        if result == NONE:
            result = sse_shuffles.build(edit, a, b, shuffle_mask)
        return edit.cast(op.BITCAST, result, edit.type(a))

    def mask_bits(self, edit: Editor, mask: i64) -> i64:
        return sse_comparisons.mask_bits(edit, mask)

    def reduce(self, edit: Editor, code: i64, vector: i64) -> i64:
        type = edit.type(vector)
        if code != op.ADD or type.element is not I8 or type.count % V8I16.count:
            return NONE
        sums = edit.native(sse.PSADBW, V2I64, edit.parts(vector)[0], edit.constant(V16I8, 0))
        if type.legal:
            sums = edit.binary(op.ADD, sums, edit.shuffle(sums, [1, NONE]))
        return edit.resize(lanes.get(edit, sums, 0), I8)

    def masked_load(self, edit: Editor, base: i64, mask: i64, others: i64, packs: bool) -> i64:
        if shapes.is_vector(edit.type(base)):
            return masked.gather_vector(edit, base, mask, others)
        loaded = i64(NONE) if packs else masked.load_vector(edit, base, mask, others)
        if loaded != NONE or not edit.has_feature(features.AVX512F):
            return loaded
        from bitmill.targets.x86_64.intrinsics.memory import load_lanes

        return load_lanes(edit, base, mask, others, packs)

    def masked_store(self, edit: Editor, address: i64, mask: i64, vector: i64, packs: bool) -> bool:
        is_stored = not packs and masked.store_vector(edit, address, mask, vector)
        if is_stored or not edit.has_feature(features.AVX512F):
            return is_stored
        from bitmill.targets.x86_64.intrinsics.memory import store_lanes

        return store_lanes(edit, address, mask, vector, packs)
