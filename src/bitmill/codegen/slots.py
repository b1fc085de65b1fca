"""Find where stack slots are live, and pack those that never are at once into the same bytes.

Runs after register allocation. Afterwards every slot has an offset, and every block knows whether it
needs the frame: that is wherever a slot is live, not only where one is touched. A slot's life is
taken as one stretch of the block order, which keeps packing linear.
"""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.machine import (
    INCOMING_SLOT,
    LIFETIME_END,
    LIFETIME_START,
    OBJECT_SLOT,
    SPILL_SLOT,
    MachineBlock,
    MachineFunction,
    Slot,
)
from bitmill.errors import unsupported
from bitmill.support.bits import align_up
from bitmill.support.tables import NO_IDS, NONE, descending, filled, group

STACK_ALIGNMENT: Final = 16
LARGEST_FRAME: Final = (1 << 31) - (1 << 20)

_BLOCK_SPAN: Final = 1 << 26  # positions for each block
_FOR_EVER: Final = 1 << 52
_SIZE_CLASSES: Final = 33


def start_of(block: MachineBlock) -> i64:
    """Return the position before a block's first instruction."""
    return block.rank * _BLOCK_SPAN


def end_of(block: MachineBlock) -> i64:
    """Return the position of a block's outgoing edges."""
    return start_of(block) + _BLOCK_SPAN - 1


def pack_slots(function: MachineFunction) -> None:
    """Set each slot's offset, `locals_size`, and each block's `needs_frame`."""
    if len(function.slots):
        _follow_objects(function, _find_touches(function))
        _assign_offsets(function)
    if function.moves_stack:  # tearing the frame down would free what was allocated
        _spread_frame(
            function, vec[i64]([number for number in function.order if function.blocks[number].pins_frame])
        )
    for number in function.order:
        block = function.blocks[number]
        if block.origin != NONE and function.blocks[block.origin].needs_frame:
            block.needs_frame = block.needs_frame or function.blocks[block.successors[0]].needs_frame
    if function.locals_size + function.outgoing_size > LARGEST_FRAME:
        raise unsupported("a stack frame of 2 GiB or more")


def _find_touches(function: MachineFunction) -> vec[i64]:
    """Cover every mention of a slot. Return (slot, block, opcode) for each mention of an object."""
    mentions = NO_IDS
    for number in function.order:
        block = function.blocks[number]
        is_edge = block.origin != NONE
        position = end_of(function.blocks[block.origin]) if is_edge else start_of(block)
        for instruction in block.instructions:
            if not is_edge:
                position += 1
            if instruction.slot == NONE:
                continue
            slot = function.slots[instruction.slot]
            if slot.kind == INCOMING_SLOT:
                continue
            slot.cover(position, position)
            if instruction.op != LIFETIME_END:
                block.needs_frame = True
            if slot.kind == OBJECT_SLOT:
                mentions = append(append(append(mentions, instruction.slot), number), instruction.op)
    return mentions


