"""Debug sections are well formed, change nothing else, and survive each way of compiling and linking."""

import re
from pathlib import Path

import pytest

import bitmill
from bitmill.dwarf.thread_locals import OFFSET_IN_SEGMENT
from tests.support.build import Build
from tests.support.debugger import transcript, verify
from tests.support.targets import AARCH64
from tests.support.tools import ROOT, call, llvm

PROGRAMS = Path(__file__).parent / "programs"
EXECUTED = ROOT / "tests/execution/programs"
SOURCES = [
    PROGRAMS / "tour.cpp",
    *(EXECUTED / f"{name}.c" for name in ("control_flow", "inline_assembly", "atomics")),
]


def dump(binary, *flags):
    return call(llvm("llvm-dwarfdump"), *flags, binary).decode()


def without_debug_sections(code):
    listing = call(llvm("llvm-objdump"), "--disassemble", "--reloc", code).decode()
    return listing.partition("Disassembly")[2]


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
@pytest.mark.parametrize(("clang", "flags"), [(22, "-g"), (14, "-gdwarf-4")])
def test_optimised_code_is_the_same_with_and_without_debug_information(build, source, clang, flags):
    module = build.bitcode(source, flags, clang=clang)
    described, plain = build.bitmill(module), build.bitmill(module, debug=False)
    verify(described)
    assert f"version = 0x000{4 if flags[-1] == '4' else 5}" in dump(described)
    assert b".debug_" not in plain.read_bytes()
    assert without_debug_sections(described) == without_debug_sections(plain) != ""


@pytest.mark.parametrize("name", ["computed_goto", "setjmp", "stack"])
def test_unoptimised_code_that_is_kept_for_a_debugger_still_runs(build, name):
    assert build.agree(build.bitcode(EXECUTED / f"{name}.c", "-O0", "-g"))


def test_workers_packed_files_and_chunks_give_the_same_bytes(build):
    data = build.bitcode(PROGRAMS / "tour.cpp", "-O1", "-fno-inline", "-g").read_bytes()
    expected = bitmill.compile(data)
    assert b".debug_info" in expected
    assert bitmill.compile(data, jobs=3) == expected
    assert bitmill.compile(bitmill.pack(data)) == expected
    compiler = bitmill.Compiler()
    for start in range(0, len(data), 999):
        compiler.feed(data[start : start + 999])
    assert compiler.finish() == expected
    assert bitmill.compile(bitmill.pack(data, strip=True)) == bitmill.compile(data, debug=False)


NESTED = """
int step(int);
static inline int inner(int x) { return __builtin_expect(step(x), 0) ? step(x + 1) * step(x) : x; }
static inline int outer(int x) { return inner(x); }
int all(int x) { return step(outer(step(x))) + 1; }
"""


def test_entries_that_cover_the_same_code_share_a_list(build):
    text = dump(build.bitmill(build.bitcode(NESTED, "-gdwarf-4")), "--debug-info")
    for attribute in ("ranges", "location"):
        lists = re.findall(rf"DW_AT_{attribute}\s+\((0x\w+)", text)
        assert len(set(lists)) < len(lists), attribute


def test_the_command_leaves_it_out_on_request(host_build, tmp_path):
    module = host_build.bitcode(PROGRAMS / "tour.c", "-g")
    call("bitmill", "compile", module, "--no-debug", "-o", tmp_path / "plain.o")
    call("bitmill", "compile", module, "-o", tmp_path / "described.o")
    assert (tmp_path / "plain.o").read_bytes() == bitmill.compile(module, debug=False)
    assert (tmp_path / "described.o").read_bytes() == bitmill.compile(module)


SHARED_PART = """
struct Point { int x, y; };
template <class T> __attribute__((noinline)) T larger(T a, T b) {
    return a > b ? a : b;
}
"""
ONE = (
    SHARED_PART
    + """
Point origin = {3, 4};
thread_local int tally = 21;
__attribute__((section(".text.unused"))) int unused(int x) { return larger(x, 1); }
int helper(int x) { return larger(x, origin.y) + tally; }
"""
)
OTHER = (
    SHARED_PART
    + """
int helper(int);
int main() { Point mine = {9, 2}; return helper(larger(mine.x, mine.y)) - 30; }
"""
)
VISIT = ["tbreak main", "continue", "break larger<int>", "continue", "continue", "bt", "p origin"]


def check_visit(build, program):
    shown = "\n".join(transcript(build.target, program, [*VISIT, "p tally"]))
    assert re.findall(r"#\d  (.*) at \w+.cpp:(\d+)", shown) == [
        ("larger<int> (a=9, b=4)", "4"), ("helper (x=9)", "10"), ("main ()", "8")
    ]  # fmt: skip
    assert "$1 = {x = 3, y = 4}" in shown
    assert "$2 = 21" in shown or not build.target.is_host  # qemu does not tell where a thread's variables are


@pytest.mark.parametrize(("lld", "version"), [(False, 4), (False, 5), (True, 5)])
def test_linkers_may_drop_comdats_and_unused_sections(build, lld, version):
    modules = [build.bitcode(source, "-O0", f"-gdwarf-{version}", language="c++") for source in (OTHER, ONE)]
    program = build.link(*map(build.bitmill, modules), "-Wl,--gc-sections", lld=lld)
    assert b"unused" not in call(llvm("llvm-nm"), program)
    check_visit(build, program)


def test_several_units_in_one_module(build, tmp_path):
    modules = [build.bitcode(source, "-O0", "-g", language="c++") for source in (OTHER, ONE)]
    call(llvm("llvm-link"), *modules, "-o", tmp_path / "both.bc")
    code = build.bitmill(tmp_path / "both.bc")
    verify(code)
    assert dump(code).count("DW_TAG_compile_unit") == 2
    check_visit(build, build.link(code))


