"""What the ELF writers must know about a machine."""

from typing import final

from mypy_extensions import i64

from bitmill.elf import format as elf


@final
class Machine:
    """One machine's numbers. Relocation kinds are keyed by the size of the field."""

    def __init__(
        self,
        name: str,
        number: i64,
        trap: i64,
        frame_basics: bytes,
        absolute: dict[int, int],
        relative: dict[int, int],
    ) -> None:
        self.name = name
        self.number = number
        self.trap = trap  # the byte that fills the gaps between functions
        self.frame_basics = frame_basics  # a CIE's code factor, data factor and return column
        self.absolute = absolute
        self.relative = relative
        self.distance: i64 = relative[4]
        self.pointer: i64 = absolute[elf.WORD_SIZE]
        self.stub_distance: i64 = 0  # as `distance`, to a function or to a stub that calls it
        # The flag of a section that a linker may put far from the code, if there is one.
        self.large_section: i64 = 0
        self.thread_offset: i64 = 0  # a thread-local's offset in its block, if linkers take that in DWARF
        self.entry_frame = b""  # the call frame instructions that hold at a function's entry
        self.protection_property: i64 = 0
        self.protections: tuple[bytes, ...] = ()  # the module flag behind each bit of that property
