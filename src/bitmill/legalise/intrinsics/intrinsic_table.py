"""The target-independent intrinsics that bitmill compiles, and the library functions that it knows.

A row gives the way an intrinsic is expanded, a detail for that way, and the least that its arguments must be:
`=` the result's type, `a` the first argument's, `i` an integer, `p` a pointer, `v` a vector, `*` anything.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable
from bitmill.ir import opcodes as op
from bitmill.ir import properties, types
from bitmill.ir.module import FUNCTION, Global
from bitmill.support.tables import NONE

ORDINARY: Final = 0  # a function that is called like any other
UNKNOWN: Final = 1  # constrained, the target's, or refused
IGNORED: Final = 2  # a hint
LIFETIME: Final = 3  # detail: the opcode
LANE_WISE: Final = 4  # detail: the opcode, whose operands are the arguments that the row lists
WITH_FLAG: Final = 5  # detail: the opcode, which takes the second argument as `imm`
FIRST_ARGUMENT: Final = 6
CONSTANT: Final = 7  # detail: the result
COPY: Final = 8  # detail: one of the three below
FILL: Final = 9
COMPARE_MEMORY: Final = 10  # detail: 1 if the order matters
SIGNED_OVERFLOW: Final = 11  # detail: the opcode
UNSIGNED_OVERFLOW: Final = 12
SELECTOR_OPERATION: Final = 13  # detail: the opcode, whose operand is the argument if the row lists one
FRAME_WALK: Final = 14  # detail: the opcode
TRAP: Final = 15  # detail: 1 if it is a breakpoint
PREFETCH: Final = 16
VA_COPY: Final = 17
OBJECT_SIZE: Final = 18
LOAD_RELATIVE: Final = 19
POINTER_MASK: Final = 20
CLEAR_CACHE: Final = 21
SATURATING_PRODUCT: Final = 22  # detail: 1 if signed
FLOAT_PAIR: Final = 23  # detail: one of the three below
HALF_BITS: Final = 24  # detail: the opcode of the conversion
CHECKED_SQRT: Final = 25
CALL_FRAME: Final = 26
TRAMPOLINE: Final = 27
REDUCE: Final = 28  # detail: the opcode
REDUCE_FROM: Final = 29
MASKED_LOAD: Final = 30  # detail: 1 if the lanes that are on are adjacent in memory
MASKED_STORE: Final = 31
REARRANGE: Final = 32  # detail: one of the five below
FIRST_LANE_ON: Final = 33
LAST_LANE_ON: Final = 34
LANES_BELOW: Final = 35
PARTIAL_SUM: Final = 36

MAY_CALL: Final = 0
MAY_OVERLAP: Final = 1
IN_LINE: Final = 2

FRACTION_AND_EXPONENT: Final = 0
FRACTION_AND_WHOLE: Final = 1
SINE_AND_COSINE: Final = 2

REVERSE: Final = 0
EXTRACT: Final = 1
INSERT: Final = 2
INTERLEAVE: Final = 3
DEINTERLEAVE: Final = 4


@final
class Row:
    """How calls of one function are compiled."""

    def __init__(self, way: i64, detail: i64 = 0, arguments: str = "") -> None:
        self.way = way
        self.detail = detail
        self.arguments = arguments
        self.name = b""  # if it is UNKNOWN: its base name


def _library(name: bytes, arguments: str) -> Row:
    return Row(LANE_WISE, properties.library_opcode(name), arguments)


def _rows() -> dict[bytes, Row]:
    rows = {
        b"lifetime.start": Row(LIFETIME, op.LIFETIME_START, "*"),
        b"lifetime.end": Row(LIFETIME, op.LIFETIME_END, "*"),
        b"memcpy": Row(COPY, MAY_CALL, "ppii"),
        b"memmove": Row(COPY, MAY_OVERLAP, "ppii"),
        b"memcpy.inline": Row(COPY, IN_LINE, "ppii"),
        b"memset": Row(FILL, MAY_CALL, "piii"),
        b"memset.inline": Row(FILL, IN_LINE, "piii"),
        b"smin": Row(LANE_WISE, op.SIGNED_MINIMUM, "=="),
        b"smax": Row(LANE_WISE, op.SIGNED_MAXIMUM, "=="),
        b"umin": Row(LANE_WISE, op.UNSIGNED_MINIMUM, "=="),
        b"umax": Row(LANE_WISE, op.UNSIGNED_MAXIMUM, "=="),
        b"abs": Row(LANE_WISE, op.ABSOLUTE, "="),
        b"scmp": Row(LANE_WISE, op.SIGNED_ORDER, "*a"),
        b"ucmp": Row(LANE_WISE, op.UNSIGNED_ORDER, "*a"),
        b"sadd.sat": Row(LANE_WISE, op.SIGNED_SATURATING_ADD, "=="),
        b"ssub.sat": Row(LANE_WISE, op.SIGNED_SATURATING_SUB, "=="),
        b"sshl.sat": Row(LANE_WISE, op.SIGNED_SATURATING_SHL, "=="),
        b"uadd.sat": Row(LANE_WISE, op.UNSIGNED_SATURATING_ADD, "=="),
        b"usub.sat": Row(LANE_WISE, op.UNSIGNED_SATURATING_SUB, "=="),
        b"ushl.sat": Row(LANE_WISE, op.UNSIGNED_SATURATING_SHL, "=="),
        b"smul.fix.sat": Row(SATURATING_PRODUCT, 1, "==i"),
        b"umul.fix.sat": Row(SATURATING_PRODUCT, 0, "==i"),
        b"sadd.with.overflow": Row(SIGNED_OVERFLOW, op.ADD, "*a"),
        b"ssub.with.overflow": Row(SIGNED_OVERFLOW, op.SUB, "*a"),
        b"smul.with.overflow": Row(SIGNED_OVERFLOW, op.MUL, "*a"),
        b"uadd.with.overflow": Row(UNSIGNED_OVERFLOW, op.ADD, "*a"),
        b"usub.with.overflow": Row(UNSIGNED_OVERFLOW, op.SUB, "*a"),
        b"umul.with.overflow": Row(UNSIGNED_OVERFLOW, op.MUL, "*a"),
        b"fshl": Row(LANE_WISE, op.FUNNEL_LEFT, "==="),
        b"fshr": Row(LANE_WISE, op.FUNNEL_RIGHT, "==="),
        b"bswap": Row(LANE_WISE, op.BYTE_SWAP, "="),
        b"bitreverse": Row(LANE_WISE, op.BIT_REVERSE, "="),
        b"ctpop": Row(LANE_WISE, op.POPULATION_COUNT, "="),
        b"ctlz": Row(WITH_FLAG, op.LEADING_ZEROS, "=i"),
        b"cttz": Row(WITH_FLAG, op.TRAILING_ZEROS, "=i"),
        b"fabs": Row(LANE_WISE, op.FABS, "="),
        b"sqrt": Row(LANE_WISE, op.SQRT, "="),
        b"copysign": Row(LANE_WISE, op.COPY_SIGN, "=="),
        b"fmuladd": Row(LANE_WISE, op.MULTIPLY_ADD, "==="),
        b"minnum": Row(LANE_WISE, op.MIN_NUMBER, "=="),
        b"maxnum": Row(LANE_WISE, op.MAX_NUMBER, "=="),
        b"minimum": Row(LANE_WISE, op.MINIMUM, "=="),
        b"maximum": Row(LANE_WISE, op.MAXIMUM, "=="),
        b"minimumnum": Row(LANE_WISE, op.MINIMUM_NUMBER, "=="),
        b"maximumnum": Row(LANE_WISE, op.MAXIMUM_NUMBER, "=="),
        b"canonicalize": Row(LANE_WISE, op.CANONICALIZE, "="),
        b"is.fpclass": Row(WITH_FLAG, op.IS_CLASS, "*i"),
        b"fptosi.sat": Row(LANE_WISE, op.SATURATING_FPTOSI, "*"),
        b"fptoui.sat": Row(LANE_WISE, op.SATURATING_FPTOUI, "*"),
        b"powi": Row(LANE_WISE, op.INTEGER_POWER, "=i"),
        b"fma": _library(b"fma", "==="),
        b"pow": _library(b"pow", "=="),
        b"atan2": _library(b"atan2", "=="),
        b"ldexp": _library(b"ldexp", "=*"),
        b"frexp": Row(FLOAT_PAIR, FRACTION_AND_EXPONENT, "*"),
        b"modf": Row(FLOAT_PAIR, FRACTION_AND_WHOLE, "*"),
        b"sincos": Row(FLOAT_PAIR, SINE_AND_COSINE, "*"),
        b"convert.to.fp16": Row(HALF_BITS, op.FPTRUNC, "*"),
        b"convert.from.fp16": Row(HALF_BITS, op.FPEXT, "i"),
        b"va_start": Row(SELECTOR_OPERATION, op.VA_START, "p"),
        b"va_copy": Row(VA_COPY, 0, "pp"),
        b"stacksave": Row(SELECTOR_OPERATION, op.STACK_SAVE),
        b"stackrestore": Row(SELECTOR_OPERATION, op.STACK_RESTORE, "p"),
        b"eh.typeid.for": Row(SELECTOR_OPERATION, op.TYPE_ID, "p"),
        b"stackaddress": Row(SELECTOR_OPERATION, op.STACK_SAVE),
        b"eh.unwind.init": Row(SELECTOR_OPERATION, op.SAVE_REGISTERS),
        b"eh.dwarf.cfa": Row(CALL_FRAME, 0, "i"),
        b"init.trampoline": Row(TRAMPOLINE, 0, "ppp"),
        b"frameaddress": Row(FRAME_WALK, op.FRAME_ADDRESS, "i"),
        b"returnaddress": Row(FRAME_WALK, op.RETURN_ADDRESS, "i"),
        b"trap": Row(TRAP, 0),
        b"ubsantrap": Row(TRAP, 0),
        b"debugtrap": Row(TRAP, 1),
        b"prefetch": Row(PREFETCH, 0, "piii"),
        b"clear_cache": Row(CLEAR_CACHE, 0, "pp"),
        b"objectsize": Row(OBJECT_SIZE, 0, "pi"),
        b"load.relative": Row(LOAD_RELATIVE, 0, "pi"),
        b"ptrmask": Row(POINTER_MASK, 0, "=*"),
        b"is.constant": Row(CONSTANT, 0),
        b"invariant.start": Row(CONSTANT, 0),
        b"get.dynamic.area.offset": Row(CONSTANT, 0),
        b"allow.runtime.check": Row(CONSTANT, 1),
        b"allow.ubsan.check": Row(CONSTANT, 1),
        b"public.type.test": Row(CONSTANT, 1),
        b"vector.reduce.add": Row(REDUCE, op.ADD, "v"),
        b"vector.reduce.mul": Row(REDUCE, op.MUL, "v"),
        b"vector.reduce.and": Row(REDUCE, op.AND, "v"),
        b"vector.reduce.or": Row(REDUCE, op.OR, "v"),
        b"vector.reduce.xor": Row(REDUCE, op.XOR, "v"),
        b"vector.reduce.smin": Row(REDUCE, op.SIGNED_MINIMUM, "v"),
        b"vector.reduce.smax": Row(REDUCE, op.SIGNED_MAXIMUM, "v"),
        b"vector.reduce.umin": Row(REDUCE, op.UNSIGNED_MINIMUM, "v"),
        b"vector.reduce.umax": Row(REDUCE, op.UNSIGNED_MAXIMUM, "v"),
        b"vector.reduce.fmin": Row(REDUCE, op.MIN_NUMBER, "v"),
        b"vector.reduce.fmax": Row(REDUCE, op.MAX_NUMBER, "v"),
        b"vector.reduce.fminimum": Row(REDUCE, op.MINIMUM, "v"),
        b"vector.reduce.fmaximum": Row(REDUCE, op.MAXIMUM, "v"),
        b"vector.reduce.fadd": Row(REDUCE_FROM, op.FADD, "=v"),
        b"vector.reduce.fmul": Row(REDUCE_FROM, op.FMUL, "=v"),
        b"masked.load": Row(MASKED_LOAD, 0, "p**"),
        b"masked.gather": Row(MASKED_LOAD, 0, "v**"),
        b"masked.expandload": Row(MASKED_LOAD, 1, "pv="),
        b"masked.store": Row(MASKED_STORE, 0, "vp*"),
        b"masked.scatter": Row(MASKED_STORE, 0, "vv*"),
        b"masked.compressstore": Row(MASKED_STORE, 1, "vpv"),
        b"vector.reverse": Row(REARRANGE, REVERSE, "v"),
        b"vector.extract": Row(REARRANGE, EXTRACT, "vi"),
        b"vector.insert": Row(REARRANGE, INSERT, "=vi"),
        b"cttz.elts": Row(FIRST_LANE_ON, 0, "vi"),
        b"vector.extract.last.active": Row(LAST_LANE_ON, 0, "vv="),
        b"get.active.lane.mask": Row(LANES_BELOW, 0, "ia"),
        b"vector.interleave2": Row(REARRANGE, INTERLEAVE, "va"),
        b"vector.deinterleave2": Row(REARRANGE, DEINTERLEAVE, "v"),
        b"vector.partial.reduce.add": Row(PARTIAL_SUM, 0, "=v"),
    }
    for name in properties.LIBRARY_NAMES:
        rows.setdefault(name, _library(name, "*"))
    for name in _HINTS.split():
        rows[name] = Row(IGNORED)
    for name in _IDENTITIES.split():
        rows[name] = Row(FIRST_ARGUMENT, 0, "=")
    return rows


_HINTS: Final = (
    b"assume donothing sideeffect va_end invariant.end var.annotation codeview.annotation fake.use pseudoprobe "
    b"noalias.scope.decl dbg.declare dbg.value dbg.label dbg.assign dbg.addr "
    b"seh.try.begin seh.try.end seh.scope.begin seh.scope.end"
)
_IDENTITIES: Final = (
    b"expect expect.with.probability threadlocal.address launder.invariant.group strip.invariant.group "
    b"annotation ptr.annotation ssa.copy arithmetic.fence adjust.trampoline"
)
_INTRINSICS: Final = _rows()
_LIBRARY_FUNCTIONS: Final = {
    b"memcmp": Row(COMPARE_MEMORY, 1, "ppi"),
    b"bcmp": Row(COMPARE_MEMORY, 0, "ppi"),
    b"sqrt": Row(CHECKED_SQRT, 0, "="),
    b"sqrtf": Row(CHECKED_SQRT, 0, "="),
}
ORDINARY_ROW: Final = Row(ORDINARY)
_PREFIX: Final = b"llvm."
_KINDS: Final = {"i": types.INTEGER_KIND, "p": types.POINTER_KIND, "v": types.VECTOR_KIND}


def base_name(name: bytes) -> bytes:
    """Return an intrinsic's name without `llvm.`, `experimental.` or the types that it is overloaded on."""
    words = name.removeprefix(_PREFIX).removeprefix(b"experimental.").split(b".")
    for position in range(len(words)):
        word = words[position].removeprefix(b"b")
        if (word[:1] in b"ifvpa" and word[1:2].isdigit()) or word.startswith((b"s_", b"sl_")):
            return b".".join(words[:position])
    return b".".join(words)


