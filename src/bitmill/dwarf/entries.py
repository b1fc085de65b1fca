"""The tree of debugging information entries, and its encoding as `.debug_info` and `.debug_abbrev`.

An entry gets its place in the tree when it is first referred to, and its attributes at any later time, all at once.
They are encoded as they are given. Its abbreviation is a path in a trie, which takes one step for each attribute.
"""

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from mypy_extensions import i64, u8

from bitmill.dwarf import format as dw
from bitmill.dwarf.sections import FIRST_INLINE, Lists, Sections, close_unit, copy_bytes, put_header
from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.support.leb128 import write_signed, write_unsigned
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NONE, Stack, filled

# An entry is known by where its fields start.
_FIELDS: Final = 6
_SHAPE: Final = 0  # its node in the trie; NONE until it has been described
_BYTES: Final = 1  # where its attributes are, above their size
_PARENT: Final = 2
_LAST_CHILD: Final = 3
_NEXT: Final = 4  # siblings form a ring
_UNIT: Final = 5  # its unit's root. Once the tree is laid out, its offset in that unit

_SIZE_BITS: Final = 31
_SIZE_MASK: Final = (1 << _SIZE_BITS) - 1
_FORM_BITS: Final = 8
# An entry, an offset in its attributes, a kind, a symbol, an addend and its root.
_RELOCATION_FIELDS: Final = 6
# An entry, an offset in its attributes, another entry, and the roots of that and the first.
_FAR_FIELDS: Final = 5
_SHORT_INDEXES: Final = 1 << 16


