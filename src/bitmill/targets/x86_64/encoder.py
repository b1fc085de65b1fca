"""Encode allocated x86-64 instructions, choosing the shortest form that their registers allow."""

from typing import Final, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen import machine
from bitmill.codegen.encoder import Encoder
from bitmill.codegen.machine import Instruction, MachineBlock
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD
from bitmill.codegen.unwind import Unwinder
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import branches, linkage, nonlocal_jumps
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.builder import load_opcode, store_opcode
from bitmill.targets.x86_64.flags import Flags
from bitmill.targets.x86_64.forms import with_immediate
from bitmill.targets.x86_64.frame import X86Frame
from bitmill.targets.x86_64.frame_code import FrameCoder
from bitmill.targets.x86_64.registers import DWARF_COLUMNS, RBP, RDX, RSP
from bitmill.targets.x86_64.writer import REX, WIDE_BIT, Writer

_MOVE_IMMEDIATE: Final = 0xB8
_BSWAP: Final = 0xC8 | x86.MAP_0F
_EXTEND_ACCUMULATOR: Final = 0x99  # cdq, or cqo


def _is_comparison(op: i64) -> bool:
    return op == with_immediate(x86.CMP) or op == x86.CMP or op == x86.TEST_IMMEDIATE or op == x86.TEST


