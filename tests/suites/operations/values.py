"""Types, and the values that are most likely to show a fault in an operation on them."""

from dataclasses import dataclass, replace
from fractions import Fraction
from random import Random

# The width and the exponent bits of each float type.
FLOATS = {
    "half": (16, 5),
    "bfloat": (16, 8),
    "float": (32, 8),
    "double": (64, 11),
    "x86_fp80": (80, 15),
    "fp128": (128, 15),
}


@dataclass(frozen=True)
class Shape:
    """A scalar type, or a vector of `lanes` of it. A value is a list with the bits of each lane."""

    scalar: str
    lanes: int = 0

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.scalar}>" if self.lanes else self.scalar

    @property
    def is_float(self) -> bool:
        return self.scalar in FLOATS

    @property
    def bits(self) -> int:
        """The width of one lane."""
        return (
            FLOATS[self.scalar][0] if self.is_float else 64 if self.scalar == "ptr" else int(self.scalar[1:])
        )

    @property
    def count(self) -> int:
        return self.lanes or 1

    @property
    def stored(self) -> "Shape":
        """The type in which tests keep this one in memory: its lanes are whole bytes."""
        return self.of(f"i{-self.bits // 8 * -8}") if self.bits % 8 else self

    def of(self, scalar: str) -> "Shape":
        """Return this shape with other lanes."""
        return replace(self, scalar=scalar)

    def pack(self, value: list[int]) -> bytes:
        return b"".join(lane.to_bytes(self.stored.bits // 8, "little") for lane in value)

    def literal(self, value: list[int]) -> str:
        """Return a value as a constant in textual IR."""
        texts = [
            f"bitcast (i{self.bits} {lane} to {self.scalar})" if self.is_float else str(lane)
            for lane in value
        ]
        return "<" + ", ".join(f"{self.scalar} {text}" for text in texts) + ">" if self.lanes else texts[0]

    def edge(self, random: Random) -> int:
        """Return one lane, usually near a limit or a power of two."""
        if self.is_float:
            return self._edge_float(random)
        power = 1 << random.choice([self.bits - 1, random.randrange(self.bits), min(64, self.bits)])
        near = random.choice([0, power, -power]) + random.randint(-2, 2)
        small = random.getrandbits(random.randint(1, self.bits))
        return random.choice([near, near, small, -small, random.getrandbits(self.bits)]) % (1 << self.bits)

    @property
    def _fraction_bits(self) -> int:
        return self.bits - 1 - FLOATS[self.scalar][1] - (self.scalar == "x86_fp80")

    def _fields(self, lane: int) -> tuple[int, int]:
        exponent_bits = FLOATS[self.scalar][1]
        return lane >> (self.bits - 1 - exponent_bits) & ((1 << exponent_bits) - 1), lane % (
            1 << self._fraction_bits
        )

    @property
    def _bias(self) -> int:
        return (1 << (FLOATS[self.scalar][1] - 1)) - 1

    @property
    def infinity(self) -> int:
        """The bits of positive infinity, or zero for an integer."""
        return (1 << (self.bits - 1)) - (1 << self._fraction_bits) if self.is_float else 0

    def number(self, lane: int) -> Fraction | None:
        """Return what a float lane stands for, if it is finite."""
        exponent, fraction = self._fields(lane)
        if exponent > 2 * self._bias:
            return None
        magnitude = (bool(exponent) + Fraction(fraction, 1 << self._fraction_bits)) * Fraction(2) ** (
            max(exponent, 1) - self._bias
        )
        return -magnitude if lane >> (self.bits - 1) else magnitude

    def _edge_float(self, random: Random) -> int:
        top = 2 * self._bias + 1
        power = random.choice([-1, 0, 1, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64, 127, random.randint(-30, 200)])
        usual = min(max(self._bias + power, 0), top - 1)
        exponent = random.choice([0, 1, top - 1, top, random.randrange(top), self._bias + 1] + [usual] * 8)
        width = self._fraction_bits
        tie = random.getrandbits(width) >> (cut := random.randrange(width)) << cut
        fraction = random.choice([0, 0, 1, (1 << width) - 1, tie, random.getrandbits(width)])
        if exponent == top and fraction:
            fraction |= 1 << (width - 1)  # LLVM leaves the treatment of signalling NaNs open
        if self.scalar == "x86_fp80" and exponent:
            fraction |= 1 << width
        position = self.bits - 1 - FLOATS[self.scalar][1]
        return random.getrandbits(1) << (self.bits - 1) | exponent << position | fraction
