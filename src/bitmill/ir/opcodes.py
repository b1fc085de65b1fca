"""What a value is, and what its fields mean.

`a`, `b`, `c` and `args` always hold value ids, so a pass can visit operands without knowing the opcode.
As read, an instruction has `c` only with `b`, and `args` only without it.
`imm`, `aux` and `numbers` never do. Branch targets are the block's edges. `properties` groups the opcodes.
"""

from typing import Final

# Constants, in no block. A value's `constant` has the `data` and the `parts`.
INTEGER: Final = 0  # up to 64 bits, or a pointer. imm: the value, sign-extended; i1 is 0 or 1
BITS: Final = 1  # a float, a wider integer, or an array or vector of scalars. data: as in memory
ZERO: Final = 2  # of an aggregate or vector type
UNDEFINED: Final = 3  # undef or poison
AGGREGATE: Final = 4  # parts: the elements
SYMBOL: Final = 5  # a global's address. aux: its index in `Module.globals`, imm: a byte offset
BLOCK_ADDRESS: Final = 6  # aux: the function's index in `Module.globals`, imm: the block
EXPRESSION: Final = 7  # aux: an instruction opcode, parts: its operands, imm: its predicate
INLINE_ASSEMBLY: Final = 8  # an `InlineAssembly`
METADATA: Final = 9  # a metadata or token argument of an intrinsic
RUNTIME_SYMBOL: Final = 10  # made by legalisation. data: the name of a library function
TABLE: Final = 11  # made for switches. The address of the `data`, which lies among the function's constants

PARAMETER: Final = 12  # in no block. imm: its position
RESULT: Final = 13  # in no block; made by legalisation. One of a call's `results`

# a, b; flags
ADD: Final = 14
SUB: Final = 15
MUL: Final = 16
UDIV: Final = 17
SDIV: Final = 18
UREM: Final = 19
SREM: Final = 20
SHL: Final = 21
LSHR: Final = 22
ASHR: Final = 23
AND: Final = 24
OR: Final = 25
XOR: Final = 26
FADD: Final = 27
FSUB: Final = 28
FMUL: Final = 29
FDIV: Final = 30
FREM: Final = 31
ICMP: Final = 32  # imm: the predicate
FCMP: Final = 33  # imm: the predicate

# a
FNEG: Final = 34
FREEZE: Final = 35
TRUNC: Final = 36
ZEXT: Final = 37
SEXT: Final = 38
FPTOUI: Final = 39
FPTOSI: Final = 40
UITOFP: Final = 41
SITOFP: Final = 42
FPTRUNC: Final = 43
FPEXT: Final = 44
PTRTOINT: Final = 45
INTTOPTR: Final = 46
BITCAST: Final = 47
ADDRSPACECAST: Final = 48

SELECT: Final = 49  # a ? b : c
PHI: Final = 50  # args: an input for each port. In a raw function, numbers: the block that each comes from
GEP: Final = 51  # a: the base, args: the indices, subject: the source element type
EXTRACT_VALUE: Final = 52  # a, numbers: the path
INSERT_VALUE: Final = 53  # b into a, numbers: the path
EXTRACT_ELEMENT: Final = 54  # lane b of a
INSERT_ELEMENT: Final = 55  # b into lane c of a
SHUFFLE: Final = 56  # a, b, numbers: the mask, with NONE for an undefined lane

# Operations that only legalisation makes. Those below ADDRESS come from intrinsics or expansions.
ADDRESS: Final = 57  # a + b * aux + imm; b is an i64 or NONE
MUL_HIGH_UNSIGNED: Final = 58  # a, b: the upper half of the product
MUL_HIGH_SIGNED: Final = 59
OVERFLOWS: Final = 60  # a, b; i1. aux: ADD, SUB or MUL, imm: 1 if signed
ROTATE_LEFT: Final = 61  # a, by b modulo the width
ROTATE_RIGHT: Final = 62
BYTE_SWAP: Final = 63  # a
BIT_REVERSE: Final = 64
POPULATION_COUNT: Final = 65
LEADING_ZEROS: Final = 66  # a, imm: 1 if the result for zero does not matter
TRAILING_ZEROS: Final = 67
FABS: Final = 68  # a
SQRT: Final = 69
TARGET_OPERATION: Final = 70  # a, b, c. aux: a pure operation that only the target knows
THREAD_LOCAL: Final = 71  # this thread's address of a variable. aux, imm: as for SYMBOL
FRAME_ADDRESS: Final = 72  # of this function
RETURN_ADDRESS: Final = 73
CALL_FRAME_ADDRESS: Final = 74  # the CFA: the stack pointer before the call of this function
TYPE_ID: Final = 75  # the landing pad selector for the type info a

