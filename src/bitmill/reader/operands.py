"""Turn the value numbers of bitcode into the values of one function.

Bitcode numbers the module's constants, then the parameters, the function's constants and its results. A constant
gets a value when it is first used. A result that is used before it is defined gets its id then, and a placeholder
that holds the type which the use expects.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container import codes, limits
from bitmill.container.records import Records
from bitmill.errors import InvalidInputError
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.reader.header import Header
from bitmill.reader.rules import require
from bitmill.support.tables import NONE, Stack, filled, grown

_UNDEFINED_YET: Final = -2  # the block of a placeholder
_METADATA: Final = Constant(op.METADATA, types.METADATA_TYPE, 0)


@final
class Operands:
    """A cursor in the current record's operands, and the function that it is adding to."""

    def __init__(self, header: Header, is_raw: bool) -> None:
        self.header: Final = header
        self.types: Final = header.types
        self.is_raw: Final = is_raw  # instructions stay as they were written
        self.function = Function()
        self.records = Records()
        self.index: i64 = 0  # of the next operand
        self.block: i64 = 0  # the current one
        self.block_count: i64 = 0
        self.successors: Final = Stack()  # pairs of a block and one that it may continue in
        # Pairs of a value and a block. A phi has `aux` of them from `imm` on.
        self.phi_inputs: Final = Stack()
        # Pairs of a value and a block that uses it, but may not be dominated by it.
        self.far_uses: Final = Stack()
        self.scratch: Final = Stack()
        self.placeholders: i64 = 0
        self._next: i64 = 0  # the value number of the next result
        self._ids = filled(NONE, 2 * header.value_count + 1)  # by value number
        self._last_own: i64 = 0  # the highest value number that has a placeholder
        self._entered: Final = Stack()  # the numbers of the constants that have ids
        self._metadata: i64 = NONE

    def begin(self, function: Function, records: Records) -> None:
        """Forget the previous function, and number the parameters of a new one."""
        ids = self._ids
        for index in range(self._entered.size):
            ids[self._entered[index]] = NONE
        for number in range(self.header.value_count, min(max(self._next, self._last_own + 1), len(ids))):
            ids[number] = NONE
        self.function = function
        self.records = records
        self.block = self.block_count = self.placeholders = self._last_own = 0
        self.successors.size = self.phi_inputs.size = self.far_uses.size = self._entered.size = 0
        self._metadata = NONE
        self._next = self.header.constants.count = self.header.value_count
        signature = function.symbol.type.members
        function.parameters = filled(0, len(signature) - 1)
        for position in range(len(signature) - 1):
            parameter = function.new(op.PARAMETER, signature[position + 1])
            parameter.imm = position
            require(parameter.type.sized, "a parameter has a type that only intrinsics may take")
            self.define(parameter)
            function.parameters[position] = parameter.id

    def read_constants(self) -> None:
        """Read a constants block of the function."""
        constants = self.header.constants
        constants.skip_to(self._next)
        require(self.placeholders == 0, "constants come after a use of a later value")
        constants.read(self.records)
        self._next = constants.count
        self._reach(self._next + 1)

    def mark_unsupported(self, construct: str) -> None:
        """Note something that keeps the function from being compiled."""
        if not self.function.unsupported:
            self.function.unsupported = construct

    def define(self, value: Value) -> None:
        """Give a parameter or an instruction its value number, if it has a result. That may change its id."""
        if value.type is types.VOID:
            return
        if not value.type.legal:
            self.mark_unsupported(value.type.unsupported)
            self.function.has_vectors |= value.type.kind == types.VECTOR_KIND
        number = self._next
        self._next = number + 1
        self._reach(number + 1)
        placeholder = self._ids[number]
        if placeholder == NONE:
            self._ids[number] = value.id
        else:
            self._replace_placeholder(self.function.values[placeholder], value)

    def _replace_placeholder(self, placeholder: Value, value: Value) -> None:
        require(placeholder.type is value.type, "a value has another type than an earlier use of it expects")
        placeholder.id, value.id = value.id, placeholder.id
        self.function.values[placeholder.id] = placeholder
        self.function.values[value.id] = value
        self.placeholders -= 1
        if placeholder.id == self.function.count - 1:
            self.function.count -= 1

    def remaining(self) -> i64:
        """Return the number of operands not yet taken."""
        return self.records.count - self.index

    def take(self) -> i64:
        """Take a plain number."""
        index = self.index
        require(index < self.records.count, "a record has too few operands")
        self.index = index + 1
        return self.records.operands[index]

    def take_optional(self) -> i64:
        """Take a number that defaults to zero."""
        return self.take() if self.index < self.records.count else i64(0)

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
        end = self.index + count
        while self.index < end:
            self.successors.push_pair(self.block, self.take_block())

    def take_value(self) -> Value:
        """Take a relative value, which is followed by its type if it is not yet defined."""
        number = self.take_number()
        return self._use(
            self._known(number) if number < self._next else self._awaited(number, self.take_type())
        )

    def take_value_of(self, type: Type) -> Value:
        """Take a relative value whose type is already settled."""
        return self._use(self._typed(self.take_number(), type))

    def take_absolute(self, type: Type) -> Value:
        """Take a value by its own number."""
        return self._use(self._typed(self.take() & codes.VALUE_NUMBER_MASK, type))

    def take_incoming(self, type: Type) -> Value:
        """Take an input of a phi. It is used on an edge, and is checked with the edges."""
        distance = codes.signed(self.take()) & codes.VALUE_NUMBER_MASK
        return self._typed((self._next - distance) & codes.VALUE_NUMBER_MASK, type)

    def take_constant(self) -> Constant:
        """Take a relative constant without giving it a value."""
        return self.header.constants.at(self.take_number())

    def peek_constant(self) -> Constant:
        """Return the constant that the next operand names, or one of type VOID if it names none."""
        number = self.take_number()
        self.index -= 1
        return self.header.constants.find(number)

    def take_callee(self) -> Value:
        """Take what a call calls, which alone may be inline assembly."""
        constant = self.peek_constant()
        if constant.op != op.INLINE_ASSEMBLY:
            return self.take_value()
        self.index += 1
        return self.function.enter(constant)

    def take_metadata(self) -> Value:
        """Take a metadata argument. A string, or a node that wraps one, keeps its text as `data`."""
        node = self.take_number()
        if (debug := self.function.records) is not None:
            debug.arguments.push(node)
        text = self.header.metadata.text(node)
        if text:
            string = Constant(op.METADATA, types.METADATA_TYPE, 0)
            string.data = text
            return self.function.enter(string)
        if self._metadata == NONE:
            self._metadata = self.function.enter(_METADATA).id
        return self.function.values[self._metadata]

    def id_of(self, number: i64) -> i64:
        """Return the id that a value number has, or NONE."""
        return self._ids[number] if number < self._next else i64(NONE)

    def own_ids(self) -> vec[i64]:
        """Return the ids of the function's own value numbers."""
        return self._ids[self.header.value_count : self._next]

    def take_number(self) -> i64:
        """Take a relative number."""
        return (self._next - (self.take() & codes.VALUE_NUMBER_MASK)) & codes.VALUE_NUMBER_MASK

    def _typed(self, number: i64, type: Type) -> Value:
        value = self._known(number) if number < self._next else self._awaited(number, type)
        require(value.type is type, "an operand has the wrong type")
        return value

    def _known(self, number: i64) -> Value:
        id = self._ids[number]
        return self.function.values[id] if id != NONE else self._enter_constant(number)

    def _enter_constant(self, number: i64) -> Value:
        constant = self.header.constants.at(number)
        if constant.op != op.INTEGER or not constant.type.legal:
            require(constant.op != op.INLINE_ASSEMBLY, "inline assembly is used as a value")
            self.mark_unsupported(constant.unsupported)
        value = self.function.enter(constant)
        self._ids[number] = value.id
        self._entered.push(number)
        return value

    def _awaited(self, number: i64, type: Type) -> Value:
        if number >= len(self._ids):
            if number - self._next > self.records.capacity():
                raise InvalidInputError("an operand names a value that is never defined")
            if number - self._next > limits.FORWARD_VALUES:
                raise limits.exceeded("the distance from a use to its definition", limits.FORWARD_VALUES)
            self._reach(number + 1)
        if self._ids[number] != NONE:
            placeholder = self.function.values[self._ids[number]]
            require(placeholder.type is type, "an operand has the wrong type")
            return placeholder
        placeholder = self.function.new(op.RESULT, type)
        placeholder.block = _UNDEFINED_YET
        self._ids[number] = placeholder.id
        self._last_own = max(self._last_own, number)
        self.placeholders += 1
        return placeholder

    def _use(self, value: Value) -> Value:
        """All that the entry defines dominates the rest, except the result of an invoke."""
        if value.block != self.block and value.block != NONE and (value.block != 0 or value.op == op.INVOKE):
            self.far_uses.push_pair(value.id, self.block)
        return value

    def _reach(self, count: i64) -> None:
        if count > len(self._ids):
            self._ids = grown(self._ids, count)
