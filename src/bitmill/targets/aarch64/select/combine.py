"""Merge instructions of one block that different IR instructions gave rise to.

    add q, p, #8; ldr x, [p]    =>    ldr x, [q], #8          sub d, a, b; cmp a, b    =>    subs d, a, b

This runs before allocation. Each merger ends the life of an old value where its successor is made, so a
loop's pointer or counter stays in one register.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.mir.instruction import PLAIN, Instruction
from bitmill.mir.opcodes import BOUNDARY, COMPARES, READS_FLAGS, WRITES_FLAGS
from bitmill.mir.operands import BASE, DEFINES, DST, TIED, A, B, vreg_of
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import UNSCALED_BITS, fits_pair, sum_immediate
from bitmill.targets.aarch64.registers import ZR
from bitmill.targets.aarch64.select.builder import AArch64Builder

_FARTHEST_RESULT: Final = 8  # instructions before a comparison
_FARTHEST_ACCESS: Final = 32  # on either side of a step


def combine(builder: AArch64Builder) -> None:
    """Merge away those of a finished block's candidates that can be."""
    while builder.candidates.size:
        candidate = builder.machine.instructions[builder.candidates.pop()]
        if candidate.op & COMPARES:
            _share_flags(builder, candidate)
        else:
            _step_with_access(builder, candidate)


def _share_flags(builder: AArch64Builder, comparison: Instruction) -> None:
    for_zero = comparison.variant & a64.ONLY_FOR_ZERO != 0
    comparison.variant &= ~a64.ONLY_FOR_ZERO
    other = comparison
    for _distance in range(_FARTHEST_RESULT):
        other = other.previous
        if other.op == BOUNDARY or other.op & (READS_FLAGS | WRITES_FLAGS) or other.kind != PLAIN:
            return
        if other.size == comparison.size and not other.op & a64.ACCESS:
            is_result = for_zero and builder.vreg_in(other, DST) == builder.vreg_in(comparison, A)
            if (is_result or _computes(builder, other, comparison)) and _set_flags_too(other):
                builder.drop(comparison)
                return


def _set_flags_too(instruction: Instruction) -> bool:
    op, fields = instruction.op, instruction.variant
    if op == a64.ADD_CONSTANT:
        op, fields = (
            a64.SUBS_IMMEDIATE if instruction.imm < 0 else a64.ADDS_IMMEDIATE,
            sum_immediate(abs(instruction.imm)),
        )
    elif op == a64.ADD or op == a64.SUB:
        op = a64.ADDS if op == a64.ADD else a64.SUBS
    elif op == a64.AND or op == a64.AND_IMMEDIATE:
        op = a64.ANDS if op == a64.AND else a64.ANDS_IMMEDIATE
    else:
        return False
    if fields == NONE:
        return False
    instruction.op = op & ~COMPARES
    instruction.variant, instruction.imm = fields, 0
    return True


def _computes(builder: AArch64Builder, instruction: Instruction, comparison: Instruction) -> bool:
    """Whether an instruction keeps what a comparison would discard."""
    op, fields = comparison.op, comparison.variant & ~ZR
    if instruction.op == a64.ADD_CONSTANT:
        form = a64.SUBS_IMMEDIATE if instruction.imm < 0 else a64.ADDS_IMMEDIATE
        is_alike = op == form and sum_immediate(abs(instruction.imm)) == fields
    else:
        is_alike = (op == a64.SUBS and instruction.op == a64.SUB) or (
            op == a64.ADDS and instruction.op == a64.ADD
        )
        is_alike = is_alike and instruction.variant == fields
    if not is_alike or builder.vreg_in(instruction, A) != builder.vreg_in(comparison, A):
        return False
    return builder.vreg_in(instruction, B) == builder.vreg_in(comparison, B)


def _reads(builder: AArch64Builder, instruction: Instruction, vreg: i64) -> i64:
    """Count an instruction's uses of a virtual register."""
    total: i64 = 0
    for index in range(instruction.first, instruction.end):
        operand = builder.machine.operands.items[index]
        if vreg_of(operand) == vreg and not operand & DEFINES:
            total += 1
    return total


def _step_with_access(builder: AArch64Builder, step: Instruction) -> None:
    """Have the last reader of the old pointer make the step, or else the first reader of the new one."""
    old, new = builder.vreg_in(step, A), builder.vreg_in(step, DST)
    last_of_old = first_of_new = other = step  # until there is one
    for _distance in range(_FARTHEST_ACCESS):
        other = other.next
        if other.op == BOUNDARY:
            break
        if first_of_new is step and _reads(builder, other, new):
            first_of_new = other
        if _reads(builder, other, old):
            if first_of_new is not step:
                return
            last_of_old = other
    access = _previous_reader(builder, step, old) if last_of_old is step else last_of_old
    if (access.offset == 0 or access.offset == step.imm) and _may_step(builder, access, old, step.imm):
        _absorb(builder, access, step, a64.STEPS_BEFORE if access.offset else a64.STEPS_AFTER)
    elif first_of_new.offset == 0 and _may_step(builder, first_of_new, new, step.imm):
        _absorb(builder, first_of_new, step, a64.STEPS_BEFORE)


def _previous_reader(builder: AArch64Builder, step: Instruction, vreg: i64) -> Instruction:
    """Return the step itself if there is none nearby."""
    other = step
    for _distance in range(_FARTHEST_ACCESS):
        other = other.previous
        if other.op == BOUNDARY:
            break
        if _reads(builder, other, vreg):
            return other
    return step


def _may_step(builder: AArch64Builder, access: Instruction, base: i64, amount: i64) -> bool:
    if access.op & (a64.ACCESS | a64.NON_TEMPORAL) != a64.ACCESS or access.variant:
        return False
    if builder.vreg_in(access, BASE) != base or _reads(builder, access, base) > 1:
        return False
    return fits_pair(amount, access.size) if access.op & a64.PAIR else fits_signed(amount, UNSCALED_BITS)


def _absorb(builder: AArch64Builder, access: Instruction, step: Instruction, when: i64) -> None:
    first, end = access.first + 1, access.end  # the base comes first
    access.first = access.end = 0
    access.variant = when
    access.offset = step.imm
    builder.use(access, builder.vreg_in(step, A), BASE)
    builder.inherit(access, first, end, 0)
    builder.define(access, builder.vreg_in(step, DST), TIED)
    builder.inherit(access, first, end, DEFINES)
    builder.drop(step)
