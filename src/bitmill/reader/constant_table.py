"""The constants in force, by value number: the module's, and after them the current function's."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes, limits
from bitmill.container.records import END_BLOCK, Records
from bitmill.errors import InvalidInputError
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.metadata import Constants
from bitmill.ir.types import Type
from bitmill.reader import expressions, literals
from bitmill.reader.flat_data import MOST_DEPTH, RUN, FlatData
from bitmill.reader.rules import require
from bitmill.reader.type_table import TypeTable
from bitmill.support.tables import NO_IDS, NONE, Stack

NOT_CONSTANT: Final = Constant(op.UNDEFINED, types.VOID, 0)

# A constant's cost is the number of parts that writing it out would visit, and below that its depth.
_DEPTH_BITS: Final = 16
_DEPTH_MASK: Final = (1 << _DEPTH_BITS) - 1
_LITERAL_COST: Final = 1 << _DEPTH_BITS | 1
# One that is not built yet has this in its place, or else the complement of where `_records` has it.
_IN_PROGRESS: Final = 0

# What `_records` keeps of one, before the value numbers of its parts.
_CODE: Final = 0
_TYPE: Final = 1
_DETAIL: Final = 2
_COUNT: Final = 3
_PARTS: Final = 4

_SEQUENCES: Final[i64] = 1 << codes.CONSTANT_STRING | 1 << codes.CONSTANT_C_STRING | 1 << codes.CONSTANT_DATA


@final
class ConstantTable(Constants):
    """A constant is built as it is read, unless a part comes later. Then it waits for the end of the block."""

    def __init__(self, table: TypeTable) -> None:
        self._types: Final = table
        self._constants = vec[Constant]()
        self._costs = NO_IDS
        self._flat: Final = FlatData()
        self._flattens = False
        self._records: Final = Stack()
        self._waiting: Final = Stack()  # value numbers
        self.count: i64 = 0  # lowering it forgets the later constants
        self.block_addresses: list[Constant] = []  # those not yet checked against their function

    def add(self, constant: Constant, cost: i64 = _LITERAL_COST) -> None:
        """Give a constant the next value number."""
        number = self.count
        if number == len(self._constants):
            self._constants = append(self._constants, constant)
            self._costs = append(self._costs, cost)
        else:
            self._constants[number] = constant
            self._costs[number] = cost
        self.count = number + 1

    def skip_to(self, number: i64) -> None:
        """Pass over the numbers of values that are not constants."""
        while self.count < number:
            self.add(NOT_CONSTANT)

    def find(self, number: i64) -> Constant:
        """Return the constant with a value number, or NOT_CONSTANT."""
        if number < 0 or number >= self.count:
            return NOT_CONSTANT
        constant = self._constants[number]
        if constant.op == RUN:
            constant = self._constants[number] = self._flat.as_aggregate(constant, number)
        return constant

    def initializer(self, number: i64) -> Constant:
        """As `at`, once the module's constants are all in. An aggregate of plain numbers may come as BITS."""
        if 0 <= number < self.count and self._constants[number].op == RUN:
            return self._flat.as_bits(self._constants[number], number)
        return self.at(number)

    def at(self, number: i64) -> Constant:
        """Return the constant that an operand names."""
        constant = self.find(number)
        if constant is NOT_CONSTANT:
            raise InvalidInputError(f"value {number} is not a constant")
        return constant

    def read(self, records: Records, flattens: bool = False) -> None:
        """Read a constants block. Only one of the module's may be flattened."""
        self._flattens = flattens
        type = types.I32
        type_number: i64 = NONE
        self._records.size = self._waiting.size = 0
        while (code := records.next_deferring(_SEQUENCES)) != END_BLOCK:
            if code == codes.CONSTANT_SET_TYPE:
                type_number = records.at(0)
                type = self._types.at(type_number)
                require(type.sized or type is types.TOKEN, "a constant has a type that no value can have")
            elif code == codes.CONSTANT_AGGREGATE or (constant := _literal(records, code, type)) is None:
                self._add_composite(records, code, type, type_number)
            else:
                self.add(constant)
        self._build_waiting()

    def _add_composite(self, records: Records, code: i64, type: Type, type_number: i64) -> None:
        detail: i64 = NONE
        if code != codes.CONSTANT_AGGREGATE:
            detail = expressions.keep_parts(records, code)
        cost = self._cost(records.operands, 0, records.count)
        if cost != NONE:
            self.add(
                self._build(self.count, cost, code, type, detail, records.operands, 0, records.count), cost
            )
            return
        self._waiting.push(self.count)
        self.add(NOT_CONSTANT, ~self._records.size)
        for field in (code, type_number, detail, records.count):
            self._records.push(field)
        for index in range(records.count):
            self._records.push(records.operands[index])

    def _build_waiting(self) -> None:
        """Build parts first. The stack has value numbers, and under a complemented one the place of its record."""
        stack, fields, costs = self._waiting, self._records.items, self._costs
        while stack.size:
            number = stack.pop()
            if number < 0:
                self._build_kept(~number, fields, stack.pop())
            elif costs[number] < 0:
                start = ~costs[number]
                costs[number] = _IN_PROGRESS
                stack.push(start)
                stack.push(~number)
                for index in range(start + _PARTS, start + _PARTS + fields[start + _COUNT]):
                    part = fields[index]
                    require(0 <= part < self.count, "a constant has a part that is not defined")
                    require(costs[part] != _IN_PROGRESS, "a constant contains itself")
                    if costs[part] < 0:
                        stack.push(part)

    def _build_kept(self, number: i64, fields: vec[i64], start: i64) -> None:
        type = types.I32 if fields[start + _TYPE] == NONE else self._types.at(fields[start + _TYPE])
        first = start + _PARTS
        end = first + fields[start + _COUNT]
        cost = self._costs[number] = self._cost(fields, first, end)
        code, detail = fields[start + _CODE], fields[start + _DETAIL]
        self._constants[number] = self._build(number, cost, code, type, detail, fields, first, end)

    def _cost(self, numbers: vec[i64], start: i64, end: i64) -> i64:
        """Return the cost of a constant with these parts, or NONE if some part is not built."""
        costs = self._costs
        depth: i64 = 0
        weight: i64 = 1
        for index in range(start, end):
            part = numbers[index]
            if part < 0 or part >= self.count or costs[part] < 0:
                return NONE
            depth = max(depth, costs[part] & _DEPTH_MASK)
            weight += costs[part] >> _DEPTH_BITS
        if depth >= limits.NESTING:
            raise limits.exceeded("the nesting of a constant", limits.NESTING)
        if weight > limits.CONSTANT_PARTS:
            raise limits.exceeded("the number of parts in a constant", limits.CONSTANT_PARTS)
        return weight << _DEPTH_BITS | depth + 1

    def _build(
        self,
        number: i64,
        cost: i64,
        code: i64,
        type: Type,
        detail: i64,
        numbers: vec[i64],
        start: i64,
        end: i64,
    ) -> Constant:
        if code == codes.CONSTANT_AGGREGATE and self._flattens and cost & _DEPTH_MASK <= MOST_DEPTH:
            run = self._flat.add(number, type, self._constants, numbers, start, end)
            if run is not None:
                return run
        parts = vec[Constant]([NOT_CONSTANT] * (end - start))
        for index in range(end - start):
            parts[index] = self.at(numbers[start + index])
        constant = expressions.build(code, type, detail, parts, self._types)
        if code == codes.CONSTANT_BLOCK_ADDRESS:
            self.block_addresses.append(constant)
        return constant


def _literal(records: Records, code: i64, type: Type) -> Constant | None:
    if code == codes.CONSTANT_INTEGER or code == codes.CONSTANT_WIDE_INTEGER:
        return literals.read_integer(records, type)
    if code == codes.CONSTANT_NULL:
        return literals.null(type)
    if code == codes.CONSTANT_UNDEF or code == codes.CONSTANT_POISON:
        return literals.typed(op.UNDEFINED, type, 0)
    if code == codes.CONSTANT_FLOAT:
        return literals.read_float(records, type)
    if code in (codes.CONSTANT_STRING, codes.CONSTANT_C_STRING, codes.CONSTANT_DATA):
        return literals.read_sequence(records, type, code == codes.CONSTANT_C_STRING)
    if code in (codes.CONSTANT_ASSEMBLY, codes.CONSTANT_OLD_ASSEMBLY, codes.CONSTANT_OLDER_ASSEMBLY):
        return literals.read_assembly(records, 1 if code == codes.CONSTANT_ASSEMBLY else 0, type)
    return None
