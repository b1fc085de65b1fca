"""Selection uses the machine: each of these takes just the instructions named."""

import pytest

from tests.support.build import Build
from tests.support.targets import AARCH64

PRELUDE = (
    "typedef unsigned long word; static word table[8]; word *escape(void) { return table; } void g(void);"
)
CASES = {
    "word @(word a, word b) { return a + (b >> 7); }": "add",
    "long @(long a, int b) { return a - 4l * b; }": "sub",
    "word @(word a, word b) { return a & ~(b << 3); }": "bic",
    "word @(word a) { return a ^ 0xff00ff00ff00ff00; }": "eor",
    "word @(word a, word b, word c) { return c - a * b; }": "msub",
    "long @(int a, int b, long c) { return c + (long)a * b; }": "smaddl",
    "word @(word a) { return 9 * a; }": "add",
    "word @(word a) { return a >> 5 & 1023; }": "ubfx",
    "long @(int a) { return (long)a << 9; }": "sbfiz",
    "word @(word a, word b) { return (a & ~0xff00ul) | (b & 255) << 8; }": "bfi",
    "word @(word a, word b) { return a << 10 | b >> 54; }": "extr",
    "word @(word a, word b) { return a < b ? a : b; }": "cmp csel",
    "word @(word a, word b, word c) { return c + (a == b); }": "cmp cinc",
    "int @(long a, long b) { return a > 3 && b < 9; }": "cmp ccmp cset",
    "word @(word a, word b) { return a > b ? a - b : 0; }": "subs csel",
    "__int128 @(__int128 a, __int128 b) { return a + b; }": "adds adc",
    "__int128 @(__int128 a, __int128 b) { return a - b; }": "subs sbc",
    "int @(unsigned char *p) { return *p >= 'a' && *p <= 'z'; }": "ldrb sub cmp cset",
    "int @(unsigned char *p) { return *p < '0' || *p > '9'; }": "ldrb sub cmp cset",
    "void @(char *p) { __builtin_memset(p + 8, 0, 16); }": "stp",
    "void @(_Bool a) { if (a) g(); }": "tbz b",
    "long @(int *p, int i) { return p[i]; }": "ldrsw",
    "word @(word *p) { return p[3] + p[4]; }": "ldp add",
    "void @(word *p, word a) { p[1] = 0; p[0] = a; }": "stp",
    "void @(char *p) { p[0] = 1; p[3] = 0; p[1] = 2; p[2] = 0; }": "mov str",
    "word @(void) { return table[2]; }": "adrp ldr",
    "word @(void) { return table[1] ^ table[5]; }": "adrp ldr adrp ldr eor",
    "word @(void) { return table[1] ^ table[3] ^ table[5]; }": "adrp add ldr ldr eor ldr eor",
    "word @(word a, word b, word c) { return (a < b ? c : a) ^ (a < b ? b : 7); }": "cmp csel mov csel eor",
    "void @(word a) { if (a & 64) g(); }": "tbz b",
    "void @(word a) { if (a) g(); }": "cbz b",
    "char *@(char *p) { while (*p++ > 32); return p; }": "ldrb cmp b.hi",
    "double @(double a) { return a * 2.5; }": "fmov fmul",
}


@pytest.fixture(scope="module")
def listings(tmp_path_factory):
    build = Build(AARCH64, tmp_path_factory.mktemp("selection"))
    source = "\n".join(case.replace("@", f"f{number}") for number, case in enumerate(CASES))
    code = build.bitmill(build.bitcode(PRELUDE + source))
    return {case: build.instructions(code, f"f{number}") for number, case in enumerate(CASES)}


@pytest.mark.parametrize("case", CASES)
def test_function_takes_just_these_instructions(listings, case):
    mnemonics = [line.split()[0].replace("bnz", "bz") for line in listings[case]]
    assert " ".join(name for name in mnemonics if name != "ret") == CASES[case]


def test_slots_are_aligned_for_the_pairs_that_reach_them(tmp_path):
    source = """
        struct block { long words[8]; };
        void use(struct block *, long *, struct block *);
        void f(struct block *p) { struct block a = *p; long odd[9]; struct block b = p[1]; use(&a, odd, &b); }
    """
    build = Build(AARCH64, tmp_path)
    pairs = [
        line
        for line in build.instructions(build.bitmill(build.bitcode(source)), "f")
        if "stp q" in " ".join(line.split())
    ]
    assert len(pairs) == 4
    assert all("[sp" in line for line in pairs)
