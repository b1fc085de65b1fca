"""The kinds of debug node, and the positions of their fields, as LLVM 14 to 22 write them.

A field is a reference to another node or a string, unless it is marked as a number.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError
from bitmill.ir import dwarf as dw
from bitmill.ir.metadata import Metadata
from bitmill.support.tables import NONE

LOCATION: Final = 7  # for an inlined call, or of a debug record
LOCATION_LINE: Final = 1  # a number, as is the next
LOCATION_COLUMN: Final = 2
LOCATION_SCOPE: Final = 3  # the node's number itself: use `Metadata.field`
LOCATION_INLINED_AT: Final = 4

SUBRANGE: Final = 13  # each bound is a constant, a variable or an expression
GENERIC_SUBRANGE: Final = 45
SUBRANGE_COUNT: Final = 1
SUBRANGE_LOWER: Final = 2
SUBRANGE_UPPER: Final = 3
SUBRANGE_STRIDE: Final = 4

ENUMERATOR: Final = 14
ENUMERATOR_IS_UNSIGNED: Final = 2  # a bit of field 0
ENUMERATOR_BITS: Final = 1  # a number
ENUMERATOR_NAME: Final = 2
ENUMERATOR_WORDS: Final = 3  # numbers from here on, each with its sign in the lowest bit

FILE: Final = 16
FILE_NAME: Final = 1
FILE_DIRECTORY: Final = 2
FILE_CHECKSUM_KIND: Final = 3  # a number
FILE_CHECKSUM: Final = 4
MD5_CHECKSUM: Final = 1

# These five start with a tag, which is a number, and a name. Take sizes and offsets through `bits_of`.
BASIC_TYPE: Final = 15
DERIVED_TYPE: Final = 17
COMPOSITE_TYPE: Final = 18
STRING_TYPE: Final = 41
FIXED_POINT_TYPE: Final = 49  # starts as a BASIC_TYPE does
TAG: Final = 1
TYPE_NAME: Final = 2

BASIC_SIZE: Final = 3
BASIC_ENCODING: Final = 5  # a number, as is the next
BASIC_FLAGS: Final = 6

TYPE_FILE: Final = 3  # of a derived or a composite type
TYPE_LINE: Final = 4  # a number
TYPE_SCOPE: Final = 5
TYPE_BASE: Final = 6
TYPE_SIZE: Final = 7
TYPE_ALIGNMENT: Final = 8  # a number of bits
TYPE_OFFSET: Final = 9
TYPE_FLAGS: Final = 10  # a number
DERIVED_EXTRA: Final = 11  # a member's constant, discriminant or storage offset; a member pointer's class
COMPOSITE_ELEMENTS: Final = 11
COMPOSITE_VTABLE_HOLDER: Final = 13
COMPOSITE_TEMPLATE: Final = 14
COMPOSITE_DISCRIMINATOR: Final = 16
COMPOSITE_DATA_LOCATION: Final = 17
COMPOSITE_ASSOCIATED: Final = 18
COMPOSITE_ALLOCATED: Final = 19
COMPOSITE_RANK: Final = 20

STRING_LENGTH: Final = 3
STRING_LENGTH_EXPRESSION: Final = 4
STRING_LOCATION: Final = 5
STRING_SIZE: Final = 6

SUBRANGE_TYPE: Final = 48
SUBRANGE_TYPE_NAME: Final = 1
SUBRANGE_TYPE_SCOPE: Final = 4
SUBRANGE_TYPE_SIZE: Final = 5
SUBRANGE_TYPE_BASE: Final = 8
SUBRANGE_TYPE_LOWER: Final = 9
SUBRANGE_TYPE_UPPER: Final = 10

SUBROUTINE_TYPE: Final = 19
SUBROUTINE_FLAGS: Final = 1  # a number
SUBROUTINE_TYPES: Final = 2  # the result, then the parameters. A last one that is NONE stands for `...`
SUBROUTINE_CONVENTION: Final = 3  # a number

COMPILE_UNIT: Final = 20
UNIT_LANGUAGE: Final = 1  # a number
UNIT_FILE: Final = 2
UNIT_PRODUCER: Final = 3
UNIT_EMISSION: Final = 8  # a number
UNIT_ENUMS: Final = 9
UNIT_RETAINED: Final = 10
UNIT_GLOBALS: Final = 12
UNIT_IMPORTS: Final = 13
UNIT_MACROS: Final = 15
NO_EMISSION: Final = 0
FULL_EMISSION: Final = 1  # the others ask for lines alone

SCOPE: Final = 1  # of each kind that says so
NAME: Final = 2

SUBPROGRAM: Final = 21  # has a SCOPE and a NAME
SUBPROGRAM_LINKAGE_NAME: Final = 3
SUBPROGRAM_FILE: Final = 4
SUBPROGRAM_LINE: Final = 5  # a number
SUBPROGRAM_TYPE: Final = 6
SUBPROGRAM_SCOPE_LINE: Final = 7  # a number
SUBPROGRAM_CLASS: Final = 8
SUBPROGRAM_TRAITS: Final = 9  # a number, as are the next two
SUBPROGRAM_VIRTUAL_INDEX: Final = 10
SUBPROGRAM_FLAGS: Final = 11
SUBPROGRAM_UNIT: Final = 12
SUBPROGRAM_TEMPLATE: Final = 13
SUBPROGRAM_DECLARATION: Final = 14
SUBPROGRAM_RETAINED: Final = 15

LEXICAL_BLOCK: Final = 22  # has a SCOPE
BLOCK_FILE: Final = 23  # has a SCOPE, and is that scope in another file or with a discriminator
BLOCK_SOURCE: Final = 2  # the FILE of either
BLOCK_DISCRIMINATOR: Final = 3  # a number

NAMESPACE: Final = 24  # has a SCOPE and a NAME
NAMESPACE_IS_INLINE: Final = 2  # a bit of field 0

TEMPLATE_TYPE: Final = 25
TEMPLATE_TYPE_NAME: Final = 1
TEMPLATE_TYPE_TYPE: Final = 2
TEMPLATE_TYPE_IS_DEFAULT: Final = 3  # a number
TEMPLATE_VALUE: Final = 26  # has a TAG and a NAME
TEMPLATE_VALUE_TYPE: Final = 3
TEMPLATE_VALUE_IS_DEFAULT: Final = 4  # a number
TEMPLATE_VALUE_VALUE: Final = 5

GLOBAL_VARIABLE: Final = 27  # has a SCOPE and a NAME
GLOBAL_LINKAGE_NAME: Final = 3
GLOBAL_FILE: Final = 4
GLOBAL_LINE: Final = 5  # a number
GLOBAL_TYPE: Final = 6
GLOBAL_IS_LOCAL: Final = 7  # a number, as is the next
GLOBAL_IS_DEFINITION: Final = 8
GLOBAL_DECLARATION: Final = 9
GLOBAL_TEMPLATE: Final = 10
GLOBAL_ALIGNMENT: Final = 11  # a number of bits

GLOBAL_EXPRESSION: Final = 37  # what is attached to a global
GLOBAL_EXPRESSION_VARIABLE: Final = 1
GLOBAL_EXPRESSION_EXPRESSION: Final = 2

LOCAL_VARIABLE: Final = 28  # has a SCOPE and a NAME
LABEL: Final = 40  # has the same, up to the line
LOCAL_FILE: Final = 3
LOCAL_LINE: Final = 4  # a number
LOCAL_TYPE: Final = 5
LOCAL_ARGUMENT: Final = 6  # a number from 1, or 0 if it is no parameter
LOCAL_FLAGS: Final = 7  # a number, as is the next
LOCAL_ALIGNMENT: Final = 8

EXPRESSION: Final = 29  # numbers from field 1 on: operations, each followed by its operands
ARGUMENT_LIST: Final = 46  # the numbers of VALUE nodes themselves
ASSIGNMENT: Final = 47  # links stores to debug records

IMPORT: Final = 31  # has a TAG
IMPORT_SCOPE: Final = 2
IMPORT_ENTITY: Final = 3
IMPORT_LINE: Final = 4  # a number
IMPORT_NAME: Final = 5
IMPORT_FILE: Final = 6
IMPORT_ELEMENTS: Final = 7

MODULE: Final = 32
MODULE_FILE: Final = 1
MODULE_SCOPE: Final = 2
MODULE_NAME: Final = 3
MODULE_LINE: Final = 7  # a number
MODULE_IS_DECLARATION: Final = 8  # a number

MACRO: Final = 33
MACRO_FILE: Final = 34
MACRO_TYPE: Final = 1  # a number, as is the next
MACRO_LINE: Final = 2
MACRO_NAME: Final = 3
MACRO_VALUE: Final = 4
MACRO_FILE_FILE: Final = 3
MACRO_FILE_ELEMENTS: Final = 4

COMMON_BLOCK: Final = 44  # has a SCOPE
COMMON_NAME: Final = 3
COMMON_FILE: Final = 4
COMMON_LINE: Final = 5  # a number

# The bits of the fields that are called FLAGS.
ACCESS: Final = 3  # private, protected or public
IS_DECLARATION: Final = 1 << 2
IS_VIRTUAL: Final = 1 << 5
IS_ARTIFICIAL: Final = 1 << 6
IS_EXPLICIT: Final = 1 << 7
IS_PROTOTYPED: Final = 1 << 8
IS_OBJECT_POINTER: Final = 1 << 10
IS_VECTOR: Final = 1 << 11
IS_STATIC_MEMBER: Final = 1 << 12
IS_LVALUE_REFERENCE: Final = 1 << 13
IS_RVALUE_REFERENCE: Final = 1 << 14
EXPORTS_SYMBOLS: Final = 1 << 15
IS_BIT_FIELD: Final = 1 << 19
NEVER_RETURNS: Final = 1 << 20
PASSES_BY_VALUE: Final = 1 << 22
PASSES_BY_REFERENCE: Final = 1 << 23
IS_ENUM_CLASS: Final = 1 << 24
IS_BIG_ENDIAN: Final = 1 << 27
IS_LITTLE_ENDIAN: Final = 1 << 28
DESCRIBES_CALLS: Final = 1 << 29

# The bits of SUBPROGRAM_TRAITS.
VIRTUALITY: Final = 3
IS_LOCAL: Final = 1 << 2
IS_DEFINITION: Final = 1 << 3
IS_OPTIMISED: Final = 1 << 4
IS_PURE: Final = 1 << 5
IS_ELEMENTAL: Final = 1 << 6
IS_RECURSIVE: Final = 1 << 7
IS_MAIN: Final = 1 << 8
IS_DELETED: Final = 1 << 9

WHOLE: Final = 1 << 40  # the size of a fragment that is all of its variable

_MOST_ALIASES: Final = 256
_SIZES_ARE_NODES: Final = 2  # a bit of a type's field 0, from LLVM 21 on
_COMPOSITE_SIZES_ARE_NODES: Final = 4


def malformed(what: str) -> InvalidInputError:
    """Return the error for damaged debug information."""
    return InvalidInputError(f"the debug information is malformed: {what}")


def has_size_nodes(nodes: Metadata, type: i64) -> bool:
    """Whether a type's size and offset are references, and not numbers."""
    mask: i64 = _COMPOSITE_SIZES_ARE_NODES if nodes.kind(type) == COMPOSITE_TYPE else _SIZES_ARE_NODES
    return nodes.field(type, 0) & mask != 0


