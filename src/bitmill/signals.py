"""The standard library's signal functions, without the milliseconds that `signal` spends on making enums."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal

__all__ = ["signal"]
