"""Supply what a C compiler links into every program, from its start files, `libc_nonshared.a` and `libgcc.a`."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.frames import FrameWriter
from bitmill.elf.image import UNDEFINED, Image, Symbol
from bitmill.elf.sections import SectionKind
from bitmill.errors import LinkError
from bitmill.link.libraries import Libraries
from bitmill.link.target import LinkTarget
from bitmill.support.tables import NONE

# Each passes its arguments on with the module's handle: to whom, at which position, and if after a null.
_FORWARDERS: Final = {
    b"atexit": (b"__cxa_atexit", 2, True),
    b"at_quick_exit": (b"__cxa_at_quick_exit", 1, False),
    b"pthread_atfork": (b"__register_atfork", 3, False),
    b"__pthread_atfork": (b"__register_atfork", 3, False),
}
# Destructors run from the last to the first, and this comes before the others that have no priority.
FINALISER: Final = SectionKind(b".fini_array", elf.SHT_FINI_ARRAY, sections.WRITABLE, elf.WORD_SIZE)
# Before the program's constructors, whose priorities start at 101.
_EARLY_CONSTRUCTORS: Final = SectionKind(
    b".init_array.90", elf.SHT_INIT_ARRAY, sections.WRITABLE, elf.WORD_SIZE
)
_STDIO_VERSION: Final = 0x20001  # glibc's `_G_IO_IO_FILE_VERSION`


@final
class Startup:
    """Adds stubs to an image."""

    def __init__(self, image: Image, target: LinkTarget, frames: FrameWriter) -> None:
        self.image = image
        self.target = target
        self.frames = frames
        self.code = image.section(sections.TEXT)

    def add_exit_support(self) -> None:
        """Define `atexit` and its kin, and have what they register run if the module is unloaded."""
        wanted = [name for name in _FORWARDERS if self._is_missing(name)]
        if not wanted and not self._is_missing(b"__dso_handle"):
            return
        handle = self.image.named(b"__dso_handle")
        if self._is_missing(b"__dso_handle"):
            data = self.image.section(sections.RELOCATED_READ_ONLY)
            self._define(handle, data.id, self.image.add_pointer(data, handle), elf.WORD_SIZE, elf.STT_OBJECT)
        for name in wanted:
            callee, position, pads = _FORWARDERS[name]
            self._forward(self.image.named(name), callee, position, pads)
        finaliser = self.image.add_symbol(Symbol(b"finalise_module", elf.STB_LOCAL, elf.STT_FUNC))
        self._forward(finaliser, b"__cxa_finalize", 0, False)
        self.image.add_pointer(self.image.section(FINALISER), finaliser)

    def add_start_file_symbols(self, is_executable: bool) -> None:
        """Define the routines that constructor arrays have left empty, and the mark of a program's `stdio`."""
        for name in (b"_init", b"_fini"):
            if self._is_missing(name):
                start = self.target.start_stub(self.code, self.image.machine.trap)
                self.code.data.write(self.target.return_instruction)
                self._end_function(self.image.named(name), start, b"")
        if is_executable and self._is_missing(b"_IO_stdin_used"):
            data = self.image.section(sections.READ_ONLY)
            self._define(self.image.named(b"_IO_stdin_used"), data.id, data.align(4), 4, elf.STT_OBJECT)
            elf.put32(data.data, _STDIO_VERSION)

    def add_cpu_features(self) -> None:
        """Define what `__builtin_cpu_supports` and `target_clones` read, and the routine that fills it in."""
        image, detector = self.image, self.target.cpu_detector
        if not self._is_missing(detector.variable):
            return
        variable = image.named(detector.variable)
        zeros = image.section(sections.ZERO_DATA)
        self._define(variable, zeros.id, zeros.align(elf.WORD_SIZE), detector.size, elf.STT_OBJECT)
        zeros.skip(detector.size)
        routine = image.add_symbol(Symbol(b"detect_cpu_features", elf.STB_LOCAL, elf.STT_FUNC))
        start = self.target.start_stub(self.code, image.machine.trap)
        self._end_function(routine, start, detector.write(image, self.code, variable))
        image.add_pointer(image.section(_EARLY_CONSTRUCTORS), routine)
        for name in detector.routines:
            if self._is_missing(name):
                self._define(image.named(name), self.code.id, start, self.code.size() - start, elf.STT_FUNC)

    def add_entry(self, libraries: Libraries) -> Symbol:
        """Return an executable's entry point: its own `_start`, or one that calls `main`."""
        entry = self.image.named(b"_start")
        if self._is_missing(b"_start"):
            main = self.image.named(b"main")
            if self._is_missing(b"main") and libraries.definition(b"main", False) is None:
                raise LinkError("the module has no main function")
            start = self.target.start_stub(self.code, self.image.machine.trap)
            self.target.write_entry(self.code, main, self.image.named(b"__libc_start_main"))
            self._end_function(entry, start, self.target.outermost_frame)
        return self.image.symbols[entry]

    def _is_missing(self, name: bytes) -> bool:
        return name in self.image.names and self.image.symbols[self.image.names[name]].section == UNDEFINED

    def _forward(self, symbol: i64, callee: bytes, position: i64, pads: bool) -> None:
        start = self.target.start_stub(self.code, self.image.machine.trap)
        handle = self.image.named(b"__dso_handle")
        self.target.write_forwarder(self.code, self.image.named(callee), handle, position, pads)
        self._end_function(symbol, start, b"")

    def _end_function(self, symbol: i64, start: i64, unwind: bytes) -> None:
        self._define(symbol, self.code.id, start, self.code.size() - start, elf.STT_FUNC)
        self.frames.describe(self.code, start, unwind, NONE, None, 0)

    def _define(self, id: i64, section: i64, offset: i64, size: i64, type: i64) -> None:
        symbol = self.image.symbols[id]
        symbol.define(section, offset, size, type)
        symbol.visibility = elf.STV_HIDDEN
        symbol.listed = True
