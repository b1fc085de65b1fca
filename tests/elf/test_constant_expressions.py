"""Constant expressions have LLVM's values, in initialisers and in functions.

LLVM 14 has every operation as a constant expression, and leaves those on `opaque` numbers unfolded.
"""

import random
import re
import struct

import pytest

import bitmill
from tests.support.modules import assemble
from tests.support.tools import call

BITS = {"half": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}
DUMP = """
    #include <stdio.h>
    void dump(unsigned char *bytes, long size) { while (size--) printf("%02x", bytes[size]); puts(""); }
"""


def opaque(number, type="i64"):
    """Return a number that only the data layout reveals."""
    return f"ptrtoint (i8* getelementptr (i8, i8* inttoptr (i32 1 to i8*), i64 {number - 1}) to {type})"


def size_of(type):
    if vector := re.fullmatch(r"<(\d+) x (.+)>", type):
        return int(vector[1]) * size_of(vector[2])
    return 8 if type.endswith("*") else (BITS.get(type) or int(type[1:])) // 8


def by_llvm_14(build, text, *flags):
    output = build.folder / f"{len(list(build.folder.iterdir()))}.o"
    command = ["clang-14", f"--target={build.target.triple}", "-fPIC", "-w", "-c", "-xir", *flags]
    call(*command, "-", "-o", output, stdin=text.encode())
    return output


def bitcode_14(build, text):
    return by_llvm_14(build, text, "-emit-llvm", "-Xclang", "-disable-llvm-passes")


def dumping(cases, in_function, prelude=""):
    """Return a program that prints the bytes of each typed constant."""
    variables, body = prelude, ""
    for index, (type, value) in enumerate(cases):
        variables += f"@v{index} = global {type} {'zeroinitializer' if in_function else value}\n"
        body += f"store volatile {type} {value}, {type}* @v{index}\n" * in_function
        body += f"call void @dump(i8* bitcast ({type}* @v{index} to i8*), i64 {size_of(type)})\n"
    return f"{variables}declare void @dump(i8*, i64)\ndefine i32 @main() {{\n{body}ret i32 0 }}"


def assert_values(build, cases, in_function):
    """LLVM 14's optimiser gives the expected values. It folds more in a function than in an initialiser."""
    dump = build.native(DUMP)
    expected = build.run(by_llvm_14(build, dumping(cases, True), "-O1"), dump).output.split()
    actual = build.run(build.bitmill(bitcode_14(build, dumping(cases, in_function))), dump).output.split()
    assert len(expected) == len(actual) == len(cases)
    assert [case for case, a, b in zip(cases, expected, actual, strict=True) if a != b] == []


def integer(choose, type):
    bits = size_of(type) * 8
    number = opaque(choose.choice([choose.getrandbits(64), choose.randrange(-300, 300)]) | 2)
    return f"{type} " + (
        number if bits == 64 else f"{'trunc' if bits < 64 else 'sext'} (i64 {number} to {type})"
    )


def integer_cases(choose):
    for type in "i8", "i32", "i64", "i128", "i256":
        for operator in ["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "and", "or", "xor"] * 2:
            yield type, f"{operator} ({integer(choose, type)}, {integer(choose, type)})"
        for operator in ["shl", "lshr", "ashr"] * 2:
            yield (
                type,
                f"{operator} ({integer(choose, type)}, {type} {choose.randrange(1, 8 * size_of(type))})",
            )
        for predicate in ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]:
            left = integer(choose, type)
            right = choose.choice([left, integer(choose, type), integer(choose, type)])
            yield "i8", f"select (i1 icmp {predicate} ({left}, {right}), i8 {opaque(5, 'i8')}, i8 9)"
        yield "i512", f"zext ({integer(choose, type)} to i512)"


def float_cases(choose, types):
    def real(type):
        numbers = [0.0, -0.0, float("inf"), -1.5, 5e-324, 1e-40, 6e-8, 65519.0, 1e300, choose.uniform(-9, 9)]
        number = choose.choice(numbers + [choose.uniform(-999, 999)] * 8)
        double = f"bitcast (i64 {opaque(struct.unpack('<Q', struct.pack('<d', number))[0])} to double)"
        cast = "fptrunc" if BITS[type] < 64 else "fpext"
        return f"{type} " + (double if type == "double" else f"{cast} (double {double} to {type})")

    for type in types:
        for operator in ["fadd", "fsub", "fmul", "fdiv", "frem"] * 6:
            result = f"{type} {operator} ({real(type)}, {real(type)})"
            yield type, f"select (i1 fcmp uno ({result}, {result}), {real(type)}, {result})"  # NaNs differ
        for predicate in [
            "oeq",
            "ogt",
            "oge",
            "olt",
            "ole",
            "one",
            "ord",
            "ueq",
            "ugt",
            "uge",
            "ult",
            "ule",
            "une",
            "uno",
        ]:
            yield "i8", f"zext (i1 fcmp {predicate} ({real(type)}, {real(type)}) to i8)"
        for cast in "uitofp", "sitofp":
            yield type, f"{cast} ({integer(choose, 'i64')} to {type})"
        yield type, f"fneg ({real(type)})"
        for cast, number in ("fptosi", -1000), ("fptoui", 1000):
            third = f"fdiv ({type} sitofp (i64 {opaque(number)} to {type}), {type} sitofp (i8 3 to {type}))"
            yield "i32", f"{cast} ({type} {third} to i32)"


