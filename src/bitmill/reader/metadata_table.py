"""The little metadata that code generation uses: module flags, branch weights and string arguments.

Everything is numbered, but only strings, values and plain nodes are kept, in one flat pool.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.metadata_strings import string_offsets
from bitmill.container.records import END_BLOCK, Records
from bitmill.ir import opcodes as op
from bitmill.reader.constant_table import ConstantTable
from bitmill.tables import NONE

_WEIGHTS: Final = b"branch_weights"
_FLAGS: Final = b"llvm.module.flags"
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
        self._entries = vec[i64]()  # where each is in the pool, or NONE
        self._count: i64 = 0
        self._pool = vec[i64]()
        self._used: i64 = 0
        self._blobs: list[bytes] = []
        self._weights_string: i64 = NONE
        self._flag_nodes = vec[i64]()
        self._module_state = (self._count, self._used, 0, self._weights_string)

    @property
    def has_weights(self) -> bool:
        """Whether any node in force can be branch weights."""
        return self._weights_string != NONE

    def end_module(self) -> None:
        """Mark what every function starts with."""
        self._module_state = (self._count, self._used, len(self._blobs), self._weights_string)

    def begin_function(self) -> None:
        """Forget the metadata of the previous function."""
        self._count, self._used, blobs, self._weights_string = self._module_state
        while len(self._blobs) > blobs:
            self._blobs.pop()

    def read(self, records: Records, in_function: bool) -> None:
        """Read a metadata block. Of a function's, without weights, only the leading strings matter."""
        name = b""
        while (code := records.next_record()) != END_BLOCK:
            if code == codes.METADATA_STRINGS:
                self._add_strings(records.blob, string_offsets(records.blob, records.at(0), records.at(1)))
            elif in_function and not self.has_weights:
                records.leave()
                return
            elif code == codes.METADATA_NAME:
                name = records.text()
            elif code == codes.METADATA_NAMED_NODE and name == _FLAGS:
                self._flag_nodes = records.copy()
            elif codes.defines_metadata(code):
                self._add_record(records, code)

    def flags(self) -> dict[bytes, int]:
        """Return the module flags. One whose value is not an integer counts as 1."""
        flags: dict[bytes, int] = {}
        for number in self._flag_nodes:
            members = self._members(number)
            if len(members) == _FLAG_FIELDS:
                value = self._integer(members[2])
                flags[self.text(members[1])] = value if value is not None else 1
        return flags

    def text(self, number: i64) -> bytes:
        """Return a string, or the string that a node wraps, or else nothing."""
        node = self._find(number, _NODE)
        if node != NONE and self._pool[node] == 1:
            number = self._pool[node + 1]
        entry = self._find(number, _STRING)
        if entry == NONE:
            return b""
        return self._blobs[self._pool[entry]][self._pool[entry + 1] : self._pool[entry + 2]]

    def weights(self, number: i64) -> vec[i64]:
        """Return the branch weights in a node, or none if it is something else."""
        weights = vec[i64]()
        node = self._find(number, _NODE)
        if node == NONE or self._pool[node] == 0 or self._pool[node + 1] != self._weights_string:
            return weights
        for member in self._members(number):  # this passes over strings, such as "expected"
            if (weight := self._integer(member)) is not None:
                weights = append(weights, weight & _WEIGHT_MASK)
        return weights

    def _find(self, number: i64, kind: i64) -> i64:
        entry = self._entries[number] if 0 <= number < self._count else i64(NONE)
        return entry + 1 if entry != NONE and self._pool[entry] == kind else i64(NONE)

    def _members(self, number: i64) -> vec[i64]:
        node = self._find(number, _NODE)
        return self._pool[node + 1 : node + 1 + self._pool[node]] if node != NONE else vec[i64]()

    def _integer(self, number: i64) -> int | None:
        entry = self._find(number, _VALUE)
        constant = self._constants.find(self._pool[entry] if entry != NONE else i64(NONE))
        return constant.imm if constant.op == op.INTEGER else None

    def _number(self, entry: i64) -> None:
        if self._count == len(self._entries):
            self._entries = append(self._entries, entry)
        self._entries[self._count] = entry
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
            self._number(self._used)
            self._put(_STRING)
            self._put(len(self._blobs))
            self._put(start)
            self._put(end)
        self._blobs.append(blob)

    def _add_record(self, records: Records, code: i64) -> None:
        if code == codes.METADATA_VALUE:
            self._number(self._used)
            self._put(_VALUE)
            self._put(records.at(1))
        elif code == codes.METADATA_NODE or code == codes.METADATA_DISTINCT_NODE:
            self._number(self._used)
            self._put(_NODE)
            self._put(records.count)
            for index in range(records.count):
                self._put((records.operands[index] & codes.VALUE_NUMBER_MASK) - 1)
        else:
            self._number(NONE)
