"""AArch64 opcodes. Each is its own 32-bit encoding with empty fields, and above that, flags for the encoder.

An instruction's word is its opcode, its `variant`, and the registers that it has:

    31              21 20    16 15 14     10 9     5 4     0
    | opcode, variant |   b    |  |  index  |   a   |  dst  |

So `variant` holds fields already in place: a shift, an encoded immediate, or 31 where a register is the zero
register. Only sequences have an `imm`, which is a plain number.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.mir.opcodes import COMPARES, FIRST_TARGET_PROPERTY, READS_FLAGS, WRITES_FLAGS

INSTRUCTION_SIZE: Final = 4
WORD_BITS: Final = 0xFFFFFFFF

SIZED: Final = 1 << FIRST_TARGET_PROPERTY  # a size of 8 sets WIDE
DOUBLED: Final = SIZED << 1  # a size of 8 sets DOUBLE
ACCESS: Final = SIZED << 2  # a load into `dst` or a store of `a`, of `size` bytes
PAIR: Final = SIZED << 3  # an ACCESS that goes on to the next `size` bytes, with `b`
SEQUENCE: Final = SIZED << 4  # not an encoding: the encoder has code for it
NON_TEMPORAL: Final = SIZED << 5  # an ACCESS that is `ldnp` or `stnp` if it is, or becomes, a PAIR
_COMPARISON: Final = COMPARES | WRITES_FLAGS

# Bits of `variant` that are no part of a word.
ORDERED: Final = SIZED << 8  # an ACCESS that must not be merged with another
STEPS_AFTER: Final = SIZED << 9  # an ACCESS that adds `offset` to its base afterwards
STEPS_BEFORE: Final = SIZED << 10  # or first
STEPS: Final = STEPS_AFTER | STEPS_BEFORE
ONLY_FOR_ZERO: Final = SIZED << 11  # until `combine`: a comparison with zero, of which only EQ or NE is read
ACQUIRES: Final = SIZED << 12  # an exclusive loop
RELEASES: Final = SIZED << 13
PROBES: Final = SIZED << 14  # a GROW_STACK that touches every page

WIDE: Final = 1 << 31
DOUBLE: Final = 1 << 22

# Where fields start.
N_SHIFT: Final = 5
A_SHIFT: Final = 10
M_SHIFT: Final = 16
IMMEDIATE_SHIFT: Final = 10
CONDITION_SHIFT: Final = 12
SIZE_SHIFT: Final = 30  # of an access, as a power of two

# Conditions. Flipping the lowest bit negates one.
EQ: Final = 0
NE: Final = 1
HS: Final = 2
LO: Final = 3
MI: Final = 4
PL: Final = 5
VS: Final = 6
VC: Final = 7
HI: Final = 8
LS: Final = 9
GE: Final = 10
LT: Final = 11
GT: Final = 12
LE: Final = 13

# How the register `b` is shifted, by an amount at IMMEDIATE_SHIFT.
LSL: Final = 0 << 22
LSR: Final = 1 << 22
ASR: Final = 2 << 22
ROR: Final = 3 << 22
INVERTED: Final = 1 << 21  # in logic
# How it is extended in a sum, or as an index, before a left shift.
EXTENDED: Final = 1 << 21  # in sums
EXTENSION_SHIFT: Final = 13
UXTB: Final = 0 << 13
UXTW: Final = 2 << 13
UXTX: Final = 3 << 13
SIGNED: Final = 4 << 13
SXTW: Final = UXTW | SIGNED

ADD: Final = 0x0B000000 | SIZED
SUB: Final = 0x4B000000 | SIZED
ADDS: Final = 0x2B000000 | SIZED | _COMPARISON
SUBS: Final = 0x6B000000 | SIZED | _COMPARISON
ADC: Final = 0x1A000000 | SIZED | READS_FLAGS
SBC: Final = 0x5A000000 | SIZED | READS_FLAGS
ADD_IMMEDIATE: Final = 0x11000000 | SIZED
SUB_IMMEDIATE: Final = 0x51000000 | SIZED
ADDS_IMMEDIATE: Final = 0x31000000 | SIZED | _COMPARISON
SUBS_IMMEDIATE: Final = 0x71000000 | SIZED | _COMPARISON
AND: Final = 0x0A000000 | SIZED
ORR: Final = 0x2A000000 | SIZED
EOR: Final = 0x4A000000 | SIZED
ANDS: Final = 0x6A000000 | SIZED | _COMPARISON
AND_IMMEDIATE: Final = 0x12000000 | SIZED
ORR_IMMEDIATE: Final = 0x32000000 | SIZED
EOR_IMMEDIATE: Final = 0x52000000 | SIZED
ANDS_IMMEDIATE: Final = 0x72000000 | SIZED | _COMPARISON
MOVN: Final = 0x12800000 | SIZED
MOVZ: Final = 0x52800000 | SIZED
MOVK: Final = 0x72800000 | SIZED
HALF_SHIFT: Final = 21  # which 16 bits these three set
ADRP: Final = 0x90000000

SBFM: Final = 0x13000000 | SIZED | DOUBLED
BFM: Final = 0x33000000 | SIZED | DOUBLED
UBFM: Final = 0x53000000 | SIZED | DOUBLED
EXTR: Final = 0x13800000 | SIZED | DOUBLED
LSLV: Final = 0x1AC02000 | SIZED
LSRV: Final = 0x1AC02400 | SIZED
ASRV: Final = 0x1AC02800 | SIZED
RORV: Final = 0x1AC02C00 | SIZED
RBIT: Final = 0x5AC00000 | SIZED
REV_32: Final = 0x5AC00800
REV_64: Final = 0xDAC00C00
CLZ: Final = 0x5AC01000 | SIZED

MADD: Final = 0x1B000000 | SIZED
SMADDL: Final = 0x9B200000
UMADDL: Final = 0x9BA00000
SUBTRACTS_PRODUCT: Final = 1 << 15  # in those three
SMULH: Final = 0x9B407C00
UMULH: Final = 0x9BC07C00
UDIV: Final = 0x1AC00800 | SIZED
SDIV: Final = 0x1AC00C00 | SIZED

CSEL: Final = 0x1A800000 | SIZED | READS_FLAGS
CSINC: Final = 0x1A800400 | SIZED | READS_FLAGS
CSINV: Final = 0x5A800000 | SIZED | READS_FLAGS
CSNEG: Final = 0x5A800400 | SIZED | READS_FLAGS
CCMN: Final = 0x3A400000 | SIZED | READS_FLAGS | WRITES_FLAGS
CCMP: Final = 0x7A400000 | SIZED | READS_FLAGS | WRITES_FLAGS
WITH_IMMEDIATE: Final = 1 << 11  # in those two: `b`'s field is a number

FABS: Final = 0x1E20C000 | DOUBLED
FNEG: Final = 0x1E214000 | DOUBLED
FSQRT: Final = 0x1E21C000 | DOUBLED
FCVT_TO_DOUBLE: Final = 0x1E22C000
FCVT_TO_SINGLE: Final = 0x1E624000
FMUL: Final = 0x1E200800 | DOUBLED
FDIV: Final = 0x1E201800 | DOUBLED
FADD: Final = 0x1E202800 | DOUBLED
FSUB: Final = 0x1E203800 | DOUBLED
FCMP: Final = 0x1E202000 | DOUBLED | _COMPARISON
FCMP_ZERO: Final = 0x1E202008 | DOUBLED | _COMPARISON
FCCMP: Final = 0x1E200400 | DOUBLED | READS_FLAGS | WRITES_FLAGS
FCSEL: Final = 0x1E200C00 | DOUBLED | READS_FLAGS
FMOV_IMMEDIATE: Final = 0x1E201000 | DOUBLED
FMOV_TO_INTEGER: Final = 0x1E260000 | SIZED | DOUBLED
FMOV_FROM_INTEGER: Final = 0x1E270000 | SIZED | DOUBLED
# Sized by the integer. DOUBLE goes in `variant`.
SCVTF: Final = 0x1E220000 | SIZED
UCVTF: Final = 0x1E230000 | SIZED
FCVTZS: Final = 0x1E380000 | SIZED
FCVTZU: Final = 0x1E390000 | SIZED

VECTOR_ORR: Final = 0x4EA01C00
MOVI: Final = 0x4F000400  # and its relatives, as `immediates.vector_immediate` chooses

# Accesses. The address is (base or slot) + offset; or base + index, widened as `variant` says and scaled if
# `shift`; or with a symbol, its low bits added to its page in `base`.
STORE: Final = 0x38000000 | ACCESS
LOAD: Final = 0x38400000 | ACCESS
LOAD_SIGNED_64: Final = 0x38800000 | ACCESS
LOAD_SIGNED_32: Final = 0x38C00000 | ACCESS
STORE_VECTOR: Final = 0x3C000000 | ACCESS
LOAD_VECTOR: Final = 0x3C400000 | ACCESS
LDR_LITERAL: Final = 0x58000000  # no ACCESS: of a word, at a distance in instructions
PREFETCH: Final = LOAD_SIGNED_64  # of 8 bytes, with the kind of prefetch as its register
LOADS: Final = 3 << 22  # the bits of which any makes an access a load
IN_VECTOR: Final = 1 << 26

# Atomic accesses at `a`, with the size in `variant`.
LDAR: Final = 0x08DFFC00
STLR: Final = 0x089FFC00
LDXR: Final = 0x085F7C00
STXR: Final = 0x08007C00
LDXP: Final = 0xC87F0000  # of two words, as are STXP and CASP
STXP: Final = 0xC8200000
EXCLUSIVE_ORDERS: Final = 1 << 15  # an exclusive load acquires; an exclusive store, CAS or CASP releases
CAS: Final = 0x08A07C00
CASP: Final = 0x48207C00
CAS_ACQUIRES: Final = 1 << 22
LDADD: Final = 0x38200000
LDCLR: Final = 0x38201000
LDEOR: Final = 0x38202000
LDSET: Final = 0x38203000
LDSMAX: Final = 0x38204000
LDSMIN: Final = 0x38205000
LDUMAX: Final = 0x38206000
LDUMIN: Final = 0x38207000
SWP: Final = 0x38208000
UPDATE_ACQUIRES: Final = 1 << 23  # in LDADD to SWP
UPDATE_RELEASES: Final = 1 << 22
DMB_ISH: Final = 0xD5033BBF
DMB_ISHLD: Final = 0xD50339BF

# Branches. B_COND has a `condition`; the two after it test `a`.
B: Final = 0x14000000
BL: Final = 0x94000000
BR: Final = 0xD61F0000
BLR: Final = 0xD63F0000
RET: Final = 0xD65F03C0
B_COND: Final = 0x54000000 | READS_FLAGS
CBZ: Final = 0x34000000 | SIZED
TBZ: Final = 0x36000000
IF_NOT_ZERO: Final = 1 << 24  # makes those `cbnz` and `tbnz`
BIT_SHIFT: Final = 19  # of a bit's number, whose sixth bit is WIDE

NOP: Final = 0xD503201F
BTI_C: Final = 0xD503245F
BTI_J: Final = 0xD503249F
PACIASP: Final = 0xD503233F
AUTIASP: Final = 0xD50323BF
XPACLRI: Final = 0xD50320FF
READ_THREAD_POINTER: Final = 0xD53BD040  # mrs, of tpidr_el0
TRAP: Final = 0xD4200020  # brk #1
DEBUG_TRAP: Final = 0xD43E0000  # brk #0xf000

# Sequences.
CONSTANT: Final = SEQUENCE | 1  # dst = imm
FLOAT_CONSTANT: Final = SEQUENCE | 2  # dst = the bits imm, by way of the scratch register
ADD_CONSTANT: Final = SEQUENCE | 3  # dst = a + imm
SLOT_ADDRESS: Final = SEQUENCE | 4
VECTOR_CSEL: Final = SEQUENCE | 5 | READS_FLAGS  # dst = b if the condition holds
CALL: Final = SEQUENCE | 6 | WRITES_FLAGS  # of a symbol, or of b
JUMP: Final = SEQUENCE | 7
JUMP_TABLE: Final = SEQUENCE | 8  # by a 32-bit index into the table at `base`
PAGE: Final = SEQUENCE | 9  # dst = the 4 KiB page of symbol + offset
SYMBOL_ADDRESS: Final = SEQUENCE | 10
LOAD_GOT: Final = SEQUENCE | 11
LOAD_LITERAL: Final = SEQUENCE | 12
TLS_LOCAL_EXEC: Final = SEQUENCE | 13
TLS_INITIAL_EXEC: Final = SEQUENCE | 14
TLS_DESCRIPTOR: Final = SEQUENCE | 15 | WRITES_FLAGS
UPDATE_LOOP: Final = SEQUENCE | 16 | WRITES_FLAGS  # dst = *base; *base = b = dst (operation) a
OPERATION: Final = 0xFF  # the part of its `variant` that holds the IR's operation
EXCHANGE_LOOP: Final = SEQUENCE | 17 | WRITES_FLAGS  # dst = *base; *base = b if dst is a
# The same for two words. Each field names the first of two registers.
PAIR_EXCHANGE_LOOP: Final = SEQUENCE | 18 | WRITES_FLAGS
COPY_LOOP: Final = SEQUENCE | 19 | WRITES_FLAGS  # `imm` bytes from a to sp + offset, through dst
GROW_STACK: Final = SEQUENCE | 20 | WRITES_FLAGS  # by dst bytes; dst = their address
RETURN_ADDRESS: Final = SEQUENCE | 21
# Steps of the prologue and epilogue. `imm` is what they add to the stack pointer.
SAVE: Final = SEQUENCE | 22  # a, and b if there is one, at the depth `offset`
RESTORE: Final = SEQUENCE | 23
ADJUST_STACK: Final = SEQUENCE | 24
PROBE_STACK: Final = SEQUENCE | 25 | WRITES_FLAGS
LINK_FRAME: Final = SEQUENCE | 26  # point x29 at the frame record
ALIGN_STACK: Final = SEQUENCE | 27
RESET_STACK: Final = SEQUENCE | 28  # from x29, to the bottom of the saves
SIGN: Final = SEQUENCE | 29
AUTHENTICATE: Final = SEQUENCE | 30
POPPING_RETURN: Final = SEQUENCE | 31  # of imm bytes of arguments


def load_opcode(is_vector: bool) -> i64:
    """Return the instruction that loads a register of either bank."""
    return LOAD_VECTOR if is_vector else LOAD


def store_opcode(is_vector: bool) -> i64:
    """Return the instruction that stores a register of either bank."""
    return STORE_VECTOR if is_vector else STORE
