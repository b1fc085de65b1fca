"""Atomic accesses of every type, size and alignment do what LLVM's do, and can share an object with them."""

import itertools
import re

import pytest

from tests.support.build import Build
from tests.support.targets import AARCH64, X86_64
from tests.support.tools import call, llvm

MACHINES = [
    (X86_64, ""),
    (X86_64, "+cx16"),
    (X86_64, "+cx16,+avx"),
    (AARCH64, ""),
    (AARCH64, "+lse"),
    (AARCH64, "+lse,+lse2"),
]
on_every_machine = pytest.mark.parametrize(("target", "features"), MACHINES, ids=str)

ORDERINGS = ("monotonic", "acquire", "release", "acq_rel", "seq_cst")
INTEGER_UPDATES = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat"
FLOAT_UPDATES = "fadd fsub fmax fmin fmaximum fminimum"
# A type, its size, and its updates.
TYPES = [
    *((f"i{8 * size}", size, INTEGER_UPDATES) for size in (2, 8, 16, 32)),
    ("ptr", 8, "xchg"),
    ("float", 4, f"xchg {FLOAT_UPDATES}"),
    ("fp128", 16, "xchg fadd fsub fmax fmin"),
    ("<2 x float>", 8, FLOAT_UPDATES),
    ("<4 x float>", 16, FLOAT_UPDATES),
    ("<2 x double>", 16, "fadd"),
]
# Every byte is below 0x78, so that no float is a NaN.
DRIVER = """
    #include <stdio.h>
    #include <string.h>
    extern struct { void (*access)(void *, void *, void *); long offset; } table[];
    int main(void) {
      unsigned seed = 1;
      for (int row = 0; table[row].access; row++)
        for (int round = 0; round < 6; round++) {
          _Alignas(64) unsigned char storage[320];
          unsigned char (*bytes)[64] = (void *)(storage + SKEW * table[row].offset), *cell = bytes[0] + 32;
          for (int i = 0; i < 256; i++) bytes[i / 64][i % 64] = (seed = seed * 1103515245 + 12345) / 65536 % 0x78;
          if (round < 3) memcpy(bytes[2], cell, 32);
          if (round == 1 || round == 2) bytes[2][round == 1 ? 0 : 9] ^= 1;
          if (round == 3) cell[1] |= 0x80, cell[7] |= 0x80, cell[15] |= 0x80, cell[31] |= 0x80;
          table[row].access(cell, bytes[2], bytes[3]);
          printf("%d ", row);
          for (int i = 0; i < 256; i++) printf("%02x", bytes[i / 64][i % 64]);
          puts("");
        }
    }
"""


def accesses(name, updates, alignment):
    """Yield instructions on `%cell` with the operands `%a` and `%b`. Each leaves a result in `%r`."""
    orderings = itertools.cycle(ORDERINGS)
    for ordering in ("unordered", "acquire", "seq_cst"):
        yield f"%r = load atomic {name}, ptr %cell {ordering}, align {alignment}"
    for ordering in ("monotonic", "release", "seq_cst"):
        yield f"store atomic {name} %a, ptr %cell {ordering}, align {alignment}\n%r = freeze {name} %b"
    for update in updates.split():
        yield f"%r = atomicrmw {update} ptr %cell, {name} %a {next(orderings)}, align {alignment}"
    for ordering in ORDERINGS if name[0] in "ip" else ():
        yield (
            f"%x = cmpxchg ptr %cell, {name} %a, {name} %b {ordering} monotonic, align {alignment}\n"
            f"%r = extractvalue {{{name}, i1}} %x, 0\n%hit = extractvalue {{{name}, i1}} %x, 1\n"
            "%byte = zext i1 %hit to i8\nstore i8 %byte, ptr %in"
        )


def module(build, features, functions, *flags):
    return build.bitcode(
        f'{functions}\nattributes #0 = {{ "target-features"="{features}" }}', *flags, language="ll"
    )


def library_calls(code):
    return set(re.findall(r"__atomic_\w+", call(llvm("llvm-nm"), "-u", code).decode()))


