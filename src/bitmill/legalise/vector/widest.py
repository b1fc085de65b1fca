"""Put a vector into 512-bit registers for a call or a statement of assembly, and take it out again.

Nothing else is done in those: everywhere else, such a vector is pairs of 256-bit registers.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import V4I64, V8I64, Type
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes


def join(edit: Editor, vector: i64) -> list[i64]:
    """Return the registers that hold a vector, whose size is a multiple of theirs."""
    halves = [edit.cast(op.BITCAST, register, V4I64) for register in edit.parts(vector)]
    return [_join_pair(edit, lower, upper) for lower, upper in lanes.pairs(halves)]


def _join_pair(edit: Editor, lower: i64, upper: i64) -> i64:
    """A result that is only passed on stays as it is, so that its call may be a tail call."""
    whole = edit.memo.joined.get((lower, upper))
    return edit.rules.vectors.concatenate(edit, lower, upper) if whole is None else i64(whole)


def split(edit: Editor, type: Type, registers: list[i64]) -> i64:
    """Undo `join`."""
    halves: list[i64] = []
    for whole in registers:
        assert edit.type(whole) is V8I64
        halves += [edit.rules.vectors.half(edit, whole, upper) for upper in (False, True)]
        edit.memo.joined[halves[-2], halves[-1]] = whole
    return edit.bundle(type, [edit.cast(op.BITCAST, half, lanes.register_for(edit, type)) for half in halves])
