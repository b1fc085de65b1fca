"""Count the instructions, stack stores and saves that an x86-64 program executes.

callgrind says how often each instruction ran, and the disassembly says which of them write to the stack. A
write is a *save* if it stores a callee-saved register that, by the unwind table, has not been saved yet: the
register then still holds its caller's value. The same rule serves every compiler.
"""

import bisect
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.listings import disassemble, unwind_rows
from tests.support.targets import X86_64
from tests.support.tools import cached, call, digest

KINDS = ("instructions", "stores", "saves")
LIBRARIES = "(libraries)"  # all that runs outside the executable; only its instructions are counted

CALLEE_SAVED = {"rbx", "rbp", "r12", "r13", "r14", "r15"}
# With memory as their first operand, these only read it.
READERS = re.compile(r"cmp$|test|bt$|call|jmp|nop|prefetch|i?mul|i?div|ldmxcsr|f(?!i?st|nst)")


@dataclass(frozen=True)
class Profile:
    """What one run printed and executed."""

    output: str
    functions: dict[str, dict[str, int]]  # a count of each of `KINDS`
    listings: dict[str, list[str]]  # the disassembly of each function that ran, with its counts

    def total(self, kind: str) -> int:
        return sum(counts.get(kind, 0) for counts in self.functions.values())


def profile(executable: Path, arguments: Sequence[str], inputs: Sequence[Path]) -> Profile:
    """Run an executable under callgrind, unless these very bytes have run on these `inputs` before."""

    def measure(path: Path) -> None:
        report = path.with_name("callgrind.out")
        flags = "--dump-instr=yes --dump-line=no --compress-pos=no --compress-strings=no --skip-plt=no"
        tool = "valgrind", "--tool=callgrind", *flags.split(), f"--callgrind-out-file={report}"
        output = call(*tool, executable, *arguments).decode(errors="replace")
        path.write_text(json.dumps([output, *_classify(executable, *_executions(report, executable))]))

    entry = cached(f"profiles/{digest(Path(__file__), executable, arguments, *inputs)}.json", measure)
    return Profile(*json.loads(entry.read_text()))


def _executions(report: Path, executable: Path) -> tuple[Counter[int], int]:
    """Return how often each address of the executable ran, and how many instructions ran elsewhere."""
    counts: Counter[int] = Counter()
    elsewhere, inside = 0, False
    lines = iter(report.read_text(errors="replace").splitlines())
    for line in lines:
        if line.startswith("ob="):
            inside = line == f"ob={executable.resolve()}"
        elif line.startswith("calls="):
            next(lines)  # the cost of the callee, which has lines of its own
        elif line.startswith("0x"):
            address, count = line.split()
            if inside:
                counts[int(address, 16)] += int(count)
            else:
                elsewhere += int(count)
    return counts, elsewhere


def _classify(
    executable: Path, executions: Counter[int], elsewhere: int
) -> tuple[dict[str, Counter[str]], dict[str, list[str]]]:
    rows = unwind_rows(X86_64, executable)
    starts = sorted(rows)
    functions: dict[str, Counter[str]] = defaultdict(Counter, {LIBRARIES: Counter(instructions=elsewhere)})
    listings: dict[str, list[str]] = defaultdict(list)
    for function, address, text in disassemble(X86_64, executable):
        count, kinds = executions[address], []
        if count:
            kinds = kinds_of(text, rows[starts[bisect.bisect_right(starts, address) - 1]])
            functions[function].update(dict.fromkeys(kinds, count))
        note = {"stores": "store", "saves": "SAVE"}.get(kinds[-1], "") if kinds else ""
        listings[function].append(f"{count or '':>10} {note:5} {address:6x}  {text}")
    return functions, {name: lines for name, lines in listings.items() if name in functions}


def kinds_of(instruction: str, rules: dict[str, str]) -> list[str]:
    """Return which of `KINDS` an instruction counts as, under the unwind rules that hold just before it."""
    mnemonic, _, rest = instruction.removeprefix("lock ").partition(" ")
    operands = rest.strip().split(",")
    bases = ("[rsp", "[rbp") if rules["CFA"].startswith("rbp") else ("[rsp",)
    writes_stack = any(base in operands[0] for base in bases) and not READERS.match(mnemonic)
    if mnemonic != "push" and not writes_stack:
        return ["instructions"]
    register = operands[-1]
    if mnemonic in ("push", "mov") and register in CALLEE_SAVED and rules.get(register, "u") in ("u", "s"):
        return ["instructions", "stores", "saves"]
    return ["instructions", "stores"]
