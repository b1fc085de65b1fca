"""An instruction's operands: integers that pack a virtual register with its constraints."""

from typing import Final

from mypy_extensions import i64

# An operand's role: the field of the instruction that receives its register.
NO_ROLE: Final = 0
DST: Final = 1
A: Final = 2
B: Final = 3
BASE: Final = 4
INDEX: Final = 5
C: Final = 6
ROLE: Final = 7

# Constraints. An instruction's uses precede its definitions.
DEFINES: Final = 1 << 3
FIXED: Final = 1 << 4  # must be in the register that the operand names
MAY_STAY: Final = 1 << 5  # a fixed use of a call that may as well be in any register that the arguments leave
TIED: Final = 1 << 6  # the n-th tied definition takes the register of the n-th use
HINTED: Final = 1 << 7  # a definition that is best placed in the first use's register
EARLY: Final = 1 << 8  # a definition that is written before all uses are read
COMMUTES: Final = 1 << 9  # a first use that may trade places with the second
FOLDS: Final = 1 << 10  # a use that the instruction can read from memory instead
REMATERIALISABLE: Final = 1 << 11  # a use of a virtual register that has no definition, but a `remat`

# Found by the allocator.
KILLS: Final = 1 << 12  # the last use
DEAD: Final = 1 << 13  # a definition that nothing uses
LAST_IN_RUN: Final = 1 << 14  # the last use before the next call or the end of the block
FOLDED: Final = 1 << 15  # read from memory

REGISTER_SHIFT: Final = 16  # six bits: the fixed or assigned register
VREG_SHIFT: Final = 22
REGISTER_FIELD: Final = 63 << REGISTER_SHIFT
CONSTRAINTS: Final = (1 << VREG_SHIFT) - 1


def vreg_of(operand: i64) -> i64:
    """Return the virtual register that an operand names."""
    return operand >> VREG_SHIFT


def register_of(operand: i64) -> i64:
    """Return an operand's fixed or assigned register."""
    return (operand & REGISTER_FIELD) >> REGISTER_SHIFT


def fixed(register: i64) -> i64:
    """Return the constraint that pins an operand to a register."""
    return FIXED | register << REGISTER_SHIFT
