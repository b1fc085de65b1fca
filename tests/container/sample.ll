; What front ends rarely write. It is read, packed and damaged, but never run.

@floats = global { half, bfloat, float, double, fp128 } {
  half 0xH7E01, bfloat 0xR8000, float 0x7FF8000020000000, double 0xFFF0000000000123,
  fp128 0xL00000000000000017FFF800000000000 }
@doubles = global [2 x double] [double -0.0, double 0x7FF0000000000001]
@wide = global [3 x i128] [i128 9223372036854775808, i128 18446744073709551615, i128 -2]
@odd = global { i1, i24, <3 x i7> } { i1 true, i24 -5, <3 x i7> <i7 1, i7 undef, i7 -1> }
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr @wide to i64), i64 ptrtoint (ptr @distance to i64)) to i32)

declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i33 @llvm.fshl.i33(i33, i33, i33)
declare void @llvm.experimental.noalias.scope.decl(metadata)
declare i32 @llvm.vector.reduce.add.v4i32(<4 x i32>)

define { i32, [2 x i8] } @aggregates(i32 %a, ptr %p) {
  call void @llvm.experimental.noalias.scope.decl(metadata !1)
  %sum = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 7)
  %over = extractvalue { i32, i1 } %sum, 1
  br i1 %over, label %rare, label %usual, !prof !0
usual:
  %whole = load { i32, [2 x i8] }, ptr %p
  br label %done
done:
  %joined = phi { i32, [2 x i8] } [ %whole, %usual ], [ %made, %later ]
  %frozen = freeze { i32, [2 x i8] } %joined
  ret { i32, [2 x i8] } %frozen
later:
  %made = insertvalue { i32, [2 x i8] } zeroinitializer, i8 %early, 1, 1
  br label %done
rare:
  %early = trunc i32 %a to i8
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @wide, i64 24, i1 false)
  br label %later
}

define i33 @numbers(i33 %a, <4 x i32> %v, float %f, ptr %p) {
  %turned = call i33 @llvm.fshl.i33(i33 %a, i33 %a, i33 5)
  %less = icmp slt <4 x i32> %v, <i32 1, i32 2, i32 3, i32 4>
  %chosen = select <4 x i1> %less, <4 x i32> %v, <4 x i32> zeroinitializer
  %lane = extractelement <4 x i32> %chosen, i33 %turned
  %put = insertelement <4 x i32> %v, i32 %lane, i32 2
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %put)
  store atomic i32 %total, ptr %p release, align 4
  fence seq_cst
  %negative = fneg fast float %f
  %whole = fptosi float %negative to i33
  %rest = srem i33 %whole, %turned
  ret i33 %rest
}

!0 = !{!"branch_weights", !"expected", i32 1, i32 -1}
!1 = !{!2}
!2 = distinct !{!2, !3, !"scope"}
!3 = distinct !{!3, !"domain"}
