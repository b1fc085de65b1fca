"""The AArch64 frame, as shrink-wrapping components: each callee-saved register, the link, and the frame itself.

    CFA ->  locals              if the whole upper part is then within reach of one `stp`
            saved registers     lowest are those that most often share the frame's boundary: the first
            ---                   store allocates the upper part, and neighbours are stored in pairs
            locals              otherwise
    sp  ->  outgoing arguments

The link is x30, together with x29 where that is the frame pointer. It has x30's bit, unless the frame cannot
do without it: then it is part of the frame.
"""

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64

from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.shrink_wrap import boundary_order
from bitmill.codegen.subtarget import ALWAYS, Subtarget
from bitmill.errors import unsupported
from bitmill.ir.function import Function
from bitmill.ir.values import PRESERVE_MOST_CONVENTION
from bitmill.mir.function import MachineBlock, MachineFunction
from bitmill.mir.instruction import EPILOGUE, PROLOGUE, Instruction
from bitmill.mir.registers import REGISTER_LIMIT, VECTOR_BANK, WORD
from bitmill.mir.virtual import STACK_ALIGNMENT
from bitmill.support.bits import align_up, bit, count
from bitmill.support.tables import NO_IDS, NONE, filled
from bitmill.targets.aarch64 import hardening
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.hardening import Protection
from bitmill.targets.aarch64.registers import AAPCS64, FP, LR, PRESERVED_BY_MOST, SP

FRAME: Final = 1 << SP

_LINK: Final = 1 << LR
_LARGEST_UPPER_PART: Final = 496  # what `stp` and `ldp` can step by
_LARGEST_SINGLE_STEP: Final = 240  # and `str` and `ldr`
_LARGEST_UNPROBED: Final = 1024  # what a callee may assume of its caller's frame


