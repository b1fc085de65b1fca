"""The `llvm.x86.*` intrinsics that are one instruction on registers.

Those of AVX and AVX2 that treat each half of a 256-bit vector by itself are that instruction twice.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I64, V2I64
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import ones
from bitmill.legalise.vector import lanes
from bitmill.support.tables import NONE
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
    b"sse3.hadd.ps": (sse.HADDPS, 2),
    b"sse3.hadd.pd": (sse.HADDPD, 2),
    b"sse3.addsub.ps": (sse.ADDSUBPS, 2),
    b"sse3.addsub.pd": (sse.ADDSUBPD, 2),
    b"ssse3.pshuf.b.128": (sse.PSHUFB, 2),
    b"ssse3.phadd.w.128": (sse.PHADDW, 2),
    b"ssse3.phadd.d.128": (sse.PHADDD, 2),
    b"ssse3.phadd.sw.128": (sse.PHADDSW, 2),
    b"ssse3.phsub.w.128": (sse.PHSUBW, 2),
    b"ssse3.phsub.d.128": (sse.PHSUBD, 2),
    b"ssse3.phsub.sw.128": (sse.PHSUBSW, 2),
    b"ssse3.pmadd.ub.sw.128": (sse.PMADDUBSW, 2),
    b"ssse3.pmul.hr.sw.128": (sse.PMULHRSW, 2),
    b"ssse3.psign.b.128": (sse.PSIGNB, 2),
    b"ssse3.psign.w.128": (sse.PSIGNW, 2),
    b"ssse3.psign.d.128": (sse.PSIGND, 2),
    b"sse41.packusdw": (sse.PACKUSDW, 2),
    b"sse41.phminposuw": (sse.PHMINPOSUW, 1),
    b"sse41.round.ps": (sse.ROUNDPS, 1),
    b"sse41.round.pd": (sse.ROUNDPD, 1),
    b"sse41.round.ss": (sse.ROUNDSS, 2),
    b"sse41.round.sd": (sse.ROUNDSD, 2),
    b"sse41.dpps": (sse.DPPS, 2),
    b"sse41.dppd": (sse.DPPD, 2),
    b"sse41.mpsadbw": (sse.MPSADBW, 2),
    b"pclmulqdq": (sse.PCLMULQDQ, 2),
    b"aesni.aesimc": (sse.AESIMC, 1),
    b"aesni.aeskeygenassist": (sse.AESKEYGENASSIST, 1),
    b"aesni.aesenc": (sse.AESENC, 2),
    b"aesni.aesenclast": (sse.AESENCLAST, 2),
    b"aesni.aesdec": (sse.AESDEC, 2),
    b"aesni.aesdeclast": (sse.AESDECLAST, 2),
}
_ON_WORDS: Final = {b"sse42.crc32": sse.CRC32, b"bmi.pdep": sse.PDEP, b"bmi.pext": sse.PEXT}
# Without `sse2.` or `.128` and the like, the names of those that AVX and AVX2 do on each half.
_BY_HALVES: Final = (
    b"packsswb packssdw packuswb packusdw pavg.b pavg.w pmadd.wd pmulh.w pmulhu.w psad.bw pshuf.b phadd.w phadd.d "
    b"phadd.sw phsub.w phsub.d phsub.sw pmadd.ub.sw pmul.hr.sw psign.b psign.w psign.d min.ps min.pd max.ps max.pd "
    b"rcp.ps rsqrt.ps hadd.ps hadd.pd addsub.ps addsub.pd round.ps round.pd cmp.ps cmp.pd"
).split()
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
    b"sse.ldmxcsr": sse.LDMXCSR,
    b"sse.stmxcsr": sse.STMXCSR,
    b"rdtsc": sse.RDTSC,
    b"xgetbv": sse.XGETBV,
}
_CARRY_CHAINS: Final = {b"addcarry": op.ADD, b"subborrow": op.SUB}
_BASELINE_COMPARISONS: Final = 8


def build(edit: Editor, name: bytes, call: Value) -> i64:
    """Build an intrinsic that is named without `llvm.x86.`, or return NONE."""
    if name in _EFFECTS:
        return edit.native_effect(_EFFECTS[name], call.type, call.args[0] if len(call.args) else i64(NONE))
    family, _, member = name.partition(b".")
    if family in _CARRY_CHAINS:
        return _carry_chain(edit, _CARRY_CHAINS[family], call)
    on_words = _ON_WORDS.get(family + b"." + member.partition(b".")[0])
    if on_words is not None:
        return edit.native(on_words, call.type, call.args[0], call.args[1])
    if not len(call.args) or not shapes.is_vector(edit.type(call.args[0])):
        return NONE
    shift = member.replace(b"i.", b".")
    if family in (b"sse2", b"avx2") and shift in _SHIFTS:
        count = call.args[1]
        if shift != member:
            count = lanes.fill_register(edit, V2I64, [edit.resize(count, I64)])
        register = lanes.register_for(edit, call.type)
        return edit.bundle(
            call.type, [edit.native(_SHIFTS[shift], register, one, count) for one in edit.parts(call.args[0])]
        )
    if name == b"avx2.pmovmskb":
        return edit.cast(op.BITCAST, edit.test(op.SLT, call.args[0], 0), call.type)
    if family in (b"avx", b"avx2"):
        name = _half_of(member.removesuffix(b".256"))
    return _operation(edit, name, call) if name in _OPERATIONS else i64(NONE)


def _half_of(member: bytes) -> bytes:
    for name in _OPERATIONS if member in _BY_HALVES else []:
        if name.partition(b".")[2].removesuffix(b".128") == member:
            return name
    return b""


def _operation(edit: Editor, name: bytes, call: Value) -> i64:
    opcode, registers = _OPERATIONS[name]
    immediate = edit.value(call.args[registers]).imm & ones(8) if len(call.args) > registers else i64(0)
    if b".cmp." in name and immediate >= _BASELINE_COMPARISONS:
        return NONE
    firsts = edit.parts(call.args[0])
    seconds: list[i64] = edit.parts(call.args[1]) if registers > 1 else [NONE] * len(firsts)
    type = lanes.register_for(edit, call.type) if shapes.is_vector(call.type) else call.type
    return edit.bundle(
        call.type, [edit.native(opcode, type, firsts[n], seconds[n], immediate) for n in range(len(firsts))]
    )


def _carry_chain(edit: Editor, code: i64, call: Value) -> i64:
    """Add or subtract two words and a carry. The result is the carry out, as a byte, and the word."""
    type = edit.type(call.args[1])
    carry = edit.resize(edit.test(op.NE, call.args[0], 0), type)
    partial = edit.binary(code, call.args[1], call.args[2])
    first = edit.overflows(code, False, call.args[1], call.args[2])
    either = edit.binary(op.OR, first, edit.overflows(code, False, partial, carry))
    return edit.bundle(
        call.type, [edit.resize(either, edit.type(call.args[0])), edit.binary(code, partial, carry)]
    )
