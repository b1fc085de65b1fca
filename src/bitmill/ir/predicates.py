"""Relations between the predicates of comparisons, whose numbers bitcode fixes."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op


def is_signed(predicate: i64) -> bool:
    """Whether an integer predicate reads its operands as signed."""
    return predicate >= op.SGT


def unsigned(predicate: i64) -> i64:
    """Return the unsigned counterpart of an integer predicate."""
    return predicate - (op.SGT - op.UGT) if is_signed(predicate) else predicate


def swapped(predicate: i64) -> i64:
    """Return the predicate that gives the same answer with the operands exchanged."""
    if predicate <= op.FLOAT_ANY:
        order = predicate & (op.FLOAT_GREATER | op.FLOAT_LESS)
        one_sided = order == op.FLOAT_GREATER or order == op.FLOAT_LESS
        return predicate ^ (op.FLOAT_GREATER | op.FLOAT_LESS) if one_sided else predicate
    if predicate <= op.NE:
        return predicate
    distance: i64 = op.ULT - op.UGT
    return predicate + distance if unsigned(predicate) <= op.UGE else predicate - distance


def inverted(predicate: i64) -> i64:
    """Return the predicate that gives the opposite answer."""
    if predicate <= op.FLOAT_ANY:
        return predicate ^ op.FLOAT_ANY
    if predicate <= op.NE:
        return op.EQ + op.NE - predicate
    return op.SGT + op.SLE - predicate if is_signed(predicate) else op.UGT + op.ULE - predicate


def allows_equal(predicate: i64) -> bool:
    """Whether an integer predicate holds for equal operands."""
    plain = unsigned(predicate)
    return plain == op.EQ or plain == op.UGE or plain == op.ULE
