"""The block ids and record codes of LLVM bitcode, as in LLVM's `LLVMBitCodes.h`."""

from typing import Final

from mypy_extensions import i64

BLOCK_INFO_BLOCK: Final = 0
MODULE_BLOCK: Final = 8
ATTRIBUTE_LIST_BLOCK: Final = 9
ATTRIBUTE_GROUP_BLOCK: Final = 10
CONSTANTS_BLOCK: Final = 11
FUNCTION_BLOCK: Final = 12
IDENTIFICATION_BLOCK: Final = 13
VALUE_NAMES_BLOCK: Final = 14
METADATA_BLOCK: Final = 15
ATTACHMENT_BLOCK: Final = 16
TYPE_BLOCK: Final = 17
USE_LIST_BLOCK: Final = 18
MODULE_PATHS_BLOCK: Final = 19
THIN_SUMMARY_BLOCK: Final = 20
BUNDLE_TAGS_BLOCK: Final = 21
METADATA_KINDS_BLOCK: Final = 22
STRING_TABLE_BLOCK: Final = 23
FULL_SUMMARY_BLOCK: Final = 24
SYMBOL_TABLE_BLOCK: Final = 25
SYNC_SCOPES_BLOCK: Final = 26

BLOCK_INFO_SELECT: Final = 1
IDENTIFICATION_PRODUCER: Final = 1
IDENTIFICATION_EPOCH: Final = 2
ATTRIBUTE_LIST: Final = 2
ATTRIBUTE_GROUP: Final = 3
VALUE_NAME: Final = 1
BLOCK_NAME: Final = 2
FUNCTION_OFFSET: Final = 3

MODULE_VERSION: Final = 1
MODULE_TRIPLE: Final = 2
MODULE_DATA_LAYOUT: Final = 3
MODULE_ASSEMBLY: Final = 4
MODULE_SECTION: Final = 5
MODULE_VARIABLE: Final = 7
MODULE_FUNCTION: Final = 8
MODULE_COLLECTOR: Final = 11
MODULE_COMDAT: Final = 12
MODULE_NAMES_OFFSET: Final = 13
MODULE_ALIAS: Final = 14
MODULE_IFUNC: Final = 18
MODULE_SOURCE_NAME: Final = 16
MODULE_HASH: Final = 17

TYPE_COUNT: Final = 1
TYPE_VOID: Final = 2
TYPE_FLOAT: Final = 3
TYPE_DOUBLE: Final = 4
TYPE_LABEL: Final = 5
TYPE_OPAQUE: Final = 6
TYPE_INTEGER: Final = 7
TYPE_TYPED_POINTER: Final = 8
TYPE_HALF: Final = 10
TYPE_ARRAY: Final = 11
TYPE_VECTOR: Final = 12
TYPE_X86_FP80: Final = 13
TYPE_FP128: Final = 14
TYPE_PPC_FP128: Final = 15
TYPE_METADATA: Final = 16
TYPE_X86_MMX: Final = 17
TYPE_STRUCT: Final = 18
TYPE_NAME: Final = 19
TYPE_NAMED_STRUCT: Final = 20
TYPE_FUNCTION: Final = 21
TYPE_TOKEN: Final = 22
TYPE_BFLOAT: Final = 23
TYPE_X86_AMX: Final = 24
TYPE_POINTER: Final = 25
TYPE_TARGET: Final = 26

CONSTANT_SET_TYPE: Final = 1
CONSTANT_NULL: Final = 2
CONSTANT_UNDEF: Final = 3
CONSTANT_INTEGER: Final = 4
CONSTANT_WIDE_INTEGER: Final = 5
CONSTANT_FLOAT: Final = 6
CONSTANT_AGGREGATE: Final = 7
CONSTANT_STRING: Final = 8
CONSTANT_C_STRING: Final = 9
CONSTANT_BINARY: Final = 10
CONSTANT_CAST: Final = 11
CONSTANT_OLD_GEP: Final = 12
CONSTANT_SELECT: Final = 13
CONSTANT_EXTRACT_ELEMENT: Final = 14
CONSTANT_INSERT_ELEMENT: Final = 15
CONSTANT_SHUFFLE: Final = 16
CONSTANT_COMPARE: Final = 17
CONSTANT_RESIZING_SHUFFLE: Final = 19
CONSTANT_OLD_INBOUNDS_GEP: Final = 20
CONSTANT_BLOCK_ADDRESS: Final = 21
CONSTANT_DATA: Final = 22
CONSTANT_OLDER_ASSEMBLY: Final = 23
CONSTANT_OLD_RANGED_GEP: Final = 24
CONSTANT_UNARY: Final = 25
CONSTANT_POISON: Final = 26
CONSTANT_LOCAL_EQUIVALENT: Final = 27
CONSTANT_OLD_ASSEMBLY: Final = 28
CONSTANT_NO_CFI: Final = 29
CONSTANT_ASSEMBLY: Final = 30
CONSTANT_RANGED_GEP: Final = 31
CONSTANT_GEP: Final = 32
CONSTANT_SIGNED_POINTER: Final = 33
CONSTANT_SIGNED_POINTER_2: Final = 34

