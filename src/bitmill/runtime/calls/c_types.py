"""Questions about ctypes types, which are the terms of every signature and variable."""

from __future__ import annotations

import ctypes

from bitmill.errors import UnsupportedError
from bitmill.ir import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from bitmill.ir.types import Type

DATA: Any = ctypes.c_int.__mro__[-2]  # the base of all ctypes data
SIMPLE: Any = ctypes._SimpleCData
POINTER: Any = ctypes._Pointer
FUNCTION: Any = ctypes._CFuncPtr  # type: ignore[attr-defined]
RECORDS = (ctypes.Structure, ctypes.Union)
KEEPS_GIL = 4  # among the flags of a `PYFUNCTYPE`
PADDING = "_padding_"  # starts the name of a field that holds nothing

# The letters of the `struct` module, which ctypes, NumPy and the buffer protocol share.
SIGNED, UNSIGNED, REALS, ADDRESSES = "bhilq", "BHILQ?cu", "efdg", "PzZO"

INTEGERS: dict[int, tuple[Any, Any]] = {  # by bits: signed, unsigned
    1: (ctypes.c_bool, ctypes.c_bool),
    8: (ctypes.c_int8, ctypes.c_uint8),
    16: (ctypes.c_int16, ctypes.c_uint16),
    32: (ctypes.c_int32, ctypes.c_uint32),
    64: (ctypes.c_int64, ctypes.c_uint64),
}
_SCALARS: dict[Type, Any] = {
    types.PTR: ctypes.c_void_p,
    types.FLOAT: ctypes.c_float,
    types.DOUBLE: ctypes.c_double,
    types.X86_FP80: ctypes.c_longdouble,
}


def counterpart(type: Type, is_unsigned: bool = False) -> Any:
    """Return the ctypes type of an IR scalar, or refuse."""
    if type.kind == types.INTEGER_KIND and type.bits in INTEGERS:
        return INTEGERS[type.bits][is_unsigned]
    if type in _SCALARS:
        return _SCALARS[type]
    kinds = {
        types.INTEGER_KIND: f"i{type.bits}",
        types.FLOAT_KIND: type.name.decode(errors="replace"),
        types.VECTOR_KIND: "a vector",
    }
    raise UnsupportedError(f"ctypes has no safe counterpart of {kinds.get(type.kind, 'an aggregate')}")


def derives(ctype: Any, base: Any) -> bool:
    """As `issubclass`, for a value that need not be a class."""
    return isinstance(ctype, type) and issubclass(ctype, base)


def letter(ctype: Any) -> str:
    """Return the letter of a scalar type, which is `P` for any typed pointer. An aggregate has `V`, as in NumPy."""
    if derives(ctype, SIMPLE):
        return str(ctype._type_)
    return "P" if derives(ctype, (POINTER, FUNCTION)) else "V"


def innermost(ctype: Any) -> Any:
    """Return the type of the elements of an array of any rank, or else the type itself."""
    while derives(ctype, ctypes.Array):
        ctype = ctype._type_
    return ctype


def scalars(ctype: Any) -> Iterator[tuple[int, int, Any]]:
    """Yield the offset, size and type of each scalar in a type. A bit field counts as its first byte."""
    pending = [(0, ctype)]
    while pending:
        start, ctype = pending.pop()
        if derives(ctype, ctypes.Array):
            step = ctypes.sizeof(ctype._type_)
            pending += [(start + index * step, ctype._type_) for index in range(ctype._length_)]
        elif derives(ctype, RECORDS):
            for owner in ctype.__mro__:
                for name, member, *width in vars(owner).get("_fields_", ()):
                    if name.startswith(PADDING):
                        continue
                    if width:
                        yield start + getattr(owner, name).offset, 1, member
                    else:
                        pending.append((start + getattr(owner, name).offset, member))
        else:
            yield start, ctypes.sizeof(ctype), ctype


def name_of(ctype: Any) -> str:
    """Return a type's name for a message."""
    return str(getattr(ctype, "__name__", ctype))
