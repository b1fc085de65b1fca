"""Find the loads and stores of interleaved members that the vectoriser writes as one wide access and shuffles.

    w = load <12 x i32>, p                      =>    ld3 {x, y, z}, [p]
    x = shuffle w, <0, 3, 6, 9>; y = ...

    w = shuffle x, y, <0, 4, 1, 5, 2, 6, 3, 7>  =>    st2 {x, y}, [p]
    store w, p

The wide load and the shuffles are legalised as usual, and remembered as the origins of their results. Where a
structure access takes over, nothing uses their instructions, so those are never selected.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.memory import accesses
from bitmill.legalise.vector import lanes, shuffle_masks, shuffles
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon

_STORES: Final = {2: neon.ST2, 3: neon.ST3, 4: neon.ST4}  # by the number of members
_SPECIAL: Final = op.VOLATILE | op.NON_TEMPORAL
_FARTHEST_LOAD: Final = 256  # instructions before its first shuffle


def load(edit: Editor, access: Value) -> i64:
    """Legalise a LOAD of several registers."""
    result = accesses.load(edit, access.type, access.a, access.flags, access.imm)
    if not access.flags & _SPECIAL:
        edit.memo.origins[result] = access
    return result


def shuffle(edit: Editor, value: Value) -> i64:
    """Legalise a SHUFFLE."""
    members = _loaded_members(edit, value)
    if members != NONE:
        return members
    return shuffles.shuffle_with_origin(edit, value)


def store(edit: Editor, access: Value) -> i64:
    """Build a STORE of several registers if it interleaves them, or return NONE."""
    mixture = edit.origin(access.b, op.SHUFFLE)
    if mixture is None or access.flags & _SPECIAL:
        return NONE
    mask = [lane for lane in mixture.numbers]
    for factor, word in _STORES.items():
        type = shapes.vector_type(mixture.type.element, len(mask) // factor)
        if len(mask) % factor or not _suits(type):
            continue
        starts = [shuffle_masks.start_of(mask[member::factor], 1) for member in range(factor)]
        if NONE not in starts and max(starts) + type.count <= 2 * edit.type(mixture.a).count:
            members = [edit.parts(shuffles.run_of(edit, mixture, start, type.count)) for start in starts]
            for n in range(len(members[0])):
                address = edit.offset(access.a, n * factor * shapes.REGISTER_BYTES)
                registers = [member[n] for member in members]
                edit.native_access(neon.structures(word, type), neon.LIST, address, registers, [])
            return access.id
    return NONE


def _suits(member: Type) -> bool:
    """Whether a vector is half a register, or whole ones."""
    is_whole = member.bits == shapes.WORD_BITS or member.bits % shapes.REGISTER_BITS == 0
    return is_whole and lanes.in_registers(member) and member.element.bits >= I8.bits


def _loaded_members(edit: Editor, value: Value) -> i64:
    """Return what a shuffle takes from a structure load, or NONE. It may take several members, one after another."""
    whole, access = edit.type(value.a), edit.origin(value.a, op.LOAD)
    if access is None or whole.bits <= shapes.REGISTER_BITS:
        return NONE
    mask = [lane for lane in value.numbers]
    for factor in _STORES:
        type = shapes.vector_type(whole.element, whole.count // factor)
        if whole.count % factor or not _suits(type) or len(mask) % type.count:
            continue
        pieces = [mask[n * type.count : (n + 1) * type.count] for n in range(len(mask) // type.count)]
        if all(max(piece) == NONE or 0 <= shuffle_masks.start_of(piece, factor) < factor for piece in pieces):
            loaded = _loaded_once(edit, value.a, access.a, type, factor)
            return _joined(edit, value.type, type, loaded, pieces, factor) if loaded else i64(NONE)
    return NONE


def _joined(
    edit: Editor, type: Type, member: Type, loaded: list[list[i64]], pieces: list[list[i64]], factor: i64
) -> i64:
    register = lanes.usual_register(type)
    result = edit.bundle(type, [edit.undefined(register)] * lanes.register_count(type, register))
    for position in range(len(pieces)):
        if max(pieces[position]) != NONE:
            which = shuffle_masks.start_of(pieces[position], factor)
            one = edit.bundle(member, [registers[which] for registers in loaded])
            result = one if len(pieces) == 1 else shuffles.replace(edit, result, position * member.count, one)
    return result


def _loaded_once(edit: Editor, whole: i64, address: i64, member: Type, factor: i64) -> list[list[i64]]:
    """Return the results of each structure load that stands for a wide one, or nothing if it is too late for those."""
    known = edit.memo.structures.get((whole, factor))
    if known is not None and known[0] == edit.block.number:
        return known[1]
    if not _is_unchanged_since(edit, edit.parts(whole)[0]):
        return []
    loaded = _load(edit, address, member, factor)
    edit.memo.structures[whole, factor] = (edit.block.number, loaded)
    return loaded


def _load(edit: Editor, address: i64, member: Type, factor: i64) -> list[list[i64]]:
    register, word = lanes.usual_register(member), neon.structures(_STORES[factor] | neon.LOADS, member)
    return [
        edit.native_access(
            word, neon.LIST, edit.offset(address, n * factor * shapes.REGISTER_BYTES), [], [register] * factor
        )
        for n in range(lanes.register_count(member, register))
    ]


def _is_unchanged_since(edit: Editor, load: i64) -> bool:
    """Whether a load is in this block, and nothing after it can have written to memory."""
    id = edit.block.last
    for _ in range(_FARTHEST_LOAD):
        if id == load or id == NONE:
            return id == load
        value = edit.value(id)
        only_loads = value.op == op.TARGET_EFFECT and value.imm == neon.LIST and value.aux & neon.LOADS != 0
        if value.has_effect() and not only_loads:
            return False
        id = value.previous
    return False
