"""Match a signature in ctypes' terms with the IR's, in which the front end has already applied the ABI.

    struct point { double x, y; } middle(struct point, int)      { double, double } @middle(double, double, i32)

Each C value becomes a `Passing`, which names the IR parameters that carry it. A wrapper then makes the very call that
the IR declares, so structs travel rightly on every target without a word here about its registers.
"""

from __future__ import annotations

import ctypes

from bitmill.errors import UnsupportedError
from bitmill.ir import attributes, types
from bitmill.ir.values import C_CONVENTION
from bitmill.runtime.calls import c_types
from bitmill.runtime.calls.c_types import counterpart, derives, letter, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from bitmill.ir.attributes import Attributes
    from bitmill.ir.module import Global
    from bitmill.ir.types import Type

# The kinds of value.
NOTHING, INTEGER, BOOLEAN, REAL, POINTER, STRING, RECORD = [
    "nothing",
    "integer",
    "boolean",
    "real",
    "pointer",
    "string",
    "record",
]

_WORD = 8
_LARGEST_IN_REGISTERS = 16  # bytes, of a struct whose first part is a pointer
_DEEPEST_TYPE = 32
_SPECIAL_REGISTER = attributes.IN_REGISTER | attributes.NEST | attributes.UNSUPPORTED_PASSING
_MARKS = {attributes.ZERO_EXTEND: " zeroext", attributes.SIGN_EXTEND: " signext"}
_IN_MEMORY = {attributes.BY_VALUE: "byval", attributes.STRUCT_RETURN: "sret"}
_plain_signatures: dict[object, Signature] = {}


class Part:
    """One parameter in the IR, or its result."""

    def __init__(self, type: Type, marks: Attributes) -> None:
        self.type, self.flags, self.subject = type, marks.flags, marks.type
        self.text = spelled(type)
        self.offset = 0  # in the struct of which it is a part
        self.alignment = marks.alignment
        self.marks = "".join([text for flag, text in _MARKS.items() if marks.flags & flag])
        for flag, word in _IN_MEMORY.items():
            if marks.flags & flag:
                self.marks += f" {word}({spelled(marks.type)}) align {marks.alignment or marks.type.align}"
        if marks.stack_alignment:
            self.marks += f" alignstack({marks.stack_alignment})"


class Passing:
    """How one C value travels. A struct `in_memory` has one part, its address."""

    def __init__(self, kind: str, ctype: Any, parts: list[Part], in_memory: bool = False) -> None:
        self.kind, self.ctype, self.parts, self.in_memory = kind, ctype, parts, in_memory
        self.size = ctypes.sizeof(ctype) if kind in (INTEGER, RECORD) else 0
        self.is_signed = kind == INTEGER and letter(ctype) in c_types.SIGNED
        self.bits = min(8 * self.size, parts[0].type.bits) if kind == INTEGER else 1  # that carry its value
        self.alignment = 2 * _WORD  # of a struct's copy on the stack
        self.room = self.size  # of that copy, which the parts may overhang
        if kind == RECORD:
            self.alignment = max([self.alignment, ctypes.alignment(ctype), *[p.alignment for p in parts]])
            self.room = max([1, self.size, *[part.offset + part.type.size for part in parts]])
        shape = [kind, self.size, self.is_signed, in_memory, self.alignment]
        self.key = f"{shape}{[part.text + part.marks for part in parts]}"


class Signature:
    """A function's parameters and result. Those with equal `key`s share their compiled code."""

    def __init__(self, function: Global, restype: Any, argtypes: Sequence[Any]) -> None:
        """Raise TypeError if the types do not describe the function."""
        if function.convention != C_CONVENTION:
            raise UnsupportedError("it does not use the C calling convention")
        self.function, self.restype, self.argtypes = function, restype, tuple(argtypes)
        result, *members = function.type.members
        self.parts = [Part(type, function.attributes.param(index)) for index, type in enumerate(members)]
        if any(part.flags & _SPECIAL_REGISTER for part in self.parts):
            raise UnsupportedError("it takes a special register")
        self.returned = Part(result, function.attributes.result)
        self.fixed = len(self.parts)  # how many parts come before the `...` of a variadic function
        hidden = [part for part in self.parts if part.flags & attributes.STRUCT_RETURN]
        self.result = _record(restype, hidden) if hidden else _result(restype, self.returned)
        left = [part for part in self.parts if not part.flags & attributes.STRUCT_RETURN]
        self.parameters = [_parameter(ctype, left) for ctype in self.argtypes]
        if left:
            raise TypeError(f"the IR has more parameters than {len(self.argtypes)} arguments fill")
        keys = [passing.key for passing in [self.result, *self.parameters]]
        self.key = f"{self.returned.text}{keys}{[self.parts.index(part) for part in hidden]}"
        self.ready: tuple[int, Any] | None = None  # the wrapper and its first rules, after a call

    def position(self, parameter: int) -> int:
        """Return the place among the IR's parameters of one that is a scalar."""
        return self.parts.index(self.parameters[parameter].parts[0])


def plain_signature(function: Global) -> Signature:
    """Return the signature that the IR alone gives. Functions that are alike share it, across modules too."""
    listed = function.attributes
    marks = [(each.flags, each.stack_alignment) for each in (listed.result, *listed.params)]
    key = (function.convention, function.type.variadic, *function.type.members, *marks)
    if (signature := _plain_signatures.get(key)) is None:
        signature = _plain_signatures[key] = Signature(function, *plain_types(function))
    return signature