METADATA_OLD_STRING: Final = 1
METADATA_VALUE: Final = 2
METADATA_NODE: Final = 3
METADATA_NAME: Final = 4
METADATA_DISTINCT_NODE: Final = 5
METADATA_KIND: Final = 6
METADATA_NAMED_NODE: Final = 10
METADATA_ATTACHMENT: Final = 11
METADATA_STRINGS: Final = 35
METADATA_GLOBAL_ATTACHMENT: Final = 36
METADATA_INDEX_OFFSET: Final = 38
METADATA_INDEX: Final = 39

DECLARE_BLOCKS: Final = 1
BINARY: Final = 2
CAST: Final = 3
EXTRACT_ELEMENT: Final = 6
INSERT_ELEMENT: Final = 7
SHUFFLE: Final = 8
RETURN: Final = 10
BRANCH: Final = 11
SWITCH: Final = 12
INVOKE: Final = 13
UNREACHABLE: Final = 15
PHI: Final = 16
ALLOCA: Final = 19
LOAD: Final = 20
VA_ARG: Final = 23
EXTRACT_VALUE: Final = 26
INSERT_VALUE: Final = 27
COMPARE: Final = 28
SELECT: Final = 29
INDIRECT_BRANCH: Final = 31
SAME_LOCATION: Final = 33
CALL: Final = 34
LOCATION: Final = 35
FENCE: Final = 36
OLD_ATOMIC_RMW: Final = 38
RESUME: Final = 39
LANDING_PAD: Final = 47
ATOMIC_LOAD: Final = 41
GEP: Final = 43
STORE: Final = 44
ATOMIC_STORE: Final = 45
CMPXCHG: Final = 46
CLEANUP_RETURN: Final = 48
CATCH_RETURN: Final = 49
CATCH_PAD: Final = 50
CLEANUP_PAD: Final = 51
CATCH_SWITCH: Final = 52
OPERAND_BUNDLE: Final = 55
UNARY: Final = 56
CALL_BRANCH: Final = 57
FREEZE: Final = 58
ATOMIC_RMW: Final = 59
BLOCK_ADDRESS_USERS: Final = 60
DEBUG_VALUE: Final = 61
DEBUG_DECLARE: Final = 62
DEBUG_ASSIGN: Final = 63
DEBUG_SIMPLE_VALUE: Final = 64
DEBUG_LABEL: Final = 65
DEBUG_DECLARE_VALUE: Final = 66

# The second operand of CALL.
CALL_TAIL: Final = 1 << 0
CALL_CONVENTION_SHIFT: Final = 1
CALL_CONVENTION_MASK: Final = 1023
CALL_MUST_TAIL: Final = 1 << 14
CALL_EXPLICIT_TYPE: Final = 1 << 15
CALL_NO_TAIL: Final = 1 << 16
CALL_HAS_FLAGS: Final = 1 << 17
INVOKE_EXPLICIT_TYPE: Final = 1 << 13

# The fourth operand of ALLOCA packs these with the two parts of the alignment.
ALLOCA_LOW_ALIGNMENT_BITS: Final = 5
ALLOCA_IN_ARGUMENTS: Final = 1 << 5
ALLOCA_EXPLICIT_TYPE: Final = 1 << 6
ALLOCA_SWIFT_ERROR: Final = 1 << 7
ALLOCA_HIGH_ALIGNMENT_SHIFT: Final = 8

TERMINATORS: Final[i64] = (
    1 << RETURN
    | 1 << BRANCH
    | 1 << SWITCH
    | 1 << INVOKE
    | 1 << UNREACHABLE
    | 1 << INDIRECT_BRANCH
    | 1 << RESUME
    | 1 << CLEANUP_RETURN
    | 1 << CATCH_RETURN
    | 1 << CATCH_SWITCH
    | 1 << CALL_BRANCH
)
VALUE_NUMBER_MASK: Final = 0xFFFFFFFF  # relative operands wrap at 32 bits


def is_instruction(code: i64) -> bool:
    """Whether a record of a function block is an instruction. The packed format depends on the answers."""
    if code >= OPERAND_BUNDLE:
        return code != OPERAND_BUNDLE and (code < BLOCK_ADDRESS_USERS or code > DEBUG_DECLARE_VALUE)
    return code != DECLARE_BLOCKS and code != LOCATION and code != SAME_LOCATION


def is_terminator(code: i64) -> bool:
    """Whether an instruction is a terminator."""
    return code <= CALL_BRANCH and TERMINATORS >> code & 1 != 0


def defines_metadata(code: i64) -> bool:
    """Whether a record of a metadata block takes one number. The packed format depends on the answers."""
    if code >= METADATA_STRINGS:
        return code not in (
            METADATA_STRINGS,
            METADATA_GLOBAL_ATTACHMENT,
            METADATA_INDEX_OFFSET,
            METADATA_INDEX,
        )
    return code not in (METADATA_NAME, METADATA_KIND, METADATA_NAMED_NODE)


def signed(operand: i64) -> i64:
    """Decode an operand that keeps its sign in the lowest bit."""
    magnitude = (operand >> 1) & 0x7FFF_FFFF_FFFF_FFFF
    if operand & 1 == 0:
        return magnitude
    return -magnitude if magnitude != 0 else i64(-0x7FFF_FFFF_FFFF_FFFF - 1)
