"""A function of a loaded module, as Python sees it.

It is a ctypes function pointer, which is what numba and SciPy ask for, but CPython calls its compiled wrapper directly,
by the vectorcall protocol. Only what the wrapper declines comes to `__call__`, as does a signature's first call.
"""

from __future__ import annotations

import ctypes

from bitmill.runtime import failures
from bitmill.runtime.calls import arguments, c_types, layout
from bitmill.runtime.calls import signature as kinds
from bitmill.runtime.calls.c_types import derives
from bitmill.runtime.calls.generated import wrapper
from bitmill.runtime.calls.layout import RULE_WORDS, word
from bitmill.runtime.calls.signature import Signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from bitmill.runtime.calls.signature import Passing
    from bitmill.runtime.loader import Unit

_FUNCFLAG_CDECL = 1
_Words = ctypes.c_int64 * 4


class _Entry(c_types.FUNCTION):  # type: ignore[misc]
    """What a wrapper is called on. Raw words follow the function pointer, as `layout` says."""

    _flags_ = _FUNCFLAG_CDECL
    __slots__ = ()
    _address: int
    _unit: Unit

    def _connect(self, code: int, rules: Any) -> None:
        words: Any = (code, self._address, ctypes.addressof(self._unit.state), ctypes.addressof(rules))
        _Words.from_address(id(self) + layout.ENTRY)[:] = words

    def _returned(self) -> None:
        """A wrapper calls this if a callback has failed, or if the library was closed during the call."""
        try:
            if failures.count.value:
                from bitmill.runtime.calls.callbacks import depth

                calls = depth()
                self._unit.raise_failure(lambda failure: failure.depth > calls)
        finally:
            self._unit.settle()


def _with_vectorcall(kind: type) -> None:
    """Python has no way to say this, and its C interface cannot make a class of ctypes' metaclass."""
    flags = word(id(kind) + layout.TYPE_FLAGS)
    assert flags.value == kind.__flags__
    word(id(kind) + layout.TYPE_VECTORCALL_OFFSET).value = layout.WRAPPER
    flags.value |= layout.HAVE_VECTORCALL


assert word(id(_Entry) + layout.TYPE_BASIC_SIZE).value == layout.ENTRY
word(id(_Entry) + layout.TYPE_BASIC_SIZE).value = layout.ENTRY_END


class _Direct(_Entry):
    """Calls a function with arguments that have been converted."""

    _flags_ = _FUNCFLAG_CDECL
    __slots__ = ("_address", "_unit", "code", "name", "rules", "signature", "types")

    def __new__(cls, function: Function, signature: Signature) -> Any:
        return super().__new__(cls, function.address)

    def __init__(self, function: Function, signature: Signature) -> None:
        self.name, self._address, self._unit = function.name, function.address, function.unit
        self.signature, self.code = signature, wrapper(signature, function.unit.scope)
        self.types: set[type] = set()  # that the rules have named
        rules: list[int] = []
        for passing in [*signature.parameters, signature.result]:
            is_pointer = passing.kind == kinds.POINTER
            rules += (arguments.element_rule(passing.ctype), 0) if is_pointer else (0, id(passing.ctype))
        self.rules = (ctypes.c_int64 * len(rules))(*rules)
        self._connect(self.code, self.rules)
        if signature.ready is None and not _needs_python(signature):
            signature.ready = self.code, (ctypes.c_int64 * len(rules))(*rules)

    def __call__(self, *values: Any) -> Any:
        raise ValueError(f"cannot call {self.name}: the library is closed")


