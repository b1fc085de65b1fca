"""What `run --lazy` and `load(lazy=True)` look like from outside: processes, pages, errors and the cache."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import bitmill
from tests.support.lazily import (
    AHEAD,
    FILLER,
    NOT_STARTED,
    ON_DEMAND,
    helpers_of,
    outcome_of,
    run_lazily,
    start_lazily,
    wait_until,
)
from tests.support.samples import COMMAND, command, complaint

SHOW_MAPS = r"""
    #include <stdio.h>
    void show_maps(void) { FILE *maps = fopen("/proc/self/maps", "r"); for (int c; (c = getc(maps)) != EOF;) putchar(c); }
    int main(void) { show_maps(); }"""
UNSUPPORTED = """
    declare i32 @llvm.no.such.thing()
    define i32 @broken() {
      %n = call i32 @llvm.no.such.thing()
      ret i32 %n
    }
    define i32 @main(i32 %count) {
      %calls = icmp sgt i32 %count, 1
      br i1 %calls, label %call, label %end
    call:
      call i32 @broken()
      br label %end
    end:
      ret i32 7
    }"""


def is_lazy(done):
    assert done.returncode == 0, done
    return b"mailbox" in done.stdout


def test_no_page_is_writable_and_executable(host_build):
    done = command("run", "--lazy", host_build.bitcode(SHOW_MAPS, "-O0"))
    assert is_lazy(done) and not re.search(rb" .wx. ", done.stdout)


def test_the_program_has_no_child_no_descriptor_and_no_signal_of_ours(host_build):
    source = r"""
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/wait.h>
        static void on_signal(int number) { printf("signal %d ", number); }
        int later(void) { return 5; }
        int main(void) {
            signal(SIGCHLD, on_signal);
            signal(SIGINT, on_signal);
            for (int fd = 3; fd < 64; fd++) if (fcntl(fd, F_GETFD) != -1) printf("open %d ", fd);
            kill(0, SIGINT);
            printf("%d %d", waitpid(-1, 0, __WALL), later());
        }"""
    done = command("run", "--lazy", host_build.bitcode(source, "-O0"), start_new_session=True)
    assert (done.returncode, done.stdout) == (0, b"signal 2 -1 5")


def test_a_program_that_adopts_orphans_is_compiled_first(host_build):
    reaper = "import ctypes, os, sys; ctypes.CDLL(None).prctl(36, 1); os.execv(sys.argv[1], sys.argv[1:])"
    words = [sys.executable, "-c", reaper, *COMMAND, "run", "--lazy", host_build.bitcode(SHOW_MAPS)]
    assert not is_lazy(subprocess.run(words, capture_output=True, check=False))


def test_closed_standard_streams(host_build):
    module = host_build.bitcode("int two(void) { return 2; } int main(void) { return two() + 40; }", "-O0")
    words = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *COMMAND, "run", "--lazy", module]
    assert subprocess.run(words, check=False, timeout=60).returncode == 42


def test_the_server_ends_when_the_program_becomes_another(host_build):
    source = (
        '#include <unistd.h>\nint unused(void) { return 1; } int main(void) { execlp("cat", "cat", NULL); }'
    )
    module = shutil.copy(host_build.bitcode(source), host_build.folder / "execs.bc")
    with subprocess.Popen([*COMMAND, "run", "--lazy", "-j", "1", module], stdin=subprocess.PIPE) as process:
        wait_until(lambda: Path(f"/proc/{process.pid}/cmdline").read_bytes() == b"cat\0")
        wait_until(lambda: not helpers_of(module))


def test_idle_time_compiles_the_rest_and_then_calls_are_direct(build):
    destination = {
        "x86_64": "back + *(int *)(back - 4)",
        "aarch64": "back - 4 + (*(int *)(back - 4) << 6 >> 4)",
    }[build.target.name]
    source = rf"""
        #include <stdio.h>
        int is_direct(void) {{ char *back = __builtin_return_address(0); return {destination} != (char *)is_direct; }}
        int main(void) {{
            puts("started");
            fflush(stdout);
            getchar();
            int direct = 0;
            {"direct += is_direct(); filler0(direct);" * 16}
            printf("%d %d\n", direct >= 8, filler599(0));
        }}"""
    module = shutil.copy(build.bitcode(FILLER + "\n" + source, "-O0"), build.folder / "idle.bc")
    process = start_lazily(module, jobs=AHEAD)
    assert os.read(process.stdout.fileno(), 100) == b"started\n"
    wait_until(lambda: not helpers_of(module), seconds=600)
    assert outcome_of(process).output == "1 0\n"


@pytest.mark.parametrize("jobs", [ON_DEMAND, AHEAD])
def test_an_unsupported_function_matters_only_if_it_is_called(build, jobs):
    module = build.bitcode(UNSUPPORTED, language="ll")
    assert run_lazily(module, jobs=jobs).status == 7
    outcome = run_lazily(module, "call", jobs=jobs)
    assert outcome.status == 1 and re.fullmatch(
        r"bitmill: function broken: .*no\.such\.thing.*\n", outcome.stderr
    )


@pytest.mark.parametrize(
    "source",
    [
        "int lost(void); int main(void) { return lost(); }",
        "int x;",
        b"",
        b"BC\xc0\xde\0\0\0\0junk",
        b"!<arch>\n",
    ],
)
def test_errors_before_the_start_read_as_they_do_otherwise(host_build, source):
    (path := host_build.folder / "input").write_bytes(
        source if isinstance(source, bytes) else host_build.bitcode(source).read_bytes()
    )
    assert complaint(command("run", "--lazy", path)) == complaint(command("run", path))


@pytest.mark.parametrize(
    ("more", "flag"),
    [
        ('__asm__(".macro nothing\\n.endm");', "-O1"),
        (
            '__attribute__((section("list"))) int item; extern int __start_list; int *items = &__start_list;',
            "-O1",
        ),
        ("int add(int x) { return x + 1; }", "-fsanitize=undefined -fsanitize-trap=all"),
        (
            'void label(void) { __asm__(".globl mark\\nmark:"); } extern char mark[]; char *marked = mark;',
            "-O1",
        ),
    ],
)
def test_a_module_that_cannot_wait_is_compiled_first(host_build, more, flag):
    assert not is_lazy(command("run", "--lazy", host_build.bitcode(SHOW_MAPS + more, *flag.split())))


def test_several_sources_and_debugging_are_compiled_first(host_build):
    module = host_build.bitcode(SHOW_MAPS)
    assert not is_lazy(command("run", "--lazy", module, host_build.bitcode("int x;")))
    assert not is_lazy(command("run", "--lazy", "-g", module))


def test_the_cache_wins(host_build, monkeypatch):
    monkeypatch.setenv("BITMILL_CACHE", str(host_build.folder / "cache"))
    module = host_build.bitcode(SHOW_MAPS + FILLER)
    assert is_lazy(command("run", "--lazy", "-j", "1", module))
    assert not is_lazy(command("run", module))
    assert not is_lazy(command("run", "--lazy", module))
    assert is_lazy(command("run", "--lazy", "--no-cache", module))


def test_a_run_that_lasts_fills_the_cache(host_build, monkeypatch):
    monkeypatch.setenv("BITMILL_CACHE", str(host_build.folder / "cache"))
    source = SHOW_MAPS.replace(
        "{ show_maps();", '{ show_maps(); fflush(stdout); getchar(); __asm__ volatile("nop");'
    )
    module = shutil.copy(host_build.bitcode(source + FILLER, "-O0"), host_build.folder / "lasting.bc")
    with subprocess.Popen(
        [*COMMAND, "run", "--lazy", module], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        start = os.read(process.stdout.fileno(), 1)
        wait_until(lambda: not helpers_of(module), seconds=600)
        assert b"mailbox" in start + process.communicate()[0]
    assert not is_lazy(command("run", "--lazy", module, input=b""))


@pytest.mark.parametrize("is_plain", [True, False])
def test_a_program_that_executes_itself(build, is_plain):
    words = [f'"{word}"' for word in build.target.emulator]
    again = (
        f"execlp({words[0]}, {', '.join(words)}, (char *)getauxval(AT_EXECFN)"
        if words
        else "execl(path, path"
    )
    source = rf"""
        #include <sys/auxv.h>
        #include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(int count, char **words) {{
            char path[] = "{"/" if is_plain else "-"}proc/self/exe";
            if (count == 1) return puts("again") < 0;
            path[0] = '/';
            for (int n = 0; n < 32; n++) open(words[1], O_RDWR);
            {again}, NULL);
        }}"""
    (own := build.folder / "own").write_bytes(contents := bytes(1 << 20))
    module = build.bitcode(source, "-O0")
    outcome = run_lazily(module, own)
    if is_plain:
        assert outcome.status == NOT_STARTED
    else:
        assert outcome.status == 1 and outcome.stderr.endswith("cannot execute itself\n")
    assert own.read_bytes() == contents


def mailboxes():
    return Path("/proc/self/maps").read_text().count("mailbox")


@pytest.mark.parametrize("jobs", [1, None])
def test_a_library_with_callbacks_thread_locals_and_exceptions(load_c, jobs):
    source = """
        #include <stdexcept>
        extern "C" int ask(int);
        thread_local int depth = 2;
        int made = ask(1);
        static int thrower(int n) { if (n) throw std::range_error("far"); return 0; }
        extern "C" int catcher(int n) { try { return thrower(n); } catch (std::exception &) { return ask(made) + depth; } }
        extern "C" void *own(void) { return (void *)own; }"""
    before, descriptors = mailboxes(), os.listdir("/proc/self/fd")
    with load_c(
        source, "-O0", language="c++", lazy=True, cache=False, jobs=jobs, symbols={"ask": lambda n: 10 * n}
    ) as lib:
        assert mailboxes() == before + 1
        assert (lib.catcher(0), lib.catcher(1), lib.own()) == (0, 102, lib.address_of("own"))
    assert (mailboxes(), os.listdir("/proc/self/fd")) == (before, descriptors)


def test_a_library_needs_neither_the_gil_nor_its_first_process(host_build):
    script = """if True:
        import ctypes, os, sys, bitmill
        lib = bitmill.load(sys.argv[1], lazy=True, jobs=1)
        if os.fork() == 0:
            os._exit(lib.filler1(1) & 0x7F)
        print(ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int)(lib.address_of("filler1"))(1) & 0x7F == os.wait()[1] >> 8)
        lib.close()
        print(flush=True)
        input()"""
    module = shutil.copy(host_build.bitcode(FILLER, "-fPIC"), host_build.folder / "library.bc")
    with subprocess.Popen(
        [sys.executable, "-c", script, module], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as host:
        assert host.stdout.readline() == b"True\n"
        wait_until(lambda: helpers_of(module) == [host.pid])
        host.send_signal(signal.SIGKILL)


def test_a_library_with_a_missing_symbol_raises(load_c):
    with pytest.raises(bitmill.LinkError, match="undefined symbols: lost"):
        load_c("int lost(void); int f(void) { return lost(); }", lazy=True)
