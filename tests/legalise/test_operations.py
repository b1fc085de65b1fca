"""A sample of the generated single-operation programs. `python -m tests.suites operations` runs them all."""

import pytest

from tests.suites import operations
from tests.suites.case import Verdict, check
from tests.support.targets import X86_64

SAMPLE = [
    "compute-000",
    "compute-001",
    "compute-002",
    "compute-003",
    "idioms-000",
    "callers-000",
    "callees-001",
]


@pytest.mark.parametrize("name", SAMPLE)
def test_operations_agree_with_llvm_on_edge_values(target, name):
    [case] = [case for case in operations.cases(target) if case.name == name]
    assert check(case) == (Verdict.PASSED, "")


def test_later_x86_instructions_agree_with_llvm():
    [case] = [case for case in operations.cases(X86_64) if case.name == "extensions-000"]
    verdict, reason = check(case)
    if verdict == Verdict.EXCLUDED:
        pytest.skip("this processor cannot run LLVM's code")
    assert (verdict, reason) == (Verdict.PASSED, "")
