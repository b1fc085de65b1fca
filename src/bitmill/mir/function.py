"""A function from selection to encoding: the IR's graph, with machine code beside each block.

Until shrink-wrapping is done, any edge can be split, and no condition flags live across one.
"""

from abc import abstractmethod
from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir.graph import Block, Edge, Graph
from bitmill.mir.instruction import EPILOGUE, PROLOGUE, Instruction
from bitmill.mir.opcodes import BOUNDARY, SWAP
from bitmill.mir.operands import DEFINES, FOLDED, VREG_SHIFT, register_of
from bitmill.mir.registers import RegisterFile
from bitmill.mir.virtual import Slot, VirtualRegister
from bitmill.support.bits import bit
from bitmill.support.tables import NO_IDS, NONE, Narrow, Stack

# How a block ends.
JUMPS: Final = 0  # with no instruction: the encoder adds the jump, if it needs one
BRANCHES: Final = 1  # along the first edge if the condition holds
DISPATCHES: Final = 2  # through `table`, or to a computed address
INVOKES: Final = 3  # the second edge leads to the landing pad
LEAVES: Final = 4  # a return or tail call
HALTS: Final = 5  # with no instruction of its own: what comes last never ends

_NOWHERE: Final = Instruction(NONE)
_NO_REGISTERS: Final = RegisterFile(0, 0)


class Statement:
    """Inline assembly, which becomes text once its operands have registers."""

    @abstractmethod
    def likely_size(self) -> i64:
        """Return a size that the code does not exceed, unless directives or macros make it large."""

    @abstractmethod
    def expand(self, registers: list[int], frame_directive: bytes) -> bytes:
        """Return the text, given each operand's register and the directive that says where the frame is."""


@final
@mypyc_attr(acyclic=True)
class MachineBlock:
    """The machine code of one block."""

    def __init__(self) -> None:
        self.boundary: Final = Instruction(NONE)  # before the first instruction, and after the last
        self.terminator = self.boundary  # stays the boundary if no instruction ends the block
        self.exit: Narrow = JUMPS
        # In `MachineFunction.phis`: the block's phis, and then a row of their inputs for each port.
        self.first_phi: Narrow = 0
        self.phi_count: Narrow = 0
        self.table = NO_IDS  # a jump table, as positions among the edges
        self.table_offset: Narrow = 0  # among the function's constants
        self.labels = NO_IDS  # of a computed jump: the IR block whose address each edge stands for
        self.action: Narrow = 0  # of an invoke, in the exception table
        self.pins_frame = False  # it reads or moves the stack pointer
        self.needs_frame = False
        # After allocation.
        self.live_registers: i64 = 0  # on entry
        self.used_registers: i64 = 0  # that hold a live value, or are written, anywhere in it
        # After shrink-wrapping: the prologue components that are set up.
        self.active: i64 = 0
        self.active_on_entry: i64 = 0
        self.active_on_exit: i64 = 0

    def reset(self) -> None:
        """Make it an empty block that jumps."""
        boundary = self.terminator = self.boundary
        boundary.next = boundary.previous = boundary
        if self.exit == DISPATCHES:
            self.table = self.labels = NO_IDS
        self.exit = JUMPS
        self.phi_count = self.live_registers = self.used_registers = 0
        self.active = self.active_on_entry = self.active_on_exit = 0
        self.pins_frame = self.needs_frame = False

    def is_empty(self) -> bool:
        """Whether it has no instruction."""
        return self.boundary.next is self.boundary

    def end_with_jump(self) -> None:
        """Take note that it has lost its terminator."""
        self.exit = JUMPS
        self.terminator = self.boundary

    def instructions(self) -> list[Instruction]:
        """List the instructions. Code that runs for each block follows `next` instead."""
        found: list[Instruction] = []
        instruction = self.boundary.next
        while instruction.op != BOUNDARY:
            found.append(instruction)
            instruction = instruction.next
        return found


