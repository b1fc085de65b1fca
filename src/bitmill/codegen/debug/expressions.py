"""Write terms as DWARF, given where their values are."""

from typing import Final, final

from librt.strings import BytesWriter, write_i64_le
from mypy_extensions import i64, u8

from bitmill.codegen.debug import terms as token
from bitmill.codegen.debug.places import FIRST_SLOT, Places
from bitmill.codegen.debug.terms import TOKEN_FIELDS, Term, Terms
from bitmill.codegen.frame.hooks import Frame
from bitmill.ir import dwarf as dw
from bitmill.mir.function import MachineFunction
from bitmill.mir.registers import VECTOR_BANK
from bitmill.mir.virtual import INCOMING_SLOT
from bitmill.support.bits import lowest
from bitmill.support.leb128 import write_signed, write_unsigned
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled

_ON_ENTRY: Final = -2  # less a register: the place of a parameter that only the caller still knows
_ADDRESS_SIZE: Final = 8


@final
class ExpressionWriter:
    """The frame base is the canonical frame address, which holds whether or not the frame has been set up."""

    def __init__(
        self, machine: MachineFunction, terms: Terms, places: Places, columns: bytes, version: i64
    ) -> None:
        self.out: Final = BytesWriter()
        self.addresses: Final = Stack()  # pairs of a place in `out` and the global whose address goes there
        self.until: i64 = 0  # after `locate`: the offset up to which its answer holds
        self.columns: Final = columns
        self._machine: Final = machine
        self._terms: Final = terms
        self._places: Final = places
        self._entry_value: Final[i64] = dw.OP_ENTRY_VALUE if version >= 5 else dw.OP_GNU_ENTRY_VALUE
        self._found: Final = Stack()  # the place for each hole
        # By value: the register that it arrives in, if a caller can tell what that held.
        self._arrivals = NO_IDS
        self._locals_depth: i64 = 0
        self._stack_pointer: i64 = 0

    def start(self, frame: Frame, arrivals: Stack, has_entry_values: bool) -> None:
        """Turn to another function."""
        self.retract(0)
        self._locals_depth = frame.locals_depth
        self._stack_pointer = lowest(frame.frame_component) if self._machine.stack_alignment else i64(NONE)
        if self._machine.base_pointer != NONE:
            self._stack_pointer = self._machine.base_pointer
        self._arrivals = refilled(self._arrivals, NONE, self._machine.vreg_count)
        for index in range(0, arrivals.size if has_entry_values else i64(0), 2):
            if arrivals[index] < VECTOR_BANK:
                self._arrivals[arrivals[index + 1]] = arrivals[index]

    def retract(self, size: i64) -> None:
        """Take back what has been written beyond some size."""
        self.out.truncate(size)
        while self.addresses.size and self.addresses[self.addresses.size - 2] >= size:
            self.addresses.size -= 2

    def repeats(self, earlier: i64, earlier_end: i64, start: i64, end: i64) -> bool:
        """Whether two stretches of what has been written are the same."""
        out, size = self.out, end - start
        is_same = earlier_end - earlier == size
        while is_same and size > 0:
            size -= 1
            is_same = out[earlier + size] == out[start + size]
        return is_same

    def finish(self) -> bytes:
        """Return the expressions. Until now each address was its global's index, to tell expressions apart."""
        for index in range(0, self.addresses.size, 2):
            for place in range(self.addresses[index], self.addresses[index] + _ADDRESS_SIZE):
                self.out[place] = 0
        return self.out.getvalue()

    def locate(self, term: Term, offset: i64, end: i64) -> bool:
        """Find a term's values at an offset, and return whether all are to be had."""
        tokens, places, is_complete = self._terms.tokens.items, self._places, True
        self._found.clear()
        self.until = end
        for index in range(term.first, term.end, TOKEN_FIELDS):
            if tokens[index] != token.HOLE:
                continue
            stay = places.stay_at(tokens[index + 1], offset)
            if stay != NONE and self._is_fleeting(stay, tokens[index + 1]):
                place = _ON_ENTRY - self._arrivals[tokens[index + 1]]
                self.until = min(self.until, places.stays[stay + 1])
            elif stay != NONE and places.stays[stay] <= offset:
                place, self.until = places.stays[stay + 2], min(self.until, places.stays[stay + 1])
                is_complete &= term.form == token.DIRECT or not VECTOR_BANK <= place < FIRST_SLOT
            else:
                self.until = self.until if stay == NONE else min(self.until, places.stays[stay])
                place = _ON_ENTRY - self._arrivals[tokens[index + 1]]
                is_complete &= place <= _ON_ENTRY
            self._found.push(place)
        return is_complete

    def _is_fleeting(self, stay: i64, value: i64) -> bool:
        """A parameter that is passed on is in its register for the first byte of the call: not worth two more ranges."""
        stays = self._places.stays
        return self._arrivals[value] != NONE and 0 < stays[stay] == stays[stay + 1] - 1

    def write_location(self, term: Term) -> None:
        """Write where a term that has just been located says that its variable is."""
        out = self.out
        if term.form == token.LITERAL:
            out.append(dw.OP_IMPLICIT_VALUE)
            write_unsigned(out, len(term.data))
            out.write(term.data)
        elif term.form != token.DIRECT or self._found[0] <= _ON_ENTRY:
            self._write_tokens(term)
            if term.form != token.ADDRESSED:
                out.append(dw.OP_STACK_VALUE)
        elif self._found[0] < FIRST_SLOT:
            write_register(out, self.columns[self._found[0]])
        else:
            self._write_slot(self._places.slots[self._found[0] - FIRST_SLOT], 0)

    def write_value(self, term: Term) -> bool:
        """Write how to compute a term that has just been located, if that reads no memory that a callee may change."""
        is_vector = term.form == token.DIRECT and VECTOR_BANK <= self._found[0] < FIRST_SLOT
        if term.form == token.LITERAL or term.form == token.ADDRESSED or is_vector:
            return False
        self._write_tokens(term)
        return True

    def _write_tokens(self, term: Term) -> None:
        tokens, out = self._terms.tokens.items, self.out
        holes: i64 = 0
        for index in range(term.first, term.end, TOKEN_FIELDS):
            kind, first, second = tokens[index], tokens[index + 1], tokens[index + 2]
            if kind == token.HOLE:
                self._write_hole(self._found[holes], second)
                holes += 1
            elif kind == token.FRAME:
                self._write_slot(first, second)
            elif kind == token.GLOBAL:
                out.append(dw.OP_ADDR)
                self.addresses.push_pair(len(out), first)
                write_i64_le(out, first)
                self._write_addend(second)
            elif kind == token.NUMBER:
                write_number(out, first)
            else:
                out.append(u8(first))
                if kind == token.WITH_OPERAND:
                    write_unsigned(out, second)

    def _write_hole(self, place: i64, addend: i64) -> None:
        out = self.out
        if 0 <= place < FIRST_SLOT:
            out.append(u8(dw.OP_BREG0 + self.columns[place]))
            write_signed(out, addend)
            return
        if place < 0:
            out.append(u8(self._entry_value))
            out.append(1)
            write_register(out, self.columns[_ON_ENTRY - place])
        else:
            self._write_slot(self._places.slots[place - FIRST_SLOT], 0)
            out.append(dw.OP_DEREF)
        self._write_addend(addend)

    def _write_addend(self, addend: i64) -> None:
        if addend:
            write_number(self.out, addend)
            self.out.append(dw.OP_PLUS)

    def _write_slot(self, number: i64, offset: i64) -> None:
        slot = self._machine.slots[number]
        offset += slot.offset
        if slot.kind == INCOMING_SLOT or self._stack_pointer == NONE:
            self.out.append(dw.OP_FBREG)
            offset -= self._machine.argument_reserve
            write_signed(self.out, offset if slot.kind == INCOMING_SLOT else offset - self._locals_depth)
        else:
            self.out.append(u8(dw.OP_BREG0 + self.columns[self._stack_pointer]))
            write_signed(self.out, offset + self._machine.outgoing_size)


def write_piece(out: BytesWriter, bits: i64) -> None:
    """Close one part of a variable."""
    out.append(u8(dw.OP_BIT_PIECE if bits & 7 else dw.OP_PIECE))
    write_unsigned(out, bits if bits & 7 else bits >> 3)
    if bits & 7:
        out.append(0)


def write_register(out: BytesWriter, column: i64) -> None:
    """Write the location that is a register."""
    if column < dw.SHORT_OPERANDS:
        out.append(u8(dw.OP_REG0 + column))
    else:
        out.append(dw.OP_REGX)
        write_unsigned(out, column)


def write_number(out: BytesWriter, number: i64) -> None:
    """Write the operation that pushes a number."""
    if 0 <= number < dw.SHORT_OPERANDS:
        out.append(u8(dw.OP_LIT0 + number))
    else:
        out.append(dw.OP_CONSTS)
        write_signed(out, number)
