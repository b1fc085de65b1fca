"""Disassemble a function block by block, and mark the instructions that save and restore."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

import capstone

from bitmill.codegen import compiled, machine
from bitmill.codegen.machine import MachineBlock
from bitmill.codegen.target import Target
from bitmill.errors import printable
from bitmill.report.placement import Placement, changed_in
from bitmill.support.bits import bit, members

_ARCHITECTURES = {
    "x86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "aarch64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
}
_BRANCH = re.compile(r"j\w+|b|b\.\w+|[ct]bn?z")
_DESTINATION = re.compile(r"#?(0x[0-9a-f]+|\d+)$")
_UNRELOCATED = re.compile(r"\[rip\]|^#?(0x[0-9a-f]+|\d+)$|#0$")
_MOVES_STACK = re.compile(r"^(push|pop) |^\w+ r?sp,|\[sp, [^]]*\]!|\[sp\], ")


@dataclass
class Line:
    """One instruction."""

    address: int
    mnemonic: str
    operands: str
    saves: int = 0  # the components that it sets up
    restores: int = 0
    active: int = 0  # from its set-up to its teardown, both included


@dataclass
class Listing:
    """One block's instructions."""

    block: MachineBlock
    label: str
    lines: list[Line] = field(default_factory=list)


class _Disassembler:
    def __init__(self, placement: Placement, target: Target) -> None:
        self._placement = placement
        self._target = target
        self._dialect = target.rules.dialect()
        self._engine = capstone.Cs(*_ARCHITECTURES[self._dialect.architecture])
        self._engine.skipdata = True
        function = placement.compiled
        self._code = function.code.data
        fields = list(function.code.relocations)
        self._targets = dict(
            zip(fields[:: compiled.RELOCATION_FIELDS], fields[2 :: compiled.RELOCATION_FIELDS], strict=True)
        )
        self._starts = [placement.code.addresses[block.number] for block in placement.blocks]
        self._labels = {start: f"B{rank}" for rank, start in enumerate(self._starts)}
        self._runs = [0, len(self._code)] if function.sketch is None else list(function.sketch.runs)

    def listings(self) -> list[Listing]:
        ends = [*self._starts[1:], len(self._code)]
        listings = []
        for rank, block in enumerate(self._placement.blocks):
            listing = Listing(block, f"B{rank}", self._lines(block, self._starts[rank], ends[rank]))
            self._mark(listing)
            listings.append(listing)
        return listings

    def _lines(self, block: MachineBlock, start: int, end: int) -> list[Line]:
        """A statement of inline assembly is shown as its template."""
        statements = [
            self._placement.code.assembly[item.imm]
            for item in block.instructions
            if item.op == machine.ASSEMBLY
        ]
        lines = []
        for statement in statements:
            gap = bisect_left(self._runs, start) | 1
            lines += self._decode(start, self._runs[gap])
            text = statement.template.spelling()
            lines.append(Line(self._runs[gap], "asm", printable(text)))
            start = self._runs[gap + 1]
        return lines + self._decode(start, end)

    def _decode(self, start: int, end: int) -> list[Line]:
        lines = []
        for address, size, mnemonic, operands in self._engine.disasm_lite(self._code[start:end], start):
            operands = operands.replace(" ptr ", " ")
            targets = [
                self._targets[place] for place in range(address, address + size) if place in self._targets
            ]
            if targets:
                operands = _with_symbol(operands, self._symbol(targets[0]))
            elif _BRANCH.fullmatch(mnemonic) and (to := _DESTINATION.search(operands)):
                operands = operands[: to.start()] + self._labels.get(int(to[1], 0), to[0])
            if mnemonic != "nop":
                lines.append(Line(address, mnemonic, operands))
        return lines

    def _symbol(self, target: int) -> str:
        if target >= 0:
            return printable(self._target.module.globals[target].name)
        if target <= compiled.FIRST_RUNTIME_NAME:
            return printable(self._placement.compiled.runtime_names[compiled.FIRST_RUNTIME_NAME - target])
        return ".code" if target == compiled.OWN_CODE else ".constants"

    def _mark(self, listing: Listing) -> None:
        """Nothing mentions a register before its save or after its restore, which identifies both."""
        block, lines = listing.block, listing.lines
        for register in members(changed_in(block, machine.SETS_UP)):
            for line in self._touching(lines, register)[:1]:
                line.saves |= bit(register)
        for register in members(changed_in(block, machine.TEARS_DOWN)):
            for line in self._touching(lines, register)[-1:]:
                line.restores |= bit(register)
        active = block.active_on_entry
        for line in lines:
            line.active = active | line.saves
            active = line.active & ~line.restores

    def _touching(self, lines: list[Line], register: int) -> list[Line]:
        if bit(register) == self._placement.frame:
            return [line for line in lines if _MOVES_STACK.search(f"{line.mnemonic} {line.operands}")]
        named = self._dialect.register_named
        return [
            line
            for line in lines
            if line.mnemonic.startswith(("push", "pop", "mov", "st", "ld"))
            and any(named(word.encode()) == register for word in re.findall(r"\w+", line.operands))
        ]


def _with_symbol(operands: str, symbol: str) -> str:
    """Put a symbol's name where the linker will put its address."""
    place = _UNRELOCATED.search(operands)
    if place is None:
        return f"{operands}  ; {symbol}"
    return (
        operands[: place.start()]
        + (f"[{symbol}]" if place[0] == "[rip]" else symbol)
        + operands[place.end() :]
    )


def disassemble(placement: Placement, target: Target) -> list[Listing]:
    """Return the blocks in the order of their addresses, without padding."""
    return _Disassembler(placement, target).listings()
