"""The resumable module parser.

    parser = ModuleParser()
    while (event := parser.step()) != END:
        if event == NEED_BYTES: append to `parser.buffer` until it holds `parser.needed` bytes, or close it
        elif event == BODY:     keep `parser.body`, and `parser.decode` it whenever and wherever suits

HEADER comes once, before any BODY. NAMED comes once, after HEADER and as soon as the string table is known: straight
away if the input leads with it or `supply_tail` was called, and otherwise after the last BODY.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import records as unit
from bitmill.container.detect import open_container
from bitmill.container.records import Body, Container
from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir.function import Function
from bitmill.reader.body import BodyDecoder
from bitmill.reader.header import Header
from bitmill.reader.rules import require
from bitmill.stream.buffer import Buffer
from bitmill.support.tables import NONE

NEED_BYTES: Final = 0
HEADER: Final = 1  # `module` is complete but for its names
NAMED: Final = 2  # the globals and comdats have their names
BODY: Final = 3
END: Final = 4  # the whole input has been read and found sound


@final
class ModuleParser:
    """Parses any container in whole units, so it can stop wherever the bytes run out.

    Unless it is `tolerant`, it refuses whatever is marked `unsupported`. A tolerant one gives raw functions.
    With `debug` it keeps debug information.
    """

    def __init__(self, tolerant: bool = False, debug: bool = False) -> None:
        self.buffer = Buffer()
        self._header = Header(tolerant, debug)
        self.module = self._header.module
        self.needed: i64 = 0  # after NEED_BYTES: the size that the buffer must reach
        self.body = unit.NO_BODY  # after BODY
        self.named = False
        self._tolerant = tolerant
        self._debug = debug
        self._container: Container | None = None
        self._decoder: BodyDecoder | None = None
        self._held: i64 = NONE  # a unit that had to wait for HEADER and NAMED
        self._bodies: i64 = 0

    @property
    def body_count(self) -> int:
        """How many bodies the module has, from HEADER on."""
        return len(self._header.symbols.with_bodies)

    @property
    def tail_offset(self) -> int:
        """Where the part of the input with the names starts; NONE if that is not yet known, or not needed."""
        container = self._container
        if container is None or container.names is not None or container.buffer.closed:
            return NONE
        return container.tail_offset

    def supply_tail(self, tail: bytes) -> None:
        """Give the input from `tail_offset` on ahead of time. It must arrive in the buffer as well."""
        assert self._container is not None
        self._container.supply_tail(tail)

    def expect_any_order(self) -> None:
        """Take note, from HEADER on, that bodies will not be decoded in the order in which they come."""
        assert self._container is not None
        self._container.is_read_in_order = False

    def step(self) -> i64:
        """Consume units up to the next event, and return it."""
        if self._container is None:
            self._container = open_container(self.buffer, self._debug)
        if self._container is None:
            self.needed = self.buffer.size + 1
            return NEED_BYTES
        try:
            kind = self._step(self._container)
        except InvalidInputError as error:
            is_placed = isinstance(error, unit.PlacedError)
            raise InvalidInputError(str(error) if is_placed else self._container.placed(error)) from None
        if kind == NAMED:
            self._name()
        return kind

    def decode(self, body: Body, function: Function) -> Function:
        """Check a body, and return `function` made into it. This works from HEADER on, in a forked process too."""
        assert self._container is not None
        assert self._decoder is not None
        symbol = self.module.globals[body.symbol]
        try:
            self._decoder.decode(symbol, self._container.open_body(body), function)
        except InvalidInputError as error:
            raise InvalidInputError(self._container.placed_in_body(body, error)) from None
        if function.unsupported and not self._tolerant:
            raise unsupported(function.unsupported)
        return function

    def _step(self, container: Container) -> i64:
        header = self._header
        while True:
            if header.complete and not self.named and container.names is not None:
                return NAMED
            kind = self._held if self._held != NONE else container.advance()
            self._held = NONE
            if kind == unit.RECORD:
                header.read_record(container.records, container.code)
            elif kind == unit.BLOCK:
                header.read_block(container.records, container.code)
            elif kind == unit.STARVED:
                self.needed = container.needed
                return NEED_BYTES
            elif kind == unit.REPLACED:
                assert container.successor is not None
                container = self._container = container.successor
            elif kind == unit.INPUT_END:
                require(self.named, "the input has no module or no string table")
                return END
            elif kind != unit.NAMES and not header.complete:
                header.finish()
                self._decoder = BodyDecoder(header, self._tolerant)
                self._held = kind
                return HEADER
            elif kind == unit.BODY:
                return self._bookmark(container.body)
            elif kind == unit.MODULE_END:
                require(self._bodies == self.body_count, "the module lacks the bodies of some functions")

    def _name(self) -> None:
        """Its errors state no offset, since that would depend on how the names came."""
        assert self._container is not None
        assert self._container.names is not None
        self._header.symbols.name(self._container.names)
        if not self._tolerant:
            self._header.refuse_unsupported()
        self.named = True

    def _bookmark(self, body: Body) -> i64:
        require(self._bodies < self.body_count, "the module has more bodies than functions")
        body.symbol = self._header.symbols.with_bodies[self._bodies]
        self._bodies += 1
        self.body = body
        return BODY