def _follow_objects(function: MachineFunction, mentions: vec[i64]) -> None:
    """An object lives from its start markers to its end markers, or without any, from its first mention on."""
    if len(mentions) == 0:
        return
    places = vec[i64]([3 * index for index in range(len(mentions) // 3)])
    by_slot = group(vec[i64]([mentions[place] for place in places]), places, len(function.slots))
    ends_in = filled(NONE, len(function.blocks))
    seen = filled(NONE, len(function.blocks))
    unmarked = NO_IDS
    for slot in range(len(function.slots)):
        starts = NO_IDS
        for entry in range(by_slot.first[slot], by_slot.first[slot + 1]):
            number, op = mentions[by_slot.items[entry] + 1], mentions[by_slot.items[entry] + 2]
            if op == LIFETIME_START:
                starts = append(starts, number)
                ends_in[number] = NONE
            elif op == LIFETIME_END:
                ends_in[number] = slot
        if len(starts):
            _follow_lifetime(function, slot, starts, ends_in, seen)
            continue
        for entry in range(by_slot.first[slot], by_slot.first[slot + 1]):
            function.slots[slot].cover(0, _FOR_EVER)
            unmarked = append(unmarked, mentions[by_slot.items[entry] + 1])
    _spread_frame(function, unmarked)


def _follow_lifetime(
    function: MachineFunction, slot: i64, work: vec[i64], ends_in: vec[i64], seen: vec[i64]
) -> None:
    covered = function.slots[slot]
    index: i64 = 0
    while index < len(work):
        block = function.blocks[work[index]]
        index += 1
        if ends_in[block.number] == slot:
            continue
        if block.origin == NONE:
            covered.cover(end_of(block), end_of(block))
        for number in block.successors:
            if seen[number] != slot:
                seen[number] = slot
                work = append(work, number)
                successor = function.blocks[number]
                if successor.origin == NONE:
                    covered.cover(start_of(successor), start_of(successor))
                if not _ends_at_once(successor, slot):
                    successor.needs_frame = True


def _ends_at_once(block: MachineBlock, slot: i64) -> bool:
    for instruction in block.instructions:
        if instruction.op != LIFETIME_END:
            break
        if instruction.slot == slot:
            return True
    return False


def _spread_frame(function: MachineFunction, work: vec[i64]) -> None:
    """Make some blocks, and all that they reach, need the frame."""
    seen = filled(0, len(function.blocks))
    index: i64 = 0
    while index < len(work):
        block = function.blocks[work[index]]
        index += 1
        if not seen[block.number]:
            seen[block.number] = 1
            block.needs_frame = True
            for number in block.successors:
                work = append(work, number)


def _assign_offsets(function: MachineFunction) -> None:
    """Lay out small cells first, within reach of short offsets; then any guarded ones; then the canary."""
    plain, guarded = NO_IDS, vec[i64]()
    for number in range(len(function.slots)):
        if function.slots[number].start == NONE or number == function.guard_slot:
            continue
        if function.slots[number].guard_rank:
            guarded = append(guarded, number)
        else:
            plain = append(plain, number)
    top = _pack(function, plain, 0)
    if function.guard_slot != NONE:
        guard = function.slots[function.guard_slot]
        for rank in range(1, 4):
            top = _pack(function, vec[i64]([n for n in guarded if function.slots[n].guard_rank == rank]), top)
        guard.offset = align_up(top, guard.align)
        top = guard.offset + guard.size
    function.locals_size = top


def _pack(function: MachineFunction, used: vec[i64], top: i64) -> i64:
    """Give some slots their offsets, from `top` upwards, and return the new top."""
    cells = _share(function, used)
    sizes = vec[float]([-float(cell.size) for cell in cells])
    for position in descending(sizes):
        cell = cells[position]
        cell.offset = align_up(top, cell.align)
        top = min(cell.offset + cell.size, LARGEST_FRAME + 1)
    for number in used:
        function.slots[number].offset = cells[function.slots[number].offset].offset
    return top


def _share(function: MachineFunction, used: vec[i64]) -> vec[Slot]:
    """Seat slots in cells of about their size, leaving each one's cell number in its `offset`."""
    slots = function.slots
    cells = vec[Slot]()
    next_free = NO_IDS
    first_free = filled(NONE, _SIZE_CLASSES)
    by_stop = descending(vec[float]([-float(slots[number].stop) for number in used]))
    ended: i64 = 0
    for position in descending(vec[float]([-float(slots[number].start) for number in used])):
        slot = slots[used[position]]
        while not function.returns_twice and slots[used[by_stop[ended]]].stop < slot.start:
            over = slots[used[by_stop[ended]]]
            ended += 1
            next_free[over.offset] = first_free[_size_class(over)]
            first_free[_size_class(over)] = over.offset
        slot.offset = first_free[_size_class(slot)]
        if slot.offset == NONE:
            slot.offset = len(cells)
            cells = append(cells, Slot(SPILL_SLOT, 0, 1))
            next_free = append(next_free, NONE)
        first_free[_size_class(slot)] = next_free[slot.offset]
        cell = cells[slot.offset]
        cell.size = max(cell.size, slot.size)
        cell.align = max(cell.align, slot.align)
    return cells


def _size_class(slot: Slot) -> i64:
    size_class: i64 = 0
    rest = (slot.size - 1) >> 3
    while rest > 0 and size_class < _SIZE_CLASSES - 1:
        rest >>= 1
        size_class += 1
    return size_class
