"""Build instructions of any type at the current point of the walk; each is legalised as it is made."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import attributes, types
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import AttributeList, Attributes
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import numbers, shapes
from bitmill.legalise.cursor import Cursor
from bitmill.legalise.vector.memo import VectorMemo
from bitmill.support.tables import NO_IDS, NONE, Stack, table_of

_LIBRARY_CALL: Final = AttributeList(Attributes(attributes.NO_UNWIND), attributes.NO_ATTRIBUTES, [])

_HASH_FACTOR: Final = 1_000_003
_HASH_MASK: Final = (1 << 40) - 1  # so that nothing overflows


def _mixed(key: i64, field: i64) -> i64:
    return (key * _HASH_FACTOR + ((field ^ field >> 32) & _HASH_MASK)) & _HASH_MASK


def _hash(value: Value, block: i64) -> i64:
    key = _mixed(_mixed(block, value.type.count), value.type.element.kind)
    key = _mixed(_mixed(_mixed(key, value.a), value.b), value.c)
    return _mixed(_mixed(key, value.aux), value.imm)


def _is_same_vector(type: Type, register: Type) -> bool:
    return type.count == register.count and shapes.is_vector(type) and type.element is register.element


class Builder(Cursor):
    """The operations that expansions are written in. Every id that one returns is final."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.in_entry = False  # the instruction in hand came from the entry block
        self.result_address: i64 = NONE  # the hidden pointer, if the function's result needs one
        self.named_words: i64 = 0  # under `ms_abi`, how many words the parameters take
        self.lifetimes_mislead = False
        self.choices: Final = Stack()  # the latest SELECTs
        self.loaded: Final = Stack()  # pairs of a value and its offset, in the middle of a copy
        self._memo: VectorMemo | None = None
        self._scratch: Final[dict[int, int]] = {}
        self._leaves: Final[dict[Type, shapes.Leaves]] = {}
        self._runtime_symbols: Final[dict[bytes, Constant]] = {}

    def make(self, value: Value) -> i64:
        """Legalise an instruction whose operands are final, and return what stands for it."""
        raise NotImplementedError

    def from_pattern(self, type: Type, pattern: int) -> i64:
        """Return the scalar or vector constant with these bits."""
        raise NotImplementedError

    def start(self, function: Function) -> None:
        """Turn to another function."""
        super().start(function)
        self.result_address = NONE
        self.lifetimes_mislead = False
        self.choices.clear()
        self._memo = None
        if self._scratch:
            self._scratch.clear()

    # Looking at values

    @property
    def memo(self) -> VectorMemo:
        """What is known of the function's vectors. Most functions have none."""
        memo = self._memo or VectorMemo()
        self._memo = memo
        return memo

    def has_vector_code(self) -> bool:
        """Whether any of the target's instructions on vectors has been placed."""
        return self._memo is not None and len(self._memo.computed) > 0

    def origin(self, id: i64, code: i64) -> Value | None:
        """Return the operation that a value came from, if it has that opcode."""
        value = self.value(id)
        if shapes.is_vector(value.type):
            value = self.memo.origins.get(id, value)
        return value if value.op == code else None

    def with_origin(self, result: i64, operation: Value, first_new: i64) -> i64:
        """Return a vector, and remember the operation that it stands for unless it is older than some id."""
        if result >= first_new and not self.value(result).is_constant():
            self.memo.origins[result] = operation
        return result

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
        if value.op != op.PARTS:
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

    def is_strict(self) -> bool:
        """Whether the function may look at the floating-point exception flags, or change the rounding mode."""
        return self.function.attributes.function.flags & attributes.STRICT_FP != 0

    # Placing instructions

    def native(self, opcode: i64, type: Type, a: i64, b: i64 = NONE, imm: i64 = 0, c: i64 = NONE) -> i64:
        """Place a pure instruction of the target. It reads vector registers whatever their type."""
        value = self.new(op.TARGET_OPERATION, type, a, b, c)
        value.aux = opcode
        value.imm = imm
        return self.keep_once(value) if shapes.is_vector(type) else self.keep(value)

    def native_effect(self, opcode: i64, type: Type, a: i64 = NONE) -> i64:
        """Place an instruction of the target that must not be moved or dropped."""
        value = self.new(op.TARGET_EFFECT, type, a)
        value.aux, value.results = opcode, NO_IDS
        return self.keep(value)

    def native_access(self, opcode: i64, imm: i64, a: i64, args: list[i64], results: list[Type]) -> list[i64]:
        """Like `native_effect`, with any number of further operands and of results. Return the results."""
        value = self.new(op.TARGET_EFFECT, types.VOID, a)
        ids = [self.new(op.RESULT, type).id for type in results]
        value.aux, value.imm, value.args, value.results = opcode, imm, table_of(args), table_of(ids)
        self.keep(value)
        return ids

    def keep_once(self, value: Value) -> i64:
        """Place a pure instruction on vectors, unless the block has it already.

        One that depends only on splats goes beside them, which is usually outside the loop.
        """
        memo, defining = self.memo, self._shared_block(value)
        block = self.block if defining == NONE else self.function.graph.blocks[defining]
        key = _hash(value, block.number)
        known = memo.computed.get(key)
        if known is not None and known.block == block.number and known.computes_same(value):
            return known.id
        memo.computed[key] = value
        if block is self.block:
            self.keep(value)
        else:
            self.insert_last(block, value)
        if defining != NONE:
            memo.defining_blocks[value.id] = defining
        return value.id

    def _shared_block(self, value: Value) -> i64:
        """Return the block of the splats that all of an instruction's variable operands come from, or NONE."""
        defining_blocks = self.memo.defining_blocks
        shared: i64 = NONE
        if defining_blocks:
            for id in (value.a, value.b, value.c):
                if id != NONE and not self.value(id).is_constant():
                    defining: i64 = defining_blocks.get(id, NONE)
                    if defining == NONE or (shared != NONE and defining != shared):
                        return NONE
                    shared = defining
        return shared

    # Making values

    def bundle(self, type: Type, parts: list[i64]) -> i64:
        """Return the value that has these parts."""
        if type.legal or (len(parts) == 1 and _is_same_vector(type, self.type(parts[0]))):
            return parts[0]
        whole = self.new(op.PARTS, type)
        whole.args = table_of(parts)
        return whole.id

    def constant(self, type: Type, number: int) -> i64:
        """Return the scalar with these bits, or the vector with them in every lane."""
        if type.legal and type.kind <= types.POINTER_KIND:
            signed = number & 1 if type is types.I1 else numbers.as_signed(number, type.bits)
            return self.function.integer(type, signed)
        if shapes.is_vector(type):
            shapes.check_parts(type.count)
            return self.from_pattern(type, numbers.repeated(number, type.element.bits, type.count))
        return self.from_pattern(type, numbers.as_unsigned(number, type.bits))

    def undefined(self, type: Type) -> i64:
        """Return any value of a scalar or vector type."""
        return self.new(op.UNDEFINED, type).id if type.legal else self.constant(type, 0)

    def unary(self, code: i64, a: i64) -> i64:
        """Apply an operation whose result has its operand's type."""
        return self.make(self.new(code, self.type(a), a))

    def binary(self, code: i64, a: i64, b: i64) -> i64:
        """Apply an operation whose result has its operands' type."""
        return self.make(self.new(code, self.type(a), a, b))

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
        comparison = self.new(code, shapes.shaped_like(self.type(a), types.I1), a, b)
        comparison.imm = predicate
        return self.make(comparison)

    def test(self, predicate: i64, a: i64, number: int) -> i64:
        """Compare a value with the constant that has these bits."""
        return self.compare(predicate, a, self.constant(self.type(a), number))

    def overflows(self, code: i64, signed: bool, a: i64, b: i64) -> i64:
        """Tell whether an ADD, SUB or MUL overflows."""
        check = self.new(op.OVERFLOWS, shapes.shaped_like(self.type(a), types.I1), a, b)
        check.aux = code
        check.imm = 1 if signed else 0
        return self.make(check)

    def select(self, condition: i64, a: i64, b: i64) -> i64:
        """Choose `a` where the condition holds, else `b`."""
        return self.make(self.new(op.SELECT, self.type(a), condition, a, b))

    def cast(self, code: i64, a: i64, type: Type) -> i64:
        """Convert a value."""
        return a if self.type(a) is type else self.make(self.new(code, type, a))

    def resize(self, a: i64, type: Type, signed: bool = False) -> i64:
        """Truncate or extend an integer or a vector of them."""
        bits = self.type(a).bits
        if bits == type.bits:
            return a
        return self.cast(op.TRUNC if bits > type.bits else op.SEXT if signed else op.ZEXT, a, type)

    def bits_of(self, a: i64) -> i64:
        """Reinterpret each lane as an integer."""
        return self.cast(op.BITCAST, a, shapes.as_integers(self.type(a)))

    def shuffle(self, a: i64, mask: list[i64], b: i64 = NONE) -> i64:
        """Pick lanes from `a` and then `b`. A lane of NONE may be anything."""
        type = shapes.vector_type(self.type(a).element, len(mask))
        shuffle = self.new(op.SHUFFLE, type, a, a if b == NONE else b)
        shuffle.numbers = table_of(mask)
        return self.make(shuffle)

    def like(self, model: Value, type: Type, a: i64, b: i64 = NONE, c: i64 = NONE) -> i64:
        """Apply another instruction's operation to these operands."""
        value = self.new(model.op, type, a, b, c)
        value.imm = model.imm
        value.aux = model.aux
        value.flags = model.flags & (op.EXACT | op.NO_NANS)
        return self.make(value)

    def offset(self, address: i64, distance: i64) -> i64:
        """Add a constant to an address."""
        if distance == 0:
            return address
        moved = self.new(op.ADDRESS, types.PTR, address)
        moved.imm = distance
        return self.make(moved)

    def load(self, type: Type, address: i64, distance: i64 = 0, flags: i64 = 0, alignment: i64 = 1) -> i64:
        """Read memory at a distance from an address that has an alignment."""
        access = self.new(op.LOAD, type, self.offset(address, distance))
        return self._access(access, flags, alignment | distance)

    def store(self, value: i64, address: i64, distance: i64 = 0, flags: i64 = 0, alignment: i64 = 1) -> i64:
        """Write memory at a distance from an address that has an alignment."""
        access = self.new(op.STORE, types.VOID, self.offset(address, distance), value)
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
        slot = self.new(op.ALLOCA, types.PTR)
        slot.aux = size
        slot.imm = max(alignment, shapes.REGISTER_BYTES)
        slot.subject = types.I8
        id = self.insert_slot(slot)
        if shared:
            self._scratch[size] = id
        return id

    def runtime_symbol(self, name: bytes) -> i64:
        """Return the address of a library function."""
        symbol = self._runtime_symbols.get(name)
        if symbol is None:
            symbol = self._runtime_symbols[name] = Constant(op.RUNTIME_SYMBOL, types.PTR)
            symbol.data = name
        return self.function.enter(symbol).id

    def new_call(self, callee: i64, type: Type, arguments: list[i64], described: AttributeList) -> Value:
        """Return a CALL that is in no block."""
        call = self.new(op.CALL, type, callee)
        call.args, call.results = table_of(arguments), NO_IDS
        call.attributes = described
        return call

    def call(self, name: bytes, type: Type, arguments: list[i64], flags: i64 = 0) -> i64:
        """Call a library function that does not unwind."""
        call = self.new_call(self.runtime_symbol(name), type, arguments, _LIBRARY_CALL)
        call.flags = flags
        return self.make(call)
