"""Write instruction words, and the short sequences that stand in where a number does not fit its field."""

from typing import Final, final

from librt.strings import BytesWriter, write_u32_le
from mypy_extensions import i64, mypyc_attr, u32

from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.mir.registers import VECTOR_BANK
from bitmill.support.bits import fits_signed, lowest
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.immediates import (
    PAIR_BITS,
    SUM_BITS,
    SUM_MASK,
    UNSCALED_BITS,
    fits_pair,
    halves_unlike,
    logical_immediate,
    sum_immediate,
)
from bitmill.targets.aarch64.registers import SCRATCH, ZR

SCALED: Final = 1 << 24  # makes an access's offset twelve bits, counted in its size

_NUMBER: Final = 31  # of a register within its bank
_UNSCALED_SHIFT: Final = 12
_STEPS_AFTER: Final = 1 << 10
_STEPS_BEFORE: Final = 3 << 10
_INDEXED: Final = 0x00200800
_SCALES_INDEX: Final = 1 << 12
_QUADWORD: Final = 1 << 23

_PAIR: Final = 0x28000000
_PAIR_LOADS: Final = 1 << 22
_PAIR_STEPS_AFTER: Final = 1 << 23
_PAIR_AT_OFFSET: Final = 2 << 23
_PAIR_STEPS_BEFORE: Final = 3 << 23
_PAIR_OFFSET_SHIFT: Final = 15


def sized_access(opcode: i64, size: i64) -> i64:
    """Return a load or store of so many bytes."""
    return opcode | (i64(_QUADWORD) if size == 16 else lowest(size) << a64.SIZE_SHIFT)


def word_of(opcode: i64, size: i64, dst: i64, a: i64, b: i64) -> i64:
    """Return an instruction with those of three registers that are not NONE."""
    word = opcode & a64.WORD_BITS
    if size == 8:
        word |= (a64.WIDE if opcode & a64.SIZED else 0) | (a64.DOUBLE if opcode & a64.DOUBLED else 0)
    if dst != NONE:
        word |= dst & _NUMBER
    if a != NONE:
        word |= (a & _NUMBER) << a64.N_SHIFT
    if b != NONE:
        word |= (b & _NUMBER) << a64.M_SHIFT
    return word


def write_word(out: BytesWriter, word: i64) -> None:
    """Write one instruction."""
    write_u32_le(out, u32(word & a64.WORD_BITS))


