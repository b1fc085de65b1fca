"""Give a tail call its own return, where it reaches a shared one through a phi.

a:  x = tail call f;  jump r           a:  x = tail call f;  return x
r:  y = phi(x, ...);  return y   =>    r:  y = phi(...);     return y
"""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.function import Block, Function
from bitmill.ir.values import Value
from bitmill.support.tables import NO_IDS, NONE


def last_call(function: Function, block: Block) -> i64:
    """Return the call marked `tail` that a block ends with, or NONE."""
    position = len(block.instructions) - 2
    while position >= 0:
        value = function.values[block.instructions[position]]
        if value.op != op.LIFETIME_END:
            is_tail = value.op == op.CALL and value.flags & (op.TAIL | op.MUST_TAIL)
            return block.instructions[position] if is_tail else i64(NONE)
        position -= 1
    return NONE


def duplicate_returns(function: Function) -> None:
    """Rewrite the jumps. The phis keep inputs for edges that no longer exist."""
    returns: dict[int, dict[int, list[int]]] = {}
    for number in function.order:
        block = function.blocks[number]
        if len(block.successors) != 1 or len(function.blocks[block.successors[0]].successors):
            continue
        last = len(block.instructions) - 1
        call = last_call(function, block)
        if call == NONE or function.values[block.instructions[last]].op != op.JUMP:
            continue
        target = function.blocks[block.successors[0]]
        if not _only_returns(function, target):
            continue
        if block.successors[0] not in returns:
            returns[block.successors[0]] = _returned_by_predecessor(function, target)
        shared = function.values[target.instructions[len(target.instructions) - 1]]
        own = Value(op.RETURN, shared.type)
        own.args = vec[i64](returns[block.successors[0]].get(number, []))
        if len(own.args) == len(shared.args) and all(_comes_from(function, part, call) for part in own.args):
            block.instructions[last] = function.add(own)
            block.successors = NO_IDS


def _only_returns(function: Function, block: Block) -> bool:
    for identity in block.instructions:
        code = function.values[identity].op
        if code != op.PHI and code != op.LIFETIME_END:
            return code == op.RETURN
    return False


def _returned_by_predecessor(function: Function, block: Block) -> dict[int, list[int]]:
    returned: dict[int, list[int]] = {}
    parts = function.values[block.instructions[len(block.instructions) - 1]].args
    for position in range(len(parts)):
        if parts[position] not in block.instructions:
            return {}
        phi = function.values[parts[position]]
        for index in range(len(phi.args)):
            found = returned.setdefault(phi.numbers[index], [])
            if len(found) == position:
                found.append(phi.args[index])
    return returned


def _comes_from(function: Function, identity: i64, call: i64) -> bool:
    return identity == call or function.values[identity].op == op.RESULT
