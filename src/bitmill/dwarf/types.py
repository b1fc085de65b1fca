"""Describe types, with their members and template parameters."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.debug.expressions import write_number
from bitmill.container import codes
from bitmill.dwarf import format as dw
from bitmill.dwarf import values
from bitmill.dwarf.catalogue import Catalogue
from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf as tags
from bitmill.ir import metadata
from bitmill.ir.metadata import Metadata
from bitmill.support.tables import NONE

_WORD_BITS: Final = 64
_WIDEST_ENUMERATOR: Final = 1024
_LAST_TAG: Final = 0xFFFF


def tag_of(nodes: Metadata, node: i64) -> i64:
    """Return the tag that a node states."""
    tag = nodes.field(node, di.TAG)
    if not 0 < tag <= _LAST_TAG:
        raise di.malformed("a node's tag is out of range")
    return tag


def add_access(catalogue: Catalogue, flags: i64) -> None:
    """Add the accessibility, which LLVM numbers from the other end."""
    if flags & di.ACCESS:
        catalogue.entries.unsigned(
            dw.AT_ACCESSIBILITY, dw.ACCESS_PUBLIC + dw.ACCESS_PRIVATE - (flags & di.ACCESS)
        )


def add_signature_flags(catalogue: Catalogue, flags: i64) -> None:
    """Add what a function and the type of one have in common."""
    catalogue.entries.flag(dw.AT_PROTOTYPED, flags & di.IS_PROTOTYPED)
    catalogue.entries.flag(dw.AT_REFERENCE, flags & di.IS_LVALUE_REFERENCE)
    catalogue.entries.flag(dw.AT_RVALUE_REFERENCE, flags & di.IS_RVALUE_REFERENCE)


def describe_basic(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe a BASIC_TYPE or a FIXED_POINT_TYPE."""
    nodes, entries = catalogue.nodes, catalogue.entries
    tag, flags = tag_of(nodes, node), nodes.field(node, di.BASIC_FLAGS)
    entries.open(entry, tag)
    catalogue.add_string(dw.AT_NAME, node, di.TYPE_NAME)
    if tag != tags.TAG_UNSPECIFIED_TYPE:
        entries.nonzero(dw.AT_ENCODING, nodes.field(node, di.BASIC_ENCODING))
        entries.unsigned(dw.AT_BYTE_SIZE, _bytes(di.bits_of(nodes, node, di.BASIC_SIZE)))
    if flags & (di.IS_BIG_ENDIAN | di.IS_LITTLE_ENDIAN):
        entries.unsigned(dw.AT_ENDIANITY, dw.END_BIG if flags & di.IS_BIG_ENDIAN else dw.END_LITTLE)
    entries.close()


