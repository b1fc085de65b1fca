"""Cut a bitcode file into units as it arrives.

    [wrapper] magic [string table] identification module [symbol table] string table [padding]

A unit is a record of the module block, or any other block, whose header gives its length.
"""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container import records as unit
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.abbreviations import Abbreviation
from bitmill.container.bitcode.bitstream import DEFINITION, PADDING, Bitstream, OverrunError, new_scope
from bitmill.container.bitcode.top_level import (
    MAGIC,
    TOP_HEADER_BYTES,
    WRAPPER_BYTES,
    WRAPPER_MAGIC,
    WRAPPER_OFFSET_FIELD,
    WRAPPER_SIZE_FIELD,
    TopBlock,
    string_table,
    top_blocks,
)
from bitmill.container.records import END_BLOCK, Body, Container, Records, several_modules
from bitmill.errors import InvalidInputError, unsupported
from bitmill.stream.buffer import Buffer
from bitmill.support.tables import NONE

_INNER_HEADER_BYTES: Final = 16  # enough for the header of a block in the module block
_WINDOW_BYTES: Final = 4096
_FILLER: Final = b"\0\n"
_AGAIN: Final = -1  # a unit was consumed that the reader need not hear of


@final
class BitcodeContainer(Container):
    """LLVM's own container."""

    def __init__(self, buffer: Buffer) -> None:
        super().__init__(buffer)
        self._block_info: dict[int, list[Abbreviation]] = {}
        self._blocks = Bitstream(self._block_info)
        self._bodies = Bitstream(self._block_info)
        self._module = Bitstream(self._block_info)  # over a window that starts at `_window`
        self._window: i64 = 0
        self._position: i64 = 0  # in bits
        self._wrapped_end: i64 = NONE
        self._in_module = False
        self._in_padding = False
        self._seen_body = False
        self._seen_last_names = False

    def advance(self) -> i64:
        while True:
            self.offset = self._position >> 3
            self.buffer.release(self.offset & -4)
            if self._in_module:
                result = self._module_entry()
            elif self._in_padding:
                result = self._padding()
            else:
                result = self._top_level() if self._position != 0 else self._magic()
            if result != _AGAIN:
                return result

    def open_body(self, body: Body) -> Records:
        self._bodies.start(body.data, codes.FUNCTION_BLOCK, body.data[-1])
        return self._bodies

    def supply_tail(self, tail: bytes) -> None:
        for block in top_blocks(tail, 0):
            if block.id == codes.MODULE_BLOCK:
                raise several_modules()
            if block.id == codes.STRING_TABLE_BLOCK:
                self.set_names(string_table(tail[block.start : block.end], block.width))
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
        self.set_names(string_table(self.buffer.slice(block.start, block.end), block.width))
        self._seen_last_names = self.tail_offset != NONE
        return unit.NAMES

    def _padding(self) -> i64:
        rest = self.buffer.slice(self.offset, self.buffer.size)
        if self._wrapped_end == NONE and rest.strip(_FILLER):
            raise InvalidInputError("the bitcode is followed by other data")
        self._position += 8 * len(rest)
        if self.buffer.closed:
            return unit.INPUT_END
        self.needed = self.buffer.size + 1
        return unit.STARVED

    def _enter_module(self, block: TopBlock) -> i64:
        self._module.scope = new_scope(self._block_info, block.id, block.width, 0)
        self._position = 8 * block.start
        self.tail_offset = block.end
        self._in_module = True
        return _AGAIN

    def _module_entry(self) -> i64:
        stream = self._module
        wanted = min(self.offset + _INNER_HEADER_BYTES, self.tail_offset)
        if 8 * (wanted - self._window) > stream.scope.end:
            if self.lacks(wanted):
                return unit.STARVED
            self._move_window(_INNER_HEADER_BYTES if self._seen_body else _WINDOW_BYTES)
        stream.position = self._position - 8 * self._window
        chosen = stream.fixed(stream.scope.width)
        if chosen == form.ENTER_ID:
            return self._inner_block(stream)
        if chosen != form.END_ID:
            return self._module_record(stream)
        stream.align()
        self._position = 8 * self._window + stream.position
        if self._position != 8 * self.tail_offset:
            raise InvalidInputError("the module does not end where its header says")
        self._in_module = False
        return unit.MODULE_END

    def _move_window(self, size: i64) -> None:
        self._window = self.offset & -4
        data = self.buffer.slice(self._window, min(self.offset + size, self.tail_offset))
        self._module.data = data + PADDING
        self._module.scope.end = 8 * len(data)

    def _module_record(self, stream: Bitstream) -> i64:
        """Records state no length, so try, and retry with twice the bytes."""
        stream.position = self._position - 8 * self._window
        try:
            self.code = stream.entry()
        except OverrunError:
            end = self._window + (stream.scope.end >> 3)
            if end == self.tail_offset:
                raise
            size = 2 * (end - self.offset)
            if self.lacks(min(self.offset + size, self.tail_offset)):
                return unit.STARVED
            self._move_window(max(size, _WINDOW_BYTES))
            return _AGAIN
        self._position = 8 * self._window + stream.position
        self.records = stream
        return unit.RECORD if self.code != DEFINITION else _AGAIN

    def _inner_block(self, stream: Bitstream) -> i64:
        block = stream.vbr(form.BLOCK_ID_VBR)
        width = stream.vbr(form.ID_WIDTH_VBR)
        stream.align()
        length = 4 * stream.fixed(form.WORD_BITS)
        start = self._window + (stream.position >> 3)
        if start + length > self.tail_offset or width < 1 or width > form.WORD_BITS:
            raise InvalidInputError("a block's header is malformed")
        if self.lacks(start + length):
            return unit.STARVED
        self._position = 8 * (start + length)
        if block == codes.FUNCTION_BLOCK:
            self._seen_body = True
            # The width of abbreviation ids travels in the last byte of the padding.
            self.body = Body(
                NONE, self.buffer.slice(start, start + length) + int(width).to_bytes(8, "big"), 0
            )
            return unit.BODY
        if block != codes.BLOCK_INFO_BLOCK:
            return self._open(block, width, start, start + length)
        if self._seen_body:
            raise unsupported("block info after a function body")
        self._open(block, width, start, start + length)
        while self._blocks.next_record() != END_BLOCK:
            pass
        return _AGAIN

    def _open(self, block: i64, width: i64, start: i64, end: i64) -> i64:
        self._blocks.start(self.buffer.slice(start, end) + PADDING, block, width)
        self.records = self._blocks
        self.code = block
        return unit.BLOCK
