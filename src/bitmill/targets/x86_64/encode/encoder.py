"""Encode allocated x86-64 instructions, choosing the shortest form that their registers allow."""

from typing import Final, cast, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.codegen.emit.encoder import Encoder
from bitmill.codegen.frame.hooks import Frame
from bitmill.ir import attributes as attribute
from bitmill.ir.function import Function
from bitmill.mir import opcodes as generic
from bitmill.mir.function import LEAVES, MachineBlock, MachineFunction
from bitmill.mir.instruction import RETURNS_TWICE, Instruction
from bitmill.mir.registers import VECTOR_BANK, VECTOR_CLASS, VECTOR_SIZE, WIDEST_VECTOR_SIZE, WIDTH, WORD
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64 import sse
from bitmill.targets.x86_64.encode import branches, callee_pops, linkage, nonlocal_jumps
from bitmill.targets.x86_64.encode.frame_code import FrameCoder
from bitmill.targets.x86_64.encode.writer import ELABORATE, Writer
from bitmill.targets.x86_64.forms import adds_in_place, load_opcode, store_opcode, vex_bits, with_immediate
from bitmill.targets.x86_64.frame import X86Frame
from bitmill.targets.x86_64.registers import DWARF_COLUMNS, RAX, RBP, RDX

_MOVE_IMMEDIATE: Final = 0xB8
_BSWAP: Final = 0xC8 | x86.MAP_0F
_EXTEND_ACCUMULATOR: Final = 0x99  # cdq, or cqo
_ENTRY_ALIGNMENT: Final = 4  # as on other targets, so that the address of a function has two spare bits
_LOOP_ALIGNMENT: Final = 16
_CACHE_LINE: Final = 64
_TIGHT_LOOP: Final = 40  # instructions
_SHORT_SPAN: Final = 35  # instructions
_IRREGULAR: Final = generic.GENERIC | x86.SEQUENCE | x86.BARE | x86.SEGMENTED
_PECULIAR: Final = x86.CONDITIONAL | x86.REVERSED | x86.CLEARS_FIRST


def _is_tight_vector_code(block: MachineBlock) -> bool:
    body = block.instructions()
    return len(body) <= _TIGHT_LOOP and any(
        step.size >= VECTOR_SIZE and step.dst != NONE and step.a != NONE for step in body
    )


