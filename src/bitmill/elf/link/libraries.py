"""Find the system's shared libraries, and read which symbols they offer at which version.

A reference without a version may bind to a symbol's oldest one, such as the `realpath` that cannot allocate.
So every import names the version that a link against the same library would have chosen.
"""

import os
from typing import Final, final

from librt.strings import read_i64_le, read_u16_le, read_u32_le
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.machines import Machine
from bitmill.errors import LinkError, printable_path

C_LIBRARY: Final = "libc.so.6"
_GCC_LIBRARY: Final = "libgcc_s.so.1"
_RUNTIME_LIBRARIES: Final = ("libm.so.6", _GCC_LIBRARY, "libstdc++.so.6", "libatomic.so.1", "libmvec.so.1")
_LOADER_CACHE: Final = "/etc/ld.so.cache"

# The offsets of the fields that are read.
_E_TYPE: Final = 16
_E_MACHINE: Final = 18
_E_SHOFF: Final = 40
_E_SHNUM: Final = 60
_SH_TYPE: Final = 4
_SH_OFFSET: Final = 24
_SH_SIZE: Final = 32
_SH_LINK: Final = 40
_ST_INFO: Final = 4
_ST_SHNDX: Final = 6
_VD_NDX: Final = 4
_VD_AUX: Final = 12
_VD_NEXT: Final = 16


@final
class Library:
    """The exports of one shared library."""

    def __init__(self, name: bytes) -> None:
        self.name = name  # as the loader will be asked for it
        self.versions: dict[bytes, bytes] = {}  # by symbol; empty for a symbol that has none
        self.functions: set[bytes] = set()


@final
class Libraries:
    """The libraries that one link may use. The runtime ones are opened only if a symbol is still missing."""

    def __init__(self, machine: Machine, loader: str, requested: list[str]) -> None:
        self.machine = machine
        triplet = f"{self.machine.name}-linux-gnu"
        self.folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
        self.folders += [f"/lib/{triplet}", f"/usr/lib/{triplet}", "/lib64", "/usr/lib64", "/lib", "/usr/lib"]
        self.folders.append(f"/usr/{triplet}/lib")
        self.needed = [self._require(name) for name in [*requested, C_LIBRARY]]
        self._unopened = [os.path.basename(loader), *_RUNTIME_LIBRARIES]
        self._spare: list[Library] = []

    def provider(self, symbol: bytes, required: bool) -> Library | None:
        """Return the library that defines a symbol. Only a required symbol makes another library needed."""
        for library in self.needed:
            if symbol in library.versions:
                return library
        index = 0
        while required and (index < len(self._spare) or self._open_another()):
            if symbol in self._spare[index].versions:
                self.needed.append(self._spare.pop(index))
                return self.needed[-1]
            index += 1
        return None

    def _open_another(self) -> bool:
        while self._unopened:
            library = self._find(self._unopened.pop(0))
            if library is not None:
                self._spare.append(library)
                return True
        return False

    def _require(self, name: str) -> Library:
        if "/" in name:
            library = self._open(name, os.path.abspath(name))
        else:
            library = self._find(name if ".so" in name else f"lib{name}.so")
        if library is None:
            raise LinkError(f"cannot find the shared library {printable_path(name)} for {self.machine.name}")
        return library

    def _find(self, name: str) -> Library | None:
        for folder in self.folders:
            library = self._open(os.path.join(folder, name), "")
            if library is not None:
                return library
        # `libz.so` may be missing, or be a linker script, where `libz.so.1` is there.
        for path in self._versioned_paths(name):
            library = self._open(path, "")
            if library is not None:
                return library
        return None

    def _versioned_paths(self, name: str) -> list[str]:
        paths: list[str] = []
        if os.path.exists(_LOADER_CACHE):
            with open(_LOADER_CACHE, "rb") as cache:
                paths = [os.fsdecode(text) for text in cache.read().split(b"\0") if text.startswith(b"/")]
        for folder in self.folders:
            if os.path.isdir(folder) and name.endswith(".so"):
                paths += [os.path.join(folder, entry) for entry in sorted(os.listdir(folder), reverse=True)]
        return [path for path in paths if (os.path.basename(path) + ".").startswith(name + ".")]

    def _open(self, path: str, name: str) -> Library | None:
        """Return None unless the file is a shared library for this machine."""
        if not os.path.isfile(path):
            return None
        try:
            with open(path, "rb", buffering=0) as file:
                tables = _read_tables(file.fileno(), self.machine.number)
            if elf.SHT_DYNSYM not in tables:
                return None
            library = Library(os.fsencode(name) or _own_name(tables) or os.fsencode(os.path.basename(path)))
            # GCC keeps some of its support routines, such as `__cpu_model`, under old versions only.
            _read_exports(library, tables, library.name == _GCC_LIBRARY.encode())
        except (OSError, IndexError, KeyError, ValueError, OverflowError) as error:
            raise LinkError(f"cannot read the shared library {printable_path(path)}: {error}") from None
        return library


def _read_tables(file: int, machine: i64) -> dict[int, bytes]:
    """Return the dynamic linker's sections by type."""
    header = os.pread(file, elf.FILE_HEADER_SIZE, 0)
    if len(header) < elf.FILE_HEADER_SIZE or not header.startswith(elf.IDENTITY):
        return {}
    if _half(header, _E_TYPE) != elf.ET_DYN or _half(header, _E_MACHINE) != machine:
        return {}
    headers = os.pread(file, _half(header, _E_SHNUM) * elf.SECTION_HEADER_SIZE, read_i64_le(header, _E_SHOFF))
    tables: dict[int, bytes] = {}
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


def _read_exports(library: Library, tables: dict[int, bytes], takes_old_versions: bool) -> None:
    symbols = tables[elf.SHT_DYNSYM]
    strings = tables[elf.SHT_STRTAB]
    versions = tables.get(elf.SHT_GNU_VERSYM, b"")
    names = _read_version_names(tables)
    for index in range(i64(len(symbols) // elf.SYMBOL_SIZE)):
        start = index * elf.SYMBOL_SIZE
        info: i64 = symbols[start + _ST_INFO]
        if _half(symbols, start + _ST_SHNDX) == elf.SHN_UNDEF or info >> 4 == elf.STB_LOCAL:
            continue
        version = _half(versions, 2 * index) if versions else elf.VER_NDX_GLOBAL
        name = _string(strings, _word(symbols, start))
        if not version & elf.VERSYM_HIDDEN or (takes_old_versions and name not in library.versions):
            library.versions[name] = names.get(version & ~elf.VERSYM_HIDDEN, b"")
            if info & 0xF == elf.STT_FUNC or info & 0xF == elf.STT_GNU_IFUNC:
                library.functions.add(name)


def _half(data: bytes, offset: i64) -> i64:
    return i64(read_u16_le(data, offset))


def _word(data: bytes, offset: i64) -> i64:
    return i64(read_u32_le(data, offset))


def _string(table: bytes, start: i64) -> bytes:
    end = start
    while table[end]:
        end += 1
    return table[start:end]
