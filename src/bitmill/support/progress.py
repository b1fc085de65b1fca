"""Let a long job say how far it has come. Only the command listens."""

from collections.abc import Callable
from typing import Final

LISTENERS: Final[list[Callable[[str, int, int], None]]] = []


def report(stage: str, done: int, total: int) -> None:
    """Say how much of a stage is done. A total that is not positive is not known."""
    for listener in LISTENERS:
        listener(stage, done, total)
