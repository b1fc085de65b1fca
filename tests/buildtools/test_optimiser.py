"""The passes on mypyc's IR drop a count or a test only where that is safe."""

import os
import subprocess
import sys
from ast import literal_eval
from pathlib import Path

import pytest

SAMPLE = """
from collections.abc import Callable
from typing import Final
from librt.vecs import append, vec
from mypy_extensions import i64

class Node:
    def __init__(self) -> None:
        self.number: i64 = 0

class Owner:
    def __init__(self) -> None:
        self.node = Node()
        self.fixed: Final = Node()
        self.nodes = vec[Node]()
    def quiet(self) -> None:
        self.fixed.number += 1
    def hook(self) -> None:
        pass
    def replace(self) -> None:
        self.node = Node()
    def grow(self) -> None:
        self.nodes = append(self.nodes, Node())
    def empty(self) -> None:
        self.nodes = vec[Node]()
    def overwrite(self) -> None:
        self.nodes[0] = Node()
    def key(self) -> i64:
        self.replace()
        return 0
    def at(self, index: i64) -> Node:
        return self.nodes[index]

class Restless(Owner):
    def hook(self) -> None:
        self.replace()

def fresh() -> Owner:
    return Owner()

def double(number: i64) -> i64:
    return 2 * number
"""
# What is read, what happens before it is used, and whether it can be borrowed.
CASES = [
    ("owner.node", "owner.quiet()", True),
    ("owner.node", "owner.grow()", True),
    ("owner.node", "owner.replace()", False),
    ("owner.node", "other.replace()", False),
    ("owner.node", "owner.hook()", False),
    ("owner.node", "callback()", False),
    ("owner.node", "if owner.fixed.number: owner.replace()", False),
    ("owner.node", "while held.number: owner.replace()", False),
    ("owner.node", "if owner.fixed.number: raise ValueError(callback())", True),
    ("owner.node", "b'%d' % len(b' a'.title())", True),
    ("owner.node", "[other].sort(key=Owner.key)", False),
    ("owner.node", "[callback].pop()()", False),
    ("owner.node", "__import__('this')", False),
    ("owner.fixed", "callback()", True),
    ("owner.nodes[1]", "owner.grow()", True),
    ("owner.nodes[1]", "owner.empty()", False),
    ("owner.nodes[1]", "other.overwrite()", False),
    ("owner.at(1)", "owner.grow()", True),
    ("owner.at(1)", "owner.empty()", False),
    ("fresh().node", "owner.quiet()", False),
    ("fresh().at(1)", "owner.quiet()", False),
]
REPORT = """
import sys
from pathlib import Path
from mypyc.ir.pprint import format_func
from buildtools.frontend import analyse
(module,) = analyse([Path("sample.py")], Path("cache")).values()
print({function.name: format_func(function) for function in module.ir.functions})
"""


@pytest.fixture(scope="module")
def listings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    cases = [
        f"def case{number}(owner: Owner, other: Owner, callback: Callable[[], object]) -> i64:\n"
        f"    held = {read}\n    {action}\n    return held.number\n"
        for number, (read, action, _) in enumerate(CASES)
    ]
    calls = [
        "def sure(number: i64) -> i64:\n    return double(double(number))\n",
        "def unsure(owner: Owner) -> i64:\n    return double(owner.at(0).number)\n",
    ]
    (folder / "sample.py").write_text("\n".join([SAMPLE, *cases, *calls]))
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    return literal_eval(
        subprocess.check_output([sys.executable, "-c", REPORT], cwd=folder, env=environment, text=True)
    )


def test_a_reference_is_counted_exactly_if_its_path_may_break(listings):
    def is_borrowed(lines):
        use = max(index for index, line in enumerate(lines) if line.endswith(".number"))
        return "dec_ref" not in lines[use + 1]

    found = [(*case[:2], is_borrowed(listings[f"case{number}"])) for number, case in enumerate(CASES)]
    assert found == CASES


def test_only_calls_that_can_raise_are_tested(listings):
    assert not any(line.lstrip().startswith("if") for line in listings["sure"])
    assert sum("is_error" in line for line in listings["unsure"]) == 1
