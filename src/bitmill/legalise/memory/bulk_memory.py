"""Copy, fill and compare memory: in line when the size is a small constant, else through the C library.

A size that is no sum of a few moves ends with a move that overlaps the one before: 13 bytes are 0-7 and 5-12.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.module import PRIVATE
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.control import Conditional, Loop
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import shuffles
from bitmill.support.tables import NONE

MAX_COPY_BYTES: Final = 128
MAX_FILL_BYTES: Final = 256
MAX_EQUALITY_BYTES: Final = 32
MAX_ORDER_BYTES: Final = 16
_VOLATILE_ARGUMENT: Final = 3
_MOVES_AT_ONCE: Final = 2  # loaded before any is stored
_EACH_BYTE: Final = 0x0101_0101_0101_0101


def _next_move(done: i64, size: i64, widest: i64, flags: i64) -> tuple[i64, i64]:
    """Return the offset and the width of the move that goes on from `done` of `size` bytes."""
    rest, width = size - done, widest
    while width > rest:
        width >>= 1
    if done and width < rest < widest and not flags & op.VOLATILE:
        return size - 2 * width, 2 * width
    return done, width


def _moved_type(width: i64) -> Type:
    return types.V16I8 if width == shapes.REGISTER_BYTES else shapes.integer_type(8 * width)


def _moves(size: i64, widest: i64, flags: i64) -> list[tuple[i64, Type]]:
    """Return the offset and the type of each move that covers `size` bytes."""
    moves: list[tuple[i64, Type]] = []
    done: i64 = 0
    while done < size:
        offset, width = _next_move(done, size, widest, flags)
        moves.append((offset, _moved_type(width)))
        done = offset + width
    return moves


def _widest_move(edit: Editor) -> i64:
    return i64(shapes.WORD_BYTES) if edit.avoids_vectors() else i64(shapes.REGISTER_BYTES)


def _small_size(edit: Editor, call: Value, limit: i64) -> i64:
    size = edit.value(call.args[2])
    return size.imm if size.op == op.INTEGER and 0 <= size.imm <= limit else i64(NONE)


def _flags(edit: Editor, call: Value) -> i64:
    return 0 if edit.is_integer(call.args[_VOLATILE_ARGUMENT], 0) else op.VOLATILE


def _read(edit: Editor, type: Type, address: i64, offset: i64, flags: i64) -> i64:
    """Load from memory, or if that is a private string, take the bytes now."""
    source = edit.value(address)
    if source.op == op.SYMBOL and not flags and type is not types.V16I8:
        symbol = edit.module.globals[source.aux]
        content = symbol.initializer
        start = source.imm + offset
        if symbol.constant and symbol.linkage == PRIVATE and content is not None and content.op == op.BITS:
            data = content.data[start : start + type.size] if 0 <= source.imm < len(content.data) else b""
            if len(data) == type.size:
                return edit.constant(type, int.from_bytes(data, "little"))
    return edit.load(type, address, offset, flags)


def copy_bytes(edit: Editor, target: i64, source: i64, size: i64, flags: i64, may_overlap: bool) -> None:
    """Copy a fixed number of bytes in line."""
    loaded, widest = edit.loaded, _widest_move(edit)
    done: i64 = 0
    while done < size:
        loaded.clear()
        while done < size and (may_overlap or loaded.size < 2 * _MOVES_AT_ONCE):
            offset, width = _next_move(done, size, widest, flags)
            loaded.push_pair(_read(edit, _moved_type(width), source, offset, flags), offset)
            done = offset + width
        for index in range(0, loaded.size, 2):
            edit.store(loaded[index], target, loaded[index + 1], flags)


def copy(edit: Editor, call: Value, may_overlap: bool, may_call: bool) -> None:
    """Legalise `llvm.memcpy` or `llvm.memmove`."""
    target = call.args[0]
    source = call.args[1]
    size = _small_size(edit, call, MAX_COPY_BYTES)
    if size != NONE:
        copy_bytes(edit, target, source, size, _flags(edit, call), may_overlap)
    elif may_call:
        _call_library(edit, b"memmove" if may_overlap else b"memcpy", call, source)
    else:
        _byte_loop(edit, call, True)


def fill(edit: Editor, call: Value, may_call: bool) -> None:
    """Legalise `llvm.memset`."""
    byte = call.args[1]
    if edit.value(byte).op == op.UNDEFINED and not _flags(edit, call):
        return
    size = _small_size(edit, call, MAX_FILL_BYTES)
    if size == NONE:
        if may_call:
            _call_library(edit, b"memset", call, edit.resize(byte, types.I32))
        else:
            _byte_loop(edit, call, False)
        return
    flags = _flags(edit, call)
    if edit.is_integer(byte, 0):
        word = edit.constant(types.I64, 0)
    else:
        word = edit.immediate(op.MUL, edit.resize(byte, types.I64), _EACH_BYTE)
    register: i64 = NONE
    for offset, type in _moves(size, _widest_move(edit), flags):
        if type is types.V16I8 and register == NONE:
            register = shuffles.splat(edit, types.V2I64, word)
        edit.store(register if type is types.V16I8 else edit.resize(word, type), call.args[0], offset, flags)


def _call_library(edit: Editor, name: bytes, call: Value, second: i64) -> None:
    arguments = [call.args[0], second, edit.resize(call.args[2], types.I64)]
    edit.call(name, types.VOID, arguments, call.flags & op.TAIL)


def _byte_loop(edit: Editor, call: Value, copies: bool) -> None:
    size = edit.resize(call.args[2], types.I64)
    flags = _flags(edit, call)
    any_bytes = Conditional(edit, edit.test(op.NE, size, 0))
    loop = Loop(edit, [edit.constant(types.I64, 0)])
    offset = loop.variables[0]
    byte = (
        edit.load(types.I8, edit.binary(op.ADD, call.args[1], offset), 0, flags) if copies else call.args[1]
    )
    edit.store(byte, edit.binary(op.ADD, call.args[0], offset), 0, flags)
    offset = edit.immediate(op.ADD, offset, 1)
    loop.repeat_if(edit.compare(op.NE, offset, size), [offset])
    any_bytes.end()


def compare(edit: Editor, call: Value, ordered: bool) -> i64:
    """Expand a call of `memcmp`, or of `bcmp` if not `ordered`. Return NONE if it should stay."""
    size = _small_size(edit, call, MAX_ORDER_BYTES if ordered else MAX_EQUALITY_BYTES)
    if size == NONE or size == 0:
        return NONE
    moves = _moves(size, shapes.WORD_BYTES, 0)
    word = types.I64 if size >= shapes.WORD_BYTES else types.I32
    lefts = [_read(edit, type, call.args[0], offset, 0) for offset, type in moves]
    rights = [_read(edit, type, call.args[1], offset, 0) for offset, type in moves]
    if ordered:
        return _order(edit, lefts, rights, word)
    if len(moves) == 1:
        return edit.resize(edit.compare(op.NE, lefts[0], rights[0]), types.I32)
    difference = edit.constant(word, 0)
    for index in range(len(moves)):
        unequal = edit.resize(edit.binary(op.XOR, lefts[index], rights[index]), word)
        difference = edit.binary(op.OR, difference, unequal)
    return edit.resize(edit.test(op.NE, difference, 0), types.I32)


def _order(edit: Editor, lefts: list[i64], rights: list[i64], word: Type) -> i64:
    """Compare the first pair that differs, as big-endian numbers."""
    left = edit.resize(lefts[-1], word)
    right = edit.resize(rights[-1], word)
    if len(lefts) == 1 and edit.type(lefts[0]) is types.I8:
        return edit.binary(op.SUB, left, right)
    for index in range(len(lefts) - 2, -1, -1):
        differs = edit.compare(op.NE, lefts[index], rights[index])
        left = edit.select(differs, edit.resize(lefts[index], word), left)
        right = edit.select(differs, edit.resize(rights[index], word), right)
    order = edit.binary(op.UNSIGNED_ORDER, edit.unary(op.BYTE_SWAP, left), edit.unary(op.BYTE_SWAP, right))
    return edit.resize(order, types.I32)
