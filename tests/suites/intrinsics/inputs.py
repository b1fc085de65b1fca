"""The arguments of the probes: seeded rounds of slots, each full of lanes that are likely to matter."""

import random
import struct
from functools import cache

SLOT = 64
SLOTS = 8
ROUNDS = 240
FLOAT_FORMATS = {
    2: ("e", 10),
    4: ("f", 23),
    8: ("d", 52),
}  # by size: the code for `struct`, and the fraction's bits


def _integer(rng: random.Random, size: int) -> int:
    bits = 8 * size
    kind = rng.randrange(4)
    if kind == 0:
        return rng.choice([0, 1, -1, 1 << bits - 1, 1 << bits - 1, (1 << bits - 1) - 1])
    if kind == 1:
        return rng.randrange(-2, 70)
    return rng.choice([1, -1]) * (
        (1 << rng.randrange(bits)) + rng.randrange(-1, 2) if kind == 2 else rng.getrandbits(bits)
    )


def _float(rng: random.Random, size: int) -> int:
    code, fraction = FLOAT_FORMATS[size]
    top = 8 * size - 1
    infinity = (1 << top) - (1 << fraction)
    kind = rng.randrange(8)
    if kind < 2:
        quiet = infinity | 1 << fraction - 1
        magnitude = rng.choice(
            [0, 0, 1, 1 << fraction, infinity - 1, infinity, infinity, infinity + 5, quiet + 3]
        )
    elif kind == 2:
        magnitude = rng.getrandbits(rng.choice([top, fraction, fraction + 3, fraction // 2]))
    else:
        largest = 15 if size == 2 else rng.choice([8, 11, 31, 32, 63, 64])
        number = [
            1.0,
            rng.randrange(24) / 4,
            rng.random() * 200,
            2.0**largest - rng.choice([0, 0.25, 0.5, 1]),
            rng.random() * 2.0 ** rng.randint(-largest, largest),
        ][kind - 3]
        magnitude = int.from_bytes(struct.pack(f"<{code}", number), "little")
    return rng.getrandbits(1) << top | magnitude


def _slot(rng: random.Random, lanes: tuple, earlier: list[bytes]) -> bytes:
    """Some slots are a count for a whole vector, and some repeat an earlier one, in part or whole."""
    make, size = lanes
    kind = rng.randrange(12)
    if kind == 0:
        return b"".join(rng.randrange(70).to_bytes(8, "little") for _ in range(SLOT // 8))
    if kind == 1:
        return rng.randbytes(SLOT)
    if kind == 2 and earlier:
        return rng.choice(earlier)
    fresh = [(make(rng, size) % (1 << 8 * size)).to_bytes(size, "little") for _ in range(SLOT // size)]
    if kind == 3 and earlier:
        fresh = [rng.choice([lane, earlier[-1][n * size : (n + 1) * size]]) for n, lane in enumerate(fresh)]
    return b"".join(fresh)


@cache
def rounds() -> list[list[bytes]]:
    """Return the slots of each round."""
    rng = random.Random(1)
    kinds = [(_integer, size) for size in (1, 2, 4, 8)] + [
        (_float, size) for size in (2, 4, 4, 4, 8, 8, 8, 8)
    ]
    made = []
    for number in range(ROUNDS):
        slots: list[bytes] = []
        for _ in range(SLOTS):
            slots.append(_slot(rng, kinds[number % len(kinds)], slots))
        made.append(slots)
    return made
