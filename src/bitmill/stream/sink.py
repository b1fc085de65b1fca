"""Write an output so that its path holds the old contents or all of the new, whatever happens."""

import os
import stat
from collections.abc import Sequence
from typing import TypeAlias

from bitmill.errors import TransferError, printable_path
from bitmill.signals import signal
from bitmill.stream.source import STANDARD_STREAM

Piece: TypeAlias = "bytes | memoryview"
ZEROS = bytes(1 << 18)
"""A piece that stands for a long run of zeros. Repeating it costs no memory, and in a file no disk."""

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_STANDARD_OUTPUT = 1
_MOST_LINKS = 40  # that Linux follows in one path


def write_output(path: str, pieces: Sequence[Piece], executable: bool = False) -> None:
    """Replace a file. Standard output (`-`), other open descriptors, devices and pipes are written to in place."""
    try:
        if path == STANDARD_STREAM:
            _write_to_inherited(_STANDARD_OUTPUT, pieces)
            return
        folder, name = _resolve(path)
        if _lists_descriptors(folder) and _is_own(folder) and name.isdecimal() and os.path.exists(path):
            _write_to_inherited(int(name), pieces)
        elif not _lists_descriptors(folder) and _is_replaceable(path):
            _replace(os.path.join(folder, name), pieces, 0o777 if executable else 0o666)
        else:
            with open(path, "wb") as device:
                write_pieces(device.fileno(), pieces, sparse=False)
    except OSError as error:
        name = "standard output" if path == STANDARD_STREAM else printable_path(path)
        raise TransferError(f"cannot write {name}: {error.strerror}") from None


def write_pieces(descriptor: int, pieces: Sequence[Piece], sparse: bool) -> None:
    """Write at a descriptor's position. Only a new regular file can be `sparse`."""
    with open(descriptor, "wb", buffering=1 << 16, closefd=False) as file:
        for piece in pieces:
            if sparse and piece is ZEROS:
                file.seek(len(piece), os.SEEK_CUR)
            else:
                file.write(piece)
        if sparse:
            file.truncate()


def _write_to_inherited(descriptor: int, pieces: Sequence[Piece]) -> None:
    """Opening its file again would lose the position and the mode, such as that of a shell's `>>`."""
    was_blocking = os.get_blocking(descriptor)
    os.set_blocking(descriptor, True)
    try:
        write_pieces(descriptor, pieces, sparse=False)
    finally:
        os.set_blocking(descriptor, was_blocking)


def _resolve(path: str) -> tuple[str, str]:
    """Return the folder and name that links lead to. They end at a descriptor, as from `/dev/stdout`."""
    folder, name = "", ""
    for _ in range(_MOST_LINKS + 1):
        folder, name = os.path.realpath(os.path.dirname(path)), os.path.basename(path)
        if _lists_descriptors(folder) or not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return folder, name


def _lists_descriptors(folder: str) -> bool:
    return folder.startswith("/proc/") and folder.endswith("/fd")


def _is_own(folder: str) -> bool:
    return folder.startswith(os.path.realpath("/proc/self") + "/")


def _is_replaceable(path: str) -> bool:
    try:
        return stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return not path.endswith("/") and path != ""


def _replace(path: str, pieces: Sequence[Piece], mode: int) -> None:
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


def _write_draft(descriptor: int, path: str, pieces: Sequence[Piece], mode: int) -> None:
    try:
        if os.path.exists(path):  # a private file stays private
            os.fchmod(descriptor, os.stat(path).st_mode & mode)
        write_pieces(descriptor, pieces, sparse=True)
    finally:
        os.close(descriptor)
