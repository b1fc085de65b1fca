"""The tables that the dynamic loader reads: symbols, their versions and hashes, relocations and tags."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.file import File, StringTable
from bitmill.elf.image import UNDEFINED, Image, Symbol
from bitmill.elf.linkage import checked_name
from bitmill.elf.sections import WRITABLE, Section, SectionKind
from bitmill.link.exports import Export
from bitmill.link.libraries import Libraries
from bitmill.link.references import LoaderTask, References
from bitmill.support.tables import filled

TAGS: Final = SectionKind(b".dynamic", elf.SHT_DYNAMIC, WRITABLE, elf.DYNAMIC_ENTRY_SIZE)
_SYMBOLS: Final = SectionKind(b".dynsym", elf.SHT_DYNSYM, elf.SHF_ALLOC, elf.SYMBOL_SIZE)
_STRINGS: Final = SectionKind(b".dynstr", elf.SHT_STRTAB, elf.SHF_ALLOC)
_HASHES: Final = SectionKind(b".gnu.hash", elf.SHT_GNU_HASH, elf.SHF_ALLOC)
_VERSIONS: Final = SectionKind(b".gnu.version", elf.SHT_GNU_VERSYM, elf.SHF_ALLOC, 2)
_NEEDS: Final = SectionKind(b".gnu.version_r", elf.SHT_GNU_VERNEED, elf.SHF_ALLOC)
_RELOCATIONS: Final = SectionKind(b".rela.dyn", elf.SHT_RELA, elf.SHF_ALLOC, elf.RELOCATION_SIZE)

_NEED_SIZE: Final = 16  # of `Elf64_Verneed` and of `Elf64_Vernaux`
_BLOOM_SHIFT: Final = 26
_MOST_OTHER_TAGS: Final = 24
_ARRAY_TAGS: Final = {
    elf.SHT_PREINIT_ARRAY: (elf.DT_PREINIT_ARRAY, elf.DT_PREINIT_ARRAYSZ),
    elf.SHT_INIT_ARRAY: (elf.DT_INIT_ARRAY, elf.DT_INIT_ARRAYSZ),
    elf.SHT_FINI_ARRAY: (elf.DT_FINI_ARRAY, elf.DT_FINI_ARRAYSZ),
}


@final
class DynamicTables:
    """Made with their final sizes before layout, and filled with addresses after it."""

    def __init__(self, image: Image, references: References, libraries: Libraries, soname: bytes) -> None:
        self.references = references
        self.libraries = libraries
        self.strings = StringTable(image.section(_STRINGS))
        self.symbols = _table(image, _SYMBOLS)
        self.hashes = _table(image, _HASHES)
        self.versions = _table(image, _VERSIONS)
        self.needs = _table(image, _NEEDS)
        self.relocations = _table(image, _RELOCATIONS)
        self.tags = _table(image, TAGS)
        imports = {task.symbol: None for task in references.tasks if task.symbol.section == UNDEFINED}
        self.missing: list[Symbol] = []
        definitions = self._resolve(list(imports))
        if references.copies is not None:
            definitions.update(references.copies.originals)
        for symbol, export in definitions.items():
            symbol.name = export.name  # without any `@version`
        self._listed = [Symbol(b"", elf.STB_LOCAL, elf.STT_NOTYPE), *imports]
        self._write_hashes([symbol for symbol in image.symbols if _is_exported(symbol)])
        self._write_versions(definitions)
        self._names = [self.strings.add(symbol.name) for symbol in self._listed]
        self._needed = [self.strings.intern(library.name) for library in libraries.needed]
        self._soname = self.strings.add(checked_name(soname))
        self.symbols.skip(len(self._listed) * elf.SYMBOL_SIZE)
        self.relocations.skip(len(references.tasks) * elf.RELOCATION_SIZE)
        self.tags.skip((len(self._needed) + _MOST_OTHER_TAGS) * elf.DYNAMIC_ENTRY_SIZE)

    def _resolve(self, imports: list[Symbol]) -> dict[Symbol, Export]:
        for symbol in imports:  # which settles the libraries that weak symbols may use
            is_required = symbol.binding != elf.STB_WEAK
            is_found = symbol.visibility == elf.STV_DEFAULT and self.libraries.definition(
                symbol.name, is_required
            )
            if is_required and not is_found:
                self.missing.append(symbol)
        definitions: dict[Symbol, Export] = {}
        for symbol in imports:
            if export := self.libraries.definition(symbol.name, False):
                definitions[symbol] = export
        return definitions

    def _write_versions(self, definitions: dict[Symbol, Export]) -> None:
        needs: dict[bytes, dict[bytes, int]] = {}
        last = elf.VER_NDX_GLOBAL
        elf.put16(self.versions.data, elf.VER_NDX_LOCAL)
        for symbol in self._listed[1:]:
            export = definitions.get(symbol)
            if export is None or not export.version:
                elf.put16(self.versions.data, elf.VER_NDX_GLOBAL)
                continue
            numbers = needs.setdefault(export.library.name, {})
            number = numbers.setdefault(export.version, last + 1)
            last = max(last, number)
            elf.put16(self.versions.data, number)
        for name, numbers in needs.items():
            self.needs.info += 1
            self._write_need(name, numbers, self.needs.info == len(needs))

    def _write_need(self, library: bytes, numbers: dict[bytes, int], is_last: bool) -> None:
        out = self.needs.data
        elf.put16(out, elf.VER_NEED_CURRENT)
        elf.put16(out, len(numbers))
        elf.put32(out, self.strings.intern(library))
        elf.put32(out, _NEED_SIZE)
        elf.put32(out, 0 if is_last else _NEED_SIZE * (1 + len(numbers)))
        for position, version in enumerate(numbers):
            elf.put32(out, _classic_hash(version))
            elf.put16(out, 0)  # flags
            elf.put16(out, numbers[version])
            elf.put32(out, self.strings.intern(version))
            elf.put32(out, 0 if position == len(numbers) - 1 else _NEED_SIZE)

    def _write_hashes(self, exports: list[Symbol]) -> None:
        """List the exports bucket by bucket, behind a Bloom filter."""
        buckets: list[list[Symbol]] = [[] for _ in range(len(exports) // 2 + 1)]
        bloom = filled(0, 1 << (len(exports) // 8).bit_length())
        for symbol in exports:
            code = _gnu_hash(symbol.name)
            buckets[code % len(buckets)].append(symbol)
            for bit in (code & 63, code >> _BLOOM_SHIFT):
                bloom[(code >> 6) & (len(bloom) - 1)] |= i64(-1 if bit == 63 else 1) << bit
        out = self.hashes.data
        for field in (len(buckets), len(self._listed), len(bloom), _BLOOM_SHIFT):
            elf.put32(out, field)
        for word in bloom:
            elf.put64(out, word)
        chains = BytesWriter()
        for bucket in buckets:
            elf.put32(out, len(self._listed) if bucket else 0)
            for symbol in bucket:
                elf.put32(chains, _gnu_hash(symbol.name) & ~1 | (1 if symbol is bucket[-1] else 0))
                self._listed.append(symbol)
        out.write(chains.getvalue())

    def fill(self, file: File, is_executable: bool) -> None:
        """Write what depends on addresses and section numbers."""
        for section in (self.symbols, self.needs, self.tags):
            section.link = self.strings.section.number
        for section in (self.hashes, self.versions, self.relocations):
            section.link = self.symbols.number
        self.symbols.info = 1
        self.symbols.clear()
        for number, symbol in enumerate(self._listed):
            symbol.number = number
            file.put_symbol(self.symbols.data, symbol, self._names[number])
        self.relocations.clear()
        # Resolvers run last, so that they find the rest in place.
        for late in (False, True):
            for task in self.references.tasks:
                if (task.kind == self.references.target.resolved) == late:
                    self._put_task(file, task)
        self._write_tags(file, is_executable)

    def _put_task(self, file: File, task: LoaderTask) -> None:
        place = task.section.address + task.offset
        if task.by_name:
            elf.put_relocation(self.relocations.data, place, task.kind, task.symbol.number, task.addend)
        else:
            elf.put_relocation(
                self.relocations.data, place, task.kind, 0, file.value(task.symbol) + task.addend
            )

    def _write_tags(self, file: File, is_executable: bool) -> None:
        needs_static_threads = self.references.uses_static_threads and not is_executable
        tags: list[tuple[i64, i64]] = [(elf.DT_NEEDED, name) for name in self._needed]
        tags += [
            (elf.DT_GNU_HASH, self.hashes.address),
            (elf.DT_STRTAB, self.strings.section.address),
            (elf.DT_STRSZ, self.strings.section.size()),
            (elf.DT_SYMTAB, self.symbols.address),
            (elf.DT_SYMENT, elf.SYMBOL_SIZE),
            (elf.DT_RELA, self.relocations.address),
            (elf.DT_RELASZ, self.relocations.size()),
            (elf.DT_RELAENT, elf.RELOCATION_SIZE),
            (elf.DT_FLAGS, elf.DF_BIND_NOW | (elf.DF_STATIC_TLS if needs_static_threads else 0)),
            (elf.DT_FLAGS_1, elf.DF_1_NOW | (elf.DF_1_PIE if is_executable else 0)),
        ]
        if self._soname:
            tags.append((elf.DT_SONAME, self._soname))
        if is_executable:
            tags.append((elf.DT_DEBUG, 0))
        if self.needs.info:
            tags.append((elf.DT_VERSYM, self.versions.address))
            tags.append((elf.DT_VERNEED, self.needs.address))
            tags.append((elf.DT_VERNEEDNUM, self.needs.info))
        for type, (address_tag, size_tag) in _ARRAY_TAGS.items():
            parts = [section for section in file.sections if section.kind.type == type]
            if parts:
                tags.append((address_tag, parts[0].address))
                tags.append((size_tag, parts[-1].address + parts[-1].size() - parts[0].address))
        size = self.tags.size()
        self.tags.clear()
        for tag, value in tags:
            elf.put64(self.tags.data, tag)
            elf.put64(self.tags.data, value)
        self.tags.skip(size - self.tags.size())  # a zero tag ends the list


def _table(image: Image, kind: SectionKind) -> Section:
    section = image.section(kind)
    section.align(elf.WORD_SIZE)
    return section


def _is_exported(symbol: Symbol) -> bool:
    return (
        symbol.section != UNDEFINED
        and symbol.binding != elf.STB_LOCAL
        and symbol.visibility != elf.STV_HIDDEN
    )


def _gnu_hash(name: bytes) -> i64:
    code: i64 = 5381
    for byte in name:
        code = (code * 33 + byte) & 0xFFFFFFFF
    return code


def _classic_hash(name: bytes) -> i64:
    code: i64 = 0
    for byte in name:
        code = (code << 4) + byte
        code = (code ^ (code >> 24 & 0xF0)) & 0x0FFFFFFF
    return code
