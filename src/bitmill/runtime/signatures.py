"""Map IR types to ctypes, where a call through ctypes is sure to follow the same convention."""

import ctypes
import operator
from typing import Any

from bitmill.errors import UnsupportedError
from bitmill.ir import attributes, types
from bitmill.ir.attributes import Attributes
from bitmill.ir.module import Global
from bitmill.ir.types import Type
from bitmill.ir.values import C_CONVENTION

_INTEGERS: dict[int, tuple[Any, Any]] = {  # signed, unsigned
    1: (ctypes.c_bool, ctypes.c_bool),
    8: (ctypes.c_int8, ctypes.c_uint8),
    16: (ctypes.c_int16, ctypes.c_uint16),
    32: (ctypes.c_int32, ctypes.c_uint32),
    64: (ctypes.c_int64, ctypes.c_uint64),
}
_SPECIAL_PASSING = {
    attributes.BY_VALUE: "a struct passed by value",
    attributes.STRUCT_RETURN: "a struct returned through memory",
    attributes.IN_REGISTER | attributes.NEST | attributes.UNSUPPORTED_PASSING: "a special register",
}
_CTYPES_VALUE = ctypes.c_int.__mro__[-2]  # the base of all ctypes data


class Pointer:
    """A pointer parameter: None, an address, bytes, a ctypes object, or a contiguous buffer such as an array."""

    def from_param(self, value: Any) -> Any:
        """Convert an argument, without copying it."""
        if isinstance(value, str):
            raise TypeError("pass bytes, not str")
        if isinstance(value, (ctypes.Structure, ctypes.Union)):
            return ctypes.byref(value)
        try:
            return ctypes.c_void_p.from_param(value)
        except TypeError:
            if isinstance(value, _CTYPES_VALUE):
                return ctypes.byref(value)  # type: ignore[arg-type]
        view = memoryview(value)
        if view.ndim == 0 and view.readonly:
            raise TypeError("a scalar is not a pointer")
        if not view.c_contiguous:
            raise TypeError("the array is not C-contiguous")
        if not view.readonly:
            return (ctypes.c_char * view.nbytes).from_buffer(view)
        if not hasattr(value, "__array_interface__"):
            raise TypeError("a read-only buffer must be bytes or an array")
        return ctypes.c_void_p(value.__array_interface__["data"][0])


class Integer:
    """An integer parameter. IR has no signs, so it takes either reading of its bits, and nothing wider."""

    def __init__(self, bits: int, ctype: Any) -> None:
        self._bits = bits
        self._ctype = ctype

    def from_param(self, value: Any) -> Any:
        """Convert an argument."""
        number = operator.index(getattr(value, "value", value))
        if not -(1 << self._bits - 1) <= number < 1 << self._bits:
            raise OverflowError(f"{number} does not fit in {self._bits} bits")
        return self._ctype(number)


def signature(function: Global) -> tuple[Any, list[Any]]:
    """Return a function's `restype` and `argtypes`."""
    if function.convention != C_CONVENTION:
        raise UnsupportedError("it does not use the C calling convention")
    result, *parameters = function.type.members
    listed = function.attributes
    restype = None if result is types.VOID else _scalar(result, listed.result)
    return restype, [_parameter(type, listed.param(index)) for index, type in enumerate(parameters)]


def variable_type(type: Type) -> Any:
    """Return the ctypes type of a variable. Whatever has no exact counterpart is an array of bytes."""
    counts = []
    while type.kind == types.ARRAY_KIND:
        counts.append(type.count)
        type = type.element
    try:
        ctype = _scalar(type, attributes.NO_ATTRIBUTES)
    except UnsupportedError:
        ctype = ctypes.c_uint8 * type.size
    for count in reversed(counts):
        ctype = ctype * count
    return ctype


def _parameter(type: Type, marks: Attributes) -> Any:
    for flags, description in _SPECIAL_PASSING.items():
        if marks.flags & flags:
            raise UnsupportedError(f"it takes {description}")
    ctype = _scalar(type, marks)
    if type is types.PTR:
        return Pointer()
    return Integer(type.bits, ctype) if type.kind == types.INTEGER_KIND else ctype


def _scalar(type: Type, marks: Attributes) -> Any:
    if type.kind == types.INTEGER_KIND and type.bits in _INTEGERS:
        return _INTEGERS[type.bits][bool(marks.flags & attributes.ZERO_EXTEND)]
    if type is types.PTR:
        return ctypes.c_void_p
    if type is types.FLOAT:
        return ctypes.c_float
    if type is types.DOUBLE:
        return ctypes.c_double
    if type is types.X86_FP80:
        return ctypes.c_longdouble
    kinds = {
        types.INTEGER_KIND: f"i{type.bits}",
        types.FLOAT_KIND: type.name.decode(),
        types.VECTOR_KIND: "a vector",
    }
    raise UnsupportedError(f"ctypes has no safe counterpart of {kinds.get(type.kind, 'an aggregate')}")
