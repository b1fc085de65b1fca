"""What is in force in a block of a bitstream. Reading and writing follow the same rules."""

from typing import Final, TypeAlias, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes, limits
from bitmill.container.bitcode.abbreviations import TOP_LEVEL_WIDTH, WORD_BITS, Abbreviation
from bitmill.errors import InvalidInputError
from bitmill.support.tables import NONE

BlockInfo: TypeAlias = "dict[int, vec[Abbreviation]]"
"""The abbreviations that each kind of block starts with."""

_NO_ABBREVIATIONS: Final = vec[Abbreviation]()


@final
@mypyc_attr(acyclic=True)
class Scope:
    """One open block."""

    def __init__(self, block: i64, width: i64, end: i64, outer: "Scope | None") -> None:
        self.block: Final = block
        self.width: Final = width  # of abbreviation ids
        self.end = end  # in bits, and on a word boundary of the bitstream
        self.outer: Final = outer
        self.depth: i64 = i64(0) if outer is None else outer.depth + 1
        self.abbreviations = _NO_ABBREVIATIONS
        self.described: i64 = NONE  # in block info: the block that definitions are for

    def enter(self, block_info: BlockInfo, block: i64, width: i64, end: i64) -> "Scope":
        """Return the state at the start of a block in this one."""
        if self.depth >= limits.BLOCK_DEPTH:
            raise limits.exceeded("the nesting of blocks", limits.BLOCK_DEPTH)
        if width < 1 or width > WORD_BITS or block < 0:
            raise InvalidInputError("a block's header is malformed")
        if block == codes.BLOCK_INFO_BLOCK:
            block_info.clear()
        inner = Scope(block, width, end, self)
        inherited = block_info.get(block)
        if inherited is not None:
            inner.abbreviations = inherited
        return inner

    def define(self, block_info: BlockInfo, abbreviation: Abbreviation) -> None:
        """Put an abbreviation in force where its definition says."""
        if self.block != codes.BLOCK_INFO_BLOCK:
            self.abbreviations = _with_another(self.abbreviations, abbreviation)
        elif self.described < 0:
            raise InvalidInputError("block info defines an abbreviation for no block")
        else:
            known = block_info.get(self.described, _NO_ABBREVIATIONS)
            block_info[self.described] = _with_another(known, abbreviation)


def top_scope(end: i64) -> Scope:
    """Return the state outside any block."""
    return Scope(NONE, TOP_LEVEL_WIDTH, end, None)


def _with_another(abbreviations: vec[Abbreviation], another: Abbreviation) -> vec[Abbreviation]:
    """Return a longer copy, since blocks share the tables that they start with."""
    if len(abbreviations) >= limits.ABBREVIATIONS:
        raise limits.exceeded("the number of abbreviations in a block", limits.ABBREVIATIONS)
    return append(abbreviations[:], another)
