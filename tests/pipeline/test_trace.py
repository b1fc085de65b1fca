"""`--trace` dumps and times the passes, and changes nothing else."""

import re

import pytest

from bitmill.pipeline.options import PASSES
from tests.support.samples import command
from tests.support.targets import X86_64

SOURCE = """
    int g(int);
    int first(int x) { return x ? g(x) + x : 0; }
    int second(int x) __asm__("odd\\033name");
    int second(int x) { return x ? g(x) * 3 : 0; }
"""


@pytest.fixture
def trace(build, tmp_path):
    module = build.bitcode(SOURCE)

    def run(request):
        done = command("compile", module, "-o", tmp_path / "out.o", "--trace", request)
        assert done.returncode == 0, done.stderr
        assert (tmp_path / "out.o").read_bytes() == build.bitmill(module).read_bytes()
        return done.stderr.decode()

    return run


def usual_passes(build):
    """Some passes run only on functions that have work for them, or on one target."""
    absent = {
        "switches",
        "computed-jumps",
        "invokes",
        "stack-checks",
        "call-checks",
        "counters",
        "vzeroupper",
        "describe",
        "redundancy",
        "schedule",
        "pairing",
        "instrument",
    }
    absent |= {"addresses"} if build.target is X86_64 else set()
    return [name for name in PASSES if name not in absent]


def headings(text):
    return re.findall(r"^; (\S+) after (\S+)$", text, re.MULTILINE)


def test_all_dumps_every_pass_in_order_with_names_as_text(trace, build):
    text = trace("all")
    for name in ("first", r"odd\x1bname"):
        assert [step for function, step in headings(text) if function == name] == usual_passes(build)
    assert "\x1b" not in text


def test_one_pass_of_one_function(trace):
    text = trace("legalise:first,shrink-wrap:first")
    assert headings(text) == [("first", "legalise"), ("first", "shrink-wrap")]
    ir, machine_code = text.split("after shrink-wrap")
    assert "@g" in ir
    assert re.search(r"^b0: +; x1$", machine_code, re.MULTILINE)
    assert re.search(r"^b\d+: +; x0\.\d+, with .*sp", machine_code, re.MULTILINE)


def test_time_accounts_for_every_pass(trace, build):
    rows = [line.split() for line in trace("time").splitlines()]
    assert [row[0] for row in rows] == [*usual_passes(build), "other"]
    assert sum(float(row[-1].rstrip("%")) for row in rows) == pytest.approx(100, abs=2)


def test_a_word_that_is_no_pass_is_bad_usage(build, tmp_path):
    done = command("compile", build.bitcode(SOURCE), "-o", tmp_path / "out.o", "--trace", "time,alocate")
    assert done.returncode == 2
    assert b"alocate" in done.stderr
