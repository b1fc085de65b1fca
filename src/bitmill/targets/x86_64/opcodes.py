"""The x86-64 instructions that bitmill uses. Each opcode is its own encoding, packed in an integer.

The ModRM byte takes its `reg` field from the opcode's digit, else from `dst`, else from `a`. Its `r/m`
field is `b`, else the memory operand, else `dst`. An instruction that both reads and writes a register
has it in `a` and in `dst`, tied.

Under a VEX prefix nothing need be tied, since the prefix names one more register: `dst` beside a digit, `c` if `a` is
in `reg`, and else `a`. In that last case `c` is a fourth operand, which goes in the immediate.
"""

from typing import Final

from bitmill.mir.opcodes import COMPARES, FIRST_TARGET_PROPERTY, READS_FLAGS, SHORTENS, WRITES_FLAGS

# The low byte is the opcode byte.
MAP_SHIFT: Final = 8
MAP_0F: Final = 1 << MAP_SHIFT
MAP_0F38: Final = 2 << MAP_SHIFT
MAP_0F3A: Final = 3 << MAP_SHIFT
PREFIX_SHIFT: Final = 10
P66: Final = 1 << PREFIX_SHIFT
PF3: Final = 2 << PREFIX_SHIFT
PF2: Final = 3 << PREFIX_SHIFT
DIGIT_SHIFT: Final = 12
HAS_DIGIT: Final = 1 << 15
D0: Final = HAS_DIGIT | 0 << DIGIT_SHIFT
D1: Final = HAS_DIGIT | 1 << DIGIT_SHIFT
D2: Final = HAS_DIGIT | 2 << DIGIT_SHIFT
D3: Final = HAS_DIGIT | 3 << DIGIT_SHIFT
D4: Final = HAS_DIGIT | 4 << DIGIT_SHIFT
D5: Final = HAS_DIGIT | 5 << DIGIT_SHIFT
D6: Final = HAS_DIGIT | 6 << DIGIT_SHIFT
D7: Final = HAS_DIGIT | 7 << DIGIT_SHIFT

WIDE: Final = 1 << 16  # size 2 takes the operand-size prefix, and size 8 takes REX.W
HAS_BYTE_FORM: Final = 1 << 17  # size 1 clears the opcode's lowest bit
SIZED: Final = WIDE | HAS_BYTE_FORM
SCALAR: Final = 1 << 18  # size 4 takes F3, and size 8 takes F2
REX_W: Final = 1 << 19
IMM8: Final = 1 << 20
IMM: Final = 1 << 21  # as wide as the size, but at most 4 bytes
HAS_SHORT_FORM: Final = 1 << 22  # opcode | 2 takes a sign-extended byte
CONDITIONAL: Final = 1 << 23  # the condition is added to the opcode
REVERSED: Final = 1 << 24  # `reg` is `a`, even beside a `dst`
LOCK: Final = 1 << 25
VEX: Final = 1 << 26  # it always has that prefix
CLEARS_FIRST: Final = 1 << 27  # it would wait for the old contents of `dst`, so that is zeroed first
SSE: Final = 1 << 28  # it has a VEX prefix in functions that may use AVX
VEX_L: Final = 1 << 29  # it is on 256 bits, as it also is if its size is 32
# Beside VEX: it has this prefix instead, and is on 512 bits, as it also is if its size is 64.
EVEX: Final = 1 << 30

TESTS_RESULT: Final = 1 << FIRST_TARGET_PROPERTY  # it sets the zero and sign flags from `dst`
SEQUENCE: Final = TESTS_RESULT << 1  # the encoder writes it by hand; the low byte is only a number
BARE: Final = SEQUENCE << 1  # it has no operands, and the low 32 bits are its bytes, the first highest
SEGMENTED: Final = BARE << 1  # its `variant` is a prefix that names the segment of its memory operand
BARE_BYTES: Final = (1 << 32) - 1
_COMPARISON: Final = WRITES_FLAGS | COMPARES

# Moves.
LOAD: Final = 0x8B | SIZED
STORE: Final = 0x89 | SIZED
STORE_IMMEDIATE: Final = 0xC7 | D0 | SIZED | IMM
ZERO_EXTEND: Final = 0xB7 | MAP_0F | HAS_BYTE_FORM  # the size is the source's, as in the next three
SIGN_EXTEND: Final = 0xBF | MAP_0F | HAS_BYTE_FORM
SIGN_EXTEND_64: Final = SIGN_EXTEND | REX_W
SIGN_EXTEND_DWORD: Final = 0x63 | REX_W
LEA: Final = 0x8D | WIDE
LOAD_SWAPPED: Final = 0xF0 | MAP_0F38 | WIDE
STORE_SWAPPED: Final = 0xF1 | MAP_0F38 | WIDE
CMOV: Final = 0x40 | MAP_0F | WIDE | CONDITIONAL | READS_FLAGS
SETCC: Final = 0x90 | MAP_0F | D0 | CONDITIONAL | READS_FLAGS

