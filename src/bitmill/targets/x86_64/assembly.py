"""The constraint codes and operand syntax of x86-64 inline assembly."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.inline_asm.constraints import small_number
from bitmill.inline_asm.dialect import MEMORY, REGISTER, BranchField, Dialect, Operand
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import registers as x86
from bitmill.targets.x86_64.encode.branches import NEAR_JUMP
from bitmill.targets.x86_64.encode.writer import ESCAPE

_LONGEST_INSTRUCTION: Final = 15
_WORDS: Final = (b"ax", b"cx", b"dx", b"bx", b"sp", b"bp", b"si", b"di")
_SIZES: Final = {b"b": 1, b"w": 2, b"k": 4, b"q": 8, b"V": 8}
_SUFFIXES: Final = {1: b"b", 2: b"w", 4: b"d", 8: b""}
_VECTORS: Final = {b"": b"xmm", b"x": b"xmm", b"t": b"ymm", b"g": b"zmm"}
_WIDE_MODIFIERS: Final = {32: b"t", 64: b"g"}  # by the size of a vector
_HIGH_BYTES: Final = (b"ah", b"ch", b"dh", b"bh")

_SHORT: Final = BranchField(2, 8, 8, 1, 2)
_NEAR_JUMP: Final = BranchField(5, 8, 32, 1, 5)
_NEAR_BRANCH: Final = BranchField(6, 16, 32, 1, 6)


def _integer_name(register: i64, size: i64) -> bytes:
    if register >= len(_WORDS):
        return b"r%d%s" % (register, _SUFFIXES[size])
    word = _WORDS[register]
    if size == 1:
        return word.rstrip(b"x") + b"l"
    return word if size == 2 else (b"e" if size == 4 else b"r") + word


def _register_name(operand: Operand, modifier: bytes) -> bytes:
    register = operand.register
    if register >= x86.XMM0:
        modifier = modifier or _WIDE_MODIFIERS.get(operand.size, b"")
        return b"%s%d" % (_VECTORS[modifier], register - x86.XMM0) if modifier in _VECTORS else b""
    if modifier == b"h":
        return _HIGH_BYTES[register] if register < len(_HIGH_BYTES) else b""
    if modifier in _SIZES:
        return _integer_name(register, _SIZES[modifier])
    return _integer_name(register, operand.size) if modifier in (b"", b"c", b"P", b"A") else b""


def _memory(operand: Operand, displacement: i64, intel: bool) -> bytes:
    base = b"rip" if operand.symbol else _integer_name(operand.register, 8)
    offset = operand.constant() if operand.symbol else b""
    if displacement:
        offset += b"+%d" % displacement if offset else b"%d" % displacement
    if intel:
        return b"[%s + %s]" % (base, offset) if offset else b"[%s]" % base
    return b"%s(%%%s)" % (offset, base)


@final
class X86Dialect(Dialect):
    """AT&T and Intel syntax. MMX registers can be clobbered, but hold no operand. `x87_assembly` has those of x87."""

    def __init__(self) -> None:
        super().__init__("x86_64", _LONGEST_INSTRUCTION)
        self.options = ["--64"]
        self.any_vector = b"x"
        self.jump = b"jmp "
        self.stack_pointer = x86.RSP
        self.classes = {
            b"r": x86.ALL_INTEGERS,
            b"q": x86.ALL_INTEGERS,
            b"l": x86.ALL_INTEGERS,
            b"R": x86.ALL_INTEGERS & (bit(x86.R8) - 1),
            b"Q": bit(x86.RSP) - 1,
            b"a": bit(x86.RAX),
            b"A": bit(x86.RAX),
            b"b": bit(x86.RBX),
            b"c": bit(x86.RCX),
            b"d": bit(x86.RDX),
            b"S": bit(x86.RSI),
            b"D": bit(x86.RDI),
            b"x": x86.ALL_VECTORS,
            b"v": x86.ALL_VECTORS,
            b"Yi": x86.ALL_VECTORS,
            b"Yt": x86.ALL_VECTORS,
            b"Y2": x86.ALL_VECTORS,
            b"Yz": bit(x86.XMM0),
        }
        self.symbol_codes += [b"Ws", b"e", b"Z"]
        immediate = (-(1 << 31), (1 << 31) - 1)
        self.ranges = {
            b"i": immediate,
            b"n": immediate,
            b"e": immediate,
            b"Z": (0, (1 << 32) - 1),
            b"I": (0, 31),
            b"J": (0, 63),
            b"K": (-128, 127),
            b"L": (0, -1),
            b"M": (0, 3),
            b"N": (0, 255),
            b"O": (0, 127),
        }
        self.reaches_symbols = True
        self.has_hash_comments = True
        self.stack_words = [b"push", b"call", b"rsp", b"esp", b"rbp"]
        self.intel_syntax = b".intel_syntax noprefix"
        self.usual_syntax = b".att_syntax prefix\n.code64"
        self._names = {
            _integer_name(number, size): number for number in range(x86.BANK_SIZE) for size in _SUFFIXES
        }
        self._names.update({name: number for number, name in enumerate(_HIGH_BYTES)})

    def set_operand(self, position: i64, number: i64) -> bytes:
        return b"mov $($$%d, $%d$|$%d, %d$)" % (number, position, position, number)

    def register_named(self, name: bytes) -> i64:
        if name[:3] in _VECTORS.values() and 0 <= small_number(name[3:]) < x86.BANK_SIZE:
            return x86.XMM0 + small_number(name[3:])
        return self._names.get(name, NONE)

    def print_operand(self, operand: Operand, modifier: bytes, intel: bool) -> bytes:
        if operand.kind == MEMORY:
            if modifier == b"P" and operand.symbol:
                return operand.constant()
            is_known = modifier in _SIZES or modifier in (b"", b"h", b"a", b"P", b"H")
            return _memory(operand, 8 if modifier == b"H" else 0, intel) if is_known else b""
        if modifier == b"a" and (operand.symbol or 0 <= operand.register < x86.XMM0):
            return _memory(operand, 0, intel)
        if operand.kind == REGISTER:
            name = _register_name(operand, modifier)
            return (
                name
                if intel or not name or modifier == b"V"
                else (b"*%" if modifier == b"A" else b"%") + name
            )
        if modifier in (b"c", b"P", b"p", b"a"):
            return operand.constant()
        if modifier == b"n":
            return b"" if operand.symbol else b"%d" % -int(operand.number)
        if modifier and modifier != b"h" and modifier not in _SIZES:
            return b""
        return (b"$" if not intel else b"offset " if operand.symbol else b"") + operand.constant()

    def read_condition(self, condition: bytes, register: i64) -> bytes:
        byte = _integer_name(register, 1)
        return b"set%s %%%s\nmovzbl %%%s, %%%s" % (condition, byte, byte, _integer_name(register, 4))

    def translate(self, directive: bytes, arguments: bytes) -> bytes:
        """Unless it is told `noprefix`, the GNU assembler takes `rax` for a symbol."""
        return self.intel_syntax if directive.lower() == b".intel_syntax" else directive + b" " + arguments

    def branch_field(self, code: bytes, position: i64) -> BranchField:
        return (
            _NEAR_BRANCH
            if code[position] == ESCAPE
            else _NEAR_JUMP
            if code[position] == NEAR_JUMP
            else _SHORT
        )


DIALECT: Final = X86Dialect()
