"""The intrinsics on vectors from SSE to AVX2, with those for hashes, ciphers and finite fields."""

ROWS = b"""
sse.cmp.ps       v4f32(v4f32,v4f32,#i8)  sse  each CMPPS
sse.cmp.ss       v4f32(v4f32,v4f32,#i8)  sse  each CMPSS
sse.comieq.ss    i32(v4f32,v4f32)        sse  order COMISS eq
sse.comige.ss    i32(v4f32,v4f32)        sse  order COMISS ge
sse.comigt.ss    i32(v4f32,v4f32)        sse  order COMISS gt
sse.comile.ss    i32(v4f32,v4f32)        sse  order COMISS le
sse.comilt.ss    i32(v4f32,v4f32)        sse  order COMISS lt
sse.comineq.ss   i32(v4f32,v4f32)        sse  order COMISS neq
sse.cvtss2si     i32(v4f32)              sse  each CVTSS2SI
sse.cvtss2si64   i64(v4f32)              sse  each CVTSS2SI
sse.cvttss2si    i32(v4f32)              sse  each CVTTSS2SI
sse.cvttss2si64  i64(v4f32)              sse  each CVTTSS2SI
sse.max.ps       v4f32(v4f32,v4f32)      sse  each MAXPS
sse.max.ss       v4f32(v4f32,v4f32)      sse  each MAXSS
sse.min.ps       v4f32(v4f32,v4f32)      sse  each MINPS
sse.min.ss       v4f32(v4f32,v4f32)      sse  each MINSS
sse.movmsk.ps    i32(v4f32)              sse  each MOVMSKPS
sse.rcp.ps       v4f32(v4f32)            sse  each RCPPS
sse.rcp.ss       v4f32(v4f32)            sse  twice RCPSS
sse.rsqrt.ps     v4f32(v4f32)            sse  each RSQRTPS
sse.rsqrt.ss     v4f32(v4f32)            sse  twice RSQRTSS
sse.ucomieq.ss   i32(v4f32,v4f32)        sse  order UCOMISS eq
sse.ucomige.ss   i32(v4f32,v4f32)        sse  order UCOMISS ge
sse.ucomigt.ss   i32(v4f32,v4f32)        sse  order UCOMISS gt
sse.ucomile.ss   i32(v4f32,v4f32)        sse  order UCOMISS le
sse.ucomilt.ss   i32(v4f32,v4f32)        sse  order UCOMISS lt
sse.ucomineq.ss  i32(v4f32,v4f32)        sse  order UCOMISS neq

sse2.cmp.pd        v2f64(v2f64,v2f64,#i8)  sse2  each CMPPD
sse2.cmp.sd        v2f64(v2f64,v2f64,#i8)  sse2  each CMPSD
sse2.comieq.sd     i32(v2f64,v2f64)        sse2  order COMISD eq
sse2.comige.sd     i32(v2f64,v2f64)        sse2  order COMISD ge
sse2.comigt.sd     i32(v2f64,v2f64)        sse2  order COMISD gt
sse2.comile.sd     i32(v2f64,v2f64)        sse2  order COMISD le
sse2.comilt.sd     i32(v2f64,v2f64)        sse2  order COMISD lt
sse2.comineq.sd    i32(v2f64,v2f64)        sse2  order COMISD neq
sse2.cvtpd2dq      v4i32(v2f64)            sse2  each CVTPD2DQ
sse2.cvtpd2ps      v4f32(v2f64)            sse2  each CVTPD2PS
sse2.cvtps2dq      v4i32(v4f32)            sse2  each CVTPS2DQ
sse2.cvtsd2si      i32(v2f64)              sse2  each CVTSD2SI
sse2.cvtsd2si64    i64(v2f64)              sse2  each CVTSD2SI
sse2.cvtsd2ss      v4f32(v4f32,v2f64)      sse2  each CVTSD2SS
sse2.cvttpd2dq     v4i32(v2f64)            sse2  each CVTTPD2DQ
sse2.cvttps2dq     v4i32(v4f32)            sse2  each CVTTPS2DQ
sse2.cvttsd2si     i32(v2f64)              sse2  each CVTTSD2SI
sse2.cvttsd2si64   i64(v2f64)              sse2  each CVTTSD2SI
sse2.maskmov.dqu   void(v16i8,v16i8,ptr)   sse2  placed MASKMOVDQU reg rm edi
sse2.max.pd        v2f64(v2f64,v2f64)      sse2  each MAXPD
sse2.max.sd        v2f64(v2f64,v2f64)      sse2  each MAXSD
sse2.min.pd        v2f64(v2f64,v2f64)      sse2  each MINPD
sse2.min.sd        v2f64(v2f64,v2f64)      sse2  each MINSD
sse2.movmsk.pd     i32(v2f64)              sse2  each MOVMSKPD
sse2.packssdw.128  v8i16(v4i32,v4i32)      sse2  each PACKSSDW
sse2.packsswb.128  v16i8(v8i16,v8i16)      sse2  each PACKSSWB
sse2.packuswb.128  v16i8(v8i16,v8i16)      sse2  each PACKUSWB
sse2.pavg.b        v16i8(v16i8,v16i8)      sse2  each PAVGB
sse2.pavg.w        v8i16(v8i16,v8i16)      sse2  each PAVGW
sse2.pmadd.wd      v4i32(v8i16,v8i16)      sse2  each PMADDWD
sse2.pmovmskb.128  i32(v16i8)              sse2  each PMOVMSKB
sse2.pmulh.w       v8i16(v8i16,v8i16)      sse2  each PMULHW
sse2.pmulhu.w      v8i16(v8i16,v8i16)      sse2  each PMULHUW
sse2.psad.bw       v2i64(v16i8,v16i8)      sse2  each PSADBW
sse2.psll.d        v4i32(v4i32,v4i32)      sse2  shift PSLLD left
sse2.psll.q        v2i64(v2i64,v2i64)      sse2  shift PSLLQ left
sse2.psll.w        v8i16(v8i16,v8i16)      sse2  shift PSLLW left
sse2.pslli.d       v4i32(v4i32,i32)        sse2  shift PSLLD left
sse2.pslli.q       v2i64(v2i64,i32)        sse2  shift PSLLQ left
sse2.pslli.w       v8i16(v8i16,i32)        sse2  shift PSLLW left
sse2.psra.d        v4i32(v4i32,v4i32)      sse2  shift PSRAD signed
sse2.psra.w        v8i16(v8i16,v8i16)      sse2  shift PSRAW signed
sse2.psrai.d       v4i32(v4i32,i32)        sse2  shift PSRAD signed
sse2.psrai.w       v8i16(v8i16,i32)        sse2  shift PSRAW signed
sse2.psrl.d        v4i32(v4i32,v4i32)      sse2  shift PSRLD right
sse2.psrl.q        v2i64(v2i64,v2i64)      sse2  shift PSRLQ right
sse2.psrl.w        v8i16(v8i16,v8i16)      sse2  shift PSRLW right
sse2.psrli.d       v4i32(v4i32,i32)        sse2  shift PSRLD right
sse2.psrli.q       v2i64(v2i64,i32)        sse2  shift PSRLQ right
sse2.psrli.w       v8i16(v8i16,i32)        sse2  shift PSRLW right
sse2.ucomieq.sd    i32(v2f64,v2f64)        sse2  order UCOMISD eq
sse2.ucomige.sd    i32(v2f64,v2f64)        sse2  order UCOMISD ge
sse2.ucomigt.sd    i32(v2f64,v2f64)        sse2  order UCOMISD gt
sse2.ucomile.sd    i32(v2f64,v2f64)        sse2  order UCOMISD le
sse2.ucomilt.sd    i32(v2f64,v2f64)        sse2  order UCOMISD lt
sse2.ucomineq.sd   i32(v2f64,v2f64)        sse2  order UCOMISD neq

sse3.addsub.pd  v2f64(v2f64,v2f64)  sse3  each ADDSUBPD
sse3.addsub.ps  v4f32(v4f32,v4f32)  sse3  each ADDSUBPS
sse3.hadd.pd    v2f64(v2f64,v2f64)  sse3  each HADDPD
sse3.hadd.ps    v4f32(v4f32,v4f32)  sse3  each HADDPS
sse3.hsub.pd    v2f64(v2f64,v2f64)  sse3  each HSUBPD
sse3.hsub.ps    v4f32(v4f32,v4f32)  sse3  each HSUBPS
sse3.ldu.dq     v16i8(ptr)          sse3  load

ssse3.phadd.d.128      v4i32(v4i32,v4i32)  ssse3  each PHADDD
ssse3.phadd.sw.128     v8i16(v8i16,v8i16)  ssse3  each PHADDSW
ssse3.phadd.w.128      v8i16(v8i16,v8i16)  ssse3  each PHADDW
ssse3.phsub.d.128      v4i32(v4i32,v4i32)  ssse3  each PHSUBD
ssse3.phsub.sw.128     v8i16(v8i16,v8i16)  ssse3  each PHSUBSW
ssse3.phsub.w.128      v8i16(v8i16,v8i16)  ssse3  each PHSUBW
ssse3.pmadd.ub.sw.128  v8i16(v16i8,v16i8)  ssse3  each PMADDUBSW
ssse3.pmul.hr.sw.128   v8i16(v8i16,v8i16)  ssse3  each PMULHRSW
ssse3.pshuf.b.128      v16i8(v16i8,v16i8)  ssse3  each PSHUFB
ssse3.psign.b.128      v16i8(v16i8,v16i8)  ssse3  each PSIGNB
ssse3.psign.d.128      v4i32(v4i32,v4i32)  ssse3  each PSIGND
ssse3.psign.w.128      v8i16(v8i16,v8i16)  ssse3  each PSIGNW

sse41.blendvpd    v2f64(v2f64,v2f64,v2f64)  sse4.1  each BLENDVPD
sse41.blendvps    v4f32(v4f32,v4f32,v4f32)  sse4.1  each BLENDVPS
sse41.dppd        v2f64(v2f64,v2f64,#i8)    sse4.1  each DPPD
sse41.dpps        v4f32(v4f32,v4f32,#i8)    sse4.1  each DPPS
sse41.insertps    v4f32(v4f32,v4f32,#i8)    sse4.1  each INSERTPS
sse41.mpsadbw     v8i16(v16i8,v16i8,#i8)    sse4.1  each MPSADBW
sse41.packusdw    v8i16(v4i32,v4i32)        sse4.1  each PACKUSDW
sse41.pblendvb    v16i8(v16i8,v16i8,v16i8)  sse4.1  each PBLENDVB
sse41.phminposuw  v8i16(v8i16)              sse4.1  each PHMINPOSUW
sse41.ptestc      i32(v2i64,v2i64)          sse4.1  test PTEST carry
sse41.ptestnzc    i32(v2i64,v2i64)          sse4.1  test PTEST above
sse41.ptestz      i32(v2i64,v2i64)          sse4.1  test PTEST zero
sse41.round.pd    v2f64(v2f64,#i32)         sse4.1  each ROUNDPD
sse41.round.ps    v4f32(v4f32,#i32)         sse4.1  each ROUNDPS
sse41.round.sd    v2f64(v2f64,v2f64,#i32)   sse4.1  each ROUNDSD
sse41.round.ss    v4f32(v4f32,v4f32,#i32)   sse4.1  each ROUNDSS

sse42.pcmpestri128   i32(v16i8,i32,v16i8,i32,#i8)    sse4.2  placed PCMPESTRI reg eax rm edx > ecx
sse42.pcmpestria128  i32(v16i8,i32,v16i8,i32,#i8)    sse4.2  placed PCMPESTRI reg eax rm edx > above (ecx)
sse42.pcmpestric128  i32(v16i8,i32,v16i8,i32,#i8)    sse4.2  placed PCMPESTRI reg eax rm edx > carry (ecx)
sse42.pcmpestrio128  i32(v16i8,i32,v16i8,i32,#i8)    sse4.2  placed PCMPESTRI reg eax rm edx > overflow (ecx)
sse42.pcmpestris128  i32(v16i8,i32,v16i8,i32,#i8)    sse4.2  placed PCMPESTRI reg eax rm edx > sign (ecx)
sse42.pcmpestriz128  i32(v16i8,i32,v16i8,i32,#i8)    sse4.2  placed PCMPESTRI reg eax rm edx > zero (ecx)
sse42.pcmpestrm128   v16i8(v16i8,i32,v16i8,i32,#i8)  sse4.2  placed PCMPESTRM reg eax rm edx > xmm0
sse42.pcmpistri128   i32(v16i8,v16i8,#i8)            sse4.2  placed PCMPISTRI reg rm > ecx
sse42.pcmpistria128  i32(v16i8,v16i8,#i8)            sse4.2  placed PCMPISTRI reg rm > above (ecx)
sse42.pcmpistric128  i32(v16i8,v16i8,#i8)            sse4.2  placed PCMPISTRI reg rm > carry (ecx)
sse42.pcmpistrio128  i32(v16i8,v16i8,#i8)            sse4.2  placed PCMPISTRI reg rm > overflow (ecx)
sse42.pcmpistris128  i32(v16i8,v16i8,#i8)            sse4.2  placed PCMPISTRI reg rm > sign (ecx)
sse42.pcmpistriz128  i32(v16i8,v16i8,#i8)            sse4.2  placed PCMPISTRI reg rm > zero (ecx)
sse42.pcmpistrm128   v16i8(v16i8,v16i8,#i8)          sse4.2  placed PCMPISTRM reg rm > xmm0

sse4a.extrq     v2i64(v2i64,v16i8)          sse4a  each EXTRQ
sse4a.extrqi    v2i64(v2i64,#i8,#i8)        sse4a  field EXTRQ
sse4a.insertq   v2i64(v2i64,v2i64)          sse4a  each INSERTQ
sse4a.insertqi  v2i64(v2i64,v2i64,#i8,#i8)  sse4a  field INSERTQ

avx.addsub.pd.256      v4f64(v4f64,v4f64)        avx  each ADDSUBPD
avx.addsub.ps.256      v8f32(v8f32,v8f32)        avx  each ADDSUBPS
avx.blendv.pd.256      v4f64(v4f64,v4f64,v4f64)  avx  each BLENDVPD
avx.blendv.ps.256      v8f32(v8f32,v8f32,v8f32)  avx  each BLENDVPS
avx.cmp.pd.256         v4f64(v4f64,v4f64,#i8)    avx  each CMPPD
avx.cmp.ps.256         v8f32(v8f32,v8f32,#i8)    avx  each CMPPS
avx.cvt.pd2.ps.256     v4f32(v4f64)              avx  each CVTPD2PS
avx.cvt.pd2dq.256      v4i32(v4f64)              avx  each CVTPD2DQ
avx.cvt.ps2dq.256      v8i32(v8f32)              avx  each CVTPS2DQ
avx.cvtt.pd2dq.256     v4i32(v4f64)              avx  each CVTTPD2DQ
avx.cvtt.ps2dq.256     v8i32(v8f32)              avx  each CVTTPS2DQ
avx.dp.ps.256          v8f32(v8f32,v8f32,#i8)    avx  each DPPS
avx.hadd.pd.256        v4f64(v4f64,v4f64)        avx  each HADDPD
avx.hadd.ps.256        v8f32(v8f32,v8f32)        avx  each HADDPS
avx.hsub.pd.256        v4f64(v4f64,v4f64)        avx  each HSUBPD
avx.hsub.ps.256        v8f32(v8f32,v8f32)        avx  each HSUBPS
avx.ldu.dq.256         v32i8(ptr)                avx  load
avx.maskload.pd        v2f64(ptr,v2i64)          avx  masked_load
avx.maskload.pd.256    v4f64(ptr,v4i64)          avx  masked_load
avx.maskload.ps        v4f32(ptr,v4i32)          avx  masked_load
avx.maskload.ps.256    v8f32(ptr,v8i32)          avx  masked_load
avx.maskstore.pd       void(ptr,v2i64,v2f64)     avx  masked_store
avx.maskstore.pd.256   void(ptr,v4i64,v4f64)     avx  masked_store
avx.maskstore.ps       void(ptr,v4i32,v4f32)     avx  masked_store
avx.maskstore.ps.256   void(ptr,v8i32,v8f32)     avx  masked_store
avx.max.pd.256         v4f64(v4f64,v4f64)        avx  each MAXPD
avx.max.ps.256         v8f32(v8f32,v8f32)        avx  each MAXPS
avx.min.pd.256         v4f64(v4f64,v4f64)        avx  each MINPD
avx.min.ps.256         v8f32(v8f32,v8f32)        avx  each MINPS
avx.movmsk.pd.256      i32(v4f64)                avx  each MOVMSKPD
avx.movmsk.ps.256      i32(v8f32)                avx  each MOVMSKPS
avx.ptestc.256         i32(v4i64,v4i64)          avx  test PTEST carry
avx.ptestnzc.256       i32(v4i64,v4i64)          avx  test PTEST above
avx.ptestz.256         i32(v4i64,v4i64)          avx  test PTEST zero
avx.rcp.ps.256         v8f32(v8f32)              avx  each RCPPS
avx.round.pd.256       v4f64(v4f64,#i32)         avx  each ROUNDPD
avx.round.ps.256       v8f32(v8f32,#i32)         avx  each ROUNDPS
avx.rsqrt.ps.256       v8f32(v8f32)              avx  each RSQRTPS
avx.vpermilvar.pd      v2f64(v2f64,v2i64)        avx  each VPERMILPD
avx.vpermilvar.pd.256  v4f64(v4f64,v4i64)        avx  each VPERMILPD
avx.vpermilvar.ps      v4f32(v4f32,v4i32)        avx  each VPERMILPS
avx.vpermilvar.ps.256  v8f32(v8f32,v8i32)        avx  each VPERMILPS
avx.vtestc.pd          i32(v2f64,v2f64)          avx  test VTESTPD carry
avx.vtestc.pd.256      i32(v4f64,v4f64)          avx  test VTESTPD carry
avx.vtestc.ps          i32(v4f32,v4f32)          avx  test VTESTPS carry
avx.vtestc.ps.256      i32(v8f32,v8f32)          avx  test VTESTPS carry
avx.vtestnzc.pd        i32(v2f64,v2f64)          avx  test VTESTPD above
avx.vtestnzc.pd.256    i32(v4f64,v4f64)          avx  test VTESTPD above
avx.vtestnzc.ps        i32(v4f32,v4f32)          avx  test VTESTPS above
avx.vtestnzc.ps.256    i32(v8f32,v8f32)          avx  test VTESTPS above
avx.vtestz.pd          i32(v2f64,v2f64)          avx  test VTESTPD zero
avx.vtestz.pd.256      i32(v4f64,v4f64)          avx  test VTESTPD zero
avx.vtestz.ps          i32(v4f32,v4f32)          avx  test VTESTPS zero
avx.vtestz.ps.256      i32(v8f32,v8f32)          avx  test VTESTPS zero
avx.vzeroall           void()                    avx  placed VZEROALL > (vectors)
avx.vzeroupper         void()                    avx  placed VZEROUPPER > (vectors)

avx2.gather.d.d       v4i32(v4i32,ptr,v4i32,v4i32,#i8)  avx2  gather
avx2.gather.d.d.256   v8i32(v8i32,ptr,v8i32,v8i32,#i8)  avx2  gather
avx2.gather.d.pd      v2f64(v2f64,ptr,v4i32,v2f64,#i8)  avx2  gather
avx2.gather.d.pd.256  v4f64(v4f64,ptr,v4i32,v4f64,#i8)  avx2  gather
avx2.gather.d.ps      v4f32(v4f32,ptr,v4i32,v4f32,#i8)  avx2  gather
avx2.gather.d.ps.256  v8f32(v8f32,ptr,v8i32,v8f32,#i8)  avx2  gather
avx2.gather.d.q       v2i64(v2i64,ptr,v4i32,v2i64,#i8)  avx2  gather
avx2.gather.d.q.256   v4i64(v4i64,ptr,v4i32,v4i64,#i8)  avx2  gather
avx2.gather.q.d       v4i32(v4i32,ptr,v2i64,v4i32,#i8)  avx2  gather
avx2.gather.q.d.256   v4i32(v4i32,ptr,v4i64,v4i32,#i8)  avx2  gather
avx2.gather.q.pd      v2f64(v2f64,ptr,v2i64,v2f64,#i8)  avx2  gather
avx2.gather.q.pd.256  v4f64(v4f64,ptr,v4i64,v4f64,#i8)  avx2  gather
avx2.gather.q.ps      v4f32(v4f32,ptr,v2i64,v4f32,#i8)  avx2  gather
avx2.gather.q.ps.256  v4f32(v4f32,ptr,v4i64,v4f32,#i8)  avx2  gather
avx2.gather.q.q       v2i64(v2i64,ptr,v2i64,v2i64,#i8)  avx2  gather
avx2.gather.q.q.256   v4i64(v4i64,ptr,v4i64,v4i64,#i8)  avx2  gather
avx2.maskload.d       v4i32(ptr,v4i32)                  avx2  masked_load
avx2.maskload.d.256   v8i32(ptr,v8i32)                  avx2  masked_load
avx2.maskload.q       v2i64(ptr,v2i64)                  avx2  masked_load
avx2.maskload.q.256   v4i64(ptr,v4i64)                  avx2  masked_load
avx2.maskstore.d      void(ptr,v4i32,v4i32)             avx2  masked_store
avx2.maskstore.d.256  void(ptr,v8i32,v8i32)             avx2  masked_store
avx2.maskstore.q      void(ptr,v2i64,v2i64)             avx2  masked_store
avx2.maskstore.q.256  void(ptr,v4i64,v4i64)             avx2  masked_store
avx2.mpsadbw          v16i16(v32i8,v32i8,#i8)           avx2  each MPSADBW
avx2.packssdw         v16i16(v8i32,v8i32)               avx2  each PACKSSDW
avx2.packsswb         v32i8(v16i16,v16i16)              avx2  each PACKSSWB
avx2.packusdw         v16i16(v8i32,v8i32)               avx2  each PACKUSDW
avx2.packuswb         v32i8(v16i16,v16i16)              avx2  each PACKUSWB
avx2.pavg.b           v32i8(v32i8,v32i8)                avx2  each PAVGB
avx2.pavg.w           v16i16(v16i16,v16i16)             avx2  each PAVGW
avx2.pblendvb         v32i8(v32i8,v32i8,v32i8)          avx2  each PBLENDVB
avx2.permd            v8i32(v8i32,v8i32)                avx2  swapped VPERMD
avx2.permps           v8f32(v8f32,v8i32)                avx2  swapped VPERMPS
avx2.phadd.d          v8i32(v8i32,v8i32)                avx2  each PHADDD
avx2.phadd.sw         v16i16(v16i16,v16i16)             avx2  each PHADDSW
avx2.phadd.w          v16i16(v16i16,v16i16)             avx2  each PHADDW
avx2.phsub.d          v8i32(v8i32,v8i32)                avx2  each PHSUBD
avx2.phsub.sw         v16i16(v16i16,v16i16)             avx2  each PHSUBSW
avx2.phsub.w          v16i16(v16i16,v16i16)             avx2  each PHSUBW
avx2.pmadd.ub.sw      v16i16(v32i8,v32i8)               avx2  each PMADDUBSW
avx2.pmadd.wd         v8i32(v16i16,v16i16)              avx2  each PMADDWD
avx2.pmovmskb         i32(v32i8)                        avx2  each PMOVMSKB
avx2.pmul.hr.sw       v16i16(v16i16,v16i16)             avx2  each PMULHRSW
avx2.pmulh.w          v16i16(v16i16,v16i16)             avx2  each PMULHW
avx2.pmulhu.w         v16i16(v16i16,v16i16)             avx2  each PMULHUW
avx2.psad.bw          v4i64(v32i8,v32i8)                avx2  each PSADBW
avx2.pshuf.b          v32i8(v32i8,v32i8)                avx2  each PSHUFB
avx2.psign.b          v32i8(v32i8,v32i8)                avx2  each PSIGNB
avx2.psign.d          v8i32(v8i32,v8i32)                avx2  each PSIGND
avx2.psign.w          v16i16(v16i16,v16i16)             avx2  each PSIGNW
avx2.psll.d           v8i32(v8i32,v4i32)                avx2  shift PSLLD left
avx2.psll.q           v4i64(v4i64,v2i64)                avx2  shift PSLLQ left
avx2.psll.w           v16i16(v16i16,v8i16)              avx2  shift PSLLW left
avx2.pslli.d          v8i32(v8i32,i32)                  avx2  shift PSLLD left
avx2.pslli.q          v4i64(v4i64,i32)                  avx2  shift PSLLQ left
avx2.pslli.w          v16i16(v16i16,i32)                avx2  shift PSLLW left
avx2.psllv.d          v4i32(v4i32,v4i32)                avx2  each VPSLLVD
avx2.psllv.d.256      v8i32(v8i32,v8i32)                avx2  each VPSLLVD
avx2.psllv.q          v2i64(v2i64,v2i64)                avx2  each VPSLLVQ
avx2.psllv.q.256      v4i64(v4i64,v4i64)                avx2  each VPSLLVQ
avx2.psra.d           v8i32(v8i32,v4i32)                avx2  shift PSRAD signed
avx2.psra.w           v16i16(v16i16,v8i16)              avx2  shift PSRAW signed
avx2.psrai.d          v8i32(v8i32,i32)                  avx2  shift PSRAD signed
avx2.psrai.w          v16i16(v16i16,i32)                avx2  shift PSRAW signed
avx2.psrav.d          v4i32(v4i32,v4i32)                avx2  each VPSRAVD
avx2.psrav.d.256      v8i32(v8i32,v8i32)                avx2  each VPSRAVD
avx2.psrl.d           v8i32(v8i32,v4i32)                avx2  shift PSRLD right
avx2.psrl.q           v4i64(v4i64,v2i64)                avx2  shift PSRLQ right
avx2.psrl.w           v16i16(v16i16,v8i16)              avx2  shift PSRLW right
avx2.psrli.d          v8i32(v8i32,i32)                  avx2  shift PSRLD right
avx2.psrli.q          v4i64(v4i64,i32)                  avx2  shift PSRLQ right
avx2.psrli.w          v16i16(v16i16,i32)                avx2  shift PSRLW right
avx2.psrlv.d          v4i32(v4i32,v4i32)                avx2  each VPSRLVD
avx2.psrlv.d.256      v8i32(v8i32,v8i32)                avx2  each VPSRLVD
avx2.psrlv.q          v2i64(v2i64,v2i64)                avx2  each VPSRLVQ
avx2.psrlv.q.256      v4i64(v4i64,v4i64)                avx2  each VPSRLVQ

fma.vfmaddsub.pd      v2f64(v2f64,v2f64,v2f64)  fma  each VFMADDSUB231PD
fma.vfmaddsub.pd.256  v4f64(v4f64,v4f64,v4f64)  fma  each VFMADDSUB231PD
fma.vfmaddsub.ps      v4f32(v4f32,v4f32,v4f32)  fma  each VFMADDSUB231PS
fma.vfmaddsub.ps.256  v8f32(v8f32,v8f32,v8f32)  fma  each VFMADDSUB231PS

vcvtps2ph.128  v8i16(v4f32,#i32)  f16c  each VCVTPS2PH
vcvtps2ph.256  v8i16(v8f32,#i32)  f16c  each VCVTPS2PH

aesni.aesdec           v2i64(v2i64,v2i64)  aes  each AESDEC
aesni.aesdeclast       v2i64(v2i64,v2i64)  aes  each AESDECLAST
aesni.aesenc           v2i64(v2i64,v2i64)  aes  each AESENC
aesni.aesenclast       v2i64(v2i64,v2i64)  aes  each AESENCLAST
aesni.aesimc           v2i64(v2i64)        aes  each AESIMC
aesni.aeskeygenassist  v2i64(v2i64,#i8)    aes  each AESKEYGENASSIST

vgf2p8affineinvqb.128  v16i8(v16i8,v16i8,#i8)  gfni  each GF2P8AFFINEINVQB
vgf2p8affineqb.128     v16i8(v16i8,v16i8,#i8)  gfni  each GF2P8AFFINEQB
vgf2p8mulb.128         v16i8(v16i8,v16i8)      gfni  each GF2P8MULB

vgf2p8affineinvqb.256  v32i8(v32i8,v32i8,#i8)  gfni+avx  each GF2P8AFFINEINVQB
vgf2p8affineqb.256     v32i8(v32i8,v32i8,#i8)  gfni+avx  each GF2P8AFFINEQB
vgf2p8mulb.256         v32i8(v32i8,v32i8)      gfni+avx  each GF2P8MULB

vgf2p8affineinvqb.512  v64i8(v64i8,v64i8,#i8)  gfni+avx512f  each GF2P8AFFINEINVQB
vgf2p8affineqb.512     v64i8(v64i8,v64i8,#i8)  gfni+avx512f  each GF2P8AFFINEQB
vgf2p8mulb.512         v64i8(v64i8,v64i8)      gfni+avx512f  each GF2P8MULB

pclmulqdq  v2i64(v2i64,v2i64,#i8)  pclmul  each PCLMULQDQ

sha1msg1     v4i32(v4i32,v4i32)        sha  each SHA1MSG1
sha1msg2     v4i32(v4i32,v4i32)        sha  each SHA1MSG2
sha1nexte    v4i32(v4i32,v4i32)        sha  each SHA1NEXTE
sha1rnds4    v4i32(v4i32,v4i32,#i8)    sha  each SHA1RNDS4
sha256msg1   v4i32(v4i32,v4i32)        sha  each SHA256MSG1
sha256msg2   v4i32(v4i32,v4i32)        sha  each SHA256MSG2
sha256rnds2  v4i32(v4i32,v4i32,v4i32)  sha  each SHA256RNDS2

aesni.aesdec.256      v4i64(v4i64,v4i64)  vaes  each AESDEC
aesni.aesdeclast.256  v4i64(v4i64,v4i64)  vaes  each AESDECLAST
aesni.aesenc.256      v4i64(v4i64,v4i64)  vaes  each AESENC
aesni.aesenclast.256  v4i64(v4i64,v4i64)  vaes  each AESENCLAST

aesni.aesdec.512      v8i64(v8i64,v8i64)  vaes+avx512f  each AESDEC
aesni.aesdeclast.512  v8i64(v8i64,v8i64)  vaes+avx512f  each AESDECLAST
aesni.aesenc.512      v8i64(v8i64,v8i64)  vaes+avx512f  each AESENC
aesni.aesenclast.512  v8i64(v8i64,v8i64)  vaes+avx512f  each AESENCLAST

pclmulqdq.256  v4i64(v4i64,v4i64,#i8)  vpclmulqdq  each PCLMULQDQ

pclmulqdq.512  v8i64(v8i64,v8i64,#i8)  vpclmulqdq+avx512f  each PCLMULQDQ
"""
