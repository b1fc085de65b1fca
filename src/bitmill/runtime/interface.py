"""What Python knows of a module's globals: from the caller, from debug information, and else from the IR."""

from __future__ import annotations

import os
from _thread import RLock

from bitmill.codegen.binding import is_emitted
from bitmill.elf.format import STV_HIDDEN
from bitmill.elf.image import UNDEFINED
from bitmill.elf.linkage import symbol_name
from bitmill.errors import UnsupportedError
from bitmill.ir import module as ir
from bitmill.ir import opcodes, types
from bitmill.pipeline.store import BodyStore
from bitmill.runtime.calls import c_types
from bitmill.runtime.calls.c_types import derives
from bitmill.runtime.calls.signature import Signature, plain_signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from bitmill.elf.image import Image
    from bitmill.ir.module import Global
    from bitmill.runtime.debug_types import DebugTypes
    from bitmill.runtime.loader import Unit

_LOCAL = (ir.INTERNAL, ir.PRIVATE, ir.APPENDING)


class _Origin:
    """One module. Its store has kept the bodies, and one is read again only when a question needs it."""

    def __init__(self, store: BodyStore, unit: Unit) -> None:
        self.parser, self.bodies, self.module = store.parser, store.kept or {}, store.module
        self.debug: DebugTypes | None = None
        if self.module.units:
            from bitmill.runtime.debug_types import DebugTypes

            self.debug = DebugTypes(self.parser, self.bodies)
            unit.at_unload.append(self.debug.forget)


class Interface:
    """The exports and imports of the modules in one image."""

    def __init__(self, stores: list[BodyStore], image: Image, given: Mapping[str, Any], unit: Unit) -> None:
        self.given = dict(given)
        self.exports: dict[str, Global] = {}
        self.declared: dict[str, Global] = {}
        self._origins: dict[Global, _Origin] = {}
        self._lock = RLock()  # a module's reader serves one thread at a time
        for store in stores:
            origin = _Origin(store, unit)
            for value in store.module.globals:
                self._origins[value] = origin
                if value.linkage not in _LOCAL:
                    self._enter(value, image)
        for name, ctype in self.given.items():
            if name not in self.exports and name not in self.declared:
                raise ValueError(f"signatures names {name!r}, which the module neither exports nor imports")
            if not derives(ctype, c_types.DATA):
                raise TypeError(f"signatures[{name!r}] must be a ctypes type, such as a CFUNCTYPE")

    def _enter(self, value: Global, image: Image) -> None:
        id = image.names.get(name := symbol_name(value))
        key = os.fsdecode(name)
        if id is None or image.symbols[id].section == UNDEFINED:
            self.declared.setdefault(key, value)
        elif is_emitted(value) and image.symbols[id].visibility != STV_HIDDEN:
            known = self.exports.setdefault(key, value)
            if value.linkage == ir.EXTERNAL or (
                known.linkage == value.linkage == ir.COMMON and value.type.size > known.type.size
            ):
                self.exports[key] = value

    def signature(self, name: str, function: Global) -> Signature:
        """Return the signature of an export or an import."""
        if name in self.given:
            prototype = self.given[name]
            try:
                if not derives(prototype, c_types.FUNCTION):
                    raise TypeError("it must be a CFUNCTYPE")
                return Signature(function, prototype._restype_, prototype._argtypes_)
            except TypeError as error:
                raise TypeError(f"the signature of {name}: {error}") from None
        if function.kind == ir.ALIAS and self.definition(function).type is function.type:
            function = self.definition(function)
        if (debug := self._origins[function].debug) and name in self.exports:
            with self._lock:
                if described := debug.signature(function):
                    return described
        try:
            return plain_signature(function)
        except UnsupportedError as error:
            if "struct" in str(error) or "aggregate" in str(error):
                raise UnsupportedError(
                    f"{error}: compile with -g, or give its C types in `signatures`"
                ) from None
            raise

    def variable_type(self, name: str, variable: Global) -> Any:
        """Return the ctypes type of an exported variable."""
        from bitmill.runtime.variables import plain_type

        with self._lock:
            debug = self._origins[variable].debug
            described = debug and name not in self.given and debug.variable_type(variable)
        return self.given.get(name) or described or plain_type(variable.type)

    def named_type(self, name: str) -> Any:
        """Return a C type that the exports use, such as `struct point`, or raise KeyError."""
        with self._lock:
            for value in self.exports.values():
                if debug := self._origins[value].debug:
                    if name not in debug.named:
                        (debug.signature if value.type.kind == types.FUNCTION_KIND else debug.variable_type)(
                            value
                        )
                    if name in debug.named:
                        return debug.named[name]
            for debug in dict.fromkeys(origin.debug for origin in self._origins.values()):
                if debug and name in debug.read_enums():
                    return debug.named[name]
        raise KeyError(name)

    def writes(self, function: Global, position: int) -> bool:
        """Whether a function plainly writes through the parameter at a position in its IR."""
        from bitmill.runtime.writes import Writes

        with self._lock:
            origin = self._origins[function]
            return Writes(origin.parser, origin.bodies).through(self.definition(function).index, position)

    def definition(self, value: Global) -> Global:
        """Return what an alias stands for."""
        while (
            value.kind == ir.ALIAS
            and value.initializer is not None
            and value.initializer.op == opcodes.SYMBOL
        ):
            value = self._origins[value].module.globals[value.initializer.aux]
        return value


def keeping_store(sha256: str | None = None) -> BodyStore:
    """Return a store that keeps what an `Interface` needs."""
    store = BodyStore(sha256, debug=True)
    store.kept = {}
    return store


def read_again(data: bytes) -> BodyStore:
    """Return such a store for a module that has been compiled elsewhere."""
    store = keeping_store()
    store.feed(data)
    store.end_input()
    if store.damage is not None:
        raise store.damage
    return store
