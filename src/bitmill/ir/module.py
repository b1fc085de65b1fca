"""A module's header: everything that a function body may refer to."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.attributes import EMPTY_LIST, AttributeList
from bitmill.ir.constants import Constant
from bitmill.ir.metadata import Metadata
from bitmill.ir.types import Type
from bitmill.support.tables import NO_IDS, NONE

VARIABLE: Final = 0
FUNCTION: Final = 1
ALIAS: Final = 2
IFUNC: Final = 3
KIND_NAMES: Final = ("variable", "function", "alias", "ifunc")

EXTERNAL: Final = 0
INTERNAL: Final = 1
PRIVATE: Final = 2
WEAK: Final = 3
WEAK_ODR: Final = 4
LINK_ONCE: Final = 5
LINK_ONCE_ODR: Final = 6
COMMON: Final = 7
APPENDING: Final = 8
EXTERNAL_WEAK: Final = 9
AVAILABLE_EXTERNALLY: Final = 10

# Visibilities and thread-local models, numbered as in bitcode.
DEFAULT_VISIBILITY: Final = 0
HIDDEN: Final = 1
PROTECTED: Final = 2

NOT_THREAD_LOCAL: Final = 0
GENERAL_DYNAMIC: Final = 1
LOCAL_DYNAMIC: Final = 2
INITIAL_EXEC: Final = 3
LOCAL_EXEC: Final = 4


@final
@mypyc_attr(acyclic=True)
class Comdat:
    """A group of definitions of which the linker keeps one copy."""

    def __init__(self, index: i64, deduplicates: bool) -> None:
        self.index = index  # among the module's comdats
        self.name = b""
        self.deduplicates = deduplicates


@final
@mypyc_attr(acyclic=True)
class Global:
    """A variable, function, alias or ifunc."""

    def __init__(self, index: i64, kind: i64, type: Type) -> None:
        self.index = index  # in `Module.globals`
        self.kind = kind
        self.type = type  # of its contents, not of its address
        self.name = b""  # empty until the string table has arrived, and for unnamed globals
        self.defined = False  # has a body or an initialiser, perhaps only AVAILABLE_EXTERNALLY
        self.linkage: i64 = EXTERNAL
        self.visibility: i64 = DEFAULT_VISIBILITY
        self.dso_local = False
        self.unnamed_address = False
        self.constant = False
        self.is_large = False  # it may lie more than 2 GiB from the code
        self.is_small = False  # it says that it does not, whatever the code model
        self.thread_local: i64 = NOT_THREAD_LOCAL
        self.alignment: i64 = 0  # in bytes, or 0 if not stated
        self.section = b""
        self.comdat: Comdat | None = None
        self.associated: i64 = NONE  # the global whose section the linker keeps or drops with this one's
        self.excluded = False  # its section is for the linker to read, not to copy
        self.initializer: Constant | None = None  # also an alias's target and an ifunc's resolver
        self.convention: i64 = 0
        self.attributes: AttributeList = EMPTY_LIST
        self.personality: Constant | None = None
        # What about it bitmill cannot compile; only a tolerant reader lets that through.
        self.unsupported = ""


@final
class Module:
    """What is known before the first body."""

    def __init__(self) -> None:
        self.producer = b""
        self.triple = b""
        self.data_layout = b""
        self.source_name = b""
        self.assembly = b""
        self.globals: list[Global] = []
        self.comdat_count: i64 = 0
        self.flags: dict[bytes, int] = {}  # the module flags; 1 stands for any value but an integer
        self.has_segments = False  # it has pointers into the address spaces of x86's `fs` or `gs`
        self.libraries: list[bytes] = []  # to link with, named as after `-l`
        self.command_lines: list[bytes] = []  # of the front end, to be recorded
        self.metadata: Final = Metadata()
        self.named_metadata: dict[bytes, vec[i64]] = {}  # the nodes of each list
        # Debug information, if the reader was asked for it.
        self.units = NO_IDS  # the COMPILE_UNITs. Without any, the module has none
        self.dwarf_version: i64 = 0
        self.descriptions: dict[int, list[int]] = {}  # by variable or declaration: its `!dbg` nodes
        self.checks_calls = False  # some attribute asks something of a caller
        # What about it bitmill cannot compile; only a tolerant reader lets that through.
        self.unsupported = ""
