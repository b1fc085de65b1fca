"""Read which symbols a shared library offers, and at which version.

A reference without a version may bind to a symbol's oldest one, such as the `realpath` that cannot allocate.
So every import names the version that a link against the same library would have chosen.
"""

import os
from typing import Final, final

from librt.strings import read_i64_le, read_u16_le, read_u32_le
from mypy_extensions import i64

from bitmill.elf import format as elf

GCC_LIBRARY: Final = "libgcc_s.so.1"

# The offsets of the fields that are read.
_E_TYPE: Final = 16
_E_MACHINE: Final = 18
_E_SHOFF: Final = 40
_E_SHNUM: Final = 60
_SH_TYPE: Final = 4
_SH_OFFSET: Final = 24
_SH_SIZE: Final = 32
_SH_LINK: Final = 40
_SH_ADDRALIGN: Final = 48
_ST_INFO: Final = 4
_ST_SHNDX: Final = 6
_ST_VALUE: Final = 8
_ST_SIZE: Final = 16
_VD_NDX: Final = 4
_VD_AUX: Final = 12
_VD_NEXT: Final = 16

_MOST_REMEMBERED: Final = 64
_remembered: Final[dict[tuple[str, int], "Library"]] = {}


@final
class Export:
    """One definition in a shared library."""

    def __init__(self, library: "Library", name: bytes, version: bytes, entry: bytes) -> None:
        self.library = library
        self.name = name
        self.version = version  # empty if it has none
        self.binding: i64 = entry[_ST_INFO] >> 4
        self.type: i64 = entry[_ST_INFO] & 0xF
        self.section = _half(entry, _ST_SHNDX)
        self.address: i64 = read_i64_le(entry, _ST_VALUE)
        self.size: i64 = read_i64_le(entry, _ST_SIZE)

    def is_function(self) -> bool:
        """Whether it is code."""
        return self.type == elf.STT_FUNC or self.type == elf.STT_GNU_IFUNC

    def is_variable(self) -> bool:
        """Whether it is data of a known size, and not thread-local."""
        return self.type == elf.STT_OBJECT and self.size > 0 and self.library.has_section(self.section)