def bits_of(nodes: Metadata, type: i64, position: i64) -> i64:
    """Return a type's size or offset. One that is only known at run time is 0."""
    if has_size_nodes(nodes, type):
        return nodes.integer(nodes.reference(type, position), 0)
    return nodes.field(type, position)


def scope_of(nodes: Metadata, node: i64) -> i64:
    """Return the scope that a node is declared in, or NONE."""
    kind = nodes.kind(node)
    if kind == DERIVED_TYPE or kind == COMPOSITE_TYPE:
        return nodes.reference(node, TYPE_SCOPE)
    if kind in (SUBPROGRAM, LEXICAL_BLOCK, BLOCK_FILE, NAMESPACE, LOCAL_VARIABLE, GLOBAL_VARIABLE, LABEL):
        return nodes.reference(node, SCOPE)
    if kind == IMPORT or kind == MODULE:
        return nodes.reference(node, IMPORT_SCOPE)
    if kind == SUBRANGE_TYPE:
        return nodes.reference(node, SUBRANGE_TYPE_SCOPE)
    return nodes.reference(node, SCOPE) if kind == COMMON_BLOCK else i64(NONE)


def file_of(nodes: Metadata, scope: i64) -> i64:
    """Return the FILE of the scope of some code."""
    return nodes.reference(scope, SUBPROGRAM_FILE if nodes.kind(scope) == SUBPROGRAM else BLOCK_SOURCE)


