"""Encode allocated AArch64 instructions.

One saving is only known once there are registers and offsets: neighbouring accesses, such as spills, that one
`ldp` or `stp` can make.
"""

from typing import Final, cast, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.emit.encoder import Encoder
from bitmill.codegen.frame.hooks import Frame
from bitmill.ir.function import Function
from bitmill.mir import opcodes as generic
from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import RETURNS_TWICE, TRANSFER, Instruction
from bitmill.mir.registers import VECTOR_BANK, VECTOR_SIZE, WORD
from bitmill.support.bits import bit
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.encode import branches, linkage, loops
from bitmill.targets.aarch64.encode.frame_code import FrameCoder
from bitmill.targets.aarch64.encode.writer import Writer, word_of, write_word
from bitmill.targets.aarch64.frame import AArch64Frame
from bitmill.targets.aarch64.immediates import fits_pair
from bitmill.targets.aarch64.opcodes import INSTRUCTION_SIZE
from bitmill.targets.aarch64.registers import DWARF_COLUMNS, SCRATCH, SP, VECTOR_SCRATCH, ZR


def _access_of(instruction: Instruction) -> i64:
    """Return the load or store that an instruction is, or NONE."""
    if instruction.op & a64.ACCESS:
        return instruction.op
    if instruction.op == generic.SPILL:
        return a64.store_opcode(instruction.a >= VECTOR_BANK)
    return a64.load_opcode(instruction.dst >= VECTOR_BANK) if instruction.op == generic.RELOAD else i64(NONE)


def _moved(access: Instruction, opcode: i64) -> i64:
    """Return the register that an access loads or stores."""
    return access.dst if opcode & a64.LOADS else i64(ZR) if access.a == NONE else access.a


def _is_simple(access: Instruction) -> bool:
    return access.variant == 0 and access.symbol == NONE and not access.op & a64.PAIR


