"""Drop from a module what code generation does not use, leaving bitcode that LLVM still verifies.

Use-lists, local names, debug records, offsets, summaries and hashes simply go. The metadata that stays is
renumbered, and so are the instructions that it is attached to, because debug intrinsics are instructions.
"""

from typing import final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.bitcode.abbreviations import UNABBREVIATED_ID
from bitmill.container.magic import MAGIC
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records, several_modules
from bitmill.container.rewrite.needed import HINT, UNUSED, NeededRecords
from bitmill.container.rewrite.record_list import RecordList
from bitmill.container.rewrite.writer import Writer
from bitmill.support.progress import report
from bitmill.support.tables import NONE


def strip(entries: RecordList) -> Writer:
    """Return the writer of the stripped module. The entries can be freed before that is finished."""
    needed = NeededRecords(entries)
    if needed.modules > 1 or MAGIC in entries.suffix:
        raise several_modules()
    return _Stripper(needed).run()


@final
class _Stripper:
    def __init__(self, needed: NeededRecords) -> None:
        self._needed = needed
        self._writer = Writer(MAGIC)
        self._records = Records()
        self._numbers = _renumber(needed)
        self._instructions: list[int] = []  # the new index of each of the function's instructions
        self._kept_instructions: i64 = 0

    def run(self) -> Writer:
        entries = self._needed.entries
        blocks = [NONE]
        for entry in range(len(entries.codes)):
            code = entries.load(entry, self._records)
            if code == SUB_BLOCK:
                blocks.append(entries.opens(entry))
                if blocks[-1] == codes.FUNCTION_BLOCK:
                    self._instructions, self._kept_instructions = [], 0
            self._entry(entry, code, blocks[-1])
            if code == END_BLOCK:
                report("stripping", entry, len(entries.codes))
                blocks.pop()
        return self._writer

    def _entry(self, entry: i64, code: i64, block: i64) -> None:
        needed, records = self._needed, self._records
        fate = i64(needed.fates[entry])
        if block == codes.FUNCTION_BLOCK and code >= 0 and codes.is_instruction(code):
            self._instructions.append(self._kept_instructions if fate != HINT else NONE)
            self._kept_instructions += int(fate != HINT)
        if block == codes.METADATA_BLOCK and needed.first_piece(entry) < needed.first_piece(entry + 1):
            for piece in range(needed.first_piece(entry), needed.first_piece(entry + 1)):
                if piece in self._numbers:
                    self._metadata(entry, code, piece)
        elif fate == UNUSED or fate == HINT:
            return
        elif code >= 0 and _is_attachment(block, code):
            self._attachment(entry, code)
        elif code >= 0 and (block == codes.METADATA_BLOCK or entry in needed.values_before):
            self._redirect(entry, 0)
            self._writer.entry(code, UNABBREVIATED_ID, records)
        else:
            if block == codes.STRING_TABLE_BLOCK:
                records.blob = records.blob[: needed.names_used]
            self._writer.entry(code, needed.entries.abbreviation(entry), records)

    def _metadata(self, entry: i64, code: i64, piece: i64) -> None:
        records = self._records
        if piece in self._needed.strings:
            code = codes.METADATA_OLD_STRING
            records.set_text(0, self._needed.strings[piece])
        elif code == codes.METADATA_NODE or code == codes.METADATA_DISTINCT_NODE:
            self._redirect(entry, 1)
        elif code != codes.METADATA_VALUE:  # debug information, which an empty node stands for
            code, records.count = codes.METADATA_NODE, 0
        self._writer.entry(code, UNABBREVIATED_ID, records)

    def _redirect(self, entry: i64, bias: i64) -> None:
        references = self._needed.references.get(entry, [])
        values: i64 = self._needed.values_before.get(entry, NONE)
        for index in range(0, len(references), 2):
            number: i64 = self._numbers.get(references[index + 1], NONE)
            operand = number + bias if values == NONE else values - number
            self._records.operands[references[index]] = operand & codes.VALUE_NUMBER_MASK

    def _attachment(self, entry: i64, code: i64) -> None:
        """Keep the needed pairs of a kind and a node. An instruction or a global may precede them."""
        records = self._records
        records.count &= 1
        if records.count and code == codes.METADATA_ATTACHMENT:
            if not 0 <= records.at(0) < len(self._instructions) or self._instructions[records.at(0)] == NONE:
                return
            records.operands[0] = self._instructions[records.at(0)]
        references = self._needed.references[entry]
        for index in range(0, len(references), 2):
            records.operands[records.count] = records.operands[references[index] - 1]
            records.operands[records.count + 1] = self._numbers.get(references[index + 1], 0)
            records.count += 2
        self._writer.entry(code, UNABBREVIATED_ID, records)


def _is_attachment(block: i64, code: i64) -> bool:
    return block == codes.ATTACHMENT_BLOCK or (
        block == codes.METADATA_BLOCK and code == codes.METADATA_GLOBAL_ATTACHMENT
    )


def _renumber(needed: NeededRecords) -> dict[int, int]:
    """Return the new number of each piece that stays. Every function's count on from the module's."""
    entries = needed.entries
    bodies = [entry for entry in range(len(entries.codes)) if entries.opens(entry) == codes.FUNCTION_BLOCK]
    bodies.reverse()
    numbers: dict[int, int] = {}
    count, module_count = 0, NONE
    for piece in sorted(needed.kept):
        while bodies and bodies[-1] < needed.sources[piece]:
            bodies.pop()
            count = module_count = count if module_count == NONE else module_count
        numbers[piece] = count
        count += 1
    return numbers