@on_every_machine
def test_every_access_agrees_with_llvm(build, features):
    """The reference has plain accesses in their place, because llc fails on some atomic vectors."""
    functions, rows = [], []
    for name, size, updates in TYPES:
        for alignment in [size] if features else [size, size // 2]:
            for access in accesses(name, updates, alignment):
                rows.append(f"{{ptr, i64}} {{ptr @f{len(functions)}, i64 {alignment % size}}}")
                functions.append(
                    f"define void @f{len(functions)}(ptr %cell, ptr %in, ptr %out) #0 {{\n"
                    f"%a = load {name}, ptr %in, align 1\n%b = load {name}, ptr %out, align 1\n"
                    f"{access}\nstore {name} %r, ptr %out, align 1\nret void\n}}\n"
                )
    table = (
        f"@table = global [{len(rows) + 1} x {{ptr, i64}}] [{', '.join(rows)}, {{ptr, i64}} zeroinitializer]"
    )
    text = "".join(functions) + table
    plain = build.llc(module(build, "", text, "-passes=lower-atomic"))
    expected = build.run(plain, build.native(DRIVER, "-DSKEW=0")).output.splitlines()
    atomic = build.bitmill(module(build, features, text))
    actual = build.run(atomic, build.native(DRIVER, "-DSKEW=1"), "-latomic").output.splitlines()
    assert len(expected) == 6 * len(rows)
    assert actual == expected


@on_every_machine
@pytest.mark.parametrize(("size", "alignment"), [(4, 2), (8, 8), (16, 8), (16, 16), (32, 32)])
def test_the_library_is_called_exactly_where_llvm_calls_it(build, features, size, alignment):
    name = f"i{8 * size}"
    text = "".join(
        f"define {name} @f{number}(ptr %cell, ptr %in, {name} %a, {name} %b) #0 {{\n{access}\nret {name} %r\n}}\n"
        for number, access in enumerate(accesses(name, "xchg max", alignment))
    )
    bitcode = module(build, features, text)
    assert library_calls(build.bitmill(bitcode)) == library_calls(build.llc(bitcode))


COUNTER = """
    define void @NAME(ptr %cell) #0 {
      atomicrmw add ptr %cell, i128 18446744073709551617 seq_cst
      ret void
    }
    define i1 @NAME_sees_tear(ptr %cell) #0 {
      %wide = load atomic i128, ptr %cell acquire, align 16
      %both = bitcast i128 %wide to <2 x i64>
      %lower = extractelement <2 x i64> %both, i32 0
      %upper = extractelement <2 x i64> %both, i32 1
      %torn = icmp ne i64 %lower, %upper
      ret i1 %torn
    }
"""
CONTENDERS = """
    #include <pthread.h>
    #include <stdio.h>
    enum { ROUNDS = 300000 };
    void ours(void *), theirs(void *);
    char ours_sees_tear(void *);
    _Alignas(16) long cell[2];
    void *other(void *unused) { for (int i = 0; i < ROUNDS; i++) theirs(cell); return 0; }
    int main(void) {
      pthread_t thread;
      int tears = 0;
      pthread_create(&thread, 0, other, 0);
      for (int i = 0; i < ROUNDS; i++) ours(cell), tears += ours_sees_tear(cell) & 1;
      pthread_join(thread, 0);
      printf("%ld %ld %d\\n", cell[0], cell[1], tears);
    }
"""


@on_every_machine
def test_no_update_is_lost_against_llvms_code(build, features):
    ours, theirs = (module(build, features, COUNTER.replace("NAME", name)) for name in ("ours", "theirs"))
    outcome = build.run(build.bitmill(ours), build.llc(theirs), build.native(CONTENDERS), "-latomic")
    lower, upper, tears = map(int, outcome.output.split())
    assert lower == upper == 600000
    assert tears == 0 or ("lse2" in features and not build.target.is_host)  # qemu 7 reads a pair in two steps


@pytest.mark.parametrize(
    ("target", "features", "expected"),
    [
        (X86_64, "+cx16,+avx", "vmovaps; " * 5 + "vmovaps mfence" + "; cmpxchg16b" * 5),
        (
            AARCH64,
            "",
            (
                "ldxp stxp stxp; ldaxp stxp stxp; ldaxp stlxp stlxp; "
                "ldp ldxp stxp stxp; ldp ldxp stlxp stlxp; ldp ldaxp stlxp stlxp; "
                "ldxp stxp stxp; ldaxp stxp stxp; ldxp stlxp stlxp; ldaxp stlxp stlxp; ldaxp stlxp stlxp"
            ),
        ),
        (
            AARCH64,
            "+lse,+lse2",
            "ldp; ldp dmb; ldar ldp dmb; stp; dmb stp; dmb stp dmb; casp; caspa; caspl; caspal; caspal",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_sixteen_byte_accesses_have_their_orderings(target, tmp_path, features, expected):
    """An emulator on a strongly ordered host would not notice one missing."""
    build = Build(target, tmp_path)
    bodies = [access.split("\n")[0] for access in accesses("i128", "", 16)]
    text = "".join(
        f"define void @f{number}(ptr %cell, i128 %a, i128 %b) #0 {{\n{body}\nret void\n}}\n"
        for number, body in enumerate(bodies)
    )
    code = build.bitmill(module(build, features, text))
    listings = (build.instructions(code, f"f{number}") for number in range(len(bodies)))
    ordered = (
        [line.split()[0] for line in listing if re.search(r" \[|dmb|fence", line) and "nop" not in line]
        for listing in listings
    )
    assert "; ".join(" ".join(names) for names in ordered) == expected
