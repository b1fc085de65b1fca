"""Order a module's functions by how likely a short run is to need them, so that a program can start as it arrives.

Each global refers to others with some chance. From the program's entries, the likeliest global that has not been
visited passes its own chance on, and chances that meet add up as those of independent events do.
"""

from heapq import heappop, heappush
from math import floor, log2
from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import module as ir
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Edge
from bitmill.ir.module import Global, Module
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import BODY, END, ModuleParser
from bitmill.stream.opening import open_source
from bitmill.support.progress import report
from bitmill.support.tables import NONE

_FEWEST_INSTRUCTIONS: Final = 20_000  # a smaller module is one chunk, which arrives whole
_ENTRIES: Final = (b"llvm.global_ctors", b"main")
_EXPORT: Final = 0.5  # the chance that a library's user calls one of its functions
_UNCALLED: Final = 0.5  # the chance that a function is called, where code only takes its address
_RARE: Final = 0.001  # the weight of an edge that leads to a failure
_REPEATS: Final = 0.1  # code runs many times, so an edge's chance is this power of its share
_SMALL: Final = 512  # instructions. Below this, a function goes by its chance for each of them
_NEVER: Final = 1e-30


def likely_order(data: bytes) -> list[int]:
    """Return the numbers of the functions that may move, in their best order. That is none if it cannot matter."""
    parser, source, function = ModuleParser(tolerant=True), open_source(data), Function()
    references: dict[int, dict[int, float]] = {}
    sizes: dict[int, int] = {}
    while (event := next_event(parser, source)) != END:
        if event == BODY:
            scan = _BodyScan(parser.module, parser.decode(parser.body, function))
            references[parser.body.symbol], sizes[parser.body.symbol] = scan.chances, scan.size
            report("reading", len(sizes), parser.body_count)
    if sum(sizes.values()) < _FEWEST_INSTRUCTIONS:
        return []
    symbols = parser.module.globals
    for symbol in symbols:
        if symbol.initializer is not None:
            named = _globals_in(symbol.initializer)
            references[symbol.index] = dict.fromkeys(
                named, 1.0 if symbol.name in _ENTRIES else 1 / max(len(named), 1)
            )
    chances = _spread(parser.module, references)
    ranks = [
        (
            symbols[index].name not in _ENTRIES,
            _class_of(chances[index], size),
            -size,
            symbols[index].name,
            index,
        )
        for index, size in sizes.items()
        if not symbols[index].section and not symbols[index].unsupported
    ]
    return [rank[-1] for rank in sorted(ranks)]


def _class_of(chance: float, size: int) -> int:
    """Return a number that is lower for what should come sooner. A small function delays the others little."""
    return floor(2 * log2(min(size, _SMALL) / (chance + _NEVER)))


def _spread(module: Module, references: dict[int, dict[int, float]]) -> list[float]:
    """Ties go by name, so the result does not depend on the present order."""
    symbols = module.globals
    is_program = any(symbol.name == b"main" and symbol.defined for symbol in symbols)
    chances = [_chance_from_outside(symbol, is_program) for symbol in symbols]
    queue = sorted([(-chance, symbols[index].name, index) for index, chance in enumerate(chances) if chance])
    visited: set[int] = set()
    while queue:
        index = heappop(queue)[2]
        if index in visited:
            continue
        visited.add(index)
        for other, chance in references.get(index, {}).items():
            if other not in visited:
                chances[other] += (1 - chances[other]) * chances[index] * chance
                heappush(queue, (-chances[other], symbols[other].name, other))
    return chances


def _chance_from_outside(symbol: Global, is_program: bool) -> float:
    if symbol.name in _ENTRIES:
        return 1.0
    return _EXPORT if not is_program and symbol.linkage == ir.EXTERNAL and symbol.defined else 0.0


def _globals_in(constant: Constant) -> list[int]:
    found: dict[int, None] = {}
    work, seen = [constant], {constant}
    while work:
        constant = work.pop()
        if constant.op == op.SYMBOL:
            found[constant.aux] = None
        for part in constant.parts:
            if part.op != op.INTEGER and part not in seen:
                seen.add(part)
                work.append(part)
    return list(found)


@final
class _BodyScan:
    """The chance that a function reaches a mention of each global, and its number of instructions."""

    def __init__(self, module: Module, function: Function) -> None:
        self._module: Final = module
        self._function: Final = function
        self.chances: Final[dict[int, float]] = {}
        self.size: i64 = 0
        graph = function.graph
        reached = [0.0] * graph.block_count
        reached[0] = 1.0
        for block in graph.order:
            chance = reached[block.number] = min(reached[block.number], reached[max(block.dominator, 0)], 1.0)
            self._scan(block, chance)
            edges = block.outgoing()
            total = sum([self._weight(edge) for edge in edges])
            for edge in edges:
                if edge.target.rank > block.rank:
                    reached[edge.target.number] += chance * (self._weight(edge) / total) ** _REPEATS

    def _weight(self, edge: Edge) -> float:
        if edge.source.is_profiled:
            return edge.weight
        function = self._function
        fails = function.terminator(edge.target).op == op.UNREACHABLE
        return _RARE if fails or function.after_phis(edge.target).op == op.LANDING_PAD else 1.0

    def _scan(self, block: Block, chance: float) -> None:
        for value in self._function.instructions(block):
            self.size += 1
            self._note(value.a, chance, value.op == op.CALL or value.op == op.INVOKE)
            for id in (value.b, value.c):
                self._note(id, chance, False)
            for id in value.args:
                self._note(id, chance, False)

    def _note(self, id: i64, chance: float, is_called: bool) -> None:
        if id == NONE:
            return
        value = self._function.values[id]
        if value.op != op.INTEGER and value.is_constant():
            for index in _globals_in(value.constant):
                known = self.chances.get(index, 0.0)
                is_used = is_called or self._module.globals[index].kind != ir.FUNCTION
                self.chances[index] = known + (1 - known) * (chance if is_used else chance * _UNCALLED)
