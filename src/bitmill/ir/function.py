"""The body of one function."""

from typing import TYPE_CHECKING, Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.attributes import EMPTY_LIST, AttributeList
from bitmill.ir.constants import Constant
from bitmill.ir.graph import Block, Edge, Graph
from bitmill.ir.metadata import Metadata
from bitmill.ir.module import FUNCTION, Global, Module
from bitmill.ir.types import VOID, Type
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS, NONE, Stack

if TYPE_CHECKING:
    from bitmill.ir.debug_records import DebugRecords

HIGHEST_GUARD_RANK: Final = 3

_NO_SYMBOL: Final = Global(NONE, FUNCTION, VOID)


def _count_use(value: Value, step: i64, user: i64) -> None:
    value.uses += step
    value.user = user


@final
class Function:
    """A decoded body. One that is given the next body recycles its records for that.

    Value ids are dense and private to the function: the constants and globals that it uses are entered in
    `values` beside its own instructions. A block's instructions are linked by their ids.
    """

    def __init__(self) -> None:
        self.symbol = _NO_SYMBOL
        self.attributes: AttributeList = EMPTY_LIST  # matches `parameters`
        self.values = vec[Value]()  # the first `count` are in use
        self.count: i64 = 0
        self.parameters = NO_IDS
        self.graph: Final = Graph()
        self.metadata: Final = Metadata()
        # These three are set only if the module has compile units.
        self.subprogram: i64 = NONE  # its node
        self.records: DebugRecords | None = None
        self.locations: Final = Stack()  # in the source; see `debug_records`
        self.location: i64 = NONE  # of the values that are being made
        self.features: i64 = 0  # those of its subtarget, once it is being compiled
        self.is_raw = False  # its instructions are as they were written, and it cannot be compiled
        self.names: dict[int, bytes] | None = None  # of a raw one's values, and complemented, of its blocks
        self.is_unoptimised = False  # and is to be debugged, so no code may move from one line to another
        self.prefix = b""  # bytes that must lie just before its code
        self.unsupported = ""  # what in it bitmill cannot compile; only a tolerant reader lets that through
        # If it has a canary: a rank from 1 for each protected ALLOCA. The higher lies nearer to the canary.
        self.guard_ranks: dict[int, int] | None = None
        # Whether the passes for these have anything to do.
        self.has_vectors = False
        self.has_switches = False
        self.has_invokes = False
        self.has_computed_jumps = False
        self.has_must_tail = False

    def reset(self, symbol: Global) -> None:
        """Start on the body of a function."""
        self.symbol = symbol
        self.attributes = symbol.attributes
        self.count = self.features = 0
        self.parameters = NO_IDS
        self.graph.reset()
        self.locations.clear()
        self.location = self.subprogram = NONE
        self.prefix = b""
        self.unsupported = symbol.unsupported or symbol.attributes.function.unsupported
        self.guard_ranks = None
        self.has_switches = self.has_invokes = self.has_computed_jumps = self.has_must_tail = False
        self.has_vectors = self.is_unoptimised = False

    # Making values

    def new(self, code: i64, type: Type, a: i64 = NONE, b: i64 = NONE, c: i64 = NONE) -> Value:
        """Return a value that is in no block."""
        id = self.count
        self.count = id + 1
        if id == len(self.values):
            self.values = append(self.values, Value(code, type))
        value = self.values[id]
        value.reset(code, type, a, b, c)
        value.id, value.location = id, self.location
        return value

    def add(self, value: Value) -> i64:
        """Give an id to a value that was made apart."""
        id = value.id = self.count
        self.count = id + 1
        value.location = self.location
        if id == len(self.values):
            self.values = append(self.values, value)
        else:
            self.values[id] = value
        return id

    def enter(self, constant: Constant) -> Value:
        """Return a value for a constant."""
        value = self.new(constant.op, constant.type)
        value.imm, value.aux, value.constant = constant.imm, constant.aux, constant
        return value

    def integer(self, type: Type, number: i64) -> i64:
        """Return the id of an INTEGER. It has no `constant`, as its `imm` says all."""
        value = self.new(op.INTEGER, type)
        value.imm = number
        return value.id

    # Looking at values

    def is_integer(self, id: i64, constant: i64) -> bool:
        """Whether a value is a given integer."""
        value = self.values[id]
        return value.op == op.INTEGER and value.imm == constant

    def second_of(self, condition: Value, connective: i64) -> i64:
        """Return the second operand of an AND or OR of conditions, which may be spelt as a SELECT, or NONE."""
        if condition.op == connective:
            return condition.b
        if condition.op != op.SELECT:
            return NONE
        if connective == op.AND:
            return condition.b if self.is_integer(condition.c, 0) else i64(NONE)
        return condition.c if self.is_integer(condition.b, 1) else i64(NONE)

    # Looking at blocks

    def terminator(self, block: Block) -> Value:
        """Return a block's last instruction."""
        return self.values[block.last]

    def instructions(self, block: Block) -> list[Value]:
        """List a block's instructions. Code that runs for each block follows `next` instead."""
        found: list[Value] = []
        id = block.first
        while id != NONE:
            found.append(self.values[id])
            id = self.values[id].next
        return found

    def has_phis(self, block: Block) -> bool:
        """Whether a finished block starts with a phi."""
        return self.values[block.first].op == op.PHI

    def after_phis(self, block: Block) -> Value:
        """Return a finished block's first instruction that is not a phi."""
        value = self.values[block.first]
        while value.op == op.PHI:
            value = self.values[value.next]
        return value

    def last_tail_call(self, block: Block) -> i64:
        """Return the call marked `tail` that a block ends with, or NONE."""
        id = self.terminator(block).previous
        while id != NONE and self.values[id].op == op.LIFETIME_END:
            id = self.values[id].previous
        is_tail = (
            id != NONE
            and self.values[id].op == op.CALL
            and self.values[id].flags & (op.TAIL | op.MUST_TAIL) != 0
        )
        return id if is_tail else i64(NONE)

    def call_flags(self, module: Module, call: Value) -> i64:
        """Return the function attributes of a call and of its callee."""
        callee = self.values[call.a]
        flags = call.attributes.function.flags
        return (
            flags | module.globals[callee.aux].attributes.function.flags if callee.op == op.SYMBOL else flags
        )

    def is_lifetime_marker(self, module: Module, value: Value) -> bool:
        """Whether an instruction that has not been legalised starts or ends a lifetime."""
        if value.op != op.CALL or value.type is not VOID:
            return False
        callee = self.values[value.a]
        return callee.op == op.SYMBOL and module.globals[callee.aux].name.startswith(b"llvm.lifetime.")

    # Changing blocks

    def link(self, block: Block, value: Value, anchor: i64 = NONE) -> None:
        """Put an instruction in a block: before another, or with NONE, at the end."""
        previous = block.last if anchor == NONE else self.values[anchor].previous
        value.block, value.previous, value.next = block.number, previous, anchor
        if previous == NONE:
            block.first = value.id
        else:
            self.values[previous].next = value.id
        if anchor == NONE:
            block.last = value.id
        else:
            self.values[anchor].previous = value.id

    def unlink(self, value: Value) -> None:
        """Take an instruction out of its block. Its own links stay, so that a walk can go on from it."""
        if value.previous == NONE:
            self.graph.blocks[value.block].first = value.next
        else:
            self.values[value.previous].next = value.next
        if value.next == NONE:
            self.graph.blocks[value.block].last = value.previous
        else:
            self.values[value.next].previous = value.previous

    def clear_inputs(self, edge: Edge) -> None:
        """Take from the phis what they get by the port of an edge that is about to go."""
        phi = self.values[edge.target.first]
        while phi.op == op.PHI:
            phi.args[edge.port] = NONE
            phi = self.values[phi.next]

    # Changing a legal function, whose uses are counted

    def count_uses(self, user: Value, step: i64) -> None:
        """Count the uses that an instruction makes, or with -1, take them back. A phi's are counted by edge."""
        known = user.id if step > 0 else i64(NONE)
        if user.a != NONE:
            _count_use(self.values[user.a], step, known)
            if user.op == op.LOAD or user.op == op.STORE:
                self.values[user.a].address_uses += step
        if user.b != NONE:
            _count_use(self.values[user.b], step, known)
        if user.c != NONE:
            _count_use(self.values[user.c], step, known)
        if len(user.args) and user.op != op.PHI:
            for argument in user.args:
                _count_use(self.values[argument], step, known)

    def set_input(self, phi: Value, port: i64, id: i64) -> None:
        """Give a phi the input that comes by a port."""
        while len(phi.args) <= port:
            phi.args = append(phi.args, NONE)
        phi.args[port] = id
        _count_use(self.values[id], 1, NONE)
        self.values[id].phi_uses += 1

    def drop_inputs(self, phi: Value) -> None:
        """Take all its inputs from a phi."""
        edge = self.graph.blocks[phi.block].first_in
        while edge is not None:
            _count_use(self.values[phi.args[edge.port]], -1, NONE)
            self.values[phi.args[edge.port]].phi_uses -= 1
            edge = edge.next_in
        phi.args = NO_IDS

    def insert(self, block: Block, value: Value, anchor: i64 = NONE) -> i64:
        """Link an instruction and count its uses. Nothing folds into it, unless it is given an epoch."""
        self.link(block, value, anchor)
        self.count_uses(value, 1)
        return value.id

    def remove(self, value: Value) -> None:
        """Unlink an instruction and take back its uses."""
        self.unlink(value)
        self.count_uses(value, -1)

    def end_with(self, block: Block, terminator: Value) -> None:
        """Replace a block's terminator."""
        old = self.terminator(block)
        terminator.epoch, terminator.location = old.epoch, old.location
        self.remove(old)
        self.insert(block, terminator)

    def new_block(self, dominator: Block) -> Block:
        """Add an empty block that another will lead to."""
        block = self.graph.new_block()
        block.rank, block.dominator = dominator.rank, dominator.number
        return block

    def split_edge(self, edge: Edge) -> Block:
        """Return a new block on an edge, which only jumps."""
        middle = self.graph.split_edge(edge)
        self.link(middle, self.new(op.JUMP, VOID))
        return middle
