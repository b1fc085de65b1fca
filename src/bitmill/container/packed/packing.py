"""Turn bitcode into a packed file.

Entries go to one of two streams. The core is what compiling needs: a header, and the bodies in chunks. The extras
are the rest, and say how to interleave the two. Their model may look at the core, but never the other way round.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.magic import MAGIC
from bitmill.container.packed import framing
from bitmill.container.packed.compression import Compressor, dictionary_for
from bitmill.container.packed.context_model import ContextModel
from bitmill.container.packed.entries import BODY, NEEDED_STRING, PASS, EntryStream
from bitmill.container.packed.framing import BlockWriter, write_section
from bitmill.container.packed.predictor import (
    SMALLEST_TABLE_BITS,
    Tables,
    bit_length,
    new_tables,
)
from bitmill.container.packed.unpacking import unpack
from bitmill.container.records import END_BLOCK, OMITTED_METADATA, SUB_BLOCK
from bitmill.container.rewrite.needed import HINT, NEEDED, NeededRecords
from bitmill.container.rewrite.numbering import Numbering
from bitmill.container.rewrite.record_list import RecordList, read_entries
from bitmill.container.rewrite.writer import write_entries
from bitmill.errors import VerificationError
from bitmill.support.progress import report

_TABLE_BITS: Final = 16  # small enough to stay in the cache, and to copy for each chunk
# Chunks shrink towards the end, so that little work is left when the last byte lands. In core entries:
_FIRST_CHUNK: Final = 24_000
_LARGEST_CHUNK: Final = 40_000
_SMALLEST_CHUNK: Final = 4_000
_ENTRIES_FOR_REPORT: Final = 1 << 14


def pack(data: bytes) -> bytes:
    """Return the packed form of a bitcode file, having checked that it unpacks."""
    dictionary = dictionary_for(len(data))
    packed = _Packer(read_entries(data), dictionary).run(b"")
    unpacked = unpack(packed, dictionary)
    if unpacked == data:
        return packed
    entries = read_entries(data)
    if unpacked != write_entries(entries):
        raise VerificationError("the packed file does not unpack to its input")
    return _Packer(entries, dictionary).run(data)  # the input has bits that no entry holds


def _section(stream: EntryStream, parameter: i64) -> list[bytes]:
    assert isinstance(stream.channel, Compressor)
    return write_section(parameter, stream.symbols, stream.channel, stream.coder.finish())


@final
class _Packer:
    def __init__(self, entries: RecordList, dictionary: int) -> None:
        self._dictionary = dictionary
        self._entries = entries
        self._needed = NeededRecords(entries)
        self._model = ContextModel(Numbering())
        self._bits = max(SMALLEST_TABLE_BITS, min(bit_length(entries.operand_count), _TABLE_BITS))
        self._extras = self._encoder(new_tables(self._bits))
        self._extras.fields.is_core = False
        self._blocks = BlockWriter()
        self._coded: i64 = 0
        self._omitted: i64 = 0  # pieces that the core has yet to be told of

    def run(self, original: bytes) -> bytes:
        entries = self._entries
        self._extras.channel.string(entries.prefix)
        self._extras.channel.string(entries.suffix)
        header = self._encoder(new_tables(self._bits))
        header.operands[0], header.operands[1], header.count = 0, framing.CORE_REVISION, 2
        header.code(OMITTED_METADATA)
        bodies = self._code_header(header)
        self._blocks.add(framing.HEADER, *_section(header, self._bits))
        self._code_chunks(header, bodies)
        if original:
            literals = Compressor(self._dictionary)
            literals.raw(original, len(original))
            self._blocks.add(framing.ORIGINAL, *write_section(0, 0, literals, b""))
        else:
            self._blocks.add(framing.EXTRAS, *_section(self._extras, self._bits))
        return self._blocks.finish()

    def _encoder(self, tables: Tables) -> EntryStream:
        return EntryStream(tables, None, Compressor(self._dictionary), self._model)

    def _code_header(self, header: EntryStream) -> list[int]:
        """Code all but the first module's bodies, and return the entries that start those."""
        entries, extras = self._entries, self._extras
        bodies: list[int] = []
        modules: i64 = 0
        entry: i64 = 0
        while entry < len(entries.codes):
            modules += int(entries.opens(entry) == codes.MODULE_BLOCK)
            in_module = modules == 1 and extras.current == codes.MODULE_BLOCK and len(extras.blocks) == 1
            if in_module and entries.opens(entry) == codes.FUNCTION_BLOCK:
                bodies.append(entry)
                extras.count, extras.has_blob = 0, False
                extras.code(BODY)
                entry = entries.after(entry)
            else:
                self._code(header, entry)
                entry += 1
        extras.count, extras.has_blob = 0, False
        extras.code(BODY)  # outside any block, it ends the header
        if MAGIC in entries.suffix:  # files were joined: the core must not pass for the whole of the input
            header.operands[0], header.count, header.has_blob = codes.MODULE_BLOCK, 1, False
            header.code(SUB_BLOCK)
        return bodies

    def _code_chunks(self, header: EntryStream, bodies: list[int]) -> None:
        entries = self._entries
        sizes = [self._core_entries(start) for start in bodies]
        left = sum(sizes)
        tables = header.coder.tables
        self._extras.begin_chunk(0, self._extras.module_metadata)
        index = 0
        while index < len(bodies):
            first = index
            room = _FIRST_CHUNK if first == 0 else _LARGEST_CHUNK
            goal = left - max(_SMALLEST_CHUNK, min(room, left // 3))
            chunk = self._encoder(tables.copy(None))
            chunk.begin_chunk(first, header.module_metadata)
            while index < len(bodies) and (index == first or left - sizes[index] // 2 > goal):
                for entry in range(bodies[index], entries.after(bodies[index])):
                    self._code(chunk, entry)
                left -= sizes[index]
                index += 1
            self._blocks.add(framing.CHUNK, *_section(chunk, index - first))
            if first == 0:
                tables = chunk.coder.tables

    def _core_entries(self, start: i64) -> int:
        count: i64 = 0
        for entry in range(start, self._entries.after(start)):
            count += int(self._needed.fates[entry] == NEEDED)
        return count

    def _code(self, core: EntryStream, entry: i64) -> None:
        entries, extras = self._entries, self._extras
        fate = self._needed.fates[entry]
        is_core = fate == NEEDED or fate == HINT
        if extras.current == codes.METADATA_BLOCK:
            self._number_metadata(core, entry, is_core)
        stream = core if is_core else extras
        if is_core:
            extras.code(PASS)
        code = entries.load(entry, stream)
        stream.has_blob = entries.has_blob(entry)
        stream.code(code)
        stream.overflow = None
        if is_core:
            extras.follow_core(code, core)
        if code >= 0:
            extras.abbreviation(entries.abbreviation(entry), code, stream.count)
        if code == SUB_BLOCK or code == END_BLOCK:
            self._omitted = 0
        self._coded += 1
        if self._coded % _ENTRIES_FOR_REPORT == 0:
            report("packing", self._coded, len(entries.codes))

    def _number_metadata(self, core: EntryStream, entry: i64, is_core: bool) -> None:
        """Keep the core's numbering right, though it has only some of a block's metadata."""
        needed = self._needed
        if core.current != codes.METADATA_BLOCK:
            return
        for piece in range(needed.first_piece(entry), needed.first_piece(entry + 1)):
            if is_core:
                self._flush(core)
            elif piece in needed.strings:
                self._flush(core)
                core.set_text(0, needed.strings[piece])
                core.code(NEEDED_STRING)
            else:
                self._omitted += 1
        if self._entries.codes[entry] == END_BLOCK and len(core.blocks) == 2:
            self._flush(core)

    def _flush(self, core: EntryStream) -> None:
        core.has_blob = False
        if self._omitted > 0:
            core.operands[0], core.count = self._omitted, 1
            core.code(OMITTED_METADATA)
            self._omitted = 0
