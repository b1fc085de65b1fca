"""The x86-64 frame, as shrink-wrapping components: each callee-saved register, and the frame itself.

    CFA ->  return address
            rbp, if it is the frame pointer
            saved registers     those that most often share the frame's boundary come first, and are
            locals                pushed there; the others are moved to their slots where needed
    rsp ->  outgoing arguments

A function that makes no calls keeps small locals in the red zone, below `rsp`.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.frame import Frame
from bitmill.codegen.machine import SETS_UP, TEARS_DOWN, Instruction, MachineBlock, MachineFunction
from bitmill.codegen.registers import INTEGER_REGISTERS, REGISTER_LIMIT
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD
from bitmill.codegen.shrink_wrap import boundary_order
from bitmill.codegen.slots import STACK_ALIGNMENT
from bitmill.ir import attributes as attribute
from bitmill.ir.function import Function
from bitmill.ir.values import COLD_CONVENTION, PRESERVE_MOST_CONVENTION
from bitmill.support.bits import align_up, bit, count
from bitmill.support.tables import filled
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.registers import CALLEE_SAVED, PRESERVED_BY_COLD, PRESERVED_BY_MOST, R11, RBP, RSP

FRAME: Final = 1 << RSP
PAGE: Final = 4096
PROBE_SCRATCH: Final = R11

_RED_ZONE: Final = 128


def _preserved_by(convention: i64) -> i64:
    if convention == PRESERVE_MOST_CONVENTION:
        return PRESERVED_BY_MOST
    return PRESERVED_BY_COLD if convention == COLD_CONVENTION else CALLEE_SAVED


@final
class X86Frame(Frame):
    """One function's frame. Depths count downwards from the CFA."""

    def __init__(self, source: Function, function: MachineFunction) -> None:
        super().__init__(function)
        attributes = source.attributes.function
        self.preserved = _preserved_by(source.symbol.convention) & ~function.result_registers
        if function.frame_pointer:
            self.preserved &= ~bit(RBP)
        self.saved: i64 = 0
        for number in function.order:
            self.saved |= function.blocks[number].used_registers & self.preserved
        self.has_red_zone = not attributes.flags & attribute.NO_RED_ZONE
        self.depths = filled(0, REGISTER_LIMIT)
        self.depths[RBP] = 2 * WORD
        self._top: i64 = 2 * WORD if function.frame_pointer else WORD
        self._order = vec[i64]()
        saves_end = self._top + WORD * count(self.saved) + WORD * count(self.saved & ~INTEGER_REGISTERS)
        total = align_up(saves_end + function.locals_size + function.outgoing_size, STACK_ALIGNMENT)
        self.locals_depth = total - function.outgoing_size
        is_leaf = not (function.makes_calls or function.moves_stack or function.stack_alignment)
        fits_below = function.locals_size == 0 or (self.has_red_zone and total - saves_end <= _RED_ZONE)
        self.depth = saves_end if is_leaf and fits_below else total  # of `rsp`, in the active frame
        self.frame_component = FRAME if self.depth > WORD else 0
        self._probes = b"probe-stack" in attributes.strings and self.depth > PAGE

    def separate_components(self) -> list[int]:
        # `longjmp` can arrive from anywhere, and the other conventions save registers that hold arguments.
        if self.function.returns_twice or self.preserved & ~CALLEE_SAVED:
            return []
        return [self.saved, self.frame_component]

    def components_for_block(self, block: MachineBlock) -> i64:
        registers = block.used_registers & self.saved
        return registers | self.frame_component if registers or block.needs_frame else i64(0)

    def disqualify_components(self, source: MachineBlock, target: MachineBlock) -> tuple[i64, i64]:
        is_scratch_live = self._probes and target.live_registers & bit(PROBE_SCRATCH)
        return (FRAME if is_scratch_live else 0), 0

    def set_handled_components(self, components: i64) -> None:
        self._order = boundary_order(self.function, self.saved, FRAME if components else 0)
        depth = self._top
        for register in self._order:
            depth += WORD if bit(register) & INTEGER_REGISTERS else VECTOR_SIZE
            self.depths[register] = depth

    def _pushed(self, components: i64) -> i64:
        """Count the registers whose slots are next in turn when the frame is set up with them."""
        pushed: i64 = 0
        if components & FRAME:
            while pushed < len(self._order) and components & INTEGER_REGISTERS & bit(self._order[pushed]):
                pushed += 1
        return pushed

    def emit_prologue_components(self, components: i64) -> vec[Instruction]:
        function = self.function
        code = vec[Instruction]()
        pushed = self._pushed(components)
        if components & FRAME:
            if function.frame_pointer:
                code = append(code, _step(x86.PUSH, SETS_UP, RBP, self._top))
                code = append(code, _step(x86.LINK_FRAME, SETS_UP, RBP, self._top))
            for register in self._order[:pushed]:
                code = append(code, self._save(x86.PUSH, SETS_UP, register, self.depths[register]))
            rest = self.depth - self._top - WORD * pushed
            if rest:
                code = append(
                    code,
                    _step(
                        x86.PROBE_STACK if self._probes else x86.ADJUST_STACK, SETS_UP, RSP, self.depth, -rest
                    ),
                )
            if function.stack_alignment:
                code = append(
                    code, _step(x86.ALIGN_STACK, SETS_UP, RSP, self.depth, -function.stack_alignment)
                )
            code[0].clobbers |= FRAME
        for register in self._order[pushed:]:
            if components & bit(register):
                code = append(code, self._save(x86.SAVE, SETS_UP, register, self.depth))
        return code

    def emit_epilogue_components(self, components: i64) -> vec[Instruction]:
        function = self.function
        code = vec[Instruction]()
        pushed = self._pushed(components)
        for register in self._order[pushed:]:
            if components & bit(register):
                code = append(code, self._save(x86.RESTORE, TEARS_DOWN, register, self.depth))
        if not components & FRAME:
            return code
        depth = self._top + WORD * pushed
        if function.moves_stack or function.stack_alignment:
            code = append(code, _step(x86.RESET_STACK, TEARS_DOWN, RSP, depth))
        elif depth != self.depth:
            code = append(code, _step(x86.ADJUST_STACK, TEARS_DOWN, RSP, depth, self.depth - depth))
        while pushed > 0:
            pushed -= 1
            depth -= WORD
            code = append(code, self._save(x86.POP, TEARS_DOWN, self._order[pushed], depth))
        if function.frame_pointer:
            code = append(code, _step(x86.POP, TEARS_DOWN, RBP, WORD))
        code[len(code) - 1].clobbers |= FRAME
        return code

    def _save(self, opcode: i64, care: i64, register: i64, depth: i64) -> Instruction:
        instruction = _step(opcode, care, register, depth)
        instruction.clobbers = bit(register)
        return instruction


def _step(opcode: i64, care: i64, register: i64, depth: i64, amount: i64 = 0) -> Instruction:
    instruction = Instruction(opcode, WORD)
    instruction.care = care
    instruction.a = register
    instruction.offset = depth
    instruction.imm = amount
    return instruction
