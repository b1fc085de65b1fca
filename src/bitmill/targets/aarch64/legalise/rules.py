"""What AArch64 does natively, and how LLVM passes unusual types under the AAPCS64."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.calls import passing
from bitmill.legalise.editor import Editor, Rules, VectorUnit
from bitmill.legalise.float.float_formats import is_short
from bitmill.legalise.numbers import is_power_of_two, next_power_of_two
from bitmill.targets.aarch64 import features
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.legalise import neon_arithmetic
from bitmill.targets.aarch64.registers import SCRATCH, X15

if TYPE_CHECKING:
    from bitmill.targets.aarch64.intrinsics.expansion import Intrinsics

# The fields of a `va_list`. An offset counts up to zero, from the top of its save area.
_STACK: Final = 0
_GENERAL_TOP: Final = 8
_VECTOR_TOP: Final = 16
_GENERAL_OFFSET: Final = 24
_VECTOR_OFFSET: Final = 28
_VA_LIST_BYTES: Final = 32

_RESULT_REGISTERS: Final = 8  # of each kind

# The data of a trampoline.
_NEST_WORD: Final = 16
_FUNCTION_WORD: Final = 24


def _literal_load(register: i64, distance: i64) -> i64:
    return a64.LDR_LITERAL | distance // a64.INSTRUCTION_SIZE << a64.N_SHIFT | register


@final
class AArch64Rules(Rules):
    """The rules of ARMv8.0 with Advanced SIMD."""

    def __init__(self) -> None:
        super().__init__(_VA_LIST_BYTES, b"l")
        self.tells_profiler_of_caller = True
        self._intrinsics: Intrinsics | None = None  # until the first is met

    def make_vector_unit(self) -> VectorUnit:
        from bitmill.targets.aarch64.legalise.neon_unit import NeonUnit

        return NeonUnit()

    def inline_assembly(self, edit: Editor, call: Value) -> i64:
        from bitmill.inline_asm.goto import lower_goto
        from bitmill.inline_asm.legalise import lower_statement
        from bitmill.targets.aarch64.assembly import DIALECT

        return (
            lower_goto(edit, call, DIALECT)
            if call.op == op.UNSUPPORTED
            else lower_statement(edit, call, DIALECT)
        )

    def is_native(self, edit: Editor, value: Value) -> bool:
        if value.op == op.ATOMIC_RMW:
            return value.aux <= op.RMW_UMIN
        return value.op != op.POPULATION_COUNT and value.type is not types.FP128

    def has_atomic_pair(self, edit: Editor, access: i64) -> bool:
        return access == op.CMPXCHG or edit.has_feature(features.LSE2)

    def scalar_operation(self, edit: Editor, value: Value) -> i64:
        return neon_arithmetic.build_scalar(edit, value)

    def intrinsic(self, edit: Editor, name: bytes, call: Value) -> i64:
        intrinsics = self._intrinsics
        if intrinsics is None:
            from bitmill.targets.aarch64.intrinsics.expansion import Intrinsics

            intrinsics = self._intrinsics = Intrinsics()
        return intrinsics.build(edit, name, call)

    def write_trampoline(self, edit: Editor, address: i64, function: i64, nest: i64) -> None:
        """Two loads and a jump, and then the two words that are loaded."""
        code = [_literal_load(X15, _NEST_WORD), _literal_load(SCRATCH, _FUNCTION_WORD - a64.INSTRUCTION_SIZE)]
        for position, word in enumerate([*code, a64.BR | SCRATCH << a64.N_SHIFT]):
            edit.store(edit.constant(types.I32, word), address, position * a64.INSTRUCTION_SIZE)
        edit.store(nest, address, _NEST_WORD)
        edit.store(function, address, _FUNCTION_WORD)
        edit.call(b"__clear_cache", types.VOID, [address, edit.offset(address, _NEST_WORD)])

    def next_argument(self, edit: Editor, va_list: i64, type: Type) -> i64:
        general = type.kind <= types.POINTER_KIND
        field = _GENERAL_OFFSET if general else _VECTOR_OFFSET
        step = max(type.size, shapes.WORD_BYTES) if general else i64(shapes.REGISTER_BYTES)
        start = edit.immediate(
            op.AND, edit.immediate(op.ADD, edit.load(types.I32, va_list, field), step - 1), -step
        )
        fits = edit.test(op.SLT, start, 0)
        edit.store(edit.select(fits, edit.immediate(op.ADD, start, step), start), va_list, field)
        top = edit.load(types.PTR, va_list, _GENERAL_TOP if general else _VECTOR_TOP)
        saved = edit.binary(op.ADD, top, edit.resize(start, types.I64, True))
        return edit.select(fits, saved, passing.next_on_stack(edit, edit.offset(va_list, _STACK), type, fits))

    def vector_carrier(self, edit: Editor, type: Type, convention: i64) -> Type | None:
        """Vectors of 64 and 128 bits have registers. Integer lanes grow to fill one; other vectors gain lanes."""
        element = type.element
        if element.bits > shapes.WORD_BITS or (type.count == 1 and is_short(element)):
            return None
        is_integer = element.kind == types.INTEGER_KIND
        if is_integer and type.count > 1 and is_power_of_two(type.count):
            bits = max(shapes.round_width(element.bits), shapes.WORD_BITS // type.count)
            if bits * type.count <= shapes.REGISTER_BITS:
                return shapes.vector_type(shapes.integer_type(bits), type.count)
        if not element.legal or element is types.I1:
            return None
        if type.bits > shapes.REGISTER_BITS:
            if is_power_of_two(type.count):
                return type
            return shapes.vector_type(element, 1) if element.bits == shapes.WORD_BITS else None
        count = next_power_of_two(type.count)
        if is_integer and 1 < count < shapes.WORD_BITS // element.bits:
            return None
        return shapes.vector_type(element, max(count, shapes.WORD_BITS // element.bits))

    def grouped_parts(self, type: Type, parts: list[Type], is_member: bool) -> i64:
        """An array of like members is one unit, as are the first two words of a longer scalar or vector."""
        if not parts or (parts[0].kind == types.INTEGER_KIND and parts[0] is not types.I64):
            return 0
        if not shapes.is_aggregate(type):
            return 2 if len(parts) > 1 and parts[0] is types.I64 else 0
        if type.kind != types.ARRAY_KIND:
            return 0
        words = [types.I64 if leaf is types.PTR else leaf for leaf in shapes.Leaves(type).types]
        return len(parts) if all(word is words[0] for word in words) else 0

    def result_types(self, parts: list[Type], convention: i64) -> list[Type] | None:
        general = len([part for part in parts if part.kind <= types.POINTER_KIND])
        return parts if max(general, len(parts) - general) <= _RESULT_REGISTERS else None
