"""The variables of a loaded module, as ctypes objects."""

from __future__ import annotations

import ctypes

from bitmill.errors import UnsupportedError
from bitmill.ir import types
from bitmill.runtime.calls.arguments import ReadOnly
from bitmill.runtime.calls.c_types import DATA, RECORDS, counterpart, derives
from bitmill.runtime.calls.generated import refuse_writable_buffers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bitmill.ir.types import Type
    from bitmill.runtime.cache.scope import Scope
    from bitmill.runtime.loader import Unit

_DEEPEST_ARRAY = 64


class _Variable:
    """Refuses an assignment that would only add an attribute, such as to the `value` of an array of numbers."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        if not hasattr(type(self), name):
            advice = ": assign to its elements" if isinstance(self, ctypes.Array) else ""
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}{advice}")
        super().__setattr__(name, value)


class _Constant(ReadOnly):
    """Refuses to be written, as do its parts."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a constant cannot be changed")

    def __setitem__(self, index: object, value: object) -> None:
        raise TypeError("a constant cannot be changed")

    def __getitem__(self, index: object) -> Any:
        item = super().__getitem__(index)  # type: ignore[misc]
        return [_part(self, each) for each in item] if isinstance(item, list) else _part(self, item)

    def __getattribute__(self, name: str) -> Any:
        return _part(self, super().__getattribute__(name))


def variable(ctype: Any, address: int, is_constant: bool, unit: Unit) -> Any:
    """Return the object at an address. While it or any part of it lives, so does the unit's memory."""
    found = (_constant_type(ctype, unit.scope) if is_constant else _variable_type(ctype)).from_address(
        address
    )
    vars(found)["_view_"] = unit.view()
    return found


def plain_type(type: Type, depth: int = _DEEPEST_ARRAY) -> Any:
    """Return the ctypes type that the IR alone gives. Whatever has no exact counterpart is an array of bytes."""
    if depth and type.kind == types.ARRAY_KIND:
        return plain_type(type.element, depth - 1) * type.count
    is_literal = depth and type.kind == types.STRUCT_KIND and type.packed and not type.name and type.members
    if is_literal and (array := _joined(type, [plain_type(member, depth - 1) for member in type.members])):
        return array
    try:
        return counterpart(type)
    except UnsupportedError:
        return ctypes.c_uint8 * type.size


def _joined(type: Type, members: list[Any]) -> Any:
    """Return the array that clang has written as a packed struct, to keep the zeros at its end apart, or None.

    <{ i32, i32, [98 x i32] }>    <{ [10 x i32], [90 x i32] }>    <{ <{ i32, [19 x i32] }>, [20 x i32] }>
    """
    *first, last = members
    if [member.kind for member in type.members] == [types.ARRAY_KIND] * 2 and first[0]._type_ is last._type_:
        return last._type_ * (first[0]._length_ + last._length_)
    if len(set(type.members)) > 1 and all(member is last for member in first):
        return last * len(members)
    if first and derives(last, ctypes.Array) and all(member is last._type_ for member in first):
        return last._type_ * (len(first) + last._length_)
    return None


def _constant_type(ctype: Any, scope: Scope | None = None) -> Any:
    if "_constant_" not in vars(ctype):
        constant = _subclass(ctype, _Constant)
        refuse_writable_buffers(constant, scope)
        ctype._constant_ = constant
    return ctype._constant_


def _variable_type(ctype: Any) -> Any:
    """A struct has its own class already, which must stay the same to be passed by value."""
    if derives(ctype, RECORDS):
        return ctype
    if "_variable_" not in vars(ctype):
        ctype._variable_ = _subclass(ctype, _Variable)
    return ctype._variable_


def _subclass(ctype: Any, mixin: type) -> Any:
    """ctypes does not let a function pointer type inherit its signature."""
    names = ("_flags_", "_restype_", "_argtypes_")
    kept = {name: getattr(ctype, name) for name in names if hasattr(ctype, name)}
    return type(ctype)(ctype.__name__, (mixin, ctype), kept)


def _part(whole: Any, value: Any) -> Any:
    if not isinstance(value, DATA):
        return value
    address = ctypes.addressof(value)
    if not 0 <= address - ctypes.addressof(whole) < ctypes.sizeof(whole):
        return value  # it is only pointed to
    part = _constant_type(type(value)).from_address(address)
    vars(part)["_view_"] = whole
    return part
