"""Legalise loads and stores of illegal types, and stack allocation."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import bitcasts, shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.integer import widths
from bitmill.legalise.numbers import as_unsigned, bit, is_power_of_two, log2
from bitmill.legalise.parts import part_types
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE

_MAX_FIXED_BYTES: Final = 1 << 40


def load(edit: Editor, type: Type, address: i64, flags: i64, alignment: i64) -> i64:
    """Read a value of an illegal type, touching only its own bytes."""
    pieces = part_types(edit, type)
    if shapes.is_aggregate(type):
        offsets = edit.leaves(type).offsets
        return edit.bundle(
            type, [edit.load(pieces[n], address, offsets[n], flags, alignment) for n in range(len(pieces))]
        )
    if not shapes.is_vector(type):
        return _load_integer(edit, type, address, flags)
    if not _has_whole_bytes(type):
        # The optimiser narrows the load of a mask to its first lane, whose byte then has other bits set.
        whole = edit.load(shapes.integer_type(8 * shapes.stored_bytes(type)), address, 0, flags)
        return edit.cast(op.BITCAST, edit.resize(whole, shapes.integer_type(type.bits)), type)
    is_ragged = lanes.in_registers(type) and lanes.is_wide(pieces[0]) and type.count % pieces[0].count != 0
    if is_ragged:
        pieces = [lanes.usual_register(type)] * lanes.register_count(type, lanes.usual_register(type))
    step = shapes.stored_bytes(pieces[0])
    loaded: list[i64] = []
    for index in range(len(pieces)):
        offset = index * step
        size = shapes.stored_bytes(type) - offset
        if size >= step:
            loaded.append(edit.load(pieces[0], address, offset, flags, alignment))
        else:
            start = _load_register_start(edit, edit.offset(address, offset), size, flags)
            loaded.append(edit.cast(op.BITCAST, start, pieces[0]))
    return lanes.from_narrow(edit, type, loaded) if is_ragged else edit.bundle(type, loaded)


def store(edit: Editor, id: i64, address: i64, flags: i64, alignment: i64) -> None:
    """Write a value of an illegal type, touching only its own bytes."""
    type = edit.type(id)
    pieces = edit.parts(id)
    if shapes.is_aggregate(type):
        offsets = edit.leaves(type).offsets
        for index in range(len(pieces)):
            if edit.value(pieces[index]).op != op.UNDEFINED or flags:
                edit.store(pieces[index], address, offsets[index], flags, alignment)
    elif not shapes.is_vector(type):
        _store_integer(edit, id, address, flags)
    elif not _has_whole_bytes(type):
        edit.store(edit.cast(op.BITCAST, id, shapes.integer_type(type.bits)), address, 0, flags)
    else:
        if lanes.in_registers(type) and type.count % edit.type(pieces[0]).count:
            pieces = lanes.narrow_registers(edit, id)
        step = shapes.stored_bytes(edit.type(pieces[0]))
        for index in range(len(pieces)):
            size = shapes.stored_bytes(type) - index * step
            if size >= step:
                edit.store(pieces[index], address, index * step, flags, alignment)
            else:
                _store_register_start(edit, pieces[index], edit.offset(address, index * step), size, flags)


def _has_whole_bytes(vector: Type) -> bool:
    return vector.element.bits % 8 == 0


def _chunks(size: i64) -> list[tuple[i64, Type]]:
    """Cover some bytes with legal integers, largest first. Return the offset and the type of each."""
    chunks: list[tuple[i64, Type]] = []
    offset: i64 = 0
    while offset < size:
        width = min(shapes.WORD_BYTES, bit(log2(size - offset)))
        chunks.append((offset, shapes.integer_type(8 * width)))
        offset += width
    return chunks


def _load_integer(edit: Editor, type: Type, address: i64, flags: i64) -> i64:
    size = shapes.stored_bytes(type)
    container = widths.container(type)
    words = [edit.load(chunk, address, offset, flags) for offset, chunk in _chunks(size)]
    whole = size // shapes.WORD_BYTES
    if len(words) > whole:
        top = bitcasts.concatenate(edit, words[whole:], types.I64 if whole else container)
        words = [*words[:whole], top]
    return widths.narrow(edit, edit.bundle(container, words), type, type.bits == 8 * size)


def _store_integer(edit: Editor, id: i64, address: i64, flags: i64) -> None:
    type = edit.type(id)
    held = edit.resize(id, widths.container(type)) if type.bits % 8 else widths.widen(edit, id)
    words = edit.parts(held)
    for offset, chunk in _chunks(shapes.stored_bytes(type)):
        shifted = edit.immediate(op.LSHR, words[offset // shapes.WORD_BYTES], offset % shapes.WORD_BYTES * 8)
        edit.store(edit.resize(shifted, chunk), address, offset, flags)


def _lane_register(chunk: Type, offset: i64) -> Type:
    """Return the register type in which a chunk is one lane. As a float, the first needs no transfer."""
    if offset == 0 and chunk.bits >= types.FLOAT.bits:
        return types.V4F32 if chunk is types.I32 else types.V2F64
    return shapes.register_type(chunk)


def _load_register_start(edit: Editor, address: i64, size: i64, flags: i64) -> i64:
    register = edit.undefined(types.V16I8)
    for offset, chunk in _chunks(size):
        type = _lane_register(chunk, offset)
        lane = edit.load(type.element, address, offset, flags)
        register = lanes.put(edit, edit.cast(op.BITCAST, register, type), offset // chunk.size, lane)
    return register


def _store_register_start(edit: Editor, register: i64, address: i64, size: i64, flags: i64) -> None:
    as_integers = edit.value(register).op == op.BITS or flags & op.NON_TEMPORAL != 0
    for offset, chunk in _chunks(size):
        type = shapes.register_type(chunk) if as_integers else _lane_register(chunk, offset)
        lane = lanes.get(edit, edit.cast(op.BITCAST, register, type), offset // chunk.size)
        edit.store(lane, address, offset, flags)


def allocate(edit: Editor, value: Value) -> i64:
    """Legalise an ALLOCA."""
    type = value.subject
    assert type is not None
    if not is_power_of_two(value.imm):
        value.imm = type.align
    count = edit.value(value.a)
    if edit.in_entry and count.op == op.INTEGER:
        size = as_unsigned(count.imm, count.type.bits) * int(type.size)
        if size < _MAX_FIXED_BYTES:
            value.a = NONE
            value.aux = size
            return edit.keep(value) if edit.block.number == 0 else edit.insert_slot(value)
    value.a = edit.immediate(op.MUL, edit.resize(value.a, types.I64), type.size)
    return edit.keep(value)


def mark_lifetime(edit: Editor, code: i64, arguments: vec[i64]) -> None:
    """Place a LIFETIME_START or LIFETIME_END. Until LLVM 22 a size comes before the address."""
    slot = arguments[len(arguments) - 1]
    target = edit.value(slot)
    if target.op == op.ALLOCA:
        if target.a != NONE:
            return
        size = edit.value(arguments[0]).imm if len(arguments) > 1 else i64(NONE)
        if size < 0 or size >= target.aux:
            edit.keep(edit.new(code, types.VOID, slot))
            return
    if code == op.LIFETIME_START and not target.is_constant() and target.op != op.PARAMETER:
        edit.lifetimes_mislead = True


def drop_lifetimes(edit: Editor) -> None:
    """Remove every marker, because one starts the life of memory that cannot be told."""
    function = edit.function
    for block in function.graph.blocks[: function.graph.block_count]:
        for value in function.instructions(block):
            if value.op == op.LIFETIME_START or value.op == op.LIFETIME_END:
                function.remove(value)
