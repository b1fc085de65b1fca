"""Store each spilled class at the cheaper place.

The walk stores a value wherever it is evicted dirty, which is best when evictions are rare. If the definitions of
its class are rarer still, those stores are replaced by one after each definition.
"""

from mypy_extensions import i64

from bitmill.codegen.regalloc.classes import SITE_COST, Classes, CongruenceClass
from bitmill.codegen.regalloc.edges import EdgeResolver
from bitmill.codegen.regalloc.state import State
from bitmill.mir.operands import DEAD, DEFINES, register_of, vreg_of
from bitmill.mir.registers import REGISTER_LIMIT
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.tables import NONE


def place_spills(classes: Classes, edges: EdgeResolver) -> None:
    """Settle the stores."""
    for number in range(classes.count):
        spilled = classes.items[number]
        if spilled.evictions == NONE:
            continue
        if spilled.writes + SITE_COST * float(spilled.definition_count) < spilled.eviction_cost:
            _store_at_definitions(classes, spilled, edges)


def _store_at_definitions(classes: Classes, spilled: CongruenceClass, edges: EdgeResolver) -> None:
    function, lists, state = classes.function, classes.lists, edges.state
    link = spilled.evictions
    while link != NONE:
        function.instructions[lists.item(link)].unlink()
        link = lists.next(link)
    member = spilled.number
    while member != NONE:
        vreg = function.vregs[classes.items[member].founder]
        if vreg.definition != NONE:
            _store_after_definition(state, vreg, spilled.slot)
        member = classes.items[member].next_member
    link = spilled.copies
    while link != NONE:
        state.cursor = edges.end_of(function.graph.edges[lists.item(link) // REGISTER_LIMIT]).boundary
        state.spill(spilled.slot, lists.item(link) % REGISTER_LIMIT)
        link = lists.next(link)


def _store_after_definition(state: State, vreg: VirtualRegister, slot: i64) -> None:
    definition = state.function.instructions[vreg.definition]
    for index in range(definition.first, definition.end):
        operand = state.function.operands[index]
        if operand & (DEFINES | DEAD) == DEFINES and vreg_of(operand) == vreg.number:
            state.cursor = definition.next
            state.spill(slot, register_of(operand))
