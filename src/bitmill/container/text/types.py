"""Parse types. Every pointer is opaque, whatever it is written to point to."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes, limits
from bitmill.container.records import PlacedError
from bitmill.container.text import lexer as token
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import NAME, PLAIN, TAG_BITS, TYPE, Listing, Part, Strings, tagged
from bitmill.container.text.names import FIRST_WORD, keyword, vocabulary
from bitmill.container.text.pool import Pool, Table
from bitmill.support.tables import NONE, Stack

_FLOATS: Final = {
    codes.TYPE_HALF: b"half",
    codes.TYPE_BFLOAT: b"bfloat",
    codes.TYPE_FLOAT: b"float",
    codes.TYPE_DOUBLE: b"double",
    codes.TYPE_X86_FP80: b"x86_fp80",
    codes.TYPE_FP128: b"fp128",
    codes.TYPE_PPC_FP128: b"ppc_fp128",
}
_SPELLINGS: Final = _FLOATS | {
    codes.TYPE_VOID: b"void",
    codes.TYPE_LABEL: b"label",
    codes.TYPE_METADATA: b"metadata",
    codes.TYPE_TOKEN: b"token",
    codes.TYPE_X86_MMX: b"x86_mmx",
    codes.TYPE_X86_AMX: b"x86_amx",
}
_SIMPLE: Final = vocabulary(b" ".join([b"%s=%d" % (word, code) for code, word in _SPELLINGS.items()]))
_FLOAT_CODES: Final[i64] = sum([1 << code for code in _FLOATS])
ADDRESS_SPACE: Final = keyword(b"addrspace")
TARGET: Final = keyword(b"target")
ELLIPSIS: Final = keyword(b"...")
_PTR: Final = keyword(b"ptr")
_TIMES: Final = keyword(b"x")
_VSCALE: Final = keyword(b"vscale")
_OPAQUE: Final = keyword(b"opaque")

_UNDEFINED: Final = 0  # in place of the code of a struct that has only been named
_LAST_SPACE: Final = (1 << 24) - 1
_LARGEST_PARAMETER: Final = 0xFFFFFFFF  # of a target's type
_SHOWN_MEMBERS: Final = 6
_SHOWN_DEPTH: Final = 3


@final
@mypyc_attr(acyclic=True)
class Types:
    """A type is an id in a pool of records. A named struct has its id from its first mention on."""

    def __init__(self, lexer: Lexer, scratch: Stack, strings: Strings) -> None:
        self._lexer: Final = lexer
        self._scratch: Final = scratch
        self._strings: Final = strings
        self._pool: Final = Pool()
        self.order: Final = Stack()  # in which they were defined: that of bitcode
        self.numbers: Final = Stack()  # by type: its place in that order
        self.offsets: Final = Stack()  # by type: of its definition, or until then of its first mention
        self._name_words: Final = Table()  # by type
        self._by_word: Final = Table()
        self._by_name: Final = Table()
        self._offset: i64 = 0  # of the type being parsed
        self.ptr: i64 = NONE
        self.boolean: i64 = NONE

    def start(self) -> None:
        """Add the types that instructions give without naming them."""
        self.ptr, self.boolean = self.pointer(0), self.integer(1)
        self._by_word.put(_PTR, self.ptr)

    def code(self, type: i64) -> i64:
        """Return the code of a type's record."""
        return self._pool.word(type, 0)

    def size(self, type: i64) -> i64:
        """Return a type's first operand: its bits, its elements, or whether it is packed or variadic."""
        return self._pool.word(type, 1) >> TAG_BITS

    def member(self, type: i64, index: i64) -> i64:
        """Return a field; at index 0 also the element of a sequence, or a result, which parameters follow."""
        return self._pool.word(type, 2 + index) >> TAG_BITS

    def member_count(self, type: i64) -> i64:
        """Return how many members a struct or a function type has."""
        return self._pool.end(type) - self._pool.start(type) - 2

    def is_struct(self, type: i64) -> bool:
        """Whether a type has fields."""
        return self.code(type) == codes.TYPE_STRUCT or self.code(type) == codes.TYPE_NAMED_STRUCT

    def is_float(self, type: i64) -> bool:
        """Whether a type is a floating-point scalar."""
        return _FLOAT_CODES >> self.code(type) & 1 != 0

    def scalar(self, type: i64) -> i64:
        """Return the element of a vector, and any other type itself."""
        return self.member(type, 0) if self.code(type) == codes.TYPE_VECTOR else type

    def integer(self, bits: i64) -> i64:
        """Return an integer type."""
        return self.intern(self.begin(codes.TYPE_INTEGER, bits))

    def pointer(self, space: i64) -> i64:
        """Return the type of the pointers into an address space."""
        return self.intern(self.begin(codes.TYPE_POINTER, space))

    def simple(self, code: i64) -> i64:
        """Return a type that has no operands."""
        self._scratch.push(code)
        return self.intern(self._scratch.size - 1)

    def shaped_like(self, shape: i64, element: i64) -> i64:
        """Return the element type, or a vector of it if `shape` is one."""
        if self.code(shape) != codes.TYPE_VECTOR:
            return element
        return self._sequence(codes.TYPE_VECTOR, self.size(shape), element, self.member_count(shape) > 1)

    def begin(self, code: i64, size: i64) -> i64:
        """Start a type on the scratch stack, and return where."""
        self._scratch.push_pair(code, tagged(PLAIN, size))
        return self._scratch.size - 2

    def push_member(self, member: i64) -> None:
        """Add a member to the type that was begun."""
        self._scratch.push(tagged(TYPE, member))

    def make_variadic(self, start: i64) -> None:
        """Let the function type that was begun take further arguments."""
        self._scratch.items[start + 1] = tagged(PLAIN, 1)

    def intern(self, start: i64) -> i64:
        """Finish a type."""
        type = self._pool.intern(self._scratch, start)
        if type == self.numbers.size:
            self._note()
            self._number(type)
        return type

    def intern_at(self, start: i64, offset: i64) -> i64:
        """Finish a type whose members were written after an offset."""
        self._offset = offset
        return self.intern(start)

    def parse(self) -> i64:
        """Parse a type."""
        lexer = self._lexer
        offset = self._offset = lexer.start
        type = self._by_word[lexer.token]
        if type == NONE:
            lexer.descend()
            type = self._parse_first()
            lexer.ascend()
        else:
            lexer.advance()
        if lexer.token == ord("*") or lexer.token == ord("(") or lexer.token == ADDRESS_SPACE:
            return self._parse_suffixes(type, offset)
        return type

    def parse_space(self) -> i64:
        """Parse `addrspace(1)` if it is there. The spaces that a string names are all 0 on our targets."""
        lexer = self._lexer
        if not lexer.accept(ADDRESS_SPACE):
            return 0
        lexer.expect(ord("("))
        space = i64(0) if lexer.accept(token.STRING) else lexer.take_count(_LAST_SPACE)
        lexer.expect(ord(")"))
        return space

    def parse_definition(self, name: i64, offset: i64) -> None:
        """Parse what follows `%name = type`."""
        lexer = self._lexer
        known = self._by_name[name]
        if known != NONE and self.code(known) != _UNDEFINED:
            raise lexer.error_at(offset, f"the type {lexer.shown('%', name)} is defined twice")
        if lexer.accept(_OPAQUE):
            start = self.begin(codes.TYPE_OPAQUE, 0)
        elif lexer.token == ord("{") or (lexer.accept(ord("<")) and lexer.token == ord("{")):
            start = self._parse_fields(codes.TYPE_NAMED_STRUCT)
        else:
            other = self._parse_sequence(codes.TYPE_VECTOR) if lexer.previous == ord("<") else self.parse()
            if self._by_name[name] != NONE:
                raise lexer.error_at(offset, "only a struct type can be used before its definition")
            self._by_name.put(name, other)
            return
        type = self._named(name)
        self._pool.replace(type, self._scratch, start)
        self.offsets.items[type] = offset
        self._number(type)

    def mismatch(self, offset: i64, what: str, actual: i64, wanted: i64) -> PlacedError:
        """Return the error for something of the wrong type."""
        return self._lexer.error_at(
            offset, f"{what} has the type {self.shown(actual)}, not {self.shown(wanted)}"
        )

    def shown(self, type: i64, depth: i64 = 0) -> str:
        """Return a type for a message."""
        code = self.code(type)
        if code in _SPELLINGS:
            return _SPELLINGS[code].decode()
        if code == codes.TYPE_TARGET or depth > _SHOWN_DEPTH:
            return "..."
        if self._name_words[type] != NONE:
            return self._lexer.shown("%", self._name_words[type] >> TAG_BITS)
        size = self.size(type)
        if code == codes.TYPE_INTEGER:
            return f"i{size}"
        if code == codes.TYPE_POINTER:
            return f"ptr addrspace({size})" if size else "ptr"
        if code == codes.TYPE_ARRAY or code == codes.TYPE_VECTOR:
            inside = f"{size} x {self.shown(self.member(type, 0), depth + 1)}"
            return f"[{inside}]" if code == codes.TYPE_ARRAY else f"<{inside}>"
        count = min(self.member_count(type), _SHOWN_MEMBERS)
        members = [self.shown(self.member(type, index), depth + 1) for index in range(count)]
        if count < self.member_count(type) or (code == codes.TYPE_FUNCTION and size):
            members.append("...")
        if code == codes.TYPE_FUNCTION:
            return f"{members[0]} ({', '.join(members[1:])})"
        return f"<{{ {', '.join(members)} }}>" if size else f"{{ {', '.join(members)} }}"

    def finish(self) -> Part:
        """Return the type block."""
        for type in range(self.numbers.size):
            if self.numbers[type] == NONE:
                raise self._lexer.error_at(self.offsets[type], f"the type {self.shown(type)} is not defined")
        out = Listing()
        out.add_single(codes.TYPE_COUNT, 0, tagged(PLAIN, self.order.size))
        for number in range(self.order.size):
            type = self.order[number]
            if self._name_words[type] != NONE:
                out.add_single(codes.TYPE_NAME, self.offsets[type], self._name_words[type])
            out.begin(self.offsets[type])
            is_target = self.code(type) == codes.TYPE_TARGET
            out.extend(self._pool.words, self._pool.start(type) + 1, self._pool.end(type) - i64(is_target))
            out.end(self.code(type))
        return out.as_part(codes.TYPE_BLOCK)

    def _note(self) -> None:
        self.numbers.push(NONE)
        self.offsets.push(self._offset)

    def _number(self, type: i64) -> None:
        self.numbers.items[type] = self.order.size
        self.order.push(type)

    def _named(self, name: i64) -> i64:
        type = self._by_name[name]
        if type == NONE:
            type = self._pool.add(self._scratch, self.begin(_UNDEFINED, 0))
            self._note()
            self._by_name.put(name, type)
            self._name_words.put(type, tagged(NAME, name))
        return type

    def _parse_first(self) -> i64:
        lexer = self._lexer
        if lexer.token == token.LOCAL:
            return self._named(lexer.take(token.LOCAL, ""))
        if lexer.accept(ord("[")):
            return self._parse_sequence(codes.TYPE_ARRAY)
        if lexer.accept(ord("<")) and lexer.token != ord("{"):
            return self._parse_sequence(codes.TYPE_VECTOR)
        if lexer.token == ord("{"):
            return self.intern(self._parse_fields(codes.TYPE_STRUCT))
        if lexer.accept(TARGET):
            return self._parse_target()
        word = lexer.token
        type = self.integer(self._integer_bits()) if _SIMPLE[word] == NONE else self.simple(_SIMPLE[word])
        self._by_word.put(word, type)
        lexer.advance()
        return type

    def _integer_bits(self) -> i64:
        lexer = self._lexer
        digits = lexer.spelling()[1:]
        if lexer.token < FIRST_WORD or lexer.text[lexer.start] != ord("i") or not digits.isdigit():
            raise lexer.expected("a type")
        return min(int(digits[:12]), limits.INTEGER_BITS + 1)

    def _parse_suffixes(self, type: i64, offset: i64) -> i64:
        lexer = self._lexer
        if lexer.previous == _PTR and lexer.token == ADDRESS_SPACE:
            type = self.pointer(self.parse_space())
        while True:
            if lexer.accept(ord("*")):
                type = self.ptr
            elif lexer.token == ADDRESS_SPACE:
                type = self.pointer(self.parse_space())
                lexer.expect(ord("*"))
            elif lexer.accept(ord("(")):
                type = self.intern_at(self._parse_parameters(type), offset)
            else:
                return type

    def _parse_parameters(self, result: i64) -> i64:
        lexer = self._lexer
        lexer.descend()
        start = self.begin(codes.TYPE_FUNCTION, 0)
        self.push_member(result)
        while lexer.has_item(ord("("), ord(")")):
            if lexer.accept(ELLIPSIS):
                self.make_variadic(start)
                lexer.expect(ord(")"))
                break
            self.push_member(self.parse())
        lexer.ascend()
        return start

    def _parse_sequence(self, code: i64) -> i64:
        lexer, offset = self._lexer, self._offset
        is_scalable = code == codes.TYPE_VECTOR and lexer.accept(_VSCALE)
        if is_scalable:
            lexer.expect(_TIMES)
        count = lexer.take_count(limits.VECTOR_BITS if code == codes.TYPE_VECTOR else limits.TYPE_BYTES)
        lexer.expect(_TIMES)
        element = self.parse()
        lexer.expect(ord("]") if code == codes.TYPE_ARRAY else ord(">"))
        self._offset = offset
        return self._sequence(code, count, element, is_scalable)

    def _sequence(self, code: i64, count: i64, element: i64, is_scalable: bool) -> i64:
        start = self.begin(code, count)
        self.push_member(element)
        if is_scalable:
            self._scratch.push(tagged(PLAIN, 1))
        return self.intern(start)

    def _parse_fields(self, code: i64) -> i64:
        lexer, offset = self._lexer, self._offset
        is_packed = lexer.previous == ord("<")
        start = self.begin(code, i64(is_packed))
        lexer.advance()
        while lexer.has_item(ord("{"), ord("}")):
            self.push_member(self.parse())
        if is_packed:
            lexer.expect(ord(">"))
        self._offset = offset
        return start

    def _parse_target(self) -> i64:
        """The record has the number of types, the types and the numbers. The entry ends in the name too."""
        lexer, scratch = self._lexer, self._scratch
        lexer.expect(ord("("))
        name = self._strings.word(lexer.take_string())
        start = self.begin(codes.TYPE_TARGET, 0)
        while lexer.accept(ord(",")):
            if lexer.token == token.INTEGER:
                scratch.push(tagged(PLAIN, lexer.take_count(_LARGEST_PARAMETER)))
            else:
                self.push_member(self.parse())
                scratch.items[start + 1] += tagged(PLAIN, 1)
        lexer.expect(ord(")"))
        scratch.push(name)
        type = self.intern(start)
        self._name_words.put(type, name)
        return type
