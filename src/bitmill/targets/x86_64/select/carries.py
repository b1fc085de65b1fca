"""Select sums, differences and comparisons of several words, whose carries stay in the flags."""

from mypy_extensions import i64

from bitmill.codegen.select.operand import Operand
from bitmill.ir import opcodes as op
from bitmill.ir.values import Value
from bitmill.mir.operands import DST
from bitmill.mir.registers import WORD
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import with_immediate
from bitmill.targets.x86_64.select.builder import X86Builder


def select_chain(builder: X86Builder, chain: Value) -> None:
    """Select a TARGET_EFFECT that is a CARRY_CHAIN. See `Rules.carry_chain` for its `imm`, operands and results."""
    adds, compares = chain.imm == op.ADD, chain.imm != op.ADD and chain.imm != op.SUB
    words = len(chain.args) // 2
    count = words
    while count and builder.values[chain.results[0 if compares else count - 1]].vreg == NONE:
        count -= 1
    # An address may take a shift or a product, so all come before the first carry.
    lefts: list[i64] = []
    rights: list[Operand | Value] = []
    for index in range(count):
        left, right = chain.args[index], chain.args[words + index]
        if adds and (builder.is_immediate(left) or builder.is_foldable_load(left)):
            left, right = right, left
        lefts.append(builder.register(left))
        rights.append(builder.values[right] if builder.is_immediate(right) else builder.source(right, WORD))
    for index in range(count):
        opcode: i64 = (x86.ADC if adds else x86.SBB) if index else (x86.ADD if adds else x86.SUB)
        result = builder.temporary(WORD) if compares else builder.result(builder.values[chain.results[index]])
        operand = rights[index]
        if isinstance(operand, Operand):
            builder.binary(opcode, WORD, result, lefts[index], operand, adds)
        else:
            builder.modify(with_immediate(opcode), WORD, result, lefts[index], operand.imm)
    if compares and count:
        test = builder.emit(x86.BOOLEAN, 1)
        test.condition = x86.LESS if chain.imm == op.SLT or chain.imm == op.SGE else x86.BELOW
        test.condition ^= i64(chain.imm == op.SGE or chain.imm == op.UGE)
        builder.define(test, builder.result(builder.values[chain.results[0]]), DST)
