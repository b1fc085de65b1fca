"""Build instructions of any type at the current point of the walk; each is legalised as it is made."""

from typing import Final

from librt.vecs import append, extend, pop, vec
from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir import attributes, types
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import AttributeList, Attributes
from bitmill.ir.constants import Constant
from bitmill.ir.function import Block, Function
from bitmill.ir.module import FUNCTION, Global, Module
from bitmill.ir.types import Type
from bitmill.ir.values import Call, Value
from bitmill.legalise import numbers, shapes
from bitmill.legalise.operations import PARTS
from bitmill.legalise.rules import Rules
from bitmill.legalise.vector_memo import VectorMemo
from bitmill.support.tables import NO_IDS, NONE, table_of

MAX_GROWTH: Final = 1 << 22  # the values that one function may gain, beyond `GROWTH_FACTOR` times its own
GROWTH_FACTOR: Final = 16

_NO_FUNCTION: Final = Function(Global(NONE, FUNCTION, types.VOID))
_LIBRARY_CALL: Final = AttributeList(Attributes(attributes.NO_UNWIND), attributes.NO_ATTRIBUTES, [])


class Editor:
    """The function being legalised and the block being rebuilt. Every id that it returns is final."""

    def __init__(self, module: Module, rules: Rules) -> None:
        self.module = module
        self.rules = rules
        self.function = _NO_FUNCTION
        self.block: i64 = 0
        self.in_entry = False  # the instruction in hand came from the entry block
        self.slots = vec[i64]()  # fixed ALLOCAs that have yet to enter the entry block
        self.result_address: i64 = NONE  # the hidden pointer, if the function's result needs one
        self.lifetimes_mislead = False
        self.choices = NO_IDS  # the latest SELECTs of one block
        self.choices_block: i64 = NONE
        self._memo: VectorMemo | None = None
        self._scratch: dict[int, int] = {}
        self._limit: i64 = 0
        # The block so far is `_original[:_same]`, then `_kept[:_count]`.
        self._original = NO_IDS
        self._same: i64 = 0
        self._kept = vec[i64]()
        self._count: i64 = 0
        self._leaves: dict[Type, shapes.Leaves] = {}

    def lower(self, id: i64, value: Value) -> i64:
        """Legalise an instruction whose operands are final, and return what stands for it."""
        raise NotImplementedError

    def from_pattern(self, type: Type, pattern: int) -> i64:
        """Return the scalar or vector constant with these bits."""
        raise NotImplementedError

    def start(self, function: Function) -> None:
        """Turn to another function."""
        self.function = function
        self.result_address = NONE
        self.lifetimes_mislead = False
        self._limit = len(function.values) * GROWTH_FACTOR + MAX_GROWTH
        self._count = self._same = 0
        self.choices_block = NONE
        self._memo = None
        if len(self.slots):
            self.slots = vec[i64]()
            self._scratch = {}

    def finish(self) -> None:
        """Let go of the function, so that it is freed before the next one is read."""
        self.function = _NO_FUNCTION
        self._memo = None

    # Looking at values

    @property
    def memo(self) -> VectorMemo:
        """What is known of the function's vectors. Most functions have none."""
        memo = self._memo or VectorMemo()
        self._memo = memo
        return memo

    def origin(self, id: i64, code: i64) -> Value | None:
        """Return the operation that a value came from, if it has that opcode."""
        value = self.value(id)
        if shapes.is_vector(value.type):
            value = self.memo.origins.get(id, value)
        return value if value.op == code else None

    def value(self, id: i64) -> Value:
        """Return the value with an id."""
        return self.function.values[id]

    def type(self, id: i64) -> Type:
        """Return the type of a value."""
        return self.function.values[id].type

    def is_integer(self, id: i64, number: i64) -> bool:
        """Whether a value is that legal integer constant."""
        value = self.value(id)
        return value.op == op.INTEGER and value.imm == number

    def is_native(self, id: i64, opcode: i64) -> bool:
        """Whether a value is the result of that instruction of the target."""
        value = self.value(id)
        return value.op == op.TARGET_OPERATION and value.aux == opcode

    def parts(self, id: i64) -> list[i64]:
        """Return the parts of an illegal value, or a legal value alone."""
        value = self.value(id)
        if value.op != PARTS:
            return [id]
        if value.imm:
            return [leaf for node in value.args for leaf in self.parts(node)]
        return [part for part in value.args]

    def leaves(self, aggregate: Type) -> shapes.Leaves:
        """Return the scalars and vectors of an aggregate type."""
        leaves = self._leaves.get(aggregate)
        if leaves is None:
            leaves = self._leaves[aggregate] = shapes.Leaves(aggregate)
        return leaves

    def has_feature(self, features: i64) -> bool:
        """Whether the function may use an extension of the instruction set, or any of several."""
        return self.function.features & features != 0

    def avoids_vectors(self) -> bool:
        """Whether vector registers are only for the floats and vectors that the function itself has."""
        return self.function.attributes.function.flags & attributes.NO_IMPLICIT_FLOAT != 0

    # Placing instructions

    def keep(self, id: i64) -> i64:
        """Put a legal instruction next in the block."""
        if self._count == 0 and self._same < len(self._original) and self._original[self._same] == id:
            self._same += 1
            return id
        if self._count == len(self._kept):
            self._kept = append(self._kept, id)
        else:
            self._kept[self._count] = id
        self._count += 1
        return id

    def add(self, value: Value) -> i64:
        """Give a value its id, without putting it in a block."""
        id = self.function.add(value)
        if id > self._limit:
            raise unsupported(f"code that expands to more than {self._limit} operations")
        return id

    def emit(self, value: Value) -> i64:
        """Put a new, legal instruction next in the block."""
        return self.keep(self.add(value))

    def native(self, opcode: i64, type: Type, a: i64, b: i64 = NONE, imm: i64 = 0, c: i64 = NONE) -> i64:
        """Place a pure instruction of the target. It reads vector registers whatever their type."""
        value = Value(op.TARGET_OPERATION, type, a, b, c)
        value.aux = opcode
        value.imm = imm
        return self.emit_once(value) if shapes.is_vector(type) else self.emit(value)

    def native_effect(self, opcode: i64, type: Type, a: i64 = NONE) -> i64:
        """Place an instruction of the target that must not be moved or dropped."""
        value = Value(op.TARGET_EFFECT, type, a)
        value.aux = opcode
        return self.emit(value)

    def emit_once(self, value: Value) -> i64:
        """Place a pure instruction on vectors, unless the block has it already.

        One that depends only on splats goes beside them, which is usually outside the loop.
        """
        memo = self.memo
        inputs = [
            id for id in (value.a, value.b, value.c) if id != NONE and self.value(id).op > op.LAST_CONSTANT
        ]
        homes = {memo.homes.get(id, NONE) for id in inputs}
        home: i64 = homes.pop() if len(homes) == 1 else NONE
        block = self.block if home == NONE else home
        key = (
            value.type,
            int(block),
            int(value.aux),
            int(value.a),
            int(value.b),
            int(value.c),
            int(value.imm),
        )
        if key not in memo.computed:
            id = memo.computed[key] = self.add(value)
            if block == self.block:
                self.keep(id)
            else:
                self.insert_last(block, id)
            if home != NONE:
                memo.homes[id] = home
        return memo.computed[key]

    def insert_last(self, index: i64, id: i64) -> None:
        """Put an instruction before the terminator of a finished block."""
        block = self.function.blocks[index]
        instructions, terminator = pop(block.instructions)
        block.instructions = append(append(instructions, id), terminator)

    def make(self, value: Value) -> i64:
        """Legalise a new instruction."""
        return self.lower(self.add(value), value)

    def placed(self) -> i64:
        """Return a count that grows whenever a new instruction is placed."""
        return self._count

    def take(self) -> vec[i64]:
        """Return the instructions placed since the last time, and forget them."""
        count = self._count
        self._count = 0
        return self._kept[:count]

    def open_block(self, index: i64) -> vec[i64]:
        """Turn to one of the original blocks, and return its instructions."""
        self.block = index
        self.in_entry = index == 0
        self.function.order = append(self.function.order, index)
        self._original = self.function.blocks[index].instructions
        return self._original

    def reopen_block(self) -> None:
        """Start again on the block that was last closed."""
        self._original = self.function.blocks[self.block].instructions

    def rename_last(self, new: i64, id: i64) -> None:
        """Make a new instruction take the place of the one with an id, for all that use it."""
        self.function.values[id] = self.value(new)
        if self._count and self._kept[self._count - 1] == new:
            self._count -= 1
        self.keep(id)

    def close_block(self) -> None:
        """Hand the placed instructions to the current block, which keeps its list if that is the same."""
        if self._count or self._same != len(self._original):
            instructions = self._original[: self._same]
            self.function.blocks[self.block].instructions = extend(instructions, self.take())
        self._original = NO_IDS
        self._same = 0

    def split_block(self) -> Block:
        """End the current block, which must have been given a terminator, and go on in a new one.

        The new block takes over the successors. Returns the old one, for the caller to give it its own.
        """
        function = self.function
        head = function.blocks[self.block]
        tail = Block()
        tail.successors = head.successors
        tail.weights = head.weights
        head.weights = vec[i64]()
        self.close_block()
        self.block = len(function.blocks)
        function.blocks = append(function.blocks, tail)
        function.order = append(function.order, self.block)
        return head

    # Making values

    def bundle(self, type: Type, parts: list[i64]) -> i64:
        """Return the value that has these parts."""
        if type.legal:
            return parts[0]
        whole = Value(PARTS, type)
        whole.args = table_of(parts)
        return self.add(whole)

    def constant(self, type: Type, number: int) -> i64:
        """Return the scalar with these bits, or the vector with them in every lane."""
        if type.legal and type.kind <= types.POINTER_KIND:
            signed = number & 1 if type is types.I1 else numbers.as_signed(number, type.bits)
            return self.add(Constant(op.INTEGER, type, signed))
        if shapes.is_vector(type):
            shapes.check_parts(type.count)
            return self.from_pattern(type, numbers.repeated(number, type.element.bits, type.count))
        return self.from_pattern(type, numbers.as_unsigned(number, type.bits))

    def undefined(self, type: Type) -> i64:
        """Return any value of a scalar or vector type."""
        return self.add(Constant(op.UNDEFINED, type)) if type.legal else self.constant(type, 0)

    def unary(self, code: i64, a: i64) -> i64:
        """Apply an operation whose result has its operand's type."""
        return self.make(Value(code, self.type(a), a))

    def binary(self, code: i64, a: i64, b: i64) -> i64:
        """Apply an operation whose result has its operands' type."""
        return self.make(Value(code, self.type(a), a, b))

    def immediate(self, code: i64, a: i64, number: int) -> i64:
        """Apply an operation to a value and a constant."""
        return self.binary(code, a, self.constant(self.type(a), number))

    def invert(self, a: i64) -> i64:
        """Flip every bit."""
        return self.immediate(op.XOR, a, -1)

    def negate(self, a: i64) -> i64:
        """Subtract an integer from zero."""
        return self.binary(op.SUB, self.constant(self.type(a), 0), a)

    def compare(self, predicate: i64, a: i64, b: i64) -> i64:
        """Compare integers or floats."""
        code = op.FCMP if predicate <= op.FLOAT_ANY else op.ICMP
        comparison = Value(code, shapes.shaped_like(self.type(a), types.I1), a, b)
        comparison.imm = predicate
        return self.make(comparison)

    def test(self, predicate: i64, a: i64, number: int) -> i64:
        """Compare a value with the constant that has these bits."""
        return self.compare(predicate, a, self.constant(self.type(a), number))

    def overflows(self, code: i64, signed: bool, a: i64, b: i64) -> i64:
        """Tell whether an ADD, SUB or MUL overflows."""
        check = Value(op.OVERFLOWS, shapes.shaped_like(self.type(a), types.I1), a, b)
        check.aux = code
        check.imm = 1 if signed else 0
        return self.make(check)

    def select(self, condition: i64, a: i64, b: i64) -> i64:
        """Choose `a` where the condition holds, else `b`."""
        return self.make(Value(op.SELECT, self.type(a), condition, a, b))

    def cast(self, code: i64, a: i64, type: Type) -> i64:
        """Convert a value."""
        return a if self.type(a) is type else self.make(Value(code, type, a))

    def resize(self, a: i64, type: Type, signed: bool = False) -> i64:
        """Truncate or extend an integer or a vector of them."""
        bits = self.type(a).bits
        if bits == type.bits:
            return a
        return self.cast(op.TRUNC if bits > type.bits else op.SEXT if signed else op.ZEXT, a, type)

    def bits_of(self, a: i64) -> i64:
        """Reinterpret each lane as an integer."""
        return self.cast(op.BITCAST, a, shapes.as_integers(self.type(a)))

    def shuffle(self, a: i64, picks: list[i64], b: i64 = NONE) -> i64:
        """Pick lanes from `a` and then `b`. A pick of NONE may be anything."""
        type = shapes.vector_type(self.type(a).element, len(picks))
        shuffle = Value(op.SHUFFLE, type, a, a if b == NONE else b)
        shuffle.numbers = table_of(picks)
        return self.make(shuffle)

    def like(self, model: Value, type: Type, a: i64, b: i64 = NONE, c: i64 = NONE) -> i64:
        """Apply another instruction's operation to these operands."""
        value = Value(model.op, type, a, b, c)
        value.imm = model.imm
        value.aux = model.aux
        value.flags = model.flags & (op.EXACT | op.NO_NANS)
        return self.make(value)

    def offset(self, address: i64, distance: i64) -> i64:
        """Add a constant to an address."""
        if distance == 0:
            return address
        moved = Value(op.ADDRESS, types.PTR, address)
        moved.imm = distance
        return self.make(moved)

    def load(self, type: Type, address: i64, distance: i64 = 0, flags: i64 = 0, alignment: i64 = 1) -> i64:
        """Read memory at a distance from an address that has an alignment."""
        access = Value(op.LOAD, type, self.offset(address, distance))
        return self._access(access, flags, alignment | distance)

    def store(self, value: i64, address: i64, distance: i64 = 0, flags: i64 = 0, alignment: i64 = 1) -> i64:
        """Write memory at a distance from an address that has an alignment."""
        access = Value(op.STORE, types.VOID, self.offset(address, distance), value)
        return self._access(access, flags, alignment | distance)

    def _access(self, access: Value, flags: i64, address_bits: i64) -> i64:
        access.imm = address_bits & -address_bits
        access.flags = flags
        return self.make(access)

    def scratch(self, size: i64, alignment: i64 = shapes.REGISTER_BYTES) -> i64:
        """Return stack memory that is good until the next request for it."""
        shared = alignment <= shapes.REGISTER_BYTES
        if shared and size in self._scratch:
            return self._scratch[size]
        slot = Value(op.ALLOCA, types.PTR)
        slot.aux = size
        slot.imm = max(alignment, shapes.REGISTER_BYTES)
        slot.subject = types.I8
        id = self.add(slot)
        self.slots = append(self.slots, id)
        if shared:
            self._scratch[size] = id
        return id

    def runtime_symbol(self, name: bytes) -> i64:
        """Return the address of a library function."""
        symbol = Constant(op.RUNTIME_SYMBOL, types.PTR)
        symbol.data = name
        return self.add(symbol)

    def call(self, name: bytes, type: Type, arguments: list[i64], flags: i64 = 0) -> i64:
        """Call a library function that does not unwind."""
        call = Call(op.CALL, type, self.runtime_symbol(name))
        call.args = table_of(arguments)
        call.attributes = _LIBRARY_CALL
        call.flags = flags
        return self.make(call)
