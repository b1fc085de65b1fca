"""What a target supplies to selection."""

from abc import abstractmethod

from mypy_extensions import i64

from bitmill.codegen.machine import Instruction, MachineBlock
from bitmill.codegen.select.builder import Builder
from bitmill.codegen.select.convention import Convention, Placement
from bitmill.codegen.select.operations import Operations
from bitmill.errors import unsupported
from bitmill.ir.types import Type
from bitmill.support.tables import NONE


class Lowering(Operations):
    """Emits one function's instructions into `builder`. Arguments named `variable` are virtual registers."""

    def __init__(self, builder: Builder, convention: Convention) -> None:
        self.builder = builder
        self.convention = convention
        self.parameters = Placement()
        # For VA_START: a slot with all the integer argument registers, then all the vector ones.
        self.register_area: i64 = NONE

    def refine(self, block: MachineBlock) -> None:
        """Improve a block's code, now that all of it is there."""

    @abstractmethod
    def extend(self, identity: i64, signed: bool) -> i64:
        """Return an integer of fewer than 32 bits extended to 32."""

    @abstractmethod
    def truncate_to_bit(self, result: i64, variable: i64) -> None:
        """Emit the lowest bit of a register."""

    @abstractmethod
    def subtract(self, variable: i64, size: i64, constant: i64) -> i64:
        """Return a difference, in the form that `jump_through_table` and `branch_on_membership` want."""

    # Terminators. Conditional ones go to the first successor if the condition holds.

    @abstractmethod
    def branch_on(self, condition: i64) -> None:
        """Branch on an i1 value."""

    @abstractmethod
    def branch_on_comparison(self, variable: i64, size: i64, predicate: i64, constant: i64) -> None:
        """Branch on a comparison with a constant, which is sign-extended from `size`."""

    @abstractmethod
    def branch_on_membership(self, variable: i64, members: i64) -> None:
        """Branch if a number below 64 is in a bit set."""

    @abstractmethod
    def branch_on_broken_guard(self, slot: i64) -> None:
        """Branch if a slot no longer holds the stack protector's canary."""

    @abstractmethod
    def jump_through_table(self, variable: i64, table: i64) -> None:
        """Jump by an index into the table at an offset among the constants, which `imm` must hold.

        Entries are 32-bit distances from the table's start.
        """

    @abstractmethod
    def jump_to_address(self, variable: i64) -> None:
        """Jump to a computed address."""

    @abstractmethod
    def trap(self) -> None:
        """Stop the program."""

    # Calls. The generic code adds the operands.

    @abstractmethod
    def call_instruction(self, symbol: i64, tail: bool) -> Instruction:
        """Return a call or jump to a relocation target, or with NONE, to the address in role B."""

    def exempt_from_tracking(self, call: Instruction) -> None:
        """Let an indirect call reach a function that is not marked as a target."""

    @abstractmethod
    def return_instruction(self) -> Instruction:
        """Return a return."""

    @abstractmethod
    def slot_contents(self, slot: i64, type: Type) -> i64:
        """Return a virtual register with a recipe that loads a slot which never changes."""

    @abstractmethod
    def store(self, variable: i64, size: i64, slot: i64, offset: i64) -> None:
        """Store into a slot, or with NONE, into the outgoing stack arguments."""

    @abstractmethod
    def load(self, pointer: i64, size: i64, offset: i64) -> i64:
        """Return up to 16 bytes of the memory at an offset from an IR value."""

    @abstractmethod
    def copy_large_argument(self, variable: i64, size: i64, offset: i64) -> None:
        """Copy the memory at an address into the outgoing stack arguments, without a call."""

    @abstractmethod
    def align_down(self, result: i64, variable: i64, alignment: i64) -> None:
        """Emit an address rounded down to a power of two."""

    @abstractmethod
    def grow_stack(self, probes: bool) -> Instruction:
        """Emit an instruction that allocates as many bytes as its operand says, and leaves their address."""

    @abstractmethod
    def store_guard(self, slot: i64) -> None:
        """Put the stack protector's canary in a slot."""

    def push_x87(self, identity: i64) -> None:
        """Put a result on the x87 stack."""
        raise unsupported("the type x86_fp80 on this target")

    def pop_x87(self, variable: i64) -> None:
        """Take a result from the x87 stack."""
        raise unsupported("the type x86_fp80 on this target")
