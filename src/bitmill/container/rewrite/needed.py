"""Find the entries of a module that code generation needs.

`strip` drops the others, and a lossless packed file moves them behind the bodies. Of the metadata, what is needed
is whatever the back end acts on (see `requests`) and the arguments of intrinsics lead to.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, u8

from bitmill import requests
from bitmill.container import codes
from bitmill.container.bitcode.metadata_strings import string_offsets
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records, characters
from bitmill.container.rewrite.numbering import Numbering, is_global, signature_position
from bitmill.container.rewrite.record_list import RecordList
from bitmill.support.tables import NONE

# What becomes of an entry.
UNUSED: Final = 0
NEEDED: Final = 1
STRUCTURE: Final = 2  # only writing a bitstream needs it
HINT: Final = 3  # a call that generates no code, such as `llvm.dbg.value`

_USELESS_BLOCKS: Final = (
    codes.VALUE_NAMES_BLOCK,
    codes.USE_LIST_BLOCK,
    codes.MODULE_PATHS_BLOCK,
    codes.THIN_SUMMARY_BLOCK,
    codes.FULL_SUMMARY_BLOCK,
    codes.SYMBOL_TABLE_BLOCK,
)
_STRUCTURAL_BLOCKS: Final = (codes.BLOCK_INFO_BLOCK, codes.METADATA_KINDS_BLOCK, codes.SYNC_SCOPES_BLOCK)
_METADATA_BLOCKS: Final = (codes.METADATA_BLOCK, codes.ATTACHMENT_BLOCK, codes.METADATA_KINDS_BLOCK)
_HINTS: Final = (b"llvm.dbg.", b"llvm.experimental.noalias.scope.decl")
_DROPPED_RECORDS: Final = (codes.MODULE_NAMES_OFFSET, codes.MODULE_HASH)


@final
class NeededRecords:
    """The fate of each entry of a record list. Only its first module's metadata is looked into.

    Metadata is identified by its index in `sources`, which unlike its number is unique across functions.
    """

    def __init__(self, entries: RecordList) -> None:
        self.entries = entries
        self.fates = vec[u8]([UNUSED] * len(entries.codes))
        self.modules: i64 = 0
        self.names = _string_table(entries)
        self.names_used: i64 = 0  # the length of the part of the string table that globals refer to
        self.sources = vec[i64]()  # for each piece of metadata, the entry that defines it
        self.strings: dict[int, bytes] = {}  # the needed ones
        self.kept: set[int] = set()
        self.references: dict[int, list[int]] = {}  # by entry: (operand position, metadata or NONE)...
        self.values_before: dict[int, int] = {}  # by entry, for calls with references
        self._records = Records()
        self._members = Records()
        self._numbering = Numbering()
        self._hints: set[int] = set()
        self._string_offsets: dict[int, vec[i64]] = {}
        self._weights: dict[int, bool] = {}
        self._module_pieces: i64 = NONE
        self._local_start: i64 = 0
        self._values: i64 = 0
        self._bodies: i64 = 0
        self._lists: list[int] = []  # the entries of the named metadata that is needed
        self._global_attachments: list[int] = []
        self._kinds: dict[int, int] = {}  # for each kind that is always needed, the entry that names it
        self._scan()

    def first_piece(self, entry: i64) -> i64:
        """Return how many pieces of metadata are defined before an entry."""
        low: i64 = 0
        high: i64 = len(self.sources)
        while low < high:
            middle = (low + high) >> 1
            if self.sources[middle] < entry:
                low = middle + 1
            else:
                high = middle
        return low

    def _scan(self) -> None:
        entries = self.entries
        blocks = [NONE]
        entry: i64 = 0
        while entry < len(entries.codes):
            code, block = entries.code(entry), entries.opens(entry)
            if block in _USELESS_BLOCKS or block in _STRUCTURAL_BLOCKS:
                for inner in range(entry, entries.after(entry)):
                    self.fates[inner] = UNUSED if block in _USELESS_BLOCKS else STRUCTURE
                if block == codes.METADATA_KINDS_BLOCK and self.modules == 1:
                    self._find_kinds(entry)
                entry = entries.after(entry)
                continue
            if code == SUB_BLOCK:
                blocks.append(block)
                self._enter(block)
            is_metadata = blocks[-1] == codes.METADATA_BLOCK or blocks[-1] == codes.ATTACHMENT_BLOCK
            if code >= 0:
                self._record(entry, blocks[-1], codes.FUNCTION_BLOCK in blocks)
            elif not is_metadata:
                self.fates[entry] = NEEDED if code == SUB_BLOCK or code == END_BLOCK else STRUCTURE
            if code == END_BLOCK and blocks.pop() == codes.MODULE_BLOCK:
                self._end_header()
            entry += 1
        self._keep_enclosing_blocks()

    def _find_kinds(self, block: i64) -> None:
        records, wanted = self._records, [*requests.GLOBAL_METADATA.acted_on(), b"nontemporal"]
        for entry in range(block, self.entries.after(block)):
            is_kind = self.entries.load(entry, records) == codes.METADATA_KIND
            if is_kind and characters(records.operands, 1, records.count) in wanted:
                self._kinds[records.operands[0]] = entry

    def _enter(self, block: i64) -> None:
        if block == codes.MODULE_BLOCK:
            self.modules += 1
        elif block == codes.FUNCTION_BLOCK:
            self._end_header()
            self._local_start = len(self.sources)
            parameters = self._numbering.member_count(self._numbering.signature(self._bodies)) - 1
            self._values = self._numbering.value_count + parameters
            self._bodies += 1

    def _end_header(self) -> None:
        if self._module_pieces != NONE:
            return
        self._module_pieces = self._local_start = len(self.sources)
        for entry in self._lists:
            self.fates[entry - 1] = self.fates[entry] = NEEDED
            self.entries.load(entry, self._records)
            for position, number in enumerate(list(self._records.copy())):
                self._refer(entry, position, number)
        for entry in self._global_attachments:
            self.entries.load(entry, self._records)
            self._global_attachment(entry)

    def _record(self, entry: i64, block: i64, in_body: bool) -> None:
        records = self._records
        code = self.entries.load(entry, records)
        if block == codes.METADATA_BLOCK or block == codes.ATTACHMENT_BLOCK:
            if self.modules == 1 and block == codes.METADATA_BLOCK:
                self._metadata(entry, code)
            elif self.modules == 1 and code == codes.METADATA_ATTACHMENT and records.count & 1 == 1:
                self._attachment(entry)
            elif self.modules == 1 and code == codes.METADATA_ATTACHMENT:
                self._global_attachment(entry)
        elif block == codes.FUNCTION_BLOCK:
            self._instruction(entry, code)
        elif block != codes.MODULE_BLOCK or code not in _DROPPED_RECORDS:
            self.fates[entry] = NEEDED
            if in_body:
                self._values += int(block == codes.CONSTANTS_BLOCK and code != codes.CONSTANT_SET_TYPE)
                return
            if block == codes.MODULE_BLOCK and (is_global(code) or code == codes.MODULE_COMDAT):
                self._name(code, records.optional(0), records.optional(1))
            self._numbering.note(block, code, records)

    def _name(self, code: i64, start: i64, length: i64) -> None:
        if 0 <= start <= len(self.names) and 0 <= length <= len(self.names):
            self.names_used = max(self.names_used, start + length)
            if code == codes.MODULE_FUNCTION and self.names[start : start + length].startswith(_HINTS):
                self._hints.add(self._numbering.value_count)

    def _instruction(self, entry: i64, code: i64) -> None:
        records = self._records
        if not codes.is_instruction(code):
            is_debug = code == codes.LOCATION or code == codes.SAME_LOCATION or code >= codes.DEBUG_VALUE
            self.fates[entry] = UNUSED if is_debug else NEEDED
            return
        self.fates[entry] = NEEDED
        defines = self._numbering.defines_value(code, records)
        if (code == codes.CALL or code == codes.INVOKE) and self.modules == 1:
            position = signature_position(code, records)
            mask = self._numbering.metadata_mask(records.optional(position))
            if (
                mask != 0
                and code == codes.CALL
                and not defines
                and self._absolute(position + 1) in self._hints
            ):
                self.fates[entry] = HINT
            elif mask != 0:
                self._arguments(entry, position + 2, mask)
        self._values += int(defines)

    def _absolute(self, position: i64) -> i64:
        relative = self._records.optional(position) & codes.VALUE_NUMBER_MASK
        return (self._values - relative) & codes.VALUE_NUMBER_MASK

    def _arguments(self, entry: i64, first: i64, mask: i64) -> None:
        self.values_before[entry] = self._values
        positions = [
            position for position in range(first, self._records.count) if int(mask) >> (position - first) & 1
        ]
        for position, number in [(position, self._absolute(position)) for position in positions]:
            self._refer(entry, position, number)

    def _metadata(self, entry: i64, code: i64) -> None:
        records = self._records
        if code == codes.METADATA_STRINGS and self.entries.has_blob(entry):
            self._string_offsets[entry] = string_offsets(records.blob, records.at(0), records.at(1))
            for _ in range(records.at(0)):
                self.sources = append(self.sources, entry)
        elif code == codes.METADATA_NAME and records.text() in requests.NAMED_METADATA.acted_on():
            if self.entries.codes[entry + 1] == codes.METADATA_NAMED_NODE:
                self._lists.append(entry + 1)
        elif code == codes.METADATA_GLOBAL_ATTACHMENT:
            self._global_attachments.append(entry)
        elif codes.defines_metadata(code):
            self.sources = append(self.sources, entry)

    def _attachment(self, entry: i64) -> None:
        operands = self._records.operands
        for position in range(2, self._records.count, 2):
            number = operands[position]
            node = self._piece(number)
            if (kind := operands[position - 1]) in self._kinds:
                self.fates[entry] = self.fates[self._kinds[kind]] = NEEDED
                self._refer(entry, position, number)
            elif node != NONE and self._is_node(node):
                first = self._piece(self.entries.first_operand(self.sources[node]) - 1)
                if first != NONE and self._says_weights(first):
                    self.fates[entry] = NEEDED
                    self._refer(entry, position, number)

    def _global_attachment(self, entry: i64) -> None:
        """The pairs of a kind and a node follow the global, or in a function's own body, nothing."""
        operands = self._records.copy()
        for position in range((len(operands) & 1) + 1, len(operands), 2):
            if operands[position - 1] in self._kinds:
                self.fates[entry] = self.fates[self._kinds[operands[position - 1]]] = NEEDED
                self._refer(entry, position, operands[position])

    def _says_weights(self, piece: i64) -> bool:
        if piece not in self._weights:
            self._weights[piece] = self._string(piece) == b"branch_weights"
        return self._weights[piece]

    def _is_node(self, piece: i64) -> bool:
        return self.entries.codes[self.sources[piece]] in (codes.METADATA_NODE, codes.METADATA_DISTINCT_NODE)

    def _piece(self, number: i64) -> i64:
        if number < self._module_pieces:
            return number if number >= 0 else NONE
        local = number - self._module_pieces
        return self._local_start + local if local < len(self.sources) - self._local_start else NONE

    def _string(self, piece: i64) -> bytes | None:
        entry = self.sources[piece]
        if entry in self._string_offsets:
            offsets, index = self._string_offsets[entry], piece - self.first_piece(entry)
            return self.entries.blobs[entry][offsets[index] : offsets[index + 1]]
        if self.entries.codes[entry] != codes.METADATA_OLD_STRING:
            return None
        records = Records()
        self.entries.load(entry, records)
        return records.text()

    def _refer(self, entry: i64, position: i64, number: i64) -> None:
        """Note a reference, and keep all that it leads to."""
        entries, members = self.entries, self._members
        work = [(entry, position, number)]
        while work:
            entry, position, number = work.pop()
            piece = self._piece(number)
            self.references.setdefault(entry, []).extend([position, piece])
            if piece == NONE or piece in self.kept:
                continue
            self.kept.add(piece)
            source = self.sources[piece]
            if (string := self._string(piece)) is not None:
                self.strings[piece] = string
            if source not in self._string_offsets:
                self.fates[source] = NEEDED
            if self._is_node(piece):
                entries.load(source, members)
                for index in range(members.count):
                    work.append((source, index, (members.operands[index] & codes.VALUE_NUMBER_MASK) - 1))

    def _keep_enclosing_blocks(self) -> None:
        entries = self.entries
        holders = {self.sources[piece] for piece in self.strings}
        entry: i64 = 0
        while entry < len(entries.codes):
            if entries.opens(entry) in _METADATA_BLOCKS:
                end = entries.after(entry)
                for inner in range(entry, end):
                    if self.fates[inner] == NEEDED or (entries.has_blob(inner) and inner in holders):
                        self.fates[entry] = self.fates[end - 1] = NEEDED
                        break
            entry += 1


def _string_table(entries: RecordList) -> bytes:
    entry: i64 = 0
    while entry < len(entries.codes):
        end = entries.after(entry)
        if entries.opens(entry) == codes.STRING_TABLE_BLOCK:
            return entries.blobs.get(end - 2, b"")
        entry = end
    return b""
