"""Select the loads, stores and gathers that take a mask."""

from mypy_extensions import i64

from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import DST, NO_ROLE, TIED, A, C
from bitmill.mir.registers import VECTOR_SIZE
from bitmill.support.bits import exponent_of
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.vector import register


def select_load(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_OPERATION that is MASKED."""
    if len(value.args):
        _select_gather(builder, value)
        return
    mask = register(builder, value.b)
    builder.binary(
        value.aux & sse.ENCODING, value.type.size, builder.result(value), mask, builder.address(value.a)
    )


def select_store(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_EFFECT that is MASKED."""
    mask, stored, place = register(builder, value.b), register(builder, value.c), builder.address(value.a)
    instruction = builder.effect(value.aux & sse.ENCODING, builder.values[value.c].type.size, stored, place)
    builder.use(instruction, mask, C)


def _select_gather(builder: X86Builder, value: Value) -> None:
    """It clears its mask as it goes, and its three vector registers must differ."""
    others, mask = builder.register(value.args[1]), builder.register(value.b)
    place = builder.at(builder.register(value.a))
    place.index, place.shift = builder.register(value.args[0]), exponent_of(value.imm)
    is_wide = max(value.type.size, builder.values[value.args[0]].type.size) > VECTOR_SIZE
    opcode: i64 = value.aux | x86.VEX_L if is_wide else value.aux
    instruction = builder.emit(opcode & sse.ENCODING, VECTOR_SIZE)
    instruction.kind = CONSTRAINED
    builder.use(instruction, others, NO_ROLE)
    builder.use(instruction, mask, A)
    builder.point(instruction, place)
    builder.define(instruction, builder.result(value), DST | TIED)
    builder.define(instruction, builder.temporary(builder.class_of(mask)), TIED)
