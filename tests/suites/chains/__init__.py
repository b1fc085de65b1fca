"""Random chains of 4 to 24 operations, for the faults that take two operations together to show.

A chain mixes scalar and vector types, lane edits, conversions, aliasing memory, intrinsics, calls, branches and
loops. It has no poison and no undefined behaviour, and follows from its number alone.
"""

import re
from functools import lru_cache
from pathlib import Path
from random import Random

from tests.suites.batch import BatchSuite, cpu_flag
from tests.suites.chains.control import extend
from tests.suites.chains.function import I64, Function
from tests.support.reference import bitcode
from tests.support.targets import Target
from tests.support.tools import ToolError, cached, call, digest, llvm

COUNT = 200_000
BATCH = 250
STEPS = (4, 24)
LEVELS = (
    "-O0",
    "-O0",
    "-O2",
)  # of `opt`, which gives some batches the forms and flags that real modules have

_HERE = Path(__file__).parent
_GENERATOR = digest(*sorted(_HERE.glob("*.py")), *sorted(_HERE.with_name("operations").glob("*.py")))
_DECLARATIONS = "@area = external global i8, align 64\ndeclare i64 @disturb(ptr, i64)\n"


def chain(name: str) -> str:
    """Return the text of a function. It has the attributes `#0`."""
    f = Function(name, Random(name), "#0")
    with f.scope():
        result = f.convert(extend(f, f.subject(), f.random.randint(*STEPS)), I64)
    return f.finish(result)


def _names(batch: int) -> list[str]:
    return [f"chain{number}" for number in range(batch * BATCH, (batch + 1) * BATCH)]


@lru_cache(1)
def _text(batch: int) -> str:
    return _DECLARATIONS + "\n".join(map(chain, _names(batch)))


def module_text(batch: int, attributes: str = "") -> str:
    """Return the text of a batch, whose functions have some attributes."""
    return f"{_text(batch)}\nattributes #0 = {{ nounwind {attributes} }}"


def _module(batch: int, target: Target, cpu: str) -> Path:
    def assemble(path: Path) -> None:
        text = module_text(batch, _processor_attributes(target, cpu))
        command = [llvm("opt"), f"-mtriple={target.triple}", "-o", path]
        try:
            call(*command, LEVELS[batch % len(LEVELS)], stdin=text.encode())
        except ToolError:  # the optimiser has faults too
            call(*command, stdin=text.encode())

    return cached(f"chains/{_GENERATOR}/{batch:03}-{target}-{cpu}.bc", assemble)


def _processor_attributes(target: Target, cpu: str) -> str:
    """Return what clang says of a function that it compiles for a processor."""
    text = call(
        llvm("llvm-dis"), bitcode(target, "void f(void) {}", cpu_flag(target, cpu)), "-o", "-"
    ).decode()
    return " ".join(re.findall(r'"target-(?:cpu|features)"="[^"]*"', text))


cases = BatchSuite(COUNT // BATCH, _names, _module, _HERE / "driver.c").cases
