"""The extensions of x86-64, what each implies, and which of them each processor that LLVM knows has."""

from typing import Final

from bitmill.codegen.subtarget import FeatureTable

X87: Final = 1 << 0
CX8: Final = 1 << 1
CX16: Final = 1 << 2
POPCNT: Final = 1 << 3
LZCNT: Final = 1 << 4
BMI: Final = 1 << 5
BMI2: Final = 1 << 6
MOVBE: Final = 1 << 7
ADX: Final = 1 << 8
CRC32: Final = 1 << 9
RDRND: Final = 1 << 10
RDSEED: Final = 1 << 11
SSE: Final = 1 << 12
SSE2: Final = 1 << 13
SSE3: Final = 1 << 14
SSSE3: Final = 1 << 15
SSE4_1: Final = 1 << 16
SSE4_2: Final = 1 << 17
AVX: Final = 1 << 18
AVX2: Final = 1 << 19
FMA: Final = 1 << 20
F16C: Final = 1 << 21
AES: Final = 1 << 22
VAES: Final = 1 << 23
PCLMUL: Final = 1 << 24
VPCLMULQDQ: Final = 1 << 25
SHA: Final = 1 << 26
GFNI: Final = 1 << 27
AVXVNNI: Final = 1 << 28
AVX512F: Final = 1 << 29
AVX512BW: Final = 1 << 30
AVX512DQ: Final = 1 << 31
AVX512VL: Final = 1 << 32
AVX512CD: Final = 1 << 33
AVX512VBMI: Final = 1 << 34
AVX512VBMI2: Final = 1 << 35
AVX512VNNI: Final = 1 << 36
AVX512VPOPCNTDQ: Final = 1 << 37
AVX512IFMA: Final = 1 << 38
AVX512BITALG: Final = 1 << 39
AVX512BF16: Final = 1 << 40
AVX512FP16: Final = 1 << 41

_V1: Final = X87 | CX8 | SSE2
_V2: Final = _V1 | CX16 | POPCNT | CRC32 | SSE4_2
_V3: Final = _V2 | LZCNT | BMI | BMI2 | MOVBE | AVX2 | FMA | F16C
_V4: Final = _V3 | AVX512BW | AVX512DQ | AVX512VL | AVX512CD
_SILVERMONT: Final = _V2 | MOVBE | RDRND | PCLMUL
_BROADWELL: Final = _V3 | ADX | RDRND | RDSEED | PCLMUL
_SKYLAKE_SERVER: Final = _V4 | ADX | RDRND | RDSEED | AES | PCLMUL
_ICE_LAKE: Final = (
    _SKYLAKE_SERVER
    | VAES
    | VPCLMULQDQ
    | SHA
    | GFNI
    | AVX512VBMI
    | AVX512VBMI2
    | AVX512VNNI
    | AVX512VPOPCNTDQ
    | AVX512IFMA
    | AVX512BITALG
)
_JAGUAR: Final = _V2 | LZCNT | BMI | MOVBE | F16C | AES | PCLMUL
_ZEN: Final = _BROADWELL | AES | SHA

