"""Encode allocated AArch64 instructions.

Two savings are only known once there are registers and offsets: neighbouring accesses, such as spills, that
one `ldp` or `stp` can make, and a comparison whose flags are still there.
"""

from typing import final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen import machine
from bitmill.codegen.comparisons import KnownComparison
from bitmill.codegen.encoder import Encoder
from bitmill.codegen.machine import Instruction, MachineBlock
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD
from bitmill.codegen.unwind import Unwinder
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import branches, linkage, loops, neon
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.frame import AArch64Frame
from bitmill.targets.aarch64.frame_code import FrameCoder
from bitmill.targets.aarch64.registers import DWARF_COLUMNS, SCRATCH, SP, VECTOR_SCRATCH, ZR
from bitmill.targets.aarch64.select_memory import load_opcode, store_opcode
from bitmill.targets.aarch64.writer import INSTRUCTION_SIZE, Writer, fits_pair, word_of, write_word


def _access_of(instruction: Instruction) -> i64:
    """Return the load or store that an instruction is, or NONE."""
    if instruction.op & a64.ACCESS:
        return instruction.op
    if instruction.op == machine.SPILL:
        return store_opcode(instruction.a & VECTOR_BANK)
    return load_opcode(instruction.dst & VECTOR_BANK) if instruction.op == machine.RELOAD else i64(NONE)


def _moved(access: Instruction, opcode: i64) -> i64:
    """Return the register that an access loads or stores."""
    return access.dst if opcode & a64.LOADS else i64(ZR) if access.a == NONE else access.a


def _is_simple(access: Instruction) -> bool:
    return access.index == NONE and access.symbol == NONE and not (access.condition or access.op & a64.PAIR)


