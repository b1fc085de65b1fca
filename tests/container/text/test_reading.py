"""Text is read as LLVM reads it, and compiles to what its bitcode does."""

import ctypes
import io
import json
import platform
import random
import struct
from pathlib import Path

import pytest
from llvmlite import ir

import bitmill
from tests.suites import text
from tests.suites.case import Verdict, check
from tests.support.modules import SAMPLES, assemble, sample
from tests.support.tools import call, llvm

SYNTAX = Path(__file__).parent / "syntax.ll"
CLEAN = """; A greeting.
@text = constant [4 x i8] c"a
b\\00"
define i32 @second(i32 %x) {
entry:
  %p = getelementptr i8, ptr @text, i32 %x ; a comment
  %c = load i8, ptr %p
  %r = zext i8 %c to i32
  ret i32 %r
}
"""
VARIANTS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "indented": b"\n" * 100 + CLEAN.replace("  ", "\t").rstrip().encode(),
    "block comments": CLEAN.replace("; A greeting.", "/* one\ntwo */").replace(", ", "/**/,").encode(),
    "typed": CLEAN.replace("ptr %p", "i8* %p")
    .replace("ptr @text", "i8* bitcast ([4 x i8]* @text to i8*)")
    .encode(),
    "numbered": CLEAN.replace("entry:", "")
    .replace("%x", "%0")
    .replace("%p", "%2")
    .replace("%c", "%900")
    .encode(),
}


def as_llvm_prints(bitcode):
    return call(llvm("llvm-dis"), "-o", "-", stdin=bitcode).decode().partition("\ntarget ")[2].splitlines()


def test_llvm_reads_every_form_as_we_do():
    assert as_llvm_prints(bitmill.unpack(bitmill.pack(SYNTAX))) == as_llvm_prints(
        assemble(SYNTAX.read_text())
    )


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"text"}))
def test_printed_text_gives_the_object_and_the_module_of_its_bitcode(name):
    printed = text.printed(sample(name))
    assert bitmill.compile(printed, verify=True) == bitmill.compile(sample(name))
    ours = as_llvm_prints(bitmill.unpack(printed))
    if "14" in name:  # LLVM 22 cannot read such text, and upgrades typed pointers in its own way
        assert any(line.startswith("define") for line in ours)
    else:
        assert ours == as_llvm_prints(assemble(printed.decode().partition("\n^")[0]))


def test_a_sample_of_the_suites_round_trips(target):
    cases = [case for case in text.cases(target) if not case.name.startswith("programs")]
    verdicts = [check(case) for case in random.Random(1).sample(cases, 6)]
    assert {verdict for verdict, _ in verdicts} - {Verdict.EXCLUDED} == {Verdict.PASSED}, verdicts


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_way_that_text_is_saved_changes_nothing(variant):
    assert bitmill.compile(VARIANTS[variant]) == bitmill.compile(text=CLEAN)


def test_text_may_arrive_in_any_pieces_and_go_to_workers():
    printed = text.printed(sample("c-22"))
    with bitmill.Compiler(jobs=2) as compiler:
        for start in range(0, len(printed), 7):
            compiler.feed(printed[start : start + 7])
        assert compiler.finish() == bitmill.compile(io.BytesIO(printed))


@pytest.mark.parametrize("triple", ["", 'target triple = ""', 'target triple = "unknown-unknown-unknown"'])
def test_no_triple_means_the_host(triple):
    assert bitmill.open(text=triple).triple == f"{platform.machine()}-unknown-linux-gnu"


@pytest.mark.parametrize("rest", ["", "-unknown-unknown", "--"])
def test_no_system_means_linux(target, rest):
    assert bitmill.open(text=f'target triple = "{target.name}{rest}"').triple == target.triple


def test_another_triple_is_not_taken_for_the_host():
    with pytest.raises(bitmill.UnsupportedError, match="riscv64"):
        bitmill.compile(text='target triple = "riscv64-unknown-linux-gnu"')


def test_a_module_of_llvmlite_is_taken_as_it_is():
    module, double = ir.Module(), ir.DoubleType()
    function = ir.Function(module, ir.FunctionType(double, [double.as_pointer()]), "root")
    builder = ir.IRBuilder(function.append_basic_block())
    scaled = builder.fmul(builder.load(function.args[0]), double(0.25))
    builder.ret(builder.call(module.declare_intrinsic("llvm.sqrt", [double]), [scaled]))
    assert bitmill.load(text=module).root(ctypes.byref(ctypes.c_double(100))) == 5


def test_an_intrinsic_needs_no_declaration_even_for_two_types():
    source = """
        define i64 @f(i32 %a, i64 %b) {
          %x = call i32 @llvm.smax(i32 %a, i32 7)
          %y = call i64 @llvm.smax(i64 %b, i64 -2)
          %z = call i32 @llvm.ctpop.i32(i32 %x)
          %w = zext i32 %z to i64
          %r = add i64 %w, %y
          ret i64 %r
        }"""
    assert bitmill.load(text=source).f(1, -9) == 1
    assert b"@llvm.smax.i64(" in call(llvm("opt"), "-passes=verify", "-S", stdin=bitmill.unpack(text=source))


@pytest.mark.parametrize(("type", "letter"), [("half", "e"), ("float", "f"), ("double", "d")])
def test_numbers_that_fit_their_type_keep_their_bits(type, letter):
    chance, size = random.Random(1), struct.calcsize(letter)
    patterns = [chance.getrandbits(chance.randint(1, 8 * size)).to_bytes(size, "little") for _ in range(500)]
    numbers = [number for pattern in patterns if abs(number := struct.unpack(letter, pattern)[0]) < 1e308]
    for spell in (lambda number: f"{number:.17e}", lambda number: "0x" + struct.pack(">d", number).hex()):
        elements = ", ".join(f"{type} {spell(number)}" for number in numbers)
        module = bitmill.open(text=f"@g = global [{len(numbers)} x {type}] [{elements}]")
        assert list(module.globals["g"].initializer.value) == numbers


def test_a_string_is_a_path_and_says_so_if_it_is_ir():
    for source in (CLEAN, "declare void @f()"):
        with pytest.raises(bitmill.TransferError, match="pass it as text="):
            bitmill.compile(source)
    with pytest.raises(TypeError, match="either a source or text="):
        bitmill.compile(b"", text="")


def test_every_command_takes_text(tmp_path):
    source = tmp_path / "main"
    source.write_text('@s = constant [3 x i8] c"hi\\00" declare i32 @puts(ptr)\n'
                      "define i32 @main() { call i32 @puts(ptr @s) ret i32 0 }")  # fmt: skip
    assert call("bitmill", "run", source) == b"hi\n"
    assert json.loads(call("bitmill", "inspect", "--json", source))["format"] == "text"
    assert b"puts" in call("bitmill", "explain", source, "-o", "-")
    packed = call("bitmill", "pack", "--strip", "-", "-o", "-", stdin=source.read_bytes())
    assert bitmill.compile(packed) == call("bitmill", "compile", source, "-o", "-")