@pytest.mark.parametrize("version", [4, 5])
def test_joined_modules_describe_a_shared_function_once(build, tmp_path, version):
    modules = [build.bitcode(source, "-O0", f"-gdwarf-{version}", language="c++") for source in (OTHER, ONE)]
    verify(build.executable(modules))
    (tmp_path / "both.o").write_bytes(bitmill.compile(modules))
    verify(tmp_path / "both.o")
    verify(
        program := build.link(tmp_path / "both.o", lld=True)
    )  # GNU ld overlaps strings, which LLVM objects to
    check_visit(build, program)
    check_visit(build, build.link(tmp_path / "both.o"))


THREAD_LOCALS = """
__thread long first[3] = {1};
static __thread volatile int own = 7, zero;
int main(void) { static __thread volatile int inner = 2; return own + zero + inner + first[0]; }
"""


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_thread_locals_have_their_offsets_where_no_relocation_gives_them(tmp_path, linker, kind):
    """qemu does not tell where a thread's variables are, so the step that adds their address is made to do nothing."""
    build = Build(AARCH64, tmp_path)
    code = build.bitmill(build.bitcode(THREAD_LOCALS, "-g", "-fPIE"))
    verify(code)
    program = build.link(code, kind, *[f"-fuse-ld={linker}"] * (linker != "lld"), lld=linker == "lld")
    program.write_bytes(
        program.read_bytes().replace(OFFSET_IN_SEGMENT + b"\xe0", OFFSET_IN_SEGMENT + b"\x96")
    )
    names = ["first", "own", "zero", "inner"]
    shown = transcript(AARCH64, program, ["tbreak main", "continue", *(f"p (long)&{name}" for name in names)])
    symbols = call(llvm("llvm-nm"), program).decode()
    offsets = [int(re.search(rf"(?m)^(\w+) \w (main\.)?{name}$", symbols)[1], 16) for name in names]
    assert [int(line.split()[-1]) for line in shown[-4:]] == offsets and len(set(offsets)) == 4


def test_a_shared_library_has_it_too(host_build):
    library = host_build.bitmill(host_build.bitcode(ONE, "-O0", "-g", "-fPIC", language="c++"), shared=True)
    verify(library)
    check_visit(
        host_build,
        host_build.link(host_build.bitmill(host_build.bitcode(OTHER, "-O0", "-g", language="c++")), library),
    )


@pytest.mark.parametrize("version", [4, 5])
def test_macros_are_recorded_on_request(host_build, version):
    module = host_build.bitcode(
        "#define TWICE(x) (2 * (x))\nint main(void) {\nreturn TWICE(0);\n}",
        "-O0",
        f"-gdwarf-{version}",
        "-fdebug-macro",
    )
    commands = ["break main", "continue", "p TWICE(21)"]
    assert (
        transcript(host_build.target, host_build.link(host_build.bitmill(module)), commands)[-1] == "$1 = 42"
    )


OVERFLOWS = """#include <stdlib.h>
static inline int peek(int *cells, int index) {
    return cells[index];
}
__attribute__((noinline)) int either(int *one, int *other, int index) {
    int first = one[index];
    return first + peek(other, index);
}
int main(int count, char **words) {
    return !either(calloc(8 - count, 4), calloc(count, 4), count * count);
}
"""


@pytest.mark.parametrize("flags", [("-O0", "-g"), ("-O2", "-gline-tables-only")])
def test_address_sanitizer_reports_the_file_and_line(host_build, tmp_path, flags):
    code = host_build.bitmill(host_build.bitcode(OVERFLOWS, *flags, "-fsanitize=address"))
    call(llvm("clang"), "-fsanitize=address", code, "-o", tmp_path / "program")
    for words, expected in ([], ["peek:3", "either:7", "main:10"]), (["a", "b"], ["either:6", "main:10"]):
        report = host_build.target.run(tmp_path / "program", *words).stderr.partition("\n\n")[0]
        assert [
            ":".join(frame) for frame in re.findall(r" in (\w+) \S*text/\w+\.c:(\d+)", report)
        ] == expected


@pytest.mark.parametrize("version", [4, 5])
def test_valgrind_reports_the_line(host_build, version):
    program = host_build.link(host_build.bitmill(host_build.bitcode(OVERFLOWS, "-O0", f"-gdwarf-{version}")))
    report = call("sh", "-c", 'valgrind --quiet "$0" 2>&1; true', program).decode()
    assert re.findall(r"(\w+) \(\w+\.c:(\d+)\)", report)[:3] == [
        ("peek", "3"),
        ("either", "7"),
        ("main", "10"),
    ]


def test_what_is_left_of_merged_cases_keeps_their_lines(build):
    """Each case's own move passes the one that all share. If it counted as shared, work would be quadratic."""
    cases = "".join(f"case {7 * n * n}: put({n}, out); break;\n" for n in range(40))
    source = f"void put(int, void *); int get(void); void fold(void *out) {{ for (;;) switch (get()) {{\n{cases}}} }}"
    binary = build.bitmill(build.bitcode(source, "-g", "-mllvm", "-simplifycfg-sink-common=false"))
    listing = call(llvm("llvm-objdump"), "-dl", "--no-show-raw-insn", "--no-print-imm-hex", binary).decode()
    line, found = 0, {}
    for text in listing.splitlines():
        if match := re.fullmatch(r"; .*:(\d+)", text):
            line = int(match[1])
        elif match := re.search(r"mov.*[$#]([1-9]\d?)\b", text):
            found[int(match[1])] = line
    assert [found[n] for n in range(1, 40)] == list(range(3, 42))
