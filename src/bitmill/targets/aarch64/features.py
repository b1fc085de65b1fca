"""The extensions of AArch64, what each implies, and which of them each processor that LLVM knows has."""

from typing import Final

from bitmill.codegen.subtarget import FeatureTable

FP: Final = 1 << 0
NEON: Final = 1 << 1
CRC: Final = 1 << 2
LSE: Final = 1 << 3
LSE2: Final = 1 << 4
LSE128: Final = 1 << 5
OUTLINE_ATOMICS: Final = 1 << 6
RCPC: Final = 1 << 7
RCPC2: Final = 1 << 8
RCPC3: Final = 1 << 9
RDM: Final = 1 << 10
AES: Final = 1 << 11
SHA2: Final = 1 << 12
SHA3: Final = 1 << 13
SM4: Final = 1 << 14
DOTPROD: Final = 1 << 15
FULLFP16: Final = 1 << 16
FP16FML: Final = 1 << 17
BF16: Final = 1 << 18
I8MM: Final = 1 << 19
JSCONV: Final = 1 << 20
COMPLXNUM: Final = 1 << 21
FPTOINT: Final = 1 << 22
PAUTH: Final = 1 << 23
MOPS: Final = 1 << 24
CSSC: Final = 1 << 25
SVE: Final = 1 << 26

_V8_1: Final = CRC | LSE | RDM
_V8_3: Final = _V8_1 | RCPC | JSCONV | COMPLXNUM | PAUTH
_V8_4: Final = _V8_3 | LSE2 | RCPC2 | DOTPROD
_V8_5: Final = _V8_4 | FPTOINT
_V8_6: Final = _V8_5 | BF16 | I8MM
_CORTEX_A55: Final = _V8_1 | RCPC | AES | SHA2 | DOTPROD | FULLFP16
_CORTEX_A510: Final = _V8_6 | FP16FML | SVE

