"""What linking needs from a machine."""

from typing import TYPE_CHECKING, Final

from mypy_extensions import i64

from bitmill.elf.image import Image
from bitmill.elf.sections import Section
from bitmill.errors import UnsupportedError, unsupported

if TYPE_CHECKING:
    from bitmill.link.first_calls import FirstCalls

# What an entry of the global offset table holds.
ADDRESS: Final = 0
THREAD_OFFSET: Final = 1  # from the thread pointer
THREAD_LOOKUP: Final = 2  # two words for the loader's lookup routine
ENTRY_KINDS: Final = 3

_STUB_ALIGNMENT: Final = 16


class CpuDetector:
    """The routine that notes the processor's features in a variable. Only static libraries have one to link with."""

    def __init__(self, variable: bytes, size: i64, routines: list[bytes]) -> None:
        self.variable = variable
        self.size = size
        self.routines = routines  # the names by which compilers call it

    def write(self, image: Image, code: Section, variable: i64) -> bytes:
        """Append the routine after its landing instruction, and return its call frame instructions."""
        raise NotImplementedError


class LinkTarget:
    """A machine's relocations and the few stubs that a linker writes itself."""

    def __init__(self, loader: str, page_size: i64, cpu_detector: CpuDetector) -> None:
        self.loader = loader
        self.page_size = page_size  # the largest that its kernels use
        self.cpu_detector = cpu_detector
        self.calls: set[int] = set()  # the kinds that may go through a stub
        self.thread_offsets: set[int] = set()  # the kinds whose value is relative to the thread pointer
        # The kinds that refer to a table entry: what the entry holds, and the kind that reaches it.
        self.indirect: dict[int, tuple[int, int]] = {}
        # The loader's kinds.
        self.relative: i64 = 0
        self.resolved: i64 = 0  # the result of an ifunc's resolver
        self.copy: i64 = 0
        self.symbol_address: i64 = 0
        self.thread_offset: i64 = 0
        self.thread_lookup: tuple[int, ...] = ()  # for each word that has one
        self.landing = b""  # the instruction that lets a protected indirect branch arrive
        self.return_instruction = b""
        self.outermost_frame = b""  # call frame instructions that end a backtrace

    def relax(self, section: Section, offset: i64, kind: i64) -> bool:
        """Try to turn a load of a local address from its table entry into a computation of it."""
        return False

    def apply(self, section: Section, offset: i64, kind: i64, value: i64) -> None:
        """Fill in a field that refers directly to `value`."""
        raise NotImplementedError

    def thread_pointer(self, size: i64, alignment: i64) -> i64:
        """Return where the thread pointer lies, from the start of an executable's thread-local block."""
        raise NotImplementedError

    def first_calls(self) -> "FirstCalls":
        """Return the code by which a program asks for its functions."""
        raise NotImplementedError

    def start_stub(self, code: Section, trap: i64) -> i64:
        """Begin a piece of code whose address may be taken, and return its offset."""
        start = code.align(_STUB_ALIGNMENT, trap)
        code.data.write(self.landing)
        return start

    def write_jump(self, code: Section, table: i64, offset: i64) -> None:
        """Append a jump to the address held at an offset from the symbol `table`."""
        raise NotImplementedError

    def write_forwarder(self, code: Section, callee: i64, handle: i64, position: i64, pads: bool) -> None:
        """Append a tail call with `handle` as the argument at `position`, after a null one if `pads`."""
        raise NotImplementedError

    def write_entry(self, code: Section, main: i64, start_main: i64) -> None:
        """Append a program's first instructions, which hand `main` and the stack to the C library."""
        raise NotImplementedError


def checked(value: i64, bits: i64) -> i64:
    """Return a distance that fits a signed field."""
    if value >> (bits - 1) != value >> 63:
        raise unsupported(f"a program so large that a distance does not fit in {bits} bits")
    return value


def unknown_kind(kind: i64) -> UnsupportedError:
    """Return the error for a field that cannot be filled in."""
    return unsupported(f"relocation type {kind} in position-independent code")
