"""Interleave three or more vectors, as the vectoriser does before it stores an array of structures.

Taken a register at a time, each would need a shuffle of every member. Together, an even number of members are zipped
two by two. With an odd number, the lanes of one member all go to different places, so it is permuted just once and the
results are blends. Wide registers are interleaved within their halves, which are then put in order.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import (
    I8,
    I32,
    Type,
)
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import is_power_of_two
from bitmill.legalise.vector import lanes, shuffles
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise import avx_shuffles, sse_shuffles
from bitmill.targets.x86_64.legalise.instructions import instruction
from bitmill.targets.x86_64.sse import QUAD

_MOST_MEMBERS: Final = 8


def build(edit: Editor, value: Value) -> i64:
    """Build a SHUFFLE if it is such an interleaving, or return NONE."""
    type, mask = value.type, [lane for lane in value.numbers]
    if not lanes.in_registers(type) or lanes.is_mask(type) or len(mask) <= QUAD or mask[1] < 2:
        return NONE
    count = mask[1]
    factor = len(mask) // count
    if not 2 < factor <= _MOST_MEMBERS or mask != [
        lane % factor * count + lane // factor for lane in range(factor * count)
    ]:
        return NONE
    member = shapes.vector_type(type.element, count)
    if not is_power_of_two(count) or not _is_suitable(edit, factor, lanes.register_for(edit, member)):
        return NONE
    members = [edit.parts(shuffles.run_of(edit, value, number * count, count)) for number in range(factor)]
    register, results = edit.type(members[0][0]), []
    for position in range(len(members[0])):
        mixed = _within_halves(edit, [registers[position] for registers in members])
        results += avx_shuffles.halves_in_order(edit, mixed) if lanes.is_wide(register) else mixed
    results = [
        edit.cast(op.BITCAST, one, register) for one in results[: lanes.register_count(type, register)]
    ]
    return edit.bundle(type, results) if lanes.is_wide(register) else lanes.from_narrow(edit, type, results)


def _is_suitable(edit: Editor, factor: i64, register: Type) -> bool:
    if lanes.is_wide(register) and register.element.bits < I32.bits and not edit.has_feature(features.AVX2):
        return False
    return is_power_of_two(factor) or edit.has_feature(
        features.AVX2 if register.element is I8 else features.SSE4_1
    )


def _within_halves(edit: Editor, members: list[i64]) -> list[i64]:
    """Return as many registers as there are members, which are all of one type."""
    factor: i64 = len(members)
    type = edit.type(members[0])
    count = shapes.register_type(type.element).count
    if factor == 1:
        return members
    if factor % 2 == 0:
        even, odd = _within_halves(edit, members[0::2]), _within_halves(edit, members[1::2])
        return [
            instruction(edit, sse.unpack(count, upper), type, even[n], odd[n])
            for n in range(len(even))
            for upper in (False, True)
        ]
    placed: list[i64] = []
    for number in range(factor):
        destinations = [(lane * factor + number) % count for lane in range(count)]
        placed.append(
            sse_shuffles.build(
                edit, members[number], NONE, [i64(destinations.index(lane)) for lane in range(count)]
            )
        )
    blends = [
        avx_shuffles.blend_all(
            edit, placed, [(n * count + lane % count) % factor for lane in range(type.count)]
        )
        for n in range(factor)
    ]
    return [edit.cast(op.BITCAST, one, type) for one in blends]
