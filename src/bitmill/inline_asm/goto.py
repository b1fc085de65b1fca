"""Compile `asm goto` as an ordinary statement that says which label it took, and a switch on that.

    callbr asm "jz ${1:l}", "r,!i"(%x) to %next [%zero]

    %which = asm "jz pad1; mov $0, WHICH; jmp end; pad1: mov $1, WHICH; end:"
    switch %which, %next [1, %zero]

So every edge can be split and every output is valid on all of them, and the other passes need know nothing.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, unsupported
from bitmill.inline_asm.dialect import Dialect
from bitmill.inline_asm.rewriting import LABEL, Draft, Entry
from bitmill.inline_asm.text import RESERVED
from bitmill.ir import opcodes as op
from bitmill.ir.types import I32, VOID
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE, table_of

_PAD: Final = b".L" + RESERVED + b"pad_${:uid}_%d"  # 0 is the end


def lower_goto(edit: Editor, call: Value, dialect: Dialect) -> i64:
    """Legalise a `callbr`, and return what stands for its outputs."""
    if edit.value(call.a).op != op.INLINE_ASSEMBLY:
        raise unsupported("a callbr of anything but inline assembly")
    draft = Draft(edit, call)
    targets = [edge.target.number for edge in edit.block.outgoing()][1:]
    pads = _find_labels(edit, draft, targets)
    draft.spell({position: _PAD % pad for position, pad in pads.items()})
    for position in pads:
        draft.entries[position] = Entry(b"i", edit.constant(I32, 0), I32)
    which = Entry(b"=" + dialect.any_integer, NONE, I32)
    lines = [draft.template, dialect.template_syntax(draft.source.intel_syntax)]
    for pad in range(len(targets) + 1):
        lines += [dialect.jump + _PAD % 0, _PAD % pad + b":"] if pad else []
        lines.append(dialect.set_operand(len(draft.entries), pad))
    draft.template = b"\n".join([*lines, _PAD % 0 + b":"])
    draft.entries.append(which)
    result = draft.value(draft.place(edit.rules.inline_assembly))
    switch = edit.new(op.SWITCH, VOID, which.result[0])
    switch.args = table_of([edit.constant(I32, pad + 1) for pad in range(len(targets))])
    edit.make(switch)
    return result


def _find_labels(edit: Editor, draft: Draft, targets: list[i64]) -> dict[int, int]:
    """Return the pad for each operand that is a label. Until LLVM 15 those were the addresses of blocks."""
    labels = [position for position, entry in enumerate(draft.entries) if entry.text == LABEL]
    if labels and len(labels) != len(targets):
        raise InvalidInputError("a callbr has not as many labels as indirect destinations")
    pads = {position: pad + 1 for pad, position in enumerate(labels)}
    for position, entry in enumerate(draft.entries):
        if not labels and entry.argument != NONE:
            address = edit.value(entry.argument)
            is_own = address.op == op.BLOCK_ADDRESS and address.aux == edit.function.symbol.index
            if is_own and address.imm in targets:
                pads[position] = targets.index(address.imm) + 1
    return pads
