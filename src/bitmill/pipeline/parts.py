"""Take sources apart into the modules that they hold: archives, embedded bitcode, and files of several modules.

A *bundle* is what `pack` makes of several inputs, or of a program and its libraries. It is an archive of packed modules,
whose first member has their number, the number of those that are always linked, and libraries, each on a line.
"""

from __future__ import annotations

import os
from io import BytesIO

from bitmill.container import archive
from bitmill.container.bitcode.modules import split_modules
from bitmill.container.detect import RECOGNISABLE_BYTES
from bitmill.container.magic import MAGIC, PACKED_MAGIC, WRAPPER_MAGIC
from bitmill.elf import format as elf
from bitmill.elf.objects import DAMAGE, ObjectFile
from bitmill.errors import Error, InvalidInputError, printable, printable_path
from bitmill.stream.opening import open_source
from bitmill.stream.source import STANDARD_STREAM, Source, is_text
from bitmill.support.progress import report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from bitmill.stream.source import Input

MANIFEST = b"__.BITMILL"
_BITCODE_SECTIONS = (b".llvmbc", b".llvm.lto")

_CHUNK_BYTES = 1 << 20
_NAME_BYTES = 15  # that fit in a header, so that a bundle needs no table of names before its manifest


class Part:
    """One module, or one native object. One that `is_optional` comes from an archive, and only when it is needed."""

    def __init__(self, name: str, data: bytes, is_optional: bool = False) -> None:
        self.name, self.data, self.is_optional = name, data, is_optional

    @property
    def is_native(self) -> bool:
        """Whether it has been compiled already."""
        return self.data.startswith(elf.IDENTITY)

    def blamed(self, error: Error) -> Error:
        """Return an error with this part's name."""
        return type(error)(f"{self.name}: {error}")


class Manifest:
    """The first member of a bundle."""

    def __init__(self, text: bytes) -> None:
        lines = text.split(b"\n")
        if (
            len(lines) < 3
            or b"\0" in text
            or not all(line.isdigit() and len(line) < 10 for line in lines[:2])
        ):
            raise InvalidInputError("the list of the packed file's contents is damaged")
        self.count, self.required = int(lines[0]), int(lines[1])
        self.libraries = [os.fsdecode(line) for line in lines[2:-1]]


class SoleModule(Source):
    """The module of a bundle that has only one, so that it compiles as it arrives. `others` takes the bytes round it."""

    def __init__(self, source: Source, others: Callable[[bytes], None]) -> None:
        super().__init__()
        self.size, self.descriptor = source.size, source.descriptor
        self.libraries: list[str] = []
        self._source, self._others = source, others
        self._held, self._left = b"", 0

    def starts(self, start: bytes) -> bool:
        """Whether the first bytes of an input are those of such a bundle, up to the start of its module."""
        if not is_bundle(start):
            return False
        members = archive.list_members(lambda count, at: start[at : at + count], len(start), is_whole=False)
        if len(members) != 2:
            return False
        manifest, module = Manifest(start[members[0].start :][: members[0].size]), members[1]
        if (manifest.count, manifest.required) != (1, 1) or not start.startswith(PACKED_MAGIC, module.start):
            return False
        self.libraries, self._held, self._left = manifest.libraries, start[module.start :], module.size
        self._others(start[: module.start])
        return True

    def read(self, limit: int) -> bytes:
        chunk, self._held = self._held or self._source.read(limit), b""
        while not self._left and chunk:
            self._others(chunk)
            chunk = self._source.read(limit)
        chunk, self._held = chunk[: self._left], chunk[self._left :]
        self._left -= len(chunk)
        return chunk

    def ready(self) -> bool:
        return bool(self._held) or self._source.ready()

    def received(self) -> int:
        return self._source.received()

    def drain(self) -> None:
        self._source.drain()


