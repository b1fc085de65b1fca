"""Decode LLVM's bitstream into records.

Every field is read with one unaligned 64-bit load, which leaves at least 56 good bits after the shift. So the
data ends in PADDING, and the position is compared with the block's end once a record, not once a field.
"""

from typing import Final, final

from librt.strings import read_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes, limits
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.abbreviations import Abbreviation, with_another
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.errors import InvalidInputError
from bitmill.support.tables import NONE

PADDING: Final = b"\0\0\0\0\0\0\0\0"
_GOOD_BITS: Final = 56
DEFINITION: Final = -3  # from `Bitstream.entry`; the operands are the abbreviation's `fields`
_NO_ABBREVIATIONS: Final[list[Abbreviation]] = []


class OverrunError(InvalidInputError):
    """A record continues past the bytes at hand."""


def _overrun() -> OverrunError:
    return OverrunError("a record runs past the end of its block")


@final
@mypyc_attr(acyclic=True)
class Scope:
    """What is in force in one open block."""

    def __init__(self, block: i64, width: i64, end: i64, abbreviations: list[Abbreviation]) -> None:
        self.block = block
        self.width = width  # of abbreviation ids
        self.end = end  # in bits
        self.abbreviations = abbreviations
        self.described: i64 = NONE  # in block info: the block that definitions are for


