"""Hand the reader a text's records, once all of the text is in."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container import records as unit
from bitmill.container.records import END_BLOCK, Body, Container, Records
from bitmill.container.text.cursor import Cursor
from bitmill.container.text.lexer import place_in
from bitmill.container.text.listing import ParsedBody
from bitmill.container.text.module import ParsedModule
from bitmill.errors import Fault, InvalidInputError
from bitmill.stream.buffer import MAX_INPUT_BYTES, Buffer

_BITCODE_BYTES_PER_INSTRUCTION: Final = 8


@final
class TextContainer(Container):
    """A body's `position` is its function's number. Its records stay here, where every worker inherits them."""

    def __init__(self, buffer: Buffer) -> None:
        super().__init__(buffer)
        self._module: ParsedModule | None = None
        self._cursor: Cursor | None = None
        self._next_part: i64 = 0
        self._next_symbol: i64 = 0
        self._has_records = False  # the cursor is among records of the module block

    def advance(self) -> i64:
        module, cursor = self._module, self._cursor
        if module is None or cursor is None:
            return self._parse()
        while self._has_records or self._next_part < len(module.header):
            if not self._has_records:
                part = module.header[self._next_part]
                self._next_part += 1
                cursor.open([part], part.block)
                if part.block != codes.MODULE_BLOCK:
                    self.code = part.block
                    return unit.BLOCK
            self.code = cursor.next()
            self._has_records = self.code != END_BLOCK
            if self._has_records:
                return unit.RECORD
        return self._next_body(module)

    def open_body(self, body: Body) -> Records:
        assert self._cursor is not None
        self._cursor.open_body(self._parsed(body))
        return self._cursor

    def placed(self, error: InvalidInputError) -> str:
        assert self._module is not None
        assert self._cursor is not None
        context, offset = self._module.context, self._cursor.offset
        if isinstance(error, Fault) and error.part == unit.IN_TYPE:
            offset = context.types.offsets[context.types.order[error.number]]
        elif isinstance(error, Fault) and error.part == unit.IN_ATTRIBUTES:
            offset = context.attributes.offsets[error.number - 1]
        elif isinstance(error, Fault) and error.part == unit.IN_GLOBAL:
            offset = self._module.symbols.all[error.number].offset
        elif isinstance(error, Fault):
            offset = self._module.property_offset(error.number)
        return f"{error}, at {place_in(context.lexer.text, offset)}"

    def placed_in_body(self, body: Body, error: InvalidInputError) -> str:
        assert self._module is not None
        assert self._cursor is not None
        cursor, offset = self._cursor, self._module.symbols.all[body.position].offset
        if not isinstance(error, Fault):
            return f"{error}, at {place_in(self._module.context.lexer.text, offset)}"
        cursor.open_body(self._parsed(body))
        count: i64 = 0
        while count <= error.number and (code := cursor.next_record()) != END_BLOCK:
            count += i64(codes.is_instruction(code))
        return f"{error.complaint}, at {place_in(self._module.context.lexer.text, cursor.offset)}"

    def _parsed(self, body: Body) -> ParsedBody:
        assert self._module is not None
        parsed = self._module.symbols.all[body.position].body
        assert parsed is not None
        return parsed

    def _parse(self) -> i64:
        buffer = self.buffer
        if not buffer.closed:
            self.needed = MAX_INPUT_BYTES + 1
            return unit.STARVED
        buffer.view(0, buffer.size)
        buffer.release(buffer.size)
        module = ParsedModule(buffer.data)
        module.parse()
        self._module = module
        self.records = self._cursor = Cursor(module.context)
        return self.set_names(module.symbols.string_table())

    def _next_body(self, module: ParsedModule) -> i64:
        symbols = module.symbols.all
        while self._next_symbol < len(symbols):
            parsed = symbols[self._next_symbol].body
            self._next_symbol += 1
            if parsed is not None:
                self.body = Body(b"", 0, 0, 0, self._next_symbol - 1)
                self.body.size = _BITCODE_BYTES_PER_INSTRUCTION * parsed.instructions
                return unit.BODY
        self._next_symbol += 1
        return unit.MODULE_END if self._next_symbol == len(symbols) + 1 else unit.INPUT_END
