"""Reduce a constant expression to the one form that a linker computes: `plus - minus + number`.

Clang's relative lookup tables and GNU C's label differences arrive as

    trunc (sub (ptrtoint @target, ptrtoint @table)) to i32
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf.linkage import Linkage
from bitmill.errors import UnsupportedError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.values import Constant
from bitmill.tables import NONE

_KEEPS_ADDRESS: Final = (op.TRUNC, op.PTRTOINT, op.INTTOPTR, op.BITCAST, op.ADDRSPACECAST)


@final
class Sum:
    """Two symbol ids, either of which may be NONE, and a number that is exact in its type's bits."""

    def __init__(self, number: int, plus: i64 = NONE, minus: i64 = NONE) -> None:
        self.number = number
        self.plus = plus
        self.minus = minus

    def is_number(self) -> bool:
        """Whether no symbol takes part."""
        return self.plus == NONE and self.minus == NONE


def evaluate(root: Constant, linkage: Linkage) -> Sum:
    """Return the value of a scalar constant."""
    values: dict[Constant, Sum] = {}
    pending = [root]
    while pending:
        constant = pending[-1]
        missing = [part for part in constant.parts if part not in values]
        if missing:
            pending.extend(missing)
            continue
        pending.pop()
        if constant.op == op.EXPRESSION:
            values[constant] = _operate(constant, [values[part] for part in constant.parts])
        else:
            values[constant] = _leaf(constant, linkage)
    return values[root]


def signed(number: int, bits: int) -> int:
    """Read the low bits of a number as two's complement."""
    sign = 1 << (bits - 1)
    return ((number + sign) & (2 * sign - 1)) - sign


def _leaf(constant: Constant, linkage: Linkage) -> Sum:
    if constant.op == op.INTEGER:
        return Sum(constant.imm)
    if constant.op == op.BITS:
        return Sum(int.from_bytes(constant.data, "little"))
    if constant.op == op.ZERO or constant.op == op.UNDEFINED:
        return Sum(0)
    if constant.op == op.SYMBOL:
        return Sum(constant.imm, linkage.symbols[constant.aux])
    if constant.op == op.BLOCK_ADDRESS:
        return Sum(0, linkage.label(constant.aux, constant.imm))
    raise _unlinkable()


def _operate(constant: Constant, operands: list[Sum]) -> Sum:
    operation = constant.aux
    if not operands or constant.type.members or constant.parts[0].type.members:
        raise _unlinkable()
    first = operands[0]
    if len(operands) == 1:
        return _cast(operation, first, constant.parts[0].type.bits, constant.type.bits)
    second = operands[1]
    if operation == op.ADD:
        return _add(first, second)
    if operation == op.SUB:
        return _add(first, Sum(-second.number, second.minus, second.plus))
    if first.is_number() and second.is_number():
        if operation == op.MUL:
            return Sum(signed(first.number * second.number, constant.type.bits))
        if operation == op.XOR:
            return Sum(first.number ^ second.number)
    raise _unlinkable()


def _cast(operation: i64, value: Sum, source_bits: int, result_bits: int) -> Sum:
    if operation in _KEEPS_ADDRESS and result_bits <= source_bits:
        return value
    if value.is_number():
        if operation == op.SEXT:
            return Sum(signed(value.number, source_bits))
        if operation == op.ZEXT or operation in _KEEPS_ADDRESS:
            return Sum(value.number & ((1 << source_bits) - 1))
    raise _unlinkable()


def _add(first: Sum, second: Sum) -> Sum:
    added = [symbol for symbol in (first.plus, second.plus) if symbol != NONE]
    subtracted: list[i64] = []
    for symbol in (first.minus, second.minus):
        if symbol in added:
            added.remove(symbol)
        elif symbol != NONE:
            subtracted.append(symbol)
    if len(added) > 1 or len(subtracted) > 1:
        raise _unlinkable()
    return Sum(
        first.number + second.number, added[0] if added else NONE, subtracted[0] if subtracted else NONE
    )


def _unlinkable() -> UnsupportedError:
    return unsupported("a constant expression that no relocation can express")
