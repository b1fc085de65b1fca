"""Give inline assembly its operands on the x87 stack, where no value is otherwise kept.

    %y = asm "fsqrt", "={st},0"(%x)     =>     store %x, in;  asm "fldt IN; fsqrt; fstpt OUT";  %y = load out

As in GCC, the text pops the inputs that it clobbers or that are tied to outputs, and leaves its outputs on top.
"""

from typing import Final, cast

from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.inline_asm.constraints import small_number
from bitmill.inline_asm.legalise import lower_statement
from bitmill.inline_asm.rewriting import Draft, Entry
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import Attributes
from bitmill.ir.constants import InlineAssembly
from bitmill.ir.types import DOUBLE, FLOAT, PTR, X86_FP80
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE
from bitmill.targets.x86_64.assembly import DIALECT

_REGISTERS: Final = 8
_ANY: Final = _REGISTERS  # the place of an input that may be in any register
_PLACES: Final = {b"t": 0, b"u": 1, b"f": _ANY, b"{st}": 0} | {b"{st(%d)}" % n: n for n in range(_REGISTERS)}
_SIZES: Final = {FLOAT: (b"s", b"dword"), DOUBLE: (b"l", b"qword"), X86_FP80: (b"t", b"tbyte")}
_PRIVATE_ALIGNMENT: Final = 32  # scratch memory that is aligned so is never shared


def lower_with_x87(edit: Editor, call: Value) -> i64:
    """Legalise a statement, which may have such operands."""
    words = cast(InlineAssembly, edit.value(call.a).constant).constraints.split(b",")
    if call.op != op.CALL or not any(word.lstrip(b"=&%") in _PLACES for word in words):
        return _lower(edit, call)
    draft = Draft(edit, call)
    outputs, inputs = _find_places(draft)
    name = b"st(%d)" if draft.source.intel_syntax else b"%%st(%d)"
    draft.spell({position: name % place for position, place in (outputs | inputs).items()})
    popped = {_PLACES.get(name, NONE) for name in draft.clobbers} | set(outputs.values())
    kept = len([n for n in inputs if inputs[n] not in popped or draft.entries[n].text == b"f"])
    returned = {position: draft.entries[position] for position in outputs}
    before = [_access(draft, b"fld", position) for position in _by_place(inputs)[::-1]]
    after = [_access(draft, b"fstp", position) for position in _by_place(outputs)]
    after += [b"fstp " + name % 0] * kept
    draft.template = b"\n".join(
        [*before, draft.template, DIALECT.template_syntax(draft.source.intel_syntax), *after]
    )
    for entry in draft.entries:
        if entry.text.startswith(b"=") and not entry.text.startswith(b"=*m"):
            # Not over an address that is read later.
            entry.text = b"=&" + entry.text[1:]
    statement = draft.place(_lower)
    for position, entry in returned.items():
        entry.result = [edit.load(entry.type, draft.entries[position].argument)]
    return draft.value(statement)


def _lower(edit: Editor, call: Value) -> i64:
    return lower_statement(edit, call, DIALECT)


def _find_places(draft: Draft) -> tuple[dict[int, int], dict[int, int]]:
    """Return the register of each output and of each input that is on the stack, by position."""
    outputs: dict[int, int] = {}
    inputs: dict[int, int] = {}
    for position, entry in enumerate(draft.entries):
        code = entry.text.lstrip(b"=&%")
        if code in _PLACES:
            (outputs if entry.argument == NONE else inputs)[position] = _PLACES[code]
        elif small_number(code) in outputs:
            inputs[position] = outputs[small_number(code)]
    for position in [position for position in outputs if outputs[position] == _ANY]:
        outputs[position] = min(
            [place for place in range(_ANY + 1) if place not in outputs.values()] or [_ANY]
        )
        inputs.update(
            {tied: outputs[position] for tied in inputs if small_number(draft.entries[tied].text) == position}
        )
    for position in [position for position in inputs if inputs[position] == _ANY]:
        inputs[position] = min([place for place in range(_ANY + 1) if place not in inputs.values()] or [_ANY])
    for places in (outputs, inputs):
        if sorted(places.values()) != list(range(min(len(places), _REGISTERS))):
            raise unsupported(
                "inline assembly whose x87 operands are not at the top of the stack, one in each register,"
            )
    return outputs, inputs


def _by_place(places: dict[int, int]) -> list[int]:
    return [position for _, position in sorted([(place, position) for position, place in places.items()])]


def _access(draft: Draft, mnemonic: bytes, position: int) -> bytes:
    """Make an operand one in memory, and return the template that loads or stores it."""
    edit, entry = draft.edit, draft.entries[position]
    if entry.type not in _SIZES:
        raise unsupported(
            f'the inline assembly constraint "{printable(entry.text)}" on an operand that is no x87 float'
        )
    slot = edit.scratch(entry.type.size, _PRIVATE_ALIGNMENT)
    if entry.argument != NONE:
        edit.store(entry.argument, slot)
    pointee = Attributes()
    pointee.type = entry.type
    draft.entries[position] = Entry(b"=*m" if entry.argument == NONE else b"*m", slot, PTR, pointee)
    suffix, size = _SIZES[entry.type]
    return b"%s$(%s$| %s ptr$) $%d" % (mnemonic, suffix, size, position)
