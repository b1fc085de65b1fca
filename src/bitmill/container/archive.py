"""Read and write `ar` archives: GNU's, thin ones and BSD's. A Rust `.rlib` is one too."""

import os
from collections.abc import Callable
from typing import Final, final

from bitmill.errors import InvalidInputError

MAGIC: Final = b"!<arch>\n"
THIN_MAGIC: Final = b"!<thin>\n"
HEADER_BYTES: Final = 60

_NAME_BYTES: Final = 16
_SIZE_START: Final = 48
_SIZE_END: Final = 58
_HEADER_END: Final = b"`\n"
_INDEX: Final = b"/"
_INDEX_WORD: Final = 4  # bytes, big-endian
_WIDE_INDEX: Final = b"/SYM64/"
_LONG_NAMES: Final = b"//"
_BSD_NAME: Final = b"#1/"
_BSD_INDEX: Final = b"__.SYMDEF"


@final
class Member:
    """A range of the archive. A thin archive's is in the file that it names, and there may be in an archive again."""

    def __init__(self, name: bytes, start: int, size: int, is_outside: bool) -> None:
        self.name: Final = name
        self.start: Final = start
        self.size: Final = size
        self.is_outside: Final = is_outside

    def path(self, archive: str) -> str:
        """Return the file that holds it."""
        return os.path.join(os.path.dirname(archive), os.fsdecode(self.name)) if self.is_outside else archive


def is_archive(start: bytes) -> bool:
    """Whether the first bytes of an input are an archive's."""
    return start.startswith((MAGIC, THIN_MAGIC))


def list_members(read: Callable[[int, int], bytes], size: int, is_whole: bool = True) -> list[Member]:
    """Return the members, without any index. `read` takes a count and an offset."""
    is_thin = read(len(THIN_MAGIC), 0) == THIN_MAGIC
    members: list[Member] = []
    long_names = b""
    offset = len(MAGIC)
    while offset < size and (is_whole or offset + HEADER_BYTES <= size):
        header = read(HEADER_BYTES, offset)
        name, digits = header[:_NAME_BYTES].rstrip(), header[_SIZE_START:_SIZE_END].strip()
        if header[_SIZE_END:] != _HEADER_END or not digits.isdigit():
            raise InvalidInputError(f"the archive is damaged or cut short at byte {offset:,}")
        start, length = offset + HEADER_BYTES, int(digits)
        is_table = name in (_INDEX, _WIDE_INDEX, _LONG_NAMES)
        end = start if is_thin and not is_table else start + length
        if end > size and is_whole:
            raise InvalidInputError(f"the archive is cut short: it ends after {size:,} bytes")
        if name == _LONG_NAMES:
            long_names = read(length, start)
        elif name.startswith(_BSD_NAME) and name[len(_BSD_NAME) :].isdigit():
            count = min(int(name[len(_BSD_NAME) :]), length)
            members.append(Member(read(count, start).rstrip(b"\0"), start + count, length - count, False))
        elif not is_table:
            members.append(_named(name, long_names, 0 if is_thin else start, length, is_thin))
        offset = end + end % 2
    return [member for member in members if not member.name.startswith(_BSD_INDEX)]


def _named(name: bytes, long_names: bytes, start: int, size: int, is_thin: bool) -> Member:
    place, _, origin = name[1:].partition(b":")
    if name.startswith(b"/") and place.isdigit():
        name = long_names[int(place) : long_names.find(b"\n", int(place))]
        start = int(origin) + HEADER_BYTES if is_thin and origin.isdigit() else start
    if b"\0" in name:
        raise InvalidInputError("the archive is damaged: a member's name holds a zero byte")
    return Member(name.removesuffix(b"/"), start, size, is_thin)


def write_archive(members: list[tuple[bytes, bytes]]) -> bytes:
    """Return an archive of these names and contents, with no index."""
    table, fields = _name_table([name for name, _ in members])
    pieces = [_stored(field, member[1]) for field, member in zip(fields, members, strict=True)]
    return b"".join([MAGIC, table, *pieces])


def write_thin_archive(members: list[tuple[bytes, int, bytes]]) -> bytes:
    """Return an archive that refers to files, given each one's path, its size, and its symbols, each ended by a zero."""
    table, fields = _name_table([path for path, _, _ in members])
    names = b"".join([member[2] for member in members])
    counts = [member[2].count(0) for member in members]
    size = _INDEX_WORD * (1 + sum(counts)) + len(names)
    first = len(THIN_MAGIC) + HEADER_BYTES + size + size % 2 + len(table)
    places = [
        (first + HEADER_BYTES * place).to_bytes(_INDEX_WORD) * count for place, count in enumerate(counts)
    ]
    index = b"".join([sum(counts).to_bytes(_INDEX_WORD), *places, names, bytes(size % 2)])
    headers = [_header(field, member[1]) for field, member in zip(fields, members, strict=True)]
    return b"".join([THIN_MAGIC, _stored(_INDEX, index), table, *headers])


def _name_table(names: list[bytes]) -> tuple[bytes, list[bytes]]:
    """Return the member that lists the long names, and what stands in each header."""
    table = bytearray()
    fields: list[bytes] = []
    for name in names:
        if 0 < len(name) < _NAME_BYTES and b"/" not in name:
            fields.append(name + b"/")
        else:
            fields.append(b"/%d" % len(table))
            table += name.replace(b"\n", b" ") + b"/\n"
    return _stored(_LONG_NAMES, bytes(table) + b"\n" * (len(table) % 2)) if table else b"", fields


def _stored(field: bytes, data: bytes) -> bytes:
    return _header(field, len(data)) + data + b"\n" * (len(data) % 2)


def _header(field: bytes, size: int) -> bytes:
    """The date, the owner and the group are zero."""
    fields = [field.ljust(_NAME_BYTES), b"0".ljust(12), b"0".ljust(6), b"0".ljust(6), b"644".ljust(8)]
    return b"".join(fields) + (b"%d" % size).ljust(_SIZE_END - _SIZE_START) + _HEADER_END