# A feature's bit, what it implies, and its name. Features without a bit matter only for what they imply.
_FEATURES: Final = [
    (FP, 0, b"fp-armv8"),
    (NEON, FP, b"neon"),
    (CRC, 0, b"crc"),
    (LSE, 0, b"lse"),
    (LSE2, 0, b"lse2"),
    (LSE128, LSE, b"lse128"),
    (OUTLINE_ATOMICS, 0, b"outline-atomics"),
    (RCPC, 0, b"rcpc"),
    (RCPC2, RCPC, b"rcpc-immo"),
    (RCPC3, RCPC2, b"rcpc3"),
    (RDM, NEON, b"rdm"),
    (AES, NEON, b"aes"),
    (SHA2, NEON, b"sha2"),
    (SHA3, SHA2, b"sha3"),
    (SM4, NEON, b"sm4"),
    (DOTPROD, NEON, b"dotprod"),
    (FULLFP16, FP, b"fullfp16"),
    (FP16FML, NEON | FULLFP16, b"fp16fml"),
    (BF16, NEON, b"bf16"),
    (I8MM, NEON, b"i8mm"),
    (JSCONV, FP, b"jsconv"),
    (COMPLXNUM, NEON, b"complxnum"),
    (FPTOINT, FP, b"fptoint"),
    (PAUTH, 0, b"pauth"),
    (MOPS, 0, b"mops"),
    (CSSC, 0, b"cssc"),
    (SVE, FULLFP16, b"sve"),
    (0, FP, b"fprcvt lsfe"),
    (0, MOPS, b"mops-go"),
    (0, LSE128, b"d128"),
    (0, NEON, b"f8f16mm f8f32mm faminmax fp8 fp8dot2 fp8dot4 fp8fma lut"),
    (0, NEON | FULLFP16, b"f16f32dot f16f32mm f16mm"),
    (0, SVE, b"f32mm f64mm sve-b16mm sve-f16f32mm sve2 sve2-bitperm sve2p1 sve2p2 sve2p3"),
    (0, AES, b"sve-aes"),
    (0, SM4, b"sve-sm4"),
    (0, AES | SHA2, b"crypto"),
    (
        0,
        FULLFP16 | BF16,
        (
            b"sme sme-b16b16 sme-f16f16 sme-f64f64 sme-f8f16 sme-f8f32 sme-i16i64 sme-lutv2 sme-mop4 "
            b"sme-tmop sme2 sme2p1 sme2p2 sme2p3 ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4 "
            b"ssve-fp8fma"
        ),
    ),
    (0, SHA3, b"sve-sha3"),
    (0, BF16 | SVE, b"sme-fa64"),
    (0, AES | FULLFP16 | BF16, b"ssve-aes"),
    (0, AES | SVE, b"sve2-aes"),
    (0, SM4 | SVE, b"sve2-sm4"),
    (0, _V8_1, b"v8.1a v8.2a"),
    (0, CRC | LSE | RCPC2 | PAUTH, b"v8r"),
    (0, SHA3 | SVE, b"sve2-sha3"),
    (0, _V8_3, b"v8.3a"),
    (0, _V8_4, b"v8.4a"),
    (0, _V8_5, b"v8.5a v9a"),
    (0, _V8_6, b"v8.6a v8.7a v9.1a v9.2a"),
    (0, _V8_6 | MOPS, b"v8.8a v9.3a"),
    (0, _V8_6 | MOPS | CSSC, b"v8.9a v9.4a v9.5a v9.6a"),
    (0, _V8_6 | MOPS | CSSC | SVE, b"v9.7a"),
    (0, _V8_6 | AES | SHA3 | SM4 | FP16FML, b"oryon-1"),
]
_PROCESSORS: Final = [
    (NEON, b"generic"),
    (AES | SHA2, b"apple-a7 apple-a8 apple-a9 cyclone"),
    (
        CRC | AES | SHA2,
        (
            b"cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo thunderx "
            b"thunderxt81 thunderxt83 thunderxt88"
        ),
    ),
    (CRC | RDM | AES | SHA2, b"apple-a10 falkor"),
    (_V8_1 | AES | SHA2, b"thunderx2t99"),
    (_V8_1 | AES | SHA2 | FULLFP16, b"apple-a11 carmel"),
    (_V8_1 | AES | SHA2 | DOTPROD | FULLFP16, b"exynos-m4 exynos-m5"),
    (_V8_1 | AES | SHA2 | COMPLXNUM | SVE, b"a64fx"),
    (
        _CORTEX_A55,
        (
            b"cortex-a55 cortex-a65 cortex-a65ae cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 "
            b"cortex-a78ae cortex-x1 neoverse-e1 neoverse-n1"
        ),
    ),
    (_CORTEX_A55 | PAUTH, b"cortex-a78c"),
    (_V8_3 | AES | SHA2, b"thunderx3t110"),
    (_V8_3 | AES | SHA2 | FULLFP16, b"apple-a12 apple-s4 apple-s5"),
    (_V8_1 | AES | SHA2 | DOTPROD | FP16FML | JSCONV | COMPLXNUM, b"tsv110"),
    (_V8_3 | RCPC2 | DOTPROD | FP16FML, b"cortex-r82 cortex-r82ae"),
    (_CORTEX_A55 | LSE2 | RCPC2 | PAUTH, b"cortex-x1c"),
    (_V8_4 | AES | SHA2, b"saphira"),
    (_V8_4 | AES | SHA3 | FP16FML, b"apple-a13 apple-s6 apple-s7 apple-s8"),
    (_V8_5 | AES | SHA3 | FP16FML, b"apple-a14 apple-m1"),
    (
        _CORTEX_A510,
        (
            b"cobalt-100 cortex-a320 cortex-a510 cortex-a520 cortex-a520ae cortex-a710 cortex-a715 "
            b"cortex-a720 cortex-a720ae cortex-a725 cortex-x2 cortex-x3 cortex-x4 cortex-x925 neoverse-n2 "
            b"neoverse-n3 neoverse-v2 neoverse-v3 neoverse-v3ae"
        ),
    ),
    (_V8_6 | AES | SHA3 | FULLFP16, b"ampere1"),
    (_V8_6 | AES | SHA3 | SM4 | FULLFP16, b"ampere1a"),
    (
        _V8_6 | AES | SHA3 | FP16FML,
        b"apple-a15 apple-a16 apple-a17 apple-a18 apple-m2 apple-m3 apple-m4 apple-s10 apple-s9",
    ),
    (_CORTEX_A510 | RCPC3 | MOPS, b"c1-nano c1-premium c1-pro c1-ultra"),
    (_V8_6 | AES | SHA3 | SM4 | FULLFP16 | CSSC, b"ampere1b"),
    (_V8_6 | AES | SHA3 | FP16FML | CSSC, b"apple-a19 apple-m5 apple-latest"),
    (_V8_4 | AES | SHA3 | SM4 | FP16FML | BF16 | I8MM | SVE, b"neoverse-512tvb neoverse-v1"),
    (_V8_6 | AES | SHA3 | SM4 | FP16FML, b"oryon-1"),
    (_CORTEX_A510 | AES | SHA3 | SM4, b"gb10 grace olympus"),
    (_CORTEX_A510 | AES | SHA3 | SM4 | CSSC, b"ampere1c"),
    (_CORTEX_A510 | AES | SHA3 | SM4 | MOPS, b"fujitsu-monaka"),
]
FEATURES: Final = FeatureTable(_FEATURES, _PROCESSORS, 0)