def plain_types(function: Global) -> tuple[Any, list[Any]]:
    """Return the `restype` and `argtypes` that the IR alone gives."""
    result, *parameters = function.type.members
    listed = function.attributes
    restype = None if result is types.VOID else _plain_type(result, listed.result)
    return restype, [_plain_type(type, listed.param(index)) for index, type in enumerate(parameters)]


def spelled(type: Type, depth: int = _DEEPEST_TYPE) -> str:
    """Return a type as IR text that needs no definitions."""
    if type.kind == types.INTEGER_KIND:
        return f"i{type.bits}"
    if type.kind == types.POINTER_KIND:
        return "ptr"
    if type.kind in (types.VOID_KIND, types.FLOAT_KIND):
        return type.name.decode()
    if not depth or not type.sized:
        raise UnsupportedError(f"it has a type without a size, or nested more than {_DEEPEST_TYPE} deep")
    members = ", ".join([spelled(member, depth - 1) for member in type.members])
    if type.kind == types.STRUCT_KIND:
        return f"<{{{members}}}>" if type.packed else f"{{{members}}}"
    return f"<{type.count} x {members}>" if type.kind == types.VECTOR_KIND else f"[{type.count} x {members}]"


def _plain_type(type: Type, marks: Attributes) -> Any:
    if marks.flags & attributes.BY_VALUE:
        raise UnsupportedError("it takes a struct passed by value")
    if marks.flags & attributes.STRUCT_RETURN:
        raise UnsupportedError("it takes a struct returned through memory")
    return counterpart(type, bool(marks.flags & attributes.ZERO_EXTEND))


def _parameter(ctype: Any, left: list[Part]) -> Passing:
    """Take the parts that carry the next argument."""
    if derives(ctype, c_types.RECORDS):
        return _record(ctype, left, takes=True)
    if not hasattr(ctype, "from_param"):
        raise TypeError(f"{name_of(ctype)} is not a ctypes type")
    if not left:
        raise TypeError(f"the IR has no parameter left for {name_of(ctype)}")
    part = left.pop(0)
    if derives(ctype, c_types.DATA):
        return _scalar(ctype, part)
    return _scalar(counterpart(part.type), part)  # the type only converts


def _result(ctype: Any, part: Part) -> Passing:
    if ctype is None:
        return Passing(NOTHING, None, [])
    if derives(ctype, c_types.RECORDS):
        return _record(ctype, [] if part.type is types.VOID else [part])
    if derives(ctype, ctypes.Array) or not callable(ctype):
        raise TypeError(f"{name_of(ctype)} cannot be the type of a result")
    scalar = _scalar(ctype if derives(ctype, c_types.DATA) else ctypes.c_int, part)
    if ctype is ctypes.c_char_p:
        return Passing(STRING, ctype, [part])
    is_number = c_types.SIMPLE in scalar.ctype.__bases__ and letter(scalar.ctype) not in "cuzZO"
    return scalar if is_number or hasattr(ctype, "_enum_") else Passing(RECORD, ctype, [part])


def _scalar(ctype: Any, part: Part) -> Passing:
    code, type = letter(ctype), part.type
    is_word = type is types.PTR or type is types.I64
    if code in c_types.REALS:
        kind, fits = REAL, type.kind == types.FLOAT_KIND
    elif code in c_types.SIGNED or code in c_types.UNSIGNED:
        kind = BOOLEAN if code == "?" else INTEGER
        fits = is_word or (type.kind == types.INTEGER_KIND and type.bits <= 8 * _WORD)
    else:
        kind, fits = POINTER, is_word and (code in c_types.ADDRESSES or derives(ctype, ctypes.Array))
    if not fits or part.flags & attributes.BY_VALUE:
        raise TypeError(f"{name_of(ctype)} does not match the IR's {part.text}{part.marks}")
    return Passing(kind, ctype, [part])


def _record(ctype: Any, left: list[Part], takes: bool = False) -> Passing:
    """Each part starts at the next word, until the last field is covered."""
    left = left if takes else list(left)
    if not derives(ctype, c_types.RECORDS):
        raise TypeError(f"{name_of(ctype)} does not match the struct that the IR returns")
    size = ctypes.sizeof(ctype)
    mismatch = TypeError(f"{name_of(ctype)}, of {size} bytes, does not match the IR")
    if size and left and left[0].flags & (attributes.BY_VALUE | attributes.STRUCT_RETURN):
        if left[0].subject.size == size:
            return Passing(RECORD, ctype, [left.pop(0)], in_memory=True)
        if not left[0].flags & attributes.BY_VALUE or any(c_types.scalars(ctype)):
            raise mismatch
    if takes and left and left[0].type is types.PTR and size > _LARGEST_IN_REGISTERS:
        return Passing(RECORD, ctype, [left.pop(0)], in_memory=True)
    extent = max([offset + length for offset, length, _ in c_types.scalars(ctype)], default=0)
    parts: list[Part] = []
    end = 0
    while end < extent:
        start = end + -end % _WORD
        if not left or start >= size or left[0].flags & attributes.BY_VALUE:
            raise mismatch
        parts.append(left.pop(0))
        parts[-1].offset, end = start, start + parts[-1].type.size
    if end > size + -size % _WORD:
        raise mismatch
    return Passing(RECORD, ctype, parts)
