"""Congruence classes: values that are never live at once, and so share a stack slot and a preferred register.

Most values are short-lived and never need one. A value gets its class when a phi defines or takes it, when it
crosses a call, or when it is spilled.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.mir.function import MachineFunction
from bitmill.mir.registers import WIDTH
from bitmill.mir.virtual import SPILL_SLOT, VirtualRegister
from bitmill.support.tables import NONE, Links, Narrow

SITE_COST: Final = 0.01
"""What an instruction costs merely by existing, as a frequency."""


@final
@mypyc_attr(acyclic=True)
class CongruenceClass:
    """A class. Each starts with one member, and one that has joined another only leads there."""

    def __init__(self, number: i64) -> None:
        self.number: Final[Narrow] = number
        self.founder: Narrow = NONE  # its first member
        self.register_class: Narrow = 0  # of its widest
        self.web: Narrow = NONE  # leads to the class that stands for all those that phis connect it with
        self.web_bits: i64 = 0  # of that one: the bits that those have in any word of the live sets
        self.leader: Narrow = NONE  # leads to the class that it has joined, or to itself
        self.next_member: Narrow = NONE  # a list of the classes that have joined one, which starts at that
        self.conflicts: Narrow = NONE  # a list of the classes of its web that it overlaps
        self.conflict_count: Narrow = 0
        self.is_alone = False  # its conflicts are not known, so it joins no other
        # As frequencies: the reloads if only calls and joins evicted it, its definitions, and its calls.
        self.reads = 0.0
        self.writes = 0.0
        self.crossed = 0.0
        self.definition_count: Narrow = 0
        self.crossings: Narrow = NONE  # a list of the calls that it is live across
        self.gain = 0.0  # the loads and stores that a callee-saved register would spare it
        # The registers that it prefers, best first.
        self.callee_saved: Narrow = NONE  # in which it crosses calls
        self.assigned: Narrow = NONE  # where other paths have it
        self.hint: Narrow = NONE
        self.heir: Narrow = NONE
        self.phi: Narrow = NONE  # its member among the phis of the latest loop header
        self.slot: Narrow = NONE
        self.eviction_cost = 0.0
        self.evictions: Narrow = NONE  # a list of the stores that evict it
        self.copies: Narrow = NONE  # a list of the edges that copy a phi's argument into a register for it


@final
class Classes:
    """The classes of one function are `items[:count]`."""

    def __init__(self, function: MachineFunction) -> None:
        self.function: Final = function
        self.items = vec[CongruenceClass]()
        self.count: i64 = 0
        self.lists: Final = Links()

    def reset(self) -> None:
        """Start on another function."""
        self.count = 0
        self.lists.clear()

    def of(self, vreg: VirtualRegister) -> CongruenceClass:
        """Return a value's class, and give it one if need be."""
        return self.items[vreg.congruence] if vreg.congruence != NONE else self._found(vreg)

    def _found(self, vreg: VirtualRegister) -> CongruenceClass:
        number = vreg.congruence = self.count
        self.count = number + 1
        if number == len(self.items):
            self.items = append(self.items, CongruenceClass(number))
        new = self.items[number]
        new.founder, new.register_class = vreg.number, vreg.register_class
        new.web = new.leader = number
        new.next_member = new.conflicts = new.crossings = new.callee_saved = new.assigned = NONE
        new.hint = new.heir = new.phi = new.slot = new.evictions = new.copies = NONE
        new.web_bits = new.conflict_count = new.definition_count = 0
        new.reads = new.writes = new.crossed = new.gain = new.eviction_cost = 0.0
        new.is_alone = False
        return new

    def leader(self, number: i64) -> CongruenceClass:
        """Return the class that one has become part of."""
        member = self.items[number]
        while member.leader != member.number:
            member.leader = self.items[member.leader].leader
            member = self.items[member.leader]
        return member

    def gather_members(self) -> None:
        """Once classes have been joined and all uses seen, add each member's figures to its leader's."""
        for number in range(self.count):
            member, leader = self.items[number], self.leader(number)
            vreg = self.function.vregs[member.founder]
            vreg.congruence = leader.number
            self._add_figures(leader, vreg)
            if leader is not member:
                leader.register_class = max(leader.register_class, member.register_class)
                leader.writes += member.writes
                leader.definition_count += member.definition_count
                leader.crossed += member.crossed
                leader.crossings = self.lists.join(member.crossings, leader.crossings)
                member.crossings = NONE
                member.next_member, leader.next_member = leader.next_member, number

    def _add_figures(self, leader: CongruenceClass, vreg: VirtualRegister) -> None:
        leader.reads += vreg.reads
        if vreg.definition != NONE:
            leader.writes += self.frequency_of(vreg)
            leader.definition_count += 1
        if leader.hint == NONE:
            leader.hint = vreg.hint
        if leader.heir == NONE and vreg.heir != NONE:
            heir = self.function.vregs[vreg.heir].congruence
            if heir == NONE or self.leader(heir) is not leader:
                leader.heir = vreg.heir

    def frequency_of(self, vreg: VirtualRegister) -> float:
        """Return how often a value is defined."""
        return self.function.graph.order[vreg.rank].frequency

    def spilled(self, vreg: VirtualRegister) -> CongruenceClass:
        """Return a value's class, with a slot."""
        if vreg.congruence == NONE:
            self._add_figures(self._found(vreg), vreg)
        found = self.items[vreg.congruence]
        if found.slot == NONE:
            width = found.register_class & WIDTH
            found.slot = self.function.new_slot(SPILL_SLOT, width, width)
        return found

    def callee_saved(self, vreg: VirtualRegister) -> i64:
        """Return the register in which a value is to cross calls, or NONE.

        A member that crosses none and passes to no phi has no use for its class's.
        """
        if vreg.congruence == NONE or not (vreg.crosses_call or vreg.heir != NONE):
            return NONE
        return self.items[vreg.congruence].callee_saved