class Function(_Entry):
    """A function of a loaded module. Calls release the GIL."""

    _flags_ = _FUNCFLAG_CDECL
    __slots__ = (
        "__weakref__",
        "_address",
        "_directs",
        "_errcheck",
        "_first_signature",
        "_name",
        "_signature",
        "_unit",
        "_writes",
    )

    def __new__(cls, name: str, address: int, *rest: Any) -> Any:
        return super().__new__(cls, address)

    def __init__(
        self, name: str, address: int, unit: Unit, signature: Signature, writes: Callable[[int], bool]
    ) -> None:
        """`writes` tells whether the function writes through the IR parameter at a position."""
        self._name, self._address, self._unit = name, address, unit
        self._signature = self._first_signature = signature  # whose rules a call may still be using
        self._writes = writes
        self._errcheck: Callable[[Any, Function, tuple[Any, ...]], Any] | None = None
        self._directs: dict[object, _Direct] = {}  # all that it has had, since a call may still be using one
        if signature.ready is not None:
            self._connect(*signature.ready)

    @property
    def name(self) -> str:
        """Its name in the module."""
        return self._name

    @property
    def address(self) -> int:
        """Where its code is."""
        return self._address

    @property
    def unit(self) -> Unit:
        """The loaded code that it is in."""
        return self._unit

    @property
    def __name__(self) -> str:
        return self.name

    @property
    def restype(self) -> Any:
        """The ctypes type of the result. Set it to say what IR cannot, such as `c_char_p` or `c_uint64`."""
        return self._signature.restype

    @restype.setter
    def restype(self, ctype: Any) -> None:
        self._retype(ctype, self._signature.argtypes)

    @property
    def argtypes(self) -> tuple[Any, ...]:
        """The ctypes types of the parameters, which must agree with the IR."""
        return self._signature.argtypes

    @argtypes.setter
    def argtypes(self, types: Sequence[Any] | None) -> None:
        self._retype(self.restype, kinds.plain_types(self._signature.function)[1] if types is None else types)

    @property
    def errcheck(self) -> Callable[[Any, Function, tuple[Any, ...]], Any] | None:
        """As in ctypes: called with the result, the function and the arguments, it gives the call's value."""
        return self._errcheck

    @errcheck.setter
    def errcheck(self, check: Callable[[Any, Function, tuple[Any, ...]], Any] | None) -> None:
        if check is not None and not callable(check):
            raise TypeError("errcheck must be callable")
        self._errcheck = check
        word(id(self) + layout.WRAPPER).value = 0

    def __call__(self, *values: Any, **keywords: Any) -> Any:
        signature = self._signature
        count = len(signature.parameters)
        if keywords:
            raise TypeError(f"{self.name} takes no keyword arguments")
        if len(values) < count or (len(values) > count and not signature.function.type.variadic):
            raise TypeError(f"{self.name} takes {count} argument{'s' * (count != 1)}, not {len(values)}")
        direct = self._direct(tuple(map(_promoted, values[count:])))
        holders: list[object] = []
        result = direct(*[self._convert(direct, index, value, holders) for index, value in enumerate(values)])
        if finish := _finisher(signature):
            result = finish(result)
        if self._errcheck is None:
            return result
        checked = self._errcheck(result, self, values)
        return result if checked is values else checked

    def __copy__(self) -> Function:
        return self

    def __deepcopy__(self, memo: object) -> Function:
        return self

    def __int__(self) -> int:
        return self.address

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"<bitmill function {self.name!r} at {self.address:#x}>"

    def _retype(self, restype: Any, argtypes: Sequence[Any]) -> None:
        signature = self._signature
        if (restype, tuple(argtypes)) == (signature.restype, signature.argtypes):
            return
        try:
            self._signature = Signature(signature.function, restype, argtypes)
        except TypeError as error:
            raise TypeError(f"{self.name}: {error}") from None
        word(id(self) + layout.WRAPPER).value = 0

    def _direct(self, extras: tuple[Any, ...]) -> _Direct:
        """Return what makes a call with these types after the `...`. If it can, it then takes the calls itself."""
        signature = self._signature
        key = (signature.restype, signature.argtypes, extras)
        direct = self._directs.get(key)
        if direct is None:
            direct = self._directs.setdefault(key, _Direct(self, _with_extras(signature, extras)))
        if not (extras or self._errcheck is not None or direct.signature.ready is None):
            self._connect(direct.code, direct.rules)
        return direct

    def _convert(self, direct: _Direct, index: int, value: Any, holders: list[object]) -> Any:
        passing = direct.signature.parameters[index]
        try:
            if index < len(self.argtypes) and _converts_itself(self.argtypes[index]):
                holders.append(value)
                value = self.argtypes[index].from_param(value)
            if passing.kind != kinds.POINTER:
                return arguments.converted(value, passing)
            if isinstance(value, Function):
                value.unit.require_open(value.name)
            elif callable(value) and not isinstance(value, c_types.DATA) and not arguments.is_cffi(value):
                return self._callback(value, passing)
            memory = arguments.memory(value, passing.ctype)
            self._learn(direct, index, value, memory.is_read_only)
        except (TypeError, OverflowError) as error:
            raise TypeError(f"{self.name}: argument {index + 1}: {error}") from None
        holders.append(memory.holder)
        return memory.address

    def _learn(self, direct: _Direct, index: int, value: Any, is_read_only: bool) -> None:
        """Check a pointer's rights, and let the wrapper take its like from now on."""
        if is_read_only and not direct.rules[RULE_WORDS * index] & layout.TAKES_READ_ONLY:
            if self._writes(direct.signature.position(index)):
                raise TypeError(f"the function writes to it, and this {type(value).__name__} is read-only")
            direct.rules[RULE_WORDS * index] |= layout.TAKES_READ_ONLY
        if arguments.stands_for_its_address(type(value)) and not hasattr(value, "_as_parameter_"):
            direct.types.add(type(value))
            direct.rules[RULE_WORDS * index + 1] = id(type(value))

    def _callback(self, function: Callable[..., Any], passing: Passing) -> int:
        from bitmill.runtime.calls.callbacks import callback_address, pointed_signature

        if not derives(passing.ctype, c_types.FUNCTION):
            raise TypeError("the callable's signature is not known: put a ctypes.CFUNCTYPE in argtypes")
        self.unit.require_open(self.name)
        return callback_address(function, pointed_signature(passing.ctype), self.unit)