@final
class X86Encoder(Encoder):
    """Encodes one function."""

    def __init__(self, frame: X86Frame, marks_targets: bool, marks_entry: bool) -> None:
        out = BytesWriter()
        unwinder = Unwinder(out, DWARF_COLUMNS, 1, RSP, WORD)
        writer = Writer(out, frame.function.output.code)
        super().__init__(frame.function, out, unwinder)
        self._writer = writer
        self._frame = FrameCoder(frame, writer, unwinder)
        self._marks_targets = marks_targets  # with `endbr64`, for indirect branch tracking
        self._marks_entry = marks_entry
        self._flags = Flags(frame.function)

    def encode_block(self, block: MachineBlock, count: i64, entered_indirectly: bool) -> None:
        self._frame.enter_block(block.active_on_entry, block.exit == machine.LEAVES)
        if (self._marks_targets and entered_indirectly) or (self._marks_entry and block.number == 0):
            self._writer.raw(x86.ENDBR64, 4)
        self._flags.enter(block)
        for position in range(count):
            self._flags.position = position
            instruction = block.instructions[position]
            if instruction.op < machine.FIRST_TARGET_OPCODE:
                self._encode_generic(instruction)
            elif instruction.op & x86.SEQUENCE:
                self._encode_sequence(instruction)
            else:
                self._encode_plain(instruction, instruction.op)
            self._flags.step(instruction)
            if instruction.care == machine.CALL and instruction.condition and self._marks_targets:
                self._writer.raw(x86.ENDBR64, 4)  # where `longjmp` arrives

    def _operand(self, instruction: Instruction) -> i64:
        """Return the register of the `r/m` field, or set the writer's memory operand and return NONE."""
        if instruction.b != NONE:
            return instruction.b
        if instruction.slot != NONE:
            self._frame.point_at_slot(instruction)
        elif instruction.base != NONE or instruction.index != NONE:
            self._writer.at(instruction.base, instruction.offset, instruction.index, instruction.shift)
        elif instruction.symbol != NONE:
            self._writer.at_symbol(instruction.symbol, instruction.offset)
        else:
            return instruction.dst
        return NONE

    def _encode_plain(self, instruction: Instruction, op: i64) -> None:
        writer, rm = self._writer, self._operand(instruction)
        if instruction.b != NONE and _is_comparison(op):
            if op == x86.CMP and self._flags.hold_carry(instruction):
                return
            is_test = op == with_immediate(x86.CMP) and instruction.imm == 0
            if (is_test and self._flags.describe(rm, instruction.size)) or self._flags.is_repeat(instruction):
                return
            if is_test:
                writer.write(x86.TEST, instruction.size, rm, rm)
                return
        reg = instruction.a if instruction.dst == NONE or op & x86.REVERSED else instruction.dst
        if op & x86.CONDITIONAL:
            op += instruction.condition
        if op & x86.CLEARS_FIRST and reg != rm:
            writer.write(x86.XORPS, VECTOR_SIZE, reg, reg)
        if op & x86.TESTS_RESULT:
            self._flags.note_result()
        writer.write(op, instruction.size, reg, rm, instruction.imm, instruction.a)

    def _move(self, size: i64, target: i64, source: i64) -> None:
        self._writer.write(x86.LOAD if target < VECTOR_BANK else x86.MOVAPS, size, target, source)

    def _encode_generic(self, instruction: Instruction) -> None:
        writer, op, size = self._writer, instruction.op, instruction.size
        target, source = instruction.dst, instruction.a
        if op == machine.MOVE or op == machine.COPY:
            self._move(size, target, source)
        elif op == machine.SPILL:
            writer.write(store_opcode(source & VECTOR_BANK | size), size, source, self._operand(instruction))
        elif op == machine.RELOAD:
            writer.write(load_opcode(target & VECTOR_BANK | size), size, target, self._operand(instruction))
        elif op == machine.ASSEMBLY:
            self.leave_gap(instruction)
        elif op == machine.SWAP and target < VECTOR_BANK:
            writer.write(x86.XCHG, WORD, target, source)
        elif op == machine.SWAP:
            writer.write(x86.XORPS, VECTOR_SIZE, target, source)
            writer.write(x86.XORPS, VECTOR_SIZE, source, target)
            writer.write(x86.XORPS, VECTOR_SIZE, target, source)

    def _encode_sequence(self, instruction: Instruction) -> None:
        writer, op, target = self._writer, instruction.op, instruction.dst
        if op == x86.LOAD_IMMEDIATE:
            self._load_immediate(target, instruction.imm, instruction.size)
        elif op == x86.SUM_IMMEDIATE:
            self._add_immediate(instruction)
        elif op == x86.SUM:
            self._add(instruction)
        elif instruction.care >= machine.SETS_UP:
            self._frame.encode(instruction, op == x86.ADJUST_STACK and self._flags.are_live())
        elif op == x86.RAW:
            writer.raw(instruction.imm, instruction.size)
        elif op == x86.BOOLEAN:
            writer.write(x86.SETCC + instruction.condition, 1, 0, target)
            writer.write(x86.ZERO_EXTEND, 1, target, target)
        elif op == x86.VECTOR_FILL:
            writer.write(x86.PCMPEQD if instruction.imm else x86.XORPS, VECTOR_SIZE, target, target)
        elif op == x86.DIVIDE:
            self._divide(instruction)
        elif op == x86.BSWAP:
            writer.with_register(_BSWAP, instruction.size, target)
        elif op == x86.VECTOR_CMOV:
            self._move_vector_if(instruction)
        elif op == x86.JUMP_TABLE:
            self._jump_through_table(instruction)
        elif op == x86.GROW_STACK:
            self._frame.grow_stack(instruction)
        elif op == x86.SET_JUMP or op == x86.LONG_JUMP:
            nonlocal_jumps.encode(writer, instruction)
        else:
            linkage.encode(writer, instruction)

    def _load_immediate(self, target: i64, value: i64, size: i64) -> None:
        writer = self._writer
        if value == 0 and not self._flags.are_live():
            writer.write(x86.XOR, 4, target, target)
        elif size == 4 or value >> 32 == 0:
            writer.with_register(_MOVE_IMMEDIATE, 4, target)
            writer.number(value, 4)
        elif fits_signed(value, 32):
            writer.write(x86.STORE_IMMEDIATE, 8, 0, target, value)
        else:
            writer.with_register(_MOVE_IMMEDIATE, 8, target)
            writer.number(value, 8)

    def _add_immediate(self, instruction: Instruction) -> None:
        writer, size, target, amount = self._writer, instruction.size, instruction.dst, instruction.imm
        if target != instruction.a:
            writer.at(instruction.a, amount)
            writer.write(x86.LEA, size, target, NONE)
            return
        self._flags.note_result()
        if amount == 1 or amount == -1:
            writer.write(x86.INC if amount == 1 else x86.DEC, size, 0, target)
        else:
            writer.write(with_immediate(x86.ADD), size, 0, target, amount)

    def _add(self, instruction: Instruction) -> None:
        writer, size, target = self._writer, instruction.size, instruction.dst
        left, right = instruction.a, self._operand(instruction)
        if target == right:
            left, right = right, left
        if target != left and right != NONE:
            if left & 7 == RBP:  # as a base it would need a displacement
                left, right = right, left
            writer.at(left, 0, right)
            writer.write(x86.LEA, size, target, NONE)
            return
        if target != left:
            self._move(size, target, left)
        writer.write(x86.ADD, size, target, right)
        self._flags.note_result()

    def _divide(self, instruction: Instruction) -> None:
        writer = self._writer
        if not instruction.imm:
            writer.write(x86.XOR, 4, RDX, RDX)
        else:
            if instruction.size == 8:
                writer.byte(REX | WIDE_BIT)
            writer.byte(_EXTEND_ACCUMULATOR)
        writer.write(
            x86.IDIV if instruction.imm else x86.DIV, instruction.size, 0, self._operand(instruction)
        )

    def _move_vector_if(self, instruction: Instruction) -> None:
        writer = self._writer
        writer.byte(branches.SHORT_BRANCH | instruction.condition ^ 1)
        writer.byte(0)
        start = len(self.out)
        self._move(VECTOR_SIZE, instruction.dst, instruction.b)
        writer.patch(start - 1, len(self.out) - start)

    def _jump_through_table(self, instruction: Instruction) -> None:
        writer, target = self._writer, instruction.dst
        writer.at(instruction.base, 0, instruction.index, 2)
        writer.write(x86.SIGN_EXTEND_DWORD, 4, target, NONE)
        writer.write(x86.ADD, 8, target, instruction.base)
        if self._marks_targets:
            writer.byte(linkage.NO_TRACK_PREFIX)
        writer.write(x86.JUMP_INDIRECT, 8, 0, target)

    def invert(self, branch: Instruction) -> None:
        branch.condition ^= 1

    def branch_size(self, branch: Instruction | None, distance: i64) -> i64:
        return branches.branch_size(i64(NONE) if branch is None else branch.condition, distance)

    def write_branch(self, out: BytesWriter, branch: Instruction | None, distance: i64, size: i64) -> None:
        branches.write_branch(out, i64(NONE) if branch is None else branch.condition, distance, size)

    def write_padding(self, out: BytesWriter, size: i64) -> None:
        branches.write_padding(out, size)
