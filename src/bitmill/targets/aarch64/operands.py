"""Match the operands that instructions shift and extend for nothing, and the addresses of accesses."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import SYMBOL_OFFSET_BITS, is_fixed_object
from bitmill.codegen.select.operand import Operand
from bitmill.codegen.select.patterns import inverse_of, is_integer
from bitmill.ir import opcodes as op
from bitmill.ir.module import VARIABLE
from bitmill.ir.values import Value
from bitmill.support.bits import exponent_of, fits_signed, lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.immediates import SUM_MASK

_LONGEST_EXTENDED_SHIFT: Final = 4
_LONGEST_CHAIN: Final = 4  # of offsets that fold into one address
_OFFSET_BITS: Final = 20


def is_absorbable(builder: AArch64Builder, identity: i64) -> bool:
    """Whether to redo a cheap value inside its user: that must not keep its input live across blocks."""
    return builder.usage.block[identity] == builder.source_block or builder.usage.uses[identity] == 1


def extension_of(builder: AArch64Builder, identity: i64) -> i64:
    """Return UXTB or the like if a value extends its operand `a`, and doing so apart costs an instruction."""
    value = builder.values[identity]
    if value.op == op.AND:
        mask = builder.values[value.b]
        if mask.op != op.INTEGER or not (mask.imm == 0xFF or mask.imm == 0xFFFF or mask.imm == a64.WORD_BITS):
            return NONE
        return (
            lowest(lowest(mask.imm + 1) >> 3) << a64.EXTENSION_SHIFT
            if is_absorbable(builder, identity)
            else i64(NONE)
        )
    if value.op != op.SEXT and value.op != op.ZEXT:
        return NONE
    source = builder.values[value.a].type
    is_free = builder.is_lone_load(value.a) if value.op == op.SEXT else builder.is_zero_extended(value.a)
    if is_free or source.bits == 1 or not is_absorbable(builder, identity):
        return NONE
    return lowest(source.size) << a64.EXTENSION_SHIFT | (a64.SIGNED if value.op == op.SEXT else 0)


def shift_of(builder: AArch64Builder, identity: i64) -> i64:
    """Return the fields for a value that shifts or rotates its operand `a` by a constant, or NONE."""
    value = builder.values[identity]
    code = value.op
    if not (op.SHL <= code <= op.ASHR or code == op.ROTATE_LEFT or code == op.ROTATE_RIGHT):
        return NONE
    count, bits = builder.values[value.b], value.type.bits
    if count.op != op.INTEGER or not builder.is_private(identity):
        return NONE
    amount = ((-count.imm if code == op.ROTATE_LEFT else count.imm) & (bits - 1)) << a64.IMMEDIATE_SHIFT
    if code == op.SHL:
        return a64.LSL | amount
    if code == op.LSHR:
        return a64.LSR | amount if bits >= 32 or builder.is_zero_extended(value.a) else i64(NONE)
    if bits < 32:
        return NONE
    return (a64.ASR if code == op.ASHR else a64.ROR) | amount


def is_rich_summand(builder: AArch64Builder, identity: i64) -> bool:
    """Whether a sum absorbs an instruction by having this value second."""
    shift = shift_of(builder, identity)
    return (shift != NONE and shift < a64.ROR) or extension_of(builder, identity) != NONE


def summand(builder: AArch64Builder, identity: i64, may_extend: bool = True) -> Operand:
    """Return the second operand of a sum, a difference or a comparison."""
    shift = shift_of(builder, identity)
    if shift == NONE or shift >= a64.ROR:
        return _shifted_left(builder, identity, 0, may_extend)
    source = builder.values[identity].a
    if shift < a64.LSR:
        return _shifted_left(builder, source, shift >> a64.IMMEDIATE_SHIFT, may_extend)
    return _modified(builder.register(source), shift)


def _shifted_left(builder: AArch64Builder, identity: i64, amount: i64, may_extend: bool) -> Operand:
    extension = (
        extension_of(builder, identity) if may_extend and amount <= _LONGEST_EXTENDED_SHIFT else i64(NONE)
    )
    if extension == NONE:
        return _modified(builder.register(identity), amount << a64.IMMEDIATE_SHIFT)
    variable = builder.register(builder.values[identity].a)
    return _modified(variable, a64.EXTENDED | extension | amount << a64.IMMEDIATE_SHIFT)


def _modified(variable: i64, modifier: i64) -> Operand:
    operand = Operand(variable)
    operand.modifier = modifier
    return operand


def is_rich_mask(builder: AArch64Builder, identity: i64) -> bool:
    """Whether a logical instruction absorbs another by having this value second."""
    return shift_of(builder, identity) != NONE or inverse_of(builder, identity) != NONE


def mask_operand(builder: AArch64Builder, identity: i64) -> Operand:
    """Return the second operand of a logical instruction."""
    modifier: i64 = 0
    if inverse_of(builder, identity) != NONE:
        identity, modifier = builder.values[identity].a, a64.INVERTED
    shift = shift_of(builder, identity)
    if shift != NONE:
        identity, modifier = builder.values[identity].a, modifier | shift
    return _modified(builder.register(identity), modifier)


def word_extension(builder: AArch64Builder, identity: i64) -> i64:
    """Return UXTW or SXTW if a value is such an extension that is worth absorbing, else NONE."""
    extension = extension_of(builder, identity)
    return extension if extension == a64.UXTW or extension == a64.SXTW else i64(NONE)


def _scaled_index(builder: AArch64Builder, address: Value) -> tuple[i64, i64]:
    """Return an ADDRESS's index and scale, with any shift of the index moved into the scale."""
    index = builder.values[address.b]
    if index.op == op.SHL and index.type.size == 8 and address.aux == 1 and is_absorbable(builder, address.b):
        count = builder.values[index.b]
        if count.op == op.INTEGER and count.imm < 32:
            return index.a, 1 << count.imm
    return address.b, address.aux


