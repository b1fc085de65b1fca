"""Turn a binding into a *term*: a DWARF expression with holes for the values whose places vary.

DWARF computes in whole words, and the bits above a narrow value are unspecified. So a value is extended only before
an operation that would look at those. A value that got no register, because its users folded it, is computed from its
operands. Whatever cannot be said exactly has no term.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.binding import binds_locally, is_emitted
from bitmill.codegen.debug.bindings import FIRST_CONSTANT, Binding, Bindings
from bitmill.codegen.debug.places import Places
from bitmill.codegen.debug.points import Points
from bitmill.codegen.select.builder import Builder, is_fixed_object
from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf as dw
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.debug_records import PROMOTED, VALUE
from bitmill.ir.values import Value
from bitmill.mir.virtual import INCOMING_SLOT
from bitmill.support.bits import bit
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NONE, Stack

# What a term's tokens give.
DIRECT: Final = 0  # nothing: the variable is its one value, wherever that is
COMPUTED: Final = 1  # the variable's value
ADDRESSED: Final = 2  # its address
LITERAL: Final = 3  # nothing: its bytes are `data`

# A token is a kind and two operands.
TOKEN_FIELDS: Final = 3
OPERATION: Final = 0  # one without operands
WITH_OPERAND: Final = 1  # an operation and its unsigned operand
NUMBER: Final = 2
HOLE: Final = 3  # a value, plus a number
FRAME: Final = 4  # the address of a slot, plus a number
GLOBAL: Final = 5  # the address of a global, plus a number

_WORD_BITS: Final = 64
_DEEPEST: Final = 4  # of the folded values that are recomputed
_LONGEST: Final = 96  # numbers in an expression
_SMALL: Final = 1 << 31


@final
@mypyc_attr(acyclic=True)
class Term:
    """Its tokens are `Terms.tokens[first:end]`."""

    def __init__(self) -> None:
        self.form: i64 = DIRECT
        self.first: i64 = 0
        self.end: i64 = 0
        self.data = b""


@final
class Terms:
    """One function's are `items[:count]`. Bindings that say the same have the same term."""

    def __init__(self, builder: Builder, bindings: Bindings, points: Points, places: Places) -> None:
        self.items = vec[Term]()
        self.count: i64 = 0
        self.tokens: Final = Stack()
        self._builder: Final = builder
        self._bindings: Final = bindings
        self._points: Final = points
        self._places: Final = places
        self._known: Final = PairTable()  # one more than the term
        self._first: i64 = 0  # of the tokens of the term in hand
        self._bits: i64 = 0  # how many of the latest result's mean something
        self._is_sound = True

    def reset(self) -> None:
        """Start on another function."""
        self.count = self.tokens.size = 0
        self._known.clear(self._bindings.count)

    def of(self, binding: Binding) -> i64:
        """Return a binding's term, or NONE."""
        if binding.end != binding.first + 1:
            return self._translate(binding) if binding.end > binding.first else i64(NONE)
        operand = self._bindings.operands[binding.first]
        way = (
            binding.kind
            if binding.kind == VALUE or binding.kind == PROMOTED
            else 1 + i64(binding.is_indirect)
        )
        key = 8 * binding.expression + way
        known = self._known.get(key, operand)
        if known == NONE:
            known = self._translate(binding) + 1
            self._known.put(key, operand, known)
        return known - 1

    def of_argument(self, id: i64) -> i64:
        """Return the term of an argument, or NONE. One for each string that is passed would cost more than it tells."""
        if self._builder.values[id].op == op.SYMBOL:
            return NONE
        self._begin()
        self._push(id, 0)
        return self._finish(COMPUTED)

    def displaced(self, term: i64, offset: i64) -> i64:
        """Return the term for the address some bytes after an ADDRESSED term's."""
        known = self._known.get(-2 - term, offset) if offset else term
        if known == NONE:
            self._begin()
            self.tokens.push_all(self.tokens.items, self.items[term].first, self.items[term].end)
            self._add_offset(offset)
            known = self._finish(ADDRESSED)
            self._known.put(-2 - term, offset, known)
        return known

    def _begin(self) -> None:
        self._first, self._is_sound = self.tokens.size, True

    def _finish(self, form: i64) -> i64:
        tokens, first = self.tokens, self._first
        if not self._is_sound or (tokens.size == first and form != LITERAL):
            tokens.size = first
            return NONE
        if self.count == len(self.items):
            self.items = append(self.items, Term())
        term = self.items[self.count]
        self.count += 1
        if form == COMPUTED and self._ends_with(dw.OP_DEREF):
            form, tokens.size = ADDRESSED, tokens.size - TOKEN_FIELDS
        elif form == COMPUTED and tokens.size == first + TOKEN_FIELDS and tokens[first] == HOLE:
            form = COMPUTED if tokens[first + 2] else DIRECT
        term.form, term.first, term.end = form, first, tokens.size
        return self.count - 1

    def _translate(self, binding: Binding) -> i64:
        nodes, expression = self._builder.function.metadata, binding.expression
        operand, end = self._bindings.operands[binding.first], nodes.size(expression)
        if nodes.kind(expression) != di.EXPRESSION:
            raise di.malformed("a debug record has no expression")
        self._begin()
        position: i64 = 1
        is_address = binding.kind != VALUE
        if binding.kind == PROMOTED:  # the operand is what its address held
            is_address = nodes.field(expression, position) == dw.OP_DEREF
            position += i64(is_address)
            self._is_sound = is_address or end == 1 or nodes.field(expression, 1) == dw.OP_LLVM_FRAGMENT
        if not is_address and (end == 1 or nodes.field(expression, 1) == dw.OP_LLVM_FRAGMENT):
            return self._plain(operand)
        if nodes.field(expression, position) != dw.OP_LLVM_ARG and binding.end == binding.first + 1:
            self._push(operand, 0)
        if binding.is_indirect:
            self._add(OPERATION, dw.OP_DEREF, 0)
        if self._run(binding, position, end) and not is_address:
            if self._bits < 8:
                self._extend(self._bits, False)
            return self._finish(COMPUTED)
        self._is_sound &= is_address or self._ends_with(dw.OP_DEREF)
        return self._finish(ADDRESSED if is_address else COMPUTED)

    def _plain(self, operand: i64) -> i64:
        constant = self._constant(operand)
        if constant is not None and constant.op == op.BITS and constant.type.scalar.bits >= 8:
            term = self._finish(LITERAL)
            if term != NONE:
                self.items[term].data = constant.data
            return term
        self._push(operand, 0)
        return self._finish(COMPUTED)

    def _constant(self, operand: i64) -> Constant | None:
        if operand <= FIRST_CONSTANT:
            return self._builder.function.metadata.module_constant(FIRST_CONSTANT - operand)
        value = self._builder.values[operand] if operand != NONE else None
        return value.constant if value is not None and value.op == op.BITS else None

    def _run(self, binding: Binding, position: i64, end: i64) -> bool:
        """Add an expression's operations. Return whether it says that the result is the value itself."""
        nodes, expression, is_value = self._builder.function.metadata, binding.expression, False
        self._is_sound &= end <= _LONGEST
        while position < end and self._is_sound:
            operation = nodes.field(expression, position)
            first, second = nodes.field(expression, position + 1), nodes.field(expression, position + 2)
            position += 1 + dw.operand_count(operation)
            if operation == dw.OP_STACK_VALUE:
                is_value = True
            elif operation == dw.OP_LLVM_ARG:
                is_given = 0 <= first < binding.end - binding.first
                self._push(self._bindings.operands[binding.first + first] if is_given else i64(NONE), 0)
            elif operation != dw.OP_LLVM_FRAGMENT and operation != dw.OP_LLVM_TAG_OFFSET:
                self._operate(operation, first, second)
        return is_value

    def _operate(self, operation: i64, first: i64, second: i64) -> None:
        if operation == dw.OP_CONSTU or operation == dw.OP_CONSTS:
            self._add(NUMBER, first, i64(operation == dw.OP_CONSTS))
        elif operation == dw.OP_PLUS_UCONST:
            self._add_offset(first)
        elif dw.OP_LIT0 <= operation < dw.OP_LIT0 + dw.SHORT_OPERANDS:
            self._add(NUMBER, operation - dw.OP_LIT0, 0)
        elif operation == dw.OP_DEREF:
            self._add(OPERATION, operation, 0)
            self._bits = _WORD_BITS
        elif operation == dw.OP_DEREF_SIZE and 0 < first <= 8:
            self._add(WITH_OPERAND, operation, first)
            self._bits = _WORD_BITS
        elif operation == dw.OP_LLVM_CONVERT and 0 < first <= _WORD_BITS:
            if first > self._bits:
                self._extend(self._bits, second == dw.ATE_SIGNED)
            self._bits = first
        elif operation == dw.OP_LLVM_EXTRACT_BITS_SEXT or operation == dw.OP_LLVM_EXTRACT_BITS_ZEXT:
            self._is_sound &= 0 <= first < _WORD_BITS and 0 < second <= _WORD_BITS - first
            self._with_number(dw.OP_SHR, first)
            self._extend(second if self._is_sound else i64(1), operation == dw.OP_LLVM_EXTRACT_BITS_SEXT)
            self._bits = _WORD_BITS
        else:
            self._compute(operation)

    def _compute(self, operation: i64) -> None:
        if operation == dw.OP_SHR or operation == dw.OP_SHRA or operation == dw.OP_DIV:
            self._extend_both(operation != dw.OP_SHR)
        elif operation == dw.OP_SHL:
            self._extend_top(False)
        elif dw.OP_EQ <= operation <= dw.OP_NE:  # LLVM has the same operations for unsigned comparisons
            is_signed = self._ends_with_number() and self.tokens[self.tokens.size - 1] != 0
            self._is_sound &= is_signed or operation == dw.OP_EQ or operation == dw.OP_NE
            self._extend_both(True)
            self._bits = _WORD_BITS
        elif operation not in (dw.OP_PLUS, dw.OP_MINUS, dw.OP_MUL, dw.OP_AND, dw.OP_OR, dw.OP_XOR):
            self._is_sound &= operation in (dw.OP_NOT, dw.OP_NEG, dw.OP_DUP, dw.OP_SWAP)
        self._add(OPERATION, operation, 0)

    # Operands

    def _push(self, operand: i64, depth: i64) -> None:
        if operand >= 0:
            self._push_value(self._builder.values[operand], depth)
            return
        constant = self._constant(operand)
        if constant is not None and constant.op == op.INTEGER:
            self._add(NUMBER, constant.imm, 0)
            self._bits = constant.type.bits
        elif constant is not None and constant.op == op.SYMBOL and self._has_known_address(constant.aux):
            self._add(GLOBAL, constant.aux, constant.imm)
            self._bits = min(constant.type.bits, _WORD_BITS)
        else:
            self._is_sound = False

    def _push_value(self, value: Value, depth: i64) -> None:
        builder = self._builder
        vreg = builder.machine.vregs[value.vreg] if value.vreg != NONE else None
        remat = vreg.remat if vreg is not None and value.op == op.PARAMETER else None
        if value.op == op.INTEGER:
            self._add(NUMBER, value.imm, 0)
        elif value.op == op.SYMBOL and self._has_known_address(value.aux):
            self._add(GLOBAL, value.aux, value.imm)
        elif is_fixed_object(value):
            self._push_slot(builder.slot_if_any(value.id), 0)
        elif vreg is not None and remat is not None:
            self._push_slot(remat.slot, remat.offset)
            if vreg.remat_loads:
                self._add(OPERATION, dw.OP_DEREF, 0)
        elif vreg is not None and (value.is_wanted or value.op == op.PARAMETER):
            self._add(HOLE, self._places.want(vreg.number), 0)
        elif depth < _DEEPEST:
            self._recompute(value, depth + 1)
        else:
            self._is_sound = False
        self._bits = min(value.type.bits, _WORD_BITS)

    def _has_known_address(self, index: i64) -> bool:
        """A debugger sees only what the static linker knew, and debug information must not make that need a symbol."""
        symbol = self._builder.module.globals[index]
        is_plain = not symbol.thread_local and symbol.section != b"llvm.metadata"
        return is_plain and is_emitted(symbol) and binds_locally(symbol, self._builder.output)

    def _push_slot(self, slot: i64, offset: i64) -> None:
        self._is_sound &= slot != NONE and (
            self._points.is_slot_used[slot] != 0 or self._builder.machine.slots[slot].kind == INCOMING_SLOT
        )
        self._add(FRAME, slot, offset)

    def _recompute(self, value: Value, depth: i64) -> None:
        code, values = value.op, self._builder.values
        if code == op.PARTS and len(value.args) == 1 and _lies_as_in_memory(value, values[value.args[0]]):
            self._push(value.args[0], depth)
        elif code == op.BITCAST or (code == op.TRUNC and value.type is not types.I1):
            self._push(value.a, depth)
        elif value.type.kind > types.POINTER_KIND:
            self._is_sound = False
        elif code == op.ZEXT or code == op.SEXT:
            self._push(value.a, depth)
            self._extend(self._bits, code == op.SEXT)
        elif code == op.ADDRESS:
            self._push(value.a, depth)
            self._add_offset(value.imm)
            if value.b != NONE:
                self._push(value.b, depth)
                self._with_number(dw.OP_MUL, value.aux)
                self._add(OPERATION, dw.OP_PLUS, 0)
        elif (operation := _operation_of(code)) != NONE and value.type is not types.I1:
            self._push(value.a, depth)
            self._push(value.b, depth)
            self._compute(operation)
        else:
            self._is_sound = False

    # Tokens

    def _add(self, kind: i64, first: i64, second: i64) -> None:
        self.tokens.push_pair(kind, first)
        self.tokens.push(second)

    def _with_number(self, operation: i64, number: i64) -> None:
        self._add(NUMBER, number, 0)
        self._add(OPERATION, operation, 0)

    def _add_offset(self, offset: i64) -> None:
        tokens, last = self.tokens, self.tokens.size - TOKEN_FIELDS
        if last >= self._first and tokens[last] >= HOLE and -_SMALL < offset < _SMALL:
            tokens.items[last + 2] += offset
        elif offset > 0:
            self._add(WITH_OPERAND, dw.OP_PLUS_UCONST, offset)
        elif offset < 0:
            self._with_number(dw.OP_PLUS, offset)

    def _ends_with(self, operation: i64) -> bool:
        last = self.tokens.size - TOKEN_FIELDS
        return last > self._first and self.tokens[last] == OPERATION and self.tokens[last + 1] == operation

    def _ends_with_number(self) -> bool:
        return self.tokens.size > self._first and self.tokens[self.tokens.size - TOKEN_FIELDS] == NUMBER

    def _extend(self, bits: i64, is_signed: bool) -> None:
        if bits >= _WORD_BITS:
            return
        if is_signed or bits == _WORD_BITS - 1:
            self._with_number(dw.OP_SHL, _WORD_BITS - bits)
            self._with_number(dw.OP_SHRA if is_signed else dw.OP_SHR, _WORD_BITS - bits)
        else:
            self._with_number(dw.OP_AND, bit(bits) - 1)

    def _extend_top(self, is_signed: bool) -> None:
        if not self._ends_with_number():
            self._extend(self._bits, is_signed)

    def _extend_both(self, is_signed: bool) -> None:
        if self._bits < _WORD_BITS:
            self._extend_top(is_signed)
            self._add(OPERATION, dw.OP_SWAP, 0)
            self._extend(self._bits, is_signed)
            self._add(OPERATION, dw.OP_SWAP, 0)


def _lies_as_in_memory(whole: Value, part: Value) -> bool:
    """Whether the low bytes of an illegal value's only part are the value's."""
    if whole.type.kind == types.VECTOR_KIND:
        return part.type.scalar is whole.type.element and whole.type.element is not types.I1
    return whole.type.kind != types.INTEGER_KIND or whole.type.bits == 8 * whole.type.size or whole.aux != 0


def _operation_of(code: i64) -> i64:
    if code == op.ADD or code == op.SUB or code == op.MUL:
        return dw.OP_PLUS if code == op.ADD else dw.OP_MINUS if code == op.SUB else dw.OP_MUL
    if code == op.AND or code == op.OR or code == op.XOR:
        return dw.OP_AND if code == op.AND else dw.OP_OR if code == op.OR else dw.OP_XOR
    if code == op.SHL or code == op.LSHR or code == op.ASHR:
        return dw.OP_SHL if code == op.SHL else dw.OP_SHR if code == op.LSHR else dw.OP_SHRA
    return NONE
