"""Tell whether a file has changed, without reading it."""

import os
from time import time_ns
from typing import Final

_SECOND: Final = 1_000_000_000
_KERNEL_TICK: Final = 10_000_000  # at most, in nanoseconds


def file_identity(path: str) -> tuple[int, ...]:
    """Return what changes when a path's file is written or replaced. It is empty if there is no such file.

    Two writes within one tick of the file system's clock get the same time, so a file that young equals nothing.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    changed, now = status.st_ctime_ns, time_ns()
    if 0 <= now - changed < (_KERNEL_TICK if changed % _SECOND else 2 * _SECOND):
        return (now,)
    return (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, changed)
