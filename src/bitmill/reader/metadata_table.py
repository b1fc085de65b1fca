"""The little metadata that code generation uses: what `requests` lists, and string arguments.

Everything is numbered, but only strings, values and plain nodes are kept. The operands of the other records, which
are debug information, are passed over undecoded.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.bitcode.metadata_strings import string_offsets
from bitmill.container.records import END_BLOCK, OMITTED_METADATA, Records
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.reader.constant_table import ConstantTable
from bitmill.support.bits import bit, mask_of
from bitmill.support.tables import NO_IDS, NONE, Stack

_WEIGHTS: Final = b"branch_weights"
_FLAG_FIELDS: Final = 3  # how it merges, the key, the value
_WEIGHT_MASK: Final = 0xFFFFFFFF

# An entry has its kind in the low bits, and above them:
_STRING: Final = 0  # its blob, and then its index there
_VALUE: Final = 1  # the value number
_NODE: Final = 2  # where the pool has its count, and then its members' numbers
_OTHER: Final = 3
_KIND_BITS: Final = 2
_INDEX_BITS: Final = 32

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
    """Metadata by number: the module's, and after it the current function's."""

    def __init__(self, constants: ConstantTable) -> None:
        self._constants: Final = constants
        self._count: i64 = 0  # the next number
        self._entries: Final = Stack()  # one for each number that is not omitted
        self._runs: Final = Stack()  # after each omission: the next number, and its place in `_entries`
        self._pool: Final = Stack()
        self._blobs: Final[list[bytes]] = []
        self._offsets: Final[list[vec[i64]]] = []  # of the strings in each blob
        self._weights_string: i64 = NONE
        self._named: dict[bytes, vec[i64]] = {}  # the nodes of each named list
        self.global_attachments: list[vec[i64]] = []  # the records
        self._first_marker: i64 = NONE  # the number of the first node `!{i32 1}`
        self._module_state: tuple[i64, i64, i64, i64, i64, i64] = (0, 0, 0, 0, 0, NONE)

    @property
    def has_weights(self) -> bool:
        """Whether any node in force can be branch weights."""
        return self._weights_string != NONE

    @property
    def has_markers(self) -> bool:
        """Whether any node in force is a marker."""
        return self._first_marker != NONE

    def is_marker(self, number: i64) -> bool:
        """Whether a node is `!{i32 1}`, which marks an access as non-temporal."""
        node = self._find(number, _NODE)
        return node != NONE and self._pool[node] == 1 and self._is_one(self._pool[node + 1])

    def end_module(self) -> None:
        """Mark what every function starts with."""
        entries, runs, pool, blobs = self._entries.size, self._runs.size, self._pool.size, len(self._blobs)
        self._module_state = (self._count, entries, runs, pool, blobs, self._weights_string)

    def begin_function(self) -> None:
        """Forget the metadata of the previous function."""
        self._count, entries, runs, pool, blobs, self._weights_string = self._module_state
        self._entries.size, self._runs.size, self._pool.size = entries, runs, pool
        if self._first_marker >= self._count:
            self._first_marker = NONE
        while len(self._blobs) > blobs:
            self._blobs.pop()
            self._offsets.pop()

    def read(self, records: Records, in_function: bool) -> None:
        """Read a metadata block."""
        name = b""
        deferred = ~_DECODED
        while (code := records.next_deferring(deferred)) != END_BLOCK:
            if code == codes.METADATA_NODE or code == codes.METADATA_DISTINCT_NODE:
                self._add_node(records)
            elif code == OMITTED_METADATA:
                self._count += records.at(0) & codes.VALUE_NUMBER_MASK
                self._runs.push(self._count)
                self._runs.push(self._entries.size)
            elif code < 0 or deferred >> code & 1:
                records.skip_operands()
                if codes.defines_metadata(code):
                    self._add(_OTHER, 0)
            elif code == codes.METADATA_VALUE:
                number = records.at(1)
                self._add(_VALUE, number if number >> _INDEX_BITS == 0 else i64(NONE))
            elif code == codes.METADATA_STRINGS:
                self._add_strings(records.blob, string_offsets(records.blob, records.at(0), records.at(1)))
            elif code == codes.METADATA_OLD_STRING:
                self._add_strings(records.text(), vec[i64]([0, records.count]))
            elif code == codes.METADATA_NAME:
                name = records.text()
            elif code == codes.METADATA_NAMED_NODE and not in_function:
                self._named[name] = records.copy()
            elif not in_function:
                self.global_attachments.append(records.copy())

    def flags(self) -> dict[bytes, int | bytes]:
        """Return the module flags. A value that is neither an integer nor a string is empty."""
        flags: dict[bytes, int | bytes] = {}
        for number in self._named.get(b"llvm.module.flags", NO_IDS):
            members = self._members(number)
            if len(members) == _FLAG_FIELDS:
                value = self._constant(members[2])
                flags[self.text(members[1])] = value.imm if value.op == op.INTEGER else self.text(members[2])
        return flags

    def strings_in(self, name: bytes) -> list[bytes]:
        """Return the distinct strings in the nodes of a named list."""
        nodes = dict.fromkeys([int(node) for node in self._named.get(name, NO_IDS)])
        members = dict.fromkeys([int(member) for node in nodes for member in self._members(node)])
        return [self.text(member) for member in members if self._find(member, _STRING) != NONE]

    def constants_in(self, node: i64) -> vec[Constant]:
        """Return the members of a node. One that is no constant is NOT_CONSTANT."""
        return vec[Constant]([self._constant(member) for member in self._members(node)])

    def text(self, number: i64) -> bytes:
        """Return a string, or the string that a node wraps, or else nothing."""
        node = self._find(number, _NODE)
        if node != NONE and self._pool[node] == 1:
            number = self._pool[node + 1]
        entry = self._find(number, _STRING)
        if entry == NONE:
            return b""
        blob, index = entry >> _INDEX_BITS, entry & (bit(_INDEX_BITS) - 1)
        offsets = self._offsets[blob]
        return self._blobs[blob][offsets[index] : offsets[index + 1]]

    def weights(self, number: i64, count: i64) -> vec[i64]:
        """Return the branch weights in a node if it has that many, and otherwise none."""
        pool = self._pool
        node = self._find(number, _NODE)
        if node == NONE or not count < pool[node] <= count + 2 or pool[node + 1] != self._weights_string:
            return NO_IDS
        weights = vec[i64](capacity=count)
        for position in range(node + 2, node + 1 + pool[node]):
            weight = self._constant(pool[position])
            if weight.op == op.INTEGER:  # this passes over strings, such as "expected"
                weights = append(weights, weight.imm & _WEIGHT_MASK)
        return weights if len(weights) == count else NO_IDS

    def _find(self, number: i64, kind: i64) -> i64:
        """Return what an entry holds if it is of a kind, and otherwise NONE."""
        index = self._index(number) if self._runs.size else number
        if index < 0 or index >= self._entries.size:
            return NONE
        entry = self._entries[index]
        return entry >> _KIND_BITS if entry & (bit(_KIND_BITS) - 1) == kind else i64(NONE)

    def _index(self, number: i64) -> i64:
        runs = self._runs
        low: i64 = 0
        high = runs.size >> 1
        while low < high:
            middle = (low + high) >> 1
            if runs[2 * middle] <= number:
                low = middle + 1
            else:
                high = middle
        index = number - runs[2 * low - 2] + runs[2 * low - 1] if low else number
        return index if 2 * low == runs.size or index < runs[2 * low + 1] else i64(NONE)

    def _members(self, number: i64) -> vec[i64]:
        node = self._find(number, _NODE)
        return self._pool.items[node + 1 : node + 1 + self._pool[node]] if node != NONE else NO_IDS

    def _constant(self, number: i64) -> Constant:
        return self._constants.find(self._find(number, _VALUE))

    def _is_one(self, number: i64) -> bool:
        constant = self._constant(number)
        return constant.op == op.INTEGER and constant.imm == 1

    def _add(self, kind: i64, content: i64) -> None:
        self._entries.push(content << _KIND_BITS | kind)
        self._count += 1

    def _add_strings(self, blob: bytes, offsets: vec[i64]) -> None:
        first: i64 = i64(len(self._blobs)) << _INDEX_BITS
        length: i64 = len(_WEIGHTS)
        for index in range(i64(len(offsets) - 1)):
            start, end = offsets[index], offsets[index + 1]
            if end - start == length and blob[start:end] == _WEIGHTS:
                self._weights_string = self._count
            self._add(_STRING, first + index)
        self._blobs.append(blob)
        self._offsets.append(offsets)

    def _add_node(self, records: Records) -> None:
        pool = self._pool
        self._add(_NODE, pool.size)
        pool.push(records.count)
        for index in range(records.count):
            pool.push((records.operands[index] & codes.VALUE_NUMBER_MASK) - 1)
        if records.count == 1 and not self.has_markers and self._is_one(pool[pool.size - 1]):
            self._first_marker = self._count - 1
