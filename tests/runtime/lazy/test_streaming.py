"""A packed program runs while it arrives. A call waits for its body, and ends the program if that cannot come."""

import hashlib
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

import bitmill
from tests.suites.lazy import is_failed_download, run_from_server
from tests.support.lazily import (
    AHEAD,
    FILLER,
    ON_DEMAND,
    helpers_of,
    outcome_of,
    run_lazily,
    start_lazily,
    wait_until,
)
from tests.support.samples import COMMAND, command, complaint
from tests.support.server import Reply, serving

GREETING = r"""
    #include <stdio.h>
    extern int (*last)(void);
    int main(void) { puts("early"); fflush(stdout); printf("%d %d\n", last(), getchar()); }"""


def packed(build, first, last="int far(void) { return 42; } int (*last)(void) = far;"):
    """Return a file with some functions in its first chunk and others in its last, and an offset before that."""
    data = bitmill.pack(build.bitcode(first + FILLER + last, "-O0"))
    starts, offset = [], 5
    while offset < len(data):
        start, word, shift = offset, 0, 0
        while shift == 0 or data[offset - 1] & 0x80:
            word, shift, offset = word | (data[offset] & 0x7F) << shift, shift + 7, offset + 1
        starts += [start] * (word & 0xFF == 2)
        offset += (word >> 8) + 4
    assert len(starts) > 2
    return data, starts[-1] + 10


@contextmanager
def held(data, offset, *later, **faults):
    with serving(Reply(data=data, hold_at=offset, **faults), *later) as server:
        yield server


def start_command(*words, **settings):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, "run", "--lazy", *words], **streams | settings)


def first_line(process):
    return os.read(process.stdout.fileno(), 1000)


@pytest.mark.parametrize("jobs", [ON_DEMAND, AHEAD])
def test_main_runs_first_and_a_call_waits_for_its_body(build, jobs):
    with held(*packed(build, GREETING)) as server:
        process = start_lazily(server.url, jobs=jobs)
        assert first_line(process) == b"early\n"
        server.release.set()
        assert outcome_of(process).output == "42 -1\n"


def test_a_program_on_standard_input_does_not_read_itself(host_build):
    data, offset = packed(host_build, GREETING.replace("last(), getchar()", "getchar(), last()"))
    process = start_command("-")
    process.stdin.write(data[:offset])
    process.stdin.flush()
    assert first_line(process) == b"early\n"
    assert process.communicate(data[offset:], timeout=60) == (b"-1 42\n", b"")


def test_a_file_that_was_packed_with_its_libraries(host_build):
    data, offset = packed(host_build, GREETING)
    with held(bitmill.pack(data, libraries=["m"]), offset + 200) as server:
        process = start_command(server.url)
        assert first_line(process) == b"early\n"
        server.release.set()
        assert outcome_of(process).output == "42 -1\n"


def test_a_handler_makes_first_calls_and_unwinds_while_its_thread_waits(build):
    source = r"""
        #include <execinfo.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/time.h>
        #include <unistd.h>
        extern int (*last)(void);
        static void *volatile from_main;
        int is_below_main(void) {
            void *frames[32];
            for (int n = backtrace(frames, 32); n--;) if (frames[n] == from_main) return 1;
            return 0;
        }
        void on_alarm(int number) { write(1, is_below_main() ? "unwound\n" : "lost\n\n\n\n", 8); }
        int middle(void) {
            from_main = __builtin_return_address(0);
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 50000}}, 0);
            return last();
        }
        int main(void) {
            void *frame;
            backtrace(&frame, 1);
            signal(SIGALRM, on_alarm);
            printf("%d\n", middle());
        }"""
    with held(*packed(build, source)) as server:
        process = start_lazily(server.url)
        assert first_line(process) == b"unwound\n"
        server.release.set()
        assert outcome_of(process).output == "42\n"


