"""A selected statement, which becomes text once its operands have registers."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable
from bitmill.inline_asm.dialect import Dialect, Operand, condition_of
from bitmill.inline_asm.template import UNIQUE_NUMBER, Template
from bitmill.mir import function as mir
from bitmill.support.tables import NONE

_ANY_SIZE: Final = 256  # allowed for a directive or a macro: more than a short x86 branch can cross
_FIRST_UNIQUE_NUMBER: Final = 10_000  # above the numeric labels that people write


def unique_number(function: i64, statement: i64) -> i64:
    """Return a number that no other statement of the module has. This is Cantor's pairing."""
    total = function + statement
    return _FIRST_UNIQUE_NUMBER + total * (total + 1) // 2 + statement


@final
class Statement(mir.Statement):
    """A template that is not empty, and its operands."""

    def __init__(
        self, dialect: Dialect, template: Template, operands: list[Operand], intel: bool, number: i64
    ) -> None:
        self.dialect = dialect
        self.template = template
        self.operands = operands
        self.intel = intel and dialect.intel_syntax != b""
        self.number = number  # the value of `${:uid}`
        self.may_use_macros = False

    def likely_size(self) -> i64:
        """Return a size that the code does not exceed, unless directives or macros make it large."""
        lines = [line for line in self.template.statements if not line.endswith(b":")]
        flags = [operand for operand in self.operands if condition_of(operand.code)]
        size = self.dialect.longest_instruction * max(len(lines) + len(flags), 1)
        is_unknown = self.may_use_macros or any(line.startswith(b".") for line in lines)
        return size + _ANY_SIZE if is_unknown else size

    def expand(self, registers: list[int], frame_directive: bytes) -> bytes:
        """Return the text, given each operand's register and the directive that says where the frame is."""
        dialect, template = self.dialect, self.template
        for operand in self.operands:
            if operand.position != NONE:
                operand.register = registers[operand.position]
        pieces = [template.texts[0]]
        for index in range(len(template.positions)):
            position = template.positions[index]
            is_number = position == UNIQUE_NUMBER
            pieces.append(
                b"%d" % self.number if is_number else self._print(position, template.modifiers[index])
            )
            pieces.append(template.texts[index + 1])
        lines = [dialect.intel_syntax if self.intel else b"", b"".join(pieces), dialect.usual_syntax]
        for operand in self.operands:
            if condition := condition_of(operand.code):
                lines.append(dialect.read_condition(condition, operand.register))
        return (frame_directive if template.mentions([b".cfi_"]) else b"") + b"\n".join(lines)

    def _print(self, position: i64, modifier: bytes) -> bytes:
        text = self.dialect.print_operand(self.operands[position], modifier, self.intel)
        if not text:
            raise InvalidInputError(
                f'the modifier "{printable(modifier[:20])}" does not suit inline assembly operand {position}'
            )
        return text
