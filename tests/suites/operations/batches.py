"""Make a program of some operations, and the operands to run it on."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.suites.case import Subject
from tests.suites.operations.catalogue import Operation
from tests.support.reference import bitcode, llc
from tests.support.targets import Target
from tests.support.tools import ToolError, cached, digest

OPERAND_BYTES = 128
RUNS = 24
_DRIVER = Path(__file__).with_name("driver.c")
_LLC_FLAGS = ["--disable-symbolication"]  # so that the report of a crash is short
_TRIES = 200

Operands = list[list[int]]


@dataclass(frozen=True)
class Trial:
    """A operation, perhaps with its second operand written into the code, and the operands to run it on."""

    operation: Operation
    constant: list[int] | None
    runs: list[Operands]

    @property
    def body(self) -> str:
        if self.constant is None:
            return self.operation.body
        return re.sub(r"%b\b", self.operation.operands[1].literal(self.constant), self.operation.body)


def trials(operation: Operation, random: Random) -> list[Trial]:
    """Return an operation as it is and, if it has a second operand, with that constant: uniform, and not."""
    constants: list[list[int] | None] = [None]
    if len(operation.operands) > 1 and operation.operands[1].scalar != "ptr" and not operation.callee:
        for operands in filter(None, [_draw(operation, random, None), _draw(operation, random, None)]):
            second = operands[1]
            constants.append([second[0]] * len(second) if len(constants) == 1 else second)
    drawn = [(constant, [_draw(operation, random, constant) for _ in range(RUNS)]) for constant in constants]
    return [Trial(operation, constant, list(filter(None, runs))) for constant, runs in drawn]


def _draw(operation: Operation, random: Random, constant: list[int] | None) -> Operands | None:
    columns = []
    for lane in range(max(shape.count for shape in operation.operands)):
        for _ in range(_TRIES):
            column = [shape.edge(random) for shape in operation.operands]
            if operation.operands[1:2] == operation.operands[:1] and random.random() < 0.15:
                column[1] = column[0]
            if operation.amount is not None:
                column[operation.amount] %= operation.result.bits
            if constant is not None:
                column[1] = constant[lane % len(constant)]
            if operation.domain is None or operation.domain(column):
                break
        else:
            return None
        columns.append(column)
    return [[column[n] for column in columns[: shape.count]] for n, shape in enumerate(operation.operands)]


def _attributes(operation: Operation) -> str:
    named = {"target-cpu": operation.cpu, "target-features": operation.features}
    return "".join(f'"{name}"="{value}" ' for name, value in named.items() if value)


def _callee(number: int, operation: Operation) -> str:
    return operation.callee.replace("CALLEE", f"callee{number}").replace(
        " {\n", f" {_attributes(operation)}{{\n", 1
    )


def _function(number: int, trial: Trial) -> str:
    operation = trial.operation
    lines = [f"define void @case{number}(ptr %in, ptr %out) {_attributes(operation)}{{", "start:"]
    for position, (shape, name) in enumerate(zip(operation.operands, "abc", strict=False)):
        lines.append(f"%in.{name} = getelementptr i8, ptr %in, i64 {position * OPERAND_BYTES}")
        lines.append(f"%{name}.stored = load {shape.stored}, ptr %in.{name}, align 1")
        cast = "bitcast" if shape.stored == shape else "trunc"
        lines.append(f"%{name} = {cast} {shape.stored} %{name}.stored to {shape}")
    result = operation.result
    lines.append(trial.body.replace("@CALLEE", f"@callee{number}"))
    lines.append(
        f"%r.stored = {'bitcast' if result.stored == result else 'zext'} {result} %r to {result.stored}"
    )
    lines += [f"store {result.stored} %r.stored, ptr %out, align 1", "ret void", "}"]
    if operation.callee:
        lines.append(
            operation.callee.split(" {\n")[0]
            .replace("define", "declare")
            .replace("CALLEE", f"callee{number}")
        )
    return "\n".join(lines)


def modules(batch: list[Trial]) -> tuple[str, str]:
    """Return the text of the cases, and of the functions that they call."""
    table = ", ".join(f"ptr @case{number}" for number in range(len(batch)))
    callers = [_function(number, trial) for number, trial in enumerate(batch)]
    callees = [_callee(n, trial.operation) for n, trial in enumerate(batch)]
    return "\n".join([f"@cases = constant [{len(batch)} x ptr] [{table}]", *callers]), "\n".join(callees)


def _record(number: int, operation: Operation, operands: Operands, random: Random) -> bytes:
    """Pack operands, with junk in every bit that is no part of them."""
    data = b""
    for shape, value in zip(operation.operands, operands, strict=True):
        spare = shape.stored.bits - shape.bits
        data += shape.pack([lane | random.getrandbits(spare) << shape.bits for lane in value])
        data += random.randbytes(-len(data) % OPERAND_BYTES)
    result = operation.result
    header = struct.pack("<4I", number, result.count, result.stored.bits // 8, 0)
    return result.infinity.to_bytes(16, "little") + header + data.ljust(3 * OPERAND_BYTES, b"\0")


def compilable(target: Target, batch: list[Trial]) -> list[Trial]:
    """Leave out the trials on which `llc` itself crashes."""
    while True:
        try:
            for text in modules(batch):
                llc(bitcode(target, text, language="ll"), *_LLC_FLAGS)
            return batch
        except ToolError as error:
            culprit = re.search(r"on function '@(?:case|callee)(\d+)'", str(error))
            if not culprit and "PLEASE submit" not in str(error):
                raise
            if not culprit:
                half = len(batch) // 2
                return compilable(target, batch[:half]) + compilable(target, batch[half:]) if half else []
            batch = [trial for trial in batch if trial.operation is not batch[int(culprit[1])].operation]


def subject(target: Target, batch: list[Trial], tests_callees: bool) -> Subject:
    """Return a program of which bitmill builds the cases, or else the functions that they call."""
    callers, callees = (bitcode(target, text, language="ll") for text in modules(batch))
    random = Random(0)
    records = b"".join(
        _record(number, trial.operation, operands, random)
        for number, trial in enumerate(batch)
        for operands in trial.runs
    )
    path = cached(f"operations/{digest(records)}", lambda path: path.write_bytes(records))
    ours, theirs = (callees, callers) if tests_callees else (callers, callees)
    return Subject(
        [ours], [llc(theirs, *_LLC_FLAGS), llc(bitcode(target, _DRIVER))], [path], llc_flags=_LLC_FLAGS
    )
