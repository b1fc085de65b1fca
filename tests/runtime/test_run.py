"""`bitmill run` behaves like the linked executable, with no tool on the machine."""

import os
import re
import signal
import subprocess
import sys

import pytest

import bitmill
from buildtools.command import build_command
from tests.support.build import Build
from tests.support.samples import command, complaint
from tests.support.server import Reply, serving
from tests.support.targets import TARGETS
from tests.support.tools import call, llvm

ECHO = r"""
#include <stdio.h>
extern char **environ;
int main(int argc, char **argv) {
    for (int n = 1; n < argc; n++) printf("[%s]", argv[n]);
    for (char **entry = environ; *entry; entry++) printf("{%s}", *entry);
    for (int c; (c = getchar()) != EOF;) putchar(c);
    fputs("complaint", stderr);
    return 7;
}
"""

C_LIBRARY = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
extern char __ehdr_start[], etext[], end[];
static void at_end(void) { puts("atexit"); }
static void before_fork(void) { puts("atfork"); fflush(stdout); }
static void quickly(void) { puts("quick"); fflush(stdout); }
static void early(void) { puts("preinit"); }
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = early;
static int compare(const void *a, const void *b) { void *frames[32]; return backtrace(frames, 32) > 4; }
int main(int argc, char **argv) {
    atexit(at_end);
    pthread_atfork(before_fork, 0, 0);
    at_quick_exit(quickly);
    if (!fork()) quick_exit(0);
    wait(0);
    printf("%s %f %f\n", realpath("/usr/..", 0), pow(argc + 1.0, 0.5), sqrt(argc + 2.0));
    volatile __int128 wide = (__int128)1 << 100;
    printf("%ld %.3s %d\n", (long)(wide / (wide >> 9)), __ehdr_start + 1, (char *)main < etext && etext < end);
    char items[2] = {2, 1};
    qsort(items, 2, 1, compare);
    printf("%d %d\n", items[0], close(-1) < 0 && errno == EBADF);
}
"""


def test_arguments_environment_streams_and_status(host_build):
    environment = {"PATH": "/nowhere", "ONLY": "a=b"} | {
        name: value for name, value in os.environ.items() if name == "PYTHONPATH"
    }
    done = command(
        "run", host_build.bitcode(ECHO), "--", "a b", "--", "-j", "", input=b"typed", env=environment
    )
    listed = "".join(f"{{{name}={value}}}" for name, value in environment.items())
    assert (done.returncode, done.stdout.decode(), done.stderr) == (
        7,
        f"[a b][--][-j][]{listed}typed",
        b"complaint",
    )


def test_the_process_starts_clean(host_build):
    source = r"""
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/wait.h>
        int other(void) { return 1; }
        int main(void) {
            sigset_t blocked;
            sigprocmask(SIG_BLOCK, 0, &blocked);
            printf("%d %d", sigismember(&blocked, SIGINT), wait(0));
            for (int fd = 3; fd < 64; fd++) if (fcntl(fd, F_GETFD) != -1) printf(" open %d", fd);
            fflush(stdout);
            raise(SIGPIPE);
        }"""
    with serving(Reply(data=host_build.bitcode(source).read_bytes())) as server:
        done = command("run", server.url, "-j", "2")
    assert (done.returncode, done.stdout) == (-signal.SIGPIPE, b"0 -1")


@pytest.fixture
def launcher(tmp_path):
    """The `bitmill` command, as it is installed, reached through a link from another folder."""
    build_command(["cc", "-Wall", "-Wextra", "-Werror"], folder := tmp_path / "bin", sys.executable)
    (link := tmp_path / "mill").symlink_to(folder / "bitmill")
    return link


@pytest.mark.parametrize(
    "inherited",
    [
        "",
        "--ignore-signal=PIPE",
        "--ignore-signal=XFSZ,INT --block-signal=PIPE,TERM,IO",
        "--ignore-signal --block-signal",
    ],
)
def test_ignored_and_blocked_signals_stay_so(host_build, launcher, inherited):
    source = r"""
        #include <signal.h>
        #include <stdio.h>
        extern char **environ;
        int other(void) { return 1; }
        int main(void) {
            sigset_t blocked;
            struct sigaction action;
            sigprocmask(SIG_BLOCK, 0, &blocked);
            for (int n = 1; n <= SIGRTMAX; n++)
                if (!sigaction(n, 0, &action))
                    printf("%d: %d %d\n", n, action.sa_handler == SIG_IGN, sigismember(&blocked, n));
            for (char **entry = environ; *entry; entry++) puts(*entry);
        }"""
    module = host_build.bitcode(source)
    prefix = ["env", "--default-signal", *inherited.split()]
    expected = call(*prefix, host_build.link(host_build.llc(module)))
    with serving(Reply(data=module.read_bytes())) as server:
        assert call(*prefix, launcher, "run", server.url, "-j", "2") == expected


def test_the_launcher_finds_python_by_any_path(tmp_path):
    (folder := tmp_path / ("a b" * 80) / ("c" * 80)).mkdir(parents=True)
    (folder / "environment").symlink_to(sys.prefix)
    python = folder / "environment" / os.path.relpath(sys.executable, sys.prefix)
    for line in (python, f"/usr/bin/env {sys.executable}"):
        build_command(["cc"], tmp_path, line)
        assert call(tmp_path / "bitmill", "--version").startswith(b"bitmill ")


def test_a_launcher_without_its_script(launcher):
    (launcher.resolve().parent / "_bitmill").unlink()
    assert "_bitmill: No such file" in complaint(subprocess.run(launcher, capture_output=True, check=False))


def test_the_program_is_not_named_after_a_password(host_build):
    module = host_build.bitcode("int puts(const char *); int main(int n, char **words) { puts(words[0]); }")
    with serving(Reply(data=module.read_bytes())) as server:
        url = server.url.replace("//", "//user:hunter2@")
        assert command("run", f"{url}?token=a/b").stdout == b"module\n"


def test_the_c_library_is_used_at_its_current_versions(build):
    module = build.bitcode(C_LIBRARY)
    expected = build.run(build.llc(module))
    assert expected.output.startswith("preinit\natfork\nquick\n/ 1.414214")
    assert build.target.run(build.executable(module)) == expected


def test_no_page_is_writable_and_executable_and_tables_are_sealed(build):
    source = r"""
        #include <stdio.h>
        int (*const routines[])(const char *) = {puts, 0};
        int main(int argc, char **argv) { *(void *volatile *)&routines[argc] = 0; }"""
    program = build.executable(build.bitcode(source))
    assert build.target.run(program).status == -signal.SIGSEGV
    listing = call(llvm("llvm-readelf"), "--wide", "-l", program).decode()
    assert re.search(r"LOAD.* R E ", listing) and not re.search(r" RWE ", listing)


def test_missing_symbols_are_listed_before_anything_runs(host_build):
    source = """
        int puts(const char *), lost(void); extern int gone;
        __attribute__((constructor)) void early(void) { puts("ran"); }
        int main(void) { return lost() + gone; }"""
    done = command("run", host_build.bitcode(source))
    assert complaint(done) == "bitmill: undefined symbols: gone, lost" and not done.stdout


def test_hidden_symbols_never_come_from_a_library(build):
    weak = (
        '__attribute__((weak, visibility("hidden"))) int getpid(void); int main() { return getpid ? 1 : 42; }'
    )
    assert build.target.run(build.executable(build.bitcode(weak))).status == 42
    with pytest.raises(bitmill.LinkError, match="undefined symbols: getpid"):
        build.bitmill(build.bitcode(weak.replace("weak, ", "").replace("? 1 : 42", "()")), shared=True)


def test_other_libraries_by_path_and_by_name(host_build, monkeypatch):
    library = host_build.folder / "libanswer.so"
    source = "__thread int depth = 2; int total = 30; int answer(void) { return total + depth; }"
    assert command("compile", "--shared", host_build.bitcode(source), "-o", library).returncode == 0
    user = "extern __thread int depth; extern int total; int answer(void); int main() { total += 9; depth++; return answer(); }"
    module = host_build.bitcode(user)
    assert command("run", module, "-l", library).returncode == 42
    assert "cannot find the shared library answer" in complaint(command("run", module, "-lanswer"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(host_build.folder))
    assert command("run", module, "-lanswer", "-lm").returncode == 42


def test_a_program_and_a_shared_library_see_the_same_variable(build):
    """GCC's programs hold a copy of the variable, and clang's default bitcode calls it `dso_local`."""
    library = build.bitmill(build.bitcode("int total = 1; int get(void) { return total; }"), shared=True)
    (user := build.folder / "user.c").write_text(
        "extern int total; int get(); int main() { total = 42; return get(); }"
    )
    assert build.run(user, library, "-fno-pie", "-no-pie").status == 42


def test_nothing_runs_until_the_whole_input_has_passed(host_build):
    data = host_build.bitcode('int puts(const char *); int main() { puts("ran"); }').read_bytes()
    for bad, words in ((data[:-4], []), (data + b"junkjunkjunk", []), (data, ["--sha256", "0" * 64])):
        done = command("run", "-", *words, input=bad)
        assert complaint(done) and not done.stdout


def test_a_module_without_main(host_build):
    assert "no main function" in complaint(command("run", host_build.bitcode("int x;")))


@pytest.mark.parametrize("target", [target for target in TARGETS.values() if not target.is_host])
def test_a_module_for_another_machine(target, tmp_path):
    module = Build(target, tmp_path).bitcode("int main() {}")
    assert f"the module is for {target.name}" in complaint(command("run", module))
