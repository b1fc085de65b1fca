"""Load the code that bitmill writes for itself: the shared routines, wrappers and trampolines.

Each takes the scope of the library that first needs it. If that library is cached then so is this code, and a later
process calls it without importing the compiler or the modules that write the IR.
"""

from __future__ import annotations

import ctypes

from bitmill.runtime import failures
from bitmill.runtime.calls.layout import TYPE_BUFFER_SLOTS, TYPE_GETATTR, word
from bitmill.runtime.dynamic_loader import PROCESS, find
from bitmill.runtime.loader import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from bitmill.runtime.cache.scope import Scope
    from bitmill.runtime.calls.signature import Signature

_ARRAY_TYPES = {("numpy", "ndarray"): b"ndarray_type", ("array", "array"): b"array_type"}
_primitives: list[Unit] = []  # threads may race to add one, and all use the first
_wrappers: dict[str, int] = {}
_hastened: set[type] = set()


def primitives(scope: Scope | None = None) -> Unit:
    """Return the routines that all wrappers share."""

    def write() -> str:
        from bitmill.runtime.calls.primitives import PRIMITIVES

        return PRIMITIVES

    if not _primitives:
        unit = _load("primitives", write, None, scope)
        word(unit.address(b"get_errno")).value = id(ctypes.get_errno)
        _primitives.append(unit)
    return _primitives[0]


def wrapper(signature: Signature, scope: Scope | None) -> int:
    """Return the address of a signature's wrapper."""

    def write() -> str:
        from bitmill.runtime.calls.wrappers import wrapper_text

        return wrapper_text(signature)

    key = f"wrapper {signature.key}{signature.function.type.variadic and signature.fixed + 1}"
    if key not in _wrappers:
        _wrappers[key] = _load(key, write, primitives(scope), scope).address(b"call_from_python")
    return _wrappers[key]


def trampolines(signature: Signature, count: int, scope: Scope | None) -> Unit:
    """Load `callback_0` and so on, each with two words in `cells`: a callable, and a handler for what is unusual."""

    def write() -> str:
        from bitmill.runtime.calls.wrappers import trampolines_text

        return trampolines_text(signature, count)

    return _load(f"{count} trampolines {signature.key}", write, primitives(scope), scope)


def hasten_attributes(kind: type, scope: Scope | None) -> None:
    """Make look-ups on the instances of one class try their three slots before all else, as `get_attribute` says."""
    if kind in _hastened:
        return
    slot, unit = word(id(kind) + TYPE_GETATTR), primitives(scope)
    usual, own = word(unit.address(b"usual_getattr")), unit.address(b"get_attribute")
    if (present := slot.value) != own:
        usual.value, slot.value = present, own
    _hastened.add(kind)


def refuse_writable_buffers(ctype: type, scope: Scope | None) -> None:
    """Make NumPy and `memoryview` see the instances of a new subclass of a ctypes type as read-only."""
    slot, unit = word(word(id(ctype) + TYPE_BUFFER_SLOTS).value), primitives(scope)
    if (present := slot.value) != (own := unit.address(b"get_constant_buffer")):
        word(unit.address(b"usual_get_buffer")).value, slot.value = present, own


def recognise(kind: type) -> None:
    """Let wrappers take the instances of NumPy's or the standard library's array type, now that one has been seen."""
    if name := _ARRAY_TYPES.get((kind.__module__, kind.__name__)):
        word(primitives().address(name)).value = id(kind)


def _load(key: str, write: Callable[[], str], provider: Unit | None, scope: Scope | None) -> Unit:
    """Load some IR for good. It may use Python, the C library, the count of failures and another unit."""

    def address_of(name: bytes) -> int:
        if name == b"failures":
            return ctypes.addressof(failures.count)
        return (provider and provider.address(name)) or find(PROCESS, name)

    shared = scope and scope.shared()
    if linked := shared and shared.get_linked(key):
        linked.rebind({name: address_of(name) for _, name, _ in linked.absolutes})
    else:
        from bitmill.runtime.compiled import compile_generated

        linked = compile_generated(write(), address_of)
        if shared:
            shared.put_linked(key, linked)
    unit = Unit()
    try:
        unit.load(linked, (), debug=False)
    except BaseException:
        unit.close()
        raise
    return unit
