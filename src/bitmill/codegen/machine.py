"""Machine code in the making: what selection produces and every later pass refines.

An instruction names registers twice. Its *operands*, packed integers in the function's pool, name
virtual registers and their constraints; generic passes read only these. Its *fields* (`dst`, `a`, `b`,
`base`, `index`) name physical registers; the allocator fills in the field that an operand's role
names, and encoders read only these.

Until shrink-wrapping is done, any edge can be split and no condition flags live across one.
"""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.compiled import CompiledFunction
from bitmill.codegen.exception_table import Handlers
from bitmill.codegen.registers import VECTOR_BANK, RegisterFile
from bitmill.inline_asm.statement import Statement
from bitmill.support.tables import NO_IDS, NONE, filled

# Opcodes that every target encodes. A target's own are FIRST_TARGET_OPCODE or more.
NOTHING: Final = 0  # no code; it may define registers, as on entry, or end a block that falls off
COPY: Final = 1  # dst = a, between virtual registers
MOVE: Final = 2  # dst = a, inserted by the allocator
SWAP: Final = 3  # exchange dst and a
SPILL: Final = 4  # slot = a
RELOAD: Final = 5  # dst = slot
LIFETIME_START: Final = 6  # of a slot; no code
LIFETIME_END: Final = 7
ASSEMBLY: Final = 8  # imm: its position in `MachineFunction.assembly`. No flags are live across it
FIRST_TARGET_OPCODE: Final = 9

# An operand's role: the field that receives its register.
NO_ROLE: Final = 0
DST: Final = 1
A: Final = 2
B: Final = 3
BASE: Final = 4
INDEX: Final = 5
ROLE: Final = 7

# An operand's constraints. An instruction's uses precede its definitions.
DEFINES: Final = 1 << 3
FIXED: Final = 1 << 4  # must be in the register that the operand names
TIED: Final = 1 << 5  # the n-th tied definition takes the register of the n-th use
NEAR: Final = 1 << 6  # a definition best placed in the first use's register; a callee that may stay put
EARLY: Final = 1 << 7  # a definition written before all uses are read
COMMUTES: Final = 1 << 8  # a first use that may trade places with the second
FOLDS: Final = 1 << 9  # a use that the instruction can read from memory instead
REBUILT: Final = 1 << 10  # a use of a virtual register that has a recipe
CONSTANT: Final = FOLDS  # on a definition: the instruction is a copy of a recipe
# Found by the allocator.
DIES: Final = 1 << 11  # the last use, or a definition that nothing uses
PAUSES: Final = 1 << 12  # the last use before the next call or the end of the block
FOLDED: Final = 1 << 13  # read from memory

REGISTER_SHIFT: Final = 14  # six bits: the fixed or assigned register
VARIABLE_SHIFT: Final = 20
REGISTER_FIELD: Final = 63 << REGISTER_SHIFT
CONSTRAINTS: Final = (1 << VARIABLE_SHIFT) - 1

# The kind of a virtual register is its bank plus its width in bytes.
WIDTH: Final = 31
BANK: Final = VECTOR_BANK

# How much care the allocator takes over an instruction.
PLAIN: Final = 0
CONSTRAINED: Final = 1  # has fixed operands or clobbers
TRANSFER: Final = 2  # a return or tail call: only fixed operands, and nothing lives on
CALL: Final = 3  # only fixed operands
# Made after allocation. `clobbers` holds the components that the instruction completes.
SETS_UP: Final = 4
TEARS_DOWN: Final = 5

RETURNS_TWICE: Final = 1  # the `condition` of a call to something like `setjmp`

# How a block ends. Its last instruction is always its terminator.
JUMPS: Final = 0
BRANCHES: Final = 1  # to the first successor if the condition holds
DISPATCHES: Final = 2  # through `table`, or to a computed address
INVOKES: Final = 3  # the second successor is the landing pad
LEAVES: Final = 4  # a return or tail call
HALTS: Final = 5

