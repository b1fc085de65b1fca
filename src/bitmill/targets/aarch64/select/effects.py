"""Select a TARGET_EFFECT. Unless `imm` says otherwise, `a` fills Rn, and the words that move fill Rt and then Rt2."""

from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir.types import VOID
from bitmill.ir.values import Value
from bitmill.mir.opcodes import WRITES_FLAGS
from bitmill.mir.operands import DST, EARLY, INDEX, A, B
from bitmill.mir.registers import WORD
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.registers import FP
from bitmill.targets.aarch64.select.builder import ZERO, AArch64Builder
from bitmill.targets.aarch64.select.register_lists import select_structures


def select_effect(builder: AArch64Builder, effect: Value) -> None:
    """Select a TARGET_EFFECT."""
    if effect.imm == neon.LIST:
        select_structures(builder, effect)
        return
    address = i64(NONE) if effect.a == NONE else builder.register(effect.a)
    words = [builder.register(id) for id in effect.args]
    results = [builder.result(builder.values[id]) for id in effect.results]
    if effect.type is not VOID:
        results.append(builder.result(effect))
    if effect.imm == neon.NAMED:
        _copy_named(builder, effect.aux, words, results)
    elif effect.imm == neon.RANDOM:
        builder.compute(effect.aux | WRITES_FLAGS, WORD, results[0], NONE)
        builder.compute(a64.CSINC, 4, results[1], ZERO, ZERO, a64.NE << a64.CONDITION_SHIFT)
    else:
        _transfer(builder, effect.aux, address, words, results)


def _transfer(builder: AArch64Builder, word: i64, address: i64, words: list[i64], results: list[i64]) -> None:
    """The result of one that also takes words is the status of an exclusive store, which fills Rs."""
    instruction = builder.emit(word, WORD)
    builder.read(instruction, address, A, a64.N_SHIFT)
    for position in range(len(words)):
        builder.use(instruction, words[position], INDEX if position else DST)
    for position in range(len(results)):
        builder.define(instruction, results[position], B | EARLY if words else INDEX if position else DST)


def _copy_named(builder: AArch64Builder, register: i64, words: list[i64], results: list[i64]) -> None:
    if register == FP:
        builder.need_frame_pointer()
    elif builder.machine.registers.allocatable & bit(register):
        raise unsupported(f"a register variable in x{register}", f"reserve it with -ffixed-x{register}")
    if results:
        builder.compute(a64.ORR, WORD, results[0], ZERO, NONE, register << a64.M_SHIFT)
    else:
        builder.compute(a64.ORR, WORD, NONE, ZERO, words[0], register)
