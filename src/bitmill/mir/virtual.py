"""What machine code names before it has places: virtual registers and stack slots."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.mir.instruction import Instruction
from bitmill.support.tables import NONE, Narrow

STACK_ALIGNMENT: Final = 16
LARGEST_FRAME: Final = (1 << 31) - (1 << 20)

# What a stack slot holds, which decides when it is live.
SPILL_SLOT: Final = 0  # from a SPILL to the reads that it reaches
OBJECT_SLOT: Final = 1  # its address may escape: between its lifetime markers, or from its first mention on
SCRATCH_SLOT: Final = 2  # never between blocks
INCOMING_SLOT: Final = 3  # in the caller's frame; `offset` counts from the first stack argument


@final
@mypyc_attr(acyclic=True)
class VirtualRegister:
    """An SSA value of the machine code.

    One with a `remat` has no definition and is never spilled. That instruction rebuilds it in `dst` wherever it is
    needed, from no register and without touching the flags.
    """

    def __init__(self, number: i64) -> None:
        self.number: Final[Narrow] = number
        self.register_class: Narrow = 0
        self.remat: Instruction | None = None
        self.remat_loads = False  # `remat` only reads memory, so a use that FOLDS can do that itself
        # The rest is the allocator's.
        self.live_bit: i64 = 0  # its bit in word `live_word` of the live sets; none if it stays in one block
        self.live_word: Narrow = 0
        self.reads = 0.0  # how often it would be reloaded if only calls and joins evicted it
        self.register: Narrow = NONE  # where the walk has it
        self.rank: Narrow = NONE  # of its defining block
        self.definition: Narrow = NONE  # the number of the instruction, unless it is a phi
        self.used_in: Narrow = NONE  # the rank of the block in which a scan last saw a use
        self.run: Narrow = NONE  # the same for a run of code without calls
        self.crosses_call = False
        self.calls_after: Narrow = NONE  # how many calls the backward scan had passed at its last use
        self.hint: Narrow = NONE  # a register that its last use demands
        self.heir: Narrow = NONE  # the virtual register that will inherit its register
        self.congruence: Narrow = NONE  # its congruence class, if it has needed one
        self.candidate: Narrow = NONE  # for a register at the latest join
        self.seen_on: Narrow = NONE  # the latest edge at which it was found in a register
        self.seen_in: Narrow = NONE  # and that register

    def reset(self, register_class: i64) -> None:
        """Make it a new virtual register."""
        self.register_class = register_class
        self.remat = None
        self.remat_loads = self.crosses_call = False
        self.live_bit = self.live_word = 0
        self.reads = 0.0
        self.register = self.rank = self.definition = self.used_in = self.run = self.calls_after = NONE
        self.hint = self.heir = self.congruence = self.candidate = self.seen_on = self.seen_in = NONE


@final
@mypyc_attr(acyclic=True)
class Slot:
    """A piece of the stack frame. Its offset is unknown until slots are packed."""

    def __init__(self) -> None:
        self.kind: i64 = SPILL_SLOT
        self.size: i64 = 0
        self.align: i64 = 1
        self.offset: i64 = 0  # from the bottom of the locals
        self.guard_rank: i64 = 0  # the higher it is, the nearer the slot lies to the stack protector's canary
        self.has_lifetime = False  # there is a LIFETIME_START for it
