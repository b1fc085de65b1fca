"""Hardening that a module asks for takes effect. Branch protection may be refused, but never dropped."""

import re
import signal

import pytest

import bitmill
from tests.support.build import Build
from tests.support.targets import AARCH64, X86_64
from tests.support.tools import call, llvm

OVERRUN = """
    void fill(char *area, int count), done(void);
    int fixed(int count) { if (count == 0) return 0; char area[16]; fill(area, count); return area[0]; }
    int dynamic(int count) { fill(__builtin_alloca(count < 0 ? 8 : 16), count); return 1; }
    int with_tail_call(int count) { { char area[16]; fill(area, count); } done(); return 1; }
"""
OVERRUN_DRIVER = """
    #include <stdio.h>
    void fill(char *area, int count) { while (count--) area[count] = 'x'; }
    void done(void) {}
    int FUNCTION(int);
    int main(void) {
      volatile char padding[200] = {0};
      FUNCTION(0), FUNCTION(16);
      puts("in bounds"), fflush(stdout);
      return FUNCTION(100) + padding[0];
    }
"""


@pytest.mark.parametrize("flag", ["-fstack-protector", "-fstack-protector-strong", "-fstack-protector-all"])
@pytest.mark.parametrize("function", ["fixed", "dynamic", "with_tail_call"])
def test_stack_protector_stops_an_overrun(build, flag, function):
    outcome = build.run(
        build.bitmill(build.bitcode(OVERRUN, flag)), build.native(OVERRUN_DRIVER, f"-DFUNCTION={function}")
    )
    assert (outcome.status, outcome.stdout) == (-signal.SIGABRT, "in bounds\n")
    assert "stack smashing detected" in outcome.stderr


def test_stack_protector_puts_arrays_above_other_locals(build):
    source = """
        struct actions { void (*open)(void), (*read)(void), (*close)(void); };
        struct named { struct { char name[3]; } inner; };
        void look(long *, char *, struct actions *, struct named *);
        void locals(void) {
          long number; char array[4]; struct actions actions; struct named named;
          look(&number, array, &actions, &named);
        }
    """
    driver = """
        #include <stdlib.h>
        void locals(void);
        void look(char *number, char *array, char *actions, char *named) {
          exit(number > array || actions > array || number > named || actions > named);
        }
        int main(void) { locals(); return 2; }
    """
    assert (
        build.run(
            build.bitmill(build.bitcode(source, "-fstack-protector-strong")), build.native(driver)
        ).status
        == 0
    )


LARGE_FRAMES = """
    void touch(char *area);
    void fixed(long size) { char area[300000]; touch(area); }
    void on_one_path(long size) { if (size) { char area[300000]; touch(area); } }
    void dynamic(long size) { char area[size]; touch(area); }
    void realigned(long size) { _Alignas(16384) char area[300000]; touch(area); }
"""
# A small stack, its guard, and other memory below that, which is where an unprobed frame lands.
GUARDED_DRIVER = """
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <sys/mman.h>
    #include <ucontext.h>
    #include <unistd.h>
    enum { BELOW = 1 << 20, STACK = 1 << 16 };
    void FUNCTION(long);
    static char *guard, signal_stack[STACK];
    void touch(char *area) { puts("jumped over the guard"), exit(0); }
    static void start(void) { FUNCTION(300000); }
    static void on_fault(int number, siginfo_t *info, void *context) {
      puts((size_t)((char *)info->si_addr - guard) < getpagesize() ? "hit the guard" : "stray fault"), exit(0);
    }
    int main(void) {
      ucontext_t context;
      guard = (char *)mmap(0, 2 * BELOW, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + BELOW;
      mprotect(guard, getpagesize(), PROT_NONE);
      sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = STACK}, 0);
      sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
      getcontext(&context);
      context.uc_stack = (stack_t){.ss_sp = guard + getpagesize(), .ss_size = STACK};
      makecontext(&context, start, 0);
      setcontext(&context);
    }
"""