_with_vectorcall(_Direct)
_with_vectorcall(Function)


def _needs_python(signature: Signature) -> bool:
    return _finisher(signature) is not None or any(map(_converts_itself, signature.argtypes))


def _converts_itself(ctype: Any) -> bool:
    """Whether a type has a `from_param` in Python, as NumPy's `ndpointer` has."""
    return not isinstance(ctype.from_param, type(len))


def _finisher(signature: Signature) -> Callable[[Any], Any] | None:
    """Return what makes the result of what the wrapper gives, if they differ."""
    restype = signature.restype
    if restype is None:
        return None
    if not derives(restype, c_types.DATA):
        return restype  # type: ignore[no-any-return]
    if signature.result.kind == kinds.RECORD and c_types.SIMPLE in restype.__bases__:
        return lambda scalar: scalar.value
    return getattr(restype, "named" if hasattr(restype, "_enum_") else "_check_retval_", None)


def _promoted(value: Any) -> Any:
    """A variadic argument has no declared type: numbers travel as 64 bits."""
    while hasattr(value, "_as_parameter_"):
        value = value._as_parameter_
    code = c_types.letter(type(value))
    if isinstance(value, (*c_types.RECORDS, ctypes.c_longdouble)):
        return type(value)
    if isinstance(value, float) or code in c_types.REALS:
        return ctypes.c_double
    if code in "cu":
        return type(value)
    return (
        ctypes.c_int64
        if isinstance(value, int) or code in c_types.SIGNED + c_types.UNSIGNED
        else ctypes.c_void_p
    )


def _with_extras(signature: Signature, extras: tuple[Any, ...]) -> Signature:
    if not extras:
        return signature
    from bitmill.runtime.calls.declarations import extended

    longer = Signature(extended(signature.function, extras), signature.restype, signature.argtypes + extras)
    longer.fixed = signature.fixed
    return longer