# What a stack slot holds, which decides when it is live.
SPILL_SLOT: Final = 0
OBJECT_SLOT: Final = 1  # its address may escape
SCRATCH_SLOT: Final = 2  # never live between blocks
INCOMING_SLOT: Final = 3  # in the caller's frame; `offset` counts from the first stack argument


def variable_of(operand: i64) -> i64:
    """Return the virtual register that an operand names."""
    return operand >> VARIABLE_SHIFT


def register_of(operand: i64) -> i64:
    """Return an operand's fixed or assigned register."""
    return (operand & REGISTER_FIELD) >> REGISTER_SHIFT


def fixed(register: i64) -> i64:
    """Return the constraint that pins an operand to a register."""
    return FIXED | register << REGISTER_SHIFT


@final
@mypyc_attr(acyclic=True)
class Instruction:
    """One machine instruction, or a short sequence that the encoder writes as a unit."""

    def __init__(self, op: i64, size: i64) -> None:
        self.op = op
        self.size = size  # of the operation, in bytes
        self.condition: i64 = 0
        self.imm: i64 = 0
        self.dst: i64 = NONE
        self.a: i64 = NONE
        self.b: i64 = NONE
        # A memory operand: (base or slot or symbol) + (index << shift) + offset.
        self.base: i64 = NONE
        self.slot: i64 = NONE
        self.symbol: i64 = NONE  # a relocation target. With OWN_CODE, `offset` is an IR block
        self.index: i64 = NONE
        self.shift: i64 = 0
        self.offset: i64 = 0
        self.first: i64 = 0  # its operands are pool[first:end]
        self.end: i64 = 0
        self.care: i64 = PLAIN
        self.clobbers: i64 = 0

    def assign(self, role: i64, register: i64) -> None:
        """Fill in the field that a role names."""
        if role == DST:
            self.dst = register
        elif role == A:
            self.a = register
        elif role == B:
            self.b = register
        elif role == BASE:
            self.base = register
        elif role == INDEX:
            self.index = register

    def instantiate(self) -> "Instruction":
        """Return a copy of a recipe."""
        copy = Instruction(self.op, self.size)
        copy.condition = self.condition
        copy.imm = self.imm
        copy.take_address(self)
        return copy

    def mentions(self, register: i64) -> bool:
        """Whether a field other than `dst` names a register."""
        return self.a == register or self.b == register or self.base == register or self.index == register

    def does_the_same_as(self, other: "Instruction") -> bool:
        """Whether two allocated instructions encode alike."""
        return (
            (self.op == other.op and self.dst == other.dst and self.a == other.a and self.b == other.b)
            and (self.size == other.size and self.condition == other.condition and self.care == other.care)
            and (self.imm == other.imm or self.op == SPILL)
            and (self.base == other.base and self.slot == other.slot and self.symbol == other.symbol)
            and (self.index == other.index and self.shift == other.shift and self.offset == other.offset)
        )

    def take_address(self, recipe: "Instruction") -> None:
        """Refer to the same memory as a recipe."""
        self.slot = recipe.slot
        self.symbol = recipe.symbol
        self.offset = recipe.offset


JUMP: Final = Instruction(NOTHING, 0)
"""The terminator of a block that jumps or falls off. All share it."""
JUST_A_JUMP: Final = vec[Instruction]([JUMP])
_NO_WEIGHTS: Final = vec[float]()


@final
@mypyc_attr(acyclic=True)
class Recipe:
    """How to rebuild a constant or an address in `dst`, from no register and without touching flags.

    A virtual register with a recipe has no definition and is never spilled.
    """

    def __init__(self, instruction: Instruction, is_load: bool = False) -> None:
        self.instruction = instruction
        self.is_load = is_load  # so a use that FOLDS can read the same memory


@final
@mypyc_attr(acyclic=True)
class Slot:
    """A piece of the stack frame. Its offset is unknown until slots are packed."""

    def __init__(self, kind: i64, size: i64, align: i64) -> None:
        self.kind = kind
        self.size = size
        self.align = align
        self.offset: i64 = 0  # from the bottom of the locals
        self.guard_rank: i64 = 0  # from 0 to 3: the higher lies nearer to the stack protector's canary
        self.start: i64 = NONE  # the first and last positions at which it may be live
        self.stop: i64 = NONE

    def cover(self, start: i64, stop: i64) -> None:
        """Extend the stretch in which the slot may be live."""
        if self.start == NONE or start < self.start:
            self.start = start
        self.stop = max(self.stop, stop)