# Arithmetic into a register. `into_memory` and `with_immediate` give the other forms.
_ARITHMETIC: Final = SIZED | WRITES_FLAGS | TESTS_RESULT
ADD: Final = 0x03 | _ARITHMETIC
OR: Final = 0x0B | _ARITHMETIC
ADC: Final = 0x13 | SIZED | READS_FLAGS | WRITES_FLAGS
SBB: Final = 0x1B | SIZED | READS_FLAGS | WRITES_FLAGS
AND: Final = 0x23 | _ARITHMETIC
SUB: Final = 0x2B | _ARITHMETIC
XOR: Final = 0x33 | _ARITHMETIC
CMP: Final = 0x3B | SIZED | _COMPARISON
IMMEDIATE_GROUP: Final = 0x81 | HAS_DIGIT | IMM | HAS_SHORT_FORM
TEST: Final = 0x85 | SIZED | _COMPARISON
TEST_IMMEDIATE: Final = 0xF7 | D0 | SIZED | IMM | _COMPARISON
INC: Final = 0xFF | D0 | _ARITHMETIC
DEC: Final = 0xFF | D1 | _ARITHMETIC
NOT: Final = 0xF7 | D2 | SIZED
NEG: Final = 0xF7 | D3 | _ARITHMETIC
MUL_WIDE: Final = 0xF7 | D4 | SIZED | WRITES_FLAGS
IMUL_WIDE: Final = 0xF7 | D5 | SIZED | WRITES_FLAGS
DIV: Final = 0xF7 | D6 | SIZED | WRITES_FLAGS
IDIV: Final = 0xF7 | D7 | SIZED | WRITES_FLAGS
IMUL: Final = 0xAF | MAP_0F | WIDE | WRITES_FLAGS
IMUL_IMMEDIATE: Final = 0x69 | WIDE | IMM | HAS_SHORT_FORM | WRITES_FLAGS

# Shifts by `cl`. `by_immediate` gives the other form.
ROL: Final = 0xD3 | D0 | SIZED | WRITES_FLAGS
ROR: Final = 0xD3 | D1 | SIZED | WRITES_FLAGS
SHL: Final = 0xD3 | D4 | SIZED | WRITES_FLAGS
SHR: Final = 0xD3 | D5 | SIZED | WRITES_FLAGS
SAR: Final = 0xD3 | D7 | SIZED | WRITES_FLAGS
SHIFT_BY_IMMEDIATE: Final = 0xC1 | IMM8
SHIFT_BY_ONE: Final = 0xD1
SHLX: Final = 0xF7 | MAP_0F38 | P66 | VEX | WIDE
SARX: Final = 0xF7 | MAP_0F38 | PF3 | VEX | WIDE
SHRX: Final = 0xF7 | MAP_0F38 | PF2 | VEX | WIDE
BZHI: Final = 0xF5 | MAP_0F38 | VEX | WIDE | WRITES_FLAGS
ANDN: Final = 0xF2 | MAP_0F38 | VEX | WIDE | WRITES_FLAGS
RORX: Final = 0xF0 | MAP_0F3A | PF2 | VEX | WIDE | IMM8
BLSR: Final = 0xF3 | MAP_0F38 | D1 | VEX | WIDE | WRITES_FLAGS | TESTS_RESULT
BLSMSK: Final = 0xF3 | MAP_0F38 | D2 | VEX | WIDE | WRITES_FLAGS
BLSI: Final = 0xF3 | MAP_0F38 | D3 | VEX | WIDE | WRITES_FLAGS | TESTS_RESULT
MULX: Final = 0xF6 | MAP_0F38 | PF2 | VEX | WIDE  # by rdx. The upper half goes to `dst`, and the lower to `a`

# Bits.
BT: Final = 0xA3 | MAP_0F | WIDE | _COMPARISON
BT_IMMEDIATE: Final = 0xBA | MAP_0F | D4 | WIDE | IMM8 | _COMPARISON
BSF: Final = 0xBC | MAP_0F | WIDE | WRITES_FLAGS
BSR: Final = 0xBD | MAP_0F | WIDE | WRITES_FLAGS
TZCNT: Final = BSF | PF3  # runs as BSF where the extension is missing
LZCNT: Final = BSR | PF3
POPCNT: Final = 0xB8 | MAP_0F | PF3 | WIDE | WRITES_FLAGS

