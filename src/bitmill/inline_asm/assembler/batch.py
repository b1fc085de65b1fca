"""Assemble all of a module's text at once: its module-level assembly, then the placeholder of each function."""

from typing import Final, final

from librt.vecs import append

from bitmill.codegen.binding import is_emitted
from bitmill.codegen.emit.compiled import ASSEMBLY, CompiledFunction
from bitmill.elf import format as elf
from bitmill.elf.assembled import Assembled
from bitmill.elf.linkage import Linkage
from bitmill.elf.objects import ObjectFile
from bitmill.elf.sections import Section
from bitmill.errors import InvalidInputError, UnsupportedError, printable, unsupported
from bitmill.inline_asm.assembler.frames import UnwindEntries
from bitmill.inline_asm.assembler.merge import Merger, symbols_by_name
from bitmill.inline_asm.assembler.tool import assemble
from bitmill.inline_asm.assembler.versions import apply_versions
from bitmill.inline_asm.constraints import small_number
from bitmill.inline_asm.dialect import Dialect
from bitmill.inline_asm.fix_up import fix_up
from bitmill.inline_asm.placeholder import START, placeholder, start_label
from bitmill.inline_asm.text import RESERVED, SECTION, VERSIONS, statements
from bitmill.support.tables import NO_IDS

_STAND_IN: Final = b"." + RESERVED + b"stand_in_"
_DEFINITIONS: Final = (b".set", b".equ", b".equiv", b".eqv", b".globl", b".global", b".type")
_WORD_BREAKS: Final = bytes(
    [char if chr(char).isalnum() or chr(char) in "._$" else ord(" ") for char in range(256)]
)
_ERROR: Final = b"rror: "  # of "Error" and "Fatal error"
_LONGEST_MESSAGE: Final = 200


@final
class Batch(Assembled):
    """One run of the assembler."""

    def __init__(self, linkage: Linkage, functions: list[CompiledFunction], dialect: Dialect) -> None:
        self._linkage = linkage
        self._dialect = dialect
        self._names = symbols_by_name(linkage)
        self._stand_ins: dict[bytes, int] = {}  # by section
        made, messages = assemble(
            self._text(functions), self._dialect, sum([len(item.code.data) for item in functions])
        )
        if not made:
            raise self._complaint(messages)
        self._file = ObjectFile(made)
        self._merger = Merger(linkage, self._file, self._names)
        self._frames = UnwindEntries(self._file)
        self._labels = {symbol.name: symbol for symbol in self._file.symbols if symbol.name.startswith(START)}
        self._sections: dict[int, int] = {}  # the object's section for each function
        for function in functions:
            try:
                self._complete(function)
            except UnsupportedError as error:
                raise UnsupportedError(f"{self._origin(function.symbol)}{error}") from None

    def _text(self, functions: list[CompiledFunction]) -> bytes:
        """A line such as `# 1 "7"` makes the assembler say "7" of the errors that follow."""
        lines = statements(self._linkage.module.assembly, self._dialect)
        lines = [*self._define_stand_ins(lines), b".text", *lines, self._dialect.usual_syntax]
        for function in functions:
            lines += [b'# 1 "%d"' % function.symbol, placeholder(function)]
        return b"\n".join([*lines, b""])

    def _define_stand_ins(self, lines: list[bytes]) -> list[bytes]:
        """The assembler keeps an alias or a type only for a symbol that it has seen defined."""
        linkage = self._linkage
        defined = {int(linkage.symbols[value.index]) for value in linkage.module.globals if is_emitted(value)}
        definitions = [line for line in lines if line.startswith(_DEFINITIONS) or b"=" in line.split(b'"')[0]]
        text: list[bytes] = []
        for name in dict.fromkeys(b" ".join(definitions).translate(_WORD_BREAKS).split()):
            if name in self._names and self._names[name] in defined:
                symbol = linkage.image.symbols[self._names[name]]
                section = b"%s%d" % (_STAND_IN, len(self._stand_ins))
                self._stand_ins[section] = self._names[name]
                text.append(b'.section %s,"%s"' % (section, b"awT" if symbol.type == elf.STT_TLS else b"a"))
                text.append(
                    b'"%s":' % name
                    if symbol.binding == elf.STB_LOCAL
                    else b'.globl "%s"\n"%s":' % (name, name)
                )
        return text

    def _origin(self, function: int) -> str:
        return f"function {printable(self._linkage.module.globals[function].name)}: "

    def _complaint(self, messages: bytes) -> InvalidInputError:
        lines = messages.splitlines() or [b"it gave no reason"]
        line = next((line for line in lines if _ERROR in line), lines[-1])
        place = line.partition(b":")[0]
        origin = "module-level assembly: " if place == b"{standard input}" else ""
        if 0 <= small_number(place) < len(self._linkage.module.globals):
            origin = self._origin(small_number(place))
        reason = printable((line.partition(_ERROR)[2] or line)[:_LONGEST_MESSAGE])
        return InvalidInputError(f"{origin}the assembler says: {reason}")

    def _complete(self, function: CompiledFunction) -> None:
        file = self._file
        starts = NO_IDS
        for run in range(len(function.texts(ASSEMBLY)) + 1):
            label = self._labels.get(start_label(function.symbol, run))
            name = b"" if label is None or label.section < 0 else file.sections[label.section].name
            if label is None or name != b"%s%d" % (SECTION, function.symbol) or (run == 0 and label.value):
                raise unsupported("inline assembly that leaves a section or a conditional open")
            self._sections[function.symbol] = label.section
            starts = append(starts, label.value)
        section = self._sections[function.symbol]
        fix_up(function, file.sections[section].data, starts, self._frames.take(section), self._dialect)
        function.code.alignment = max(function.code.alignment, file.sections[section].alignment)

    def merge(self, unwind_table: Section) -> None:
        """Add to the image all that the text defines and refers to."""
        merger, linkage = self._merger, self._linkage
        for function, number in self._sections.items():
            symbol = linkage.symbol(linkage.module.globals[function])
            merger.place(number, symbol.section, symbol.value)
        for number, section in enumerate(self._file.sections):
            if section.name in self._stand_ins:
                merger.stand_in(number, self._stand_ins[section.name])
        merger.add_sections()
        merger.add_symbols()
        merger.add_relocations()
        self._frames.copy_rest(merger, unwind_table)

    def define_aliases(self) -> None:
        """Finish, once the IR's own aliases are defined."""
        self._merger.define_aliases()
        listed = b"".join([section.data for section in self._file.sections if section.name == VERSIONS])
        apply_versions(self._linkage.image, self._names, listed)
