"""Merge instructions of one block that different IR instructions gave rise to.

    add q, p, #8; ldr x, [p]    =>    ldr x, [q], #8          sub d, a, b; cmp a, b    =>    subs d, a, b

This runs before allocation. Each merger ends the life of an old value where its successor is made, so a
loop's pointer or counter stays in one register.
"""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.machine import (
    ASSEMBLY,
    BASE,
    DEFINES,
    DST,
    PLAIN,
    TIED,
    A,
    B,
    Instruction,
    variable_of,
)
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import AArch64Builder
from bitmill.targets.aarch64.immediates import sum_immediate
from bitmill.targets.aarch64.registers import ZR
from bitmill.targets.aarch64.writer import UNSCALED_BITS, fits_pair

_FARTHEST_RESULT: Final = 8  # instructions before a comparison
_FARTHEST_ACCESS: Final = 32  # on either side of a step


def combine(builder: AArch64Builder, code: vec[Instruction]) -> None:
    """Merge what can be merged. Instructions that become needless turn into NOTHING."""
    quiet_from: i64 = 0  # since when nothing has set or read the flags
    for position in range(len(code)):
        instruction = code[position]
        op = instruction.op
        if op & a64.COMPARES:
            _share_flags(builder, code, max(quiet_from, position - _FARTHEST_RESULT), position)
            quiet_from = position + 1
        elif op == a64.ADD_CONSTANT:
            if instruction.condition == a64.STEPS_AFTER:
                instruction.condition = 0
                _step_with_access(builder, code, position)
        elif instruction.care != PLAIN or op & a64.SETS_FLAGS or op == ASSEMBLY or _is_loop(op):
            quiet_from = position + 1


def _is_loop(op: i64) -> bool:
    return a64.UPDATE_LOOP <= op <= a64.GROW_STACK


def _share_flags(builder: AArch64Builder, code: vec[Instruction], first: i64, end: i64) -> None:
    comparison = code[end]
    left, for_zero = builder.operand(comparison, A), comparison.condition == a64.ONLY_FOR_ZERO
    comparison.condition = 0
    for position in range(first, end):
        other = code[position]
        if other.size != comparison.size:
            continue
        if for_zero and builder.operand(other, DST) == left:
            is_shared = _set_flags_too(other)
        else:
            is_shared = _computes(other, comparison) and builder.operand(other, A) == left
            is_shared = (
                is_shared
                and builder.operand(other, B) == builder.operand(comparison, B)
                and _set_flags_too(other)
            )
        if is_shared:
            builder.drop(comparison)
            return


def _set_flags_too(instruction: Instruction) -> bool:
    op, fields = instruction.op, instruction.imm
    if op == a64.ADD_CONSTANT:
        op, fields = a64.SUBS_IMMEDIATE if fields < 0 else a64.ADDS_IMMEDIATE, sum_immediate(abs(fields))
    elif op == a64.ADD or op == a64.SUB:
        op = a64.ADDS if op == a64.ADD else a64.SUBS
    elif op == a64.AND or op == a64.AND_IMMEDIATE:
        op = a64.ANDS if op == a64.AND else a64.ANDS_IMMEDIATE
    else:
        return False
    if fields == NONE:
        return False
    instruction.op = op & ~a64.COMPARES | a64.SETS_FLAGS
    instruction.imm = fields
    return True


def _computes(instruction: Instruction, comparison: Instruction) -> bool:
    """Whether an instruction keeps what a comparison would discard, given the same registers."""
    op, fields = comparison.op, comparison.imm & ~ZR
    if instruction.op == a64.ADD_CONSTANT:
        form = a64.SUBS_IMMEDIATE if instruction.imm < 0 else a64.ADDS_IMMEDIATE
        return op == form and sum_immediate(abs(instruction.imm)) == fields
    is_same = (op == a64.SUBS and instruction.op == a64.SUB) or (op == a64.ADDS and instruction.op == a64.ADD)
    return is_same and instruction.imm == fields


def _reads(builder: AArch64Builder, instruction: Instruction, variable: i64) -> i64:
    """Count an instruction's uses of a virtual register."""
    total: i64 = 0
    for index in range(instruction.first, instruction.end):
        operand = builder.machine.operands[index]
        if variable_of(operand) == variable and not operand & DEFINES:
            total += 1
    return total


def _step_with_access(builder: AArch64Builder, code: vec[Instruction], at: i64) -> None:
    step = code[at]
    old, new = builder.operand(step, A), builder.operand(step, DST)
    last_of_old: i64 = NONE
    first_of_new = len(code)
    for position in range(max(at - _FARTHEST_ACCESS, 0), min(at + _FARTHEST_ACCESS, len(code))):
        if position != at and _reads(builder, code[position], old):
            last_of_old = position
        if position < first_of_new and _reads(builder, code[position], new):
            first_of_new = position
    if (
        last_of_old != NONE
        and last_of_old < first_of_new
        and _may_step(builder, code[last_of_old], old, step.imm)
    ):
        access = code[last_of_old]
        if access.offset == 0 or access.offset == step.imm:
            _absorb(builder, access, step, a64.STEPS_BEFORE if access.offset else a64.STEPS_AFTER)
            return
    if last_of_old < first_of_new < len(code):
        access = code[first_of_new]
        if access.offset == 0 and _may_step(builder, access, new, step.imm):
            _absorb(builder, access, step, a64.STEPS_BEFORE)


def _may_step(builder: AArch64Builder, access: Instruction, base: i64, amount: i64) -> bool:
    if (
        access.op & (a64.ACCESS | a64.NON_TEMPORAL) != a64.ACCESS
        or access.condition != a64.UNORDERED
        or access.imm
    ):
        return False
    if builder.operand(access, BASE) != base or _reads(builder, access, base) > 1:
        return False
    return fits_pair(amount, access.size) if access.op & a64.PAIR else fits_signed(amount, UNSCALED_BITS)


def _absorb(builder: AArch64Builder, access: Instruction, step: Instruction, when: i64) -> None:
    first, end = access.first + 1, access.end  # the base comes first
    access.first = access.end = 0
    access.condition = when
    access.offset = step.imm
    builder.use(access, builder.operand(step, A), BASE)
    builder.inherit(access, first, end, 0)
    builder.define(access, builder.operand(step, DST), TIED)
    builder.inherit(access, first, end, DEFINES)
    builder.drop(step)
