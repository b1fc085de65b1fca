"""The operators that instructions and constant expressions share, numbered as in bitcode."""

from typing import Final

from mypy_extensions import i64

from bitmill.container.text.lexer import Lexer
from bitmill.container.text.names import keyword, vocabulary
from bitmill.container.text.pool import Table
from bitmill.container.text.types import Types
from bitmill.support.tables import NONE

INTEGER_OPERATORS: Final = vocabulary(b"add sub mul udiv sdiv urem srem shl lshr ashr and or xor")
FLOAT_OPERATORS: Final = vocabulary(b"fadd fsub fmul fdiv=4 frem=6")
CAST_WORDS: Final = b"trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint inttoptr bitcast addrspacecast ptrtoaddr"
CASTS: Final = vocabulary(CAST_WORDS)
FAST_MATH: Final = vocabulary(b"nnan=2 ninf=4 nsz=8 arcp=16 contract=32 afn=64 reassoc=128 fast=254")
GEP_FLAGS: Final = vocabulary(b"inbounds=3 nusw=2 nuw=4")
_INTEGER_PREDICATES: Final = vocabulary(b"eq=32 ne ugt uge ult ule sgt sge slt sle")
_FLOAT_PREDICATES: Final = vocabulary(b"false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true")

BITCAST: Final = keyword(b"bitcast")
EXTRACT_ELEMENT: Final = keyword(b"extractelement")
FCMP: Final = keyword(b"fcmp")
FNEG: Final = keyword(b"fneg")
GEP: Final = keyword(b"getelementptr")
ICMP: Final = keyword(b"icmp")
INSERT_ELEMENT: Final = keyword(b"insertelement")
SELECT: Final = keyword(b"select")
SHUFFLE: Final = keyword(b"shufflevector")
TO: Final = keyword(b"to")

# The operators that take flags, and which.
_FLAG_WORDS: Final = [
    Table(),
    vocabulary(b"nuw=1 nsw=2"),
    vocabulary(b"exact=1"),
    vocabulary(b"disjoint=1"),
    vocabulary(b"nneg=1"),
    vocabulary(b"samesign=1"),
    FAST_MATH,
]
_FLAG_KINDS: Final = vocabulary(
    b"add=1 sub=1 mul=1 shl=1 trunc=1 udiv=2 sdiv=2 lshr=2 ashr=2 or=3 zext=4 uitofp=4 icmp=5 "
    b"fadd=6 fsub=6 fmul=6 fdiv=6 frem=6 fneg=6 fcmp=6 fptrunc=6 fpext=6 select=6 phi=6"
)


def take_flags(lexer: Lexer, operator: i64) -> i64:
    """Take the flags that follow an operator's word."""
    return lexer.flags(_FLAG_WORDS[max(_FLAG_KINDS[operator], 0)])


def take_predicate(lexer: Lexer, operator: i64) -> i64:
    """Take the predicate of `icmp` or `fcmp`."""
    if operator == ICMP:
        return lexer.choose(_INTEGER_PREDICATES, "a predicate, such as eq or slt")
    return lexer.choose(_FLOAT_PREDICATES, "a predicate, such as oeq or ult")


def binary_operator(lexer: Lexer, types: Types, operator: i64, type: i64, offset: i64) -> i64:
    """Return an operator's number. Bitcode has one for `add` and `fadd`, so only here can they be told apart."""
    number = (FLOAT_OPERATORS if types.is_float(types.scalar(type)) else INTEGER_OPERATORS)[operator]
    if number == NONE:
        raise lexer.error_at(offset, f"the operator does not apply to {types.shown(type)}")
    return number
