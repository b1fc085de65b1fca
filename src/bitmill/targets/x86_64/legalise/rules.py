"""What x86-64 does natively, and how LLVM passes unusual types under the System V ABI."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.subtarget import UNKNOWN_PROCESSOR
from bitmill.errors import unsupported
from bitmill.ir import attributes, properties, types
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.properties import has
from bitmill.ir.triple import Triple
from bitmill.ir.types import Type
from bitmill.ir.values import FAST_CONVENTION, TAIL_CONVENTION, Value
from bitmill.legalise import shapes
from bitmill.legalise.calls import passing
from bitmill.legalise.editor import Editor, Rules, VectorUnit
from bitmill.legalise.float.float_formats import is_short
from bitmill.legalise.numbers import is_power_of_two, next_power_of_two
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.legalise import sse_floats

# The fields of a `va_list`, and where each kind of register ends in its save area.
_GENERAL_OFFSET: Final = 0
_VECTOR_OFFSET: Final = 4
_OVERFLOW_AREA: Final = 8
_SAVE_AREA: Final = 16
_VA_LIST_BYTES: Final = 24
_GENERAL_END: Final = 48
_VECTOR_END: Final = 176

# The code of a trampoline. The first two take a word each.
_LOAD_R11: Final = b"\x49\xbb"
_LOAD_R10: Final = b"\x49\xba"
_JUMP_TO_R11: Final = b"\x49\xff\xe3"

_GENERAL_RESULTS: Final = 3
_X87_RESULTS: Final = 2


def _nonlocal_jump(edit: Editor, sets: bool, call: Value) -> i64:
    if edit.module.flags.get(b"cf-protection-return", 0):
        raise unsupported("__builtin_setjmp or __builtin_longjmp with a shadow stack (-fcf-protection)")
    if call.type is not (types.I32 if sets else types.VOID) or edit.type(call.args[0]) is not types.PTR:
        return NONE
    return edit.native_effect(x86.SET_JUMP if sets else x86.LONG_JUMP, call.type, call.args[0])


@final
class X86Rules(Rules):
    """The rules of the SSE2 baseline, and of the extensions that a function asks for."""

    def __init__(self, triple: Triple) -> None:
        suffix = b"f128" if triple.has_glibc else b"l" if triple.environment == b"android" else b""
        super().__init__(_VA_LIST_BYTES, suffix)

    def make_vector_unit(self) -> VectorUnit:
        from bitmill.targets.x86_64.legalise.sse_unit import SseUnit

        return SseUnit()

    def inline_assembly(self, edit: Editor, call: Value) -> i64:
        from bitmill.inline_asm.goto import lower_goto
        from bitmill.targets.x86_64.assembly import DIALECT
        from bitmill.targets.x86_64.legalise.x87_assembly import lower_with_x87

        return lower_goto(edit, call, DIALECT) if call.op == op.UNSUPPORTED else lower_with_x87(edit, call)

    def is_native(self, edit: Editor, value: Value) -> bool:
        if value.op == op.ATOMIC_RMW:
            return value.aux <= op.RMW_SUB
        return value.op == op.POPULATION_COUNT and edit.has_feature(features.POPCNT)

    def has_atomic_pair(self, edit: Editor, access: i64) -> bool:
        if access == op.CMPXCHG:
            return edit.has_feature(features.CX16)
        avoids_vectors = edit.function.attributes.function.flags & attributes.NO_IMPLICIT_FLOAT
        return edit.has_feature(features.AVX) and not avoids_vectors

    def scalar_operation(self, edit: Editor, value: Value) -> i64:
        chooses = value.op == op.COPY_SIGN or has(value.op, properties.FLOAT_EXTREME)
        if chooses and (value.type is types.FLOAT or value.type is types.DOUBLE):
            return lanes.in_first_lane(edit, value)
        return sse_floats.build(edit, value)

    def carry_chain(self, edit: Editor, code: i64, left: list[i64], right: list[i64]) -> list[i64]:
        results = [types.I64] * len(left) if code == op.ADD or code == op.SUB else [types.I1]
        return edit.native_access(x86.CARRY_CHAIN, code, NONE, left + right, results)

    def intrinsic(self, edit: Editor, name: bytes, call: Value) -> i64:
        if name == b"thread.pointer":
            return edit.native_effect(x86.LOAD_THREAD_WORD, types.PTR)
        if name == b"eh.sjlj.setjmp" or name == b"eh.sjlj.longjmp":
            return _nonlocal_jump(edit, name == b"eh.sjlj.setjmp", call)
        if name.startswith(b"x86.") or name == b"readcyclecounter":
            from bitmill.targets.x86_64.intrinsics.driver import build

            return build(edit, edit.module.globals[edit.value(call.a).aux].name, call)
        from bitmill.targets.x86_64.intrinsics import environment

        return environment.build(edit, name, call)

    def write_trampoline(self, edit: Editor, address: i64, function: i64, nest: i64) -> None:
        offset: i64 = 0
        for code, word in ((_LOAD_R11, function), (_LOAD_R10, nest), (_JUMP_TO_R11, i64(NONE))):
            for byte in code:
                edit.store(edit.constant(types.I8, byte), address, offset)
                offset += 1
            if word != NONE:
                edit.store(word, address, offset)
                offset += shapes.WORD_BYTES

    def adapt_to_windows(self, edit: Editor, call: Value | None) -> None:
        from bitmill.targets.x86_64.legalise import windows

        if call is None:
            windows.adapt_parameters(edit)
        else:
            windows.adapt_arguments(edit, call)

    def start_windows_list(self, edit: Editor, va_list: i64) -> None:
        from bitmill.targets.x86_64.legalise import windows

        windows.start_list(edit, va_list)

    def next_argument(self, edit: Editor, va_list: i64, type: Type) -> i64:
        overflow = edit.offset(va_list, _OVERFLOW_AREA)
        if type is types.X86_FP80 or type.size > shapes.REGISTER_BYTES:
            return passing.next_on_stack(edit, overflow, type, edit.constant(types.I1, 0))
        general = type.kind <= types.POINTER_KIND
        field = _GENERAL_OFFSET if general else _VECTOR_OFFSET
        step = max(type.size, shapes.WORD_BYTES) if general else i64(shapes.REGISTER_BYTES)
        used = edit.load(types.I32, va_list, field)
        fits = edit.test(op.ULE, used, (_GENERAL_END if general else _VECTOR_END) - step)
        edit.store(edit.select(fits, edit.immediate(op.ADD, used, step), used), va_list, field)
        saved = edit.binary(op.ADD, edit.load(types.PTR, va_list, _SAVE_AREA), edit.resize(used, types.I64))
        return edit.select(fits, saved, passing.next_on_stack(edit, overflow, type, fits))

    def vector_carrier(self, edit: Editor, type: Type, convention: i64) -> Type | None:
        element = type.element
        widest = self.widest_vector(edit)
        if convention != FAST_CONVENTION and _has_unknown_passing(edit, type, widest):
            raise unsupported(
                "a vector argument or result whose registers depend on how its processor is tuned"
            )
        if type.count == 1:
            return shapes.vector_type(element, types.V8I16.count) if is_short(element) else None
        if lanes.in_registers(type) and element is not types.I1:
            count = shapes.REGISTER_BITS // element.bits
            if is_power_of_two(type.count):
                return shapes.vector_type(element, max(count, type.count))
            padded = next_power_of_two(type.count)
            widens = (padded >= count or is_short(element)) and padded * element.bits <= widest
            return shapes.vector_type(element, max(count, padded)) if widens else None
        # Lanes of an odd width grow until they fill one register.
        if element.kind == types.INTEGER_KIND and is_power_of_two(type.count):
            for size in (shapes.REGISTER_BITS, min(types.V4I64.bits, widest), widest):
                if max(8, element.bits) <= size // type.count <= shapes.WORD_BITS:
                    return shapes.vector_type(shapes.integer_type(size // type.count), type.count)
        return None

    def widest_vector(self, edit: Editor) -> i64:
        if not edit.has_feature(features.AVX):
            return shapes.REGISTER_BITS
        return (
            types.V8I64.bits
            if edit.has_feature(features.AVX512F) and uses_zmm(edit.function)
            else types.V4I64.bits
        )

    def grouped_parts(self, type: Type, parts: list[Type], is_member: bool) -> i64:
        is_pair = type.kind == types.INTEGER_KIND and type.bits == shapes.I128.bits
        return len(parts) if is_pair and not is_member else 0

    def result_types(self, parts: list[Type], convention: i64) -> list[Type] | None:
        carriers: list[Type] = []
        general = vector = x87 = 0
        for part in parts:
            if part.kind <= types.POINTER_KIND:
                general += 1
            elif vector < _vector_results(part, convention):
                vector += 1
            elif part is types.FLOAT or part is types.DOUBLE or part is types.X86_FP80:
                part = types.X86_FP80
                x87 += 1
            else:
                return None
            carriers.append(part)
        return carriers if general <= _GENERAL_RESULTS and x87 <= _X87_RESULTS else None


def _vector_results(part: Type, convention: i64) -> int:
    """Return how many vector registers, from xmm0, may hold a result of a type."""
    if part is types.X86_FP80:
        return 0
    if shapes.is_vector(part):
        return 4
    return (
        3
        if is_short(part) or (convention in (FAST_CONVENTION, TAIL_CONVENTION) and part is not types.FP128)
        else 2
    )


def uses_zmm(function: Function) -> bool | None:
    """Whether LLVM gives a function with AVX-512 the whole of its registers. None if that depends on the tuning."""
    strings = function.attributes.function.strings
    needed, preferred = strings.get(b"min-legal-vector-width", b""), strings.get(b"prefer-vector-width", b"")
    if (
        not needed.isdigit()
        or int(needed[:9]) > types.V4I64.bits
        or not function.features & features.AVX512VL
    ):
        return True
    if preferred.isdigit():
        return int(preferred[:9]) >= types.V8I64.bits
    tuning = strings.get(b"tune-cpu") or strings.get(b"target-cpu", b"")
    return (
        True
        if tuning.startswith(b"znver") and b"prefer-" not in strings.get(b"target-features", b"")
        else None
    )


def _has_unknown_passing(edit: Editor, vector: Type, widest: i64) -> bool:
    if edit.has_feature(features.AVX512F):
        is_large_mask = vector.element is types.I1 and vector.count > types.V32I8.count
        return is_large_mask or (vector.bits > widest and uses_zmm(edit.function) is None)
    return edit.has_feature(UNKNOWN_PROCESSOR) and vector.count * max(vector.element.bits, 8) > widest
