"""Give every operand a register, in one forward walk over the blocks."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.allocate.choice import Chooser
from bitmill.codegen.allocate.homes import Homes
from bitmill.codegen.allocate.merges import Merger
from bitmill.codegen.allocate.state import NO_CODE, Snapshots, State
from bitmill.codegen.allocate.survey import Survey
from bitmill.codegen.machine import (
    BANK,
    CALL,
    COMMUTES,
    CONSTRAINED,
    DEFINES,
    DIES,
    EARLY,
    FIXED,
    FOLDED,
    FOLDS,
    NEAR,
    PAUSES,
    PLAIN,
    REBUILT,
    REGISTER_FIELD,
    REGISTER_SHIFT,
    ROLE,
    TIED,
    WIDTH,
    Instruction,
    MachineBlock,
    MachineFunction,
    register_of,
    variable_of,
)
from bitmill.codegen.registers import REGISTER_LIMIT, in_bank
from bitmill.support.bits import bit, count, lowest
from bitmill.support.tables import NONE, filled

_LIKELY: Final = 0.7


@final
@mypyc_attr(acyclic=True)
class Walk:
    """The walk. It leaves the state at both ends of each block for `edges` to reconcile."""

    def __init__(self, function: MachineFunction, survey: Survey, homes: Homes) -> None:
        self.function = function
        self.survey = survey
        self.homes = homes
        self.state = State(function)
        self.entries = Snapshots(len(function.blocks))
        self.exits = Snapshots(len(function.blocks))
        self.live = filled(NONE, len(function.kinds))
        self._chooser = Chooser(self.state, survey, homes)
        self._merger = Merger(self._chooser, self.exits, self.live)
        self._call: i64 = 0
        # What crosses the current call: by register, the dirty ones, and those that must first be moved.
        self._carried = filled(NONE, REGISTER_LIMIT)
        self._carried_dirty: i64 = 0
        self._arriving: i64 = 0

    def run(self) -> None:
        """Walk the function."""
        for number in self.function.order:
            self._visit_block(self.function.blocks[number])

    def stamp_live(self, block: i64) -> i64:
        """Stamp a block's live variables in `live`, and count them."""
        first, items, live = self.survey.live_in.first, self.survey.live_in.items, self.live
        for entry in range(first[block], first[block + 1]):
            live[items[entry]] = block
        return first[block + 1] - first[block]

    def _visit_block(self, block: MachineBlock) -> None:
        state = self.state
        self._enter(block)
        state.block_code = block.instructions
        state.position = 0
        self._call = self.survey.end_call[block.number]
        for instruction in block.instructions:
            if instruction.care == PLAIN:
                if instruction.end:
                    self._visit(instruction, 0)
            elif instruction.care == CONSTRAINED:
                self._visit(instruction, self._clear_the_way(instruction))
            else:
                self._visit_call(instruction)
                block.needs_frame = block.needs_frame or instruction.care == CALL
            if len(state.code):
                state.emit(instruction)
            state.position += 1
            if state.position == 1 and len(block.successors) > 1 and len(block.instructions) > 1:
                self._go_home_early(block)
        if len(state.code):
            block.instructions = state.code
            state.code = NO_CODE
        block.used_registers = state.touched
        state.save(self.exits, block.number)

    def _enter(self, block: MachineBlock) -> None:
        state, chooser, number = self.state, self._chooser, block.number
        live_count = self.stamp_live(number)
        chooser.cheap = self.function.registers.volatile | self.homes.paid[number]
        chooser.contested = self.survey.contested[number] | self.function.shunned_registers
        if self.function.predecessor_count(number) > 1:
            self._merger.enter(block)
            state.save(self.entries, number)
        elif number:
            predecessor = self.function.sources[self.function.first_edge[number]]
            if predecessor == self.function.order[block.rank - 1]:
                state.keep_only(self.live, number)
            else:
                state.restore(self.exits, predecessor, self.live, number)
            state.release(state.rebuilt & ~chooser.cheap)
        if block.loop != NONE:
            chooser.contested |= self._merger.contested[block.loop]
        state.frequency = block.frequency
        state.touched = block.live_registers = state.occupied
        if count(state.dirty) < live_count:  # some variable relies on its slot
            block.needs_frame = True

    def _go_home_early(self, block: MachineBlock) -> None:
        """Where homes are paid for just above a fork, move into them once, and not in every branch."""
        state, homes, number = self.state, self.homes, block.number
        fresh = homes.paid[number] & ~state.occupied
        if number:
            fresh &= ~homes.paid[block.dominator]
        if not fresh or self.survey.first_call[number] != self.survey.end_call[number]:
            return
        registers = state.occupied & ~state.rebuilt
        while registers:
            source = lowest(registers)
            registers &= registers - 1
            variable = state.holder[source]
            home = homes.home[variable]
            if home != NONE and fresh & bit(home) and homes.crossed[variable] >= _LIKELY * block.frequency:
                state.relocate(source, home)
                fresh &= ~bit(home)

    def _assign(self, instruction: Instruction, index: i64, register: i64) -> None:
        operand = self.function.operands[index]
        self.function.operands[index] = operand & ~REGISTER_FIELD | register << REGISTER_SHIFT
        instruction.assign(operand & ROLE, register)

    def _visit(self, instruction: Instruction, reserved: i64) -> None:
        """Place an instruction's operands. Those that are not fixed stay out of `reserved`."""
        state, function = self.state, self.function
        index = instruction.first
        if index < instruction.end and function.operands[index] & COMMUTES:
            self._commute(instruction)
        read: i64 = 0
        dying: i64 = 0
        missing = False
        while index < instruction.end and not function.operands[index] & DEFINES:
            operand = function.operands[index]
            register = state.place[variable_of(operand)]
            if operand & FIXED:
                instruction.assign(operand & ROLE, register_of(operand))
            elif register == NONE:
                missing = True
            else:
                self._assign(instruction, index, register)
            if register != NONE:
                read |= bit(register)
                if operand & DIES:
                    dying |= bit(register)
            index += 1
        if missing:
            before = state.occupied
            dying |= self._load_missing(instruction, index, read | reserved)
            read = self._registers_read(instruction, index) | read & before
        state.release(dying)
        if index < instruction.end:
            self._define(instruction, index, read, reserved)

    def _commute(self, instruction: Instruction) -> None:
        """Put first the operand whose register the result can take, and second one that is in memory."""
        operands, place = self.function.operands, self.state.place
        first, second = operands[instruction.first], operands[instruction.first + 1]
        first_place, second_place = place[variable_of(first)], place[variable_of(second)]
        if second_place == NONE or not second & DIES:
            return
        result = variable_of(operands[instruction.end - 1])
        wanted = self._chooser.favourite(result, bit(second_place)) != NONE
        if first_place == NONE or not first & DIES or (wanted and self._chooser.usual[result] != first_place):
            fixed_part: i64 = ROLE | COMMUTES | FOLDS
            operands[instruction.first] = second & ~fixed_part | first & fixed_part
            operands[instruction.first + 1] = first & ~fixed_part | second & fixed_part

    def _load_missing(self, instruction: Instruction, end: i64, locked: i64) -> i64:
        """Bring in the uses that are in no register. Return those of their registers that are free after."""
        state, function = self.state, self.function
        dying: i64 = 0
        for index in range(instruction.first, end):
            operand = function.operands[index]
            variable = variable_of(operand)
            if operand & FIXED:
                continue
            register = state.place[variable]
            if register == NONE:
                if operand & FOLDS and self._fold(instruction, index, locked):
                    continue
                register = self._chooser.choose(variable, locked)
                state.load(variable, register)
                state.bind(variable, register, False)
                locked |= bit(register)
                overwritten = end < instruction.end and function.operands[end] & TIED
                if index == instruction.first and overwritten and operand & PAUSES:
                    dying |= bit(register)
            self._assign(instruction, index, register)
        # A variable that is read twice may die at a fixed or folded use, and have been loaded for the other.
        for index in range(instruction.first, end):
            operand = function.operands[index]
            if operand & DIES and state.place[variable_of(operand)] != NONE:
                dying |= bit(state.place[variable_of(operand)])
        return dying

    def _fold(self, instruction: Instruction, index: i64, locked: i64) -> bool:
        state = self.state
        operand = self.function.operands[index]
        variable = variable_of(operand)
        kind = state.kinds[variable]
        if instruction.size > kind & WIDTH:
            return False
        free = in_bank(self._chooser.cheap, kind & BANK) & ~state.occupied & ~locked
        if free and not operand & DIES:
            home = self.homes.home[variable]
            if not operand & PAUSES or (home != NONE and free & bit(home)):
                return False
        recipe = self.function.recipes[variable]
        if recipe is None:
            instruction.slot = state.slot_of(variable)
        elif recipe.is_load:
            instruction.take_address(recipe.instruction)
        else:
            return False
        self.function.operands[index] = operand | FOLDED
        return True

    def _registers_read(self, instruction: Instruction, end: i64) -> i64:
        registers: i64 = 0
        for index in range(instruction.first, end):
            if not self.function.operands[index] & FOLDED:
                registers |= bit(register_of(self.function.operands[index]))
        return registers

    def _define(self, instruction: Instruction, first: i64, read: i64, reserved: i64) -> None:
        state, function, chooser = self.state, self.function, self._chooser
        written: i64 = 0
        unused: i64 = 0
        tied = instruction.first
        for index in range(first, instruction.end):
            operand = function.operands[index]
            variable = variable_of(operand)
            if operand & FIXED:
                register = register_of(operand)
            elif operand & TIED:
                register = self._tie(instruction, tied, variable, read | reserved | written, written)
                tied += 1
            elif operand & EARLY:
                register = chooser.choose(variable, read | reserved | written)
            else:
                near = register_of(function.operands[instruction.first]) if operand & NEAR else i64(NONE)
                register = chooser.choose(variable, reserved | written, near)
            self._assign(instruction, index, register)
            state.bind(variable, register, True)
            written |= bit(register)
            if operand & DIES:
                unused |= bit(register)
            elif chooser.usual[variable] == NONE and self.survey.definitions[variable] > 1:
                chooser.usual[variable] = register
        state.release(unused)

    def _tie(self, instruction: Instruction, use: i64, variable: i64, barred: i64, written: i64) -> i64:
        """Return a register that holds a use and may be overwritten."""
        operand = self.function.operands[use]
        source = register_of(operand)
        if not (self.state.occupied | written) & bit(source) and not self._is_shared(instruction, use):
            return source
        register = self._chooser.choose(variable, barred)
        self.state.move(variable_of(operand), register, source)
        self._assign(instruction, use, register)
        return register

    def _is_shared(self, instruction: Instruction, use: i64) -> bool:
        """Whether a sequence of instructions, which may read late, has the use's register twice."""
        if instruction.care == PLAIN:
            return False
        operands = self.function.operands
        for index in range(instruction.first, instruction.end):
            is_other_use = index != use and not operands[index] & DEFINES
            if is_other_use and variable_of(operands[index]) == variable_of(operands[use]):
                return True
        return False

    def _clear_the_way(self, instruction: Instruction) -> i64:
        """Empty the registers that an instruction demands, fill its fixed uses, and return the demands."""
        state, operands = self.state, self.function.operands
        destroyed = instruction.clobbers
        reserved = destroyed
        filled_already: i64 = 0
        dying: i64 = 0
        flexible: i64 = 0
        for index in range(instruction.first, instruction.end):
            operand = operands[index]
            place = i64(NONE) if operand & DEFINES else state.place[variable_of(operand)]
            if operand & FIXED:
                reserved |= bit(register_of(operand))
                if operand & DEFINES:
                    destroyed |= bit(register_of(operand))
                elif place == register_of(operand):
                    filled_already |= bit(place)
            elif place != NONE:
                flexible |= bit(place)
            if place != NONE and operand & (DIES | REBUILT):
                dying |= bit(place)
        may_stay = filled_already & ~flexible & (dying | ~destroyed)
        self._vacate(reserved & state.occupied & ~may_stay, reserved)
        for index in range(instruction.first, instruction.end):
            operand = operands[index]
            if operand & (FIXED | DEFINES) == FIXED and not filled_already & bit(register_of(operand)):
                state.fetch(variable_of(operand), register_of(operand))
        state.shuffle()
        state.release(state.rebuilt & destroyed)
        state.touched |= reserved
        return reserved

    def _vacate(self, registers: i64, barred: i64) -> None:
        state = self.state
        state.release(registers & state.rebuilt)
        registers &= state.occupied
        while registers:
            source = lowest(registers)
            registers &= registers - 1
            if not in_bank(self.function.registers.allocatable, source & BANK) & ~barred:
                state.evict(source)
            else:
                state.relocate(source, self._chooser.choose(state.holder[source], barred))

    def _visit_call(self, instruction: Instruction) -> None:
        """Place the arguments and everything that lives on, in one shuffle."""
        state, operands = self.state, self.function.operands
        dying: i64 = 0
        arguments: i64 = 0
        end = instruction.first
        while end < instruction.end and not operands[end] & DEFINES:
            operand = operands[end]
            arguments |= bit(register_of(operand))
            if operand & DIES and state.place[variable_of(operand)] != NONE:
                dying |= bit(state.place[variable_of(operand)])
            end += 1
        carried: i64 = 0
        kept = self.function.registers.volatile & ~arguments  # registers that the shuffle leaves alone
        if instruction.care == CALL:
            self._call -= 1
            living = state.occupied & ~dying & ~state.rebuilt
            carried = self._plan_crossing(living, instruction.clobbers | arguments)
            kept = ~(arguments | self._arriving)
        for index in range(instruction.first, end):
            operand = operands[index]
            register = state.place[variable_of(operand)]
            if not operand & NEAR or register == NONE or not kept & bit(register):
                register = register_of(operand)
                state.fetch(variable_of(operand), register)
            self._assign(instruction, index, register)
        state.shuffle()
        state.release(state.occupied)
        while carried:
            register = lowest(carried)
            carried &= carried - 1
            state.bind(self._carried[register], register, self._carried_dirty & bit(register) != 0)
        state.touched |= instruction.clobbers
        if end < instruction.end:
            self._define(instruction, end, 0, 0)

    def _plan_crossing(self, living: i64, destroyed: i64) -> i64:
        """Store or fetch to safety each register that lives on. Return the registers that carry them."""
        state, survey = self.state, self.survey
        claimed: i64 = 0
        self._arriving = self._carried_dirty = 0
        for crossing in range(survey.first_crossing[self._call], survey.first_crossing[self._call + 1]):
            home = self.homes.granted[crossing]
            if home != NONE and not destroyed & bit(home):
                source = state.place[survey.crossing[crossing]]
                if source != NONE:
                    claimed |= self._carry(source, home)
                    living &= ~bit(source)
        spare = self._chooser.cheap & ~living
        while living:
            source = lowest(living)
            living &= living - 1
            safe = ~destroyed & ~claimed
            if state.kinds[state.holder[source]] & WIDTH > 8:
                safe &= ~self.function.registers.half_saved
            if safe & bit(source):
                claimed |= self._carry(source, source)
            elif in_bank(spare & safe, source & BANK):
                claimed |= self._carry(source, lowest(in_bank(spare & safe, source & BANK)))
            elif state.dirty & bit(source):
                state.store(source)
        return claimed

    def _carry(self, source: i64, target: i64) -> i64:
        state = self.state
        self._carried[target] = state.holder[source]
        if state.dirty & bit(source):
            self._carried_dirty |= bit(target)
        if source != target:
            self._arriving |= bit(target)
            state.fetch(state.holder[source], target)
        return bit(target)
