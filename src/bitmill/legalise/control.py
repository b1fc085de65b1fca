"""Control flow inside an expansion, and phis of any type."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Block
from bitmill.ir.types import VOID, Type
from bitmill.ir.values import Value
from bitmill.legalise import parts
from bitmill.legalise.editor import Editor

_USUALLY: Final = 1000  # the weight of the likely side of a branch, against 1


def new_phis(edit: Editor, type: Type) -> list[i64]:
    """Place a phi with no inputs for each legal part of a type."""
    return [edit.emit(Value(op.PHI, part)) for part in parts.legal_types(edit, type)]


def add_inputs(edit: Editor, phis: list[i64], inputs: list[i64], block: i64) -> None:
    """Give each phi its input from a block."""
    for index in range(len(phis)):
        phi = edit.value(phis[index])
        phi.args = append(phi.args, inputs[index])
        phi.numbers = append(phi.numbers, block)


def fall_through(edit: Editor) -> Value:
    """Go on in a new block, and return the JUMP to it."""
    jump = Value(op.JUMP, VOID)
    edit.emit(jump)
    head = edit.split_block()
    head.successors = vec[i64]([edit.block])
    return jump


def _branch(edit: Editor, condition: i64, rarely: bool) -> Block:
    edit.emit(Value(op.BRANCH, VOID, condition))
    head = edit.split_block()
    if rarely:
        head.weights = vec[i64]([1, _USUALLY])
    return head


@final
class Loop:
    """A loop that runs at least once. What is built between its creation and `repeat_if` is its body."""

    def __init__(self, edit: Editor, initial: list[i64]) -> None:
        inputs = [parts.flatten(edit, id) for id in initial]
        before = edit.block
        fall_through(edit)
        self._edit = edit
        self._header = edit.block
        self._phis = [new_phis(edit, edit.type(id)) for id in initial]
        self.variables: list[i64] = []
        for index in range(len(initial)):
            add_inputs(edit, self._phis[index], inputs[index], before)
            self.variables.append(parts.assemble(edit, edit.type(initial[index]), self._phis[index]))

    def repeat_if(self, condition: i64, updated: list[i64], rarely: bool = False) -> None:
        """End the body, and go round again with new values for the variables while a condition holds."""
        edit = self._edit
        for index in range(len(updated)):
            add_inputs(edit, self._phis[index], parts.flatten(edit, updated[index]), edit.block)
        latch = _branch(edit, condition, rarely)
        latch.successors = vec[i64]([self._header, edit.block])


@final
class Conditional:
    """Code that runs only if a condition holds: what is built between its creation and `end` or `merge`."""

    def __init__(self, edit: Editor, condition: i64, rarely: bool = False) -> None:
        self._edit = edit
        self._before = edit.block
        self._head = _branch(edit, condition, rarely)
        self._body = edit.block

    def end(self) -> None:
        """Rejoin the path that skipped the code."""
        fall_through(self._edit)
        self._head.successors = vec[i64]([self._body, self._edit.block])

    def merge(self, taken: i64, skipped: i64) -> i64:
        """Rejoin, with the value `taken` if the code ran, and the earlier value `skipped` if not."""
        edit = self._edit
        last = edit.block
        self.end()
        phis = new_phis(edit, edit.type(taken))
        add_inputs(edit, phis, parts.flatten(edit, skipped), self._before)
        add_inputs(edit, phis, parts.flatten(edit, taken), last)
        return parts.assemble(edit, edit.type(taken), phis)
