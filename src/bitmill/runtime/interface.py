"""What Python knows of a module's globals: from the caller, from debug information, and else from the IR."""

from __future__ import annotations

import os
from _thread import RLock

from bitmill.codegen.binding import is_emitted
from bitmill.elf.linkage import symbol_name
from bitmill.errors import UnsupportedError
from bitmill.ir import module as ir
from bitmill.ir import opcodes, types
from bitmill.runtime.calls import c_types
from bitmill.runtime.calls.c_types import derives
from bitmill.runtime.calls.signature import Signature, plain_types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from bitmill.ir.module import Global
    from bitmill.pipeline.store import BodyStore
    from bitmill.runtime.debug_types import DebugTypes
    from bitmill.runtime.loader import Unit

_LOCAL = (ir.INTERNAL, ir.PRIVATE, ir.APPENDING)


class Interface:
    """The store has kept its bodies, and one is read again only when a question needs it."""

    def __init__(self, store: BodyStore, given: Mapping[str, Any], unit: Unit) -> None:
        self.given = dict(given)
        self.exports: dict[str, Global] = {}
        self.declared: dict[str, Global] = {}
        self._parser, self._bodies, self._module = store.parser, store.kept or {}, store.module
        self._lock = RLock()  # the module's reader serves one thread at a time
        self._debug: DebugTypes | None = None
        for value in self._module.globals:
            if value.linkage not in _LOCAL and not (value.visibility == ir.HIDDEN and value.defined):
                (self.exports if is_emitted(value) else self.declared)[os.fsdecode(symbol_name(value))] = (
                    value
                )
        for name, ctype in self.given.items():
            if name not in self.exports and name not in self.declared:
                raise ValueError(f"signatures names {name!r}, which the module neither exports nor imports")
            if not derives(ctype, c_types.DATA):
                raise TypeError(f"signatures[{name!r}] must be a ctypes type, such as a CFUNCTYPE")
        if self._module.units:
            from bitmill.runtime.debug_types import DebugTypes

            self._debug = DebugTypes(self._parser, self._bodies)
            unit.at_unload.append(self._debug.forget)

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
        if self._debug is not None and name in self.exports:
            with self._lock:
                if described := self._debug.signature(function):
                    return described
        try:
            return Signature(function, *plain_types(function))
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
            described = self._debug and name not in self.given and self._debug.variable_type(variable)
        return self.given.get(name) or described or plain_type(variable.type)

    def named_type(self, name: str) -> Any:
        """Return a C type that the exports use, such as `struct point`, or raise KeyError."""
        if self._debug is None:
            raise KeyError(name)
        with self._lock:
            for value in self.exports.values():
                if name in self._debug.named:
                    break
                is_function = value.type.kind == types.FUNCTION_KIND
                (self._debug.signature if is_function else self._debug.variable_type)(value)
            if name not in self._debug.named:
                self._debug.read_enums()
        return self._debug.named[name]

    def writes(self, function: Global, position: int) -> bool:
        """Whether a function plainly writes through the parameter at a position in its IR."""
        from bitmill.runtime.writes import Writes

        with self._lock:
            return Writes(self._parser, self._bodies).through(self.definition(function).index, position)

    def definition(self, value: Global) -> Global:
        """Return what an alias stands for."""
        while (
            value.kind == ir.ALIAS
            and value.initializer is not None
            and value.initializer.op == opcodes.SYMBOL
        ):
            value = self._module.globals[value.initializer.aux]
        return value
