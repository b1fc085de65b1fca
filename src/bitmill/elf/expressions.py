"""Reduce a constant expression to the one form that a linker computes: `plus - minus + number`.

Clang's relative lookup tables and GNU C's label differences arrive as

    trunc (sub (ptrtoint @target, ptrtoint @table)) to i32

Any operation on plain numbers is computed, lane by lane. LLVM leaves such expressions in a module whenever it
would need the data layout to fold them, as in `mul (ptrtoint (getelementptr %T, null, 1)), 8`.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.linkage import Linkage
from bitmill.errors import UnsupportedError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.types import Type
from bitmill.legalise.numbers import as_signed, as_unsigned, field
from bitmill.legalise.shapes import check_parts
from bitmill.support.tables import NONE

_KEEPS_ADDRESS: Final = (op.TRUNC, op.PTRTOINT, op.INTTOPTR)


@final
class Sum:
    """Two symbol ids, either of which may be NONE, and a number that is exact in its type's bits."""

    def __init__(self, number: int, plus: i64 = NONE, minus: i64 = NONE) -> None:
        self.number = number
        self.plus = plus
        self.minus = minus
        self.allows_stub = False  # `plus` is a function for which a stub may stand

    def is_number(self) -> bool:
        """Whether no symbol takes part."""
        return self.plus == NONE and self.minus == NONE


@final
class Evaluator:
    """Evaluates the constants of one module."""

    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage
        self.knows_places = False  # every symbol has its place, so distances within a section are numbers

    def scalar(self, constant: Constant) -> Sum:
        """Return the value of a scalar constant."""
        return self.lanes(constant)[0]

    def lanes(self, root: Constant) -> list[Sum]:
        """Return the value of each lane of a vector, or that of a scalar alone."""
        if root.op != op.EXPRESSION and root.op != op.AGGREGATE:
            return self._leaf(root)
        difference = root.parts[0] if root.op == op.EXPRESSION and root.aux == op.TRUNC else root
        if _is_distance(difference):
            return [self._subtract(self._leaf(difference.parts[0])[0], self._leaf(difference.parts[1])[0])]
        values: dict[Constant, list[Sum]] = {}
        pending = [root]
        while pending:
            constant = pending[-1]
            missing = [part for part in constant.parts if part not in values]
            if missing:
                pending.extend(missing)
                continue
            pending.pop()
            operands = [values[part] for part in constant.parts]
            if constant.op == op.EXPRESSION:
                values[constant] = self._expression(constant, operands)
            elif constant.op == op.AGGREGATE:
                values[constant] = [operand[0] for operand in operands]
            else:
                values[constant] = self._leaf(constant)
        return values[root]

    def _leaf(self, constant: Constant) -> list[Sum]:
        if constant.op == op.SYMBOL:
            address = Sum(constant.imm, self._linkage.symbols[constant.aux])
            address.allows_stub = constant.flags & op.LOCAL_EQUIVALENT != 0
            return [address]
        if constant.op == op.BLOCK_ADDRESS:
            return [Sum(0, self._linkage.label(constant.aux, constant.imm))]
        if constant.op == op.INTEGER:
            return [Sum(constant.imm)]
        return _unpack(int.from_bytes(constant.data, "little"), constant.type)

    def _expression(self, constant: Constant, operands: list[list[Sum]]) -> list[Sum]:
        code, type = constant.aux, constant.type
        first, last = operands[0], operands[-1]
        source = constant.parts[0].type
        if code == op.BITCAST:
            return first if source.scalar.bits == type.scalar.bits else _unpack(pack(first, source), type)
        if code == op.SHUFFLE:
            both = first + operands[1]
            return [both[_number(selected) % len(both)] for selected in last]
        if code == op.EXTRACT_ELEMENT or code == op.INSERT_ELEMENT:
            index = as_unsigned(_number(last[0]), constant.parts[len(operands) - 1].type.bits) % len(first)
            return (
                [first[index]]
                if code == op.EXTRACT_ELEMENT
                else first[:index] + operands[1] + first[index + 1 :]
            )
        return [
            self._operate(constant, [operand[lane % len(operand)] for operand in operands])
            for lane in range(_lane_count(type))
        ]

    def _operate(self, constant: Constant, operands: list[Sum]) -> Sum:
        code, first, last = constant.aux, operands[0], operands[-1]
        source, type = constant.parts[0].type.scalar, constant.type.scalar
        if code == op.ADD:
            return self._add(first, last)
        if code == op.SUB:
            return self._subtract(first, last)
        if code in _KEEPS_ADDRESS and type.bits <= source.bits:
            return first
        if code == op.GEP:
            return self._add(first, Sum(_offset(constant, operands)))
        if code == op.SELECT:
            return operands[1] if _number(first) & 1 else last
        if code == op.ICMP and source.bits == types.PTR.bits and constant.imm < op.SGT:
            first, last = self._ranks(first, last)
        if code == op.AND and last.is_number():
            first = self._low_bits(first, as_unsigned(last.number, type.bits))
        from bitmill.elf.folding import fold

        return Sum(fold(code, constant.imm, source, type, _number(first), _number(last)))

    def _subtract(self, first: Sum, second: Sum) -> Sum:
        return self._add(first, Sum(-second.number, second.minus, second.plus))

    def _add(self, first: Sum, second: Sum) -> Sum:
        number = first.number + second.number
        added = [symbol for symbol in (first.plus, second.plus) if symbol != NONE]
        subtracted: list[i64] = []
        for symbol in (first.minus, second.minus):
            if symbol != NONE:
                partners = [other for other in added if self._lie_together(other, symbol)]
                if partners:
                    added.remove(partners[0])
                    number += self._linkage.image.symbols[partners[0]].value
                    number -= self._linkage.image.symbols[symbol].value
                else:
                    subtracted.append(symbol)
        if len(added) > 1 or len(subtracted) > 1:
            raise unlinkable()
        total = Sum(number, added[0] if added else NONE, subtracted[0] if subtracted else NONE)
        total.allows_stub = first.allows_stub if total.plus == first.plus else second.allows_stub
        return total

    def _lie_together(self, plus: i64, minus: i64) -> bool:
        """Whether the distance between two symbols is known. The linker may use another copy of some."""
        if plus == minus or not self.knows_places:
            return plus == minus
        image = self._linkage.image
        symbol = image.symbols[plus]
        if symbol.section < 0 or symbol.section != image.symbols[minus].section:
            return False
        merged = image.sections[symbol.section].kind.flags & elf.SHF_MERGE != 0
        return not (self._linkage.is_object and (merged or symbol.binding == elf.STB_WEAK))

    def _ranks(self, first: Sum, second: Sum) -> tuple[Sum, Sum]:
        """Return numbers in the order of two addresses if that is known, and otherwise the addresses."""
        if first.minus == NONE and second.minus == NONE and first.plus != NONE:
            if second.plus != NONE and self._lie_together(first.plus, second.plus):
                distance = as_signed(self._subtract(first, second).number, types.PTR.bits)
                return Sum(max(distance, 0)), Sum(max(-distance, 0))
            is_null = second.plus == NONE and second.number == 0
            if is_null and self._linkage.image.symbols[first.plus].binding != elf.STB_WEAK:
                return Sum(1), second
        return first, second

    def _low_bits(self, address: Sum, mask: int) -> Sum:
        """Return a number that agrees with an address under a mask, if its alignment gives one."""
        if address.plus != NONE and address.minus == NONE and self.knows_places:
            image = self._linkage.image
            symbol = image.symbols[address.plus]
            is_final = symbol.section >= 0 and symbol.binding != elf.STB_WEAK
            if is_final and mask < image.sections[symbol.section].alignment:
                return Sum(address.number + int(symbol.value))
        return address


