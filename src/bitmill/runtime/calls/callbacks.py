"""Give a Python callable an address that native code can call."""

from __future__ import annotations

import ctypes
from _thread import get_ident

from bitmill.runtime import failures
from bitmill.runtime.calls import arguments, c_types
from bitmill.runtime.calls import signature as kinds
from bitmill.runtime.calls.c_types import derives, letter
from bitmill.runtime.calls.declarations import declared
from bitmill.runtime.calls.primitives import primitives, word
from bitmill.runtime.calls.signature import Signature
from bitmill.runtime.calls.wrappers import trampolines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from bitmill.runtime.calls.signature import Passing
    from bitmill.runtime.loader import Unit

_LARGEST_BATCH = 256
_WORD = 8


class _Pool:
    """The trampolines of one signature. They are compiled in ever larger batches, and used again."""

    def __init__(self) -> None:
        self.free: list[tuple[int, int]] = []  # each is its address, and that of the word for its handler
        self.batch = 2

    def take(self, signature: Signature) -> tuple[int, int]:
        while True:
            try:
                return self.free.pop()
            except IndexError:
                count, self.batch = self.batch, min(4 * self.batch, _LARGEST_BATCH)
                unit = trampolines(signature, count)
                handlers = unit.address(b"handlers")
                self.free += [(unit.address(b"callback_%d" % i), handlers + _WORD * i) for i in range(count)]


_pools: dict[str, _Pool] = {}


def callback_address(function: Callable[..., Any], signature: Signature, owner: Unit) -> int:
    """Return the address of native code that calls `function`, for as long as `owner` is loaded."""
    if signature.function.type.variadic:
        raise TypeError("a Python callable cannot stand for a variadic function")
    subject = getattr(function, "__self__", None)  # a bound method is a new object each time
    identity = (
        (id(subject), id(getattr(function, "__func__", function))) if subject is not None else id(function)
    )
    key = (identity, signature.restype, signature.argtypes, signature.key)
    known: Any = owner.kept.get(key)
    if known is None:
        pool, handler = _pools.setdefault(signature.key, _Pool()), _handler(function, signature, owner)
        address, cell = pool.take(signature)
        word(cell).value = id(handler)
        known = owner.kept[key] = owner.kept[id(handler)] = address, handler

        def release() -> None:
            word(cell).value = id(_after_closing)
            pool.free.insert(0, (address, cell))

        owner.at_unload.append(release)
    return int(known[0])


def pointed_signature(prototype: Any) -> Signature:
    """Return the signature of what a ctypes function pointer type points to."""
    if "_signature_" not in vars(prototype):
        restype, argtypes = prototype._restype_, prototype._argtypes_
        prototype._signature_ = Signature(declared(restype, argtypes), restype, argtypes)
    return prototype._signature_  # type: ignore[no-any-return]


def depth() -> int:
    """Return how many calls through wrappers are under way on this thread."""
    return word(primitives().address(b"thread")).value


def _handler(function: Callable[..., Any], signature: Signature, owner: Unit) -> Callable[..., Any]:
    readers = [
        (index, reader) for index, each in enumerate(signature.parameters) if (reader := _reader(each))
    ]
    result, count = signature.result, len(signature.parameters)
    is_integer, is_real = result.kind == kinds.INTEGER, result.kind == kinds.REAL
    least, limit = -1 << result.bits - 1, 1 << result.bits

    def handler(*values: Any) -> Any:
        try:
            given = list(values[:count])
            for index, reader in readers:
                given[index] = reader(given[index])
            answer = function(*given)
            kind = type(answer)
            if (is_real and kind is float) or (is_integer and kind is int and least <= answer < limit):
                return answer
            return _native_result(answer, result, values, owner)
        except BaseException as error:
            calls = depth()
            if not (calls or get_ident() in failures.loading or owner.is_running()):
                raise  # no call will return, so the trampoline hands it to `sys.unraisablehook`
            failures.keep(error, calls, owner)
            return 0

    return handler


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


def _native_result(answer: Any, result: Passing, values: tuple[Any, ...], owner: Unit) -> Any:
    try:
        if result.kind == kinds.NOTHING:
            return None
        if derives(result.ctype, c_types.RECORDS):
            return ctypes.memmove(values[-1], bytes(arguments.record(answer, result.ctype)), result.size)
        if letter(result.ctype) in c_types.ADDRESSES:
            memory = arguments.memory(answer, result.ctype)
            if memory.holder is not None:
                owner.kept[memory.address, None] = memory.holder
            number = memory.address
        elif result.kind == kinds.RECORD:
            return ctypes.memmove(
                values[-1], bytes(result.ctype(getattr(answer, "value", answer))), result.size
            )
        else:
            number = arguments.converted(answer, result)
        if result.kind == kinds.RECORD:
            word(values[-1]).value = number
        return number
    except TypeError as error:
        raise TypeError(f"the result of a callback: {error}") from None


def _after_closing(*values: Any) -> None:
    raise ValueError("native code called a callback of a library that is closed")
