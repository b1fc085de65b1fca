"""The instructions that do on 512 bits just what they do on each half, and their encodings for that width."""

from typing import Final

from mypy_extensions import i64

from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import features, sse
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.intrinsics import instructions

# The feature, whether the encoding takes the W bit that VEX ignores, and the names.
_ROWS: Final = [
    (
        features.AVX512F,
        False,
        (
            "PADDD PSUBD PMULLD PAND PANDN POR PXOR PABSD PMINSD PMINUD PMAXSD PMAXUD PSLLD PSRLD PSRAD PSLLD_BY PSRLD_BY "
            "PSRAD_BY VPSLLVD VPSRLVD VPSRAVD PUNPCKLDQ PUNPCKHDQ PSHUFD SHUFPS UNPCKLPS UNPCKHPS VPERMILPS VPERMILPS_BY "
            "ADDPS SUBPS MULPS DIVPS SQRTPS MINPS MAXPS CVTDQ2PS CVTPS2DQ CVTTPS2DQ"
        ),
    ),
    (
        features.AVX512F,
        True,
        (
            "PADDQ PSUBQ PMULUDQ PMULDQ PSLLQ PSRLQ PSLLQ_BY PSRLQ_BY VPSLLVQ VPSRLVQ PUNPCKLQDQ PUNPCKHQDQ UNPCKLPD "
            "UNPCKHPD ADDPD SUBPD MULPD DIVPD SQRTPD MINPD MAXPD"
        ),
    ),
    (
        features.AVX512BW,
        False,
        (
            "PADDB PADDW PSUBB PSUBW PADDSB PADDSW PADDUSB PADDUSW PSUBSB PSUBSW PSUBUSB PSUBUSW PMULLW PMULHW PMULHUW "
            "PMULHRSW PMADDWD PMADDUBSW PSADBW PAVGB PAVGW PABSB PABSW PMINSB PMINUB PMINSW PMINUW PMAXSB PMAXUB PMAXSW "
            "PMAXUW PSLLW PSRLW PSRAW PSLLW_BY PSRLW_BY PSRAW_BY PSLLDQ_BY PSRLDQ_BY PUNPCKLBW PUNPCKHBW PUNPCKLWD "
            "PUNPCKHWD PACKSSWB PACKSSDW PACKUSWB PACKUSDW PSHUFB PSHUFLW PSHUFHW PALIGNR"
        ),
    ),
    (features.VPCLMULQDQ, False, "PCLMULQDQ"),
    (features.VAES, False, "AESENC AESENCLAST AESDEC AESDECLAST"),
    (features.AVX512VNNI, False, "VPDPBUSD VPDPBUSDS VPDPWSSD VPDPWSSDS"),
]
_NAMED: Final[dict[str, int]] = {**vars(instructions), **vars(sse)}
FORMS: Final = {
    _NAMED[name]: (feature, _NAMED[name] | x86.VEX | x86.EVEX | (x86.REX_W if takes_w else 0), name)
    for feature, takes_w, names in _ROWS
    for name in names.split()
}


def on_whole(opcode: i64, available: i64) -> i64:
    """Return an instruction's opcode for 512 bits in a function with some features, or NONE."""
    if opcode & sse.FUSED:
        return opcode
    return i64(FORMS[opcode][1]) if opcode in FORMS and available & FORMS[opcode][0] else i64(NONE)
