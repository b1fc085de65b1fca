"""Cut a store's bodies into batches: the units of work of a process."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container.records import NO_BODY
from bitmill.pipeline.store import BodyStore
from bitmill.support.tables import NONE

BATCH_BYTES: Final = 1 << 14  # about a millisecond of work


@final
@mypyc_attr(acyclic=True)
class Batch:
    """The bodies of a range of functions: from `first` on, until they reach a size or the store's end.

    A `limit` ends the range even within a packed chunk.
    """

    def __init__(self, store: BodyStore, first: i64, enough: i64, limit: i64 = NONE) -> None:
        end = first
        size: i64 = 0
        while end < store.arrived and end != limit:
            body = store.body(end)
            if body is not NO_BODY:
                if size >= enough and body.position == 0:  # a packed chunk is decoded as a whole
                    break
                size += body.size
            end += 1
        self.first: Final = first
        self.end: Final = end
        self.size: Final = size