# Memory order, and the cache.
XCHG: Final = 0x87 | SIZED
LOCK_XADD: Final = 0xC1 | MAP_0F | SIZED | LOCK | WRITES_FLAGS
LOCK_CMPXCHG: Final = 0xB1 | MAP_0F | SIZED | LOCK | WRITES_FLAGS
LOCK_CMPXCHG16B: Final = 0xC7 | MAP_0F | D1 | REX_W | LOCK | WRITES_FLAGS
PREFETCHNTA: Final = 0x18 | MAP_0F | D0
PREFETCHT0: Final = 0x18 | MAP_0F | D1
PREFETCHT1: Final = 0x18 | MAP_0F | D2
PREFETCHT2: Final = 0x18 | MAP_0F | D3
MOVNTI: Final = 0xC3 | MAP_0F | WIDE
MOVNTPS: Final = 0x2B | MAP_0F | SSE
MOVNTDQA: Final = 0x2A | MAP_0F38 | P66 | SSE

# Control.
CALL_INDIRECT: Final = 0xFF | D2 | WRITES_FLAGS
JUMP_INDIRECT: Final = 0xFF | D4

# Scalar floating point, and whole vector registers.
_SSE: Final = MAP_0F | SSE
LOAD_SCALAR: Final = 0x10 | _SSE | SCALAR
STORE_SCALAR: Final = 0x11 | _SSE | SCALAR
LOAD_UNALIGNED: Final = 0x10 | _SSE
STORE_UNALIGNED: Final = 0x11 | _SSE
MOVAPS: Final = 0x28 | _SSE
STORE_ALIGNED: Final = 0x29 | _SSE
MOVD_TO_VECTOR: Final = 0x6E | _SSE | P66 | WIDE
MOVD_FROM_VECTOR: Final = 0x7E | _SSE | P66 | WIDE | REVERSED
SQRT_SCALAR: Final = 0x51 | _SSE | SCALAR | CLEARS_FIRST
ADD_SCALAR: Final = 0x58 | _SSE | SCALAR
MUL_SCALAR: Final = 0x59 | _SSE | SCALAR
CONVERT_SCALAR: Final = 0x5A | _SSE | SCALAR | CLEARS_FIRST  # the size is the source's
SUB_SCALAR: Final = 0x5C | _SSE | SCALAR
MIN_SCALAR: Final = 0x5D | _SSE | SCALAR
DIV_SCALAR: Final = 0x5E | _SSE | SCALAR
MAX_SCALAR: Final = 0x5F | _SSE | SCALAR
UCOMISS: Final = 0x2E | _SSE | _COMPARISON
UCOMISD: Final = UCOMISS | P66
CVTSI2SS: Final = 0x2A | _SSE | PF3 | WIDE | CLEARS_FIRST
CVTSI2SD: Final = 0x2A | _SSE | PF2 | WIDE | CLEARS_FIRST
TRUNCATE_SCALAR: Final = 0x2C | _SSE | SCALAR  # with REX_W for a 64-bit result
ANDPS: Final = 0x54 | _SSE
XORPS: Final = 0x57 | _SSE
PCMPEQD: Final = 0x76 | _SSE | P66
PINSRW: Final = 0xC4 | _SSE | P66 | IMM8

# The x87 unit's memory forms.
FLD_FLOAT: Final = 0xD9 | D0
FLD_DOUBLE: Final = 0xDD | D0
FLD_EXTENDED: Final = 0xDB | D5
FILD_QWORD: Final = 0xDF | D5
FSTP_FLOAT: Final = 0xD9 | D3
FSTP_DOUBLE: Final = 0xDD | D3
FSTP_EXTENDED: Final = 0xDB | D7
FISTP_WORD: Final = 0xDF | D3
FISTP_DWORD: Final = 0xDB | D3
FISTP_QWORD: Final = 0xDF | D7
FLDCW: Final = 0xD9 | D5
FNSTCW: Final = 0xD9 | D7

