"""Parse constants, into the forms that LLVM gives them: an array of zeros is null, and one of numbers is data."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.records import write_numbers
from bitmill.container.text import lexer as token
from bitmill.container.text import numbers, operators
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import (
    ABSOLUTE,
    PLAIN,
    TAG_BITS,
    TYPE,
    Strings,
    push_number,
    sign_in_lowest_bit,
    tagged,
)
from bitmill.container.text.names import keyword, vocabulary
from bitmill.container.text.types import Types
from bitmill.container.text.values import Values
from bitmill.support.bits import exponent_of
from bitmill.support.tables import NONE, Stack

TRUTH: Final = vocabulary(b"false true")
NULL: Final = keyword(b"null")
NONE_WORD: Final = keyword(b"none")
_BARE: Final = vocabulary(
    b"zeroinitializer=%d undef=%d poison=%d"
    % (codes.CONSTANT_NULL, codes.CONSTANT_UNDEF, codes.CONSTANT_POISON)
)
_WRAPPERS: Final = vocabulary(
    b"dso_local_equivalent=%d no_cfi=%d" % (codes.CONSTANT_LOCAL_EQUIVALENT, codes.CONSTANT_NO_CFI)
)
_CHARACTERS: Final = keyword(b"c")
_SPLAT: Final = keyword(b"splat")
_BLOCK_ADDRESS: Final = keyword(b"blockaddress")
_SIGNED_POINTER: Final = keyword(b"ptrauth")
_IN_RANGE: Final = keyword(b"inrange")
_DATA_BYTES: Final = {codes.TYPE_HALF: 2, codes.TYPE_BFLOAT: 2, codes.TYPE_FLOAT: 4, codes.TYPE_DOUBLE: 8}
_INDEX_BITS: Final = 64


@final
@mypyc_attr(acyclic=True)
class Constants:
    """Each method parses a constant whose type is already known, and returns its value."""

    def __init__(self, lexer: Lexer, scratch: Stack, strings: Strings, types: Types, values: Values) -> None:
        self._lexer: Final = lexer
        self._scratch: Final = scratch
        self._strings: Final = strings
        self._types: Final = types
        self._values: Final = values
        self.block_addresses: Final = Stack()  # their last operand is the block's name, until that is known

    def parse(self, type: i64) -> i64:
        """Parse a constant or a global's address."""
        lexer, types = self._lexer, self._types
        offset = lexer.start
        if lexer.token == token.GLOBAL:
            return self._values.symbol(lexer.take(token.GLOBAL, ""), type, offset)
        if lexer.token == token.INTEGER and types.code(type) == codes.TYPE_INTEGER and types.size(type) <= 64:
            return self._values.number(type, self._parse_word(type), offset)
        lexer.descend()
        value = self._parse_other(type, offset)
        lexer.ascend()
        if self._values.type(value) != type:
            raise types.mismatch(offset, "the constant", self._values.type(value), type)
        return value

    def parse_typed(self) -> i64:
        """Parse a type, and a constant that has it."""
        return self.parse(self._types.parse())

    def _parse_other(self, type: i64, offset: i64) -> i64:
        lexer, types, values = self._lexer, self._types, self._values
        word, code = lexer.token, types.code(type)
        if (word == NULL and code == codes.TYPE_POINTER) or (word == NONE_WORD and code == codes.TYPE_TOKEN):
            lexer.advance()
            return values.bare(type, codes.CONSTANT_NULL, offset)
        if _BARE[word] != NONE:
            return values.bare(type, lexer.choose(_BARE, ""), offset)
        if TRUTH[word] != NONE:
            return values.number(types.boolean, -lexer.choose(TRUTH, ""), offset)
        if self._is_number(type):
            return self._parse_number(type, type, offset)
        if word == ord("[") or word == ord("<") or word == ord("{"):
            return self._parse_aggregate(type, offset)
        if lexer.accept(_CHARACTERS):
            data = lexer.take_string()
            if (
                code != codes.TYPE_ARRAY
                or types.member(type, 0) != types.integer(8)
                or types.size(type) != len(data)
            ):
                raise lexer.error_at(
                    offset, f"the string has the type [{len(data)} x i8], not {types.shown(type)}"
                )
            return self._data(type, data, 1, offset)
        if code == codes.TYPE_VECTOR and lexer.accept(_SPLAT):
            return self._parse_splat(type, offset)
        return self.parse_expression(type, offset)

    def _is_number(self, type: i64) -> bool:
        """Whether the token is a number, and the type that of some number."""
        lexer, types = self._lexer, self._types
        if types.is_float(type):
            return lexer.token == token.FLOAT or lexer.token == token.INTEGER
        return types.code(type) == codes.TYPE_INTEGER and numbers.is_integer(lexer)

    def _parse_word(self, type: i64) -> i64:
        """Parse a number of up to 64 bits. As in LLVM, an integer loses the bits that its type lacks."""
        if self._types.code(type) == codes.TYPE_INTEGER:
            return numbers.sign_extended(numbers.take_word(self._lexer), self._types.size(type))
        return numbers.low_word(numbers.take_float(self._lexer, self._types.code(type)))

    def _parse_number(self, type: i64, scalar: i64, offset: i64) -> i64:
        """The type may be a vector of the scalar, which then has the number in every lane."""
        types, values, scratch = self._types, self._values, self._scratch
        if types.is_float(scalar):
            number = numbers.take_float(self._lexer, types.code(scalar))
            start = values.begin(type, codes.CONSTANT_FLOAT)
            push_number(scratch, numbers.low_word(number))
            if types.code(scalar) not in _DATA_BYTES:
                push_number(scratch, numbers.low_word(number >> 64))
        elif types.size(scalar) <= 64:
            number = self._parse_word(scalar)
            start = values.begin(type, codes.CONSTANT_INTEGER)
            push_number(scratch, sign_in_lowest_bit(number))
        else:
            number = numbers.take_integer(self._lexer) & ((1 << int(types.size(scalar))) - 1)
            start = values.begin(type, codes.CONSTANT_WIDE_INTEGER)
            numbers.push_wide(scratch, number, types.size(scalar))
        if number == 0:
            scratch.size = start
            values.begin(type, codes.CONSTANT_NULL)
        return values.intern(start, offset)

    def _parse_splat(self, type: i64, offset: i64) -> i64:
        lexer, element = self._lexer, self._types.member(type, 0)
        lexer.expect(ord("("))
        self._expect_type(element)
        if self._is_number(element):
            value = self._parse_number(type, element, offset)
        else:
            lane = self.parse(element)
            start = self._values.begin(type, codes.CONSTANT_AGGREGATE)
            self._scratch.extend(tagged(ABSOLUTE, lane), self._types.size(type))
            value = self._aggregate(start, offset)
        lexer.expect(ord(")"))
        return value

    def _expect_type(self, wanted: i64) -> None:
        offset = self._lexer.start
        type = self._types.parse()
        if type != wanted:
            raise self._types.mismatch(offset, "the element", type, wanted)

    def _parse_aggregate(self, type: i64, offset: i64) -> i64:
        lexer, types = self._lexer, self._types
        opening = lexer.token
        lexer.advance()
        if types.is_struct(type):
            is_packed = types.size(type) != 0
            if opening == ord("<") and lexer.accept(ord("{")) if is_packed else opening == ord("{"):
                return self._parse_fields(type, offset)
        elif opening == ord("[") and types.code(type) == codes.TYPE_ARRAY:
            return self._parse_elements(type, opening, ord("]"), offset)
        elif opening == ord("<") and types.code(type) == codes.TYPE_VECTOR:
            return self._parse_elements(type, opening, ord(">"), offset)
        raise lexer.error_at(
            offset, f"a constant of the type {types.shown(type)} cannot start with '{chr(opening)}'"
        )

    def _parse_fields(self, type: i64, offset: i64) -> i64:
        lexer, types = self._lexer, self._types
        start = self._values.begin(type, codes.CONSTANT_AGGREGATE)
        count: i64 = 0
        while lexer.has_item(ord("{"), ord("}")):
            if count < types.member_count(type):
                self._expect_type(types.member(type, count))
                self._scratch.push(tagged(ABSOLUTE, self.parse(types.member(type, count))))
            else:
                self.parse_typed()
            count += 1
        if types.size(type):
            lexer.expect(ord(">"))
        self._check_count(type, count, types.member_count(type), offset)
        return self._aggregate(start, offset)

    def _parse_elements(self, type: i64, opening: i64, closing: i64, offset: i64) -> i64:
        """While the elements are plain numbers, the scratch stack has just their bits."""
        lexer, scratch, values = self._lexer, self._scratch, self._values
        element = self._types.member(type, 0)
        size = self._data_bytes(element)
        start = values.begin(type, codes.CONSTANT_AGGREGATE)
        first = scratch.size
        while lexer.has_item(opening, closing):
            self._expect_type(element)
            if size and self._is_number(element):
                scratch.push(self._parse_word(element))
                continue
            for index in range(first, scratch.size if size else first):
                word = tagged(ABSOLUTE, values.number(element, scratch[index], offset))
                scratch.items[index] = word
            size = 0
            scratch.push(tagged(ABSOLUTE, self.parse(element)))
        self._check_count(type, scratch.size - first, self._types.size(type), offset)
        if size == 0:
            return self._aggregate(start, offset)
        data = BytesWriter()
        write_numbers(data, scratch.items[first : scratch.size], scratch.size - first, size)
        scratch.size = start
        return self._data(type, data.getvalue(), size, offset)

    def _data_bytes(self, element: i64) -> i64:
        """Return the size of an element if a data constant can have it, or else 0."""
        if self._types.code(element) != codes.TYPE_INTEGER:
            return _DATA_BYTES.get(self._types.code(element), 0)
        bits = self._types.size(element)
        return bits >> 3 if 8 <= bits <= 64 and exponent_of(bits) != NONE else i64(0)

    def _check_count(self, type: i64, count: i64, wanted: i64, offset: i64) -> None:
        if count != wanted:
            complaint = f"the constant has {count} elements, but {self._types.shown(type)} has {wanted}"
            raise self._lexer.error_at(offset, complaint)

    def _data(self, type: i64, data: bytes, size: i64, offset: i64) -> i64:
        if data.count(b"\0") == len(data):
            return self._values.bare(type, codes.CONSTANT_NULL, offset)
        is_string = size == 1 and self._types.code(type) == codes.TYPE_ARRAY
        start = self._values.begin(type, codes.CONSTANT_STRING if is_string else codes.CONSTANT_DATA)
        self._scratch.push(self._strings.word(data, exponent_of(size)))
        return self._values.intern(start, offset)

    def _aggregate(self, start: i64, offset: i64) -> i64:
        """Finish an aggregate. If its parts are all null, all undefined or all poison, so is it."""
        scratch, values = self._scratch, self._values
        first = index = start + 2
        code = values.code(scratch[first] >> TAG_BITS) if first < scratch.size else i64(codes.CONSTANT_NULL)
        if code in (codes.CONSTANT_NULL, codes.CONSTANT_UNDEF, codes.CONSTANT_POISON):
            while index < scratch.size and values.code(scratch[index] >> TAG_BITS) == code:
                index += 1
            if index == scratch.size:
                scratch.size = start
                values.begin(scratch[start], code)
        return values.intern(start, offset)

    def parse_expression(self, type: i64, offset: i64) -> i64:
        """Parse an expression. A cast or a `getelementptr` has its own type, whichever is given."""
        lexer, values = self._lexer, self._values
        operator = lexer.token
        if _WRAPPERS[operator] != NONE:
            start = values.begin(type, lexer.choose(_WRAPPERS, ""))
            self._push_typed(values.symbol(lexer.take(token.GLOBAL, "a global"), type, offset))
            return values.intern(start, offset)
        if operator == operators.GEP:
            value = self._parse_gep(offset)
        elif operators.CASTS[operator] != NONE:
            value = self._parse_cast(offset)
        elif operator == _BLOCK_ADDRESS:
            value = self._parse_block_address(type, offset)
        else:
            value = values.intern(self._parse_operation(type, offset), offset)
        lexer.expect(ord(")"))
        return value

    def _open(self) -> i64:
        """Pass over an operator up to its first operand, and return its flags."""
        lexer = self._lexer
        operator = lexer.token
        lexer.advance()
        flags = operators.take_flags(lexer, operator)
        lexer.expect(ord("("))
        return flags

    def _push(self, value: i64) -> None:
        self._scratch.push(tagged(ABSOLUTE, value))

    def _push_typed(self, value: i64) -> None:
        self._scratch.push_pair(tagged(TYPE, self._values.type(value)), tagged(ABSOLUTE, value))

    def _parse_next(self) -> i64:
        self._lexer.expect(ord(","))
        return self.parse_typed()

    def _parse_cast(self, offset: i64) -> i64:
        operator = self._lexer.token
        self._open()
        source = self.parse_typed()
        self._lexer.expect(operators.TO)
        type = self._types.parse()
        if operator == operators.BITCAST and type == self._values.type(source):
            return source
        start = self._values.begin(type, codes.CONSTANT_CAST)
        self._scratch.push(tagged(PLAIN, operators.CASTS[operator]))
        self._push_typed(source)
        return self._values.intern(start, offset)

    def _parse_gep(self, offset: i64) -> i64:
        """Before LLVM 19, `inrange` came before an index. That form is dropped, as LLVM now drops it."""
        lexer, types, scratch = self._lexer, self._types, self._scratch
        lexer.advance()
        start = self._values.begin(NONE, codes.CONSTANT_GEP)
        scratch.push_pair(NONE, tagged(PLAIN, lexer.flags(operators.GEP_FLAGS)))
        if lexer.accept(_IN_RANGE):
            scratch.items[start + 1] = codes.CONSTANT_RANGED_GEP
            scratch.push(tagged(PLAIN, _INDEX_BITS))
            for separator in b"(,":
                lexer.expect(separator)
                push_number(scratch, sign_in_lowest_bit(numbers.take_word(lexer)))
            lexer.expect(ord(")"))
        lexer.expect(ord("("))
        source = types.parse()
        base = self._parse_next()
        self._push_typed(base)
        type = self._values.type(base)
        while lexer.accept(ord(",")):
            lexer.accept(_IN_RANGE)
            index = self.parse_typed()
            self._push_typed(index)
            if types.scalar(type) == type:
                type = types.shaped_like(self._values.type(index), type)
        scratch.items[start], scratch.items[start + 2] = type, tagged(TYPE, source)
        return self._values.intern(start, offset)

    def _parse_block_address(self, type: i64, offset: i64) -> i64:
        lexer, values = self._lexer, self._values
        self._open()
        start = values.begin(type, codes.CONSTANT_BLOCK_ADDRESS)
        self._push_typed(values.symbol(lexer.take(token.GLOBAL, "a function"), type, offset))
        lexer.expect(ord(","))
        self._scratch.push(lexer.take(token.LOCAL, "a block"))
        count = values.numbers.size
        address = values.intern(start, offset)
        if values.numbers.size > count:
            self.block_addresses.push(address)
        return address

    def _parse_operation(self, type: i64, offset: i64) -> i64:
        """Begin any other expression. LLVM has since dropped most of them. The reader checks their types."""
        lexer, values, scratch = self._lexer, self._values, self._scratch
        operator = lexer.token
        if operators.INTEGER_OPERATORS[operator] != NONE or operators.FLOAT_OPERATORS[operator] != NONE:
            flags = self._open()
            start = values.begin(type, codes.CONSTANT_BINARY)
            scratch.push(tagged(PLAIN, operators.binary_operator(lexer, self._types, operator, type, offset)))
            self._push(self.parse_typed())
            self._push(self._parse_next())
            scratch.push(tagged(PLAIN, flags))
        elif operator == operators.ICMP or operator == operators.FCMP:
            lexer.advance()
            predicate = operators.take_predicate(lexer, operator)
            lexer.expect(ord("("))
            start = values.begin(type, codes.CONSTANT_COMPARE)
            self._push_typed(self.parse_typed())
            self._push(self._parse_next())
            scratch.push(tagged(PLAIN, predicate))
        elif operator == operators.FNEG:
            self._open()
            start = values.begin(type, codes.CONSTANT_UNARY)
            scratch.push(tagged(PLAIN, 0))
            self._push(self.parse_typed())
        elif operator == _SIGNED_POINTER:
            start = self._parse_signed_pointer(type, offset)
        else:
            start = self._parse_on_lanes(type, operator)
        return start

    def _parse_on_lanes(self, type: i64, operator: i64) -> i64:
        if operator == operators.SELECT:
            return self._parse_operands(type, codes.CONSTANT_SELECT, b"vvv")
        if operator == operators.EXTRACT_ELEMENT:
            return self._parse_operands(type, codes.CONSTANT_EXTRACT_ELEMENT, b"tt")
        if operator == operators.INSERT_ELEMENT:
            return self._parse_operands(type, codes.CONSTANT_INSERT_ELEMENT, b"vvt")
        if operator == operators.SHUFFLE:
            return self._parse_operands(type, codes.CONSTANT_RESIZING_SHUFFLE, b"tvv")
        raise self._lexer.expected(f"a value of the type {self._types.shown(type)}")

    def _parse_operands(self, type: i64, code: i64, shape: bytes) -> i64:
        """The record has each operand as a value (`v`), or as its type and a value (`t`)."""
        self._open()
        start = self._values.begin(type, code)
        for index in range(len(shape)):
            value = self._parse_next() if index else self.parse_typed()
            if shape[index] == ord("t"):
                self._push_typed(value)
            else:
                self._push(value)
        return start

    def _parse_signed_pointer(self, type: i64, offset: i64) -> i64:
        """The discriminators and the symbol that deactivates it may be left out."""
        start = self._parse_operands(type, codes.CONSTANT_SIGNED_POINTER_2, b"vv")
        for default in (self._types.integer(64), self._types.ptr, self._types.ptr):
            is_given = self._lexer.token == ord(",")
            self._push(
                self._parse_next() if is_given else self._values.bare(default, codes.CONSTANT_NULL, offset)
            )
        return start
