"""Select loads and stores, and merge neighbours into pairs.

Selection goes backwards, so an access can look at those that follow it. Registers are still virtual, and
only memory stands in the way: a pair of loads goes where the first was, and a pair of stores where the
second was.
"""

from typing import Final, cast

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.machine import BANK, BASE, DST, INDEX, NOTHING, ROLE, A, B, Instruction, variable_of
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.builder import kind_of
from bitmill.codegen.select.operand import Operand
from bitmill.codegen.select.usage import has_effect
from bitmill.errors import UnsupportedError
from bitmill.ir import opcodes as op
from bitmill.ir.types import X86_FP80
from bitmill.ir.values import Constant, Value
from bitmill.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.operands import address
from bitmill.targets.aarch64.select_atomic import select_ordered_access
from bitmill.targets.aarch64.writer import fits_pair

_FARTHEST_PARTNER: Final = 8  # accesses
_PREFETCH_FOR_STORE: Final = 16
_PREFETCH_POLICIES: Final = bytes([1, 4, 2, 0])  # by locality: streaming, and kept in cache 3, 2 and 1


def load_opcode(kind: i64) -> i64:
    """Return the instruction that loads a kind of virtual register."""
    return a64.LOAD_VECTOR if kind & BANK else a64.LOAD


def store_opcode(kind: i64) -> i64:
    """Return the instruction that stores a kind of virtual register."""
    return a64.STORE_VECTOR if kind & BANK else a64.STORE


def _attach(builder: AArch64Builder, instruction: Instruction, place: Operand) -> None:
    instruction.slot = place.slot
    instruction.symbol = place.symbol
    instruction.offset = place.offset
    if place.base != NONE:
        builder.use(instruction, place.base, BASE)
    if place.index != NONE:
        instruction.shift = place.shift
        instruction.imm = place.modifier
        builder.use(instruction, place.index, INDEX)


def load(builder: AArch64Builder, opcode: i64, size: i64, result: i64, place: Operand) -> Instruction:
    """Emit a load."""
    instruction = builder.emit(opcode, size)
    _attach(builder, instruction, place)
    builder.define(instruction, result, DST)
    return instruction


def store(builder: AArch64Builder, variable: i64, size: i64, place: Operand) -> Instruction:
    """Emit a store of a virtual register, or of ZERO."""
    instruction = builder.emit(
        a64.STORE if variable == ZERO else store_opcode(builder.machine.kinds[variable]), size
    )
    _attach(builder, instruction, place)
    if variable != ZERO:
        builder.use(instruction, variable, A)
    return instruction


