"""Prove that every operand reads the value that it names.

The check runs allocated code symbolically. It tracks which values each register and each stack offset holds on all
paths, through moves, spills, calls, phis and the teardown of prologue components. A value that is rematerialised is
known by the instruction that makes it.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.errors import VerificationError
from bitmill.ir.graph import Block, Edge
from bitmill.mir import opcodes
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import CALL, EPILOGUE, PROLOGUE, REMATERIALISATION, Instruction
from bitmill.mir.operands import DEFINES, EARLY, FOLDED, REMATERIALISABLE, TIED, register_of, vreg_of
from bitmill.mir.registers import REGISTER_LIMIT, WIDTH, WORD
from bitmill.mir.verify.forward import solve
from bitmill.support.bits import bit

Names = frozenset[int]
Contents = dict[int, Names]
"""The values in each place: a register, or REGISTER_LIMIT plus a stack offset."""

_NOTHING: Final[Names] = frozenset()


def verify_allocation(function: MachineFunction, frame_component: i64) -> None:
    """Check a function that has just been shrink-wrapped."""
    checker = _Checker(function, frame_component)
    initial: Contents = {}
    solve(function, initial, checker.run, checker.cross)


@final
class _Checker:
    def __init__(self, function: MachineFunction, frame_component: i64) -> None:
        self._function = function
        self._frame = frame_component
        self._constants: dict[tuple[int, ...], int] = {}  # their names are negative

    def run(self, block: Block, known: Contents) -> Contents:
        contents = dict(known)
        for instruction in self._function.code(block).instructions():
            if fault := self._step(instruction, contents):
                raise VerificationError(f"block {block.number}: {fault}")
        return contents

    def cross(self, edge: Edge, contents: Contents, known: Contents | None) -> Contents:
        function, code = self._function, self._function.code(edge.target)
        if code.phi_count:
            phis: dict[int, list[int]] = {}
            for position in range(code.phi_count):
                argument = self._name(function.argument(code, edge, position).number)
                phis.setdefault(argument, []).append(function.phi(code, position).number)
            stale = frozenset([phi for named in phis.values() for phi in named])
            contents = {place: _renamed(names, stale, phis) for place, names in contents.items()}
        if known is None:
            return {place: names for place, names in contents.items() if names}
        common = {place: names & contents.get(place, _NOTHING) for place, names in known.items()}
        return {place: names for place, names in common.items() if names}

    def _name(self, vreg: i64) -> int:
        remat = self._function.vregs[vreg].remat
        return int(vreg) if remat is None else self._constant(remat)

    def _constant(self, made: Instruction) -> int:
        key = (
            int(made.op),
            int(made.size),
            int(made.variant),
            int(made.imm),
            int(made.symbol),
            int(made.slot),
            int(made.offset),
        )
        return self._constants.setdefault(key, -1 - len(self._constants))

    def _step(self, instruction: Instruction, contents: Contents) -> str:
        op, has_operands = instruction.op, instruction.end != 0
        if instruction.kind == REMATERIALISATION:
            contents[instruction.dst] = frozenset([self._constant(instruction)])
        elif op == opcodes.MOVE:
            contents[instruction.dst] = contents.get(instruction.a, _NOTHING)
        elif op == opcodes.SWAP:
            first, second = contents.get(instruction.dst, _NOTHING), contents.get(instruction.a, _NOTHING)
            contents[instruction.dst], contents[instruction.a] = second, first
        elif op == opcodes.SPILL and not has_operands:  # a demoted value's has one
            contents[self._place_of_slot(instruction)] = contents.get(instruction.a, _NOTHING)
        elif op == opcodes.RELOAD and not has_operands:
            contents[instruction.dst] = contents.get(self._place_of_slot(instruction), _NOTHING)
        elif instruction.kind == EPILOGUE:
            for place in list(contents):
                if instruction.components & (bit(place) if place < REGISTER_LIMIT else self._frame):
                    del contents[place]
        elif instruction.kind != PROLOGUE:
            operands = self._function.operands_of(instruction)
            fault = self._check_uses(instruction, operands, contents) or _check_constraints(operands)
            self._define(instruction, operands, contents)
            return fault
        return ""

    def _place_of_slot(self, instruction: Instruction) -> int:
        return REGISTER_LIMIT + self._function.slots[instruction.slot].offset

    def _check_uses(self, instruction: Instruction, operands: vec[i64], contents: Contents) -> str:
        for operand in operands:
            if operand & DEFINES or (operand & FOLDED and operand & REMATERIALISABLE):
                continue
            place = self._place_of_slot(instruction) if operand & FOLDED else int(register_of(operand))
            held = contents.get(place, _NOTHING)
            if self._name(vreg_of(operand)) not in held:
                names = ", ".join([f"v{name}" if name >= 0 else "a constant" for name in sorted(held)])
                return f"v{vreg_of(operand)} is read from a place that holds {names or 'nothing'}"
        return ""

    def _define(self, instruction: Instruction, operands: vec[i64], contents: Contents) -> None:
        function = self._function
        if instruction.op == opcodes.SPILL:
            contents.pop(self._place_of_slot(instruction), None)
        if instruction.clobbers:
            halved = function.registers.half_saved if instruction.kind == CALL else i64(0)
            for place in [place for place in contents if place < REGISTER_LIMIT]:
                if instruction.clobbers & bit(place):
                    del contents[place]
                elif halved & bit(place):
                    contents[place] = frozenset([name for name in contents[place] if self._fits_word(name)])
        for operand in operands:
            if operand & DEFINES:
                defined = frozenset([int(vreg_of(operand))])
                if function.vregs[vreg_of(operand)].live_bit:
                    # What an earlier run of this made is out of date.
                    for place in [place for place, names in contents.items() if defined <= names]:
                        contents[place] -= defined
                contents[register_of(operand)] = defined

    def _fits_word(self, name: int) -> bool:
        return name < 0 or self._function.vregs[name].register_class & WIDTH <= WORD


def _renamed(names: Names, stale: Names, phis: dict[int, list[int]]) -> Names:
    return (names - stale).union([phi for name in names if name in phis for phi in phis[name]])


def _check_constraints(operands: vec[i64]) -> str:
    read = [register_of(use) for use in operands if not use & (DEFINES | FOLDED)]
    written: list[i64] = []
    tied = 0
    for operand in operands:
        if not operand & DEFINES:
            continue
        register = register_of(operand)
        if register in written or (operand & EARLY and not operand & TIED and register in read):
            return f"v{vreg_of(operand)} overwrites another operand"
        if operand & TIED:
            if register != register_of(operands[tied]):
                return f"v{vreg_of(operand)} is not in the register that it is tied to"
            tied += 1
        written.append(register)
    return ""
