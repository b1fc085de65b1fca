"""The compiler's side of the memory that it shares with the program. `link/first_calls.py` has the layout."""

import ctypes
import os
from mmap import mmap
from typing import Final, final

from mypy_extensions import i64

from bitmill.link import first_calls as at
from bitmill.link.room import Room
from bitmill.support.tables import NONE

_WORD: Final = 4
_LONG: Final = 8
_FUTEX_WAIT: Final = 0
_FUTEX_WAKE: Final = 1
_EVERYONE: Final = (1 << 31) - 1
_PATIENCE_NANOSECONDS: Final = 100_000_000
_PROCESS_SHARED: Final = 1
_ROBUST: Final = 1
_MESSAGE_BYTES: Final = 1024  # at most, with its length
_TOO_MANY: Final = at.LAST_WORDS + _MESSAGE_BYTES


@final
class Mailbox:
    """The thread that makes it counts as the compiler for as long as it lives."""

    def __init__(self, descriptor: int, room: Room, futex: int) -> None:
        os.ftruncate(descriptor, room.mailbox.size())
        memory = self._memory = mmap(descriptor, 0)
        self._words: Final = memoryview(memory).cast("i")
        self._longs: Final = memoryview(memory).cast("q")
        self._room: Final = room
        self._start: Final = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        self._timeout: Final = (ctypes.c_long * 2)()
        self._futex: Final = futex
        self._messages: Final[dict[str, int]] = {}
        self._free: i64 = _TOO_MANY + _MESSAGE_BYTES
        self._words[at.ANSWERS_AT // _WORD] = room.answers_at
        self._words[at.TABLE_AT // _WORD] = room.table_at
        self._longs[at.PATIENCE // _LONG + 1] = _PATIENCE_NANOSECONDS
        self._longs[at.ALL_SIGNALS // _LONG] = -1
        self.leave_last_words("the process that compiles this program's functions has ended")
        self._write_message(_TOO_MANY, "a function could not be compiled, like many before it")
        library, attributes = ctypes.CDLL(None), ctypes.byref(ctypes.c_long())
        self._call: Final = library.syscall
        self._call.argtypes = [ctypes.c_long] * 5
        library.pthread_mutexattr_init(attributes)
        library.pthread_mutexattr_setpshared(attributes, _PROCESS_SHARED)
        library.pthread_mutexattr_setrobust(attributes, _ROBUST)
        life = ctypes.c_void_p(self._start + at.LIFE)
        if failure := library.pthread_mutex_init(life, attributes) or library.pthread_mutex_lock(life):
            raise OSError(failure, os.strerror(failure))

    def is_connected(self) -> bool:
        """Whether the program has been loaded, and has said where."""
        return self._longs[at.ADDRESS // _LONG] != 0

    def load_address(self) -> i64:
        """Return what the loader has added to each address of the file."""
        return self._longs[at.ADDRESS // _LONG] - self._room.mailbox.address

    def table_entry(self, offset: i64) -> i64:
        """Return the address that the loader has stored in an import's entry."""
        return self._longs[(self._room.table_at + offset) // _LONG]

    def rings(self) -> int:
        """Return a number that changes with each request."""
        return self._words[at.BELL // _WORD]

    def sleep(self, rings: int, milliseconds: int) -> None:
        """Wait, for less than a second, unless there has been a request since `rings`."""
        self._timeout[1] = milliseconds * 1_000_000
        self._call(self._futex, self._start + at.BELL, _FUTEX_WAIT, rings, ctypes.addressof(self._timeout))

    def take_requests(self) -> list[int]:
        """Return the functions that have been asked for since the last time."""
        functions: list[int] = []
        memory, place, end = self._memory, at.WANTED, self._room.answers_at
        while (place := memory.find(b"\1", place, end)) != NONE:
            memory[place] = 0
            functions.append(place - at.WANTED)
        return functions

    def answer(self, function: i64, body: i64) -> None:
        """Give a function's callers the address of its body."""
        self._words[self._room.answers_at // _WORD + function] = body - self._room.mailbox.address

    def refuse(self, function: i64, cause: str) -> None:
        """Have a function's callers print a line and end their process."""
        if cause not in self._messages and self._free + _MESSAGE_BYTES <= at.WANTED:
            self._messages[cause] = self._free
            self._free = self._write_message(self._free, cause)
        self._words[self._room.answers_at // _WORD + function] = self._messages.get(cause, _TOO_MANY)

    def wake(self, function: i64) -> None:
        """Wake all who wait for a function's answer."""
        answer = self._start + self._room.answers_at + _WORD * function
        self._call(self._futex, answer, _FUTEX_WAKE, _EVERYONE, 0)

    def leave_last_words(self, cause: str) -> None:
        """Set the line for those who call a function that has no answer when this process has ended."""
        self._write_message(at.LAST_WORDS, cause)

    def _write_message(self, place: i64, cause: str) -> i64:
        """Return where the next may start."""
        text = f"bitmill: {cause}".encode(errors="backslashreplace")[: _MESSAGE_BYTES - _WORD - 1]
        line = text.decode(errors="ignore").encode() + b"\n"
        self._memory[place + _WORD : place + _WORD + len(line)] = line
        self._words[place // _WORD] = len(line)
        return (place + 2 * _WORD + len(line) - 1) & -_WORD
