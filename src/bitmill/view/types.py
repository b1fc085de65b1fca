"""The view of a type."""

from typing import Final, final

from bitmill.ir import types as ir
from bitmill.ir.text import type_text

_KINDS: Final = ("void", "integer", "pointer", "float", "vector", "array", "struct", "function", "opaque")


def decode_name(name: bytes) -> str:
    """Return a name as text. Bytes that are not UTF-8 survive as `os.fsdecode` keeps them."""
    return name.decode("utf-8", "surrogateescape")


@final
class Type:
    """A type. `str` writes it as LLVM does."""

    def __init__(self, type: ir.Type) -> None:
        self._type = type

    @property
    def kind(self) -> str:
        """One of void, integer, pointer, float, vector, array, struct, function and opaque."""
        return _KINDS[self._type.kind]

    @property
    def name(self) -> str:
        """The name of a float or a named struct, or else an empty string."""
        return decode_name(self._type.name)

    @property
    def bits(self) -> int:
        """The width of an integer, a float, or a vector of them."""
        return self._type.bits

    @property
    def count(self) -> int:
        """The number of elements of a vector or an array."""
        return self._type.count

    @property
    def members(self) -> tuple["Type", ...]:
        """The element; a struct's fields; or a function's result and then its parameters."""
        return tuple([Type(member) for member in self._type.members])

    @property
    def size(self) -> int | None:
        """The bytes between two of them in an array, or None if it cannot be stored."""
        return self._type.size if self._type.sized and self._type.kind != ir.FUNCTION_KIND else None

    @property
    def alignment(self) -> int | None:
        """The alignment that the data layout gives it, in bytes."""
        return None if self.size is None else self._type.align

    @property
    def offsets(self) -> tuple[int, ...]:
        """Where each field of a struct starts, in bytes."""
        return tuple(self._type.offsets) if self._type.kind == ir.STRUCT_KIND and self._type.sized else ()

    @property
    def variadic(self) -> bool:
        """Whether a function takes further arguments."""
        return self._type.variadic

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and other._type is self._type

    def __hash__(self) -> int:
        return id(self._type)

    def __str__(self) -> str:
        return type_text(self._type)

    def __repr__(self) -> str:
        return f"<Type {self}>"
