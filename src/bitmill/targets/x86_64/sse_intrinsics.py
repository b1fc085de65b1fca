"""The `llvm.x86.*` intrinsics of SSE and SSE2 that are one instruction on registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.legalise import lanes, shapes
from bitmill.codegen.legalise.editor import Editor
from bitmill.ir import opcodes as op
from bitmill.ir.types import I64, V2I64, VOID
from bitmill.ir.values import Call, Value
from bitmill.tables import NONE
from bitmill.targets.x86_64 import sse

# The instruction, and how many registers it reads. A further argument is its immediate.
_OPERATIONS: Final = {
    b"sse.min.ps": (sse.MINPS, 2),
    b"sse.max.ps": (sse.MAXPS, 2),
    b"sse.min.ss": (sse.MINSS, 2),
    b"sse.max.ss": (sse.MAXSS, 2),
    b"sse.rcp.ps": (sse.RCPPS, 1),
    b"sse.rsqrt.ps": (sse.RSQRTPS, 1),
    b"sse.cmp.ps": (sse.CMPPS, 2),
    b"sse.cmp.ss": (sse.CMPSS, 2),
    b"sse.movmsk.ps": (sse.MOVMSKPS, 1),
    b"sse.cvtss2si": (sse.CVTSS2SI, 1),
    b"sse.cvtss2si64": (sse.CVTSS2SI, 1),
    b"sse.cvttss2si": (sse.CVTTSS2SI, 1),
    b"sse.cvttss2si64": (sse.CVTTSS2SI, 1),
    b"sse2.min.pd": (sse.MINPD, 2),
    b"sse2.max.pd": (sse.MAXPD, 2),
    b"sse2.min.sd": (sse.MINSD, 2),
    b"sse2.max.sd": (sse.MAXSD, 2),
    b"sse2.cmp.pd": (sse.CMPPD, 2),
    b"sse2.cmp.sd": (sse.CMPSD, 2),
    b"sse2.movmsk.pd": (sse.MOVMSKPD, 1),
    b"sse2.cvtsd2si": (sse.CVTSD2SI, 1),
    b"sse2.cvtsd2si64": (sse.CVTSD2SI, 1),
    b"sse2.cvttsd2si": (sse.CVTTSD2SI, 1),
    b"sse2.cvttsd2si64": (sse.CVTTSD2SI, 1),
    b"sse2.cvtsd2ss": (sse.CVTSD2SS, 2),
    b"sse2.cvtps2dq": (sse.CVTPS2DQ, 1),
    b"sse2.cvttps2dq": (sse.CVTTPS2DQ, 1),
    b"sse2.cvtpd2dq": (sse.CVTPD2DQ, 1),
    b"sse2.cvttpd2dq": (sse.CVTTPD2DQ, 1),
    b"sse2.cvtpd2ps": (sse.CVTPD2PS, 1),
    b"sse2.pmovmskb.128": (sse.PMOVMSKB, 1),
    b"sse2.packsswb.128": (sse.PACKSSWB, 2),
    b"sse2.packssdw.128": (sse.PACKSSDW, 2),
    b"sse2.packuswb.128": (sse.PACKUSWB, 2),
    b"sse2.pavg.b": (sse.PAVGB, 2),
    b"sse2.pavg.w": (sse.PAVGW, 2),
    b"sse2.pmadd.wd": (sse.PMADDWD, 2),
    b"sse2.pmulh.w": (sse.PMULHW, 2),
    b"sse2.pmulhu.w": (sse.PMULHUW, 2),
    b"sse2.psad.bw": (sse.PSADBW, 2),
}
_SHIFTS: Final = {
    b"psll.w": sse.PSLLW,
    b"psll.d": sse.PSLLD,
    b"psll.q": sse.PSLLQ,
    b"psrl.w": sse.PSRLW,
    b"psrl.d": sse.PSRLD,
    b"psrl.q": sse.PSRLQ,
    b"psra.w": sse.PSRAW,
    b"psra.d": sse.PSRAD,
}
_EFFECTS: Final = {
    b"sse.sfence": sse.SFENCE,
    b"sse2.lfence": sse.LFENCE,
    b"sse2.mfence": sse.MFENCE,
    b"sse2.pause": sse.PAUSE,
}
_CARRY_CHAINS: Final = {b"addcarry": op.ADD, b"subborrow": op.SUB}
_BASELINE_COMPARISONS: Final = 8


def build(edit: Editor, name: bytes, call: Call) -> i64:
    """Build an intrinsic that is named without `llvm.x86.`, or return NONE."""
    if name in _EFFECTS:
        effect = Value(op.TARGET_EFFECT, VOID)
        effect.aux = _EFFECTS[name]
        return edit.emit(effect)
    family, _, member = name.partition(b".")
    if family in _CARRY_CHAINS:
        return _carry_chain(edit, _CARRY_CHAINS[family], call)
    if not call.type.legal or not len(call.args) or not shapes.is_vector(edit.type(call.args[0])):
        return NONE
    first = call.args[0]
    last = call.args[len(call.args) - 1]
    shift = member.replace(b"i.", b".")
    if family == b"sse2" and shift in _SHIFTS:
        if shift != member:
            last = lanes.fill_register(edit, V2I64, [edit.resize(last, I64)])
        return edit.native(_SHIFTS[shift], call.type, first, last)
    if name not in _OPERATIONS:
        return NONE
    opcode, registers = _OPERATIONS[name]
    immediate = edit.value(last).imm if len(call.args) > registers else 0
    if not 0 <= immediate < _BASELINE_COMPARISONS:
        return NONE
    return edit.native(opcode, call.type, first, call.args[1] if registers > 1 else NONE, immediate)


def _carry_chain(edit: Editor, code: i64, call: Call) -> i64:
    """Add or subtract two words and a carry. The result is the carry out, as a byte, and the word."""
    type = edit.type(call.args[1])
    carry = edit.resize(edit.test(op.NE, call.args[0], 0), type)
    partial = edit.binary(code, call.args[1], call.args[2])
    first = edit.overflows(code, False, call.args[1], call.args[2])
    either = edit.binary(op.OR, first, edit.overflows(code, False, partial, carry))
    return edit.bundle(
        call.type, [edit.resize(either, edit.type(call.args[0])), edit.binary(code, partial, carry)]
    )
