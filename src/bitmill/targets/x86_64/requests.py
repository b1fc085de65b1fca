"""What bitmill does about each target feature. Taking one away is harmless unless a row says otherwise."""

from typing import Final

from bitmill.requests import Requests

TARGET_FEATURES: Final = Requests(
    "target feature",
    b"""
honoured: a bit of the subtarget
    +adx, +aes, +avx, +avx2, +avx512bf16, +avx512bitalg, +avx512bw, +avx512cd, +avx512dq, +avx512f,
    +avx512fp16, +avx512ifma, +avx512vbmi, +avx512vbmi2, +avx512vl, +avx512vnni, +avx512vpopcntdq, +avxvnni,
    +bmi, +bmi2, +crc32, +cx16, +cx8, +f16c, +fma, +gfni, +lzcnt, +movbe, +pclmul, +popcnt, +rdrnd, +rdseed,
    +sha, +sse, +sse2, +sse3, +sse4.1, +sse4.2, +ssse3, +vaes, +vpclmulqdq, +x87
harmless: only allows instructions, of which bitmill uses just those that it implies
    +64bit, +64bit-mode, +amx-avx512, +amx-bf16, +amx-complex, +amx-fp16, +amx-fp8, +amx-int8, +amx-movrs,
    +amx-tf32, +amx-tile, +avx10.1, +avx10.1-512, +avx10.2, +avx10.2-512, +avx512vp2intersect, +avxifma,
    +avxneconvert, +avxvnniint16, +avxvnniint8, +ccmp, +cf, +cldemote, +clflushopt, +clwb, +clzero, +cmov,
    +cmpccxadd, +egpr, +enqcmd, +evex512, +fma4, +fsgsbase, +fxsr, +hreset, +invpcid, +kl, +lwp, +mmx,
    +movdir64b, +movdiri, +movrs, +mwaitx, +ndd, +nf, +nopl, +pconfig, +pku, +ppx, +prefetchi, +prfchw,
    +ptwrite, +push2pop2, +raoint, +rdpid, +rdpru, +rtm, +sahf, +serialize, +sgx, +sha512, +shstk, +sm3,
    +sm4, +sse4a, +tbm, +tsxldtrk, +uintr, +usermsr, +waitpkg, +wbnoinvd, +widekl, +xop, +xsave, +xsavec,
    +xsaveopt, +xsaves, +zu, +inline-asm-use-gpr32, +sse-unaligned-mem
harmless: tunes the code for a processor
    +allow-light-256-bit, +branch-hint, +branchfusion, +ermsb, +false-deps-getmant, +false-deps-lzcnt-tzcnt,
    +false-deps-mulc, +false-deps-mullq, +false-deps-perm, +false-deps-popcnt, +false-deps-range,
    +fast-11bytenop, +fast-15bytenop, +fast-7bytenop, +fast-bextr, +fast-dpwssd, +fast-gather, +fast-hops,
    +fast-imm16, +fast-lzcnt, +fast-movbe, +fast-scalar-fsqrt, +fast-scalar-shift-masks, +fast-shld-rotate,
    +fast-variable-crosslane-shuffle, +fast-variable-perlane-shuffle, +fast-vector-fsqrt,
    +fast-vector-shift-masks, +faster-shift-than-shuffle, +fsrm, +idivl-to-divb, +idivq-to-divl, +lea-sp,
    +lea-uses-ag, +macrofusion, +no-bypass-delay, +no-bypass-delay-blend, +no-bypass-delay-mov,
    +no-bypass-delay-shuffle, +pad-short-functions, +prefer-128-bit, +prefer-256-bit, +prefer-legacy-setcc,
    +prefer-mask-registers, +prefer-movmsk-over-vtest, +prefer-no-gather, +prefer-no-scatter,
    +sbb-dep-breaking, +slow-3ops-lea, +slow-incdec, +slow-lea, +slow-pmaddwd, +slow-pmulld, +slow-pmullq,
    +slow-shld, +slow-two-mem-ops, +slow-unaligned-mem-16, +slow-unaligned-mem-32,
    +tuning-fast-imm-vector-shift, +use-glm-div-sqrt-costs, +use-slm-arith-costs, +vzeroupper
refused: -mretpoline
    +retpoline, +retpoline-external-thunk, +retpoline-indirect-branches, +retpoline-indirect-calls
refused: -mlvi-hardening, -mlvi-cfi or -mseses
    +lvi-cfi, +lvi-load-hardening, +seses
refused: -mharden-sls
    +harden-sls-ijmp, +harden-sls-ret
refused: -fsanitize=hwaddress with tagged globals
    +tagged-globals
refused: -mno-sse, -mno-sse2, -mno-x87, -msoft-float or -mgeneral-regs-only
    +soft-float, -sse, -sse2, -x87
refused: code that is not 64-bit
    +16bit-mode, +32bit-mode, -64bit-mode, +x32
""",
)
