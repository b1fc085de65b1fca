"""Parse `call`, `invoke` and `callbr`. Their text has the operands in another order than their records."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.attribute_codes import RESULT_POSITION
from bitmill.container.text import lexer as token
from bitmill.container.text.listing import (
    OFFSET_SHIFT,
    PLAIN,
    RELATIVE,
    RELATIVE_NODE,
    TYPE,
    tagged,
)
from bitmill.container.text.names import keyword, vocabulary
from bitmill.container.text.operands import Operands
from bitmill.container.text.operators import FAST_MATH, TO
from bitmill.container.text.symbols import Symbols
from bitmill.container.text.terminators import UNWIND
from bitmill.container.text.types import ELLIPSIS
from bitmill.support.tables import NONE, Stack

ASSEMBLY: Final = keyword(b"asm")
_ASSEMBLY_FLAGS: Final = vocabulary(b"sideeffect=1 alignstack=2 inteldialect=4 unwind=8")
_METADATA_OPERAND: Final = 0x80000000  # in a bundle, before a node
_ARGUMENT_FIELDS: Final = 3  # its type, its value or node, and its offset


@final
@mypyc_attr(acyclic=True)
class Calls:
    """Keeps the parts of a call until its record can be written."""

    def __init__(self, operands: Operands, symbols: Symbols) -> None:
        self._operands: Final = operands
        self._symbols: Final = symbols
        self._arguments: Final = Stack()
        self._assembly: Final = Stack()  # the words of a callee that is inline assembly
        self._signature: i64 = NONE
        self._callee: i64 = NONE

    def parse_call(self, markers: i64) -> i64:
        """call fast fastcc double @f(double %a) #0"""
        out = self._operands.out
        flags = self._operands.lexer.flags(FAST_MATH)
        markers |= self._parse_through_bundles() << codes.CALL_CONVENTION_SHIFT | codes.CALL_EXPLICIT_TYPE
        out.plain(markers | codes.CALL_HAS_FLAGS if flags else markers)
        if flags:
            out.plain(flags)
        return self._end(codes.CALL)

    def parse_invoke(self) -> i64:
        """invoke void @f() to label %next unwind label %pad"""
        operands = self._operands
        operands.out.plain(self._parse_through_bundles() | codes.INVOKE_EXPLICIT_TYPE)
        for word in (TO, UNWIND):
            operands.lexer.expect(word)
            operands.out.words.push(operands.parse_label())
        return self._end(codes.INVOKE)

    def parse_call_branch(self) -> i64:
        """callbr void asm "", "!i"() to label %next [label %other]"""
        operands, out = self._operands, self._operands.out
        out.plain(self._parse_through_bundles() << codes.CALL_CONVENTION_SHIFT | codes.CALL_EXPLICIT_TYPE)
        operands.lexer.expect(TO)
        out.words.push(operands.parse_label())
        position = out.words.extend(0, 1)
        count = operands.parse_labels(out.words)
        out.words.items[position] = tagged(PLAIN, count)
        return self._end(codes.CALL_BRANCH)

    def _parse_through_bundles(self) -> i64:
        """Add the attributes to the record, and return the convention."""
        operands, context = self._operands, self._operands.context
        lexer, types = operands.lexer, operands.types
        convention = context.parse_convention()
        context.attributes.parse(RESULT_POSITION)
        space = types.parse_space()
        stated = types.parse()
        offset, pointer = lexer.start, types.pointer(space) if space else types.ptr
        is_global, is_assembly = lexer.token == token.GLOBAL, lexer.token == ASSEMBLY
        self._callee = self._parse_assembly() if is_assembly else operands.parse_value(pointer)
        self._parse_arguments()
        self._signature = (
            stated if types.code(stated) == codes.TYPE_FUNCTION else self._implied_signature(stated)
        )
        self._check_arguments(offset)
        if is_assembly:
            self._callee = self._assembly_value(offset)
        elif is_global:
            self._callee = self._symbols.called(self._callee, self._signature)
        attributes = context.attributes.end_list()
        if lexer.accept(ord("[")):
            self._parse_bundles()
        operands.out.plain(attributes)
        return convention

    def _parse_assembly(self) -> i64:
        lexer, words = self._operands.lexer, self._assembly
        lexer.advance()
        words.clear()
        words.push(tagged(PLAIN, lexer.flags(_ASSEMBLY_FLAGS)))
        for index in range(2):
            if index:
                lexer.expect(ord(","))
            text = lexer.take_string()
            words.push_pair(tagged(PLAIN, len(text)), self._operands.context.strings.word(text))
        return NONE

    def _assembly_value(self, offset: i64) -> i64:
        context = self._operands.context
        start = context.values.begin(context.types.ptr, codes.CONSTANT_ASSEMBLY)
        context.scratch.push(tagged(TYPE, self._signature))
        context.scratch.push_all(self._assembly.items, 0, self._assembly.size)
        return context.values.intern(start, offset)

    def _parse_arguments(self) -> None:
        operands, arguments = self._operands, self._arguments
        lexer, types = operands.lexer, operands.types
        arguments.clear()
        position: i64 = RESULT_POSITION
        lexer.expect(ord("("))
        while lexer.has_item(ord("("), ord(")")):
            if lexer.accept(ELLIPSIS):  # a musttail call passes on the caller's own
                lexer.expect(ord(")"))
                break
            offset, type = lexer.start, types.parse()
            position += 1
            if types.code(type) == codes.TYPE_METADATA:
                arguments.push_pair(type, operands.parse_metadata())
            else:
                operands.context.attributes.parse(position)
                arguments.push_pair(type, operands.parse_value(type))
            arguments.push(offset)

    def _implied_signature(self, result: i64) -> i64:
        types, arguments = self._operands.types, self._arguments
        start = types.begin(codes.TYPE_FUNCTION, 0)
        types.push_member(result)
        for index in range(0, arguments.size, _ARGUMENT_FIELDS):
            types.push_member(arguments[index])
        return types.intern(start)

    def _check_arguments(self, offset: i64) -> None:
        types, arguments, signature = self._operands.types, self._arguments, self._signature
        count, named = arguments.size // _ARGUMENT_FIELDS, types.member_count(signature) - 1
        if count < named or (count > named and not types.size(signature)):
            complaint = f"the call has {count} arguments, which does not suit {types.shown(signature)}"
            raise self._operands.lexer.error_at(offset, complaint)
        for index in range(count):
            type, place = arguments[_ARGUMENT_FIELDS * index], arguments[_ARGUMENT_FIELDS * index + 2]
            if index < named and type != types.member(signature, index + 1):
                raise types.mismatch(place, "the argument", type, types.member(signature, index + 1))
            if index >= named and types.code(type) == codes.TYPE_METADATA:
                raise self._operands.lexer.error_at(place, "a variadic argument cannot be metadata")

    def _parse_bundles(self) -> None:
        """Their records come before the call's, which has been begun."""
        operands = self._operands
        lexer, out = operands.lexer, operands.out
        offset = out.words[out.head] >> OFFSET_SHIFT
        while lexer.has_item(ord("["), ord("]")):
            out.plain(operands.context.bundle_tags.number(lexer.take_string()))
            lexer.expect(ord("("))
            while lexer.has_item(ord("("), ord(")")):
                type = operands.types.parse()
                if operands.types.code(type) == codes.TYPE_METADATA:
                    out.plain(_METADATA_OPERAND)
                    out.add(RELATIVE_NODE, operands.parse_metadata())
                else:
                    operands.add_typed(operands.parse_value(type))
            out.end(codes.OPERAND_BUNDLE)
            out.begin(offset)

    def _end(self, code: i64) -> i64:
        operands, arguments = self._operands, self._arguments
        types, out = operands.types, operands.out
        out.add(TYPE, self._signature)
        operands.add_typed(self._callee)
        named_end = _ARGUMENT_FIELDS * (types.member_count(self._signature) - 1)
        for index in range(0, arguments.size, _ARGUMENT_FIELDS):
            if index >= named_end:
                operands.add_typed(arguments[index + 1])
            else:
                is_node = types.code(arguments[index]) == codes.TYPE_METADATA
                out.add(RELATIVE_NODE if is_node else RELATIVE, arguments[index + 1])
        out.end(code)
        return types.member(self._signature, 0)
