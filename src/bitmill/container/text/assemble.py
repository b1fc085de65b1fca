"""Write a text's records as bitcode."""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.bitstream import DEFINITION
from bitmill.container.magic import MAGIC
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.container.rewrite.writer import Writer
from bitmill.container.text.cursor import Cursor
from bitmill.container.text.module import ParsedModule
from bitmill.stream.buffer import PADDING
from bitmill.support.tables import table_of

_ID_WIDTH: Final = 3
_PRODUCER: Final = b"bitmill"
_EPOCH: Final = 0
_NAMES_RECORD: Final = 1


def assemble(text: bytes) -> bytes:
    """Return the bitcode of a text. Only the reader finds all that can be wrong with it."""
    module = ParsedModule(text + PADDING)
    module.parse()
    writer, cursor = Writer(MAGIC), Cursor(module.context)
    _write_identification(writer)
    writer.enter(codes.MODULE_BLOCK, _ID_WIDTH)
    cursor.open(module.header, codes.MODULE_BLOCK)
    _copy(cursor, writer)
    for symbol in module.symbols.all:
        if symbol.body is not None:
            writer.enter(codes.FUNCTION_BLOCK, _ID_WIDTH)
            cursor.open_body(symbol.body)
            _copy(cursor, writer)
            writer.leave()
    writer.leave()
    _write_names(writer, module.symbols.string_table())
    return writer.finish()


def _copy(cursor: Cursor, writer: Writer) -> None:
    """Write the content of a block."""
    depth: i64 = 0
    while (code := cursor.next()) != END_BLOCK or depth:
        if code == SUB_BLOCK:
            writer.enter(cursor.block, _ID_WIDTH)
        else:
            writer.entry(code, form.UNABBREVIATED_ID, cursor)
        depth += i64(code == SUB_BLOCK) - i64(code == END_BLOCK)


def _write_identification(writer: Writer) -> None:
    records = Records()
    writer.enter(codes.IDENTIFICATION_BLOCK, _ID_WIDTH)
    records.set_text(0, _PRODUCER)
    writer.entry(codes.IDENTIFICATION_PRODUCER, form.UNABBREVIATED_ID, records)
    records.operands[0], records.count = _EPOCH, 1
    writer.entry(codes.IDENTIFICATION_EPOCH, form.UNABBREVIATED_ID, records)
    writer.leave()


def _write_names(writer: Writer, names: bytes) -> None:
    """A blob needs an abbreviation."""
    records = Records()
    writer.enter(codes.STRING_TABLE_BLOCK, _ID_WIDTH)
    records.operands, records.count = table_of([form.LITERAL, _NAMES_RECORD, form.BLOB, 0]), 4
    writer.entry(DEFINITION, form.DEFINE_ID, records)
    records.count, records.blob = 0, names
    writer.entry(_NAMES_RECORD, form.FIRST_DEFINED_ID, records)
    writer.leave()
