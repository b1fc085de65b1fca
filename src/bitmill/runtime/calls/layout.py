"""Where compiled wrappers find things in Python's objects."""

import ctypes

from bitmill.runtime.calls.c_types import FUNCTION

# The layout of CPython's objects, and of NumPy's arrays.
HEADER = object.__basicsize__
TYPE = HEADER - 8
CONTENTS = HEADER  # a float's value, and the address of an array's or a ctypes object's memory
TYPE_BASIC_SIZE, TYPE_VECTORCALL_OFFSET, TYPE_FLAGS = HEADER + 16, HEADER + 40, HEADER + 152
TYPE_GETATTR, TYPE_BUFFER_SLOTS = HEADER + 128, HEADER + 144
HAVE_VECTORCALL, LONG_SUBCLASS = 1 << 11, 1 << 24
BYTES_CONTENTS = bytes.__basicsize__ - 1
ARRAY_DTYPE, ARRAY_FLAGS = HEADER + 40, HEADER + 48
DTYPE_LETTER, DTYPE_ORDER = HEADER + 9, HEADER + 10
C_CONTIGUOUS, WRITEABLE = 0x1, 0x400
VIEW_WORDS, VIEW_OWNER, VIEW_READ_ONLY, VIEW_FORMAT = 10, 8, 32, 40  # of a `Py_buffer`
WRITABLE, WRITABLE_WITH_FORMAT = 0x1, 0x5

# The words that follow a ctypes function pointer, in an object that a wrapper is called on.
ENTRY = FUNCTION.__basicsize__
WRAPPER, TARGET, STATE, RULES, ENTRY_END = range(ENTRY, ENTRY + 40, 8)

RULE_WORDS = 2  # for each parameter and then the result: a pointer's rule, and a ctypes type
# A pointer parameter's rule is a word with a bit for the letter of each element type that it takes, and this flag.
FIRST_LETTER, LETTERS = ord("?"), 60
TAKES_READ_ONLY = 1 << LETTERS
ANY_ELEMENT = TAKES_READ_ONLY - 1


def word(address: int) -> ctypes.c_int64:
    """Return the word at an address."""
    return ctypes.c_int64.from_address(address)
