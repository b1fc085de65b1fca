"""The attributes of functions, calls and parameters that bear on code generation."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir.types import VOID, Type

ZERO_EXTEND: Final = 1 << 0
SIGN_EXTEND: Final = 1 << 1
BY_VALUE: Final = 1 << 2
STRUCT_RETURN: Final = 1 << 3
IN_REGISTER: Final = 1 << 4
NEST: Final = 1 << 5
UNSUPPORTED_PASSING: Final = 1 << 6  # inalloca, preallocated, and Swift's registers
NO_RETURN: Final = 1 << 7
NO_UNWIND: Final = 1 << 8
RETURNS_TWICE: Final = 1 << 9
COLD: Final = 1 << 10
NAKED: Final = 1 << 11
NO_RED_ZONE: Final = 1 << 12
NO_BUILTIN: Final = 1 << 13
NON_LAZY_BIND: Final = 1 << 14
OPTIMIZE_FOR_SIZE: Final = 1 << 15
OPTIMIZE_NONE: Final = 1 << 16
STACK_PROTECT: Final = 1 << 17
STACK_PROTECT_STRONG: Final = 1 << 18
STACK_PROTECT_REQUIRED: Final = 1 << 19
NO_JUMP_TABLES: Final = 1 << 20
NO_CF_CHECK: Final = 1 << 21
NO_IMPLICIT_FLOAT: Final = 1 << 22
STRICT_FP: Final = 1 << 23
NO_MERGE: Final = 1 << 28
# Set by legalisation on each part of an argument that the ABI places as one unit, such as the
# halves of an i128 or the members of an array.
GROUPED: Final = 1 << 24
GROUP_END: Final = 1 << 25
PART: Final = 1 << 29  # under `preserve_none`: of an argument whose type is not legal
DUPLICATE: Final = 1 << 30  # under `ms_abi`: the bits of the float before it, for a variadic callee
# Set by the reader where `strings` asks for more code.
PROFILED: Final = 1 << 26  # calls on entry and on exit
INSTRUMENTED: Final = 1 << 27  # before the prologue, or after the epilogue


@final
@mypyc_attr(acyclic=True)
class Attributes:
    """The attributes of one function, result or parameter."""

    def __init__(self, flags: i64 = 0) -> None:
        self.flags = flags
        self.alignment: i64 = 0  # in bytes, or 0; for a group, that of the original type
        self.stack_alignment: i64 = 0
        self.type: Type = VOID  # of byval, sret or elementtype
        self.strings: dict[bytes, bytes] = {}
        self.unsupported = ""  # the first of them that bitmill refuses
        self.listed: dict[bytes, object] | None = None  # all but the strings, if the reader is tolerant

    def merged(self, other: "Attributes") -> "Attributes":
        """Return these attributes together with others, which prevail."""
        both = Attributes(self.flags | other.flags)
        both.alignment = other.alignment or self.alignment
        both.stack_alignment = other.stack_alignment or self.stack_alignment
        both.type = self.type if other.type is VOID else other.type
        both.strings = {**self.strings, **other.strings}
        both.unsupported = self.unsupported or other.unsupported
        if self.listed is not None and other.listed is not None:
            both.listed = {**self.listed, **other.listed}
        return both


NO_ATTRIBUTES: Final = Attributes()


@final
@mypyc_attr(acyclic=True)
class AttributeList:
    """The attributes of a function or a call. Lists are shared, so never change one."""

    def __init__(self, function: Attributes, result: Attributes, params: list[Attributes]) -> None:
        self.function = function
        self.result = result
        self.params = params

    def param(self, position: i64) -> Attributes:
        """Return the attributes of one parameter."""
        return self.params[position] if position < len(self.params) else NO_ATTRIBUTES


EMPTY_LIST: Final = AttributeList(NO_ATTRIBUTES, NO_ATTRIBUTES, [])