@final
class Library:
    """The dynamic symbols of one shared library. Each is decoded only if it is asked for."""

    def __init__(self, name: bytes, tables: dict[int, bytes]) -> None:
        self.name = name  # as the loader will be asked for it
        self.path = ""
        # Of its file: the device and inode, then what changes with a write.
        self.identity: tuple[int, ...] = ()
        self.tables = tables
        self.imports: set[bytes] = set()
        self._sections = tables[elf.SHT_NULL]
        self._symbols = tables[elf.SHT_DYNSYM]
        self._versions = tables.get(elf.SHT_GNU_VERSYM, b"")
        self._version_names = _read_version_names(tables)
        self._indices: dict[bytes, int] = {}  # by name for a default version, else by `name@version`

    def renamed(self, name: bytes) -> "Library":
        """Return the same library, for which the loader will be asked by another name."""
        other = Library(name, self.tables)
        other.path, other.identity, other.imports, other._indices = (
            self.path,
            self.identity,
            self.imports,
            self._indices,
        )
        return other

    def index_symbols(self) -> None:
        """Read the names, before any is asked for."""
        strings = self.tables[elf.SHT_STRTAB]
        # GCC keeps some of its support routines, such as `__cpu_model`, under old versions only.
        takes_old_versions = self.name == GCC_LIBRARY.encode()
        for index in range(i64(len(self._symbols) // elf.SYMBOL_SIZE)):
            start = index * elf.SYMBOL_SIZE
            if self._symbols[start + _ST_INFO] >> 4 == elf.STB_LOCAL:
                continue
            name = _string(strings, _word(self._symbols, start))
            if _half(self._symbols, start + _ST_SHNDX) == elf.SHN_UNDEF:
                self.imports.add(name)
            elif not self._version_number(index) & elf.VERSYM_HIDDEN:
                self._indices[name] = index
            else:
                self._indices[name + b"@" + self._version(index)] = index
                if takes_old_versions:
                    self._indices.setdefault(name, index)

    def find(self, reference: bytes) -> Export | None:
        """Return the definition of `name`, or of `name@version`, which may also be written with `@@`."""
        if reference in self._indices and b"@" not in reference:
            return self._export(reference, self._indices[reference])
        name, _, version = reference.partition(b"@")
        version = version.lstrip(b"@")
        for key in (name + b"@" + version, name):
            if version and key in self._indices and self._version(self._indices[key]) == version:
                return self._export(name, self._indices[key])
        # Some compilers put an `@` in an ordinary name.
        return self._export(reference, self._indices[reference]) if reference in self._indices else None

    def aliases(self, variable: Export) -> list[Export]:
        """Return every name of a variable at its default version."""
        return [
            self._export(name, index)
            for name, index in self._indices.items()
            if read_i64_le(self._symbols, index * elf.SYMBOL_SIZE + _ST_VALUE) == variable.address
            and b"@" not in name
            and self._export(name, index).is_variable()
        ]

    def has_section(self, number: i64) -> bool:
        """Whether a symbol's section number is that of a section."""
        return number < len(self._sections) // elf.SECTION_HEADER_SIZE

    def is_zero_filled(self, variable: Export) -> bool:
        """Whether the file holds no contents for a variable."""
        return _word(self._sections, variable.section * elf.SECTION_HEADER_SIZE + _SH_TYPE) == elf.SHT_NOBITS

    def alignment(self, variable: Export) -> i64:
        """Return the largest alignment that a variable may have been declared with."""
        either = variable.address | max(
            _word(self._sections, variable.section * elf.SECTION_HEADER_SIZE + _SH_ADDRALIGN), 1
        )
        return either & -either

    def _export(self, name: bytes, index: i64) -> Export:
        entry = self._symbols[index * elf.SYMBOL_SIZE : (index + 1) * elf.SYMBOL_SIZE]
        return Export(self, name, self._version(index), entry)

    def _version_number(self, index: i64) -> i64:
        return _half(self._versions, 2 * index) if self._versions else i64(elf.VER_NDX_GLOBAL)

    def _version(self, index: i64) -> bytes:
        return self._version_names.get(self._version_number(index) & ~elf.VERSYM_HIDDEN, b"")


def read_library(path: str, status: os.stat_result, machine: i64) -> Library | None:
    """Return None unless the file is a shared library for this machine. Its name is its own, or else its file's.

    A process that links again and again reads a file again only if it has changed.
    """
    identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    library = _remembered.get((path, machine))
    if library is not None and library.identity == identity:
        return library
    with open(path, "rb", buffering=0) as file:
        tables = _read_tables(file.fileno(), machine)
    if elf.SHT_DYNSYM not in tables:
        return None
    library = Library(_own_name(tables) or os.fsencode(os.path.basename(path)), tables)
    library.path, library.identity = path, identity
    library.index_symbols()
    if len(_remembered) >= _MOST_REMEMBERED:
        _remembered.clear()
    _remembered[path, machine] = library
    return library


def unread_library(name: bytes) -> Library:
    """Return a library that the loader will be asked for, and in which the link finds nothing."""
    return Library(name, {elf.SHT_NULL: b"", elf.SHT_DYNSYM: b"", elf.SHT_STRTAB: b""})


def _read_tables(file: int, machine: i64) -> dict[int, bytes]:
    """Return the dynamic linker's sections by type, and the section headers as `SHT_NULL`."""
    header = os.pread(file, elf.FILE_HEADER_SIZE, 0)
    if len(header) < elf.FILE_HEADER_SIZE or not header.startswith(elf.IDENTITY):
        return {}
    if _half(header, _E_TYPE) != elf.ET_DYN or _half(header, _E_MACHINE) != machine:
        return {}
    headers = os.pread(file, _half(header, _E_SHNUM) * elf.SECTION_HEADER_SIZE, read_i64_le(header, _E_SHOFF))
    tables: dict[int, bytes] = {elf.SHT_NULL: headers}
    for start in range(i64(0), len(headers), elf.SECTION_HEADER_SIZE):
        type = _word(headers, start + _SH_TYPE)
        if type in (elf.SHT_DYNSYM, elf.SHT_DYNAMIC, elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF):
            tables[type] = _read_section(file, headers, start)
        if type == elf.SHT_DYNSYM:
            strings = _word(headers, start + _SH_LINK) * elf.SECTION_HEADER_SIZE
            tables[elf.SHT_STRTAB] = _read_section(file, headers, strings)
    return tables


def _read_section(file: int, headers: bytes, start: i64) -> bytes:
    size = min(int(read_i64_le(headers, start + _SH_SIZE)), os.fstat(file).st_size)
    return os.pread(file, size, read_i64_le(headers, start + _SH_OFFSET))


def _own_name(tables: dict[int, bytes]) -> bytes:
    entries = tables[elf.SHT_DYNAMIC]
    for start in range(i64(0), len(entries), elf.DYNAMIC_ENTRY_SIZE):
        if read_i64_le(entries, start) == elf.DT_SONAME:
            return _string(tables[elf.SHT_STRTAB], read_i64_le(entries, start + elf.WORD_SIZE))
    return b""


def _read_version_names(tables: dict[int, bytes]) -> dict[int, bytes]:
    names: dict[int, bytes] = {}
    definitions = tables.get(elf.SHT_GNU_VERDEF, b"")
    start: i64 = 0
    while start < len(definitions):
        name = _word(definitions, start + _word(definitions, start + _VD_AUX))
        if _half(definitions, start + _VD_NDX) > elf.VER_NDX_GLOBAL:
            names[_half(definitions, start + _VD_NDX)] = _string(tables[elf.SHT_STRTAB], name)
        start += _word(definitions, start + _VD_NEXT) or len(definitions)
    return names


def _half(data: bytes, offset: i64) -> i64:
    return i64(read_u16_le(data, offset))


def _word(data: bytes, offset: i64) -> i64:
    return i64(read_u32_le(data, offset))


def _string(table: bytes, start: i64) -> bytes:
    end = start
    while table[end]:
        end += 1
    return table[start:end]
