"""Give a Python callable an address that native code can call."""

from __future__ import annotations

import ctypes
from _thread import get_ident

from bitmill.runtime import failures
from bitmill.runtime.calls import arguments, c_types
from bitmill.runtime.calls import signature as kinds
from bitmill.runtime.calls.c_types import derives, letter
from bitmill.runtime.calls.declarations import declared
from bitmill.runtime.calls.generated import primitives, trampolines
from bitmill.runtime.calls.layout import word
from bitmill.runtime.calls.signature import Signature
from bitmill.runtime.loader import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from bitmill.runtime.cache.scope import Scope
    from bitmill.runtime.calls.signature import Passing

_LARGEST_BATCH = 256
_WORD = 8
_METHODS = (type(len), type((lambda: None).__get__(0)))


class _Handler:
    """What a trampoline calls, and turns to with a result that is not a plain number, or with an exception."""

    def __init__(self, function: Callable[..., Any], signature: Signature, owner: Unit) -> None:
        self.function, self.result, self.owner = function, signature.result, owner
        self.readers = [
            (at, reader) for at, each in enumerate(signature.parameters) if (reader := _reader(each))
        ]
        self.callee = self.call if self.readers else function

    def enter(self, cell: int) -> None:
        word(cell).value, word(cell + _WORD).value = id(self.callee), id(self)

    def call(self, *numbers: Any) -> Any:
        values = list(numbers)
        for index, reader in self.readers:
            values[index] = reader(values[index])
        return self.function(*values)

    def convert(self, answer: Any, out: int) -> None:
        """Store a result as an `i64`, as a `double`, or as the struct that it is."""
        try:
            data = bytes(self._native(answer))
        except (TypeError, OverflowError) as error:
            raise TypeError(f"the result of a callback: {error}") from None
        ctypes.memmove(out, data, len(data))

    def report(self, error: BaseException) -> None:
        """Keep an exception for the call that is under way. With none, raise it again."""
        calls = depth()
        if not (calls or get_ident() in failures.loading or self.owner.is_running()):
            raise error
        failures.keep(error, calls, self.owner)

    def _native(self, answer: Any) -> Any:
        result = self.result
        if derives(result.ctype, c_types.RECORDS):
            return arguments.record(answer, result.ctype)
        if letter(result.ctype) in c_types.ADDRESSES:
            memory = arguments.memory(answer, result.ctype)
            if memory.holder is not None:
                self.owner.kept[memory.address, None] = memory.holder
            return ctypes.c_int64(memory.address)
        if result.kind == kinds.RECORD:
            return result.ctype(getattr(answer, "value", answer))
        return (ctypes.c_double if result.kind == kinds.REAL else ctypes.c_int64)(
            arguments.converted(answer, result)
        )

    def __repr__(self) -> str:
        return f"callback {self.function!r}"


class _Pool:
    """The trampolines of one signature. They are compiled in ever larger batches, and used again."""

    def __init__(self) -> None:
        self.free: list[tuple[int, int]] = []  # each is its address, and that of its cell
        self.batch = 2

    def take(self, signature: Signature, scope: Scope | None) -> tuple[int, int]:
        while True:
            try:
                return self.free.pop()
            except IndexError:
                count, self.batch = self.batch, min(4 * self.batch, _LARGEST_BATCH)
                unit = trampolines(signature, count, scope)
                cells = unit.address(b"cells")
                self.free += [(unit.address(b"callback_%d" % i), cells + 2 * _WORD * i) for i in range(count)]


_pools: dict[str, _Pool] = {}


def callback_address(function: Callable[..., Any], signature: Signature, owner: Unit) -> int:
    """Return the address of native code that calls `function`, for as long as `owner` is loaded."""
    if signature.function.type.variadic:
        raise TypeError("a Python callable cannot stand for a variadic function")
    # A method is a new object each time.
    identity = function if isinstance(function, _METHODS) else id(function)
    key = (identity, signature.restype, signature.argtypes, signature.key)
    known: Any = owner.kept.get(key)
    if known is None:
        pool, handler = _pools.setdefault(signature.key, _Pool()), _Handler(function, signature, owner)
        address, cell = pool.take(signature, owner.scope)
        handler.enter(cell)
        known = owner.kept[key] = owner.kept[handler] = address

        def release() -> None:
            _IDLE.enter(cell)
            pool.free.insert(0, (address, cell))

        owner.at_unload.append(release)
    return int(known)


def pointed_signature(prototype: Any) -> Signature:
    """Return the signature of what a ctypes function pointer type points to."""
    if "_signature_" not in vars(prototype):
        restype, argtypes = prototype._restype_, prototype._argtypes_
        prototype._signature_ = Signature(declared(restype, argtypes), restype, argtypes)
    return prototype._signature_  # type: ignore[no-any-return]


def depth() -> int:
    """Return how many calls through wrappers are under way on this thread."""
    return word(primitives().address(b"thread")).value


def _reader(passing: Passing) -> Callable[[Any], Any] | None:
    """Return what makes a callback's argument of the number that the trampoline gives, as ctypes would."""
    ctype = passing.ctype
    if passing.kind == kinds.RECORD:
        return lambda address: ctype.from_buffer_copy(ctypes.string_at(address, passing.size))
    if passing.kind == kinds.BOOLEAN:
        return bool
    if ctype is ctypes.c_void_p:
        return lambda address: address or None
    if hasattr(ctype, "_enum_"):
        return ctype.named  # type: ignore[no-any-return]
    if letter(ctype) in "cuzZO":
        return lambda number: ctype.from_buffer_copy(number.to_bytes(_WORD, "little")).value
    if passing.kind == kinds.POINTER:
        pointer = ctypes.POINTER(ctype._type_) if derives(ctype, ctypes.Array) else ctype
        return lambda address: pointer.from_buffer_copy(address.to_bytes(_WORD, "little"))
    return None


def _after_closing(*values: Any) -> None:
    raise ValueError("native code called a callback of a library that is closed")


_IDLE = _Handler(_after_closing, Signature(declared(None, ()), None, ()), Unit())