def add_index(builder: AArch64Builder, result: i64, base: i64, address: Value) -> i64:
    """Emit the sum of a virtual register and an ADDRESS's scaled index."""
    index, scale = _scaled_index(builder, address)
    opcode, value = a64.ADD, builder.values[index]
    if value.op == op.SUB and is_integer(builder, value.a, 0) and builder.is_private(index):
        opcode, index = a64.SUB, value.b
    exponent = exponent_of(scale)
    if exponent != NONE:
        operand = summand(builder, index) if exponent == 0 else _shifted_left(builder, index, exponent, True)
        return builder.compute(opcode, 8, result, base, operand.variable, operand.modifier)
    fields = a64.SUBTRACTS_PRODUCT if opcode == a64.SUB else 0
    extension = word_extension(builder, index) if fits_signed(scale, 32) else i64(NONE)
    zeros = lowest(scale)
    if extension == NONE and scale > 0 and exponent_of((scale >> zeros) - 1) != NONE:  # 24 is (2 + 1) * 8
        variable, amount = builder.register(index), exponent_of((scale >> zeros) - 1) << a64.IMMEDIATE_SHIFT
        odd = builder.compute(a64.ADD, 8, builder.temporary(8), variable, variable, amount)
        return builder.compute(opcode, 8, result, base, odd, zeros << a64.IMMEDIATE_SHIFT)
    if extension == NONE:
        return builder.compute(
            a64.MADD, 8, result, builder.register(index), builder.integer(scale, 8), fields, base
        )
    opcode = a64.SMADDL if extension == a64.SXTW else a64.UMADDL
    variable = builder.register(builder.values[index].a)
    return builder.compute(opcode, 8, result, variable, builder.integer(scale, 4), fields, base)


def address(builder: AArch64Builder, identity: i64, size: i64, offset: i64 = 0) -> Operand:
    """Return the memory at an offset from a pointer, for an access of `size` bytes."""
    place = Operand()
    place.offset = offset
    value = builder.values[identity]
    for _ in range(_LONGEST_CHAIN):
        if value.op != op.ADDRESS or value.b != NONE or not fits_signed(value.imm, _OFFSET_BITS):
            break
        if not (is_fixed_object(builder.values[value.a]) or builder.is_foldable_address(identity, value)):
            break
        place.offset += value.imm
        identity = value.a
        value = builder.values[identity]
    if value.op == op.ADDRESS and value.b != NONE:
        _index_into(builder, place, identity, size)
    elif is_fixed_object(value):
        place.slot = builder.slot(identity)
    elif not (builder.is_near_symbol(value) and _reach_symbol(builder, place, value, size)):
        place.base = builder.register(identity)
    return place


def _reach_symbol(builder: AArch64Builder, place: Operand, value: Value, size: i64) -> bool:
    """An access scales the low bits of a symbol's address, so they must be a multiple of its size."""
    symbol, offset = builder.module.globals[value.aux], value.imm + place.offset
    is_aligned = symbol.kind == VARIABLE and symbol.alignment >= size and offset & (size - 1) == 0
    if 0 <= offset <= SUM_MASK and (not is_aligned or builder.has_many_fields_accessed(value.aux)):
        place.base = builder.whole_symbol(value.aux)
    elif is_aligned and fits_signed(offset, SYMBOL_OFFSET_BITS):
        place.symbol = value.aux
        place.base = builder.page(
            value.aux, offset & -symbol.alignment if symbol.alignment <= SUM_MASK else offset
        )
    else:
        return False
    place.offset = offset
    return True


def _index_into(builder: AArch64Builder, place: Operand, identity: i64, size: i64) -> None:
    value, usage = builder.values[identity], builder.usage
    index, scale = _scaled_index(builder, value)
    in_frame = is_fixed_object(builder.values[value.a]) and fits_signed(value.imm, _OFFSET_BITS)
    is_only_address = usage.address_uses[identity] == usage.uses[identity]
    if not is_only_address or (scale != 1 and scale != size) or place.offset or (value.imm and not in_frame):
        place.base = builder.register(identity)
    else:
        place.base = (
            builder.slot_address(builder.slot(value.a), value.imm) if value.imm else builder.register(value.a)
        )
        place.shift = 0 if scale == 1 else 1
        extension = word_extension(builder, index)
        place.index = builder.register(index if extension == NONE else builder.values[index].a)
        place.modifier = i64(a64.UXTX) if extension == NONE else extension


def negate(builder: AArch64Builder, size: i64, result: i64, identity: i64) -> i64:
    """Emit the negative of a value."""
    operand = summand(builder, identity, False)
    return builder.compute(a64.SUB, size, result, ZERO, operand.variable, operand.modifier)
