"""What Python knows of a module's globals: from the caller, from debug information, and else from the IR."""

from __future__ import annotations

from _thread import RLock

from bitmill.errors import UnsupportedError
from bitmill.runtime.calls import c_types
from bitmill.runtime.calls.c_types import derives
from bitmill.runtime.calls.signature import Signature, plain_signature
from bitmill.runtime.outline import HAS_C_TYPES, IS_FUNCTION, aliased_function, definition

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from bitmill.ir.module import Global
    from bitmill.pipeline.store import BodyStore
    from bitmill.runtime.debug_types import DebugTypes
    from bitmill.runtime.loader import Unit
    from bitmill.runtime.outline import Outline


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
    """The exports and imports of the modules in one image. `read` gives those, once the outline does not suffice."""

    def __init__(
        self, outline: Outline, read: Callable[[], list[BodyStore]], given: Mapping[str, Any], unit: Unit
    ) -> None:
        self.outline, self.exports, self.declared = outline, outline.exports, outline.declared
        self.given = dict(given)
        self._read, self._unit = read, unit
        self._origins: list[_Origin] = []
        self._lock = RLock()  # a module's reader serves one thread at a time
        for name, ctype in self.given.items():
            if name not in self.exports and name not in self.declared:
                raise ValueError(f"signatures names {name!r}, which the module neither exports nor imports")
            if not derives(ctype, c_types.DATA):
                raise TypeError(f"signatures[{name!r}] must be a ctypes type, such as a CFUNCTYPE")

    def signature(self, name: str) -> Signature:
        """Return the signature of an export or an import."""
        if name in self.given:
            prototype = self.given[name]
            try:
                if not derives(prototype, c_types.FUNCTION):
                    raise TypeError("it must be a CFUNCTYPE")
                if name in self.exports and prototype._flags_ & c_types.KEEPS_GIL:
                    raise TypeError("calls release the GIL, so apply a PYFUNCTYPE to the function's address")
                return Signature(self._function(name), prototype._restype_, prototype._argtypes_)
            except TypeError as error:
                raise TypeError(f"the signature of {name}: {error}") from None
        if name in self.exports and self.exports[name][0] & HAS_C_TYPES:
            origin, index = self._place(name)
            with self._lock:
                if described := origin.debug and origin.debug.signature(
                    aliased_function(origin.module, index)
                ):
                    return described
        try:
            return plain_signature(self._function(name))
        except UnsupportedError as error:
            if "struct" in str(error) or "aggregate" in str(error):
                raise UnsupportedError(
                    f"{error}: compile with -g, or give its C types in `signatures`"
                ) from None
            raise

    def variable_type(self, name: str) -> Any:
        """Return the ctypes type of an exported variable."""
        from bitmill.runtime.variables import plain_type

        if name in self.given:
            return self.given[name]
        origin, index = self._place(name)
        variable = origin.module.globals[index]
        with self._lock:
            return (origin.debug and origin.debug.variable_type(variable)) or plain_type(variable.type)

    def named_type(self, name: str) -> Any:
        """Return a C type that the exports use, such as `struct point`, or raise KeyError."""
        with self._lock:
            for export, (flags, _, _) in self.exports.items():
                origin, index = self._place(export)
                if debug := origin.debug:
                    if name not in debug.named:
                        describe = debug.signature if flags & IS_FUNCTION else debug.variable_type
                        describe(origin.module.globals[index])
                    if name in debug.named:
                        return debug.named[name]
            for origin in self._parsed():
                if origin.debug and name in origin.debug.read_enums():
                    return origin.debug.named[name]
        raise KeyError(name)

    def writes(self, name: str, position: int) -> bool:
        """Whether a function plainly writes through the parameter at a position in its IR. The cache keeps the answer."""
        scope, question = self._unit.scope, ("writes", name, position)
        if entry := scope and scope.get(question):
            return bool(entry[1])
        from bitmill.runtime.writes import Writes

        origin, index = self._place(name)
        with self._lock:
            answer = Writes(origin.parser, origin.bodies).through(
                definition(origin.module, index).index, position
            )
        if scope:
            scope.put(question, [], answer)
        return answer

    def _function(self, name: str) -> Global:
        if function := self.outline.function(name):
            return function
        origin, index = self._place(name)
        return aliased_function(origin.module, index)

    def _place(self, name: str) -> tuple[_Origin, int]:
        _, module, index = self.exports.get(name) or self.declared[name]
        return self._parsed()[module], index

    def _parsed(self) -> list[_Origin]:
        with self._lock:
            if not self._origins:
                self._origins = [_Origin(store, self._unit) for store in self._read()]
            return self._origins
