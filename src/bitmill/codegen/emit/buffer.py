"""The code that an encoder has written so far, and its marks."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import Stack


@final
@mypyc_attr(acyclic=True)
class CodeBuffer:
    """One function's at a time."""

    def __init__(self) -> None:
        self.out: Final = BytesWriter()
        self.marks: Final = Stack()

    def reset(self) -> None:
        """Start on another function."""
        self.out.truncate(0)
        self.marks.clear()

    def mark(self, kind: i64, target: i64, addend: i64) -> None:
        """Put a mark at the next byte."""
        self.marks.push_pair(len(self.out), kind)
        self.marks.push_pair(target, addend)
