"""Read everything that comes before the bodies, and hold the tables that bodies refer to."""

from typing import Final, final

from mypy_extensions import i64

from bitmill import requests
from bitmill.container import codes
from bitmill.container.records import END_BLOCK, Records
from bitmill.errors import UnsupportedError, printable, unsupported
from bitmill.ir import module as ir
from bitmill.ir.attributes import AttributeList, Attributes
from bitmill.ir.module import Module
from bitmill.reader.attachments import Attachments
from bitmill.reader.attribute_table import AttributeTable
from bitmill.reader.constant_table import ConstantTable
from bitmill.reader.layout import layout_of
from bitmill.reader.metadata_table import MetadataTable
from bitmill.reader.rules import require
from bitmill.reader.symbols import SymbolReader
from bitmill.reader.type_table import TypeTable
from bitmill.support.tables import NONE

_EPOCH: Final = 0
_VERSION: Final = 2  # relative operands and a string table: LLVM 5 and later

_MEDIUM_CODE_MODEL: Final = 3
_USUAL_LARGEST_SMALL: Final = 1 << 16
_LARGE_SECTIONS: Final = (b".lbss", b".ldata", b".lrodata")


@final
class Header:
    """The module, and its types, attributes, constants and metadata by number."""

    def __init__(self, is_raw: bool = True, debug: bool = False) -> None:
        self._flattens = not is_raw  # an initialiser of plain numbers may be given as its bytes
        self.module = Module()
        self.types = TypeTable()
        self.attributes = AttributeTable(is_raw)
        self.constants = ConstantTable(self.types)
        self.metadata = MetadataTable(self.module, self.constants, debug)
        self.attachments = Attachments(self.metadata)
        self.symbols = SymbolReader(self.module, self.types, self.attributes, self.constants)
        self.bundle_refusals: list[str] = []  # by tag; empty for a bundle that is harmless
        self.value_count: i64 = 0  # of the module, once it is complete
        self.last_addressed: dict[int, int] = {}  # for a function, the last block whose address is taken
        self.complete = False
        self._version: i64 = NONE
        self._types_built = False

    def read_record(self, records: Records, code: i64) -> None:
        """Read a record of the module block."""
        if code == codes.MODULE_HASH or code == codes.MODULE_NAMES_OFFSET:
            return
        require(not self.complete, "the module's header continues after a function body")
        if code in (codes.MODULE_VARIABLE, codes.MODULE_FUNCTION, codes.MODULE_ALIAS, codes.MODULE_IFUNC):
            self._read_global(records, code)
        elif code == codes.MODULE_COMDAT:
            self.symbols.read_comdat(records)
        elif code == codes.MODULE_VERSION:
            self._version = records.at(0)
            self._check_version()
        elif code == codes.MODULE_DATA_LAYOUT:
            require(not self._types_built, "the data layout comes too late")
            self.module.data_layout = records.text()
        elif code == codes.MODULE_TRIPLE:
            self.module.triple = records.text()
        elif code == codes.MODULE_ASSEMBLY:
            self.module.assembly = records.text()
        elif code == codes.MODULE_SOURCE_NAME:
            self.module.source_name = records.text()
        elif code == codes.MODULE_SECTION:
            self.symbols.sections.append(records.text())

    def read_block(self, records: Records, block: i64) -> None:
        """Read a block that is not a body, if code generation needs it."""
        if block == codes.IDENTIFICATION_BLOCK:
            self._read_identification(records)
        elif block == codes.METADATA_KINDS_BLOCK and not self.complete:
            self.attachments.read_kinds(records)
        elif block in (codes.TYPE_BLOCK, codes.ATTRIBUTE_GROUP_BLOCK, codes.ATTRIBUTE_LIST_BLOCK):
            require(not self._types_built, "types or attributes come after their first use")
            if block == codes.TYPE_BLOCK:
                self.types.read(records)
            else:
                self.attributes.read(records)
        elif block in (codes.CONSTANTS_BLOCK, codes.METADATA_BLOCK, codes.BUNDLE_TAGS_BLOCK):
            require(not self.complete, "the module's header continues after a function body")
            if block == codes.CONSTANTS_BLOCK:
                self._build_types()
                self.constants.read(records, self._flattens)
            elif block == codes.METADATA_BLOCK:
                self.metadata.read(records, False)
            else:
                while records.next_record() != END_BLOCK:
                    self.bundle_refusals.append(requests.OPERAND_BUNDLES.refusal(records.text()))

    def finish(self) -> None:
        """Tie up the references between the header's parts."""
        self._build_types()
        self.symbols.resolve()
        self._read_requests()
        self.metadata.end_module()
        self.value_count = self.constants.count
        self.last_addressed = self.take_block_addresses()
        self.complete = True

    def _read_requests(self) -> None:
        module, metadata = self.module, self.metadata
        module.libraries = metadata.strings_in(b"llvm.dependent-libraries")
        module.command_lines = metadata.strings_in(b"llvm.commandline")
        module.has_segments = self.types.has_segments
        module.checks_calls = self.attributes.concern_callers
        self.attachments.attach_to_globals(module)
        for name, value in metadata.flags().items():
            text = value if isinstance(value, bytes) else b"%d" % value
            module.flags[name] = value if isinstance(value, int) else 1
            module.unsupported = module.unsupported or requests.MODULE_FLAGS.refusal(name, text)
            if name == b"probe-stack":
                self._give_functions(name, text)
        if module.flags.get(b"Code Model", 0) >= _MEDIUM_CODE_MODEL:
            self._find_large_data()

    def _find_large_data(self) -> None:
        """As LLVM does, so that its code can reach what this module defines. An alias may stand for anything."""
        flags = self.module.flags
        usual = _USUAL_LARGEST_SMALL if flags[b"Code Model"] == _MEDIUM_CODE_MODEL else 0
        largest = flags.get(b"Large Data Threshold", usual)
        for symbol in self.module.globals:
            is_plain = symbol.kind == ir.VARIABLE and not symbol.is_small and not symbol.thread_local
            if symbol.kind == ir.ALIAS or is_plain:
                is_large = symbol.kind == ir.ALIAS or not 0 < symbol.type.size <= largest
                symbol.is_large |= symbol.section.startswith(_LARGE_SECTIONS) if symbol.section else is_large

    def _give_functions(self, name: bytes, value: bytes) -> None:
        """Make a module flag the attribute of every function that does not have its own."""
        default = Attributes()
        default.strings[name] = value
        for symbol in self.module.globals:
            old = symbol.attributes
            if symbol.kind == ir.FUNCTION and symbol.defined and name not in old.function.strings:
                symbol.attributes = AttributeList(default.merged(old.function), old.result, old.params)

    def take_block_addresses(self) -> dict[int, int]:
        """Check the block addresses read since the last call, and return each function's last block."""
        last: dict[int, int] = {}
        while self.constants.block_addresses:
            address = self.constants.block_addresses.pop()
            function = self.module.globals[address.aux]
            is_sound = function.kind == ir.FUNCTION and function.defined and address.imm > 0
            require(is_sound, "a block address names no block that can be jumped to")
            last[address.aux] = max(last.get(address.aux, 0), address.imm)
        return last

    def refuse_unsupported(self) -> None:
        """Raise if the layout, a flag or a global's definition is beyond what bitmill compiles."""
        if not self.types.layout.native:
            triple, layout = printable(self.module.triple), printable(self.module.data_layout)
            raise unsupported(f"the target '{triple}' with the data layout '{layout}'")
        if self.module.unsupported:
            raise unsupported(self.module.unsupported)
        for symbol in self.module.globals:
            if symbol.unsupported and symbol.defined:
                raise unsupported(
                    f"{ir.KIND_NAMES[symbol.kind]} {printable(symbol.name)}: {symbol.unsupported}"
                )

    def _read_global(self, records: Records, code: i64) -> None:
        self._build_types()
        if code == codes.MODULE_FUNCTION:
            self.symbols.read_function(records)
        elif code == codes.MODULE_VARIABLE:
            self.symbols.read_variable(records)
        else:
            self.symbols.read_alias(records, code)

    def _build_types(self) -> None:
        if not self._types_built:
            self._check_version()
            self._types_built = True
            self.types.build(layout_of(self.module.data_layout))
            self.attributes.build(self.types)

    def _check_version(self) -> None:
        if self._version > _VERSION:
            raise self._too_new()
        if self._version != _VERSION:
            raise unsupported("bitcode older than LLVM 5", "rewrite it with a current `opt`")

    def _too_new(self) -> UnsupportedError:
        producer = printable(self.module.producer)
        return unsupported(f"the bitcode of '{producer}', which is too new,", "bitmill reads LLVM 14 to 23")

    def _read_identification(self, records: Records) -> None:
        while (code := records.next_record()) != END_BLOCK:
            if code == codes.IDENTIFICATION_PRODUCER:
                self.module.producer = records.text()
            elif code == codes.IDENTIFICATION_EPOCH and records.at(0) != _EPOCH:
                raise self._too_new()