# A feature's bit, what it implies, and its name. Features without a bit matter only for what they imply.
_FEATURES: Final = [
    (X87, 0, b"x87"),
    (CX8, 0, b"cx8"),
    (CX16, CX8, b"cx16"),
    (POPCNT, 0, b"popcnt"),
    (LZCNT, 0, b"lzcnt"),
    (BMI, 0, b"bmi"),
    (BMI2, 0, b"bmi2"),
    (MOVBE, 0, b"movbe"),
    (ADX, 0, b"adx"),
    (CRC32, 0, b"crc32"),
    (RDRND, 0, b"rdrnd"),
    (RDSEED, 0, b"rdseed"),
    (SSE, 0, b"sse"),
    (SSE2, SSE, b"sse2"),
    (SSE3, SSE2, b"sse3"),
    (SSSE3, SSE3, b"ssse3"),
    (SSE4_1, SSSE3, b"sse4.1"),
    (SSE4_2, SSE4_1, b"sse4.2"),
    (AVX, SSE4_2, b"avx"),
    (AVX2, AVX, b"avx2"),
    (FMA, AVX, b"fma"),
    (F16C, AVX, b"f16c"),
    (AES, SSE2, b"aes"),
    (VAES, AVX2 | AES, b"vaes"),
    (PCLMUL, SSE2, b"pclmul"),
    (VPCLMULQDQ, AVX | PCLMUL, b"vpclmulqdq"),
    (SHA, SSE2, b"sha"),
    (GFNI, SSE2, b"gfni"),
    (AVXVNNI, AVX2, b"avxvnni"),
    (AVX512F, AVX2 | FMA | F16C, b"avx512f"),
    (AVX512BW, AVX512F, b"avx512bw"),
    (AVX512DQ, AVX512F, b"avx512dq"),
    (AVX512VL, AVX512F, b"avx512vl"),
    (AVX512CD, AVX512F, b"avx512cd"),
    (AVX512VBMI, AVX512BW, b"avx512vbmi"),
    (AVX512VBMI2, AVX512BW, b"avx512vbmi2"),
    (AVX512VNNI, AVX512F, b"avx512vnni"),
    (AVX512VPOPCNTDQ, AVX512F, b"avx512vpopcntdq"),
    (AVX512IFMA, AVX512F, b"avx512ifma"),
    (AVX512BITALG, AVX512BW, b"avx512bitalg"),
    (AVX512BF16, AVX512BW, b"avx512bf16"),
    (AVX512FP16, AVX512BW, b"avx512fp16"),
    (0, SSE2, b"kl widekl"),
    (0, SSE3, b"sse4a"),
    (0, AVX, b"fma4 sm3 xop"),
    (0, AVX2, b"avxifma avxneconvert avxvnniint16 avxvnniint8 sha512 sm4"),
    (0, AVX512F, b"avx512vp2intersect"),
    (
        0,
        AVX512DQ
        | AVX512VL
        | AVX512CD
        | AVX512VBMI
        | AVX512VBMI2
        | AVX512VNNI
        | AVX512VPOPCNTDQ
        | AVX512IFMA
        | AVX512BITALG
        | AVX512BF16
        | AVX512FP16,
        b"avx10.1 avx10.1-512 avx10.2 avx10.2-512",
    ),
]
_PROCESSORS: Final = [
    (X87 | SSE2, b"c3 i386 i486 winchip-c6 winchip2"),
    (CX8 | SSE2, b"lakemont"),
    (
        _V1,
        (
            b"athlon athlon-4 athlon-fx athlon-mp athlon-tbird athlon-xp athlon64 c3-2 generic geode i586 "
            b"i686 k6 k6-2 k6-3 k8 opteron pentium pentium-m pentium-mmx pentium2 pentium3 pentium3m "
            b"pentium4 pentium4m pentium_4 pentium_ii pentium_iii pentium_iii_no_xmm_regs pentium_m "
            b"pentium_mmx pentium_pro pentiumpro x86-64"
        ),
    ),
    (_V1 | SSE3, b"pentium_4_sse3 prescott yonah"),
    (_V1 | CX16 | SSE3, b"athlon64-sse3 k8-sse3 nocona opteron-sse3"),
    (_V1 | CX16 | SSSE3, b"core2 core_2_duo_ssse3"),
    (_V1 | CX16 | POPCNT | LZCNT | SSE3, b"amdfam10 barcelona"),
    (_V1 | CX16 | MOVBE | SSSE3, b"atom bonnell"),
    (_V1 | CX16 | SSE4_1, b"core_2_duo_sse4_1 penryn"),
    (_V1 | CX16 | POPCNT | LZCNT | SSSE3, b"btver1"),
    (_V2, b"core_i7_sse4_2 corei7 nehalem x86-64-v2"),
    (_V2 | PCLMUL, b"core_aes_pclmulqdq westmere"),
    (_V2 | AVX | PCLMUL, b"core_2nd_gen_avx corei7-avx sandybridge"),
    (_SILVERMONT, b"atom_sse4_2 silvermont slm"),
    (_V2 | LZCNT | AVX | AES | PCLMUL, b"bdver1"),
    (_V2 | RDRND | F16C | PCLMUL, b"core-avx-i core_3rd_gen_avx ivybridge"),
    (_SILVERMONT | RDSEED | AES | SHA, b"atom_sse4_2_movbe goldmont goldmont-plus goldmont_plus"),
    (_V2 | LZCNT | BMI | FMA | F16C | AES | PCLMUL, b"bdver2 bdver3"),
    (_JAGUAR, b"btver2"),
    (_SILVERMONT | RDSEED | AES | SHA | GFNI, b"tremont"),
    (_V3, b"x86-64-v3"),
    (_V3 | RDRND | PCLMUL, b"core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx haswell"),
    (_V3 | RDRND | AES | PCLMUL, b"bdver4"),
    (_BROADWELL, b"broadwell core_5th_gen_avx core_5th_gen_avx_tsx"),
    (_BROADWELL | AES, b"skylake"),
    (_V4, b"x86-64-v4"),
    (_ZEN, b"znver1 znver2"),
    (_BROADWELL | AES | AVX512CD, b"knl mic_avx512"),
    (_BROADWELL | AES | AVX512CD | AVX512VPOPCNTDQ, b"knm"),
    (_ZEN | VAES | VPCLMULQDQ, b"znver3"),
    (
        _ZEN | VAES | VPCLMULQDQ | GFNI | AVXVNNI,
        (
            b"alderlake arrowlake arrowlake-s arrowlake_s clearwaterforest gracemont grandridge lunarlake "
            b"meteorlake pantherlake raptorlake sierraforest wildcatlake"
        ),
    ),
    (_SKYLAKE_SERVER, b"skx skylake-avx512 skylake_avx512"),
    (_SKYLAKE_SERVER | AVX512VNNI, b"cascadelake"),
    (_SKYLAKE_SERVER | AVX512VNNI | AVX512BF16, b"cooperlake"),
    (_SKYLAKE_SERVER | SHA | AVX512VBMI | AVX512IFMA, b"cannonlake"),
    (_ICE_LAKE, b"icelake-client icelake-server icelake_client icelake_server rocketlake tigerlake"),
    (_ICE_LAKE | AVX512BF16, b"znver4"),
    (_ICE_LAKE | AVXVNNI | AVX512BF16, b"znver5"),
    (
        _ICE_LAKE | AVXVNNI | AVX512BF16 | AVX512FP16,
        b"diamondrapids emeraldrapids graniterapids graniterapids-d graniterapids_d novalake sapphirerapids",
    ),
]
FEATURES: Final = FeatureTable(_FEATURES, _PROCESSORS, SSE2)