def pack(lanes: list[Sum], type: Type) -> int:
    """Return the bits of a value whose lanes are all numbers."""
    width = int(type.scalar.bits)
    return sum([as_unsigned(_number(lane), width) << (index * width) for index, lane in enumerate(lanes)])


def unlinkable() -> UnsupportedError:
    """Return the refusal of an expression whose value the linker cannot supply."""
    return unsupported("a constant expression that no relocation can express")


def _is_distance(constant: Constant) -> bool:
    """Whether a constant is one address less another, as in each entry of a relative lookup table."""
    is_difference = constant.op == op.EXPRESSION and constant.aux == op.SUB
    return is_difference and constant.parts[0].op == op.SYMBOL and constant.parts[1].op == op.SYMBOL


def _lane_count(type: Type) -> int:
    count = type.count if type.kind == types.VECTOR_KIND else i64(1)
    check_parts(count)
    return count


def _unpack(pattern: int, type: Type) -> list[Sum]:
    width = int(type.scalar.bits)
    return [Sum(field(pattern, lane * width, width)) for lane in range(_lane_count(type))]


def _number(value: Sum) -> int:
    if not value.is_number():
        raise unlinkable()
    return value.number


def _offset(gep: Constant, operands: list[Sum]) -> int:
    assert gep.subject is not None
    type = gep.subject
    offset = 0
    for position in range(1, len(operands)):
        index = as_signed(_number(operands[position]), gep.parts[position].type.scalar.bits)
        if position > 1 and type.kind == types.STRUCT_KIND:
            offset += int(type.offsets[index])
            type = type.members[index]
        else:
            type = type.element if position > 1 else type
            offset += index * int(type.size)
    return offset
