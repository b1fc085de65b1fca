"""Select conditional branches, and guess which way they go where no profile says."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.machine import BRANCHES
from bitmill.codegen.select.builder import Builder
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.patterns import is_integer, second_of
from bitmill.ir import opcodes as op
from bitmill.ir.types import POINTER_KIND
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

UNKNOWN: Final = -1.0

_UNLIKELY: Final = 0.375
_UNORDERED: Final = 0.001
_DEEPEST: Final = 4  # of the conjunctions and disjunctions that become separate branches


def branch(
    lowering: Lowering, condition: i64, if_true: i64, if_false: i64, chance: float, depth: i64 = 0
) -> None:
    """End the current block with a branch between machine blocks. `chance` is that of `if_true`, or UNKNOWN.

    `a and b` and `a or b` become two branches, which saves making booleans of both.
    """
    builder = lowering.builder
    value = builder.values[condition]
    if depth < _DEEPEST and builder.is_private(condition):
        if value.op == op.XOR and is_integer(builder, value.b, 1):
            branch(lowering, value.a, if_false, if_true, _opposite(chance), depth + 1)
            return
        second = second_of(builder, value, op.AND)
        if second != NONE:
            rest = builder.machine.new_block()
            share = UNKNOWN if chance == UNKNOWN else (1.0 + chance) / 2.0
            branch(lowering, value.a, rest.number, if_false, share, depth + 1)
            builder.block = rest
            branch(
                lowering,
                second,
                if_true,
                if_false,
                UNKNOWN if chance == UNKNOWN else chance / share,
                depth + 1,
            )
            return
        second = second_of(builder, value, op.OR)
        if second != NONE:
            rest = builder.machine.new_block()
            share = UNKNOWN if chance == UNKNOWN else chance / 2.0
            branch(lowering, value.a, if_true, rest.number, share, depth + 1)
            builder.block = rest
            share = UNKNOWN if chance == UNKNOWN else share / (1.0 - share)
            branch(lowering, second, if_true, if_false, share, depth + 1)
            return
    lowering.branch_on(condition)
    builder.block.profiled = chance != UNKNOWN
    finish_branch(builder, if_true, if_false, _guess(builder, value) if chance == UNKNOWN else chance)


def finish_branch(builder: Builder, if_true: i64, if_false: i64, chance: float) -> None:
    """End the current block, whose conditional terminator has been emitted."""
    builder.block.successors = vec[i64]([if_true, if_false])
    builder.block.weights = vec[float]([chance, 1.0 - chance])
    builder.finish_block(BRANCHES)


def _opposite(chance: float) -> float:
    return chance if chance == UNKNOWN else 1.0 - chance


def _guess(builder: Builder, condition: Value) -> float:
    """Values are rarely equal, rarely negative, and hardly ever NaN."""
    predicate = condition.imm
    if condition.op == op.OVERFLOWS:
        return _UNLIKELY / 4.0
    if condition.op == op.FCMP:
        if predicate == op.FLOAT_UNORDERED or predicate == op.FLOAT_ANY ^ op.FLOAT_UNORDERED:
            return _UNORDERED if predicate == op.FLOAT_UNORDERED else 1.0 - _UNORDERED
        return _UNLIKELY if predicate == op.FLOAT_EQUAL else 0.5
    if condition.op != op.ICMP:
        return 0.5
    left, right = builder.values[condition.a], builder.values[condition.b]
    if predicate == op.EQ or predicate == op.NE:
        if left.op == op.AND and left.type.kind != POINTER_KIND:  # flags are as often set as clear
            return 0.5
        return _UNLIKELY if predicate == op.EQ else 1.0 - _UNLIKELY
    if right.op == op.INTEGER and -1 <= right.imm <= 1 and predicate >= op.SGT:
        return _UNLIKELY if predicate >= op.SLT else 1.0 - _UNLIKELY
    return 0.5
