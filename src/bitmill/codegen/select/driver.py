"""Walk a legal function backwards, and select each block's terminator and then its body."""

from typing import cast, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen import machine
from bitmill.codegen.exception_table import Handlers
from bitmill.codegen.machine import (
    DST,
    JUMP,
    NOTHING,
    A,
    Instruction,
    Invariant,
    MachineBlock,
    MachineFunction,
    fixed,
)
from bitmill.codegen.registers import RegisterFile
from bitmill.codegen.select.branches import UNKNOWN, branch, finish_branch
from bitmill.codegen.select.builder import is_fixed_object
from bitmill.codegen.select.calls import Calls
from bitmill.codegen.select.computed_jumps import merge_computed_jumps
from bitmill.codegen.select.convention import WORD
from bitmill.codegen.select.edges import EdgeMaker, landing_pad_of
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.select.refusals import check_calls
from bitmill.codegen.select.stack import select_alloca
from bitmill.codegen.select.switches import select_switch
from bitmill.codegen.select.tail_returns import duplicate_returns, last_call
from bitmill.codegen.select.usage import has_effect
from bitmill.codegen.slots import STACK_ALIGNMENT
from bitmill.codegen.target import Target
from bitmill.errors import InvalidInputError, unsupported
from bitmill.inline_asm.dialect import Dialect
from bitmill.inline_asm.select import check_frame_pointer, check_naked, select_statement
from bitmill.ir import attributes as attribute
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Block, Function
from bitmill.ir.values import Call, Value
from bitmill.support.bits import bit
from bitmill.support.tables import NO_IDS, NONE


