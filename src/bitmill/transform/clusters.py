"""Group a switch's cases: neighbours into ranges, dense runs of those into tables, and few targets into bit sets."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NONE

WORD_BITS: Final = 64
BYTE_VALUES: Final = 256

_SMALLEST_TABLE: Final = 4  # ranges
_SPARSEST_TABLE: Final = 10  # entries for each case
_MOST_BIT_TESTS: Final = 3
_WIDEST_RANGE: Final = 32  # cases that count towards density, as one comparison serves for any number


@final
@mypyc_attr(acyclic=True)
class Cluster:
    """The cases from `low` to `high`: one range with a target block, or several `ranges`."""

    def __init__(self, low: int, high: int, target: i64, weight: float) -> None:
        self.low = low
        self.high = high
        self.target = target
        self.weight = weight
        self.ranges: list[Cluster] = []


def total_weight(clusters: list[Cluster]) -> float:
    """Return the sum of the weights."""
    total = 0.0
    for cluster in clusters:
        total += cluster.weight
    return total


def suits_bit_tests(ranges: list[Cluster]) -> bool:
    """Whether sorted ranges fit a word, and have few targets for their number."""
    if len(ranges) < 3 or ranges[-1].high - ranges[0].low >= WORD_BITS:
        return False
    targets = len({part.target for part in ranges})
    return targets <= _MOST_BIT_TESTS and len(ranges) >= 2 * targets


def suits_look_up(ranges: list[Cluster]) -> bool:
    """Whether sorted ranges that are too wide for a word fit a table of bytes, and have few targets for their number."""
    if len(ranges) < _SMALLEST_TABLE or not WORD_BITS <= ranges[-1].high - ranges[0].low < BYTE_VALUES:
        return False
    targets = len({part.target for part in ranges})
    return targets <= _MOST_BIT_TESTS and len(ranges) > targets + 1


def form_clusters(ranges: list[Cluster], allows_tables: bool) -> list[Cluster]:
    """Return sorted ranges, with those that one table or bit set can serve merged."""
    if len(ranges) < 3:
        return ranges
    starts = (
        [0] if suits_bit_tests(ranges) or (allows_tables and suits_look_up(ranges)) else _dense_runs(ranges)
    )
    starts.append(len(ranges))
    clusters: list[Cluster] = []
    for index in range(len(starts) - 1):
        run = ranges[starts[index] : starts[index + 1]]
        if (allows_tables and len(run) >= _SMALLEST_TABLE) or suits_bit_tests(run):
            clusters.append(Cluster(run[0].low, run[-1].high, NONE, total_weight(run)))
            clusters[-1].ranges = run
        else:
            clusters.extend(run)
    return clusters


def _dense_runs(ranges: list[Cluster]) -> list[int]:
    """Return where each starts. A new range may join several."""
    starts: list[int] = []
    cases = [0]  # before each range
    for index, part in enumerate(ranges):
        starts.append(index)
        cases.append(cases[-1] + min(part.high - part.low + 1, _WIDEST_RANGE))
        while len(starts) > 1 and part.high - ranges[starts[-2]].low < _SPARSEST_TABLE * (
            cases[-1] - cases[starts[-2]]
        ):
            starts.pop()
    return starts
