"""Turn any argument that a parameter takes into one that its wrapper takes: an integer, a float or the very struct."""

from __future__ import annotations

import ctypes
from _operator import index

from bitmill.runtime.calls import c_types
from bitmill.runtime.calls import signature as kinds
from bitmill.runtime.calls.c_types import DATA, derives, innermost, letter, name_of
from bitmill.runtime.calls.generated import recognise
from bitmill.runtime.calls.layout import ANY_ELEMENT, FIRST_LETTER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bitmill.runtime.calls.signature import Passing

REFERENCE: Any = type(ctypes.byref(ctypes.c_int()))
_SIZES = dict(zip("?bBchHiIlLqQefdg", (1, 1, 1, 1, 2, 2, 4, 4, 8, 8, 8, 8, 2, 4, 8, 16), strict=True))
_WORD_BITS = 64


class ReadOnly:
    """The base of ctypes objects that must not be written."""

    __slots__ = ()


class Memory:
    """What a pointer argument points to. It stays where it is while `holder` lives."""

    def __init__(self, address: int, holder: object = None, is_read_only: bool = False) -> None:
        self.address, self.holder, self.is_read_only = _signed(address), holder, is_read_only


def converted(value: Any, passing: Passing) -> Any:
    """Convert anything but a pointer."""
    if passing.kind == kinds.RECORD:
        return record(value, passing.ctype)
    while hasattr(value, "_as_parameter_"):
        value = value._as_parameter_
    if isinstance(value, c_types.SIMPLE):
        value = value.value
    if passing.kind == kinds.REAL:
        if not hasattr(value, "__float__") and not hasattr(value, "__index__"):
            raise TypeError(f"expected a number, not {type(value).__name__}")
        return float(value)
    if (
        isinstance(value, (bytes, str))
        and len(value) == 1
        and (passing.size == 1 or letter(passing.ctype) == "u")
    ):
        value = ord(value) if isinstance(value, bytes) == (passing.size == 1) else value
    if is_cffi(value) or type(value).__name__ in ("bool", "bool_"):
        value = int(value)
    number = index(getattr(value, "value", value))
    if not -1 << passing.bits - 1 <= number < 1 << passing.bits:
        raise TypeError(f"{number} does not fit in {passing.bits} bits")
    return _signed(number)


def record(value: Any, ctype: Any) -> Any:
    """Return a struct of exactly this type, from one like it, or from a tuple or a dict of its fields."""
    if type(value) is ctype:
        return value
    if isinstance(value, ctype) or (isinstance(value, c_types.RECORDS) and are_alike(type(value), ctype)):
        return ctype.from_buffer_copy(value)
    if isinstance(value, tuple):
        return ctype(*value)
    if not isinstance(value, dict):
        raise TypeError(f"expected {name_of(ctype)}, a tuple or a dict, not {type(value).__name__}")
    if unknown := [name for name in value if not hasattr(ctype, name)]:
        raise TypeError(f"{name_of(ctype)} has no field {unknown[0]!r}")
    return ctype(**value)


def are_alike(one: Any, other: Any) -> bool:
    """Whether two struct types have the same size, and their floats in the same places."""

    def reals(ctype: Any) -> set[tuple[int, int]]:
        return {(at, size) for at, size, member in c_types.scalars(ctype) if letter(member) in c_types.REALS}

    return issubclass(one, other) or (
        ctypes.sizeof(one) == ctypes.sizeof(other) and reals(one) == reals(other)
    )


def pointee(ctype: Any) -> Any:
    """Return the type of the elements that a parameter points to, or None if they may be anything."""
    if derives(ctype, ctypes.c_char_p):
        return ctypes.c_char
    element = innermost(ctype._type_) if derives(ctype, (c_types.POINTER, ctypes.Array)) else None
    return element if element is not None and ctypes.sizeof(element) else None


def element_rule(ctype: Any) -> int:
    """Return the letters of the arrays that a pointer parameter takes, as bits."""
    element = pointee(ctype)
    if element is None:
        return ANY_ELEMENT
    return sum(
        [1 << ord(code) - FIRST_LETTER for code, size in _SIZES.items() if _suits(code, size, element)]
    )


