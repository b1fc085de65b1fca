"""Select scalar floating-point arithmetic and conversions."""

from typing import Final

from bitmill.codegen.select.builder import operation_size
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, X86_FP80
from bitmill.ir.values import Value
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.select.builder import AArch64Builder

FLOAT_OPCODES: Final = {
    op.FADD: a64.FADD,
    op.FSUB: a64.FSUB,
    op.FMUL: a64.FMUL,
    op.FDIV: a64.FDIV,
    op.FNEG: a64.FNEG,
    op.FABS: a64.FABS,
    op.SQRT: a64.FSQRT,
    op.FPTOUI: a64.FCVTZU,
    op.FPTOSI: a64.FCVTZS,
    op.UITOFP: a64.UCVTF,
    op.SITOFP: a64.SCVTF,
    op.FPTRUNC: a64.FCVT_TO_SINGLE,
    op.FPEXT: a64.FCVT_TO_DOUBLE,
}


def select_float(builder: AArch64Builder, value: Value) -> None:
    """Select an operation that FLOAT_OPCODES has."""
    source, opcode = builder.values[value.a].type, FLOAT_OPCODES[value.op]
    if source is X86_FP80 or value.type is X86_FP80:
        raise unsupported("the type x86_fp80 on this target")
    result, vreg = builder.result(value), builder.register(value.a)
    if value.b != NONE:
        builder.compute(opcode, source.size, result, vreg, builder.register(value.b))
    elif source.kind != value.type.kind:
        integer, real = (value.type, source) if source.kind == FLOAT_KIND else (source, value.type)
        builder.compute(opcode, integer.size, result, vreg, NONE, a64.DOUBLE if real.size == 8 else 0)
    else:
        builder.compute(opcode, source.size, result, vreg)


def select_bitcast(builder: AArch64Builder, value: Value) -> None:
    """Select a BITCAST between the register banks."""
    opcode = a64.FMOV_FROM_INTEGER if value.type.kind >= FLOAT_KIND else a64.FMOV_TO_INTEGER
    builder.compute(opcode, operation_size(value.type), builder.result(value), builder.register(value.a))
