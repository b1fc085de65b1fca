"""Parse a whole module, and put its parts in the order of bitcode."""

import os
from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.records import PlacedError
from bitmill.container.text import lexer as token
from bitmill.container.text.body import USE_LIST
from bitmill.container.text.calls import ASSEMBLY
from bitmill.container.text.context import Context
from bitmill.container.text.definitions import COMDAT, Definitions
from bitmill.container.text.listing import PLAIN, TAG_BITS, Listing, Part, tagged
from bitmill.container.text.names import keyword, vocabulary
from bitmill.container.text.symbols import Symbols
from bitmill.container.text.types import TARGET
from bitmill.stream.buffer import PADDING
from bitmill.stream.source import UTF8_MARK, UTF16_MARKS
from bitmill.support.tables import NONE

_DEFINE: Final = keyword(b"define")
_DECLARE: Final = keyword(b"declare")
_TYPE: Final = keyword(b"type")
_ATTRIBUTES: Final = keyword(b"attributes")
_MODULE: Final = keyword(b"module")
_SOURCE_NAME: Final = keyword(b"source_filename")
_BLOCK_USE_LIST: Final = keyword(b"uselistorder_bb")
_TARGET_PROPERTIES: Final = vocabulary(
    b"triple=%d datalayout=%d" % (codes.MODULE_TRIPLE, codes.MODULE_DATA_LAYOUT)
)
_SELECTIONS: Final = vocabulary(b"any=1 exactmatch largest nodeduplicate samesize")
_UNKNOWN: Final = (b"", b"unknown")
_VERSION: Final = 2


