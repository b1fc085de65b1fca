"""Vectors of 256 and 512 bits in calls, spills, assembly and masked accesses, and the clearing of upper halves."""

import re
import signal

import pytest

import bitmill
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.pairing.opcodes import FORMS
from tests.support.build import Build
from tests.support.reference import llc
from tests.support.targets import X86_64
from tests.targets.x86_64.test_encodings import check, encode, instruction, vector_operands

VECTOR = """
#include <stdarg.h>
#include <stdio.h>
typedef int vector __attribute__((vector_size(BYTES)));
vector eleven(vector, vector, vector, vector, vector, vector, vector, vector, int, vector, vector, vector);
vector unnamed(vector, int, ...);
vector rotated(vector, vector, vector, int);
"""
CALLEES = """
vector eleven(vector a, vector b, vector c, vector d, vector e, vector f, vector g, vector h, int n, vector i,
              vector j, vector k) {
    printf("%d\\n", n);
    return ((((a * 3 + b) * 3 + c) * 3 + d) * 3 + e) * 3 + f - g * h + (i ^ j) * k;
}
vector unnamed(vector total, int count, ...) {
    va_list list;
    va_start(list, count);
    while (count--) total = total * 5 + va_arg(list, vector), total += (int)va_arg(list, double);
    return total;
}
vector rotated(vector a, vector b, vector c, int count) {
    __asm__("vpaddd %1, %0, %0" : "+v"(a) : "v"(c));
    return count ? eleven(b, c, a, a, b, c, a, b, count, c, a, b) : rotated(b, c, a, 1);
}
"""
CALLER = """
int main(int count, char **words) {
    vector v[4];
    for (int i = 0; i < BYTES; i++) ((int *)v)[i] = i * i + count;
    vector kept = v[0] * v[1];
    v[0] = eleven(v[0], v[1], v[2], v[3], v[1], v[0], v[3], v[2], 7, v[2], v[1], v[3]) + kept;
    v[1] = unnamed(v[1], 2, v[2], 1.0, v[3], 2.0) - kept;
    v[2] = rotated(v[0], v[1], kept, 0);
    for (int i = 0; i < BYTES; i++) printf("%x ", ((int *)v)[i]);
}
"""


@pytest.fixture
def build(tmp_path):
    return Build(X86_64, tmp_path)


def output(build, reference, *objects):
    """Run a program, unless this machine cannot run LLVM's build of it."""
    theirs = X86_64.run(X86_64.link(build.folder / "theirs", *reference))
    if theirs.status == -signal.SIGILL:
        pytest.skip("this machine cannot run LLVM's code")
    assert X86_64.run(X86_64.link(build.folder / "ours", *objects)).output == theirs.output
    return theirs.output


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(("size", "flag"), [(32, "-mavx2"), (64, "-mavx512f")])
def test_each_side_of_a_call_agrees_with_llvm(build, size, flag, level):
    caller, callees = (
        build.bitcode(VECTOR + text, f"-DBYTES={size}", flag, level) for text in (CALLER, CALLEES)
    )
    reference = [llc(caller), llc(callees)]
    output(build, reference, build.bitmill(caller), llc(callees))
    output(build, reference, llc(caller), build.bitmill(callees))


def test_passing_that_depends_on_tuning_is_refused(build):
    attributes = '"target-cpu"="x86-64-v4" "min-legal-vector-width"="0"'
    module = build.bitcode(
        f"define <16 x i32> @f(<16 x i32> %v) {attributes} {{ ret <16 x i32> %v }}", language="ll"
    )
    with pytest.raises(bitmill.UnsupportedError, match="how its processor is tuned"):
        bitmill.compile(module)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("*p += *p;", "vzeroupper ret"),
        ("*p += *p; plain(); plain();", "vzeroupper call jmp"),
        ("plain(); *p += *p;", "call vzeroupper ret"),
        ("wide(*p); n = 0;", "call vzeroupper ret"),
        ("*p = make();", "call vzeroupper ret"),
        ("*(float *)p = n;", "ret"),
        ("do { plain(); *p += *p; } while (n);", "vzeroupper call vzeroupper ret"),
    ],
)
def test_upper_halves_are_cleared_where_wide_code_reaches_other_code(build, body, wanted):
    source = f"""
    typedef float vector __attribute__((vector_size(32)));
    volatile int n; void plain(void), wide(vector); vector make(void);
    void f(vector *p) {{ {body} }}
    """
    listing = build.instructions(build.bitmill(build.bitcode(source, "-mavx")), "f")
    assert re.findall(r"vzeroupper|call|ret|jmp", " ".join(listing)) == wanted.split()


