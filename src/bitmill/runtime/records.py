"""Make ctypes classes for C structs, unions and enums, with exactly the layout that debug information states.

ctypes lays bit fields out by rules of its own, so here they are properties over plain bytes.
"""

from __future__ import annotations

import ctypes
from enum import IntEnum

from bitmill.runtime.calls import c_types
from bitmill.runtime.calls.c_types import PADDING, derives, letter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Member:
    """A field, at an offset in bits. Only a bit field has a `width`, and only a nameless struct or union no name."""

    def __init__(self, name: str, ctype: Any, offset: int, width: int = 0) -> None:
        self.name, self.ctype, self.offset, self.width = name, ctype, offset, width


class _Record:
    """Takes its fields in order or by name, as C's initialisers do."""

    __slots__ = ()
    _order_: tuple[str, ...] = ()

    def __init__(self, *values: Any, **named: Any) -> None:
        if len(values) > len(self._order_):
            raise TypeError(f"{type(self).__name__} has {len(self._order_)} fields, not {len(values)}")
        for name, value in (*zip(self._order_, values, strict=False), *named.items()):
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        fields = ", ".join([f"{name}={_shown(self, name)}" for name in self._order_])
        return f"{type(self).__name__}({fields})"


class _BitField:
    def __init__(self, member: Member, start: int = 0) -> None:
        self.member = Member(member.name, member.ctype, start + member.offset, member.width)
        self.first, self.shift = divmod(self.member.offset, 8)
        self.bytes = ctypes.c_uint8 * ((self.shift + member.width + 7) // 8)
        self.mask = (1 << member.width) - 1

    def __get__(self, record: Any, owner: object = None) -> Any:
        if record is None:
            return self
        number = (
            int.from_bytes(self.bytes.from_buffer_copy(record, self.first), "little") >> self.shift
            & self.mask
        )
        if letter(self.member.ctype) in c_types.SIGNED and number > self.mask >> 1:
            return number - self.mask - 1
        return bool(number) if self.member.ctype is ctypes.c_bool else number

    def __set__(self, record: Any, number: int) -> None:
        memory = self.bytes.from_buffer(record, self.first)
        others = int.from_bytes(memory, "little") & ~(self.mask << self.shift)
        memory[:] = list((others | (number & self.mask) << self.shift).to_bytes(len(memory), "little"))


def new_record(name: str, is_union: bool) -> Any:
    """Return a class without fields yet, to which there may already be pointers."""
    base: Any = ctypes.Union if is_union else ctypes.Structure
    return type(base)(name, (_Record, base), {})


def complete(record: Any, members: list[Member], size: int) -> None:
    """Give a class its fields. Those that overlap an earlier one, or lie beyond the end, are left out."""
    members = [member for member in members if _end(member) <= size]
    whole = [member for member in members if not member.width]
    alignments = [ctypes.alignment(member.ctype) for member in whole]
    is_packed = any(
        size % each or member.offset // 8 % each for member, each in zip(whole, alignments, strict=True)
    )
    fields = _fields(members, size, derives(record, ctypes.Union))
    if is_packed:
        record._pack_, record._layout_ = 1, "ms"
    record._anonymous_ = [name for name, _ in fields if name.startswith("_part_")]
    record._fields_ = fields
    for member in members:
        if member.width and member.name:
            setattr(record, member.name, _BitField(member))
        elif not member.name:
            for name, inner in vars(member.ctype).items():
                if isinstance(inner, _BitField):
                    setattr(record, name, _BitField(inner.member, member.offset))
    names = [member.name or f"_part_{members.index(member)}" for member in members]
    record._order_ = tuple(name for name in names if hasattr(record, name))


def new_enum(name: str, base: Any, values: dict[str, int]) -> Any:
    """Return an integer type whose `_enum_` has the names. `named` gives the member of a value that has one."""
    usable = {key: value for key, value in values.items() if not key.startswith("_") and key != "mro"}
    members: Any = IntEnum(name, usable)  # type: ignore[misc]
    by_value = {int(member): member for member in members}
    named = staticmethod(lambda number: by_value.get(number, number))
    return type(base)(name, (base,), {"_enum_": members, "named": named})


def _fields(members: list[Member], size: int, is_union: bool) -> list[tuple[str, Any]]:
    fields: list[tuple[str, Any]] = []
    end = 0
    for index, member in sorted(enumerate(members), key=lambda pair: pair[1].offset):
        start = member.offset // 8
        if is_union and (member.width or not start):
            start = 0
        elif member.width and _end(member) > end:
            start = max(start, end)
        elif start < end or is_union:
            continue
        if start > end:
            fields.append((f"{PADDING}{index}", ctypes.c_uint8 * (start - end)))
        if member.width:
            fields.append((f"_bits_{index}", ctypes.c_uint8 * (_end(member) - start)))
        else:
            fields.append((member.name or f"_part_{index}", member.ctype))
        end = max(end, _end(member))
    if size > end:
        fields.append((PADDING, ctypes.c_uint8 * (size if is_union else size - end)))
    return fields


def _end(member: Member) -> int:
    return (member.offset + (member.width or 8 * ctypes.sizeof(member.ctype)) + 7) // 8


def _shown(record: Any, name: str) -> str:
    """A pointer is never followed: it may be stale, or share a union with something else."""
    ctype = dict(record._fields_).get(name)
    if letter(ctype) not in c_types.ADDRESSES:
        return repr(getattr(record, name))
    return hex(ctypes.c_size_t.from_buffer_copy(record, getattr(type(record), name).offset).value)
