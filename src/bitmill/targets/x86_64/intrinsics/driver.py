"""Carry out the row of an intrinsic: check the call, build its way, and apply AVX-512's masks and rounding modes.

avx512.mask.getexp.ps.512(x, old, mask, 8)  ->  select(mask, getexp(x) with exceptions suppressed, old)
"""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, VOID
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics.signatures import with_lanes
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features
from bitmill.targets.x86_64.intrinsics import (
    conversions,
    float_parts,
    floats,
    forms,
    integers,
    memory,
    packing,
    permutes,
    placed,
    table,
)
from bitmill.targets.x86_64.intrinsics.call import Call, as_mask, first_lanes, padded
from bitmill.targets.x86_64.intrinsics.rounding import CURRENT_MODE, Environment
from bitmill.targets.x86_64.intrinsics.table import Row

WAYS: Final[dict[bytes, Callable[[Editor, Call], i64]]] = {
    b"each": forms.each,
    b"swapped": forms.swapped,
    b"twice": forms.twice,
    b"shift": forms.shift,
    b"test": forms.test,
    b"order": forms.order,
    b"field": forms.field,
    b"placed": placed.build,
    b"carry": placed.carry,
    b"locked": placed.locked,
    b"locked_bit": placed.locked_bit,
    b"shift_lanes": integers.shift_lanes,
    b"logic": integers.logic,
    b"dot": integers.dot,
    b"multiply52": integers.multiply52,
    b"distances": integers.distances,
    b"narrow": integers.narrow,
    b"conflicts": integers.conflicts,
    b"intersect": integers.intersect,
    b"add_masks": integers.add_masks,
    b"test_masks": integers.test_masks,
    b"permute": permutes.permute,
    b"bit_fields": permutes.bit_fields,
    b"compress": packing.compress,
    b"expand": packing.expand,
    b"load": memory.load,
    b"masked_load": memory.masked_load,
    b"masked_store": memory.masked_store,
    b"narrow_store": memory.narrow_store,
    b"gather": memory.gather,
    b"scatter": memory.scatter,
    b"compare": floats.compare,
    b"classify": floats.classify,
    b"reciprocal": floats.reciprocal,
    b"range": floats.limit,
    b"round_scaled": floats.round_scaled,
    b"reduce": floats.reduce,
    b"dot_bfloat": floats.dot_bfloat,
    b"exponent": float_parts.exponent,
    b"mantissa": float_parts.mantissa,
    b"scale": float_parts.scale,
    b"fix_up": float_parts.fix_up,
    b"to_integer": conversions.to_integer,
    b"to_float": conversions.to_float,
    b"resize_float": conversions.resize_float,
    b"to_bfloat": conversions.to_bfloat,
}


def build(edit: Editor, name: bytes, source: Value) -> i64:
    """Build a call of the intrinsic with a full name, or return NONE."""
    row = table.find(b"rdtsc" if name == b"llvm.readcyclecounter" else name.removeprefix(b"llvm.x86."))
    if row is None:
        return NONE
    if not row.signature.accepts(edit, source):
        raise InvalidInputError(f"intrinsic {name.decode()} is declared or called with the wrong type")
    if not row.is_allowed(edit.function.features):
        wanted = row.features.decode().replace("+", " and ").replace("|", " or ")
        raise unsupported(f"intrinsic {name.decode()} in a function whose processor lacks {wanted}")
    call, roles = _sort_arguments(edit, row, source)
    result = _with_roles(edit, call, roles) if roles else WAYS[row.way](edit, call)
    if result == NONE:
        return NONE
    if source.type is VOID:
        return source.id
    if shapes.is_aggregate(source.type):
        return edit.bundle(source.type, edit.parts(result))
    return with_lanes(edit, result, source.type.element) if shapes.is_vector(source.type) else result


def _sort_arguments(edit: Editor, row: Row, source: Value) -> tuple[Call, dict[bytes, i64]]:
    has_vex = row.vex_opcode != NONE and edit.has_feature(features.AVX)
    call = Call(row, row.vex_opcode if has_vex else row.opcode)
    roles: dict[bytes, i64] = {}
    for position in range(len(source.args)):
        argument, parameter = source.args[position], row.signature.parameters[position]
        if shapes.is_vector(parameter.type):
            argument = with_lanes(edit, argument, parameter.type.element)
        if parameter.role:
            roles[parameter.role.removeprefix(b"+")] = argument
            if not parameter.role.startswith(b"+"):
                continue
        if parameter.is_constant:
            call.immediates.append(edit.value(argument).imm & 0xFF)
        else:
            call.operands.append(argument)
    return call, roles


def _with_roles(edit: Editor, call: Call, roles: dict[bytes, i64]) -> i64:
    mask, others = roles.get(b"if", NONE), roles.get(b"else", NONE)
    is_first_lane = b"upper" in roles or not shapes.is_vector(call.type)
    if is_first_lane:  # junk in the other lanes must raise no exception
        call.operands[:] = [_first_everywhere(edit, operand) for operand in call.operands]
    result = _rounded(edit, call, edit.value(roles[b"round"]).imm if b"round" in roles else i64(CURRENT_MODE))
    if mask != NONE and lanes.uniform(edit, mask) == -1:
        mask = NONE
    if result == NONE or not is_first_lane:
        return result if result == NONE else _masked(edit, call, result, mask, others)
    lane = lanes.get_or_scalar(edit, result, 0)
    if mask != NONE:
        otherwise = edit.constant(edit.type(lane), 0) if others == NONE else lanes.get(edit, others, 0)
        lane = edit.select(edit.resize(mask, I1), lane, otherwise)
    return lanes.put(edit, roles[b"upper"], 0, lane) if b"upper" in roles else edit.resize(lane, call.type)


def _first_everywhere(edit: Editor, operand: i64) -> i64:
    type = edit.type(operand)
    return edit.shuffle(operand, [0] * type.count) if shapes.is_vector(type) else operand


def _rounded(edit: Editor, call: Call, mode: i64) -> i64:
    if mode == CURRENT_MODE:
        return WAYS[call.row.way](edit, call)
    environment = Environment(edit, mode)
    call.operands[:] = [environment.take(operand) for operand in call.operands]
    return environment.leave(WAYS[call.row.way](edit, call))


def _masked(edit: Editor, call: Call, result: i64, mask: i64, others: i64) -> i64:
    """A result with more lanes than the operand ends in zeros, whatever the mask."""
    count = min(edit.type(result).count, edit.type(call.operands[0]).count)
    if mask != NONE:
        result, chosen = first_lanes(edit, result, count), as_mask(edit, mask, count)
        if lanes.is_mask(call.type):
            return edit.binary(op.AND, result, chosen)
        otherwise = (
            edit.constant(edit.type(result), 0) if others == NONE else first_lanes(edit, others, count)
        )
        result = edit.select(chosen, result, otherwise)
    return padded(edit, result, call.type.count)