def select_load(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a LOAD."""
    if value.type is X86_FP80:
        raise UnsupportedError("the type x86_fp80")
    if value.flags & op.ACQUIRE:
        select_ordered_access(builder, identity, value)
        return
    size, opcode = value.type.size, load_opcode(kind_of(value.type))
    if builder.signed_loads:
        opcode = builder.signed_loads.get(identity, opcode)
    instruction = load(builder, opcode, size, builder.result(identity), address(builder, value.a, size))
    if has_effect(value):
        instruction.condition = a64.ORDERED
    else:
        _pair(builder, instruction, builder.epoch)


def select_store(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a STORE."""
    stored = builder.values[value.b]
    size = stored.type.size
    if stored.type is X86_FP80:
        raise UnsupportedError("the type x86_fp80")
    if value.flags & op.RELEASE:
        select_ordered_access(builder, identity, value)
        return
    if stored.op == op.UNDEFINED and not value.flags & op.VOLATILE:
        return
    if stored.op == op.BITS and size <= 8:
        bits: i64 = int.from_bytes(cast(Constant, stored).data, "little", signed=True)
        variable = builder.integer(bits, max(size, 4)) if bits else ZERO
    else:
        variable = builder.register_or_zero(value.b)
    instruction = store(builder, variable, size, address(builder, value.a, size))
    if value.flags & (op.VOLATILE | op.ATOMIC):
        instruction.condition = a64.ORDERED
    else:
        _pair(builder, instruction, builder.epoch + 1)


def _operand(builder: AArch64Builder, access: Instruction, role: i64) -> i64:
    """Return the virtual register that an access has in a role, or NONE."""
    for index in range(access.first, access.end):
        if builder.machine.operands[index] & ROLE == role:
            return variable_of(builder.machine.operands[index])
    return NONE


def _object(builder: AArch64Builder, access: Instruction) -> i64:
    """Return a number that accesses at constant offsets from one address share, or NONE."""
    if access.slot != NONE:
        return ~(access.slot + 1)
    return NONE if access.imm or access.symbol != NONE else _operand(builder, access, BASE)


def _pair(builder: AArch64Builder, access: Instruction, epoch_after: i64) -> None:
    """Merge a plain access with a later one if there is a partner, and record it for earlier ones."""
    if builder.later_epoch != epoch_after:  # something else with an effect comes between
        builder.later_accesses = vec[Instruction]()
    builder.later_epoch = builder.epoch
    later = builder.later_accesses
    own = _object(builder, access) if access.size >= 4 and len(later) else NONE
    position = len(later)
    while own != NONE and position > max(len(later) - _FARTHEST_PARTNER, 0):
        position -= 1
        other = later[position]
        theirs = _object(builder, other)
        if theirs == own and other.op == access.op and other.size == access.size:
            lower = min(access.offset, other.offset)
            if abs(other.offset - access.offset) == access.size and (
                own < 0 or fits_pair(lower, access.size)
            ):
                if _is_clear(builder, other if access.op & a64.LOADS else access, position + 1):
                    _merge(builder, access, other)
                break
    builder.later_accesses = append(later, access)


def _is_clear(builder: AArch64Builder, moved: Instruction, first: i64) -> bool:
    """Whether an access may pass the later ones from `first` on."""
    own = _object(builder, moved)
    for position in range(first, len(builder.later_accesses)):
        other = builder.later_accesses[position]
        if other.op == NOTHING or (other.op & a64.LOADS and moved.op & a64.LOADS):
            continue
        theirs = _object(builder, other)
        if theirs != own:
            if theirs >= NONE or own >= NONE:
                return False
        elif -moved.size < moved.offset - other.offset < other.size * (2 if other.op & a64.PAIR else 1):
            return False
    return True


def _merge(builder: AArch64Builder, first: Instruction, second: Instruction) -> None:
    loads = first.op & a64.LOADS != 0
    lower, upper = (first, second) if first.offset < second.offset else (second, first)
    base = _operand(builder, first, BASE)
    low, high = _operand(builder, lower, DST if loads else A), _operand(builder, upper, DST if loads else A)
    pair, dropped = (first, second) if loads else (second, first)
    pair.op |= a64.PAIR
    pair.offset = lower.offset
    pair.first = pair.end = dropped.first = dropped.end = 0
    dropped.op, dropped.slot = NOTHING, NONE
    if base != NONE:
        builder.use(pair, base, BASE)
    if loads:
        builder.define(pair, low, DST)
        builder.define(pair, high, B)
        return
    if low != NONE:
        builder.use(pair, low, A)
    if high != NONE:
        builder.use(pair, high, B)


def load_piece(builder: AArch64Builder, pointer: i64, size: i64, offset: i64) -> i64:
    """Return up to 16 bytes of the memory at an offset from a pointer."""
    kind: i64 = VECTOR_BANK | size if size > 8 else 8
    result = builder.temporary(kind)
    load(builder, load_opcode(kind), size, result, address(builder, pointer, size, offset))
    return result


def select_prefetch(builder: AArch64Builder, value: Value) -> None:
    """Select a PREFETCH."""
    place = address(builder, value.a, 8)
    policy: i64 = _PREFETCH_POLICIES[value.imm & 3]
    instruction = builder.emit(a64.PREFETCH | policy | (_PREFETCH_FOR_STORE if value.aux else 0), 8)
    instruction.condition = a64.ORDERED
    instruction.dst = 0
    _attach(builder, instruction, place)
