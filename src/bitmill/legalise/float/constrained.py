"""Expand `llvm.experimental.constrained.*`, which code that changes the float environment is made of.

No pass folds float arithmetic or moves it past a call, so the plain operation already obeys the rounding mode.
Where exceptions are to be seen, a volatile store keeps the operation alive and in its place. The usual expansions
may compute a result that they then discard, so those that could raise an exception that way are replaced here.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties, types
from bitmill.ir.properties import has
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats, float_idioms
from bitmill.legalise.intrinsics import intrinsic_table
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE

_INSTRUCTIONS: Final = {
    b"fadd": op.FADD,
    b"fsub": op.FSUB,
    b"fmul": op.FMUL,
    b"fdiv": op.FDIV,
    b"frem": op.FREM,
    b"fptoui": op.FPTOUI,
    b"fptosi": op.FPTOSI,
    b"uitofp": op.UITOFP,
    b"sitofp": op.SITOFP,
    b"fptrunc": op.FPTRUNC,
    b"fpext": op.FPEXT,
    b"fcmp": op.FCMP,
    b"fcmps": op.FCMP,
}
_PREDICATES: Final = b"false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split()


def expand(edit: Editor, name: bytes, call: Value) -> i64:
    """Expand a call, given the last word of its name. Return NONE if that is unknown."""
    values = [edit.value(id) for id in call.args]
    words = [value.constant.data for value in values if value.op == op.METADATA]
    operands = [id for id in call.args if edit.value(id).op != op.METADATA]
    code = _INSTRUCTIONS.get(name) or intrinsic_table.lane_wise(name)
    if code == NONE or not operands or not words or (code == op.FCMP and words[0] not in _PREDICATES):
        return NONE
    operands += [NONE, NONE]
    model = edit.new(code, call.type, operands[0], operands[1], operands[2])
    model.imm = _PREDICATES.index(words[0]) if code == op.FCMP else 0
    model.aux = int(name == b"fcmps")
    strict = words[-1] != b"fpexcept.ignore"
    if not shapes.is_vector(call.type):
        return _scalar(edit, model, strict)
    # Lane by lane, because the junk at the end of a register could raise exceptions.
    results: list[i64] = []
    for lane in range(call.type.count):
        a, b, c = [lanes.get_or_scalar(edit, id, lane) for id in operands[:3]]
        single = edit.new(code, call.type.element, a, b, c)
        single.imm = model.imm
        single.aux = model.aux
        results.append(_scalar(edit, single, strict))
    return lanes.join(edit, call.type, results)


def _scalar(edit: Editor, value: Value, strict: bool) -> i64:
    if value.op == op.FCMP and value.aux and strict:
        # A signalling comparison finds every NaN invalid, as a division finds 0/0.
        one = edit.constant(types.FLOAT, float_formats.power_of_two(types.FLOAT, 0))
        number = edit.select(
            edit.compare(op.FLOAT_UNORDERED, value.a, value.b), edit.constant(types.FLOAT, 0), one
        )
        _keep_alive(edit, edit.binary(op.FDIV, number, number))
    value.aux = 0
    result = _operation(edit, value)
    if not strict:
        return result
    place = _keep_alive(edit, result)
    # Selection would repeat a comparison beside each user, or merge it into a `minsd`, which signals.
    return edit.load(types.I1, place, 0, op.VOLATILE) if value.op == op.FCMP else result


def _operation(edit: Editor, value: Value) -> i64:
    code = value.op
    source = edit.type(value.a)
    if source is types.HALF and has(code, properties.FROM_FLOAT) and value.type.bits == shapes.I128.bits:
        # libgcc's conversion from `float` finds even whole numbers inexact.
        return edit.call(b"__fixhfti" if code == op.FPTOSI else b"__fixunshfti", value.type, [value.a])
    if code == op.FPTOUI and value.type is types.I64 and source is not types.FP128:
        if float_formats.is_short(source):
            value.a = edit.cast(op.FPEXT, value.a, types.FLOAT)
        return edit.make(value) if edit.rules.is_native(edit, value) else _to_unsigned_word(edit, value.a)
    if code == op.MULTIPLY_ADD:  # the usual expansion moves a negation across the product's rounding
        fused = edit.rules.scalar_operation(edit, value)
        return (
            fused if fused != NONE else edit.binary(op.FADD, edit.binary(op.FMUL, value.a, value.b), value.c)
        )
    if code in (op.MIN_NUMBER, op.MAX_NUMBER, op.MINIMUM, op.MAXIMUM):
        return _extreme(edit, value)
    return edit.make(value)


def _extreme(edit: Editor, value: Value) -> i64:
    """Choose the lesser or the greater of two numbers, without finding a quiet NaN invalid."""
    type = value.type
    if float_formats.is_short(type):
        a, b = [edit.cast(op.FPEXT, id, types.FLOAT) for id in (value.a, value.b)]
        return edit.cast(op.FPTRUNC, _extreme(edit, edit.new(value.op, types.FLOAT, a, b)), type)
    if edit.rules.is_native(edit, value):
        return edit.make(value)
    if value.op == op.MIN_NUMBER or value.op == op.MAX_NUMBER:
        name = b"fmin" if value.op == op.MIN_NUMBER else b"fmax"
        return float_formats.call_library(edit, name, type, [value.a, value.b])
    unordered = edit.compare(op.FLOAT_UNORDERED, value.a, value.b)
    a, b = [edit.select(unordered, edit.constant(type, 0), id) for id in (value.a, value.b)]
    ordered = edit.new(value.op, type, a, b)
    ordered.flags = op.NO_NANS
    nan = edit.constant(type, float_formats.infinity(type) | float_formats.quiet_bit(type))
    return edit.select(unordered, nan, float_idioms.expand(edit, ordered))


def _to_unsigned_word(edit: Editor, number: i64) -> i64:
    """Convert just once: the usual expansion also converts a number that is out of range."""
    type = edit.type(number)
    top = types.I64.bits - 1
    limit = edit.constant(type, float_formats.power_of_two(type, top))
    large = edit.compare(op.FLOAT_GREATER | op.FLOAT_EQUAL, number, limit)
    reduced = edit.binary(op.FSUB, number, edit.select(large, limit, edit.constant(type, 0)))
    upper = edit.immediate(op.SHL, edit.resize(large, types.I64), top)
    return edit.binary(op.XOR, edit.cast(op.FPTOSI, reduced, types.I64), upper)


def _keep_alive(edit: Editor, id: i64) -> i64:
    """Store a value, and return where."""
    place = edit.scratch(edit.type(id).size)
    edit.store(id, place, 0, op.VOLATILE)
    return place
