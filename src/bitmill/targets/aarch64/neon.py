"""Advanced SIMD and float instructions as words, for a TARGET_OPERATION's `aux`.

Registers and lane sizes are left zero. The operands a and b fill Rn and Rm. A third operand is the destination's
old value, or with `imm` ADDEND, fills Ra. Signed forms become unsigned with UNSIGNED.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir.types import DOUBLE, FLOAT_KIND, HALF, Type
from bitmill.legalise.numbers import log2
from bitmill.mir.registers import VECTOR_SIZE, WORD

# The `imm` of a TARGET_OPERATION or a TARGET_EFFECT, where its operands are not the usual ones.
ADDEND: Final = 1
LIST: Final = 2  # its `args` and its `results` are in consecutive registers
RANDOM: Final = 3  # its second result is whether the Z flag is set
NAMED: Final = 4  # it copies to or from a register that the program names, which must never be allocated
# As usual; and with FULL it would fill the upper half of its destination, and keep the lower.
NARROWS: Final = 5

FULL: Final = 1 << 30  # on 128 bits; for a widening or narrowing instruction, on the upper half
UNSIGNED: Final = 1 << 29
SCALAR: Final = FULL | 1 << 28  # on the first lane alone
LANE: Final = 31 << 16  # the field that `lane` sets
SIZE_SHIFT: Final = 22
SIZE: Final = 3 << SIZE_SHIFT
_SECOND: Final = 2 << SIZE_SHIFT  # the other float instruction that shares an opcode

_OF_THREE: Final = 1 << 10  # tells the class of `_SAME` from that of `_TWO`
_HALF_THREE: Final = 1 << 22  # what makes those compute in `half`
_NOT_HALF_THREE: Final = 1 << 21 | 3 << 14
_HALF_TWO: Final = 1 << 22 | 3 << 19

_SAME: Final = 0x4E200400  # three registers with the same lanes
SHADD: Final = _SAME
SQADD: Final = _SAME | 1 << 11
SRHADD: Final = _SAME | 2 << 11
AND: Final = _SAME | 3 << 11
BIC: Final = AND | 1 << SIZE_SHIFT
ORR: Final = AND | 2 << SIZE_SHIFT
ORN: Final = AND | 3 << SIZE_SHIFT
EOR: Final = AND | UNSIGNED
BSL: Final = BIC | UNSIGNED
BIT: Final = ORR | UNSIGNED
SQSUB: Final = _SAME | 5 << 11
CMGT: Final = _SAME | 6 << 11
CMGE: Final = _SAME | 7 << 11
SSHL: Final = _SAME | 8 << 11
SMAX: Final = _SAME | 12 << 11
SMIN: Final = _SAME | 13 << 11
SABD: Final = _SAME | 14 << 11
SABA: Final = _SAME | 15 << 11
ADD: Final = _SAME | 16 << 11
SUB: Final = ADD | UNSIGNED
CMTST: Final = _SAME | 17 << 11
CMEQ: Final = CMTST | UNSIGNED
MLA: Final = _SAME | 18 << 11
MLS: Final = MLA | UNSIGNED
MUL: Final = _SAME | 19 << 11
ADDP: Final = _SAME | 23 << 11
FMAXNM: Final = _SAME | 24 << 11
FMINNM: Final = FMAXNM | _SECOND
FMLA: Final = _SAME | 25 << 11
FMLS: Final = FMLA | _SECOND
FADD: Final = _SAME | 26 << 11
FSUB: Final = FADD | _SECOND
FMUL: Final = _SAME | 27 << 11 | UNSIGNED
FCMEQ: Final = _SAME | 28 << 11
FCMGE: Final = FCMEQ | UNSIGNED
FCMGT: Final = FCMGE | _SECOND
FMAX: Final = _SAME | 30 << 11
FMIN: Final = FMAX | _SECOND
FDIV: Final = _SAME | 31 << 11 | UNSIGNED

_TWO: Final = 0x4E200800  # two registers
REV64: Final = _TWO
REV32: Final = REV64 | UNSIGNED
REV16: Final = _TWO | 1 << 12
SADDLP: Final = _TWO | 2 << 12
SADALP: Final = _TWO | 6 << 12
CLZ: Final = _TWO | 4 << 12 | UNSIGNED
CNT: Final = _TWO | 5 << 12
NOT: Final = CNT | UNSIGNED
RBIT: Final = NOT | 1 << SIZE_SHIFT
CMGT_ZERO: Final = _TWO | 8 << 12
CMGE_ZERO: Final = CMGT_ZERO | UNSIGNED
CMEQ_ZERO: Final = _TWO | 9 << 12
CMLE_ZERO: Final = CMEQ_ZERO | UNSIGNED
CMLT_ZERO: Final = _TWO | 10 << 12
ABS: Final = _TWO | 11 << 12
NEG: Final = ABS | UNSIGNED
FCMGT_ZERO: Final = _TWO | 12 << 12 | _SECOND
FCMEQ_ZERO: Final = _TWO | 13 << 12 | _SECOND
FCMLT_ZERO: Final = _TWO | 14 << 12 | _SECOND
FABS: Final = _TWO | 15 << 12 | _SECOND
FNEG: Final = FABS | UNSIGNED
XTN: Final = (_TWO | 18 << 12) & ~FULL
SQXTUN: Final = (_TWO | 18 << 12 | UNSIGNED) & ~FULL
SHLL: Final = (_TWO | 19 << 12 | UNSIGNED) & ~FULL
SQXTN: Final = (_TWO | 20 << 12) & ~FULL
FCVTN: Final = (_TWO | 22 << 12) & ~FULL
BFCVTN: Final = FCVTN | _SECOND
FCVTL: Final = (_TWO | 23 << 12) & ~FULL
FRINTN: Final = _TWO | 24 << 12
FRINTA: Final = FRINTN | UNSIGNED
FRINTP: Final = FRINTN | _SECOND
FRINTM: Final = _TWO | 25 << 12
FRINTX: Final = FRINTM | UNSIGNED
FRINTZ: Final = FRINTM | _SECOND
FRINTI: Final = FRINTZ | UNSIGNED
FCVTZS: Final = _TWO | 27 << 12 | _SECOND
SCVTF: Final = _TWO | 29 << 12
FSQRT: Final = _TWO | 31 << 12 | _SECOND | UNSIGNED

_ACROSS: Final = 0x4E300800  # into the first lane
SMAXV: Final = _ACROSS | 10 << 12
SMINV: Final = _ACROSS | 26 << 12
ADDV: Final = _ACROSS | 27 << 12

_LONG: Final = 0x0E200000  # sized by the narrow lanes
SADDL: Final = _LONG
SADDW: Final = _LONG | 1 << 12
SSUBL: Final = _LONG | 2 << 12
SSUBW: Final = _LONG | 3 << 12
ADDHN: Final = _LONG | 4 << 12
SUBHN: Final = _LONG | 6 << 12
SMLAL: Final = _LONG | 8 << 12
SQDMLAL: Final = _LONG | 9 << 12
SMLSL: Final = _LONG | 10 << 12
SQDMLSL: Final = _LONG | 11 << 12
SMULL: Final = _LONG | 12 << 12
SQDMULL: Final = _LONG | 13 << 12

_SHIFT: Final = 0x4F000400  # see `shift_left` and `shift_right`
SSHR: Final = _SHIFT
SRSHR: Final = _SHIFT | 4 << 11
ACCUMULATES: Final = 2 << 11  # makes SSRA and SRSRA of those two
SRI: Final = _SHIFT | 8 << 11 | UNSIGNED
SHL: Final = _SHIFT | 10 << 11
SHRN: Final = (_SHIFT | 16 << 11) & ~FULL
SHIFT_UNIT: Final = 1 << 16
SHIFT_AMOUNT: Final = 127 * SHIFT_UNIT  # with the lane size
SSHLL: Final = (_SHIFT | 20 << 11) & ~FULL

SDOT: Final = 0x4E009400

_INDEXED: Final = 0x4F000000  # see `by_element`
FMLA_ELEMENT: Final = _INDEXED | 1 << 12 | _SECOND
FMLS_ELEMENT: Final = _INDEXED | 5 << 12 | _SECOND
FMUL_ELEMENT: Final = _INDEXED | 9 << 12 | _SECOND
MUL_ELEMENT: Final = _INDEXED | 8 << 12
SMULL_ELEMENT: Final = _INDEXED | 10 << 12
SMLAL_ELEMENT: Final = _INDEXED | 2 << 12
SMLSL_ELEMENT: Final = _INDEXED | 6 << 12
MLA_ELEMENT: Final = _INDEXED | UNSIGNED
MLS_ELEMENT: Final = _INDEXED | 4 << 12 | UNSIGNED
SDOT_ELEMENT: Final = _INDEXED | 14 << 12

_PERMUTE: Final = 0x4E000800
UZP1: Final = _PERMUTE | 1 << 12
TRN1: Final = _PERMUTE | 2 << 12
ZIP1: Final = _PERMUTE | 3 << 12
SECOND_HALF: Final = 4 << 12  # makes UZP2, TRN2 and ZIP2
TBL: Final = 0x4E000000
TBX: Final = 0x4E001000
EXT: Final = 0x6E000000  # see `source_lane`, with bytes

DUP: Final = 0x4E000400  # see `lane`
DUP_GENERAL: Final = 0x4E000C00
DUP_SCALAR: Final = 0x5E000400
INS: Final = 0x6E000400  # also `source_lane`
INS_GENERAL: Final = 0x4E001C00
UMOV: Final = 0x0E003C00  # FULL for a 64-bit lane
WIDE_GENERAL: Final = 1 << 31  # of a conversion to or from a general register

# Loads and stores of structures; see `structures`.
ST2: Final = 0x0C008000
ST3: Final = 0x0C004000
ST4: Final = 0x0C000000
LD1R: Final = 0x0D40C000
LOADS: Final = 1 << 22  # makes LD2, LD3 and LD4
STRUCTURE_SIZE_SHIFT: Final = 10
_STRUCTURE_SCALE_SHIFT: Final = 14

_SCALAR_ONE: Final = 0x1E204000  # see `scalar`
SCALAR_FABS: Final = _SCALAR_ONE | 1 << 15
SCALAR_FNEG: Final = _SCALAR_ONE | 2 << 15
SCALAR_FSQRT: Final = _SCALAR_ONE | 3 << 15
SCALAR_FCVT: Final = _SCALAR_ONE | 4 << 15
SCALAR_FRINTN: Final = _SCALAR_ONE | 8 << 15
SCALAR_FRINTP: Final = _SCALAR_ONE | 9 << 15
SCALAR_FRINTM: Final = _SCALAR_ONE | 10 << 15
SCALAR_FRINTZ: Final = _SCALAR_ONE | 11 << 15
SCALAR_FRINTA: Final = _SCALAR_ONE | 12 << 15
SCALAR_FRINTX: Final = _SCALAR_ONE | 14 << 15
SCALAR_FRINTI: Final = _SCALAR_ONE | 15 << 15
SCALAR_BFCVT: Final = 0x1E634000
SCALAR_FMUL: Final = 0x1E200800
SCALAR_FDIV: Final = 0x1E201800
SCALAR_FADD: Final = 0x1E202800
SCALAR_FSUB: Final = 0x1E203800
SCALAR_FMAX: Final = 0x1E204800
SCALAR_FMIN: Final = 0x1E205800
SCALAR_FMAXNM: Final = 0x1E206800
SCALAR_FMINNM: Final = 0x1E207800
SCALAR_FMADD: Final = 0x1F000000
SCALAR_FMSUB: Final = 0x1F008000
SCALAR_FNMADD: Final = 0x1F200000
SCALAR_FNMSUB: Final = 0x1F208000
SCALAR_FCVTZS: Final = 0x1E380000
SCALAR_FCVTZU: Final = 0x1E390000


def sized(word: i64, element: Type) -> i64:
    """Set the lane size of a vector instruction."""
    if element is HALF:
        return word & ~_NOT_HALF_THREE | _HALF_THREE if word & _OF_THREE else word | _HALF_TWO
    size: i64 = log2(element.size)
    return word | (size & 1 if element.kind == FLOAT_KIND else size) << SIZE_SHIFT


def _precision(type: Type) -> i64:
    return 1 if type is DOUBLE else 3 if type is HALF else 0


def scalar(word: i64, type: Type) -> i64:
    """Set the precision of a scalar float instruction."""
    return word | _precision(type) << SIZE_SHIFT


def conversion(source: Type, result: Type) -> i64:
    """Return the FCVT between two precisions."""
    return scalar(SCALAR_FCVT, source) | _precision(result) << 15


def shift_left(word: i64, element: Type, amount: i64) -> i64:
    """Set the lane size and the amount of a shift to the left."""
    return word | (element.bits + amount) << 16


def shift_right(word: i64, element: Type, amount: i64) -> i64:
    """Set the lane size and the amount of a shift to the right."""
    return word | (2 * element.bits - amount) << 16


def lane(word: i64, size: i64, index: i64) -> i64:
    """Set the lane of `size` bytes that a copy reads, or that an INS writes."""
    return word | (2 * index + 1) * size << 16


def source_lane(word: i64, size: i64, index: i64) -> i64:
    """Set the lane that an INS reads, or that an EXT starts at."""
    return word | index * size << 11


def structures(word: i64, member: Type) -> i64:
    """Set the arrangement of a load or a store of whole registers."""
    size: i64 = log2(member.element.size)
    return word | size << STRUCTURE_SIZE_SHIFT | (FULL if member.size >= VECTOR_SIZE else 0)


def single_structure(word: i64, size: i64, index: i64) -> i64:
    """Set the lane of `size` bytes that a load or a store of one structure touches."""
    offset, scale = index * size, min(size >> 1, 2)
    within = offset % WORD | (1 if size == WORD else 0)
    return word | scale << _STRUCTURE_SCALE_SHIFT | within << STRUCTURE_SIZE_SHIFT | offset // WORD * FULL


def by_element(word: i64, offset: i64) -> i64:
    """Set the lane of 4 or 8 bytes, at an offset in `b`, that all lanes are multiplied by."""
    return word | offset // WORD << 11 | offset % WORD // 4 << 21
