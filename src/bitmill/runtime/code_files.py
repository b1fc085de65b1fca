"""Give linked code a file, from which the system can load it.

That is usually a file in memory, which leaves nothing behind. But debuggers, profilers and sanitisers open code by its
path, and perf does so after the process has ended. So code that one of them is watching goes into the cache.
"""

import os
from collections.abc import Sequence
from time import monotonic
from typing import Final, final

from bitmill.errors import TransferError
from bitmill.runtime.linked import Linked
from bitmill.stream.sink import Piece, write_pieces
from bitmill.support.memory_files import create_memory_file

_PRELOADED_TOOLS: Final = ("vgpreload", "san.so", "san-", "san_")  # valgrind's, and the sanitisers' runtimes
_NOT_TRACED: Final = b"\nTracerPid:\t0\n"
_STATUS_BYTES: Final = 512
_ANSWER_SECONDS: Final = 0.01
_SMALL_FILE: Final = 1 << 18


@final
class _Watchers:
    """Asking takes as long as loading. A debugger stops the process while it attaches, for longer than an answer is kept."""

    def __init__(self) -> None:
        self._answer, self._expiry = False, 0.0

    def exist(self) -> bool:
        if monotonic() >= self._expiry:
            self._answer, self._expiry = _has_watcher(), monotonic() + _ANSWER_SECONDS
        return self._answer


_WATCHERS: Final = _Watchers()


def is_watched(code: Linked) -> bool:
    """Whether a tool will want the names in this code."""
    return code.file is None and (code.is_sanitised or is_process_watched())


def is_process_watched() -> bool:
    """Whether a tool will want the names in any code."""
    return _WATCHERS.exist()


def _has_watcher() -> bool:
    """`perf record` tells its child by a variable."""
    if os.environ.get("BITMILL_KEEP_CODE") or "PERF_BUILDID_DIR" in os.environ:
        return True
    preloaded = os.environ.get("LD_PRELOAD", "")
    if any(tool in preloaded for tool in _PRELOADED_TOOLS):
        return True
    with open("/proc/self/status", "rb", buffering=0) as status:
        return _NOT_TRACED not in status.read(_STATUS_BYTES)


def lasting_file(pieces: Sequence[Piece], suffix: str) -> str:
    """Return the path of a new file that holds the pieces and stays while the cache has room, or "" if none can be made."""
    from bitmill.runtime.cache.entries import cache_in, open_cache

    key = os.urandom(6).hex() + suffix
    spare = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"bitmill-{os.geteuid()}")
    for is_spare in (False, True):
        cache = cache_in(spare) if is_spare else open_cache()
        if cache and not os.statvfs(cache.folder).f_flag & os.ST_NOEXEC and cache.put(key, pieces):
            cache.trim_by_chance(key, sum([len(piece) for piece in pieces]))
            return cache.path(key)
    return ""


def memory_file(pieces: Sequence[Piece]) -> int:
    """Return the descriptor of a file in memory that holds the pieces."""
    try:
        descriptor = create_memory_file("bitmill")
    except OSError as error:
        raise TransferError(f"cannot make a file in memory: {error.strerror}") from None
    try:
        size = sum([len(piece) for piece in pieces])
        if size > _SMALL_FILE or os.pwrite(descriptor, b"".join(pieces), 0) < size:
            write_pieces(descriptor, pieces, sparse=True)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor
