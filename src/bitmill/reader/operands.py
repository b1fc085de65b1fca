"""Turn the value numbers of bitcode into the dense ids of one function.

Bitcode numbers the module's constants, then the parameters, the function's constants and its results. A constant
gets an id when it is first used. A value that is used before it is defined gets its id then, and a placeholder that
holds the type which the use expects.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes, limits
from bitmill.container.records import Records
from bitmill.errors import InvalidInputError
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.module import FUNCTION, Global
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.reader.header import Header
from bitmill.reader.rules import require
from bitmill.support.tables import NO_IDS, NONE, filled, grown

_UNDEFINED_YET: Final = -2  # the home of a placeholder
_METADATA: Final = Constant(op.METADATA, types.METADATA_TYPE, 0)
_NO_FUNCTION: Final = Function(Global(NONE, FUNCTION, types.VOID))


@final
class Operands:
    """A cursor in the current record's operands, and the function that it is adding to."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.types = header.types
        self.records = Records()
        self._fields = self.records.operands
        self._end: i64 = 0
        self._index: i64 = 0  # of the next operand
        self.function = _NO_FUNCTION
        self.block: i64 = 0  # the current one
        self.block_count: i64 = 0
        self.successors = NO_IDS  # of the terminator just read
        self.homes = NO_IDS  # by id: the block that defines the value, or NONE
        self.far_uses = vec[
            i64
        ]()  # the id and the using block of each use that its own block does not define
        self.far_count: i64 = 0  # the entries of `far_uses` that are this function's
        self.placeholders: i64 = 0
        self._next: i64 = 0  # the value number of the next result
        self._ids = filled(NONE, 2 * header.value_count + 1)  # by value number
        self._numbers = NO_IDS  # by id: the value number, or NONE
        self._count: i64 = 0  # of ids
        self._metadata: i64 = NONE

    def begin(self, function: Function, records: Records) -> None:
        """Forget the previous function, and number the parameters of a new one."""
        for value in range(self._count):
            if self._numbers[value] != NONE:
                self._ids[self._numbers[value]] = NONE
        self.function = function
        self.records = records
        self.block = self.block_count = self.far_count = self.placeholders = self._count = 0
        self._metadata = NONE
        self.successors = NO_IDS
        self._next = self.header.constants.count = self.header.value_count
        signature = function.symbol.type.members
        for position in range(len(signature) - 1):
            parameter = Value(op.PARAMETER, signature[position + 1])
            parameter.imm = position
            require(parameter.type.sized, "a parameter has a type that only intrinsics may take")
            function.parameters = append(function.parameters, self.define(parameter, NONE))

    def end(self) -> None:
        """Let go of the function."""
        self.function = _NO_FUNCTION

    def read_constants(self) -> None:
        """Read a constants block of the function."""
        constants = self.header.constants
        constants.skip_to(self._next)
        require(self.placeholders == 0, "constants come after a use of a later value")
        constants.read(self.records)
        self._next = constants.count
        self._reach(self._next)

    def mark_foreign(self, construct: str) -> None:
        """Note something that keeps the function from being compiled."""
        if not self.function.foreign:
            self.function.foreign = construct

    def define(self, value: Value, home: i64) -> i64:
        """Enter a parameter or an instruction, and return its id."""
        if not value.type.legal:
            self.mark_foreign(value.type.foreign)
        if value.type is types.VOID:
            return self._add(value, NONE, home)
        number = self._next
        self._next += 1
        self._reach(self._next)
        id = self._ids[number]
        if id == NONE:
            return self._add(value, number, home)
        require(self.type_of(id) is value.type, "a value has another type than an earlier use of it expects")
        self.function.values[id] = value
        self.homes[id] = home
        self.placeholders -= 1
        return id

    def type_of(self, id: i64) -> Type:
        """Return the type of a value."""
        return self.function.values[id].type

    def rewind(self) -> None:
        """Move to the first operand of the record that has just been read."""
        self._fields = self.records.operands
        self._end = self.records.count
        self._index = 0

    def remaining(self) -> i64:
        """Return the number of operands not yet taken."""
        return self._end - self._index

    def take(self) -> i64:
        """Take a plain number."""
        index = self._index
        self._index = index + 1
        return self._fields[index] if index < self._end else self.records.at(index)

    def take_optional(self) -> i64:
        """Take a number that defaults to zero."""
        return self.take() if self._index < self._end else i64(0)

    def take_type(self) -> Type:
        """Take a type."""
        return self.types.at(self.take())

    def take_block(self) -> i64:
        """Take a block number."""
        block = self.take()
        require(0 <= block < self.block_count, "a block number is out of range")
        return block

    def take_successors(self, count: i64) -> None:
        """Take blocks that the current one may continue in."""
        if len(self.successors) == 0 and 0 < count <= self.remaining():
            self.successors = vec[i64](capacity=count)
        for _ in range(count):
            self.successors = append(self.successors, self.take_block())

    def take_value(self) -> i64:
        """Take a relative value, which is followed by its type if it is not yet defined."""
        number = self._take_number()
        return self._use(
            self._known(number) if number < self._next else self._awaited(number, self.take_type())
        )

    def take_value_of(self, type: Type) -> i64:
        """Take a relative value whose type is already settled."""
        return self._use(self._typed(self._take_number(), type))

    def take_absolute(self, type: Type) -> i64:
        """Take a value by its own number."""
        return self._use(self._typed(self.take() & codes.VALUE_NUMBER_MASK, type))

    def take_incoming(self, type: Type) -> i64:
        """Take an input of a phi. It is used on an edge, and is checked with the edges."""
        distance = codes.signed(self.take()) & codes.VALUE_NUMBER_MASK
        return self._typed((self._next - distance) & codes.VALUE_NUMBER_MASK, type)

    def take_constant(self) -> Constant:
        """Take a relative constant without giving it an id."""
        return self.header.constants.at(self._take_number())

    def take_callee(self) -> i64:
        """Take what a call calls, which alone may be inline assembly."""
        constant = self.header.constants.find(
            (self._next - self.records.at(self._index)) & codes.VALUE_NUMBER_MASK
        )
        if constant.op != op.INLINE_ASSEMBLY:
            return self.take_value()
        self._index += 1
        return self._add(constant, NONE, NONE)

    def take_metadata(self) -> i64:
        """Take a metadata argument. A string, or a node that wraps one, keeps its text as `data`."""
        text = self.header.metadata.text(self._take_number())
        if text:
            string = Constant(op.METADATA, types.METADATA_TYPE, 0)
            string.data = text
            return self._add(string, NONE, NONE)
        if self._metadata == NONE:
            self._metadata = self._add(_METADATA, NONE, NONE)
        return self._metadata

    def _take_number(self) -> i64:
        return (self._next - (self.take() & codes.VALUE_NUMBER_MASK)) & codes.VALUE_NUMBER_MASK

    def _typed(self, number: i64, type: Type) -> i64:
        id = self._known(number) if number < self._next else self._awaited(number, type)
        require(self.type_of(id) is type, "an operand has the wrong type")
        return id

    def _known(self, number: i64) -> i64:
        id = self._ids[number]
        return id if id != NONE else self._enter_constant(number)

    def _enter_constant(self, number: i64) -> i64:
        constant = self.header.constants.at(number)
        require(constant.op != op.INLINE_ASSEMBLY, "inline assembly is used as a value")
        self.mark_foreign(constant.foreign)
        return self._add(constant, number, NONE)

    def _awaited(self, number: i64, type: Type) -> i64:
        if number >= len(self._ids):
            if number - self._next > self.records.capacity():
                raise InvalidInputError("an operand names a value that is never defined")
            if number - self._next > limits.FORWARD_VALUES:
                raise limits.exceeded("the distance from a use to its definition", limits.FORWARD_VALUES)
            self._reach(number + 1)
        if self._ids[number] != NONE:
            require(self.type_of(self._ids[number]) is type, "an operand has the wrong type")
            return self._ids[number]
        self.placeholders += 1
        return self._add(Value(op.UNDEFINED, type), number, _UNDEFINED_YET)

    def _use(self, id: i64) -> i64:
        home = self.homes[id]
        if home != NONE and home != self.block:
            if self.far_count == len(self.far_uses):
                self.far_uses = grown(self.far_uses, self.far_count + 2)
            self.far_uses[self.far_count] = id
            self.far_uses[self.far_count + 1] = self.block
            self.far_count += 2
        return id

    def _add(self, value: Value, number: i64, home: i64) -> i64:
        id = self.function.add(value)
        if id == len(self.homes):
            self.homes = grown(self.homes, id + 1)
            self._numbers = grown(self._numbers, id + 1)
        self._count = id + 1
        self.homes[id] = home
        self._numbers[id] = number
        if number != NONE:
            self._ids[number] = id
        return id

    def _reach(self, count: i64) -> None:
        if count > len(self._ids):
            self._ids = grown(self._ids, count)
