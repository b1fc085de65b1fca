"""Run the GNU assembler on text that is not trusted.

The kernel, not a filter on the text, keeps it from reading files: it may have four descriptors, and its
standard streams and its output take them all. It gets no input until that limit, and those on time,
memory and output, are in force. Its output is a file in memory.
"""

import fcntl
import io
import os
import resource
from typing import Final

from bitmill.elf.format import IDENTITY
from bitmill.errors import UnsupportedError
from bitmill.inline_asm.dialect import Dialect
from bitmill.signals import signal
from bitmill.support.memory_files import create_memory_file

_MOST_OUTPUT: Final = 1 << 26  # beyond what the caller expects
_MOST_MEMORY: Final = 1 << 30
_MEMORY_PER_BYTE: Final = 256  # of input
_LEAST_SECONDS: Final = 5
_BYTES_PER_SECOND: Final = 1 << 19
_DESCRIPTORS: Final = 4
_OUTPUT: Final = _DESCRIPTORS  # the limit does not apply to a descriptor that is open already
_MOST_MESSAGES: Final = 1 << 16


def assemble(text: bytes, dialect: Dialect, expected_size: int) -> tuple[bytes, bytes]:
    """Return the object, which is empty if the assembler failed, and the start of what it printed."""
    with _own(create_memory_file("object")) as output, _own(create_memory_file("messages")) as messages:
        reading, writing = os.pipe()
        with _own(writing) as pipe:
            with _own(reading) as source:
                process = _spawn(dialect, source.fileno(), messages.fileno(), output.fileno())
            try:
                _confine(process, len(text), expected_size)
                _feed(pipe.fileno(), text)
                pipe.close()
                status = _wait(process)
            except BaseException:
                os.kill(process, signal.SIGKILL)
                _wait(process)
                raise
        if status < 0:
            raise UnsupportedError(
                f"assembly that the assembler could not finish: {signal.strsignal(-status)}"
            )
        made = os.pread(output.fileno(), os.fstat(output.fileno()).st_size, 0) if status == 0 else b""
        return made if made.startswith(IDENTITY) else b"", os.pread(messages.fileno(), _MOST_MESSAGES, 0)


def _own(descriptor: int) -> io.FileIO:
    """Move a descriptor clear of those that the assembler is given."""
    try:
        return io.FileIO(fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _OUTPUT + 1))
    finally:
        os.close(descriptor)


def _spawn(dialect: Dialect, source: int, messages: int, output: int) -> int:
    is_native = os.uname().machine == dialect.architecture
    name = "as" if is_native else f"{dialect.architecture}-linux-gnu-as"
    actions: list[tuple[int, ...]] = [(os.POSIX_SPAWN_CLOSE, _DESCRIPTORS - 1)]
    for descriptor, number in ((source, 0), (messages, 1), (messages, 2), (output, _OUTPUT)):
        actions.append((os.POSIX_SPAWN_DUP2, descriptor, number))
    command = [name, *dialect.options, "-o", f"/proc/self/fd/{_OUTPUT}"]
    try:
        return os.posix_spawnp(
            name, command, {**os.environ, "LC_ALL": "C"}, file_actions=actions, setsigdef=[signal.SIGXFSZ]
        )
    except OSError as error:
        raise UnsupportedError(
            f"the module holds assembly, which needs the GNU assembler `{name}` (from binutils): {error.strerror}"
        ) from None


def _confine(process: int, text_size: int, expected_size: int) -> None:
    limits = {
        resource.RLIMIT_NOFILE: _DESCRIPTORS,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: _MOST_OUTPUT + expected_size + text_size,
        resource.RLIMIT_AS: _MOST_MEMORY + _MEMORY_PER_BYTE * text_size,
        resource.RLIMIT_CPU: _LEAST_SECONDS + text_size // _BYTES_PER_SECOND,
    }
    for kind, limit in limits.items():
        inherited = resource.getrlimit(kind)[1]
        allowed = limit if inherited == resource.RLIM_INFINITY else min(limit, inherited)
        resource.prlimit(process, kind, (allowed, allowed))


def _feed(pipe: int, text: bytes) -> None:
    rest = memoryview(text)
    try:
        while rest:
            rest = rest[os.write(pipe, rest) :]
    except BrokenPipeError:
        pass  # it has given up, and has said why


def _wait(process: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    except ChildProcessError:
        return 0  # the host program reaps its own children; a failure leaves no object
