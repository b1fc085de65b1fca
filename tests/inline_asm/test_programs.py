"""Programs with assembly behave as LLVM's builds of them do."""

import os
import re
import sys
from pathlib import Path

import pytest

import bitmill
from tests.support.build import Build
from tests.support.targets import HOST, X86_64
from tests.support.tools import cached, call, digest, llvm

PROGRAMS = Path(__file__).parent / "programs"
LEVELS = pytest.mark.parametrize("level", ["-O0", "-O2"])

INTEL = r"""
module asm ".intel_syntax"
module asm ".globl triple"
module asm "triple: lea rax, [rdi + 2 * rdi] // as rustc writes it"
module asm "ret"
module asm ".att_syntax"
@rax = internal global i64 1000
@format = private constant [5 x i8] c"%ld\0A\00"
declare i64 @triple(i64)
declare i32 @printf(ptr, ...)
define i32 @main() {
  %cell = alloca i64
  store i64 30, ptr %cell
  %a = call i64 @triple(i64 5)
  %b = call i64 asm inteldialect "add ${0:q}, qword ptr [rip + ${2:c}]\0A$(subq $3, $0$|sub $0, $3$)\0Aadd $0, $4",
    "=&r,0,s,i,*m,~{flags}"(i64 %a, ptr @rax, i64 2, ptr elementtype(i64) %cell)
  %c = call i64 asm sideeffect alignstack inteldialect "mov ${0:q}, rsp\0Aand ${0:k}, 15", "=r,~{flags}"()
  %d = add i64 %b, %c
  call i32 (ptr, ...) @printf(ptr @format, i64 %d)
  ret i32 0
}
"""


@LEVELS
def test_operands_of_every_kind(build, level):
    assert build.agree(build.bitcode(PROGRAMS / f"{build.target}.c", level, "-fPIC"))


@pytest.mark.parametrize("clang", [14, 19])
def test_operands_from_older_front_ends(tmp_path, clang):
    build = Build(X86_64, tmp_path)
    assert build.agree(build.bitcode(PROGRAMS / "x86_64.c", "-fPIC", clang=clang))


@LEVELS
def test_empty_templates_pass_values_on_and_need_no_tool(build, level, monkeypatch):
    module = build.bitcode(PROGRAMS / "empty.c", level)
    with monkeypatch.context() as without_tools:
        without_tools.setenv("PATH", "")
        compiled = build.bitmill(module)
    assert build.run(compiled).output == "2 1 1.5 2 1 1 1 10\n"


def test_intel_syntax_as_rustc_writes_it(tmp_path):
    build = Build(X86_64, tmp_path)
    module = build.bitcode(INTEL, language="ll")
    assert build.run(build.bitmill(module)).output == "1043\n"


@LEVELS
def test_text_and_ir_share_symbols_and_sections(build, level):
    module = build.bitcode(PROGRAMS / "sections.c", level, "-fPIC")
    expected = build.agree(module)
    assert expected == "42 42 7 8 42 42\na; b # c // d|2 2 0 1\n2 30 0\n"
    assert build.run(build.bitmill(module), lld=True).output == expected
    assert build.target.run(build.executable(module)).output == expected


def test_symbols_have_the_bindings_and_unwind_entries_that_the_text_gives(build):
    compiled = build.bitmill(build.bitcode(PROGRAMS / "sections.c", "-fPIC"))
    rows = [line.split() for line in call(llvm("llvm-nm"), compiled).decode().splitlines()]
    kinds = {row[-1]: row[-2] for row in rows}
    wanted = {"answer": "T", "local_answer": "t", "forwarded": "W", "second": "D", "shared_zero": "C"}
    assert {name: kinds[name] for name in wanted} == wanted
    assert not [name for name in kinds if "bitmill" in name]
    start = next(row[0] for row in rows if row[-1] == "answer")
    assert f"pc={start}.." in call(build.target.tool("readelf"), "--debug-dump=frames", compiled).decode()
    assert b".note.probes" in compiled.read_bytes()


def test_a_zig_program_starts_and_makes_system_calls_without_a_c_library(build):
    source = PROGRAMS / "no_libc.zig"
    words = f"build-exe -target {build.target}-linux -OReleaseFast -fllvm -fstrip -fno-emit-bin".split()

    def make(output):
        call(sys.executable, "-m", "ziglang", *words, f"-femit-llvm-bc={output}", source, cwd=output.parent)

    module = cached(f"bitcode/no_libc-{digest(words, source)}.bc", make)
    runtime = """typedef unsigned long size; typedef volatile char *bytes;
        void *memset(bytes to, int byte, size n) { while (n--) to[n] = byte; return (void *)to; }
        void *memcpy(bytes to, bytes from, size n) { for (size i = 0; i < n; i++) to[i] = from[i]; return (void *)to; }
        void *memmove(bytes to, bytes from, size n) {
            if (to < from) return memcpy(to, from, n);
            while (n--) to[n] = from[n];
            return (void *)to;
        }"""
    outcome = build.run(
        build.bitmill(module), build.native(runtime, "-fno-builtin"), "-nostdlib", "-static", "-lgcc"
    )
    assert (outcome.status, outcome.stdout) == (0, "6 5\n")


