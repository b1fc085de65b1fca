"""The instructions on vector registers, encoded as in `opcodes`. Each is the `aux` of a TARGET_OPERATION.

With one operand, `a` is `r/m`. With more, `a` is the first source and `b` is `r/m`, and the result overwrites `c`
unless a hint gives that another part. An instruction is on 256 bits if its result or any operand is.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import predicates
from bitmill.mir.opcodes import COMPARES, WRITES_FLAGS
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86

# Hints, which are no part of an encoding.
COMMUTES: Final = 1 << 40
NO_MEMORY: Final = 1 << 41  # `r/m` must be a register
FOURTH: Final = 1 << 42  # `c` is a source that the immediate names
IN_XMM0: Final = 1 << 43  # `c` is a source that must be in that register
INTEGER: Final = 1 << 44  # on 256 bits it needs AVX2
FUSED: Final = 1 << 49  # a multiply-add of the form 231, which selection may change
PLACED: Final = 1 << 50  # of a TARGET_EFFECT: see `intrinsics/placed.py`
MASKED: Final = 1 << 59  # it accesses the lanes at the address `a` whose signs are set in the mask `b`
ENCODING: Final = COMMUTES - 1
# How much of `r/m` is read, if not all: so many bytes, or such a share of the result's size.
READS_SHIFT: Final = 45
READS: Final = 15 << READS_SHIFT
READS_1: Final = 1 << READS_SHIFT
READS_2: Final = 2 << READS_SHIFT
READS_4: Final = 3 << READS_SHIFT
READS_8: Final = 4 << READS_SHIFT
READS_16: Final = 5 << READS_SHIFT
READS_HALF: Final = 6 << READS_SHIFT
READS_QUARTER: Final = 7 << READS_SHIFT
READS_EIGHTH: Final = 8 << READS_SHIFT

_FLOATS: Final = x86.MAP_0F | x86.SSE
_DOUBLES: Final = _FLOATS | x86.P66
_FLOAT: Final = _FLOATS | x86.PF3
_DOUBLE: Final = _FLOATS | x86.PF2
_INTEGERS: Final = _DOUBLES | INTEGER
_COMMUTING: Final = _INTEGERS | COMMUTES
_BY: Final = _INTEGERS | x86.IMM8 | NO_MEMORY

# Integer arithmetic.
PADDB: Final = 0xFC | _COMMUTING
PADDW: Final = 0xFD | _COMMUTING
PADDD: Final = 0xFE | _COMMUTING
PADDQ: Final = 0xD4 | _COMMUTING
PSUBB: Final = 0xF8 | _INTEGERS
PSUBW: Final = 0xF9 | _INTEGERS
PSUBD: Final = 0xFA | _INTEGERS
PSUBQ: Final = 0xFB | _INTEGERS
PADDSB: Final = 0xEC | _COMMUTING
PADDSW: Final = 0xED | _COMMUTING
PADDUSB: Final = 0xDC | _COMMUTING
PADDUSW: Final = 0xDD | _COMMUTING
PSUBSB: Final = 0xE8 | _INTEGERS
PSUBSW: Final = 0xE9 | _INTEGERS
PSUBUSB: Final = 0xD8 | _INTEGERS
PSUBUSW: Final = 0xD9 | _INTEGERS
PMULLW: Final = 0xD5 | _COMMUTING
PMULHW: Final = 0xE5 | _COMMUTING
PMULHUW: Final = 0xE4 | _COMMUTING
PMULUDQ: Final = 0xF4 | _COMMUTING
PMADDWD: Final = 0xF5 | _COMMUTING
PSADBW: Final = 0xF6 | _COMMUTING
PAVGB: Final = 0xE0 | _COMMUTING
PAVGW: Final = 0xE3 | _COMMUTING
PMINUB: Final = 0xDA | _COMMUTING
PMAXUB: Final = 0xDE | _COMMUTING
PMINSW: Final = 0xEA | _COMMUTING
PMAXSW: Final = 0xEE | _COMMUTING
PAND: Final = 0xDB | _COMMUTING
PANDN: Final = 0xDF | _INTEGERS
POR: Final = 0xEB | _COMMUTING
PXOR: Final = 0xEF | _COMMUTING
PCMPEQB: Final = 0x74 | _COMMUTING
PCMPEQW: Final = 0x75 | _COMMUTING
PCMPEQD: Final = 0x76 | _COMMUTING
PCMPGTB: Final = 0x64 | _INTEGERS
PCMPGTW: Final = 0x65 | _INTEGERS
PCMPGTD: Final = 0x66 | _INTEGERS

# Shifts, by the low word of a register or by `imm`.
PSLLW: Final = 0xF1 | _INTEGERS | READS_16
PSLLD: Final = 0xF2 | _INTEGERS | READS_16
PSLLQ: Final = 0xF3 | _INTEGERS | READS_16
PSRLW: Final = 0xD1 | _INTEGERS | READS_16
PSRLD: Final = 0xD2 | _INTEGERS | READS_16
PSRLQ: Final = 0xD3 | _INTEGERS | READS_16
PSRAW: Final = 0xE1 | _INTEGERS | READS_16
PSRAD: Final = 0xE2 | _INTEGERS | READS_16
PSLLW_BY: Final = 0x71 | _BY | x86.D6
PSLLD_BY: Final = 0x72 | _BY | x86.D6
PSLLQ_BY: Final = 0x73 | _BY | x86.D6
PSLLDQ_BY: Final = 0x73 | _BY | x86.D7
PSRLW_BY: Final = 0x71 | _BY | x86.D2
PSRLD_BY: Final = 0x72 | _BY | x86.D2
PSRLQ_BY: Final = 0x73 | _BY | x86.D2
PSRLDQ_BY: Final = 0x73 | _BY | x86.D3
PSRAW_BY: Final = 0x71 | _BY | x86.D4
PSRAD_BY: Final = 0x72 | _BY | x86.D4

# Moving lanes.
PUNPCKLBW: Final = 0x60 | _INTEGERS
PUNPCKLWD: Final = 0x61 | _INTEGERS
PUNPCKLDQ: Final = 0x62 | _INTEGERS
PUNPCKLQDQ: Final = 0x6C | _INTEGERS
PUNPCKHBW: Final = 0x68 | _INTEGERS
PUNPCKHWD: Final = 0x69 | _INTEGERS
PUNPCKHDQ: Final = 0x6A | _INTEGERS
PUNPCKHQDQ: Final = 0x6D | _INTEGERS
PACKSSWB: Final = 0x63 | _INTEGERS
PACKSSDW: Final = 0x6B | _INTEGERS
PACKUSWB: Final = 0x67 | _INTEGERS
PSHUFD: Final = 0x70 | _INTEGERS | x86.IMM8
PSHUFLW: Final = 0x70 | _DOUBLE | x86.IMM8 | INTEGER
PSHUFHW: Final = 0x70 | _FLOAT | x86.IMM8 | INTEGER
SHUFPS: Final = 0xC6 | _FLOATS | x86.IMM8
UNPCKLPS: Final = 0x14 | _FLOATS
UNPCKLPD: Final = 0x14 | _DOUBLES
UNPCKHPS: Final = 0x15 | _FLOATS
UNPCKHPD: Final = 0x15 | _DOUBLES
MOVSS_LANE: Final = 0x10 | _FLOAT | NO_MEMORY
MOVSD_LANE: Final = 0x10 | _DOUBLE | NO_MEMORY
PEXTRW: Final = 0xC5 | _INTEGERS | x86.IMM8 | NO_MEMORY
PMOVMSKB: Final = 0xD7 | _INTEGERS | NO_MEMORY
MOVMSKPS: Final = 0x50 | _FLOATS | NO_MEMORY
MOVMSKPD: Final = 0x50 | _DOUBLES | NO_MEMORY

# Float arithmetic.
ADDPS: Final = 0x58 | _FLOATS | COMMUTES
ADDPD: Final = 0x58 | _DOUBLES | COMMUTES
SUBPS: Final = 0x5C | _FLOATS
SUBPD: Final = 0x5C | _DOUBLES
MULPS: Final = 0x59 | _FLOATS | COMMUTES
MULPD: Final = 0x59 | _DOUBLES | COMMUTES
DIVPS: Final = 0x5E | _FLOATS
DIVPD: Final = 0x5E | _DOUBLES
ANDPS: Final = 0x54 | _FLOATS | COMMUTES
ANDNPS: Final = 0x55 | _FLOATS
ORPS: Final = 0x56 | _FLOATS | COMMUTES
XORPS: Final = 0x57 | _FLOATS | COMMUTES
SQRTPS: Final = 0x51 | _FLOATS
SQRTPD: Final = 0x51 | _DOUBLES
RSQRTPS: Final = 0x52 | _FLOATS
RCPPS: Final = 0x53 | _FLOATS
MINPS: Final = 0x5D | _FLOATS
MINPD: Final = 0x5D | _DOUBLES
MINSS: Final = 0x5D | _FLOAT
MINSD: Final = 0x5D | _DOUBLE
MAXPS: Final = 0x5F | _FLOATS
MAXPD: Final = 0x5F | _DOUBLES
MAXSS: Final = 0x5F | _FLOAT
MAXSD: Final = 0x5F | _DOUBLE
CMPPS: Final = 0xC2 | _FLOATS | x86.IMM8
CMPPD: Final = 0xC2 | _DOUBLES | x86.IMM8
CMPSS: Final = 0xC2 | _FLOAT | x86.IMM8
CMPSD: Final = 0xC2 | _DOUBLE | x86.IMM8

# Conversions.
CVTDQ2PS: Final = 0x5B | _FLOATS
CVTDQ2PD: Final = 0xE6 | _FLOAT | READS_HALF
CVTPS2DQ: Final = 0x5B | _DOUBLES
CVTTPS2DQ: Final = 0x5B | _FLOAT
CVTPD2DQ: Final = 0xE6 | _DOUBLE
CVTTPD2DQ: Final = 0xE6 | _DOUBLES
CVTPS2PD: Final = 0x5A | _FLOATS | READS_HALF
CVTPD2PS: Final = 0x5A | _DOUBLES
CVTSD2SS: Final = 0x5A | _DOUBLE
CVTSS2SI: Final = 0x2D | _FLOAT
CVTSD2SI: Final = 0x2D | _DOUBLE
CVTTSS2SI: Final = 0x2C | _FLOAT
CVTTSD2SI: Final = 0x2C | _DOUBLE

# Beyond SSE2.
_LATER: Final = x86.MAP_0F38 | x86.P66 | x86.SSE | INTEGER
_LATER_WITH_IMMEDIATE: Final = x86.MAP_0F3A | x86.P66 | x86.SSE | x86.IMM8
_BLEND_BY_XMM0: Final = x86.MAP_0F38 | x86.P66 | IN_XMM0
MOVDDUP: Final = 0x12 | _DOUBLE | READS_8  # on 128 bits
PBLENDVB: Final = 0x10 | _BLEND_BY_XMM0
BLENDVPS: Final = 0x14 | _BLEND_BY_XMM0
BLENDVPD: Final = 0x15 | _BLEND_BY_XMM0
PTEST: Final = 0x17 | _LATER & ~INTEGER | WRITES_FLAGS | COMPARES
PMOVSXBW: Final = 0x20 | _LATER | READS_HALF
PMOVSXBD: Final = 0x21 | _LATER | READS_QUARTER
PMOVSXBQ: Final = 0x22 | _LATER | READS_EIGHTH
PMOVSXWD: Final = 0x23 | _LATER | READS_HALF
PMOVSXWQ: Final = 0x24 | _LATER | READS_QUARTER
PMOVSXDQ: Final = 0x25 | _LATER | READS_HALF
PMOVZXBW: Final = 0x30 | _LATER | READS_HALF
PMOVZXBD: Final = 0x31 | _LATER | READS_QUARTER
PMOVZXBQ: Final = 0x32 | _LATER | READS_EIGHTH
PMOVZXWD: Final = 0x33 | _LATER | READS_HALF
PMOVZXWQ: Final = 0x34 | _LATER | READS_QUARTER
PMOVZXDQ: Final = 0x35 | _LATER | READS_HALF
PMULDQ: Final = 0x28 | _LATER | COMMUTES
PSHUFB: Final = 0x00 | _LATER
PHADDW: Final = 0x01 | _LATER
PHADDD: Final = 0x02 | _LATER
PHADDSW: Final = 0x03 | _LATER
PMADDUBSW: Final = 0x04 | _LATER
PHSUBW: Final = 0x05 | _LATER
PHSUBD: Final = 0x06 | _LATER
PHSUBSW: Final = 0x07 | _LATER
PSIGNB: Final = 0x08 | _LATER
PSIGNW: Final = 0x09 | _LATER
PSIGND: Final = 0x0A | _LATER
PMULHRSW: Final = 0x0B | _LATER
PABSB: Final = 0x1C | _LATER
PABSW: Final = 0x1D | _LATER
PABSD: Final = 0x1E | _LATER
PCMPEQQ: Final = 0x29 | _LATER | COMMUTES
PACKUSDW: Final = 0x2B | _LATER
PCMPGTQ: Final = 0x37 | _LATER
PMINSB: Final = 0x38 | _LATER | COMMUTES
PMINSD: Final = 0x39 | _LATER | COMMUTES
PMINUW: Final = 0x3A | _LATER | COMMUTES
PMINUD: Final = 0x3B | _LATER | COMMUTES
PMAXSB: Final = 0x3C | _LATER | COMMUTES
PMAXSD: Final = 0x3D | _LATER | COMMUTES
PMAXUW: Final = 0x3E | _LATER | COMMUTES
PMAXUD: Final = 0x3F | _LATER | COMMUTES
PMULLD: Final = 0x40 | _LATER | COMMUTES
PHMINPOSUW: Final = 0x41 | _LATER
AESIMC: Final = 0xDB | _LATER
AESENC: Final = 0xDC | _LATER
AESENCLAST: Final = 0xDD | _LATER
AESDEC: Final = 0xDE | _LATER
AESDECLAST: Final = 0xDF | _LATER
ROUNDPS: Final = 0x08 | _LATER_WITH_IMMEDIATE
ROUNDPD: Final = 0x09 | _LATER_WITH_IMMEDIATE
ROUNDSS: Final = 0x0A | _LATER_WITH_IMMEDIATE
ROUNDSD: Final = 0x0B | _LATER_WITH_IMMEDIATE
BLENDPS: Final = 0x0C | _LATER_WITH_IMMEDIATE
PBLENDW: Final = 0x0E | _LATER_WITH_IMMEDIATE | INTEGER
PALIGNR: Final = 0x0F | _LATER_WITH_IMMEDIATE | INTEGER
PEXTRB: Final = 0x14 | _LATER_WITH_IMMEDIATE | x86.REVERSED
PEXTRD: Final = 0x16 | _LATER_WITH_IMMEDIATE | x86.REVERSED
PEXTRQ: Final = PEXTRD | x86.REX_W
PINSRB: Final = 0x20 | _LATER_WITH_IMMEDIATE
INSERTPS: Final = 0x21 | _LATER_WITH_IMMEDIATE | NO_MEMORY
PINSRD: Final = 0x22 | _LATER_WITH_IMMEDIATE
PINSRQ: Final = PINSRD | x86.REX_W
DPPS: Final = 0x40 | _LATER_WITH_IMMEDIATE
DPPD: Final = 0x41 | _LATER_WITH_IMMEDIATE
MPSADBW: Final = 0x42 | _LATER_WITH_IMMEDIATE
PCLMULQDQ: Final = 0x44 | _LATER_WITH_IMMEDIATE
AESKEYGENASSIST: Final = 0xDF | _LATER_WITH_IMMEDIATE
HADDPS: Final = 0x7C | _DOUBLE
HADDPD: Final = 0x7C | _DOUBLES
ADDSUBPS: Final = 0xD0 | _DOUBLE
ADDSUBPD: Final = 0xD0 | _DOUBLES

# AVX and later.
_AVX: Final = x86.MAP_0F38 | x86.P66 | x86.VEX
_AVX_WITH_IMMEDIATE: Final = x86.MAP_0F3A | x86.P66 | x86.VEX | x86.IMM8
VPERMILPS: Final = 0x0C | _AVX
VCVTPH2PS: Final = 0x13 | _AVX | READS_HALF
VPERMPS: Final = 0x16 | _AVX  # `a` has the indices
VBROADCASTSS: Final = 0x18 | _AVX | READS_4  # these two read a register only with AVX2
VBROADCASTSD: Final = 0x19 | _AVX | READS_8
VPERMD: Final = 0x36 | _AVX | INTEGER
VPSRLVD: Final = 0x45 | _AVX | INTEGER
VPSRLVQ: Final = VPSRLVD | x86.REX_W
VPSRAVD: Final = 0x46 | _AVX | INTEGER
VPSLLVD: Final = 0x47 | _AVX | INTEGER
VPSLLVQ: Final = VPSLLVD | x86.REX_W
VPBROADCASTD: Final = 0x58 | _AVX | INTEGER | READS_4
VPBROADCASTQ: Final = 0x59 | _AVX | INTEGER | READS_8
VPBROADCASTB: Final = 0x78 | _AVX | INTEGER | READS_1
VPBROADCASTW: Final = 0x79 | _AVX | INTEGER | READS_2
# On Zen, these two take longer from memory than after a load.
VPERMQ: Final = 0x00 | _AVX_WITH_IMMEDIATE | x86.REX_W | INTEGER | NO_MEMORY
VPERMPD: Final = 0x01 | _AVX_WITH_IMMEDIATE | x86.REX_W | NO_MEMORY
VPBLENDD: Final = 0x02 | _AVX_WITH_IMMEDIATE | INTEGER
VPERMILPS_BY: Final = 0x04 | _AVX_WITH_IMMEDIATE
VPERMILPD_BY: Final = 0x05 | _AVX_WITH_IMMEDIATE
VPERM2F128: Final = 0x06 | _AVX_WITH_IMMEDIATE
VINSERTF128: Final = 0x18 | _AVX_WITH_IMMEDIATE
VEXTRACTF128: Final = 0x19 | _AVX_WITH_IMMEDIATE | x86.REVERSED
VCVTPS2PH: Final = 0x1D | _AVX_WITH_IMMEDIATE | x86.REVERSED
VBLENDVPS: Final = 0x4A | _AVX_WITH_IMMEDIATE | FOURTH
VBLENDVPD: Final = 0x4B | _AVX_WITH_IMMEDIATE | FOURTH
VPBLENDVB: Final = 0x4C | _AVX_WITH_IMMEDIATE | FOURTH | INTEGER
VFMADD231PS: Final = 0xB8 | _AVX | FUSED  # adds the product of a and b to c
VFMADD231PD: Final = VFMADD231PS | x86.REX_W
VFMADD231SS: Final = 0xB9 | _AVX | FUSED
VFMADD231SD: Final = VFMADD231SS | x86.REX_W

# On general registers, as wide as the second operand.
CRC32: Final = 0xF1 | x86.MAP_0F38 | x86.PF2 | x86.SIZED
PDEP: Final = 0xF5 | x86.MAP_0F38 | x86.PF2 | x86.VEX | x86.WIDE
PEXT: Final = 0xF5 | x86.MAP_0F38 | x86.PF3 | x86.VEX | x86.WIDE

# AVX-512, of which only the passing of whole registers is needed.
VINSERTF64X4: Final = 0x1A | _AVX_WITH_IMMEDIATE | x86.REX_W | x86.EVEX
VEXTRACTF64X4: Final = 0x1B | _AVX_WITH_IMMEDIATE | x86.REX_W | x86.EVEX | x86.REVERSED

# On some lanes of memory. A store writes `c`. A gather's `args` are its indices and the lanes that it does not load.
VMASKMOVPS_LOAD: Final = 0x2C | _AVX | MASKED
VMASKMOVPD_LOAD: Final = 0x2D | _AVX | MASKED
VMASKMOVPS_STORE: Final = 0x2E | _AVX | MASKED
VMASKMOVPD_STORE: Final = 0x2F | _AVX | MASKED
VGATHERDPS: Final = 0x92 | _AVX | INTEGER | MASKED
VGATHERDPD: Final = VGATHERDPS | x86.REX_W
VGATHERQPS: Final = 0x93 | _AVX | INTEGER | MASKED
VGATHERQPD: Final = VGATHERQPS | x86.REX_W

# The same register as `a`, read as one of another width: its lower half, or one whose upper half is junk.
RESIZED: Final = x86.MOVAPS | NO_MEMORY
CLEAR_UPPER: Final = x86.LOAD_UNALIGNED  # a move of 128 bits, although its result is wide

# Bits of a multiply-add's opcode, and what to add to it for the other orders of its operands.
NEGATES_ADDEND: Final = 2
NEGATES_PRODUCT: Final = 4
FORM_213: Final = -0x10  # overwrites a factor, and `r/m` is the addend
FORM_132: Final = -0x20  # overwrites a factor, and `r/m` is the other

# The immediates of CMPPS. Adding `NEGATED` gives the opposite.
LESS_THAN: Final = 1
NEGATED: Final = 4
_COMPARISONS: Final = {
    op.FLOAT_EQUAL: 0,
    op.FLOAT_LESS: LESS_THAN,
    op.FLOAT_LESS | op.FLOAT_EQUAL: 2,
    op.FLOAT_UNORDERED: 3,
    op.FLOAT_EQUAL | op.FLOAT_UNORDERED: 8,
}
_LEGACY_COMPARISONS: Final = 8  # the rest need AVX

CURRENT_ROUNDING: Final = 4  # an immediate that defers to the control register
QUAD: Final = 4  # the lanes that one immediate permutes


def comparison(predicate: i64, has_avx: bool) -> tuple[i64, bool]:
    """Return the immediate for a float predicate, or NONE, and whether the operands must trade places."""
    for order in (predicate, predicates.swapped(predicate)):
        for test, negation in ((order, 0), (predicates.inverted(order), NEGATED)):
            if test in _COMPARISONS and (has_avx or _COMPARISONS[test] < _LEGACY_COMPARISONS):
                return _COMPARISONS[test] + negation, order != predicate
    return NONE, False


def selector(mask: list[i64]) -> i64:
    """Return the immediate that selects four lanes. One that is NONE stays in place."""
    fields: i64 = 0
    for lane in range(QUAD):
        fields |= (i64(lane) if mask[lane] == NONE else mask[lane] % QUAD) << 2 * lane
    return fields


def unpack(lanes: i64, upper: bool) -> i64:
    """Return the instruction that interleaves the lower or upper halves of registers with so many lanes."""
    low, high = _UNPACK[lanes]
    return high if upper else low


_UNPACK: Final = {
    16: (PUNPCKLBW, PUNPCKHBW),
    8: (PUNPCKLWD, PUNPCKHWD),
    4: (PUNPCKLDQ, PUNPCKHDQ),
    2: (PUNPCKLQDQ, PUNPCKHQDQ),
}