def vector_cases(choose):
    def vector():
        return f"<4 x i16> bitcast ({integer(choose, 'i64')} to <4 x i16>)"

    pointers = (
        f"<2 x i64*> inttoptr (<2 x i64> bitcast ({integer(choose, 'i128')} to <2 x i64>) to <2 x i64*>)"
    )
    yield "<4 x i16>", f"mul ({vector()}, <4 x i16> <i16 1, i16 -2, i16 3, i16 400>)"
    yield "<4 x i32>", f"sext ({vector()} to <4 x i32>)"
    yield "<4 x float>", f"sitofp ({vector()} to <4 x float>)"
    yield "<4 x i16>", f"select (<4 x i1> icmp slt ({vector()}, {vector()}), {vector()}, {vector()})"
    yield "i16", f"extractelement ({vector()}, i64 {opaque(2)})"
    yield "<4 x i16>", f"insertelement ({vector()}, i16 7, i64 {opaque(3)})"
    yield "<2 x i16>", f"shufflevector ({vector()}, {vector()}, <2 x i32> <i32 6, i32 1>)"
    yield "i64", f"bitcast (<2 x i32> <{integer(choose, 'i32')}, i32 -1> to i64)"
    yield "<2 x i64*>", f"getelementptr (i64, {pointers}, <2 x i8> <i8 -3, i8 4>)"
    fields = "{ i8, [3 x i32] }"
    yield "i32*", f"getelementptr ({fields}, {fields}* null, {integer(choose, 'i8')}, i32 1, i64 {opaque(2)})"


@pytest.mark.parametrize("in_function", [False, True], ids=["initialiser", "function"])
@pytest.mark.parametrize("kind", ["integer", "float", "vector"])
def test_every_operation_on_numbers_is_computed(build, kind, in_function):
    choose = random.Random(kind)
    floats = [type for type in BITS if type != "x86_fp80" or build.target.name == "x86_64"]
    cases = {
        "integer": integer_cases(choose),
        "float": float_cases(choose, floats),
        "vector": vector_cases(choose),
    }
    assert_values(build, list(cases[kind]), in_function)


ADDRESSES = "@a = internal global [4 x i64] zeroinitializer, align 16\n@b = internal global i64 0\n"
A, B = "i64 ptrtoint ([4 x i64]* @a to i64)", "i64 ptrtoint (i64* @b to i64)"


@pytest.mark.parametrize("in_function", [False, True], ids=["initialiser", "function"])
def test_what_the_layout_says_of_addresses_is_computed(build, in_function):
    element = f"getelementptr ([4 x i64], [4 x i64]* @a, i64 0, i64 {opaque(3)})"
    pair = f"<2 x i64> ptrtoint (<2 x i64*> getelementptr (i64, i64* {element}, <2 x i64> <i64 0, i64 -1>) to <2 x i64>)"
    cases = {
        ("i64", f"sub (i64 ptrtoint (i64* {element} to i64), {A})"): 24,
        ("i64", f"sdiv (i64 sub ({A}, {B}), i64 8)"): -4,
        ("i64", f"and (i64 add ({A}, i64 21), i64 15)"): 5,
        ("i8", f"zext (i1 icmp ult ({A}, {B}) to i8)"): 1,
        ("i8", f"zext (i1 icmp eq (i64 add ({B}, i64 {opaque(0)}), i64 0) to i8)"): 0,
        ("<2 x i64>", f"sub ({pair}, <2 x i64> <{A}, {A}>)"): 16 << 64 | 24,
    }
    code = build.bitmill(bitcode_14(build, dumping(list(cases), in_function, ADDRESSES)))
    values = [int(line, 16) for line in build.run(code, build.native(DUMP)).output.split()]
    assert values == [value % (1 << 8 * size_of(type)) for (type, _), value in cases.items()]


