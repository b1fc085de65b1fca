"""The module's globals and comdats, which are kept until all are known.

Bitcode has the variables first, then the functions, the aliases and the ifuncs. Comdats go by their first use.
"""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.text.attributes import encoded_alignment
from bitmill.container.text.context import Context, StringList
from bitmill.container.text.listing import (
    ABSOLUTE,
    PLAIN,
    SUCCEEDING,
    TYPE,
    Listing,
    ParsedBody,
    Part,
    tagged,
)
from bitmill.container.text.pool import Table
from bitmill.support.tables import NONE

_ORDER: Final = (codes.MODULE_VARIABLE, codes.MODULE_FUNCTION, codes.MODULE_ALIAS, codes.MODULE_IFUNC)
_INTRINSIC_PREFIX: Final = b"llvm."
_CONSTANT: Final = 1
_EXPLICIT_TYPE: Final = 2
_SPACE_SHIFT: Final = 2


@final
@mypyc_attr(acyclic=True)
class Symbol:
    """A global's fields, numbered as in bitcode. Those that are values are NONE if they are absent."""

    def __init__(self, offset: i64) -> None:
        self.offset: Final = offset
        self.code: i64 = codes.MODULE_FUNCTION
        self.name = b""
        self.value: i64 = NONE  # its own address
        self.type: i64 = NONE
        self.space: i64 = 0
        self.linkage: i64 = 0
        self.is_local = False
        self.visibility: i64 = 0
        self.storage_class: i64 = 0
        self.thread_local: i64 = 0
        self.unnamed_address: i64 = 0
        self.alignment: i64 = 0  # in bytes
        self.section: i64 = 0
        self.partition = b""
        self.comdat: i64 = NONE  # its name
        self.attributes: i64 = 0
        self.operand: i64 = NONE  # the initialiser, the target, the resolver or the personality
        self.is_constant = False
        self.is_initialised_elsewhere = False
        self.sanitizers: i64 = 0
        self.code_model: i64 = 0
        self.convention: i64 = 0
        self.collector: i64 = 0
        self.prefix: i64 = NONE
        self.prologue: i64 = NONE
        self.body: ParsedBody | None = None


