"""Each pass makes of a few small functions what it made before. `python -m tests.support.golden` accepts a change."""

import pytest

from tests.support.golden import SOURCES, dumps, golden_file


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_the_dumps_are_the_golden_ones(source, target):
    assert dumps(source, target) == golden_file(source, target).read_text()
