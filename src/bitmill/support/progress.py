"""Let a long job say how far it has come. Only the command listens."""

from collections.abc import Callable
from typing import Final, final

LISTENERS: Final[list[Callable[[str, int, int], None]]] = []
_PORTIONS: Final[list[tuple[int, int, int]]] = []


def report(stage: str, done: int, total: int) -> None:
    """Say how much of a stage is done. A total that is not positive is not known."""
    for listener in LISTENERS:
        listener(stage, *_overall(done, total))


def _overall(done: int, total: int) -> tuple[int, int]:
    for start, size, whole in reversed(_PORTIONS):
        done, total = start + (size * done // total if total > 0 else 0), whole
    return done, total


@final
class Portion:
    """A context in which reports are about one stretch of a larger job."""

    def __init__(self, start: int, size: int, whole: int) -> None:
        self._stretch: Final = (start, size, whole)

    def __enter__(self) -> None:
        _PORTIONS.append(self._stretch)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _PORTIONS.pop()
