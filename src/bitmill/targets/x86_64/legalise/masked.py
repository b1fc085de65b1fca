"""Load and store only some lanes, of 32 or 64 bits, with AVX; and gather them with AVX2.

The instructions read just the sign of each lane of a mask.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import (
    I32,
    I64,
    V4I32,
    V4I64,
    V8I32,
    VOID,
    Type,
)
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes, masks, shuffles
from bitmill.support.tables import NO_IDS, NONE, table_of
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64.legalise.sse_comparisons import signs_of

# By the sizes of an index and of a lane.
_GATHERS: Final = {
    (4, 4): sse.VGATHERDPS,
    (4, 8): sse.VGATHERDPD,
    (8, 4): sse.VGATHERQPS,
    (8, 8): sse.VGATHERQPD,
}
_LARGEST_SCALE: Final = 8


def load(edit: Editor, address: i64, mask: i64, type: Type) -> i64:
    """Load one register. The lanes that are off become zero."""
    value = edit.new(op.TARGET_OPERATION, type, address, mask)
    value.aux = sse.VMASKMOVPS_LOAD if type.element.bits == I32.bits else sse.VMASKMOVPD_LOAD
    return edit.keep(value)


def store(edit: Editor, address: i64, mask: i64, register: i64) -> i64:
    """Store one register."""
    value = edit.new(op.TARGET_EFFECT, VOID, address, mask, register)
    value.results = NO_IDS
    value.aux = sse.VMASKMOVPS_STORE if edit.type(register).element.bits == I32.bits else sse.VMASKMOVPD_STORE
    return edit.keep(value)


def gather(edit: Editor, type: Type, base: i64, indices: i64, scale: i64, mask: i64, others: i64) -> i64:
    """Load one register from a base plus one register of signed indices, times 1, 2, 4 or 8."""
    if lanes.uniform(edit, mask) == -1 or edit.value(others).op == op.UNDEFINED:
        others = edit.constant(type, 0)  # so as to wait for no other register
    value = edit.new(op.TARGET_OPERATION, type, base, mask)
    value.aux, value.imm = _GATHERS[edit.type(indices).element.size, type.element.size], scale
    value.args = table_of([indices, others])
    return edit.keep(value)


def _is_suitable(edit: Editor, type: Type, feature: i64) -> bool:
    """A mask's junk lanes would reach memory too."""
    if not edit.has_feature(feature) or not lanes.in_registers(type) or type.element.bits < I32.bits:
        return False
    return type.count % lanes.register_for(edit, type).count == 0


def _signs(edit: Editor, mask: i64, register: Type) -> list[i64]:
    return [signs_of(edit, one) for one in masks.registers(edit, mask, shapes.as_integers(register))]


def load_vector(edit: Editor, address: i64, mask: i64, others: i64) -> i64:
    """Build `llvm.masked.load`, or return NONE."""
    type = edit.type(others)
    if not _is_suitable(edit, type, features.AVX):
        return NONE
    register = lanes.register_for(edit, type)
    signs = _signs(edit, mask, register)
    loaded = edit.bundle(
        type,
        [load(edit, edit.offset(address, n * register.size), signs[n], register) for n in range(len(signs))],
    )
    is_zero = all(
        edit.value(one).op == op.UNDEFINED or lanes.pattern_of(edit, one) == 0 for one in edit.parts(others)
    )
    return loaded if is_zero else edit.select(mask, loaded, others)


def store_vector(edit: Editor, address: i64, mask: i64, vector: i64) -> bool:
    """Build `llvm.masked.store`, and tell whether that could be done."""
    if not _is_suitable(edit, edit.type(vector), features.AVX):
        return False
    registers, register = edit.parts(vector), lanes.register_of(edit, vector)
    for number, signs in enumerate(_signs(edit, mask, register)):
        store(edit, edit.offset(address, number * register.size), signs, registers[number])
    return True


def gather_vector(edit: Editor, addresses: i64, mask: i64, others: i64) -> i64:
    """Build `llvm.masked.gather`, or return NONE."""
    type = edit.type(others)
    if not _is_suitable(edit, type, features.AVX2) or type.count % V4I64.count:
        return NONE
    base, indices, scale = _indexed(edit, addresses)
    is_narrow = (
        edit.type(indices).element is I32 and type.element.bits == I32.bits and type.count > V4I32.count
    )
    count = V8I32.count if is_narrow else V4I64.count
    register = lanes.register_for(edit, shapes.vector_type(type.element, count))
    results: list[i64] = []
    for start in range(0, type.count, count):
        index, chosen, old = [shuffles.take(edit, vector, start, count) for vector in (indices, mask, others)]
        signs = _signs(edit, chosen, register)[0]
        results.append(gather(edit, register, base, edit.parts(index)[0], scale, signs, edit.parts(old)[0]))
    return edit.bundle(type, results) if lanes.is_wide(register) else lanes.from_narrow(edit, type, results)


def _indexed(edit: Editor, addresses: i64) -> tuple[i64, i64, i64]:
    """Return a base, a vector of I32 or I64, and a scale that together give some addresses."""
    count = edit.type(addresses).count
    if addresses not in edit.memo.indexed:
        return edit.constant(I64, 0), edit.bits_of(addresses), 1
    base, indices, stride = edit.memo.indexed[addresses]
    scale = min(stride & -stride, _LARGEST_SCALE)
    if scale != stride:
        words = edit.resize(indices, shapes.vector_type(I64, count), True)
        return base, edit.immediate(op.MUL, words, stride // scale), scale
    signed, unsigned = edit.origin(indices, op.SEXT), edit.origin(indices, op.ZEXT)
    if unsigned is not None:
        sign_bits = 0 if unsigned.flags & op.NON_NEGATIVE else 1
        if edit.type(unsigned.a).element.bits + sign_bits <= I32.bits:
            return base, edit.resize(unsigned.a, shapes.vector_type(I32, count)), scale
    indices = indices if signed is None else signed.a
    element = I32 if edit.type(indices).element.bits <= I32.bits else I64
    return base, edit.resize(indices, shapes.vector_type(element, count), True), scale
