"""Select scalar arithmetic and conversions in SSE2 registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT, FLOAT_KIND, X86_FP80
from bitmill.ir.values import Value
from bitmill.mir.registers import VECTOR_CLASS
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.select import x87
from bitmill.targets.x86_64.select.builder import X86Builder

_SIGN_BYTE: Final = b"\x80"


def select_float(builder: X86Builder, value: Value) -> None:
    """Select an operation whose operand or result is a float."""
    source, code = builder.values[value.a].type, value.op
    if source is X86_FP80 or value.type is X86_FP80:
        x87.select_extended(builder, value)
        return
    result = builder.result(value)
    if code in (op.FADD, op.FSUB, op.FMUL, op.FDIV):
        _select_arithmetic(builder, result, value)
    elif code == op.FNEG or code == op.FABS:
        sign = bytes(source.size - 1) + _SIGN_BYTE
        mask = sign if code == op.FNEG else bytes([byte ^ 0xFF for byte in sign])
        operand = builder.operand(builder.vector_constant(mask, VECTOR_CLASS | 16))
        builder.binary(
            x86.XORPS if code == op.FNEG else x86.ANDPS, 16, result, builder.register(value.a), operand
        )
    else:
        builder.unary(_unary_opcode(value), source.size, result, builder.source(value.a, source.size))


def _unary_opcode(value: Value) -> i64:
    if value.op == op.SQRT:
        return x86.SQRT_SCALAR
    if value.op == op.SITOFP:
        return x86.CVTSI2SS if value.type is FLOAT else x86.CVTSI2SD
    if value.op == op.FPTOSI:
        return x86.TRUNCATE_SCALAR | (x86.REX_W if value.type.size == 8 else 0)
    return x86.CONVERT_SCALAR


def _select_arithmetic(builder: X86Builder, result: i64, value: Value) -> None:
    left, right, size = value.a, value.b, value.type.size
    commutes = value.op == op.FADD or value.op == op.FMUL
    if commutes:
        opcode = x86.ADD_SCALAR if value.op == op.FADD else x86.MUL_SCALAR
        if builder.is_foldable_load(left):
            left, right = right, left
    else:
        opcode = x86.SUB_SCALAR if value.op == op.FSUB else x86.DIV_SCALAR
    vreg = builder.register(left)
    builder.binary(opcode, size, result, vreg, builder.source(right, size), commutes)


def select_bitcast(builder: X86Builder, value: Value) -> None:
    """Select a BITCAST between the register banks."""
    size, result = operation_size(value.type), builder.result(value)
    if value.type.kind >= FLOAT_KIND:
        builder.unary(x86.MOVD_TO_VECTOR, size, result, builder.source(value.a, size))
    else:
        builder.vector_to_integer(result, builder.register(value.a), size)
