"""Turn IR edges into machine edges, and phis into the arguments that jumps pass.

Machine block n stands for IR block n. An edge into a block with phis gets a block of its own, unless
its source has no other successor, so that arguments are only ever passed by a plain jump.
"""

from typing import cast, final

from librt.vecs import append
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.select.builder import Builder
from bitmill.ir import opcodes as op
from bitmill.ir.function import Block
from bitmill.ir.values import Call
from bitmill.support.tables import NO_IDS, NONE, filled


def landing_pad_of(builder: Builder, block: Block) -> Call | None:
    """Return a block's LANDING_PAD, if it has one."""
    for identity in block.instructions:
        value = builder.values[identity]
        if value.op != op.PHI:
            return cast(Call, value) if value.op == op.LANDING_PAD else None
    return None


@final
@mypyc_attr(acyclic=True)
class EdgeMaker:
    """Makes the edges out of one IR block at a time."""

    def __init__(self, builder: Builder) -> None:
        count = len(builder.function.blocks)
        self.builder = builder
        # For each source, a list of records in `_records`: the earlier record, the target, the inputs.
        self._records = NO_IDS
        self._last_record = filled(NONE, count)
        # By target, for the current source.
        self._inputs = filled(NONE, count)
        self._inputs_count = filled(0, count)
        self._entrance = filled(NONE, count)

    def declare_phis(self, number: i64) -> None:
        """Give a machine block its phis, and file their inputs by source."""
        builder = self.builder
        block, target = builder.function.blocks[number], builder.machine.blocks[number]
        count: i64 = 0
        for identity in block.instructions:
            if builder.values[identity].op != op.PHI:
                break
            if builder.usage.uses[identity]:
                count += 1
        self._inputs_count[number] = count
        for identity in block.instructions:
            if len(target.phis) == count:
                break
            if builder.usage.uses[identity]:
                phi = builder.values[identity]
                for index in range(len(phi.args)):
                    record = self._record(phi.numbers[index], number, count)
                    self._records[record + 2 + len(target.phis)] = phi.args[index]
                target.phis = append(target.phis, builder.result(identity))
        pad = landing_pad_of(builder, block)
        if pad is not None:
            target.cold = True
            for result in pad.results:
                target.phis = append(target.phis, builder.result(result))

    def _record(self, source: i64, target: i64, count: i64) -> i64:
        record = self._last_record[source]
        if record == NONE or self._records[record + 1] != target:
            self._last_record[source] = len(self._records)
            self._records = append(append(self._records, record), target)
            for _ in range(count):
                self._records = append(self._records, NONE)
        return self._last_record[source]

    def start(self, source: i64) -> None:
        """Turn to the edges out of an IR block."""
        record = self._last_record[source]
        while record != NONE:
            self._inputs[self._records[record + 1]] = record + 2
            self._entrance[self._records[record + 1]] = NONE
            record = self._records[record]

    def jump(self, target: i64) -> None:
        """End the current machine block with a jump to an IR block."""
        builder = self.builder
        first = self._inputs[target]
        if self._inputs_count[target]:
            arguments = self._records[first : first + self._inputs_count[target]]
            for position in range(len(arguments)):
                arguments[position] = builder.register(arguments[position])
            builder.block.arguments = arguments
        builder.finish_with_jump(target)

    def entrance(self, target: i64) -> i64:
        """Return the machine block that a branch to an IR block goes to. Nothing may be half emitted."""
        if self._inputs_count[target] == 0:
            return target
        if self._entrance[target] == NONE:
            builder = self.builder
            source = builder.block
            builder.block = builder.machine.new_block()
            self._entrance[target] = builder.block.number
            self.jump(target)
            builder.block = source
        return self._entrance[target]