MASKED_DRIVER = """
#include <stdio.h>
#include <sys/mman.h>
void access(void *edge, void *table, int *indices, void *out, unsigned mask);
int main(void) {
    unsigned char *page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), out[256] = {0};
    mprotect(page + 4096, 4096, PROT_NONE);
    for (int i = 0; i < 4096; i++) page[i] = i * 7;
    int indices[16] = {3, -1, 5, 1 << 28, 1 << 28, 1 << 28, 1 << 28, 1 << 28, 1 << 28, 1 << 28, 1 << 28, 1 << 28};
    for (unsigned mask = 0; mask < 8; mask++) {
        access(page + 4096 - 3 * SIZE, page + 64, indices, out, mask);
        for (int i = 0; i < 256; i++) printf("%x", out[i] ^ page[4095 - i]);
    }
}
"""


@pytest.mark.parametrize(
    ("lane", "size", "count", "stride"),
    [
        ("i32", 4, 4, "i32"),
        ("float", 4, 8, "[3 x i32]"),
        ("i32", 4, 16, "i64"),
        ("double", 8, 4, "i8"),
        ("i64", 8, 8, "i64"),
    ],
)
def test_masked_accesses_touch_only_the_lanes_that_are_on(build, lane, size, count, stride):
    vector, mask = f"<{count} x {lane}>", f"<{count} x i1> %on"
    text = f"""
    define void @access(ptr %edge, ptr %table, ptr %indices, ptr %out, i32 %bits) "target-cpu"="skylake" {{
      %short = trunc i32 %bits to i{count}
      %on = bitcast i{count} %short to <{count} x i1>
      %old = load {vector}, ptr %table, align 1
      %loaded = call {vector} @llvm.masked.load(ptr align 1 %edge, {mask}, {vector} %old)
      %narrow = load <{count} x i32>, ptr %indices, align 4
      %places = getelementptr {stride}, ptr %table, <{count} x i32> %narrow
      %gathered = call {vector} @llvm.masked.gather(<{count} x ptr> align 1 %places, {mask}, {vector} %loaded)
      call void @llvm.masked.store({vector} %gathered, ptr align 1 %edge, {mask})
      store {vector} %loaded, ptr %out, align 1
      %next = getelementptr {vector}, ptr %out, i64 1
      store {vector} %gathered, ptr %next, align 1
      ret void
    }}
    """
    module, driver = (
        build.bitcode(text, language="ll"),
        llc(build.bitcode(MASKED_DRIVER, f"-DSIZE={size}", "-w")),
    )
    ours = build.bitmill(module)
    assert {"vmaskmov", "vgather"} <= set(
        re.findall("vmaskmov|vgather", " ".join(build.instructions(ours, "access")))
    )
    output(build, [llc(module), driver], ours, driver)


def test_every_paired_instruction_has_its_512_bit_encoding(tmp_path):
    renamed = {name: name + "d" for name in ("PAND", "PANDN", "POR", "PXOR")}
    items, texts = [], []
    for _, opcode, name in FORMS.values():
        operands = vector_operands(name, opcode, True)
        fields = {
            field: 32 + number
            for field, number in {"dst": 9, "a": 2, "b": 12}.items()
            if field + "}" in operands
        }
        text = re.sub(
            r"\{([vx])(\w+)\}", lambda m, fields=fields: f"{'zx'[m[1] == 'x']}mm{fields[m[2]] - 32}", operands
        )
        items.append(instruction(opcode & sse.ENCODING, 64, imm=5, **fields))
        mnemonic = renamed.get(name, name).removesuffix("_BY").removeprefix("V")
        texts.append(f"v{mnemonic} {text}" + (", 5" if opcode & x86.IMM8 else ""))
    check(encode(items, True), texts, tmp_path)
