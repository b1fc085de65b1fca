"""A streaming compiler back end for LLVM bitcode. Each part is imported when it is first used."""

from bitmill.errors import Error, InvalidInputError, LinkError, TransferError, UnsupportedError, WorkerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bitmill.pipeline.driver import Compiler, compile
    from bitmill.runtime.library import Library, load

__version__ = "0.1.0"
__all__ = [
    "Compiler",
    "Error",
    "InvalidInputError",
    "Library",
    "LinkError",
    "TransferError",
    "UnsupportedError",
    "WorkerError",
    "compile",
    "load",
]

_HOMES = {
    "Compiler": "pipeline.driver",
    "Library": "runtime.library",
    "compile": "pipeline.driver",
    "load": "runtime.library",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bitmill' has no attribute {name!r}")
        return getattr(__import__(f"bitmill.{_HOMES[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return __all__
