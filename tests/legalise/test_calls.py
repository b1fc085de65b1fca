"""Unusual types travel where LLVM puts them, with bitmill on either side of the call."""

import pytest

from tests.suites.ir_signatures import POINTER, Generator, Signature, array, floating, integer, struct, vector
from tests.support.targets import X86_64

WORD, DOUBLE, FLOAT, HALF = integer(64), floating("double"), floating("float"), floating("half")
FULL = [WORD] * 8 + [DOUBLE] * 8  # these take every register
LONE_HALF = vector(HALF, 1)
LAST = [integer(32), FLOAT]  # these show where the arguments before them ended


def signature(result, parameters=(), convention="ccc", passing=None):
    kinds = [*parameters, *LAST]
    return Signature(convention, result, "", kinds, [(passing or {}).get(n, "") for n in range(len(kinds))])


SIGNATURES = [
    *(
        signature(array(member, count), convention=convention)
        for member in (HALF, floating("bfloat"), FLOAT, DOUBLE, floating("fp128"), LONE_HALF)
        for count in (3, 4, 5)
        for convention in ("ccc", "fastcc")
    ),
    *(signature(WORD, [WORD] * words + [struct([integer(128)])]) for words in (5, 6, 7)),
    *(signature(WORD, [WORD] * words + [integer(128)]) for words in (5, 7)),
    signature(WORD, [*FULL, LONE_HALF, array(LONE_HALF, 4), vector(floating("bfloat"), 1)]),
    signature(WORD, [*FULL, struct([])], passing={len(FULL): "byval({})"}),
    signature(array(POINTER, 9), convention="preserve_mostcc"),
]
WIDE = [integer(65), integer(128), integer(192), vector(WORD, 3), vector(integer(128), 2)]


@pytest.mark.parametrize("ours", ["caller", "callee"])
def test_signatures_agree_with_llvm(build, ours):
    extended = [signature(struct([DOUBLE, floating("x86_fp80"), FLOAT, FLOAT]))] * (build.target == X86_64)
    agree(build, ours, SIGNATURES + extended)


@pytest.mark.parametrize("ours", ["caller", "callee"])
def test_an_argument_may_straddle_the_last_register_of_preserve_none(build, ours):
    registers = 12 if build.target == X86_64 else 24
    signatures = [
        signature(WORD, [*[DOUBLE] * doubles, *[WORD] * (registers - free), kind], "preserve_nonecc")
        for wide in WIDE
        for kind in (wide, array(wide, 2), struct([wide, wide]))
        for free in range(4)
        for doubles in (8, 9)  # the ninth leaves the stack at an odd word
        if (build.target, kind.name, free) != (X86_64, "i128", 1)  # LLVM crashes
    ]
    agree(build, ours, signatures)


def agree(build, ours, signatures):
    generator = Generator(build.target, 0)
    for one in signatures:
        generator.add(one)
    caller, callee = (build.bitcode(text, language="ll") for text in (generator.caller(), generator.callee()))
    build.agree(*((caller, build.llc(callee)) if ours == "caller" else (callee, build.llc(caller))))
