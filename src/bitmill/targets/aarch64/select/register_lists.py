"""Select the instructions that name a list of consecutive vector registers: `ld2` to `st4`, `tbl` and `tbx`.

The allocator knows nothing of lists, so each gets fixed registers, which the values that go in are then computed in.
Successive lists take different ones from the temporaries above v15, so that a loop's loads and stores seldom need a move.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED, Instruction
from bitmill.mir.operands import DST, NO_ROLE, TIED, A, B, fixed
from bitmill.mir.registers import VECTOR_SIZE
from bitmill.support.tables import NONE
from bitmill.targets.aarch64.registers import V0, VECTOR_SCRATCH
from bitmill.targets.aarch64.select.builder import AArch64Builder

_FIRST: Final = V0 + 16


def select_structures(builder: AArch64Builder, access: Value) -> None:
    """Select a load or a store at `a`. A load of one lane has both `args` and `results`."""
    address = builder.register(access.a)
    vregs = [builder.register(id) for id in access.args]
    instruction = builder.emit(access.aux, VECTOR_SIZE)
    builder.use(instruction, address, A)
    first = instruction.dst = _use_list(builder, instruction, vregs, len(access.results))
    for position in range(len(access.results)):
        result = builder.result(builder.values[access.results[position]])
        builder.define(instruction, result, fixed(first + position))


def select_look_up(builder: AArch64Builder, look_up: Value) -> None:
    """Select a look-up of the indices `a` in the tables `args`. If there is a `b`, it has the lanes that none fills."""
    indices = builder.register(look_up.a)
    old = i64(NONE) if look_up.b == NONE else builder.register(look_up.b)
    tables = [builder.register(id) for id in look_up.args]
    instruction = builder.emit(look_up.aux, VECTOR_SIZE)
    if old != NONE:
        builder.use(instruction, old, NO_ROLE)
    builder.use(instruction, indices, B)
    instruction.a = _use_list(builder, instruction, tables, 0)
    builder.define(instruction, builder.result(look_up), DST if old == NONE else DST | TIED)


def _use_list(builder: AArch64Builder, instruction: Instruction, vregs: list[i64], results: i64) -> i64:
    """Give an instruction the next list, have it read some registers from there, and return the first."""
    count = max(i64(len(vregs)), results)
    first = builder.list_end if _FIRST <= builder.list_end <= VECTOR_SCRATCH - count else i64(_FIRST)
    builder.list_end = first + count
    instruction.kind = CONSTRAINED
    for position in range(len(vregs)):
        builder.use(instruction, vregs[position], fixed(first + position))
    return first
