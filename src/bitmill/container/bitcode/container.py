"""Cut a bitcode file into units as it arrives.

    [wrapper] magic [string table] identification module [symbol table] string table [padding]

A unit is a record of the module block, or any other block, whose header gives its length. It is read where it lies
in the buffer.
"""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container import records as unit
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.bitstream import DEFINITION, Bitstream, OverrunError
from bitmill.container.bitcode.scopes import BlockInfo
from bitmill.container.bitcode.top_level import (
    TOP_HEADER_BYTES,
    WRAPPER_BYTES,
    WRAPPER_OFFSET_FIELD,
    WRAPPER_SIZE_FIELD,
    TopBlock,
    string_table,
    top_blocks,
)
from bitmill.container.magic import MAGIC, WRAPPER_MAGIC
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Body, Container, Records, several_modules
from bitmill.errors import InvalidInputError, unsupported
from bitmill.stream.buffer import PADDING, Buffer
from bitmill.support.tables import NONE

_SMALLEST_WINDOW: Final = 16  # enough for the usual header of a block
_FILLER: Final = b"\0\n"
_AGAIN: Final = -1  # a unit was consumed that the reader need not hear of


@final
class BitcodeContainer(Container):
    """LLVM's own container."""

    def __init__(self, buffer: Buffer) -> None:
        super().__init__(buffer)
        self._block_info: BlockInfo = {}
        self._blocks = Bitstream(self._block_info)
        self._bodies = Bitstream(self._block_info)
        self._module = Bitstream(self._block_info)  # over a view of the buffer: its window
        self._window: i64 = 0  # the offset of that view
        self._position: i64 = 0  # in bits
        self._block_bytes: i64 = 0  # of the latest block in the module
        self._wrapped_end: i64 = NONE
        self._in_module = False
        self._in_padding = False
        self._seen_body = False
        self._seen_last_names = False

    def advance(self) -> i64:
        while True:
            self.offset = self._position >> 3
            if self._in_module:
                result = self._module_entry()
            elif self._in_padding:
                result = self._padding()
            else:
                result = self._top_level() if self._position != 0 else self._magic()
            if result != _AGAIN:
                return result

    def open_body(self, body: Body) -> Records:
        self._bodies.start(body.data, body.start, body.end, codes.FUNCTION_BLOCK, body.width)
        return self._bodies

    def supply_tail(self, tail: bytes) -> None:
        for block in top_blocks(tail, 0):
            if block.id == codes.MODULE_BLOCK:
                raise several_modules()
            if block.id == codes.STRING_TABLE_BLOCK:
                self.set_names(string_table(tail + PADDING, block.start, block.end, block.width))
                return

    def _magic(self) -> i64:
        start: i64 = 0
        if self.buffer.slice(0, len(MAGIC)) == WRAPPER_MAGIC:
            if self.lacks(WRAPPER_BYTES):
                return unit.STARVED
            wrapper = self.buffer.slice(0, WRAPPER_BYTES)
            start = i64(read_u32_le(wrapper, WRAPPER_OFFSET_FIELD))
            self._wrapped_end = start + i64(read_u32_le(wrapper, WRAPPER_SIZE_FIELD))
            if self.lacks(start + len(MAGIC)):
                return unit.STARVED
        if start & 3 != 0 or self.buffer.slice(start, start + len(MAGIC)) != MAGIC:
            raise InvalidInputError("the wrapper header does not point to bitcode")
        self._position = 8 * (start + len(MAGIC))
        return _AGAIN

    def _top_level(self) -> i64:
        offset = self.offset
        self.buffer.release(offset)
        if self._seen_last_names and (
            offset == self._wrapped_end
            or (self.buffer.closed and offset + TOP_HEADER_BYTES > self.buffer.size)
        ):
            self._in_padding = True
            return _AGAIN
        if self.lacks(offset + TOP_HEADER_BYTES):
            return unit.STARVED
        header = self.buffer.slice(offset, offset + TOP_HEADER_BYTES)
        block = TopBlock(header, offset)
        if self.tail_offset != NONE and (
            header.startswith(MAGIC) or (block.is_block and block.id == codes.MODULE_BLOCK)
        ):
            raise several_modules()
        if not block.is_block:
            if not self._seen_last_names:
                raise InvalidInputError("expected a block")
            self._in_padding = True
            return _AGAIN
        return self._enter_module(block) if block.id == codes.MODULE_BLOCK else self._top_block(block)

    def _top_block(self, block: TopBlock) -> i64:
        if self.lacks(block.end):
            return unit.STARVED
        self._position = 8 * block.end
        if block.id == codes.IDENTIFICATION_BLOCK and self.tail_offset == NONE:
            return self._open(block.id, block.width, block.start, block.end)
        if block.id != codes.STRING_TABLE_BLOCK:
            return _AGAIN
        buffer = self.buffer
        buffer.view(block.start, block.end)
        self.set_names(
            string_table(buffer.data, block.start - buffer.origin, block.end - buffer.origin, block.width)
        )
        self._seen_last_names = self.tail_offset != NONE
        return unit.NAMES

    def _padding(self) -> i64:
        rest = self.buffer.slice(self.offset, self.buffer.size)
        if self._wrapped_end == NONE and rest.strip(_FILLER):
            raise InvalidInputError("the bitcode is followed by other data")
        self._position += 8 * len(rest)
        self.buffer.release(self.buffer.size)
        if self.buffer.closed:
            return unit.INPUT_END
        self.needed = self.buffer.size + 1
        return unit.STARVED

    def _enter_module(self, block: TopBlock) -> i64:
        self._module.start(PADDING, 0, 0, block.id, block.width)
        self._position = 8 * block.start
        self.tail_offset = block.end
        self._in_module = True
        return _AGAIN

    def _module_entry(self) -> i64:
        """Records state no length, so try, and retry in a larger window."""
        stream = self._module
        stream.position = self._position - 8 * self._window
        if stream.position >= stream.scope.end and self._position < 8 * self.tail_offset:
            return self._widen_window()
        try:
            code = self._read_entry(stream)
        except OverrunError:
            if self._window_end() == self.tail_offset:
                raise
            return self._widen_window()
        position = 8 * self._window + stream.position
        if code == SUB_BLOCK:
            return self._inner_block(stream.block, stream.count, position >> 3)
        self._position = position
        if code != END_BLOCK:
            self.records = stream
            self.code = code
            return unit.RECORD if code != DEFINITION else _AGAIN
        if position != 8 * self.tail_offset:
            raise InvalidInputError("the module does not end where its header says")
        self._in_module = False
        stream.data = self._blocks.data = PADDING  # which would keep whole chunks alive
        return unit.MODULE_END

    def _read_entry(self, stream: Bitstream) -> i64:
        """Do as `Bitstream.entry`, but stay in the module's scope, since that ends with the window."""
        chosen = stream.fixed(stream.scope.width)
        if chosen == form.ENTER_ID:
            self._block_bytes = stream.read_block_header() >> 3
            return SUB_BLOCK
        if chosen == form.END_ID:
            stream.align()
            stream.check_position()
            return END_BLOCK
        stream.position -= stream.scope.width
        return stream.entry(0)

    def _window_end(self) -> i64:
        return self._window + (self._module.scope.end >> 3)

    def _widen_window(self) -> i64:
        """Start the window at the present unit, and let it reach at least twice as far from there."""
        buffer = self.buffer
        start, reached = self.offset & -4, max(self._window_end(), self.offset & -4)
        end = min(start + max(2 * (reached - start), _SMALLEST_WINDOW), self.tail_offset)
        if buffer.closed and buffer.size & -4 > reached:
            end = min(end, buffer.size & -4)
        if self.lacks(end):
            return unit.STARVED
        buffer.view(start, end)
        self._window = buffer.origin
        self._module.data = buffer.data
        self._module.scope.end = 8 * (min(buffer.limit & -4, self.tail_offset) - buffer.origin)
        return _AGAIN

    def _inner_block(self, block: i64, width: i64, start: i64) -> i64:
        end = start + self._block_bytes
        if end > self.tail_offset or width < 1 or width > form.WORD_BITS:
            raise InvalidInputError("a block's header is malformed")
        if self.lacks(end):
            return unit.STARVED
        self._position = 8 * end
        if block == codes.FUNCTION_BLOCK:
            self._seen_body = True
            buffer = self.buffer
            buffer.view(start, end)
            self.body = Body(buffer.data, start - buffer.origin, end - buffer.origin, width, 0)
            return unit.BODY
        if block != codes.BLOCK_INFO_BLOCK:
            return self._open(block, width, start, end)
        if self._seen_body:
            raise unsupported("block info after a function body")
        self._open(block, width, start, end)
        while self._blocks.next_record() != END_BLOCK:
            pass
        return _AGAIN

    def _open(self, block: i64, width: i64, start: i64, end: i64) -> i64:
        buffer = self.buffer
        buffer.view(start, end)
        self._blocks.start(buffer.data, start - buffer.origin, end - buffer.origin, block, width)
        self.records = self._blocks
        self.code = block
        return unit.BLOCK