@final
@mypyc_attr(acyclic=True)
class _Selector:
    def __init__(self, lowering: Lowering, dialect: Dialect) -> None:
        self._dialect = dialect
        self.lowering = lowering
        self.builder = lowering.builder
        self.machine = lowering.builder.machine
        self.calls = Calls(lowering)
        self.edges = EdgeMaker(lowering.builder)
        self._tail_call: i64 = NONE
        self._piece_ends = vec[i64]([0], capacity=32)
        self._guard_failure: i64 = NONE
        self._actions: dict[int, int] = {}

    def run(self) -> None:
        builder, function = self.builder, self.builder.function
        if function.guard_ranks is not None:
            self.machine.guard_slot = self.machine.new_slot(machine.OBJECT_SLOT, WORD, WORD)
        self.calls.place_parameters()
        for number in function.order:
            self.edges.declare_phis(number)
        rank = len(function.order)
        while rank > 0:
            rank -= 1
            self._select_block(function.order[rank])
        builder.block = self.machine.blocks[0]
        self.calls.receive_parameters()
        if self.machine.guard_slot != NONE:
            self.lowering.store_guard(self.machine.guard_slot)
        builder.block.insert_first(builder.code[: builder.length])

    def _select_block(self, number: i64) -> None:
        builder = self.builder
        block, target = builder.function.blocks[number], self.machine.blocks[number]
        position = len(block.instructions) - 1
        builder.source_block = number
        builder.block = target
        builder.epoch = builder.usage.epoch[block.instructions[position]]
        self.edges.start(number)
        self._select_terminator(block, block.instructions[position])
        builder.block = target
        pieces: i64 = 0
        while position > 0:
            position -= 1
            identity = block.instructions[position]
            value = builder.values[identity]
            if value.op == op.PHI:
                break
            if builder.is_wanted(identity) or has_effect(value):
                builder.epoch = builder.usage.epoch[identity]
                builder.position = position
                self._select(identity, value)
                if value.op == op.ADDRESS and value.b != NONE:
                    self._note_if_invariant(value, self._piece_ends[pieces])
                pieces += 1
                if pieces == len(self._piece_ends):
                    self._piece_ends = append(self._piece_ends, 0)
                self._piece_ends[pieces] = builder.length
        if builder.length:
            self._prepend_pieces(target, pieces)
            self.lowering.refine(target)

    def _note_if_invariant(self, address: Value, start: i64) -> None:
        builder = self.builder
        sources = NO_IDS
        for operand in (address.b, address.a):
            source = builder.usage.block[operand]
            if source == builder.source_block or builder.values[operand].op == op.RESULT:
                return
            if source != NONE:
                sources = append(sources, source)
        invariant = Invariant(builder.source_block, builder.code[start : builder.length], sources)
        self.machine.invariants = append(self.machine.invariants, invariant)

    def _prepend_pieces(self, target: MachineBlock, pieces: i64) -> None:
        """The code for each IR instruction was emitted forwards, but the last one's came first."""
        builder = self.builder
        code = vec[Instruction](capacity=builder.length + len(target.instructions))
        while pieces > 0:
            pieces -= 1
            for index in range(self._piece_ends[pieces], self._piece_ends[pieces + 1]):
                code = append(code, builder.code[index])
        target.insert_first(code)
        builder.length = 0

    def _select(self, identity: i64, value: Value) -> None:
        builder, code = self.builder, value.op
        if code < op.TYPE_ID or code == op.LOAD or code == op.STORE:
            self.lowering.select(identity, value)
        elif code == op.CALL:
            call = cast(Call, value)
            if builder.values[call.a].op == op.INLINE_ASSEMBLY:
                select_statement(builder, self._dialect, call)
            elif identity != self._tail_call:
                if call.flags & op.MUST_TAIL:
                    raise InvalidInputError("a musttail call is not followed by a return")
                self.calls.receive_results(self.calls.call(call), identity, call)
        elif code == op.LIFETIME_START or code == op.LIFETIME_END:
            if is_fixed_object(builder.values[value.a]):
                marker = machine.LIFETIME_START if code == op.LIFETIME_START else machine.LIFETIME_END
                builder.emit(marker, 0).slot = builder.slot(value.a)
        elif code == op.ALLOCA:
            select_alloca(self.lowering, identity, value)
        elif code == op.TYPE_ID:
            source = builder.integer(self._handlers().type_id(self._constant(value.a)), 4)
            copy = builder.emit(machine.COPY, 4)
            builder.use(copy, source, A)
            builder.define(copy, builder.result(identity), DST | machine.NEAR)
        elif code != op.LANDING_PAD:
            if code == op.VA_START:
                self.calls.need_register_area()
            self.lowering.select(identity, value)

    def _select_terminator(self, block: Block, identity: i64) -> None:
        value = self.builder.values[identity]
        if value.op == op.JUMP:
            if value.imm:
                self._check_guard()
            self.edges.jump(block.successors[0])
        elif value.op == op.BRANCH:
            self._select_branch(block, value)
        elif value.op == op.RETURN:
            self._select_return(block, value)
        elif value.op == op.SWITCH:
            select_switch(self.lowering, self.edges, block, value)
        elif value.op == op.INVOKE:
            self._select_invoke(block, identity, cast(Call, value))
        elif value.op == op.INDIRECT_BRANCH and len(block.successors):
            self._select_computed_jump(block, value)
        elif value.op == op.UNREACHABLE or value.op == op.INDIRECT_BRANCH:
            self._halt(block)
        else:
            raise unsupported(f"the terminator with record code {value.aux}")

    def _select_branch(self, block: Block, value: Value) -> None:
        condition = self.builder.values[value.a]
        if block.successors[0] == block.successors[1] or condition.op == op.INTEGER:
            self.edges.jump(block.successors[1 if condition.op == op.INTEGER and condition.imm == 0 else 0])
            return
        chance = UNKNOWN
        if len(block.weights):
            chance = float(block.weights[0] + 1) / float(block.weights[0] + block.weights[1] + 2)
        if_true, if_false = self.edges.entrance(block.successors[0]), self.edges.entrance(block.successors[1])
        branch(self.lowering, value.a, if_true, if_false, chance)

    def _select_return(self, block: Block, value: Value) -> None:
        builder = self.builder
        if self.machine.guard_slot != NONE:
            self._check_guard()
        identity = last_call(builder.function, block)
        if identity != NONE and self.calls.may_leave_by(
            identity, cast(Call, builder.values[identity]), value.args
        ):
            self._tail_call = identity
            self.calls.tail_call(cast(Call, builder.values[identity]))
        else:
            self.calls.leave(value.args)
        builder.finish_block(machine.LEAVES)

    def _check_guard(self) -> None:
        builder = self.builder
        checking = builder.block
        if self._guard_failure == NONE:
            builder.block = self.machine.new_block()
            builder.block.cold = True
            self._guard_failure = builder.block.number
            self.calls.call_runtime(b"__stack_chk_fail")
            builder.add(JUMP)
            builder.finish_block(machine.HALTS)
            builder.block = checking
        intact = self.machine.new_block()
        self.lowering.branch_on_broken_guard(self.machine.guard_slot)
        finish_branch(builder, self._guard_failure, intact.number, 0.5)
        builder.block = intact

    def _halt(self, block: Block) -> None:
        """Code that is not known to have stopped already must not run on into whatever follows."""
        builder, count = self.builder, len(block.instructions)
        if count > 1 and builder.values[block.instructions[count - 2]].op in (op.CALL, op.TRAP):
            builder.add(JUMP)
        else:
            self.lowering.trap()
        builder.block.cold = True
        builder.finish_block(machine.HALTS)

    def _select_invoke(self, block: Block, identity: i64, call: Call) -> None:
        """Each outcome gets a block of its own, which receives its registers and passes its arguments."""
        builder, source = self.builder, self.builder.block
        pad = landing_pad_of(builder, builder.function.blocks[block.successors[1]])
        if pad is None:
            raise unsupported("an invoke that does not unwind to a landing pad")
        for result in call.results if len(call.results) else vec[i64]([identity]):
            if builder.usage.uses[result]:
                builder.result(result)
        self.calls.receive_results(self._start_outcome(source), identity, call)
        self.edges.jump(block.successors[0])

        arrival = self._start_outcome(source)
        builder.block.cold = True
        exception = vec[i64]([builder.temporary(WORD), builder.temporary(4)])
        for index in range(len(exception)):
            builder.define(arrival, exception[index], fixed(self.lowering.convention.integer_results[index]))
        self.edges.jump(block.successors[1])
        builder.block.arguments = append(append(builder.block.arguments, exception[0]), exception[1])

        builder.block = source
        source.action = self._action(block.successors[1], pad)
        self.calls.call(call)
        builder.finish_block(machine.INVOKES)

    def _start_outcome(self, source: MachineBlock) -> Instruction:
        self.builder.block = self.machine.new_block()
        source.link(self.builder.block.number, 1.0)
        arrival = self.builder.emit(NOTHING, 0)
        arrival.care = machine.CONSTRAINED
        return arrival

    def _action(self, number: i64, pad: Call) -> i64:
        if number not in self._actions:
            clauses = [self._constant(clause) for clause in pad.args]
            self._actions[number] = self._handlers().action(clauses, pad.flags & op.CLEANUP != 0)
        return self._actions[number]

    def _handlers(self) -> Handlers:
        handlers = self.machine.handlers or Handlers()
        self.machine.handlers = handlers
        return handlers

    def _constant(self, identity: i64) -> Constant:
        value = self.builder.values[identity]
        if not isinstance(value, Constant):
            raise InvalidInputError("an exception type is not a constant")
        return value

    def _select_computed_jump(self, block: Block, value: Value) -> None:
        """A block's address is that of the edge into it, which is sound while only one jump has such edges."""
        builder, source = self.builder, self.builder.block
        for target in dict.fromkeys([int(successor) for successor in block.successors]):
            source.link(self.edges.entrance(target), 1.0)
            source.labels = append(source.labels, target)
        self.lowering.jump_to_address(builder.register(value.a))
        builder.finish_block(machine.DISPATCHES)


