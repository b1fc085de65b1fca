"""Put the functions of a stripped module in another order.

Bodies come in the order of their functions' records, and that order also gives the functions their value numbers.
So the functions trade numbers, and every operand that names one is changed. No other value moves.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.bitcode.abbreviations import UNABBREVIATED_ID
from bitmill.container.constant_parts import part_positions
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.container.rewrite.numbering import Numbering, is_global, signature_position
from bitmill.container.rewrite.record_list import RecordList
from bitmill.container.rewrite.writer import Writer
from bitmill.errors import unsupported
from bitmill.support.progress import report
from bitmill.support.tables import NONE, table_of

# An instruction's operands, as far as any may be a function: `v` is a relative value, `t` one whose type follows if
# it is not yet defined, `a` an absolute one, and `n` anything else. What is after a bar repeats.
_INSTRUCTIONS: Final = {
    codes.DECLARE_BLOCKS: b"",
    codes.UNREACHABLE: b"",
    codes.FENCE: b"",
    codes.ALLOCA: b"",
    codes.SWITCH: b"",
    codes.BRANCH: b"",
    codes.BINARY: b"",
    codes.UNARY: b"",
    codes.EXTRACT_VALUE: b"",
    codes.EXTRACT_ELEMENT: b"",
    codes.SHUFFLE: b"",
    codes.CAST: b"t",
    codes.RETURN: b"t",
    codes.RESUME: b"t",
    codes.FREEZE: b"t",
    codes.LOAD: b"t",
    codes.ATOMIC_LOAD: b"t",
    codes.COMPARE: b"tv",
    codes.SELECT: b"tv",
    codes.INSERT_ELEMENT: b"tv",
    codes.OLD_ATOMIC_RMW: b"tv",
    codes.STORE: b"tt",
    codes.ATOMIC_STORE: b"tt",
    codes.ATOMIC_RMW: b"tt",
    codes.INSERT_VALUE: b"tt",
    codes.CMPXCHG: b"ttv",
    codes.VA_ARG: b"nv",
    codes.INDIRECT_BRANCH: b"nv",
    codes.GEP: b"nnt",
    codes.LANDING_PAD: b"nnn|nt",
    codes.OPERAND_BUNDLE: b"n|t",
    codes.BLOCK_ADDRESS_USERS: b"|a",
}
# The operands of a global that are a value's number, and what is added to that.
_GLOBALS: Final = {
    codes.MODULE_VARIABLE: ([4], 1),
    codes.MODULE_FUNCTION: ([12, 15, 16], 1),
    codes.MODULE_ALIAS: ([4], 0),
    codes.MODULE_IFUNC: ([4], 0),
}
_MASK: Final[i64] = codes.VALUE_NUMBER_MASK
_METADATA_OPERAND: Final = 0x80000000  # of a bundle


def reorder(entries: RecordList, order: list[int]) -> Writer:
    """As `strip`, but put some defined functions, given by their numbers, in the order of that list.

    Raise UnsupportedError if it has a record whose operands are not known.
    """
    return _Reorderer(entries, order).run()


@final
class _Reorderer:
    def __init__(self, entries: RecordList, order: list[int]) -> None:
        self._entries: Final = entries
        self._writer: Final = Writer(entries.prefix)
        self._records: Final = Records()
        self._numbering: Final = Numbering()
        self._global_entries: Final[list[int]] = []  # by old number
        self._body_entries: Final[dict[int, int]] = {}
        self._survey()
        old = list(range(len(self._global_entries)))
        new = old.copy()
        for place, function in zip(sorted(order), order, strict=True):
            old[place], new[function] = function, place
        self._old: Final = table_of(old)  # by new number
        self._new: Final = table_of(new)
        self._next: i64 = 0  # the next value number

    def run(self) -> Writer:
        entries, writer = self._entries, self._writer
        entry = number = body = i64(0)
        blocks = [NONE]
        while entry < len(entries.codes):
            if entries.opens(entry) == codes.FUNCTION_BLOCK:
                self._write_body(self._old[self._numbering.bodies[body]])
                entry, body = entries.after(entry), body + 1
                report("ordering", body, len(self._body_entries))
                continue
            if number < len(self._old) and entry == self._global_entries[number]:
                code = entries.load(self._global_entries[self._old[number]], self._records)
                self._change_global(code)
                writer.entry(code, UNABBREVIATED_ID, self._records)
                number += 1
            else:
                self._write(entry, blocks)
            entry += 1
        return writer

    def _survey(self) -> None:
        """Whatever a global's record refers to must stay before it, and the globals before all other values."""
        entries, numbering = self._entries, self._numbering
        blocks = [NONE]
        entry: i64 = 0
        while entry < len(entries.codes):
            code = entries.load(entry, self._records)
            if entries.opens(entry) == codes.FUNCTION_BLOCK:
                self._body_entries[numbering.bodies[len(self._body_entries)]] = entry
                entry = entries.after(entry)
                continue
            if blocks[-1] == codes.MODULE_BLOCK and is_global(code):
                _require(numbering.value_count == len(self._global_entries))
                self._global_entries.append(entry)
            _require(
                blocks[-1] != codes.MODULE_BLOCK or code != codes.MODULE_COMDAT or not self._global_entries
            )
            if code >= 0:
                numbering.note(blocks[-1], code, self._records)
            _follow(blocks, code, self._records)
            entry += 1

    def _write_body(self, function: i64) -> None:
        numbering, start = self._numbering, self._body_entries[function]
        self._next = numbering.value_count + numbering.member_count(numbering.global_types[function]) - 1
        blocks = [NONE]
        for entry in range(start, self._entries.after(start)):
            self._write(entry, blocks)

    def _write(self, entry: i64, blocks: list[int]) -> None:
        records, block = self._records, blocks[-1]
        code, abbreviation = self._entries.load(entry, records), self._entries.abbreviation(entry)
        _follow(blocks, code, records)
        if code >= 0:
            self._change(block, code)
            if not self._writer.suits(abbreviation, records):
                abbreviation = UNABBREVIATED_ID
        self._writer.entry(code, abbreviation, records)

    def _change(self, block: i64, code: i64) -> None:
        if block == codes.FUNCTION_BLOCK:
            self._change_instruction(code)
            self._next += i64(
                codes.is_instruction(code) and self._numbering.defines_value(code, self._records)
            )
        elif block == codes.CONSTANTS_BLOCK and code != codes.CONSTANT_SET_TYPE:
            for position in part_positions(self._records, code):
                self._absolute(position, 0)
            self._next += 1
        elif block == codes.METADATA_BLOCK and code == codes.METADATA_VALUE:
            self._absolute(1, 0)
        elif block == codes.METADATA_BLOCK and code == codes.METADATA_GLOBAL_ATTACHMENT:
            self._absolute(0, 0)

    def _change_global(self, code: i64) -> None:
        positions, bias = _GLOBALS[code]
        for position in positions:
            self._absolute(position, bias)

    def _change_instruction(self, code: i64) -> None:
        if code == codes.CALL or code == codes.INVOKE:
            self._change_call(signature_position(code, self._records))
        elif code == codes.PHI:
            for position in range(1, self._records.count - 1, 2):
                self._signed(position)
        else:
            _require(code in _INSTRUCTIONS)
            leading, _, repeated = _INSTRUCTIONS[code].partition(b"|")
            position = self._change_operands(leading, 0)
            while repeated and position < self._records.count:
                position = self._change_operands(repeated, position)

    def _change_operands(self, kinds: bytes, position: i64) -> i64:
        for kind in kinds:
            if kind == ord("a"):
                self._absolute(position, 0)
            elif kind != ord("n") and self._relative(position) and kind == ord("t"):
                position += 1
            position += 1
        return position

    def _change_call(self, position: i64) -> None:
        numbering = self._numbering
        signature = self._records.at(position)
        position = self._change_operands(b"t", position + 1)
        for index in range(1, numbering.member_count(signature)):
            kind = numbering.kind(numbering.member(signature, index))
            if kind != codes.TYPE_METADATA and kind != codes.TYPE_LABEL:
                self._relative(position)
            position += 1
        while position < self._records.count:
            position = self._change_operands(b"t", position)

    def _renumbered(self, number: i64) -> i64:
        return self._new[number] if 0 <= number < len(self._new) else number

    def _absolute(self, position: i64, bias: i64) -> None:
        if position < self._records.count:
            operands = self._records.operands
            operands[position] = self._renumbered(operands[position] - bias) + bias

    def _relative(self, position: i64) -> bool:
        """Return whether the value is yet to be defined."""
        if position >= self._records.count:
            return False
        operands = self._records.operands
        _require(operands[position] != _METADATA_OPERAND)
        number = (self._next - (operands[position] & _MASK)) & _MASK
        if number < len(self._new):
            operands[position] = self._next - self._new[number]
        return number >= self._next

    def _signed(self, position: i64) -> None:
        operands = self._records.operands
        number = (self._next - (codes.signed(operands[position]) & _MASK)) & _MASK
        if number < len(self._new):
            operands[position] = (self._next - self._new[number]) << 1


def _follow(blocks: list[int], code: i64, records: Records) -> None:
    if code == SUB_BLOCK:
        blocks.append(records.at(0))
    elif code == END_BLOCK:
        blocks.pop()


def _require(condition: bool) -> None:
    if not condition:
        raise unsupported("moving the functions of this module")
