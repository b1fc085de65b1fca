"""Select atomic operations other than plain loads and stores."""

from typing import Final

from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.operands import A, fixed
from bitmill.mir.registers import VECTOR_CLASS, VECTOR_SIZE, WORD
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.forms import into_memory
from bitmill.targets.x86_64.registers import RAX, RBX, RCX, RDX
from bitmill.targets.x86_64.select.builder import X86Builder
from bitmill.targets.x86_64.select.memory import upper_word

_VECTOR: Final = VECTOR_CLASS | VECTOR_SIZE
_PAIR_REGISTERS: Final = bytes([RAX, RDX, RBX, RCX])  # the words expected and read, then those to write


def select_atomic_update(builder: X86Builder, value: Value) -> None:
    """Select an ATOMIC_RMW that exchanges, adds or subtracts."""
    size, vreg = value.type.size, builder.register(value.b)
    if value.aux != op.RMW_XCHG and not value.is_wanted:
        opcode = into_memory(x86.ADD if value.aux == op.RMW_ADD else x86.SUB) | x86.LOCK
        builder.effect(opcode, size, vreg, builder.address(value.a))
        return
    if value.aux == op.RMW_SUB:
        vreg = builder.modify(x86.NEG, 8, builder.temporary(8), vreg)
    opcode = x86.XCHG if value.aux == op.RMW_XCHG else x86.LOCK_XADD
    builder.binary(opcode, size, builder.result(value), vreg, builder.address(value.a))


def select_compare_exchange(builder: X86Builder, value: Value) -> None:
    """Select a CMPXCHG."""
    expected, replacement, place = (
        builder.register(value.b),
        builder.register(value.c),
        builder.address(value.a),
    )
    instruction = builder.emit(x86.LOCK_CMPXCHG, value.type.size)
    instruction.kind = CONSTRAINED
    builder.use(instruction, replacement, A)
    builder.use(instruction, expected, fixed(RAX))
    builder.attach(instruction, place)
    builder.define(instruction, builder.result(value), fixed(RAX))


def select_atomic_pair(builder: X86Builder, pair: Value) -> None:
    """Select an ATOMIC_PAIR. On a processor with AVX, an aligned `movaps` is atomic."""
    words = [builder.register(id) for id in pair.args]
    place = builder.address(pair.a)
    if pair.aux == op.LOAD:
        both = builder.unary(x86.MOVAPS, VECTOR_SIZE, builder.temporary(_VECTOR), place)
        builder.vector_to_integer(builder.result(builder.values[pair.results[0]]), both, WORD)
        upper_word(builder, builder.result(builder.values[pair.results[1]]), both)
    elif pair.aux == op.STORE:
        lower = builder.unary(x86.MOVD_TO_VECTOR, WORD, builder.temporary(_VECTOR), builder.operand(words[0]))
        upper = builder.unary(x86.MOVD_TO_VECTOR, WORD, builder.temporary(_VECTOR), builder.operand(words[1]))
        both = builder.binary(
            sse.PUNPCKLQDQ & sse.ENCODING,
            VECTOR_SIZE,
            builder.temporary(_VECTOR),
            lower,
            builder.operand(upper),
        )
        builder.effect(x86.STORE_ALIGNED, VECTOR_SIZE, both, place)
        select_fence(builder, pair)
    else:
        instruction = builder.emit(x86.LOCK_CMPXCHG16B, VECTOR_SIZE)
        instruction.kind = CONSTRAINED
        for index in range(len(words)):
            builder.use(instruction, words[index], fixed(_PAIR_REGISTERS[index]))
        builder.attach(instruction, place)
        for index in range(len(pair.results)):
            word = builder.result(builder.values[pair.results[index]])
            builder.define(instruction, word, fixed(_PAIR_REGISTERS[index]))


def select_fence(builder: X86Builder, value: Value) -> None:
    """Select a FENCE. The machine keeps every order but that of a store before a load."""
    if value.flags & op.SEQUENTIAL and not value.flags & op.SINGLE_THREAD:
        builder.emit(x86.MFENCE, 0)
