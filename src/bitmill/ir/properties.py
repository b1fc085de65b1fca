"""What is true of each opcode. Passes ask this table, and never rely on the order of the opcodes."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.support.tables import filled

CONSTANT: Final = 1 << 0
EFFECT: Final = 1 << 1  # touches memory or control, so that it keeps its place among its like
TERMINATOR: Final = 1 << 2
ACCESS: Final = 1 << 3  # reads or writes at `a`
MOVE: Final = 1 << 4  # passes bits on without computing with them
COMMUTATIVE: Final = 1 << 5  # on integers
SIGNED: Final = 1 << 6  # has an unsigned counterpart
INTEGER_BINARY: Final = 1 << 7  # one of LLVM's binary operators
DIVISION: Final = 1 << 8  # gives a quotient or a remainder
SHIFT: Final = 1 << 9
BITWISE: Final = 1 << 10
FLOAT_BINARY: Final = 1 << 11
FLOAT_HARDWARE: Final = 1 << 12  # every target has an instruction for it, on `float` and `double`
COMPARISON: Final = 1 << 13
RESIZE: Final = 1 << 14  # casts an integer to another width
FROM_FLOAT: Final = 1 << 15  # casts a float to an integer
TO_FLOAT: Final = 1 << 16  # casts an integer to a float
FLOAT_RESIZE: Final = 1 << 17
BIT_COUNT: Final = 1 << 18  # counts or reorders an integer's bits
INTEGER_EXTREME: Final = 1 << 19  # a minimum or a maximum
SATURATING: Final = 1 << 20
INTEGER_IDIOM: Final = 1 << 21  # expands into plain integer arithmetic
FLOAT_EXTREME: Final = 1 << 22
ORDERS_ZEROS: Final = 1 << 23  # an extreme for which -0 is less than +0
FLOAT_IDIOM: Final = 1 << 24  # expands into comparisons, selects and bit masks
LIBRARY: Final = 1 << 25  # a function of the C library
SCALAR_ONLY: Final = 1 << 26  # once legal, never on vectors
ILLEGAL: Final = 1 << 27  # gone after legalisation
MOVABLE: Final = 1 << 28  # it may run later, where its result is used. Float arithmetic must not pass a call
CONVERSION: Final = FROM_FLOAT | TO_FLOAT | FLOAT_RESIZE

LIBRARY_NAMES: Final = (
    b"fma floor ceil trunc round roundeven rint nearbyint ldexp lround llround lrint llrint pow exp exp2 "
    b"exp10 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh"
).split()
"""The functions that are opcodes, from FUSED_MULTIPLY_ADD on."""

_INTEGER: Final = INTEGER_BINARY | SCALAR_ONLY
_IDIOM: Final = INTEGER_IDIOM | ILLEGAL
_EXTREME: Final = FLOAT_EXTREME | FLOAT_IDIOM | ILLEGAL


def _tabulate() -> vec[i64]:
    rows: list[tuple[int, list[int]]] = [
        (CONSTANT, [op.INTEGER, op.BITS, op.UNDEFINED, op.SYMBOL, op.BLOCK_ADDRESS]),
        (CONSTANT, [op.INLINE_ASSEMBLY, op.RUNTIME_SYMBOL, op.TABLE]),
        (CONSTANT | ILLEGAL, [op.ZERO, op.AGGREGATE, op.EXPRESSION, op.METADATA]),
        (_INTEGER | COMMUTATIVE, [op.ADD, op.MUL]),
        (_INTEGER, [op.SUB]),
        (_INTEGER | DIVISION, [op.UDIV, op.SDIV, op.UREM, op.SREM]),
        (_INTEGER | SHIFT, [op.SHL, op.LSHR, op.ASHR]),
        (_INTEGER | BITWISE | COMMUTATIVE, [op.AND, op.OR, op.XOR]),
        (FLOAT_BINARY | FLOAT_HARDWARE | SCALAR_ONLY, [op.FADD, op.FSUB, op.FMUL, op.FDIV]),
        (FLOAT_BINARY | ILLEGAL, [op.FREM]),
        (FLOAT_HARDWARE | SCALAR_ONLY, [op.FCMP, op.FNEG, op.FABS, op.SQRT]),
        (COMPARISON | SCALAR_ONLY, [op.ICMP, op.FCMP]),
        (RESIZE | SCALAR_ONLY, [op.TRUNC, op.ZEXT, op.SEXT]),
        (FROM_FLOAT | SCALAR_ONLY, [op.FPTOUI, op.FPTOSI]),
        (TO_FLOAT | SCALAR_ONLY, [op.UITOFP, op.SITOFP]),
        (FLOAT_RESIZE | SCALAR_ONLY, [op.FPTRUNC, op.FPEXT]),
        (MOVE, [op.BITCAST, op.SELECT, op.PHI, op.EXTRACT_ELEMENT, op.INSERT_ELEMENT]),
        (MOVE | ILLEGAL, [op.FREEZE, op.PTRTOINT, op.INTTOPTR, op.ADDRSPACECAST, op.GEP]),
        (MOVE | ILLEGAL, [op.EXTRACT_VALUE, op.INSERT_VALUE, op.SHUFFLE]),
        (SCALAR_ONLY, [op.ADDRESS, op.MUL_HIGH_UNSIGNED, op.MUL_HIGH_SIGNED, op.OVERFLOWS]),
        (SCALAR_ONLY, [op.ROTATE_LEFT, op.ROTATE_RIGHT]),
        (BIT_COUNT | SCALAR_ONLY, [op.BYTE_SWAP, op.BIT_REVERSE, op.POPULATION_COUNT]),
        (BIT_COUNT | SCALAR_ONLY, [op.LEADING_ZEROS, op.TRAILING_ZEROS]),
        (EFFECT | ACCESS, [op.LOAD, op.STORE, op.ATOMIC_RMW, op.CMPXCHG]),
        (EFFECT, [op.ALLOCA, op.FENCE, op.CALL, op.LANDING_PAD, op.LIFETIME_START, op.LIFETIME_END]),
        (EFFECT, [op.VA_START, op.STACK_SAVE, op.STACK_RESTORE, op.PREFETCH, op.TRAP]),
        (EFFECT, [op.TARGET_EFFECT, op.ATOMIC_PAIR, op.SAVE_REGISTERS]),
        (EFFECT | ILLEGAL, [op.VA_ARG]),
        (EFFECT | TERMINATOR, [op.RETURN, op.JUMP, op.BRANCH, op.SWITCH, op.INDIRECT_BRANCH, op.INVOKE]),
        (EFFECT | TERMINATOR, [op.UNREACHABLE, op.JUMP_TABLE, op.BIT_TEST, op.CHECK_GUARD]),
        (EFFECT | TERMINATOR | ILLEGAL, [op.RESUME, op.UNSUPPORTED]),
        (ILLEGAL, [op.PARTS, op.AVERAGE, op.ROUNDED_AVERAGE, op.DISTANCE, op.INTEGER_POWER]),
        (_IDIOM | INTEGER_EXTREME, [op.SIGNED_MINIMUM, op.SIGNED_MAXIMUM]),
        (_IDIOM | INTEGER_EXTREME, [op.UNSIGNED_MINIMUM, op.UNSIGNED_MAXIMUM]),
        (_IDIOM | SATURATING, [op.SIGNED_SATURATING_ADD, op.UNSIGNED_SATURATING_ADD]),
        (_IDIOM | SATURATING, [op.SIGNED_SATURATING_SUB, op.UNSIGNED_SATURATING_SUB]),
        (_IDIOM | SATURATING, [op.SIGNED_SATURATING_SHL, op.UNSIGNED_SATURATING_SHL]),
        (_IDIOM, [op.ABSOLUTE, op.FUNNEL_LEFT, op.FUNNEL_RIGHT, op.SIGNED_ORDER, op.UNSIGNED_ORDER]),
        (_EXTREME, [op.MIN_NUMBER, op.MAX_NUMBER]),
        (_EXTREME | ORDERS_ZEROS, [op.MINIMUM, op.MAXIMUM, op.MINIMUM_NUMBER, op.MAXIMUM_NUMBER]),
        (FLOAT_IDIOM, [op.FNEG, op.FABS]),
        (FLOAT_IDIOM | ILLEGAL, [op.COPY_SIGN, op.MULTIPLY_ADD, op.CANONICALIZE, op.IS_CLASS]),
        (FLOAT_IDIOM | SATURATING | ILLEGAL, [op.SATURATING_FPTOSI, op.SATURATING_FPTOUI]),
        (LIBRARY | ILLEGAL, [library_opcode(name) for name in LIBRARY_NAMES]),
        (MOVABLE, [op.ADD, op.SUB, op.MUL, op.SHL, op.LSHR, op.ASHR, op.AND, op.OR, op.XOR, op.ICMP]),
        (MOVABLE, [op.TRUNC, op.ZEXT, op.SEXT, op.BITCAST, op.SELECT, op.ADDRESS, op.LOAD]),
        (MOVABLE, [op.ROTATE_LEFT, op.ROTATE_RIGHT, op.BYTE_SWAP, op.BIT_REVERSE, op.POPULATION_COUNT]),
        (MOVABLE, [op.LEADING_ZEROS, op.TRAILING_ZEROS]),
        (SIGNED, [op.SDIV, op.SREM, op.ASHR, op.SEXT, op.FPTOSI, op.SITOFP, op.MUL_HIGH_SIGNED]),
        (SIGNED, [op.SIGNED_MINIMUM, op.SIGNED_MAXIMUM, op.SIGNED_ORDER, op.SATURATING_FPTOSI]),
        (SIGNED, [op.SIGNED_SATURATING_ADD, op.SIGNED_SATURATING_SUB, op.SIGNED_SATURATING_SHL]),
    ]
    table = filled(0, library_opcode(LIBRARY_NAMES[-1]) + 1)
    for properties, codes in rows:
        for code in codes:
            table[code] |= properties
    return table


def library_opcode(name: bytes) -> int:
    """Return the opcode for a function of the C library."""
    return op.FUSED_MULTIPLY_ADD + LIBRARY_NAMES.index(name)


def library_name(code: i64) -> bytes:
    """Return the name of the function on `double` that a LIBRARY opcode stands for."""
    return LIBRARY_NAMES[code - op.FUSED_MULTIPLY_ADD]


_TABLE: Final = _tabulate()


def has(code: i64, properties: i64) -> bool:
    """Whether an opcode has any of some properties."""
    return _TABLE[code] & properties != 0
