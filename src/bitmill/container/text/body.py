"""Parse a function's blocks into its records."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.text import arithmetic, memory, operators, terminators
from bitmill.container.text import lexer as token
from bitmill.container.text.calls import Calls
from bitmill.container.text.listing import (
    HAS_RESULT,
    LOCATION,
    NODE,
    OWN,
    PLAIN,
    RELATIVE,
    Listing,
    ParsedBody,
    Part,
    tagged,
)
from bitmill.container.text.metadata import DEBUG
from bitmill.container.text.names import keyword, vocabulary, word_token
from bitmill.container.text.nodes import AS_LOCATION, AS_NODE
from bitmill.container.text.operands import Operands
from bitmill.container.text.pool import Table
from bitmill.container.text.symbols import Symbols
from bitmill.support.tables import NONE, Stack

USE_LIST: Final = keyword(b"uselistorder")
_CALL: Final = keyword(b"call")
_TAIL_MARKERS: Final = vocabulary(
    b"tail=%d musttail=%d notail=%d"
    % (codes.CALL_TAIL, codes.CALL_TAIL | codes.CALL_MUST_TAIL, codes.CALL_NO_TAIL)
)
_DEBUG_RECORDS: Final = vocabulary(
    b"dbg_value=%d dbg_declare dbg_assign dbg_label=%d dbg_declare_value"
    % (codes.DEBUG_VALUE, codes.DEBUG_LABEL)
)
_WORDS: Final = {
    codes.BINARY: b"add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem",
    codes.CAST: operators.CAST_WORDS,
    codes.COMPARE: b"icmp fcmp",
    codes.CALL: b"call tail musttail notail",
    codes.SHUFFLE: b"extractelement insertelement shufflevector",
    codes.RETURN: b"ret",
    codes.BRANCH: b"br",
    codes.SWITCH: b"switch",
    codes.INDIRECT_BRANCH: b"indirectbr",
    codes.INVOKE: b"invoke",
    codes.CALL_BRANCH: b"callbr",
    codes.RESUME: b"resume",
    codes.UNREACHABLE: b"unreachable",
    codes.PHI: b"phi",
    codes.SELECT: b"select",
    codes.GEP: b"getelementptr",
    codes.UNARY: b"fneg",
    codes.FREEZE: b"freeze",
    codes.EXTRACT_VALUE: b"extractvalue",
    codes.INSERT_VALUE: b"insertvalue",
    codes.ALLOCA: b"alloca",
    codes.LOAD: b"load",
    codes.STORE: b"store",
    codes.ATOMIC_RMW: b"atomicrmw",
    codes.CMPXCHG: b"cmpxchg",
    codes.FENCE: b"fence",
    codes.VA_ARG: b"va_arg",
    codes.LANDING_PAD: b"landingpad",
    codes.CLEANUP_RETURN: b"cleanupret",
    codes.CATCH_RETURN: b"catchret",
    codes.CATCH_PAD: b"catchpad",
    codes.CLEANUP_PAD: b"cleanuppad",
    codes.CATCH_SWITCH: b"catchswitch",
}


def _instruction_codes() -> Table:
    table = Table()
    for code, words in _WORDS.items():
        for word in words.split():
            table.put(keyword(word), code)
    return table


_CODES: Final = _instruction_codes()


@final
@mypyc_attr(acyclic=True)
class BodyParser:
    """Text puts debug records before their instruction, and metadata with it. Bitcode has both after it."""

    def __init__(self, operands: Operands, symbols: Symbols) -> None:
        self._operands: Final = operands
        self._lexer: Final = operands.lexer
        self._metadata: Final = operands.context.metadata
        self._calls: Final = Calls(operands, symbols)
        self._debug_records: Final = Listing()
        self._attachments: Final = Listing()
        self._count: i64 = 0  # of instructions
        self._location: i64 = NONE  # the latest

    def parse(self, attached: Stack) -> ParsedBody:
        """Parse `{...}`, once the parameters are defined. Take the function's own attachments from a stack."""
        lexer, operands = self._lexer, self._operands
        offset, parameters, out = lexer.start, operands.value_count, operands.out
        self._count, self._location = 0, NONE
        if attached.size:
            self._attachments.add_record(codes.METADATA_ATTACHMENT, offset, attached, 0)
        lexer.expect(ord("{"))
        while operands.block_count == 0 or (lexer.token != ord("}") and lexer.token != USE_LIST):
            self._parse_block()
        while lexer.token == USE_LIST:
            operands.context.skip_use_list()
        lexer.expect(ord("}"))
        operands.check_defined()
        instructions = out.take(codes.FUNCTION_BLOCK)
        out.add_single(codes.DECLARE_BLOCKS, offset, tagged(PLAIN, operands.block_count))
        parts: list[Part] = [out.take(codes.FUNCTION_BLOCK), operands.own_nodes.take(codes.METADATA_BLOCK)]
        parts += [instructions, operands.name_records(), self._attachments.take(codes.ATTACHMENT_BLOCK)]
        parts = [part for part in parts if part.size]
        body = ParsedBody(parts, parameters, operands.numbers.copy(), operands.names.copy())
        body.instructions = self._count
        return body

    def _parse_block(self) -> None:
        lexer = self._lexer
        offset = lexer.start
        self._operands.define_block(
            lexer.take(token.LABEL, "") if lexer.token == token.LABEL else NONE, offset
        )
        while not codes.is_terminator(self._parse_instruction()):
            pass

    def _parse_instruction(self) -> i64:
        lexer, operands = self._lexer, self._operands
        while lexer.token == token.DEBUG_RECORD:
            self._parse_debug_record()
        offset, out = lexer.start, operands.out
        name: i64 = NONE
        if lexer.token == token.LOCAL:
            name = lexer.take(token.LOCAL, "")
            lexer.expect(ord("="))
        word = lexer.token
        if _CODES[word] == NONE:
            is_over = word == token.LABEL or word == ord("}")
            raise lexer.expected("an instruction that ends the block" if is_over else "an instruction")
        lexer.advance()
        out.begin(offset)
        type = self._parse_operands(_CODES[word], word)
        if type != operands.void:
            out.words.items[out.head] |= HAS_RESULT
            operands.define_value(name, type, offset)
        elif name != NONE:
            raise lexer.error_at(offset, f"{lexer.shown('%', name)} names an instruction that has no result")
        if lexer.previous == ord(",") or lexer.accept(ord(",")):
            self._parse_attachments(offset)
        if self._debug_records.words.size:
            out.add_listing(self._debug_records)
        self._count += 1
        return _CODES[word]

    def _parse_operands(self, code: i64, word: i64) -> i64:
        operands = self._operands
        if code == codes.LOAD:
            return memory.parse_load(operands)
        if code == codes.GEP:
            return arithmetic.parse_gep(operands)
        if code == codes.COMPARE:
            return arithmetic.parse_compare(operands, word)
        if code == codes.BINARY:
            return arithmetic.parse_binary(operands, word)
        if code == codes.STORE:
            return memory.parse_store(operands)
        if code == codes.CALL:
            if word != _CALL:
                self._lexer.expect(_CALL)
            return self._calls.parse_call(max(_TAIL_MARKERS[word], 0))
        if code == codes.PHI:
            return arithmetic.parse_phi(operands)
        if code == codes.CAST:
            return arithmetic.parse_cast(operands, word)
        if code == codes.SELECT:
            return arithmetic.parse_select(operands)
        if code == codes.ALLOCA:
            return memory.parse_alloca(operands)
        return (
            self._parse_terminator(code) if codes.is_terminator(code) else _parse_rare(operands, code, word)
        )

    def _parse_terminator(self, code: i64) -> i64:
        operands = self._operands
        if code == codes.BRANCH:
            terminators.parse_branch(operands)
        elif code == codes.RETURN:
            terminators.parse_return(operands)
        elif code == codes.SWITCH:
            terminators.parse_switch(operands)
        elif code == codes.UNREACHABLE:
            operands.out.end(code)
        elif code == codes.INDIRECT_BRANCH:
            terminators.parse_indirect_branch(operands)
        elif code == codes.RESUME:
            arithmetic.parse_single(operands, code)
        elif code == codes.INVOKE:
            return self._calls.parse_invoke()
        elif code == codes.CALL_BRANCH:
            return self._calls.parse_call_branch()
        else:
            return terminators.parse_funclet(operands, code)
        return operands.void

    def _parse_attachments(self, offset: i64) -> None:
        lexer, attachments = self._lexer, self._attachments
        location: i64 = NONE
        is_begun = False
        while True:
            if lexer.token == token.METADATA and lexer.value == DEBUG:
                lexer.advance()
                location = self._metadata.parse_node(AS_LOCATION)
            else:
                if not is_begun:
                    attachments.begin(offset)
                    attachments.plain(self._count)
                    is_begun = True
                self._metadata.parse_attachment(attachments.words)
            if not lexer.accept(ord(",")):
                break
        if is_begun:
            attachments.end(codes.METADATA_ATTACHMENT)
        if location != NONE:
            self._locate(location, offset)

    def _locate(self, location: i64, offset: i64) -> None:
        out = self._operands.out
        out.begin(offset)
        if location != self._location:
            out.add(LOCATION, location)
        out.end(codes.LOCATION if location != self._location else codes.SAME_LOCATION)
        self._location = location

    def _parse_debug_record(self) -> None:
        """The text has (value, variable, expression, ..., location), and the record puts the value fourth."""
        lexer, operands, out = self._lexer, self._operands, self._debug_records
        offset, code = lexer.start, _DEBUG_RECORDS[word_token(lexer.value)]
        if code == NONE:
            raise lexer.expected("a debug record, such as #dbg_value")
        lexer.advance()
        lexer.expect(ord("("))
        out.begin(offset)
        location = out.words.extend(0, 1)
        if code == codes.DEBUG_LABEL:
            out.add(NODE, self._metadata.parse_node(AS_NODE))
        else:
            code = self._parse_described(code, offset)
        if code == codes.DEBUG_ASSIGN:
            out.add(NODE, self._parse_next_node())
            lexer.expect(ord(","))
            address = operands.parse_metadata()
            out.add(NODE, self._parse_next_node())
            out.add(NODE, address)
        out.words.items[location] = tagged(NODE, self._parse_next_node())
        lexer.expect(ord(")"))
        out.end(code)

    def _parse_described(self, code: i64, offset: i64) -> i64:
        """Parse a value, a variable and an expression. Return the code, which is simple for a known local."""
        operands, out = self._operands, self._debug_records
        if self._metadata.starts_here():
            word = tagged(NODE, operands.parse_metadata())
        elif (
            (value := operands.parse_typed()) & OWN
            and code == codes.DEBUG_VALUE
            and operands.is_defined(value)
        ):
            code, word = codes.DEBUG_SIMPLE_VALUE, tagged(RELATIVE, value)
        else:
            word = tagged(NODE, operands.as_metadata(value, offset))
        out.add(NODE, self._parse_next_node())
        out.add(NODE, self._parse_next_node())
        out.words.push(word)
        return code

    def _parse_next_node(self) -> i64:
        self._lexer.expect(ord(","))
        return self._metadata.parse_node(AS_NODE)


def _parse_rare(operands: Operands, code: i64, word: i64) -> i64:
    if code == codes.EXTRACT_VALUE:
        return arithmetic.parse_extract_value(operands)
    if code == codes.INSERT_VALUE:
        return arithmetic.parse_insert_value(operands)
    if code == codes.SHUFFLE:
        return arithmetic.parse_on_lanes(operands, word)
    if code == codes.UNARY:
        return arithmetic.parse_negation(operands)
    if code == codes.FREEZE:
        return arithmetic.parse_single(operands, code)
    if code == codes.LANDING_PAD:
        return terminators.parse_landing_pad(operands)
    if code == codes.ATOMIC_RMW:
        return memory.parse_atomic_rmw(operands)
    if code == codes.CMPXCHG:
        return memory.parse_cmpxchg(operands)
    if code == codes.FENCE:
        return memory.parse_fence(operands)
    if code == codes.VA_ARG:
        return memory.parse_va_arg(operands)
    return terminators.parse_funclet(operands, code)
