"""Compare the lanes of vector registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates
from bitmill.ir.types import Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes
from bitmill.targets.aarch64 import neon

_COMPARISONS: Final = {
    op.EQ: neon.CMEQ,
    op.SGT: neon.CMGT,
    op.SGE: neon.CMGE,
    op.UGT: neon.CMGT | neon.UNSIGNED,
    op.UGE: neon.CMGE | neon.UNSIGNED,
    op.FLOAT_EQUAL: neon.FCMEQ,
    op.FLOAT_GREATER: neon.FCMGT,
    op.FLOAT_GREATER | op.FLOAT_EQUAL: neon.FCMGE,
}
_WITH_ZERO: Final = {
    op.EQ: neon.CMEQ_ZERO,
    op.SGT: neon.CMGT_ZERO,
    op.SGE: neon.CMGE_ZERO,
    op.SLT: neon.CMLT_ZERO,
    op.SLE: neon.CMLE_ZERO,
    op.FLOAT_EQUAL: neon.FCMEQ_ZERO,
    op.FLOAT_GREATER: neon.FCMGT_ZERO,
    op.FLOAT_GREATER | op.FLOAT_EQUAL: neon.FCMGT_ZERO | neon.UNSIGNED,
    op.FLOAT_LESS: neon.FCMLT_ZERO,
    op.FLOAT_LESS | op.FLOAT_EQUAL: neon.FCMEQ_ZERO | neon.UNSIGNED,
}


def compare(edit: Editor, predicate: i64, a: i64, b: i64, element: Type) -> i64:
    """Compare lanes of a type, giving a mask with lanes as wide."""
    mask = shapes.as_integers(edit.type(a))
    if predicate in _WITH_ZERO and lanes.uniform(edit, b) == 0:
        return edit.native(neon.sized(_WITH_ZERO[predicate], element), mask, a)
    if predicate == op.NE and lanes.uniform(edit, b) == 0:
        both = edit.value(a)
        tested = (both.a, both.b) if edit.is_native(a, neon.AND) else (a, a)
        return edit.native(neon.sized(neon.CMTST, element), mask, tested[0], tested[1])
    for order, left, right in ((predicate, a, b), (predicates.swapped(predicate), b, a)):
        if order in _COMPARISONS:
            return edit.native(neon.sized(_COMPARISONS[order], element), mask, left, right)
    if predicate == op.NE or predicate & op.FLOAT_UNORDERED:
        return edit.invert(compare(edit, predicates.inverted(predicate), a, b, element))
    less = compare(edit, op.FLOAT_LESS, a, b, element)
    return edit.binary(op.OR, less, compare(edit, predicate & ~op.FLOAT_LESS, a, b, element))