@final
@mypyc_attr(acyclic=True)
class Symbols:
    """An intrinsic that is called but never declared is declared by its calls, once for each of their types."""

    def __init__(self, context: Context) -> None:
        self._context: Final = context
        self.all: list[Symbol] = []  # after `finish`, in the order of their numbers
        self.sections: Final = StringList(context.strings, codes.MODULE_SECTION)
        self.collectors: Final = StringList(context.strings, codes.MODULE_COLLECTOR)
        self._names: Final = BytesWriter()
        self._indices: Final = Table()  # in `all`, by value
        self._call_types: Final = Table()  # by value: that of the first call
        self._early_callees: Final[list[int]] = []  # the values that were called before they were defined
        self._overloads: Final[dict[tuple[int, int], int]] = {}  # by such a value and another type
        self._selections: Final = Table()  # by the name of a comdat
        self._comdat_numbers: Final = Table()

    def define(self, symbol: Symbol, name: i64) -> None:
        """Add a global whose address space is known."""
        context = self._context
        symbol.name = context.lexer.names.spelling(name)
        symbol.value = context.values.symbol(name, context.types.pointer(symbol.space), symbol.offset)
        if self._indices[symbol.value] != NONE:
            raise context.lexer.error_at(symbol.offset, f"{context.lexer.shown('@', name)} is defined twice")
        self._indices.put(symbol.value, len(self.all))
        self.all.append(symbol)

    def define_comdat(self, name: i64, selection: i64, offset: i64) -> None:
        """Add a comdat."""
        if self._selections[name] != NONE:
            raise self._context.lexer.error_at(
                offset, f"{self._context.lexer.shown('$', name)} is defined twice"
            )
        self._selections.put(name, selection)

    def find(self, value: i64) -> Symbol | None:
        """Return the global that has an address, before `finish`."""
        return self.all[self._indices[value]] if self._indices[value] != NONE else None

    def called(self, value: i64, type: i64) -> i64:
        """Note a call of a global, and return what it calls."""
        if self._indices[value] != NONE or self._call_types[value] == type:
            return value
        if self._call_types[value] == NONE:
            self._call_types.put(value, type)
            self._early_callees.append(value)
            return value
        values = self._context.values
        if not self._spelling(value).startswith(_INTRINSIC_PREFIX):
            return value
        if (value, type) not in self._overloads:
            overload = values.new_symbol(values.operand(value, 0), values.type(value), values.offset(value))
            self._overloads[value, type] = overload
        return self._overloads[value, type]

    def finish(self) -> Part:
        """Number the globals, and return their records."""
        values = self._context.values
        self._declare_intrinsics()
        self.all = [symbol for code in _ORDER for symbol in self.all if symbol.code == code]
        out = self.sections.listing
        out.add_listing(self.collectors.listing)
        self._add_comdats(out)
        for symbol in self.all:
            values.give_number(symbol.value)
            self._add_record(out, symbol)
        for (value, _), overload in self._overloads.items():
            if values.numbers[overload >> 1] == NONE:
                values.numbers.items[overload >> 1] = values.numbers[value >> 1]
        return out.as_part(codes.MODULE_BLOCK)

    def string_table(self) -> bytes:
        """Return the names that the records refer to."""
        return self._names.getvalue()

    def _spelling(self, value: i64) -> bytes:
        return self._context.lexer.names.spelling(self._context.values.operand(value, 0))

    def _declare_intrinsics(self) -> None:
        """A second type needs another name. What follows an intrinsic's own name only stands for its types."""
        for value in self._early_callees:
            if self._indices[value] == NONE and self._spelling(value).startswith(_INTRINSIC_PREFIX):
                self._declare(value, self._call_types[value], self._spelling(value))
        for (value, type), overload in self._overloads.items():
            if self._indices[value] == NONE:
                self._declare(overload, type, b"%s.i0.%d" % (self._spelling(value), len(self.all)))

    def _declare(self, value: i64, type: i64, name: bytes) -> None:
        symbol = Symbol(self._context.values.offset(value))
        symbol.value, symbol.type, symbol.name = value, type, name
        self.all.append(symbol)

    def _add_comdats(self, out: Listing) -> None:
        lexer = self._context.lexer
        count: i64 = 0
        for symbol in self.all:
            if symbol.comdat != NONE and self._comdat_numbers[symbol.comdat] == NONE:
                if self._selections[symbol.comdat] == NONE:
                    raise lexer.error_at(symbol.offset, f"{lexer.shown('$', symbol.comdat)} is not defined")
                count += 1
                self._comdat_numbers.put(symbol.comdat, count)
                out.begin(symbol.offset)
                self._add_name(out, lexer.names.spelling(symbol.comdat))
                out.plain(self._selections[symbol.comdat])
                out.end(codes.MODULE_COMDAT)

    def _add_name(self, out: Listing, name: bytes) -> None:
        out.plain(len(self._names) if name else 0)
        out.plain(len(name))
        self._names.write(name)

    def _add_record(self, out: Listing, symbol: Symbol) -> None:
        out.begin(symbol.offset)
        self._add_name(out, symbol.name)
        out.add(TYPE, symbol.type)
        comdat = self._comdat_numbers[symbol.comdat] if symbol.comdat != NONE else i64(0)
        if symbol.code == codes.MODULE_VARIABLE:
            _add_variable(out, symbol, comdat)
        elif symbol.code == codes.MODULE_FUNCTION:
            if symbol.attributes:
                symbol.alignment = (
                    self._context.attributes.alignment_in(symbol.attributes) or symbol.alignment
                )
            _add_function(out, symbol, comdat)
        else:
            _add_alias(out, symbol)
        self._add_name(out, symbol.partition)
        if symbol.code == codes.MODULE_VARIABLE:
            out.plain(symbol.sanitizers)
            out.plain(symbol.code_model)
        out.end(symbol.code)


def _add_optional(out: Listing, value: i64) -> None:
    out.words.push(tagged(PLAIN, 0) if value == NONE else tagged(SUCCEEDING, value))


def _add_variable(out: Listing, symbol: Symbol, comdat: i64) -> None:
    out.plain(symbol.space << _SPACE_SHIFT | _EXPLICIT_TYPE | _CONSTANT * i64(symbol.is_constant))
    _add_optional(out, symbol.operand)
    for number in (symbol.linkage, encoded_alignment(symbol.alignment), symbol.section, symbol.visibility):
        out.plain(number)
    for number in (symbol.thread_local, symbol.unnamed_address, i64(symbol.is_initialised_elsewhere)):
        out.plain(number)
    for number in (symbol.storage_class, comdat, symbol.attributes, i64(symbol.is_local)):
        out.plain(number)


def _add_function(out: Listing, symbol: Symbol, comdat: i64) -> None:
    for number in (symbol.convention, i64(symbol.body is None), symbol.linkage, symbol.attributes):
        out.plain(number)
    for number in (encoded_alignment(symbol.alignment), symbol.section, symbol.visibility, symbol.collector):
        out.plain(number)
    out.plain(symbol.unnamed_address)
    _add_optional(out, symbol.prologue)
    out.plain(symbol.storage_class)
    out.plain(comdat)
    _add_optional(out, symbol.prefix)
    _add_optional(out, symbol.operand)
    out.plain(i64(symbol.is_local))
    out.plain(symbol.space)


def _add_alias(out: Listing, symbol: Symbol) -> None:
    out.plain(symbol.space)
    out.add(ABSOLUTE, symbol.operand)
    out.plain(symbol.linkage)
    out.plain(symbol.visibility)
    if symbol.code == codes.MODULE_ALIAS:
        for number in (symbol.storage_class, symbol.thread_local, symbol.unnamed_address):
            out.plain(number)
    out.plain(i64(symbol.is_local))
