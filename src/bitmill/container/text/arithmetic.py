"""Parse the instructions that only compute.

Each parser is called after the instruction's word, with its record begun. It ends the record, and returns the type
of the result. The reader's module of the same name has the layouts.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.text import operators
from bitmill.container.text.listing import RELATIVE, SIGNED, TYPE
from bitmill.container.text.operands import Operands
from bitmill.support.tables import NONE

_NEGATION: Final = 0


def _end(operands: Operands, code: i64, flags: i64) -> None:
    if flags:
        operands.out.plain(flags)
    operands.out.end(code)


def _parse_pair(operands: Operands) -> i64:
    """Parse `type left, right`, and return the type."""
    operands.add_typed(operands.parse_typed())
    type = operands.type
    operands.lexer.expect(ord(","))
    operands.out.add(RELATIVE, operands.parse_value(type))
    return type


def parse_binary(operands: Operands, operator: i64) -> i64:
    """add nsw i32 %a, %b"""
    lexer = operands.lexer
    flags = operators.take_flags(lexer, operator)
    offset = lexer.start
    type = _parse_pair(operands)
    operands.out.plain(operators.binary_operator(lexer, operands.types, operator, type, offset))
    _end(operands, codes.BINARY, flags)
    return type


def parse_compare(operands: Operands, operator: i64) -> i64:
    """icmp slt i32 %a, %b"""
    flags = operators.take_flags(operands.lexer, operator)
    predicate = operators.take_predicate(operands.lexer, operator)
    type = _parse_pair(operands)
    operands.out.plain(predicate)
    _end(operands, codes.COMPARE, flags)
    return operands.types.shaped_like(type, operands.types.boolean)


def parse_cast(operands: Operands, operator: i64) -> i64:
    """zext nneg i8 %a to i32"""
    flags = operators.take_flags(operands.lexer, operator)
    operands.add_typed(operands.parse_typed())
    operands.lexer.expect(operators.TO)
    type = operands.types.parse()
    operands.out.add(TYPE, type)
    operands.out.plain(operators.CASTS[operator])
    _end(operands, codes.CAST, flags)
    return type


def parse_negation(operands: Operands) -> i64:
    """fneg double %a"""
    flags = operands.lexer.flags(operators.FAST_MATH)
    operands.add_typed(operands.parse_typed())
    operands.out.plain(_NEGATION)
    _end(operands, codes.UNARY, flags)
    return operands.type


def parse_single(operands: Operands, code: i64) -> i64:
    """freeze i32 %a"""
    operands.add_typed(operands.parse_typed())
    operands.out.end(code)
    return operands.type


def parse_select(operands: Operands) -> i64:
    """select i1 %c, i32 %a, i32 %b"""
    flags = operands.lexer.flags(operators.FAST_MATH)
    condition = operands.parse_typed()
    operands.add_typed(operands.parse_next())
    type = operands.type
    operands.out.add(RELATIVE, operands.parse_next_of(type))
    operands.add_typed(condition)
    _end(operands, codes.SELECT, flags)
    return type


def parse_phi(operands: Operands) -> i64:
    """phi i32 [%a, %left], [%b, %right]"""
    lexer, out = operands.lexer, operands.out
    flags = lexer.flags(operators.FAST_MATH)
    type = operands.types.parse()
    out.add(TYPE, type)
    has_input = lexer.token == ord("[")
    while has_input:
        lexer.expect(ord("["))
        out.add(SIGNED, operands.parse_value(type))
        lexer.expect(ord(","))
        out.words.push(operands.parse_block())
        lexer.expect(ord("]"))
        has_input = lexer.has_operand()
    _end(operands, codes.PHI, flags)
    return type


def parse_gep(operands: Operands) -> i64:
    """getelementptr inbounds [4 x i32], ptr %a, i64 0, i64 %i"""
    lexer, types, out = operands.lexer, operands.types, operands.out
    out.plain(lexer.flags(operators.GEP_FLAGS))
    out.add(TYPE, types.parse())
    operands.add_typed(operands.parse_next())
    type = operands.type
    while lexer.has_operand():
        operands.add_typed(operands.parse_typed())
        if types.code(operands.type) == codes.TYPE_VECTOR:
            type = types.shaped_like(operands.type, types.scalar(type))
    out.end(codes.GEP)
    return type


def parse_extract_value(operands: Operands) -> i64:
    """extractvalue {i32, i1} %a, 0"""
    operands.add_typed(operands.parse_typed())
    member = _parse_path(operands, operands.type)
    operands.out.end(codes.EXTRACT_VALUE)
    return member


def parse_insert_value(operands: Operands) -> i64:
    """insertvalue {i32, i1} %a, i32 %b, 0"""
    operands.add_typed(operands.parse_typed())
    type = operands.type
    operands.add_typed(operands.parse_next())
    _parse_path(operands, type)
    operands.out.end(codes.INSERT_VALUE)
    return type


def _parse_path(operands: Operands, type: i64) -> i64:
    lexer, types = operands.lexer, operands.types
    while lexer.has_operand():
        is_array = types.code(type) == codes.TYPE_ARRAY
        count = (
            types.size(type) if is_array else types.member_count(type) if types.is_struct(type) else i64(0)
        )
        if count == 0:
            raise lexer.error(f"the type {types.shown(type)} has no members, or is not defined yet")
        index = lexer.take_count(min(count - 1, codes.VALUE_NUMBER_MASK))
        operands.out.plain(index)
        type = types.member(type, i64(0) if is_array else index)
    return type


def _parse_vector(operands: Operands) -> i64:
    offset = operands.lexer.start
    operands.add_typed(operands.parse_typed())
    if operands.types.code(operands.type) != codes.TYPE_VECTOR:
        raise operands.lexer.error_at(offset, f"expected a vector, not {operands.types.shown(operands.type)}")
    return operands.type


def parse_on_lanes(operands: Operands, operator: i64) -> i64:
    """extractelement, insertelement and shufflevector, which start with a vector"""
    types, out = operands.types, operands.out
    type = _parse_vector(operands)
    element = types.scalar(type)
    code: i64 = NONE
    if operator == operators.SHUFFLE:
        out.add(RELATIVE, operands.parse_next_of(type))
        out.add(RELATIVE, operands.parse_next())
        code, type = codes.SHUFFLE, types.shaped_like(operands.type, element)
    elif operator == operators.INSERT_ELEMENT:
        out.add(RELATIVE, operands.parse_next_of(element))
        operands.add_typed(operands.parse_next())
        code = codes.INSERT_ELEMENT
    else:
        operands.add_typed(operands.parse_next())
        code, type = codes.EXTRACT_ELEMENT, element
    out.end(code)
    return type
