"""A selected statement, which becomes text once its operands have registers."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable
from bitmill.inline_asm.dialect import Dialect, Operand, condition_of
from bitmill.inline_asm.template import UNIQUE_NUMBER, Template
from bitmill.support.tables import NONE

_ANY_SIZE: Final = 256  # allowed for a directive or a macro: more than a short x86 branch can cross


@final
class Statement:
    """A template that is not empty, and its operands."""

    def __init__(self, dialect: Dialect, template: Template, operands: list[Operand], intel: bool) -> None:
        self.dialect = dialect
        self.template = template
        self.operands = operands
        self.intel = intel and dialect.intel_syntax != b""
        self.may_use_macros = False

    def likely_size(self) -> i64:
        """Return a size that the code does not exceed, unless directives or macros make it large."""
        lines = [line for line in self.template.statements if not line.endswith(b":")]
        flags = [operand for operand in self.operands if condition_of(operand.code)]
        size = self.dialect.longest_instruction * max(len(lines) + len(flags), 1)
        is_unknown = self.may_use_macros or any(line.startswith(b".") for line in lines)
        return size + _ANY_SIZE if is_unknown else size

    def expand(self, registers: list[int], unique_number: i64) -> bytes:
        """Return the text, given the register of each of the instruction's operands."""
        dialect, template = self.dialect, self.template
        for operand in self.operands:
            if operand.position != NONE:
                operand.register = registers[operand.position]
        pieces = [template.texts[0]]
        for index in range(len(template.positions)):
            position = template.positions[index]
            is_number = position == UNIQUE_NUMBER
            pieces.append(
                b"%d" % unique_number if is_number else self._print(position, template.modifiers[index])
            )
            pieces.append(template.texts[index + 1])
        lines = [dialect.intel_syntax if self.intel else b"", b"".join(pieces), dialect.usual_syntax]
        for operand in self.operands:
            if condition := condition_of(operand.code):
                lines.append(dialect.read_condition(condition, operand.register))
        return b"\n".join(lines)

    def _print(self, position: i64, modifier: bytes) -> bytes:
        text = self.dialect.print_operand(self.operands[position], modifier, self.intel)
        if not text:
            raise InvalidInputError(
                f'the modifier "{printable(modifier[:20])}" does not suit inline assembly operand {position}'
            )
        return text
