"""Dense tables indexed by small integer ids."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

NONE: Final = -1
"""The absent id. Never index with it: that silently reads the last element."""


def filled(value: i64, count: i64) -> vec[i64]:
    """Return a table of `count` copies of `value`."""
    return vec[i64]([value] * count)
