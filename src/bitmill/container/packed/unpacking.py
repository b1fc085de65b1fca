"""Turn a packed file back into the bitcode that it was made from."""

from typing import final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.magic import MAGIC
from bitmill.container.packed import framing
from bitmill.container.packed.compression import LARGEST_DICTIONARY
from bitmill.container.packed.context_model import ContextModel
from bitmill.container.packed.entries import BODY, NEEDED_STRING, PASS, EntryStream, open_chunk, open_stream
from bitmill.container.packed.framing import BlockReader, Section
from bitmill.container.packed.predictor import new_tables
from bitmill.container.packed.primitives import damaged
from bitmill.container.records import OMITTED_METADATA, Container
from bitmill.container.rewrite.numbering import Numbering
from bitmill.container.rewrite.record_list import RecordList
from bitmill.container.rewrite.writer import Writer
from bitmill.stream.buffer import whole_buffer
from bitmill.support.progress import report


def read_blocks(data: bytes) -> list[tuple[int, bytes]]:
    """Return the type and content of each block before the end mark, all checked."""
    container, reader = Container(whole_buffer(data)), BlockReader()
    blocks: list[tuple[int, bytes]] = []
    while (type := reader.take(container)) != framing.END:
        blocks.append((type, reader.content))
    if reader.offset != len(data):
        raise damaged("other data follows its end")
    return blocks


def unpack(data: bytes, dictionary: int = LARGEST_DICTIONARY) -> bytes:
    """Return the bitcode in a packed file. Its packer knows how small a `dictionary` does for the literals."""
    return unpack_blocks(read_blocks(data), dictionary)


def unpack_blocks(blocks: list[tuple[int, bytes]], dictionary: int = LARGEST_DICTIONARY) -> bytes:
    """Return the bitcode in the blocks of a packed file, which are taken out of their list to be freed."""
    types = [block[0] for block in blocks]
    is_ordered = types[:1] == [framing.HEADER] and all(type == framing.CHUNK for type in types[1:-1])
    if not is_ordered or types[-1] < framing.EXTRAS:
        raise damaged("its blocks are out of order")
    sections = [Section(blocks.pop()[1], dictionary) for _ in types]  # the last first
    if types[-1] == framing.ORIGINAL:
        return sections[0].literals().raw(b"", sections[0].literal_bytes)
    unpacker = _Unpacker(sections.pop(), sections.pop(0), sections)
    return unpacker.run()


@final
class _Unpacker:
    def __init__(self, header: Section, extras: Section, chunks: list[Section]) -> None:
        self._model = ContextModel(Numbering())
        self._header = open_stream(header, new_tables(header.parameter), self._model)
        self._header.splits = True
        self._extras = open_stream(extras, new_tables(extras.parameter), self._model)
        self._extras.fields.is_core = False
        self._chunks = chunks  # the last first
        self._chunk = self._header
        self._tables = self._header.coder.tables
        self._bodies: i64 = 0
        self._left: i64 = 0  # bodies in the current chunk

    def run(self) -> bytes:
        extras = self._extras
        outline = RecordList(extras.channel.string(b""), extras.channel.string(b""))
        while self._decode(self._header, outline) != BODY or extras.blocks:
            pass
        if MAGIC in outline.suffix and self._header.capacity() > 0:
            self._header.code(0)  # the mark of joined files, from which the chunks' tables have learnt too
        extras.begin_chunk(0, extras.module_metadata)
        writer, suffix = Writer(outline.prefix), outline.suffix
        for entry in range(len(outline.codes) - 1):
            if outline.codes[entry] == BODY:
                body = self._next_body()
                writer.write(body, 0, len(body.codes))
            else:
                writer.write(outline, entry, entry + 1)
        del outline  # to make room for the copy
        return writer.finish(suffix)

    def _next_body(self) -> RecordList:
        while self._left <= 0:
            if not self._chunks:
                raise damaged("a body is missing")
            if self._bodies > 0 and self._tables is self._header.coder.tables:
                self._tables = self._chunk.coder.tables
            section = self._chunks.pop()
            self._chunk = open_chunk(
                section, self._tables.copy(None), self._header, self._model, self._bodies
            )
            self._left = section.parameter
        self._left -= 1
        self._bodies += 1
        report("unpacking", self._bodies, len(self._model.numbering.bodies))
        body = RecordList(b"", b"")
        self._decode(self._chunk, body)
        while len(self._extras.blocks) > 1:
            self._decode(self._chunk, body)
        if body.opens(0) != codes.FUNCTION_BLOCK:
            raise damaged("a chunk holds something other than bodies")
        return body

    def _decode(self, core: EntryStream, entries: RecordList) -> i64:
        extras = stream = self._extras
        code = extras.code(0)
        if code == PASS:
            stream = core
            while (code := core.code(0)) == OMITTED_METADATA or code == NEEDED_STRING:
                pass
            extras.follow_core(code, core)
        abbreviation = extras.abbreviation(0, code, stream.count) if code >= 0 else i64(0)
        entries.add(code, abbreviation & codes.VALUE_NUMBER_MASK, stream, stream.has_blob)
        stream.overflow = None
        return code