def select_instructions(target: Target, function: Function) -> MachineFunction:
    """Select a legal function."""
    merge_computed_jumps(function)
    duplicate_returns(function)
    code = MachineFunction(function.symbol.index, target.registers, len(function.values))
    for _ in range(len(function.blocks)):
        code.new_block()
    if target.module.checks_calls:
        check_calls(target.module, function, code.output)
    code.output.prefix = function.prefix
    attributes = function.attributes.function
    code.optimize_for_size = attributes.flags & attribute.OPTIMIZE_FOR_SIZE != 0
    code.output.code.alignment = max(function.symbol.alignment, 1)
    if b"stackrealign" in attributes.strings or attributes.stack_alignment:
        code.stack_alignment = max(attributes.stack_alignment, STACK_ALIGNMENT)
    is_naked = attributes.flags & attribute.NAKED != 0
    if is_naked:
        code.registers = RegisterFile(target.registers.volatile, 0)
    _Selector(target.lowering(function, code), target.rules.dialect()).run()
    if is_naked:
        check_naked(code)
    else:
        _settle_frame_pointer(target, code, attributes.strings.get(b"frame-pointer", b"none"))
        check_frame_pointer(code, target.frame_pointer)
    return code


def _settle_frame_pointer(target: Target, code: MachineFunction, policy: bytes) -> None:
    if code.moves_stack and code.stack_alignment:
        raise unsupported("a variable-length array or dynamic alloca in a function that realigns the stack")
    if policy == b"all":
        code.frame_pointer = code.blocks[0].needs_frame = True
    elif code.moves_stack or code.stack_alignment or (code.makes_calls and policy.startswith(b"non-leaf")):
        code.frame_pointer = True
    if code.frame_pointer or policy in (b"reserved", b"non-leaf"):
        registers = code.registers
        allocatable = registers.allocatable & ~bit(target.frame_pointer)
        code.registers = RegisterFile(allocatable, registers.callee_saved, registers.half_saved)
