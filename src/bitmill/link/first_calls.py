"""The code and the memory by which a program asks for a function that has not been compiled yet.

Such a function's address is that of its *stub*, for life:

    stub:  jump next        which becomes `jump body`
    next:  go to `wait` with the function's number

`wait` marks the function as wanted in the *mailbox*, which the program shares with the compiler, rings, and sleeps
until the function has an answer. It makes its own system calls, takes no lock, holds no descriptor and keeps every
register that a call may pass, so it serves any thread, forked process or signal handler.

`connect` maps the mailbox. The loader runs it as the first resolver of an ifunc, before any of the program's own code.
It knows the mailbox's descriptor by its position, since in a program that has executed itself that number is another file's.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.elf.sections import Section

STUB_SIZE: Final = 16
STUB_NUMBER: Final = 12  # the offset of the function's number in its stub

# The routines follow eight 32-bit words: the distances to the mailbox and to the offset table, the mailbox's size, how
# many of the table's entries to copy, the mailbox's descriptor, a descriptor to close, the former's position, and the
# offset of the message for when it has another.
PARAMETER_BYTES: Final = 32

# The mailbox. The routines' machine code has these offsets in it.
BELL: Final = 0  # counts the requests
FAILING: Final = 4  # the process that is printing a failure, so that its other threads do not
# The offset of a word for each function: 0, or the distance to its body or to a message.
ANSWERS_AT: Final = 8
TABLE_AT: Final = 12  # the offset of a copy of the global offset table
ADDRESS: Final = 16  # of the mailbox in the program, once that has connected
PATIENCE: Final = 24  # a `timespec`: how often a sleeper checks that the compiler is alive
ALL_SIGNALS: Final = 40
LIFE: Final = 64  # a robust mutex that the compiler holds, and from which the kernel clears a dead owner
LAST_WORDS: Final = 128  # the message for when it has died. A message is a 32-bit length and a line
WANTED: Final = 1 << 16  # a byte for each function


class FirstCalls:
    """A machine's stubs and routines."""

    def __init__(self, wait: bytes, wait_frame: bytes, leaves: bytes, connect: i64) -> None:
        self.wait: Final = wait
        self.wait_frame: Final = wait_frame  # its call frame instructions
        self.leaves: Final = leaves  # the routines that have no frame, which follow `wait`
        self.connect: Final = connect  # its offset among them
        self.stub_field: i64 = 0  # the offset in a stub of its first jump's field
        self.reach: i64 = 0  # of a direct call
        self.futex: i64 = 0  # the number of that system call
        self.has_coherent_fetch = True  # instructions that are stored need no cache maintenance

    def write_stub(self, code: Section) -> None:
        """Append a stub as far as its number, to a section that starts with the routines' parameters."""
        raise NotImplementedError

    def is_call(self, code: Section, offset: i64, addend: i64) -> bool:
        """Whether a field whose relocation is of a kind for calls is that of a call or a jump to a symbol itself."""
        raise NotImplementedError

    def aimed(self, field: i64, place: i64, destination: i64) -> i64:
        """Return the 32 bits of such a field, changed to lead elsewhere."""
        raise NotImplementedError
