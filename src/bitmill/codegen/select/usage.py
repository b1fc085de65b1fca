"""Count the uses of each value, and find which loads may be folded into their users."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.values import Value
from bitmill.support.tables import NONE, filled

_ORDERED: Final = op.VOLATILE | op.ATOMIC


def has_effect(value: Value) -> bool:
    """Whether an instruction must run even if its result is unused."""
    if value.op <= op.LAST_PURE:
        return False
    if value.op == op.LOAD:
        return value.flags & _ORDERED != 0
    return value.op != op.ALLOCA or value.a != NONE


@final
@mypyc_attr(acyclic=True)
class Usage:
    """Facts about each value."""

    def __init__(self, function: Function) -> None:
        size = len(function.values)
        self.uses = filled(0, size)
        self.address_uses = filled(0, size)  # as the address of a load or store
        self.phi_uses = filled(0, size)
        self.block = filled(NONE, size)
        self.epoch = filled(
            NONE, size
        )  # equal for instructions with no effect or block boundary between them
        self.has_objects = False  # there is an ALLOCA
        self.has_must_tail = False


def find_usage(function: Function) -> Usage:
    """Scan the reachable code."""
    usage = Usage(function)
    values, uses = function.values, usage.uses
    epoch: i64 = 0
    for number in function.order:
        for identity in function.blocks[number].instructions:
            value = values[identity]
            usage.block[identity] = number
            usage.epoch[identity] = epoch
            if value.a != NONE:
                uses[value.a] += 1
            if value.b != NONE:
                uses[value.b] += 1
            if value.c != NONE:
                uses[value.c] += 1
            for argument in value.args:
                uses[argument] += 1
                if value.op == op.PHI:
                    usage.phi_uses[argument] += 1
            if value.op > op.LAST_PURE:
                if value.op == op.LOAD or value.op == op.STORE:
                    usage.address_uses[value.a] += 1
                elif value.op == op.ALLOCA:
                    usage.has_objects = True
                elif value.flags & op.MUST_TAIL:
                    usage.has_must_tail = True
                if has_effect(value):
                    epoch += 1
    return usage
