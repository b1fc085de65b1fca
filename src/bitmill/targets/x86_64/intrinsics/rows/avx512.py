"""The intrinsics of AVX-512."""

ROWS = b"""
avx512.add.pd.512          v8f64(v8f64,v8f64,round:#i32)                          avx512f  each ADDPD
avx512.add.ps.512          v16f32(v16f32,v16f32,round:#i32)                       avx512f  each ADDPS
avx512.cvttsd2si           i32(v2f64,round:#i32)                                  avx512f  each CVTTSD2SI
avx512.cvttsd2si64         i64(v2f64,round:#i32)                                  avx512f  each CVTTSD2SI
avx512.cvttss2si           i32(v4f32,round:#i32)                                  avx512f  each CVTTSS2SI
avx512.cvttss2si64         i64(v4f32,round:#i32)                                  avx512f  each CVTTSS2SI
avx512.div.pd.512          v8f64(v8f64,v8f64,round:#i32)                          avx512f  each DIVPD
avx512.div.ps.512          v16f32(v16f32,v16f32,round:#i32)                       avx512f  each DIVPS
avx512.mask.add.sd.round   v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  each ADDPD
avx512.mask.add.ss.round   v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  each ADDPS
avx512.mask.cvtpd2dq.128   v4i32(v2f64,else:v4i32,if:i8)                          avx512f  each CVTPD2DQ
avx512.mask.cvtpd2dq.512   v8i32(v8f64,else:v8i32,if:i8,round:#i32)               avx512f  each CVTPD2DQ
avx512.mask.cvtpd2ps       v4f32(v2f64,else:v4f32,if:i8)                          avx512f  each CVTPD2PS
avx512.mask.cvtpd2ps.512   v8f32(v8f64,else:v8f32,if:i8,round:#i32)               avx512f  each CVTPD2PS
avx512.mask.cvtps2dq.128   v4i32(v4f32,else:v4i32,if:i8)                          avx512f  each CVTPS2DQ
avx512.mask.cvtps2dq.256   v8i32(v8f32,else:v8i32,if:i8)                          avx512f  each CVTPS2DQ
avx512.mask.cvtps2dq.512   v16i32(v16f32,else:v16i32,if:i16,round:#i32)           avx512f  each CVTPS2DQ
avx512.mask.cvttpd2dq.128  v4i32(v2f64,else:v4i32,if:i8)                          avx512f  each CVTTPD2DQ
avx512.mask.cvttpd2dq.512  v8i32(v8f64,else:v8i32,if:i8,round:#i32)               avx512f  each CVTTPD2DQ
avx512.mask.cvttps2dq.512  v16i32(v16f32,else:v16i32,if:i16,round:#i32)           avx512f  each CVTTPS2DQ
avx512.mask.div.sd.round   v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  each DIVPD
avx512.mask.div.ss.round   v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  each DIVPS
avx512.mask.max.sd.round   v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  each MAXPD
avx512.mask.max.ss.round   v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  each MAXPS
avx512.mask.min.sd.round   v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  each MINPD
avx512.mask.min.ss.round   v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  each MINPS
avx512.mask.mul.sd.round   v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  each MULPD
avx512.mask.mul.ss.round   v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  each MULPS
avx512.mask.sqrt.sd        v2f64(upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)   avx512f  each SQRTPD
avx512.mask.sqrt.ss        v4f32(upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)   avx512f  each SQRTPS
avx512.mask.sub.sd.round   v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  each SUBPD
avx512.mask.sub.ss.round   v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  each SUBPS
avx512.mask.vcvtps2ph.128  v8i16(v4f32,#i32,else:v8i16,if:i8)                     avx512f  each VCVTPS2PH
avx512.mask.vcvtps2ph.256  v8i16(v8f32,#i32,else:v8i16,if:i8)                     avx512f  each VCVTPS2PH
avx512.mask.vcvtps2ph.512  v16i16(v16f32,#i32,else:v16i16,if:i16)                 avx512f  each VCVTPS2PH
avx512.max.pd.512          v8f64(v8f64,v8f64,round:#i32)                          avx512f  each MAXPD
avx512.max.ps.512          v16f32(v16f32,v16f32,round:#i32)                       avx512f  each MAXPS
avx512.min.pd.512          v8f64(v8f64,v8f64,round:#i32)                          avx512f  each MINPD
avx512.min.ps.512          v16f32(v16f32,v16f32,round:#i32)                       avx512f  each MINPS
avx512.mul.pd.512          v8f64(v8f64,v8f64,round:#i32)                          avx512f  each MULPD
avx512.mul.ps.512          v16f32(v16f32,v16f32,round:#i32)                       avx512f  each MULPS
avx512.psllv.d.512         v16i32(v16i32,v16i32)                                  avx512f  each VPSLLVD
avx512.psllv.q.512         v8i64(v8i64,v8i64)                                     avx512f  each VPSLLVQ
avx512.psrav.d.512         v16i32(v16i32,v16i32)                                  avx512f  each VPSRAVD
avx512.psrlv.d.512         v16i32(v16i32,v16i32)                                  avx512f  each VPSRLVD
avx512.psrlv.q.512         v8i64(v8i64,v8i64)                                     avx512f  each VPSRLVQ
avx512.sqrt.pd.512         v8f64(v8f64,round:#i32)                                avx512f  each SQRTPD
avx512.sqrt.ps.512         v16f32(v16f32,round:#i32)                              avx512f  each SQRTPS
avx512.sub.pd.512          v8f64(v8f64,v8f64,round:#i32)                          avx512f  each SUBPD
avx512.sub.ps.512          v16f32(v16f32,v16f32,round:#i32)                       avx512f  each SUBPS
avx512.vcvtsd2si32         i32(v2f64,round:#i32)                                  avx512f  each CVTSD2SI
avx512.vcvtsd2si64         i64(v2f64,round:#i32)                                  avx512f  each CVTSD2SI
avx512.vcvtss2si32         i32(v4f32,round:#i32)                                  avx512f  each CVTSS2SI
avx512.vcvtss2si64         i64(v4f32,round:#i32)                                  avx512f  each CVTSS2SI
avx512.vfmadd.f32          f32(f32,f32,f32,round:#i32)                            avx512f  each VFMADD231SS
avx512.vfmadd.f64          f64(f64,f64,f64,round:#i32)                            avx512f  each VFMADD231SD
avx512.vfmadd.pd.512       v8f64(v8f64,v8f64,v8f64,round:#i32)                    avx512f  each VFMADD231PD
avx512.vfmadd.ps.512       v16f32(v16f32,v16f32,v16f32,round:#i32)                avx512f  each VFMADD231PS
avx512.vfmaddsub.pd.512    v8f64(v8f64,v8f64,v8f64,round:#i32)                    avx512f  each VFMADDSUB231PD
avx512.vfmaddsub.ps.512    v16f32(v16f32,v16f32,v16f32,round:#i32)                avx512f  each VFMADDSUB231PS
avx512.vpermilvar.pd.512   v8f64(v8f64,v8i64)                                     avx512f  each VPERMILPD
avx512.vpermilvar.ps.512   v16f32(v16f32,v16i32)                                  avx512f  each VPERMILPS

avx512.cvtsi2sd64                  v2f64(upper:v2f64,i64,round:#i32)  avx512f  to_float signed
avx512.cvtsi2ss32                  v4f32(upper:v4f32,i32,round:#i32)  avx512f  to_float signed
avx512.cvtsi2ss64                  v4f32(upper:v4f32,i64,round:#i32)  avx512f  to_float signed
avx512.cvtusi2ss                   v4f32(upper:v4f32,i32,round:#i32)  avx512f  to_float
avx512.cvtusi642sd                 v2f64(upper:v2f64,i64,round:#i32)  avx512f  to_float
avx512.cvtusi642ss                 v4f32(upper:v4f32,i64,round:#i32)  avx512f  to_float
avx512.sitofp.round.v16f32.v16i32  v16f32(v16i32,round:#i32)          avx512f  to_float signed
avx512.uitofp.round.v16f32.v16i32  v16f32(v16i32,round:#i32)          avx512f  to_float

avx512.cvttsd2usi           i32(v2f64,round:#i32)                         avx512f  to_integer truncating
avx512.cvttsd2usi64         i64(v2f64,round:#i32)                         avx512f  to_integer truncating
avx512.cvttss2usi           i32(v4f32,round:#i32)                         avx512f  to_integer truncating
avx512.cvttss2usi64         i64(v4f32,round:#i32)                         avx512f  to_integer truncating
avx512.mask.cvtpd2udq.128   v4i32(v2f64,else:v4i32,if:i8)                 avx512f  to_integer
avx512.mask.cvtpd2udq.256   v4i32(v4f64,else:v4i32,if:i8)                 avx512f  to_integer
avx512.mask.cvtpd2udq.512   v8i32(v8f64,else:v8i32,if:i8,round:#i32)      avx512f  to_integer
avx512.mask.cvtps2udq.128   v4i32(v4f32,else:v4i32,if:i8)                 avx512f  to_integer
avx512.mask.cvtps2udq.256   v8i32(v8f32,else:v8i32,if:i8)                 avx512f  to_integer
avx512.mask.cvtps2udq.512   v16i32(v16f32,else:v16i32,if:i16,round:#i32)  avx512f  to_integer
avx512.mask.cvttpd2udq.128  v4i32(v2f64,else:v4i32,if:i8)                 avx512f  to_integer truncating
avx512.mask.cvttpd2udq.256  v4i32(v4f64,else:v4i32,if:i8)                 avx512f  to_integer truncating
avx512.mask.cvttpd2udq.512  v8i32(v8f64,else:v8i32,if:i8,round:#i32)      avx512f  to_integer truncating
avx512.mask.cvttps2udq.128  v4i32(v4f32,else:v4i32,if:i8)                 avx512f  to_integer truncating
avx512.mask.cvttps2udq.256  v8i32(v8f32,else:v8i32,if:i8)                 avx512f  to_integer truncating
avx512.mask.cvttps2udq.512  v16i32(v16f32,else:v16i32,if:i16,round:#i32)  avx512f  to_integer truncating
avx512.vcvtsd2usi32         i32(v2f64,round:#i32)                         avx512f  to_integer
avx512.vcvtsd2usi64         i64(v2f64,round:#i32)                         avx512f  to_integer
avx512.vcvtss2usi32         i32(v4f32,round:#i32)                         avx512f  to_integer
avx512.vcvtss2usi64         i64(v4f32,round:#i32)                         avx512f  to_integer

avx512.gather3div2.df       v2f64(v2f64,ptr,v2i64,i8,#i32)        avx512f  gather
avx512.gather3div2.di       v2i64(v2i64,ptr,v2i64,i8,#i32)        avx512f  gather
avx512.gather3div4.df       v4f64(v4f64,ptr,v4i64,i8,#i32)        avx512f  gather
avx512.gather3div4.di       v4i64(v4i64,ptr,v4i64,i8,#i32)        avx512f  gather
avx512.gather3div4.sf       v4f32(v4f32,ptr,v2i64,i8,#i32)        avx512f  gather
avx512.gather3div4.si       v4i32(v4i32,ptr,v2i64,i8,#i32)        avx512f  gather
avx512.gather3div8.sf       v4f32(v4f32,ptr,v4i64,i8,#i32)        avx512f  gather
avx512.gather3div8.si       v4i32(v4i32,ptr,v4i64,i8,#i32)        avx512f  gather
avx512.gather3siv2.df       v2f64(v2f64,ptr,v4i32,i8,#i32)        avx512f  gather
avx512.gather3siv2.di       v2i64(v2i64,ptr,v4i32,i8,#i32)        avx512f  gather
avx512.gather3siv4.df       v4f64(v4f64,ptr,v4i32,i8,#i32)        avx512f  gather
avx512.gather3siv4.di       v4i64(v4i64,ptr,v4i32,i8,#i32)        avx512f  gather
avx512.gather3siv4.sf       v4f32(v4f32,ptr,v4i32,i8,#i32)        avx512f  gather
avx512.gather3siv4.si       v4i32(v4i32,ptr,v4i32,i8,#i32)        avx512f  gather
avx512.gather3siv8.sf       v8f32(v8f32,ptr,v8i32,i8,#i32)        avx512f  gather
avx512.gather3siv8.si       v8i32(v8i32,ptr,v8i32,i8,#i32)        avx512f  gather
avx512.gather.dpd.512       v8f64(v8f64,ptr,v8i32,i8,#i32)        avx512f  gather
avx512.gather.dpi.512       v16i32(v16i32,ptr,v16i32,i16,#i32)    avx512f  gather
avx512.gather.dpq.512       v8i64(v8i64,ptr,v8i32,i8,#i32)        avx512f  gather
avx512.gather.dps.512       v16f32(v16f32,ptr,v16i32,i16,#i32)    avx512f  gather
avx512.gather.qpd.512       v8f64(v8f64,ptr,v8i64,i8,#i32)        avx512f  gather
avx512.gather.qpi.512       v8i32(v8i32,ptr,v8i64,i8,#i32)        avx512f  gather
avx512.gather.qpq.512       v8i64(v8i64,ptr,v8i64,i8,#i32)        avx512f  gather
avx512.gather.qps.512       v8f32(v8f32,ptr,v8i64,i8,#i32)        avx512f  gather
avx512.mask.gather3div2.df  v2f64(v2f64,ptr,v2i64,v2i1,#i32)      avx512f  gather
avx512.mask.gather3div2.di  v2i64(v2i64,ptr,v2i64,v2i1,#i32)      avx512f  gather
avx512.mask.gather3div4.df  v4f64(v4f64,ptr,v4i64,v4i1,#i32)      avx512f  gather
avx512.mask.gather3div4.di  v4i64(v4i64,ptr,v4i64,v4i1,#i32)      avx512f  gather
avx512.mask.gather3div4.sf  v4f32(v4f32,ptr,v2i64,v2i1,#i32)      avx512f  gather
avx512.mask.gather3div4.si  v4i32(v4i32,ptr,v2i64,v2i1,#i32)      avx512f  gather
avx512.mask.gather3div8.sf  v4f32(v4f32,ptr,v4i64,v4i1,#i32)      avx512f  gather
avx512.mask.gather3div8.si  v4i32(v4i32,ptr,v4i64,v4i1,#i32)      avx512f  gather
avx512.mask.gather3siv2.df  v2f64(v2f64,ptr,v4i32,v2i1,#i32)      avx512f  gather
avx512.mask.gather3siv2.di  v2i64(v2i64,ptr,v4i32,v2i1,#i32)      avx512f  gather
avx512.mask.gather3siv4.df  v4f64(v4f64,ptr,v4i32,v4i1,#i32)      avx512f  gather
avx512.mask.gather3siv4.di  v4i64(v4i64,ptr,v4i32,v4i1,#i32)      avx512f  gather
avx512.mask.gather3siv4.sf  v4f32(v4f32,ptr,v4i32,v4i1,#i32)      avx512f  gather
avx512.mask.gather3siv4.si  v4i32(v4i32,ptr,v4i32,v4i1,#i32)      avx512f  gather
avx512.mask.gather3siv8.sf  v8f32(v8f32,ptr,v8i32,v8i1,#i32)      avx512f  gather
avx512.mask.gather3siv8.si  v8i32(v8i32,ptr,v8i32,v8i1,#i32)      avx512f  gather
avx512.mask.gather.dpd.512  v8f64(v8f64,ptr,v8i32,v8i1,#i32)      avx512f  gather
avx512.mask.gather.dpi.512  v16i32(v16i32,ptr,v16i32,v16i1,#i32)  avx512f  gather
avx512.mask.gather.dpq.512  v8i64(v8i64,ptr,v8i32,v8i1,#i32)      avx512f  gather
avx512.mask.gather.dps.512  v16f32(v16f32,ptr,v16i32,v16i1,#i32)  avx512f  gather
avx512.mask.gather.qpd.512  v8f64(v8f64,ptr,v8i64,v8i1,#i32)      avx512f  gather
avx512.mask.gather.qpi.512  v8i32(v8i32,ptr,v8i64,v8i1,#i32)      avx512f  gather
avx512.mask.gather.qpq.512  v8i64(v8i64,ptr,v8i64,v8i1,#i32)      avx512f  gather
avx512.mask.gather.qps.512  v8f32(v8f32,ptr,v8i64,v8i1,#i32)      avx512f  gather

avx512.mask.cmp.pd.128  v2i1(v2f64,v2f64,#i32,if:v2i1)                 avx512f  compare CMPPD
avx512.mask.cmp.pd.256  v4i1(v4f64,v4f64,#i32,if:v4i1)                 avx512f  compare CMPPD
avx512.mask.cmp.pd.512  v8i1(v8f64,v8f64,#i32,if:v8i1,round:#i32)      avx512f  compare CMPPD
avx512.mask.cmp.ps.128  v4i1(v4f32,v4f32,#i32,if:v4i1)                 avx512f  compare CMPPS
avx512.mask.cmp.ps.256  v8i1(v8f32,v8f32,#i32,if:v8i1)                 avx512f  compare CMPPS
avx512.mask.cmp.ps.512  v16i1(v16f32,v16f32,#i32,if:v16i1,round:#i32)  avx512f  compare CMPPS
avx512.mask.cmp.sd      i8(v2f64,v2f64,#i32,if:i8,round:#i32)          avx512f  compare CMPPD
avx512.mask.cmp.ss      i8(v4f32,v4f32,#i32,if:i8,round:#i32)          avx512f  compare CMPPS
avx512.vcomi.sd         i32(v2f64,v2f64,#i32,round:#i32)               avx512f  compare CMPPD
avx512.vcomi.ss         i32(v4f32,v4f32,#i32,round:#i32)               avx512f  compare CMPPS

avx512.mask.cvtps2pd.512    v8f64(v8f32,else:v8f64,if:i8,round:#i32)              avx512f  resize_float
avx512.mask.cvtsd2ss.round  v4f32(upper:v4f32,v2f64,else:v4f32,if:i8,round:#i32)  avx512f  resize_float
avx512.mask.cvtss2sd.round  v2f64(upper:v2f64,v4f32,else:v2f64,if:i8,round:#i32)  avx512f  resize_float
avx512.mask.vcvtph2ps.512   v16f32(v16i16,else:v16f32,if:i16,round:#i32)          avx512f  resize_float

avx512.mask.fixupimm.pd.128   v2f64(+else:v2f64,v2f64,v2i64,#i32,if:i8)                    avx512f  fix_up
avx512.mask.fixupimm.pd.256   v4f64(+else:v4f64,v4f64,v4i64,#i32,if:i8)                    avx512f  fix_up
avx512.mask.fixupimm.pd.512   v8f64(+else:v8f64,v8f64,v8i64,#i32,if:i8,round:#i32)         avx512f  fix_up
avx512.mask.fixupimm.ps.128   v4f32(+else:v4f32,v4f32,v4i32,#i32,if:i8)                    avx512f  fix_up
avx512.mask.fixupimm.ps.256   v8f32(+else:v8f32,v8f32,v8i32,#i32,if:i8)                    avx512f  fix_up
avx512.mask.fixupimm.ps.512   v16f32(+else:v16f32,v16f32,v16i32,#i32,if:i16,round:#i32)    avx512f  fix_up
avx512.mask.fixupimm.sd       v2f64(+else:v2f64,+upper:v2f64,v2i64,#i32,if:i8,round:#i32)  avx512f  fix_up
avx512.mask.fixupimm.ss       v4f32(+else:v4f32,+upper:v4f32,v4i32,#i32,if:i8,round:#i32)  avx512f  fix_up
avx512.maskz.fixupimm.pd.128  v2f64(v2f64,v2f64,v2i64,#i32,if:i8)                          avx512f  fix_up
avx512.maskz.fixupimm.pd.256  v4f64(v4f64,v4f64,v4i64,#i32,if:i8)                          avx512f  fix_up
avx512.maskz.fixupimm.pd.512  v8f64(v8f64,v8f64,v8i64,#i32,if:i8,round:#i32)               avx512f  fix_up
avx512.maskz.fixupimm.ps.128  v4f32(v4f32,v4f32,v4i32,#i32,if:i8)                          avx512f  fix_up
avx512.maskz.fixupimm.ps.256  v8f32(v8f32,v8f32,v8i32,#i32,if:i8)                          avx512f  fix_up
avx512.maskz.fixupimm.ps.512  v16f32(v16f32,v16f32,v16i32,#i32,if:i16,round:#i32)          avx512f  fix_up
avx512.maskz.fixupimm.sd      v2f64(v2f64,+upper:v2f64,v2i64,#i32,if:i8,round:#i32)        avx512f  fix_up
avx512.maskz.fixupimm.ss      v4f32(v4f32,+upper:v4f32,v4i32,#i32,if:i8,round:#i32)        avx512f  fix_up

avx512.mask.getexp.pd.128  v2f64(v2f64,else:v2f64,if:i8)                         avx512f  exponent
avx512.mask.getexp.pd.256  v4f64(v4f64,else:v4f64,if:i8)                         avx512f  exponent
avx512.mask.getexp.pd.512  v8f64(v8f64,else:v8f64,if:i8,round:#i32)              avx512f  exponent
avx512.mask.getexp.ps.128  v4f32(v4f32,else:v4f32,if:i8)                         avx512f  exponent
avx512.mask.getexp.ps.256  v8f32(v8f32,else:v8f32,if:i8)                         avx512f  exponent
avx512.mask.getexp.ps.512  v16f32(v16f32,else:v16f32,if:i16,round:#i32)          avx512f  exponent
avx512.mask.getexp.sd      v2f64(upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  exponent
avx512.mask.getexp.ss      v4f32(upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  exponent

avx512.mask.getmant.pd.128  v2f64(v2f64,#i32,else:v2f64,if:i8)                         avx512f  mantissa
avx512.mask.getmant.pd.256  v4f64(v4f64,#i32,else:v4f64,if:i8)                         avx512f  mantissa
avx512.mask.getmant.pd.512  v8f64(v8f64,#i32,else:v8f64,if:i8,round:#i32)              avx512f  mantissa
avx512.mask.getmant.ps.128  v4f32(v4f32,#i32,else:v4f32,if:i8)                         avx512f  mantissa
avx512.mask.getmant.ps.256  v8f32(v8f32,#i32,else:v8f32,if:i8)                         avx512f  mantissa
avx512.mask.getmant.ps.512  v16f32(v16f32,#i32,else:v16f32,if:i16,round:#i32)          avx512f  mantissa
avx512.mask.getmant.sd      v2f64(upper:v2f64,v2f64,#i32,else:v2f64,if:i8,round:#i32)  avx512f  mantissa
avx512.mask.getmant.ss      v4f32(upper:v4f32,v4f32,#i32,else:v4f32,if:i8,round:#i32)  avx512f  mantissa

avx512.mask.pmov.db.128    v16i8(v4i32,else:v16i8,if:i8)      avx512f  narrow
avx512.mask.pmov.db.256    v16i8(v8i32,else:v16i8,if:i8)      avx512f  narrow
avx512.mask.pmov.db.512    v16i8(v16i32,else:v16i8,if:i16)    avx512f  narrow
avx512.mask.pmov.dw.128    v8i16(v4i32,else:v8i16,if:i8)      avx512f  narrow
avx512.mask.pmov.dw.256    v8i16(v8i32,else:v8i16,if:i8)      avx512f  narrow
avx512.mask.pmov.dw.512    v16i16(v16i32,else:v16i16,if:i16)  avx512f  narrow
avx512.mask.pmov.qb.128    v16i8(v2i64,else:v16i8,if:i8)      avx512f  narrow
avx512.mask.pmov.qb.256    v16i8(v4i64,else:v16i8,if:i8)      avx512f  narrow
avx512.mask.pmov.qb.512    v16i8(v8i64,else:v16i8,if:i8)      avx512f  narrow
avx512.mask.pmov.qd.128    v4i32(v2i64,else:v4i32,if:i8)      avx512f  narrow
avx512.mask.pmov.qw.128    v8i16(v2i64,else:v8i16,if:i8)      avx512f  narrow
avx512.mask.pmov.qw.256    v8i16(v4i64,else:v8i16,if:i8)      avx512f  narrow
avx512.mask.pmov.qw.512    v8i16(v8i64,else:v8i16,if:i8)      avx512f  narrow
avx512.mask.pmovs.db.128   v16i8(v4i32,else:v16i8,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.db.256   v16i8(v8i32,else:v16i8,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.db.512   v16i8(v16i32,else:v16i8,if:i16)    avx512f  narrow signed
avx512.mask.pmovs.dw.128   v8i16(v4i32,else:v8i16,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.dw.256   v8i16(v8i32,else:v8i16,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.dw.512   v16i16(v16i32,else:v16i16,if:i16)  avx512f  narrow signed
avx512.mask.pmovs.qb.128   v16i8(v2i64,else:v16i8,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qb.256   v16i8(v4i64,else:v16i8,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qb.512   v16i8(v8i64,else:v16i8,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qd.128   v4i32(v2i64,else:v4i32,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qd.256   v4i32(v4i64,else:v4i32,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qd.512   v8i32(v8i64,else:v8i32,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qw.128   v8i16(v2i64,else:v8i16,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qw.256   v8i16(v4i64,else:v8i16,if:i8)      avx512f  narrow signed
avx512.mask.pmovs.qw.512   v8i16(v8i64,else:v8i16,if:i8)      avx512f  narrow signed
avx512.mask.pmovus.db.128  v16i8(v4i32,else:v16i8,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.db.256  v16i8(v8i32,else:v16i8,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.db.512  v16i8(v16i32,else:v16i8,if:i16)    avx512f  narrow unsigned
avx512.mask.pmovus.dw.128  v8i16(v4i32,else:v8i16,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.dw.256  v8i16(v8i32,else:v8i16,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.dw.512  v16i16(v16i32,else:v16i16,if:i16)  avx512f  narrow unsigned
avx512.mask.pmovus.qb.128  v16i8(v2i64,else:v16i8,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qb.256  v16i8(v4i64,else:v16i8,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qb.512  v16i8(v8i64,else:v16i8,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qd.128  v4i32(v2i64,else:v4i32,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qd.256  v4i32(v4i64,else:v4i32,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qd.512  v8i32(v8i64,else:v8i32,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qw.128  v8i16(v2i64,else:v8i16,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qw.256  v8i16(v4i64,else:v8i16,if:i8)      avx512f  narrow unsigned
avx512.mask.pmovus.qw.512  v8i16(v8i64,else:v8i16,if:i8)      avx512f  narrow unsigned

avx512.mask.pmov.db.mem.128    void(ptr,v4i32,i8)    avx512f  narrow_store i8
avx512.mask.pmov.db.mem.256    void(ptr,v8i32,i8)    avx512f  narrow_store i8
avx512.mask.pmov.db.mem.512    void(ptr,v16i32,i16)  avx512f  narrow_store i8
avx512.mask.pmov.dw.mem.128    void(ptr,v4i32,i8)    avx512f  narrow_store i16
avx512.mask.pmov.dw.mem.256    void(ptr,v8i32,i8)    avx512f  narrow_store i16
avx512.mask.pmov.dw.mem.512    void(ptr,v16i32,i16)  avx512f  narrow_store i16
avx512.mask.pmov.qb.mem.128    void(ptr,v2i64,i8)    avx512f  narrow_store i8
avx512.mask.pmov.qb.mem.256    void(ptr,v4i64,i8)    avx512f  narrow_store i8
avx512.mask.pmov.qb.mem.512    void(ptr,v8i64,i8)    avx512f  narrow_store i8
avx512.mask.pmov.qd.mem.128    void(ptr,v2i64,i8)    avx512f  narrow_store i32
avx512.mask.pmov.qd.mem.256    void(ptr,v4i64,i8)    avx512f  narrow_store i32
avx512.mask.pmov.qd.mem.512    void(ptr,v8i64,i8)    avx512f  narrow_store i32
avx512.mask.pmov.qw.mem.128    void(ptr,v2i64,i8)    avx512f  narrow_store i16
avx512.mask.pmov.qw.mem.256    void(ptr,v4i64,i8)    avx512f  narrow_store i16
avx512.mask.pmov.qw.mem.512    void(ptr,v8i64,i8)    avx512f  narrow_store i16
avx512.mask.pmovs.db.mem.128   void(ptr,v4i32,i8)    avx512f  narrow_store i8 signed
avx512.mask.pmovs.db.mem.256   void(ptr,v8i32,i8)    avx512f  narrow_store i8 signed
avx512.mask.pmovs.db.mem.512   void(ptr,v16i32,i16)  avx512f  narrow_store i8 signed
avx512.mask.pmovs.dw.mem.128   void(ptr,v4i32,i8)    avx512f  narrow_store i16 signed
avx512.mask.pmovs.dw.mem.256   void(ptr,v8i32,i8)    avx512f  narrow_store i16 signed
avx512.mask.pmovs.dw.mem.512   void(ptr,v16i32,i16)  avx512f  narrow_store i16 signed
avx512.mask.pmovs.qb.mem.128   void(ptr,v2i64,i8)    avx512f  narrow_store i8 signed
avx512.mask.pmovs.qb.mem.256   void(ptr,v4i64,i8)    avx512f  narrow_store i8 signed
avx512.mask.pmovs.qb.mem.512   void(ptr,v8i64,i8)    avx512f  narrow_store i8 signed
avx512.mask.pmovs.qd.mem.128   void(ptr,v2i64,i8)    avx512f  narrow_store i32 signed
avx512.mask.pmovs.qd.mem.256   void(ptr,v4i64,i8)    avx512f  narrow_store i32 signed
avx512.mask.pmovs.qd.mem.512   void(ptr,v8i64,i8)    avx512f  narrow_store i32 signed
avx512.mask.pmovs.qw.mem.128   void(ptr,v2i64,i8)    avx512f  narrow_store i16 signed
avx512.mask.pmovs.qw.mem.256   void(ptr,v4i64,i8)    avx512f  narrow_store i16 signed
avx512.mask.pmovs.qw.mem.512   void(ptr,v8i64,i8)    avx512f  narrow_store i16 signed
avx512.mask.pmovus.db.mem.128  void(ptr,v4i32,i8)    avx512f  narrow_store i8 unsigned
avx512.mask.pmovus.db.mem.256  void(ptr,v8i32,i8)    avx512f  narrow_store i8 unsigned
avx512.mask.pmovus.db.mem.512  void(ptr,v16i32,i16)  avx512f  narrow_store i8 unsigned
avx512.mask.pmovus.dw.mem.128  void(ptr,v4i32,i8)    avx512f  narrow_store i16 unsigned
avx512.mask.pmovus.dw.mem.256  void(ptr,v8i32,i8)    avx512f  narrow_store i16 unsigned
avx512.mask.pmovus.dw.mem.512  void(ptr,v16i32,i16)  avx512f  narrow_store i16 unsigned
avx512.mask.pmovus.qb.mem.128  void(ptr,v2i64,i8)    avx512f  narrow_store i8 unsigned
avx512.mask.pmovus.qb.mem.256  void(ptr,v4i64,i8)    avx512f  narrow_store i8 unsigned
avx512.mask.pmovus.qb.mem.512  void(ptr,v8i64,i8)    avx512f  narrow_store i8 unsigned
avx512.mask.pmovus.qd.mem.128  void(ptr,v2i64,i8)    avx512f  narrow_store i32 unsigned
avx512.mask.pmovus.qd.mem.256  void(ptr,v4i64,i8)    avx512f  narrow_store i32 unsigned
avx512.mask.pmovus.qd.mem.512  void(ptr,v8i64,i8)    avx512f  narrow_store i32 unsigned
avx512.mask.pmovus.qw.mem.128  void(ptr,v2i64,i8)    avx512f  narrow_store i16 unsigned
avx512.mask.pmovus.qw.mem.256  void(ptr,v4i64,i8)    avx512f  narrow_store i16 unsigned
avx512.mask.pmovus.qw.mem.512  void(ptr,v8i64,i8)    avx512f  narrow_store i16 unsigned

avx512.mask.rndscale.pd.128  v2f64(v2f64,#i32,else:v2f64,if:i8)                         avx512f  round_scaled
avx512.mask.rndscale.pd.256  v4f64(v4f64,#i32,else:v4f64,if:i8)                         avx512f  round_scaled
avx512.mask.rndscale.pd.512  v8f64(v8f64,#i32,else:v8f64,if:i8,round:#i32)              avx512f  round_scaled
avx512.mask.rndscale.ps.128  v4f32(v4f32,#i32,else:v4f32,if:i8)                         avx512f  round_scaled
avx512.mask.rndscale.ps.256  v8f32(v8f32,#i32,else:v8f32,if:i8)                         avx512f  round_scaled
avx512.mask.rndscale.ps.512  v16f32(v16f32,#i32,else:v16f32,if:i16,round:#i32)          avx512f  round_scaled
avx512.mask.rndscale.sd      v2f64(upper:v2f64,v2f64,else:v2f64,if:i8,#i32,round:#i32)  avx512f  round_scaled
avx512.mask.rndscale.ss      v4f32(upper:v4f32,v4f32,else:v4f32,if:i8,#i32,round:#i32)  avx512f  round_scaled

avx512.mask.scalef.pd.128  v2f64(v2f64,v2f64,else:v2f64,if:i8)                    avx512f  scale
avx512.mask.scalef.pd.256  v4f64(v4f64,v4f64,else:v4f64,if:i8)                    avx512f  scale
avx512.mask.scalef.pd.512  v8f64(v8f64,v8f64,else:v8f64,if:i8,round:#i32)         avx512f  scale
avx512.mask.scalef.ps.128  v4f32(v4f32,v4f32,else:v4f32,if:i8)                    avx512f  scale
avx512.mask.scalef.ps.256  v8f32(v8f32,v8f32,else:v8f32,if:i8)                    avx512f  scale
avx512.mask.scalef.ps.512  v16f32(v16f32,v16f32,else:v16f32,if:i16,round:#i32)    avx512f  scale
avx512.mask.scalef.sd      v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,round:#i32)  avx512f  scale
avx512.mask.scalef.ss      v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,round:#i32)  avx512f  scale

avx512.mask.scatter.dpd.512  void(ptr,v8i1,v8i32,v8f64,#i32)     avx512f  scatter
avx512.mask.scatter.dpi.512  void(ptr,v16i1,v16i32,v16i32,#i32)  avx512f  scatter
avx512.mask.scatter.dpq.512  void(ptr,v8i1,v8i32,v8i64,#i32)     avx512f  scatter
avx512.mask.scatter.dps.512  void(ptr,v16i1,v16i32,v16f32,#i32)  avx512f  scatter
avx512.mask.scatter.qpd.512  void(ptr,v8i1,v8i64,v8f64,#i32)     avx512f  scatter
avx512.mask.scatter.qpi.512  void(ptr,v8i1,v8i64,v8i32,#i32)     avx512f  scatter
avx512.mask.scatter.qpq.512  void(ptr,v8i1,v8i64,v8i64,#i32)     avx512f  scatter
avx512.mask.scatter.qps.512  void(ptr,v8i1,v8i64,v8f32,#i32)     avx512f  scatter
avx512.mask.scatterdiv2.df   void(ptr,v2i1,v2i64,v2f64,#i32)     avx512f  scatter
avx512.mask.scatterdiv2.di   void(ptr,v2i1,v2i64,v2i64,#i32)     avx512f  scatter
avx512.mask.scatterdiv4.df   void(ptr,v4i1,v4i64,v4f64,#i32)     avx512f  scatter
avx512.mask.scatterdiv4.di   void(ptr,v4i1,v4i64,v4i64,#i32)     avx512f  scatter
avx512.mask.scatterdiv4.sf   void(ptr,v2i1,v2i64,v4f32,#i32)     avx512f  scatter
avx512.mask.scatterdiv4.si   void(ptr,v2i1,v2i64,v4i32,#i32)     avx512f  scatter
avx512.mask.scatterdiv8.sf   void(ptr,v4i1,v4i64,v4f32,#i32)     avx512f  scatter
avx512.mask.scatterdiv8.si   void(ptr,v4i1,v4i64,v4i32,#i32)     avx512f  scatter
avx512.mask.scattersiv2.df   void(ptr,v2i1,v4i32,v2f64,#i32)     avx512f  scatter
avx512.mask.scattersiv2.di   void(ptr,v2i1,v4i32,v2i64,#i32)     avx512f  scatter
avx512.mask.scattersiv4.df   void(ptr,v4i1,v4i32,v4f64,#i32)     avx512f  scatter
avx512.mask.scattersiv4.di   void(ptr,v4i1,v4i32,v4i64,#i32)     avx512f  scatter
avx512.mask.scattersiv4.sf   void(ptr,v4i1,v4i32,v4f32,#i32)     avx512f  scatter
avx512.mask.scattersiv4.si   void(ptr,v4i1,v4i32,v4i32,#i32)     avx512f  scatter
avx512.mask.scattersiv8.sf   void(ptr,v8i1,v8i32,v8f32,#i32)     avx512f  scatter
avx512.mask.scattersiv8.si   void(ptr,v8i1,v8i32,v8i32,#i32)     avx512f  scatter
avx512.scatter.dpd.512       void(ptr,i8,v8i32,v8f64,#i32)       avx512f  scatter
avx512.scatter.dpi.512       void(ptr,i16,v16i32,v16i32,#i32)    avx512f  scatter
avx512.scatter.dpq.512       void(ptr,i8,v8i32,v8i64,#i32)       avx512f  scatter
avx512.scatter.dps.512       void(ptr,i16,v16i32,v16f32,#i32)    avx512f  scatter
avx512.scatter.qpd.512       void(ptr,i8,v8i64,v8f64,#i32)       avx512f  scatter
avx512.scatter.qpi.512       void(ptr,i8,v8i64,v8i32,#i32)       avx512f  scatter
avx512.scatter.qpq.512       void(ptr,i8,v8i64,v8i64,#i32)       avx512f  scatter
avx512.scatter.qps.512       void(ptr,i8,v8i64,v8f32,#i32)       avx512f  scatter
avx512.scatterdiv2.df        void(ptr,i8,v2i64,v2f64,#i32)       avx512f  scatter
avx512.scatterdiv2.di        void(ptr,i8,v2i64,v2i64,#i32)       avx512f  scatter
avx512.scatterdiv4.df        void(ptr,i8,v4i64,v4f64,#i32)       avx512f  scatter
avx512.scatterdiv4.di        void(ptr,i8,v4i64,v4i64,#i32)       avx512f  scatter
avx512.scatterdiv4.sf        void(ptr,i8,v2i64,v4f32,#i32)       avx512f  scatter
avx512.scatterdiv4.si        void(ptr,i8,v2i64,v4i32,#i32)       avx512f  scatter
avx512.scatterdiv8.sf        void(ptr,i8,v4i64,v4f32,#i32)       avx512f  scatter
avx512.scatterdiv8.si        void(ptr,i8,v4i64,v4i32,#i32)       avx512f  scatter
avx512.scattersiv2.df        void(ptr,i8,v4i32,v2f64,#i32)       avx512f  scatter
avx512.scattersiv2.di        void(ptr,i8,v4i32,v2i64,#i32)       avx512f  scatter
avx512.scattersiv4.df        void(ptr,i8,v4i32,v4f64,#i32)       avx512f  scatter
avx512.scattersiv4.di        void(ptr,i8,v4i32,v4i64,#i32)       avx512f  scatter
avx512.scattersiv4.sf        void(ptr,i8,v4i32,v4f32,#i32)       avx512f  scatter
avx512.scattersiv4.si        void(ptr,i8,v4i32,v4i32,#i32)       avx512f  scatter
avx512.scattersiv8.sf        void(ptr,i8,v8i32,v8f32,#i32)       avx512f  scatter
avx512.scattersiv8.si        void(ptr,i8,v8i32,v8i32,#i32)       avx512f  scatter

avx512.permvar.df.256     v4f64(v4f64,v4i64)            avx512f  permute
avx512.permvar.df.512     v8f64(v8f64,v8i64)            avx512f  permute
avx512.permvar.di.256     v4i64(v4i64,v4i64)            avx512f  permute
avx512.permvar.di.512     v8i64(v8i64,v8i64)            avx512f  permute
avx512.permvar.sf.512     v16f32(v16f32,v16i32)         avx512f  permute
avx512.permvar.si.512     v16i32(v16i32,v16i32)         avx512f  permute
avx512.vpermi2var.d.128   v4i32(v4i32,v4i32,v4i32)      avx512f  permute
avx512.vpermi2var.d.256   v8i32(v8i32,v8i32,v8i32)      avx512f  permute
avx512.vpermi2var.d.512   v16i32(v16i32,v16i32,v16i32)  avx512f  permute
avx512.vpermi2var.pd.128  v2f64(v2f64,v2i64,v2f64)      avx512f  permute
avx512.vpermi2var.pd.256  v4f64(v4f64,v4i64,v4f64)      avx512f  permute
avx512.vpermi2var.pd.512  v8f64(v8f64,v8i64,v8f64)      avx512f  permute
avx512.vpermi2var.ps.128  v4f32(v4f32,v4i32,v4f32)      avx512f  permute
avx512.vpermi2var.ps.256  v8f32(v8f32,v8i32,v8f32)      avx512f  permute
avx512.vpermi2var.ps.512  v16f32(v16f32,v16i32,v16f32)  avx512f  permute
avx512.vpermi2var.q.128   v2i64(v2i64,v2i64,v2i64)      avx512f  permute
avx512.vpermi2var.q.256   v4i64(v4i64,v4i64,v4i64)      avx512f  permute
avx512.vpermi2var.q.512   v8i64(v8i64,v8i64,v8i64)      avx512f  permute

avx512.psll.d.512   v16i32(v16i32,v4i32)  avx512f  shift PSLLD left
avx512.psll.q.512   v8i64(v8i64,v2i64)    avx512f  shift PSLLQ left
avx512.pslli.d.512  v16i32(v16i32,i32)    avx512f  shift PSLLD left
avx512.pslli.q.512  v8i64(v8i64,i32)      avx512f  shift PSLLQ left
avx512.psra.d.512   v16i32(v16i32,v4i32)  avx512f  shift PSRAD signed
avx512.psrai.d.512  v16i32(v16i32,i32)    avx512f  shift PSRAD signed
avx512.psrl.d.512   v16i32(v16i32,v4i32)  avx512f  shift PSRLD right
avx512.psrl.q.512   v8i64(v8i64,v2i64)    avx512f  shift PSRLQ right
avx512.psrli.d.512  v16i32(v16i32,i32)    avx512f  shift PSRLD right
avx512.psrli.q.512  v8i64(v8i64,i32)      avx512f  shift PSRLQ right

avx512.psra.q.128   v2i64(v2i64,v2i64)  avx512f  shift_lanes signed all
avx512.psra.q.256   v4i64(v4i64,v2i64)  avx512f  shift_lanes signed all
avx512.psra.q.512   v8i64(v8i64,v2i64)  avx512f  shift_lanes signed all
avx512.psrai.q.128  v2i64(v2i64,i32)    avx512f  shift_lanes signed all
avx512.psrai.q.256  v4i64(v4i64,i32)    avx512f  shift_lanes signed all
avx512.psrai.q.512  v8i64(v8i64,i32)    avx512f  shift_lanes signed all
avx512.psrav.q.128  v2i64(v2i64,v2i64)  avx512f  shift_lanes signed
avx512.psrav.q.256  v4i64(v4i64,v4i64)  avx512f  shift_lanes signed
avx512.psrav.q.512  v8i64(v8i64,v8i64)  avx512f  shift_lanes signed

avx512.pternlog.d.128  v4i32(v4i32,v4i32,v4i32,#i32)      avx512f  logic
avx512.pternlog.d.256  v8i32(v8i32,v8i32,v8i32,#i32)      avx512f  logic
avx512.pternlog.d.512  v16i32(v16i32,v16i32,v16i32,#i32)  avx512f  logic
avx512.pternlog.q.128  v2i64(v2i64,v2i64,v2i64,#i32)      avx512f  logic
avx512.pternlog.q.256  v4i64(v4i64,v4i64,v4i64,#i32)      avx512f  logic
avx512.pternlog.q.512  v8i64(v8i64,v8i64,v8i64,#i32)      avx512f  logic

avx512.rcp14.pd.128    v2f64(v2f64,else:v2f64,if:i8)              avx512f  reciprocal
avx512.rcp14.pd.256    v4f64(v4f64,else:v4f64,if:i8)              avx512f  reciprocal
avx512.rcp14.pd.512    v8f64(v8f64,else:v8f64,if:i8)              avx512f  reciprocal
avx512.rcp14.ps.128    v4f32(v4f32,else:v4f32,if:i8)              avx512f  reciprocal
avx512.rcp14.ps.256    v8f32(v8f32,else:v8f32,if:i8)              avx512f  reciprocal
avx512.rcp14.ps.512    v16f32(v16f32,else:v16f32,if:i16)          avx512f  reciprocal
avx512.rcp14.sd        v2f64(upper:v2f64,v2f64,else:v2f64,if:i8)  avx512f  reciprocal
avx512.rcp14.ss        v4f32(upper:v4f32,v4f32,else:v4f32,if:i8)  avx512f  reciprocal
avx512.rsqrt14.pd.128  v2f64(v2f64,else:v2f64,if:i8)              avx512f  reciprocal root
avx512.rsqrt14.pd.256  v4f64(v4f64,else:v4f64,if:i8)              avx512f  reciprocal root
avx512.rsqrt14.pd.512  v8f64(v8f64,else:v8f64,if:i8)              avx512f  reciprocal root
avx512.rsqrt14.ps.128  v4f32(v4f32,else:v4f32,if:i8)              avx512f  reciprocal root
avx512.rsqrt14.ps.256  v8f32(v8f32,else:v8f32,if:i8)              avx512f  reciprocal root
avx512.rsqrt14.ps.512  v16f32(v16f32,else:v16f32,if:i16)          avx512f  reciprocal root
avx512.rsqrt14.sd      v2f64(upper:v2f64,v2f64,else:v2f64,if:i8)  avx512f  reciprocal root
avx512.rsqrt14.ss      v4f32(upper:v4f32,v4f32,else:v4f32,if:i8)  avx512f  reciprocal root

avx512.mask.compress.v4i32   v4i32(v4i32,v4i32,v4i1)      avx512f  compress
avx512.mask.compress.v8i32   v8i32(v8i32,v8i32,v8i1)      avx512f  compress
avx512.mask.compress.v16i32  v16i32(v16i32,v16i32,v16i1)  avx512f  compress
avx512.mask.compress.v2i64   v2i64(v2i64,v2i64,v2i1)      avx512f  compress
avx512.mask.compress.v4i64   v4i64(v4i64,v4i64,v4i1)      avx512f  compress
avx512.mask.compress.v8i64   v8i64(v8i64,v8i64,v8i1)      avx512f  compress
avx512.mask.compress.v4f32   v4f32(v4f32,v4f32,v4i1)      avx512f  compress
avx512.mask.compress.v8f32   v8f32(v8f32,v8f32,v8i1)      avx512f  compress
avx512.mask.compress.v16f32  v16f32(v16f32,v16f32,v16i1)  avx512f  compress
avx512.mask.compress.v2f64   v2f64(v2f64,v2f64,v2i1)      avx512f  compress
avx512.mask.compress.v4f64   v4f64(v4f64,v4f64,v4i1)      avx512f  compress
avx512.mask.compress.v8f64   v8f64(v8f64,v8f64,v8i1)      avx512f  compress

avx512.mask.expand.v4i32   v4i32(v4i32,v4i32,v4i1)      avx512f  expand
avx512.mask.expand.v8i32   v8i32(v8i32,v8i32,v8i1)      avx512f  expand
avx512.mask.expand.v16i32  v16i32(v16i32,v16i32,v16i1)  avx512f  expand
avx512.mask.expand.v2i64   v2i64(v2i64,v2i64,v2i1)      avx512f  expand
avx512.mask.expand.v4i64   v4i64(v4i64,v4i64,v4i1)      avx512f  expand
avx512.mask.expand.v8i64   v8i64(v8i64,v8i64,v8i1)      avx512f  expand
avx512.mask.expand.v4f32   v4f32(v4f32,v4f32,v4i1)      avx512f  expand
avx512.mask.expand.v8f32   v8f32(v8f32,v8f32,v8i1)      avx512f  expand
avx512.mask.expand.v16f32  v16f32(v16f32,v16f32,v16i1)  avx512f  expand
avx512.mask.expand.v2f64   v2f64(v2f64,v2f64,v2i1)      avx512f  expand
avx512.mask.expand.v4f64   v4f64(v4f64,v4f64,v4i1)      avx512f  expand
avx512.mask.expand.v8f64   v8f64(v8f64,v8f64,v8i1)      avx512f  expand

avx512.dbpsadbw.128            v8i16(v16i8,v16i8,#i32)          avx512bw  distances
avx512.dbpsadbw.256            v16i16(v32i8,v32i8,#i32)         avx512bw  distances
avx512.dbpsadbw.512            v32i16(v64i8,v64i8,#i32)         avx512bw  distances
avx512.kadd.d                  v32i1(v32i1,v32i1)               avx512bw  add_masks
avx512.kadd.q                  v64i1(v64i1,v64i1)               avx512bw  add_masks
avx512.ktestc.d                i32(v32i1,v32i1)                 avx512bw  test_masks inverted
avx512.ktestc.q                i32(v64i1,v64i1)                 avx512bw  test_masks inverted
avx512.ktestz.d                i32(v32i1,v32i1)                 avx512bw  test_masks
avx512.ktestz.q                i32(v64i1,v64i1)                 avx512bw  test_masks
avx512.mask.pmov.wb.128        v16i8(v8i16,else:v16i8,if:i8)    avx512bw  narrow
avx512.mask.pmov.wb.mem.128    void(ptr,v8i16,i8)               avx512bw  narrow_store i8
avx512.mask.pmov.wb.mem.256    void(ptr,v16i16,i16)             avx512bw  narrow_store i8
avx512.mask.pmov.wb.mem.512    void(ptr,v32i16,i32)             avx512bw  narrow_store i8
avx512.mask.pmovs.wb.128       v16i8(v8i16,else:v16i8,if:i8)    avx512bw  narrow signed
avx512.mask.pmovs.wb.256       v16i8(v16i16,else:v16i8,if:i16)  avx512bw  narrow signed
avx512.mask.pmovs.wb.512       v32i8(v32i16,else:v32i8,if:i32)  avx512bw  narrow signed
avx512.mask.pmovs.wb.mem.128   void(ptr,v8i16,i8)               avx512bw  narrow_store i8 signed
avx512.mask.pmovs.wb.mem.256   void(ptr,v16i16,i16)             avx512bw  narrow_store i8 signed
avx512.mask.pmovs.wb.mem.512   void(ptr,v32i16,i32)             avx512bw  narrow_store i8 signed
avx512.mask.pmovus.wb.128      v16i8(v8i16,else:v16i8,if:i8)    avx512bw  narrow unsigned
avx512.mask.pmovus.wb.256      v16i8(v16i16,else:v16i8,if:i16)  avx512bw  narrow unsigned
avx512.mask.pmovus.wb.512      v32i8(v32i16,else:v32i8,if:i32)  avx512bw  narrow unsigned
avx512.mask.pmovus.wb.mem.128  void(ptr,v8i16,i8)               avx512bw  narrow_store i8 unsigned
avx512.mask.pmovus.wb.mem.256  void(ptr,v16i16,i16)             avx512bw  narrow_store i8 unsigned
avx512.mask.pmovus.wb.mem.512  void(ptr,v32i16,i32)             avx512bw  narrow_store i8 unsigned
avx512.packssdw.512            v32i16(v16i32,v16i32)            avx512bw  each PACKSSDW
avx512.packsswb.512            v64i8(v32i16,v32i16)             avx512bw  each PACKSSWB
avx512.packusdw.512            v32i16(v16i32,v16i32)            avx512bw  each PACKUSDW
avx512.packuswb.512            v64i8(v32i16,v32i16)             avx512bw  each PACKUSWB
avx512.pavg.b.512              v64i8(v64i8,v64i8)               avx512bw  each PAVGB
avx512.pavg.w.512              v32i16(v32i16,v32i16)            avx512bw  each PAVGW
avx512.permvar.hi.128          v8i16(v8i16,v8i16)               avx512bw  permute
avx512.permvar.hi.256          v16i16(v16i16,v16i16)            avx512bw  permute
avx512.permvar.hi.512          v32i16(v32i16,v32i16)            avx512bw  permute
avx512.pmaddubs.w.512          v32i16(v64i8,v64i8)              avx512bw  each PMADDUBSW
avx512.pmaddw.d.512            v16i32(v32i16,v32i16)            avx512bw  each PMADDWD
avx512.pmul.hr.sw.512          v32i16(v32i16,v32i16)            avx512bw  each PMULHRSW
avx512.pmulh.w.512             v32i16(v32i16,v32i16)            avx512bw  each PMULHW
avx512.pmulhu.w.512            v32i16(v32i16,v32i16)            avx512bw  each PMULHUW
avx512.psad.bw.512             v8i64(v64i8,v64i8)               avx512bw  each PSADBW
avx512.pshuf.b.512             v64i8(v64i8,v64i8)               avx512bw  each PSHUFB
avx512.psll.w.512              v32i16(v32i16,v8i16)             avx512bw  shift PSLLW left
avx512.pslli.w.512             v32i16(v32i16,i32)               avx512bw  shift PSLLW left
avx512.psllv.w.128             v8i16(v8i16,v8i16)               avx512bw  shift_lanes left
avx512.psllv.w.256             v16i16(v16i16,v16i16)            avx512bw  shift_lanes left
avx512.psllv.w.512             v32i16(v32i16,v32i16)            avx512bw  shift_lanes left
avx512.psra.w.512              v32i16(v32i16,v8i16)             avx512bw  shift PSRAW signed
avx512.psrai.w.512             v32i16(v32i16,i32)               avx512bw  shift PSRAW signed
avx512.psrav.w.128             v8i16(v8i16,v8i16)               avx512bw  shift_lanes signed
avx512.psrav.w.256             v16i16(v16i16,v16i16)            avx512bw  shift_lanes signed
avx512.psrav.w.512             v32i16(v32i16,v32i16)            avx512bw  shift_lanes signed
avx512.psrl.w.512              v32i16(v32i16,v8i16)             avx512bw  shift PSRLW right
avx512.psrli.w.512             v32i16(v32i16,i32)               avx512bw  shift PSRLW right
avx512.psrlv.w.128             v8i16(v8i16,v8i16)               avx512bw  shift_lanes right
avx512.psrlv.w.256             v16i16(v16i16,v16i16)            avx512bw  shift_lanes right
avx512.psrlv.w.512             v32i16(v32i16,v32i16)            avx512bw  shift_lanes right
avx512.vpermi2var.hi.128       v8i16(v8i16,v8i16,v8i16)         avx512bw  permute
avx512.vpermi2var.hi.256       v16i16(v16i16,v16i16,v16i16)     avx512bw  permute
avx512.vpermi2var.hi.512       v32i16(v32i16,v32i16,v32i16)     avx512bw  permute

avx512.fpclass.pd.128            v2i1(v2f64,#i32)                                            avx512dq  classify
avx512.fpclass.pd.256            v4i1(v4f64,#i32)                                            avx512dq  classify
avx512.fpclass.pd.512            v8i1(v8f64,#i32)                                            avx512dq  classify
avx512.fpclass.ps.128            v4i1(v4f32,#i32)                                            avx512dq  classify
avx512.fpclass.ps.256            v8i1(v8f32,#i32)                                            avx512dq  classify
avx512.fpclass.ps.512            v16i1(v16f32,#i32)                                          avx512dq  classify
avx512.kadd.b                    v8i1(v8i1,v8i1)                                             avx512dq  add_masks
avx512.kadd.w                    v16i1(v16i1,v16i1)                                          avx512dq  add_masks
avx512.ktestc.b                  i32(v8i1,v8i1)                                              avx512dq  test_masks inverted
avx512.ktestc.w                  i32(v16i1,v16i1)                                            avx512dq  test_masks inverted
avx512.ktestz.b                  i32(v8i1,v8i1)                                              avx512dq  test_masks
avx512.ktestz.w                  i32(v16i1,v16i1)                                            avx512dq  test_masks
avx512.mask.cvtpd2qq.128         v2i64(v2f64,else:v2i64,if:i8)                               avx512dq  to_integer signed
avx512.mask.cvtpd2qq.256         v4i64(v4f64,else:v4i64,if:i8)                               avx512dq  to_integer signed
avx512.mask.cvtpd2qq.512         v8i64(v8f64,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer signed
avx512.mask.cvtpd2uqq.128        v2i64(v2f64,else:v2i64,if:i8)                               avx512dq  to_integer
avx512.mask.cvtpd2uqq.256        v4i64(v4f64,else:v4i64,if:i8)                               avx512dq  to_integer
avx512.mask.cvtpd2uqq.512        v8i64(v8f64,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer
avx512.mask.cvtps2qq.128         v2i64(v4f32,else:v2i64,if:i8)                               avx512dq  to_integer signed
avx512.mask.cvtps2qq.256         v4i64(v4f32,else:v4i64,if:i8)                               avx512dq  to_integer signed
avx512.mask.cvtps2qq.512         v8i64(v8f32,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer signed
avx512.mask.cvtps2uqq.128        v2i64(v4f32,else:v2i64,if:i8)                               avx512dq  to_integer
avx512.mask.cvtps2uqq.256        v4i64(v4f32,else:v4i64,if:i8)                               avx512dq  to_integer
avx512.mask.cvtps2uqq.512        v8i64(v8f32,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer
avx512.mask.cvtqq2ps.128         v4f32(v2i64,else:v4f32,if:i8)                               avx512dq  to_float signed
avx512.mask.cvttpd2qq.128        v2i64(v2f64,else:v2i64,if:i8)                               avx512dq  to_integer signed truncating
avx512.mask.cvttpd2qq.256        v4i64(v4f64,else:v4i64,if:i8)                               avx512dq  to_integer signed truncating
avx512.mask.cvttpd2qq.512        v8i64(v8f64,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer signed truncating
avx512.mask.cvttpd2uqq.128       v2i64(v2f64,else:v2i64,if:i8)                               avx512dq  to_integer truncating
avx512.mask.cvttpd2uqq.256       v4i64(v4f64,else:v4i64,if:i8)                               avx512dq  to_integer truncating
avx512.mask.cvttpd2uqq.512       v8i64(v8f64,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer truncating
avx512.mask.cvttps2qq.128        v2i64(v4f32,else:v2i64,if:i8)                               avx512dq  to_integer signed truncating
avx512.mask.cvttps2qq.256        v4i64(v4f32,else:v4i64,if:i8)                               avx512dq  to_integer signed truncating
avx512.mask.cvttps2qq.512        v8i64(v8f32,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer signed truncating
avx512.mask.cvttps2uqq.128       v2i64(v4f32,else:v2i64,if:i8)                               avx512dq  to_integer truncating
avx512.mask.cvttps2uqq.256       v4i64(v4f32,else:v4i64,if:i8)                               avx512dq  to_integer truncating
avx512.mask.cvttps2uqq.512       v8i64(v8f32,else:v8i64,if:i8,round:#i32)                    avx512dq  to_integer truncating
avx512.mask.cvtuqq2ps.128        v4f32(v2i64,else:v4f32,if:i8)                               avx512dq  to_float
avx512.mask.fpclass.sd           i8(v2f64,#i32,if:i8)                                        avx512dq  classify
avx512.mask.fpclass.ss           i8(v4f32,#i32,if:i8)                                        avx512dq  classify
avx512.mask.range.pd.128         v2f64(v2f64,v2f64,#i32,else:v2f64,if:i8)                    avx512dq  range
avx512.mask.range.pd.256         v4f64(v4f64,v4f64,#i32,else:v4f64,if:i8)                    avx512dq  range
avx512.mask.range.pd.512         v8f64(v8f64,v8f64,#i32,else:v8f64,if:i8,round:#i32)         avx512dq  range
avx512.mask.range.ps.128         v4f32(v4f32,v4f32,#i32,else:v4f32,if:i8)                    avx512dq  range
avx512.mask.range.ps.256         v8f32(v8f32,v8f32,#i32,else:v8f32,if:i8)                    avx512dq  range
avx512.mask.range.ps.512         v16f32(v16f32,v16f32,#i32,else:v16f32,if:i16,round:#i32)    avx512dq  range
avx512.mask.range.sd             v2f64(+upper:v2f64,v2f64,else:v2f64,if:i8,#i32,round:#i32)  avx512dq  range
avx512.mask.range.ss             v4f32(+upper:v4f32,v4f32,else:v4f32,if:i8,#i32,round:#i32)  avx512dq  range
avx512.mask.reduce.pd.128        v2f64(v2f64,#i32,else:v2f64,if:i8)                          avx512dq  reduce
avx512.mask.reduce.pd.256        v4f64(v4f64,#i32,else:v4f64,if:i8)                          avx512dq  reduce
avx512.mask.reduce.pd.512        v8f64(v8f64,#i32,else:v8f64,if:i8,round:#i32)               avx512dq  reduce
avx512.mask.reduce.ps.128        v4f32(v4f32,#i32,else:v4f32,if:i8)                          avx512dq  reduce
avx512.mask.reduce.ps.256        v8f32(v8f32,#i32,else:v8f32,if:i8)                          avx512dq  reduce
avx512.mask.reduce.ps.512        v16f32(v16f32,#i32,else:v16f32,if:i16,round:#i32)           avx512dq  reduce
avx512.mask.reduce.sd            v2f64(upper:v2f64,v2f64,else:v2f64,if:i8,#i32,round:#i32)   avx512dq  reduce
avx512.mask.reduce.ss            v4f32(upper:v4f32,v4f32,else:v4f32,if:i8,#i32,round:#i32)   avx512dq  reduce
avx512.sitofp.round.v8f32.v8i64  v8f32(v8i64,round:#i32)                                     avx512dq  to_float signed
avx512.sitofp.round.v8f64.v8i64  v8f64(v8i64,round:#i32)                                     avx512dq  to_float signed
avx512.uitofp.round.v8f32.v8i64  v8f32(v8i64,round:#i32)                                     avx512dq  to_float
avx512.uitofp.round.v8f64.v8i64  v8f64(v8i64,round:#i32)                                     avx512dq  to_float

vcvtneps2bf16128  v8bf16(v4f32)  avxneconvert|avx512bf16  to_bfloat
vcvtneps2bf16256  v8bf16(v8f32)  avxneconvert|avx512bf16  to_bfloat

avx512bf16.cvtne2ps2bf16.128      v8bf16(v4f32,v4f32)                avx512bf16  to_bfloat
avx512bf16.cvtne2ps2bf16.256      v16bf16(v8f32,v8f32)               avx512bf16  to_bfloat
avx512bf16.cvtne2ps2bf16.512      v32bf16(v16f32,v16f32)             avx512bf16  to_bfloat
avx512bf16.cvtneps2bf16.256       v8bf16(v8f32)                      avx512bf16  to_bfloat
avx512bf16.cvtneps2bf16.512       v16bf16(v16f32)                    avx512bf16  to_bfloat
avx512bf16.dpbf16ps.128           v4f32(v4f32,v8bf16,v8bf16)         avx512bf16  dot_bfloat
avx512bf16.dpbf16ps.256           v8f32(v8f32,v16bf16,v16bf16)       avx512bf16  dot_bfloat
avx512bf16.dpbf16ps.512           v16f32(v16f32,v32bf16,v32bf16)     avx512bf16  dot_bfloat
avx512bf16.mask.cvtneps2bf16.128  v8bf16(v4f32,else:v8bf16,if:v4i1)  avx512bf16  to_bfloat

avx512.vpshufbitqmb.128  v16i1(v16i8,v16i8)  avx512bitalg  bit_fields
avx512.vpshufbitqmb.256  v32i1(v32i8,v32i8)  avx512bitalg  bit_fields
avx512.vpshufbitqmb.512  v64i1(v64i8,v64i8)  avx512bitalg  bit_fields

avx512.conflict.d.128  v4i32(v4i32)    avx512cd  conflicts
avx512.conflict.d.256  v8i32(v8i32)    avx512cd  conflicts
avx512.conflict.d.512  v16i32(v16i32)  avx512cd  conflicts
avx512.conflict.q.128  v2i64(v2i64)    avx512cd  conflicts
avx512.conflict.q.256  v4i64(v4i64)    avx512cd  conflicts
avx512.conflict.q.512  v8i64(v8i64)    avx512cd  conflicts

avx512.vpmadd52h.uq.512  v8i64(v8i64,v8i64,v8i64)  avx512ifma  multiply52 high
avx512.vpmadd52l.uq.512  v8i64(v8i64,v8i64,v8i64)  avx512ifma  multiply52 low

avx512.permvar.qi.128      v16i8(v16i8,v16i8)        avx512vbmi  permute
avx512.permvar.qi.256      v32i8(v32i8,v32i8)        avx512vbmi  permute
avx512.permvar.qi.512      v64i8(v64i8,v64i8)        avx512vbmi  permute
avx512.pmultishift.qb.128  v16i8(v16i8,v16i8)        avx512vbmi  bit_fields
avx512.pmultishift.qb.256  v32i8(v32i8,v32i8)        avx512vbmi  bit_fields
avx512.pmultishift.qb.512  v64i8(v64i8,v64i8)        avx512vbmi  bit_fields
avx512.vpermi2var.qi.128   v16i8(v16i8,v16i8,v16i8)  avx512vbmi  permute
avx512.vpermi2var.qi.256   v32i8(v32i8,v32i8,v32i8)  avx512vbmi  permute
avx512.vpermi2var.qi.512   v64i8(v64i8,v64i8,v64i8)  avx512vbmi  permute

avx512.mask.compress.v16i8   v16i8(v16i8,v16i8,v16i1)     avx512vbmi2  compress
avx512.mask.compress.v32i8   v32i8(v32i8,v32i8,v32i1)     avx512vbmi2  compress
avx512.mask.compress.v64i8   v64i8(v64i8,v64i8,v64i1)     avx512vbmi2  compress
avx512.mask.compress.v8i16   v8i16(v8i16,v8i16,v8i1)      avx512vbmi2  compress
avx512.mask.compress.v16i16  v16i16(v16i16,v16i16,v16i1)  avx512vbmi2  compress
avx512.mask.compress.v32i16  v32i16(v32i16,v32i16,v32i1)  avx512vbmi2  compress
avx512.mask.expand.v16i8     v16i8(v16i8,v16i8,v16i1)     avx512vbmi2  expand
avx512.mask.expand.v32i8     v32i8(v32i8,v32i8,v32i1)     avx512vbmi2  expand
avx512.mask.expand.v64i8     v64i8(v64i8,v64i8,v64i1)     avx512vbmi2  expand
avx512.mask.expand.v8i16     v8i16(v8i16,v8i16,v8i1)      avx512vbmi2  expand
avx512.mask.expand.v16i16    v16i16(v16i16,v16i16,v16i1)  avx512vbmi2  expand
avx512.mask.expand.v32i16    v32i16(v32i16,v32i16,v32i1)  avx512vbmi2  expand

avx512.vpdpbusd.512   v16i32(v16i32,v64i8,v64i8)    avx512vnni  dot VPDPBUSD
avx512.vpdpbusds.512  v16i32(v16i32,v64i8,v64i8)    avx512vnni  dot VPDPBUSDS saturating
avx512.vpdpwssd.512   v16i32(v16i32,v32i16,v32i16)  avx512vnni  dot VPDPWSSD
avx512.vpdpwssds.512  v16i32(v16i32,v32i16,v32i16)  avx512vnni  dot VPDPWSSDS saturating

avx512.vp2intersect.d.128  {v4i1,v4i1}(v4i32,v4i32)      avx512vp2intersect  intersect
avx512.vp2intersect.d.256  {v8i1,v8i1}(v8i32,v8i32)      avx512vp2intersect  intersect
avx512.vp2intersect.d.512  {v16i1,v16i1}(v16i32,v16i32)  avx512vp2intersect  intersect
avx512.vp2intersect.q.128  {v2i1,v2i1}(v2i64,v2i64)      avx512vp2intersect  intersect
avx512.vp2intersect.q.256  {v4i1,v4i1}(v4i64,v4i64)      avx512vp2intersect  intersect
avx512.vp2intersect.q.512  {v8i1,v8i1}(v8i64,v8i64)      avx512vp2intersect  intersect

avx512.vpmadd52h.uq.128  v2i64(v2i64,v2i64,v2i64)  avxifma|avx512ifma  multiply52 high
avx512.vpmadd52h.uq.256  v4i64(v4i64,v4i64,v4i64)  avxifma|avx512ifma  multiply52 high
avx512.vpmadd52l.uq.128  v2i64(v2i64,v2i64,v2i64)  avxifma|avx512ifma  multiply52 low
avx512.vpmadd52l.uq.256  v4i64(v4i64,v4i64,v4i64)  avxifma|avx512ifma  multiply52 low

avx512.vpdpbusd.128   v4i32(v4i32,v16i8,v16i8)    avxvnni|avx512vnni  dot VPDPBUSD
avx512.vpdpbusd.256   v8i32(v8i32,v32i8,v32i8)    avxvnni|avx512vnni  dot VPDPBUSD
avx512.vpdpbusds.128  v4i32(v4i32,v16i8,v16i8)    avxvnni|avx512vnni  dot VPDPBUSDS saturating
avx512.vpdpbusds.256  v8i32(v8i32,v32i8,v32i8)    avxvnni|avx512vnni  dot VPDPBUSDS saturating
avx512.vpdpwssd.128   v4i32(v4i32,v8i16,v8i16)    avxvnni|avx512vnni  dot VPDPWSSD
avx512.vpdpwssd.256   v8i32(v8i32,v16i16,v16i16)  avxvnni|avx512vnni  dot VPDPWSSD
avx512.vpdpwssds.128  v4i32(v4i32,v8i16,v8i16)    avxvnni|avx512vnni  dot VPDPWSSDS saturating
avx512.vpdpwssds.256  v8i32(v8i32,v16i16,v16i16)  avxvnni|avx512vnni  dot VPDPWSSDS saturating
"""
