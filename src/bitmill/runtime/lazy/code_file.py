"""Change the file from which a running program has mapped its code.

The program's mappings are never writable, and this process's is never executable. Bytes that a thread may be running
change only by single aligned stores, so that it sees the old instruction or the new.
"""

import os
from mmap import MAP_POPULATE, MAP_SHARED, PAGESIZE, PROT_EXEC, PROT_READ, mmap
from typing import Final, final

from mypy_extensions import i64

_FIELD_BYTES: Final = 4
_STORE_BYTES: Final = 8


def can_replace(address: i64) -> bool:
    """Whether one aligned store covers a 32-bit field."""
    return address % _STORE_BYTES + _FIELD_BYTES <= _STORE_BYTES


@final
class CodeFile:
    """A linked file, in which an address is also an offset."""

    def __init__(self, descriptor: int, has_coherent_fetch: bool) -> None:
        self._descriptor: Final = descriptor
        self._has_coherent_fetch: Final = has_coherent_fetch
        self._memory: Final = mmap(descriptor, 0)
        self._cells: Final = memoryview(self._memory)[: len(self._memory) & -_STORE_BYTES].cast("Q")

    def write(self, address: i64, data: bytes) -> None:
        """Fill bytes that nothing refers to yet."""
        os.pwrite(self._descriptor, data, address)

    def field(self, address: i64) -> i64:
        """Return a 32-bit field."""
        return int.from_bytes(self._memory[address : address + _FIELD_BYTES], "little")

    def replace(self, address: i64, value: i64) -> None:
        """Change a 32-bit field at once."""
        start = address & -_STORE_BYTES
        cell = bytearray(self._memory[start : start + _STORE_BYTES])
        cell[address - start : address - start + _FIELD_BYTES] = int(value).to_bytes(_FIELD_BYTES, "little")
        self._cells[start // _STORE_BYTES] = int.from_bytes(cell, "little")

    def let_run(self, start: i64, end: i64) -> None:
        """Bring every core's instruction cache up to date, as the kernel does on mapping pages that were written to."""
        if not self._has_coherent_fetch and end > start:
            self.write(start, self._memory[start:end])
            first = start & -PAGESIZE
            flags, rights = MAP_SHARED | MAP_POPULATE, PROT_READ | PROT_EXEC
            mmap(self._descriptor, end - first, flags, rights, offset=first).close()
