"""`bitmill compile` as a process: its outputs, errors and signals."""

import os
import pty
import re
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import bitmill
from tests.support.samples import COMMAND, command, complaint, many_functions
from tests.support.server import Reply, serving


@pytest.fixture(scope="module")
def module():
    return many_functions(4)


@pytest.fixture
def output(tmp_path):
    """An existing output, alone in its folder."""
    (tmp_path / "out").mkdir()
    path = tmp_path / "out" / "old.o"
    path.write_bytes(b"old")
    return path


def is_untouched(output):
    return list(output.parent.iterdir()) == [output] and output.read_bytes() == b"old"


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def is_gone(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_success_is_silent_and_equals_the_library(module, output):
    done = command("compile", module, "-o", output)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert output.read_bytes() == bitmill.compile(module)
    assert list(output.parent.iterdir()) == [output]


def test_standard_streams_and_devices(module):
    expected = bitmill.compile(module)
    assert command("compile", "-", "-o", "-", input=module.read_bytes()).stdout == expected
    with module.open("rb") as file:
        assert command("compile", "-", "-o", "/dev/stdout", stdin=file).stdout == expected
    assert command("compile", module, "-o", "/dev/null").returncode == 0
    assert Path("/dev/null").is_char_device()


@pytest.mark.parametrize(
    "name", ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/proc/thread-self/fd/1", "link"]
)
def test_an_open_descriptor_is_written_at_its_own_position(module, output, tmp_path, name):
    (tmp_path / "link").symlink_to("/dev/stdout")
    for mode, kept in (("ab", b"old"), ("wb", b"")):
        with output.open(mode, buffering=0) as log:
            log.write(b"before")
            assert command("compile", module, "-o", name, stdout=log, cwd=tmp_path).returncode == 0
            log.write(b"after")
        assert output.read_bytes() == kept + b"before" + bitmill.compile(module) + b"after"


def test_standard_output_may_be_a_socket_that_does_not_block():
    module = many_functions(150)
    ours, theirs = socket.socketpair()
    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
    theirs.setblocking(False)
    with ours, subprocess.Popen([*COMMAND, "compile", module, "-o", "/dev/stdout"], stdout=theirs) as process:
        theirs.close()
        assert b"".join(iter(lambda: ours.recv(64), b"")) == bitmill.compile(module)
    assert process.returncode == 0


@pytest.mark.parametrize(
    "words",
    [
        "URL",
        "compile URL -o out",
        "compile MODULE -o URL",
        "compile MODULE URL -o out",
        "compile MODULE -o out --shrink-wrap=URL",
        "compile MODULE -o out --shared -l URL",
        "inspect URL",
    ],
)
def test_no_message_shows_a_password(module, tmp_path, words):
    url = "ftp://user:hun ter'\\2@127.0.0.1/x.bc"
    done = command(
        *(word.replace("URL", url).replace("MODULE", str(module)) for word in words.split()), cwd=tmp_path
    )
    assert done.returncode != 0 and b"ftp://127.0.0.1/x.bc" in done.stderr and b"hun" not in done.stderr


def test_paths_may_hold_any_bytes(module, tmp_path):
    source, target = (tmp_path / os.fsdecode(b"a b\n\xff" + suffix) for suffix in (b".bc", b".o"))
    assert r"a b\n\xff.bc: No such file" in complaint(command("compile", source, "-o", target))
    source.write_bytes(module.read_bytes())
    assert command("compile", source, "-o", target).returncode == 0
    assert target.read_bytes() == bitmill.compile(module)


def test_a_linked_or_private_output_stays_so(module, output, tmp_path):
    output.chmod(0o600)
    (link := tmp_path / "link.o").symlink_to(output)
    assert command("compile", module, "-o", link).returncode == 0
    assert link.is_symlink() and output.read_bytes() == bitmill.compile(module)
    assert output.stat().st_mode & 0o777 == 0o600


def test_bad_input_leaves_the_output_alone(module, output, tmp_path):
    data = module.read_bytes()
    for bad in (b"", b"not bitcode", data[: len(data) // 2], data[:-8]):
        complaint(command("compile", "-", "-o", output, input=bad))
    assert "Is a directory" in complaint(command("compile", tmp_path, "-o", output))
    assert "SHA-256" in complaint(command("compile", module, "-o", output, "--sha256", "0" * 64))
    assert is_untouched(output)


def test_failed_writes(module, output):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "too large" in complaint(command("compile", module, "-o", output, preexec_fn=little_room))
    assert is_untouched(output)
    assert "No space left" in complaint(command("compile", module, "-o", "/dev/full"))
    assert "No such file" in complaint(command("compile", module, "-o", output.parent / "missing" / "x.o"))
    assert "Is a directory" in complaint(command("pack", module, "-o", output.parent))
    assert "closed" in complaint(command("compile", module, "-j2", "-o", "-", preexec_fn=lambda: os.close(1)))
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in complaint(command("compile", module, "-o", "-", stdout=writer))
    os.close(writer)


def test_the_input_is_never_replaced(module, output):
    output.write_bytes(module.read_bytes())
    done = command("compile", output, "-o", output.parent / "." / output.name)
    assert done.returncode == 2 and b"replace the input" in done.stderr
    with output.open("ab") as file:
        assert command("compile", output, "-o", "-", stdout=file).returncode == 2
    assert output.read_bytes() == module.read_bytes()


@pytest.mark.parametrize(
    "words",
    [
        "",
        "build x",
        "compile x",
        "compile x -o y -j 0",
        "compile x -o y --sha256 abc",
        "compile x -o y --shrink-wrap half",
        "compile x -o y -l z",
    ],
)
def test_bad_usage_has_status_2(words):
    done = command(*words.split())
    assert done.returncode == 2 and done.stderr.startswith(b"usage: bitmill")


def test_version_and_help():
    assert command("--version").stdout.decode() == f"bitmill {bitmill.__version__}\n"
    assert re.search(rb"commands:\s+COMMAND\s+compile +compile a module", command("--help").stdout)
    assert b"--shrink-wrap" in command("compile", "--help").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_workers_too(number, output):
    data = bitmill.pack(many_functions(150), bitcode=True)
    words = ["env", "--default-signal", *COMMAND, "compile", "-", "-j", "2", "-o", output]
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdin.write(data[:-100])
        process.stdin.flush()
        workers = wait_for(
            lambda: Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        )
        process.send_signal(number)
        assert process.wait(30) == -number
        wait_for(lambda: all(map(is_gone, workers)))
        assert process.stderr.read() == b""
    assert is_untouched(output)


def test_a_slow_job_shows_progress_on_a_terminal(output):
    data = bitmill.pack(many_functions(150), bitcode=True)
    screen, terminal = pty.openpty()
    with serving(Reply(data=data, hold_at=len(data) // 2)) as server:
        process = subprocess.Popen([*COMMAND, "compile", server.url, "-o", output], stderr=terminal)
        os.close(terminal)
        shown = b""
        while b"of 151 functions compiled" not in shown:
            shown += os.read(screen, 4096)
        assert b"received" in shown
        server.release.set()
        assert process.wait(60) == 0
    os.close(screen)
