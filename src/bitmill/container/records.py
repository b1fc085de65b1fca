"""What every container gives the reader: blocks of records, in units that arrive whole."""

from typing import TYPE_CHECKING, Final, final

from librt.strings import BytesWriter, write_i64_le, write_u16_le, write_u32_le
from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr, u8, u16, u32

from bitmill.errors import InvalidInputError, SeveralModulesError, UnsupportedError
from bitmill.stream.buffer import Buffer
from bitmill.support.tables import NONE, filled, grown

if TYPE_CHECKING:
    from bitmill.container.overflow import Overflow

# What `Records.next` returns in place of a record code.
END_BLOCK: Final = -1
SUB_BLOCK: Final = -2
OMITTED_METADATA: Final = -6  # packed files only: [count] of metadata that compiling does not need

# What `Container.advance` returns.
STARVED: Final = 0  # nothing was consumed; call again once the buffer holds `needed` bytes
RECORD: Final = 1  # `records` holds a record of the module block, whose code is `code`
BLOCK: Final = 2  # `records` is at the start of a block that is not a body, whose id is `code`
BODY: Final = 3  # `body` is the next function body
NAMES: Final = 4  # `names` has just been set
MODULE_END: Final = 5
INPUT_END: Final = 6
REPLACED: Final = 7  # before any other unit: the module is in `successor`

# What an `errors.Fault` is in, and so what its number is.
IN_TYPE: Final = 0
IN_ATTRIBUTES: Final = 1  # a group
IN_GLOBAL: Final = 2
IN_PROPERTY: Final = 3  # the code of a record of the module block
IN_INSTRUCTION: Final = 4  # its position in the function


class PlacedError(InvalidInputError):
    """The message says where in the input the cause is."""


class CutShortError(PlacedError):
    """The input ended in the middle of a unit."""


def several_modules() -> UnsupportedError:
    """Return the error for an input with a second module."""
    return SeveralModulesError(
        "input that holds several modules is not supported here: give it to compile or run"
    )


class Records:
    """A cursor in nested blocks. Operands are 64-bit patterns, so the largest look negative."""

    def __init__(self) -> None:
        self.operands = filled(0, 64)  # of the current record, reused; only `count` are valid
        self.count: i64 = 0
        self.overflow: Overflow | None = None  # further operands, which only rewriting sets apart
        self.blob = b""  # of the latest record that had one
        self.block: i64 = NONE  # the id of the latest sub-block

    def next(self) -> i64:
        """Read a record and return its code, or END_BLOCK, or SUB_BLOCK on entering one."""
        raise NotImplementedError

    def leave(self) -> None:
        """Skip the rest of the innermost block. After SUB_BLOCK, that is the new block."""
        raise NotImplementedError

    def capacity(self) -> i64:
        """Return an upper bound on the number of records to come, for judging declared counts."""
        raise NotImplementedError

    def next_record(self) -> i64:
        """Read the block's next record, passing over sub-blocks. Return its code, or END_BLOCK."""
        code = self.next()
        while code == SUB_BLOCK:
            self.leave()
            code = self.next()
        return code

    def next_deferring(self, deferred: i64) -> i64:
        """Do as `next_record`, but perhaps leave a record's operands unread if its code is in a set of bits.

        A negative set has all the large codes. Such a record needs `skip_operands` or `write_operands` next.
        """
        return self.next_record()

    def skip_operands(self) -> None:
        """Pass over deferred operands."""

    def write_operands(self, out: BytesWriter, size: i64) -> None:
        """Append deferred operands as little-endian numbers of 1, 2, 4 or 8 bytes, and set `count`."""
        write_numbers(out, self.operands, self.count, size)

    def reserve(self, count: i64) -> None:
        """Make room for a number of operands."""
        if count > len(self.operands):
            self.operands = grown(self.operands, count)

    def at(self, index: i64) -> i64:
        """Return an operand that the record must have."""
        if index >= self.count:
            raise InvalidInputError("a record has too few operands")
        return self.operands[index]

    def optional(self, index: i64) -> i64:
        """Return an operand that defaults to zero."""
        return self.operands[index] if index < self.count else i64(0)

    def copy(self) -> vec[i64]:
        """Return the operands in a table of their own."""
        return self.operands[: self.count]

    def text(self) -> bytes:
        """Return the operands as characters."""
        return characters(self.operands, 0, self.count)

    def set_text(self, start: i64, text: bytes) -> None:
        """Make characters the operands from a position on."""
        self.count = start + len(text)
        self.reserve(self.count)
        for index in range(len(text)):
            self.operands[start + index] = text[index]