@final
@mypyc_attr(acyclic=True)
class Writer:
    """Appends instructions to a function's code. Nothing here changes the flags unless asked to."""

    def __init__(self, code: CodeBuffer) -> None:
        self.out: Final = code.out
        # A far access leaves this register plus an offset in the scratch, for its neighbours. The caller resets it.
        self.far_base: i64 = NONE
        self._far_offset: i64 = 0
        self._code: Final = code

    def word(self, word: i64) -> None:
        """Write an instruction that is complete."""
        write_word(self.out, word)

    def write(self, opcode: i64, size: i64, dst: i64, a: i64 = NONE, b: i64 = NONE) -> None:
        """Write an instruction, given its opcode with every field but these registers."""
        write_word(self.out, word_of(opcode, size, dst, a, b))

    def relocate(self, kind: i64, target: i64, addend: i64 = 0) -> None:
        """Have the linker complete the next instruction."""
        self._code.mark(kind, target, addend)

    def move(self, size: i64, target: i64, source: i64) -> None:
        """Copy a register, other than the stack pointer, within its bank."""
        if target < VECTOR_BANK:
            self.write(a64.ORR, size, target, ZR, source)
        else:
            self.write(a64.VECTOR_ORR, size, target, source, source)

    def constant(self, size: i64, target: i64, value: i64) -> None:
        """Put any number in a register, in the fewest instructions of the usual kinds."""
        if value >> 16 == 0:
            self.write(a64.MOVZ | value << a64.N_SHIFT, 4, target)
            return
        if value >> 32 == 0:
            size = 4  # which clears the upper half
        unlike_zeros, unlike_ones = halves_unlike(value, size, 0), halves_unlike(value, size, 0xFFFF)
        if min(unlike_zeros, unlike_ones) > 1 and logical_immediate(value, size) != NONE:
            self.write(a64.ORR_IMMEDIATE | logical_immediate(value, size), size, target, ZR)
        elif min(unlike_zeros, unlike_ones) > 2 and self._patch_pattern(target, value):
            return
        elif unlike_zeros > 3 and unlike_ones > 3 and (value ^ value >> 32) & a64.WORD_BITS == 0:
            self._by_halves(4, target, value, 0)
            self.write(a64.ORR | 32 << a64.IMMEDIATE_SHIFT, size, target, target, target)
        else:
            self._by_halves(size, target, value, 0xFFFF if unlike_ones < unlike_zeros else 0)

    def _patch_pattern(self, target: i64, value: i64) -> bool:
        """Write a logical immediate and change 16 of its bits, if that gives the number, as for many inverses."""
        for half in range(3):
            piece, opposite = value >> (16 * half) & 0xFFFF, value >> (16 * (half ^ 2)) & 0xFFFF
            fields = logical_immediate(value ^ (piece ^ opposite) << (16 * half), 8)
            if fields != NONE:
                self.write(a64.ORR_IMMEDIATE | fields, 8, target, ZR)
                self.write(a64.MOVK | half << a64.HALF_SHIFT | piece << a64.N_SHIFT, 8, target)
                return True
        return False

    def _by_halves(self, size: i64, target: i64, value: i64, filler: i64) -> None:
        opcode = a64.MOVN if filler else a64.MOVZ
        for half in range(size >> 1):
            piece = value >> (16 * half) & 0xFFFF
            if piece != filler:
                field = piece ^ filler if opcode == a64.MOVN else piece
                self.write(opcode | half << a64.HALF_SHIFT | field << a64.N_SHIFT, size, target)
                opcode = a64.MOVK
        if opcode != a64.MOVK:
            self.write(opcode, size, target)

    def add(self, size: i64, target: i64, source: i64, amount: i64) -> None:
        """Add a 33-bit number to a register other than the scratch. Either may be the stack pointer."""
        opcode, magnitude = a64.SUB_IMMEDIATE if amount < 0 else a64.ADD_IMMEDIATE, abs(amount)
        if magnitude >> (2 * SUM_BITS):
            self.constant(8, SCRATCH, magnitude)
            self.write(
                (a64.SUB if amount < 0 else a64.ADD) | a64.EXTENDED | a64.UXTX, size, target, source, SCRATCH
            )
            return
        if magnitude > SUM_MASK and magnitude & SUM_MASK:
            self.write(opcode | sum_immediate(magnitude & ~SUM_MASK), size, target, source)
            source, magnitude = target, magnitude & SUM_MASK
        self.write(opcode | sum_immediate(magnitude), size, target, source)

    def access(self, opcode: i64, size: i64, register: i64, base: i64, offset: i64) -> None:
        """Load or store at any 33-bit offset."""
        fields = _offset_fields(offset, size)
        if fields == NONE:
            if self._reach(base, offset, size):
                fields, base = _offset_fields(offset - self._far_offset, size), SCRATCH
            else:
                self.constant(8, SCRATCH, offset)
                fields, self.far_base = _INDEXED | a64.UXTX | SCRATCH << a64.M_SHIFT, NONE
        self.write(sized_access(opcode, size) | fields, size, register, base)

    def _reach(self, base: i64, offset: i64, size: i64) -> bool:
        """Have the scratch point near enough for an access, if that takes one instruction at most."""
        if base == self.far_base and _offset_fields(offset - self._far_offset, size) != NONE:
            return True
        if fits_signed(offset, SUM_BITS + 1):
            self._point_scratch(base, offset)
        elif offset & (size - 1) == 0 and fits_signed(offset, 2 * SUM_BITS):
            self._point_scratch(base, offset & ~SUM_MASK)
        else:
            return False
        return True

    def _point_scratch(self, base: i64, offset: i64) -> None:
        self.add(8, SCRATCH, base, offset)
        self.far_base, self._far_offset = base, offset

    def access_indexed(
        self, opcode: i64, size: i64, register: i64, base: i64, index: i64, scaled: bool
    ) -> None:
        """Load or store at the sum of two registers. The opcode includes the index's extension."""
        self.write(
            sized_access(opcode, size) | _INDEXED | (_SCALES_INDEX if scaled else 0),
            size,
            register,
            base,
            index,
        )

    def access_and_step(
        self, opcode: i64, size: i64, register: i64, base: i64, offset: i64, when: i64
    ) -> None:
        """Load or store, and add a 9-bit offset to the base."""
        fields = _unscaled(offset) | (_STEPS_AFTER if when == a64.STEPS_AFTER else _STEPS_BEFORE)
        self.write(sized_access(opcode, size) | fields, size, register, base)

    def access_pair(
        self,
        opcode: i64,
        size: i64,
        first: i64,
        second: i64,
        base: i64,
        offset: i64,
        when: i64 = 0,
    ) -> None:
        """Load or store two registers. One that steps its base must have an offset that `fits_pair`."""
        if not fits_pair(offset, size):
            if base != self.far_base or not fits_pair(offset - self._far_offset, size):
                self._point_scratch(base, offset)
            base, offset = SCRATCH, offset - self._far_offset
        if opcode & a64.IN_VECTOR:
            width = lowest(size) - 2
        else:
            width = 2 if size == 8 else 1 if opcode & a64.LOADS == a64.LOAD_SIGNED_64 & a64.LOADS else 0
        word = _PAIR | width << a64.SIZE_SHIFT | opcode & a64.IN_VECTOR
        if when:
            word |= _PAIR_STEPS_AFTER if when == a64.STEPS_AFTER else _PAIR_STEPS_BEFORE
        elif not opcode & a64.NON_TEMPORAL:
            word |= _PAIR_AT_OFFSET
        word |= (offset >> lowest(size) & (1 << PAIR_BITS) - 1) << _PAIR_OFFSET_SHIFT
        self.write(
            word | (_PAIR_LOADS if opcode & a64.LOADS else 0) | (second & _NUMBER) << a64.A_SHIFT,
            size,
            first,
            base,
        )


def _offset_fields(offset: i64, size: i64) -> i64:
    """Return those of an access at an offset, or NONE if that does not fit."""
    if offset & (size - 1) == 0 and 0 <= offset <= SUM_MASK * size:
        return SCALED | offset >> lowest(size) << a64.IMMEDIATE_SHIFT
    return _unscaled(offset) if fits_signed(offset, UNSCALED_BITS) else i64(NONE)


def _unscaled(offset: i64) -> i64:
    return (offset & (1 << UNSCALED_BITS) - 1) << _UNSCALED_SHIFT
