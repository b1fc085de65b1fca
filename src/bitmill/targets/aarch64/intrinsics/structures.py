"""The forms that load and store several registers.

consecutive   whole registers, one after another: plain accesses, which need no particular registers
structures    one lane of each register in turn; or with `r`, one structure for all lanes
structure     one structure, in a given lane
"""

from mypy_extensions import i64

from bitmill.ir.types import VOID, Type
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64.intrinsics.forms import constant_below
from bitmill.targets.aarch64.intrinsics.signatures import Row


def build(edit: Editor, row: Row, shape: Type, call: Value) -> i64:
    """Build a call, or return NONE if it names no lane."""
    address = call.args[len(call.args) - 1]
    members = [call.args[n] for n in range(len(call.args)) if row.arguments[n].type == "T"]
    if row.form == "structure":
        lane = constant_below(edit, call.args[len(members)], shape.count)
        if lane == NONE:
            return NONE
        word = neon.single_structure(row.word, shape.element.size, lane)
    else:
        word = neon.structures(row.word, shape)
    if row.form == "consecutive" or shape.count == 1:
        return _one_by_one(edit, shape, call, address, members, len(row.results))
    registers = [edit.parts(member)[0] for member in members]
    loaded = edit.native_access(
        word, neon.LIST, address, registers, [lanes.usual_register(shape)] * len(row.results)
    )
    return edit.bundle(call.type, [edit.bundle(shape, [one]) for one in loaded]) if loaded else call.id


def _one_by_one(edit: Editor, shape: Type, call: Value, address: i64, members: list[i64], count: i64) -> i64:
    if call.type is not VOID:
        return edit.bundle(call.type, [edit.load(shape, address, n * shape.size) for n in range(count)])
    for position in range(len(members)):
        edit.store(members[position], address, position * shape.size)
    return call.id