@final
class AArch64Encoder(Encoder):
    """Encodes one function at a time."""

    def __init__(self, function: MachineFunction) -> None:
        super().__init__(function, DWARF_COLUMNS)
        self.instruction_alignment = INSTRUCTION_SIZE
        self.short_reach = branches.SHORT_REACH
        self.marks_table_targets = True
        self.compound = a64.SEQUENCE
        self._writer: Final = Writer(self.code)
        self._frame: Final = FrameCoder(function, self._writer, self.unwinder)
        self._marks_targets = False  # with `bti`

    def start(self, source: Function, frame: Frame) -> None:
        own = cast(AArch64Frame, frame)
        self._frame.start(own)
        self._marks_targets = own.marks_targets

    def encode_block(
        self, block: MachineBlock, end: Instruction, is_entry: bool, entered_indirectly: bool
    ) -> None:
        self._frame.enter_block(block.active_on_entry)
        instruction = block.boundary.next
        if self._marks_targets and entered_indirectly:
            self._writer.word(a64.BTI_J)
        elif self._marks_targets and is_entry and instruction.op != a64.SIGN:  # which is a target too
            self._writer.word(a64.BTI_C)
        if is_entry and self.function.argument_reserve:
            self._writer.add(WORD, SP, SP, -self.function.argument_reserve)
            self.unwinder.set_reserve(self.function.argument_reserve)
        is_described = self.function.is_described
        self._writer.far_base = NONE
        while instruction is not end:
            if is_described:
                self.note(instruction)
            op = instruction.op
            if not op & (a64.ACCESS | a64.SEQUENCE | generic.GENERIC):
                self._encode_plain(instruction)
            elif op & a64.SEQUENCE:
                if op != a64.CONSTANT:
                    self._writer.far_base = NONE
                self._encode_sequence(instruction)
            elif (access := _access_of(instruction)) == NONE:
                self._encode_generic(instruction)
            elif self._encode_as_pair(access, instruction, instruction.next):
                self._follow_scratch(instruction)
                instruction = instruction.next
            else:
                self._encode_access(access, instruction)
            self._follow_scratch(instruction)
            instruction = instruction.next

    def _follow_scratch(self, written: Instruction) -> None:
        if self._writer.far_base != NONE and self._spoils_scratch(written):
            self._writer.far_base = NONE

    def _spoils_scratch(self, instruction: Instruction) -> bool:
        """Whether an instruction may change the scratch, or the base of the far access that has set that."""
        op = instruction.op
        if op & a64.SEQUENCE:
            keeps = op == a64.CONSTANT
        elif op & a64.ACCESS:
            keeps = not instruction.variant & a64.STEPS
        else:
            keeps = not op & generic.GENERIC or op in (
                generic.SPILL,
                generic.RELOAD,
                generic.MOVE,
                generic.COPY,
            )
        return not keeps or self.function.registers_written(instruction) & bit(self._writer.far_base) != 0

    def _encode_plain(self, instruction: Instruction) -> None:
        word = word_of(
            instruction.op | instruction.variant,
            instruction.size,
            instruction.dst,
            instruction.a,
            instruction.b,
        )
        self._writer.word(
            word if instruction.index == NONE else word | (instruction.index & ZR) << a64.A_SHIFT
        )

    def _encode_access(self, opcode: i64, access: Instruction) -> None:
        writer, size, register = self._writer, access.size, _moved(access, opcode)
        if access.variant & a64.STEPS:
            self._encode_step(opcode, access, register)
        elif access.index != NONE:
            writer.access_indexed(
                opcode | access.variant, size, register, access.base, access.index, access.shift != 0
            )
        elif access.symbol != NONE:
            linkage.access_symbol(writer, opcode, access, register, access.base)
        else:
            base, offset = self._frame.locate(access)
            if opcode & a64.PAIR:
                writer.access_pair(
                    opcode, size, register, i64(ZR) if access.b == NONE else access.b, base, offset
                )
            elif opcode == a64.STORE_VECTOR | a64.NON_TEMPORAL:
                # It found no partner, so its halves are the pair.
                writer.write(neon.lane(neon.DUP_SCALAR, WORD, 1), WORD, VECTOR_SCRATCH, register)
                writer.access_pair(opcode, WORD, register, VECTOR_SCRATCH, base, offset)
            else:
                writer.access(opcode, size, register, base, offset)

    def _encode_step(self, opcode: i64, access: Instruction, register: i64) -> None:
        writer, size, base, when = self._writer, access.size, access.base, access.variant
        second = i64(ZR) if access.b == NONE else access.b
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
        if second.size != size or size < 4 or _access_of(second) != opcode or self.keeps_lines:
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
        if other_offset < offset:
            first, second, offset = second, first, other_offset
        self._writer.access_pair(opcode, size, _moved(first, opcode), _moved(second, opcode), base, offset)
        return True

    def _encode_generic(self, instruction: Instruction) -> None:
        writer, op, target, source = self._writer, instruction.op, instruction.dst, instruction.a
        if op == generic.MOVE or op == generic.COPY:
            writer.move(instruction.size, target, source)
        elif op == generic.ASSEMBLY:
            self.encode_assembly(instruction)
        elif op == generic.LITERAL:
            self.code.out.write(self.function.literals[instruction.variant])
        elif op == generic.NO_OPERATION:
            self.write_padding(self.code.out, self.instruction_alignment)
        elif op == generic.SWAP:
            scratch = SCRATCH if target < VECTOR_BANK else VECTOR_SCRATCH
            writer.move(WORD, scratch, target)
            writer.move(WORD, target, source)
            writer.move(WORD, source, scratch)

    def _encode_sequence(self, instruction: Instruction) -> None:
        writer, op, size, target = self._writer, instruction.op, instruction.size, instruction.dst
        if op == a64.CONSTANT:
            writer.constant(size, target, instruction.imm)
        elif op == a64.ADD_CONSTANT:
            writer.add(size, target, instruction.a, instruction.imm)
        elif op == a64.CALL:
            self._encode_call(instruction)
        elif op == a64.JUMP or op == a64.POPPING_RETURN:
            self._encode_jump(instruction)
        elif instruction.is_frame_code():
            self._frame.encode(instruction)
        elif op == a64.SLOT_ADDRESS:
            base, offset = self._frame.locate(instruction)
            writer.add(WORD, target, base, offset)
        elif op in (a64.PAGE, a64.SYMBOL_ADDRESS, a64.LOAD_GOT, a64.LOAD_LITERAL):
            linkage.encode_address(writer, instruction)
        else:
            self._encode_rare_sequence(instruction)

    def _encode_call(self, call: Instruction) -> None:
        writer, unwinder = self._writer, self.unwinder
        linkage.encode_transfer(writer, call, self._marks_targets)
        self.return_point = len(writer.out)
        if call.variant & RETURNS_TWICE and self._marks_targets:
            writer.word(a64.BTI_J)  # where `longjmp` arrives
        if call.imm:
            register, offset = unwinder.register, unwinder.offset
            unwinder.set_frame_address(register, offset - call.imm if register == SP else offset)
            writer.add(WORD, SP, SP, -call.imm)
            unwinder.set_frame_address(register, offset)

    def _encode_jump(self, jump: Instruction) -> None:
        """One that leaves a `tailcc` function first pops its reserve, and the arguments that the callee will not."""
        reserve = self.unwinder.reserve if jump.kind == TRANSFER else i64(0)
        if reserve + jump.imm:
            self._writer.add(WORD, SP, SP, reserve + jump.imm)
        if reserve:
            self.unwinder.set_reserve(0)
        if jump.op == a64.JUMP:
            linkage.encode_transfer(self._writer, jump, self._marks_targets)
        else:
            self._writer.word(a64.RET)
        if reserve:
            self.unwinder.set_reserve(reserve)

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
        elif op in (a64.TLS_LOCAL_EXEC, a64.TLS_INITIAL_EXEC, a64.TLS_DESCRIPTOR):
            linkage.encode_thread_local(writer, instruction)
        elif op == a64.UPDATE_LOOP or op == a64.EXCHANGE_LOOP:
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
        branches.invert(branch)

    def branch_size(self, branch: Instruction | None, distance: i64) -> i64:
        return branches.branch_size(branch, distance)

    def write_branch(self, out: BytesWriter, branch: Instruction | None, distance: i64, size: i64) -> None:
        branches.write_branch(out, branch, distance, size)

    def write_padding(self, out: BytesWriter, size: i64) -> None:
        for _ in range(size // INSTRUCTION_SIZE):
            write_word(out, a64.NOP)
