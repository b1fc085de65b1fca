"""Write one HTML page that shows where a function saves its registers, or which functions gain most.

The page has no script and loads nothing. Jinja escapes every value that enters it.
"""

import os
from dataclasses import dataclass

import jinja2

from bitmill.codegen.target import Target
from bitmill.container.records import Body
from bitmill.errors import printable
from bitmill.report.graph import Layout, Point, lay_out
from bitmill.report.listing import Line, Listing, disassemble
from bitmill.report.names import readable
from bitmill.report.placement import Examiner, Placement
from bitmill.report.sources import Sources
from bitmill.support.bits import bit, members
from bitmill.support.progress import report
from bitmill.targets.choice import choose_descriptor

_MOST_RANKED = 25  # functions in a module's table
_MOST_SHOWN = 8  # of those, in full
_MOST_BOXES = 120
_MOST_EDGES = 240
_MOST_COLUMNS = 40  # in a box
_LINES_AT_EACH_END = 3  # of a long block, beside its saves and restores
_COLOURS = 10  # that the style sheet has for registers

# The template draws a box with these measures, in pixels.
_BOX = {"column": 7.25, "line": 17, "head": 28, "rail": 5, "padding": 10, "narrowest": 120}


@dataclass(frozen=True)
class _Component:
    bit: int
    name: str
    colour: str  # a class in the style sheet
    set_ups: float


@dataclass(frozen=True)
class _Box:
    listing: Listing
    lines: list[Line]  # one with no mnemonic stands for those that are left out
    indent: int  # of the operands, in columns
    size: Point


@dataclass(frozen=True)
class _Rank:
    symbol: bytes
    body: Body
    size: int
    plain_saves: int
    saves: float

    @property
    def name(self) -> str:
        return readable(self.symbol)


class _Function:
    """All that the page shows of one function."""

    def __init__(self, examiner: Examiner, body: Body, sources: Sources) -> None:
        placement, target = examiner.place(body), examiner.target
        self.placement = placement
        self.symbol = printable(placement.symbol)
        self.sources = {
            block.number: sources.lines(examiner.function, block.locations) for block in placement.blocks
        }
        self.listings = disassemble(placement, target)
        self.components = _components(placement, target)
        self.boxes = {listing.block.number: self._box(listing) for listing in _worth_drawing(self.listings)}
        self.shares: dict[tuple[int, int], float] = {}  # of each edge out of a block that has several
        frequencies: dict[tuple[int, int], float] = {}
        for source, box in self.boxes.items():
            block = box.listing.block
            total = sum(weight for _, weight in block.edges)
            for successor, weight in block.edges:
                if successor in self.boxes:
                    edge = (source, successor)
                    frequencies[edge] = frequencies.get(edge, 0.0) + weight
                    if len(block.edges) > 1 and total:
                        self.shares[edge] = frequencies[edge] / total
        self.edges = dict(sorted(frequencies.items(), key=lambda item: -item[1])[:_MOST_EDGES])
        self.is_whole = len(self.boxes) == len(self.listings) and len(self.edges) == len(frequencies)
        sizes = {number: box.size for number, box in self.boxes.items()}
        self.layout: Layout = lay_out(sizes, self.edges, set(self.shares))

    def _box(self, listing: Listing) -> _Box:
        lines = _abridged(listing.lines)
        indent = max([len(line.mnemonic) + 1 for line in lines], default=0)
        columns = min(indent + max([len(line.operands) for line in lines], default=0), _MOST_COLUMNS)
        width = _BOX["rail"] * len(self.components) + _BOX["column"] * columns + 2.5 * _BOX["padding"]
        height = _BOX["head"] + _BOX["line"] * len(lines) + _BOX["padding"] / 2
        return _Box(listing, lines, indent, Point(max(width, _BOX["narrowest"]), height))

    def colour(self, line: Line) -> str:
        """Return the class of a line that saves or restores. A register outranks the frame."""
        changed = [item.colour for item in self.components if item.bit & (line.saves | line.restores)]
        return changed[-1] if changed else ""

    def names(self, components: int) -> str:
        """Name a set of components."""
        return ", ".join(item.name for item in self.components if item.bit & components)


def _components(placement: Placement, target: Target) -> list[_Component]:
    frame, used = placement.frame, placement.components
    found = [_Component(frame, "frame", "frame", placement.set_ups(frame))] if used & frame else []
    for position, register in enumerate(members(used & ~frame)):
        name, colour = target.register_name(register), f"c{position % _COLOURS}"
        found.append(_Component(bit(register), name, colour, placement.set_ups(bit(register))))
    return found


def _worth_drawing(listings: list[Listing]) -> list[Listing]:
    """Of a large function, take the entry, then the blocks that save or restore, then the most frequent."""

    def importance(listing: Listing) -> tuple[bool, bool, float]:
        block = listing.block
        return block.number == 0, block.set_up | block.torn_down != 0, block.frequency

    chosen = {listing.label for listing in sorted(listings, key=importance, reverse=True)[:_MOST_BOXES]}
    return [listing for listing in listings if listing.label in chosen]


def _abridged(lines: list[Line]) -> list[Line]:
    if len(lines) <= 4 * _LINES_AT_EACH_END:
        return lines
    kept: list[Line] = []
    skipped = 0
    for position, line in enumerate(lines):
        if (
            line.saves
            or line.restores
            or not _LINES_AT_EACH_END <= position < len(lines) - _LINES_AT_EACH_END
        ):
            if skipped:
                before = lines[position - 1]
                kept.append(before if skipped == 1 else Line(0, "", f"{skipped} more", active=before.active))
            kept.append(line)
            skipped = 0
        else:
            skipped += 1
    return kept


def _figure(number: float) -> str:
    if number >= 100 or number == 0:
        return f"{number:,.0f}"
    return f"{number:.2f}" if number >= 0.005 else "< 0.01"


def _percentage(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def explain(data: bytes, function: str | None = None, shrink_wrap: str = "separate") -> str:
    """Return the page for one function of a module, or for the whole module."""
    examiner = Examiner(data, shrink_wrap)
    ranks: list[_Rank] = []
    if function is None:
        for body in examiner.bodies:
            report("compiling", len(ranks), len(examiner.bodies))
            placed = examiner.place(body)
            ranks.append(
                _Rank(placed.symbol, body, len(placed.compiled.code.data), placed.plain_saves, placed.saves)
            )
        ranks.sort(key=lambda rank: rank.saves - rank.plain_saves)
        shown = [rank.body for rank in ranks[:_MOST_SHOWN]]
    else:
        shown = [examiner.find(os.fsencode(function))]
    sources, functions = Sources(), list[_Function]()
    for body in shown:
        report("drawing", len(functions), len(shown))
        functions.append(_Function(examiner, body, sources))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(figure=_figure, percentage=_percentage)
    templates.globals.update(
        BOX=_BOX, MOST_COLUMNS=_MOST_COLUMNS, has=lambda components, item: components & item.bit
    )
    return templates.get_template("page.html").render(
        source=printable(examiner.module.source_name),
        architecture=choose_descriptor(examiner.module).machine.name,
        shrink_wrap=shrink_wrap,
        is_module=function is None,
        ranks=ranks,
        most_ranked=_MOST_RANKED,
        functions=functions,
    )
