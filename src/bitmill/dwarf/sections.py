"""The debug sections of an image, and the tables in them that entries point to: strings, addresses and lists.

An object in DWARF 5 reaches those tables by index, which spares most relocations. Any other output points straight at
them: a linked one has no relocations to spare, and more tools read it that way.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.codegen.debug.description import RANGE_FIELDS, Description
from bitmill.dwarf import format as dw
from bitmill.elf import format as elf
from bitmill.elf.image import Image
from bitmill.elf.sections import RELOCATION_FIELDS, Section, SectionKind
from bitmill.support.leb128 import write_unsigned
from bitmill.support.tables import NONE, Stack

TABLE_HEADER_SIZE: Final = 8  # of the string offsets, and of the addresses
LISTS_HEADER_SIZE: Final = 12
FIRST_INLINE: Final = -2  # less its bytes: a string so short that a relocation for it would cost more

_LONGEST_INLINE: Final = 7
_LONGEST_OLD_EXPRESSION: Final = 0xFFFF


@final
class Sections:
    """Makes each section when it is first needed."""

    def __init__(self, image: Image, version: i64, is_object: bool, stays_object: bool) -> None:
        self.image: Final = image
        self.version: Final = version
        self.is_object: Final = is_object
        self.is_indexed: Final = stays_object and version >= 5
        self.offset_kind: Final[i64] = image.machine.absolute[dw.OFFSET_SIZE]
        texts = SectionKind(b".debug_str", elf.SHT_PROGBITS, elf.SHF_MERGE | elf.SHF_STRINGS, 1)
        self.strings: Final = image.section(texts)
        self.string_offsets: Final = self._table(b".debug_str_offsets", 0)
        self.addresses: Final = self._table(b".debug_addr", dw.ADDRESS_SIZE)

    def named(self, name: bytes) -> Section:
        """Return a debug section."""
        return self.image.section(self.image.kind(name, elf.SHT_PROGBITS, 0))

    def add_string(self, text: bytes) -> i64:
        """Add a string, and return its index or its offset. One that goes in each entry is returned as a number."""
        data, table = self.strings.data, self.string_offsets
        if table is None and len(text) <= _LONGEST_INLINE:
            return FIRST_INLINE - i64(int.from_bytes(text, "little"))
        offset: i64 = len(data)
        data.write(text)
        data.append(0)
        if table is None:
            return offset
        self.put_offset(table, self.strings, offset)
        return (len(table.data) - TABLE_HEADER_SIZE) // dw.OFFSET_SIZE - 1

    def add_address(self, symbol: i64, offset: i64) -> i64:
        """Add an address to their table, and return its index."""
        table = self.addresses
        assert table is not None
        self.put_address(table, symbol, offset)
        return (len(table.data) - TABLE_HEADER_SIZE) // dw.ADDRESS_SIZE - 1

    def put_offset(self, section: Section, target: Section, offset: i64) -> None:
        """Append an offset in another debug section."""
        if self.is_object:
            section.relocate(len(section.data), self.offset_kind, target.symbol, offset)
        elf.put32(section.data, 0 if self.is_object else offset)

    def put_address(self, section: Section, symbol: i64, offset: i64) -> None:
        """Append an address."""
        section.relocate(len(section.data), self.image.machine.pointer, symbol, offset)
        elf.put64(section.data, 0)

    def finish(self) -> None:
        """Give the tables their lengths."""
        for table in (self.string_offsets, self.addresses):
            if table is not None:
                close_unit(table, 0)

    def _table(self, name: bytes, address_size: i64) -> Section | None:
        if not self.is_indexed:
            return None
        table = self.named(name)
        put_header(table.data, self.version)
        elf.put16(table.data, address_size)
        return table


def put_header(out: BytesWriter, version: i64) -> None:
    """Start a unit of any section: room for its length, and its version."""
    elf.put32(out, 0)
    elf.put16(out, version)


def close_unit(section: Section, start: i64) -> None:
    """Give the unit that ends a section its length."""
    section.require_room(0)
    section.patch(start, dw.OFFSET_SIZE, section.size() - start - dw.OFFSET_SIZE)


@final
class Base:
    """The address that the offsets of a list count from."""

    def __init__(self, symbol: i64, offset: i64, index: i64) -> None:
        self.symbol: Final = symbol
        self.offset: Final = offset
        self.index: Final = index  # in the table of addresses, if there is one
        self.distance: i64 = NONE  # from its unit's base, if lists are to count from that


@final
class Lists:
    """All the location lists, or all the range lists."""

    def __init__(self, sections: Sections, has_locations: bool) -> None:
        is_new = sections.version >= 5
        if has_locations:
            name = b".debug_loclists" if is_new else b".debug_loc"
        else:
            name = b".debug_rnglists" if is_new else b".debug_ranges"
        self.section: Final = sections.named(name)
        self.form: Final[i64] = (
            (dw.FORM_LOCLISTX if has_locations else dw.FORM_RNGLISTX)
            if sections.is_indexed
            else dw.FORM_SEC_OFFSET
        )
        self._sections: Final = sections
        self._has_locations: Final = has_locations
        self._is_new: Final = is_new
        self._starts: Final = Stack()
        if is_new and not sections.is_indexed:
            self._put_header()

    def begin(self) -> i64:
        """Start a list, and return its index or its offset."""
        if not self._sections.is_indexed:
            return len(self.section.data)
        self._starts.push(len(self.section.data))
        return self._starts.size - 1

    def put_base(self, base: Base) -> None:
        """Say what the ranges that follow count from."""
        out = self.section.data
        if base.index != NONE:
            out.append(dw.LE_BASE_ADDRESSX)
            write_unsigned(out, base.index)
            return
        if self._is_new:
            out.append(u8(dw.LLE_BASE_ADDRESS if self._has_locations else dw.RLE_BASE_ADDRESS))
        else:
            elf.put64(out, -1)
        self._sections.put_address(self.section, base.symbol, base.offset)

    def put_range(self, start: i64, end: i64) -> None:
        """Add a range, which is not empty."""
        out = self.section.data
        if self._is_new:
            out.append(dw.LE_OFFSET_PAIR)
            write_unsigned(out, start)
            write_unsigned(out, end)
        else:
            elf.put64(out, start)
            elf.put64(out, end)

    def end(self) -> None:
        """End the list."""
        if self._is_new:
            self.section.data.append(dw.LE_END_OF_LIST)
        else:
            self.put_range(0, 0)

    def add(self, base: Base, function: Description, first: i64, end: i64) -> i64:
        """Add a list for a stretch of a description's ranges, and return its index or its offset."""
        ranges, reference = function.ranges, self.begin()
        distance = max(base.distance, 0)
        if base.distance == NONE:
            self.put_base(base)
        for index in range(first, end, RANGE_FIELDS):
            size = ranges[index + 3] - ranges[index + 2]
            if ranges[index] >= ranges[index + 1] or size > _LONGEST_OLD_EXPRESSION:
                continue
            self.put_range(distance + ranges[index], distance + ranges[index + 1])
            if self._has_locations:
                self._put_expression(function, ranges[index + 2], ranges[index + 3])
        self.end()
        return reference

    def _put_expression(self, function: Description, start: i64, end: i64) -> None:
        out, addresses = self.section.data, function.addresses
        if self._is_new:
            write_unsigned(out, end - start)
        else:
            elf.put16(out, end - start)
        for index in range(function.first_address(start), function.first_address(end), 2):
            place = len(out) + addresses[index] - start
            self.section.relocate(place, self._sections.image.machine.pointer, addresses[index + 1], 0)
        copy_bytes(out, function.expressions, start, end)

    def finish(self) -> None:
        """Complete the section. The offsets of indexed lists go before them."""
        section = self.section
        if self._sections.is_indexed:
            lists = section.data.getvalue()
            section.clear()
            self._put_header()
            for index in range(self._starts.size):
                elf.put32(section.data, dw.OFFSET_SIZE * self._starts.size + self._starts[index])
            for index in range(i64(0), len(section.relocations), RELOCATION_FIELDS):
                section.relocations[index] += len(section.data)
            section.data.write(lists)
        if self._is_new:
            close_unit(section, 0)

    def _put_header(self) -> None:
        put_header(self.section.data, self._sections.version)
        elf.put16(self.section.data, dw.ADDRESS_SIZE)
        elf.put32(self.section.data, self._starts.size)


def copy_bytes(out: BytesWriter, data: bytes, start: i64, end: i64) -> None:
    """Append a few bytes, without making an object of them."""
    for index in range(start, end):
        out.append(u8(data[index]))
