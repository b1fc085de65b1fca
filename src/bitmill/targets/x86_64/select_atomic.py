"""Select atomic operations other than plain loads and stores."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.machine import CONSTRAINED, A, fixed
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD
from bitmill.codegen.select.operand import Operand
from bitmill.ir import opcodes as op
from bitmill.ir.values import Call, Value
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.builder import X86Builder
from bitmill.targets.x86_64.forms import into_memory
from bitmill.targets.x86_64.registers import RAX, RBX, RCX, RDX
from bitmill.targets.x86_64.select_memory import upper_word

_VECTOR: Final = VECTOR_BANK | VECTOR_SIZE
_PAIR_REGISTERS: Final = bytes([RAX, RDX, RBX, RCX])  # the words expected and read, then those to write


def select_atomic_update(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select an ATOMIC_RMW that exchanges, adds or subtracts."""
    size, variable = value.type.size, builder.register(value.b)
    if value.aux != op.RMW_XCHG and not builder.is_wanted(identity):
        opcode = into_memory(x86.ADD if value.aux == op.RMW_ADD else x86.SUB) | x86.LOCK
        builder.effect(opcode, size, variable, builder.address(value.a))
        return
    if value.aux == op.RMW_SUB:
        variable = builder.modify(x86.NEG, 8, builder.temporary(8), variable)
    opcode = x86.XCHG if value.aux == op.RMW_XCHG else x86.LOCK_XADD
    builder.binary(opcode, size, builder.result(identity), variable, builder.address(value.a))


def select_compare_exchange(builder: X86Builder, identity: i64, value: Value) -> None:
    """Select a CMPXCHG."""
    expected, replacement, place = (
        builder.register(value.b),
        builder.register(value.c),
        builder.address(value.a),
    )
    instruction = builder.emit(x86.LOCK_CMPXCHG, value.type.size)
    instruction.care = CONSTRAINED
    builder.use(instruction, replacement, A)
    builder.use(instruction, expected, fixed(RAX))
    builder.attach(instruction, place)
    builder.define(instruction, builder.result(identity), fixed(RAX))


def select_atomic_pair(builder: X86Builder, pair: Call) -> None:
    """Select an ATOMIC_PAIR. On a processor with AVX, an aligned `movaps` is atomic."""
    words = [builder.register(word) for word in pair.args]
    place = builder.address(pair.a)
    if pair.aux == op.LOAD:
        both = builder.unary(x86.MOVAPS, VECTOR_SIZE, builder.temporary(_VECTOR), place)
        builder.vector_to_integer(builder.result(pair.results[0]), both, WORD)
        upper_word(builder, builder.result(pair.results[1]), both)
    elif pair.aux == op.STORE:
        lower = builder.unary(x86.MOVD_TO_VECTOR, WORD, builder.temporary(_VECTOR), Operand(words[0]))
        upper = builder.unary(x86.MOVD_TO_VECTOR, WORD, builder.temporary(_VECTOR), Operand(words[1]))
        both = builder.binary(sse.PUNPCKLQDQ, VECTOR_SIZE, builder.temporary(_VECTOR), lower, Operand(upper))
        builder.effect(x86.STORE_ALIGNED, VECTOR_SIZE, both, place)
        select_fence(builder, pair)
    else:
        instruction = builder.emit(x86.LOCK_CMPXCHG16B, VECTOR_SIZE)
        instruction.care = CONSTRAINED
        for index in range(len(words)):
            builder.use(instruction, words[index], fixed(_PAIR_REGISTERS[index]))
        builder.attach(instruction, place)
        for index in range(len(pair.results)):
            builder.define(instruction, builder.result(pair.results[index]), fixed(_PAIR_REGISTERS[index]))


def select_fence(builder: X86Builder, value: Value) -> None:
    """Select a FENCE. The machine keeps every order but that of a store before a load."""
    if value.flags & op.SEQUENTIAL and not value.flags & op.SINGLE_THREAD:
        builder.raw(x86.MFENCE)
