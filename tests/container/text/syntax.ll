; Every form of the syntax that the other samples lack. It is only read, never compiled.
source_filename = "syntax.ll"
target triple = "x86_64-unknown-linux-gnu"
module asm "first"
module asm "second\0A"

%early = type { [2 x %late], ptr }
%late = type <{ i8, i64 }>
%0 = type opaque
%word = type i32
%lanes = type <2 x i32>
$any = comdat any
$"two words" = comdat nodeduplicate

@0 = private unnamed_addr constant [5 x i8] c"a\\\22\ff\00", align 1
@"quoted \22name" = weak_odr hidden thread_local(initialexec) global %word -1, section "s", comdat($"two words")
@any = linkonce dso_local local_unnamed_addr externally_initialized global i8 300, comdat, align 4294967296
@far = external addrspace(3) global %0, no_sanitize_address, code_model "large", partition "p", !note !0 #1
@wide = global [4 x i128] [i128 -1, i128 u0x10000000000000000, i128 0, i128 170141183460469231731687303715884105727]
@edges = global [3 x i64] [i64 -9223372036854775808, i64 18446744073709551615, i64 4611686018427387904]
@floats = global { half, bfloat, float, float, float, double, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat -2.5, float 0x7FF4000000000000, float 0x36A0000000000000, float -0.0, double 1.5e+300, x86_fp80 0xK4000C000000000000001, fp128 0xL00000000000000014000900000000000, ppc_fp128 0xM40040000000000000000000000000000 }
@halves = global [2 x half] [half 1.0, half 0x3E70000000000000]
@mixed = global [3 x i32] [i32 1, i32 undef, i32 0]
@zeros = global %early { [2 x %late] [%late <{ i8 0, i64 0 }>, %late zeroinitializer], ptr null }
@empty = global { {}, [0 x i8] } { {} {}, [0 x i8] c"" }
@bits = global <3 x i1> <i1 true, i1 false, i1 poison>
@pointers = global <2 x ptr> splat (ptr @any)
@sum = global i64 sub nsw (i64 ptrtoint (ptr @any to i64), i64 ptrtoint (ptr @wide to i64))
@inside = global ptr getelementptr inbounds nuw inrange(-8, 16) (%early, ptr @zeros, i64 0, i32 1)
@wrapped = global [3 x ptr] [ptr dso_local_equivalent @jumps, ptr no_cfi @jumps, ptr blockaddress(@jumps, %5)]
@signed = global ptr ptrauth (ptr @any, i32 2, i64 7)
@other = internal alias i8, getelementptr (i8, ptr @wide, i64 1)
@chosen = ifunc void (), ptr @resolver

declare !note !0 extern_weak noundef nofpclass(nan ninf) float @attributes(ptr byval(%late) align 8, ptr captures(address, ret: address, provenance) dereferenceable(8) initializes((0, 4), (8, 12)), i128 range(i128 -1, 5) "key"="value", i8 range(i8 -128, 3), ...) memory(read, argmem: readwrite) allockind("alloc,zeroed") allocsize(3) vscale_range(1, 16) uwtable(sync) alignstack(16)
declare cc 77 void @special(target("thing", i8, 3), <vscale x 4 x i32>)
declare i32 @personality(...)

define ptr @resolver() #0 section "code" gc "shadow-stack" prefix i32 1 prologue i8 2 {
  ret ptr @jumps
}

define void @jumps(i32, ptr %"a b") align 32 {
  switch i32 %0, label %5 [ i32 -1, label %"odd label"  i32 2, label %-7 ], !prof !{!"branch_weights", i32 1, i32 2, i32 3}
5:
  indirectbr ptr %"a b", [label %5, label %-7]
"odd label":
  callbr void asm sideeffect inteldialect "jmp ${0:l}", "!i"() to label %-7 [label %5]
-7:
  unreachable
}

define <2 x float> @compute(i64 %n, <2 x float> %v, ptr %p) {
entry:
  %slot = alloca inalloca %late, i64 %n, align 2147483648
  br label %later
sooner:
  %a = or disjoint i64 %b, 1
  %c = icmp samesign ult i64 %a, %b
  %d = select nnan i1 %c, <2 x float> %e, <2 x float> splat (float 1.0)
  %f = shufflevector <2 x float> %d, <2 x float> poison, <2 x i32> <i32 1, i32 poison>
  tail call void (i32, ...) %p(i32 signext 1, i64 %b) [ "deopt"(i64 %b), "own"() ]
  ret <2 x float> %f
later:
  %b = ashr exact i64 %n, 3
  %e = fneg fast <2 x float> %v
  %g = getelementptr nusw i8, ptr %p, %lanes splat (i32 4)
  %h = extractelement <2 x ptr> %g, i8 0
  %i = cmpxchg weak volatile ptr %h, i64 %n, i64 1 syncscope("agent") acq_rel monotonic, align 8
  %j = extractvalue { i64, i1 } %i, 0, !note !0
  %k = atomicrmw volatile usub_sat ptr %p, i64 %j syncscope("singlethread") seq_cst, align 8
  %l = trunc nuw nsw i64 %k to i8
  %m = uitofp nneg i8 %l to double
  %o = fptrunc reassoc double %m to float
  %q = va_arg ptr %p, i32
  store atomic volatile float %o, ptr %p release, align 4
  fence acquire
  br label %sooner
  uselistorder i64 %n, { 0, 2, 1 }
}

