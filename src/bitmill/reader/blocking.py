"""Drive the parser from a source that blocks."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import Error, in_function
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.reader.parser import BODY, END, HEADER, NEED_BYTES, ModuleParser
from bitmill.stream.opening import open_source
from bitmill.stream.source import Source
from bitmill.support.tables import NONE

_CHUNK_BYTES: Final = 1 << 16


def next_event(parser: ModuleParser, source: Source) -> i64:
    """Return the parser's next event other than NEED_BYTES, fetching the names early if the source can."""
    while (event := parser.step()) == NEED_BYTES:
        while parser.buffer.size < parser.needed and not parser.buffer.closed:
            if chunk := source.read(_CHUNK_BYTES):
                parser.buffer.append(chunk)
            else:
                parser.buffer.close()
    if event == HEADER and parser.tail_offset != NONE and (tail := source.tail(parser.tail_offset)):
        parser.supply_tail(tail)
    return event


def read_module(data: bytes, tolerant: bool = False, debug: bool = False) -> tuple[Module, list[Function]]:
    """Return a whole module and all its functions."""
    parser, source = ModuleParser(tolerant, debug), open_source(data)
    functions = []
    while (event := next_event(parser, source)) != END:
        if event == BODY:
            functions.append(parser.decode(parser.body, Function()))
    return parser.module, functions


def check_module(data: bytes) -> None:
    """Raise if a module is not valid, whatever its target."""
    parser, source, function = ModuleParser(tolerant=True), open_source(data), Function()
    while (event := next_event(parser, source)) != END:
        if event == BODY:
            try:
                parser.decode(parser.body, function)
            except Error as error:
                raise in_function(parser.module.globals[parser.body.symbol].name, error) from None
