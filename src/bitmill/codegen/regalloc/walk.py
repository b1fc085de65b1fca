"""Give every operand a register, in one forward walk over the blocks."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.regalloc.calls import CallPlacer
from bitmill.codegen.regalloc.choice import Chooser
from bitmill.codegen.regalloc.joins import Joiner
from bitmill.codegen.regalloc.state import State
from bitmill.codegen.regalloc.uses import BlockInfo, UseScan
from bitmill.ir.graph import Block
from bitmill.mir import operands as operand_is
from bitmill.mir.function import MachineBlock
from bitmill.mir.instruction import CONSTRAINED, PLAIN, Instruction
from bitmill.mir.opcodes import BOUNDARY, COPY, GENERIC, NOTHING
from bitmill.mir.operands import DEFINES, FIXED, KILLS, ROLE, register_of, vreg_of
from bitmill.mir.registers import WIDTH, class_in, in_class
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import bit, lowest
from bitmill.support.tables import NONE

_LIKELY: Final = 0.7


@final
class Walk:
    """The walk. It leaves the state at the ends of each block for `edges` to reconcile."""

    def __init__(self, uses: UseScan) -> None:
        self.state: Final = State(uses.liveness, uses.classes)
        self._function: Final = uses.function
        self._classes: Final = uses.classes
        self._uses: Final = uses
        self._chooser: Final = Chooser(self.state)
        self._joiner: Final = Joiner(self._chooser, uses)
        self._calls: Final = CallPlacer(self._chooser)

    def run(self) -> None:
        """Walk the function."""
        self.state.reset()
        self._joiner.reset()
        for block in self._function.graph.order:
            self._visit_block(block, self._function.code(block), self._uses.blocks[block.rank])

    def _visit_block(self, block: Block, code: MachineBlock, info: BlockInfo) -> None:
        state, operands = self.state, self._function.operands.items
        self._enter(block, code, info)
        first = instruction = code.boundary.next
        while instruction.op != BOUNDARY:
            state.cursor = instruction
            if instruction.kind == PLAIN:
                if instruction.end:
                    self._visit(instruction, operands, 0)
            elif instruction.kind == CONSTRAINED:
                self._visit(instruction, operands, self._clear_the_way(instruction, operands))
            else:
                self._define(instruction, operands, self._calls.place(instruction, operands), 0, 0)
            if instruction.op & GENERIC and _is_silent(instruction):
                self._function.silent.push(instruction.number)
            if instruction is first and block.successor_count > 1 and instruction is not code.terminator:
                instruction = state.cursor = instruction.next
                self._move_to_callee_saved(block, info)
            else:
                instruction = instruction.next
        code.used_registers = state.touched
        if block.successor_count > 1 or (block.successor_count and not self._falls_into_next(block)):
            state.save(info.exit)

    def _falls_into_next(self, block: Block) -> bool:
        target = block.first_edge.target
        return target.rank == block.rank + 1 and not is_join(target, self._function.code(target))

    def _enter(self, block: Block, code: MachineBlock, info: BlockInfo) -> None:
        state, chooser, registers = self.state, self._chooser, self._function.registers
        self._uses.liveness.sets.load(block.rank, False)
        chooser.cheap = registers.volatile | info.paid
        chooser.demanded = info.demanded | registers.avoided
        if is_join(block, code):
            self._joiner.enter(block, code)
            state.save(info.entry)
        elif block.rank:
            predecessor = block.only_entrance.source.rank
            if predecessor == block.rank - 1:
                state.release_dead()
            else:
                state.restore(self._uses.blocks[predecessor].exit, True)
            state.release(state.rematerialised & ~chooser.cheap)
        loop = block.loop
        if loop is not None:
            chooser.demanded |= self._joiner.demanded[loop.number]
        state.frequency = block.frequency
        state.touched = code.live_registers = state.occupied

    def _move_to_callee_saved(self, block: Block, info: BlockInfo) -> None:
        """Where registers are paid for just above a fork, move into them once, and not in every branch."""
        state = self.state
        fresh = info.paid & ~state.occupied
        if not fresh or info.call_count:
            return
        if block.rank:
            fresh &= ~self._uses.blocks[self._function.graph.blocks[block.dominator].rank].paid
        registers = state.occupied & ~state.rematerialised if fresh else i64(0)
        while registers:
            source = lowest(registers)
            registers &= registers - 1
            vreg = state.holders[source]
            target = self._classes.callee_saved(vreg)
            if (
                target != NONE
                and fresh & bit(target)
                and self._classes.of(vreg).crossed >= _LIKELY * block.frequency
            ):
                state.relocate(source, target)
                fresh &= ~bit(target)

    def _visit(self, instruction: Instruction, operands: vec[i64], reserved: i64) -> None:
        """Place an instruction's operands. Those that are not fixed stay out of `reserved`."""
        state, index = self.state, instruction.first
        if index < instruction.end and operands[index] & operand_is.COMMUTES:
            self._commute(instruction, operands)
        read: i64 = 0
        dying: i64 = 0
        missing = False
        while index < instruction.end and not operands[index] & DEFINES:
            operand = operands[index]
            register = self._function.vregs[vreg_of(operand)].register
            if operand & FIXED:
                instruction.assign(operand & ROLE, register_of(operand))
            elif register == NONE:
                missing = True
            else:
                _assign(instruction, operands, index, register)
            if register != NONE:
                read |= bit(register)
                if operand & KILLS:
                    dying |= bit(register)
            index += 1
        if missing:
            before = state.occupied
            dying |= self._load_missing(instruction, operands, index, read | reserved)
            read = _registers_read(instruction, operands, index) | read & before
        state.release(dying)
        if index < instruction.end:
            self._define(instruction, operands, index, read, reserved)

    def _commute(self, instruction: Instruction, operands: vec[i64]) -> None:
        """Put first the operand whose register the result can take, and second one that is in memory."""
        vregs = self._function.vregs
        first, second = operands[instruction.first], operands[instruction.first + 1]
        first_place, second_place = vregs[vreg_of(first)].register, vregs[vreg_of(second)].register
        if second_place == NONE or not second & KILLS:
            return
        if first_place != NONE and first & KILLS:
            result = vregs[vreg_of(operands[instruction.end - 1])]
            if self._chooser.preferred(result, bit(first_place) | bit(second_place)) != second_place:
                return
        stays: i64 = ROLE | operand_is.COMMUTES | operand_is.FOLDS
        operands[instruction.first] = second & ~stays | first & stays
        operands[instruction.first + 1] = first & ~stays | second & stays

    def _load_missing(self, instruction: Instruction, operands: vec[i64], end: i64, locked: i64) -> i64:
        """Bring in the uses that are in no register. Return those of their registers that are free after."""
        state, vregs = self.state, self._function.vregs
        dying: i64 = 0
        for index in range(instruction.first, end):
            operand = operands[index]
            vreg = vregs[vreg_of(operand)]
            if operand & FIXED:
                continue
            if vreg.register == NONE:
                if operand & operand_is.FOLDS and self._fold(instruction, operand, vreg, locked):
                    operands[index] = operand | operand_is.FOLDED
                    continue
                register = self._chooser.choose(vreg, locked)
                state.load(vreg, register)
                state.bind(vreg, register, False)
                locked |= bit(register)
                overwritten = end < instruction.end and operands[end] & operand_is.TIED
                is_spent = operand & operand_is.LAST_IN_RUN != 0 or (
                    vreg.remat is not None and not vreg.remat_loads
                )
                if index == instruction.first and overwritten and is_spent:
                    dying |= bit(register)
            _assign(instruction, operands, index, vreg.register)
        # A value that is read twice may die at a fixed or folded use, and have been loaded for the other.
        for index in range(instruction.first, end):
            register = vregs[vreg_of(operands[index])].register
            if operands[index] & KILLS and register != NONE:
                dying |= bit(register)
        return dying

    def _fold(self, instruction: Instruction, operand: i64, vreg: VirtualRegister, locked: i64) -> bool:
        """Have an instruction read a value from memory, unless that is worth loading."""
        if instruction.size > vreg.register_class & WIDTH:
            return False
        free = in_class(self._chooser.cheap, vreg.register_class) & ~self.state.occupied & ~locked
        if free and not operand & KILLS:
            register = self._classes.callee_saved(vreg)
            if not operand & operand_is.LAST_IN_RUN or (register != NONE and free & bit(register)):
                return False
        remat = vreg.remat
        if remat is None:
            instruction.slot = self._classes.spilled(vreg).slot
        elif vreg.remat_loads:
            instruction.take_address(remat)
        return remat is None or vreg.remat_loads

    def _define(
        self, instruction: Instruction, operands: vec[i64], first: i64, read: i64, reserved: i64
    ) -> None:
        state, chooser = self.state, self._chooser
        written: i64 = 0
        unused: i64 = 0
        tied = instruction.first
        for index in range(first, instruction.end):
            operand = operands[index]
            vreg = self._function.vregs[vreg_of(operand)]
            if operand & FIXED:
                register = register_of(operand)
            elif operand & operand_is.TIED:
                register = self._tie(instruction, operands, tied, vreg, read | reserved | written, written)
                tied += 1
            elif operand & operand_is.EARLY:
                register = chooser.choose(vreg, read | reserved | written)
            else:
                source = operands[instruction.first]
                if instruction.kind == PLAIN and (vreg.hint != NONE or vreg.heir != NONE):
                    chooser.make_way(vreg, read & ~state.occupied | written)
                is_hinted = operand & operand_is.HINTED != 0 and not source & operand_is.FOLDED
                register = chooser.choose(
                    vreg, reserved | written, register_of(source) if is_hinted else i64(NONE)
                )
            _assign(instruction, operands, index, register)
            state.bind(vreg, register, True)
            written |= bit(register)
            if operand & operand_is.DEAD:
                unused |= bit(register)
            elif vreg.congruence != NONE:
                own = self._classes.items[vreg.congruence]
                if own.assigned == NONE and own.definition_count > 1:
                    own.assigned = register
        if unused:
            state.release(unused)

    def _tie(
        self,
        instruction: Instruction,
        operands: vec[i64],
        use: i64,
        vreg: VirtualRegister,
        barred: i64,
        written: i64,
    ) -> i64:
        """Return a register that holds a use and may be overwritten."""
        source = register_of(operands[use])
        if not (self.state.occupied | written) & bit(source) and not _is_shared(instruction, operands, use):
            return source
        register = self._chooser.choose(vreg, barred)
        self.state.move(self._function.vregs[vreg_of(operands[use])], register, source)
        _assign(instruction, operands, use, register)
        return register

    def _clear_the_way(self, instruction: Instruction, operands: vec[i64]) -> i64:
        """Empty the registers that an instruction demands, fill its fixed uses, and return the demands."""
        state, vregs = self.state, self._function.vregs
        reserved = destroyed = instruction.clobbers
        filled_already: i64 = 0
        dying: i64 = 0
        flexible: i64 = 0
        for index in range(instruction.first, instruction.end):
            operand = operands[index]
            place = vregs[vreg_of(operand)].register
            if operand & FIXED:
                reserved |= bit(register_of(operand))
                if operand & DEFINES:
                    destroyed |= bit(register_of(operand))
                elif place == register_of(operand):
                    filled_already |= bit(place)
            elif place != NONE:
                flexible |= bit(place)
            if place != NONE and operand & (KILLS | operand_is.REMATERIALISABLE):
                dying |= bit(place)
        may_stay = filled_already & ~flexible & (dying | ~destroyed)
        self._vacate(reserved & state.occupied & ~may_stay, reserved)
        for index in range(instruction.first, instruction.end):
            operand = operands[index]
            if operand & (FIXED | DEFINES) == FIXED and not filled_already & bit(register_of(operand)):
                state.fetch(vregs[vreg_of(operand)], register_of(operand))
        state.shuffle()
        state.release(state.rematerialised & destroyed)
        state.touched |= reserved
        return reserved

    def _vacate(self, registers: i64, barred: i64) -> None:
        state = self.state
        state.release(registers & state.rematerialised)
        registers &= state.occupied
        while registers:
            source = lowest(registers)
            registers &= registers - 1
            if not in_class(self._function.registers.allocatable, class_in(source, 0)) & ~barred:
                state.evict(source)
            else:
                state.relocate(source, self._chooser.choose(state.holders[source], barred))


