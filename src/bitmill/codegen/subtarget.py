"""Work out what a function may use of its target, from its `target-cpu` and `target-features`.

The processor gives the first set of features. Then, in order, `+x` adds x and all that x implies, and `-x`
takes away x and all that implies x:

    haswell, "-sse4.2"  ->  up to SSE4.1, BMI2 and so on, but no AVX, AVX2 or FMA
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir.attributes import Attributes
from bitmill.mir.registers import RegisterFile
from bitmill.mir.virtual import STACK_ALIGNMENT
from bitmill.requests import Requests

# The processor is one that LLVM 22 does not know, so it may have more than the other bits say.
UNKNOWN_PROCESSOR: Final = 1 << 62

# When a function sets up a frame pointer.
IF_NEEDED: Final = 0
IF_CALLING: Final = 1
ALWAYS: Final = 2

_GENERIC: Final = b"generic"


@final
@mypyc_attr(acyclic=True)
class Subtarget:
    """What the functions with one set of attributes may use, and what they ask for."""

    def __init__(
        self, attributes: Attributes, features: i64, registers: RegisterFile, frame_pointer: i64
    ) -> None:
        strings = attributes.strings
        self.features: Final = features  # bits from the target's `features.py`
        self.is_naked: Final = attributes.flags & attribute.NAKED != 0
        self.registers: Final = RegisterFile(registers.volatile, 0) if self.is_naked else registers
        self.frame_pointer: Final = frame_pointer  # as a set
        self.registers_beside_frame_pointer: Final = registers.without(frame_pointer)
        policy = strings.get(b"frame-pointer", b"none")
        self.frame_pointer_policy: Final[i64] = (
            ALWAYS if policy == b"all" else IF_CALLING if policy.startswith(b"non-leaf") else IF_NEEDED
        )
        self.reserves_frame_pointer: Final = policy in (b"reserved", b"non-leaf")
        realigns = b"stackrealign" in strings or attributes.stack_alignment != 0
        self.stack_alignment: Final = max(attributes.stack_alignment, STACK_ALIGNMENT) if realigns else i64(0)
        self.probes_stack: Final = b"probe-stack" in strings
        self.allows_tail_calls: Final = strings.get(b"disable-tail-calls") != b"true"
        self.optimize_for_size: Final = attributes.flags & attribute.OPTIMIZE_FOR_SIZE != 0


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

    def has_processor(self, name: bytes) -> bool:
        """Whether LLVM knows a processor by a name."""
        return not self._of_processor(name) & UNKNOWN_PROCESSOR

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
