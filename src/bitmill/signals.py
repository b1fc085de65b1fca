"""The standard library's signal functions, without the milliseconds that `signal` spends on making enums."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["signal"]
