"""Select vector operations."""

from mypy_extensions import i64

from bitmill.errors import UnsupportedError
from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND
from bitmill.ir.values import Value
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.builder import X86Builder, in_slot, load_opcode, store_opcode


def select_vector(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a lane access, a TARGET_OPERATION or a TARGET_EFFECT."""
    if value.op != op.EXTRACT_ELEMENT and value.op != op.INSERT_ELEMENT:
        raise UnsupportedError("this vector operation")
    scratch, result = builder.scratch_slot(), builder.result(identity)
    element = builder.values[value.a].type.element
    builder.effect(x86.STORE_UNALIGNED, 16, builder.register(value.a), in_slot(scratch))
    if value.op == op.EXTRACT_ELEMENT:
        narrow = element.kind < FLOAT_KIND and element.size < 4
        opcode = x86.ZERO_EXTEND if narrow else load_opcode(builder.machine.kinds[result])
        builder.unary(
            opcode, element.size, result, in_slot(scratch, element.size * builder.values[value.b].imm)
        )
        return
    lane = builder.register(value.b)
    place = in_slot(scratch, element.size * builder.values[value.c].imm)
    builder.effect(store_opcode(builder.machine.kinds[lane]), element.size, lane, place)
    builder.unary(x86.LOAD_UNALIGNED, 16, result, in_slot(scratch))