class Inputs:
    """The parts of some sources, in order, and the libraries that they ask for."""

    def __init__(self, unpacks: bool = False) -> None:
        self.unpacks = unpacks  # a packed file becomes its bitcode, which may be several modules
        self.parts: list[Part] = []
        self.libraries: list[str] = []

    def read(self, sources: Sequence[Input], trusted_only: bool = False) -> Inputs:
        """Add sources."""
        for position, source in enumerate(sources):
            opened = open_source(source, trusted_only)
            try:
                data = read_rest(opened)
            except InvalidInputError as error:
                raise Part(_name(source, position), b"").blamed(error) from None
            finally:
                opened.close()
            self.add(source, data, position)
        return self

    def add(self, source: Input, data: bytes, position: int = 0) -> Inputs:
        """Add a source that has been read."""
        path = os.fsdecode(source) if isinstance(source, (str, os.PathLike)) else ""
        whole = Part(_name(source, position), data)
        try:
            if archive.is_archive(data):
                self._add_archive(whole, path if os.path.isfile(path) else "")
            else:
                self._add_file(whole)
        except Error as error:
            raise whole.blamed(error) from None
        return self

    def require_module(self) -> Inputs:
        """Refuse inputs in which there is nothing to compile."""
        if all(part.is_native for part in self.parts):
            raise (
                self.parts[0].blamed(_diagnosed(elf.IDENTITY))
                if self.parts
                else InvalidInputError("the input holds no module")
            )
        return self

    def _add_archive(self, whole: Part, path: str) -> None:
        data, required, expected = whole.data, 0, 0
        for member in archive.list_members(lambda count, offset: data[offset : offset + count], len(data)):
            contents = (
                _outside(member, path)
                if member.is_outside
                else data[member.start : member.start + member.size]
            )
            if member.name == MANIFEST:
                manifest = Manifest(contents)
                required, expected = manifest.required, manifest.count
                self.libraries += manifest.libraries
            elif expected or _is_code(member.name, contents):
                try:
                    self._add_file(Part(f"{whole.name}({printable(member.name)})", contents, not required))
                except Error as error:
                    raise type(error)(f"member {printable(member.name)}: {error}") from None
                required, expected = max(required - 1, 0), max(expected - 1, 0)
        if expected:
            raise InvalidInputError(f"the input is cut short: it ends after {len(data):,} bytes")

    def _add_file(self, part: Part) -> None:
        if part.data.startswith(PACKED_MAGIC) and self.unpacks:
            from bitmill.container.packed.unpacking import unpack

            part = Part(part.name, unpack(part.data), part.is_optional)
        data = (_embedded(part.data) or part.data) if part.is_native else part.data
        modules = split_modules(data) if data.startswith((MAGIC, WRAPPER_MAGIC)) else [data]
        for number, module in enumerate(modules, 1):
            name = f"{part.name} (module {number})" if len(modules) > 1 else part.name
            self.parts.append(Part(name, module, part.is_optional))


def read_rest(source: Source, start: bytes = b"") -> bytes:
    """Return all of a source, having refused at its first bytes what plainly holds no module."""
    data, first = BytesIO(), start[:RECOGNISABLE_BYTES]  # its contents are taken with no copy
    data.write(start)
    while chunk := source.read(_CHUNK_BYTES):
        is_first_look = len(first) < RECOGNISABLE_BYTES <= len(first) + len(chunk)
        first += chunk[: RECOGNISABLE_BYTES - len(first)]
        data.write(chunk)
        report("receiving", data.tell(), source.size)
        if is_first_look and not (archive.is_archive(first) or _is_code(b".ll", first)):
            raise _diagnosed(first)
    return data.getvalue()


def is_collection(data: bytes) -> bool:
    """Whether an input is an archive or an ELF file."""
    return archive.is_archive(data) or data.startswith(elf.IDENTITY)


def is_bundle(data: bytes) -> bool:
    """Whether an input is a bundle."""
    return data.startswith(archive.MAGIC + MANIFEST)


def bundle(parts: Sequence[Part], libraries: Sequence[str]) -> bytes:
    """Return the bundle of some parts."""
    ordered = sorted(parts, key=lambda part: part.is_optional)
    lines = [str(len(parts)), str(sum(not part.is_optional for part in parts)), *libraries]
    names = [os.path.basename(part.name.rpartition("(")[2].removesuffix(")")) for part in ordered]
    members = [
        (os.fsencode(name)[-_NAME_BYTES:], part.data) for name, part in zip(names, ordered, strict=True)
    ]
    return archive.write_archive([(MANIFEST, os.fsencode("\n".join([*lines, ""]))), *members])


def _name(source: Input, position: int) -> str:
    is_named = isinstance(source, (str, os.PathLike)) and source != STANDARD_STREAM
    return printable_path(os.fsdecode(source)) if is_named else f"input {position + 1}"  # type: ignore[arg-type]


def _is_code(name: bytes, data: bytes) -> bool:
    """An archive may hold anything else too."""
    is_ir = name.endswith(b".ll") and is_text(data[:RECOGNISABLE_BYTES])
    return is_ir or data.startswith((MAGIC, WRAPPER_MAGIC, PACKED_MAGIC, elf.IDENTITY))


def _outside(member: archive.Member, path: str) -> bytes:
    if not path:
        raise InvalidInputError("a thin archive only names its members, so it must be given by its path")
    opened = open_source(os.path.abspath(member.path(path)))
    try:
        data = b"".join(iter(lambda: opened.read(_CHUNK_BYTES), b"")) if opened.size > 0 else b""
    finally:
        opened.close()
    return data[member.start : member.start + member.size] if member.start else data


def _embedded(data: bytes) -> bytes:
    """Return the bitcode in an ELF file, if it has any. A file without must be an object."""
    try:
        file = ObjectFile(data)
    except DAMAGE:
        raise _diagnosed(data) from None
    found = b"".join([section.data for section in file.sections if section.name in _BITCODE_SECTIONS])
    if not found.startswith(MAGIC) and file.type != elf.ET_REL:
        raise _diagnosed(data)
    return found if found.startswith(MAGIC) else b""


def _diagnosed(start: bytes) -> Error:
    from bitmill.container.diagnosis import diagnose

    return diagnose(start)
