"""Describe global variables. The optimiser may have split one into several globals, or left only a constant."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.codegen.binding import is_emitted
from bitmill.codegen.debug.expressions import write_piece
from bitmill.dwarf import format as dw
from bitmill.dwarf import thread_locals, types, values
from bitmill.dwarf.catalogue import Catalogue
from bitmill.elf import format as elf
from bitmill.elf.linkage import Linkage
from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf as tags
from bitmill.ir import module as ir
from bitmill.support.leb128 import write_unsigned
from bitmill.support.tables import NONE, Stack

_CONSTANT_FIELDS: Final = 4  # of the EXPRESSION that is one number


@final
class GlobalVariables:
    """Knows the *parts* of each GLOBAL_VARIABLE: an offset, a size, an EXPRESSION and a global or NONE."""

    def __init__(self, catalogue: Catalogue, linkage: Linkage, stays_object: bool) -> None:
        machine = linkage.image.machine
        self._thread_offset: Final = machine.thread_offset if stays_object else machine.pointer
        self._catalogue: Final = catalogue
        self._linkage: Final = linkage
        self._parts: Final[dict[int, list[tuple[int, int, int, int]]]] = {}
        self._out: Final = BytesWriter()
        self._relocations: Final = Stack()  # an offset in the expression, a kind and a symbol
        module, nodes = linkage.module, catalogue.nodes
        for index, descriptions in module.descriptions.items():
            if 0 <= index < len(module.globals) and self._can_locate(module.globals[index]):
                for description in descriptions:
                    self._note(description, index)
        for unit in module.units:
            for description in nodes.members(nodes.reference(unit, di.UNIT_GLOBALS)):
                if self._is_constant(nodes.reference(description, di.GLOBAL_EXPRESSION_EXPRESSION)):
                    self._note(description, NONE)

    def describe(self, entry: i64, node: i64) -> None:
        """Describe a GLOBAL_VARIABLE."""
        catalogue, nodes, entries = self._catalogue, self._catalogue.nodes, self._catalogue.entries
        declaration = nodes.reference(node, di.GLOBAL_DECLARATION)
        entries.open(entry, tags.TAG_VARIABLE)
        if declaration == NONE:
            catalogue.add_string(dw.AT_NAME, node, di.NAME)
            catalogue.add_source(node, di.GLOBAL_FILE, di.GLOBAL_LINE)
            entries.flag(dw.AT_EXTERNAL, i64(not nodes.field(node, di.GLOBAL_IS_LOCAL)))
        entries.reference(dw.AT_SPECIFICATION, catalogue.entry(declaration))
        if nodes.reference(node, di.GLOBAL_TYPE) != nodes.reference(declaration, di.TYPE_BASE):
            catalogue.add_reference(dw.AT_TYPE, node, di.GLOBAL_TYPE)
        entries.flag(dw.AT_DECLARATION, i64(not nodes.field(node, di.GLOBAL_IS_DEFINITION)))
        entries.nonzero(dw.AT_ALIGNMENT, nodes.field(node, di.GLOBAL_ALIGNMENT) >> 3)
        catalogue.add_string(dw.AT_LINKAGE_NAME, node, di.GLOBAL_LINKAGE_NAME)
        if parts := self._parts.get(node):
            self._add_value(node, parts)
        entries.close()
        types.add_template_parameters(catalogue, entry, nodes.reference(node, di.GLOBAL_TEMPLATE))

    def _can_locate(self, variable: ir.Global) -> bool:
        """Without a relocation, a thread-local that another definition may replace is found by its symbol."""
        is_replaceable = variable.linkage not in (ir.EXTERNAL, ir.INTERNAL, ir.PRIVATE)
        if (
            variable.thread_local
            and not self._thread_offset
            and (is_replaceable or variable.comdat is not None)
        ):
            return False
        return variable.kind == ir.VARIABLE and is_emitted(variable) and variable.section != b"llvm.metadata"

    def _is_constant(self, expression: i64) -> bool:
        nodes = self._catalogue.nodes
        is_number = nodes.field(expression, 1) in (tags.OP_CONSTU, tags.OP_CONSTS)
        return is_number and nodes.field(expression, 3) == tags.OP_STACK_VALUE

    def _note(self, description: i64, index: i64) -> None:
        nodes = self._catalogue.nodes
        expression = nodes.reference(description, di.GLOBAL_EXPRESSION_EXPRESSION)
        offset, size = di.fragment_of(nodes, expression)
        parts = self._parts.setdefault(nodes.reference(description, di.GLOBAL_EXPRESSION_VARIABLE), [])
        parts.append((offset, size, expression, NONE if self._is_constant(expression) else index))

    def _add_value(self, node: i64, parts: list[tuple[int, int, int, int]]) -> None:
        catalogue, nodes, expression = self._catalogue, self._catalogue.nodes, parts[0][2]
        type = nodes.reference(node, di.GLOBAL_TYPE)
        if parts[0][3] == NONE and nodes.size(expression) == _CONSTANT_FIELDS:
            number, bits = nodes.field(expression, 2), di.size_of(nodes, type)
            values.add_integer(catalogue, dw.AT_CONST_VALUE, number, bits, values.is_signed(nodes, type))
        elif self._write_parts(
            sorted(parts, key=lambda part: part[0]) if len(parts) > 1 else parts, di.size_of(nodes, type)
        ):
            entries, relocations = catalogue.entries, self._relocations
            entries.attribute(dw.AT_LOCATION, dw.FORM_EXPRLOC)
            write_unsigned(entries.out, len(self._out))
            for index in range(0, relocations.size, 3):
                entries.relocate(relocations[index], relocations[index + 1], relocations[index + 2], 0)
            entries.out.write(self._out.getvalue())

    def _write_parts(self, parts: list[tuple[int, int, int, int]], whole: i64) -> bool:
        out, written = self._out, i64(0)
        out.truncate(0)
        self._relocations.clear()
        for offset, size, expression, index in parts:
            if offset < written:
                continue
            if offset > written:
                write_piece(out, offset - written)
            if index != NONE:
                self._write_address(self._linkage.module.globals[index])
            if not values.write_operations(out, self._catalogue.nodes, expression):
                return False
            if size != di.WHOLE:
                write_piece(out, size)
            written = offset + size
        if written < whole:
            write_piece(out, whole - written)
        return True

    def _write_address(self, variable: ir.Global) -> None:
        image, symbol = self._linkage.image, self._linkage.symbols[variable.index]
        if not variable.thread_local:
            self._write_word(tags.OP_ADDR, image.machine.pointer, symbol)
            return
        if self._thread_offset:
            self._write_word(tags.OP_CONST8U, self._thread_offset, symbol)
        else:
            self._write_word(
                tags.OP_CONST8U, image.machine.pointer, thread_locals.initial_value(image, symbol)
            )
            self._write_word(tags.OP_ADDR, image.machine.pointer, thread_locals.file_header(image))
            self._out.write(thread_locals.OFFSET_IN_SEGMENT)
        self._out.append(tags.OP_GNU_PUSH_TLS_ADDRESS)

    def _write_word(self, operation: i64, kind: i64, symbol: i64) -> None:
        self._out.append(u8(operation))
        self._relocations.push_pair(len(self._out), kind)
        self._relocations.push(symbol)
        elf.put64(self._out, 0)
