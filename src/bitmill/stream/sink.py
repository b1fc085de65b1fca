"""Write an output so that its path holds the old contents or all of the new, whatever happens."""

import os
import stat
from collections.abc import Sequence

from bitmill.errors import TransferError, printable
from bitmill.signals import signal
from bitmill.stream.source import STANDARD_STREAM

ZEROS = bytes(1 << 18)
"""A piece that stands for a long run of zeros. Repeating it costs no memory, and in a file no disk."""

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_STANDARD_OUTPUT = 1


def write_output(path: str, pieces: Sequence[bytes], executable: bool = False) -> None:
    """Replace a file. Standard output (`-`), devices and pipes are written to in place."""
    try:
        if path == STANDARD_STREAM:
            write_pieces(_STANDARD_OUTPUT, pieces, sparse=False)
        elif _is_replaceable(path):
            _replace(os.path.realpath(path), pieces, 0o777 if executable else 0o666)
        else:
            with open(path, "wb") as device:
                write_pieces(device.fileno(), pieces, sparse=False)
    except OSError as error:
        name = "standard output" if path == STANDARD_STREAM else printable(os.fsencode(path))
        raise TransferError(f"cannot write {name}: {error.strerror}") from error


def write_pieces(descriptor: int, pieces: Sequence[bytes], sparse: bool) -> None:
    """Write at a descriptor's position. Only a new regular file can be `sparse`."""
    with open(descriptor, "wb", buffering=1 << 16, closefd=False) as file:
        for piece in pieces:
            if sparse and piece is ZEROS:
                file.seek(len(piece), os.SEEK_CUR)
            else:
                file.write(piece)
        if sparse:
            file.truncate()


def _is_replaceable(path: str) -> bool:
    """`/dev/stdout` and the like may lead to a regular file, but mean the open one, not its name."""
    try:
        is_regular = stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return not path.endswith("/") and path != ""
    return is_regular and not os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))


def _replace(path: str, pieces: Sequence[bytes], mode: int) -> None:
    """Signals wait meanwhile, so that no draft is left behind."""
    draft = os.path.join(os.path.dirname(path), f".bitmill-{os.urandom(8).hex()}")
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDING_SIGNALS)
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_CLOEXEC, mode)
        try:
            _write_draft(descriptor, path, pieces, mode)
            os.replace(draft, path)
        except BaseException:
            os.unlink(draft)
            raise
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _write_draft(descriptor: int, path: str, pieces: Sequence[bytes], mode: int) -> None:
    try:
        if os.path.exists(path):  # a private file stays private
            os.fchmod(descriptor, os.stat(path).st_mode & mode)
        write_pieces(descriptor, pieces, sparse=True)
    finally:
        os.close(descriptor)