@final
class AArch64Frame(Frame):
    """One function's frame. Depths count downwards from the CFA."""

    def __init__(
        self, source: Function, function: MachineFunction, subtarget: Subtarget, protection: Protection
    ) -> None:
        super().__init__(function)
        self.marks_targets = protection.marks_targets
        self.is_dynamic = function.moves_stack or function.stack_alignment != 0  # x29 is then the way back
        self._anchored = self.is_dynamic or subtarget.frame_pointer_policy == ALWAYS
        convention = source.symbol.convention
        is_most = convention == PRESERVE_MOST_CONVENTION
        preserved = PRESERVED_BY_MOST if is_most else AAPCS64.numbered(convention).callee_saved
        self.preserved = preserved & function.registers.allocatable | (0 if self._anchored else _LINK)
        self._base: Final = i64(0) if function.base_pointer == NONE else bit(function.base_pointer)
        self.preserved |= self._base
        self.saved = self._base
        for block in function.graph.order:
            self.saved |= function.code(block).used_registers & self.preserved
        self._link: i64 = i64(FRAME) if self._anchored else self.saved & _LINK
        self._signs_always = protection.signing == hardening.ALWAYS
        self.signs = self._signs_always or (protection.signing == hardening.WHEN_SAVED and self._link != 0)
        if self.signs and function.argument_reserve:
            raise unsupported("pac-ret in a tailcc function whose tail calls add stack arguments")
        self._order = NO_IDS  # of the saves, from the lowest address
        self.depths = filled(0, REGISTER_LIMIT)
        saves = WORD * count(self.stored_by(self.saved | self._link))
        locals_start = align_up(saves, STACK_ALIGNMENT if function.locals_size >= STACK_ALIGNMENT else WORD)
        self.upper = align_up(locals_start + function.locals_size, STACK_ALIGNMENT)
        self.depth = self.upper + function.outgoing_size  # of `sp`, in the active frame
        self.locals_depth = self.upper - locals_start
        # A canary must lie between the arrays and the saves.
        if self.upper > _LARGEST_UPPER_PART or function.guard_slot != NONE or function.stack_alignment:
            self.upper = align_up(saves, STACK_ALIGNMENT)
            self.locals_depth = self.upper + align_up(function.locals_size, STACK_ALIGNMENT)
            self.depth = self.locals_depth + function.outgoing_size
        self.frame_component = FRAME if self.depth or self.signs else 0
        self._probes = subtarget.probes_stack and self.depth > _LARGEST_UNPROBED

    def stored_by(self, components: i64) -> i64:
        """Return the registers that some components save."""
        registers = components & self.saved
        if components & self._link:
            registers |= _LINK | bit(FP) if self.function.frame_pointer else i64(_LINK)
        return registers

    def separate_components(self) -> list[int]:
        # `longjmp` can arrive from anywhere.
        return [] if self.function.returns_twice or self._signs_always else [self.saved, self.frame_component]

    def components_for_block(self, block: MachineBlock) -> i64:
        registers = (block.used_registers | self._base) & self.saved
        if registers or block.needs_frame or block.used_registers & _LINK or self._signs_always:
            return registers | self.frame_component
        return 0

    def disqualify_components(self, source: MachineBlock, target: MachineBlock) -> tuple[i64, i64]:
        return 0, 0

    def set_handled_components(self, components: i64) -> None:
        function = self.function
        leads = self._anchored or (self._link != 0 and self._is_link_with_frame())
        order = boundary_order(
            function, self.saved & ~_LINK if leads else self.saved, FRAME if components else 0
        )
        if leads:
            self._add_slot(LR)
        for register in order:
            if register < VECTOR_BANK:
                self._add_slot(register)
        for register in order:
            if register >= VECTOR_BANK:
                self._add_slot(register)
        for position in range(len(self._order)):
            self.depths[self._order[position]] = self.upper - WORD * position

    def _is_link_with_frame(self) -> bool:
        for block in self.function.graph.order:
            if self.function.code(block).active & (FRAME | _LINK) == FRAME:
                return False
        return True

    def _add_slot(self, register: i64) -> None:
        if register == LR and self.function.frame_pointer:
            self._order = append(self._order, FP)
        self._order = append(self._order, register)

    def _insert_transfers(self, kind: i64, components: i64, anchor: Instruction) -> Instruction | None:
        """Insert saves from the lowest address up, or restores down to it, in pairs. Return the lowest."""
        registers = self.stored_by(components)
        lowest: Instruction | None = None
        last = anchor
        for register in self._order:
            if not registers & bit(register):
                continue
            if lowest is not None and last.b == NONE and self._is_next(last.a, register):
                last.b = register
            else:
                last = (
                    self._insert(a64.SAVE, kind, 0, anchor)
                    if kind == PROLOGUE
                    else self._insert(a64.RESTORE, kind, 0, last)
                )
                last.a, last.offset = register, self.depths[register]
                lowest = lowest or last
            last.components |= bit(register) & self.saved
        return lowest

    def _insert(self, opcode: i64, kind: i64, amount: i64, anchor: Instruction) -> Instruction:
        instruction = self.function.insert(opcode, WORD, anchor)
        instruction.kind, instruction.imm = kind, amount
        return instruction

    def _is_next(self, first: i64, second: i64) -> bool:
        if second == FP and self.function.frame_pointer:  # it pairs with x30
            return False
        return self.depths[first] - self.depths[second] == WORD and not (first ^ second) & VECTOR_BANK

    def _steps_stack(self, lowest: Instruction) -> bool:
        """Whether the lowest transfer can also move the stack pointer over the upper part."""
        return lowest.offset == self.upper and (lowest.b != NONE or self.upper <= _LARGEST_SINGLE_STEP)

    def _first_step(self, lowest: Instruction | None) -> i64:
        """Return the depth at which the transfers on the frame's boundary are made."""
        if self._probes or self.is_dynamic:
            return self.upper
        if lowest is not None and (self._steps_stack(lowest) or self.depth > _LARGEST_UPPER_PART):
            return self.upper
        return self.depth

    def emit_prologue_components(self, components: i64, anchor: Instruction) -> None:
        previous = anchor.previous
        lowest = self._insert_transfers(PROLOGUE, components, anchor)
        if components & self._link and self.function.frame_pointer:
            self._insert(a64.LINK_FRAME, PROLOGUE, 0, anchor)
        if not components & FRAME:
            return
        depth = self._first_step(lowest)
        if lowest is not None and self._steps_stack(lowest):
            lowest.imm = -depth
        elif depth:
            self._insert(a64.ADJUST_STACK, PROLOGUE, -depth, previous.next)
        if depth != self.depth:
            self._insert(
                a64.PROBE_STACK if self._probes else a64.ADJUST_STACK, PROLOGUE, depth - self.depth, anchor
            )
        if self.function.stack_alignment:
            self._insert(a64.ALIGN_STACK, PROLOGUE, 0, anchor)
        if self.signs:
            self._insert(a64.SIGN, PROLOGUE, 0, previous.next)
        previous.next.components |= FRAME

    def emit_epilogue_components(self, components: i64, anchor: Instruction) -> None:
        previous = anchor.previous
        lowest = self._insert_transfers(EPILOGUE, components, anchor)
        if not components & FRAME:
            return
        depth = self._first_step(lowest)
        if self.is_dynamic:
            self._insert(a64.RESET_STACK, EPILOGUE, 0, previous.next)
        elif depth != self.depth:
            self._insert(a64.ADJUST_STACK, EPILOGUE, self.depth - depth, previous.next)
        if lowest is not None and self._steps_stack(lowest):
            lowest.imm = depth
        elif depth:
            self._insert(a64.ADJUST_STACK, EPILOGUE, depth, anchor)
        if self.signs:
            self._insert(a64.AUTHENTICATE, EPILOGUE, 0, anchor)
        anchor.previous.components |= FRAME
