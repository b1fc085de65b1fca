"""Every `llvm.aarch64.*` intrinsic that bitmill compiles. The checks, the manual and the tests all come from here.

A row has these columns, with `-` where one does not apply. Of several rows with one name, the first that fits is used.

name
    Without `llvm.aarch64.`, or the types that it is overloaded on.
signature
    `results:arguments`, in terms of a type T (see `signatures`). The argument with `&` shares the result's register.
    One with `#` must be a constant; `#6@10` says that it has six bits, which go at bit 10 of the instruction.
shapes
    The types that T may be, or groups of them.
feature
    The extension that it needs. Arithmetic on a T of `half` also needs `fullfp16`.
form
    How T and the operands complete the instruction (see `forms`).
mnemonic, word
    The instruction. Its registers, its lane size and the bit for 128-bit vectors are zero.
"""

from typing import Final

TABLE: Final = """\
# Integer arithmetic
neon.abs             T:T                   ints,i64          -         lanes          abs       0E20B800
neon.sqabs           T:T                   ints,words        -         lanes          sqabs     0E207800
neon.sqneg           T:T                   ints,words        -         lanes          sqneg     2E207800
neon.cls             T:T                   short             -         lanes          cls       0E204800
neon.shadd           T:T,T                 short             -         lanes          shadd     0E200400
neon.uhadd           T:T,T                 short             -         lanes          uhadd     2E200400
neon.srhadd          T:T,T                 short             -         lanes          srhadd    0E201400
neon.urhadd          T:T,T                 short             -         lanes          urhadd    2E201400
neon.shsub           T:T,T                 short             -         lanes          shsub     0E202400
neon.uhsub           T:T,T                 short             -         lanes          uhsub     2E202400
neon.smax            T:T,T                 short             -         lanes          smax      0E206400
neon.umax            T:T,T                 short             -         lanes          umax      2E206400
neon.smin            T:T,T                 short             -         lanes          smin      0E206C00
neon.umin            T:T,T                 short             -         lanes          umin      2E206C00
neon.sabd            T:T,T                 short             -         lanes          sabd      0E207400
neon.uabd            T:T,T                 short             -         lanes          uabd      2E207400
neon.smaxp           T:T,T                 short             -         lanes          smaxp     0E20A400
neon.umaxp           T:T,T                 short             -         lanes          umaxp     2E20A400
neon.sminp           T:T,T                 short             -         lanes          sminp     0E20AC00
neon.uminp           T:T,T                 short             -         lanes          uminp     2E20AC00
neon.sqadd           T:T,T                 ints,words        -         lanes          sqadd     0E200C00
neon.uqadd           T:T,T                 ints,words        -         lanes          uqadd     2E200C00
neon.sqsub           T:T,T                 ints,words        -         lanes          sqsub     0E202C00
neon.uqsub           T:T,T                 ints,words        -         lanes          uqsub     2E202C00
neon.suqadd          T:&T,T                ints,words        -         lanes          suqadd    0E203800
neon.usqadd          T:&T,T                ints,words        -         lanes          usqadd    2E203800
neon.addp            T:T,T                 short,v2i64       -         lanes          addp      0E20BC00
neon.saddlp          P:T                   short             -         lanes          saddlp    0E202800
neon.uaddlp          P:T                   short             -         lanes          uaddlp    2E202800
neon.urecpe          T:T                   v2i32,v4i32       -         lanes          urecpe    0E21C800
neon.ursqrte         T:T                   v2i32,v4i32       -         lanes          ursqrte   2E21C800

# Products
neon.pmul            T:T,T                 bytes             -         lanes          pmul      2E209C00
neon.smull           W:T,T                 narrow            -         long           smull     0E20C000
neon.umull           W:T,T                 narrow            -         long           umull     2E20C000
neon.pmull           W:T,T                 v8i8              -         long           pmull     0E20E000
neon.sqdmull         W:T,T                 v4i16,v2i32       -         long           sqdmull   0E20D000
neon.sqdmulls.scalar W:T,T                 i32               -         lanes          sqdmull   0E20D000
neon.sqdmulh         T:T,T                 middle,i32        -         lanes          sqdmulh   0E20B400
neon.sqdmulh.lane    T:T,D,i32#            middle            -         by-lane        sqdmulh   0E20B400
neon.sqdmulh.laneq   T:T,Q,i32#            middle            -         by-lane        sqdmulh   0E20B400
neon.sqrdmulh        T:T,T                 middle,i32        -         lanes          sqrdmulh  2E20B400
neon.sqrdmulh.lane   T:T,D,i32#            middle            -         by-lane        sqrdmulh  2E20B400
neon.sqrdmulh.laneq  T:T,Q,i32#            middle            -         by-lane        sqrdmulh  2E20B400
neon.sqrdmlah        T:&T,T,T              middle,i32        rdm       lanes          sqrdmlah  2E008400
neon.sqrdmlsh        T:&T,T,T              middle,i32        rdm       lanes          sqrdmlsh  2E008C00
neon.sdot            T:&T,B,B              v2i32,v4i32       dotprod   lanes          sdot      0E009400
neon.udot            T:&T,B,B              v2i32,v4i32       dotprod   lanes          udot      2E009400
neon.usdot           T:&T,B,B              v2i32,v4i32       i8mm      lanes          usdot     0E009C00
neon.smmla           T:&T,B,B              v4i32             i8mm      lanes          smmla     0E00A400
neon.ummla           T:&T,B,B              v4i32             i8mm      lanes          ummla     2E00A400
neon.usmmla          T:&T,B,B              v4i32             i8mm      lanes          usmmla    0E00AC00

# Shifts
neon.sshl            T:T,T                 ints,i64          -         lanes          sshl      0E204400
neon.srshl           T:T,T#                ints,i64          -         negated        srshr     0F002400
neon.srshl           T:T,T                 ints,i64          -         lanes          srshl     0E205400
neon.sqshl           T:T,T#                ints,words        -         left           sqshl     0F007400
neon.sqshl           T:T,T                 ints,words        -         lanes          sqshl     0E204C00
neon.sqrshl          T:T,T                 ints,words        -         lanes          sqrshl    0E205C00
neon.ushl            T:T,T                 ints,i64          -         lanes          ushl      2E204400
neon.urshl           T:T,T#                ints,i64          -         negated        urshr     2F002400
neon.urshl           T:T,T                 ints,i64          -         lanes          urshl     2E205400
neon.uqshl           T:T,T#                ints,words        -         left           uqshl     2F007400
neon.uqshl           T:T,T                 ints,words        -         lanes          uqshl     2E204C00
neon.uqrshl          T:T,T                 ints,words        -         lanes          uqrshl    2E205C00
neon.sqshlu          T:T,T#                ints,words        -         left           sqshlu    2F006400
neon.vsli            T:&T,T,i32#           ints              -         left           sli       2F005400
neon.vsri            T:&T,T,i32#           ints              -         right          sri       2F004400

# Narrowing
neon.sqxtn           T:W                   narrow            -         lanes          sqxtn     0E214800
neon.scalar.sqxtn    T:W                   i32               -         lanes          sqxtn     0E214800
neon.uqxtn           T:W                   narrow            -         lanes          uqxtn     2E214800
neon.scalar.uqxtn    T:W                   i32               -         lanes          uqxtn     2E214800
neon.sqxtun          T:W                   narrow            -         lanes          sqxtun    2E212800
neon.scalar.sqxtun   T:W                   i32               -         lanes          sqxtun    2E212800
neon.addhn           T:W,W                 narrow            -         lanes          addhn     0E204000
neon.raddhn          T:W,W                 narrow            -         lanes          raddhn    2E204000
neon.subhn           T:W,W                 narrow            -         lanes          subhn     0E206000
neon.rsubhn          T:W,W                 narrow            -         lanes          rsubhn    2E206000
neon.rshrn           T:W,i32#              narrow            -         right          rshrn     0F008C00
neon.sqshrun         T:W,i32#              narrow,i32        -         right          sqshrun   2F008400
neon.sqrshrun        T:W,i32#              narrow,i32        -         right          sqrshrun  2F008C00
neon.sqshrn          T:W,i32#              narrow,i32        -         right          sqshrn    0F009400
neon.uqshrn          T:W,i32#              narrow,i32        -         right          uqshrn    2F009400
neon.sqrshrn         T:W,i32#              narrow,i32        -         right          sqrshrn   0F009C00
neon.uqrshrn         T:W,i32#              narrow,i32        -         right          uqrshrn   2F009C00

# Reductions
neon.saddv           R:T                   across            -         signed         addv      0E31B800
neon.saddv           E:T                   v2i32,v2i64       -         tree           addp      0E20BC00
neon.smaxv           R:T                   across            -         signed         smaxv     0E30A800
neon.smaxv           E:T                   v2i32             -         tree           smaxp     0E20A400
neon.sminv           R:T                   across            -         signed         sminv     0E31A800
neon.sminv           E:T                   v2i32             -         tree           sminp     0E20AC00
neon.saddlv          L:T                   across            -         signed-long    saddlv    0E303800
neon.saddlv          L:T                   v2i32             -         lanes          saddlp    0E202800
neon.uaddv           R:T                   across            -         lanes          addv      0E31B800
neon.uaddv           E:T                   v2i32,v2i64       -         tree           addp      0E20BC00
neon.umaxv           R:T                   across            -         lanes          umaxv     2E30A800
neon.umaxv           E:T                   v2i32             -         tree           umaxp     2E20A400
neon.uminv           R:T                   across            -         lanes          uminv     2E31A800
neon.uminv           E:T                   v2i32             -         tree           uminp     2E20AC00
neon.uaddlv          L:T                   across            -         lanes          uaddlv    2E303800
neon.uaddlv          L:T                   v2i32             -         lanes          uaddlp    2E202800
neon.faddv           E:T                   v2f32,v2f64       -         float          faddp     7E30D800
neon.faddv           E:T                   v4f32             -         float-tree     faddp     2E20D400
neon.fmaxv           E:T                   v2f32,v2f64       -         float          fmaxp     7E30F800
neon.fmaxv           E:T                   v4f32             -         width          fmaxv     2E30F800
neon.fmaxv           E:T                   v4f16,v8f16       -         width          fmaxv     0E30F800
neon.fminv           E:T                   v2f32,v2f64       -         float          fminp     7EB0F800
neon.fminv           E:T                   v4f32             -         width          fminv     2EB0F800
neon.fminv           E:T                   v4f16,v8f16       -         width          fminv     0EB0F800
neon.fmaxnmv         E:T                   v2f32,v2f64       -         float          fmaxnmp   7E30C800
neon.fmaxnmv         E:T                   v4f32             -         width          fmaxnmv   2E30C800
neon.fmaxnmv         E:T                   v4f16,v8f16       -         width          fmaxnmv   0E30C800
neon.fminnmv         E:T                   v2f32,v2f64       -         float          fminnmp   7EB0C800
neon.fminnmv         E:T                   v4f32             -         width          fminnmv   2EB0C800
neon.fminnmv         E:T                   v4f16,v8f16       -         width          fminnmv   0EB0C800

# Float arithmetic
neon.fmax            T:T,T                 floats            -         float          fmax      0E20F400
neon.fmax            T:T,T                 scalars           -         precision      fmax      1E204800
neon.fmaxp           T:T,T                 floats            -         float          fmaxp     2E20F400
neon.fmin            T:T,T                 floats            -         float          fmin      0EA0F400
neon.fmin            T:T,T                 scalars           -         precision      fmin      1E205800
neon.fminp           T:T,T                 floats            -         float          fminp     2EA0F400
neon.fmaxnm          T:T,T                 floats            -         float          fmaxnm    0E20C400
neon.fmaxnm          T:T,T                 scalars           -         precision      fmaxnm    1E206800
neon.fmaxnmp         T:T,T                 floats            -         float          fmaxnmp   2E20C400
neon.fminnm          T:T,T                 floats            -         float          fminnm    0EA0C400
neon.fminnm          T:T,T                 scalars           -         precision      fminnm    1E207800
neon.fminnmp         T:T,T                 floats            -         float          fminnmp   2EA0C400
neon.faddp           T:T,T                 floats            -         float          faddp     2E20D400
neon.fabd            T:T,T                 floats,v1f64      -         float          fabd      2EA0D400
sisd.fabd            T:T,T                 scalars           -         float          fabd      2EA0D400
neon.fmulx           T:T,T                 floats,scalars    -         float          fmulx     0E20DC00
neon.frecps          T:T,T                 floats,scalars    -         float          frecps    0E20FC00
neon.frsqrts         T:T,T                 floats,scalars    -         float          frsqrts   0EA0FC00
neon.frecpe          T:T                   floats,scalars    -         float          frecpe    0EA1D800
neon.frsqrte         T:T                   floats,scalars    -         float          frsqrte   2EA1D800
neon.frecpx          T:T                   f16,f32,f64       -         float          frecpx    0EA1F800
neon.facge           I:T,T                 floats,large      -         float          facge     2E20EC00
neon.facge           i32:T,T               f16               -         float          facge     2E20EC00
neon.facgt           I:T,T                 floats,large      -         float          facgt     2EA0EC00
neon.facgt           i32:T,T               f16               -         float          facgt     2EA0EC00
neon.fmlal           T:&T,H,H              v2f32,v4f32       fp16fml   width          fmlal     0E20EC00
neon.fmlsl           T:&T,H,H              v2f32,v4f32       fp16fml   width          fmlsl     0EA0EC00
neon.fmlal2          T:&T,H,H              v2f32,v4f32       fp16fml   width          fmlal2    2E20CC00
neon.fmlsl2          T:&T,H,H              v2f32,v4f32       fp16fml   width          fmlsl2    2EA0CC00
neon.vcadd.rot90     T:T,T                 floats            complxnum lanes          fcadd     2E00E400
neon.vcadd.rot270    T:T,T                 floats            complxnum lanes          fcadd     2E00F400
neon.vcmla.rot0      T:&T,T,T              floats            complxnum lanes          fcmla     2E00C400
neon.vcmla.rot90     T:&T,T,T              floats            complxnum lanes          fcmla     2E00CC00
neon.vcmla.rot180    T:&T,T,T              floats            complxnum lanes          fcmla     2E00D400
neon.vcmla.rot270    T:&T,T,T              floats            complxnum lanes          fcmla     2E00DC00
neon.frint32z        T:T                   v2f32,v4f32,v2f64 fptoint   float          frint32z  0E21E800
neon.frint32z        T:T                   v1f64             fptoint   precision      frint32z  1E284000
frint32z             T:T                   f32,f64           fptoint   precision      frint32z  1E284000
neon.frint32x        T:T                   v2f32,v4f32,v2f64 fptoint   float          frint32x  2E21E800
neon.frint32x        T:T                   v1f64             fptoint   precision      frint32x  1E28C000
frint32x             T:T                   f32,f64           fptoint   precision      frint32x  1E28C000
neon.frint64z        T:T                   v2f32,v4f32,v2f64 fptoint   float          frint64z  0E21F800
neon.frint64z        T:T                   v1f64             fptoint   precision      frint64z  1E294000
frint64z             T:T                   f32,f64           fptoint   precision      frint64z  1E294000
neon.frint64x        T:T                   v2f32,v4f32,v2f64 fptoint   float          frint64x  2E21F800
neon.frint64x        T:T                   v1f64             fptoint   precision      frint64x  1E29C000
frint64x             T:T                   f32,f64           fptoint   precision      frint64x  1E29C000
neon.bfdot           T:&T,F,F              v2f32,v4f32       bf16      width          bfdot     2E40FC00
neon.bfmmla          T:&T,F,F              v4f32             bf16      fixed          bfmmla    6E40EC00
neon.bfmlalb         T:&T,F,F              v4f32             bf16      fixed          bfmlalb   2EC0FC00
neon.bfmlalt         T:&T,F,F              v4f32             bf16      fixed          bfmlalt   6EC0FC00

# Conversions
neon.fcvtns          I:T                   floats,f16        -         float          fcvtns    0E21A800
neon.fcvtns          G:T                   f16,f32,f64       -         general        fcvtns    1E200000
neon.fcvtns          I:T                   v1f64             -         general        fcvtns    1E200000
neon.fcvtnu          I:T                   floats,f16        -         float          fcvtnu    2E21A800
neon.fcvtnu          G:T                   f16,f32,f64       -         general        fcvtnu    1E210000
neon.fcvtnu          I:T                   v1f64             -         general        fcvtnu    1E210000
neon.fcvtps          I:T                   floats,f16        -         float          fcvtps    0EA1A800
neon.fcvtps          G:T                   f16,f32,f64       -         general        fcvtps    1E280000
neon.fcvtps          I:T                   v1f64             -         general        fcvtps    1E280000
neon.fcvtpu          I:T                   floats,f16        -         float          fcvtpu    2EA1A800
neon.fcvtpu          G:T                   f16,f32,f64       -         general        fcvtpu    1E290000
neon.fcvtpu          I:T                   v1f64             -         general        fcvtpu    1E290000
neon.fcvtms          I:T                   floats,f16        -         float          fcvtms    0E21B800
neon.fcvtms          G:T                   f16,f32,f64       -         general        fcvtms    1E300000
neon.fcvtms          I:T                   v1f64             -         general        fcvtms    1E300000
neon.fcvtmu          I:T                   floats,f16        -         float          fcvtmu    2E21B800
neon.fcvtmu          G:T                   f16,f32,f64       -         general        fcvtmu    1E310000
neon.fcvtmu          I:T                   v1f64             -         general        fcvtmu    1E310000
neon.fcvtzs          I:T                   floats,f16        -         float          fcvtzs    0EA1B800
neon.fcvtzs          G:T                   f16,f32,f64       -         general        fcvtzs    1E380000
neon.fcvtzs          I:T                   v1f64             -         general        fcvtzs    1E380000
neon.fcvtzu          I:T                   floats,f16        -         float          fcvtzu    2EA1B800
neon.fcvtzu          G:T                   f16,f32,f64       -         general        fcvtzu    1E390000
neon.fcvtzu          I:T                   v1f64             -         general        fcvtzu    1E390000
neon.fcvtas          I:T                   floats,f16        -         float          fcvtas    0E21C800
neon.fcvtas          G:T                   f16,f32,f64       -         general        fcvtas    1E240000
neon.fcvtas          I:T                   v1f64             -         general        fcvtas    1E240000
neon.fcvtau          I:T                   floats,f16        -         float          fcvtau    2E21C800
neon.fcvtau          G:T                   f16,f32,f64       -         general        fcvtau    1E250000
neon.fcvtau          I:T                   v1f64             -         general        fcvtau    1E250000
neon.vcvtfp2fxs      I:T,i32#              floats,large      -         right          fcvtzs    0F00FC00
neon.vcvtfp2fxs      G:T,i32#              f16               -         right          fcvtzs    0F00FC00
neon.vcvtfxs2fp      T:I,i32#              floats,large      -         right          scvtf     0F00E400
neon.vcvtfxs2fp      T:G,i32#              f16               -         right          scvtf     0F00E400
neon.vcvtfp2fxu      I:T,i32#              floats,large      -         right          fcvtzu    2F00FC00
neon.vcvtfp2fxu      G:T,i32#              f16               -         right          fcvtzu    2F00FC00
neon.vcvtfxu2fp      T:I,i32#              floats,large      -         right          ucvtf     2F00E400
neon.vcvtfxu2fp      T:G,i32#              f16               -         right          ucvtf     2F00E400
neon.vcvtfp2hf       v4i16:T               v4f32             -         fixed          fcvtn     0E216800
neon.vcvthf2fp       T:v4i16               v4f32             -         fixed          fcvtl     0E217800
neon.fcvtxn          v2f32:T               v2f64             -         fixed          fcvtxn    2E616800
sisd.fcvtxn          f32:T                 f64               -         fixed          fcvtxn    7E616800
neon.bfcvt           bf16:T                f32               bf16      fixed          bfcvt     1E634000
neon.bfcvtn          v8bf16:T              v4f32             bf16      fixed          bfcvtn    0EA16800
neon.bfcvtn2         v8bf16:&v8bf16,T      v4f32             bf16      fixed          bfcvtn2   4EA16800
fjcvtzs              i32:T                 f64               jsconv    sets-flags     fjcvtzs   1E7E0000

# Tables and structures
neon.tbl1            T:Q,T                 bytes             -         table          tbl       0E000000
neon.tbl2            T:Q,Q,T               bytes             -         table          tbl       0E002000
neon.tbl3            T:Q,Q,Q,T             bytes             -         table          tbl       0E004000
neon.tbl4            T:Q,Q,Q,Q,T           bytes             -         table          tbl       0E006000
neon.tbx1            T:&T,Q,T              bytes             -         table          tbx       0E001000
neon.tbx2            T:&T,Q,Q,T            bytes             -         table          tbx       0E003000
neon.tbx3            T:&T,Q,Q,Q,T          bytes             -         table          tbx       0E005000
neon.tbx4            T:&T,Q,Q,Q,Q,T        bytes             -         table          tbx       0E007000
neon.ld1x2           T,T:p                 any               -         consecutive    -         -
neon.st1x2           :T,T,p                any               -         consecutive    -         -
neon.ld2             T,T:p                 any               -         structures     ld2       0C408000
neon.st2             :T,T,p                any               -         structures     st2       0C008000
neon.ld2r            T,T:p                 any               -         structures     ld2r      0D60C000
neon.ld2lane         T,T:T,T,i64#,p        any               -         structure      ld2       0D600000
neon.st2lane         :T,T,i64#,p           any               -         structure      st2       0D200000
neon.ld1x3           T,T,T:p               any               -         consecutive    -         -
neon.st1x3           :T,T,T,p              any               -         consecutive    -         -
neon.ld3             T,T,T:p               any               -         structures     ld3       0C404000
neon.st3             :T,T,T,p              any               -         structures     st3       0C004000
neon.ld3r            T,T,T:p               any               -         structures     ld3r      0D40E000
neon.ld3lane         T,T,T:T,T,T,i64#,p    any               -         structure      ld3       0D402000
neon.st3lane         :T,T,T,i64#,p         any               -         structure      st3       0D002000
neon.ld1x4           T,T,T,T:p             any               -         consecutive    -         -
neon.st1x4           :T,T,T,T,p            any               -         consecutive    -         -
neon.ld4             T,T,T,T:p             any               -         structures     ld4       0C400000
neon.st4             :T,T,T,T,p            any               -         structures     st4       0C000000
neon.ld4r            T,T,T,T:p             any               -         structures     ld4r      0D60E000
neon.ld4lane         T,T,T,T:T,T,T,T,i64#,p any               -         structure      ld4       0D602000
neon.st4lane         :T,T,T,T,i64#,p       any               -         structure      st4       0D202000

# Cryptography
crypto.aese          T:&T,T                v16i8             aes       fixed          aese      4E284800
crypto.aesd          T:&T,T                v16i8             aes       fixed          aesd      4E285800
crypto.aesmc         T:T                   v16i8             aes       fixed          aesmc     4E286800
crypto.aesimc        T:T                   v16i8             aes       fixed          aesimc    4E287800
neon.pmull64         v16i8:T,T             i64               aes       long           pmull     0E20E000
crypto.sha1c         T:&T,i32,T            v4i32             sha2      fixed          sha1c     5E000000
crypto.sha1p         T:&T,i32,T            v4i32             sha2      fixed          sha1p     5E001000
crypto.sha1m         T:&T,i32,T            v4i32             sha2      fixed          sha1m     5E002000
crypto.sha1h         T:T                   i32               sha2      fixed          sha1h     5E280800
crypto.sha1su1       T:&T,T                v4i32             sha2      fixed          sha1su1   5E281800
crypto.sha256su0     T:&T,T                v4i32             sha2      fixed          sha256su0 5E282800
crypto.sha1su0       T:&T,T,T              v4i32             sha2      fixed          sha1su0   5E003000
crypto.sha256h       T:&T,T,T              v4i32             sha2      fixed          sha256h   5E004000
crypto.sha256h2      T:&T,T,T              v4i32             sha2      fixed          sha256h2  5E005000
crypto.sha256su1     T:&T,T,T              v4i32             sha2      fixed          sha256su1 5E006000
crypto.sha512h       T:&T,T,T              v2i64             sha3      fixed          sha512h   CE608000
crypto.sha512h2      T:&T,T,T              v2i64             sha3      fixed          sha512h2  CE608400
crypto.sha512su1     T:&T,T,T              v2i64             sha3      fixed          sha512su1 CE608800
crypto.sha512su0     T:&T,T                v2i64             sha3      fixed          sha512su0 CEC08000
crypto.rax1          T:T,T                 v2i64             sha3      fixed          rax1      CE608C00
crypto.xar           T:T,T,i64#6@10        v2i64             sha3      fixed          xar       CE800000
crypto.eor3s         T:T,T,T               full              sha3      fixed          eor3      CE000000
crypto.eor3u         T:T,T,T               full              sha3      fixed          eor3      CE000000
crypto.bcaxs         T:T,T,T               full              sha3      fixed          bcax      CE200000
crypto.bcaxu         T:T,T,T               full              sha3      fixed          bcax      CE200000
crypto.sm3ss1        T:T,T,T               v4i32             sm4       fixed          sm3ss1    CE400000
crypto.sm3tt1a       T:&T,T,T,i64#2@12     v4i32             sm4       fixed          sm3tt1a   CE408000
crypto.sm3tt1b       T:&T,T,T,i64#2@12     v4i32             sm4       fixed          sm3tt1b   CE408400
crypto.sm3tt2a       T:&T,T,T,i64#2@12     v4i32             sm4       fixed          sm3tt2a   CE408800
crypto.sm3tt2b       T:&T,T,T,i64#2@12     v4i32             sm4       fixed          sm3tt2b   CE408C00
crypto.sm3partw1     T:&T,T,T              v4i32             sm4       fixed          sm3partw1 CE60C000
crypto.sm3partw2     T:&T,T,T              v4i32             sm4       fixed          sm3partw2 CE60C400
crypto.sm4e          T:&T,T                v4i32             sm4       fixed          sm4e      CEC08400
crypto.sm4ekey       T:T,T                 v4i32             sm4       fixed          sm4ekey   CE60C800

# General registers
crc32b               i32:i32,T             i32               crc       integer        crc32b    1AC04000
crc32h               i32:i32,T             i32               crc       integer        crc32h    1AC04400
crc32w               i32:i32,T             i32               crc       integer        crc32w    1AC04800
crc32x               i32:i32,T             i64               crc       integer        crc32x    9AC04C00
crc32cb              i32:i32,T             i32               crc       integer        crc32cb   1AC05000
crc32ch              i32:i32,T             i32               crc       integer        crc32ch   1AC05400
crc32cw              i32:i32,T             i32               crc       integer        crc32cw   1AC05800
crc32cx              i32:i32,T             i64               crc       integer        crc32cx   9AC05C00
cls                  i32:T                 i32               -         integer        cls       5AC01400
cls64                i32:T                 i64               -         integer        cls       DAC01400
sdiv                 T:T,T                 i32               -         integer        sdiv      1AC00C00
sdiv                 T:T,T                 i64               -         integer        sdiv      9AC00C00
udiv                 T:T,T                 i32               -         integer        udiv      1AC00800
udiv                 T:T,T                 i64               -         integer        udiv      9AC00800

# The system
dmb                  :i32#4@8              -                 -         effect         dmb       D50330BF
dsb                  :i32#4@8              -                 -         effect         dsb       D503309F
isb                  :i32#4@8              -                 -         effect         isb       D50330DF
hint                 :i32#7@5              -                 -         hint           yield     D503201F
break                :i32#16@5             -                 -         effect         brk       D4200000
hlt                  :i32#16@5             -                 -         effect         hlt       D4400000
prefetch             :p,i32#1@4,i32#2@1,i32#1@0,i32# -                 -         prefetch       prfm      F9800000
get.fpcr             i64:                  -                 -         effect         mrs       D53B4400
set.fpcr             :i64                  -                 -         effect         msr       D51B4400
get.fpsr             i64:                  -                 -         effect         mrs       D53B4420
set.fpsr             :i64                  -                 -         effect         msr       D51B4420
rndr                 i64,i1:               -                 -         random         mrs       D53B2400
rndrrs               i64,i1:               -                 -         random         mrs       D53B2420
ldxr                 i64:p                 -                 -         exclusive      ldxr      085F7C00
stxr                 i32:i64,p             -                 -         exclusive      stxr      08007C00
ldxp                 i64,i64:p             -                 -         exclusive-pair ldxp      C87F0000
stxp                 i32:i64,i64,p         -                 -         exclusive-pair stxp      C8200000
ldaxr                i64:p                 -                 -         exclusive      ldaxr     085FFC00
stlxr                i32:i64,p             -                 -         exclusive      stlxr     0800FC00
ldaxp                i64,i64:p             -                 -         exclusive-pair ldaxp     C87F8000
stlxp                i32:i64,i64,p         -                 -         exclusive-pair stlxp     C8208000
clrex                :                     -                 -         effect         clrex     D5033F5F
"""
