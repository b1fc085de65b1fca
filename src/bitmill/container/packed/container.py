"""Feed the records of a packed file to the reader, without rebuilding a bitstream."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container import records as unit
from bitmill.container.bitcode import several_modules
from bitmill.container.numbering import Numbering
from bitmill.container.packed import framing
from bitmill.container.packed.framing import BlockReader, Section
from bitmill.container.packed.model import Model
from bitmill.container.packed.predictor import Tables, new_tables
from bitmill.container.packed.primitives import Input, damaged
from bitmill.container.packed.scene import Scene
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Body, Container, Records
from bitmill.container.tape import Tape, TapeCursor
from bitmill.stream.buffer import Buffer
from bitmill.support.tables import NONE

_AGAIN: Final = -1
_BITCODE_BYTES_PER_SYMBOL: Final = 2
_NUMBER_BYTES: Final = 4


def open_model(section: Section, tables: Tables, scene: Scene) -> Model:
    """Return a cursor at the start of a section."""
    model = Model(tables, section.coded, Input(section.literals()), scene)
    model.allowance = section.symbols
    return model


def open_chunk(section: Section, tables: Tables, header: Model, scene: Scene, first: i64) -> Model:
    """Return a cursor at the start of a chunk, whose first body is the module's nth. It learns in `tables`."""
    model = open_model(section, tables, scene)
    model.begin_chunk(first, header.module_metadata)
    return model


@final
class PackedContainer(Container):
    """A body's `data` is its chunk, after four bytes that give the index of the chunk's first body."""

    def __init__(self, buffer: Buffer) -> None:
        super().__init__(buffer)
        self._blocks = BlockReader()
        self._stage: i64 = 0  # the type of the latest block
        self._scene = Scene(Numbering())
        self._header: Model | None = None
        self._depth: i64 = 0  # of the header's cursor between units
        self._modules: i64 = 0
        self._bodies: i64 = 0
        self._waiting: i64 = 0  # the bodies of the latest chunk that have not been handed out
        self._body_size: i64 = 0
        self._first_chunk = b""
        self._primed: Tables | None = None  # what the first chunk taught the model
        self._spare: Tables | None = None  # what later chunks learn in
        self._open = b""  # the chunk that `_tape` holds
        self._tape = Tape(b"", b"")
        self._starts: list[int] = []  # the first entry of each of its bodies

    def advance(self) -> i64:
        while True:
            header = self._header
            if header is not None and header.capacity() > 0:
                result = self._header_entry(header)
            elif self._waiting > 0:
                self._waiting -= 1
                self.body = Body(NONE, self.body.data, self.body.position + 1)
                self.body.size = self._body_size
                result = unit.BODY
            else:
                result = self._next_block() if self._stage != framing.END else self._end()
            if result != _AGAIN:
                return result

    def open_body(self, body: Body) -> Records:
        if body.data != self._open:
            if self._primed is None and body.data != self._first_chunk:
                self._decode_chunk(self._first_chunk)
            self._decode_chunk(body.data)
        self._open = body.data
        return TapeCursor(self._tape, self._starts[body.position] + 1)

    def _decode_chunk(self, data: bytes) -> None:
        """Decode all the bodies in one go, while the model's tables are in the cache."""
        assert self._header is not None
        first, section = int.from_bytes(data[:_NUMBER_BYTES], "big"), Section(data[_NUMBER_BYTES:])
        model = open_chunk(section, self._tables(first, self._header), self._header, self._scene, first)
        tape = Tape(b"", b"")
        tape.operands = self._tape.operands  # only its room is wanted
        self._open, self._tape, self._starts = b"", tape, []
        for _ in range(section.parameter):
            self._starts.append(len(tape.codes))
            tape.add(model.next(), 0, model, False)
            if model.current != codes.FUNCTION_BLOCK:
                raise damaged("a chunk holds something other than bodies")
            while len(model.blocks) > 1:
                code = model.next()
                tape.add(code, 0, model, model.has_blob)
        if first == 0:
            self._primed = model.coder.tables

    def _tables(self, first: i64, header: Model) -> Tables:
        if first == 0 or self._primed is None:
            return header.coder.tables.copy()
        if self._spare is None:
            self._spare = self._primed.copy()
        else:
            self._spare.restore(self._primed)
        return self._spare

    def _header_entry(self, header: Model) -> i64:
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
            section = Section(self._blocks.content)
            self.records = self._header = open_model(section, new_tables(section.parameter), self._scene)
        elif type == framing.CHUNK:
            self._take_chunk(self._blocks.content)
        elif earlier <= framing.CHUNK:
            return unit.MODULE_END
        return _AGAIN

    def _take_chunk(self, content: bytes) -> None:
        section = Section(content)
        self._waiting = section.parameter
        if not 0 < self._waiting <= len(self._scene.numbering.bodies) - self._bodies:
            raise damaged("a chunk declares an impossible number of bodies")
        self.body = Body(NONE, int(self._bodies).to_bytes(_NUMBER_BYTES, "big") + content, NONE)
        self._first_chunk = self._first_chunk or self.body.data
        self._bodies += self._waiting
        self._body_size = 1 + _BITCODE_BYTES_PER_SYMBOL * section.symbols // self._waiting

    def _end(self) -> i64:
        if self.buffer.size > self._blocks.offset:
            raise damaged("other data follows its end")
        self.needed = self.buffer.size + 1
        return unit.INPUT_END if self.buffer.closed else unit.STARVED
