"""The little metadata that code generation uses: what `requests` lists, and string arguments.

Everything is numbered, but only strings, values and plain nodes are kept, in one flat pool.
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
from bitmill.support.tables import NO_IDS, NONE

_WEIGHTS: Final = b"branch_weights"
_FLAG_FIELDS: Final = 3  # how it merges, the key, the value
_WEIGHT_MASK: Final = 0xFFFFFFFF

# An entry in the pool starts with its kind.
_STRING: Final = 0  # then: the blob, the start, the end
_VALUE: Final = 1  # then: the value number
_NODE: Final = 2  # then: the count, the members' numbers


@final
class MetadataTable:
    """Metadata by number: the module's, and after it the current function's."""

    def __init__(self, constants: ConstantTable) -> None:
        self._constants = constants
        self._count: i64 = 0  # the next number
        self._numbers = vec[i64]()  # of what is kept, ascending
        self._entries = vec[i64]()  # where each of those is in the pool
        self._kept: i64 = 0
        self._pool = vec[i64]()
        self._used: i64 = 0
        self._blobs: list[bytes] = []
        self._weights_string: i64 = NONE
        self._named: dict[bytes, vec[i64]] = {}  # the nodes of each named list
        self.global_attachments: list[vec[i64]] = []  # the records
        self._first_marker: i64 = NONE  # the number of the first node `!{i32 1}`
        self._module_state = (self._count, self._kept, self._used, 0, self._weights_string)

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
        members = self._members(number)
        return len(members) == 1 and self._integer(members[0]) == 1

    def end_module(self) -> None:
        """Mark what every function starts with."""
        self._module_state = (self._count, self._kept, self._used, len(self._blobs), self._weights_string)

    def begin_function(self) -> None:
        """Forget the metadata of the previous function."""
        self._count, self._kept, self._used, blobs, self._weights_string = self._module_state
        if self._first_marker >= self._count:
            self._first_marker = NONE
        while len(self._blobs) > blobs:
            self._blobs.pop()

    def read(self, records: Records, in_function: bool) -> None:
        """Read a metadata block."""
        name = b""
        while (code := records.next_record()) != END_BLOCK:
            if code == codes.METADATA_STRINGS:
                self._add_strings(records.blob, string_offsets(records.blob, records.at(0), records.at(1)))
            elif code == codes.METADATA_OLD_STRING:
                self._add_strings(records.text(), vec[i64]([0, records.count]))
            elif code == OMITTED_METADATA:
                self._count += records.at(0) & codes.VALUE_NUMBER_MASK
            elif code == codes.METADATA_NAME:
                name = records.text()
            elif code == codes.METADATA_NAMED_NODE and not in_function:
                self._named[name] = records.copy()
            elif code == codes.METADATA_GLOBAL_ATTACHMENT and not in_function:
                self.global_attachments.append(records.copy())
            elif codes.defines_metadata(code):
                self._add_record(records, code)

    def flags(self) -> dict[bytes, int | bytes]:
        """Return the module flags. A value that is neither an integer nor a string is empty."""
        flags: dict[bytes, int | bytes] = {}
        for number in self._named.get(b"llvm.module.flags", NO_IDS):
            members = self._members(number)
            if len(members) == _FLAG_FIELDS:
                value = self._integer(members[2])
                flags[self.text(members[1])] = value if value is not None else self.text(members[2])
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
        return self._blobs[self._pool[entry]][self._pool[entry + 1] : self._pool[entry + 2]]

    def weights(self, number: i64, count: i64) -> vec[i64]:
        """Return the branch weights in a node if it has that many, and otherwise none."""
        weights = vec[i64]()
        node = self._find(number, _NODE)
        if (
            node == NONE
            or not count < self._pool[node] <= count + 2
            or self._pool[node + 1] != self._weights_string
        ):
            return weights
        for member in self._members(number):  # this passes over strings, such as "expected"
            if (weight := self._integer(member)) is not None:
                weights = append(weights, weight & _WEIGHT_MASK)
        return weights if len(weights) == count else vec[i64]()

    def _find(self, number: i64, kind: i64) -> i64:
        low: i64 = 0
        high = self._kept
        while low < high:
            middle = (low + high) >> 1
            if self._numbers[middle] < number:
                low = middle + 1
            else:
                high = middle
        if low == self._kept or self._numbers[low] != number or self._pool[self._entries[low]] != kind:
            return NONE
        return self._entries[low] + 1

    def _members(self, number: i64) -> vec[i64]:
        node = self._find(number, _NODE)
        return self._pool[node + 1 : node + 1 + self._pool[node]] if node != NONE else vec[i64]()

    def _constant(self, number: i64) -> Constant:
        entry = self._find(number, _VALUE)
        return self._constants.find(self._pool[entry] if entry != NONE else i64(NONE))

    def _integer(self, number: i64) -> int | None:
        constant = self._constant(number)
        return constant.imm if constant.op == op.INTEGER else None

    def _keep(self) -> None:
        if self._kept == len(self._entries):
            self._numbers = append(self._numbers, 0)
            self._entries = append(self._entries, 0)
        self._numbers[self._kept] = self._count
        self._entries[self._kept] = self._used
        self._kept += 1
        self._count += 1

    def _put(self, word: i64) -> None:
        if self._used == len(self._pool):
            self._pool = append(self._pool, word)
        self._pool[self._used] = word
        self._used += 1

    def _add_strings(self, blob: bytes, offsets: vec[i64]) -> None:
        for index in range(len(offsets) - 1):
            start, end = offsets[index], offsets[index + 1]
            if end - start == len(_WEIGHTS) and blob[start:end] == _WEIGHTS:
                self._weights_string = self._count
            self._keep()
            self._put(_STRING)
            self._put(len(self._blobs))
            self._put(start)
            self._put(end)
        self._blobs.append(blob)

    def _add_record(self, records: Records, code: i64) -> None:
        if code == codes.METADATA_VALUE:
            self._keep()
            self._put(_VALUE)
            self._put(records.at(1))
        elif code == codes.METADATA_NODE or code == codes.METADATA_DISTINCT_NODE:
            self._keep()
            self._put(_NODE)
            self._put(records.count)
            for index in range(records.count):
                self._put((records.operands[index] & codes.VALUE_NUMBER_MASK) - 1)
            if records.count == 1 and not self.has_markers and self.is_marker(self._count - 1):
                self._first_marker = self._count - 1
        else:
            self._count += 1
