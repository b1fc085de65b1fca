"""Join each phi with as many of its arguments as never overlap, into one congruence class.

A class has one stack slot and one preferred register, so a value that passes through many phis unchanged is never
moved or stored on the way.

    loop(i):  j = i + 1;  jump loop(j)        i and j are one class, and the edge needs no code

Only values that phis connect, a *web*, can ever be joined. So only overlaps within a web are recorded, and most
webs have none. In the others the most frequent edges choose first.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.regalloc.classes import Classes, CongruenceClass
from bitmill.codegen.regalloc.liveness import Liveness
from bitmill.ir.graph import Block
from bitmill.mir.virtual import VirtualRegister
from bitmill.support.bits import lowest
from bitmill.support.ranking import Ranking
from bitmill.support.tables import NO_IDS, NONE, Stack, refilled

_MOST_COMPARED: Final = 128  # live values at one definition, which keeps the work linear
_MOST_CONFLICTS: Final = 32  # among those


@final
class Coalescer:
    """Finds the webs before the backward scan, hears of definitions during it, and joins classes after it."""

    def __init__(self, liveness: Liveness, classes: Classes) -> None:
        self.copies_arguments = NO_IDS  # by edge: whether some argument is not of its phi's class
        self._function: Final = liveness.function
        self._liveness: Final = liveness
        self._classes: Final = classes
        self._in_webs = NO_IDS  # by word of the live sets
        self._arguments: Final = Stack()  # the edge, the phi and the argument of each
        self._has_conflicts = NO_IDS  # by web
        self._ranking: Final = Ranking()

    def find_webs(self) -> None:
        """Give a class to each phi and argument, and connect them."""
        function = self._function
        self._arguments.clear()
        self._in_webs = refilled(self._in_webs, 0, self._liveness.vectors.size + 1)
        if function.phis.size:
            for block in function.graph.order:
                if function.code(block).phi_count:
                    self._connect(block)
        for number in range(self._classes.count):
            member, web = self._classes.items[number], self._web(number)
            member.web = web.number
            web.web_bits |= function.vregs[member.founder].live_bit
        self._has_conflicts = refilled(self._has_conflicts, 0, self._classes.count)

    def _connect(self, block: Block) -> None:
        function = self._function
        code = function.code(block)
        for position in range(code.phi_count):
            phi = function.phi(code, position)
            web = self._web(self._classes.of(phi).number).number
            edge = block.first_in
            while edge is not None:
                argument = function.argument(code, edge, position)
                self._arguments.push(edge.number)
                self._arguments.push_pair(phi.number, argument.number)
                # After `longjmp`, a slot must still hold the value that it held at `setjmp`.
                if argument.remat is None and not function.returns_twice:
                    self._web(self._classes.of(argument).number).web = web
                    self._in_webs[phi.live_word] |= phi.live_bit
                    self._in_webs[argument.live_word] |= argument.live_bit
                    argument.heir = phi.number
                edge = edge.next_in

    def _web(self, number: i64) -> CongruenceClass:
        items = self._classes.items
        member = items[number]
        while member.web != member.number:
            member.web = items[member.web].web
            member = items[member.web]
        return member

    def is_in_web(self, vreg: VirtualRegister) -> bool:
        """Whether a phi connects a value with another."""
        return self._in_webs[vreg.live_word] & vreg.live_bit != 0

    def note_definition(self, vreg: VirtualRegister, rank: i64) -> None:
        """Record the overlaps of a value in a web with those that are live after its definition."""
        sets, classes = self._liveness.sets, self._classes
        defined = classes.items[vreg.congruence]
        bits = classes.items[defined.web].web_bits
        compared, earlier = i64(0), defined.conflict_count
        link = sets.first_words[rank]
        while link != NONE:
            word = sets.words[link].index
            link = sets.words[link].next
            live = sets.current[word] & self._in_webs[word] & bits
            while live:
                compared += 1
                if compared > _MOST_COMPARED or defined.conflict_count > earlier + _MOST_CONFLICTS:
                    defined.is_alone = True
                    self._has_conflicts[defined.web] = 1
                    return
                other = classes.items[self._liveness.owner(word, lowest(live)).congruence]
                live &= live - 1
                if other.web == defined.web:
                    self._has_conflicts[defined.web] = 1
                    self._add_conflict(defined, other)
                    self._add_conflict(other, defined)

    def _add_conflict(self, one: CongruenceClass, other: CongruenceClass) -> None:
        one.conflicts = self._classes.lists.prepend(other.number, one.conflicts)
        one.conflict_count += 1

    def coalesce(self) -> None:
        """Join the classes, and count the copies that remain as reads and writes."""
        function, classes, ranking, arguments = self._function, self._classes, self._ranking, self._arguments
        self.copies_arguments = refilled(self.copies_arguments, 0, function.graph.edge_count)
        ranking.clear()
        for index in range(0, arguments.size, 3):
            argument = function.vregs[arguments[index + 2]]
            phi = classes.items[function.vregs[arguments[index + 1]].congruence]
            if not self.is_in_web(argument):
                self._note_copy(index)
            elif self._has_conflicts[phi.web]:
                ranking.add(index, function.graph.edges[arguments[index]].frequency)
            else:
                phi.leader = classes.items[argument.congruence].leader = phi.web
        ranking.sort()
        for rank in range(ranking.size):
            index = ranking.item(rank)
            phi = classes.leader(function.vregs[arguments[index + 1]].congruence)
            if not self._join(phi, classes.leader(function.vregs[arguments[index + 2]].congruence)):
                self._note_copy(index)

    def _join(self, one: CongruenceClass, other: CongruenceClass) -> bool:
        if one is other:
            return True
        if one.is_alone or other.is_alone:
            return False
        if one.conflict_count < other.conflict_count:
            one, other = other, one
        lists, link = self._classes.lists, other.conflicts
        compared: i64 = 0
        while link != NONE:
            compared += 1
            if self._classes.leader(lists.item(link)) is one or compared > _MOST_COMPARED:
                return False
            link = lists.next(link)
        other.leader = one.number
        one.conflicts = lists.join(other.conflicts, one.conflicts)
        one.conflict_count += other.conflict_count
        return True

    def _note_copy(self, index: i64) -> None:
        function, arguments = self._function, self._arguments
        frequency = function.graph.edges[arguments[index]].frequency
        self.copies_arguments[arguments[index]] = 1
        function.vregs[arguments[index + 2]].reads += frequency
        phi = function.vregs[arguments[index + 1]]
        copied = self._classes.items[phi.congruence]
        copied.writes += frequency
        copied.definition_count += 1