@final
class X86Encoder(Encoder):
    """With indirect branch tracking, it puts ENDBR64 wherever a tracked branch may arrive."""

    def __init__(self, function: MachineFunction, tracks_branches: bool) -> None:
        super().__init__(function, DWARF_COLUMNS)
        self.short_reach = branches.SHORT_REACH
        self.short_span = _SHORT_SPAN
        self.entry_alignment, self.loop_alignment = _ENTRY_ALIGNMENT, _LOOP_ALIGNMENT
        self.compound = x86.SEQUENCE | x86.CLEARS_FIRST
        self._writer: Final = Writer(self.code)
        self._frame: Final = FrameCoder(function, self._writer, self.unwinder)
        self._tracks_branches: Final = tracks_branches
        self._tracks_entry = False

    def start(self, source: Function, frame: Frame) -> None:
        self._frame.start(cast(X86Frame, frame))
        self._writer.vex = vex_bits(source.features)
        self._tracks_entry = not source.attributes.function.flags & attribute.NO_CF_CHECK

    def place_loop(self, block: MachineBlock, size: i64) -> tuple[i64, i64]:
        """A tight vector loop takes so few cycles that its place is felt.

        Intel's decoders work on 32 bytes. On Zen 5, a loop that starts a cache line takes up to half as long again,
        and one that needlessly crosses into the next nearly twice as long.
        """
        if self.function.register_classes & WIDTH < VECTOR_SIZE or not _is_tight_vector_code(block):
            return _LOOP_ALIGNMENT, 0
        room = (_CACHE_LINE - size) & -_LOOP_ALIGNMENT
        return _CACHE_LINE, room if 0 <= room < _CACHE_LINE // 2 else i64(_CACHE_LINE // 2)

    def encode_block(
        self, block: MachineBlock, end: Instruction, is_entry: bool, entered_indirectly: bool
    ) -> None:
        self._frame.enter_block(block.active_on_entry, block.exit == LEAVES)
        if self._tracks_branches and (entered_indirectly or (is_entry and self._tracks_entry)):
            self._writer.bare(x86.ENDBR64)
        if is_entry and self.function.argument_reserve:
            callee_pops.reserve(self._writer, self.unwinder, self.function.argument_reserve)
        instruction = block.boundary.next
        is_described = self.function.is_described
        while instruction is not end:
            if is_described:
                self.note(instruction)
            op = instruction.op
            if not op & _IRREGULAR:
                self._encode_plain(instruction, op)
            elif op & x86.SEQUENCE:
                self._encode_sequence(instruction, op)
            elif op & generic.GENERIC:
                self._encode_generic(instruction, op)
            elif op & x86.BARE:
                self._writer.bare(op)
            else:
                self._writer.byte(instruction.variant)
                self._encode_plain(instruction, op ^ x86.SEGMENTED)
            instruction = instruction.next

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
        rm = self._operand(instruction)
        reg = instruction.a if instruction.dst == NONE else instruction.dst
        if not op & ELABORATE and instruction.size >= 4:
            self._writer.write_simple(op, instruction.size, reg, rm)
            return
        if op & self._writer.vex:
            self._encode_with_vex(instruction, op, rm)
            return
        if op & _PECULIAR:
            if op & x86.CONDITIONAL:
                op += instruction.condition
            elif op & x86.REVERSED:
                reg = instruction.a
            elif reg != rm:
                self._writer.write(x86.XORPS, VECTOR_SIZE, reg, reg)
        self._writer.write(op, instruction.size, reg, rm, instruction.imm)

    def _encode_with_vex(self, instruction: Instruction, op: i64, rm: i64) -> None:
        reg, extra, imm = instruction.dst, instruction.a, instruction.imm
        if op & x86.HAS_DIGIT:
            extra = reg
        elif op & x86.REVERSED or reg == NONE:
            reg, extra = instruction.a, instruction.c
        elif op & x86.CLEARS_FIRST:
            extra = rm if rm >= VECTOR_BANK else reg
            if rm < VECTOR_BANK:
                self._combine_vectors(x86.XORPS, VECTOR_SIZE, reg, reg)
        elif instruction.c != NONE:
            imm = instruction.c << 4
        self._writer.write(op, instruction.size, reg, rm, imm, max(extra, 0))

    def _combine_vectors(self, op: i64, size: i64, target: i64, source: i64) -> None:
        self._writer.write(op, size, target, source, 0, target)

    def _move_vector(self, size: i64, target: i64, source: i64) -> None:
        if self._writer.vex & x86.SSE and source & ~target & 8:  # the short prefix extends only `reg`
            self._writer.write(x86.STORE_ALIGNED, size, source, target)
        else:
            self._writer.write(x86.MOVAPS, size, target, source)

    def _encode_generic(self, instruction: Instruction, op: i64) -> None:
        size, target, source = instruction.size, instruction.dst, instruction.a
        if op == generic.MOVE or op == generic.COPY:
            if target < VECTOR_BANK:
                self._writer.write_simple(x86.LOAD, size, target, source)
            else:
                self._move_vector(size, target, source)
        elif op == generic.RELOAD:
            self._frame.point_at_slot(instruction)
            if target < VECTOR_BANK:
                self._writer.write_simple(x86.LOAD, size, target, NONE)
            else:
                self._writer.write(load_opcode(VECTOR_CLASS | size), size, target, NONE)
        elif op == generic.SPILL:
            self._frame.point_at_slot(instruction)
            if source < VECTOR_BANK:
                self._writer.write_simple(x86.STORE, size, source, NONE)
            else:
                self._writer.write(store_opcode(VECTOR_CLASS | size), size, source, NONE)
        elif op == generic.SWAP:
            self._swap(size, target, source)
        elif op == generic.ASSEMBLY:
            self.encode_assembly(instruction)
        elif op == generic.LITERAL:
            self.code.out.write(self.function.literals[instruction.variant])
        elif op == generic.NO_OPERATION:
            self.write_padding(self.code.out, self.instruction_alignment)

    def _swap(self, size: i64, one: i64, other: i64) -> None:
        if one < VECTOR_BANK:
            self._writer.write(x86.XCHG, WORD, one, other)
        else:
            # On 512 bits, `xorps` would need AVX512DQ.
            xor = sse.PXOR & sse.ENCODING if size == WIDEST_VECTOR_SIZE else x86.XORPS
            self._combine_vectors(xor, size, one, other)
            self._combine_vectors(xor, size, other, one)
            self._combine_vectors(xor, size, one, other)

    def _encode_sequence(self, instruction: Instruction, op: i64) -> None:
        if op == x86.COMPARE_WITH_ZERO:
            self._compare_with_zero(instruction.size, self._operand(instruction))
        elif op == x86.CALL or op == x86.TAIL_CALL:
            if instruction.imm or self.unwinder.reserve:
                self._encode_popping(instruction)
                return
            linkage.encode_call(self._writer, instruction)
            if self._tracks_branches and instruction.variant & RETURNS_TWICE:
                self._writer.bare(x86.ENDBR64)  # where `longjmp` arrives
        elif instruction.is_frame_code():
            self._frame.encode(instruction)
        elif op == x86.LOAD_IMMEDIATE or op == x86.LOAD_ZERO:
            self._load_immediate(instruction.dst, instruction.imm, instruction.size)
        elif op == x86.CLEAR:
            self._writer.write_simple(x86.XOR, 4, instruction.dst, instruction.dst)
        elif op == x86.SUM_IMMEDIATE:
            self._add_immediate(instruction)
        elif op == x86.SUM:
            self._add(instruction)
        else:
            self._encode_uncommon(instruction, op)

    def _encode_uncommon(self, instruction: Instruction, op: i64) -> None:
        writer, target = self._writer, instruction.dst
        if op == x86.BOOLEAN:
            writer.write(x86.SETCC + instruction.condition, 1, 0, target)
            writer.write(x86.ZERO_EXTEND, 1, target, target)
        elif op == x86.VECTOR_FILL:
            size = instruction.size if instruction.imm else i64(VECTOR_SIZE)  # which clears the rest too
            self._combine_vectors(x86.PCMPEQD if instruction.imm else x86.XORPS, size, target, target)
        elif op == x86.DIVIDE:
            writer.write_simple(x86.XOR, 4, RDX, RDX)
            writer.write(x86.DIV, instruction.size, 0, self._operand(instruction))
        elif op == x86.DIVIDE_SIGNED:
            writer.with_register(_EXTEND_ACCUMULATOR, instruction.size, RAX)
            writer.write(x86.IDIV, instruction.size, 0, self._operand(instruction))
        elif op == x86.BSWAP:
            writer.with_register(_BSWAP, instruction.size, target)
        elif op == x86.VECTOR_CMOV:
            self._move_vector_if(instruction)
        elif op == x86.JUMP_TABLE:
            self._jump_through_table(instruction)
        elif op == x86.POPPING_RETURN:
            self._encode_popping(instruction)
        elif op == x86.GROW_STACK:
            self._frame.grow_stack(instruction)
        elif op == x86.SET_JUMP or op == x86.LONG_JUMP:
            nonlocal_jumps.encode(writer, instruction)
        else:
            linkage.encode_address(writer, instruction)

    def _encode_popping(self, instruction: Instruction) -> None:
        if instruction.op != x86.CALL:
            callee_pops.leave(self._writer, self.unwinder, instruction)
            return
        linkage.encode_call(self._writer, instruction)
        self.return_point = len(self.code.out)
        if self._tracks_branches and instruction.variant & RETURNS_TWICE:
            self._writer.bare(x86.ENDBR64)
        callee_pops.take_back(self._writer, self.unwinder, instruction.imm)

    def _compare_with_zero(self, size: i64, rm: i64) -> None:
        if rm == NONE:
            self._writer.write(with_immediate(x86.CMP), size, 0, NONE, 0)
        elif size < 4:
            self._writer.write(x86.TEST, size, rm, rm)
        else:
            self._writer.write_simple(x86.TEST, size, rm, rm)

    def _load_immediate(self, target: i64, value: i64, size: i64) -> None:
        if size == 4 or value >> 32 == 0:
            size = 4
        elif fits_signed(value, 32):
            self._writer.write(x86.STORE_IMMEDIATE, 8, 0, target, value)
            return
        self._writer.with_register(_MOVE_IMMEDIATE, size, target)
        self._writer.number(value, size)

    def _add_immediate(self, instruction: Instruction) -> None:
        writer, size, target, amount = self._writer, instruction.size, instruction.dst, instruction.imm
        if not adds_in_place(instruction):
            writer.at(instruction.a, amount)
            writer.write_simple(x86.LEA, size, target, NONE)
        elif amount == 1 or amount == -1:
            writer.write(i64(x86.INC) if amount == 1 else i64(x86.DEC), size, 0, target)
        else:
            writer.write(with_immediate(x86.ADD), size, 0, target, amount)

    def _add(self, instruction: Instruction) -> None:
        writer, size, target = self._writer, instruction.size, instruction.dst
        left, right = instruction.a, self._operand(instruction)
        if not adds_in_place(instruction):
            if left & 7 == RBP:  # as a base it would need a displacement
                left, right = right, left
            writer.at(left, 0, right)
            writer.write_simple(x86.LEA, size, target, NONE)
            return
        if target == right:
            right = left
        elif target != left:
            writer.write_simple(x86.LOAD, size, target, left)
        writer.write_simple(x86.ADD, size, target, right)

    def _move_vector_if(self, instruction: Instruction) -> None:
        writer = self._writer
        writer.byte(branches.SHORT_BRANCH | instruction.condition ^ 1)
        writer.byte(0)
        start = len(writer.out)
        self._move_vector(instruction.size, instruction.dst, instruction.b)
        writer.patch(start - 1, len(writer.out) - start)

    def _jump_through_table(self, instruction: Instruction) -> None:
        writer, target = self._writer, instruction.dst
        writer.at(instruction.base, 0, instruction.index, 2)
        writer.write(x86.SIGN_EXTEND_DWORD, 4, target, NONE)
        writer.write_simple(x86.ADD, 8, target, instruction.base)
        if self._tracks_branches:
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
