"""The numbers of DWARF that metadata holds, under the specification's names less their `DW_`."""

from typing import Final

from mypy_extensions import i64

TAG_ARRAY_TYPE: Final = 0x01
TAG_CLASS_TYPE: Final = 0x02
TAG_ENUMERATION_TYPE: Final = 0x04
TAG_FORMAL_PARAMETER: Final = 0x05
TAG_LABEL: Final = 0x0A
TAG_LEXICAL_BLOCK: Final = 0x0B
TAG_MEMBER: Final = 0x0D
TAG_POINTER_TYPE: Final = 0x0F
TAG_REFERENCE_TYPE: Final = 0x10
TAG_COMPILE_UNIT: Final = 0x11
TAG_STRING_TYPE: Final = 0x12
TAG_STRUCTURE_TYPE: Final = 0x13
TAG_SUBROUTINE_TYPE: Final = 0x15
TAG_TYPEDEF: Final = 0x16
TAG_UNION_TYPE: Final = 0x17
TAG_UNSPECIFIED_PARAMETERS: Final = 0x18
TAG_VARIANT: Final = 0x19
TAG_COMMON_BLOCK: Final = 0x1A
TAG_INHERITANCE: Final = 0x1C
TAG_INLINED_SUBROUTINE: Final = 0x1D
TAG_MODULE: Final = 0x1E
TAG_PTR_TO_MEMBER_TYPE: Final = 0x1F
TAG_SUBRANGE_TYPE: Final = 0x21
TAG_CONST_TYPE: Final = 0x26
TAG_ENUMERATOR: Final = 0x28
TAG_FRIEND: Final = 0x2A
TAG_NAMELIST: Final = 0x2B
TAG_NAMELIST_ITEM: Final = 0x2C
TAG_SUBPROGRAM: Final = 0x2E
TAG_TEMPLATE_TYPE_PARAMETER: Final = 0x2F
TAG_VARIANT_PART: Final = 0x33
TAG_VARIABLE: Final = 0x34
TAG_VOLATILE_TYPE: Final = 0x35
TAG_RESTRICT_TYPE: Final = 0x37
TAG_NAMESPACE: Final = 0x39
TAG_UNSPECIFIED_TYPE: Final = 0x3B
TAG_RVALUE_REFERENCE_TYPE: Final = 0x42
TAG_TEMPLATE_ALIAS: Final = 0x43
TAG_GENERIC_SUBRANGE: Final = 0x45
TAG_ATOMIC_TYPE: Final = 0x47
TAG_CALL_SITE: Final = 0x48
TAG_CALL_SITE_PARAMETER: Final = 0x49
TAG_GNU_CALL_SITE: Final = 0x4109
TAG_GNU_CALL_SITE_PARAMETER: Final = 0x410A

ATE_BOOLEAN: Final = 0x02
ATE_COMPLEX_FLOAT: Final = 0x03
ATE_FLOAT: Final = 0x04
ATE_SIGNED: Final = 0x05
ATE_SIGNED_CHAR: Final = 0x06
ATE_UNSIGNED: Final = 0x07
ATE_UNSIGNED_CHAR: Final = 0x08
ATE_UTF: Final = 0x10

OP_ADDR: Final = 0x03
OP_DEREF: Final = 0x06
OP_CONST8U: Final = 0x0E
OP_CONSTU: Final = 0x10
OP_CONSTS: Final = 0x11
OP_DUP: Final = 0x12
OP_OVER: Final = 0x14
OP_SWAP: Final = 0x16
OP_AND: Final = 0x1A
OP_DIV: Final = 0x1B
OP_MINUS: Final = 0x1C
OP_MUL: Final = 0x1E
OP_NEG: Final = 0x1F
OP_NOT: Final = 0x20
OP_OR: Final = 0x21
OP_PLUS: Final = 0x22
OP_PLUS_UCONST: Final = 0x23
OP_SHL: Final = 0x24
OP_SHR: Final = 0x25
OP_SHRA: Final = 0x26
OP_XOR: Final = 0x27
OP_BRA: Final = 0x28
OP_EQ: Final = 0x29
OP_NE: Final = 0x2E
OP_LIT0: Final = 0x30
OP_REG0: Final = 0x50
OP_BREG0: Final = 0x70
OP_REGX: Final = 0x90
OP_FBREG: Final = 0x91
OP_PIECE: Final = 0x93
OP_DEREF_SIZE: Final = 0x94
OP_PUSH_OBJECT_ADDRESS: Final = 0x97
OP_CALL_FRAME_CFA: Final = 0x9C
OP_BIT_PIECE: Final = 0x9D
OP_IMPLICIT_VALUE: Final = 0x9E
OP_STACK_VALUE: Final = 0x9F
OP_ENTRY_VALUE: Final = 0xA3
OP_GNU_PUSH_TLS_ADDRESS: Final = 0xE0
OP_GNU_ENTRY_VALUE: Final = 0xF3
SHORT_OPERANDS: Final = 32  # so many literals and registers have an operation each

# LLVM's own.
OP_LLVM_FRAGMENT: Final = 0x1000  # offset and size, in bits
OP_LLVM_CONVERT: Final = 0x1001  # size and encoding
OP_LLVM_TAG_OFFSET: Final = 0x1002
OP_LLVM_ENTRY_VALUE: Final = 0x1003
OP_LLVM_ARG: Final = 0x1005
OP_LLVM_EXTRACT_BITS_SEXT: Final = 0x1006  # offset and size
OP_LLVM_EXTRACT_BITS_ZEXT: Final = 0x1007


def operand_count(operation: i64) -> i64:
    """Return how many of an EXPRESSION's numbers an operation takes for itself."""
    if operation in (OP_LLVM_FRAGMENT, OP_LLVM_CONVERT, OP_LLVM_EXTRACT_BITS_SEXT, OP_LLVM_EXTRACT_BITS_ZEXT):
        return 2
    if operation in (OP_CONSTU, OP_CONSTS, OP_PLUS_UCONST, OP_DEREF_SIZE):
        return 1
    return i64(operation in (OP_LLVM_TAG_OFFSET, OP_LLVM_ENTRY_VALUE, OP_LLVM_ARG))