def lane_wise(name: bytes) -> i64:
    """Return the opcode of a lane-wise intrinsic, or NONE."""
    row = _INTRINSICS.get(name, ORDINARY_ROW)
    return row.detail if row.way == LANE_WISE else i64(NONE)


def find(symbol: Global) -> Row:
    """Return the row for a callee."""
    if symbol.kind != FUNCTION or symbol.defined:
        return ORDINARY_ROW
    if not symbol.name.startswith(_PREFIX):
        row = _LIBRARY_FUNCTIONS.get(symbol.name, ORDINARY_ROW)
        return row if _fits(row, symbol.type) else ORDINARY_ROW
    name = base_name(symbol.name)
    row = _INTRINSICS.get(name, ORDINARY_ROW)
    if row is ORDINARY_ROW:
        row = Row(UNKNOWN)
        row.name = name
    if not _fits(row, symbol.type) or not _suits_result(row, symbol.type.members):
        raise InvalidInputError(f"intrinsic {printable(symbol.name)} is declared with the wrong type")
    return row


def _suits_result(row: Row, signature: list[types.Type]) -> bool:
    way, detail, result = row.way, row.detail, signature[0]
    if way == UNKNOWN or way == FIRST_ARGUMENT:
        return True
    if way in (FRAME_WALK, CALL_FRAME, LOAD_RELATIVE) or (
        way == SELECTOR_OPERATION and detail == op.STACK_SAVE
    ):
        return result is types.PTR
    if way == SELECTOR_OPERATION:
        return result is (types.I32 if detail == op.TYPE_ID else types.VOID)
    if way in (IGNORED, LIFETIME, COPY, FILL, TRAP, PREFETCH, VA_COPY, CLEAR_CACHE, MASKED_STORE, TRAMPOLINE):
        return result is types.VOID
    if way in (SIGNED_OVERFLOW, UNSIGNED_OVERFLOW, FLOAT_PAIR) or (
        way == REARRANGE and detail == DEINTERLEAVE
    ):
        return result.kind == types.STRUCT_KIND and _suits_pair(way, result.members, signature[1])
    return _is_number(result)


def _suits_pair(way: i64, pair: list[types.Type], argument: types.Type) -> bool:
    if len(pair) != 2 or not _is_number(pair[0]) or not _is_number(pair[1]) or pair[0].count != pair[1].count:
        return False
    if way == REARRANGE:
        return pair[0] is pair[1] and 2 * pair[0].count == argument.count
    return pair[0] is argument and (way == FLOAT_PAIR or pair[1].scalar is types.I1)


def _is_number(type: types.Type) -> bool:
    return types.INTEGER_KIND <= type.kind <= types.VECTOR_KIND


def _fits(row: Row, signature: types.Type) -> bool:
    members = signature.members
    if len(members) <= len(row.arguments):
        return False
    for position in range(len(row.arguments)):
        letter = row.arguments[position]
        type = members[position + 1]
        if letter in "=a" and type is not members[0 if letter == "=" else 1]:
            return False
        if _KINDS.get(letter, type.kind) != type.kind:
            return False
    return True
