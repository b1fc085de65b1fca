"""The intrinsics on general registers, on memory, and on the state of the processor."""

ROWS = b"""
sse.ldmxcsr        void(ptr)             sse           placed LDMXCSR memory
sse.sfence         void()                sse           placed SFENCE
sse.stmxcsr        void(ptr)             sse           placed STMXCSR memory
addcarry.32        {i8,i32}(i8,i32,i32)  sse2          carry ADC
addcarry.64        {i8,i64}(i8,i64,i64)  sse2          carry ADC
flags.read.u64     i64()                 sse2          placed PUSHFQ > eax (stack)
flags.write.u64    void(i64)             sse2          placed POPFQ eax > (stack)
int                void(#i8)             sse2          placed INT
mmx.emms           void()                mmx           placed EMMS
rdpmc              i64(i32)              sse2          placed RDPMC ecx > edx:eax
rdtsc              i64()                 sse2          placed RDTSC > edx:eax
rdtscp             {i64,i32}()           sse2          placed RDTSCP > edx:eax ecx
sse2.clflush       void(ptr)             sse2          placed CLFLUSH memory
sse2.lfence        void()                sse2          placed LFENCE
sse2.mfence        void()                sse2          placed MFENCE
sse2.pause         void()                sse2          placed PAUSE
subborrow.32       {i8,i32}(i8,i32,i32)  sse2          carry SBB
subborrow.64       {i8,i64}(i8,i64,i64)  sse2          carry SBB
wbinvd             void()                sse2          placed WBINVD
atomic.add.cc.i8   i8(ptr,i8,#i32)       sse2          locked ADD
atomic.add.cc.i16  i8(ptr,i16,#i32)      sse2          locked ADD
atomic.add.cc.i32  i8(ptr,i32,#i32)      sse2          locked ADD
atomic.add.cc.i64  i8(ptr,i64,#i32)      sse2          locked ADD
atomic.and.cc.i8   i8(ptr,i8,#i32)       sse2          locked AND
atomic.and.cc.i16  i8(ptr,i16,#i32)      sse2          locked AND
atomic.and.cc.i32  i8(ptr,i32,#i32)      sse2          locked AND
atomic.and.cc.i64  i8(ptr,i64,#i32)      sse2          locked AND
atomic.btc.i16     i16(ptr,#i8)          sse2          locked_bit BTC
atomic.btc.i32     i32(ptr,#i8)          sse2          locked_bit BTC
atomic.btc.i64     i64(ptr,#i8)          sse2          locked_bit BTC
atomic.btc.rm.i16  i8(ptr,i16)           sse2          locked_bit BTC
atomic.btc.rm.i32  i8(ptr,i32)           sse2          locked_bit BTC
atomic.btc.rm.i64  i8(ptr,i64)           sse2          locked_bit BTC
atomic.btr.i16     i16(ptr,#i8)          sse2          locked_bit BTR
atomic.btr.i32     i32(ptr,#i8)          sse2          locked_bit BTR
atomic.btr.i64     i64(ptr,#i8)          sse2          locked_bit BTR
atomic.btr.rm.i16  i8(ptr,i16)           sse2          locked_bit BTR
atomic.btr.rm.i32  i8(ptr,i32)           sse2          locked_bit BTR
atomic.btr.rm.i64  i8(ptr,i64)           sse2          locked_bit BTR
atomic.bts.i16     i16(ptr,#i8)          sse2          locked_bit BTS
atomic.bts.i32     i32(ptr,#i8)          sse2          locked_bit BTS
atomic.bts.i64     i64(ptr,#i8)          sse2          locked_bit BTS
atomic.bts.rm.i16  i8(ptr,i16)           sse2          locked_bit BTS
atomic.bts.rm.i32  i8(ptr,i32)           sse2          locked_bit BTS
atomic.bts.rm.i64  i8(ptr,i64)           sse2          locked_bit BTS
atomic.or.cc.i8    i8(ptr,i8,#i32)       sse2          locked OR
atomic.or.cc.i16   i8(ptr,i16,#i32)      sse2          locked OR
atomic.or.cc.i32   i8(ptr,i32,#i32)      sse2          locked OR
atomic.or.cc.i64   i8(ptr,i64,#i32)      sse2          locked OR
atomic.sub.cc.i8   i8(ptr,i8,#i32)       sse2          locked SUB
atomic.sub.cc.i16  i8(ptr,i16,#i32)      sse2          locked SUB
atomic.sub.cc.i32  i8(ptr,i32,#i32)      sse2          locked SUB
atomic.sub.cc.i64  i8(ptr,i64,#i32)      sse2          locked SUB
atomic.xor.cc.i8   i8(ptr,i8,#i32)       sse2          locked XOR
atomic.xor.cc.i16  i8(ptr,i16,#i32)      sse2          locked XOR
atomic.xor.cc.i32  i8(ptr,i32,#i32)      sse2          locked XOR
atomic.xor.cc.i64  i8(ptr,i64,#i32)      sse2          locked XOR
sse3.monitor       void(ptr,i32,i32)     sse3          placed MONITOR eax ecx edx
sse3.mwait         void(i32,i32)         sse3          placed MWAIT ecx eax
bmi.bextr.32       i32(i32,i32)          bmi           swapped BEXTR
bmi.bextr.64       i64(i64,i64)          bmi           swapped BEXTR
bmi.bzhi.32        i32(i32,i32)          bmi2          swapped BZHI
bmi.bzhi.64        i64(i64,i64)          bmi2          swapped BZHI
bmi.pdep.32        i32(i32,i32)          bmi2          each PDEP
bmi.pdep.64        i64(i64,i64)          bmi2          each PDEP
bmi.pext.32        i32(i32,i32)          bmi2          each PEXT
bmi.pext.64        i64(i64,i64)          bmi2          each PEXT
cldemote           void(ptr)             cldemote      placed CLDEMOTE memory
clflushopt         void(ptr)             clflushopt    placed CLFLUSHOPT memory
clwb               void(ptr)             clwb          placed CLWB memory
clzero             void(ptr)             clzero        placed CLZERO eax
sse42.crc32.32.16  i32(i32,i16)          crc32|sse4.2  each CRC32
sse42.crc32.32.32  i32(i32,i32)          crc32|sse4.2  each CRC32
sse42.crc32.32.8   i32(i32,i8)           crc32|sse4.2  each CRC32
sse42.crc32.64.64  i64(i64,i64)          crc32|sse4.2  each CRC32
rdfsbase.32        i32()                 fsgsbase      placed RDFSBASE > reg
rdfsbase.64        i64()                 fsgsbase      placed RDFSBASE > reg
rdgsbase.32        i32()                 fsgsbase      placed RDGSBASE > reg
rdgsbase.64        i64()                 fsgsbase      placed RDGSBASE > reg
wrfsbase.32        void(i32)             fsgsbase      placed WRFSBASE rm
wrfsbase.64        void(i64)             fsgsbase      placed WRFSBASE rm
wrgsbase.32        void(i32)             fsgsbase      placed WRGSBASE rm
wrgsbase.64        void(i64)             fsgsbase      placed WRGSBASE rm
fxrstor            void(ptr)             fxsr          placed FXRSTOR memory > (vectors)
fxrstor64          void(ptr)             fxsr          placed FXRSTOR64 memory > (vectors)
fxsave             void(ptr)             fxsr          placed FXSAVE memory
fxsave64           void(ptr)             fxsr          placed FXSAVE64 memory
movdir64b          void(ptr,ptr)         movdir64b     placed MOVDIR64B reg memory
directstore32      void(ptr,i32)         movdiri       placed MOVDIRI memory reg
directstore64      void(ptr,i64)         movdiri       placed MOVDIRI memory reg
monitorx           void(ptr,i32,i32)     mwaitx        placed MONITORX eax ecx edx
mwaitx             void(i32,i32,i32)     mwaitx        placed MWAITX ecx eax ebx
rdpkru             i32()                 pku           placed RDPKRU ecx=0 > eax (edx)
wrpkru             void(i32)             pku           placed WRPKRU eax ecx=0 edx=0
ptwrite32          void(i32)             ptwrite       placed PTWRITE rm
ptwrite64          void(i64)             ptwrite       placed PTWRITE rm
rdpid              i32()                 rdpid         placed RDPID > reg
rdpru              i64(i32)              rdpru         placed RDPRU ecx > edx:eax
rdrand.16          {i16,i32}()           rdrnd         placed RDRAND > reg carry
rdrand.32          {i32,i32}()           rdrnd         placed RDRAND > reg carry
rdrand.64          {i64,i32}()           rdrnd         placed RDRAND > reg carry
rdseed.16          {i16,i32}()           rdseed        placed RDSEED > reg carry
rdseed.32          {i32,i32}()           rdseed        placed RDSEED > reg carry
rdseed.64          {i64,i32}()           rdseed        placed RDSEED > reg carry
xabort             void(#i8)             rtm           placed XABORT
xbegin             i32()                 rtm           placed XBEGIN eax=-1 > eax
xend               void()                rtm           placed XEND
xtest              i32()                 rtm           placed XTEST > not_zero
serialize          void()                serialize     placed SERIALIZE
incsspd            void(i32)             shstk         placed INCSSP rm
incsspq            void(i64)             shstk         placed INCSSP rm
rdsspd             i32(i32)              shstk         placed RDSSP reg > tied
rdsspq             i64(i64)              shstk         placed RDSSP reg > tied
xresldtrk          void()                tsxldtrk      placed XRESLDTRK
xsusldtrk          void()                tsxldtrk      placed XSUSLDTRK
tpause             i8(i32,i32,i32)       waitpkg       placed TPAUSE rm edx eax > carry
umonitor           void(ptr)             waitpkg       placed UMONITOR rm
umwait             i8(i32,i32,i32)       waitpkg       placed UMWAIT rm edx eax > carry
wbnoinvd           void()                wbnoinvd      placed WBNOINVD
xgetbv             i64(i32)              xsave         placed XGETBV ecx > edx:eax
xrstor             void(ptr,i32,i32)     xsave         placed XRSTOR memory edx eax > (vectors)
xrstor64           void(ptr,i32,i32)     xsave         placed XRSTOR64 memory edx eax > (vectors)
xsave              void(ptr,i32,i32)     xsave         placed XSAVE memory edx eax
xsave64            void(ptr,i32,i32)     xsave         placed XSAVE64 memory edx eax
xsetbv             void(i32,i32,i32)     xsave         placed XSETBV ecx edx eax
xsavec             void(ptr,i32,i32)     xsavec        placed XSAVEC memory edx eax
xsavec64           void(ptr,i32,i32)     xsavec        placed XSAVEC64 memory edx eax
xsaveopt           void(ptr,i32,i32)     xsaveopt      placed XSAVEOPT memory edx eax
xsaveopt64         void(ptr,i32,i32)     xsaveopt      placed XSAVEOPT64 memory edx eax
xrstors            void(ptr,i32,i32)     xsaves        placed XRSTORS memory edx eax > (vectors)
xrstors64          void(ptr,i32,i32)     xsaves        placed XRSTORS64 memory edx eax > (vectors)
xsaves             void(ptr,i32,i32)     xsaves        placed XSAVES memory edx eax
xsaves64           void(ptr,i32,i32)     xsaves        placed XSAVES64 memory edx eax
"""
