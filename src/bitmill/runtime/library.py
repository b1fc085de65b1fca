"""Open a compiled module in this process."""

from __future__ import annotations

import ctypes
import os

from bitmill.errors import UnsupportedError, printable
from bitmill.ir import types
from bitmill.pipeline.driver import chosen_sources, compiling, output_options
from bitmill.runtime.calls import arguments, c_types
from bitmill.runtime.calls.function import Function
from bitmill.runtime.calls.primitives import hasten_attributes
from bitmill.runtime.dynamic_loader import require_room
from bitmill.runtime.imports import Imports
from bitmill.runtime.interface import Interface, keeping_store, read_again
from bitmill.runtime.loader import Unit
from bitmill.runtime.program import require_host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any, Self

    from bitmill.pipeline.driver import Sources


class _Uncallable(UnsupportedError, AttributeError):
    """So that `hasattr` says no."""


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
            if name in self and interface.exports[name].type.kind == types.FUNCTION_KIND:
                self[name]  # a wrong signature is an error now

    def __getitem__(self, name: str) -> Any:
        if name in self.__functions:
            return self.__functions[name]
        interface = self.__interface
        if name not in interface.exports:
            return interface.named_type(name)
        export, address = interface.exports[name], self.address_of(name)
        if export.type.kind != types.FUNCTION_KIND:
            from bitmill.runtime.variables import variable

            is_constant = interface.definition(export).constant
            return variable(interface.variable_type(name, export), address, is_constant, self.__unit)
        try:
            signature = interface.signature(name, export)
        except UnsupportedError as error:
            raise _Uncallable(f"cannot call {printable(export.name)}: {error}") from None
        function = Function(name, address, self.__unit, signature, lambda at: interface.writes(export, at))
        return self.__functions.setdefault(name, function)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_Library__") or name not in self.__interface.exports:
            raise AttributeError(f"the module exports nothing named {name!r}")
        found = self[name]
        if name in self.__functions:
            self.__attributes[name] = found
            hasten_attributes(Library)
        return found

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"to change a variable, assign to .{name}.value")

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
        self.__unit.close()

    @property
    def close(self) -> Any:
        """`close()` runs the destructors and unloads, once no other library uses this one. An export of this name wins."""
        return self["close"] if "close" in self.__interface.exports else self.__unit.close

    def address_of(self, name: str) -> int:
        """Return the address of any export, whatever its type. A thread-local's is the calling thread's."""
        if name not in self.__interface.exports:
            raise KeyError(name)
        self.__unit.require_open(name)
        return self.__unit.address(os.fsencode(name))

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
    jobs: int = 1,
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

    This runs native code with all the process's rights. Plain HTTP beyond loopback needs `sha256`.
    """
    if isinstance(libraries, (str, Library)):
        raise TypeError("libraries must be a list")
    options = output_options(True, (), shrink_wrap, verify, trace, debug, cpu)
    store, unit = keeping_store(sha256), Unit()
    compilation = compiling(chosen_sources(source, text), options, jobs, sha256, to_run=True, store=store)
    require_room()
    try:
        with compilation as (_, image):
            require_host(image)
            stores = [read_again(part.data) for part in compilation.parts if not part.is_native] or [store]
            interface, imports = Interface(stores, image, signatures or {}, unit), Imports(image, unit)
            for name in list(imports.open) if symbols else ():
                if symbols and (key := os.fsdecode(name)) in symbols:
                    imports.supply(name, _address(key, symbols[key], interface, unit))
            for library in libraries:
                if isinstance(library, Library):
                    library._Library__offer(imports)
                else:
                    imports.offer_file(os.fspath(library))
            unit.load(image, imports.needed, imports.elsewhere, debug)
        return Library(interface, unit)
    except BaseException:
        unit.close()
        raise


def _address(name: str, value: Any, interface: Interface, unit: Unit) -> int:
    """Return the address that a value in `symbols` stands for, and keep that valid while the unit is loaded."""
    declared = interface.declared.get(name)
    is_variable = declared is not None and declared.type.kind != types.FUNCTION_KIND
    if hasattr(value, "__wrapper_address__"):  # numba's protocol
        unit.kept[name] = value
        return int(value.__wrapper_address__())
    if callable(value) and not isinstance(value, c_types.DATA) and not arguments.is_cffi(value):
        from bitmill.runtime.calls.callbacks import callback_address

        if declared is None or is_variable:
            raise TypeError(f"symbols[{name!r}] is callable, but the module declares no such function")
        try:
            return callback_address(value, interface.signature(name, declared), unit)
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
    if memory.is_read_only and not (declared is not None and declared.constant):
        raise TypeError(f"symbols[{name!r}] is read-only, but the module does not declare a constant")
    unit.kept[name] = memory.holder
    return memory.address
