"""Count the instructions that bitmill itself executes, by phase.

callgrind keeps apart each chain of calls that leads to a compiled function. A chain is charged to the outermost
module in it that does more than direct the work, so helpers, libpython and the C library count towards the pass
that calls them, and a new pass gets a row by itself. A folder with a `driver.py` is one pass.
"""

import re
from collections import Counter
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mypyc.namegen import NameGenerator

from benchmarks.builds import compile_command
from buildtools.library import PACKAGE, compiled_sources
from tests.support.tools import ROOT, call

PYTHON, LOADING, DIRECTING = "Python", "loading modules", "pipeline"
HEADER, BITSTREAM, BUILDING, VALIDATION = "header", "read: bitstream", "read: building", "read: validation"
OBJECT = "object"

_COMPILED, _LOADER = "CPyDef_", "initialise"
_PARSING = re.compile(r"ModuleParser_+step|BodyStore_+(parse|feed)")  # any of them may have been inlined
_DEPTH = 40
_DIRECTORS = ("cli", "pipeline")


def count_by_phase(module: Path) -> Counter[str]:
    """Compile a module on one core, and return the instructions of each phase."""
    with TemporaryDirectory() as scratch:
        report = Path(scratch, "callgrind.out")
        flags = ["--trace-children=yes", "--compress-strings=no", "--dump-line=no", "--separate-recs=1"]
        flags += [f"--separate-callers{_DEPTH}={prefix}*" for prefix in (_COMPILED, _LOADER)]
        command = compile_command(module, Path(scratch, "output.o"), "-j", "1")
        flags += ["--trace-children-skip=*as", f"--callgrind-out-file={report}"]  # the assembler is not ours
        call("valgrind", "--tool=callgrind", *flags, *command)
        total, inclusive = _read_report(report)
    counts = Counter({PYTHON: total})
    for context, cost in inclusive.items():
        chain = [name for name in context.split("'") if name.startswith((_COMPILED, _LOADER))]
        counts[_phase(chain)] += cost
        counts[_phase(chain[1:])] -= cost
    return counts


def _read_report(report: Path) -> tuple[int, Counter[str]]:
    """Return the total, and the cost of each of our functions with its callees, by its chain of callers."""
    total, context, callee = 0, "", ""
    inclusive: Counter[str] = Counter()
    with report.open(errors="replace") as lines:
        for line in lines:
            if line.startswith("fn="):
                context = line[3:-1] if line.startswith((_COMPILED, _LOADER), 3) else ""
            elif line.startswith("cfn="):
                callee = line[4:-1]
            elif line.startswith("summary:"):
                total = int(line.split()[1])
            elif re.match(r"[\d+*-]", line):
                if context and callee != context:  # a recursive call's cost is in the context already
                    inclusive[context] += int(line.split()[-1])
                callee = ""
    return total, inclusive


def _phase(chain: list[str]) -> str:
    """The chain's innermost function comes first."""
    if not chain:
        return PYTHON
    if any(name.startswith(_LOADER) for name in chain):
        return LOADING
    modules = [module for module in map(_module, reversed(chain)) if module.parts[0] not in _DIRECTORS]
    if not modules:
        return DIRECTING
    first = modules[0]
    if first.parts[0] in ("reader", "container"):
        if any(map(_PARSING.search, chain)):
            return HEADER
        if any(module.parts[0] == "container" for module in modules):
            return BITSTREAM
        return VALIDATION if any(module.name == "validation" for module in modules) else BUILDING
    if first.parts[0] in ("elf", "stream"):
        return OBJECT if first.parts[0] == "elf" else "input and output"
    return str(
        next((folder for folder in first.parents if (ROOT / PACKAGE / folder / "driver.py").exists()), first)
    )


@cache
def _module(symbol: str) -> Path:
    """Return the path within the package, without its suffix, of the module that defines a C function."""
    prefixes = _prefixes()
    return prefixes[max((prefix for prefix in prefixes if symbol.startswith(prefix)), key=len)]


@cache
def _prefixes() -> dict[str, Path]:
    with chdir(ROOT):
        paths = [path.relative_to(PACKAGE).with_suffix("") for path in compiled_sources()]
    modules = {".".join([PACKAGE.name, *path.parts]).removesuffix(".__init__"): path for path in paths}
    names = NameGenerator([list(modules)])
    return {f"{_COMPILED}{names.private_name(name)}___": path for name, path in modules.items()}
