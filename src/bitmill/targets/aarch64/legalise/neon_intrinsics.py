"""The `llvm.aarch64.neon.*` intrinsics that `arm_neon.h` most often leads to."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, V16I8, Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.float.float_formats import is_short
from bitmill.legalise.vector import lanes, shuffles
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon


def _both_signs(words: dict[bytes, int]) -> dict[bytes, int]:
    signed = {b"s" + name: word for name, word in words.items()}
    return signed | {b"u" + name: word | neon.UNSIGNED for name, word in words.items()}


# Sized by their first operand.
_LANE_WISE: Final = _both_signs(
    {
        b"hadd": neon.SHADD,
        b"rhadd": neon.SRHADD,
        b"hsub": neon.SHSUB,
        b"qadd": neon.SQADD,
        b"qsub": neon.SQSUB,
        b"shl": neon.SSHL,
        b"qshl": neon.SQSHL,
        b"rshl": neon.SRSHL,
        b"qrshl": neon.SQRSHL,
        b"max": neon.SMAX,
        b"min": neon.SMIN,
        b"abd": neon.SABD,
        b"maxp": neon.SMAXP,
        b"minp": neon.SMINP,
        b"addlp": neon.SADDLP,
        b"mull": neon.SMULL,
    }
) | {
    b"abs": neon.ABS,
    b"sqabs": neon.SQABS,
    b"sqneg": neon.SQNEG,
    b"cls": neon.CLS,
    b"addp": neon.ADDP,
    b"pmul": neon.PMUL,
    b"sqdmulh": neon.SQDMULH,
    b"sqrdmulh": neon.SQRDMULH,
    b"sqdmull": neon.SQDMULL,
    b"fmax": neon.FMAX,
    b"fmin": neon.FMIN,
    b"fmaxnm": neon.FMAXNM,
    b"fminnm": neon.FMINNM,
    b"fmaxp": neon.FMAX | neon.UNSIGNED,
    b"fminp": neon.FMIN | neon.UNSIGNED,
    b"faddp": neon.FADDP,
    b"fabd": neon.FABD,
    b"frecpe": neon.FRECPE,
    b"frecps": neon.FRECPS,
    b"frsqrte": neon.FRSQRTE,
    b"frsqrts": neon.FRSQRTS,
    b"fcvtzs": neon.FCVTZS,
    b"fcvtzu": neon.FCVTZS | neon.UNSIGNED,
    b"fcvtns": neon.FCVTNS,
    b"fcvtnu": neon.FCVTNS | neon.UNSIGNED,
    b"fcvtas": neon.FCVTAS,
    b"fcvtau": neon.FCVTAS | neon.UNSIGNED,
}
_NARROWING: Final = _both_signs({b"qxtn": neon.SQXTN}) | {b"sqxtun": neon.SQXTUN}
_NARROWING_SHIFTS: Final = _both_signs({b"qshrn": neon.SQSHRN, b"qrshrn": neon.SQRSHRN}) | {
    b"rshrn": neon.RSHRN,
    b"sqshrun": neon.SQSHRUN,
    b"sqrshrun": neon.SQRSHRUN,
}
# Across the lanes, and for just two of them, pairwise. An addition has no sign.
_ACROSS: Final = {
    b"addv": (neon.ADDV, neon.ADDP),
    b"maxv": (neon.SMAXV, neon.SMAXP),
    b"minv": (neon.SMINV, neon.SMINP),
    b"addlv": (neon.SADDLV, neon.SADDLP),
}
_PAIRWISE_FLOATS: Final = {b"faddv": b"faddp", b"fmaxv": b"fmaxp", b"fminv": b"fminp"}
# Whether the registers are interleaved in memory.
_TRANSFERS: Final = {b"2": True, b"3": True, b"4": True, b"1x2": False, b"1x3": False, b"1x4": False}


def build(edit: Editor, name: bytes, call: Value) -> i64:
    """Build an intrinsic that is named without `llvm.aarch64.neon.`, or return NONE."""
    if name.startswith(b"ld") and name[2:] in _TRANSFERS:
        return _load(edit, call, _TRANSFERS[name[2:]])
    if not len(call.args) or not _is_register(edit.type(call.args[0])):
        return NONE
    if name.startswith(b"st") and name[2:] in _TRANSFERS:
        return _store(edit, call, _TRANSFERS[name[2:]])
    source = edit.type(call.args[0])
    registers = [edit.parts(argument)[0] for argument in call.args]
    if is_short(source.element):
        return NONE
    if call.type.count == 1 and name[1:] == b"addlp":
        return edit.bundle(call.type, [_across(edit, name[:-1] + b"v", call, registers[0])])
    if not shapes.is_vector(call.type):
        return _across(edit, name, call, registers[0])
    result = _on_registers(edit, name, call, registers) if _is_register(call.type) else i64(NONE)
    return i64(NONE) if result == NONE else edit.bundle(call.type, [result])


def _is_register(type: Type) -> bool:
    fits = type.bits == shapes.WORD_BITS or type.bits == shapes.REGISTER_BITS
    return shapes.is_vector(type) and fits and type.element.bits >= I8.bits and lanes.in_registers(type)


def _for_width(word: i64, type: Type) -> i64:
    return word if type.bits == shapes.REGISTER_BITS else word & ~neon.FULL


def _on_registers(edit: Editor, name: bytes, call: Value, registers: list[i64]) -> i64:
    source = edit.type(call.args[0])
    element = call.type.element
    type = lanes.usual_register(call.type)
    amount = edit.value(registers[-1]).imm
    if name in _LANE_WISE:
        word = _for_width(neon.sized(_LANE_WISE[name], source.element), source)
        return edit.native(word, type, registers[0], registers[1] if len(registers) > 1 else i64(NONE))
    if name in _NARROWING:
        return edit.native(neon.sized(_NARROWING[name], element), type, registers[0])
    if name in _NARROWING_SHIFTS and 0 < amount <= element.bits:
        return edit.native(neon.shift_right(_NARROWING_SHIFTS[name], element, amount), type, registers[0])
    if name == b"vsri" and 0 < amount <= element.bits:
        return edit.native(
            neon.shift_right(neon.SRI, element, amount), type, registers[1], NONE, 0, registers[0]
        )
    if name == b"vsli" and 0 <= amount < element.bits:
        return edit.native(
            neon.shift_left(neon.SLI, element, amount), type, registers[1], NONE, 0, registers[0]
        )
    if name[:-1] == b"tbl":
        return _look_up(edit, NONE, registers[:-1], registers[-1])
    return _look_up(edit, registers[0], registers[1:-1], registers[-1]) if name[:-1] == b"tbx" else i64(NONE)


def _look_up(edit: Editor, result: i64, tables: list[i64], indices: i64) -> i64:
    """Look in one register at a time, so that the tables need not be in consecutive ones."""
    for position in range(len(tables)):
        local = edit.immediate(op.SUB, indices, position * V16I8.count)
        result = edit.native(
            neon.TBL if result == NONE else neon.TBX, V16I8, tables[position], local, 0, result
        )
    return result


def _across(edit: Editor, name: bytes, call: Value, register: i64) -> i64:
    source = edit.type(call.args[0])
    type = edit.type(register)
    if name in _PAIRWISE_FLOATS:
        word = neon.sized(_LANE_WISE[_PAIRWISE_FLOATS[name]], source.element)
        for _ in range(source.count // 2):
            register = edit.native(word, type, register, register)
        return lanes.get(edit, register, 0)
    if name[1:] not in _ACROSS or name[:1] not in b"su":
        return NONE
    across, pairwise = _ACROSS[name[1:]]
    signed = name.startswith(b"s")
    word = pairwise if source.count == 2 else across
    word = _for_width(
        neon.sized(word if signed or across == neon.ADDV else word | neon.UNSIGNED, source.element), source
    )
    widens = across == neon.SADDLV
    second = register if source.count == 2 and not widens else i64(NONE)
    total = edit.native(word, shapes.doubled_register(type) if widens else type, register, second)
    return edit.resize(lanes.get(edit, total, 0), call.type.scalar, signed and not widens)


def _load(edit: Editor, call: Value, interleaved: bool) -> i64:
    members = edit.leaves(call.type).types
    count = members[0].count
    whole = edit.load(shapes.vector_type(members[0].element, count * len(members)), call.args[0])
    if not interleaved:
        return edit.bundle(
            call.type, [shuffles.take(edit, whole, n * count, count) for n in range(len(members))]
        )
    strides = [[n + lane * len(members) for lane in range(count)] for n in range(len(members))]
    return edit.bundle(call.type, [edit.shuffle(whole, mask) for mask in strides])


def _store(edit: Editor, call: Value, interleaved: bool) -> i64:
    members = len(call.args) - 1
    count = edit.type(call.args[0]).count
    total = members * count
    whole = shuffles.take(edit, call.args[0], 0, total)
    for member in range(1, members):
        whole = shuffles.replace(edit, whole, member * count, call.args[member])
    if interleaved:
        whole = edit.shuffle(whole, [lane % members * count + lane // members for lane in range(total)])
    return edit.store(whole, call.args[members])
