"""A function's code does not depend on what the values that it recycles were before."""

import bitmill

DESCRIBED = """
define void @described(ptr %p) !dbg !3 {
    #dbg_declare(ptr %p, !4, !DIExpression(), !5)
  ret void, !dbg !5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "x.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "described", file: !1, type: !DISubroutineType(types: !{null}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "v", scope: !3, file: !1, type: !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed))
!5 = !DILocation(line: 1, scope: !3)
"""


def test_an_integer_that_a_pass_makes_forgets_the_constant_that_it_was(build, tmp_path):
    listings = []
    for count in range(4):
        padding = ", i64" * count
        stores = "".join(f"store {{i64, i64}} {{i64 {n}, i64 1}}, ptr %p\n" for n in range(4))
        text = f'target triple = "{build.target.triple}"\ndefine void @first(ptr %p{padding}) {{\n{stores}ret void }}'
        (path := tmp_path / f"{count}.o").write_bytes(bitmill.compile(text=text + DESCRIBED, verify=True))
        listings.append(build.instructions(path, "described"))
    assert listings[0] and listings == [listings[0]] * 4
