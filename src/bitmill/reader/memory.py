"""Read the instructions that allocate or access memory."""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.reader import rules
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require

# Orderings, numbered as in bitcode.
_UNORDERED: Final = 1
_ACQUIRE: Final = 3
_RELEASE: Final = 4
_ACQUIRE_RELEASE: Final = 5
_SEQUENTIAL: Final = 6
_SINGLE_THREAD_SCOPE: Final = 0

_FURTHER_FLOAT_OPERATIONS: Final = 19  # fmaximum, and from there on
_LAST_OPERATION: Final = 20


def read_alloca(operands: Operands) -> Value:
    """[type, count's type, absolute count, alignment and flags, address space]"""
    subject = operands.take_type()
    count_type = operands.take_type()
    count = operands.take_absolute(count_type).id
    packed = operands.take()
    is_sound = (
        subject.sized and count_type.kind == types.INTEGER_KIND and packed & codes.ALLOCA_EXPLICIT_TYPE != 0
    )
    require(is_sound, "an alloca is malformed")
    alloca = operands.function.new(op.ALLOCA, operands.types.pointer(operands.take_optional()), count)
    alloca.subject = subject
    high = (packed >> codes.ALLOCA_HIGH_ALIGNMENT_SHIFT) & 7
    exponent = packed & ((1 << codes.ALLOCA_LOW_ALIGNMENT_BITS) - 1) | high << codes.ALLOCA_LOW_ALIGNMENT_BITS
    alloca.imm = rules.alignment(exponent) or subject.align
    operands.mark_unsupported(subject.unsupported)
    if packed & (codes.ALLOCA_IN_ARGUMENTS | codes.ALLOCA_SWIFT_ERROR) != 0:
        operands.mark_unsupported("an inalloca or swifterror alloca")
    return alloca


def read_load(operands: Operands, atomic: bool) -> Value:
    """[address, type, alignment, volatile, ordering, scope]"""
    address = _take_address(operands)
    load = operands.function.new(op.LOAD, operands.take_type(), address)
    _take_access(operands, load, load.type, atomic)
    return load


def read_store(operands: Operands, atomic: bool) -> Value:
    """[address, value, alignment, volatile, ordering, scope]"""
    address = _take_address(operands)
    stored = operands.take_value()
    store = operands.function.new(op.STORE, types.VOID, address, stored.id)
    _take_access(operands, store, stored.type, atomic)
    return store


def read_atomic_rmw(operands: Operands) -> Value:
    """[address, value, operation, volatile, ordering, scope, alignment]"""
    address = _take_address(operands)
    operand = operands.take_value()
    update = operands.function.new(op.ATOMIC_RMW, operand.type, address, operand.id)
    update.aux = operands.take()
    require(_suits_operation(update.type, update.aux), "an atomicrmw does not suit its operand's type")
    update.flags = _take_volatile(operands)
    update.flags |= _take_ordering_and_scope(operands)
    update.imm = rules.alignment(operands.take_optional()) or update.type.size
    return update


def read_cmpxchg(operands: Operands) -> Value:
    """[address, expected, new, volatile, ordering, scope, ordering on failure, weak, alignment]"""
    address = _take_address(operands)
    expected = operands.take_value()
    type = expected.type
    is_word = type.kind == types.INTEGER_KIND or type.kind == types.POINTER_KIND
    require(is_word and _is_atomic(type), "a cmpxchg does not suit its operands' type")
    result = operands.types.struct([type, types.I1], False)
    exchange = operands.function.new(
        op.CMPXCHG, result, address, expected.id, operands.take_value_of(type).id
    )
    exchange.flags = _take_volatile(operands)
    exchange.flags |= _take_ordering_and_scope(operands)
    exchange.flags |= _ordering(operands.take())
    operands.take()
    exchange.imm = rules.alignment(operands.take_optional()) or type.size
    return exchange


def read_fence(operands: Operands) -> Value:
    """[ordering, scope]"""
    fence = operands.function.new(op.FENCE, types.VOID)
    fence.flags = _take_ordering_and_scope(operands)
    require(fence.flags & (op.ACQUIRE | op.RELEASE) != 0, "a fence orders nothing")
    return fence


def read_va_arg(operands: Operands) -> Value:
    """[list's type, list, type]"""
    pointer = operands.take_type()
    arguments = operands.take_value_of(pointer).id
    value = operands.function.new(op.VA_ARG, operands.take_type(), arguments)
    require(pointer.kind == types.POINTER_KIND and value.type.sized, "a va_arg is malformed")
    return value


def _take_address(operands: Operands) -> i64:
    address = operands.take_value()
    require(address.type.kind == types.POINTER_KIND, "an address is not a pointer")
    return address.id


def _take_access(operands: Operands, access: Value, type: Type, atomic: bool) -> None:
    require(type.sized, "a load or store has a type without a size")
    access.imm = rules.alignment(operands.take()) or type.align
    access.flags = _take_volatile(operands)
    if atomic:
        require(_is_atomic(type), "an atomic load or store does not suit its type")
        access.flags |= _take_ordering_and_scope(operands)


def _take_volatile(operands: Operands) -> i64:
    return op.VOLATILE if operands.take() != 0 else 0


def _take_ordering_and_scope(operands: Operands) -> i64:
    flags = _ordering(operands.take())
    return flags | op.SINGLE_THREAD if operands.take() == _SINGLE_THREAD_SCOPE else flags


def _ordering(ordering: i64) -> i64:
    require(_UNORDERED <= ordering <= _SEQUENTIAL, "an atomic operation has no valid ordering")
    flags: i64 = op.ATOMIC
    if ordering == _ACQUIRE or ordering >= _ACQUIRE_RELEASE:
        flags |= op.ACQUIRE
    if ordering >= _RELEASE:
        flags |= op.RELEASE
    return flags | op.SEQUENTIAL if ordering == _SEQUENTIAL else flags


def _is_atomic(type: Type) -> bool:
    return type.kind <= types.VECTOR_KIND and type.bits >= 8 and type.bits & (type.bits - 1) == 0


def _suits_operation(type: Type, operation: i64) -> bool:
    if operation < 0 or operation > _LAST_OPERATION or not _is_atomic(type):
        return False
    if op.RMW_FADD <= operation <= op.RMW_FMIN or operation >= _FURTHER_FLOAT_OPERATIONS:
        return type.scalar.kind == types.FLOAT_KIND
    return type.kind == types.INTEGER_KIND or (operation == op.RMW_XCHG and type.kind != types.VECTOR_KIND)
