"""What a function has besides its code, gathered from selection on."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.compiled import FIRST_RUNTIME_NAME, Fragment
from bitmill.codegen.emit.exception_table import Handlers
from bitmill.mir.registers import WIDEST_VECTOR_SIZE


@final
class Attachments:
    """One function's at a time."""

    def __init__(self) -> None:
        self.constants: Final = bytearray()
        self.constants_alignment: i64 = 1
        self.fragments: Final[list[Fragment]] = []  # those that are complete
        self.names_blocks = False  # the code takes the address of one of its own
        self._literals: Final[dict[bytes, int]] = {}
        self._runtime_names: Final[dict[bytes, int]] = {}
        self._handlers: Handlers | None = None

    def reset(self) -> None:
        """Start on another function."""
        if len(self.constants):
            self.constants.clear()
            self._literals.clear()
        self.constants_alignment = 1
        self.names_blocks = False
        self.fragments.clear()
        self._runtime_names.clear()
        self._handlers = None

    @property
    def handlers(self) -> Handlers:
        """What its landing pads catch."""
        handlers = self._handlers = self._handlers or Handlers()
        return handlers

    def add(self, kind: i64, data: bytes) -> None:
        """Add a fragment that has no marks."""
        self.fragments.append(Fragment(kind, data))

    def literal(self, data: bytes) -> i64:
        """Return the offset of some bytes among the constants, aligned to their size if a register holds them."""
        if data not in self._literals:
            self._literals[data] = self.reserve_constants(
                len(data), len(data) if len(data) <= WIDEST_VECTOR_SIZE else 1
            )
            self.constants[-len(data) :] = data
        return self._literals[data]

    def reserve_constants(self, size: i64, alignment: i64) -> i64:
        """Return the offset of new space among the constants."""
        self.constants_alignment = max(self.constants_alignment, alignment)
        self.constants.extend(bytes(-len(self.constants) % alignment + size))
        return len(self.constants) - size

    def runtime_symbol(self, name: bytes) -> i64:
        """Return the relocation target for a library symbol."""
        if name not in self._runtime_names:
            self._runtime_names[name] = FIRST_RUNTIME_NAME - len(self._runtime_names)
            self.add(compiled.RUNTIME_NAME, name)
        return self._runtime_names[name]
