"""Walk a function once, in dominator order, and hand each instruction over with its operands made final."""

from typing import final

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Block, Function
from bitmill.ir.module import Module
from bitmill.ir.types import VOID
from bitmill.ir.values import Value
from bitmill.legalise import calls, constants, control, invokes, memory, merging, parts, stack_protector
from bitmill.legalise.dispatch import Dispatcher
from bitmill.legalise.promotion import promote_allocas
from bitmill.legalise.rules import Rules
from bitmill.support.tables import NO_IDS, NONE, filled


def _is_plain(function: Function, value: Value) -> bool:
    """Whether an instruction is one of the commonest, and needs no second look."""
    code = value.op
    if code == op.LOAD:
        return value.type.legal and not value.flags & op.ATOMIC
    if code == op.STORE:
        return function.values[value.b].type.legal and not value.flags & op.ATOMIC
    return code == op.BRANCH or code == op.JUMP


@final
class Legaliser:
    """Legalises the functions of one module."""

    def __init__(self, module: Module, rules: Rules) -> None:
        self._edit = Dispatcher(module, rules)
        self._no_ops = invokes.find_no_ops(module)
        self._final = NO_IDS  # for each original value, what stands for it; NONE until that is known
        self._exits = NO_IDS  # for each reachable original block, the block that now has its terminator
        self._phis = NO_IDS  # the original phis and their blocks, in pairs
        self._detours: dict[int, int] = {}  # for a block that invokes, the one added on its normal edge
        self._built: dict[int, int] = {}  # the constants that the current block has computed
        self._has_built = False

    def run(self, function: Function) -> None:
        """Rewrite a function in place."""
        edit = self._edit
        if self._no_ops:
            invokes.drop_invokes(function, self._no_ops)
        stack_protector.plan(edit.module, function)
        promote_allocas(edit.module, function)
        edit.start(function)
        self._final = filled(NONE, len(function.values))
        self._exits = filled(NONE, len(function.blocks))
        self._phis = NO_IDS
        self._detours.clear()
        order = function.order
        function.order = vec[i64](capacity=len(order))
        calls.enter(edit, self._final)
        for index in order:
            self._walk(function, index)
        for position in range(0, len(self._phis), 2):
            self._complete_phi(function, self._phis[position], self._phis[position + 1])
        if len(edit.slots):
            entry = function.blocks[0]
            entry.instructions = extend(edit.slots[:], entry.instructions)
        if edit.lifetimes_mislead:
            memory.drop_lifetimes(edit)
        edit.finish()

    def _walk(self, function: Function, index: i64) -> None:
        edit = self._edit
        instructions = edit.open_block(index)
        if self._has_built:
            self._forget_built()
        last: i64 = NONE
        store: Value | None = None
        merges = False
        for id in instructions:
            value = function.values[id]
            last = id
            if value.op == op.PHI:
                self._final[id] = self._start_phi(id, value, index)
                continue
            if value.a != NONE:
                value.a = self._resolve(value.a)
            if value.b != NONE:
                value.b = self._resolve(value.b)
            if value.c != NONE:
                value.c = self._resolve(value.c)
            if len(value.args) and value.op != op.LANDING_PAD:
                for position in range(len(value.args)):
                    value.args[position] = self._resolve(value.args[position])
            self._final[id] = edit.keep(id) if _is_plain(function, value) else edit.lower(id, value)
            if value.op == op.STORE:
                merges = merges or (store is not None and merging.may_merge_stores(edit, store, value))
                store = value
            elif value.op == op.OR:
                merges = merges or merging.may_merge_loads(edit, value)
        self._exits[index] = edit.block
        edit.close_block()
        if merges:
            merging.merge_accesses(edit)
        if self._final[last] != last and function.values[last].op == op.INVOKE:
            self._detour(function, last)

    def _forget_built(self) -> None:
        self._built.clear()
        self._has_built = False

    def _resolve(self, id: i64) -> i64:
        known = self._final[id]
        return known if known != NONE else self._resolve_constant(id)

    def _resolve_constant(self, id: i64) -> i64:
        """Legalise a constant at its first use. One that needs instructions is computed again in each block."""
        edit = self._edit
        constant = edit.value(id)
        if constant.op <= op.LAST_CONSTANT and constants.is_legal(edit, constant):
            self._final[id] = id
            return id
        if not isinstance(constant, Constant):
            raise InvalidInputError("an instruction does not dominate its use")
        if id in self._built:
            return self._built[id]
        placed = edit.placed()
        block = edit.block
        result = constants.lower(edit, constant)
        if edit.placed() == placed and edit.block == block:
            self._final[id] = result
        else:
            self._built[id] = result
            self._has_built = True
        return result

    def _detour(self, function: Function, invoke: i64) -> None:
        """Move the code that rebuilds an invoke's result into a new block on the normal edge."""
        edit = self._edit
        head = function.blocks[edit.block]
        instructions = head.instructions
        end = len(instructions)
        while instructions[end - 1] != invoke:
            end -= 1
        if end == len(instructions):
            return
        detour = Block()
        detour.instructions = append(instructions[end:], edit.add(Value(op.JUMP, VOID)))
        detour.successors = head.successors[:1]
        head.instructions = instructions[:end]
        head.successors[0] = self._detours[edit.block] = len(function.blocks)
        function.order = append(function.order, len(function.blocks))
        function.blocks = append(function.blocks, detour)

    def _start_phi(self, id: i64, phi: Value, block: i64) -> i64:
        edit = self._edit
        self._phis = append(append(self._phis, id), block)
        if phi.type.legal:
            return edit.keep(id)
        return parts.assemble(edit, phi.type, control.new_phis(edit, phi.type))

    def _complete_phi(self, function: Function, id: i64, block: i64) -> None:
        """Make a phi's inputs final, now that all are known."""
        edit = self._edit
        phi = function.values[id]
        pieces = None if phi.type.legal else parts.flatten(edit, self._final[id])
        for position in range(len(phi.args)):
            source = self._exits[phi.numbers[position]]
            if source == NONE:
                continue
            if self._detours and source in self._detours:
                detour = self._detours[source]
                source = i64(detour) if function.blocks[detour].successors[0] == block else source
            operand = phi.args[position]
            known = self._final[operand]
            if pieces is not None:
                control.add_inputs(edit, pieces, self._inputs(operand, source), source)
            else:
                if known == NONE and not constants.is_legal(edit, function.values[operand]):
                    known = self._inputs(operand, source)[0]
                phi.args[position] = operand if known == NONE else known
                phi.numbers[position] = source

    def _inputs(self, operand: i64, source: i64) -> list[i64]:
        """Return the legal parts of a phi's input. Any code for them goes at the end of its source block."""
        edit = self._edit
        self._forget_built()
        edit.block = source
        inputs = parts.flatten(edit, self._resolve(operand))
        if edit.block != source:
            raise unsupported("a phi of a constant expression that divides integers of more than 128 bits")
        if edit.placed():
            for id in edit.take():
                edit.insert_last(source, id)
        return inputs
