"""Order a module's functions so that a short run needs as little of the file as can be guessed.

A global's chance is mostly that of the likeliest chain of mentions from the program's entries. A function that is only
registered, in a table or by a call that keeps it, shares its chance with its *rivals*: those of its type that are
registered in the same way.

A run waits for the last function that it needs, so the end of the file should hold many bytes and little chance. Hence
likely functions come first, and the rest by their chance for their size.
"""

from heapq import heappop, heappush
from math import floor, log2, prod
from typing import Final, TypeAlias

from bitmill.ir import module as ir
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.module import Global, Module
from bitmill.pipeline.mentions import Mentions, scan
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import BODY, END, ModuleParser
from bitmill.stream.opening import open_source
from bitmill.support.progress import report
from bitmill.support.tables import NONE

Entry: TypeAlias = tuple[int, tuple[int, int]]  # a global in an initialiser, and its slot

_LABEL: Final = (NONE, NONE)  # the slot of a block's address. A program cannot start without such a function
_FEWEST_INSTRUCTIONS: Final = 20_000  # a smaller module is one chunk, which arrives whole
_ENTRIES: Final = (b"llvm.global_ctors", b"main")
_EXPORT: Final = 0.5  # the chance that a library's user calls one of its functions
_LIKELY: Final = 0.8
_SIZE_POWER: Final = 0.75  # below 1, since the guess errs more for a large function than for many small ones
_REGISTRY: Final = 3  # so many functions make one. Whatever fills one runs at start-up, and has no rivals
_OUTPUT: Final = (b"stdout", b"printf", b"puts", b"putchar")
_PRINTS: Final = 8.0  # every run prints, so a function that does is this much likelier than its rivals
_CLASSES_PER_DOUBLING: Final = 8
# How much each mention counts as a chance of its own. They are far from independent.
_OTHER_CHAINS: Final = 0.3
_NEVER: Final = 1e-30


def likely_order(data: bytes) -> list[int]:
    """Return the numbers of the functions that may move, in their best order. That is none if it cannot matter."""
    parser, source, function = ModuleParser(tolerant=True), open_source(data), Function()
    bodies: dict[int, Mentions] = {}
    while (event := next_event(parser, source)) != END:
        if event == BODY:
            bodies[parser.body.symbol] = scan(parser.module, parser.decode(parser.body, function))
            report("reading", len(bodies), parser.body_count)
    if sum([body.size for body in bodies.values()]) < _FEWEST_INSTRUCTIONS:
        return []
    symbols = parser.module.globals
    tables = {symbol.index: _entries(symbol) for symbol in symbols if symbol.initializer is not None}
    chances = _spread(parser.module, _references(parser.module, tables, bodies))
    labelled = {index for entries in tables.values() for index, slot in entries if slot == _LABEL}
    ranks: list[tuple[int, int, int, bytes, int]] = []
    for index, body in bodies.items():
        symbol, chance = symbols[index], chances[index]
        if any(symbols[other].name in _OUTPUT for other in body.chances):
            chance = min(chance * _PRINTS, 1.0)
        tier = 0 if symbol.name in _ENTRIES or index in labelled else 1 if chances[index] >= _LIKELY else 2
        cost = 0.0 if tier < 2 else _SIZE_POWER * log2(int(body.size)) - log2(chance + _NEVER)
        if not symbol.section and not symbol.unsupported:
            ranks.append((tier, floor(_CLASSES_PER_DOUBLING * cost), -body.size, symbol.name, index))
    return [rank[-1] for rank in sorted(ranks)]


def _references(
    module: Module, tables: dict[int, list[Entry]], bodies: dict[int, Mentions]
) -> dict[int, dict[int, float]]:
    """Return, for each global that is used, the chance that each other one then is."""
    symbols = module.globals
    references = {owner: body.chances.copy() for owner, body in bodies.items()}
    # By whom, which function, how likely, and in what way.
    registered: list[tuple[int, int, float, object]] = []
    for owner, entries in tables.items():
        references[owner] = {}
        for index, slot in entries:
            if symbols[index].kind == ir.FUNCTION and slot != _LABEL and symbols[owner].name not in _ENTRIES:
                registered.append((owner, index, 1.0, (symbols[index].type, slot)))
            else:
                references[owner][index] = 1.0
    for owner, body in bodies.items():
        for (callee, position, index), chance in body.handovers.items():
            is_called = callee != NONE and (
                callee not in bodies or position in bodies[callee].called_parameters
            )
            way: object = (
                index if is_called else (callee, position) if callee != NONE else (symbols[index].type, owner)
            )
            registered.append((owner, index, chance, way))
    rivals: dict[object, set[int]] = {}
    members: dict[int, set[int]] = {}
    for owner, index, _, how in registered:
        rivals.setdefault(how, set()).add(index)
        members.setdefault(owner, set()).add(index)
    registries = {owner for owner, functions in members.items() if len(functions) >= _REGISTRY}
    listed = registries.intersection(tables)
    registrars = registries | {index for index, body in bodies.items() if not listed.isdisjoint(body.chances)}
    for owner, index, chance, how in registered:
        share = 1.0 if index in registrars else 1 / len(rivals[how])
        references[owner][index] = max(references[owner].get(index, 0.0), chance * share)
    return references


def _entries(symbol: Global) -> list[Entry]:
    """Return each global in an initialiser with its slot: the size of the struct that it is in, and its position there."""
    assert symbol.initializer is not None
    found: list[Entry] = []
    work: list[tuple[Constant, tuple[int, int]]] = [(symbol.initializer, (NONE, symbol.index))]
    seen: set[Constant] = set()
    while work:
        constant, slot = work.pop()
        if constant.op == op.SYMBOL or constant.op == op.BLOCK_ADDRESS:
            found.append((constant.aux, slot if constant.op == op.SYMBOL else _LABEL))
        elif constant not in seen:
            seen.add(constant)
            is_struct = constant.type.kind == types.STRUCT_KIND
            for position, part in enumerate(constant.parts):
                if part.op != op.INTEGER:
                    work.append((part, (int(constant.type.size), position) if is_struct else slot))
    return found


def _spread(module: Module, references: dict[int, dict[int, float]]) -> list[float]:
    """Return each global's chance, which does not depend on their present order."""
    symbols = module.globals
    is_program = any(symbol.name == b"main" and symbol.defined for symbol in symbols)
    chances = [0.0] * len(symbols)
    queue = sorted([(-_chance_from_outside(symbol, is_program), int(symbol.index)) for symbol in symbols])
    while queue:
        negated, index = heappop(queue)
        if -negated > chances[index]:
            chances[index] = -negated
            for other, chance in references.get(index, {}).items():
                if not chances[other]:
                    heappush(queue, (negated * chance, other))
    return _with_other_chains(chances, references)


def _with_other_chains(chances: list[float], references: dict[int, dict[int, float]]) -> list[float]:
    """What many places mention is likelier than any one of them says. Sorting keeps rounding the same in any order."""
    mentions: list[list[float]] = [[] for _ in chances]
    for index, others in references.items():
        for other, chance in others.items():
            if other != index:
                mentions[other].append(1 - _OTHER_CHAINS * chances[index] * chance)
    return [max(chance, 1 - prod(sorted(mentions[index]), start=1.0)) for index, chance in enumerate(chances)]


def _chance_from_outside(symbol: Global, is_program: bool) -> float:
    if symbol.name in _ENTRIES:
        return 1.0
    return _EXPORT if not is_program and symbol.linkage == ir.EXTERNAL and symbol.defined else 0.0