@pytest.mark.parametrize("fault", ["gone", "damaged", "short"])
def test_threads_that_wait_in_vain_end_the_program_with_one_line(build, fault):
    source = r"""
        #include <pthread.h>
        #include <stdio.h>
        extern void *(*last)(void *);
        int main(void) {
            pthread_t thread;
            for (int n = 0; n < 4; n++) pthread_create(&thread, 0, last, 0);
            puts("early");
            fflush(stdout);
            pthread_join(thread, 0);
        }"""
    data, offset = packed(build, source, "void *far(void *x) { return x; } void *(*last)(void *) = far;")
    flipped = data[: offset + 1] + bytes([data[offset + 1] ^ 1]) + data[offset + 2 :]
    served, cause = {
        "gone": (held(data, offset, Reply(status=404), reset_at=offset), "404"),
        "damaged": (held(flipped, offset), "damaged"),
        "short": (held(data[: offset + 1], offset), "short"),
    }[fault]
    with served as server:
        process = start_lazily(server.url, jobs=AHEAD)
        assert first_line(process) == b"early\n"
        server.release.set()
        outcome = outcome_of(process)
    (line,) = outcome.stderr.splitlines()
    assert outcome.status == 1 and line.startswith("bitmill: ") and cause in line


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fails", [False, True], ids=["stalls", "fails"])
def test_exceptions_and_threads_from_a_source_with_random_faults(build, seed, fails):
    source = rf"""
        #include <cstdio>
        #include <stdexcept>
        #include <thread>
        {FILLER}
        static void thrower(int n) {{ if (n) throw std::runtime_error("thrown"); }}
        static void catcher(int n) {{
            try {{ thrower(filler0(n) | filler{150 * seed + 1}(n) | 1); }} catch (std::exception &error) {{ puts(error.what()); }}
        }}
        int main() {{ std::thread one(catcher, 1), two(catcher, 2); one.join(); two.join(); }}"""
    module = build.bitcode(source, "-O0", language="c++")
    outcome = run_from_server(module, seed, fails, lambda url: run_lazily(url, jobs=AHEAD))
    assert (fails and is_failed_download(outcome)) or outcome.output == "thrown\n" * 2


def test_with_a_digest_nothing_runs_before_the_end(host_build):
    data, offset = packed(host_build, GREETING)
    with held(data, offset, Reply(status=404), reset_at=offset) as server:
        server.release.set()
        done = command("run", "--lazy", server.url, "--sha256", hashlib.sha256(data).hexdigest())
        assert "404" in complaint(done) and not done.stdout
    done = command("run", "--lazy", "-", "--sha256", "0" * 64, input=data)
    assert "SHA-256" in complaint(done) and not done.stdout
    done = command("run", "--lazy", "-", "--sha256", hashlib.sha256(data).hexdigest(), input=data)
    assert done.stdout == b"early\n42 -1\n"


def test_a_download_that_fails_at_once_reads_as_it_does_otherwise():
    with serving(Reply(status=404)) as server:
        assert complaint(command("run", "--lazy", server.url)) == complaint(command("run", server.url))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_process_outlives_a_program_that_was_waiting(host_build, ending):
    with held(*packed(host_build, GREETING)) as server:
        # A shell's background job ignores SIGINT, and the program would inherit that.
        process = start_command(
            server.url, "-j", "2", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        assert first_line(process) == b"early\n"
        wait_until(lambda: len(helpers_of(server.url)) == 3)  # the download, the server and a worker
        process.send_signal(ending)
        assert outcome_of(process).status == -ending
        wait_until(lambda: not helpers_of(server.url))


def test_a_program_whose_helpers_are_killed_does_not_hang(host_build):
    with held(*packed(host_build, GREETING)) as server:
        process = start_command(server.url, "-j", "1")
        assert first_line(process) == b"early\n"
        for helper in reversed(helpers_of(server.url)):
            os.kill(helper, signal.SIGKILL)
        outcome = outcome_of(process)
    assert outcome.status == 1 and outcome.stderr.count("\n") == 1 and "has ended" in outcome.stderr