def memory(value: Any, ctype: Any) -> Memory:
    """Convert a pointer, without copying what it points to."""
    while hasattr(value, "_as_parameter_"):
        value = value._as_parameter_
    if value is None or isinstance(value, int):
        if value and not -1 << _WORD_BITS - 1 <= value < 1 << _WORD_BITS:
            raise TypeError(f"{value} is not an address")
        return Memory(value or 0)
    if isinstance(value, str) and not derives(ctype, ctypes.c_wchar_p):
        raise TypeError("pass bytes, not str")
    if isinstance(value, (bytes, str)):
        text = ctypes.c_char_p(value) if isinstance(value, bytes) else ctypes.c_wchar_p(value)
        return Memory(_held_address(text), text, is_read_only=True)
    if isinstance(value, (DATA, REFERENCE)):
        return _ctypes_memory(value, pointee(ctype))
    if is_cffi(value):
        return Memory(_cffi_address(value), value)
    return _buffer_memory(value, pointee(ctype))


def is_cffi(value: object) -> bool:
    """Whether a value is cffi's data."""
    return type(value).__module__ == "_cffi_backend" and "CData" in type(value).__name__


def stands_for_its_address(ctype: Any) -> bool:
    """Whether a ctypes object is passed as its own address, and not as the one that it holds."""
    return derives(ctype, DATA) and letter(ctype) not in c_types.ADDRESSES


def _ctypes_memory(value: Any, element: Any) -> Memory:
    if isinstance(value, REFERENCE):
        subject, address = value._obj, ctypes.cast(value, ctypes.c_void_p).value or 0
        is_whole = isinstance(subject, DATA) and address == ctypes.addressof(subject)
        given = type(subject) if is_whole else None
    elif stands_for_its_address(type(value)):
        subject, address, given = value, ctypes.addressof(value), type(value)
    else:
        subject, address = None, _held_address(value)
        given = value._type_ if isinstance(value, c_types.POINTER) else None
    given = innermost(given)
    if element is not None and given is not None and given is not ctypes.c_char:
        if derives(given, c_types.RECORDS) and derives(element, c_types.RECORDS):
            suits = are_alike(given, element)
        else:
            suits = _suits(letter(given), ctypes.sizeof(given), element)
        if not suits:
            raise TypeError(f"expected a pointer to {name_of(element)}, not to {name_of(given)}")
    return Memory(address, value, isinstance(subject, ReadOnly))


def _buffer_memory(value: Any, element: Any) -> Memory:
    try:
        view = memoryview(value)
    except TypeError:
        raise TypeError(f"expected a pointer or an array, not {type(value).__name__}") from None
    if view.ndim == 0 and view.readonly:
        raise TypeError("a scalar is not a pointer")
    if not view.c_contiguous:
        raise TypeError("the array is not C-contiguous")
    is_raw = view.format == "B" and not hasattr(view.obj, "dtype") and not hasattr(view.obj, "typecode")
    if element is not None and not is_raw and not _suits(view.format.lstrip("@=<"), view.itemsize, element):
        given = getattr(value, "dtype", None) or f"format {view.format!r}"
        raise TypeError(f"expected an array of {name_of(element)}, not of {given}")
    recognise(type(value))
    if not view.readonly:
        holder = (ctypes.c_char * 0).from_buffer(view)
        return Memory(ctypes.addressof(holder), holder)
    if not hasattr(value, "__array_interface__"):
        raise TypeError("a read-only buffer must be bytes or an array")
    return Memory(value.__array_interface__["data"][0], view, is_read_only=True)


def _suits(code: str, size: int, element: Any) -> bool:
    """Whether items of this format and size may stand for elements of a type."""
    wanted = letter(element)
    if size != ctypes.sizeof(element):
        parts = {letter(member) for _, _, member in c_types.scalars(element)} if wanted == "V" else ()
        return len(parts) == 1 and _suits(code, size, next(c_types.scalars(element))[2])
    if wanted == "V":
        return code[0] in "TVZ" or all(
            _suits(code, size, member) for _, _, member in c_types.scalars(element)
        )
    integers = c_types.SIGNED + c_types.UNSIGNED
    if wanted in c_types.ADDRESSES:
        return code[0] in "&X" + c_types.ADDRESSES + integers
    if size == 1 or hasattr(element, "_enum_"):
        return code in integers + "1s"
    return any(
        code in group and wanted in group for group in (c_types.SIGNED, c_types.UNSIGNED + "w", c_types.REALS)
    )


def _held_address(pointer: Any) -> int:
    return ctypes.c_size_t.from_address(ctypes.addressof(pointer)).value


def _cffi_address(value: Any) -> int:
    ffi = __import__("_cffi_backend").FFI()
    return int(
        ffi.cast(
            "uintptr_t", ffi.addressof(value) if ffi.typeof(value).kind in ("struct", "union") else value
        )
    )


def _signed(number: int) -> int:
    return number - (1 << _WORD_BITS) if number >> _WORD_BITS - 1 == 1 else number