def test_load_reaches_module_level_assembly(host_build):
    code = "leal 1(%rdi), %eax; ret" if HOST is X86_64 else "add w0, w0, 1; ret"
    source = f'__asm__("next: {code}"); int next(int); int twice(int x) {{ return next(next(x)); }}'
    assert bitmill.load(host_build.bitcode(source, "-fPIC")).twice(5) == 7


@LEVELS
def test_branches_tables_labels_and_landing_pads_move_with_the_code(build, level):
    module = build.bitcode(PROGRAMS / "moved.cpp", level, "-fPIC")
    assert build.agree(module, "-lstdc++") == build.target.run(build.executable(module)).output


def test_a_comparison_is_made_again_after_a_statement(build):
    spoil = "cmpl %eax, %eax" if build.target is X86_64 else "cmp wzr, wzr"
    source = f"""
        @format = private constant [4 x i8] c"%d\\0A\\00"
        declare i32 @printf(ptr, ...)
        define i32 @main(i32 %count) {{
          %before = icmp ult i32 %count, 5
          %first = select i1 %before, i32 %count, i32 70
          call void asm sideeffect "{spoil}", "~{{cc}},~{{flags}}"()
          %after = icmp ult i32 %count, 5
          %second = select i1 %after, i32 %first, i32 90
          call i32 (ptr, ...) @printf(ptr @format, i32 %second)
          ret i32 0
        }}"""
    assert build.agree(build.bitcode(source, language="ll")) == "1\n"


def test_an_operand_may_be_reached_through_the_offset_table(build):
    load = "adrp $0, :got:$1; ldr $0, [$0, :got_lo12:$1]"
    if build.target is X86_64:
        load = "pushq ${1:c}@GOTPCREL(%rip); popq $0"
    source = f"""
        @first = dso_local global i32 1
        @second = dso_local global i32 42
        define i32 @main() {{
          %address = call ptr asm "{load}", "=r,s"(ptr @second)
          %value = load i32, ptr %address
          ret i32 %value
        }}"""
    assert build.run(build.bitmill(build.bitcode(source, language="ll"))).status == 42


@LEVELS
def test_a_statement_that_uses_the_stack_spares_the_locals(build, level):
    text = "stp xzr, xzr, [sp, -16]!; add sp, sp, 16"
    if build.target is X86_64:
        text = ".rept 8; pushq $0; .endr; addq $64, %%rsp"
    source = f"""int main(int count, char **words) {{
        volatile long kept[3] = {{count, 2, 3}};
        __asm__ volatile("{text}" : : : "memory");
        return kept[0] + kept[1] + kept[2];
    }}"""
    assert build.run(build.bitmill(build.bitcode(source, level))).status == 6


def test_a_branch_round_a_short_statement_stays_short(tmp_path):
    build = Build(X86_64, tmp_path)
    compiled = build.bitmill(
        build.bitcode('void f(int x) { if (x) __asm__ volatile("pause"); __asm__("cld"); }')
    )
    listing = call(llvm("llvm-objdump"), "-d", compiled).decode()
    assert re.search(r": 7[45] 02 .*\n.*: f3 90 ", listing)


def test_unwind_directives_count_from_the_frame_at_the_statement(tmp_path):
    build = Build(X86_64, tmp_path)
    source = """void g(void);
    void f(void) { g(); __asm__("pushfq; .cfi_adjust_cfa_offset 8; popfq; .cfi_adjust_cfa_offset -8"); g(); __asm__(""); }"""
    table = call(
        X86_64.tool("readelf"), "--debug-dump=frames-interp", build.bitmill(build.bitcode(source))
    ).decode()
    offsets = re.findall(r"rsp\+(\d+)", table.partition("FDE")[2])
    assert [now for before, now in zip(["", *offsets], offsets) if now != before] == [
        "8",
        "16",
        "24",
        "16",
        "8",
    ]


def test_one_assembler_serves_a_module_and_the_output_ignores_workers_and_chunks(build, monkeypatch):
    step = "xorl %1, %0" if build.target is X86_64 else "eor %w0, %w0, %w1"
    functions = [
        f'int f{n}(int x, int y) {{ while (y--) __asm__ volatile("{step}; .L%=:" : "+r"(x) : "r"(y + {n})); return x; }}'
        for n in range(150)
    ]
    module = build.bitcode("\n".join(functions), "-O1")
    started, spawn = [], os.posix_spawnp
    monkeypatch.setattr(os, "posix_spawnp", lambda *words, **more: started.append(0) or spawn(*words, **more))
    expected = bitmill.compile(module, jobs=1)
    assert bitmill.compile(module, jobs=3) == expected
    compiler = bitmill.Compiler(jobs=2)
    data = module.read_bytes()
    for start in range(0, len(data), 999):
        compiler.feed(data[start : start + 999])
    assert compiler.finish() == expected
    assert len(started) == 3
