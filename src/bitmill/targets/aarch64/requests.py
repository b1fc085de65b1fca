"""What bitmill does about each target feature. Taking one away is harmless unless a row says otherwise."""

from typing import Final

from bitmill.requests import Requests

TARGET_FEATURES: Final = Requests(
    "target feature",
    b"""
honoured: the register is never allocated (-ffixed-xN)
    +reserve-x9, +reserve-x10, +reserve-x11, +reserve-x12, +reserve-x13, +reserve-x14, +reserve-x15,
    +reserve-x18, +reserve-x19, +reserve-x20, +reserve-x21, +reserve-x22, +reserve-x23, +reserve-x24,
    +reserve-x25, +reserve-x26, +reserve-x27, +reserve-x28, +reserve-x30, +reserve-lr-for-ra
honoured: a bit of the subtarget
    +aes, +bf16, +complxnum, +crc, +cssc, +dotprod, +fp-armv8, +fp16fml, +fptoint, +fullfp16, +i8mm,
    +jsconv, +lse, +lse128, +lse2, +mops, +neon, +outline-atomics, +pauth, +rcpc, +rcpc-immo, +rcpc3, +rdm,
    +sha2, +sha3, +sm4, +sve
harmless: only allows instructions, of which bitmill uses just those that it implies
    +CONTEXTIDREL2, +all, +altnzcv, +am, +amvs, +brbe, +bti, +btie, +ccdp, +ccidx, +ccpp, +chk, +clrbhb,
    +cmh, +cmpbr, +cpa, +crypto, +d128, +dit, +ecv, +el2vmsa, +el3, +ete, +f16f32dot, +f16f32mm, +f16mm,
    +f32mm, +f64mm, +f8f16mm, +f8f32mm, +faminmax, +fgt, +flagm, +fp8, +fp8dot2, +fp8dot4, +fp8fma, +fpac,
    +fprcvt, +gcie, +gcs, +hbc, +hcx, +ite, +lor, +ls64, +lscp, +lsfe, +lsui, +lut, +mec, +mops-go, +mpam,
    +mpamv2, +mte, +mtetc, +nmi, +nv, +occmo, +pan, +pan-rwv, +pauth-lr, +pcdphint, +perfmon, +poe2, +pops,
    +predres, +prfm-slc-target, +rand, +ras, +rasv2, +rme, +sb, +sel2, +sme, +sme-b16b16, +sme-f16f16,
    +sme-f64f64, +sme-f8f16, +sme-f8f32, +sme-fa64, +sme-i16i64, +sme-lutv2, +sme-mop4, +sme-tmop, +sme2,
    +sme2p1, +sme2p2, +sme2p3, +spe, +spe-eef, +specres2, +specrestrict, +ssbs, +ssve-aes, +ssve-bitperm,
    +ssve-fexpa, +ssve-fp8dot2, +ssve-fp8dot4, +ssve-fp8fma, +sve-aes, +sve-aes2, +sve-b16b16, +sve-b16mm,
    +sve-bfscale, +sve-bitperm, +sve-f16f32mm, +sve-sha3, +sve-sm4, +sve2, +sve2-aes, +sve2-bitperm,
    +sve2-sha3, +sve2-sm4, +sve2p1, +sve2p2, +sve2p3, +tev, +the, +tlb-rmi, +tlbid, +tlbiw, +tracev8.4,
    +trbe, +uaops, +v8.1a, +v8.2a, +v8.3a, +v8.4a, +v8.5a, +v8.6a, +v8.7a, +v8.8a, +v8.9a, +v8a, +v8r,
    +v9.1a, +v9.2a, +v9.3a, +v9.4a, +v9.5a, +v9.6a, +v9.7a, +v9a, +vh, +wfxt, +xs
harmless: tunes the code for a processor
    +a320, +a35, +a510, +a520, +a520ae, +a53, +a55, +a57, +a64fx, +a65, +a710, +a715, +a72, +a720, +a720ae,
    +a73, +a75, +a76, +a77, +a78, +a78ae, +a78c, +addr-lsl-slow-14, +aggressive-fma,
    +aggressive-interleaving, +alternate-sextload-cvt-f32-pattern, +alu-lsl-fast, +ampere1, +ampere1a,
    +ampere1b, +ampere1c, +apple-a10, +apple-a11, +apple-a12, +apple-a13, +apple-a14, +apple-a15,
    +apple-a16, +apple-a17, +apple-a7, +apple-m4, +apple-m5, +arith-bcc-fusion, +arith-cbz-fusion,
    +ascend-store-address, +avoid-ldapur, +balance-fp-ops, +c1-nano, +c1-premium, +c1-pro, +c1-ultra,
    +carmel, +cmp-bcc-fusion, +cortex-a725, +cortex-r82, +cortex-r82ae, +cortex-x1, +cortex-x2, +cortex-x3,
    +cortex-x4, +cortex-x925, +disable-fast-inc-vl, +disable-latency-sched-heuristic, +disable-ldp,
    +disable-maximize-scalable-bandwidth, +disable-stp, +disable-unpredicated-ld-st-lower,
    +enable-select-opt, +exynos-cheap-as-move, +exynosm3, +exynosm4, +falkor, +force-32bit-jump-tables,
    +fujitsu-monaka, +fuse-address, +fuse-addsub-2reg-const1, +fuse-adrp-add, +fuse-aes, +fuse-arith-logic,
    +fuse-crypto-eor, +fuse-csel, +fuse-cset, +fuse-literals, +kryo, +ldp-aligned-only,
    +max-interleave-factor-4, +neoverse512tvb, +neoversee1, +neoversen1, +neoversen2, +neoversen3,
    +neoversev1, +neoversev2, +neoversev3, +neoversev3AE, +no-sve-fp-ld1r, +no-zcz-fpr64, +olympus,
    +oryon-1, +predictable-select-expensive, +saphira, +slow-misaligned-128store, +slow-paired-128,
    +slow-strqro-store, +store-pair-suppress, +stp-aligned-only, +thunderx, +thunderx2t99, +thunderx3t110,
    +thunderxt81, +thunderxt83, +thunderxt88, +tsv110, +use-experimental-zeroing-pseudos,
    +use-fixed-over-scalable-if-equal-cost, +use-postra-scheduler, +use-reciprocal-square-root,
    +use-wzr-to-vec-move, +zcm-fpr128, +zcm-fpr32, +zcm-fpr64, +zcm-gpr32, +zcm-gpr64, +zcz-fp-workaround,
    +zcz-fpr128, +zcz-gpr32, +zcz-gpr64
harmless: concerns the front end or the assembler, or allows an omission
    +fmv, +harden-sls-nocomdat, +no-bti-at-return-twice, +no-neg-immediates
refused: -ffixed-xN for a register that calls use
    +reserve-x1, +reserve-x2, +reserve-x3, +reserve-x4, +reserve-x5, +reserve-x6, +reserve-x7, +reserve-x8,
    +reserve-x16, +reserve-x17
refused: -fcall-saved-xN
    +call-saved-x8, +call-saved-x9, +call-saved-x10, +call-saved-x11, +call-saved-x12, +call-saved-x13,
    +call-saved-x14, +call-saved-x15, +call-saved-x18
refused: -mharden-sls
    +harden-sls-blr, +harden-sls-retbr
refused: -mtp other than el0
    +tpidr-el1, +tpidr-el2, +tpidr-el3, +tpidrro-el0
refused: -fsanitize=hwaddress with tagged globals
    +tagged-globals
refused: -mstrict-align
    +strict-align
refused: -mfix-cortex-a53-835769
    +fix-cortex-a53-835769
refused: -mexecute-only
    +execute-only
refused: -mgeneral-regs-only, +nofp or +nosimd
    -fp-armv8, -neon
""",
)
