"""The body store: a module's header, and those of its bodies that have arrived and are still to be compiled."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.codegen.binding import is_emitted
from bitmill.container.records import NO_BODY, Body
from bitmill.errors import Error
from bitmill.reader import parser as event
from bitmill.reader.parser import ModuleParser

if TYPE_CHECKING:
    from bitmill.stream.checksum import Checksum


@final
class BodyStore:
    """Takes the input in chunks, and never waits for one. A function is known by its index in `Module.globals`.

    Damage is not raised but kept. The bodies before it stay usable, so chunking never decides which error comes first.
    """

    def __init__(self, sha256: str | None = None, debug: bool = False) -> None:
        self.parser: Final = ModuleParser(debug=debug)
        self.module: Final = self.parser.module
        self.damage: Error | None = None
        self.has_tail = False  # the names were supplied ahead of time
        self.backlog: i64 = 0  # the size of the bodies that it holds
        self.done: i64 = 0  # the number of bodies that have come and gone
        self.kept: dict[int, Body] | None = None  # if the caller sets it: every body, to be read again
        self.chunks: list[bytes] | None = None  # if the caller sets it: all that has been fed
        self._bodies: Final[list[Body]] = []  # by function, up to the latest that has arrived
        self._checksum = None if sha256 is None else _new_checksum(sha256)

    @property
    def arrived(self) -> i64:
        """The bodies of all functions below this one have arrived."""
        return len(self._bodies)

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes of the input."""
        if self._checksum is not None:
            self._checksum.update(chunk)
        if self.chunks is not None:
            self.chunks.append(chunk)
        self.parser.buffer.append(chunk)
        if self.parser.buffer.size >= self.parser.needed:
            self._parse()

    def pass_over(self, chunk: bytes) -> None:
        """Take bytes of the input that lie round the module."""
        if self._checksum is not None:
            self._checksum.update(chunk)

    def end_input(self) -> None:
        """Take note that nothing more will be fed."""
        try:
            if self._checksum is not None and self.damage is None:
                self._checksum.verify()
        except Error as error:
            self.damage = error
        self.parser.buffer.close()
        self._parse()

    def supply_tail(self, tail: bytes) -> None:
        """Take the names from the end of the input, ahead of time."""
        self.has_tail, self.chunks = True, None  # such a source can be read again
        self.parser.supply_tail(tail)
        self._parse()

    def body(self, function: i64) -> Body:
        """Return a function's body, or NO_BODY if the store does not hold it."""
        return self._bodies[function] if 0 <= function < len(self._bodies) else NO_BODY

    def bodies(self, first: i64, end: i64) -> list[Body]:
        """Return the bodies that it holds for a range of functions."""
        return [body for body in self._bodies[first:end] if body is not NO_BODY]

    def drop(self, function: i64) -> bool:
        """Forget a body that needs no more compiling. Return whether the store held it."""
        body = self.body(function)
        if body is NO_BODY:
            return False
        self._bodies[function] = NO_BODY
        self.backlog -= body.size
        self.done += 1
        return True

    def _parse(self) -> None:
        parser = self.parser
        try:
            while self.damage is None and (kind := parser.step()) != event.NEED_BYTES and kind != event.END:
                if kind == event.BODY:
                    self._add(parser.body)
        except Error as error:
            self.damage = error

    def _add(self, body: Body) -> None:
        while len(self._bodies) < body.symbol:
            self._bodies.append(NO_BODY)
        self._bodies.append(body)
        self.backlog += body.size
        if self.kept is not None:
            self.kept[body.symbol] = body
        if not is_emitted(self.module.globals[body.symbol]):
            self.drop(body.symbol)


def _new_checksum(expected: str) -> "Checksum":
    from bitmill.stream.checksum import Checksum

    return Checksum(expected)
