"""The judge of the `chains` and `loops` suites blames bitmill for its own faults, by function, and not for LLVM's."""

import pytest

import bitmill
from tests.suites.batch import Batch, judge
from tests.suites.case import Verdict
from tests.support.reference import bitcode
from tests.support.targets import HOST, TARGETS
from tests.support.tools import call, llvm

NAMES = [f"f{number}" for number in range(5)]
DRIVER = """
#include "batch.h"
static void prepare(int round) {}
static void run(void *function, int round) {
    uint64_t result = ((uint64_t (*)(void))function)();
    observe("result", &result, sizeof result);
}
"""


@pytest.fixture
def verdict(tmp_path):
    """Judges functions that return their numbers. `foreign` gives other bodies for the other target."""
    driver = tmp_path / "driver.c"
    driver.write_text(DRIVER)

    def module(target, bodies):
        bodies = {name: f"ret i64 100{number}" for number, name in enumerate(NAMES)} | bodies
        text = "".join(f"define i64 @{name}() {{\n{body}\n}}\n" for name, body in bodies.items())
        return bitcode(target, text, language="ll")

    def verdict(**foreign):
        modules = {target: module(target, {} if target == HOST else foreign) for target in TARGETS.values()}
        return judge(HOST, Batch(modules, driver, NAMES), "separate", False)

    return verdict


@pytest.fixture
def miscompile(monkeypatch):
    """Makes bitmill compile other code for `f3`."""
    compile = bitmill.compile

    def miscompile(body):
        def faulty(module, **options):
            text = call(llvm("llvm-dis"), module, "-o", "-").decode().replace("ret i64 1003", body)
            return compile(bitcode(HOST, text, language="ll"), **options)

        monkeypatch.setattr(bitmill, "compile", faulty)

    return miscompile


TRAP = "call void @llvm.trap()\nunreachable"
CRASHES_LLC = "call void @llvm.nvvm.membar.gl()\nret i64 0"


@pytest.mark.parametrize("body", ["ret i64 7", TRAP, CRASHES_LLC])
def test_fault_in_one_of_llvms_builds_is_not_held_against_bitmill(verdict, body):
    assert verdict(f1=body) == (Verdict.PASSED, "")


@pytest.mark.parametrize("body", ["ret i64 7", TRAP])
@pytest.mark.parametrize("foreign", [{}, {"f3": "ret i64 8"}, {"f1": CRASHES_LLC}])
def test_failure_names_the_function_and_its_bitcode(verdict, miscompile, body, foreign):
    miscompile(body)
    found, reason = verdict(**foreign)
    assert found == Verdict.FAILED
    assert reason.startswith(("f3 gives", "f3: status"))
    assert call(llvm("llvm-nm"), "--just-symbol-name", reason.splitlines()[-1]).split() == [b"f3"]
