"""Choose which values are in which registers where paths join.

At a plain join the hottest path so far sets the state, and colder ones adapt to it. At a loop header the loop's
own needs do: what it uses is loaded before it, and what it would evict is evicted before it. A phi arrives
wherever its argument is.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.regalloc.choice import Chooser
from bitmill.codegen.regalloc.uses import Snapshot, UseScan, is_dead_phi
from bitmill.ir.graph import Block, Edge, Loop
from bitmill.mir.function import MachineBlock
from bitmill.mir.instruction import CALL
from bitmill.mir.opcodes import BOUNDARY, NOTHING
from bitmill.mir.operands import FIXED, KILLS, REMATERIALISABLE, vreg_of
from bitmill.mir.registers import INTEGER_CLASS, VECTOR_CLASS, in_class
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import bit, count, highest, lowest
from bitmill.support.ranking import Ranking
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled

_TALLEST_NEST: Final = 8  # loops round taller nests are treated as plain joins, which keeps the work linear
_LOOKAHEAD: Final = 16  # instructions
_MOSTLY: Final = 0.75  # of the paths into a join
_SAVES_STORES: Final = 0.4  # the same, for a value that those paths would otherwise store
_WARM: Final = 0.2  # a block's frequency against its loop's header, from which its pressure counts
_FEWEST_CARRIED: Final = 4
# Of a use of what the loop changes: in memory, its store and load delay the next round.
_CARRIED_COST: Final = 2.0
_UNSAVED_COST: Final = 1.5  # of evicting a value before a loop, if that takes a store
_CALL_COST: Final = 1.5  # a reload after a call costs more than a use, which can often read memory itself
# A constant that a call destroys is often made twice: for a use, and for the header.
_CONSTANT_CALL_COST: Final = 4.0


@final
@mypyc_attr(acyclic=True)
class _Candidate:
    """A value that may be worth a register at the join."""

    def __init__(self, vreg: VirtualRegister) -> None:
        self.vreg = vreg
        self.presence = 0.0  # how often it arrives in a register
        self.absences: i64 = 0  # on how many edges it does not
        self.weight = 0.0  # how often it is used soon
        self.arrives_in: i64 = NONE  # on the hottest edge
        self.registers: i64 = 0  # on all of them
        self.is_dirty = False


@final
class Joiner:
    """Sets the walk's state at the start of blocks with several predecessors, or with phis."""

    def __init__(self, chooser: Chooser, uses: UseScan) -> None:
        self.demanded = NO_IDS  # by loop: the registers that instructions in it demand
        self._function: Final = uses.function
        self._classes: Final = uses.classes
        self._uses: Final = uses
        self._chooser: Final = chooser
        self._state: Final = chooser.state
        self._candidates = vec[_Candidate]()
        self._count: i64 = 0
        self._earlier: i64 = 0  # a value's `candidate` counts on from those of the earlier joins
        self._kept: Final = Stack()
        self._ranking: Final = Ranking()
        self._edges: i64 = 0  # that the walk has passed
        self._inflow = 0.0  # their frequency
        self._loop_calls = False  # the block heads a loop that does

    def reset(self) -> None:
        """Start on another function."""
        self._earlier = self._count = 0
        self.demanded = refilled(self.demanded, 0, self._function.graph.loop_count)

    def enter(self, block: Block, code: MachineBlock) -> None:
        """Set the state for a block whose live set is loaded."""
        self._earlier += self._count
        self._count = 0
        self._kept.clear()
        self._loop_calls = False
        self._state.release(self._state.occupied)
        hottest, loop = self._count_edges(block), block.loop
        if loop is None or loop.header != block.number:
            self._gather(block, code, hottest, self._seat_agreed(block, hottest))
            if self._count:
                self._select_for_join(block, code)
                self._seat(False, 0)
            return
        self._gather(block, code, hottest, 0)
        self._prepare_header(code)
        if loop.height < _TALLEST_NEST:
            self._select_for_loop(block, loop)
        else:
            self._select_for_join(block, code)
        self._seat(True, self.demanded[loop.number])

    def _candidate(self, vreg: VirtualRegister) -> _Candidate:
        if vreg.candidate >= self._earlier:
            return self._candidates[vreg.candidate - self._earlier]
        if self._count == len(self._candidates):
            self._candidates = append(self._candidates, _Candidate(vreg))
        candidate = self._candidates[self._count]
        vreg.candidate = self._earlier + self._count
        self._count += 1
        candidate.vreg = vreg
        candidate.presence = candidate.weight = 0.0
        candidate.absences, candidate.arrives_in, candidate.registers = self._edges, NONE, 0
        candidate.is_dirty = False
        return candidate

    def _count_edges(self, block: Block) -> Edge:
        """Count the edges that the walk has already passed, and return the hottest."""
        hottest = edge = block.first_in
        highest = -1.0
        self._edges, self._inflow = 0, 0.0
        while edge is not None:
            if edge.source.rank < block.rank:
                self._edges += 1
                self._inflow += edge.frequency
                if edge.frequency >= highest:
                    hottest, highest = edge, edge.frequency
            edge = edge.next_in
        assert hottest is not None
        return hottest

    def _seat_agreed(self, block: Block, hottest: Edge) -> i64:
        """Most values arrive in the same register on all edges, and need no choice. Return those registers."""
        state, model = self._state, self._uses.blocks[hottest.source.rank].exit
        agreed, dirty = model.occupied & self._chooser.cheap, model.dirty
        edge = block.first_in
        while edge is not None and agreed:
            if edge.source.rank < block.rank and edge is not hottest:
                snapshot = self._uses.blocks[edge.source.rank].exit
                agreed &= state.alike(model, snapshot)
                dirty |= snapshot.dirty
            edge = edge.next_in
        registers, entry = model.occupied if agreed else i64(0), model.first
        while registers:
            register = registers & -registers
            registers ^= register
            if agreed & register:
                vreg = self._function.vregs[state.recorded[entry]]
                if model.rematerialised & register or self._uses.liveness.is_live(vreg):
                    state.bind(vreg, lowest(register), dirty & register != 0)
                    self._note_seat(vreg, False)
            entry += 1
        return agreed

    def _gather(self, block: Block, code: MachineBlock, hottest: Edge, agreed: i64) -> None:
        """Note what else arrives on those edges."""
        edge = block.first_in
        while edge is not None:
            if edge.source.rank < block.rank:
                snapshot = self._uses.blocks[edge.source.rank].exit
                if code.phi_count or snapshot.occupied & ~agreed:
                    self._gather_values(edge, snapshot, edge is hottest, agreed)
                for position in range(code.phi_count):
                    self._gather_phi(edge, snapshot, code, position, edge is hottest)
            edge = edge.next_in

    def _gather_values(self, edge: Edge, snapshot: Snapshot, is_hottest: bool, agreed: i64) -> None:
        vregs, recorded = self._function.vregs, self._state.recorded.items
        registers, entry = snapshot.occupied, snapshot.first
        while registers:
            register = lowest(registers)
            registers &= registers - 1
            vreg = vregs[recorded[entry]]
            entry += 1
            vreg.seen_on, vreg.seen_in = edge.number, register
            if agreed & bit(register):
                continue
            if self._uses.liveness.is_live(vreg) or snapshot.rematerialised & bit(register):
                self._note_arrival(vreg, edge, register, snapshot.dirty & bit(register) != 0, is_hottest)

    def _gather_phi(
        self, edge: Edge, snapshot: Snapshot, code: MachineBlock, position: i64, is_hottest: bool
    ) -> None:
        """An argument of another class must be copied anyway, and that is cheapest into a register."""
        phi, argument = self._function.phi(code, position), self._function.argument(code, edge, position)
        if is_dead_phi(phi):
            return
        is_copy = argument.congruence != phi.congruence
        if argument.seen_on == edge.number and argument.remat is None:
            register = argument.seen_in
            self._note_arrival(
                phi, edge, register, is_copy or snapshot.dirty & bit(register) != 0, is_hottest
            )
        elif is_copy:
            self._note_arrival(phi, edge, NONE, True, is_hottest)

    def _note_arrival(
        self, vreg: VirtualRegister, edge: Edge, register: i64, dirty: bool, is_hottest: bool
    ) -> None:
        candidate = self._candidate(vreg)
        candidate.presence += edge.frequency
        candidate.absences -= 1
        candidate.is_dirty |= dirty
        if register != NONE:
            candidate.registers |= bit(register)
        if is_hottest:
            candidate.arrives_in = register

    def _select_for_join(self, block: Block, code: MachineBlock) -> None:
        calls = self._weigh_opening(code)
        for number in range(self._count):
            candidate = self._candidates[number]
            if candidate.vreg.remat is not None:
                is_there = candidate.arrives_in != NONE
                keep = is_there and (candidate.absences == 0 or self._is_carried_constant(block, candidate))
            elif candidate.absences == 0 or candidate.weight > 0.0:
                keep = True
            elif self._cheap_callee_saved(candidate.vreg) != NONE:
                keep = candidate.presence >= 0.5 * self._inflow
            else:
                share = _SAVES_STORES if candidate.is_dirty else _MOSTLY
                keep = not calls and candidate.presence >= share * self._inflow
            if keep:
                self._kept.push(number)

    def _is_carried_constant(self, block: Block, candidate: _Candidate) -> bool:
        is_carried = block.loop is not None and candidate.vreg.hint == candidate.arrives_in
        return is_carried and candidate.presence >= 0.5 * self._inflow

    def _weigh_opening(self, code: MachineBlock) -> bool:
        """Weigh the candidates that a block reads at once. Return whether it then calls."""
        operands, vregs = self._function.operands.items, self._function.vregs
        instruction = code.boundary.next
        for _ in range(_LOOKAHEAD):
            for index in range(instruction.first, instruction.end):
                number = vregs[vreg_of(operands[index])].candidate - self._earlier
                if number >= 0 and (instruction.kind != CALL or operands[index] & KILLS):
                    self._candidates[number].weight = 1.0
            if instruction.kind == CALL or instruction.op == BOUNDARY:
                break
            instruction = instruction.next
        return instruction.kind == CALL

    def _prepare_header(self, code: MachineBlock) -> None:
        """Let each phi stand for its class in the loop, which will define it again."""
        for position in range(code.phi_count):
            phi = self._function.phi(code, position)
            if not is_dead_phi(phi):
                self._classes.items[phi.congruence].phi = phi.number
                self._candidate(phi).is_dirty = True

    def _select_for_loop(self, header: Block, loop: Loop) -> None:
        infos, order = self._uses.blocks, self._function.graph.order
        calls = 0.0
        integers: i64 = 0
        vectors: i64 = 0
        for rank in range(loop.first, loop.end):
            block, info = order[rank], infos[rank]
            self._weigh_uses(block, header.rank)
            if info.call_count:
                calls += block.frequency * float(info.call_count)
            if block.frequency >= _WARM * header.frequency:
                integers, vectors = max(integers, info.integer_pressure), max(vectors, info.vector_pressure)
                self.demanded[loop.number] |= info.demanded
        self._loop_calls = calls > 0.0
        # What is not live on entry is the loop's own temporaries, which need room too.
        integers = self._room(INTEGER_CLASS, integers - infos[header.rank].live_integers)
        vectors = self._room(VECTOR_CLASS, vectors - infos[header.rank].live_vectors)
        ranking = self._ranking
        ranking.clear()
        for number in range(self._count):
            worth = self._worth(self._candidates[number], calls)
            if worth > 0.0:
                ranking.add(number, worth)
        ranking.sort()
        for place in range(ranking.size):
            if self._candidates[ranking.item(place)].vreg.register_class & VECTOR_CLASS:
                vectors -= 1
                fits = vectors >= 0
            else:
                integers -= 1
                fits = integers >= 0
            if fits:
                self._kept.push(ranking.item(place))

    def _room(self, register_class: i64, temporaries: i64) -> i64:
        return max(count(in_class(self._chooser.cheap, register_class)) - temporaries, _FEWEST_CARRIED)

    def _weigh_uses(self, block: Block, header: i64) -> None:
        operands, vregs = self._function.operands.items, self._function.vregs
        instruction = self._function.code(block).boundary.next
        while instruction.op != BOUNDARY:
            for index in range(instruction.first, instruction.end):
                operand = operands[index]
                vreg = vregs[vreg_of(operand)]
                if vreg.rank >= header:
                    phi = self._classes.items[vreg.congruence].phi if vreg.congruence != NONE else i64(NONE)
                    if phi != NONE and vregs[phi].rank == header:
                        self._candidate(vregs[phi]).weight += _CARRIED_COST * block.frequency
                elif (
                    self._uses.liveness.is_live(vreg)
                    or operand & (REMATERIALISABLE | FIXED) == REMATERIALISABLE
                ):
                    self._candidate(vreg).weight += block.frequency
            instruction = instruction.next

    def _worth(self, candidate: _Candidate, calls: float) -> float:
        """Estimate what keeping a value in a register round the loop saves."""
        remat = candidate.vreg.remat
        if remat is not None:
            return (
                0.0
                if remat.op == NOTHING
                else 0.5 * (candidate.weight - _CONSTANT_CALL_COST * calls - self._inflow)
            )
        entering = -0.5 if candidate.presence == 0.0 else _UNSAVED_COST if candidate.is_dirty else 0.5
        worth = candidate.weight + entering * self._inflow
        return worth if self._cheap_callee_saved(candidate.vreg) != NONE else worth - _CALL_COST * calls

    def _cheap_callee_saved(self, vreg: VirtualRegister) -> i64:
        register = self._classes.callee_saved(vreg)
        return register if register != NONE and self._chooser.cheap & bit(register) else i64(NONE)

    def _seat(self, heads_loop: bool, demanded: i64) -> None:
        """Give each kept value its callee-saved register, else the one that it arrives in, else any."""
        chooser, kept = self._chooser, self._kept
        for index in range(kept.size):
            candidate = self._candidates[kept[index]]
            register = self._cheap_callee_saved(candidate.vreg)
            if register != NONE and (
                heads_loop or candidate.registers & bit(register) or not candidate.registers
            ):
                self._try_seat(candidate, register)
        for index in range(kept.size):
            candidate = self._candidates[kept[index]]
            register = candidate.arrives_in if heads_loop else _best_arrival(candidate)
            if register != NONE and chooser.cheap & ~demanded & bit(register):
                self._try_seat(candidate, register)
        chooser.demanded |= demanded
        for index in range(kept.size):
            candidate = self._candidates[kept[index]]
            vreg = candidate.vreg
            if vreg.register == NONE:
                self._seat_anywhere(candidate, demanded)
            self._note_seat(vreg, heads_loop)

    def _note_seat(self, vreg: VirtualRegister, heads_loop: bool) -> None:
        """Have other paths put the value in the same register."""
        if vreg.congruence != NONE:
            self._classes.items[vreg.congruence].assigned = vreg.register
        elif heads_loop or vreg.remat is None:
            vreg.hint = vreg.register

    def _seat_anywhere(self, candidate: _Candidate, demanded: i64) -> None:
        chooser = self._chooser
        free = in_class(chooser.cheap, candidate.vreg.register_class) & ~self._state.occupied
        register = chooser.preferred(candidate.vreg, free & ~demanded)
        if register == NONE and candidate.vreg.remat is not None and self._loop_calls:
            # The last registers carry no arguments, and the very last outlast calls.
            register = highest(free & ~demanded & self._function.registers.callee_saved or free & ~demanded)
        if register == NONE:
            register = (
                chooser.any_of(free & candidate.registers & ~demanded or free)
                if free
                else candidate.arrives_in
            )
        if register != NONE:
            self._try_seat(candidate, register)

    def _try_seat(self, candidate: _Candidate, register: i64) -> None:
        if candidate.vreg.register == NONE and not self._state.occupied & bit(register):
            self._state.bind(candidate.vreg, register, candidate.is_dirty)


def _best_arrival(candidate: _Candidate) -> i64:
    """A phi that its block at once passes on in some register is best received there, if any edge has it there."""
    hint = candidate.vreg.hint
    is_passed_on = candidate.weight > 0.0 and hint != NONE and candidate.vreg.definition == NONE
    return hint if is_passed_on and candidate.registers & bit(hint) else candidate.arrives_in
