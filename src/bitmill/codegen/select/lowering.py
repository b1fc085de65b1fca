"""What a target supplies to selection."""

from abc import abstractmethod
from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import Builder
from bitmill.codegen.select.convention import Convention, Placement
from bitmill.codegen.select.operand import Operand
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.mir.function import MachineBlock
from bitmill.mir.instruction import Instruction
from bitmill.support.tables import NONE


class Lowering:
    """Emits instructions through `builder`. Arguments named `id` are IR values."""

    def __init__(self, builder: Builder, convention: Convention) -> None:
        self.builder: Final = builder
        self.convention: Final = convention
        self.parameters: Final = Placement()
        # For VA_START: a slot with all the integer argument registers, then all the vector ones.
        self.register_area: i64 = NONE

    @abstractmethod
    def select(self, value: Value) -> None:
        """Emit an instruction other than a phi, call, alloca, landing pad, lifetime marker or terminator."""

    def refine(self, code: MachineBlock) -> None:
        """Improve a block's code, now that all of it is there."""

    @abstractmethod
    def extend(self, id: i64, signed: bool) -> i64:
        """Return an integer of fewer than 32 bits extended to 32."""

    @abstractmethod
    def truncate_to_bit(self, result: i64, vreg: i64) -> None:
        """Emit the lowest bit of a register."""

    # Terminators. Conditional ones go along the first edge if the condition holds.

    @abstractmethod
    def branch_on(self, id: i64) -> None:
        """Branch on an i1."""

    @abstractmethod
    def branch_on_membership(self, id: i64, members: i64) -> None:
        """Branch if a number below 64 is in a bit set."""

    @abstractmethod
    def branch_on_broken_guard(self, slot: i64) -> None:
        """Branch if a slot no longer holds the stack protector's canary."""

    @abstractmethod
    def jump_through_table(self, id: i64, table: i64) -> None:
        """Jump by an i64 index into the table at an offset among the constants.

        Entries are 32-bit distances from the table's start.
        """

    @abstractmethod
    def jump_to_address(self, vreg: i64) -> None:
        """Jump to a computed address."""

    @abstractmethod
    def trap(self) -> None:
        """Stop the program."""

    # Calls. The generic code adds the operands.

    @abstractmethod
    def emit_call(self, symbol: i64, is_tail: bool) -> Instruction:
        """Emit a call or jump to a relocation target, or with NONE, to the address in role B.

        A call's `imm` is how many bytes the callee pops. A jump's is how far it moves the stack arguments up.
        """

    def callee_in_memory(self, id: i64) -> Operand | None:
        """Return a base or a symbol, and an offset, from which a call can load its callee itself."""
        return None

    def emit_call_through(self, place: Operand) -> Instruction:
        """Emit a call of the address that such a place holds."""
        raise NotImplementedError

    def exempt_from_tracking(self, call: Instruction) -> None:
        """Let an indirect call reach a function that is not marked as a target."""

    @abstractmethod
    def emit_return(self) -> Instruction:
        """Emit a return."""

    @abstractmethod
    def emit_popping_return(self) -> Instruction:
        """Emit a return that also pops the function's `argument_reserve`, and `imm` bytes of arguments."""

    def push_result(self, id: i64) -> None:
        """Put a result of the convention's `unbanked` type where the caller expects it."""
        raise NotImplementedError

    def pop_result(self, vreg: i64) -> None:
        """Take a result of the convention's `unbanked` type."""
        raise NotImplementedError

    # The stack

    @abstractmethod
    def slot_contents(self, slot: i64, type: Type) -> i64:
        """Return a rematerialisable virtual register that loads a slot which never changes."""

    @abstractmethod
    def store(self, vreg: i64, size: i64, slot: i64, offset: i64) -> None:
        """Store into a slot, or with NONE, into the outgoing stack arguments."""

    @abstractmethod
    def load(self, id: i64, size: i64, offset: i64) -> i64:
        """Return up to 16 bytes of the memory at an offset from a pointer."""

    @abstractmethod
    def copy_large_argument(self, vreg: i64, size: i64, offset: i64) -> None:
        """Copy the memory at an address into the outgoing stack arguments, without a call."""

    @abstractmethod
    def align_down(self, result: i64, vreg: i64, alignment: i64) -> None:
        """Emit an address rounded down to a power of two."""

    @abstractmethod
    def grow_stack(self, probes: bool) -> Instruction:
        """Emit an instruction that allocates as many bytes as its operand says, and leaves their address."""

    @abstractmethod
    def store_guard(self, slot: i64) -> None:
        """Put the stack protector's canary in a slot."""
