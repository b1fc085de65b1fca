"""Select the instructions that have places: see `placed`."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir.types import I1, VECTOR_KIND
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED, Instruction
from bitmill.mir.opcodes import READS_FLAGS, WRITES_FLAGS
from bitmill.mir.operands import DST, TIED, A, fixed, vreg_of
from bitmill.support.bits import bit
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.forms import with_immediate
from bitmill.targets.x86_64.intrinsics import placed
from bitmill.targets.x86_64.registers import ALL_VECTORS
from bitmill.targets.x86_64.select.builder import X86Builder

_LONGEST_GAP: Final = 16  # the instructions across which a carry stays in the flags
_DEFAULT_SIZE: Final = 4


def select_placed(builder: X86Builder, value: Value) -> None:
    """Select a TARGET_EFFECT whose opcode is PLACED."""
    count = len(value.args)
    if len(value.results) and value.numbers[count] == placed.COPIED:
        builder.copy(builder.result(builder.values[value.results[0]]), builder.register(value.args[0]))
        return
    instruction = _with_operands(builder, value)
    for position in range(count, len(value.numbers)):
        place = value.numbers[position]
        if position - count >= len(value.results):
            _overwrite(builder, instruction, place)
        elif place < placed.CONDITION:
            _define(builder, instruction, builder.values[value.results[position - count]], place)
    for position in range(len(value.results)):
        result, place = builder.values[value.results[position]], value.numbers[count + position]
        if place >= placed.CONDITION and result.is_wanted:
            _read_condition(builder, result, place - placed.CONDITION)


def _with_operands(builder: X86Builder, value: Value) -> Instruction:
    """The size is that of the first operand or result in a field."""
    size: i64 = 0
    rm = None
    uses: list[tuple[i64, i64]] = []
    for position in range(len(value.args)):
        id, place = value.args[position], value.numbers[position]
        type = builder.values[id].type
        if place == placed.MEMORY:
            rm = builder.address(id)
        elif place == placed.RM:
            is_sse = type.kind == VECTOR_KIND
            rm = (
                builder.operand(builder.register(id)) if is_sse or not uses else builder.source(id, type.size)
            )
        elif place != placed.CARRY_IN:
            uses.append((builder.register(id), i64(A) if place == placed.REG else fixed(place)))
        if place == placed.REG or place == placed.RM:
            size = size or type.size
    if len(value.args) and value.numbers[0] == placed.CARRY_IN:
        byte = builder.register(value.args[0])
        builder.modify(with_immediate(x86.ADD), 1, builder.temporary(_DEFAULT_SIZE), byte, -1)
    if not size:
        size = builder.values[value.results[0]].type.size if len(value.results) else i64(_DEFAULT_SIZE)
    instruction = builder.emit(value.aux & sse.ENCODING, size)
    instruction.imm = value.imm
    for vreg, constraints in uses:
        builder.use(instruction, vreg, constraints)
        if constraints != A:
            instruction.kind = CONSTRAINED
    if rm is not None:
        builder.attach(instruction, rm, 0)
    return instruction


def _define(builder: X86Builder, instruction: Instruction, result: Value, place: i64) -> None:
    if place == placed.REG or place == placed.TIED:
        builder.define(instruction, builder.result(result), DST if place == placed.REG else DST | TIED)
    else:
        _overwrite(builder, instruction, place)
        is_rm = instruction.op & x86.HAS_DIGIT != 0
        builder.define(instruction, builder.result(result), fixed(place) | DST if is_rm else fixed(place))


def _overwrite(builder: X86Builder, instruction: Instruction, place: i64) -> None:
    if place == placed.STACK:
        builder.pin_frame()
    else:
        instruction.kind = CONSTRAINED
        instruction.clobbers |= ALL_VECTORS if place == placed.VECTORS else bit(place)


def _read_condition(builder: X86Builder, result: Value, condition: i64) -> None:
    if condition == x86.BELOW and _hands_on_carry(builder, result) and result.uses == 1:
        return
    boolean = builder.emit(x86.BOOLEAN, I1.size)
    boolean.condition = condition
    builder.define(boolean, builder.result(result), DST)


def _hands_on_carry(builder: X86Builder, carry: Value) -> bool:
    """If the next instruction to write the flags only makes a byte into a carry again, drop it."""
    instruction = builder.anchor
    for _ in range(_LONGEST_GAP):
        if instruction is builder.code.boundary or instruction.op & (READS_FLAGS | WRITES_FLAGS):
            break
        instruction = instruction.next
    if instruction.op != with_immediate(x86.ADD) or instruction.size != 1 or instruction.imm != -1:
        return False
    follower = instruction.next.op
    if follower != x86.ADC and follower != x86.SBB:
        return False
    if vreg_of(builder.machine.operands[instruction.first]) != carry.vreg:
        return False
    if instruction is builder.anchor:
        builder.anchor = instruction.next
    instruction.unlink()
    return True