@pytest.mark.parametrize("function", ["fixed", "on_one_path", "dynamic", "realigned"])
def test_probes_keep_a_large_frame_from_jumping_over_the_guard(build, function):
    driver = build.native(GUARDED_DRIVER, f"-DFUNCTION={function}")
    assert build.run(build.llc(build.bitcode(LARGE_FRAMES)), driver).stdout == "jumped over the guard\n"
    probed = build.bitmill(build.bitcode(LARGE_FRAMES, "-fstack-clash-protection"))
    assert build.run(probed, driver).stdout == "hit the guard\n"


def test_frame_pointers_form_a_chain(build):
    source = """
        long walk(long), *marks[3];
        #define LINK(name, level, next, locals) __attribute__((noinline)) long name(long x) { \\
          if (x == 0) return 0; \\
          locals; marks[level] = __builtin_return_address(0); return next(x) * x + local[0]; }
        LINK(inner, 0, walk, volatile long local[1] = {0})
        LINK(middle, 1, inner, _Alignas(64) volatile long local[900]; local[0] = 0)
        LINK(outer, 2, middle, volatile long local[x]; local[0] = 0)
    """
    driver = """
        extern long *marks[3], outer(long);
        long walk(long x) {
          void **frame = __builtin_frame_address(0);
          for (int level = 0; level < 3; level++) if ((frame = frame[0])[1] != marks[level]) return 0;
          return 1;
        }
        int main(void) { return outer(2); }
    """
    assert (
        build.run(
            build.bitmill(build.bitcode(source, "-fno-omit-frame-pointer")), build.native(driver)
        ).status
        == 8
    )


def test_leaf_without_a_red_zone_stays_above_the_stack_pointer(tmp_path):
    build = Build(X86_64, tmp_path)
    source = "int leaf(int x) { volatile int cells[4] = {x, x, x, x}; return cells[x]; }"
    code = build.instructions(build.bitmill(build.bitcode(source, "-mno-red-zone")), "leaf")
    assert any(line.startswith("sub rsp") for line in code)
    assert not any(re.search(r"\[rsp.* - ", line) for line in code)


def test_stack_is_not_executable(build):
    executable = build.link(build.bitmill(build.bitcode("int main(void) { return 0; }")))
    assert re.search(r"GNU_STACK .* RW ", call(llvm("llvm-readelf"), "-l", executable).decode())


BRANCHES = """
    int work(int), _setjmp(void *);
    int called(int x) { return x ? work(x) + 1 : 0; }
    int again(void *point) { return _setjmp(point) + 1; }
    int threaded(int x) {
      static void *const labels[] = {&&one, &&two, &&three};
      goto *labels[x];
      one: return work(1) + 1;
      two: return work(2) * 3;
      three: return 7;
    }
"""


def compile_or_refuse(build, flag, names):
    """Return the object for `BRANCHES`, or None if the refusal uses one of the protection's `names`."""
    try:
        return build.bitmill(build.bitcode(BRANCHES, flag))
    except bitmill.UnsupportedError as error:
        assert re.search(names, str(error), re.IGNORECASE)
        return None


def notes(code):
    return call(llvm("llvm-readelf"), "--notes", code).decode()


def test_cet_is_honoured_or_refused(tmp_path):
    build = Build(X86_64, tmp_path)
    if code := compile_or_refuse(build, "-fcf-protection=full", "CET|cf-protection"):
        assert build.instructions(code, "called")[0] == "endbr64"
        assert build.instructions(code, "again").count("endbr64") == 2
        assert build.instructions(code, "threaded").count("endbr64") == 4
        assert "IBT, SHSTK" in notes(code)


def test_bti_is_honoured_or_refused(tmp_path):
    build = Build(AARCH64, tmp_path)
    if code := compile_or_refuse(build, "-mbranch-protection=bti", "BTI|branch.target"):
        assert build.instructions(code, "called")[0] == "bti c"
        assert "bti j" in build.instructions(code, "again")
        assert build.instructions(code, "threaded").count("bti j") == 3
        assert "BTI" in notes(code)


def test_return_address_signing_is_honoured_or_refused(tmp_path):
    build = Build(AARCH64, tmp_path)
    if code := compile_or_refuse(build, "-mbranch-protection=pac-ret", "PAC|sign.return"):
        lines = build.instructions(code, "called")
        assert lines.index("paciasp") < next(i for i, line in enumerate(lines) if re.match("st.*x30", line))
        assert "autiasp" in lines
