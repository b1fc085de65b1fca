"""What the legaliser remembers about the vector values of one function."""

from typing import final

from mypy_extensions import i64

from bitmill.ir.types import Type
from bitmill.ir.values import Value


@final
class LaneFacts:
    """What holds for every lane of a vector register; see `lane_facts`."""

    def __init__(self, unsigned_bits: i64, signed_bits: i64, alike: bool) -> None:
        self.unsigned_bits = unsigned_bits
        self.signed_bits = signed_bits
        self.alike = alike


@final
class VectorMemo:
    """Tables by value id, unless said otherwise."""

    def __init__(self) -> None:
        self.facts: dict[int, LaneFacts] = {}
        self.origins: dict[int, Value] = {}  # the lane-wise operation that a vector came from
        # The block of a splat, or of what is computed from splats alone.
        self.defining_blocks: dict[int, int] = {}
        self.mask_widths: dict[int, int] = {}  # of an integer that has a bit for each lane of a mask
        self.constants: dict[tuple[Type, int], int] = {}  # by type and bits
        self.patterns: dict[int, int] = {}  # the bits of those
        # By a wide load and a number of members: the block that loaded those apart, and their registers.
        self.structures: dict[tuple[int, int], tuple[i64, list[list[i64]]]] = {}
        self.computed: dict[int, Value] = {}  # by a hash of the block and the operation
        self.halves: dict[int, tuple[int, int]] = {}  # that a wide register was put together from
        # The register that a half was taken from, and if the upper.
        self.wholes: dict[int, tuple[int, bool]] = {}
        # By the load, and the offset and size of the piece.
        self.reloads: dict[tuple[int, int, int], int] = {}
        # Addresses, as a base, signed indices and a stride.
        self.indexed: dict[int, tuple[int, int, int]] = {}
        self.joined: dict[tuple[int, int], int] = {}  # a 512-bit register, by its halves
        self.splats: dict[tuple[int, int, Type, int], int] = {}  # by the scalar, the block and the shape
