"""Select `x86_fp80` operations.

Such a value lives in a vector register, as plain bits, and visits the x87 stack only for the length
of one expression. That keeps a second kind of register file out of the allocator.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import OWN_CONSTANTS
from bitmill.codegen.select.builder import class_of
from bitmill.codegen.select.operand import Operand
from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, FLOAT, I16, I32, X86_FP80, Type
from bitmill.ir.values import Value
from bitmill.mir.registers import VECTOR_CLASS, WIDTH
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import load_opcode, store_opcode
from bitmill.targets.x86_64.select.builder import X86Builder

_OPERATIONS: Final = {
    op.FADD: x86.FADDP,
    op.FSUB: x86.FSUBP,
    op.FMUL: x86.FMULP,
    op.FDIV: x86.FDIVP,
    op.FNEG: x86.FCHS,
    op.FABS: x86.FABS,
    op.SQRT: x86.FSQRT,
}
_DEEPEST: Final = 6  # of the eight x87 registers
_ROUND_TO_ZERO: Final = 0xC00  # in the control word
# Offsets in the scratch slot.
_OLD_CONTROL: Final = 16
_NEW_CONTROL: Final = 20


def select_extended(builder: X86Builder, value: Value) -> None:
    """Select arithmetic or a conversion."""
    _compute(builder, value, 0)
    if value.op != op.FPTOSI:
        pop(builder, builder.result(value), value.type)
        return
    scratch = builder.scratch_slot()
    builder.effect(x86.FNSTCW, 2, NONE, builder.in_slot(scratch, _OLD_CONTROL))
    control = builder.unary(x86.ZERO_EXTEND, 2, builder.temporary(4), builder.in_slot(scratch, _OLD_CONTROL))
    control = builder.modify_by(x86.OR, 4, builder.temporary(4), control, _ROUND_TO_ZERO)
    builder.effect(x86.STORE, 2, control, builder.in_slot(scratch, _NEW_CONTROL))
    builder.effect(x86.FLDCW, 2, NONE, builder.in_slot(scratch, _NEW_CONTROL))
    pop(builder, builder.result(value), value.type)
    builder.effect(x86.FLDCW, 2, NONE, builder.in_slot(scratch, _OLD_CONTROL))


def _compute(builder: X86Builder, value: Value, depth: i64) -> None:
    push(builder, value.a, depth + 1)
    if value.b == value.a:
        builder.emit(x86.FDUP, 0)
    elif value.b != NONE:
        push(builder, value.b, depth + 1)
    if value.op in _OPERATIONS:
        builder.emit(_OPERATIONS[value.op], 0)


def _stays_on_stack(builder: X86Builder, value: Value) -> bool:
    """Whether to compute a value where it is used: it has one use, or is quicker to convert again."""
    if value.type is not X86_FP80 or value.epoch != builder.epoch or value.block != builder.block:
        return False
    return value.op == op.FPEXT or value.op == op.SITOFP or (value.op in _OPERATIONS and value.uses == 1)


def compare(builder: X86Builder, left: i64, right: i64) -> None:
    """Set the flags as `ucomisd` would."""
    push(builder, right)
    push(builder, left)
    builder.emit(x86.FUCOMIP, 0)
    builder.emit(x86.FPOP, 0)


def push(builder: X86Builder, id: i64, depth: i64 = 1) -> None:
    """Put a float or an i64 on the x87 stack, which holds at most `depth` values already."""
    value = builder.values[id]
    if depth < _DEEPEST and _stays_on_stack(builder, value):
        _compute(builder, value, depth)
        return
    if builder.is_foldable_load(id):
        place = builder.address(value.a)
    elif value.op == op.BITS:
        place = builder.operand()
        place.symbol = OWN_CONSTANTS
        place.offset = builder.attachments.literal(value.constant.data.ljust(value.type.size, b"\0"))
    else:
        register_class = class_of(value.type)
        place = builder.in_slot(builder.scratch_slot())
        builder.effect(store_opcode(register_class), register_class & WIDTH, builder.register(id), place)
    opcode = _by_type(value.type, x86.FLD_FLOAT, x86.FLD_DOUBLE, x86.FLD_EXTENDED, x86.FILD_QWORD)
    builder.effect(opcode, value.type.size, NONE, place)


def pop(builder: X86Builder, result: i64, type: Type) -> None:
    """Take the top of the x87 stack, as a float or an integer of 16 bits or more."""
    place = builder.in_slot(builder.scratch_slot())
    integer = x86.FISTP_WORD if type is I16 else x86.FISTP_DWORD if type is I32 else x86.FISTP_QWORD
    opcode = _by_type(type, x86.FSTP_FLOAT, x86.FSTP_DOUBLE, x86.FSTP_EXTENDED, integer)
    builder.effect(opcode, type.size, NONE, place)
    if type is X86_FP80:
        load_extended(builder, result, place)
    else:
        builder.unary(
            i64(x86.ZERO_EXTEND) if type is I16 else load_opcode(class_of(type)), type.size, result, place
        )


def load_extended(builder: X86Builder, result: i64, place: Operand) -> None:
    """Load just the ten bytes of a value. A wider load would also wait for a recent store to retire."""
    low = builder.unary(x86.LOAD_SCALAR, 8, builder.temporary(VECTOR_CLASS | 16), place)
    place.offset += 8
    builder.binary(x86.PINSRW, 2, result, low, place, False, 4)


def _by_type(type: Type, single: i64, double: i64, extended: i64, integer: i64) -> i64:
    if type is FLOAT:
        return single
    if type is DOUBLE:
        return double
    return extended if type is X86_FP80 else integer
