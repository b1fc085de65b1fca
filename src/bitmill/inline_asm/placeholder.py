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

from bitmill.codegen.emit.compiled import ASSEMBLY, GAP, MARK_FIELDS, RULE, CompiledFunction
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
    lines = [enter_section(symbol), b".cfi_startproc", b".cfi_escape 0", start_label(symbol, 0) + b":"]
    reached: i64 = 0
    for first in range(0, len(marks), MARK_FIELDS):
        offset, kind, target, addend = marks[first : first + MARK_FIELDS]
        if kind == RULE:
            lines += [*_skip(offset - reached), _escape(target, addend)]
            reached = offset
        elif kind == GAP:
            lines += [*_skip(offset - reached), texts[target], start_label(symbol, target + 1) + b":"]
            reached = offset + addend
    lines += [*_skip(len(function.code.data) - reached), enter_section(symbol), b".cfi_endproc"]
    return b"\n".join(lines)


def _skip(size: i64) -> list[bytes]:
    return [b".skip %d" % size] if size else []


def _escape(target: i64, addend: i64) -> bytes:
    rule = BytesWriter()
    write_rule(rule, target, addend)
    return b".cfi_escape " + b",".join([b"%d" % byte for byte in rule.getvalue()])