@final
class AArch64Encoder(Encoder):
    """Encodes one function."""

    def __init__(self, frame: AArch64Frame, marks_targets: bool) -> None:
        out = BytesWriter()
        unwinder = Unwinder(out, DWARF_COLUMNS, INSTRUCTION_SIZE, SP, 0)
        writer = Writer(out, frame.function.output.code)
        super().__init__(frame.function, out, unwinder)
        self._writer = writer
        self._frame = FrameCoder(frame, writer, unwinder)
        self._marks_targets = marks_targets  # with `bti`
        self._known = KnownComparison(frame.function)

    def encode_block(self, block: MachineBlock, count: i64, entered_indirectly: bool) -> None:
        self._frame.enter_block(block.active_on_entry)
        code = block.instructions
        if self._marks_targets and entered_indirectly:
            self._writer.word(a64.BTI_J)
        elif self._marks_targets and block.number == 0 and code[0].op != a64.SIGN:  # which is a target too
            self._writer.word(a64.BTI_C)
        self._known.enter(block)
        position: i64 = 0
        while position < count:
            instruction = code[position]
            position += 1
            access = _access_of(instruction)
            if access != NONE:
                if position < count and self._encode_as_pair(access, instruction, code[position]):
                    position += 1
                else:
                    self._encode_access(access, instruction)
            elif instruction.op < machine.FIRST_TARGET_OPCODE:
                self._encode_generic(instruction)
            elif instruction.op & a64.SEQUENCE:
                self._encode_sequence(instruction)
            else:
                self._encode_plain(instruction)

    def _encode_plain(self, instruction: Instruction) -> None:
        op = instruction.op
        if op & a64.COMPARES:
            if self._known.is_repeat(instruction):
                return
        elif op & a64.SETS_FLAGS or not op & (a64.SIZED | a64.DOUBLED):
            self._known.forget()
        else:
            self._known.note_write(instruction.dst)
        word = word_of(op | instruction.imm, instruction.size, instruction.dst, instruction.a, instruction.b)
        self._writer.word(
            word if instruction.index == NONE else word | (instruction.index & ZR) << a64.A_SHIFT
        )

    def _encode_access(self, opcode: i64, access: Instruction) -> None:
        writer, size, register = self._writer, access.size, _moved(access, opcode)
        self._known.note_write(access.dst)
        if opcode & a64.PAIR and opcode & a64.LOADS:
            self._known.note_write(access.b)
        if access.condition >= a64.STEPS_AFTER:
            self._encode_step(opcode, access, register)
        elif access.index != NONE:
            writer.access_indexed(
                opcode | access.imm, size, register, access.base, access.index, access.shift != 0
            )
        elif access.symbol != NONE:
            linkage.access_symbol(writer, opcode, access, register, access.base)
        else:
            base, offset = self._frame.locate(access)
            if opcode & a64.PAIR:
                writer.access_pair(
                    opcode, size, register, i64(ZR) if access.b == NONE else access.b, base, offset
                )
            elif (
                opcode == a64.STORE_VECTOR | a64.NON_TEMPORAL
            ):  # it found no partner, so its halves are the pair
                writer.write(neon.lane(neon.DUP_SCALAR, WORD, 1), WORD, VECTOR_SCRATCH, register)
                writer.access_pair(opcode, WORD, register, VECTOR_SCRATCH, base, offset)
            else:
                writer.access(opcode, size, register, base, offset)

    def _encode_step(self, opcode: i64, access: Instruction, register: i64) -> None:
        writer, size, base, when = self._writer, access.size, access.base, access.condition
        second = i64(ZR) if access.b == NONE else access.b
        self._known.note_write(base)
        if register == base or second == base:  # the architecture leaves that unpredictable
            writer.move(WORD, SCRATCH, base)
            register = i64(SCRATCH) if register == base else register
            second = i64(SCRATCH) if second == base else second
        if opcode & a64.PAIR:
            writer.access_pair(opcode, size, register, second, base, access.offset, when)
        else:
            writer.access_and_step(opcode, size, register, base, access.offset, when)

    def _encode_as_pair(self, opcode: i64, first: Instruction, second: Instruction) -> bool:
        size = first.size
        if second.size != size or size < 4 or _access_of(second) != opcode:
            return False
        if not (_is_simple(first) and _is_simple(second)):
            return False
        base, offset = self._frame.locate(first)
        other_base, other_offset = self._frame.locate(second)
        if (
            base != other_base
            or abs(offset - other_offset) != size
            or not fits_pair(min(offset, other_offset), size)
        ):
            return False
        if opcode & a64.LOADS and (first.dst == base or first.dst == second.dst):
            return False
        self._known.note_write(first.dst)
        self._known.note_write(second.dst)
        if other_offset < offset:
            first, second, offset = second, first, other_offset
        self._writer.access_pair(opcode, size, _moved(first, opcode), _moved(second, opcode), base, offset)
        return True

    def _encode_generic(self, instruction: Instruction) -> None:
        writer, op, target, source = self._writer, instruction.op, instruction.dst, instruction.a
        if op == machine.MOVE or op == machine.COPY:
            self._known.note_write(target)
            writer.move(instruction.size, target, source)
        elif op == machine.ASSEMBLY:
            self._known.forget()
            self.leave_gap(instruction)
        elif op == machine.SWAP:
            self._known.forget()
            scratch = SCRATCH if target < VECTOR_BANK else VECTOR_SCRATCH
            writer.move(WORD, scratch, target)
            writer.move(WORD, target, source)
            writer.move(WORD, source, scratch)

    def _encode_sequence(self, instruction: Instruction) -> None:
        writer, op, size, target = self._writer, instruction.op, instruction.size, instruction.dst
        if op <= a64.VECTOR_CSEL:
            self._known.note_write(target)
        else:
            self._known.forget()
        if op == a64.CONSTANT:
            writer.constant(size, target, instruction.imm)
        elif op == a64.ADD_CONSTANT:
            writer.add(size, target, instruction.a, instruction.imm)
        elif op == a64.CALL or op == a64.JUMP:
            linkage.encode_transfer(writer, instruction, self._marks_targets)
            if instruction.condition == machine.RETURNS_TWICE and self._marks_targets:
                writer.word(a64.BTI_J)  # where `longjmp` arrives
        elif instruction.care >= machine.SETS_UP:
            self._frame.encode(instruction)
        elif op == a64.SLOT_ADDRESS:
            base, offset = self._frame.locate(instruction)
            writer.add(WORD, target, base, offset)
        elif a64.PAGE <= op <= a64.LOAD_LITERAL:
            linkage.encode_address(writer, instruction)
        else:
            self._encode_rare_sequence(instruction)

    def _encode_rare_sequence(self, instruction: Instruction) -> None:
        writer, op, size, target = self._writer, instruction.op, instruction.size, instruction.dst
        if op == a64.FLOAT_CONSTANT:
            writer.constant(size, SCRATCH, instruction.imm)
            writer.write(a64.FMOV_FROM_INTEGER, size, target, SCRATCH)
        elif op == a64.VECTOR_CSEL:
            writer.word(branches.branch_if(instruction.condition ^ 1, 2 * INSTRUCTION_SIZE))
            writer.move(VECTOR_SIZE, target, instruction.b)
        elif op == a64.JUMP_TABLE:
            writer.access_indexed(
                a64.LOAD_SIGNED_64 | a64.UXTW, 4, SCRATCH, instruction.base, instruction.index, True
            )
            writer.write(a64.ADD, WORD, SCRATCH, instruction.base, SCRATCH)
            writer.write(a64.BR, WORD, NONE, SCRATCH)
        elif op <= a64.TLS_DESCRIPTOR:
            linkage.encode_thread_local(writer, instruction)
        elif op <= a64.EXCHANGE_LOOP:
            loops.encode_exclusive(writer, instruction)
        elif op == a64.PAIR_EXCHANGE_LOOP:
            loops.encode_pair_exchange(writer, instruction)
        elif op == a64.COPY_LOOP:
            loops.encode_copy(writer, instruction)
        elif op == a64.GROW_STACK:
            self._frame.grow_stack(instruction)
        else:
            self._frame.read_return_address(target)

    def invert(self, branch: Instruction) -> None:
        branch.condition ^= 1

    def branch_size(self, branch: Instruction | None, distance: i64) -> i64:
        return branches.branch_size(branch, distance)

    def write_branch(self, out: BytesWriter, branch: Instruction | None, distance: i64, size: i64) -> None:
        branches.write_branch(out, branch, distance, size)

    def write_padding(self, out: BytesWriter, size: i64) -> None:
        for _ in range(size // INSTRUCTION_SIZE):
            write_word(out, a64.NOP)
