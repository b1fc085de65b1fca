"""The views of metadata, source locations and attributes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from bitmill.container.codes import signed
from bitmill.container.text import debug_layouts as layouts
from bitmill.container.text.names import Names
from bitmill.container.text.pool import Pool
from bitmill.ir import debug_nodes as di
from bitmill.ir import metadata, types
from bitmill.ir.attributes import Attributes
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.sources import inlining_chain
from bitmill.view.types import Type, decode_name

_REFERENCES = (layouts.NODE, layouts.STRING, layouts.BOUND)


@dataclass(frozen=True)
class Location:
    """A place in the source. Line 0 stands for code that belongs to no line."""

    file: str
    directory: str
    line: int
    column: int
    function: str  # as the source names it
    inlined_at: "Location | None"  # the call that this code has taken the place of

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def location_of(function: Function, location: int) -> Location | None:
    """Return the view of an instruction's location."""
    view = None
    for place in reversed(inlining_chain(function, location)):
        name = decode_name(function.metadata.string(place.subprogram, di.NAME))
        view = Location(
            decode_name(place.file), decode_name(place.directory), place.line, place.column, name, view
        )
    return view


def attributes_of(attributes: Attributes) -> Mapping[str, object]:
    """Return the view of the attributes of one function, result or parameter."""
    listed: dict[bytes, object] = {**(attributes.listed or {}), **attributes.strings}
    return MappingProxyType({decode_name(name): _attribute_value(value) for name, value in listed.items()})


def _attribute_value(value: object) -> object:
    if isinstance(value, types.Type):
        return Type(value)
    return decode_name(value) if isinstance(value, bytes) else value


@cache
def _layouts() -> dict[int, tuple[str, layouts.Layout, list[str]]]:
    names, found = Names(Pool(), 0), {}
    for kind in layouts.kinds():
        if (layout := layouts.layout_of(names.of_spelling(kind), names)) is not None:
            found[layout.code] = (
                kind.decode(),
                layout,
                [names.spelling(name).decode() for name in layout.names],
            )
    return found


@dataclass(frozen=True, repr=False)
class Node:
    """A tuple or a debug node. A part of it is a node, a string, a constant, a number or None."""

    _nodes: metadata.Metadata
    _number: int
    _view_constant: Callable[[Constant], object]

    @property
    def kind(self) -> str:
        """`tuple`, or LLVM's name for a debug node, such as `DIFile`."""
        code = self._nodes.kind(self._number)
        return "tuple" if code == metadata.TUPLE else _layouts()[code][0] if code in _layouts() else "unknown"

    @property
    def operands(self) -> tuple[object, ...]:
        """The members of a tuple, or the numbers of a `DIExpression`."""
        nodes, number = self._nodes, self._number
        if nodes.kind(number) == di.EXPRESSION:
            return tuple(nodes.field(number, position) for position in range(1, nodes.size(number)))
        return tuple(self._view(member) for member in nodes.members(number))

    @property
    def fields(self) -> Mapping[str, object]:
        """The fields of a debug node, by their names in LLVM's text."""
        if self._nodes.kind(self._number) not in _layouts():
            return MappingProxyType({})
        _, layout, names = _layouts()[self._nodes.kind(self._number)]
        positions = range(min(layout.count, self._nodes.size(self._number)))
        return MappingProxyType(
            {
                names[at]: self._field(at, layout.kinds[at])
                for at in positions
                if not names[at].startswith("_")
            }
        )

    def _field(self, position: int, kind: int) -> object:
        nodes, number = self._nodes, self._number
        operand = nodes.field(number, position)
        if kind in _REFERENCES:
            return self._view(nodes.reference(number, position))
        if kind == layouts.SIZE:
            return di.bits_of(nodes, number, position)
        if kind == layouts.SCOPE:
            return self._view(operand)
        if kind == layouts.WIDE:
            return self._enumerator() if nodes.kind(number) == di.ENUMERATOR else None
        return (operand - 1 if operand else None) if kind == layouts.SUCCESSOR else operand

    def _enumerator(self) -> int:
        nodes, number = self._nodes, self._number
        words = [
            int(signed(nodes.field(number, at))) for at in range(di.ENUMERATOR_WORDS, nodes.size(number))
        ]
        value = int.from_bytes(b"".join(word.to_bytes(8, "little", signed=True) for word in words), "little")
        bits = min(max(nodes.field(number, di.ENUMERATOR_BITS), 1), 64 * len(words) + 1)
        value &= (1 << bits) - 1
        is_negative = value >> (bits - 1) and not nodes.field(number, 0) & di.ENUMERATOR_IS_UNSIGNED
        return value - (1 << bits) if is_negative else value

    def _view(self, number: int) -> object:
        kind = self._nodes.kind(number)
        if kind == metadata.STRING:
            return decode_name(self._nodes.text(number))
        if kind == metadata.VALUE:
            return self._view_constant(self._nodes.constant(number))
        return Node(self._nodes, number, self._view_constant) if kind >= 0 else None

    def __repr__(self) -> str:
        return f"<Node !{self._number}: {self.kind}>"