# Instructions that take no ModRM byte, or whose form depends on their registers.
BRANCH: Final = SEQUENCE | 0 | READS_FLAGS
LOAD_IMMEDIATE: Final = SEQUENCE | 1
LOAD_ZERO: Final = SEQUENCE | 2 | SHORTENS
CLEAR: Final = SEQUENCE | 3 | WRITES_FLAGS  # its short form
COMPARE_WITH_ZERO: Final = SEQUENCE | 4 | _COMPARISON  # by `test`, if it is of a register
SUM: Final = SEQUENCE | 5 | WRITES_FLAGS  # dst = a + b, by `add` or `lea`
SUM_IMMEDIATE: Final = SEQUENCE | 6 | WRITES_FLAGS
BOOLEAN: Final = SEQUENCE | 7 | READS_FLAGS  # dst = the condition, as 0 or 1, where SETCC writes only a byte
DIVIDE: Final = SEQUENCE | 8 | WRITES_FLAGS  # these two extend rax into rdx first
DIVIDE_SIGNED: Final = SEQUENCE | 9 | WRITES_FLAGS
BSWAP: Final = SEQUENCE | 10
VECTOR_CMOV: Final = SEQUENCE | 11 | READS_FLAGS
VECTOR_FILL: Final = SEQUENCE | 12  # with imm, which is 0 or -1
LOAD_GOT: Final = SEQUENCE | 13
CALL: Final = SEQUENCE | 14 | WRITES_FLAGS  # of the symbol, or else of b
TAIL_CALL: Final = SEQUENCE | 15
JUMP_TABLE: Final = SEQUENCE | 16 | WRITES_FLAGS
LOAD_THREAD_WORD: Final = SEQUENCE | 17  # dst = fs:[offset]
TLS_LOCAL_EXEC: Final = SEQUENCE | 18
TLS_INITIAL_EXEC: Final = SEQUENCE | 19 | WRITES_FLAGS
TLS_GENERAL_DYNAMIC: Final = SEQUENCE | 20 | WRITES_FLAGS  # imm: the relocation target `__tls_get_addr`
GROW_STACK: Final = SEQUENCE | 21 | WRITES_FLAGS  # dst = room for a bytes
# The prologue and epilogue. The first four move the register `a`.
PUSH: Final = SEQUENCE | 22
POP: Final = SEQUENCE | 23
SAVE: Final = SEQUENCE | 24
RESTORE: Final = SEQUENCE | 25
ADJUST_STACK: Final = SEQUENCE | 26 | SHORTENS  # by imm
ADD_TO_STACK: Final = SEQUENCE | 27 | WRITES_FLAGS  # its short form
PROBE_STACK: Final = SEQUENCE | 28 | WRITES_FLAGS  # the same, downwards, touching each page
LINK_FRAME: Final = SEQUENCE | 29  # rbp = rsp
ALIGN_STACK: Final = SEQUENCE | 30 | WRITES_FLAGS  # rsp &= imm
RESET_STACK: Final = SEQUENCE | 31  # rsp = rbp + offset
# `__builtin_setjmp` and `__builtin_longjmp`, with the buffer in `a`.
SET_JUMP: Final = SEQUENCE | 32 | WRITES_FLAGS  # dst = 0, or 1 on arriving from a LONG_JUMP
LONG_JUMP: Final = SEQUENCE | 33
CARRY_CHAIN: Final = SEQUENCE | 47  # only names a TARGET_EFFECT
POPPING_RETURN: Final = SEQUENCE | 48  # of imm bytes of arguments

# Without operands.
RET: Final = BARE | 0xC3
INT3: Final = BARE | 0xCC
UD2: Final = BARE | 0x0F0B
MFENCE: Final = BARE | 0x0FAEF0
ENDBR64: Final = BARE | 0xF30F1EFA
VZEROUPPER: Final = BARE | 0xC5F877
REP_MOVSB: Final = BARE | 0xF3A4
FADDP: Final = BARE | 0xDEC1
FMULP: Final = BARE | 0xDEC9
FSUBP: Final = BARE | 0xDEE9  # st1 - st0
FDIVP: Final = BARE | 0xDEF9
FCHS: Final = BARE | 0xD9E0
FABS: Final = BARE | 0xD9E1
FSQRT: Final = BARE | 0xD9FA
FUCOMIP: Final = BARE | 0xDFE9 | WRITES_FLAGS  # st0 against st1
FDUP: Final = BARE | 0xD9C0
FPOP: Final = BARE | 0xDDD8

# Conditions. Flipping the lowest bit negates one.
OVERFLOW: Final = 0
BELOW: Final = 2
ABOVE_OR_EQUAL: Final = 3
EQUAL: Final = 4
NOT_EQUAL: Final = 5
BELOW_OR_EQUAL: Final = 6
ABOVE: Final = 7
SIGN: Final = 8
NO_SIGN: Final = 9
PARITY: Final = 10
NO_PARITY: Final = 11
LESS: Final = 12
GREATER_OR_EQUAL: Final = 13
LESS_OR_EQUAL: Final = 14
GREATER: Final = 15
# These take two tests, and only BRANCH accepts them.
EQUAL_AND_ORDERED: Final = 16
UNEQUAL_OR_UNORDERED: Final = 17

# Variants of CALL and TAIL_CALL, beside RETURNS_TWICE.
THROUGH_GOT: Final = 1 << 1
UNTRACKED: Final = 1 << 2  # its target need not start with ENDBR64
THROUGH_MEMORY: Final = 1 << 3  # its memory operand holds the address
# The variant of GROW_STACK that touches each page.
PROBES: Final = 1
# Those of an instruction that is SEGMENTED.
FS_PREFIX: Final = 0x64
GS_PREFIX: Final = 0x65
