"""Feed the records of a packed file to the reader, without rebuilding a bitstream.

That takes a core which has all that this bitmill acts on. A file whose core is of an earlier revision may hold some
of it in its extras, so it is unpacked once it has arrived, and read as bitcode. So is one whose debug
information is wanted, since that is among the extras too.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container import records as unit
from bitmill.container.bitcode.container import BitcodeContainer
from bitmill.container.packed import framing
from bitmill.container.packed.chunk import DecodedChunk
from bitmill.container.packed.compression import Decompressor
from bitmill.container.packed.context_model import ContextModel
from bitmill.container.packed.entries import EntryStream, open_chunk, open_stream
from bitmill.container.packed.framing import BlockReader, Section
from bitmill.container.packed.predictor import Tables, new_tables
from bitmill.container.packed.primitives import damaged
from bitmill.container.records import (
    END_BLOCK,
    OMITTED_METADATA,
    SUB_BLOCK,
    Body,
    Container,
    Records,
    several_modules,
)
from bitmill.container.rewrite.numbering import Numbering
from bitmill.stream.buffer import Buffer, whole_buffer
from bitmill.support.tables import NONE

_AGAIN: Final = -1
_BITCODE_BYTES_PER_SYMBOL: Final = 2
_NUMBER_BYTES: Final = 4
_MOST_KEPT_CHUNKS: Final = 64  # of some 2 MB each
_DEBUG_FLAG: Final = b"Debug Info Version"


@final
class PackedContainer(Container):
    """A body's `data` is its chunk, after four bytes that give the index of the chunk's first body."""

    def __init__(self, buffer: Buffer, debug: bool = False) -> None:
        super().__init__(buffer)
        self._debug: Final = debug
        self._blocks = BlockReader()
        self._stage: i64 = 0  # the type of the latest block
        self._model = ContextModel(Numbering())
        self._header: EntryStream | None = None
        self._to_unpack: list[tuple[int, bytes]] = []  # the blocks so far, if the core does not suffice
        self._depth: i64 = 0  # of the header's cursor between units
        self._modules: i64 = 0
        self._bodies: i64 = 0
        self._chunk = b""  # the latest
        self._chunk_bodies: i64 = 0
        self._waiting: i64 = 0  # those of them that have not been handed out
        self._body_size: i64 = 0
        self._first_chunk = b""
        self._primed: Tables | None = None  # what the first chunk taught the model
        self._spare: Tables | None = None  # that the latest chunk has finished with
        self._open = b""  # the chunk that `_decoded` holds
        self._decoded = DecodedChunk()
        self._kept: Final[dict[bytes, DecodedChunk]] = {}  # by the start of their data, the latest last

    def advance(self) -> i64:
        while True:
            header = self._header
            if header is not None and header.capacity() > 0:
                result = self._header_entry(header)
            elif self._waiting > 0:
                self._waiting -= 1
                self.body = Body(self._chunk, 0, len(self._chunk), 0, self._chunk_bodies - self._waiting - 1)
                self.body.size = self._body_size
                result = unit.BODY
            else:
                result = self._next_block() if self._stage != framing.END else self._end()
            if result != _AGAIN:
                return result

    def open_body(self, body: Body) -> Records:
        if body.data != self._open and not self._recall(body.data):
            if self._primed is None and body.data != self._first_chunk:
                self._decode_chunk(self._first_chunk)
            self._decode_chunk(body.data)
        self._open = body.data
        self._decoded.seek(body.position)
        return self._decoded

    def _recall(self, data: bytes) -> bool:
        kept = self._kept.pop(data[:_NUMBER_BYTES], None)
        if kept is not None:
            self._decoded = self._kept[data[:_NUMBER_BYTES]] = kept
        return kept is not None

    def _decode_chunk(self, data: bytes) -> None:
        """Decode all the bodies in one go, while the model's tables are in the cache."""
        assert self._header is not None
        first, section = int.from_bytes(data[:_NUMBER_BYTES], "big"), Section(data[_NUMBER_BYTES:])
        learnt = self._header.coder.tables if first == 0 or self._primed is None else self._primed
        tables = self._spare = learnt.copy(self._spare)
        stream = open_chunk(section, tables, self._header, self._model, first)
        self._open = b""
        if self._kept:
            is_full = len(self._kept) == _MOST_KEPT_CHUNKS
            self._decoded = self._kept.pop(next(iter(self._kept))) if is_full else DecodedChunk()
        self._decoded.fill(stream, section.parameter)
        if not self.is_read_in_order:
            self._kept[data[:_NUMBER_BYTES]] = self._decoded
        if first == 0:
            self._primed, self._spare = tables, None

    def _header_entry(self, header: EntryStream) -> i64:
        while len(header.blocks) > self._depth:  # what the reader left of the latest block
            header.leave()
        if header.capacity() == 0:
            return _AGAIN
        self.code = header.next()
        if self.code == END_BLOCK:
            self._depth = 0
            return _AGAIN
        if self.code != SUB_BLOCK:
            return unit.RECORD if self._depth > 0 else _AGAIN
        self.code = header.block
        if self._depth > 0 or (self.code == codes.IDENTIFICATION_BLOCK and self._modules == 0):
            return unit.BLOCK
        if self.code == codes.MODULE_BLOCK:
            self._depth, self._modules = 1, self._modules + 1
            if self._modules > 1:
                raise several_modules()
        elif self.code == codes.STRING_TABLE_BLOCK:
            header.leave()
            return self.set_names(header.blob)
        return _AGAIN

    def _next_block(self) -> i64:
        type = self._blocks.take(self)
        if type == NONE:
            return unit.STARVED
        earlier, self._stage = self._stage, type
        if (
            (type == framing.HEADER) != (earlier == 0)
            or (type <= earlier and type != framing.CHUNK)
            or type < earlier
        ):
            raise damaged("its blocks are out of order")
        if type == framing.HEADER:
            self._take_header(self._blocks.content)
        elif self._to_unpack:
            if type != framing.END:
                self._to_unpack.append((type, self._blocks.content))
        elif type == framing.CHUNK:
            self._take_chunk(self._blocks.content)
        elif earlier <= framing.CHUNK:
            return unit.MODULE_END
        return _AGAIN

    def _take_header(self, content: bytes) -> None:
        section = Section(content)
        header = open_stream(section, new_tables(section.parameter), self._model)
        is_current = header.next() == OMITTED_METADATA and header.optional(1) >= framing.CORE_REVISION
        if is_current and not (self._debug and _omits_debug_information(section, header)):
            self.records = self._header = header
        else:
            self._to_unpack.append((framing.HEADER, content))

    def _take_chunk(self, content: bytes) -> None:
        section = Section(content)
        self._waiting = self._chunk_bodies = section.parameter
        if not 0 < self._waiting <= len(self._model.numbering.bodies) - self._bodies:
            raise damaged("a chunk declares an impossible number of bodies")
        self._chunk = int(self._bodies).to_bytes(_NUMBER_BYTES, "big") + content
        self._first_chunk = self._first_chunk or self._chunk
        self._bodies += self._waiting
        self._body_size = 1 + _BITCODE_BYTES_PER_SYMBOL * section.symbols // self._waiting

    def _end(self) -> i64:
        if self.buffer.size > self._blocks.offset:
            raise damaged("other data follows its end")
        self.needed = self.buffer.size + 1
        if not self.buffer.closed:
            return unit.STARVED
        if not self._to_unpack:
            return unit.INPUT_END
        from bitmill.container.packed.unpacking import unpack_blocks

        self.successor = BitcodeContainer(whole_buffer(unpack_blocks(self._to_unpack)))
        return unit.REPLACED


def _omits_debug_information(section: Section, header: EntryStream) -> bool:
    """A stripped module keeps the flag that announces it, but its core lacks no metadata."""
    assert isinstance(header.channel, Decompressor)
    if not header.channel.holds(_DEBUG_FLAG):
        return False
    stream = open_stream(section, new_tables(section.parameter), ContextModel(Numbering()))
    while stream.capacity() > 0:
        if stream.next() == OMITTED_METADATA and stream.current == codes.METADATA_BLOCK:
            return True
    return False
