"""One unit's line table: its files, and a sequence of rows for each function."""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64, u8

from bitmill.codegen.debug.description import (
    COLUMN_SHIFT,
    DISCRIMINATOR_SHIFT,
    ENDS_PROLOGUE,
    IS_STATEMENT,
    ROW_FIELDS,
)
from bitmill.dwarf import format as dw
from bitmill.dwarf.sections import Base, Sections, close_unit, put_header
from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.ir import debug_nodes as di
from bitmill.ir.metadata import Metadata
from bitmill.support.leb128 import write_signed, write_unsigned
from bitmill.support.tables import Stack

_LINE_BASE: Final = -5
_LINE_RANGE: Final = 14
_OPCODE_BASE: Final = 13
_OPERAND_COUNTS: Final = b"\0\1\1\1\1\0\0\0\1\0\0\1"  # of the standard opcodes
_LAST_OPCODE: Final = 255
_CONSTANT_ADVANCE: Final = (_LAST_OPCODE - _OPCODE_BASE) // _LINE_RANGE
_LINE_MASK: Final = (1 << 32) - 1
_MD5_DIGITS: Final = 32
_HEX_DIGITS: Final = b"0123456789abcdefABCDEF"


@final
class LineTable:
    """Files are numbered from 1 in both versions. DWARF 5 has the unit's own as file 0 too."""

    def __init__(self, nodes: Metadata, file: i64, instruction_size: i64) -> None:
        self._instruction_size: Final = instruction_size
        self._program: Final = BytesWriter()
        self._starts: Final = Stack()  # of the sequences: a place in the program, a symbol and an offset
        self._directories: Final[dict[bytes, int]] = {_path(nodes, file, di.FILE_DIRECTORY): 0}
        self._numbers: Final[dict[tuple[int, bytes], int]] = {}  # by directory and name
        self._checksums: Final[list[bytes]] = []
        self.file_number(nodes, file)

    def file_number(self, nodes: Metadata, file: i64) -> i64:
        """Return the number of a FILE, which is added if it is new."""
        directory, name = (
            _path(nodes, file, di.FILE_DIRECTORY),
            _path(nodes, file, di.FILE_NAME) or b"<unknown>",
        )
        if not directory:
            directory, _, last = name.rpartition(b"/")
            name = last if directory and last else name
            directory = directory if last else b""
        key = (self._directories.setdefault(directory, len(self._directories)) if directory else 0, name)
        number = self._numbers.get(key)
        if number is None:
            number = self._numbers[key] = len(self._numbers) + 1
            self._checksums.append(_checksum(nodes, file))
        return number

    def add_sequence(self, base: Base, rows: vec[i64], size: i64) -> None:
        """Add a function's rows, whose files have been replaced by their numbers."""
        out, unit = self._program, self._instruction_size
        _extended(out, dw.LNE_SET_ADDRESS, dw.ADDRESS_SIZE)
        self._starts.push(len(out))
        self._starts.push_pair(base.symbol, base.offset)
        elf.put64(out, 0)
        address, file, line, column = i64(0), i64(1), i64(1), i64(IS_STATEMENT)
        for row in range(i64(0), len(rows), ROW_FIELDS):
            if rows[row] >= size:
                break
            if rows[row + 1] != file:
                file = rows[row + 1]
                out.append(dw.LNS_SET_FILE)
                write_unsigned(out, file)
            _set_column(out, column, rows[row + 3])
            if discriminator := rows[row + 2] >> DISCRIMINATOR_SHIFT:
                _set_discriminator(out, discriminator)
            distance = rows[row] - address if unit == 1 else (rows[row] - address) // unit
            _advance(out, distance, (rows[row + 2] & _LINE_MASK) - line)
            address, line, column = address + distance * unit, rows[row + 2] & _LINE_MASK, rows[row + 3]
        out.append(dw.LNS_ADVANCE_PC)
        write_unsigned(out, (size - address) // unit)
        _extended(out, dw.LNE_END_SEQUENCE, 0)

    def write(self, sections: Sections, section: Section) -> None:
        """Append the table to its section."""
        out, start = section.data, section.size()
        put_header(out, sections.version)
        if sections.version >= 5:
            elf.put16(out, dw.ADDRESS_SIZE)
        length = section.size()
        elf.put32(out, 0)
        out.write(bytes([self._instruction_size, 1, 1, _LINE_BASE & 0xFF, _LINE_RANGE, _OPCODE_BASE]))
        out.write(_OPERAND_COUNTS)
        if sections.version >= 5:
            self._write_files(out)
        else:
            self._write_old_files(out)
        close_unit(section, length)
        for index in range(0, self._starts.size, 3):
            place, symbol = section.size() + self._starts[index], self._starts[index + 1]
            section.relocate(place, sections.image.machine.pointer, symbol, self._starts[index + 2])
        out.write(self._program.getvalue())
        close_unit(section, start)

    def _write_files(self, out: BytesWriter) -> None:
        out.write(bytes([1, dw.LNCT_PATH, dw.FORM_STRING]))
        write_unsigned(out, len(self._directories))
        for directory in self._directories:
            out.write(directory + b"\0")
        has_checksums = all(self._checksums)
        out.write(
            bytes([2 + has_checksums, dw.LNCT_PATH, dw.FORM_STRING, dw.LNCT_DIRECTORY_INDEX, dw.FORM_UDATA])
        )
        if has_checksums:
            out.write(bytes([dw.LNCT_MD5, dw.FORM_DATA16]))
        files = list(self._numbers)
        write_unsigned(out, len(files) + 1)
        for number in [0, *range(len(files))]:
            out.write(files[number][1] + b"\0")
            write_unsigned(out, files[number][0])
            if has_checksums:
                out.write(self._checksums[number])

    def _write_old_files(self, out: BytesWriter) -> None:
        for directory in list(self._directories)[1:]:
            out.write(directory + b"\0")
        out.append(0)
        for number, name in self._numbers:
            out.write(name + b"\0")
            write_unsigned(out, number)
            elf.put16(out, 0)  # no time and no size
        out.append(0)


def _path(nodes: Metadata, file: i64, field: i64) -> bytes:
    return nodes.string(file, field).partition(b"\0")[0] if nodes.kind(file) == di.FILE else b""


def _checksum(nodes: Metadata, file: i64) -> bytes:
    digits = nodes.string(file, di.FILE_CHECKSUM)
    is_md5 = nodes.field(file, di.FILE_CHECKSUM_KIND) == di.MD5_CHECKSUM and len(digits) == _MD5_DIGITS
    return bytes.fromhex(digits.decode()) if is_md5 and not digits.strip(_HEX_DIGITS) else b""


def _extended(out: BytesWriter, opcode: i64, size: i64) -> None:
    out.append(0)
    out.append(u8(size + 1))
    out.append(u8(opcode))


def _set_column(out: BytesWriter, old: i64, new: i64) -> None:
    if (old ^ new) >> COLUMN_SHIFT:
        out.append(dw.LNS_SET_COLUMN)
        write_unsigned(out, new >> COLUMN_SHIFT)
    if (old ^ new) & IS_STATEMENT:
        out.append(dw.LNS_NEGATE_STMT)
    if new & ENDS_PROLOGUE:
        out.append(dw.LNS_SET_PROLOGUE_END)


def _set_discriminator(out: BytesWriter, discriminator: i64) -> None:
    size: i64 = 1
    while discriminator >> 7 * size:
        size += 1
    _extended(out, dw.LNE_SET_DISCRIMINATOR, size)
    write_unsigned(out, discriminator)


def _advance(out: BytesWriter, instructions: i64, lines: i64) -> None:
    """Add a row, by a special opcode and whatever that needs before it."""
    if not _LINE_BASE <= lines < _LINE_BASE + _LINE_RANGE:
        out.append(dw.LNS_ADVANCE_LINE)
        write_signed(out, lines)
        lines = 0
    opcode = _OPCODE_BASE + lines - _LINE_BASE + _LINE_RANGE * instructions
    if opcode - _LINE_RANGE * _CONSTANT_ADVANCE > _LAST_OPCODE:
        out.append(dw.LNS_ADVANCE_PC)
        write_unsigned(out, instructions)
        opcode -= _LINE_RANGE * instructions
    elif opcode > _LAST_OPCODE:
        out.append(dw.LNS_CONST_ADD_PC)
        opcode -= _LINE_RANGE * _CONSTANT_ADVANCE
    out.append(u8(opcode))
