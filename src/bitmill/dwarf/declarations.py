"""Describe what the source declares, apart from where any code or local variable is."""

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.dwarf import format as dw
from bitmill.dwarf import types, values
from bitmill.dwarf.catalogue import Catalogue
from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf as tags
from bitmill.ir.metadata import Metadata
from bitmill.support.leb128 import write_unsigned
from bitmill.support.tables import NONE


def describe_subprogram(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe a declaration, or the abstract instance of a definition."""
    nodes, entries = catalogue.nodes, catalogue.entries
    is_definition = di.is_definition(nodes, node)
    entries.open(entry, tags.TAG_SUBPROGRAM)
    add_subprogram_attributes(catalogue, node)
    if is_definition:
        entries.unsigned(dw.AT_INLINE, dw.INL_INLINED)
    entries.close()
    add_subprogram_children(catalogue, entry, node)
    if not is_definition:
        types.add_parameter_types(catalogue, entry, signature_of(nodes, node))


def abstract_instance(catalogue: Catalogue, subprogram: i64) -> i64:
    """Return the entry of a function that is inlined. It has all the variables that it keeps, in their order."""
    entry = catalogue.abstract_if_any(subprogram)
    if entry == NONE:
        entry = catalogue.abstract(subprogram)
        _add_abstract_locals(catalogue, subprogram)
    return entry


def _add_abstract_locals(catalogue: Catalogue, node: i64) -> None:
    nodes = catalogue.nodes
    retained = nodes.reference(node, di.SUBPROGRAM_RETAINED)
    for position in range(nodes.size(retained)):
        local = nodes.reference(retained, position)
        if nodes.kind(local) == di.LOCAL_VARIABLE or nodes.kind(local) == di.LABEL:
            catalogue.abstract(local)


def signature_of(nodes: Metadata, subprogram: i64) -> i64:
    """Return the tuple of a function's types."""
    return nodes.reference(nodes.reference(subprogram, di.SUBPROGRAM_TYPE), di.SUBROUTINE_TYPES)


def add_subprogram_attributes(catalogue: Catalogue, node: i64) -> None:
    """Say what a function is. A definition says only what its declaration does not."""
    nodes, entries = catalogue.nodes, catalogue.entries
    declaration = nodes.reference(node, di.SUBPROGRAM_DECLARATION)
    if declaration != NONE:
        entries.reference(dw.AT_SPECIFICATION, catalogue.entry(declaration))
        if nodes.reference(declaration, di.SUBPROGRAM_LINKAGE_NAME) != nodes.reference(
            node, di.SUBPROGRAM_LINKAGE_NAME
        ):
            catalogue.add_string(dw.AT_LINKAGE_NAME, node, di.SUBPROGRAM_LINKAGE_NAME)
        if nodes.field(declaration, di.SUBPROGRAM_LINE) != nodes.field(node, di.SUBPROGRAM_LINE):
            catalogue.add_source(node, di.SUBPROGRAM_FILE, di.SUBPROGRAM_LINE)
        if nodes.reference(signature_of(nodes, declaration), 0) != nodes.reference(
            signature_of(nodes, node), 0
        ):
            catalogue.add_reference(dw.AT_TYPE, signature_of(nodes, node), 0)
        return
    flags, traits = nodes.field(node, di.SUBPROGRAM_FLAGS), nodes.field(node, di.SUBPROGRAM_TRAITS)
    catalogue.add_string(dw.AT_LINKAGE_NAME, node, di.SUBPROGRAM_LINKAGE_NAME)
    catalogue.add_string(dw.AT_NAME, node, di.NAME)
    catalogue.add_source(node, di.SUBPROGRAM_FILE, di.SUBPROGRAM_LINE)
    catalogue.add_reference(dw.AT_TYPE, signature_of(nodes, node), 0)
    entries.nonzero(
        dw.AT_CALLING_CONVENTION,
        nodes.field(nodes.reference(node, di.SUBPROGRAM_TYPE), di.SUBROUTINE_CONVENTION),
    )
    entries.flag(dw.AT_DECLARATION, ~traits & di.IS_DEFINITION)
    entries.flag(dw.AT_EXTERNAL, ~traits & di.IS_LOCAL)
    entries.flag(dw.AT_ARTIFICIAL, flags & di.IS_ARTIFICIAL)
    entries.flag(dw.AT_EXPLICIT, flags & di.IS_EXPLICIT)
    entries.flag(dw.AT_NORETURN, flags & di.NEVER_RETURNS)
    types.add_signature_flags(catalogue, flags)
    types.add_access(catalogue, flags)
    _add_traits(catalogue, node, traits)


def _add_traits(catalogue: Catalogue, node: i64, traits: i64) -> None:
    entries = catalogue.entries
    if traits & di.VIRTUALITY:
        entries.unsigned(dw.AT_VIRTUALITY, traits & di.VIRTUALITY)
        out = BytesWriter()
        out.append(tags.OP_CONSTU)
        write_unsigned(out, catalogue.nodes.field(node, di.SUBPROGRAM_VIRTUAL_INDEX) & 0xFFFFFFFF)
        values.add_expression(catalogue, dw.AT_VTABLE_ELEM_LOCATION, out)
        catalogue.add_reference(dw.AT_CONTAINING_TYPE, node, di.SUBPROGRAM_CLASS)
    entries.flag(dw.AT_MAIN_SUBPROGRAM, traits & di.IS_MAIN)
    entries.flag(dw.AT_PURE, traits & di.IS_PURE)
    entries.flag(dw.AT_ELEMENTAL, traits & di.IS_ELEMENTAL)
    entries.flag(dw.AT_RECURSIVE, traits & di.IS_RECURSIVE)
    entries.flag(dw.AT_DELETED, traits & di.IS_DELETED)


def add_subprogram_children(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Add a function's template parameters, and the types and imports that it keeps."""
    nodes = catalogue.nodes
    types.add_template_parameters(catalogue, entry, nodes.reference(node, di.SUBPROGRAM_TEMPLATE))
    retained = nodes.reference(node, di.SUBPROGRAM_RETAINED)
    for position in range(nodes.size(retained)):
        kept = nodes.reference(retained, position)
        if nodes.kind(kept) in (di.IMPORT, di.COMPOSITE_TYPE, di.DERIVED_TYPE):
            catalogue.entry(kept)


def local_tag(nodes: Metadata, node: i64) -> i64:
    """Return the tag of a LOCAL_VARIABLE or a LABEL."""
    if nodes.kind(node) == di.LABEL:
        return tags.TAG_LABEL
    return tags.TAG_FORMAL_PARAMETER if nodes.field(node, di.LOCAL_ARGUMENT) else tags.TAG_VARIABLE


def add_local_attributes(catalogue: Catalogue, node: i64) -> None:
    """Say what a LOCAL_VARIABLE or a LABEL is."""
    nodes = catalogue.nodes
    catalogue.add_string(dw.AT_NAME, node, di.NAME)
    catalogue.add_source(node, di.LOCAL_FILE, di.LOCAL_LINE)
    if nodes.kind(node) == di.LOCAL_VARIABLE:
        catalogue.add_reference(dw.AT_TYPE, node, di.LOCAL_TYPE)
        catalogue.entries.flag(dw.AT_ARTIFICIAL, nodes.field(node, di.LOCAL_FLAGS) & di.IS_ARTIFICIAL)


def describe_import(catalogue: Catalogue, entry: i64, node: i64) -> None:
    """Describe an IMPORT, and the names that it changes."""
    nodes = catalogue.nodes
    _describe_one_import(catalogue, entry, node)
    for element in nodes.members(nodes.reference(node, di.IMPORT_ELEMENTS)):
        if nodes.kind(element) == di.IMPORT:
            _describe_one_import(catalogue, catalogue.entries.add(entry), element)


def _describe_one_import(catalogue: Catalogue, entry: i64, node: i64) -> None:
    catalogue.entries.open(entry, types.tag_of(catalogue.nodes, node))
    catalogue.add_source(node, di.IMPORT_FILE, di.IMPORT_LINE)
    catalogue.add_reference(dw.AT_IMPORT, node, di.IMPORT_ENTITY)
    catalogue.add_string(dw.AT_NAME, node, di.IMPORT_NAME)
    catalogue.entries.close()


def describe_simple(catalogue: Catalogue, entry: i64, node: i64, kind: i64) -> None:
    """Describe a scope that has no code, or a local of an abstract instance."""
    nodes, entries = catalogue.nodes, catalogue.entries
    if kind == di.LOCAL_VARIABLE or kind == di.LABEL:
        entries.open(entry, local_tag(nodes, node))
        add_local_attributes(catalogue, node)
    elif kind == di.NAMESPACE:
        entries.open(entry, tags.TAG_NAMESPACE)
        catalogue.add_string(dw.AT_NAME, node, di.NAME)
        entries.flag(dw.AT_EXPORT_SYMBOLS, nodes.field(node, 0) & di.NAMESPACE_IS_INLINE)
    elif kind == di.MODULE:
        entries.open(entry, tags.TAG_MODULE)
        catalogue.add_string(dw.AT_NAME, node, di.MODULE_NAME)
        catalogue.add_source(node, di.MODULE_FILE, di.MODULE_LINE)
        entries.flag(dw.AT_DECLARATION, nodes.field(node, di.MODULE_IS_DECLARATION))
    elif kind == di.COMMON_BLOCK:
        entries.open(entry, tags.TAG_COMMON_BLOCK)
        catalogue.add_string(dw.AT_NAME, node, di.COMMON_NAME)
        catalogue.add_source(node, di.COMMON_FILE, di.COMMON_LINE)
    else:
        entries.open(entry, tags.TAG_LEXICAL_BLOCK)
    entries.close()
