"""Lane-wise arithmetic in Advanced SIMD, and the scalar operations that use its registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.properties import has
from bitmill.ir.types import BFLOAT, DOUBLE, FLOAT, FLOAT_KIND, HALF, I32, I64, V2I64, V4I32, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float import float_formats
from bitmill.legalise.integer.idioms import is_machine_word
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import features, neon

_ANY_LANES: Final = {
    op.ADD: neon.ADD,
    op.SUB: neon.SUB,
    op.ABSOLUTE: neon.ABS,
    op.SIGNED_SATURATING_ADD: neon.SQADD,
    op.SIGNED_SATURATING_SUB: neon.SQSUB,
    op.UNSIGNED_SATURATING_ADD: neon.SQADD | neon.UNSIGNED,
    op.UNSIGNED_SATURATING_SUB: neon.SQSUB | neon.UNSIGNED,
}
_SHORT_LANES: Final = {
    op.MUL: neon.MUL,
    op.LEADING_ZEROS: neon.CLZ,
    op.AVERAGE: neon.SHADD | neon.UNSIGNED,
    op.ROUNDED_AVERAGE: neon.SRHADD | neon.UNSIGNED,
    op.DISTANCE: neon.SABD | neon.UNSIGNED,
    op.SIGNED_MINIMUM: neon.SMIN,
    op.SIGNED_MAXIMUM: neon.SMAX,
    op.UNSIGNED_MINIMUM: neon.SMIN | neon.UNSIGNED,
    op.UNSIGNED_MAXIMUM: neon.SMAX | neon.UNSIGNED,
}
# On vectors, and on scalars.
_FLOATS: Final = {
    op.FADD: (neon.FADD, neon.SCALAR_FADD),
    op.FSUB: (neon.FSUB, neon.SCALAR_FSUB),
    op.FMUL: (neon.FMUL, neon.SCALAR_FMUL),
    op.FDIV: (neon.FDIV, neon.SCALAR_FDIV),
    op.FNEG: (neon.FNEG, neon.SCALAR_FNEG),
    op.FABS: (neon.FABS, neon.SCALAR_FABS),
    op.SQRT: (neon.FSQRT, neon.SCALAR_FSQRT),
    op.MIN_NUMBER: (neon.FMINNM, neon.SCALAR_FMINNM),
    op.MAX_NUMBER: (neon.FMAXNM, neon.SCALAR_FMAXNM),
    op.MINIMUM: (neon.FMIN, neon.SCALAR_FMIN),
    op.MAXIMUM: (neon.FMAX, neon.SCALAR_FMAX),
    op.FLOOR: (neon.FRINTM, neon.SCALAR_FRINTM),
    op.CEILING: (neon.FRINTP, neon.SCALAR_FRINTP),
    op.ROUND_TO_ZERO: (neon.FRINTZ, neon.SCALAR_FRINTZ),
    op.ROUND_AWAY: (neon.FRINTA, neon.SCALAR_FRINTA),
    op.ROUND_TO_EVEN: (neon.FRINTN, neon.SCALAR_FRINTN),
    op.ROUND_CURRENT: (neon.FRINTX, neon.SCALAR_FRINTX),
    op.ROUND_QUIETLY: (neon.FRINTI, neon.SCALAR_FRINTI),
}
_CONVERSIONS: Final = {
    op.FPTOSI: neon.FCVTZS,
    op.FPTOUI: neon.FCVTZS | neon.UNSIGNED,
    op.SATURATING_FPTOSI: neon.FCVTZS,
    op.SATURATING_FPTOUI: neon.FCVTZS | neon.UNSIGNED,
    op.SITOFP: neon.SCVTF,
    op.UITOFP: neon.SCVTF | neon.UNSIGNED,
}
# By whether the product, and the addend, are negated.
_FUSED: Final = {
    (False, False): neon.SCALAR_FMADD,
    (True, False): neon.SCALAR_FMSUB,
    (False, True): neon.SCALAR_FNMSUB,
    (True, True): neon.SCALAR_FNMADD,
}
_LONG: Final = {op.ADD: neon.SADDL, op.SUB: neon.SSUBL, op.MUL: neon.SMULL}
_VARIANT: Final = neon.FULL | neon.UNSIGNED  # which half is extended, and how


def build(edit: Editor, value: Value) -> i64:
    """Build an operation on one register, or return NONE."""
    code = value.op
    type = value.type
    element = type.element
    a = value.a
    b = value.b
    if element.kind == FLOAT_KIND:
        return on_floats(edit, code, element, type, a, b, value.c)
    if code in (op.ADD, op.SUB, op.MUL):
        merged = _merge_with_operands(edit, value)
        if merged != NONE:
            return merged
    if code in _ANY_LANES:
        return edit.native(neon.sized(_ANY_LANES[code], element), type, a, b)
    if code in _SHORT_LANES and type is not V2I64:
        return edit.native(neon.sized(_SHORT_LANES[code], element), type, a, b)
    if has(code, properties.BITWISE):
        return _bitwise(edit, code, a, b)
    if code == op.FUNNEL_LEFT or code == op.FUNNEL_RIGHT:
        return _rotate(edit, value)
    if has(code, properties.SHIFT):
        return _shift(edit, code, a, b)
    if (code == op.MUL_HIGH_SIGNED or code == op.MUL_HIGH_UNSIGNED) and type is not V2I64:
        word = neon.sized(neon.SMULL if code == op.MUL_HIGH_SIGNED else neon.SMULL | neon.UNSIGNED, element)
        lower, upper = edit.native(word, type, a, b), edit.native(word | neon.FULL, type, a, b)
        return edit.native(neon.sized(neon.UZP1 | neon.SECOND_HALF, element), type, lower, upper)
    if code == op.POPULATION_COUNT:
        counts = edit.native(neon.CNT, V16I8, a)
        while edit.type(counts) is not type:
            word = neon.sized(neon.SADDLP | neon.UNSIGNED, edit.type(counts).element)
            counts = edit.native(word, shapes.doubled_register(edit.type(counts)), counts)
        return counts
    if code == op.BIT_REVERSE:
        return edit.native(neon.RBIT, type, a if type is V16I8 else edit.unary(op.BYTE_SWAP, a))
    return NONE


def on_floats(edit: Editor, code: i64, element: Type, type: Type, a: i64, b: i64, c: i64) -> i64:
    """Build an operation on one register of floats, or a conversion that keeps their width, or return NONE."""
    if code in _FLOATS:
        return edit.native(neon.sized(_FLOATS[code][0], element), type, a, b)
    if code in _CONVERSIONS:
        return edit.native(neon.sized(_CONVERSIONS[code], element), type, a)
    if code == op.MULTIPLY_ADD or code == op.FUSED_MULTIPLY_ADD:
        for factor, other in ((a, b), (b, a)):
            if edit.is_native(factor, neon.sized(neon.FNEG, element)):
                return edit.native(neon.sized(neon.FMLS, element), type, edit.value(factor).a, other, 0, c)
        return edit.native(neon.sized(neon.FMLA, element), type, a, b, 0, c)
    if code == op.COPY_SIGN:
        return edit.native(neon.BIT, type, b, edit.constant(type, float_formats.sign_bit(element)), 0, a)
    return NONE


def narrow_pairs(edit: Editor, word: i64, type: Type, registers: list[i64]) -> list[i64]:
    """Narrow each register into one half of a register of a type."""
    results: list[i64] = []
    for n in range(len(registers)):
        if n % 2:
            results[-1] = edit.native(word | neon.FULL, type, registers[n], NONE, 0, results[-1])
        else:
            results.append(edit.native(word, type, registers[n], NONE, neon.NARROWS))
    return results


def widen_halves(edit: Editor, word: i64, vector: i64, type: Type, register: Type) -> i64:
    """Make each half of a vector's registers one register of a vector of a type."""
    sources = edit.parts(vector)
    halves = range(lanes.register_count(type, register))
    return edit.bundle(
        type, [edit.native(word | n % 2 * neon.FULL, register, sources[n // 2]) for n in halves]
    )


def _extension(edit: Editor, id: i64) -> i64:
    """Return the variant by which a register extends half of another, or NONE."""
    value = edit.value(id)
    if value.op != op.TARGET_OPERATION or value.type is V16I8:
        return NONE
    plain = neon.shift_left(neon.SSHLL, shapes.integer_type(value.type.element.bits // 2), 0)
    return value.aux & _VARIANT if value.aux & ~_VARIANT == plain else i64(NONE)


def _merge_with_operands(edit: Editor, value: Value) -> i64:
    """Find an instruction that does an ADD, SUB or MUL together with the making of its operands."""
    code = value.op
    type = value.type
    if code == op.SUB and lanes.uniform(edit, value.a) == 0:
        return edit.native(neon.sized(neon.NEG, type.element), type, value.b)
    narrow = shapes.integer_type(type.element.bits // 2)
    first = _extension(edit, value.a)
    second = _extension(edit, value.b)
    left = edit.value(value.a).a
    right = edit.value(value.b).a
    if first != NONE and first == second:
        return edit.native(neon.sized(_LONG[code] | first, narrow), type, left, right)
    if code == op.MUL:
        return _multiply_words(edit, value.a, value.b) if type is V2I64 else i64(NONE)
    if second != NONE:
        return edit.native(
            neon.sized((neon.SADDW if code == op.ADD else neon.SSUBW) | second, narrow), type, value.a, right
        )
    if first != NONE and code == op.ADD:
        return edit.native(neon.sized(neon.SADDW | first, narrow), type, value.b, left)
    return NONE


def _multiply_words(edit: Editor, a: i64, b: i64) -> i64:
    """Add the product of the lower halves to the two cross products, shifted up."""
    crossed = edit.native(
        neon.sized(neon.MUL, I32), V4I32, a, edit.native(neon.sized(neon.REV64, I32), V4I32, b)
    )
    cross = edit.native(neon.sized(neon.SADDLP | neon.UNSIGNED, I32), V2I64, crossed)
    lower = [edit.native(neon.sized(neon.UZP1, I32), V4I32, one, one) for one in (a, b)]
    word = neon.sized(neon.SMLAL | neon.UNSIGNED, I32)
    return edit.native(word, V2I64, lower[0], lower[1], 0, edit.immediate(op.SHL, cross, I32.bits))


def _bitwise(edit: Editor, code: i64, a: i64, b: i64) -> i64:
    type = edit.type(a)
    if code != op.AND and (blend := _blend(edit, code, a, b)) != NONE:
        return blend
    if code == op.XOR:
        if lanes.uniform(edit, b) != -1:
            return edit.native(neon.EOR, type, a, b)
        return edit.value(a).a if edit.is_native(a, neon.NOT) else edit.native(neon.NOT, type, a)
    for plain, inverted in ((a, b), (b, a)):
        if edit.is_native(inverted, neon.NOT):
            return edit.native(neon.BIC if code == op.AND else neon.ORN, type, plain, edit.value(inverted).a)
    return edit.native(neon.AND if code == op.AND else neon.ORR, type, a, b)


def _blend(edit: Editor, code: i64, a: i64, b: i64) -> i64:
    """Find `x & m | y & ~m`, or `(x ^ y) & m ^ y`."""
    for masked, other in ((a, b), (b, a)):
        if not edit.is_native(masked, neon.AND):
            continue
        both, rest = edit.value(masked), edit.value(other)
        for mask, chosen in ((both.a, both.b), (both.b, both.a)):
            if edit.is_native(other, neon.BIC) and rest.b == mask:
                return edit.native(neon.BSL, both.type, chosen, rest.a, 0, mask)
            change = edit.value(chosen)
            if (
                code == op.XOR
                and edit.is_native(chosen, neon.EOR)
                and (other == change.a or other == change.b)
            ):
                return edit.native(
                    neon.BIT, both.type, change.b if other == change.a else change.a, mask, 0, other
                )
    return NONE


def _rotate(edit: Editor, value: Value) -> i64:
    """Do a funnel shift by a constant with two shifts, of which one inserts."""
    type, amount = value.type, lanes.uniform(edit, value.c)
    if amount is None or amount % type.element.bits == 0:
        return NONE
    left: i64 = (amount if value.op == op.FUNNEL_LEFT else -amount) % type.element.bits
    if value.a == value.b and 2 * left == type.element.bits and type is not V16I8:
        halves = shapes.halved_register(type)
        swapped = edit.shuffle(edit.cast(op.BITCAST, value.a, halves), [n ^ 1 for n in range(halves.count)])
        return edit.cast(op.BITCAST, swapped, type)
    shifted = edit.native(neon.shift_left(neon.SHL, type.element, left), type, value.a)
    return edit.native(
        neon.shift_right(neon.SRI, type.element, type.element.bits - left), type, value.b, NONE, 0, shifted
    )


def _shift(edit: Editor, code: i64, a: i64, amounts: i64) -> i64:
    type = edit.type(a)
    amount = lanes.uniform(edit, amounts)
    sign = 0 if code == op.ASHR else neon.UNSIGNED
    if amount is None:
        leftwards = amounts if code == op.SHL else edit.negate(amounts)
        return edit.native(neon.sized(neon.SSHL | sign, type.element), type, a, leftwards)
    if code == op.SHL:
        return edit.native(neon.shift_left(neon.SHL, type.element, amount), type, a)
    return edit.native(neon.shift_right(neon.SSHR | sign, type.element, amount), type, a)


def build_scalar(edit: Editor, value: Value) -> i64:
    """Build a scalar operation that has an instruction, or return NONE."""
    code = value.op
    type = value.type
    source = edit.type(value.a)
    if code == op.POPULATION_COUNT and not edit.avoids_vectors():
        word = lanes.fill_register(edit, V2I64, [edit.resize(value.a, I64)])
        total = edit.native(neon.ADDV & ~neon.FULL, V2I64, edit.native(neon.CNT & ~neon.FULL, V16I8, word))
        return edit.resize(lanes.get(edit, total, 0), type)
    if code == op.FPEXT or code == op.FPTRUNC:
        if source is FLOAT and type is BFLOAT and edit.has_feature(features.BF16):
            return edit.native(neon.SCALAR_BFCVT, type, value.a)
        known = source in (HALF, FLOAT, DOUBLE) and type in (HALF, FLOAT, DOUBLE)
        return edit.native(neon.conversion(source, type), type, value.a) if known else i64(NONE)
    if (
        source is not FLOAT
        and source is not DOUBLE
        and not (source is HALF and edit.has_feature(features.FULLFP16))
    ):
        return NONE
    if code == op.COPY_SIGN and source is not HALF:
        return lanes.in_first_lane(edit, value)
    if code in _FLOATS:
        return edit.native(neon.scalar(_FLOATS[code][1], type), type, value.a, value.b)
    if code == op.MULTIPLY_ADD or code == op.FUSED_MULTIPLY_ADD:
        return _fused(edit, value)
    if (code == op.SATURATING_FPTOSI or code == op.SATURATING_FPTOUI) and is_machine_word(type):
        word = neon.SCALAR_FCVTZS if code == op.SATURATING_FPTOSI else neon.SCALAR_FCVTZU
        return edit.native(
            neon.scalar(word, source) | (neon.WIDE_GENERAL if type is I64 else 0), type, value.a
        )
    return NONE


def _fused(edit: Editor, value: Value) -> i64:
    ids = [value.a, value.b, value.c]
    negated = [edit.value(id).op == op.FNEG for id in ids]
    a, b, c = [edit.value(ids[n]).a if negated[n] else ids[n] for n in range(len(ids))]
    word = _FUSED[negated[0] != negated[1], negated[2]]
    return edit.native(neon.scalar(word, value.type), value.type, a, b, neon.ADDEND, c)
