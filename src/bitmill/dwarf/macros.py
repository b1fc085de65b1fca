"""Write a unit's macros, as `-fdebug-macro` records them. Both versions encode them alike, after a header in 5."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.dwarf import format as dw
from bitmill.dwarf.catalogue import Catalogue
from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.ir import debug_nodes as di
from bitmill.ir.metadata import Metadata
from bitmill.support.leb128 import write_unsigned
from bitmill.support.tables import Stack

_HAS_LINE_TABLE: Final = 2
_DEFINE: Final = 1
_UNDEFINE: Final = 2
_LINE_MASK: Final = 0xFFFFFFFF
_MOST_REPEATS: Final = 64  # of each node, on average: a header may be included again


def add_macros(catalogue: Catalogue, macros: i64, lines: Section, line_offset: i64) -> None:
    """Give the open entry of a unit the macros in a tuple. Its line table has yet to be written."""
    sections, is_new = catalogue.sections, catalogue.sections.version >= 5
    section = sections.named(b".debug_macro" if is_new else b".debug_macinfo")
    catalogue.entries.offset(dw.AT_MACROS if is_new else dw.AT_MACRO_INFO, section, section.size())
    if is_new:
        elf.put16(section.data, sections.version)
        section.data.append(_HAS_LINE_TABLE)
        sections.put_offset(section, lines, line_offset)
    _write_all(catalogue, macros, section.data)
    section.data.append(0)


def _write_all(catalogue: Catalogue, macros: i64, out: BytesWriter) -> None:
    nodes, open_files = catalogue.nodes, Stack()  # pairs of a tuple and a position in it
    open_files.push_pair(macros, 0)
    for _ in range(_MOST_REPEATS * nodes.end):
        position, elements = open_files.pop(), open_files.pop()
        if position == nodes.size(elements):
            if not open_files.size:
                return
            out.append(dw.MACRO_END_FILE)
            continue
        open_files.push_pair(elements, position + 1)
        node = nodes.reference(elements, position)
        if nodes.kind(node) == di.MACRO_FILE:
            out.append(dw.MACRO_START_FILE)
            write_unsigned(out, nodes.field(node, di.MACRO_LINE) & _LINE_MASK)
            write_unsigned(out, catalogue.file_number(nodes.reference(node, di.MACRO_FILE_FILE)))
            open_files.push_pair(nodes.reference(node, di.MACRO_FILE_ELEMENTS), 0)
        elif nodes.kind(node) == di.MACRO:
            _write_macro(nodes, node, out)
    raise di.malformed("a file of macros includes itself")


def _write_macro(nodes: Metadata, node: i64, out: BytesWriter) -> None:
    defines = nodes.field(node, di.MACRO_TYPE) == _DEFINE
    out.append(u8(_DEFINE if defines else _UNDEFINE))
    write_unsigned(out, nodes.field(node, di.MACRO_LINE) & _LINE_MASK)
    text = nodes.string(node, di.MACRO_NAME) + (b" " + nodes.string(node, di.MACRO_VALUE) if defines else b"")
    out.write(text.partition(b"\0")[0] + b"\0")
