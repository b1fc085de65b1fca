"""Legalise EXTRACT_VALUE and INSERT_VALUE, which only regroup the leaves of an aggregate and need no code.

A large aggregate is built by as many insertions as it has leaves, so no insertion may copy them all. Its PARTS
become a tree. An insertion copies only the path to the leaves that change, and shares the rest.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.values import Value
from bitmill.legalise import parts, shapes
from bitmill.legalise.editor import Editor
from bitmill.support.tables import table_of

_BRANCHES: Final = 16  # of a node, so that `shapes.MAX_PARTS` leaves take three levels


def extract_value(edit: Editor, value: Value) -> i64:
    """Legalise an EXTRACT_VALUE."""
    start, end = _member_range(edit, value)
    leaves = [_leaf(edit, edit.value(value.a), position) for position in range(start, end)]
    return edit.bundle(value.type, leaves) if shapes.is_aggregate(value.type) else leaves[0]


def insert_value(edit: Editor, value: Value) -> i64:
    """Legalise an INSERT_VALUE."""
    root = edit.value(value.a)
    while len(root.args) > _BRANCHES:
        _add_level(edit, root)
    return _replace(edit, root, _member_range(edit, value)[0], parts.leaves_of(edit, value.b))


def _leaf(edit: Editor, node: Value, position: i64) -> i64:
    while node.imm:
        node, position = edit.value(node.args[position // node.imm]), position % node.imm
    return node.args[position]


def _node(edit: Editor, model: Value, children: list[i64]) -> i64:
    node = edit.new(op.PARTS, model.type)
    node.imm = model.imm
    node.args = table_of(children)
    return node.id


def _add_level(edit: Editor, root: Value) -> None:
    """Put new nodes between a root and its children. It stands for the same leaves as before."""
    children = [child for child in root.args]
    root.args = table_of(
        [_node(edit, root, children[n : n + _BRANCHES]) for n in range(0, len(children), _BRANCHES)]
    )
    root.imm = max(root.imm, 1) * _BRANCHES


def _replace(edit: Editor, node: Value, start: i64, leaves: list[i64]) -> i64:
    """Return a copy of a node with other leaves from a position on."""
    children = [child for child in node.args]
    done: i64 = 0
    while done < len(leaves):
        if node.imm:
            index, offset = (start + done) // node.imm, (start + done) % node.imm
            share = leaves[done : done + node.imm - offset]
            children[index] = _replace(edit, edit.value(children[index]), offset, share)
            done += len(share)
        else:
            children[start + done] = leaves[done]
            done += 1
    return _node(edit, node, children)


def _member_range(edit: Editor, value: Value) -> tuple[i64, i64]:
    type = edit.type(value.a)
    leaves = edit.leaves(type)
    offset: i64 = 0
    for index in value.numbers:
        if type.kind == types.STRUCT_KIND:
            offset += type.offsets[index]
            type = type.members[index]
        else:
            type = type.element
            offset += index * type.size
    return leaves.position(offset), leaves.position(offset + type.size)
