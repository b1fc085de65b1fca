"""Parse the instructions that allocate or access memory, as `arithmetic` does others."""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.text.attributes import ALIGN, encoded_alignment, take_alignment
from bitmill.container.text.listing import ABSOLUTE, RELATIVE, TYPE
from bitmill.container.text.names import keyword, vocabulary
from bitmill.container.text.operands import Operands
from bitmill.container.text.types import ADDRESS_SPACE
from bitmill.support.tables import NONE

_ATOMIC: Final = keyword(b"atomic")
_VOLATILE: Final = keyword(b"volatile")
_WEAK: Final = keyword(b"weak")
_SCOPE: Final = keyword(b"syncscope")
_ORDERINGS: Final = vocabulary(b"unordered=1 monotonic acquire release acq_rel seq_cst")
_OPERATIONS: Final = vocabulary(
    b"xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin uinc_wrap udec_wrap usub_cond usub_sat "
    b"fmaximum fminimum"
)
_ALLOCA_FLAGS: Final = vocabulary(
    b"inalloca=%d swifterror=%d" % (codes.ALLOCA_IN_ARGUMENTS, codes.ALLOCA_SWIFT_ERROR)
)
_SYSTEM_SCOPE: Final = 1
_COUNT_BITS: Final = 32  # of the count that an alloca has if it states none


def parse_alloca(operands: Operands) -> i64:
    """alloca i32, i64 %count, align 4, addrspace(1)"""
    lexer, types, out = operands.lexer, operands.types, operands.out
    flags = lexer.flags(_ALLOCA_FLAGS) | codes.ALLOCA_EXPLICIT_TYPE
    out.add(TYPE, types.parse())
    count: i64 = NONE
    alignment = space = i64(0)
    while lexer.has_operand():
        if lexer.accept(ALIGN):
            alignment = encoded_alignment(take_alignment(lexer))
        elif lexer.token == ADDRESS_SPACE:
            space = types.parse_space()
        elif count == NONE:
            count = operands.parse_typed()
        else:
            raise lexer.expected("'align'")
    if count == NONE:
        operands.type = types.integer(_COUNT_BITS)
        count = operands.context.values.number(operands.type, 1, lexer.start)
    out.add(TYPE, operands.type)
    out.add(ABSOLUTE, count)
    low = alignment & ((1 << codes.ALLOCA_LOW_ALIGNMENT_BITS) - 1)
    out.plain(flags | low | alignment >> codes.ALLOCA_LOW_ALIGNMENT_BITS << codes.ALLOCA_HIGH_ALIGNMENT_SHIFT)
    if space:
        out.plain(space)
    out.end(codes.ALLOCA)
    return types.pointer(space) if space else types.ptr


def parse_load(operands: Operands) -> i64:
    """load atomic volatile i32, ptr %p acquire, align 4"""
    is_atomic, is_volatile = operands.lexer.accept(_ATOMIC), operands.lexer.accept(_VOLATILE)
    type = operands.types.parse()
    operands.add_typed(operands.parse_next())
    operands.out.add(TYPE, type)
    _parse_access(operands, is_atomic, is_volatile)
    operands.out.end(codes.ATOMIC_LOAD if is_atomic else codes.LOAD)
    return type


def parse_store(operands: Operands) -> i64:
    """store atomic volatile i32 %a, ptr %p release, align 4"""
    is_atomic, is_volatile = operands.lexer.accept(_ATOMIC), operands.lexer.accept(_VOLATILE)
    value = operands.parse_typed()
    operands.add_typed(operands.parse_next())
    operands.add_typed(value)
    _parse_access(operands, is_atomic, is_volatile)
    operands.out.end(codes.ATOMIC_STORE if is_atomic else codes.STORE)
    return operands.void


def _parse_access(operands: Operands, is_atomic: bool, is_volatile: bool) -> None:
    out = operands.out
    scope = _parse_scope(operands) if is_atomic else i64(NONE)
    ordering = _parse_ordering(operands) if is_atomic else i64(NONE)
    alignment = _parse_alignment(operands)
    out.plain(alignment)
    out.plain(i64(is_volatile))
    if is_atomic:
        if alignment == 0:
            raise operands.lexer.expected("the alignment that an atomic access must state")
        out.plain(ordering)
        out.plain(scope)


def parse_atomic_rmw(operands: Operands) -> i64:
    """atomicrmw volatile add ptr %p, i32 %a seq_cst, align 4"""
    lexer, out = operands.lexer, operands.out
    is_volatile = lexer.accept(_VOLATILE)
    operation = lexer.choose(_OPERATIONS, "an atomic operation, such as add")
    operands.add_typed(operands.parse_typed())
    operands.add_typed(operands.parse_next())
    out.plain(operation)
    out.plain(i64(is_volatile))
    _parse_scope_and_ordering(operands)
    out.plain(_parse_alignment(operands))
    out.end(codes.ATOMIC_RMW)
    return operands.type


def parse_cmpxchg(operands: Operands) -> i64:
    """cmpxchg weak volatile ptr %p, i32 %old, i32 %new acq_rel monotonic, align 4"""
    lexer, types, out = operands.lexer, operands.types, operands.out
    is_weak, is_volatile = lexer.accept(_WEAK), lexer.accept(_VOLATILE)
    operands.add_typed(operands.parse_typed())
    operands.add_typed(operands.parse_next())
    type = operands.type
    out.add(RELATIVE, operands.parse_next_of(type))
    out.plain(i64(is_volatile))
    _parse_scope_and_ordering(operands)
    out.plain(_parse_ordering(operands))
    out.plain(i64(is_weak))
    out.plain(_parse_alignment(operands))
    out.end(codes.CMPXCHG)
    start = types.begin(codes.TYPE_STRUCT, 0)
    types.push_member(type)
    types.push_member(types.boolean)
    return types.intern(start)


def parse_fence(operands: Operands) -> i64:
    """fence syncscope("singlethread") seq_cst"""
    _parse_scope_and_ordering(operands)
    operands.out.end(codes.FENCE)
    return operands.void


def parse_va_arg(operands: Operands) -> i64:
    """va_arg ptr %list, i32"""
    arguments, out = operands.parse_typed(), operands.out
    out.add(TYPE, operands.type)
    out.add(RELATIVE, arguments)
    operands.lexer.expect(ord(","))
    type = operands.types.parse()
    out.add(TYPE, type)
    out.end(codes.VA_ARG)
    return type


def _parse_scope_and_ordering(operands: Operands) -> None:
    scope = _parse_scope(operands)
    operands.out.plain(_parse_ordering(operands))
    operands.out.plain(scope)


def _parse_scope(operands: Operands) -> i64:
    lexer, scopes = operands.lexer, operands.context.scopes
    if not lexer.accept(_SCOPE):
        return _SYSTEM_SCOPE
    lexer.expect(ord("("))
    name = lexer.take_string()
    lexer.expect(ord(")"))
    for known in (b"singlethread", b""):  # their numbers are fixed
        scopes.number(known)
    return scopes.number(name)


def _parse_ordering(operands: Operands) -> i64:
    return operands.lexer.choose(_ORDERINGS, "an ordering, such as seq_cst")


def _parse_alignment(operands: Operands) -> i64:
    if not operands.lexer.has_operand():
        return 0
    operands.lexer.expect(ALIGN)
    return encoded_alignment(take_alignment(operands.lexer))
