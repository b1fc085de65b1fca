"""Emit accesses with the richest address that suits a pointer. The caller adds what is loaded or stored."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import SYMBOL_OFFSET_BITS, is_fixed_object
from bitmill.ir import opcodes as op
from bitmill.ir.module import VARIABLE
from bitmill.ir.values import Value
from bitmill.mir.instruction import Instruction
from bitmill.mir.operands import BASE, INDEX
from bitmill.support.bits import fits_signed, lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import SUM_MASK
from bitmill.targets.aarch64.select.builder import AArch64Builder
from bitmill.targets.aarch64.select.operands import scaled_index, word_extension

_LONGEST_CHAIN: Final = 4  # of offsets that fold into one address
_OFFSET_BITS: Final = 20


def access_at(builder: AArch64Builder, opcode: i64, size: i64, base: i64, offset: i64) -> Instruction:
    """Emit an access at an offset from a virtual register."""
    instruction = builder.emit(opcode, size)
    instruction.offset = offset
    builder.use(instruction, base, BASE)
    return instruction


def access_slot(builder: AArch64Builder, opcode: i64, size: i64, slot: i64, offset: i64) -> Instruction:
    """Emit an access at an offset in a slot."""
    instruction = builder.emit(opcode, size)
    instruction.slot, instruction.offset = slot, offset
    return instruction


def access(builder: AArch64Builder, opcode: i64, size: i64, id: i64, offset: i64) -> Instruction:
    """Emit an access at an offset from a pointer."""
    pointer = builder.values[id]
    links: i64 = 0
    while pointer.op == op.ADDRESS and links < _LONGEST_CHAIN and _is_foldable_offset(builder, pointer):
        offset += pointer.imm
        pointer = builder.values[pointer.a]
        links += 1
    if pointer.op == op.ADDRESS:
        if pointer.b != NONE and offset == 0 and _suits_index(builder, pointer, size):
            return _access_indexed(builder, opcode, size, pointer)
    elif is_fixed_object(pointer):
        slot = builder.slot(pointer.id)
        if size > pointer.imm and offset & (size - 1) == 0:  # pairs and far offsets need the alignment
            builder.machine.slots[slot].align = max(builder.machine.slots[slot].align, size)
        return access_slot(builder, opcode, size, slot, offset)
    elif pointer.op == op.SYMBOL and builder.is_near_symbol(pointer):
        return _access_symbol(builder, opcode, size, pointer, offset)
    return access_at(builder, opcode, size, builder.register(pointer.id), offset)


def _is_foldable_offset(builder: AArch64Builder, address: Value) -> bool:
    if address.b != NONE or not fits_signed(address.imm, _OFFSET_BITS):
        return False
    return builder.is_foldable_address(address) or is_fixed_object(builder.values[address.a])


def _access_symbol(
    builder: AArch64Builder, opcode: i64, size: i64, pointer: Value, offset: i64
) -> Instruction:
    """An access scales the low bits of a symbol's address, so they must be a multiple of its size."""
    symbol, total = builder.module.globals[pointer.aux], pointer.imm + offset
    is_aligned = symbol.kind == VARIABLE and symbol.alignment >= size and total & (size - 1) == 0
    if 0 <= total <= SUM_MASK and (
        not is_aligned or builder.fields.has_many(builder.function, builder.block, pointer.aux)
    ):
        return access_at(builder, opcode, size, builder.symbol_address(pointer.aux, 0), total)
    if not is_aligned or not fits_signed(total, SYMBOL_OFFSET_BITS):
        return access_at(builder, opcode, size, builder.register(pointer.id), offset)
    page = builder.page(pointer.aux, total & -symbol.alignment if symbol.alignment <= SUM_MASK else total)
    instruction = access_at(builder, opcode, size, page, total)
    instruction.symbol = pointer.aux
    return instruction


def _suits_index(builder: AArch64Builder, address: Value, size: i64) -> bool:
    scale = scaled_index(builder, address)[1]
    if address.address_uses != address.uses or (scale != 1 and scale != size):
        return False
    return address.imm == 0 or (
        is_fixed_object(builder.values[address.a]) and fits_signed(address.imm, _OFFSET_BITS)
    )


def _access_indexed(builder: AArch64Builder, opcode: i64, size: i64, address: Value) -> Instruction:
    base = (
        builder.slot_address(builder.slot(address.a), address.imm)
        if address.imm
        else builder.register(address.a)
    )
    index, scale = scaled_index(builder, address)
    extension = word_extension(builder, index)
    vreg = builder.register(index if extension == NONE else builder.values[index].a)
    instruction = access_at(builder, opcode, size, base, 0)
    instruction.shift = lowest(scale)
    instruction.variant = i64(a64.UXTX) if extension == NONE else extension
    builder.use(instruction, vreg, INDEX)
    return instruction
