"""Read metadata blocks, and answer what code generation asks of them: what `requests` lists, and string arguments.

Everything is numbered. Strings, values and tuples are always kept, and debug nodes only if they are wanted.
Otherwise their operands are passed over undecoded.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.bitcode.metadata_strings import string_offsets
from bitmill.container.records import END_BLOCK, OMITTED_METADATA, Records
from bitmill.ir import debug_nodes as di
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.metadata import OPAQUE, STRING, TUPLE, VALUE, Metadata
from bitmill.ir.module import Module
from bitmill.reader.constant_table import ConstantTable
from bitmill.support.bits import mask_of
from bitmill.support.tables import NO_IDS, NONE

_WEIGHTS: Final = b"branch_weights"
_FLAG_FIELDS: Final = 3  # how it merges, the key, the value
_WEIGHT_MASK: Final = 0xFFFFFFFF
_DEBUG_VERSION: Final = 3  # LLVM drops debug information that states any other

_DECODED: Final = mask_of(
    [
        codes.METADATA_OLD_STRING,
        codes.METADATA_VALUE,
        codes.METADATA_NODE,
        codes.METADATA_NAME,
        codes.METADATA_DISTINCT_NODE,
        codes.METADATA_NAMED_NODE,
        codes.METADATA_STRINGS,
        codes.METADATA_GLOBAL_ATTACHMENT,
    ]
)


@final
class MetadataTable:
    """Fills the module's metadata, and then that of one function after another."""

    def __init__(self, module: Module, constants: ConstantTable, keeps_debug: bool) -> None:
        self.nodes = module.metadata  # those in force
        self.global_attachments: list[vec[i64]] = []  # the records
        self._module: Final = module
        self._constants: Final = constants
        self._keeps_debug = keeps_debug
        self._weights_string: i64 = NONE
        self._first_marker: i64 = NONE  # the number of the first node `!{i32 1}`

    @property
    def has_weights(self) -> bool:
        """Whether any node in force can be branch weights."""
        return self._weights_string != NONE

    @property
    def has_markers(self) -> bool:
        """Whether any node in force is a marker."""
        return self._first_marker != NONE

    def is_marker(self, node: i64) -> bool:
        """Whether a node is `!{i32 1}`, which marks an access as non-temporal."""
        constant = self._constant(self._only_member(node))
        return constant.op == op.INTEGER and constant.imm == 1

    def end_module(self) -> None:
        """Find the module's compile units. Its flags must be known."""
        module, nodes = self._module, self.nodes
        nodes.constants, nodes.constant_count = self._constants, self._constants.count
        if self._keeps_debug and module.flags.get(b"Debug Info Version") == _DEBUG_VERSION:
            units = module.named_metadata.get(b"llvm.dbg.cu", NO_IDS)
            module.units = vec[i64]([unit for unit in units if nodes.kind(unit) == di.COMPILE_UNIT])
            module.dwarf_version = 5 if module.flags.get(b"Dwarf Version", 0) >= 5 else 4

    def begin_function(self, nodes: Metadata) -> None:
        """Forget the metadata of the previous function, and turn to the table of another."""
        nodes.extend(self._module.metadata)
        self.nodes = nodes
        if self._first_marker >= nodes.first:
            self._first_marker = NONE
        if self._weights_string >= nodes.first:
            self._weights_string = NONE

    def read(self, records: Records, in_function: bool) -> None:
        """Read a metadata block."""
        name, nodes = b"", self.nodes
        deferred = i64(0) if self._keeps_debug else ~_DECODED
        while (code := records.next_deferring(deferred)) != END_BLOCK:
            if code == codes.METADATA_NODE or code == codes.METADATA_DISTINCT_NODE:
                self._add_node(TUPLE, records)
                if records.count == 1 and not self.has_markers and self.is_marker(nodes.end - 1):
                    self._first_marker = nodes.end - 1
            elif code == OMITTED_METADATA:
                nodes.omit(records.at(0) & codes.VALUE_NUMBER_MASK)
            elif code < 0 or ~_DECODED >> min(code, 63) & 1:
                self._add_debug_node(code, records)
            elif code == codes.METADATA_VALUE:
                nodes.add(VALUE, 1)
                nodes.pool.push(records.at(1))
            elif code == codes.METADATA_STRINGS:
                self._add_strings(records.blob, string_offsets(records.blob, records.at(0), records.at(1)))
            elif code == codes.METADATA_OLD_STRING:
                self._add_strings(records.text(), vec[i64]([0, records.count]))
            elif code == codes.METADATA_NAME:
                name = records.text()
            elif code == codes.METADATA_NAMED_NODE and not in_function:
                self._module.named_metadata[name] = records.copy()
            elif not in_function:
                self.global_attachments.append(records.copy())

    def flags(self) -> dict[bytes, int | bytes]:
        """Return the module flags. A value that is neither an integer nor a string is empty."""
        flags: dict[bytes, int | bytes] = {}
        for number in self._module.named_metadata.get(b"llvm.module.flags", NO_IDS):
            members = self.nodes.members(number)
            if len(members) == _FLAG_FIELDS:
                value = self._constant(members[2])
                flags[self.text(members[1])] = value.imm if value.op == op.INTEGER else self.text(members[2])
        return flags

    def strings_in(self, name: bytes) -> list[bytes]:
        """Return the distinct strings in the nodes of a named list."""
        nodes = dict.fromkeys([int(node) for node in self._module.named_metadata.get(name, NO_IDS)])
        members = dict.fromkeys([int(member) for node in nodes for member in self.nodes.members(node)])
        return [self.text(member) for member in members if self.nodes.kind(member) == STRING]

    def constants_in(self, node: i64) -> vec[Constant]:
        """Return the members of a node. One that is no constant is NOT_CONSTANT."""
        return vec[Constant]([self._constant(member) for member in self.nodes.members(node)])

    def text(self, node: i64) -> bytes:
        """Return a string, or the string that a node wraps, or else nothing."""
        return self.nodes.text(self._only_member(node) if self.nodes.kind(node) == TUPLE else node)

    def is_weights(self, node: i64) -> bool:
        """Whether a node is a list of branch weights."""
        nodes = self.nodes
        return (
            nodes.kind(node) == TUPLE
            and nodes.size(node) > 1
            and nodes.reference(node, 0) == self._weights_string
        )

    def weights(self, node: i64, count: i64) -> vec[i64]:
        """Return the branch weights in a node if it has that many, and otherwise none."""
        nodes = self.nodes
        size = nodes.size(node) if self.is_weights(node) else i64(0)
        if not count < size <= count + 2:
            return NO_IDS
        weights = vec[i64](capacity=count)
        for position in range(1, size):
            weight = self._constant(nodes.reference(node, position))
            if weight.op == op.INTEGER:  # this passes over strings, such as "expected"
                weights = append(weights, weight.imm & _WEIGHT_MASK)
        return weights if len(weights) == count else NO_IDS

    def _only_member(self, node: i64) -> i64:
        nodes = self.nodes
        return nodes.reference(node, 0) if nodes.kind(node) == TUPLE and nodes.size(node) == 1 else i64(NONE)

    def _constant(self, node: i64) -> Constant:
        return self._constants.find(
            self.nodes.field(node, 0) if self.nodes.kind(node) == VALUE else i64(NONE)
        )

    def _add_strings(self, blob: bytes, offsets: vec[i64]) -> None:
        nodes = self.nodes
        length: i64 = len(_WEIGHTS)
        for index in range(i64(len(offsets) - 1)):
            start, end = offsets[index], offsets[index + 1]
            if end - start == length and blob[start:end] == _WEIGHTS:
                self._weights_string = nodes.end
            nodes.add(STRING, 3)
            nodes.pool.push(len(nodes.blobs))
            nodes.pool.push_pair(start, end)
        nodes.blobs.append(blob)

    def _add_debug_node(self, code: i64, records: Records) -> None:
        if not self._keeps_debug:
            records.skip_operands()
        if not codes.defines_metadata(code):
            return
        if self._keeps_debug and code >= di.LOCATION:
            self._add_node(code, records)
        else:
            self.nodes.add(OPAQUE, 0)

    def _add_node(self, kind: i64, records: Records) -> None:
        self.nodes.add(kind, records.count)
        self.nodes.pool.push_all(records.operands, 0, records.count)
