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

from librt.vecs import append, extend, vec
from mypy_extensions import i64

from bitmill.codegen.frame import Frame
from bitmill.codegen.machine import SETS_UP, TEARS_DOWN, Instruction, MachineBlock, MachineFunction
from bitmill.codegen.registers import REGISTER_LIMIT, VECTOR_BANK
from bitmill.codegen.select.convention import WORD
from bitmill.codegen.shrink_wrap import boundary_order
from bitmill.codegen.slots import STACK_ALIGNMENT
from bitmill.ir.function import Function
from bitmill.ir.values import PRESERVE_MOST_CONVENTION
from bitmill.support.bits import align_up, bit, count
from bitmill.support.tables import NONE, filled
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.hardening import ALWAYS, WHEN_SAVED
from bitmill.targets.aarch64.registers import CALLEE_SAVED, FP, LR, PRESERVED_BY_MOST, SP

FRAME: Final = 1 << SP

_LINK: Final = 1 << LR
_LARGEST_UPPER_PART: Final = 496  # what `stp` and `ldp` can step by
_LARGEST_SINGLE_STEP: Final = 240  # and `str` and `ldr`
_LARGEST_UNPROBED: Final = 1024  # what a callee may assume of its caller's frame


@final
class AArch64Frame(Frame):
    """One function's frame. Depths count downwards from the CFA."""

    def __init__(self, source: Function, function: MachineFunction, signing: i64) -> None:
        super().__init__(function)
        strings = source.attributes.function.strings
        self.is_dynamic = function.moves_stack or function.stack_alignment != 0  # x29 is then the way back
        self._anchored = self.is_dynamic or strings.get(b"frame-pointer") == b"all"
        preserved = (
            PRESERVED_BY_MOST if source.symbol.convention == PRESERVE_MOST_CONVENTION else CALLEE_SAVED
        )
        self.preserved = preserved & function.registers.allocatable | (0 if self._anchored else _LINK)
        self.saved: i64 = 0
        for number in function.order:
            self.saved |= function.blocks[number].used_registers & self.preserved
        self._link: i64 = i64(FRAME) if self._anchored else self.saved & _LINK
        self._signs_always = signing == ALWAYS
        self.signs = self._signs_always or (signing == WHEN_SAVED and self._link != 0)
        self._order = vec[i64]()  # of the saves, from the lowest address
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
        self._probes = b"probe-stack" in strings and self.depth > _LARGEST_UNPROBED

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
        registers = block.used_registers & self.saved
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
        for number in self.function.order:
            if self.function.blocks[number].active & (FRAME | _LINK) == FRAME:
                return False
        return True

    def _add_slot(self, register: i64) -> None:
        if register == LR and self.function.frame_pointer:
            self._order = append(self._order, FP)
        self._order = append(self._order, register)

    def _transfers(self, opcode: i64, care: i64, components: i64) -> vec[Instruction]:
        """Return the saves or the restores of some components, from the lowest address, in pairs."""
        code = vec[Instruction]()
        registers = self.stored_by(components)
        for register in self._order:
            if not registers & bit(register):
                continue
            last = code[len(code) - 1] if len(code) else None
            if last is not None and last.b == NONE and self._is_next(last.a, register):
                last.b = register
            else:
                last = _step(opcode, care, 0)
                last.a, last.offset = register, self.depths[register]
                code = append(code, last)
            last.clobbers |= bit(register) & self.saved
        return code

    def _is_next(self, first: i64, second: i64) -> bool:
        if second == FP and self.function.frame_pointer:  # it pairs with x30
            return False
        return self.depths[first] - self.depths[second] == WORD and not (first ^ second) & VECTOR_BANK

    def _steps_stack(self, code: vec[Instruction]) -> bool:
        """Whether the lowest transfer can also move the stack pointer over the upper part."""
        if len(code) == 0 or code[0].offset != self.upper:
            return False
        return code[0].b != NONE or self.upper <= _LARGEST_SINGLE_STEP

    def emit_prologue_components(self, components: i64) -> vec[Instruction]:
        function = self.function
        code = self._transfers(a64.SAVE, SETS_UP, components)
        depth = self.depth
        if components & FRAME:
            depth = self._first_step(code)
            if self._steps_stack(code):
                code[0].imm = -depth
            elif depth:
                code = extend(vec[Instruction]([_step(a64.ADJUST_STACK, SETS_UP, -depth)]), code)
        if components & self._link and function.frame_pointer:
            code = append(code, _step(a64.LINK_FRAME, SETS_UP, 0))
        if components & FRAME:
            if depth != self.depth:
                code = append(
                    code,
                    _step(a64.PROBE_STACK if self._probes else a64.ADJUST_STACK, SETS_UP, depth - self.depth),
                )
            if function.stack_alignment:
                code = append(code, _step(a64.ALIGN_STACK, SETS_UP, 0))
            if self.signs:
                code = extend(vec[Instruction]([_step(a64.SIGN, SETS_UP, 0)]), code)
            code[0].clobbers |= FRAME
        return code

    def _first_step(self, transfers: vec[Instruction]) -> i64:
        """Return the depth at which the transfers on the frame's boundary are made."""
        if self._steps_stack(transfers) or self._probes or self.is_dynamic:
            return self.upper
        return self.upper if len(transfers) and self.depth > _LARGEST_UPPER_PART else self.depth

    def emit_epilogue_components(self, components: i64) -> vec[Instruction]:
        restores = self._transfers(a64.RESTORE, TEARS_DOWN, components)
        code = vec[Instruction]()
        depth = self._first_step(restores) if components & FRAME else self.depth
        if components & FRAME and self.is_dynamic:
            code = append(code, _step(a64.RESET_STACK, TEARS_DOWN, 0))
        elif depth != self.depth:
            code = append(code, _step(a64.ADJUST_STACK, TEARS_DOWN, self.depth - depth))
        for position in range(len(restores)):
            code = append(code, restores[len(restores) - 1 - position])
        if components & FRAME:
            if self._steps_stack(restores):
                restores[0].imm = depth
            elif depth:
                code = append(code, _step(a64.ADJUST_STACK, TEARS_DOWN, depth))
            if self.signs:
                code = append(code, _step(a64.AUTHENTICATE, TEARS_DOWN, 0))
            code[len(code) - 1].clobbers |= FRAME
        return code


def _step(opcode: i64, care: i64, amount: i64) -> Instruction:
    instruction = Instruction(opcode, WORD)
    instruction.care = care
    instruction.imm = amount
    return instruction