@final
@mypyc_attr(acyclic=True)
class MachineBlock:
    """A basic block of machine code."""

    def __init__(self, number: i64) -> None:
        self.number = number
        self.instructions = JUST_A_JUMP
        self.exit: i64 = JUMPS
        self.successors = NO_IDS
        self.weights = _NO_WEIGHTS  # of the outgoing edges: relative at first, then frequencies
        self.table = NO_IDS  # a jump table, as positions among the successors
        self.labels = NO_IDS  # of a computed jump: the IR block that each successor stands for
        self.action: i64 = 0  # of an invoke, in the exception table
        self.profiled = False  # the weights are known, not guessed
        self.cold = False
        self.calls = False
        self.pins_frame = False  # it reads or moves the stack pointer
        self.frequency = 0.0  # executions for each call of the function
        self.rank: i64 = NONE  # its place in `MachineFunction.order`
        self.dominator: i64 = NONE
        self.loop: i64 = NONE  # the innermost
        self.origin: i64 = NONE  # if it was made to split an edge, the edge's source
        # SSA form: a block that jumps to one with phis passes an argument for each.
        self.phis = NO_IDS
        self.arguments = NO_IDS
        # After allocation.
        self.live_registers: i64 = 0  # on entry
        self.used_registers: i64 = 0  # that hold a live value, or are written, anywhere in it
        self.needs_frame = False
        self.active: i64 = 0  # the prologue components that are set up, once shrink-wrapped
        self.active_on_entry: i64 = 0
        self.passes_flags = False  # it has lost its ending to a shared block, which may read its flags

    @property
    def terminator(self) -> Instruction:
        """The last instruction."""
        return self.instructions[len(self.instructions) - 1]

    def link(self, successor: i64, weight: float) -> None:
        """Add an outgoing edge."""
        self.successors = append(self.successors, successor)
        self.weights = append(self.weights, weight)

    def insert_first(self, code: vec[Instruction]) -> None:
        """Put code at the start."""
        self.instructions = extend(code, self.instructions)

    def insert_last(self, code: vec[Instruction]) -> None:
        """Put code just before the terminator."""
        terminator = self.terminator
        if len(self.instructions) > 1:
            code = extend(self.instructions[: len(self.instructions) - 1], code)
        self.instructions = append(code, terminator)


@final
@mypyc_attr(acyclic=True)
class Loop:
    """A natural loop. Its blocks are `order[first:end]`, header first."""

    def __init__(self, header: i64) -> None:
        self.header = header
        self.parent: i64 = NONE
        self.first: i64 = 0
        self.end: i64 = 0
        self.height: i64 = 0  # of the nest inside it

    def holds(self, block: MachineBlock) -> bool:
        """Whether a block is in this loop or one inside it."""
        return self.first <= block.rank < self.end


@final
@mypyc_attr(acyclic=True)
class Invariant:
    """Code in a block that has no effect, and reads only what some other blocks define."""

    def __init__(self, block: i64, code: vec[Instruction], sources: vec[i64]) -> None:
        self.block = block
        self.code = code
        self.sources = sources
        self._opcodes = vec[i64]([instruction.op for instruction in code])

    def is_intact(self) -> bool:
        """Whether the target has merged none of the code with its neighbours since."""
        return all(self.code[index].op == self._opcodes[index] for index in range(len(self.code)))