def test_a_select_chooses_between_aggregates(build):
    choice = "{{ i8, i32* }} select (i1 icmp eq ({}), {{ i8, i32* }} {{ i8 1, i32* @five }}, {{ i8, i32* }} {{ i8 2, i32* null }})"
    source = f"""
        @five = global i32 5
        @missing = extern_weak global i8
        @chosen = global {choice.format(f"i64 {opaque(3)}, i64 3")}
        define i32 @main() {{
          %stored = load {{ i8, i32* }}, {{ i8, i32* }}* @chosen
          %p = extractvalue {{ i8, i32* }} %stored, 1
          %q = extractvalue {choice.format("i8* @missing, i8* null")}, 1
          %x = load i32, i32* %p
          %y = load i32, i32* %q
          %sum = add i32 %x, %y
          ret i32 %sum
        }}
    """
    assert build.run(build.bitmill(bitcode_14(build, source))).status == 10


def test_a_constant_extractvalue_is_reported_as_lost(build):
    """LLVM 14 writes the same bytes whatever the index, and reads them back as `undef`."""
    choice = "select (i1 icmp eq (i8* @g, i8* null), [2 x i8] [i8 1, i8 2], [2 x i8] [i8 3, i8 4])"
    source = f"@g = extern_weak global i8\ndefine i8 @f() {{ ret i8 extractvalue ([2 x i8] {choice}, 1) }}"
    with pytest.raises(bitmill.InvalidInputError, match="function f: .*constant"):
        bitmill.compile(bitcode_14(build, source))


def test_the_expressions_of_llvm_22_agree_with_it(build):
    source = """
        @table = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
        @low = global i16 ptrtoint (ptr getelementptr (i8, ptr inttoptr (i32 40 to ptr), i64 2) to i16)
        @address = global i64 ptrtoaddr (ptr getelementptr inbounds inrange(0, 4) (i32, ptr @table, i64 2) to i64)
        @pointers = global <2 x ptr> getelementptr (i32, ptr @table, <2 x i64> <i64 1, i64 3>)
        @splat = global <4 x i16> splat (i16 xor (i16 ptrtoint (ptr getelementptr (i64, ptr null, i64 1) to i16), i16 3))
        @routine = global ptr no_cfi @printf
        @format = constant [17 x i8] c"%d %d %d %lx %d\\0A\\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() {
          %low = load i16, ptr @low
          %wide = zext i16 %low to i32
          %p = load ptr, ptr @address
          %third = load i32, ptr %p
          %q = load ptr, ptr getelementptr (ptr, ptr @pointers, i64 1)
          %fourth = load i32, ptr %q
          %lanes = load i64, ptr @splat
          %r = extractelement <2 x ptr> getelementptr (i32, ptr @table, <2 x i64> <i64 1, i64 3>), i64 0
          %second = load i32, ptr %r
          %print = load ptr, ptr @routine
          call i32 (ptr, ...) %print(ptr @format, i32 %wide, i32 %third, i32 %fourth, i64 %lanes, i32 %second)
          ret i32 0
        }
    """
    outcome = build.run(build.bitmill(build.bitcode(source, language="ll")))
    assert outcome.stdout == "42 3 4 b000b000b000b 2\n"


def test_a_relative_table_reaches_a_function_of_another_library(build):
    source = """
        @table = private constant i32 trunc (i64 sub (
          i64 ptrtoint (ptr dso_local_equivalent @abs to i64), i64 ptrtoint (ptr @table to i64)) to i32)
        declare i32 @abs(i32)
        define i32 @main() {
          %f = call ptr @llvm.load.relative.i32(ptr @table, i32 0)
          %n = call i32 %f(i32 -6)
          ret i32 %n
        }
    """
    module = build.bitcode(source, language="ll")
    assert build.run(build.link(build.bitmill(module), "-shared", lld=True), lld=True).status == 6
    assert build.target.run(build.executable(module)).status == 6


@pytest.mark.parametrize(
    "value",
    [
        "i64 xor (i64 ptrtoint (ptr @a to i64), i64 1)",
        "i64 add (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @a to i64))",
        "i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @elsewhere to i64))",
        "i24 ptrtoint (ptr @a to i24)",
    ],
)
def test_what_no_linker_can_compute_is_refused(target, value):
    text = f'target triple = "{target.triple}"\n@a = global i8 0\n@elsewhere = external global i8\n@v = global {value}'
    with pytest.raises(bitmill.UnsupportedError, match="variable v: .* is not supported"):
        bitmill.compile(assemble(text))