@final
class MachineFunction:
    """One function's machine code at a time. It recycles all its records for the next."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.registers = _NO_REGISTERS
        self.blocks = vec[MachineBlock]()  # by the number of the graph's block
        self.scratch: Final = MachineBlock()  # in no graph: for code that has no block yet
        self.instructions = vec[Instruction]()
        self.instruction_count: i64 = 0
        self.vregs = vec[VirtualRegister]()
        self.vreg_count: i64 = 0
        self.slots = vec[Slot]()
        self.slot_count: i64 = 0
        self.operands: Final = Stack()
        self.phis: Final = Stack()
        self.statements: Final[list[Statement]] = []
        self.literals: Final[list[bytes]] = []  # the code of LITERAL instructions
        self.silent: Final = Stack()  # the instructions that are known to need no code
        # For the checkers, pairs of instructions: one that stands for another on some paths, and a comparison
        # that was dropped because of an earlier instruction.
        self.duplicates: Final = Stack()
        self.elisions: Final = Stack()
        # What the passes note of a function that has debug information.
        self.is_described = False
        # An instruction, its IR value, whether it is a tail call, and each argument's place.
        self.calls: Final = Stack()
        # A block, one of its phis, and the register or else the slot that this is in.
        self.phi_places: Final = Stack()
        self.lifts: Final = Stack()  # the location that a move has been lifted to, and that move
        # What the frame must provide.
        self.outgoing_size: i64 = 0  # of the stack arguments of its calls
        # Between the return address and the frame, for the arguments of tail calls.
        self.argument_reserve: i64 = 0
        self.locals_size: i64 = 0
        self.stack_alignment: i64 = 0  # if the frame must align the stack itself
        self.guard_slot: i64 = NONE  # holds the stack protector's canary
        self.base_pointer: i64 = NONE  # points at the bottom of a frame that is realigned and then grows
        self.result_registers: i64 = 0
        self.named_registers: i64 = 0  # that inline assembly has operands in, or overwrites
        self.register_classes: i64 = 0  # the union of those of its virtual registers
        self.makes_calls = False
        self.returns_twice = False  # it calls something like `setjmp`
        self.keeps_whole_prologue = False  # no part of it may be shrink-wrapped
        self.moves_stack = False  # it allocates dynamically
        self.frame_pointer = False
        self.optimize_for_size = False

    def __del__(self) -> None:
        """Break the rings of instructions, as the graph does its cycles."""
        for instruction in self.instructions:
            _detach(instruction)
        for block in self.blocks:
            _detach(block.boundary)
        _detach(self.scratch.boundary)

    def reset(self, graph: Graph, registers: RegisterFile) -> None:
        """Start on another function, with no code in any of its blocks."""
        self.graph = graph
        self.registers = registers
        self.instruction_count = self.vreg_count = self.slot_count = 0
        self.operands.size = self.phis.size = self.silent.size = self.duplicates.size = self.elisions.size = 0
        self.calls.size = self.phi_places.size = self.lifts.size = 0
        self.statements.clear()
        if len(self.literals):
            self.literals.clear()
        self.outgoing_size = self.argument_reserve = self.locals_size = self.stack_alignment = 0
        self.result_registers = self.named_registers = self.register_classes = 0
        self.guard_slot = self.base_pointer = NONE
        self.keeps_whole_prologue = False
        self.makes_calls = self.returns_twice = self.moves_stack = self.frame_pointer = False
        for number in range(graph.block_count):
            self._reset_block(number)

    def code(self, block: Block) -> MachineBlock:
        """Return a block's machine code."""
        return self.blocks[block.number]

    def new_block(self, after: Block) -> Block:
        """Add an empty block, which is to follow another in the order."""
        block = self.graph.new_block()
        self._reset_block(block.number)
        self.graph.insert_after(after, block)
        return block

    def split_edge(self, edge: Edge) -> Block:
        """Return a new, empty block on an edge."""
        middle = self.graph.split_edge(edge)
        self._reset_block(middle.number)
        self.graph.insert_after(edge.source, middle)
        return middle

    def split_join(self, edge: Edge) -> Block:
        """Return a new block on an edge, which the target's other edges may enter too, each by its own port.

        It has the same phis as the target, and passes those on.
        """
        port, target = edge.port, self.code(edge.target)
        middle = self.split_edge(edge)
        self.code(middle).first_phi, self.code(middle).phi_count = target.first_phi, target.phi_count
        edge.port, middle.first_edge.port = port, NONE  # the row before the first is that of the phis
        return middle

    def _reset_block(self, number: i64) -> None:
        if number == len(self.blocks):
            self.blocks = append(self.blocks, MachineBlock())
        self.blocks[number].reset()

    def new_instruction(self, op: i64, size: i64, location: i64 = NONE) -> Instruction:
        """Return an instruction that is in no block."""
        number = self.instruction_count
        self.instruction_count = number + 1
        if number == len(self.instructions):
            self.instructions = append(self.instructions, Instruction(number))
        instruction = self.instructions[number]
        instruction.reset(op, size, location)
        return instruction

    def insert(self, op: i64, size: i64, anchor: Instruction) -> Instruction:
        """Return a new instruction that precedes another, and has its place in the source."""
        instruction = self.new_instruction(op, size, anchor.location)
        instruction.insert_before(anchor)
        return instruction

    def insert_copy(self, original: Instruction, anchor: Instruction) -> Instruction:
        """Insert an instruction that does what another does, short of naming registers."""
        copy = self.insert(original.op, original.size, anchor)
        copy.variant, copy.condition, copy.imm = original.variant, original.condition, original.imm
        copy.take_address(original)
        return copy

    def duplicate(self, original: Instruction, anchor: Instruction) -> Instruction:
        """Insert a second instance of an allocated instruction."""
        copy = self.insert_copy(original, anchor)
        copy.dst, copy.a, copy.b, copy.c = original.dst, original.a, original.b, original.c
        copy.base, copy.index, copy.shift = original.base, original.index, original.shift
        copy.first, copy.end, copy.kind = original.first, original.end, original.kind
        copy.clobbers, copy.components, copy.location = (
            original.clobbers,
            original.components,
            original.location,
        )
        self.note_duplicate(copy, original)
        return copy

    def lift(self, move: Instruction, anchor: Instruction) -> None:
        """Do an allocated instruction, which writes only `dst` or else its slot, before an earlier one."""
        move.unlink()
        move.insert_before(anchor)
        if self.is_described:
            move.location = anchor.location
            self.lifts.push_pair(anchor.location, move.number)

    def note_duplicate(self, one: Instruction, other: Instruction) -> None:
        """Tell the checkers that one instruction stands for another."""
        self.duplicates.push(one.number)
        self.duplicates.push(other.number)

    def new_vreg(self, register_class: i64) -> VirtualRegister:
        """Add a virtual register."""
        number = self.vreg_count
        self.vreg_count = number + 1
        if number == len(self.vregs):
            self.vregs = append(self.vregs, VirtualRegister(number))
        vreg = self.vregs[number]
        vreg.reset(register_class)
        self.register_classes |= register_class
        return vreg

    def new_slot(self, kind: i64, size: i64, align: i64) -> i64:
        """Add a stack slot."""
        number = self.slot_count
        self.slot_count = number + 1
        if number == len(self.slots):
            self.slots = append(self.slots, Slot())
        slot = self.slots[number]
        slot.kind, slot.size, slot.align = kind, size, align
        slot.offset = slot.guard_rank = 0
        slot.has_lifetime = False
        return number

    def add_operand(self, instruction: Instruction, vreg: i64, constraints: i64) -> None:
        """Give an operand to the instruction that was last given one, or to one that has none."""
        if instruction.end == 0:
            instruction.first = self.operands.size
        self.operands.push(vreg << VREG_SHIFT | constraints)
        instruction.end = self.operands.size

    def operands_of(self, instruction: Instruction) -> vec[i64]:
        """Return an instruction's operands in a table of their own."""
        return self.operands.items[instruction.first : instruction.end]

    def phi(self, code: MachineBlock, position: i64) -> VirtualRegister:
        """Return one of a block's phis."""
        return self.vregs[self.phis.items[code.first_phi + position]]

    def argument(self, code: MachineBlock, edge: Edge, position: i64) -> VirtualRegister:
        """Return what an edge into a block passes to one of its phis."""
        return self.vregs[self.phis.items[first_argument(code, edge) + position]]

    def registers_read(self, instruction: Instruction) -> i64:
        """Return the registers whose values an allocated instruction takes."""
        if instruction.is_frame_code():
            return instruction.components if instruction.kind == PROLOGUE else i64(0)
        registers: i64 = bit(instruction.dst) if instruction.op == SWAP else 0
        if instruction.end == 0 and instruction.a != NONE:
            registers |= bit(instruction.a)
        for index in range(instruction.first, instruction.end):
            if not self.operands[index] & (DEFINES | FOLDED):
                registers |= bit(register_of(self.operands[index]))
        return registers

    def registers_written(self, instruction: Instruction) -> i64:
        """Return the registers that an allocated instruction may change."""
        written = instruction.clobbers
        if instruction.dst != NONE:
            written |= bit(instruction.dst)
        if instruction.op == SWAP:
            written |= bit(instruction.a)
        if instruction.kind == EPILOGUE:
            written |= instruction.components
        index = instruction.end
        while index > instruction.first and self.operands.items[index - 1] & DEFINES:
            index -= 1
            written |= bit(register_of(self.operands.items[index]))
        return written


def _detach(instruction: Instruction) -> None:
    instruction.next = instruction.previous = _NOWHERE


def first_argument(code: MachineBlock, edge: Edge) -> i64:
    """Return where `MachineFunction.phis` has what an edge into a block passes."""
    return code.first_phi + code.phi_count * (edge.port + 1)
