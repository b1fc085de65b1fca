"""Merge neighbouring loads, or stores, into pairs, and neighbouring stores of constants into wider ones.

Selection goes backwards, so an access can look at those that follow it. Registers are still virtual, and
only memory stands in the way: merged loads go where the first was, and merged stores where the second was.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.mir.instruction import Instruction
from bitmill.mir.opcodes import NOTHING
from bitmill.mir.operands import BASE, DST, A, B
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import fits_pair, halves_unlike, low_bits
from bitmill.targets.aarch64.registers import ARGUMENT_REGISTERS
from bitmill.targets.aarch64.select.builder import AArch64Builder

_FARTHEST_PARTNER: Final = 10  # accesses


def merge_neighbours(builder: AArch64Builder, access: Instruction, epoch_after: i64) -> None:
    """Merge a plain access with a later one if there is a partner, and record it for earlier ones."""
    accesses = builder.later_accesses
    if builder.later_epoch != epoch_after or builder.epoch == NONE or builder.function.is_unoptimised:
        # Something else with an effect comes between.
        accesses.clear()
    builder.later_epoch = builder.epoch
    position = accesses.size
    accesses.push(access.number)
    if position and access.variant == 0 and (access.size >= 4 or access.op == a64.STORE):
        while position != NONE:
            position = _merge(builder, position)


def _later(builder: AArch64Builder, position: i64) -> Instruction:
    return builder.machine.instructions[builder.later_accesses.items[position]]


def _object(builder: AArch64Builder, access: Instruction) -> i64:
    """Return a number that accesses at constant offsets from one address share, or NONE. A slot's is lower."""
    if access.slot != NONE:
        return NONE - 1 - access.slot
    return i64(NONE) if access.variant or access.symbol != NONE else builder.vreg_in(access, BASE)


def _merge(builder: AArch64Builder, own: i64) -> i64:
    """Return the position of the wider store that results, which may merge again, or else NONE."""
    partner = _find_partner(builder, own)
    if partner == NONE:
        return NONE
    early, late = max(own, partner), min(own, partner)
    first, second = _later(builder, early), _later(builder, late)
    if not _may_pass(builder, second if first.op & a64.LOADS else first, late + 1, early):
        return NONE
    if first.op == a64.STORE and first.size < 8 and _widen(builder, first, second):
        return late
    if first.size >= 4 and (first.slot != NONE or fits_pair(min(first.offset, second.offset), first.size)):
        _pair(builder, first, second)
    return NONE


def _find_partner(builder: AArch64Builder, own: i64) -> i64:
    access, position = _later(builder, own), builder.later_accesses.size
    numbers, instructions = builder.later_accesses.items, builder.machine.instructions
    above, below = access.offset + access.size, access.offset - access.size
    while position > max(own - _FARTHEST_PARTNER, 0):
        position -= 1
        offset = instructions[numbers[position]].offset
        if (offset == above or offset == below) and _are_alike(
            builder, access, instructions[numbers[position]]
        ):
            return position
    return NONE


def _are_alike(builder: AArch64Builder, access: Instruction, other: Instruction) -> bool:
    if other.op != access.op or other.size != access.size:
        return False
    place = _object(builder, access)
    return place != NONE and _object(builder, other) == place


def _may_pass(builder: AArch64Builder, moved: Instruction, first: i64, end: i64) -> bool:
    """Whether an access is independent of a stretch of the later ones."""
    own = _object(builder, moved)
    for position in range(first, end):
        other = _later(builder, position)
        if other.op == NOTHING or (other.op & a64.LOADS and moved.op & a64.LOADS):
            continue
        theirs = _object(builder, other)
        if theirs != own:
            if not _are_apart(builder, min(own, theirs), max(own, theirs)):
                return False
        elif -moved.size < moved.offset - other.offset < other.size << (1 if other.op & a64.PAIR else 0):
            return False
    return True


def _are_apart(builder: AArch64Builder, lower: i64, higher: i64) -> bool:
    """A slot overlaps no other, nor anything that a parameter points to, since the parameter is older."""
    if lower >= NONE or higher == NONE:
        return False
    if higher < NONE:
        return True
    parameters = builder.function.parameters
    for position in range(min(len(parameters), ARGUMENT_REGISTERS)):
        if builder.values[parameters[position]].vreg == higher:
            return True
    return False


def _stored_bits(builder: AArch64Builder, store: Instruction) -> i64:
    """Return the constant that a store of up to four bytes writes, without its sign, or NONE."""
    vreg = builder.vreg_in(store, A)
    if vreg == NONE:
        return 0
    remat = builder.machine.vregs[vreg].remat
    if remat is None or remat.op != a64.CONSTANT:
        return NONE
    return remat.imm & low_bits(8 * store.size)


def _widen(builder: AArch64Builder, first: Instruction, second: Instruction) -> bool:
    lower, upper = (first, second) if first.offset < second.offset else (second, first)
    low, high, width = _stored_bits(builder, lower), _stored_bits(builder, upper), 8 * first.size
    if low == NONE or high == NONE:
        return False
    sign: i64 = 1 << (width - 1)
    bits = ((high ^ sign) - sign) << width | low
    if first.size < 4:
        bits &= low_bits(2 * width)
    elif min(halves_unlike(bits, 8, 0), halves_unlike(bits, 8, 0xFFFF)) > 2:
        return False
    _restart(builder, second, first)
    second.size *= 2
    if bits:
        builder.use(second, builder.integer(bits, max(second.size, 4)), A)
    return True


def _pair(builder: AArch64Builder, first: Instruction, second: Instruction) -> None:
    lower, upper = (first, second) if first.offset < second.offset else (second, first)
    if first.op & a64.LOADS:
        low, high = builder.vreg_in(lower, DST), builder.vreg_in(upper, DST)
        _restart(builder, first, second)
        first.op |= a64.PAIR
        builder.define(first, low, DST)
        builder.define(first, high, B)
        return
    low, high = builder.vreg_in(lower, A), builder.vreg_in(upper, A)
    _restart(builder, second, first)
    second.op |= a64.PAIR
    if low != NONE:
        builder.use(second, low, A)
    if high != NONE:
        builder.use(second, high, B)


def _restart(builder: AArch64Builder, kept: Instruction, dropped: Instruction) -> None:
    """Leave one of two accesses, at the lower address, with no operand but its base."""
    base = builder.vreg_in(kept, BASE)
    kept.offset = min(kept.offset, dropped.offset)
    kept.first = kept.end = 0
    builder.drop(dropped)
    if base != NONE:
        builder.use(kept, base, BASE)