def subprogram_of(nodes: Metadata, scope: i64) -> i64:
    """Return the SUBPROGRAM that the scope of some code is, or is in."""
    for _ in range(nodes.end):
        kind = nodes.kind(scope)
        if kind == SUBPROGRAM:
            return scope
        if kind != LEXICAL_BLOCK and kind != BLOCK_FILE:
            break
        scope = nodes.reference(scope, SCOPE)
    raise malformed("a scope is in no function")


def fragment_of(nodes: Metadata, expression: i64) -> tuple[i64, i64]:
    """Return the offset and the size, in bits, of the part of a variable that an EXPRESSION describes."""
    position: i64 = 1
    size = nodes.size(expression)
    while position < size:
        operation = nodes.field(expression, position)
        if operation == dw.OP_LLVM_FRAGMENT:
            offset, bits = nodes.field(expression, position + 1), nodes.field(expression, position + 2)
            if not (0 <= offset < WHOLE and 0 < bits < WHOLE):
                raise malformed("a fragment of a variable is out of range")
            return offset, bits
        position += 1 + dw.operand_count(operation)
    return 0, WHOLE


def underlying_type(nodes: Metadata, type: i64) -> i64:
    """Return the type that is left without typedefs and qualifiers."""
    for _ in range(_MOST_ALIASES):
        if nodes.kind(type) != DERIVED_TYPE or not _is_alias(nodes.field(type, TAG)):
            break
        type = nodes.reference(type, TYPE_BASE)
    return type


def _is_alias(tag: i64) -> bool:
    is_qualifier = tag in (dw.TAG_CONST_TYPE, dw.TAG_VOLATILE_TYPE, dw.TAG_RESTRICT_TYPE, dw.TAG_ATOMIC_TYPE)
    return is_qualifier or tag == dw.TAG_TYPEDEF or tag == dw.TAG_TEMPLATE_ALIAS


def size_of(nodes: Metadata, type: i64) -> i64:
    """Return the bits of a type, or 0 if it does not say."""
    type = underlying_type(nodes, type)
    kind = nodes.kind(type)
    if kind == DERIVED_TYPE or kind == COMPOSITE_TYPE:
        return bits_of(nodes, type, TYPE_SIZE)
    return bits_of(nodes, type, BASIC_SIZE) if kind == BASIC_TYPE else i64(0)


def is_definition(nodes: Metadata, subprogram: i64) -> bool:
    """Whether a SUBPROGRAM is more than a declaration."""
    return nodes.field(subprogram, SUBPROGRAM_TRAITS) & IS_DEFINITION != 0