@final
@mypyc_attr(acyclic=True)
class MachineFunction:
    """A function from selection to encoding. Block 0 is the entry, and has no predecessors."""

    def __init__(self, symbol: i64, registers: RegisterFile, size: i64 = 0) -> None:
        self.output = CompiledFunction(symbol)
        self.registers = registers
        self.blocks = vec[MachineBlock](capacity=size // 3)  # `size` is the number of IR values
        self.order = NO_IDS  # the reachable blocks; after layout, as they are emitted
        # The edges into block n are numbered from first_edge[n] to first_edge[n + 1], as of the last
        # `link_predecessors`. Each has a source, and a port: its position among the source's successors.
        self.first_edge = NO_IDS
        self.sources = NO_IDS
        self.ports = NO_IDS
        self.addresses = NO_IDS  # of each block, once emitted
        self.loops = vec[Loop]()  # inner before outer
        self.operands = vec[i64](capacity=2 * size)
        self.kinds = vec[i64](capacity=size)  # of each virtual register
        self.recipes = vec[Recipe | None](capacity=size)
        self.slots = vec[Slot]()
        self.literals = bytearray()  # the start of `output.constants`
        self.invariants = vec[Invariant]()
        self.handlers: Handlers | None = None
        self.assembly: list[Statement] = []
        self.named_registers: i64 = 0  # that inline assembly has operands in, or overwrites
        self.outgoing_size: i64 = 0  # of the stack arguments of its calls
        self.locals_size: i64 = 0
        self.makes_calls = False
        self.returns_twice = False  # it calls something like `setjmp`
        self.moves_stack = False  # it allocates dynamically
        self.shunned_registers: i64 = 0  # left for arguments while others are free
        self.optimize_for_size = False
        self.aligns_code = True  # padding its entry and its hot loops pays on this target
        self.guard_slot: i64 = NONE  # holds the stack protector's canary
        self.stack_alignment: i64 = 0  # if the frame must align the stack itself
        self.frame_pointer = False
        self.result_registers: i64 = 0
        self.marks_table_targets = False  # branch protection covers jump tables too

    def link_predecessors(self) -> None:
        """List the edges into each block in `order`."""
        first = filled(0, len(self.blocks) + 1)
        for number in self.order:
            for successor in self.blocks[number].successors:
                first[successor] += 1
        for number in range(len(self.blocks)):
            first[number + 1] += first[number]
        sources = filled(0, first[len(self.blocks)])
        ports = sources[:]
        rank = len(self.order)
        while rank > 0:
            rank -= 1
            successors = self.blocks[self.order[rank]].successors
            for position in range(len(successors)):
                edge = first[successors[position]] - 1
                first[successors[position]] = edge
                sources[edge] = self.order[rank]
                ports[edge] = position
        self.first_edge, self.sources, self.ports = first, sources, ports

    def predecessor_count(self, number: i64) -> i64:
        """Return the number of edges into a block."""
        return self.first_edge[number + 1] - self.first_edge[number]

    def inflow(self, edge: i64) -> float:
        """Return the frequency of an edge."""
        return self.blocks[self.sources[edge]].weights[self.ports[edge]]

    def new_block(self) -> MachineBlock:
        """Add an empty block."""
        block = MachineBlock(len(self.blocks))
        self.blocks = append(self.blocks, block)
        return block

    def new_variable(self, kind: i64, recipe: Recipe | None = None) -> i64:
        """Add a virtual register."""
        self.kinds = append(self.kinds, kind)
        self.recipes = append(self.recipes, recipe)
        return len(self.kinds) - 1

    def new_slot(self, kind: i64, size: i64, align: i64) -> i64:
        """Add a stack slot."""
        self.slots = append(self.slots, Slot(kind, size, align))
        return len(self.slots) - 1

    def add_operand(self, instruction: Instruction, variable: i64, constraints: i64) -> None:
        """Give an operand to the instruction that was last given one, or to one that has none."""
        if instruction.end == 0:
            instruction.first = len(self.operands)
        self.operands = append(self.operands, variable << VARIABLE_SHIFT | constraints)
        instruction.end = len(self.operands)

    def split_edge(self, source: MachineBlock, position: i64) -> MachineBlock:
        """Put a new block on an outgoing edge. The numbered edges are left as they were."""
        middle = self.new_block()
        middle.origin = source.number
        middle.frequency = source.weights[position]
        middle.link(source.successors[position], middle.frequency)
        source.successors[position] = middle.number
        self.order = append(self.order, middle.number)
        return middle
