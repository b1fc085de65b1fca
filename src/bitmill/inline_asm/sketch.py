"""Describe a function that has gaps to the assembler, which fills them and says where everything ended up.

The assembler sees each statement at its true offset, so alignment, labels, sections and unwind directives
mean what they do in LLVM. It is not shown bitmill's own code, only its size:

    start_0: .skip 4 ; .cfi_escape 14,16 ; .skip 27
             cmp %rsi, %rax ; cmova %rdx, %rcx
    start_1: .skip 80
"""

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64

from bitmill.codegen.compiled import Sketch
from bitmill.codegen.unwind import Unwinder
from bitmill.inline_asm.text import RESERVED, enter_section

START: Final = RESERVED + b"start_"

_FIRST_UNIQUE_NUMBER: Final = 10_000  # above the numeric labels that people write


@final
class Gap:
    """Room in a function's code for text that is yet to be assembled."""

    def __init__(self, position: i64, size: i64, text: bytes) -> None:
        self.position = position
        self.size = size  # never 0, so that every position is clearly before or after it
        self.text = text


def unique_number(function: i64, statement: i64) -> i64:
    """Return the value of `${:uid}`. This is Cantor's pairing."""
    total = function + statement
    return _FIRST_UNIQUE_NUMBER + total * (total + 1) // 2 + statement


def start_label(function: i64, run: i64) -> bytes:
    """Return the label of a run of code between gaps."""
    return b"%s%d_%d" % (START, function, run)


def outline(sketch: Sketch, function: i64, gaps: list[Gap], size: i64, unwinder: Unwinder) -> None:
    """Give a sketch its text and its runs. The gaps are in order."""
    # The assembler moves what precedes a first escape to an entry that functions share.
    lines = [enter_section(function), b".cfi_startproc", b".cfi_escape 0"]
    change: i64 = 0
    position: i64 = 0
    for run, gap in enumerate([*gaps, Gap(size, 0, b"")]):
        sketch.runs = append(append(sketch.runs, position), gap.position)
        lines.append(start_label(function, run) + b":")
        while change < len(unwinder.positions) and unwinder.positions[change] <= gap.position:
            position = _skip(lines, position, unwinder.positions[change])
            lines.append(b".cfi_escape " + b",".join([b"%d" % byte for byte in unwinder.rule(change)]))
            change += 1
        position = _skip(lines, position, gap.position) + gap.size
        lines.append(gap.text)
    lines += [enter_section(function), b".cfi_endproc"]
    sketch.text = b"\n".join(lines)


def _skip(lines: list[bytes], start: i64, end: i64) -> i64:
    if end > start:
        lines.append(b".skip %d" % (end - start))
    return max(start, end)