@final
class Bitstream(Records):
    """A cursor in bitstream bytes."""

    def __init__(self, block_info: dict[int, list[Abbreviation]]) -> None:
        super().__init__()
        self.block_info = block_info  # the abbreviations that each kind of block starts with
        self.data = PADDING
        self.position: i64 = 0  # in bits
        self.scope = Scope(NONE, form.TOP_LEVEL_WIDTH, 0, _NO_ABBREVIATIONS)
        self.outer: list[Scope] = []
        self.abbreviation: i64 = 0  # the id that the latest entry began with

    def start(self, data: bytes, block: i64, width: i64) -> None:
        """Move to the start of a block, given its content and eight more bytes."""
        self.data = data
        self.position = 0
        self.outer = [Scope(NONE, form.TOP_LEVEL_WIDTH, 0, _NO_ABBREVIATIONS)]
        self.scope = new_scope(self.block_info, block, width, 8 * (len(data) - len(PADDING)))

    def next(self) -> i64:
        code = self.entry()
        while code == DEFINITION:
            code = self.entry()
        return code

    def leave(self) -> None:
        self.position = self.scope.end
        self.scope = self.outer.pop()

    def capacity(self) -> i64:
        return 8 * len(self.data) - self.position

    def entry(self) -> i64:
        """Do as `next`, but also stop at the DEFINITION of an abbreviation."""
        chosen = self.fixed(self.scope.width)
        self.abbreviation = chosen
        if chosen >= form.FIRST_DEFINED_ID:
            code = self._abbreviated(chosen - form.FIRST_DEFINED_ID)
        elif chosen == form.UNABBREVIATED_ID:
            code = self._unabbreviated()
        else:
            return self._structure(chosen)
        if self.position > self.scope.end:
            raise _overrun()
        if code < 0:
            raise InvalidInputError("a record's code is out of range")
        return code

    def fixed(self, width: i64) -> i64:
        """Read a field of at most 32 bits."""
        value = self._peek() & ((1 << width) - 1)
        self.position += width
        return value

    def vbr(self, width: i64) -> i64:
        """Read a variable-length field."""
        chunk = self.fixed(width)
        more: i64 = 1 << (width - 1)
        return chunk if chunk < more else self._long_vbr(chunk - more, width)

    def align(self) -> None:
        """Move to the next word boundary."""
        self.position = (self.position + form.WORD_BITS - 1) & -form.WORD_BITS

    def _peek(self) -> i64:
        position = self.position
        if position > self.scope.end:
            raise _overrun()
        return read_i64_le(self.data, position >> 3) >> (position & 7)

    def _long_vbr(self, value: i64, width: i64) -> i64:
        more: i64 = 1 << (width - 1)
        shift = width - 1
        while shift < 64:
            chunk = self.fixed(width)
            payload = chunk & (more - 1)
            if shift + width > 64:  # keep the result a signed 64-bit pattern when interpreted
                sign: i64 = 1 << (63 - shift)
                payload = (payload & (sign - 1)) - (payload & sign)
            value |= payload << shift
            if chunk < more:
                return value
            shift += width - 1
        raise InvalidInputError("a number has more than 64 bits")

    def _length(self, element_bits: i64) -> i64:
        length = self.vbr(form.OPERAND_VBR)
        room = self.scope.end - self.position
        if length < 0 or length > room or length * element_bits > room:
            raise _overrun()
        return length

    def _unabbreviated(self) -> i64:
        code = self.vbr(form.OPERAND_VBR)
        count = self._length(form.OPERAND_VBR)
        self.reserve(count)
        self._read_vbrs(0, count, form.OPERAND_VBR)
        self.count = count
        if self.scope.block == codes.BLOCK_INFO_BLOCK and code == codes.BLOCK_INFO_SELECT:
            self.scope.described = self.at(0)
        return code

    def _abbreviated(self, index: i64) -> i64:
        if index >= len(self.scope.abbreviations) or not self.scope.abbreviations[index].usable:
            raise InvalidInputError("a record uses an abbreviation that is undefined or malformed")
        abbreviation = self.scope.abbreviations[index]
        fields = abbreviation.fields
        count = abbreviation.scalars - 1
        code = self._field(fields[0], fields[1])
        self.reserve(count)
        operands = self.operands
        for field in range(count):
            operands[field] = self._field(fields[2 * field + 2], fields[2 * field + 3])
        self.count = count
        if abbreviation.tail == form.ARRAY:
            self._array(fields[len(fields) - 2], fields[len(fields) - 1])
        elif abbreviation.tail == form.BLOB:
            self._blob()
        return code

    def _field(self, encoding: i64, width: i64) -> i64:
        if encoding == form.FIXED:
            return self.fixed(width)
        if encoding == form.VBR:
            return self.vbr(width) if width != 0 else i64(0)
        if encoding == form.LITERAL:
            return width
        return form.CHAR6_ALPHABET[self.fixed(form.CHAR6_BITS)]

    def _array(self, encoding: i64, width: i64) -> None:
        start = self.count
        end = start + self._length(width)
        self.reserve(end)
        if encoding == form.VBR and width != 0:
            self._read_vbrs(start, end, width)
        else:
            operands = self.operands
            for index in range(start, end):
                operands[index] = self._field(encoding, width)
        self.count = end

    def _read_vbrs(self, start: i64, end: i64, width: i64) -> None:
        """Read operands. Most bits of a module pass through here, so each load serves all that it holds."""
        operands = self.operands
        more: i64 = 1 << (width - 1)
        index = start
        while index < end:
            word = self._peek()
            used: i64 = 0
            whole: i64 = 0  # the bits of the fields that ended in this word
            value: i64 = 0
            shift: i64 = 0
            while used + width <= _GOOD_BITS and index < end:
                value |= (word & (more - 1)) << shift
                shift += width - 1
                used += width
                if not word & more:
                    operands[index] = value
                    index += 1
                    whole, value, shift = used, 0, 0
                word >>= width
            self.position += whole
            if whole == 0:
                operands[index] = self.vbr(width)
                index += 1

    def _blob(self) -> None:
        length = self._length(8)
        self.align()
        start = self.position >> 3
        self.blob = self.data[start : start + length]
        self.position += 8 * length
        self.align()

    def _structure(self, chosen: i64) -> i64:
        if chosen == form.DEFINE_ID:
            self._define()
            return DEFINITION
        if chosen == form.ENTER_ID:
            self._enter()
            return SUB_BLOCK
        self.align()
        if self.position != self.scope.end:
            raise InvalidInputError("a block does not end where its header says")
        self.leave()
        return END_BLOCK

    def _enter(self) -> None:
        self.block = self.vbr(form.BLOCK_ID_VBR)
        width = self.vbr(form.ID_WIDTH_VBR)
        self.align()
        length = self.fixed(form.WORD_BITS) * form.WORD_BITS
        if self.position + length > self.scope.end:
            raise OverrunError("a block runs past the end of the block that holds it")
        if len(self.outer) >= limits.BLOCK_DEPTH:
            raise limits.exceeded("the nesting of blocks", limits.BLOCK_DEPTH)
        self.outer.append(self.scope)
        self.scope = new_scope(self.block_info, self.block, width, self.position + length)

    def _define(self) -> None:
        fields = vec[i64]()
        for _ in range(min(self.vbr(form.FIELD_COUNT_VBR), limits.ABBREVIATION_FIELDS + 1)):
            if self.fixed(1) != 0:
                fields = append(append(fields, form.LITERAL), self.vbr(form.LITERAL_VBR))
                continue
            encoding = self.fixed(form.ENCODING_BITS)
            width = (
                self.vbr(form.FIELD_WIDTH_VBR) if encoding == form.FIXED or encoding == form.VBR else i64(0)
            )
            fields = append(append(fields, encoding if encoding != form.LITERAL else i64(NONE)), width)
        if self.position > self.scope.end:
            raise _overrun()
        define(self.scope, self.block_info, Abbreviation(fields))
        self.count = len(fields)
        self.reserve(self.count)
        for index in range(self.count):
            self.operands[index] = fields[index]


def new_scope(block_info: dict[int, list[Abbreviation]], block: i64, width: i64, end: i64) -> Scope:
    """Return the state at the start of a block."""
    if width < 1 or width > form.WORD_BITS or block < 0:
        raise InvalidInputError("a block's header is malformed")
    if block == codes.BLOCK_INFO_BLOCK:
        block_info.clear()
    return Scope(block, width, end, block_info.get(block, _NO_ABBREVIATIONS))


def define(scope: Scope, block_info: dict[int, list[Abbreviation]], abbreviation: Abbreviation) -> None:
    """Put an abbreviation in force where its definition says."""
    if scope.block != codes.BLOCK_INFO_BLOCK:
        scope.abbreviations = with_another(scope.abbreviations, abbreviation)
    elif scope.described < 0:
        raise InvalidInputError("block info defines an abbreviation for no block")
    else:
        known = block_info.get(scope.described, _NO_ABBREVIATIONS)
        block_info[scope.described] = with_another(known, abbreviation)