@final
@mypyc_attr(acyclic=True)
class ParsedModule:
    """All the records of a text, which must end in padding."""

    def __init__(self, text: bytes) -> None:
        if text.startswith(UTF16_MARKS):
            text = _from_utf16(text)
        context = Context(text, len(UTF8_MARK) if text.startswith(UTF8_MARK) else 0)
        self.context: Final = context
        self.symbols: Final = Symbols(context)
        self.header: list[Part] = []  # all that comes before the bodies
        self._properties: Final[dict[int, tuple[bytes, int]]] = {}  # by code: the text and its offset
        self._assembly: Final[list[bytes]] = []

    def parse(self) -> None:
        """Read the text."""
        context, lexer = self.context, self.context.lexer
        definitions = Definitions(context, self.symbols)
        lexer.advance()
        while lexer.token != token.END:
            if lexer.token == token.NODE:
                context.metadata.parse_definition()
            elif lexer.token == _DEFINE or lexer.token == _DECLARE:
                definitions.parse_function(lexer.token == _DEFINE)
            elif lexer.token == token.GLOBAL:
                definitions.parse_named()
            else:
                self._parse_other()
        self._finish()

    def property_offset(self, code: i64) -> i64:
        """Return where the text has what a record of the module block says."""
        return self._properties[code][1]

    def _parse_other(self) -> None:
        context, lexer = self.context, self.context.lexer
        offset = lexer.start
        if lexer.token == token.LOCAL:
            context.types.parse_definition(self._take_defined(_TYPE), offset)
        elif lexer.token == token.COMDAT:
            name = self._take_defined(COMDAT)
            self.symbols.define_comdat(
                name, lexer.choose(_SELECTIONS, "a kind of comdat, such as any"), offset
            )
        elif lexer.token == token.METADATA:
            context.metadata.parse_list()
        elif lexer.accept(_ATTRIBUTES):
            context.attributes.parse_definition()
        elif lexer.accept(TARGET):
            self._parse_property(lexer.choose(_TARGET_PROPERTIES, "'triple' or 'datalayout'"), offset)
        elif lexer.accept(_SOURCE_NAME):
            self._parse_property(codes.MODULE_SOURCE_NAME, offset)
        elif lexer.accept(_MODULE):
            lexer.expect(ASSEMBLY)
            line = lexer.take_string()
            self._assembly.append(
                line if line.endswith(b"\n") or not (line or self._assembly) else line + b"\n"
            )
        elif lexer.token == USE_LIST or lexer.token == _BLOCK_USE_LIST:
            context.skip_use_list()
        elif lexer.accept(ord("^")):
            self._skip_summary()
        else:
            raise lexer.expected("a definition or a declaration")

    def _take_defined(self, word: i64) -> i64:
        """Take `name = word`, and return the name."""
        lexer = self.context.lexer
        name = lexer.take(lexer.token, "")
        lexer.expect(ord("="))
        lexer.expect(word)
        return name

    def _parse_property(self, code: i64, offset: i64) -> None:
        self.context.lexer.expect(ord("="))
        self._properties[code] = (self.context.lexer.take_string(), offset)

    def _skip_summary(self) -> None:
        """Pass over `^1 = kind: (...)`, which only link-time optimisation uses."""
        lexer = self.context.lexer
        lexer.take(token.INTEGER, "the number of a summary")
        lexer.expect(ord("="))
        lexer.take(token.LABEL, "the kind of a summary")
        depth: i64 = 0
        while True:
            if lexer.token == token.END:
                raise lexer.expected("the rest of a summary")
            depth += i64(lexer.token == ord("(")) - i64(lexer.token == ord(")"))
            lexer.advance()
            if depth <= 0:
                return

    def _finish(self) -> None:
        context = self.context
        self._number_addressed_blocks()
        header = [self._property_records(), context.types.finish(), *context.attributes.finish()]
        header += [self.symbols.finish(), context.values.finish(), *context.metadata.finish()]
        self.header = [part for part in header + context.finish_lists() if part.size]

    def _property_records(self) -> Part:
        """A triple that names no architecture, as llvmlite's default does not, means the host's. No system means Linux."""
        properties, out = self._properties, Listing()
        triple, place = properties.get(codes.MODULE_TRIPLE, (b"", 0))
        architecture, *others = triple.split(b"-")
        if architecture in _UNKNOWN:
            architecture, others = os.uname().machine.encode(), []
        if all(word in _UNKNOWN for word in others):
            properties[codes.MODULE_TRIPLE] = (architecture + b"-unknown-linux-gnu", place)
        properties[codes.MODULE_ASSEMBLY] = (b"".join(self._assembly), 0)
        out.add_single(codes.MODULE_VERSION, 0, tagged(PLAIN, _VERSION))
        for code, (text, offset) in properties.items():
            if text:
                out.add_single(code, offset, self.context.strings.word(text))
        return out.as_part(codes.MODULE_BLOCK)

    def _number_addressed_blocks(self) -> None:
        context = self.context
        values, addresses = context.values, context.constants.block_addresses
        blocks: dict[int, dict[int, int]] = {}  # by function, and then by name
        for index in range(addresses.size):
            address = addresses[index]
            function, name = values.operand(address, 1) >> TAG_BITS, values.operand(address, 2)
            if function not in blocks:
                blocks[function] = self._blocks_of(function)
            number = blocks[function].get(name, NONE)
            if number <= 0:
                complaint = (
                    f"{context.lexer.shown('%', name)} is no block of that function that can be jumped to"
                )
                raise context.lexer.error_at(values.offset(address), complaint)
            values.set_operand(address, 2, tagged(PLAIN, number))

    def _blocks_of(self, function: i64) -> dict[int, int]:
        symbol = self.symbols.find(function)
        if symbol is None or (body := symbol.body) is None:
            return {}
        return {~body.names[id]: body.numbers[id] for id in range(len(body.names)) if body.names[id] < 0}


def _from_utf16(text: bytes) -> bytes:
    """Windows' shell redirects output so."""
    try:
        return text[: -len(PADDING)].decode("utf-16").encode() + PADDING
    except UnicodeError:
        raise PlacedError("the input starts as UTF-16 text does, but is none") from None
