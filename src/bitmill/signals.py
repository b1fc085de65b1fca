"""The standard library's signal functions, without the milliseconds that `signal` spends on making enums."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import signal  # noqa: TC004
globals()["signal"] = __import__("_signal")

__all__ = ["signal"]