@final
class Entries:
    """All the units' entries. One at a time is *open*, and takes attributes."""

    def __init__(self, sections: Sections) -> None:
        self.out: Final = BytesWriter()  # the attributes
        self._sections: Final = sections
        self._table: Final = Stack()
        self._trie: Final = PairTable()
        # Pairs of a parent in the trie and an attribute with its form, or a tag.
        self._shapes: Final = Stack()
        self._references: Final = Stack()  # pairs of a place in `out` and an entry of the same unit
        self._far_references: Final = Stack()
        self._relocations: Final = Stack()
        self._open: i64 = NONE
        self._shape: i64 = NONE
        self._start: i64 = 0
        self._codes = filled(0, 0)  # by shape, plus one if there are children: the abbreviation
        self._code_count: i64 = 0

    # The tree

    def add(self, parent: i64) -> i64:
        """Add an entry after the other children of one, or with NONE, the root of a unit."""
        table, entry = self._table, self._table.size
        table.push_pair(NONE, 0)
        table.push_pair(parent, NONE)
        table.push_pair(entry, entry)
        if parent != NONE:
            fields = table.items
            last = fields[parent + _LAST_CHILD]
            if last != NONE:
                fields[entry + _NEXT], fields[last + _NEXT] = fields[last + _NEXT], entry
            fields[parent + _LAST_CHILD], fields[entry + _UNIT] = entry, fields[parent + _UNIT]
        return entry

    def parent(self, entry: i64) -> i64:
        """Return the entry that one is a child of."""
        return self._table.items[entry + _PARENT]

    def root(self, entry: i64) -> i64:
        """Return the entry of the unit that one is in."""
        return self._table.items[entry + _UNIT]

    # Attributes

    def open(self, entry: i64, tag: i64) -> None:
        """Start on an entry's attributes."""
        self._open, self._start, self._shape = entry, len(self.out), NONE
        self._step(tag)

    def close(self) -> None:
        """End them."""
        fields = self._table.items
        fields[self._open + _SHAPE] = self._shape
        fields[self._open + _BYTES] = self._start << _SIZE_BITS | len(self.out) - self._start

    def attribute(self, name: i64, form: i64) -> None:
        """Add an attribute, whose value the caller writes."""
        self._step(name << _FORM_BITS | form)

    def flag(self, name: i64, condition: i64) -> None:
        """Add a flag, unless the condition is 0."""
        if condition:
            self.attribute(name, dw.FORM_FLAG_PRESENT)

    def unsigned(self, name: i64, number: i64) -> None:
        """Add a number of 64 bits."""
        self.attribute(name, dw.FORM_UDATA if number >= 0 else dw.FORM_DATA8)
        if number >= 0:
            write_unsigned(self.out, number)
        else:
            write_i64_le(self.out, number)

    def nonzero(self, name: i64, number: i64) -> None:
        """Add a number, unless it is 0."""
        if number:
            self.unsigned(name, number)

    def signed(self, name: i64, number: i64) -> None:
        """Add a signed number."""
        self.attribute(name, dw.FORM_SDATA)
        write_signed(self.out, number)

    def block(self, name: i64, form: i64, data: bytes, start: i64, end: i64) -> None:
        """Add some bytes, as a block or as an expression."""
        self.attribute(name, form)
        write_unsigned(self.out, end - start)
        copy_bytes(self.out, data, start, end)

    def string(self, name: i64, string: i64) -> None:
        """Add what `Sections.add_string` returned."""
        if string <= FIRST_INLINE:
            self.attribute(name, dw.FORM_STRING)
            letters = FIRST_INLINE - string
            while letters & 0xFF:
                self.out.append(u8(letters & 0xFF))
                letters >>= 8
            self.out.append(0)
        elif not self._sections.is_indexed:
            self.attribute(name, dw.FORM_STRP)
            self._put_offset(self._sections.strings, string)
        elif string < _SHORT_INDEXES:
            self.attribute(name, dw.FORM_STRX2)
            elf.put16(self.out, string)
        else:
            self.attribute(name, dw.FORM_STRX)
            write_unsigned(self.out, string)

    def text(self, name: i64, text: bytes) -> None:
        """Add a string in the entry itself, unless it is empty."""
        if len(text):
            self.attribute(name, dw.FORM_STRING)
            self.out.write(text.partition(b"\0")[0] + b"\0")

    def reference(self, name: i64, entry: i64) -> None:
        """Add a reference to an entry, unless that is NONE."""
        if entry == NONE:
            return
        if self.root(entry) == self.root(self._open):
            self.attribute(name, dw.FORM_REF4)
            self._references.push_pair(len(self.out), entry)
        else:
            self.attribute(name, dw.FORM_REF_ADDR)
            self._far_references.push_pair(self._open, len(self.out) - self._start)
            self._far_references.push_pair(entry, self.root(entry))
            self._far_references.push(self.root(self._open))
        elf.put32(self.out, 0)

    def offset(self, name: i64, section: Section, offset: i64) -> None:
        """Add an offset in another debug section."""
        self.attribute(name, dw.FORM_SEC_OFFSET)
        self._put_offset(section, offset)

    def in_list(self, name: i64, lists: Lists, reference: i64) -> None:
        """Add what `Lists.begin` returned."""
        if lists.form == dw.FORM_SEC_OFFSET:
            self.offset(name, lists.section, reference)
        else:
            self.attribute(name, lists.form)
            write_unsigned(self.out, reference)

    def address(self, name: i64, symbol: i64, offset: i64, index: i64 = NONE) -> None:
        """Add an address, which may have its index already."""
        if self._sections.is_indexed:
            self.attribute(name, dw.FORM_ADDRX)
            write_unsigned(self.out, index if index != NONE else self._sections.add_address(symbol, offset))
        else:
            self.plain_address(name, symbol, offset)

    def plain_address(self, name: i64, symbol: i64, offset: i64) -> None:
        """Add an address in the entry itself. Without a symbol it is 0."""
        self.attribute(name, dw.FORM_ADDR)
        if symbol != NONE:
            self.relocate(0, self._sections.image.machine.pointer, symbol, offset)
        elf.put64(self.out, 0)

    def relocate(self, ahead: i64, kind: i64, symbol: i64, addend: i64) -> None:
        """Have the linker fill in a field of the open entry, some bytes ahead of what has been written."""
        self._relocations.push_pair(self._open, len(self.out) - self._start + ahead)
        self._relocations.push_pair(kind, symbol)
        self._relocations.push_pair(addend, self.root(self._open))

    def _put_offset(self, section: Section, offset: i64) -> None:
        if self._sections.is_object:
            self.relocate(0, self._sections.offset_kind, section.symbol, offset)
        elf.put32(self.out, 0 if self._sections.is_object else offset)

    def _step(self, label: i64) -> None:
        shape = self._trie.get(self._shape, label)
        if shape == NONE:
            shape = self._shapes.size
            self._shapes.push_pair(self._shape, label)
            self._trie.put(self._shape, label, shape)
        self._shape = shape

    # Encoding

    def write(self, roots: Stack) -> None:
        """Write the units."""
        sections = self._sections
        info, abbreviations = sections.named(b".debug_info"), sections.named(b".debug_abbrev")
        header_size: i64 = 12 if sections.version >= 5 else 11
        self._codes = filled(0, self._shapes.size)
        starts = PairTable()
        size: i64 = 0
        for index in range(roots.size):
            starts.put(roots[index], 0, size)
            size += self._lay_out(roots[index], header_size, abbreviations.data)
        abbreviations.data.append(0)
        info.require_room(size)
        attributes = self._resolved()
        for index in range(roots.size):
            self._write_header(info, abbreviations)
            self._write_unit(roots[index], attributes, info.data)
            close_unit(info, starts.get(roots[index], 0))
        self._relocate(info, starts)

    def _lay_out(self, root: i64, offset: i64, abbreviations: BytesWriter) -> i64:
        """Give a unit's entries their offsets, and abbreviations in place of their shapes. Return its size."""
        fields, entry = self._table.items, root
        while entry != NONE:
            has_children = fields[entry + _LAST_CHILD] != NONE
            code = self._codes[fields[entry + _SHAPE] + i64(has_children)]
            if code == 0:
                code = self._abbreviate(fields[entry + _SHAPE], has_children, abbreviations)
            fields[entry + _SHAPE], fields[entry + _UNIT] = code, offset
            offset += _code_size(code) + (fields[entry + _BYTES] & _SIZE_MASK)
            if has_children:
                entry = fields[fields[entry + _LAST_CHILD] + _NEXT]
                continue
            while entry != root and fields[fields[entry + _PARENT] + _LAST_CHILD] == entry:
                entry = fields[entry + _PARENT]
                offset += 1
            entry = fields[entry + _NEXT] if entry != root else i64(NONE)
        return offset

    def _abbreviate(self, shape: i64, has_children: bool, out: BytesWriter) -> i64:
        assert shape != NONE
        self._code_count += 1
        self._codes[shape + i64(has_children)] = self._code_count
        labels = Stack()
        while shape != NONE:
            labels.push(self._shapes[shape + 1])
            shape = self._shapes[shape]
        write_unsigned(out, self._code_count)
        write_unsigned(out, labels.pop())
        out.append(u8(1 if has_children else 0))
        while labels.size:
            label = labels.pop()
            write_unsigned(out, label >> _FORM_BITS)
            out.append(u8(label & 0xFF))
        elf.put16(out, 0)
        return self._code_count

    def _resolved(self) -> bytes:
        out, references, fields = self.out, self._references.items, self._table.items
        for index in range(0, self._references.size, 2):
            place, offset = references[index], fields[references[index + 1] + _UNIT]
            while offset:
                out[place] = u8(offset & 0xFF)
                place, offset = place + 1, offset >> 8
        write_i64_le(out, 0)  # they are copied by whole words
        return out.getvalue()

    def _write_header(self, info: Section, abbreviations: Section) -> None:
        sections = self._sections
        put_header(info.data, sections.version)
        if sections.version >= 5:
            info.data.append(dw.UT_COMPILE)
            info.data.append(dw.ADDRESS_SIZE)
        sections.put_offset(info, abbreviations, 0)
        if sections.version < 5:
            info.data.append(dw.ADDRESS_SIZE)

    def _write_unit(self, root: i64, attributes: bytes, out: BytesWriter) -> None:
        fields, entry = self._table.items, root
        while entry != NONE:
            write_unsigned(out, fields[entry + _SHAPE])
            start, size = fields[entry + _BYTES] >> _SIZE_BITS, fields[entry + _BYTES] & _SIZE_MASK
            end = len(out) + size
            for position in range(start, start + size, elf.WORD_SIZE):
                write_i64_le(out, read_i64_le(attributes, position))
            out.truncate(end)
            if fields[entry + _LAST_CHILD] != NONE:
                entry = fields[fields[entry + _LAST_CHILD] + _NEXT]
                continue
            while entry != root and fields[fields[entry + _PARENT] + _LAST_CHILD] == entry:
                entry = fields[entry + _PARENT]
                out.append(0)
            entry = fields[entry + _NEXT] if entry != root else i64(NONE)

    def _relocate(self, info: Section, starts: PairTable) -> None:
        table = self._relocations.items
        for index in range(0, self._relocations.size, _RELOCATION_FIELDS):
            place = starts.get(table[index + 5], 0) + self._attributes_of(table[index]) + table[index + 1]
            info.relocate(place, table[index + 2], table[index + 3], table[index + 4])
        table = self._far_references.items
        for index in range(0, self._far_references.size, _FAR_FIELDS):
            place = starts.get(table[index + 4], 0) + self._attributes_of(table[index]) + table[index + 1]
            offset = starts.get(table[index + 3], 0) + self._table[table[index + 2] + _UNIT]
            if self._sections.is_object:
                info.relocate(place, self._sections.offset_kind, info.symbol, offset)
            else:
                info.patch(place, dw.OFFSET_SIZE, offset)

    def _attributes_of(self, entry: i64) -> i64:
        return self._table[entry + _UNIT] + _code_size(self._table[entry + _SHAPE])


def _code_size(code: i64) -> i64:
    size: i64 = 1
    while code >> 7 * size:
        size += 1
    return size
