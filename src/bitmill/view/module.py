"""The view of a module."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Self

from bitmill.errors import printable
from bitmill.stream.opening import chosen_input, open_source
from bitmill.stream.source import Input
from bitmill.view.loader import Loader
from bitmill.view.types import decode_name
from bitmill.view.values import Context, Function, Global

if TYPE_CHECKING:
    from bitmill.view.metadata import Node


def open(source: "Input | None" = None, *, text: object = None) -> "Module":
    """Read the header and the names of a module, for any target. Bodies are read on demand.

    source: a path, `-`, an http(s) URL, bytes or a binary file object.
    text: textual IR, in place of a source.
    """
    loader = Loader(open_source(chosen_input(source, text)))
    loader.read_names()
    return Module(loader)


class Module:
    """A module. It holds its source open until it is closed or collected."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._module = loader.module
        self._context = Context(loader)
        symbols = self._context.globals
        self._functions = {symbol.name: symbol for symbol in symbols if isinstance(symbol, Function)}
        self._globals = {symbol.name: symbol for symbol in symbols if not isinstance(symbol, Function)}

    @property
    def functions(self) -> Mapping[str, Function]:
        """The functions by name, declarations included, in the module's order."""
        return MappingProxyType(self._functions)

    @property
    def globals(self) -> Mapping[str, Global]:
        """The variables, aliases and ifuncs by name."""
        return MappingProxyType(self._globals)

    @property
    def triple(self) -> str:
        """The target."""
        return decode_name(self._module.triple)

    @property
    def data_layout(self) -> str:
        """The data layout string."""
        return decode_name(self._module.data_layout)

    @property
    def producer(self) -> str:
        """What wrote the bitcode."""
        return decode_name(self._module.producer)

    @property
    def source_name(self) -> str:
        """The name of the source file."""
        return decode_name(self._module.source_name)

    @property
    def assembly(self) -> str:
        """The module-level assembly."""
        return decode_name(self._module.assembly)

    @property
    def metadata(self) -> Mapping[str, tuple["Node", ...]]:
        """The named metadata. This reads the whole input."""
        from bitmill.view.metadata import Node

        module, constant = self._loader.detailed().module, self._context.constant
        return MappingProxyType(
            {
                decode_name(name): tuple(Node(module.metadata, node, constant) for node in nodes)
                for name, nodes in module.named_metadata.items()
            }
        )

    def close(self) -> None:
        """Let go of the source. What has been read stays usable."""
        self._loader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        name, triple = printable(self._module.source_name), printable(self._module.triple)
        return (
            f"<Module '{name}' for {triple}: {len(self._functions)} functions, {len(self._globals)} globals>"
        )
