"""Send each instruction to the file that legalises it."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.inline_asm import legalise
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.module import Module
from bitmill.ir.types import Type
from bitmill.ir.values import Call, Value
from bitmill.legalise import (
    addresses,
    atomics,
    bit_counts,
    bitcasts,
    calls,
    constants,
    conversions,
    floats,
    idioms,
    integers,
    intrinsic_table,
    intrinsics,
    members,
    memory,
    operations,
    parts,
    shapes,
    shuffles,
    vectors,
)
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsic_table import Row
from bitmill.legalise.rules import Rules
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

    def lower(self, id: i64, value: Value) -> i64:
        """Legalise an instruction whose operands are final, and return what stands for it."""
        code = value.op
        if code == op.GEP:
            return addresses.element_address(self, id, value)
        if code == op.LOAD or code == op.STORE:
            return self._load_or_store(id, value)
        if op.LAST_PURE < code < operations.PARTS:
            return self._effect(id, value)
        if op.PTRTOINT <= code <= op.ADDRESS or code == op.FREEZE:
            return self._move(id, value)
        if shapes.is_vector(value.type):
            return vectors.lower(self, value)
        if code <= op.XOR:
            return integers.binary(self, id, value)
        if code == op.ICMP:
            return integers.compare(self, id, value)
        if op.TRUNC <= code <= op.SEXT:
            return integers.resize(self, id, value)
        return self._other_scalar(id, value)

    def _load_or_store(self, id: i64, value: Value) -> i64:
        if value.flags & op.ATOMIC:
            return atomics.lower(self, id, value)
        if not value.type.legal:
            return memory.load(self, value.type, value.a, value.flags, value.imm)
        if value.b == NONE or self.type(value.b).legal:
            return self.keep(id)
        memory.store(self, value.b, value.a, value.flags, value.imm)
        return id

    def _other_scalar(self, id: i64, value: Value) -> i64:
        code = value.op
        if op.FPTOUI <= code <= op.FPEXT:
            return conversions.lower(self, id, value)
        if op.BYTE_SWAP <= code <= op.TRAILING_ZEROS:
            return bit_counts.lower(self, id, value)
        if operations.SIGNED_MINIMUM <= code <= operations.LAST_INTEGER_IDIOM:
            return idioms.expand(self, value)
        if code == op.OVERFLOWS:
            return (
                self.keep(id) if idioms.is_machine_word(self.type(value.a)) else idioms.overflows(self, value)
            )
        if code == op.MUL_HIGH_UNSIGNED or code == op.MUL_HIGH_SIGNED:
            return self.keep(id) if value.type.bits == shapes.WORD_BITS else idioms.high_product(self, value)
        return floats.lower(self, id, value)

    def _move(self, id: i64, value: Value) -> i64:
        """Legalise an operation that passes bits on without computing with them."""
        code = value.op
        if code == op.SELECT:
            return (
                vectors.lower(self, value)
                if shapes.is_vector(self.type(value.a))
                else parts.select(self, id, value)
            )
        if code == op.ADDRESS:
            return addresses.address(self, id, value)
        if code == op.PTRTOINT:
            return self.resize(
                value.a if value.type.kind == types.INTEGER_KIND else self.bits_of(value.a), value.type
            )
        if code == op.INTTOPTR:
            address = self.resize(value.a, shapes.shaped_like(value.type, types.I64))
            return address if value.type.legal else self.cast(op.BITCAST, address, value.type)
        if code == op.BITCAST or code == op.ADDRSPACECAST:
            return bitcasts.lower(self, id, value)
        if code == op.FREEZE:
            return parts.freeze(self, value.a)
        if code == op.EXTRACT_VALUE:
            return members.extract_value(self, value)
        if code == op.INSERT_VALUE:
            return members.insert_value(self, value)
        if code == op.EXTRACT_ELEMENT:
            return shuffles.extract(self, value)
        return shuffles.insert(self, value) if code == op.INSERT_ELEMENT else shuffles.shuffle(self, value)

    def _effect(self, id: i64, value: Value) -> i64:
        code = value.op
        if isinstance(value, Call):
            return calls.landing_pad(self, id, value) if code == op.LANDING_PAD else self._call(id, value)
        if code == op.RETURN:
            return calls.leave(self, id, value)
        if code == op.ALLOCA:
            return memory.allocate(self, id, value)
        if code == op.SWITCH:
            return integers.switch(self, id, value)
        if code == op.ATOMIC_RMW or code == op.CMPXCHG:
            return atomics.lower(self, id, value)
        if code == op.RESUME:
            return calls.resume(self, value)
        if code == op.VA_ARG:
            return calls.next_argument(self, value)
        if code == op.FOREIGN:
            raise unsupported("asm goto (callbr) or Windows exception handling")
        return self.keep(id)

    def _call(self, id: i64, call: Call) -> i64:
        callee = self.value(call.a)
        if callee.op == op.SYMBOL and callee.imm == 0:
            row = self._row(callee.aux)
            if row.way != intrinsic_table.ORDINARY:
                result = intrinsics.expand(self, id, call, self.module.globals[callee.aux], row)
                if result != NONE:
                    return result
        elif callee.op == op.INLINE_ASSEMBLY:
            return legalise.lower(self, call)
        return calls.call(self, id, call)

    def _row(self, symbol: i64) -> Row:
        if symbol >= len(self._rows):
            self._rows = vec[Row | None]([None] * len(self.module.globals))
        row = self._rows[symbol]
        if row is None:
            row = self._rows[symbol] = intrinsic_table.find(self.module.globals[symbol])
        return row
