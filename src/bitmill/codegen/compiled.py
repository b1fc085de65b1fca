"""A compiled function: flat data that names no address, ready to cross a pipe or enter a file."""

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS

# What the code will become part of. This decides how symbols and thread-locals are reached.
OBJECT: Final = 0  # may be linked into anything
EXECUTABLE: Final = 1
SHARED_LIBRARY: Final = 2

# A relocation's target is an index in `Module.globals`, or one of these.
OWN_CODE: Final = -2
OWN_CONSTANTS: Final = -3
FIRST_RUNTIME_NAME: Final = -4  # `runtime_names[n]` is FIRST_RUNTIME_NAME - n
BLOCK_NAME: Final = b"\0block "  # with a function's index and a block, the runtime name of another's block

# A relocation's kind is its number in the target's psABI, or one of these 32-bit distances.
DISTANCE: Final = -1  # from the field to the target
DISTANCE_TO_POINTER: Final = -2  # from the field to a cell that holds the target's address

RELOCATION_FIELDS: Final = 4


@final
@mypyc_attr(acyclic=True)
class Fragment:
    """Bytes bound for one section."""

    def __init__(self) -> None:
        self.data = b""
        self.alignment: i64 = 1
        self.relocations = NO_IDS  # offset, kind, target and addend of each

    def relocate(self, offset: i64, kind: i64, target: i64, addend: i64) -> None:
        """Record a field that the linker fills in."""
        self.relocations = append(self.relocations, offset)
        self.relocations = append(self.relocations, kind)
        self.relocations = append(self.relocations, target)
        self.relocations = append(self.relocations, addend)


@final
@mypyc_attr(acyclic=True)
class Sketch:
    """What it takes to finish a function whose code has gaps for inline assembly."""

    def __init__(self) -> None:
        self.text = b""  # for the assembler
        self.runs = NO_IDS  # the start and end of each run of code between gaps
        self.branches = NO_IDS  # the start and end of each run of branches
        self.table_targets = NO_IDS  # where each relocation from the constants to the code points


@final
@mypyc_attr(acyclic=True)
class CompiledFunction:
    """All that one function contributes to the output."""

    def __init__(self, symbol: i64) -> None:
        self.symbol = symbol  # its index in `Module.globals`
        self.code = Fragment()
        self.prefix = b""  # lies just before the code
        self.constants = Fragment()  # read-only: literals and jump tables
        self.exception_table = Fragment()  # the LSDA; empty without landing pads
        self.unwind = b""  # the call frame instructions of its FDE
        self.runtime_names: list[bytes] = []  # symbols that it names itself, such as `memcpy`
        self.warnings: list[bytes] = []
        self.labels: dict[int, int] = {}  # code offsets of the blocks that `indirectbr` reaches
        self.sketch: Sketch | None = None  # until it is assembled, places in the code are provisional
