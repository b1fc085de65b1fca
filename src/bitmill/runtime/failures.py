"""Carry an exception in a callback across native code, to the call from Python that led to it."""

from __future__ import annotations

import ctypes
from _thread import RLock, get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MOST_NOTES = 8

count = ctypes.c_int64()  # of `_pending`. Wrappers read it


class Failure:
    """The first exception within one call. A thread that native code started has no call, and goes by the `owner`."""

    def __init__(self, error: BaseException, thread: int | None, depth: int, owner: object) -> None:
        self.error, self.thread, self.depth, self.owner = error, thread, depth, owner
        self.later = 0

    def absorb(self, error: BaseException) -> None:
        """Take note of a later exception. One that asks the program to stop goes first."""
        if isinstance(self.error, Exception) and not isinstance(error, Exception):
            error.__context__, self.error = self.error, error
        elif error is not self.error:
            self.later += 1
            if self.later <= _MOST_NOTES:
                self.error.add_note(f"A callback then raised {error!r}")


_pending: list[Failure] = []
_lock = RLock()
loading: list[int] = []  # the threads that are running constructors or destructors


def keep(error: BaseException, depth: int, owner: object) -> None:
    """Hold an exception that was raised so many calls deep on this thread."""
    thread = get_ident() if depth or get_ident() in loading else None
    with _lock:
        for failure in _pending:
            if (failure.thread, failure.depth) == (thread, depth) and (thread or failure.owner is owner):
                failure.absorb(error)
                return
        _pending.append(Failure(error, thread, depth, owner))
        count.value = len(_pending)


def held() -> list[Failure]:
    """Return what is waiting to be raised."""
    return list(_pending)


def raise_first(belongs: Callable[[Failure], bool]) -> None:
    """Raise what belongs to a call that has returned, if anything."""
    with _lock:
        taken = [failure for failure in _pending if belongs(failure)]
        _pending[:] = [failure for failure in _pending if failure not in taken]
        count.value = len(_pending)
    if taken:
        first, *others = taken
        for failure in others:
            first.absorb(failure.error)
            first.later += failure.later
        if first.later > _MOST_NOTES:
            first.error.add_note(f"In all, callbacks raised {first.later + 1:,} times")
        raise first.error
