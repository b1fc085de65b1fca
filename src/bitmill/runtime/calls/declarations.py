"""Declare a function in IR from its C types, as a front end would: for function pointers, and for a `...`."""

from __future__ import annotations

import ctypes

from bitmill.ir import attributes, types
from bitmill.ir.attributes import NO_ATTRIBUTES, AttributeList, Attributes
from bitmill.ir.module import FUNCTION, Global
from bitmill.ir.types import Type
from bitmill.runtime.calls import c_types
from bitmill.runtime.calls.c_types import derives, letter
from bitmill.support.tables import NONE
from bitmill.targets.choice import host_descriptor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from bitmill.targets.descriptor import RecordConvention

_INTEGERS = {1: types.I8, 2: types.I16, 4: types.I32, 8: types.I64}
_LARGEST_IN_REGISTERS = 64  # bytes: four of the widest floats


def declared(restype: Any, argtypes: Sequence[Any], convention: RecordConvention | None = None) -> Global:
    """Return a function of these types, by default for this machine."""
    convention = convention or host_descriptor().record_convention()
    function = _function([types.VOID], NO_ATTRIBUTES, [])
    if derives(restype, c_types.RECORDS):
        record = _flattened(restype, convention)
        if (result := convention.result(record)) is not None:
            function = _function([result], NO_ATTRIBUTES, [])
        else:
            function = _function(
                [types.VOID, types.PTR], NO_ATTRIBUTES, [_at(record, attributes.STRUCT_RETURN)]
            )
    elif restype is not None:
        function = _function([_scalar(restype, convention)], _extension(restype), [])
    return extended(function, argtypes, convention)


def extended(function: Global, argtypes: Sequence[Any], convention: RecordConvention | None = None) -> Global:
    """Return a function with more parameters."""
    convention = convention or host_descriptor().record_convention()
    members = list(function.type.members)
    marks = [function.attributes.param(index) for index in range(len(members) - 1)]
    for ctype in argtypes:
        if not derives(ctype, c_types.RECORDS):
            members.append(_scalar(ctype, convention))
            marks.append(_extension(ctype))
            continue
        record = _flattened(ctype, convention)
        before = [
            type
            for type, mark in zip(members[1:], marks, strict=True)
            if not mark.flags & attributes.BY_VALUE
        ]
        parts = convention.parameter(record, before)
        members += [types.PTR] if parts is None else parts
        if parts is None and convention.copies_to_stack:
            marks.append(_at(record, attributes.BY_VALUE))
        marks += [NO_ATTRIBUTES] * (len(members) - 1 - len(marks))
    longer = _function(members, function.attributes.result, marks)
    longer.type.variadic = function.type.variadic
    return longer


def _function(members: list[Type], result: Attributes, marks: list[Attributes]) -> Global:
    function = Global(NONE, FUNCTION, Type(types.FUNCTION_KIND, 0, 0, 1))
    function.type.members = members
    function.attributes = AttributeList(NO_ATTRIBUTES, result, marks)
    return function


def _scalar(ctype: Any, convention: RecordConvention) -> Type:
    code = letter(ctype)
    if code in c_types.REALS:
        return {"f": types.FLOAT, "d": types.DOUBLE}.get(code, convention.long_double)
    return _INTEGERS[ctypes.sizeof(ctype)] if code in c_types.SIGNED + c_types.UNSIGNED else types.PTR


def _extension(ctype: Any) -> Attributes:
    if letter(ctype) in "bh":
        return Attributes(attributes.SIGN_EXTEND)
    return Attributes(attributes.ZERO_EXTEND) if letter(ctype) in "?BH" else NO_ATTRIBUTES


def _flattened(ctype: Any, convention: RecordConvention) -> Type:
    """Return a struct type whose members are all the scalars within, unless it is far too large for registers."""
    size = ctypes.sizeof(ctype)
    scalars = list(c_types.scalars(ctype)) if size <= _LARGEST_IN_REGISTERS else []
    members = [types.I8 if length == 1 else _scalar(member, convention) for _, length, member in scalars]
    return convention.record(size, ctypes.alignment(ctype), members, [offset for offset, _, _ in scalars])


def _at(record: Type, flag: int) -> Attributes:
    marks = Attributes(flag)
    marks.type = Type(types.ARRAY_KIND, 0, record.size, 1)
    marks.type.members, marks.type.count = [types.I8], record.size
    marks.alignment = max(record.align, types.PTR.size if flag == attributes.BY_VALUE else 1)
    return marks
