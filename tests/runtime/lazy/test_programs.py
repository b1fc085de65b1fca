"""A program whose functions are compiled at their first calls does what LLVM's build of it does."""

from pathlib import Path

import pytest

import bitmill
from bitmill.legalise.runtime_names import runtime_names
from tests.suites import lazy
from tests.suites.case import Verdict, check
from tests.support.lazily import AHEAD, ON_DEMAND, run_lazily
from tests.support.programs import merge
from tests.support.targets import X86_64
from tests.support.tools import call, llvm

TESTS = Path(__file__).parents[2]
COMPILED_FIRST = ("inline_assembly", "linkage")  # for module-level assembly, and for a section's bounds
each_way = pytest.mark.parametrize("jobs", [ON_DEMAND, AHEAD], ids=["demand", "ahead"])


def sources(pattern):
    paths = [path for path in sorted(TESTS.glob(pattern)) if path.stem not in COMPILED_FIRST]
    return pytest.mark.parametrize("source", paths, ids=lambda path: path.stem)


def agree(build, module, *libraries, jobs=ON_DEMAND):
    outcome = run_lazily(module, jobs=jobs)
    assert outcome.output == build.run(build.llc(module), *libraries).output
    return outcome.stdout


@sources("execution/programs/*.c")
def test_execution_programs(build, source):
    agree(build, build.bitcode(source))


@each_way
@sources("execution/pairs/*.c*")
def test_exceptions_threads_and_conventions(build, source, jobs):
    dialect = ["-std=c++14"] if source.suffix == ".cpp" else []
    pair = [build.bitcode(source, *dialect, *side) for side in (["-DFIRST"], [])]
    agree(build, merge("pair", pair), "-lstdc++", jobs=jobs)


@each_way
@pytest.mark.parametrize("name", ["{}.c", "empty.c", "moved.cpp"])
def test_inline_assembly(build, name, jobs):
    source = TESTS / "inline_asm/programs" / name.format(build.target)
    agree(build, build.bitcode(source, "-fPIC"), "-lstdc++", jobs=jobs)


@pytest.mark.parametrize("name", ["lua-O2-stalling", "cpp-O2-ahead", "zstd-O2-failing", "sqlite-O2-demand"])
def test_real_programs(target, name):
    assert [check(case) for case in lazy.cases(target) if case.name == name] == [(Verdict.PASSED, "")]


@each_way
def test_a_function_has_one_address_and_its_alignment(build, jobs):
    source = r"""
        #include <stdio.h>
        __attribute__((noinline)) void *self(void) { return self; }
        __attribute__((aligned(256))) int aligned(void) { return 3; }
        __attribute__((section("elsewhere"))) void *placed(void) { return self; }
        void *other_name(void) __attribute__((alias("self")));
        void *(*volatile table[])(void) = {self, other_name, placed};
        int main(void) {
            void *(*volatile before)(void) = self;
            int (*volatile pointer)(void) = aligned;
            for (int n = 0; n < 3; n++) printf("%d%d ", table[n]() == before, table[n] == before);
            printf("%d %d\n", pointer(), (int)((long)pointer % 256));
        }"""
    assert agree(build, build.bitcode(source, "-O0"), jobs=jobs) == "11 11 10 3 0\n"


def test_constructors_resolvers_and_destructors_make_first_calls(build):
    source = r"""
        #include <stdio.h>
        #include <stdlib.h>
        static int seven(void) { return 7; }
        static void *choose(void) { return seven; }
        static void *resolve(void) { return choose(); }
        int chosen(void) __attribute__((ifunc("resolve")));
        static void early(void) { puts("preinit"); }
        __attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = early;
        __attribute__((constructor)) static void before(void) { puts("constructor"); }
        __attribute__((destructor)) static void after(void) { puts("destructor"); }
        static void at_end(void) { puts("atexit"); }
        int (*volatile pointer)(void) = chosen;
        int main(void) { atexit(at_end); printf("%d %d %d\n", chosen(), pointer(), pointer == chosen); }"""
    assert "constructor\n7 7 1\natexit\ndestructor" in agree(build, build.bitcode(source, "-O0", "-fPIC"))


