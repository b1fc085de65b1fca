"""Keep a function that was not optimised as easy to debug as its source suggests.

Its variables stay in memory, each jump that is a line of its own keeps an instruction, and its blocks keep their
order. The pass list also leaves out the passes that would move code from one line to another.
"""

from mypy_extensions import i64

from bitmill.codegen.debug.bindings import Bindings
from bitmill.codegen.select.builder import Builder, is_fixed_object
from bitmill.ir import attributes, types
from bitmill.ir import debug_nodes as di
from bitmill.ir import opcodes as op
from bitmill.ir.debug_records import DECLARE, LINE, VALUE
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Graph
from bitmill.ir.values import Value
from bitmill.mir.function import JUMPS
from bitmill.mir.opcodes import NO_OPERATION, NOTHING
from bitmill.mir.virtual import STACK_ALIGNMENT
from bitmill.support.tables import NONE, filled


def is_unoptimised(function: Function, bindings: Bindings) -> bool:
    """Whether a function is as the front end wrote it. `opt` does not update the flag, but leaves mostly values."""
    if function.attributes.function.flags & attributes.OPTIMIZE_NONE:
        return True
    if function.metadata.field(function.subprogram, di.SUBPROGRAM_TRAITS) & di.IS_OPTIMISED:
        return False
    surplus: i64 = 0
    for index in range(bindings.count):
        surplus += -1 if bindings.items[index].kind == VALUE else 1
    return surplus >= 0


def store_addresses(function: Function, bindings: Bindings) -> None:
    """Put in the frame each variable's address that is only known at run time, so that it outlasts its last use."""
    for index in range(bindings.count):
        binding = bindings.items[index]
        id = bindings.operands[binding.first] if binding.end == binding.first + 1 else i64(NONE)
        if binding.kind == DECLARE and id >= 0 and _is_computed(function, function.values[id]):
            bindings.operands.items[binding.first] = _store(function, function.values[id])
            binding.is_indirect = True


def _is_computed(function: Function, address: Value) -> bool:
    if address.type is not types.PTR or address.is_constant() or address.op == op.INVOKE:
        return False
    if address.op == op.ALLOCA:
        return (
            address.block != 0 or function.values[address.a].op != op.INTEGER or address.imm > STACK_ALIGNMENT
        )
    return (
        address.op != op.PARAMETER or not function.attributes.param(address.imm).flags & attributes.BY_VALUE
    )


def _store(function: Function, address: Value) -> i64:
    entry = function.graph.entry
    block = entry if address.block == NONE else function.graph.blocks[address.block]
    anchor = entry.first if address.block == NONE else address.next
    while function.values[anchor].op == op.PHI or function.values[anchor].op == op.LANDING_PAD:
        anchor = function.values[anchor].next
    slot = function.new(op.ALLOCA, types.PTR, function.integer(types.I32, 1))
    slot.subject, slot.imm = types.PTR, types.PTR.align
    store = function.new(op.STORE, types.VOID, slot.id, address.id)
    store.imm = slot.imm
    function.link(block, store, anchor)
    function.link(entry, slot, entry.first)
    return slot.id


def anchor_variables(builder: Builder, bindings: Bindings) -> None:
    """Give each variable of a selected function its slot from the entry on, even if no code uses that."""
    machine = builder.machine
    anchor = machine.blocks[0].boundary.next.next
    for index in range(bindings.operands.size):
        id = bindings.operands[index]
        if id >= 0 and is_fixed_object(builder.values[id]):
            mention = machine.new_instruction(NOTHING, 0)
            mention.slot = builder.slot(id)
            mention.insert_before(anchor)


def anchor_jumps(builder: Builder, takes_all: bool) -> None:
    """Give an instruction to each jump, such as a `break`, that has a line to itself."""
    function, machine = builder.function, builder.machine
    for block in function.graph.order:
        code, location = machine.code(block), function.terminator(block).location
        if code.exit == JUMPS and location != NONE and (takes_all or not _only_ends_statement(block)):
            previous = code.boundary.previous.location if not code.is_empty() else i64(NONE)
            if previous == NONE or function.locations[previous + LINE] != function.locations[location + LINE]:
                machine.new_instruction(NO_OPERATION, 0, location).insert_before(code.boundary)


def _only_ends_statement(block: Block) -> bool:
    return block.first != block.last and block.first_edge.target.number == block.number + 1


def restore_order(graph: Graph, written: i64) -> None:
    """Order the blocks as they were written, which the first so many were. Others stay after the same block."""
    following, numbers = filled(NONE, graph.block_count), filled(0, len(graph.order))
    for rank in range(1, len(graph.order)):
        if graph.order[rank].number >= written:
            following[graph.order[rank - 1].number] = graph.order[rank].number
    count: i64 = 0
    for first in range(written):
        number = first if graph.blocks[first].rank != NONE else i64(NONE)
        while number != NONE:
            numbers[count] = number
            count += 1
            number = following[number]
    graph.set_order(numbers, count)
