"""A streaming compiler back end for LLVM bitcode. Each part is imported when it is first used."""

from bitmill.errors import Error, InvalidInputError, LinkError, TransferError, UnsupportedError, WorkerError

try:
    __import__("bitmill.native__mypyc")  # from now on, each compiled module is found before its source
except ModuleNotFoundError:
    pass  # a checkout runs interpreted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bitmill.pipeline.convert import pack, unpack
    from bitmill.pipeline.driver import compile
    from bitmill.pipeline.feeding import Compiler
    from bitmill.runtime.library import Library, load
    from bitmill.view.module import Module, open

__version__ = "0.2.0"
__all__ = [
    "Compiler",
    "Error",
    "InvalidInputError",
    "Library",
    "LinkError",
    "Module",
    "TransferError",
    "UnsupportedError",
    "WorkerError",
    "compile",
    "load",
    "open",
    "pack",
    "unpack",
]

_HOMES = {
    "Compiler": "pipeline.feeding",
    "Library": "runtime.library",
    "Module": "view.module",
    "compile": "pipeline.driver",
    "load": "runtime.library",
    "open": "view.module",
    "pack": "pipeline.convert",
    "unpack": "pipeline.convert",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bitmill' has no attribute {name!r}")
        found = globals()[name] = getattr(__import__(f"bitmill.{_HOMES[name]}", fromlist=[name]), name)
        return found


def __dir__() -> list[str]:
    return __all__
