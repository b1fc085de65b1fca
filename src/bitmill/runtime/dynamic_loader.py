"""The system's dynamic loader, and what glibc's needs to be told."""

from __future__ import annotations

import ctypes
import os

from bitmill.errors import LinkError, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

PROCESS = 0  # the handle for all that the process has in its global scope

_C = ctypes.CDLL(None)  # its calls release the GIL, for the sake of constructors and destructors that wait
_open = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int)(("dlopen", _C))
_close = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("dlclose", _C))
_find = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)(("dlsym", _C))
_error = ctypes.CFUNCTYPE(ctypes.c_char_p)(("dlerror", _C))

_NAME_ROOM = len("/proc/4194304/map_files/ffffffffffff-ffffffffffff")
_Name = ctypes.c_char * _NAME_ROOM
_MAPPINGS_EACH = 5  # at most: four segments, and zeros beyond the file
_SPARED_SHARE = 16  # one mapping in so many is left for threads, imports and memory
_PAGE_BYTES = os.sysconf("SC_PAGESIZE")
_serial_numbers = iter(range(1, 1 << 62))


class _LinkMap(ctypes.Structure):
    """The public part of what a handle points to."""

    _fields_ = (
        ("base", ctypes.c_size_t),
        ("name", ctypes.c_size_t),
        ("tags", ctypes.POINTER(ctypes.c_int64)),
    )


_room = 256  # how many libraries may be opened before the mappings are counted again


def require_room() -> None:
    """A process that has used up its mappings cannot even start a thread, so stop short of that."""
    global _room
    if _room > 0:
        return
    with open("/proc/sys/vm/max_map_count") as setting, open("/proc/self/maps", "rb") as mappings:
        limit = int(setting.read())
        free = limit - limit // _SPARED_SHARE - mappings.read().count(b"\n")
    _room = free // _MAPPINGS_EACH // 2
    if _room <= 0:
        _room = 0
        raise LinkError(
            f"cannot load the module: this process is near its limit of {limit:,} memory mappings; "
            "close the libraries that it no longer needs"
        )


def open_library(name: bytes, mode: int = os.RTLD_NOW) -> int:
    """Load a library and run its constructors, or count one more user of it. Return its handle."""
    global _room
    handle: int | None = _open(name, mode)
    if handle is None:
        raise LinkError(f"cannot load the module: {printable(_error() or b'')}")
    _room -= 1
    return handle


def close_library(handle: int) -> None:
    """Undo `open_library`."""
    global _room
    _close(handle)
    _room += 1


def find(handle: int, name: bytes) -> int:
    """Return the address of a symbol in a library or those that it needs, or 0."""
    return _find(handle, name) or 0


def respelled(path: str, number: int) -> str:
    """The loader takes a path that it has seen for the library that it got there, so spell one in its nth way."""
    folder, _, name = path.rpartition("/")
    return f"{folder}/{_spelling(number)}{name}"


def _spelling(number: int) -> str:
    return f"{number:b}".replace("0", "/").replace("1", "./")


def descriptor_path(descriptor: int, is_for_others: bool) -> bytes:
    """Return a new name for an open file, which is long enough for `rename_after_mapping`."""
    process = os.readlink("/proc/self") if is_for_others else "self"
    return f"/proc/{process}/fd/{_spelling(next(_serial_numbers))}{descriptor}".encode().rjust(
        _NAME_ROOM, b"/"
    )


def rename_after_mapping(handle: int, size: int) -> None:
    """Name a library that came from a descriptor by its first mapping, of this size.

    A debugger that attaches later opens libraries by their names, and would take `/proc/self/fd/N` for a file of its own.
    """
    entry = _LinkMap.from_address(handle)
    name = b"/proc/%d/map_files/%x-%x\0" % (
        os.getpid(),
        entry.base,
        entry.base + size + -size % _PAGE_BYTES,
    )
    _Name.from_address(entry.name).raw = name[:_NAME_ROOM]


def run_destructors(handle: int) -> None:
    """Run a library's destructors now, and not again when it is unloaded."""
    import mmap

    from bitmill.elf import format as elf

    entry = _LinkMap.from_address(handle)
    places = dict(_tags(entry))
    if elf.DT_FINI_ARRAY not in places:
        return
    size = ctypes.c_int64.from_address(places[elf.DT_FINI_ARRAYSZ])
    start = entry.base + ctypes.c_int64.from_address(places[elf.DT_FINI_ARRAY]).value
    destructors = (ctypes.CFUNCTYPE(None) * (size.value // elf.WORD_SIZE)).from_address(start)
    page = ctypes.c_void_p(ctypes.addressof(size) & -_PAGE_BYTES)
    if _C.mprotect(page, _PAGE_BYTES, mmap.PROT_READ | mmap.PROT_WRITE) == 0:
        size.value = 0
        _C.mprotect(page, _PAGE_BYTES, mmap.PROT_READ)
        for destructor in reversed(list(destructors)):
            destructor()


def _tags(entry: _LinkMap) -> Iterator[tuple[int, int]]:
    """Yield each tag of a library's dynamic section, with the address of its value."""
    index = 0
    while tag := entry.tags[index]:
        yield tag, ctypes.addressof(entry.tags.contents) + (index + 1) * ctypes.sizeof(ctypes.c_int64)
        index += 2