@each_way
def test_threads_and_forks_race_to_the_same_functions(build, jobs):
    steps = "".join(
        f"long step{n}(long x) {{ return x * {2 * n + 3} + {n} + (mine += x & 1); }}" for n in range(300)
    )
    calls = "".join(f"x = step{n}(x);" for n in range(300))
    source = rf"""
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/wait.h>
        #include <unistd.h>
        __thread long mine;
        {steps}
        void *all(void *start) {{ long x = 1; {calls} return (void *)x; }}
        int main(void) {{
            int is_parent = fork() != 0;
            pthread_t threads[6];
            void *results[6];
            for (int n = 0; n < 6; n++) pthread_create(&threads[n], 0, all, 0);
            for (int n = 0; n < 6; n++) pthread_join(threads[n], &results[n]);
            if (is_parent) while (wait(0) > 0);
            for (int n = 0; n < 6; n++) printf("%ld\n", (long)results[n]);
        }}"""
    assert len(agree(build, build.bitcode(source, "-O0", "-fwrapv"), jobs=jobs).split()) == 12


def test_a_daemon_is_served_after_its_parent_has_gone(build):
    source = r"""
        #include <stdio.h>
        #include <unistd.h>
        void later(void) { puts("served"); }
        int main(void) {
            int ends[2];
            char byte;
            pipe(ends);
            if (fork()) return 0;
            setsid();
            close(ends[1]);
            read(ends[0], &byte, 1);
            for (int n = 3; n < 1024; n++) close(n);
            later();
        }"""
    assert agree(build, build.bitcode(source, "-O0")) == "served\n"


def test_a_first_call_keeps_errno_and_every_argument(build):
    source = r"""
        #include <errno.h>
        #include <stdarg.h>
        #include <stdio.h>
        struct big { long words[5]; };
        struct big many(long a, long b, long c, long d, long e, long f, long g, long h, long i, double x, ...) {
            va_list rest;
            va_start(rest, x);
            return (struct big){{a + 2 * b + 3 * c, d + 2 * e + 3 * f, g + 2 * h + 3 * i, x * va_arg(rest, double), errno}};
        }
        __attribute__((preserve_most)) void keeper(void) {}
        int main(void) {
            errno = 42;
            keeper();
            struct big result = many(1, 2, 3, 4, 5, 6, 7, 8, 9, 2.5, 4.0);
            for (int n = 0; n < 5; n++) printf("%ld ", result.words[n]);
        }"""
    assert agree(build, build.bitcode(source, "-O0")) == "14 32 50 10 42 "


def test_one_function_names_the_blocks_of_another(build):
    source = r"""
        @format = constant [4 x i8] c"%d\0A\00"
        declare i32 @printf(ptr, ...)
        define i32 @jump(ptr %to) {
          indirectbr ptr %to, [label %one, label %two]
        one:
          ret i32 1
        two:
          ret i32 2
        }
        define i32 @main() {
          %n = call i32 @jump(ptr blockaddress(@jump, %two))
          call i32 (ptr, ...) @printf(ptr @format, i32 %n)
          ret i32 0
        }"""
    assert agree(build, build.bitcode(source, language="ll")) == "2\n"


def test_assembly_defines_variables_and_calls_what_the_module_declares(build):
    load = {"x86_64": "lea 1b(%%rip), %0", "aarch64": r"adrp %0, 1b\n add %0, %0, :lo12:1b"}[
        build.target.name
    ]
    source = rf"""
        #include <stdio.h>
        #define CELL(name) static long *name(void) {{ long *cell; __asm__( \
            ".pushsection .data\n.balign 8\n1: .quad 40, puts\n.popsection\n{load}" : "=r"(cell)); return cell; }}
        CELL(first) CELL(second)
        int main(void) {{
            ++*first();
            printf("%ld %ld %d\n", *first(), *second(), second()[1] == (long)puts);
        }}"""
    assert agree(build, build.bitcode(source, "-O0", "-fPIC")) == "41 40 1\n"


