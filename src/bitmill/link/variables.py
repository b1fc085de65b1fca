"""Place the variables that only the link can: common symbols, and a program's copies of its libraries' variables."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.image import COMMON, UNDEFINED, Image, Symbol
from bitmill.elf.sections import Section, SectionKind
from bitmill.link.exports import Export
from bitmill.link.libraries import Libraries

COPIES: Final = SectionKind(b".dynbss", elf.SHT_NOBITS, sections.WRITABLE)


def resolve_commons(image: Image, libraries: Libraries) -> None:
    """Give each common symbol its room, unless a library has initialised a variable of that name, as in GNU ld."""
    zeros = image.section(sections.ZERO_DATA)
    for symbol in image.symbols:
        if symbol.section != COMMON:
            continue
        export = libraries.definition(symbol.name, False) if symbol.visibility == elf.STV_DEFAULT else None
        if export is not None and _overrides_common(export):
            symbol.define(UNDEFINED, 0, symbol.size, symbol.type)
        else:
            symbol.define(
                zeros.id, _reserve(zeros, symbol.size, max(symbol.value, 1)), symbol.size, symbol.type
            )


@final
class Copies:
    """A variable that code reaches directly moves into the program. The loader fills it in and tells the library."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self.section = image.section(COPIES)
        self.originals: dict[Symbol, Export] = {}

    def add(self, symbol: Symbol, variable: Export) -> None:
        """Define a symbol as a copy, along with the library's other names for it, such as `__environ`."""
        offset = _reserve(self.section, max(symbol.size, variable.size), variable.library.alignment(variable))
        self._define(symbol, variable, offset)
        for alias in variable.library.aliases(variable):
            other = self.image.symbols[self.image.named(alias.name)]
            if other.section == UNDEFINED and other.visibility == elf.STV_DEFAULT:
                self._define(other, alias, offset)

    def _define(self, symbol: Symbol, variable: Export, offset: i64) -> None:
        symbol.define(self.section.id, offset, variable.size, elf.STT_OBJECT)
        self.originals[symbol] = variable


def _overrides_common(export: Export) -> bool:
    return (
        export.is_variable() and export.binding != elf.STB_WEAK and not export.library.is_zero_filled(export)
    )


def _reserve(zeros: Section, size: i64, alignment: i64) -> i64:
    offset = zeros.align(alignment)
    zeros.skip(size)
    return offset
