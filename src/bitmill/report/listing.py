"""Disassemble a function block by block, and mark the instructions that save and restore."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

import capstone

from bitmill.codegen.emit import compiled
from bitmill.codegen.target import Target
from bitmill.errors import printable
from bitmill.report.names import readable
from bitmill.report.placement import PlacedBlock, Placement
from bitmill.support.bits import bit, members
from bitmill.targets.choice import choose_descriptor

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

    block: PlacedBlock
    label: str
    lines: list[Line] = field(default_factory=list)


class _Disassembler:
    def __init__(self, placement: Placement, target: Target) -> None:
        self._placement = placement
        self._target = target
        descriptor = choose_descriptor(target.module)
        self._dialect = descriptor.dialect()
        self._engine = capstone.Cs(*(getattr(capstone, name) for name in descriptor.disassembler))
        self._engine.skipdata = True
        function = placement.compiled
        self._code = function.code.data
        self._runtime_names = function.texts(compiled.RUNTIME_NAME)
        fields, width = list(function.code.marks), compiled.MARK_FIELDS
        marks = [fields[first : first + width] for first in range(0, len(fields), width)]
        self._targets = {offset: target for offset, kind, target, _ in marks if compiled.is_relocation(kind)}
        self._gaps = [(offset, offset + size) for offset, kind, _, size in marks if kind == compiled.GAP]
        self._starts = [block.address for block in placement.blocks]
        self._labels = {start: f"B{rank}" for rank, start in enumerate(self._starts)}

    def listings(self) -> list[Listing]:
        ends = [*self._starts[1:], len(self._code)]
        listings = []
        for rank, block in enumerate(self._placement.blocks):
            listing = Listing(block, f"B{rank}", self._lines(block, self._starts[rank], ends[rank]))
            self._mark(listing)
            listings.append(listing)
        return listings

    def _lines(self, block: PlacedBlock, start: int, end: int) -> list[Line]:
        """A statement of inline assembly is shown as its template. A gap after those is padding."""
        gaps = self._gaps[bisect_left(self._gaps, (start,)) : bisect_left(self._gaps, (end,))]
        lines = []
        for position, (gap_start, gap_end) in enumerate(gaps):
            lines += self._decode(start, gap_start)
            if position < len(block.templates):
                lines.append(Line(gap_start, "asm", printable(block.templates[position])))
            start = gap_end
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
            return readable(self._target.module.globals[target].name)
        if compiled.FIRST_LABEL < target <= compiled.FIRST_RUNTIME_NAME:
            return printable(self._runtime_names[compiled.FIRST_RUNTIME_NAME - target])
        return ".constants" if target == compiled.OWN_CONSTANTS else ".code"

    def _mark(self, listing: Listing) -> None:
        """Nothing mentions a register before its save or after its restore, which identifies both."""
        block, lines = listing.block, listing.lines
        for register in members(block.set_up):
            for line in self._touching(lines, register)[:1]:
                line.saves |= bit(register)
        for register in members(block.torn_down):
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
