"""The module's values: its globals and its constants.

Bitcode gives each function the constants that only it uses. Here all are the module's, so each is built once.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes
from bitmill.container.text.lexer import Lexer
from bitmill.container.text.listing import TYPE, Listing, Part, push_number, sign_in_lowest_bit, tagged
from bitmill.container.text.pool import Pool, Table
from bitmill.container.text.types import Types
from bitmill.support.tables import NONE, Stack

SYMBOL: Final = 0  # in place of the code of a constant. Its operand is the global's name
_TYPE: Final = 0
_CODE: Final = 1
_OPERANDS: Final = 2


@final
@mypyc_attr(acyclic=True)
class Values:
    """A value is a reference to an entry of a pool: its type, and then a constant's record."""

    def __init__(self, lexer: Lexer, scratch: Stack, types: Types) -> None:
        self._lexer: Final = lexer
        self._scratch: Final = scratch
        self._types: Final = types
        self._pool: Final = Pool()
        self._offsets: Final = Stack()  # of the first mention of each
        self.numbers: Final = Stack()  # of each in bitcode, once all are known
        self.count: i64 = 0  # of those that have one
        self._by_name: Final = Table()

    def type(self, value: i64) -> i64:
        """Return a value's type."""
        return self._pool.word(value >> 1, _TYPE)

    def code(self, value: i64) -> i64:
        """Return the code of a constant's record, or SYMBOL."""
        return self._pool.word(value >> 1, _CODE)

    def operand(self, value: i64, index: i64) -> i64:
        """Return a word of a constant's record."""
        return self._pool.word(value >> 1, _OPERANDS + index)

    def set_operand(self, value: i64, index: i64, word: i64) -> None:
        """Change one, once no more constants will be made."""
        self._pool.words.items[self._pool.start(value >> 1) + _OPERANDS + index] = word

    def offset(self, value: i64) -> i64:
        """Return where a value is first mentioned."""
        return self._offsets[value >> 1]

    def begin(self, type: i64, code: i64) -> i64:
        """Start a constant on the scratch stack, and return where."""
        self._scratch.push_pair(type, code)
        return self._scratch.size - 2

    def intern(self, start: i64, offset: i64) -> i64:
        """Finish a constant."""
        return self._noted(self._pool.intern(self._scratch, start), offset)

    def bare(self, type: i64, code: i64, offset: i64) -> i64:
        """Return a constant that has no operands."""
        return self.intern(self.begin(type, code), offset)

    def number(self, type: i64, word: i64, offset: i64) -> i64:
        """Return an integer that is sign-extended, or the bits of a float. Neither has more than 64."""
        if word == 0:
            return self.bare(type, codes.CONSTANT_NULL, offset)
        is_float = self._types.is_float(type)
        start = self.begin(type, codes.CONSTANT_FLOAT if is_float else codes.CONSTANT_INTEGER)
        push_number(self._scratch, word if is_float else sign_in_lowest_bit(word))
        return self.intern(start, offset)

    def symbol(self, name: i64, type: i64, offset: i64) -> i64:
        """Return the address of a global, which need not be defined yet."""
        value = self._by_name[name]
        if value == NONE:
            value = self.new_symbol(name, type if self._is_pointer(type) else self._types.ptr, offset)
            self._by_name.put(name, value)
        if self.type(value) != type:
            raise self._types.mismatch(offset, self._lexer.shown("@", name), self.type(value), type)
        return value

    def new_symbol(self, name: i64, type: i64, offset: i64) -> i64:
        """Return a global that the text cannot name."""
        start = self.begin(type, SYMBOL)
        self._scratch.push(name)
        return self._noted(self._pool.add(self._scratch, start), offset)

    def give_number(self, value: i64) -> None:
        """Let a global be the next in bitcode's order."""
        self.numbers.items[value >> 1] = self.count
        self.count += 1

    def finish(self) -> Part:
        """Number the constants after the globals, and return their block."""
        out, type = Listing(), i64(NONE)
        for id in range(self._pool.count):
            value, offset = id << 1, self._offsets[id]
            if self.code(value) != SYMBOL:
                if self.type(value) != type:
                    type = self.type(value)
                    out.add_single(codes.CONSTANT_SET_TYPE, offset, tagged(TYPE, type))
                out.add_entry(self._pool, id, _CODE, offset)
                self.give_number(value)
            elif self.numbers[id] == NONE:
                name = self._lexer.shown("@", self.operand(value, 0))
                raise self._lexer.error_at(offset, f"{name} is neither defined nor declared")
        return out.as_part(codes.CONSTANTS_BLOCK)

    def _is_pointer(self, type: i64) -> bool:
        return self._types.code(type) == codes.TYPE_POINTER

    def _noted(self, id: i64, offset: i64) -> i64:
        if id == self._offsets.size:
            self._offsets.push(offset)
            self.numbers.push(NONE)
        return id << 1
