"""Work out what a function may use of its target, from its `target-cpu` and `target-features`.

The processor gives the first set of features. Then, in order, `+x` adds x and all that x implies, and `-x`
takes away x and all that implies x:

    haswell, "-sse4.2"  ->  up to SSE4.1, BMI2 and so on, but no AVX, AVX2 or FMA
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.registers import RegisterFile
from bitmill.errors import unsupported
from bitmill.requests import Requests

# The processor is one that LLVM 22 does not know, so it may have more than the other bits say.
UNKNOWN_PROCESSOR: Final = 1 << 62

_GENERIC: Final = b"generic"


@final
@mypyc_attr(acyclic=True)
class Subtarget:
    """What the functions with one set of attributes may use."""

    def __init__(self, features: i64, registers: RegisterFile) -> None:
        self.features = features  # bits from the target's `features.py`
        self.registers = registers


def accepted_changes(changes: bytes, requests: Requests) -> list[bytes]:
    """Return the last change of each feature in a list such as `+avx2,-fma`, or refuse one of them."""
    latest = list({change[1:]: change for change in changes.split(b",")}.values())
    for change in latest:
        if construct := requests.refusal(change):
            raise unsupported(construct)
    return latest


@final
class FeatureTable:
    """One target's features and processors. A row may have several names, with spaces between them.

    A feature's row is its bit, the bits that it implies directly, and its names. It follows the rows of all
    that it implies. A processor's row is its bits and its names. Every processor has those of `architecture`.
    """

    def __init__(
        self, features: list[tuple[int, int, bytes]], processors: list[tuple[int, bytes]], architecture: i64
    ) -> None:
        self._processors = processors
        self._architecture = architecture
        self.bits: dict[bytes, int] = {}  # by name; 0 for a feature that only implies others
        self._implied: dict[bytes, int] = {}  # by name: its bit, and all that it implies
        self._closures: list[tuple[i64, i64]] = []  # the same by bit
        for bit, direct, names in features:
            implied = bit | self._with_implied(direct)
            if bit:
                self._closures.append((bit, implied))
            for name in names.split():
                self.bits[name] = bit
                self._implied[name] = implied

    def resolve(self, processor: bytes, changes: bytes) -> i64:
        """Return the features of a processor after changes such as `+avx2,-fma`."""
        features = self._with_implied(self._of_processor(processor or _GENERIC) | self._architecture)
        for change in changes.split(b","):
            if change.startswith(b"+"):
                features |= self._implied.get(change[1:], 0)
            else:
                features &= ~self._with_dependants(self.bits.get(change.removeprefix(b"-"), 0))
        return features

    def _of_processor(self, name: bytes) -> i64:
        for features, names in self._processors:
            if name in names and name in names.split():
                return features
        return self._of_processor(_GENERIC) | UNKNOWN_PROCESSOR

    def _with_implied(self, features: i64) -> i64:
        for bit, implied in self._closures:
            if features & bit:
                features |= implied
        return features

    def _with_dependants(self, features: i64) -> i64:
        for bit, implied in self._closures:
            if features & implied:
                features |= bit
        return features
