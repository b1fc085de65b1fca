"""Select multiply-adds. Of their three forms, the best overwrites an operand that dies and reads another from memory."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import DOUBLE, VECTOR_KIND, X86_FP80
from bitmill.ir.values import Value
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.vector import emit_vector, foldable_load, register, source

_ON_REGISTERS: Final = {
    **{opcode: op.FADD for opcode in (sse.ADDPS, sse.ADDPD)},
    **{opcode: op.FSUB for opcode in (sse.SUBPS, sse.SUBPD)},
    **{opcode: op.FMUL for opcode in (sse.MULPS, sse.MULPD)},
}


def select_fused(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_OPERATION that is FUSED."""
    _emit(builder, value.aux, value, value.a, value.b, value.c)


def _operation(value: Value) -> i64:
    """Return what a scalar or vector instruction does, if it may be contracted."""
    code: i64 = _ON_REGISTERS.get(value.aux, value.op) if value.op == op.TARGET_OPERATION else value.op
    return code if value.flags & op.CONTRACT else i64(op.UNDEFINED)


def contract(builder: X86Builder, value: Value) -> bool:
    """Select a sum or difference together with a product that only it uses, if both allow that."""
    code = _operation(value)
    if (
        (code != op.FADD and code != op.FSUB)
        or value.type is X86_FP80
        or not builder.has_feature(features.FMA)
    ):
        return False
    for term, addend, negation in (
        (value.a, value.b, sse.NEGATES_ADDEND),
        (value.b, value.a, sse.NEGATES_PRODUCT),
    ):
        product = builder.values[term]
        if _operation(product) == op.FMUL and builder.is_private(term):
            opcode: i64 = sse.VFMADD231PS if value.type.kind == VECTOR_KIND else sse.VFMADD231SS
            opcode |= (x86.REX_W if value.type.scalar is DOUBLE else 0) | (negation if code == op.FSUB else 0)
            _emit(builder, opcode, value, product.a, product.b, addend)
            return True
    return False


def _emit(builder: X86Builder, opcode: i64, value: Value, factor: i64, other: i64, addend: i64) -> None:
    size = value.type.size
    if _reusability(builder, opcode, other, size) > _reusability(builder, opcode, factor, size):
        factor, other = other, factor
    for_addend = _reusability(builder, opcode, addend, size)
    if for_addend >= _reusability(builder, opcode, factor, size):
        old, first, last = addend, factor, other
    elif for_addend <= _reusability(builder, opcode, other, size):
        opcode, old, first, last = opcode + sse.FORM_213, factor, other, addend
    else:
        opcode, old, first, last = opcode + sse.FORM_132, factor, addend, other
    third, left = register(builder, old), register(builder, first)
    emit_vector(
        builder, opcode, size, builder.result(value), left, source(builder, opcode, last, size), 0, third
    )


def _reusability(builder: X86Builder, opcode: i64, id: i64, size: i64) -> i64:
    """Rate how much better an operand is to overwrite than to read from memory."""
    value = builder.values[id]
    if foldable_load(builder, opcode, id, size) is not None:
        return 1
    if value.is_constant():
        return 0
    return 2 if value.block != builder.block else 4 if value.uses == 1 else 3
