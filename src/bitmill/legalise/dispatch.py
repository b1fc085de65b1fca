"""Send each instruction to the file that legalises it."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties, types
from bitmill.ir.module import Module
from bitmill.ir.properties import has
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import bitcasts, constants, members, parts, shapes
from bitmill.legalise.calls import passing
from bitmill.legalise.editor import Editor, Rules
from bitmill.legalise.float import conversions, floats
from bitmill.legalise.integer import bit_counts, idioms, integers
from bitmill.legalise.intrinsics import expansion, intrinsic_table
from bitmill.legalise.intrinsics.intrinsic_table import Row
from bitmill.legalise.memory import accesses, addresses, atomics
from bitmill.legalise.vector import shuffles, vectors
from bitmill.support.tables import NONE


@final
class Dispatcher(Editor):
    """An editor that knows every expansion."""

    def __init__(self, module: Module, rules: Rules) -> None:
        super().__init__(module, rules)
        self._rows = vec[Row | None]()  # for each global, once it has been called

    def from_pattern(self, type: Type, pattern: int) -> i64:
        """Return the scalar or vector constant with these bits."""
        return constants.from_pattern(self, type, pattern)

    def make(self, value: Value) -> i64:
        """Legalise an instruction whose operands are final, and return what stands for it."""
        code = value.op
        if code == op.ADDRESS:
            return addresses.address(self, value)
        if code == op.GEP:
            return addresses.element_address(self, value)
        if code == op.LOAD or code == op.STORE:
            return self._load_or_store(value)
        if has(code, properties.EFFECT):
            return self._effect(value)
        if has(code, properties.MOVE):
            return self._move(value)
        if shapes.is_vector(value.type):
            whole = self.rules.vectors.whole(self, value)
            return vectors.lower(self, value) if whole == NONE else whole
        if has(code, properties.INTEGER_BINARY):
            return integers.binary(self, value)
        if code == op.ICMP:
            return integers.compare(self, value)
        if has(code, properties.RESIZE):
            return integers.resize(self, value)
        return self._other_scalar(value)

    def _load_or_store(self, value: Value) -> i64:
        if value.flags & op.ATOMIC:
            return atomics.lower(self, value)
        type = value.type if value.b == NONE else self.type(value.b)
        if type.legal:
            return self.keep(value)
        if shapes.is_vector(type) and (whole := self.rules.vectors.whole(self, value)) != NONE:
            return whole
        if value.b == NONE:
            return accesses.load(self, type, value.a, value.flags, value.imm)
        accesses.store(self, value.b, value.a, value.flags, value.imm)
        return value.id

    def _other_scalar(self, value: Value) -> i64:
        code = value.op
        if has(code, properties.CONVERSION):
            return conversions.lower(self, value)
        if has(code, properties.BIT_COUNT):
            return bit_counts.lower(self, value)
        if has(code, properties.INTEGER_IDIOM):
            return idioms.expand(self, value)
        if code == op.OVERFLOWS:
            return (
                self.keep(value)
                if idioms.is_machine_word(self.type(value.a))
                else idioms.overflows(self, value)
            )
        if code == op.MUL_HIGH_UNSIGNED or code == op.MUL_HIGH_SIGNED:
            return (
                self.keep(value) if value.type.bits == shapes.WORD_BITS else idioms.high_product(self, value)
            )
        return floats.lower(self, value)

    def _move(self, value: Value) -> i64:
        """Legalise an operation that passes bits on without computing with them."""
        code = value.op
        if code == op.SELECT:
            return (
                vectors.lower(self, value)
                if shapes.is_vector(self.type(value.a))
                else parts.select(self, value)
            )
        if code == op.PTRTOINT:
            return self.resize(
                value.a if value.type.kind == types.INTEGER_KIND else self.bits_of(value.a), value.type
            )
        if code == op.INTTOPTR:
            address = self.resize(value.a, shapes.shaped_like(value.type, types.I64))
            return address if value.type.legal else self.cast(op.BITCAST, address, value.type)
        if code == op.BITCAST or code == op.ADDRSPACECAST:
            return bitcasts.lower(self, value)
        if code == op.FREEZE:
            return parts.freeze(self, value.a)
        if code == op.EXTRACT_VALUE:
            return members.extract_value(self, value)
        if code == op.INSERT_VALUE:
            return members.insert_value(self, value)
        if code == op.EXTRACT_ELEMENT:
            return shuffles.extract(self, value)
        if code == op.INSERT_ELEMENT:
            return shuffles.insert(self, value)
        whole = self.rules.vectors.whole(self, value)
        return shuffles.shuffle(self, value) if whole == NONE else whole

    def _effect(self, value: Value) -> i64:
        code = value.op
        if code == op.CALL or code == op.INVOKE:
            return self._call(value)
        if code == op.LANDING_PAD:
            return passing.landing_pad(self, value)
        if code == op.RETURN:
            return passing.leave(self, value)
        if code == op.ALLOCA:
            return accesses.allocate(self, value)
        if code == op.SWITCH:
            return integers.switch(self, value)
        if code == op.ATOMIC_RMW or code == op.CMPXCHG:
            return atomics.lower(self, value)
        if code == op.RESUME:
            return passing.resume(self, value)
        if code == op.VA_ARG:
            return passing.next_argument(self, value)
        if code == op.UNSUPPORTED:
            return self.rules.inline_assembly(self, value)  # the reader has refused all but `callbr`
        if code == op.UNREACHABLE:
            self.block.is_cold = True
        elif code == op.INDIRECT_BRANCH:
            self.function.has_computed_jumps = True
        return self.keep(value)

    def _call(self, call: Value) -> i64:
        callee = self.value(call.a)
        if callee.op == op.SYMBOL and callee.imm == 0:
            row = self._row(callee.aux)
            if row.way != intrinsic_table.ORDINARY:
                result = expansion.expand(self, call, self.module.globals[callee.aux], row)
                if result != NONE:
                    return result
        elif callee.op == op.INLINE_ASSEMBLY:
            return self.rules.inline_assembly(self, call)
        return passing.call(self, call)

    def _row(self, symbol: i64) -> Row:
        if symbol >= len(self._rows):
            self._rows = vec[Row | None]([None] * len(self.module.globals))
        row = self._rows[symbol]
        if row is None:
            row = self._rows[symbol] = intrinsic_table.find(self.module.globals[symbol])
        return row
