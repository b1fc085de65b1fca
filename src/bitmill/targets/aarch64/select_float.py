"""Select scalar floating-point arithmetic and conversions."""

from mypy_extensions import i64

from bitmill.codegen.select.builder import operation_size
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, X86_FP80
from bitmill.ir.values import Value
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.builder import AArch64Builder


def select_float(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select an operation whose operand or result is a float."""
    source, code = builder.values[value.a].type, value.op
    if source is X86_FP80 or value.type is X86_FP80:
        raise unsupported("the type x86_fp80 on this target")
    result, variable = builder.result(identity), builder.register(value.a)
    if code <= op.FDIV:
        builder.compute(_opcode(code), source.size, result, variable, builder.register(value.b))
    elif op.FPTOUI <= code <= op.SITOFP:
        integer, real = (value.type, source) if code <= op.FPTOSI else (source, value.type)
        builder.compute(
            _opcode(code), integer.size, result, variable, NONE, a64.DOUBLE if real.size == 8 else 0
        )
    else:
        builder.compute(_opcode(code), source.size, result, variable)


def _opcode(code: i64) -> i64:
    if code <= op.FSUB:
        return a64.FADD if code == op.FADD else a64.FSUB
    if code <= op.FDIV:
        return a64.FMUL if code == op.FMUL else a64.FDIV
    if code == op.FNEG:
        return a64.FNEG
    if code <= op.FPTOSI:
        return a64.FCVTZU if code == op.FPTOUI else a64.FCVTZS
    if code <= op.SITOFP:
        return a64.UCVTF if code == op.UITOFP else a64.SCVTF
    if code <= op.FPEXT:
        return a64.FCVT_TO_SINGLE if code == op.FPTRUNC else a64.FCVT_TO_DOUBLE
    return a64.FABS if code == op.FABS else a64.FSQRT


def select_bitcast(builder: AArch64Builder, identity: i64, value: Value) -> None:
    """Select a BITCAST between the register banks."""
    opcode = a64.FMOV_FROM_INTEGER if value.type.kind >= FLOAT_KIND else a64.FMOV_TO_INTEGER
    builder.compute(opcode, operation_size(value.type), builder.result(identity), builder.register(value.a))
