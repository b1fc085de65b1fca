"""Open a compiled module in this process."""

from __future__ import annotations

import ctypes
import os

from bitmill.codegen.binding import SHARED_LIBRARY
from bitmill.errors import UnsupportedError, printable
from bitmill.pipeline.options import Options
from bitmill.runtime.cache.lookup import Lookup
from bitmill.runtime.calls import arguments, c_types
from bitmill.runtime.calls.function import Function
from bitmill.runtime.calls.generated import hasten_attributes
from bitmill.runtime.dynamic_loader import require_room
from bitmill.runtime.imports import Imports
from bitmill.runtime.interface import Interface
from bitmill.runtime.loader import Unit, require_imports
from bitmill.runtime.outline import IS_CONSTANT, IS_FUNCTION, Outline, outline_of
from bitmill.stream.opening import chosen_sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any, Self

    from bitmill.link.linker import Linker
    from bitmill.link.room import Room
    from bitmill.pipeline.driver import Sources
    from bitmill.pipeline.store import BodyStore
    from bitmill.runtime.cache.scope import Scope
    from bitmill.runtime.linked import Linked
    from bitmill.stream.source import Input


class UncallableError(UnsupportedError, AttributeError):
    """Python cannot call a function with this signature. `hasattr` takes that for a no."""


class Library:
    """A loaded module. `lib.name` and `lib["name"]` give a function, or a variable as a ctypes object.

    It stays in the process until it is closed.
    """

    # Mangled names cannot hide an export.
    __slots__ = ("__attributes", "__dict__", "__last_name", "__last_value", "__weakref__")
    __attributes: dict[str, Function]
    __interface: Interface
    __unit: Unit
    __functions: dict[str, Function]

    def __init__(self, interface: Interface, unit: Unit) -> None:
        object.__setattr__(self, "_Library__attributes", {})
        vars(self).update(_Library__interface=interface, _Library__unit=unit, _Library__functions={})
        for name in interface.given:
            if name in self and interface.exports[name][0] & IS_FUNCTION:
                self[name]  # a wrong signature is an error now

    def __getitem__(self, name: str) -> Any:
        if name in self.__functions:
            return self.__functions[name]
        interface = self.__interface
        if name not in interface.exports:
            return interface.named_type(name)
        (flags, _, _), address = interface.exports[name], self.address_of(name)
        if not flags & IS_FUNCTION:
            from bitmill.runtime.variables import variable

            return variable(interface.variable_type(name), address, bool(flags & IS_CONSTANT), self.__unit)
        try:
            signature = interface.signature(name)
        except UnsupportedError as error:
            raise UncallableError(f"cannot call {printable(os.fsencode(name))}: {error}") from None
        function = Function(name, address, self.__unit, signature, lambda at: interface.writes(name, at))
        return self.__functions.setdefault(name, function)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_Library__") or name not in self.__interface.exports:
            raise AttributeError(f"the module exports nothing named {name!r}")
        found = self[name]
        if name in self.__functions:
            self.__attributes[name] = found
            hasten_attributes(Library, self.__unit.scope)
        return found

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{name} cannot be replaced: assign to a variable's value, elements or fields")

    def __contains__(self, name: str) -> bool:
        return name in self.__interface.exports

    def __iter__(self) -> Iterator[str]:
        return iter(self.__interface.exports)

    def __dir__(self) -> list[str]:
        return list(self.__interface.exports)

    def __repr__(self) -> str:
        state = "closed " if self.__unit.is_closed else ""
        return f"<{state}bitmill library with {len(self.__interface.exports)} exports>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.__close()

    @property
    def close(self) -> Any:
        """`close()` runs the destructors and unloads, once no other library uses this one. An export of this name wins."""
        return self["close"] if "close" in self.__interface.exports else self.__close

    def address_of(self, name: str) -> int:
        """Return the address of any export, whatever its type. A thread-local's is the calling thread's."""
        if name not in self.__interface.exports:
            raise KeyError(name)
        self.__unit.require_open(name)
        return self.__unit.address(os.fsencode(name))

    def __close(self) -> None:
        """Look-ups raise from now on, though they have been remembered."""
        self.__functions.clear()
        self.__attributes.clear()
        for slot in ("_Library__last_name", "_Library__last_value"):
            object.__setattr__(self, slot, None)
        self.__unit.close()

    def __offer(self, imports: Imports) -> None:
        imports.offer_unit(self.__unit, self.__interface.exports)


def load(
    source: Sources | None = None,
    *,
    text: object = None,
    symbols: Mapping[str, Any] | None = None,
    libraries: Sequence[str | os.PathLike[str] | Library] = (),
    signatures: Mapping[str, Any] | None = None,
    debug: bool = False,
    cache: bool = True,
    lazy: bool = False,
    jobs: int | None = None,
    sha256: str | None = None,
    shrink_wrap: str = "separate",
    verify: bool = False,
    trace: str = "",
    cpu: str = "native",
) -> Library:
    """Compile a module, open it in this process and run its constructors. The other options are those of `compile`.

    symbols: imports by name: addresses, ctypes or cffi objects, loaded functions and Python callables.
    libraries: shared libraries and earlier `Library` objects, for the other imports.
    signatures: ctypes types by name, such as a `CFUNCTYPE`, for what the IR does not say.
    debug: write the module's debug information, for gdb and other tools.
    cache: look for the compiled module in the user's cache, and keep it there.
    lazy: compile each function when it is first called. One that cannot be compiled then ends the process.
    jobs: as for `compile`. The default is 1, or with `lazy`, 0.

    This runs native code with all the process's rights. Plain HTTP beyond loopback needs `sha256`.
    """
    if isinstance(libraries, (str, Library)):
        raise TypeError("libraries must be a list")
    options = Options(SHARED_LIBRARY, shrink_wrap, verify, trace, debug, cpu)
    lookup = Lookup(chosen_sources(source, text), options, sha256, cache)
    require_room()
    loading = _Loading(lookup, symbols or {}, libraries, signatures or {})
    try:
        make = loading.make_lazily if lazy else loading.make
        processes = jobs if jobs is not None else 0 if lazy else 1
        linked = lookup.result(loading.find, lambda sources: make(sources, processes), is_eager=not lazy)
        loading.unit.load(linked, loading.imports.elsewhere, debug)
        return Library(loading.interface, loading.unit)
    except BaseException:
        loading.unit.close()
        raise


