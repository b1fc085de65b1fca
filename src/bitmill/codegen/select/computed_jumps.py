"""Make each block the target of at most one `indirectbr`, so that all edges can be split.

Computed jumps with the same targets become plain jumps to one new block, which has a phi for the
address and one for each phi of the targets. Once registers are allocated, `simplify` copies it back.
"""

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.function import Block, Function
from bitmill.ir.types import PTR, VOID
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS


def merge_computed_jumps(function: Function) -> None:
    """Rewrite a legal function."""
    groups: dict[frozenset[int], list[int]] = {}
    for number in function.order:
        block = function.blocks[number]
        if _terminator(function, block).op == op.INDIRECT_BRANCH:
            groups.setdefault(frozenset([int(target) for target in block.successors]), []).append(number)
    if not groups:
        return
    if sum([len(targets) for targets in groups]) > len({target for targets in groups for target in targets}):
        raise unsupported("a computed goto (indirectbr) that shares only some of its targets with another")
    for targets, sources in groups.items():
        if len(sources) > 1 and targets:
            _merge(function, sources, sorted(targets))


def _terminator(function: Function, block: Block) -> Value:
    return function.values[block.instructions[len(block.instructions) - 1]]


def _merge(function: Function, sources: list[int], targets: list[int]) -> None:
    number = len(function.blocks)
    dispatch = Block()
    dispatch.successors = vec[i64](targets)
    function.blocks = append(function.blocks, dispatch)
    function.order = append(function.order, number)
    is_source = set(sources)
    for target in targets:
        for identity in function.blocks[target].instructions:
            if function.values[identity].op != op.PHI:
                break
            _reroute(function, function.values[identity], is_source, dispatch, number)
    address = Value(op.PHI, PTR)
    for source in sources:
        block = function.blocks[source]
        address.args = append(address.args, _terminator(function, block).a)
        address.numbers = append(address.numbers, source)
        block.instructions[len(block.instructions) - 1] = function.add(Value(op.JUMP, VOID))
        block.successors = vec[i64]([number])
        block.weights = NO_IDS
    identity = function.add(address)
    dispatch.instructions = append(dispatch.instructions, identity)
    dispatch.instructions = append(
        dispatch.instructions, function.add(Value(op.INDIRECT_BRANCH, VOID, identity))
    )


def _reroute(function: Function, phi: Value, sources: set[int], dispatch: Block, number: i64) -> None:
    early = Value(op.PHI, phi.type)
    inputs, blocks = phi.args, phi.numbers
    phi.args, phi.numbers = vec[i64]([function.add(early)]), vec[i64]([number])
    dispatch.instructions = append(dispatch.instructions, phi.args[0])
    for index in range(len(inputs)):
        receiver = early if blocks[index] in sources else phi
        receiver.args = append(receiver.args, inputs[index])
        receiver.numbers = append(receiver.numbers, blocks[index])