def is_join(block: Block, code: MachineBlock) -> bool:
    """Whether a block has a state of its own, and does not just go on in that of its predecessor."""
    return block.predecessor_count > 1 or code.phi_count > 0


def _assign(instruction: Instruction, operands: vec[i64], index: i64, register: i64) -> None:
    operand = operands[index]
    operands[index] = operand & ~operand_is.REGISTER_FIELD | register << operand_is.REGISTER_SHIFT
    instruction.assign(operand & ROLE, register)


def _is_silent(instruction: Instruction) -> bool:
    return instruction.op == NOTHING or (instruction.op == COPY and instruction.dst == instruction.a)


def _registers_read(instruction: Instruction, operands: vec[i64], end: i64) -> i64:
    registers: i64 = 0
    for index in range(instruction.first, end):
        if not operands[index] & operand_is.FOLDED:
            registers |= bit(register_of(operands[index]))
    return registers


def _is_shared(instruction: Instruction, operands: vec[i64], use: i64) -> bool:
    """Whether a sequence of instructions, which may read late, has the use's register twice."""
    if instruction.kind == PLAIN:
        return False
    for index in range(instruction.first, instruction.end):
        is_other_use = index != use and not operands[index] & DEFINES
        if is_other_use and vreg_of(operands[index]) == vreg_of(operands[use]):
            return True
    return False
