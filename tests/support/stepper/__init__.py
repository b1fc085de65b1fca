"""Single-step generated code: see what each call executes, and check the unwind tables at every instruction."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.build import Build
from tests.support.tools import call, llvm

FOLDER = Path(__file__).parent
# In the order of the bits that stepper.c reports.
CALLEE_SAVED = {
    "x86_64": ["rbx", "rbp", "r12", "r13", "r14", "r15"],
    "aarch64": [*(f"x{number}" for number in range(19, 30)), *(f"d{number}" for number in range(8, 16))],
}
STACK_STORE = re.compile(r"push |mov\w* \w+ ptr \[rsp|st\w+ .*\[sp")


@dataclass(frozen=True)
class Step:
    """The state just before one instruction."""

    instruction: str
    depth: int  # bytes from the caller's stack pointer down to this one
    intact: frozenset[str]  # the callee-saved registers that hold the caller's values


@dataclass(frozen=True)
class Call:
    """What one call executed of the stepped code."""

    steps: list[Step]
    result: int
    result_depth: int  # the result, taken as an address on the stack

    @property
    def frame_size(self) -> int:
        return max(step.depth for step in self.steps) - self.steps[0].depth

    @property
    def stack_stores(self) -> list[Step]:
        return [step for step in self.steps if STACK_STORE.match(step.instruction)]

    @property
    def saves(self) -> list[str]:
        """The registers whose caller's value went to the stack. AArch64's frame record counts as the frame."""
        return [
            register
            for step in self.stack_stores
            for register in re.findall(r"\w+", re.sub(r"\[.*?\]", "", step.instruction))
            if register in step.intact and register != "x29"
        ]


def step_through(build: Build, code: Path, driver: str) -> dict[str, Call]:
    """Run a C `driver` that calls the object `code` with `STEP(label, function, arguments...)`.

    Returns the calls by label. Fails unless, at every instruction, the system's unwinder recovers the caller's
    return address, stack pointer and callee-saved registers, and the call leaves those registers as they were.
    """
    executable = build.link(
        _as_stepped(code, build.folder),
        build.native(FOLDER / "stepper.c"),
        build.native((FOLDER / "stepper.h").read_text() + driver),
    )
    listing = _listing(executable)
    registers = CALLEE_SAVED[build.target.name]
    outcome = build.target.run(executable)
    calls: dict[str, Call] = {}
    for record in outcome.stdout.split("call ")[1:]:
        label, *lines, last = record.splitlines()
        steps = [_check_step(line, label, listing, registers) for line in lines]
        if last.startswith("step"):
            _check_step(last, label, listing, registers)
        assert last.startswith("return"), f"{label}: {last} after {steps[-3:]}"
        result, result_depth, preserved = map(int, last.split()[1:])
        assert steps, f"{label} is not in the stepped code"
        assert preserved, f"{label} changed its caller's registers"
        calls[label] = Call(steps, result, result_depth)
    assert outcome.status == 0, outcome.stderr
    return calls


def _check_step(line: str, label: str, listing: dict[int, tuple[str, str]], registers: list[str]) -> Step:
    def names(bits: str) -> frozenset[str]:
        return frozenset(name for index, name in enumerate(registers) if int(bits) >> index & 1)

    _, offset, depth, intact, *unwound = line.split()
    place, instruction = listing[int(offset)]
    where = f"{label}, at {place} `{instruction}`"
    assert unwound[0] == "1", f"{where}: the unwinder does not find the caller"
    lost = set(registers) - names(unwound[1])
    assert not lost, f"{where}: the unwinder does not recover {sorted(lost)}"
    return Step(instruction, int(depth), names(intact))


def _as_stepped(code: Path, folder: Path) -> Path:
    """Return the object with all its code in a section whose bounds the linker will name."""
    sections = set(re.findall(r"^\.text\S*", call(llvm("llvm-size"), "-A", code).decode(), re.MULTILINE))
    output = folder / f"stepped-{code.name}"
    call(llvm("llvm-objcopy"), *(f"--rename-section={name}=stepped" for name in sections), code, output)
    return output


def _listing(executable: Path) -> dict[int, tuple[str, str]]:
    """Return the place and text of each stepped instruction, by its offset in the section."""
    flags = "-d", "--section=stepped", "--no-show-raw-insn", "--x86-asm-syntax=intel", "--disassemble-zeroes"
    text = call(llvm("llvm-objdump"), *flags, executable).decode()
    functions = re.findall(r"^([0-9a-f]+) <(.*)>:\n((?: .*\n)*)", text, re.MULTILINE)
    base = int(functions[0][0], 16)
    return {
        int(address, 16) - base: (f"{name}+{int(address, 16) - int(start, 16):#x}", " ".join(words.split()))
        for start, name, body in functions
        for address, words in re.findall(r"([0-9a-f]+):\s+(.*)", body)
    }