def characters(operands: vec[i64], start: i64, end: i64) -> bytes:
    """Return a range of operands as characters."""
    text = BytesWriter()
    for index in range(start, end):
        text.append(u8(operands[index] & 0xFF))
    return text.getvalue()


def write_numbers(out: BytesWriter, operands: vec[i64], count: i64, size: i64) -> None:
    """Append the low bytes of each of the first operands."""
    for index in range(count):
        number = operands[index]
        if size == 1:
            out.append(u8(number & 0xFF))
        elif size == 2:
            write_u16_le(out, u16(number & 0xFFFF))
        elif size == 4:
            write_u32_le(out, u32(number & 0xFFFFFFFF))
        else:
            write_i64_le(out, number)


@final
@mypyc_attr(acyclic=True)
class Body:
    """The bookmark of one function body: all that decoding needs besides the module's header.

    Bodies of a packed file come in chunks that share their bytes. They decode fastest in order, in one process.
    """

    def __init__(self, data: bytes, start: i64, end: i64, width: i64, position: i64) -> None:
        self.symbol: i64 = NONE  # the function's index in `Module.globals`
        self.data: Final = data  # of which it needs a range, and in bitcode any eight bytes more
        self.start: Final = start
        self.end: Final = end
        self.width: Final = width  # in bitcode: of its abbreviation ids
        self.position: Final = position  # in a packed file: among the bodies of its chunk
        self.size: i64 = end - start  # about what it takes as bitcode: a measure of the work in it


NO_BODY: Final = Body(b"", 0, 0, 0, 0)


class Container:
    """Cuts a growing buffer into units. It consumes a unit whole or not at all."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        self.records = Records()
        self.code: i64 = NONE
        self.body = NO_BODY
        self.names: bytes | None = None  # the string table
        self.needed: i64 = 0
        self.tail_offset: i64 = NONE  # where the part of the input that holds the names starts
        self.offset: i64 = 0  # of the latest unit
        self.successor: Container | None = None
        self.is_read_in_order = True  # or else what opening one body decodes of others is worth keeping

    def advance(self) -> i64:
        """Consume the next unit and say what it was."""
        raise NotImplementedError

    def open_body(self, body: Body) -> Records:
        """Return a cursor at the first record of a body."""
        raise NotImplementedError

    def placed(self, error: InvalidInputError) -> str:
        """Return the message of an error in the latest unit, with where that is."""
        return f"{error}, near byte {self.offset:,}"

    def placed_in_body(self, body: Body, error: InvalidInputError) -> str:
        """Do the same for an error in a body."""
        return str(error)

    def supply_tail(self, tail: bytes) -> None:
        """Take the names from a copy of the input from `tail_offset` on."""

    def set_names(self, names: bytes) -> i64:
        """Take the string table, which must equal any earlier copy. Return NAMES."""
        if self.names is not None and self.names != names:
            raise InvalidInputError("the string table differs from the copy of it that came earlier")
        self.names = names
        return NAMES

    def lacks(self, size: i64) -> bool:
        """Whether the buffer has yet to reach a size. It is an error if it never will."""
        if size <= self.buffer.size:
            return False
        if self.buffer.closed:
            raise CutShortError(f"the input is cut short: it ends after {self.buffer.size:,} bytes")
        self.needed = size
        return True
