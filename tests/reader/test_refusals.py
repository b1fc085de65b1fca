"""Invalid IR, unsupported constructs and input past a limit are refused by name."""

import pytest

import bitmill
from bitmill import InvalidInputError, UnsupportedError
from bitmill.container import codes
from bitmill.reader.blocking import read_module
from tests.suites.mutation import run_case
from tests.support.modules import assemble, edited

CALLS = "declare i32 @g()\ndeclare i32 @personality(...)\n"
PAD = "pad: %e = landingpad i32 cleanup\n"


def function(body):
    return assemble(f"{CALLS}define i32 @f(i1 %c, i32 %n) personality ptr @personality {{\n{body}\n}}")


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (
            "br i1 %c, label %a, label %b\na: %x = add i32 %n, 1\nbr label %b\nb: ret i32 %x",
            "does not dominate",
        ),
        ("%x = add i32 %y, 1\n%y = add i32 %n, 1\nret i32 %x", "does not dominate"),
        ("%x = add i32 %x, 1\nret i32 %x", "does not dominate"),
        ("e: br i1 %c, label %a, label %b\na: br label %b\nb: %x = phi i32 [1, %e]\nret i32 %x", "one input"),
        ("e: br label %b\nb: %x = phi i32 [1, %b]\nret i32 %x", "one input"),
        ("e: br i1 %c, label %b, label %b\nb: %x = phi i32 [1, %e], [2, %e]\nret i32 %x", "two different"),
        ("e: br label %b\nb: %x = phi i32 [%y, %e]\n%y = add i32 %n, 1\nret i32 %x", "dominate its edge"),
        ("e: br label %b\nb: %y = add i32 %n, 1\n%x = phi i32 [1, %e]\nret i32 %x", "not first"),
        ("e: br label %e", "entry block has a predecessor"),
        (f"%x = invoke i32 @g() to label %ok unwind label %pad\nok: ret i32 0\n{PAD}ret i32 %x", "dominate"),
        (
            f"%x = invoke i32 @g() to label %ok unwind label %pad\nok: ret i32 %x\n{PAD}br label %ok",
            "dominate",
        ),
        (f"br label %pad\n{PAD}ret i32 0", "landing pads must be"),
        ("invoke i32 @g() to label %a unwind label %b\na: ret i32 0\nb: ret i32 1", "landing pads must be"),
    ],
)
def test_a_malformed_body_is_refused(body, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        read_module(function(body))


def test_unreachable_code_may_use_anything():
    _, (body,) = read_module(function("ret i32 0\ndead: %x = add i32 %x, 1\nbr label %dead"))
    assert [block.number for block in body.graph.order] == [0]


@pytest.mark.parametrize(
    ("code", "edit", "complaint"),
    [
        (codes.BINARY, lambda old: [old[0], 2, old[2]], "wrong type, at instruction 0"),
        (codes.BINARY, lambda old: [old[0], old[1], 13], "does not suit"),
        (codes.BINARY, lambda old: [old[0], 2**32 - 50, old[2]], "never defined"),
        (codes.BINARY, lambda old: old[:2], "too few operands"),
        (codes.BRANCH, lambda old: [2], "block number is out of range"),
        (codes.RETURN, lambda old: [], "returns a value of the wrong type"),
        (codes.DECLARE_BLOCKS, lambda old: [2**40], "fewer blocks"),
    ],
)
def test_a_wrong_operand_is_refused(code, edit, complaint):
    sound = function("%x = add i32 %n, %n\nbr label %b\nb: ret i32 %x")
    with pytest.raises(InvalidInputError, match=complaint):
        read_module(edited(sound, codes.FUNCTION_BLOCK, code, edit))


@pytest.mark.parametrize(
    ("text", "construct"),
    [
        ("define void @f(<vscale x 4 x i32> %v) { ret void }", "scalable vector"),
        ("@g = addrspace(270) global i8 0", "address space 270"),
        ('define void @f() { call void @f() [ "kcfi"(i32 1) ]\nret void }', "bundle 'kcfi'"),
        ("define void @f() prefix i32 1 { ret void }", "prefix data"),
        ("define void @f() prologue i8 144 { ret void }", "prologue data"),
        ('define void @f() gc "shadow-stack" { ret void }', "garbage collection"),
        ("define void @f(ppc_fp128 %x) { ret void }", "ppc_fp128"),
        ('target datalayout = "e-p:32:32-i64:64"\ndefine void @f() { ret void }', "data layout"),
        ('target datalayout = "E-i64:64"\ndefine void @f() { ret void }', "data layout"),
        (
            "define void @f() personality ptr @f { invoke void @f() to label %a unwind label %b\na: ret void\n"
            + "b: %p = cleanuppad within none []\ncleanupret from %p unwind to caller }",
            "funclet",
        ),
    ],
)
def test_an_unsupported_construct_is_readable_but_refused_by_name(text, construct):
    data = assemble(text)
    assert read_module(data, tolerant=True)[0].globals
    with pytest.raises(UnsupportedError, match=construct):
        read_module(data)


@pytest.mark.parametrize(
    ("block", "code", "operands", "complaint"),
    [
        (codes.IDENTIFICATION_BLOCK, codes.IDENTIFICATION_EPOCH, [1], "too new"),
        (codes.MODULE_BLOCK, codes.MODULE_VERSION, [3], "too new"),
        (codes.MODULE_BLOCK, codes.MODULE_VERSION, [1], "older than LLVM 5"),
    ],
)
def test_bitcode_of_another_age_says_so(block, code, operands, complaint):
    with pytest.raises(UnsupportedError, match=complaint):
        read_module(edited(function("ret i32 0"), block, code, lambda old: operands))


@pytest.mark.parametrize("convention", [-1, 1024])
def test_a_calling_convention_has_ten_bits(convention):
    def edit(old):
        return [*old[:3], convention, *old[4:]]

    with pytest.raises(InvalidInputError, match="calling convention"):
        read_module(edited(function("ret i32 0"), codes.MODULE_BLOCK, codes.MODULE_FUNCTION, edit))


def test_an_unknown_instruction_is_refused_by_its_code():
    with pytest.raises(UnsupportedError, match="code 99"):
        read_module(edited(function("ret i32 0"), codes.FUNCTION_BLOCK, codes.RETURN, list, new_code=99))


@pytest.mark.parametrize(
    ("type", "complaint"),
    [
        ("i65537", "width of an integer"),
        ("<65537 x i1>", "bits in a vector"),
        ("[4611686018427387904 x i64]", "size of a type"),
        ("[1 x " * 1024 + "i8" + "]" * 1024, "nesting of a type"),
    ],
    ids=["integer", "vector", "size", "nesting"],
)
def test_a_type_past_a_limit_is_refused(type, complaint):
    with pytest.raises(InvalidInputError, match=f"{complaint}.* limit"):
        read_module(assemble(f"@g = external global {type}"))


@pytest.mark.parametrize(
    "text",
    [
        'declare void @g(metadata)\ndefine void @f() { call void @g(metadata !"x")\nret void }',
        "declare void @g(token)\ndefine void @f() { call void @g(token none)\nret void }",
        "declare token @g()\ndefine void @f() { %t = call token @g()\nret void }",
        "define token @f() { ret token none }",
    ],
)
def test_only_intrinsics_take_what_is_not_data(text):
    with pytest.raises(InvalidInputError, match="only an intrinsic"):
        bitmill.compile(assemble(f'target triple = "x86_64-unknown-linux-gnu"\n{text}'))


@pytest.mark.parametrize("result", ["[6 x i8]", "i64", "void"])
def test_an_intrinsic_with_the_wrong_result_is_refused(result):
    body = f"define void @f() {{ call {result} @xlvm.stacksave.p0()\nret void }}"
    text = f'target triple = "x86_64-unknown-linux-gnu"\ndeclare {result} @xlvm.stacksave.p0()\n{body}'
    with pytest.raises(InvalidInputError, match="wrong type"):
        bitmill.compile(assemble(text).replace(b"xlvm", b"llvm"))


def test_a_huge_zero_filled_variable_costs_nothing():
    text = 'target triple = "x86_64-unknown-linux-gnu"\n@g = global [1099511627776 x i8] zeroinitializer'
    assert len(bitmill.compile(assemble(text))) < 2000


def test_damaged_modules_end_in_an_object_or_a_short_error():
    assert {run_case(number) for number in range(300)} == {"compiled", "refused"}