# Memory. imm: the alignment in bytes; flags: VOLATILE and the ordering.
ALLOCA: Final = 76  # a: the count, subject: the type. Legal: a is a byte count, or NONE and aux is
LOAD: Final = 77  # from a
STORE: Final = 78  # b to a
ATOMIC_RMW: Final = 79  # at a, with b. aux: the operation
CMPXCHG: Final = 80  # at a, expecting b, writing c. Legal: strong, and gives only the old value
FENCE: Final = 81
VA_ARG: Final = 82  # a: the list
# Of a with args, under the calling convention aux; attributes. subject: the type that it was read with. Once legal,
# a result in several parts makes the type VOID, and the parts are its `results`.
CALL: Final = 83
LANDING_PAD: Final = 84  # args: the clauses (an array is a filter). Legal: results

# Effects that only legalisation makes.
LIFETIME_START: Final = 85  # a: a fixed-size ALLOCA
LIFETIME_END: Final = 86
VA_START: Final = 87  # a: the list
STACK_SAVE: Final = 88
STACK_RESTORE: Final = 89  # a
SAVE_REGISTERS: Final = 90  # the prologue must save every callee-saved register
PREFETCH: Final = 91  # a. imm: the locality from 0 to 3, aux: 1 for a write
TRAP: Final = 92  # imm: 1 if a debugger may continue after it
TARGET_EFFECT: Final = 93  # as TARGET_OPERATION, but never moved or dropped. It may have `args` and `results`
# Accesses two words at a, as one atom. aux: LOAD, STORE or CMPXCHG, flags: the ordering.
# args: the words expected, then those to write. results: the words read. The lower of two comes first.
ATOMIC_PAIR: Final = 94

# Terminators.
RETURN: Final = 95  # args: the value, if any. Legal: its parts
JUMP: Final = 96  # imm: 1 if the stack protector's canary must be checked first
BRANCH: Final = 97  # on a. Successors: if true, if false
SWITCH: Final = 98  # on a. args: the cases. Successors: the default, then one for each case
INDIRECT_BRANCH: Final = 99  # to a. Once they are merged, numbers: the block that each edge stands for
INVOKE: Final = 100  # as CALL. Successors: the normal one, the landing pad
RESUME: Final = 101  # a
UNREACHABLE: Final = 102
# Terminators that only the passes after legalisation make.
JUMP_TABLE: Final = 103  # by the index a. numbers: each entry's position among the successors
BIT_TEST: Final = 104  # a BRANCH on whether bit a of imm is set
CHECK_GUARD: Final = 105  # a BRANCH on whether the canary has been overwritten
# As read: a `callbr`, which becomes a SWITCH, or a funclet instruction. aux: its record code.
UNSUPPORTED: Final = 106

# The rest exist only during legalisation.

# A value of an illegal type, in no block. Its `args` are:
#   an aggregate: its scalars and vectors, in memory order. If `imm` is not 0: further PARTS, each of that many
#     (see `members`)
#   an integer of odd width: the next round width. aux: ZERO_EXTENDED, or else the upper bits are junk
#   an integer of several whole words: the words, lowest first
#   a vector: its registers, or its lanes if no register holds such elements (see `lanes`)
PARTS: Final = 107

# Unsigned operations on a and b that are only ever offered to a vector unit; see `narrowing`.
AVERAGE: Final = 108
ROUNDED_AVERAGE: Final = 109
DISTANCE: Final = 110

# Lane-wise integer operations from intrinsics, on a, b and c.
SIGNED_MINIMUM: Final = 111
SIGNED_MAXIMUM: Final = 112
UNSIGNED_MINIMUM: Final = 113
UNSIGNED_MAXIMUM: Final = 114
ABSOLUTE: Final = 115
SIGNED_SATURATING_ADD: Final = 116
SIGNED_SATURATING_SUB: Final = 117
SIGNED_SATURATING_SHL: Final = 118
UNSIGNED_SATURATING_ADD: Final = 119
UNSIGNED_SATURATING_SUB: Final = 120
UNSIGNED_SATURATING_SHL: Final = 121
FUNNEL_LEFT: Final = 122
FUNNEL_RIGHT: Final = 123
SIGNED_ORDER: Final = 124  # -1, 0 or 1
UNSIGNED_ORDER: Final = 125

