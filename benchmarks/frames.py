"""Find how much stack each function of an object takes, by one rule for every compiler.

The unwind table gives the depth wherever it counts from the stack pointer. From there on, as under a frame pointer,
the instructions that move the stack pointer by a constant are followed. Sizes include the return address and what is
used of the red zone, and leave out what is allocated dynamically.
"""

import re
from pathlib import Path

from benchmarks.listings import disassemble, unwind_rows
from tests.support.targets import Target
from tests.support.tools import call, llvm

_STACK_POINTERS = ("rsp", "sp")
_PUSHED = {"push": 8, "pop": -8}
# LLVM realigns an AArch64 frame by way of x9.
_ARITHMETIC = re.compile(r"(sub|add)\s+(?:rsp,|sp, sp, #|(?<=sub\s)x9, sp, #)(0x\w+)(, lsl #12)?$")
_INDEXED = re.compile(r"\[sp, #(-?\d+)\]!|\[sp\], #(-?\d+)")
_RED_ZONE = re.compile(r"\[rsp(?:\+\w+\*\d)?-(0x\w+)\]")
_WORD = 1 << 64


def frame_sizes(target: Target, relocatable: Path, scratch: Path) -> dict[str, int]:
    """Return the bytes of each function's frame."""
    linked = scratch / "linked"  # in which every function has an address of its own
    leniently = "--unresolved-symbols=ignore-all", "--noinhibit-exec", "--discard-none"
    call(llvm("ld.lld"), *leniently, relocatable, "-o", linked)
    rows = unwind_rows(target, linked)
    sizes: dict[str, int] = {}
    depth = 0
    for function, address, text in disassemble(target, linked):
        rule = rows.get(address, {}) if function in sizes else rows[0]
        base, _, offset = rule.get("CFA", "").partition("+")
        if base in _STACK_POINTERS:
            depth = int(offset)
        below = int(match[1], 16) if (match := _RED_ZONE.search(text)) else 0
        sizes[function] = max(sizes.get(function, 0), depth + min(below, 128), int(offset or 0))
        depth += _growth(text)
    return sizes


def _growth(instruction: str) -> int:
    if match := _ARITHMETIC.match(instruction):
        amount = int(match[2], 16) << (12 if match[3] else 0)
        amount -= _WORD if amount >= _WORD // 2 else 0
        return amount if match[1] == "sub" else -amount
    if match := _INDEXED.search(instruction):
        return -int(match[1] or match[2])
    return _PUSHED.get(instruction.partition(" ")[0], 0)
