"""Write the placeholder that stands for a function with gaps in the assembler's input.

The assembler sees each statement at its true offset, so alignment, labels, sections and unwind directives
mean what they do in LLVM. Of each *run* of bitmill's own code it sees only the size and the unwind rules:

    start_0: .skip 4 ; .cfi_escape 14,16 ; .skip 27
             cmp %rsi, %rax ; cmova %rdx, %rcx
    start_1: .skip 80
"""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.emit.compiled import (
    ADDEND_FIELD,
    ASSEMBLY,
    GAP,
    KIND_FIELD,
    MARK_FIELDS,
    RULE,
    TARGET_FIELD,
    CompiledFunction,
)
from bitmill.codegen.emit.unwind import write_rule
from bitmill.inline_asm.text import RESERVED, enter_section

START: Final = RESERVED + b"start_"


def start_label(function: i64, run: i64) -> bytes:
    """Return the label of a run of code between gaps."""
    return b"%s%d_%d" % (START, function, run)


def placeholder(function: CompiledFunction) -> bytes:
    """Return the text for a function."""
    symbol, marks, texts = function.symbol, function.code.marks, function.texts(ASSEMBLY)
    # The assembler moves what precedes a first escape to an entry that functions share.
    out, rules = BytesWriter(), BytesWriter()
    out.write(b"%s\n.cfi_startproc\n.cfi_escape 0\n%s:\n" % (enter_section(symbol), start_label(symbol, 0)))
    reached: i64 = 0
    for first in range(i64(0), len(marks), MARK_FIELDS):
        kind, target, addend = (
            marks[first + KIND_FIELD],
            marks[first + TARGET_FIELD],
            marks[first + ADDEND_FIELD],
        )
        if kind == GAP or (kind == RULE and marks[first] != reached):
            _advance(out, rules, marks[first] - reached)
            reached = marks[first]
        if kind == RULE:
            write_rule(rules, target, addend)
        elif kind == GAP:
            out.write(b"%s\n%s:\n" % (texts[target], start_label(symbol, target + 1)))
            reached += addend
    _advance(out, rules, len(function.code.data) - reached)
    out.write(enter_section(symbol) + b"\n.cfi_endproc")
    return out.getvalue()


def _advance(out: BytesWriter, rules: BytesWriter, size: i64) -> None:
    """State the rules that hold from here on, and pass over some code."""
    if len(rules):
        out.write(b".cfi_escape %s\n" % b",".join([b"%d" % byte for byte in rules.getvalue()]))
        rules.truncate(0)
    if size:
        out.write(b".skip %d\n" % size)
