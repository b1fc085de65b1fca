"""Which entry stands for which node, and the attributes that refer to nodes.

Asking for a node's entry places it, within the entries of its scopes, and leaves it `pending` for somebody to describe.
So nothing recurses, however the nodes refer to each other. A type is written once, in the first unit that needs it.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.dwarf import format as dw
from bitmill.dwarf.entries import Entries
from bitmill.dwarf.lines import LineTable
from bitmill.dwarf.sections import Base, Sections
from bitmill.ir import debug_nodes as di
from bitmill.ir import metadata
from bitmill.ir.metadata import Metadata
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NONE, Stack

# What is noted of each node.
_FIELDS: Final = 2
_PLACED: Final = 0  # its entry; a string's reference; a file's number
# Its entry in an abstract instance, or one of the next two; the root that a file's number is for.
_ABSTRACT: Final = 1
_UNCLAIMED: Final = -2  # it was placed as a scope, before it was known whether it has code or is inlined


@final
class Unit:
    """A compile unit."""

    def __init__(self, node: i64, root: i64, lines: LineTable) -> None:
        self.node: Final = node
        self.root: Final = root
        self.lines: Final = lines
        self.base: Base | None = None  # in DWARF 4, where a base for each list would cost too much
        # The stretches that its functions fill: a section's symbol and two offsets.
        self.code: Final = Stack()


@final
class Catalogue:
    """It looks at the module's nodes, and at those of one function at a time."""

    def __init__(self, module: Metadata, sections: Sections) -> None:
        self.nodes: Final = Metadata()
        self.sections: Final = sections
        self.entries: Final = Entries(sections)
        self.units: Final[list[Unit]] = []
        self.pending: Final = Stack()  # pairs of an entry and its node
        self.root: i64 = NONE  # of the unit that is being added to
        self._module: Final = module
        self._notes: Final = Stack()
        self._unit_numbers: Final = PairTable()  # by root
        self._namespaces: Final = PairTable()  # by a namespace's first entry and another root
        self._chain: Final = Stack()
        self._unclaimed: Final = Stack()  # nodes
        self._own_unclaimed: Final = Stack()  # those of the function
        self.nodes.extend(module)
        self._notes.extend(NONE, _FIELDS * module.end)

    def enter_function(self) -> None:
        """Take note that `nodes` has become another function's."""
        self._notes.size = _FIELDS * self._module.end
        self._notes.extend(NONE, _FIELDS * (self.nodes.end - self._module.end))

    def release_scopes(self, only_own: bool) -> bool:
        """Leave pending the scopes that nothing can claim any more. Return whether there were any."""
        unclaimed = self._own_unclaimed if only_own else self._unclaimed
        while unclaimed.size:
            node = unclaimed.pop()
            if self._note(node, _ABSTRACT) == _UNCLAIMED:
                self._set(node, _ABSTRACT, self._note(node, _PLACED))
                self.pending.push_pair(self._note(node, _PLACED), node)
        return self.pending.size > 0

    # Units

    def unit(self, node: i64) -> Unit:
        """Return the unit of a COMPILE_UNIT."""
        if self.nodes.kind(node) != di.COMPILE_UNIT or node >= self._module.end:
            raise di.malformed("a function is in no compile unit")
        if self._note(node, _PLACED) == NONE:
            root, file = self.entries.add(NONE), self.nodes.reference(node, di.UNIT_FILE)
            self._set(node, _PLACED, root)
            self._unit_numbers.put(root, 0, len(self.units))
            lines = LineTable(self.nodes, file, self.sections.image.machine.frame_basics[0])
            self.units.append(Unit(node, root, lines))
        return self.units[self._unit_numbers.get(self._note(node, _PLACED), 0)]

    def file_number(self, file: i64) -> i64:
        """Return a FILE's number in the present unit."""
        if self.nodes.kind(file) != di.FILE:
            return 1
        if self._note(file, _ABSTRACT) != self.root:
            lines = self.units[self._unit_numbers.get(self.root, 0)].lines
            self._set(file, _PLACED, lines.file_number(self.nodes, file))
            self._set(file, _ABSTRACT, self.root)
        return self._note(file, _PLACED)

    # Entries

    def entry(self, node: i64) -> i64:
        """Return a node's entry. NONE has none."""
        if node == NONE:
            return NONE
        if not _has_entry(self.nodes.kind(node)):
            raise di.malformed("a node refers to something that is no type or declaration")
        placed = self._note(node, _PLACED)
        return placed if placed != NONE else self._place(node, self.root)

    def is_placed(self, node: i64) -> bool:
        """Whether a node that can have an entry has one."""
        return self._note(node, _PLACED) != NONE

    def adopt(self, parent: i64, node: i64) -> i64:
        """Return a new entry for a node under a given one, for the caller to describe."""
        entry = self.entries.add(parent)
        if self._note(node, _PLACED) == NONE:
            self._set(node, _PLACED, entry)
        return entry

    def claim(self, parent: i64, node: i64) -> i64:
        """As `adopt`, for a function or a block, which may have been placed already as the scope of something."""
        placed = self._note(node, _PLACED)
        if self._note(node, _ABSTRACT) != _UNCLAIMED or self.entries.parent(placed) != parent:
            return self.adopt(parent, node)
        self._set(node, _ABSTRACT, NONE)
        return placed

    def home_of(self, subprogram: i64) -> i64:
        """Return the entry that the definition of a function belongs in, which is in its own unit."""
        nodes = self.nodes
        root, scope = (
            self.unit(nodes.reference(subprogram, di.SUBPROGRAM_UNIT)).root,
            nodes.reference(subprogram, di.SCOPE),
        )
        if nodes.reference(subprogram, di.SUBPROGRAM_DECLARATION) != NONE:
            return root
        home = self._place(scope, root)
        return home if self.entries.root(home) == root else root

    def abstract_if_any(self, node: i64) -> i64:
        """Return a node's entry in an abstract instance if it has one, or else NONE."""
        return max(self._note(node, _ABSTRACT), NONE)

    def abstract(self, node: i64) -> i64:
        """Return the entry of a function, or of a block, variable or label in it, in its abstract instance."""
        nodes, known = self.nodes, self._note(node, _ABSTRACT)
        if known >= 0:
            return known
        chain, start = self._chain, self._chain.size
        while self._note(node, _ABSTRACT) < 0 and nodes.kind(node) != di.SUBPROGRAM:
            if nodes.kind(node) != di.BLOCK_FILE:
                chain.push(node)
            node = self._outer_scope(node)
        parent = self._note(node, _ABSTRACT)
        if parent < 0:
            chain.push(node)
            parent = self.home_of(node)
        while chain.size > start:
            node = chain.pop()
            parent = self.claim(parent, node)
            self._set(node, _ABSTRACT, parent)
            self.pending.push_pair(parent, node)
        return parent

    def _outer_scope(self, node: i64) -> i64:
        scope = self.nodes.reference(node, di.SCOPE)
        while self.nodes.kind(scope) == di.BLOCK_FILE and self._chain.size <= self.nodes.end:
            scope = self._through_files(scope)
        if (
            self.nodes.kind(scope) not in (di.SUBPROGRAM, di.LEXICAL_BLOCK)
            or self._chain.size > self.nodes.end
        ):
            raise di.malformed("a variable is in no function")
        return scope

    def _through_files(self, scope: i64) -> i64:
        for _ in range(self.nodes.end):
            if self.nodes.kind(scope) != di.BLOCK_FILE:
                return scope
            scope = self.nodes.reference(scope, di.SCOPE)
        raise di.malformed("a scope is inside itself")

    def _place(self, node: i64, root: i64) -> i64:
        """Return the entry of a node, or of a unit if it is no more than a file. New ones go into a given unit."""
        nodes, chain, start = self.nodes, self._chain, self._chain.size
        parent: i64 = NONE
        while parent == NONE:
            node = self._through_files(node)
            if not _has_entry(nodes.kind(node)):
                parent = root
            elif (parent := self._placed_in(node, root)) == NONE:
                chain.push(node)
                if chain.size > 2 * nodes.end:
                    raise di.malformed("a scope is inside itself")
                if self._is_definition(node):
                    root = self.unit(nodes.reference(node, di.SUBPROGRAM_UNIT)).root
                    parent = root if nodes.reference(node, di.SUBPROGRAM_DECLARATION) != NONE else i64(NONE)
                node = di.scope_of(nodes, node)
        while chain.size > start:
            parent = self._add(parent, chain.pop())
        return parent

    def _placed_in(self, node: i64, root: i64) -> i64:
        placed = self._note(node, _PLACED)
        if placed == NONE or self.entries.root(placed) == root or self.nodes.kind(node) != di.NAMESPACE:
            return placed
        return self._namespaces.get(placed, root)

    def _add(self, parent: i64, node: i64) -> i64:
        first, entry = self._note(node, _PLACED), self.adopt(parent, node)
        if first != NONE:
            self._namespaces.put(first, self.entries.root(entry), entry)
        if self.nodes.kind(node) == di.LEXICAL_BLOCK or self._is_definition(node):
            self._set(node, _ABSTRACT, _UNCLAIMED)
            (self._unclaimed if node < self._module.end else self._own_unclaimed).push(node)
        else:
            self.pending.push_pair(entry, node)
        return entry

    def _is_definition(self, node: i64) -> bool:
        return self.nodes.kind(node) == di.SUBPROGRAM and di.is_definition(self.nodes, node)

    def _note(self, node: i64, field: i64) -> i64:
        return self._notes.items[_FIELDS * node + field]

    def _set(self, node: i64, field: i64, value: i64) -> None:
        self._notes.items[_FIELDS * node + field] = value

    # Attributes of the open entry, each from a field of a node

    def add_string(self, name: i64, node: i64, field: i64) -> None:
        """Add a string, unless it is empty."""
        string = self.nodes.reference(node, field)
        if string == NONE:
            return
        if self.nodes.kind(string) != metadata.STRING:
            raise di.malformed("a name is no string")
        if self._note(string, _PLACED) == NONE:
            text = self.nodes.text(string)
            if not len(text):
                return
            self._set(string, _PLACED, self.sections.add_string(text[1:] if text[0] == 1 else text))
        self.entries.string(name, self._note(string, _PLACED))

    def add_reference(self, name: i64, node: i64, field: i64) -> None:
        """Add a reference, unless it is absent."""
        self.entries.reference(name, self.entry(self.nodes.reference(node, field)))

    def add_source(self, node: i64, file_field: i64, line_field: i64) -> None:
        """Add where a node is declared, if it says."""
        if line := self.nodes.field(node, line_field):
            self.entries.unsigned(dw.AT_DECL_FILE, self.file_number(self.nodes.reference(node, file_field)))
            self.entries.unsigned(dw.AT_DECL_LINE, line)


def _has_entry(kind: i64) -> bool:
    if kind in (
        di.DERIVED_TYPE,
        di.COMPOSITE_TYPE,
        di.BASIC_TYPE,
        di.SUBROUTINE_TYPE,
        di.SUBPROGRAM,
        di.NAMESPACE,
    ):
        return True
    if kind in (
        di.LEXICAL_BLOCK,
        di.LOCAL_VARIABLE,
        di.GLOBAL_VARIABLE,
        di.IMPORT,
        di.MODULE,
        di.COMMON_BLOCK,
    ):
        return True
    return kind in (di.STRING_TYPE, di.SUBRANGE_TYPE, di.FIXED_POINT_TYPE)
