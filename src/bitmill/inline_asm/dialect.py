"""What a target supplies to inline and module-level assembly."""

from abc import abstractmethod
from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable
from bitmill.support.tables import NONE

# What an operand has become.
REGISTER: Final = 0
MEMORY: Final = 1  # at a register, or at a symbol
CONSTANT: Final = 2  # a number, or a symbol's address

_CONDITION: Final = b"{@cc"


@final
class Operand:
    """An operand as a template prints it."""

    def __init__(self, kind: i64, code: bytes, size: i64) -> None:
        self.kind = kind
        self.code = code  # of its constraint
        self.size = size  # of its value, in bytes
        self.position: i64 = NONE  # among the instruction's operands, if it has a register
        self.register: i64 = NONE
        self.number: i64 = 0
        self.symbol = b""

    def constant(self) -> bytes:
        """Return the symbol plus the number, with no decoration."""
        if not self.symbol:
            return b"%d" % self.number
        return self.symbol + (b"%+d" % self.number if self.number else b"")


@final
class BranchField:
    """Where one branch instruction keeps its distance, read as a little-endian number of `size` bytes."""

    def __init__(self, size: i64, shift: i64, bits: i64, unit: i64, origin: i64) -> None:
        self.size = size
        self.shift = shift
        self.bits = bits
        self.unit = unit  # in bytes
        self.origin = origin  # from which the distance counts, as an offset in the instruction


class Dialect:
    """One machine's constraint codes and syntax, as LLVM reads them and the GNU assembler needs them."""

    def __init__(self, architecture: str, longest_instruction: i64) -> None:
        self.architecture = architecture
        self.longest_instruction = longest_instruction
        self.options: list[str] = []  # for the assembler
        self.classes: dict[bytes, int] = {}  # the registers that a code allows
        self.any_integer = b"r"
        self.any_vector = b""
        self.stack_pointer: i64 = NONE
        self.memory_codes = [b"m", b"o", b"V", b"<", b">"]
        self.symbol_codes = [b"i", b"s"]
        # The numbers that a code is sure to allow. A range that starts at 0 reads its operand as unsigned.
        self.ranges: dict[bytes, tuple[int, int]] = {}
        self.reaches_symbols = False  # whether a memory operand can name a symbol and no register
        self.has_hash_comments = False  # anywhere in a line, and not only at its start
        self.stack_words: list[bytes] = []  # any of these in a template suggests that it uses the frame
        self.jump = b""  # the instruction, and a space
        self.intel_syntax = b""  # the directive that selects it
        self.usual_syntax = b""  # directives that undo what a template may have selected

    def registers(self, code: bytes) -> i64:
        """Return the registers that a code allows, if any."""
        if code.startswith(b"{"):
            register = self.register_named(code[1:-1].lower())
            return 0 if register == NONE else 1 << register
        return self.classes.get(code, 0)

    def template_syntax(self, intel: bool) -> bytes:
        """Return the directives that bring back the syntax in which a template starts."""
        return self.intel_syntax if intel else self.usual_syntax

    @abstractmethod
    def set_operand(self, position: i64, number: i64) -> bytes:
        """Return a template that puts a small number in a 32-bit operand, and keeps the flags."""

    @abstractmethod
    def register_named(self, name: bytes) -> i64:
        """Return the register of which a name is any part, or NONE for one that compiled code never uses."""

    @abstractmethod
    def print_operand(self, operand: Operand, modifier: bytes, intel: bool) -> bytes:
        """Return the text for an operand, or nothing if the modifier does not apply to it."""

    @abstractmethod
    def read_condition(self, condition: bytes, register: i64) -> bytes:
        """Return instructions that set a whole register to 1 if a condition holds, else to 0."""

    @abstractmethod
    def translate(self, directive: bytes, arguments: bytes) -> bytes:
        """Return a directive of LLVM's assembler as the GNU assembler must have it."""

    @abstractmethod
    def branch_field(self, code: bytes, position: i64) -> BranchField:
        """Describe one of the instructions that the target's `write_branch` wrote."""


def condition_of(code: bytes) -> bytes:
    """Return the condition that a flag output such as `{@ccz}` names, or nothing."""
    if not code.startswith(_CONDITION):
        return b""
    condition = code[len(_CONDITION) : -1]
    if not condition.isalpha():
        raise InvalidInputError(f'the flag output "{printable(code[:60])}" is malformed')
    return condition