class _Loading:
    """The two ways to a linked library. Either sets `interface` and `imports` on its way.

    The cache holds a module's outline, and a library for each way in which its imports have been supplied.
    """

    interface: Interface
    imports: Imports

    def __init__(
        self,
        lookup: Lookup,
        symbols: Mapping[str, Any],
        libraries: Sequence[str | os.PathLike[str] | Library],
        signatures: Mapping[str, Any],
    ) -> None:
        self.unit = Unit()
        self._lookup, self._symbols, self._libraries, self._signatures = (
            lookup,
            symbols,
            libraries,
            signatures,
        )

    def find(self, scope: Scope) -> Linked | None:
        """Take it from the cache."""
        self.unit.scope = scope
        if (entry := scope.get("outline")) is None:
            return None
        outline, parts = entry[1]
        modules = parts or [self._lookup.contents[0]]

        def read() -> list[BodyStore]:
            from bitmill.runtime.compiled import read_again

            return [read_again(bytes(data)) for data in modules]

        self._resolve(Outline(*outline), read)
        if linked := scope.get_linked(self.imports.facts()):
            linked.rebind(self.imports.bound)
        return linked

    def make(self, sources: list[Input], jobs: int) -> Linked:
        """Compile and link it."""
        from bitmill.runtime.compiled import compile_library

        return compile_library(sources, self._lookup, jobs, self._resolve)

    def make_lazily(self, sources: list[Input], jobs: int) -> Linked:
        """Link it with stubs for its functions, if it allows that."""
        from bitmill.runtime.compiled import keeping_store, library_linker
        from bitmill.runtime.lazy.start import LazyStart, may_be_lazy
        from bitmill.runtime.program import require_host

        def link(room: Room) -> Linker:
            require_host(room.image)
            outline = outline_of([store.module], room.image)
            self._resolve(outline, lambda: [store])
            linker = library_linker(room.image, self.imports.bound, self.imports.needed, room)
            require_imports(linker.missing, self.imports.elsewhere)
            return linker

        lookup = self._lookup
        if not may_be_lazy(sources, lookup.options):
            return self.make(sources, jobs)
        store = keeping_store(lookup.sha256)
        attempt = LazyStart(sources[0], store, lookup.options, lookup.sha256, jobs)
        return attempt.start(link) or self.make([attempt.source()], jobs)

    def _resolve(self, outline: Outline, read: Callable[[], list[BodyStore]]) -> Imports:
        interface = self.interface = Interface(outline, read, self._signatures, self.unit)
        imports = self.imports = Imports(outline.imports, self.unit)
        for name in list(imports.open) if self._symbols else ():
            if (key := os.fsdecode(name)) in self._symbols:
                imports.supply(name, _address(key, self._symbols[key], interface, self.unit))
        for library in self._libraries:
            if isinstance(library, Library):
                library._Library__offer(imports)
            else:
                imports.offer_file(os.fspath(library))
        return imports


def _address(name: str, value: Any, interface: Interface, unit: Unit) -> int:
    """Return the address that a value in `symbols` stands for, and keep that valid while the unit is loaded."""
    flags = interface.declared[name][0] if name in interface.declared else 0
    is_variable = name in interface.declared and not flags & IS_FUNCTION
    if hasattr(value, "__wrapper_address__"):  # numba's protocol
        unit.kept[name] = value
        return int(value.__wrapper_address__())
    if callable(value) and not isinstance(value, c_types.DATA) and not arguments.is_cffi(value):
        from bitmill.runtime.calls.callbacks import callback_address

        if not flags & IS_FUNCTION:
            raise TypeError(f"symbols[{name!r}] is callable, but the module declares no such function")
        try:
            return callback_address(value, interface.signature(name), unit)
        except UnsupportedError as error:
            raise UnsupportedError(f"{name} cannot be a Python callable: {error}") from None
    if isinstance(value, Function):
        unit.use(value.unit)
    elif (
        isinstance(value, c_types.DATA) and (view := getattr(value, "_view_", None)) and hasattr(view, "unit")
    ):
        unit.use(view.unit)
        if is_variable:
            return ctypes.addressof(value)
    try:
        memory = arguments.memory(value, None)
    except TypeError as error:
        raise TypeError(f"symbols[{name!r}]: {error}") from None
    if memory.is_read_only and not flags & IS_CONSTANT:
        raise TypeError(f"symbols[{name!r}] is read-only, but the module does not declare a constant")
    unit.kept[name] = memory.holder
    return memory.address
