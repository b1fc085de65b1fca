"""Add the code that a function's attributes want before its prologue and after its epilogue.

Runs after shrink-wrapping, so that nothing comes before the one or after the other.

        nop; nop            -fpatchable-function-entry: a part may lie before the entry
    f:  nop
        call __fentry__     -pg -mfentry
        ...
        xor edi, edi        -fzero-call-used-regs
        ret
"""

from abc import abstractmethod
from typing import Final

from mypy_extensions import i64

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.frame.hooks import Frame
from bitmill.errors import printable, unsupported
from bitmill.ir.function import Function
from bitmill.mir.function import LEAVES, MachineFunction
from bitmill.mir.instruction import CALL, Instruction
from bitmill.mir.opcodes import LITERAL
from bitmill.mir.registers import INTEGER_REGISTERS

_MOST_DIGITS: Final = 5  # in a count of no-operations
_CLEARINGS: Final = b"used-gpr-arg used-gpr used-arg used all-gpr-arg all-gpr all-arg all".split()


class Instrumenter:
    """The pass, and what it asks of a target."""

    def __init__(self, machine: MachineFunction, attachments: Attachments) -> None:
        self.machine: Final = machine
        self.attachments: Final = attachments
        self.argument_registers: i64 = 0
        self.scratch_registers: i64 = 0  # that the encoder may have used

    @abstractmethod
    def no_operations(self, count: i64, are_separate: bool) -> bytes:
        """Return so many of the shortest no-operations, or unless they must be separate, fewer that are as long."""

    @abstractmethod
    def entry_marker_size(self, function: Function, frame: Frame) -> i64:
        """Return the size of the instruction with which the encoder lets indirect calls arrive, if there is one."""

    @abstractmethod
    def clearing(self, function: Function, registers: i64, is_all: bool) -> bytes:
        """Return code that zeroes some registers. `is_all` asks for those that are never allocated too."""

    def call_tracer(self, anchor: Instruction) -> None:
        """Insert a call of `__fentry__`, which keeps every register."""
        raise unsupported("-mfentry on this target")

    def run(self, function: Function, frame: Frame) -> None:
        """Instrument a function."""
        strings, entry = function.attributes.function.strings, self.machine.code(function.graph.entry)
        clearing = strings.get(b"zero-call-used-regs", b"skip")
        if clearing != b"skip":
            self._clear_registers(function, frame, clearing)
        before = _count(strings.get(b"patchable-function-prefix", b"0"))
        after = _count(strings.get(b"patchable-function-entry", b"0"))
        is_traced = strings.get(b"fentry-call") == b"true"
        if self.machine.argument_reserve and (after or is_traced):
            raise unsupported(
                "code before the prologue of a tailcc function whose tail calls add stack arguments"
            )
        if is_traced:
            self.call_tracer(entry.boundary.next)
        if after:
            self._insert(self.no_operations(after, False), entry.boundary.next)
        if before:
            prefix = self.no_operations(before, True) + function.prefix
            fragments = self.attachments.fragments
            fragments[:] = [fragment for fragment in fragments if fragment.kind != compiled.PREFIX]
            self.attachments.add(compiled.PREFIX, prefix)
            self.attachments.add(compiled.PATCH_SITE, b"%d" % -len(prefix))
        elif after:
            self.attachments.add(compiled.PATCH_SITE, b"%d" % self.entry_marker_size(function, frame))

    def _clear_registers(self, function: Function, frame: Frame, choice: bytes) -> None:
        if choice not in _CLEARINGS:
            raise unsupported(f"-fzero-call-used-regs={printable(choice[:40])}")
        machine, words = self.machine, choice.split(b"-")
        registers = machine.registers.volatile & ~frame.preserved
        if b"used" in words:
            registers &= self._used()
        registers |= self.scratch_registers
        if b"gpr" in words:
            registers &= INTEGER_REGISTERS
        if b"arg" in words:
            registers &= self.argument_registers
        for block in machine.graph.order:
            code = machine.code(block)
            if code.exit == LEAVES:
                cleared = registers & ~machine.registers_read(code.terminator)
                self._insert(
                    self.clearing(function, cleared, choice == b"all"), code.terminator
                ).clobbers = cleared

    def _used(self) -> i64:
        """Return the registers that the function's own instructions read or write."""
        machine = self.machine
        used: i64 = 0
        for block in machine.graph.order:
            for instruction in machine.code(block).instructions():
                written = machine.registers_written(instruction)
                used |= written & ~instruction.clobbers if instruction.kind == CALL else written
                used |= machine.registers_read(instruction)
        return used

    def _insert(self, code: bytes, anchor: Instruction) -> Instruction:
        literals = self.machine.literals
        if code not in literals:
            literals.append(code)
        instruction = self.machine.insert(LITERAL, 0, anchor)
        instruction.variant = literals.index(code)
        return instruction


def _count(text: bytes) -> i64:
    if not text.isdigit() or len(text) > _MOST_DIGITS:
        raise unsupported(f"-fpatchable-function-entry={printable(text[:40])}")
    return int(text)
