"""Control flow inside an expansion, and phis of any type."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.graph import UNKNOWN_WEIGHT, Block, Edge
from bitmill.ir.types import VOID, Type
from bitmill.legalise import parts
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE, filled

# The weights of the two sides of a branch that is rarely taken.
_RARELY: Final = 2.0
_USUALLY: Final = 1001.0


def new_phis(edit: Editor, type: Type) -> list[i64]:
    """Place a phi with no inputs for each legal part of a type."""
    phis = [edit.new(op.PHI, part) for part in parts.legal_types(edit, type)]
    for phi in phis:
        phi.args = filled(NONE, edit.block.port_count)
    return [edit.keep(phi) for phi in phis]


def set_inputs(edit: Editor, phis: list[i64], inputs: list[i64], edge: Edge) -> None:
    """Give each phi its input from an edge."""
    for index in range(len(phis)):
        edit.function.set_input(edit.value(phis[index]), edge.port, inputs[index])


def fall_through(edit: Editor) -> Edge:
    """Jump to a new block and go on there."""
    edit.keep(edit.new(op.JUMP, VOID))
    head = edit.split_block()
    return edit.function.graph.link(head, edit.block)


def _branch(edit: Editor, condition: i64, rarely: bool) -> Block:
    edit.keep(edit.new(op.BRANCH, VOID, condition))
    head = edit.split_block()
    head.is_profiled = rarely
    return head


def _link(edit: Editor, source: Block, target: Block, weight: float) -> Edge:
    return edit.function.graph.link(source, target, NONE, weight if source.is_profiled else UNKNOWN_WEIGHT)


@final
class Loop:
    """A loop that runs at least once. What is built between its creation and `repeat_if` is its body."""

    def __init__(self, edit: Editor, initial: list[i64]) -> None:
        inputs = [parts.flatten(edit, id) for id in initial]
        entrance = fall_through(edit)
        self._edit = edit
        self._header = edit.block
        self._phis = [new_phis(edit, edit.type(id)) for id in initial]
        self.variables: list[i64] = []
        for index in range(len(initial)):
            set_inputs(edit, self._phis[index], inputs[index], entrance)
            self.variables.append(parts.assemble(edit, edit.type(initial[index]), self._phis[index]))

    def repeat_if(self, condition: i64, updated: list[i64], rarely: bool = False) -> None:
        """End the body, and go round again with new values for the variables while a condition holds."""
        edit = self._edit
        inputs = [parts.flatten(edit, id) for id in updated]
        latch = _branch(edit, condition, rarely)
        back = _link(edit, latch, self._header, _RARELY)
        _link(edit, latch, edit.block, _USUALLY)
        for index in range(len(updated)):
            set_inputs(edit, self._phis[index], inputs[index], back)


@final
class Conditional:
    """Code that runs only if a condition holds: what is built between its creation and `end` or `merge`."""

    def __init__(self, edit: Editor, condition: i64, rarely: bool = False) -> None:
        self._edit = edit
        self._head = _branch(edit, condition, rarely)
        _link(edit, self._head, edit.block, _RARELY)

    def end(self) -> Edge:
        """Rejoin the path that skipped the code, and return the edge from the code."""
        edge = fall_through(self._edit)
        edge.target.dominator = self._head.number
        _link(self._edit, self._head, edge.target, _USUALLY)
        return edge

    def merge(self, taken: i64, skipped: i64) -> i64:
        """Rejoin, with the value `taken` if the code ran, and the earlier value `skipped` if not."""
        edit = self._edit
        edge = self.end()
        phis = new_phis(edit, edit.type(taken))
        set_inputs(edit, phis, parts.flatten(edit, skipped), self._head.last_edge)
        set_inputs(edit, phis, parts.flatten(edit, taken), edge)
        return parts.assemble(edit, edit.type(taken), phis)
