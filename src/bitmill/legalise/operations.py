"""Opcodes that exist only during legalisation, and facts about opcodes."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op

# A value of an illegal type, in no block. Its `args` are:
#   an aggregate: its scalars and vectors, in memory order. If `imm` is not 0: further PARTS, each of that many
#     (see `members`)
#   an integer of odd width: the next round width. aux: ZERO_EXTENDED, or else the upper bits are junk
#   an integer of several whole words: the words, lowest first
#   a vector: its 128-bit registers, or its lanes if no register holds such elements (see `lanes`)
PARTS: Final = 200
ZERO_EXTENDED: Final = 1

# Unsigned operations on a and b that are only ever offered to a vector unit; see `narrowing`.
AVERAGE: Final = 197
ROUNDED_AVERAGE: Final = 198
DISTANCE: Final = 199

# Lane-wise integer operations from intrinsics, on a, b and c.
SIGNED_MINIMUM: Final = 201
SIGNED_MAXIMUM: Final = 202
UNSIGNED_MINIMUM: Final = 203
UNSIGNED_MAXIMUM: Final = 204
ABSOLUTE: Final = 205
SIGNED_SATURATING_ADD: Final = 206
SIGNED_SATURATING_SUB: Final = 207
SIGNED_SATURATING_SHL: Final = 208
UNSIGNED_SATURATING_ADD: Final = 209
UNSIGNED_SATURATING_SUB: Final = 210
UNSIGNED_SATURATING_SHL: Final = 211
FUNNEL_LEFT: Final = 212
FUNNEL_RIGHT: Final = 213
SIGNED_ORDER: Final = 214  # -1, 0 or 1
UNSIGNED_ORDER: Final = 215
LAST_INTEGER_IDIOM: Final = UNSIGNED_ORDER

# Lane-wise float operations from intrinsics.
COPY_SIGN: Final = 216
MULTIPLY_ADD: Final = 217  # fused or not, as the target prefers
MIN_NUMBER: Final = 218  # ignores a NaN
MAX_NUMBER: Final = 219
MINIMUM: Final = 220  # spreads a NaN, and orders the zeros
MAXIMUM: Final = 221
MINIMUM_NUMBER: Final = 222  # ignores a NaN, and orders the zeros
MAXIMUM_NUMBER: Final = 223
CANONICALIZE: Final = 224
IS_CLASS: Final = 225  # imm: the set of classes
SATURATING_FPTOSI: Final = 226
SATURATING_FPTOUI: Final = 227
INTEGER_POWER: Final = 228

# Lane-wise operations that the C library has, in the order of `LIBRARY_NAMES`.
FUSED_MULTIPLY_ADD: Final = 229
FLOOR: Final = 230
CEILING: Final = 231
ROUND_TO_ZERO: Final = 232
ROUND_AWAY: Final = 233
ROUND_TO_EVEN: Final = 234
ROUND_CURRENT: Final = 235
ROUND_QUIETLY: Final = 236
SCALE: Final = 237
FIRST_LIBRARY: Final = FUSED_MULTIPLY_ADD
LIBRARY_NAMES: Final = (
    b"fma floor ceil trunc round roundeven rint nearbyint ldexp lround llround lrint llrint pow exp exp2 "
    b"exp10 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh"
).split()


def is_commutative(code: i64) -> bool:
    """Whether an integer operation may swap its operands."""
    return code == op.ADD or code == op.MUL or op.AND <= code <= op.XOR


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
