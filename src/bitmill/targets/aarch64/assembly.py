"""The constraint codes and operand syntax of AArch64 inline assembly."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.inline_asm.constraints import small_number
from bitmill.inline_asm.dialect import MEMORY, REGISTER, BranchField, Dialect, Operand
from bitmill.mir.registers import VECTOR_BANK
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.aarch64.opcodes import INSTRUCTION_SIZE
from bitmill.targets.aarch64.registers import FP, LR, SP

_ALIASES: Final = {b"fp": FP, b"lr": LR, b"sp": SP}
_BANK_SIZE: Final = 31  # without the stack pointer, and without a vector register that is never allocated
_INTEGER_VIEWS: Final = (b"x", b"w", b"r")
_VECTOR_VIEWS: Final = (b"b", b"h", b"s", b"d", b"q", b"v", b"z")
_ZERO_CODES: Final = (b"z", b"Z")
_ARCHITECTURE_DIRECTIVES: Final = (b".arch", b".arch_extension", b".cpu")

# Bits 26 to 30 of a branch tell its form, and bit 25 tells `tbz` from `cbz`.
_FORM_MASK: Final = 0x7C
_PLAIN_BRANCH: Final = 0x14
_TEST_MASK: Final = 0x7E
_TEST_BRANCH: Final = 0x36
_PLAIN: Final = BranchField(INSTRUCTION_SIZE, 0, 26, INSTRUCTION_SIZE, 0)
_CONDITIONAL: Final = BranchField(INSTRUCTION_SIZE, 5, 19, INSTRUCTION_SIZE, 0)
_TEST: Final = BranchField(INSTRUCTION_SIZE, 5, 14, INSTRUCTION_SIZE, 0)


@final
class AArch64Dialect(Dialect):
    """The assembler accepts every extension, since each function may ask for its own."""

    def __init__(self) -> None:
        super().__init__("aarch64", INSTRUCTION_SIZE)
        self.options = ["-march=all", "-EL"]
        self.any_vector = b"w"
        self.stack_pointer = SP
        self.classes = {
            b"r": bit(_BANK_SIZE) - 1,
            b"w": bit(_BANK_SIZE) - 1 << VECTOR_BANK,
            b"x": bit(16) - 1 << VECTOR_BANK,
            b"y": bit(8) - 1 << VECTOR_BANK,
        }
        self.memory_codes += [b"Q", b"Ump"]
        self.symbol_codes += [b"S"]
        anything, unknown = (-(1 << 63), (1 << 63) - 1), (0, -1)
        self.ranges = {
            b"i": anything,
            b"n": anything,
            b"I": (0, 4095),
            b"J": (-4095, -1),
            b"K": unknown,
            b"L": unknown,
            b"M": (0, 65535),
            b"N": (0, 65535),
            b"z": (0, 0),
            b"Z": (0, 0),
        }
        self.jump = b"b "
        self.stack_words = [b"sp", b"bl", b"x29", b"fp"]

    def set_operand(self, position: i64, number: i64) -> bytes:
        return b"mov ${%d:w}, %d" % (position, number)

    def register_named(self, name: bytes) -> i64:
        number = small_number(name[1:])
        if 0 <= number < _BANK_SIZE and name[:1] in _INTEGER_VIEWS:
            return number
        if 0 <= number < _BANK_SIZE and name[:1] in _VECTOR_VIEWS:
            return VECTOR_BANK + number
        return _ALIASES.get(name, NONE)

    def print_operand(self, operand: Operand, modifier: bytes, intel: bool) -> bytes:
        register = operand.register
        if operand.kind == MEMORY or (modifier == b"a" and operand.kind == REGISTER):
            return b"[x%d]" % register if modifier in (b"", b"a") and register < VECTOR_BANK else b""
        if operand.kind == REGISTER and register < VECTOR_BANK:
            return b"%s%d" % (modifier or b"x", register) if modifier in (b"", b"x", b"w") else b""
        if operand.kind == REGISTER:
            is_known = not modifier or modifier in _VECTOR_VIEWS
            return b"%s%d" % (modifier or b"v", register - VECTOR_BANK) if is_known else b""
        is_zero = not operand.symbol and operand.number == 0
        if is_zero and (modifier in (b"x", b"w") or operand.code in _ZERO_CODES):
            return b"wzr" if modifier == b"w" else b"xzr"
        if modifier == b"n":
            return b"" if operand.symbol else b"%d" % -int(operand.number)
        return operand.constant() if modifier in (b"", b"x", b"w", b"c", b"a") else b""

    def read_condition(self, condition: bytes, register: i64) -> bytes:
        return b"cset w%d, %s" % (register, condition)

    def translate(self, directive: bytes, arguments: bytes) -> bytes:
        """A choice of architecture would narrow what all later functions may use."""
        return b"" if directive.lower() in _ARCHITECTURE_DIRECTIVES else directive + b" " + arguments

    def branch_field(self, code: bytes, position: i64) -> BranchField:
        top = code[position + INSTRUCTION_SIZE - 1]
        if top & _FORM_MASK == _PLAIN_BRANCH:
            return _PLAIN
        return _TEST if top & _TEST_MASK == _TEST_BRANCH else _CONDITIONAL


DIALECT: Final = AArch64Dialect()
