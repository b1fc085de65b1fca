"""Load a linked library, and unload it once nothing uses it.

Loading is the system's: bitmill writes a shared library and opens it. So thread-locals, unwinding, debuggers and
sanitisers work as for any other.
"""

from __future__ import annotations

import ctypes
import os
from _thread import get_ident

from bitmill.runtime import dynamic_loader, failures
from bitmill.runtime.code_files import is_watched, lasting_file, memory_file
from bitmill.runtime.dynamic_loader import PROCESS, find

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from bitmill.runtime.cache.scope import Scope
    from bitmill.runtime.linked import Linked

_CALLS, _IS_CLOSED = 0, 1
_State = ctypes.c_int64 * 2
_loaded: set[Unit] = set()  # which keeps their callbacks alive


class ClosedError(ValueError, AttributeError):
    """A library is used after it was closed. `hasattr` takes that for a no."""


def require_imports(names: list[bytes], elsewhere: Collection[bytes]) -> None:
    """Raise unless this process or another unit has each of the imports that no library defines."""
    if missing := [name for name in names if name not in elsewhere and not find(PROCESS, name)]:
        from bitmill.link.linker import refuse_missing

        refuse_missing(missing)


class Unit:
    """Loaded code. Once closed, it stays until no call is in it and no other unit uses it."""

    def __init__(self) -> None:
        self.state = _State()  # which wrappers read and write
        self.name = b""  # by which the system's loader knows it
        self.scope: Scope | None = None  # of its module, if that is cached
        self.needs: list[Unit] = []
        self.users: set[Unit] = set()
        self.kept: dict[object, object] = {}  # what its code may refer to
        self.at_unload: list[Callable[[], object]] = []
        self._handle = 0
        self._is_finished = False  # its destructors have run
        self._views = 0

    @property
    def is_closed(self) -> bool:
        """Whether Python may no longer use it."""
        return bool(self.state[_IS_CLOSED])

    def require_open(self, subject: str) -> None:
        """Raise if it is closed."""
        if self.is_closed:
            raise ClosedError(f"cannot use {subject}: the library is closed")

    def use(self, other: Unit) -> None:
        """Keep another unit loaded for as long as this one is."""
        other.require_open("a library for linking")
        if self not in other.users:
            other.users.add(self)
            self.needs.append(other)

    def load(self, linked: Linked, elsewhere: Collection[bytes], debug: bool) -> None:
        """Load a library and run its constructors. The names `elsewhere` are those of the units that it needs."""
        require_imports(linked.missing, elsewhere)
        _loaded.add(self)
        pieces, is_wanted = linked.pieces, debug or is_watched(linked)
        if is_wanted and (path := lasting_file(pieces, ".so")):
            self.name = os.fsencode(path)
            self._run(self._open)
            return
        descriptor = memory_file(pieces) if linked.file is None else linked.file
        try:
            self.name = dynamic_loader.descriptor_path(descriptor, is_wanted)
            self._run(self._open)
            dynamic_loader.rename_after_mapping(self._handle, linked.read_only_size)
        finally:
            os.close(descriptor)
            if linked.mailbox is not None:
                os.close(linked.mailbox)

    def address(self, name: bytes) -> int:
        """Return the address of an export."""
        return find(self._handle, name)

    def view(self) -> View:
        """Return an object during whose life the unit's memory stays."""
        self._views += 1
        return View(self)

    def drop_view(self) -> None:
        """Undo `view`."""
        self._views -= 1
        if self._is_finished and not self._views:
            self._unmap()

    def close(self) -> None:
        """Refuse new calls, and unload as soon as possible."""
        self.state[_IS_CLOSED] = True
        self.settle()

    def settle(self) -> None:
        """Unload this unit if its time has come, and then those that only it was keeping."""
        pending, errors = [self], []
        while pending:
            unit = pending.pop()
            if unit.is_closed and not (unit.state[_CALLS] or unit.users or unit._is_finished):
                try:
                    unit._finish()
                except BaseException as error:  # noqa: BLE001 (a callback's must not keep the others loaded)
                    errors.append(error)
                pending += unit.needs
        if errors:
            raise errors[0]

    def is_reached_by(self, is_wanted: Callable[[Unit], object]) -> bool:
        """Whether this unit, or one that uses it however indirectly, passes a test."""
        pending, seen = [self], {self}
        while pending:
            unit = pending.pop()
            if is_wanted(unit):
                return True
            pending += unit.users - seen
            seen |= unit.users
        return False

    def is_running(self) -> bool:
        """Whether Python is waiting for a call that may be in this unit."""
        return self.is_reached_by(lambda unit: unit.state[_CALLS])

    def raise_failure(self, is_on_this_thread: Callable[[failures.Failure], bool]) -> None:
        """Raise what a callback raised during a call into this unit that has just returned."""

        def belongs(failure: failures.Failure) -> bool:
            if failure.thread is not None:
                return failure.thread == get_ident() and is_on_this_thread(failure)
            return isinstance(failure.owner, Unit) and failure.owner.is_reached_by(lambda unit: unit is self)

        failures.raise_first(belongs)

    def _open(self) -> None:
        self._handle = dynamic_loader.open_library(self.name)

    def _finish(self) -> None:
        self._is_finished = True
        try:
            if self._handle:
                self._run(self._destruct)
        finally:
            for unit in self.needs:
                unit.users.discard(self)
            while self.at_unload:
                self.at_unload.pop()()
            self.kept.clear()
            _loaded.discard(self)

    def _destruct(self) -> None:
        if self._views:
            view = self.view()  # in case a destructor drops the last
            dynamic_loader.run_destructors(self._handle)
            del view
        else:
            self._unmap()

    def _unmap(self) -> None:
        handle, self._handle = self._handle, 0
        if handle:
            dynamic_loader.close_library(handle)

    def _run(self, step: Callable[[], None]) -> None:
        """Constructors and destructors count as a call."""
        earlier = failures.held()
        failures.loading.append(get_ident())
        self.state[_CALLS] += 1
        try:
            step()
        finally:
            self.state[_CALLS] -= 1
            failures.loading.remove(get_ident())
        if failures.count.value:
            self.raise_failure(lambda failure: failure not in earlier)


class View:
    """Held by a ctypes object that lies in a unit, so that reading it can never crash."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit

    def __del__(self) -> None:
        self.unit.drop_view()
