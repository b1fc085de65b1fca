"""Complete a row's instruction from its shape T and from the operands of a call.

    fixed, sets-flags   the word is complete
    width               it lacks only the bit for 128-bit vectors
    lanes, float        T gives the lane size and the width; one lane means the scalar instruction
    long                as `lanes`, but the upper halves of registers are read where they lie
    by-lane             as `lanes`, with one lane of the second argument for all
    signed, signed-long as `lanes`, and the first lane of the result, or that twice as wide, is extended by its sign
    tree, float-tree    a pairwise operation that repeats until one lane is left
    left, right         a shift, or a fixed-point conversion, by the last argument
    negated             a shift to the right by the negative of that
    precision           a scalar float instruction
    general             the same, with its result in a general register
    integer             on general registers
    table               with its tables in consecutive registers

`structures` and `system` have the forms that touch memory or the processor's state.
"""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import FLOAT_KIND, I64, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import log2
from bitmill.legalise.vector import lanes
from bitmill.mir.opcodes import WRITES_FLAGS
from bitmill.support.tables import NONE, table_of
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64.intrinsics.signatures import Row
from bitmill.targets.aarch64.legalise.neon_shuffles import upper_halves


def shaped_word(row: Row, shape: Type) -> i64:
    """Return a row's instruction for a shape. It still lacks registers and constants."""
    form, word, lane = row.form, row.word, shape.scalar
    if form in ("fixed", "integer", "sets-flags"):
        return word | WRITES_FLAGS if form == "sets-flags" else word
    if form == "precision" or form == "general":
        return neon.scalar(word, lane)
    if form == "long" and shape is I64:
        return word | neon.SIZE
    if shape.count <= 1:
        word |= neon.SCALAR
    elif shape.bits == shapes.REGISTER_BITS:
        word |= neon.FULL
    if form in ("width", "table", "left", "right", "negated"):
        return word
    if form == "float" or form == "float-tree":
        return neon.sized(word, lane)
    return word | log2(lane.size) << neon.SIZE_SHIFT


def with_constants(edit: Editor, row: Row, word: i64, call: Value) -> i64:
    """Fill the fields that the signature places. Return NONE if an argument does not fit."""
    for position in range(len(row.arguments)):
        operand = row.arguments[position]
        if operand.bits:
            number = constant_below(edit, call.args[position], 1 << operand.bits)
            if number == NONE:
                return NONE
            word |= number << operand.position
    return word


def constant_below(edit: Editor, id: i64, limit: i64) -> i64:
    """Return the number that an argument is, if that is from 0 up to a limit, and otherwise NONE."""
    value = edit.value(id)
    return value.imm if value.op == op.INTEGER and 0 <= value.imm < limit else i64(NONE)


def build(edit: Editor, row: Row, shape: Type, word: i64, call: Value) -> i64:
    """Build a call, given the `shaped_word`. Return NONE if a constant is out of range."""
    form = row.form
    if form == "integer":
        return edit.native(word, call.type, call.args[0], call.args[1] if len(call.args) > 1 else i64(NONE))
    if form == "left" or form == "right" or form == "negated":
        word = _with_amount(edit, form, word, shape.scalar, call.args[len(call.args) - 1])
    else:
        word = with_constants(edit, row, word, call)
    if word == NONE:
        return NONE
    inputs: list[i64] = []
    tied: i64 = NONE
    for position in range(len(row.arguments)):
        if row.arguments[position].is_tied:
            tied = _register(edit, call.args[position])
        elif not row.arguments[position].is_constant:
            inputs.append(call.args[position])
    if form == "long" and (halves := upper_halves(edit, edit.parts(inputs[0])[0], edit.parts(inputs[1])[0])):
        return _result(edit, call.type, word | neon.FULL, halves, tied, False)
    registers = [_register(edit, input) for input in inputs]
    return _in_form(edit, form, shape, word, call, registers, tied)


def _in_form(
    edit: Editor, form: str, shape: Type, word: i64, call: Value, registers: list[i64], tied: i64
) -> i64:
    type, first = call.type, registers[0]
    if form == "general" or form == "sets-flags":
        word |= neon.WIDE_GENERAL if type.scalar is I64 else 0
        return edit.bundle(type, [edit.native(word, type.scalar, first)])
    if form == "by-lane":
        lane = constant_below(edit, call.args[2], edit.type(call.args[1]).count)
        if lane == NONE:
            return NONE
        registers[1] = edit.parts(edit.shuffle(registers[1], [lane] * edit.type(registers[1]).count))[0]
    elif form == "tree" or form == "float-tree":
        for _ in range(log2(shape.count) - 1):
            first = edit.native(word, edit.type(first), first, first)
        registers = [first, first]
    elif form == "signed" or form == "signed-long":
        total = edit.type(first) if form == "signed" else shapes.doubled_register(edit.type(first))
        return edit.resize(lanes.get(edit, edit.native(word, total, first), 0), type, True)
    elif form == "table" and len(registers) > 2:
        look_up = edit.new(op.TARGET_OPERATION, edit.type(first), registers[-1], tied)
        look_up.aux, look_up.imm, look_up.args = word, neon.LIST, table_of(registers[:-1])
        return edit.bundle(type, [edit.keep(look_up)])
    narrows = type.count > 1 and edit.type(call.args[0]).bits == 2 * type.bits == shapes.REGISTER_BITS
    return _result(edit, type, word, registers, tied, narrows and form != "table")


def _with_amount(edit: Editor, form: str, word: i64, lane: Type, id: i64) -> i64:
    number = lanes.uniform(edit, edit.parts(id)[0])
    if number is None:
        return NONE
    if form == "left":
        return neon.shift_left(word, lane, number) if 0 <= number < lane.bits else i64(NONE)
    amount = -number if form == "negated" else number
    return neon.shift_right(word, lane, amount) if 0 < amount <= lane.bits else i64(NONE)


def _register(edit: Editor, id: i64) -> i64:
    """Return a vector register that starts with a value."""
    value = edit.value(edit.parts(id)[0])
    if value.type.kind >= FLOAT_KIND:
        return value.id
    if value.op == op.EXTRACT_ELEMENT and edit.is_integer(value.b, 0):
        return value.a
    return lanes.fill_register(edit, shapes.register_type(shapes.as_integers(value.type)), [value.id])


def _result(edit: Editor, type: Type, word: i64, registers: list[i64], tied: i64, narrows: bool) -> i64:
    """Place the instruction, and take a value of a type from the start of its result."""
    lane = type.scalar
    is_bare = type.count <= 1 and lane.kind == FLOAT_KIND
    holder = lane if is_bare else shapes.register_type(lane)
    second = registers[1] if len(registers) > 1 else i64(NONE)
    if len(registers) > 2:
        result = edit.native(word, holder, registers[0], second, neon.ADDEND, registers[2])
    else:
        result = edit.native(word, holder, registers[0], second, neon.NARROWS if narrows else 0, tied)
    return edit.bundle(type, [result if is_bare or type.count > 1 else lanes.get(edit, result, 0)])
