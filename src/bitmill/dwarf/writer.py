"""Add the debug sections to an image, one function at a time, so that little is left for the end."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.debug.description import Description
from bitmill.codegen.emit.compiled import DEBUG_TABLE, CompiledFunction
from bitmill.dwarf import declarations, types
from bitmill.dwarf import format as dw
from bitmill.dwarf.catalogue import Catalogue, Unit
from bitmill.dwarf.functions import FunctionWriter
from bitmill.dwarf.macros import add_macros
from bitmill.dwarf.sections import LISTS_HEADER_SIZE, TABLE_HEADER_SIZE, Base, Lists, Sections
from bitmill.dwarf.variables import GlobalVariables
from bitmill.elf.debug import DebugWriter
from bitmill.elf.linkage import Linkage
from bitmill.elf.sections import Section
from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf as tags
from bitmill.support.tables import NONE, Stack

_LANGUAGE_MASK: Final = 0xFFFF


@final
class DwarfWriter(DebugWriter):
    """What it writes depends on the order of the functions, and not on how the nodes are numbered."""

    def __init__(self, linkage: Linkage, stays_object: bool) -> None:
        module = linkage.module
        sections = Sections(linkage.image, module.dwarf_version, linkage.is_object, stays_object)
        catalogue = Catalogue(module.metadata, sections)
        ranges, locations = Lists(sections, has_locations=False), Lists(sections, has_locations=True)
        self._module: Final = module
        self._sections: Final = sections
        self._catalogue: Final = catalogue
        self._ranges: Final = ranges
        self._locations: Final = locations
        self._functions: Final = FunctionWriter(catalogue, linkage, ranges, locations)
        self._variables: Final = GlobalVariables(catalogue, linkage, stays_object)
        # By a section's symbol: the unit whose code ends it, and that stretch of `Unit.code`.
        self._stretches: Final[dict[int, tuple[Unit, int]]] = {}

    def add(self, function: CompiledFunction, code: Section, start: i64) -> None:
        if function.find(DEBUG_TABLE) is None:
            self._stretches.pop(code.symbol, None)
            return
        catalogue, description = self._catalogue, Description(function)
        description.install(catalogue.nodes, self._module.metadata)
        catalogue.enter_function()
        unit = catalogue.unit(catalogue.nodes.reference(description.subprogram, di.SUBPROGRAM_UNIT))
        base = self._base(code.symbol, start)
        if self._sections.version < 5 and code.group == NONE:
            origin = unit.base = unit.base or base
            base.distance = start - origin.offset if origin.symbol == code.symbol else i64(NONE)
        self._functions.write(description, unit, base)
        self._note_code(unit, code.symbol, start, start + description.size)
        self._describe_pending(True)

    def finish(self) -> None:
        catalogue, nodes = self._catalogue, self._catalogue.nodes
        nodes.extend(self._module.metadata)
        catalogue.enter_function()
        for node in self._module.units:
            if nodes.field(node, di.UNIT_EMISSION) == di.FULL_EMISSION:
                self._add_declarations(node)
        self._functions.finish()
        self._describe_pending(False)
        roots, lines = Stack(), self._sections.named(b".debug_line")
        for unit in catalogue.units:
            self._describe_unit(unit, lines)
            unit.lines.write(self._sections, lines)
            roots.push(unit.root)
        catalogue.entries.write(roots)
        self._ranges.finish()
        self._locations.finish()
        self._sections.finish()

    def _note_code(self, unit: Unit, symbol: i64, start: i64, end: i64) -> None:
        latest = self._stretches.get(symbol)
        if latest is not None and latest[0] is unit:
            unit.code.items[latest[1] + 2] = end
        else:
            self._stretches[symbol] = (unit, unit.code.size)
            unit.code.push(symbol)
            unit.code.push_pair(start, end)

    def _base(self, symbol: i64, offset: i64) -> Base:
        return Base(
            symbol, offset, self._sections.add_address(symbol, offset) if self._sections.is_indexed else NONE
        )

    def _add_declarations(self, unit: i64) -> None:
        """Add what a unit lists, though no code may refer to it."""
        catalogue, nodes = self._catalogue, self._catalogue.nodes
        for field in (di.UNIT_GLOBALS, di.UNIT_ENUMS, di.UNIT_RETAINED, di.UNIT_IMPORTS):
            for node in nodes.members(nodes.reference(unit, field)):
                catalogue.root = catalogue.unit(unit).root
                if nodes.kind(node) == di.GLOBAL_EXPRESSION:
                    self._add_global(nodes.reference(node, di.GLOBAL_EXPRESSION_VARIABLE))
                else:
                    catalogue.entry(node)

    def _add_global(self, variable: i64) -> None:
        """A function that was inlined only after it had been written has two entries, and each needs its statics."""
        catalogue, scope = self._catalogue, self._catalogue.nodes.reference(variable, di.SCOPE)
        if catalogue.nodes.kind(variable) != di.GLOBAL_VARIABLE:
            raise di.malformed("a unit lists a global variable that is none")
        is_new, entry = not catalogue.is_placed(variable), catalogue.entry(variable)
        if is_new and catalogue.nodes.kind(scope) == di.SUBPROGRAM:
            abstract = catalogue.abstract_if_any(scope)
            if abstract != NONE and abstract != catalogue.entries.parent(entry):
                catalogue.pending.push_pair(catalogue.entries.add(abstract), variable)

    def _describe_pending(self, is_function: bool) -> None:
        catalogue, pending = self._catalogue, self._catalogue.pending
        while pending.size or catalogue.release_scopes(is_function):
            index: i64 = 0
            while index < pending.size:
                catalogue.root = catalogue.entries.root(pending[index])
                self._describe(pending[index], pending[index + 1])
                index += 2
            pending.clear()

    def _describe(self, entry: i64, node: i64) -> None:
        catalogue = self._catalogue
        kind = catalogue.nodes.kind(node)
        if kind == di.DERIVED_TYPE:
            types.describe_derived(catalogue, entry, node)
        elif kind == di.SUBPROGRAM:
            declarations.describe_subprogram(catalogue, entry, node)
        elif kind == di.COMPOSITE_TYPE:
            types.describe_composite(catalogue, entry, node)
        elif kind == di.SUBROUTINE_TYPE:
            types.describe_subroutine(catalogue, entry, node)
        elif kind == di.BASIC_TYPE or kind == di.FIXED_POINT_TYPE:
            types.describe_basic(catalogue, entry, node)
        elif kind == di.GLOBAL_VARIABLE:
            self._variables.describe(entry, node)
        elif kind == di.IMPORT:
            declarations.describe_import(catalogue, entry, node)
        elif kind == di.STRING_TYPE:
            types.describe_string(catalogue, entry, node)
        elif kind == di.SUBRANGE_TYPE:
            types.describe_subrange_type(catalogue, entry, node)
        else:
            declarations.describe_simple(catalogue, entry, node, kind)

    def _describe_unit(self, unit: Unit, lines: Section) -> None:
        """Its forms are the old ones as far as may be, so that valgrind 3.19 at least finds the lines."""
        catalogue, nodes, entries = self._catalogue, self._catalogue.nodes, self._catalogue.entries
        catalogue.root, file = unit.root, nodes.reference(unit.node, di.UNIT_FILE)
        entries.open(unit.root, tags.TAG_COMPILE_UNIT)
        self._add_table_bases()
        entries.text(dw.AT_PRODUCER, nodes.string(unit.node, di.UNIT_PRODUCER))
        entries.unsigned(dw.AT_LANGUAGE, _language(nodes.field(unit.node, di.UNIT_LANGUAGE)))
        entries.text(dw.AT_NAME, nodes.string(file, di.FILE_NAME))
        entries.text(dw.AT_COMP_DIR, nodes.string(file, di.FILE_DIRECTORY))
        entries.offset(dw.AT_STMT_LIST, lines, lines.size())
        if nodes.size(macros := nodes.reference(unit.node, di.UNIT_MACROS)):
            add_macros(catalogue, macros, lines, lines.size())
        self._add_code(unit.code, unit.base)
        entries.close()

    def _add_table_bases(self) -> None:
        sections, entries = self._sections, self._catalogue.entries
        if sections.string_offsets is not None and sections.addresses is not None:
            entries.offset(dw.AT_STR_OFFSETS_BASE, sections.string_offsets, TABLE_HEADER_SIZE)
            entries.offset(dw.AT_ADDR_BASE, sections.addresses, TABLE_HEADER_SIZE)
            entries.offset(dw.AT_RNGLISTS_BASE, self._ranges.section, LISTS_HEADER_SIZE)
            entries.offset(dw.AT_LOCLISTS_BASE, self._locations.section, LISTS_HEADER_SIZE)

    def _add_code(self, code: Stack, base: Base | None) -> None:
        entries, ranges = self._catalogue.entries, self._ranges
        if code.size == 3:
            entries.plain_address(dw.AT_LOW_PC, code[0], code[1])
            entries.unsigned(dw.AT_HIGH_PC, code[2] - code[1])
        elif code.size:
            symbol, offset = (i64(NONE), i64(0)) if base is None else (base.symbol, base.offset)
            entries.plain_address(dw.AT_LOW_PC, symbol, offset)
            entries.in_list(dw.AT_RANGES, ranges, ranges.begin())
            for index in range(0, code.size, 3):
                ranges.put_base(self._base(code[index], code[index + 1]))
                ranges.put_range(0, code[index + 2] - code[index + 1])
            ranges.end()


def _language(field: i64) -> i64:
    """With its top bit set, the field is a name of DWARF 6, which only clang gives."""
    if field >= 0:
        return field & _LANGUAGE_MASK
    return dw.LANG_C_PLUS_PLUS if field & _LANGUAGE_MASK == dw.LNAME_C_PLUS_PLUS else dw.LANG_C99