def test_every_symbol_that_operations_need_is_imported_beforehand(build):
    unary = (
        "sqrt floor ceil trunc round roundeven rint nearbyint exp exp2 exp10 log log2 log10 sin cos tan tanh"
    )
    floats = ["half", "bfloat", "float", "double", "fp128", *["x86_fp80"] * (build.target.name == "x86_64")]
    bodies = [("i128", "i128", f"{name} i128 %x, %y") for name in ("sdiv", "udiv", "srem", "urem")]
    for type in floats:
        bodies += [(type, type, f"call {type} @llvm.{name}({type} %x)") for name in unary.split()]
        bodies += [
            (type, type, f"call {type} @llvm.{name}({type} %x, {type} %y)") for name in ("pow", "minnum")
        ]
        bodies += [(type, type, f"{name} {type} %x, %y") for name in ("fadd", "fsub", "fmul", "fdiv", "frem")]
        bodies += [
            (type, "i1", f"fcmp {name} {type} %x, %y") for name in ("oeq", "olt", "ole", "ogt", "oge", "uno")
        ]
        bodies += [(type, type, f"call {type} @llvm.{name}({type} %x, i32 3)") for name in ("powi", "ldexp")]
        for integer in ("i32", "i64", "i128"):
            bodies += [(type, integer, f"fpto{sign}i {type} %x to {integer}") for sign in "su"]
            bodies += [(integer, type, f"{sign}itofp {integer} %x to {type}") for sign in "su"]
        if type != "fp128":
            bodies += [
                (type, "fp128", f"fpext {type} %x to fp128"),
                ("fp128", type, f"fptrunc fp128 %x to {type}"),
            ]
    bodies += [("ptr", "i128", f"atomicrmw add ptr %x, i128 1 seq_cst, align {size}") for size in (1, 16)]
    source = "\n".join(
        f"define {result} @f{number}({type} %x, {type} %y) sspreq {{\n %r = {body}\n ret {result} %r\n}}"
        for number, (type, result, body) in enumerate(bodies)
    )
    (code := build.folder / "all.o").write_bytes(bitmill.compile(build.bitcode(source, language="ll")))
    needed = set(call(llvm("llvm-nm"), "--undefined-only", "--format=just-symbols", code).split())
    assert len(needed) > 80 and needed <= set(runtime_names())


@pytest.mark.skipif(not X86_64.is_host, reason="the trap flag is x86's, and needs the real processor")
def test_a_first_call_unwinds_at_every_instruction(host_build):
    source = r"""
        #include <execinfo.h>
        #include <signal.h>
        #include <stdio.h>
        static void *volatile from_main;
        static volatile int steps, lost;
        static void on_step(int number) {
            void *frames[32];
            int n = backtrace(frames, 32);
            while (n && frames[n - 1] != from_main) n--;
            steps++, lost += !n;
        }
        static void trace(int number, siginfo_t *cause, void *context) {
            ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= 0x100;
        }
        static int first(int x) { return x + 1; }
        static void stepped(void) {
            from_main = __builtin_return_address(0);
            raise(SIGTRAP);
            raise(SIGUSR1);
            first(1);
            raise(SIGUSR1);
        }
        int main(void) {
            signal(SIGTRAP, on_step);
            sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = trace, .sa_flags = SA_SIGINFO}, 0);
            stepped();
            printf("%d %d", steps, lost);
        }"""
    steps, lost = map(int, run_lazily(host_build.bitcode(source, "-O0", "-D_GNU_SOURCE")).output.split())
    assert steps > 50 and lost == 0
