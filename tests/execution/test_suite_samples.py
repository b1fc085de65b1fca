"""A seeded sample of each long suite. `python -m tests.suites` runs them in full."""

import random

import pytest

from tests.suites import SUITES, debugging
from tests.suites.case import Verdict, check

SAMPLES = {
    "torture": 30,
    "csmith": 8,
    "signatures": 4,
    "ir-signatures": 6,
    "graphs": 3,
    "chains": 4,
    "loops": 4,
}


def assert_pass(cases):
    verdicts = {case.name: check(case) for case in cases}
    counted = {name: found for name, found in verdicts.items() if found[0] != Verdict.EXCLUDED}
    assert len(counted) > len(cases) * 0.75, verdicts
    assert {name: reason for name, (verdict, reason) in counted.items() if verdict != Verdict.PASSED} == {}


@pytest.mark.parametrize("suite", SAMPLES)
def test_sample_agrees_with_llvm(target, suite):
    assert_pass(random.Random(1).sample(SUITES[suite](target), SAMPLES[suite]))


@pytest.mark.parametrize("name", ["lua-suite-O2", "sqlite-O0", "zstd-O2", "cpp-O2", "zig-O2"])
def test_real_program_agrees_with_llvm(target, name):
    assert_pass([case for case in SUITES["programs"](target) if case.name == name])


def test_gdb_prints_the_values_of_the_unoptimised_build(target):
    assert_pass([debugging.random_cases(target)[number] for number in (2, 9)])


def test_rust_program_agrees_with_llvm(host_build):
    assert_pass([case for case in SUITES["programs"](host_build.target) if case.name == "rust-O2"])
