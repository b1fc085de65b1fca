"""AVX-512 lets an instruction name its rounding mode and suppress exceptions. Older ones follow MXCSR."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I32
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE
from bitmill.targets.x86_64.intrinsics import instructions, placed

# The two lowest bits of a mode are its direction, unless this one is set.
CURRENT_MODE: Final = 4
NO_EXCEPTIONS: Final = 8
DOWNWARDS: Final = 1

# Fields of MXCSR.
FLUSHES_DENORMALS: Final = 1 << 6 | 1 << 15  # as operands, and as results
_EXCEPTION_MASKS: Final = 0x3F << 7
_DIRECTION_SHIFT: Final = 13
_DIRECTION: Final = 3


@final
class Environment:
    """A stretch of code with its own rounding mode, whose exceptions leave no trace.

    Pure operations are shared and hoisted, so their operands must come through `take` and their result through `leave`.
    """

    def __init__(self, edit: Editor, mode: i64, more_bits: i64 = 0) -> None:
        self._edit: Final = edit
        word = edit.scratch(I32.size)
        placed.place(edit, instructions.STMXCSR, 0, [word], [], [placed.MEMORY])
        self._outer: Final = edit.load(I32, word)
        inner = edit.immediate(op.OR, self._outer, _EXCEPTION_MASKS | more_bits)
        if not mode & CURRENT_MODE:
            inner = edit.immediate(op.AND, inner, ~(_DIRECTION << _DIRECTION_SHIFT))
            inner = edit.immediate(op.OR, inner, (mode & _DIRECTION) << _DIRECTION_SHIFT)
        self._set(inner)

    def _set(self, control: i64) -> None:
        word = self._edit.scratch(I32.size)
        self._edit.store(control, word)
        placed.place(self._edit, instructions.LDMXCSR, 0, [word], [], [placed.MEMORY])

    def take(self, value: i64) -> i64:
        """Return a value as one that exists only from here on."""
        edit = self._edit
        return edit.bundle(edit.type(value), [placed.copy(edit, part) for part in edit.parts(value)])

    def leave(self, result: i64) -> i64:
        """Compute a result, unless it is NONE, and go back to the mode and the exception flags of before."""
        result = result if result == NONE else self.take(result)
        self._set(self._outer)
        return result
