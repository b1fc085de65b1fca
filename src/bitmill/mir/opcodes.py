"""The opcodes that every target encodes, and the properties that an opcode of any target may have."""

from typing import Final

# What an opcode does with the condition flags. A target's encoding stays in the bits below and above these.
READS_FLAGS: Final = 1 << 32
WRITES_FLAGS: Final = 1 << 33  # it may change them
COMPARES: Final = 1 << 34  # and if its operands are registers, it does nothing else
SHORTENS: Final = 1 << 35  # it keeps them, and has a shorter form that does not
FIRST_TARGET_PROPERTY: Final = 36  # the position of a bit

GENERIC: Final = 1 << 60  # it is one of these:
NOTHING: Final = GENERIC | 0  # no code; it may define registers, as on entry
COPY: Final = GENERIC | 1  # dst = a, between virtual registers
MOVE: Final = GENERIC | 2  # dst = a, inserted by the allocator
SWAP: Final = GENERIC | 3  # exchange dst and a
SPILL: Final = GENERIC | 4  # slot = a
RELOAD: Final = GENERIC | 5  # dst = slot
LIFETIME_START: Final = GENERIC | 6  # of a slot; no code
LIFETIME_END: Final = GENERIC | 7
ASSEMBLY: Final = GENERIC | 8 | WRITES_FLAGS  # variant: its place in `MachineFunction.statements`
LITERAL: Final = GENERIC | 9 | WRITES_FLAGS  # variant: the place of its bytes in `MachineFunction.literals`
BOUNDARY: Final = GENERIC | 10  # closes the ring of a block's instructions
NO_OPERATION: Final = GENERIC | 11  # one that has code, for a debugger to stop at
