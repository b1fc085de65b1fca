"""Profiling calls, patchable entries and cleared registers are what LLVM makes of them."""

import re

import pytest

from tests.support.targets import X86_64

WORK = """
    #include <stdio.h>
    __attribute__((noinline)) static double mix(int a, double b, long c) { return a < 0 ? printf("?") : a * b + c; }
    __attribute__((noinline)) int last(int n) { return printf("%g\\n", mix(n, 1.5, 7)); }
    __attribute__((noinline)) int forward(int n) { __attribute__((musttail)) return last(n + 1); }
    int main(int n) { forward(n); return 0; }
"""
HOOKS = """
    #include <stdio.h>
    int main(), last(int), forward(int);
    static int calls;
    static void show(const char *verb, void *f) {
        printf("%s %s\\n", verb, f == main ? "main" : f == last ? "last" : f == forward ? "forward" : "mix");
    }
    void __cyg_profile_func_enter(void *f, void *caller) { show(caller ? "enter" : "?", f); }
    void __cyg_profile_func_exit(void *f, void *caller) { show(caller ? "exit" : "?", f); }
    void __cyg_profile_func_enter_bare(void) { printf("%d\\n", ++calls); }
"""


@pytest.mark.parametrize(
    "flag", ["-finstrument-functions-after-inlining", "-finstrument-function-entry-bare"]
)
def test_hooks_are_called_in_llvms_order(build, flag):
    assert len(build.agree(build.bitcode(WORK, flag, "-w"), build.native(HOOKS)).splitlines()) >= 5


@pytest.mark.parametrize("flags", [["-pg"], ["-pg", "-mfentry"]], ids=" ".join)
def test_gprof_counts_the_calls(build, flags, tmp_path):
    if "-mfentry" in flags and build.target != X86_64:
        return
    source = """
        __attribute__((noinline)) double leaf(double x, int n) { __asm__ volatile(""); return x + n; }
        int main(void) { double x = 0; for (volatile int n = 0; n < 123; n++) x = leaf(x, n); return x != 7503; }
    """
    program = build.link(build.bitmill(build.bitcode(source, *flags)), "-pg")
    assert build.target.run(program, cwd=tmp_path).status == 0
    arc_of_123_calls = rb"\x01.{16}\x7b\0\0\0"
    assert re.search(arc_of_123_calls, (tmp_path / "gmon.out").read_bytes(), re.DOTALL)


@pytest.mark.parametrize("counts", ["5", "7,2", "3,3"])
@pytest.mark.parametrize("is_protected", [False, True])
def test_patch_sites_are_listed_where_llvm_has_them(build, counts, is_protected):
    source = """
        #include <stdio.h>
        extern unsigned char *__start___patchable_function_entries[], *__stop___patchable_function_entries[];
        __attribute__((noinline)) int loop(volatile int *p) { while (*p) --*p; return 0; }
        int main(void) {
            unsigned char **sites = __start___patchable_function_entries, *site = sites[0];
            printf("%td %td", __stop___patchable_function_entries - sites, site - (unsigned char *)loop);
            for (int n = 0; n < 3; n++) printf(" %x", site[n]);
            return loop(&(int){3});
        }
    """
    protection = "-fcf-protection" if build.target == X86_64 else "-mbranch-protection=standard"
    module = build.bitcode(source, f"-fpatchable-function-entry={counts}", *[protection] * is_protected)
    output = build.agree(module)
    assert output.startswith("2 ") and build.target.run(build.executable(module)).output == output


def cleared(build, binary):
    """Return the registers that `f` zeroes."""
    text = "\n".join(build.instructions(binary, "f"))
    text = re.sub(r"\b[xyz]mm", "v", text)
    pattern = r"(?m)^(?:v?p?xor\w*|kxorw) (\w+), (?:\1|v16|k0)|^movi? ([xv]\d+)\S*, #(?:0x)?0+(?: |$)|^(fldz)"
    return {"".join(found) for found in re.findall(pattern, text)}


@pytest.mark.parametrize(
    "choice", ["used-gpr-arg", "used-gpr", "used-arg", "used", "all-gpr-arg", "all-gpr", "all-arg", "all"]
)
def test_registers_are_cleared_as_by_llvm_and_results_are_not(build, choice):
    flag = f"-fzero-call-used-regs={choice}"
    build.agree(build.bitcode(WORK, flag, "-w"))
    extra = ["-mavx512f"] if choice == "all" and build.target == X86_64 else []
    module = build.bitcode("long f(long *a, double b, double *c) { *c = b; return *a; }", flag, *extra)
    ours, theirs = (cleared(build, binary) for binary in (build.bitmill(module), build.llc(module)))
    assert theirs and theirs <= ours
    assert ours - theirs <= {"x17", "v31"} or choice.startswith("all")
