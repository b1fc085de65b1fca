"""Read the metadata that is attached to functions, variables and accesses, as far as the back end acts on it."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill import requests
from bitmill.container import codes
from bitmill.container.records import END_BLOCK, Records, characters
from bitmill.ir import module as ir
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.values import Value
from bitmill.reader.metadata_table import MetadataTable
from bitmill.reader.rules import require
from bitmill.support.tables import NONE

_SANITIZER_WORDS: Final = 2  # a signature, and the hash of the function's type
_WORD_MASK: Final = 0xFFFFFFFF


@final
class Attachments:
    """An attachment is a kind and a node. Kinds are known by name, since their numbers depend on the writer."""

    def __init__(self, metadata: MetadataTable) -> None:
        self._metadata = metadata
        self._kinds: dict[int, bytes] = {}  # those that are honoured or refused
        self._non_temporal: i64 = NONE  # that kind, and so on
        self._debug: i64 = 0
        self.assignment: i64 = NONE

    def read_kinds(self, records: Records) -> None:
        """Read the block whose records are [kind, name...]."""
        wanted = requests.GLOBAL_METADATA.acted_on()
        while (code := records.next_record()) != END_BLOCK:
            name = characters(records.operands, 1, records.count) if code == codes.METADATA_KIND else b""
            if name in wanted:
                self._kinds[records.at(0)] = name
            elif name == b"nontemporal":
                self._non_temporal = records.at(0)
            elif name == b"dbg":
                self._debug = records.at(0)
            elif name == b"DIAssignID":
                self.assignment = records.at(0)

    def attach_to_globals(self, module: Module) -> None:
        """Apply the module's records [value, (kind, node)...], which are for variables and declarations."""
        for record in self._metadata.global_attachments:
            for position in range(1, len(record) - 1, 2):
                if record[position] == self._debug:
                    module.descriptions.setdefault(record[0], []).append(record[position + 1])
                elif record[position] in self._kinds:
                    require(0 <= record[0] < len(module.globals), "metadata is attached to no global")
                    self._attach(module, record[0], self._kinds[record[position]], record[position + 1])

    def _attach(self, module: Module, index: i64, kind: bytes, node: i64) -> None:
        symbol = module.globals[index]
        if construct := requests.GLOBAL_METADATA.refusal(kind):
            module.unsupported = construct
        elif kind == b"exclude":
            symbol.excluded = True
        elif kind == b"associated":
            for other in self._metadata.constants_in(node):
                symbol.associated = other.aux if other.op == op.SYMBOL else i64(NONE)
            if symbol.associated != NONE and module.globals[symbol.associated].kind >= ir.ALIAS:
                symbol.unsupported = "a section that is kept with an alias (metadata 'associated')"

    def attach_to_function(self, function: Function, records: Records) -> None:
        """Apply the record [(kind, node)...] in a function's own body."""
        for position in range(0, records.count, 2):
            kind = self._kinds.get(records.operands[position])
            if records.operands[position] == self._debug:
                if function.records is not None:
                    function.subprogram = records.operands[position + 1]
            elif kind == b"func_sanitize":
                self._add_signature(function, self._metadata.constants_in(records.operands[position + 1]))
            elif kind is not None:
                refusal = requests.GLOBAL_METADATA.refusal(kind)
                function.unsupported = refusal or f"the metadata '{kind.decode()}' on a function"

    def changes_code(self, records: Records) -> bool:
        """Whether the record [instruction, (kind, node)...] has branch weights or a hint for an access."""
        for position in range(i64(1), records.count, 2):
            if records.operands[position] == self._non_temporal:
                return True
            if self._metadata.is_weights(records.operands[position + 1]):
                return True
        return False

    def attach_to_access(self, access: Value, records: Records) -> None:
        """Apply the record [instruction, (kind, node)...] of a LOAD or STORE. An atomic one takes no hint."""
        for position in range(1, records.count, 2):
            is_hint = records.operands[position] == self._non_temporal and not access.flags & op.ATOMIC
            if is_hint and self._metadata.is_marker(records.operands[position + 1]):
                access.flags |= op.NON_TEMPORAL

    def _add_signature(self, function: Function, words: vec[Constant]) -> None:
        if len(words) == _SANITIZER_WORDS and all(word.op == op.INTEGER for word in words):
            function.prefix = b"".join([int(word.imm & _WORD_MASK).to_bytes(4, "little") for word in words])
        else:
            function.unsupported = "-fsanitize=function of clang 15 or 16 (metadata 'func_sanitize')"
