"""The x86-64 frame, as shrink-wrapping components: each callee-saved register, and the frame itself.

    CFA ->  return address
            rbp, if it is the frame pointer
            saved registers     those that most often share the frame's boundary come first, and are
            locals                pushed there; the others are moved to their slots where needed
    rsp ->  outgoing arguments

A function that makes no calls keeps as many of its locals as fit in the red zone, below `rsp`.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.shrink_wrap import boundary_order
from bitmill.codegen.subtarget import Subtarget
from bitmill.errors import unsupported
from bitmill.ir import attributes as attribute
from bitmill.ir.function import Function
from bitmill.ir.values import COLD_CONVENTION, PRESERVE_MOST_CONVENTION, PRESERVE_NONE_CONVENTION
from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import EPILOGUE, PROLOGUE, Instruction
from bitmill.mir.registers import INTEGER_REGISTERS, REGISTER_LIMIT, VECTOR_SIZE, WORD
from bitmill.mir.virtual import STACK_ALIGNMENT
from bitmill.support.bits import align_up, bit, count
from bitmill.support.tables import NO_IDS, NONE, filled
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.registers import (
    CALLEE_SAVED,
    PRESERVED_BY_COLD,
    PRESERVED_BY_MOST,
    R11,
    RBP,
    RSP,
    SYSTEM_V,
)

FRAME: Final = 1 << RSP
PAGE: Final = 4096
PROBE_SCRATCH: Final = R11

_RED_ZONE: Final = 128


def _preserved_by(convention: i64) -> i64:
    if convention == PRESERVE_MOST_CONVENTION:
        return PRESERVED_BY_MOST
    return PRESERVED_BY_COLD if convention == COLD_CONVENTION else SYSTEM_V.numbered(convention).callee_saved


def _receives(function: MachineFunction, register: i64) -> bool:
    return function.registers_written(function.blocks[0].boundary.next) & bit(register) != 0


@final
class X86Frame(Frame):
    """One function's frame. Depths count downwards from the CFA."""

    def __init__(self, source: Function, function: MachineFunction, subtarget: Subtarget) -> None:
        super().__init__(function)
        self.preserved = _preserved_by(source.symbol.convention) & ~function.result_registers
        if function.frame_pointer:
            self.preserved &= ~bit(RBP)
        self._base: Final = i64(0) if function.base_pointer == NONE else bit(function.base_pointer)
        used = self._base
        for block in function.graph.order:
            used |= function.code(block).used_registers
        self.saved: Final = used & self.preserved
        self.has_red_zone = not source.attributes.function.flags & attribute.NO_RED_ZONE
        self.depths: Final = filled(0, REGISTER_LIMIT)
        self.depths[RBP] = 2 * WORD
        self._top: i64 = 2 * WORD if function.frame_pointer else WORD
        self._order = NO_IDS
        saves_end = self._top + WORD * count(self.saved) + WORD * count(self.saved & ~INTEGER_REGISTERS)
        total = align_up(saves_end + function.locals_size + function.outgoing_size, STACK_ALIGNMENT)
        self.locals_depth = total - function.outgoing_size
        is_leaf = not (function.makes_calls or function.moves_stack or function.stack_alignment)
        below: i64 = total - saves_end if is_leaf else 0
        if function.locals_size:
            below = min(below, _RED_ZONE) if self.has_red_zone else 0
        self.depth = total - below  # of `rsp`, in the active frame
        self.frame_component = FRAME if self.depth > WORD else 0
        self._probes: Final = subtarget.probes_stack and self.depth > PAGE
        self.restricts_edges = self._probes
        if (
            self._probes
            and source.symbol.convention == PRESERVE_NONE_CONVENTION
            and _receives(function, PROBE_SCRATCH)
        ):
            raise unsupported("stack probes in a preserve_none function with more than ten integer arguments")

    def separate_components(self) -> list[int]:
        # `longjmp` can arrive from anywhere, and the other conventions save registers that hold arguments.
        if self.function.returns_twice or self.preserved & ~CALLEE_SAVED:
            return []
        return [self.saved, self.frame_component]

    def components_for_block(self, block: MachineBlock) -> i64:
        registers = (block.used_registers | self._base) & self.saved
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

    def emit_prologue_components(self, components: i64, anchor: Instruction) -> None:
        pushed = self._pushed(components)
        if components & FRAME:
            before = anchor.previous
            self._set_up_frame(pushed, anchor)
            before.next.components |= FRAME
        self._move_registers(x86.SAVE, PROLOGUE, components, pushed, anchor)

    def _set_up_frame(self, pushed: i64, anchor: Instruction) -> None:
        function = self.function
        if function.frame_pointer:
            self._insert(x86.PUSH, PROLOGUE, anchor).a = RBP
            self._insert(x86.LINK_FRAME, PROLOGUE, anchor)
        for position in range(pushed):
            self._move(x86.PUSH, PROLOGUE, self._order[position], anchor)
        rest = self.depth - self._top - WORD * pushed
        if rest:
            step = self._insert(
                i64(x86.PROBE_STACK) if self._probes else i64(x86.ADJUST_STACK), PROLOGUE, anchor
            )
            step.imm = -rest
            step.clobbers = bit(PROBE_SCRATCH) if self._probes else i64(0)
        if function.stack_alignment:
            self._insert(x86.ALIGN_STACK, PROLOGUE, anchor).imm = -function.stack_alignment

    def emit_epilogue_components(self, components: i64, anchor: Instruction) -> None:
        pushed = self._pushed(components)
        self._move_registers(x86.RESTORE, EPILOGUE, components, pushed, anchor)
        if components & FRAME:
            self._tear_down_frame(pushed, anchor)
            anchor.previous.components |= FRAME

    def _tear_down_frame(self, pushed: i64, anchor: Instruction) -> None:
        function = self.function
        rest = self.depth - self._top - WORD * pushed
        if function.moves_stack or function.stack_alignment:
            self._insert(x86.RESET_STACK, EPILOGUE, anchor).offset = -WORD * pushed
        elif rest:
            self._insert(x86.ADJUST_STACK, EPILOGUE, anchor).imm = rest
        while pushed > 0:
            pushed -= 1
            self._move(x86.POP, EPILOGUE, self._order[pushed], anchor)
        if function.frame_pointer:
            self._insert(x86.POP, EPILOGUE, anchor).a = RBP

    def _move_registers(
        self, opcode: i64, kind: i64, components: i64, pushed: i64, anchor: Instruction
    ) -> None:
        for position in range(pushed, len(self._order)):
            if components & bit(self._order[position]):
                self._move(opcode, kind, self._order[position], anchor)

    def _move(self, opcode: i64, kind: i64, register: i64, anchor: Instruction) -> None:
        instruction = self._insert(opcode, kind, anchor)
        instruction.a, instruction.components = register, bit(register)

    def _insert(self, opcode: i64, kind: i64, anchor: Instruction) -> Instruction:
        instruction = self.function.insert(opcode, WORD, anchor)
        instruction.kind = kind
        return instruction
