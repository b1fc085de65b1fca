"""Reduce a listing of x86-64 code to what selection chose, without what allocation and layout did.

mov rax, rdi                               add r, [r+8]
add rax, qword ptr [rsi + 0x8]     ->      add r, 1
lea rax, [rax + 0x1]
ret
"""

import re

_GENERAL = r"\b(?:r\d+[dwb]?|[re]?(?:[abcd]x|[sd]i|[sb]p)|[abcd]l|[sd]il|[sb]pl)\b"
# In order. A sum is `add`, `inc` or `lea` as its registers fall, and a condition is reversed as arms or blocks are.
_REWRITES = (
    (r" *(#|<).*", ""),
    (r"\w+ ptr ", ""),
    (r"^xor (\w+), \1$", r"mov \1, 0"),
    (_GENERAL, "r"),
    (r"\bxmm\d+\b", "x"),
    (r"\bymm\d+\b", "y"),
    (r"0x[0-9a-f]+", lambda number: str(int(number[0], 16))),
    (r" ([+-]) ", r"\1"),
    (r"\[rip[^]]*\]", "[rip]"),
    (r"^lea r, \[r\+r\]$", "add r, r"),
    (r"^lea r, \[r\+?(-?\d+)\]$", r"add r, \1"),
    (r"^inc r$", "add r, 1"),
    (r"^dec r$", "add r, -1"),
    (r"^cmov\w+", "cmov"),
    (r"^j(?!mp)\w+ \d+$", "jcc"),
    (r"^(jmp|call) \d+$", r"\1"),
)
_INCIDENTAL = re.compile(r"mov r, r|v?movaps [xy], [xy]|ret|jmp|nop.*|int3")


def selected(listing: list[str]) -> list[str]:
    """Return the instructions of `Build.instructions` that are no copy, jump, return or padding.

    A general register reads `r`, and a vector register `x` or `y`.
    """
    for pattern, replacement in _REWRITES:
        listing = [re.sub(pattern, replacement, line) for line in listing]
    return [line for line in listing if not _INCIDENTAL.fullmatch(line)]
