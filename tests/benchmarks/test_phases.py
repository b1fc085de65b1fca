"""Counting bitmill's own instructions finds every phase in today's source."""

import sys

import pytest

from benchmarks import phases
from tests.support.samples import many_functions


@pytest.mark.skipif("bitmill.native__mypyc" not in sys.modules, reason="bitmill is not compiled")
def test_work_goes_to_the_phase_that_does_it():
    few, many = (phases.count_by_phase(many_functions(count)) for count in (4, 150))
    assert min(many.values()) >= 0
    for phase in (phases.BITSTREAM, phases.BUILDING, phases.VALIDATION, "legalise", "codegen/select"):
        assert many[phase] > 10 * few[phase] > 0, phase
    for phase in (phases.HEADER, phases.OBJECT):
        assert many[phase] > 1.5 * few[phase] > 0, phase
    for phase in (phases.PYTHON, phases.LOADING):
        assert 0 < many[phase] < 1.2 * few[phase], phase
