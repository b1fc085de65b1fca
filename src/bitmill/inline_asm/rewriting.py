"""Turn one statement into another, for the constructs that are compiled by wrapping their text in more text."""

from collections.abc import Callable
from typing import Final, cast, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError
from bitmill.inline_asm.constraints import Constraint, Constraints
from bitmill.inline_asm.template import replace_references
from bitmill.ir import types
from bitmill.ir.attributes import NO_ATTRIBUTES, AttributeList, Attributes
from bitmill.ir.constants import InlineAssembly
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import parts
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE, table_of

LABEL: Final = b"!i"


@final
class Entry:
    """An operand: its constraint, and its argument or the type of its result."""

    def __init__(
        self, text: bytes, argument: i64, type: Type, attributes: Attributes = NO_ATTRIBUTES
    ) -> None:
        self.text = text
        self.argument = argument  # NONE for a result or a label
        self.type = type
        self.attributes = attributes
        self.result: list[i64] = []  # the legal parts of the value that it gives, once the draft is placed


@final
class Draft:
    """A statement whose operands and text can be changed. Operands keep their positions, and new ones go last."""

    def __init__(self, edit: Editor, call: Value) -> None:
        self.edit: Final = edit
        self.source: Final = cast(InlineAssembly, edit.value(call.a).constant)
        self.template = self.source.template
        constraints = Constraints(self.source.constraints)
        self.clobbers: Final = constraints.clobbers
        self.entries: Final[list[Entry]] = []
        results, arguments = result_types(call, constraints.operands)[::-1], 0
        for constraint in constraints.operands:
            if constraint.text == LABEL:
                self.entries.append(Entry(LABEL, NONE, types.VOID))
            elif constraint.is_output and not constraint.is_indirect:
                self.entries.append(Entry(constraint.text, NONE, results.pop()))
            else:
                id = call.args[arguments]
                self.entries.append(
                    Entry(constraint.text, id, edit.type(id), call.attributes.param(arguments))
                )
                arguments += 1
        self._type: Final = call.type
        self._returned: Final = [
            entry for entry in self.entries if entry.argument == NONE and entry.text != LABEL
        ]

    def spell(self, texts: dict[int, bytes]) -> None:
        """Put a text in place of each reference to some operands."""
        self.template = replace_references(self.template, texts)

    def place(self, lower: Callable[[Editor, Value], i64]) -> i64:
        """Legalise the statement, and return it."""
        edit = self.edit
        words = [entry.text for entry in self.entries] + [b"~" + name for name in self.clobbers]
        callee = InlineAssembly(self.template, b",".join(words))
        callee.has_side_effects, callee.may_unwind = self.source.has_side_effects, self.source.may_unwind
        callee.aligns_stack, callee.intel_syntax = self.source.aligns_stack, self.source.intel_syntax
        inputs = [entry for entry in self.entries if entry.argument != NONE]
        outputs = [entry for entry in self.entries if entry.argument == NONE]
        described = AttributeList(NO_ATTRIBUTES, NO_ATTRIBUTES, [entry.attributes for entry in inputs])
        type = _struct([entry.type for entry in outputs])
        call = edit.new_call(
            edit.function.enter(callee).id, type, [entry.argument for entry in inputs], described
        )
        statement = lower(edit, call)
        flat = parts.flatten(edit, statement)[::-1] if outputs else []
        for entry in outputs:
            entry.result = [flat.pop() for _ in parts.legal_types(edit, entry.type)]
        return statement

    def value(self, statement: i64) -> i64:
        """Return what stands for the original statement, once each of its outputs has its `result`."""
        flat = [part for entry in self._returned for part in entry.result]
        return statement if self._type is types.VOID else parts.assemble(self.edit, self._type, flat)


def result_types(call: Value, constraints: list[Constraint]) -> list[Type]:
    """Return the type of each output that a statement returns, having checked that it matches its constraints."""
    count = len([item for item in constraints if item.is_output and not item.is_indirect])
    labels = len([item for item in constraints if item.text == LABEL])
    returned = call.type.members if call.type.kind == types.STRUCT_KIND and count > 1 else [call.type]
    if count != (0 if call.type is types.VOID else len(returned)) or len(constraints) - count - labels != len(
        call.args
    ):
        raise InvalidInputError("an inline assembly statement does not match its constraints")
    return returned[:count]


def _struct(members: list[Type]) -> Type:
    """It is never in memory, so its members lie end to end."""
    if len(members) < 2:
        return members[0] if members else types.VOID
    offsets: list[i64] = [0]
    for member in members:
        offsets.append(offsets[-1] + member.size)
    struct = Type(types.STRUCT_KIND, 0, offsets.pop(), 1)
    struct.members, struct.offsets = members, table_of(offsets)
    return struct
