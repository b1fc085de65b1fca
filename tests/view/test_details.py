"""Names, locations, metadata, attributes, layouts and uses, from each container."""

import pytest

import bitmill
from tests.support.modules import assemble

TEXT = """
%pair = type { i8, i64, [3 x i16] }
@table = global %pair zeroinitializer
declare noundef i32 @other(ptr byval(%pair) align 8, i8 range(i8 -3, 9) signext) nounwind "key"="value"
define i32 @f(i32 %x, i32) !dbg !3 {
entry:
  %twice = add i32 %x, %x, !dbg !6
  switch i32 %twice, label %done [i32 1, label %1  i32 2, label %done]
1:
  %got = call i32 @other(ptr byval(%pair) getelementptr (i8, ptr @table, i64 8), i8 zeroext 1) cold, !dbg !5
  br label %done
done:
  ret i32 %x
}
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!mine = !{!{!"text", null, ptr @table}, !7}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, producer: "hand", emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/src")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 1, unit: !1)
!4 = distinct !DISubprogram(name: "double", file: !2, line: 9, unit: !1)
!5 = distinct !DILocation(line: 2, column: 7, scope: !3)
!6 = !DILocation(line: 10, column: 3, scope: !4, inlinedAt: !5)
!7 = !DIEnumerator(name: "less", value: -5)
""".replace('!{!{!"text", null, ptr @table}, !7}', '!{!8, !7}\n!8 = !{!"text", null, ptr @table}')
FORMS = {"text": str.encode, "bitcode": assemble, "packed": lambda text: bitmill.pack(assemble(text))}


@pytest.fixture(params=FORMS, scope="module")
def module(request):
    return bitmill.open(FORMS[request.param](TEXT))


def test_locals_have_their_names(module):
    function = module.functions["f"]
    assert [parameter.name for parameter in function.parameters] == ["x", ""]
    assert [block.name for block in function.blocks] == ["entry", "", "done"]
    assert [item.name for block in function.blocks for item in block] == ["twice", "", "got", "", ""]


def test_a_location_leads_to_the_calls_that_were_inlined(module):
    twice, switch = module.functions["f"].blocks[0]
    inner, outer = twice.location, twice.location.inlined_at
    assert (str(inner), inner.directory, inner.function) == ("a.c:10:3", "/src", "double")
    assert (str(outer), outer.function, outer.inlined_at) == ("a.c:2:7", "f", None)
    assert switch.location is None


def test_named_metadata_can_be_walked(module):
    mine, enumerator = module.metadata["mine"]
    assert (mine.kind, mine.operands) == ("tuple", ("text", None, module.globals["table"]))
    assert dict(enumerator.fields) == {"name": "less", "value": -5}
    (unit,) = module.metadata["llvm.dbg.cu"]
    assert (unit.kind, unit.fields["producer"]) == ("DICompileUnit", "hand")
    assert unit.fields["file"].fields["filename"] == "a.c"


def test_all_attributes_are_given(module):
    other, pair = module.functions["other"], module.globals["table"].value_type
    assert other.attributes == {"nounwind": True, "key": "value"}
    assert other.result_attributes == {"noundef": True}
    assert other.parameter_attributes == ({"byval": pair, "align": 8}, {"range": (-3, 9), "signext": True})
    (call,) = other.users
    assert (call.attributes, call.parameter_attributes[1]) == ({"cold": True}, {"zeroext": True})


def test_types_have_their_layout(module):
    pair = module.globals["table"].value_type
    assert (pair.size, pair.alignment, pair.offsets) == (24, 8, (0, 8, 16))
    assert module.functions["f"].value_type.size is None


def test_uses_and_edges_can_be_followed_backwards(module):
    function = module.functions["f"]
    entry, middle, done = function.blocks
    assert function.parameters[0].users == (entry.instructions[0], done.instructions[0])
    assert module.globals["table"].users == (middle.instructions[0],)
    assert (entry.predecessors, done.predecessors) == ((), (entry, middle))
    assert done.function is done.instructions[0].function is function