def describe_string(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe Fortran's STRING_TYPE."""
    nodes = catalogue.nodes
    catalogue.entries.open(entry, tags.TAG_STRING_TYPE)
    catalogue.add_string(dw.AT_NAME, node, di.TYPE_NAME)
    if nodes.reference(node, di.STRING_LENGTH) != NONE:
        values.add_dynamic(catalogue, dw.AT_STRING_LENGTH, node, di.STRING_LENGTH)
    elif nodes.reference(node, di.STRING_LENGTH_EXPRESSION) != NONE:
        values.add_dynamic(catalogue, dw.AT_STRING_LENGTH, node, di.STRING_LENGTH_EXPRESSION)
    else:
        catalogue.entries.unsigned(dw.AT_BYTE_SIZE, _bytes(di.bits_of(nodes, node, di.STRING_SIZE)))
    values.add_dynamic(catalogue, dw.AT_DATA_LOCATION, node, di.STRING_LOCATION)
    catalogue.entries.close()


def describe_subrange_type(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe a SUBRANGE_TYPE."""
    catalogue.entries.open(entry, tags.TAG_SUBRANGE_TYPE)
    catalogue.add_string(dw.AT_NAME, node, di.SUBRANGE_TYPE_NAME)
    catalogue.add_reference(dw.AT_TYPE, node, di.SUBRANGE_TYPE_BASE)
    catalogue.entries.nonzero(
        dw.AT_BYTE_SIZE, _bytes(di.bits_of(catalogue.nodes, node, di.SUBRANGE_TYPE_SIZE))
    )
    values.add_dynamic(catalogue, dw.AT_LOWER_BOUND, node, di.SUBRANGE_TYPE_LOWER)
    values.add_dynamic(catalogue, dw.AT_UPPER_BOUND, node, di.SUBRANGE_TYPE_UPPER)
    catalogue.entries.close()


def describe_subroutine(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe a SUBROUTINE_TYPE."""
    nodes = catalogue.nodes
    catalogue.entries.open(entry, tags.TAG_SUBROUTINE_TYPE)
    catalogue.add_reference(dw.AT_TYPE, nodes.reference(node, di.SUBROUTINE_TYPES), 0)
    signature = nodes.reference(node, di.SUBROUTINE_TYPES)
    is_prototyped = nodes.size(signature) != 2 or nodes.reference(signature, 1) != NONE
    add_signature_flags(
        catalogue, nodes.field(node, di.SUBROUTINE_FLAGS) | di.IS_PROTOTYPED * i64(is_prototyped)
    )
    catalogue.entries.nonzero(dw.AT_CALLING_CONVENTION, nodes.field(node, di.SUBROUTINE_CONVENTION))
    catalogue.entries.close()
    add_parameter_types(catalogue, entry, signature)


def add_parameter_types(catalogue: Catalogue, parent: i64, signature: i64) -> None:
    """Give an entry a nameless parameter for each type of a signature but the first."""
    nodes, entries = catalogue.nodes, catalogue.entries
    for position in range(1, nodes.size(signature)):
        type = nodes.reference(signature, position)
        tag: i64 = tags.TAG_FORMAL_PARAMETER if type != NONE else tags.TAG_UNSPECIFIED_PARAMETERS
        entries.open(entries.add(parent), tag)
        entries.reference(dw.AT_TYPE, catalogue.entry(type))
        if nodes.kind(type) == di.DERIVED_TYPE:
            entries.flag(dw.AT_ARTIFICIAL, nodes.field(type, di.TYPE_FLAGS) & di.IS_ARTIFICIAL)
        entries.close()


def describe_derived(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe a DERIVED_TYPE, which may be a member."""
    nodes, entries = catalogue.nodes, catalogue.entries
    tag, flags = tag_of(nodes, node), nodes.field(node, di.TYPE_FLAGS)
    entries.open(entry, tag)
    catalogue.add_string(dw.AT_NAME, node, di.TYPE_NAME)
    catalogue.add_reference(dw.AT_FRIEND if tag == tags.TAG_FRIEND else dw.AT_TYPE, node, di.TYPE_BASE)
    catalogue.add_source(node, di.TYPE_FILE, di.TYPE_LINE)
    if flags & di.IS_STATIC_MEMBER:
        entries.flag(dw.AT_EXTERNAL, 1)
        entries.flag(dw.AT_DECLARATION, 1)
        value, type = nodes.reference(node, di.DERIVED_EXTRA), nodes.reference(node, di.TYPE_BASE)
        values.add_constant(catalogue, dw.AT_CONST_VALUE, value, type)
    elif tag == tags.TAG_MEMBER or tag == tags.TAG_INHERITANCE:
        _add_position(catalogue, node, flags)
    elif tag == tags.TAG_PTR_TO_MEMBER_TYPE:
        catalogue.add_reference(dw.AT_CONTAINING_TYPE, node, di.DERIVED_EXTRA)
    if tag != tags.TAG_POINTER_TYPE:
        entries.nonzero(dw.AT_ALIGNMENT, nodes.field(node, di.TYPE_ALIGNMENT) >> 3)
    add_access(catalogue, flags)
    entries.close()
    if tag == tags.TAG_TEMPLATE_ALIAS:
        add_template_parameters(catalogue, entry, nodes.reference(node, di.DERIVED_EXTRA))


def _add_position(catalogue: Catalogue, member: i64, flags: i64) -> None:
    nodes, entries = catalogue.nodes, catalogue.entries
    offset = di.bits_of(nodes, member, di.TYPE_OFFSET)
    if flags & di.IS_VIRTUAL:  # the offset says where the virtual table has the real one
        out = BytesWriter()
        out.write(bytes([tags.OP_DUP, tags.OP_DEREF]))
        write_number(out, offset)
        out.write(bytes([tags.OP_MINUS, tags.OP_DEREF, tags.OP_PLUS]))
        values.add_expression(catalogue, dw.AT_DATA_MEMBER_LOCATION, out)
        entries.unsigned(dw.AT_VIRTUALITY, dw.VIRTUALITY_VIRTUAL)
    elif flags & di.IS_BIT_FIELD:
        entries.unsigned(dw.AT_BIT_SIZE, di.bits_of(nodes, member, di.TYPE_SIZE))
        entries.unsigned(dw.AT_DATA_BIT_OFFSET, offset)
    else:
        entries.unsigned(dw.AT_DATA_MEMBER_LOCATION, offset >> 3)
    entries.flag(dw.AT_ARTIFICIAL, flags & di.IS_ARTIFICIAL)


def describe_composite(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe a COMPOSITE_TYPE."""
    nodes, entries = catalogue.nodes, catalogue.entries
    tag, discriminator = tag_of(nodes, node), nodes.reference(node, di.COMPOSITE_DISCRIMINATOR)
    has_discriminator = tag == tags.TAG_VARIANT_PART and nodes.kind(discriminator) == di.DERIVED_TYPE
    member = catalogue.adopt(entry, discriminator) if has_discriminator else i64(NONE)
    entries.open(entry, tag)
    catalogue.add_string(dw.AT_NAME, node, di.TYPE_NAME)
    catalogue.add_reference(dw.AT_TYPE, node, di.TYPE_BASE)
    entries.reference(dw.AT_DISCR, member)
    if tag == tags.TAG_ARRAY_TYPE:
        _add_array_attributes(catalogue, node)
    elif tag != tags.TAG_VARIANT_PART and tag != tags.TAG_NAMELIST:
        _add_record_attributes(catalogue, node)
    entries.close()
    if has_discriminator:
        describe_derived(catalogue, member, discriminator)
    add_template_parameters(catalogue, entry, nodes.reference(node, di.COMPOSITE_TEMPLATE))
    elements = nodes.reference(node, di.COMPOSITE_ELEMENTS)
    for position in range(nodes.size(elements)):
        element = nodes.reference(elements, position)
        if tag == tags.TAG_VARIANT_PART:
            _add_variant(catalogue, entry, element, nodes.reference(discriminator, di.TYPE_BASE))
        else:
            _add_element(catalogue, entry, element)


def _add_array_attributes(catalogue: Catalogue, node: i64) -> None:
    if catalogue.nodes.field(node, di.TYPE_FLAGS) & di.IS_VECTOR:
        catalogue.entries.flag(dw.AT_GNU_VECTOR, 1)
        catalogue.entries.unsigned(dw.AT_BYTE_SIZE, _bytes(di.bits_of(catalogue.nodes, node, di.TYPE_SIZE)))
    values.add_dynamic(catalogue, dw.AT_DATA_LOCATION, node, di.COMPOSITE_DATA_LOCATION)
    values.add_dynamic(catalogue, dw.AT_ASSOCIATED, node, di.COMPOSITE_ASSOCIATED)
    values.add_dynamic(catalogue, dw.AT_ALLOCATED, node, di.COMPOSITE_ALLOCATED)
    values.add_dynamic(catalogue, dw.AT_RANK, node, di.COMPOSITE_RANK)


def _add_record_attributes(catalogue: Catalogue, node: i64) -> None:
    nodes, entries = catalogue.nodes, catalogue.entries
    flags, size = nodes.field(node, di.TYPE_FLAGS), _bytes(di.bits_of(nodes, node, di.TYPE_SIZE))
    if flags & di.IS_DECLARATION:
        entries.flag(dw.AT_DECLARATION, 1)
        entries.nonzero(
            dw.AT_BYTE_SIZE, size if nodes.field(node, di.TAG) == tags.TAG_ENUMERATION_TYPE else i64(0)
        )
    else:
        entries.unsigned(dw.AT_BYTE_SIZE, size)
        catalogue.add_source(node, di.TYPE_FILE, di.TYPE_LINE)
    if flags & (di.PASSES_BY_VALUE | di.PASSES_BY_REFERENCE):
        by_value = flags & di.PASSES_BY_VALUE
        entries.unsigned(
            dw.AT_CALLING_CONVENTION, dw.CC_PASS_BY_VALUE if by_value else dw.CC_PASS_BY_REFERENCE
        )
    entries.flag(dw.AT_ENUM_CLASS, flags & di.IS_ENUM_CLASS)
    entries.flag(dw.AT_EXPORT_SYMBOLS, flags & di.EXPORTS_SYMBOLS)
    entries.nonzero(dw.AT_ALIGNMENT, nodes.field(node, di.TYPE_ALIGNMENT) >> 3)
    catalogue.add_reference(dw.AT_CONTAINING_TYPE, node, di.COMPOSITE_VTABLE_HOLDER)
    add_access(catalogue, flags)


def _add_element(catalogue: Catalogue, parent: i64, node: i64) -> None:
    nodes, entries = catalogue.nodes, catalogue.entries
    kind = nodes.kind(node)
    if kind == di.DERIVED_TYPE:
        if not (nodes.field(node, di.TYPE_FLAGS) & di.IS_STATIC_MEMBER and catalogue.is_placed(node)):
            describe_derived(catalogue, catalogue.adopt(parent, node), node)
    elif kind == di.ENUMERATOR:
        _add_enumerator(catalogue, parent, node)
    elif kind == di.SUBRANGE or kind == di.GENERIC_SUBRANGE:
        entries.open(
            entries.add(parent), tags.TAG_SUBRANGE_TYPE if kind == di.SUBRANGE else tags.TAG_GENERIC_SUBRANGE
        )
        values.add_dynamic(catalogue, dw.AT_LOWER_BOUND, node, di.SUBRANGE_LOWER)
        values.add_dynamic(catalogue, dw.AT_COUNT, node, di.SUBRANGE_COUNT)
        values.add_dynamic(catalogue, dw.AT_UPPER_BOUND, node, di.SUBRANGE_UPPER)
        values.add_dynamic(catalogue, dw.AT_BYTE_STRIDE, node, di.SUBRANGE_STRIDE)
        entries.close()
    elif kind == di.SUBRANGE_TYPE:
        describe_subrange_type(catalogue, entries.add(parent), node)
    elif kind == di.LOCAL_VARIABLE or kind == di.GLOBAL_VARIABLE:
        entries.open(entries.add(parent), tags.TAG_NAMELIST_ITEM)
        entries.reference(dw.AT_NAMELIST_ITEM, catalogue.entry(node))
        entries.close()
    elif kind == di.COMPOSITE_TYPE and nodes.field(node, di.TAG) == tags.TAG_VARIANT_PART:
        if not catalogue.is_placed(node):
            catalogue.pending.push_pair(catalogue.adopt(parent, node), node)
    elif kind == di.SUBPROGRAM:
        catalogue.entry(node)


def _add_variant(catalogue: Catalogue, parent: i64, member: i64, discriminator_type: i64) -> None:
    nodes, entries = catalogue.nodes, catalogue.entries
    if nodes.kind(member) != di.DERIVED_TYPE:
        raise di.malformed("a variant is no member")
    variant = entries.add(parent)
    entries.open(variant, tags.TAG_VARIANT)
    values.add_constant(
        catalogue, dw.AT_DISCR_VALUE, nodes.reference(member, di.DERIVED_EXTRA), discriminator_type
    )
    entries.close()
    describe_derived(catalogue, catalogue.adopt(variant, member), member)


def _add_enumerator(catalogue: Catalogue, parent: i64, node: i64) -> None:
    nodes, entries = catalogue.nodes, catalogue.entries
    bits, signed = nodes.field(node, di.ENUMERATOR_BITS), not nodes.field(node, 0) & di.ENUMERATOR_IS_UNSIGNED
    entries.open(entries.add(parent), tags.TAG_ENUMERATOR)
    catalogue.add_string(dw.AT_NAME, node, di.ENUMERATOR_NAME)
    if bits <= _WORD_BITS:
        values.add_integer(catalogue, dw.AT_CONST_VALUE, _word(nodes, node, 0), bits, signed)
    elif bits <= _WIDEST_ENUMERATOR:
        words = [int(_word(nodes, node, index)) for index in range((bits + _WORD_BITS - 1) // _WORD_BITS)]
        data = b"".join([word.to_bytes(8, "little", signed=True) for word in words])
        values.add_bytes(catalogue, dw.AT_CONST_VALUE, data[: _bytes(bits)], signed)
    entries.close()


def _word(nodes: Metadata, enumerator: i64, index: i64) -> i64:
    return codes.signed(nodes.field(enumerator, di.ENUMERATOR_WORDS + index))


def add_template_parameters(catalogue: Catalogue, parent: i64, parameters: i64) -> None:
    """Give an entry the parameters in a tuple."""
    nodes = catalogue.nodes
    for position in range(nodes.size(parameters)):
        node = nodes.reference(parameters, position)
        entry = _add_template_parameter(catalogue, parent, node)
        pack = nodes.reference(node, di.TEMPLATE_VALUE_VALUE)
        for member in range(nodes.size(pack) if nodes.kind(pack) == metadata.TUPLE else i64(0)):
            _add_template_parameter(catalogue, entry, nodes.reference(pack, member))


def _add_template_parameter(catalogue: Catalogue, parent: i64, node: i64) -> i64:
    nodes, entries = catalogue.nodes, catalogue.entries
    entry = entries.add(parent)
    if nodes.kind(node) == di.TEMPLATE_TYPE:
        entries.open(entry, tags.TAG_TEMPLATE_TYPE_PARAMETER)
        catalogue.add_reference(dw.AT_TYPE, node, di.TEMPLATE_TYPE_TYPE)
        catalogue.add_string(dw.AT_NAME, node, di.TEMPLATE_TYPE_NAME)
        entries.flag(dw.AT_DEFAULT_VALUE, nodes.field(node, di.TEMPLATE_TYPE_IS_DEFAULT))
    elif nodes.kind(node) == di.TEMPLATE_VALUE:
        value = nodes.reference(node, di.TEMPLATE_VALUE_VALUE)
        entries.open(entry, tag_of(nodes, node))
        catalogue.add_reference(dw.AT_TYPE, node, di.TEMPLATE_VALUE_TYPE)
        catalogue.add_string(dw.AT_NAME, node, di.NAME)
        entries.flag(dw.AT_DEFAULT_VALUE, nodes.field(node, di.TEMPLATE_VALUE_IS_DEFAULT))
        values.add_constant(
            catalogue, dw.AT_CONST_VALUE, value, nodes.reference(node, di.TEMPLATE_VALUE_TYPE)
        )
        if nodes.kind(value) == metadata.STRING:
            catalogue.add_string(dw.AT_GNU_TEMPLATE_NAME, node, di.TEMPLATE_VALUE_VALUE)
    else:
        raise di.malformed("a template's parameter is none")
    entries.close()
    return entry


def _bytes(bits: i64) -> i64:
    return (bits >> 3) + i64(bits & 7 != 0)
