"""Parse the instructions that end a block, and the others of exception handling, as `arithmetic` does its own."""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.text.listing import ABSOLUTE, PLAIN, RELATIVE, TYPE, tagged
from bitmill.container.text.names import keyword, vocabulary
from bitmill.container.text.operands import LABEL, Operands
from bitmill.container.text.operators import TO
from bitmill.support.tables import NONE

UNWIND: Final = keyword(b"unwind")
_CLEANUP: Final = keyword(b"cleanup")
_CLAUSES: Final = vocabulary(b"catch filter")
_WITHIN: Final = keyword(b"within")
_FROM: Final = keyword(b"from")
_CALLER: Final = keyword(b"caller")


def parse_return(operands: Operands) -> None:
    """ret i32 %a"""
    type = operands.types.parse()
    if type != operands.void:
        operands.add_typed(operands.parse_value(type))
    operands.out.end(codes.RETURN)


def parse_branch(operands: Operands) -> None:
    """br i1 %c, label %yes, label %no"""
    lexer, out = operands.lexer, operands.out
    if lexer.token == LABEL:
        out.words.push(operands.parse_label())
    else:
        offset = lexer.start
        condition = operands.parse_typed()
        if operands.type != operands.types.boolean:
            raise operands.types.mismatch(offset, "the condition", operands.type, operands.types.boolean)
        for _ in range(2):
            lexer.expect(ord(","))
            out.words.push(operands.parse_label())
        out.add(RELATIVE, condition)
    out.end(codes.BRANCH)


def _parse_chooser(operands: Operands) -> i64:
    """Parse `type value,` and return the type."""
    chosen = operands.parse_typed()
    operands.out.add(TYPE, operands.type)
    operands.out.add(RELATIVE, chosen)
    operands.lexer.expect(ord(","))
    return operands.type


def parse_switch(operands: Operands) -> None:
    """switch i32 %a, label %other [i32 0, label %zero  i32 1, label %one]"""
    lexer, out, context = operands.lexer, operands.out, operands.context
    type = _parse_chooser(operands)
    out.words.push(operands.parse_label())
    lexer.expect(ord("["))
    while not lexer.accept(ord("]")):
        offset = lexer.start
        case = context.constants.parse_typed()
        if context.values.type(case) != type:
            raise operands.types.mismatch(offset, "the case", context.values.type(case), type)
        out.add(ABSOLUTE, case)
        lexer.expect(ord(","))
        out.words.push(operands.parse_label())
    out.end(codes.SWITCH)


def parse_indirect_branch(operands: Operands) -> None:
    """indirectbr ptr %p, [label %a, label %b]"""
    _parse_chooser(operands)
    operands.parse_labels(operands.out.words)
    operands.out.end(codes.INDIRECT_BRANCH)


def parse_landing_pad(operands: Operands) -> i64:
    """landingpad {ptr, i32} cleanup catch ptr @type filter [0 x ptr] zeroinitializer"""
    lexer, out = operands.lexer, operands.out
    type = operands.types.parse()
    out.add(TYPE, type)
    out.plain(i64(lexer.accept(_CLEANUP)))
    count = out.words.extend(tagged(PLAIN, 0), 1)
    while _CLAUSES[lexer.token] != NONE:
        out.plain(lexer.choose(_CLAUSES, ""))
        operands.add_typed(operands.parse_typed())
        out.words.items[count] += tagged(PLAIN, 1)
    out.end(codes.LANDING_PAD)
    return type


def parse_funclet(operands: Operands, code: i64) -> i64:
    """Parse one of Windows' exception instructions. Each starts with its parent's token."""
    lexer, out = operands.lexer, operands.out
    type = operands.types.simple(codes.TYPE_TOKEN)
    is_return = code == codes.CLEANUP_RETURN or code == codes.CATCH_RETURN
    lexer.expect(_FROM if is_return else _WITHIN)
    out.add(RELATIVE, operands.parse_value(type))
    if code == codes.CATCH_RETURN:
        lexer.expect(TO)
        out.words.push(operands.parse_label())
    elif not is_return:
        position = out.words.extend(0, 1)
        count = (
            operands.parse_labels(out.words) if code == codes.CATCH_SWITCH else _parse_pad_arguments(operands)
        )
        out.words.items[position] = tagged(PLAIN, count)
    if code == codes.CLEANUP_RETURN or code == codes.CATCH_SWITCH:
        lexer.expect(UNWIND)
        if lexer.accept(TO):
            lexer.expect(_CALLER)
        else:
            out.words.push(operands.parse_label())
    out.end(code)
    return operands.void if is_return else type


def _parse_pad_arguments(operands: Operands) -> i64:
    count: i64 = 0
    operands.lexer.expect(ord("["))
    while operands.lexer.has_item(ord("["), ord("]")):
        operands.add_typed(operands.parse_typed())
        count += 1
    return count