# Lane-wise float operations from intrinsics.
COPY_SIGN: Final = 126
MULTIPLY_ADD: Final = 127  # fused or not, as the target prefers
MIN_NUMBER: Final = 128  # ignores a NaN
MAX_NUMBER: Final = 129
MINIMUM: Final = 130  # spreads a NaN, and orders the zeros
MAXIMUM: Final = 131
MINIMUM_NUMBER: Final = 132  # ignores a NaN, and orders the zeros
MAXIMUM_NUMBER: Final = 133
CANONICALIZE: Final = 134
IS_CLASS: Final = 135  # imm: the set of classes
SATURATING_FPTOSI: Final = 136
SATURATING_FPTOUI: Final = 137
INTEGER_POWER: Final = 138

# Lane-wise operations that the C library has. Those that no target computes follow: see `properties`.
FUSED_MULTIPLY_ADD: Final = 139
FLOOR: Final = 140
CEILING: Final = 141
ROUND_TO_ZERO: Final = 142
ROUND_AWAY: Final = 143
ROUND_TO_EVEN: Final = 144
ROUND_CURRENT: Final = 145
ROUND_QUIETLY: Final = 146
SCALE: Final = 147

ZERO_EXTENDED: Final = 1  # the `aux` of PARTS

# `Value.flags`
NO_UNSIGNED_WRAP: Final = 1 << 0
NO_SIGNED_WRAP: Final = 1 << 1
EXACT: Final = 1 << 2
DISJOINT: Final = 1 << 3  # an OR that is also an ADD
NON_NEGATIVE: Final = 1 << 4  # a ZEXT or UITOFP that is also signed
VOLATILE: Final = 1 << 5
TAIL: Final = 1 << 6  # the callee does not touch the caller's frame
MUST_TAIL: Final = 1 << 7
CLEANUP: Final = 1 << 8  # of a landing pad
SINGLE_THREAD: Final = 1 << 9  # the scope of an atomic operation
ACQUIRE: Final = 1 << 10
RELEASE: Final = 1 << 11
SEQUENTIAL: Final = 1 << 12  # set together with ACQUIRE and RELEASE
ATOMIC: Final = 1 << 13  # set for every ordering; CMPXCHG has the union of its two
NO_NANS: Final = 1 << 14
REASSOCIATE: Final = 1 << 15
NON_TEMPORAL: Final = 1 << 16  # a LOAD or STORE that should pass the cache by
VARIADIC: Final = 1 << 17  # of a call
LOCAL_EQUIVALENT: Final = 1 << 17  # of a SYMBOL: a stub that calls the function will do
IN_FS: Final = 1 << 18  # an access whose address counts from the base of a segment. It is VOLATILE too
IN_GS: Final = 1 << 19
CONTRACT: Final = 1 << 20  # of a float operation: it may be fused with another that has this flag
ONLY_SUMMED: Final = 1 << 21  # of an ADD of vectors: nothing but the sum of its lanes is ever used
# What selection notes of a value's uses, which it sees before the value.
LOW_BYTE: Final = 1 << 24  # of an i1: no more of its register is read
ZEROS_ABOVE: Final = 1 << 25  # of a LOAD: a use counts on its being zero-extended
SIGN_ABOVE: Final = 1 << 26  # of a LOAD of an i32: it is to be sign-extended to 64 bits

# Predicates, numbered as in bitcode. A float predicate is a set of the outcomes that make it true.
FLOAT_EQUAL: Final = 1
FLOAT_GREATER: Final = 2
FLOAT_LESS: Final = 4
FLOAT_UNORDERED: Final = 8
FLOAT_ANY: Final = 15
EQ: Final = 32
NE: Final = 33
UGT: Final = 34
UGE: Final = 35
ULT: Final = 36
ULE: Final = 37
SGT: Final = 38
SGE: Final = 39
SLT: Final = 40
SLE: Final = 41

# ATOMIC_RMW operations, numbered as in bitcode.
RMW_XCHG: Final = 0
RMW_ADD: Final = 1
RMW_SUB: Final = 2
RMW_AND: Final = 3
RMW_NAND: Final = 4
RMW_OR: Final = 5
RMW_XOR: Final = 6
RMW_MAX: Final = 7
RMW_MIN: Final = 8
RMW_UMAX: Final = 9
RMW_UMIN: Final = 10
RMW_FADD: Final = 11
RMW_FSUB: Final = 12
RMW_FMAX: Final = 13
RMW_FMIN: Final = 14
