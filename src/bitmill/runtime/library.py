"""Open a compiled module in this process."""

import ctypes
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

from bitmill.codegen.binding import is_emitted
from bitmill.elf.image import Image
from bitmill.elf.linkage import symbol_name
from bitmill.errors import LinkError, UnsupportedError, printable
from bitmill.ir import module as ir
from bitmill.ir import types
from bitmill.ir.module import Global, Module
from bitmill.link.linker import Linker, refuse_missing
from bitmill.pipeline.driver import compiling, output_options
from bitmill.runtime.program import memory_file, require_host
from bitmill.runtime.signatures import signature, variable_type
from bitmill.stream.source import Input
from bitmill.targets.choice import link_target_of

_serial_numbers = itertools.count(1)


class Function:
    """A function of a loaded module. Calls release the GIL."""

    def __init__(self, name: str, address: int, definition: Global) -> None:
        try:
            restype, argtypes = signature(definition)
        except UnsupportedError as error:
            raise UnsupportedError(f"cannot call {printable(definition.name)}: {error}") from None
        self.name = name
        self.address = address
        self._variadic = definition.type.variadic
        self._count = len(argtypes)
        self._as_parameter_ = ctypes.c_void_p(address)
        self._call = ctypes.CFUNCTYPE(restype)(address)
        self._call.argtypes = argtypes

    @property
    def restype(self) -> Any:
        """The ctypes type of the result. Set it to say what IR cannot, such as `c_char_p` or `c_uint64`."""
        return self._call.restype

    @restype.setter
    def restype(self, ctype: Any) -> None:
        self._call.restype = ctype

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != self._count:
            arguments = self._with_extras(arguments)
        try:
            return self._call(*arguments)
        except ctypes.ArgumentError as error:
            raise TypeError(f"{self.name}: {error}") from None

    def _with_extras(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(arguments) < self._count or not self._variadic:
            raise TypeError(f"{self.name} takes {self._count} arguments, not {len(arguments)}")
        return (*arguments[: self._count], *map(_promoted, arguments[self._count :]))

    def __repr__(self) -> str:
        return f"<bitmill function {self.name!r} at {self.address:#x}>"


def _promoted(value: Any) -> Any:
    """A variadic argument has no declared type: Python's numbers travel as 64 bits."""
    if isinstance(value, str):
        raise TypeError("pass bytes, not str")
    if isinstance(value, (float, ctypes.c_float)):
        return ctypes.c_double(value if isinstance(value, float) else value.value)
    if isinstance(value, int) and value.bit_length() > 64:
        raise TypeError(f"{value} does not fit in 64 bits")
    return ctypes.c_int64(value) if isinstance(value, int) else value


class Library:
    """A loaded module. `lib.name` and `lib["name"]` give a function, or a variable as a ctypes object.

    Like any shared library that ctypes opens, it stays in the process until that ends.
    """

    # Mangled names cannot hide an export.
    __exports: dict[str, Global]
    __functions: dict[str, Function]
    __handle: ctypes.CDLL

    def __init__(self, module: Module, image: Image, libraries: Sequence[str]) -> None:
        require_host(image)
        linker = Linker(
            image, link_target_of(image), list(libraries), is_executable=False, interposable=False
        )
        process = ctypes.CDLL(None)
        refuse_missing([name for name in linker.missing if not _lookup(process, name)])
        exports = {os.fsdecode(symbol_name(value)): value for value in module.globals if _is_exported(value)}
        handle = _open(linker.write())
        vars(self).update(_Library__exports=exports, _Library__handle=handle, _Library__functions={})

    def __getitem__(self, name: str) -> Any:
        if name in self.__functions:
            return self.__functions[name]
        definition, address = self.__exports[name], self.address_of(name)
        if definition.type.kind == types.FUNCTION_KIND:
            return self.__functions.setdefault(name, Function(name, address, definition))
        return variable_type(definition.type).from_address(address)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_Library__") or name not in self.__exports:
            raise AttributeError(f"the module exports nothing named {name!r}")
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"to change a variable, assign to .{name}.value")

    def __contains__(self, name: str) -> bool:
        return name in self.__exports

    def __iter__(self) -> Iterator[str]:
        return iter(self.__exports)

    def __dir__(self) -> list[str]:
        return list(self.__exports)

    def __repr__(self) -> str:
        return f"<bitmill library with {len(self.__exports)} exports>"

    def address_of(self, name: str) -> int:
        """Return the address of any export, whatever its type. A thread-local's is the calling thread's."""
        if name not in self.__exports:
            raise KeyError(name)
        return _lookup(self.__handle, os.fsencode(name))


def load(
    source: Input,
    *,
    jobs: int = 1,
    libraries: Sequence[str] = (),
    sha256: str | None = None,
    shrink_wrap: str = "separate",
    verify: bool = False,
    trace: str = "",
    cpu: str = "native",
) -> Library:
    """Compile a module, open it in this process and run its constructors. The options are those of `compile`.

    This runs native code with all the process's rights. Plain HTTP beyond loopback needs `sha256`.
    """
    options = output_options(True, libraries, shrink_wrap, verify, trace, cpu=cpu)
    with compiling(source, options, jobs, sha256, to_run=True) as (module, image):
        return Library(module, image, [os.fspath(name) for name in libraries])


def _is_exported(value: Global) -> bool:
    is_local = value.linkage in (ir.INTERNAL, ir.PRIVATE, ir.APPENDING) or value.visibility == ir.HIDDEN
    return is_emitted(value) and not is_local


def _lookup(library: ctypes.CDLL, name: bytes) -> int:
    dlsym = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)(("dlsym", ctypes.pythonapi))
    return dlsym(library._handle, name) or 0


def _open(pieces: list[bytes]) -> ctypes.CDLL:
    """The loader takes a path that it has seen for the library that it got there, so spell each one differently."""
    spelling = f"{next(_serial_numbers):b}".replace("0", "/").replace("1", "./")
    descriptor = memory_file(pieces)
    try:
        return ctypes.CDLL(f"/proc/self/fd/{spelling}{descriptor}")
    except OSError as error:
        raise LinkError(f"cannot load the module: {printable(os.fsencode(str(error)))}") from None
    finally:
        os.close(descriptor)