define void @funclets() personality ptr @personality {
  invoke void @funclets() to label %done unwind label %choose
choose:
  %switch = catchswitch within none [label %catch] unwind label %clean
catch:
  %pad = catchpad within %switch [ptr null, i32 64]
  catchret from %pad to label %done
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
done:
  ret void
}

define void @described(i32 %x, ptr %p) !dbg !4 {
    #dbg_value(!DIArgList(i32 %x, i32 1), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_lit0, DW_OP_mul, DW_OP_stack_value), !6)
    #dbg_value(i32 %y, !5, !DIExpression(DW_OP_constu, 18446744073709551615, DW_OP_and, DW_OP_stack_value), !6)
    #dbg_label(!7, !6)
  %y = add i32 %x, 1, !dbg !DILocation(line: 4, scope: !4, isImplicitCode: true)
  store i32 %y, ptr %p, align 4, !DIAssignID !8
    #dbg_assign(i32 %y, !5, !DIExpression(), !8, ptr %p, !DIExpression(), !6)
    #dbg_value(!{}, !5, !DIExpression(), !6)
  ret void, !dbg !6
}

attributes #0 = { nounwind align=16 alignstack=8 "flag" }
attributes #1 = { "bss-section"="b" }

!llvm.module.flags = !{!1}
!llvm.dbg.cu = !{!2}
!kinds = !{!9, !10, !11, !12, !13, !14, !15}
!kinds = !{!16, !17, !18, !19, !20, !21, !22, !23}
!\31odd = !{}
!0 = distinct !{!0, null, !"", !{ptr @any}}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DICompileUnit(language: DW_LANG_Fortran90, file: !3, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None, dwoId: 18446744073709551615, macros: !{!DIMacroFile(line: 1, file: !3, nodes: !{!DIMacro(type: DW_MACINFO_define, line: 2, name: "A", value: "1")})})
!3 = !DIFile(filename: "a.f90", directory: "/", checksumkind: CSK_MD5, checksum: "0123456789abcdef0123456789abcdef", source: "end")
!4 = distinct !DISubprogram(name: "described", file: !3, line: 1, type: !DISubroutineType(cc: DW_CC_program, types: !{null}), isLocal: true, isDefinition: true, isOptimized: true, thisAdjustment: -8, flags: DIFlagPrototyped | DIFlagPublic, unit: !2)
!5 = !DILocalVariable(name: "x", arg: 1, scope: !4, type: !9)
!6 = !DILocation(line: 2, column: 3, scope: !4)
!7 = !DILabel(scope: !4, name: "again", file: !3, line: 3, column: 2, isArtificial: true)
!8 = distinct !DIAssignID()
!9 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DIDerivedType(tag: DW_TAG_member, baseType: !9, size: !5, offset: 8, extraData: i64 0)
!11 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, dwarfAddressSpace: 0)
!12 = !DICompositeType(tag: DW_TAG_array_type, baseType: !9, rank: 2, elements: !{!DISubrange(lowerBound: -1, upperBound: !5), !DIGenericSubrange(count: 3, lowerBound: 0, stride: 4)})
!13 = !DIEnumerator(name: "least", value: -170141183460469231731687303715884105728)
!14 = !DIEnumerator(name: "most", value: 18446744073709551615, isUnsigned: true)
!15 = !DIStringType(name: "text", stringLength: !5, size: 8)
!16 = !DICommonBlock(scope: !4, declaration: null, name: "common", file: !3, line: 9)
!17 = !DIModule(scope: null, name: "m", includePath: "i", file: !3, line: 5, isDecl: true)
!18 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!19 = !DISubrangeType(name: "small", size: 8, baseType: !9, lowerBound: i64 1, upperBound: i64 9)
!20 = !DIFixedPointType(name: "cents", size: 32, encoding: DW_ATE_signed_fixed, kind: Rational, numerator: -1, denominator: -100)
!21 = !DITemplateValueParameter(name: "N", type: !9, defaulted: true, value: i32 4)
!22 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !2, entity: !17, file: !3, line: 6)
!23 = !DIDerivedType(tag: DW_TAG_LLVM_ptrauth_type, baseType: !11, ptrAuthKey: 2, ptrAuthIsAddressDiscriminated: true, ptrAuthExtraDiscriminator: 9)
