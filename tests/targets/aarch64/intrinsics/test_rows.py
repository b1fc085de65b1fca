"""Each row of the table gives the instruction that it names, and computes what LLVM's code does."""

import re
from pathlib import Path

import pytest

import bitmill
from tests.support import aarch64_rows
from tests.support.aarch64_rows import ROWS, instances
from tests.support.tools import ROOT, call, llvm

DRIVER = Path(__file__).with_name("rows.c")
# LLVM 22 reads these as `fptrunc`. The suite of clang's headers has them from older versions.
INSTANCES = [one for one in instances() if not one.row.name.startswith("neon.bfcvt")]
# These stop the program, or give another result each time.
UNREPEATABLE = re.compile(r"break|hlt|rndr.*|set\..*|get\.fpsr|stl?x[rp]")


def module(build, chosen):
    return build.bitcode(aarch64_rows.program({one.name: one.function() for one in chosen}), language="ll")


def mnemonics(binary):
    listing = call(llvm("llvm-objdump"), "-d", "--no-show-raw-insn", "--mattr=+all", binary).decode()
    functions = re.findall(r"<(\w+)>:\n((?:.+\n)+)", listing)
    return {name: re.findall(r"(?m)^ *[0-9a-f]+:\s+(\S+)", code) for name, code in functions}


def test_the_disassembler_finds_the_instruction_that_each_row_names(build):
    found = mnemonics(build.bitmill(module(build, INSTANCES)))
    assert len(found) == len(INSTANCES) > 1500
    assert [name for name, words in found.items() if "<unknown>" in words or "udf" in words] == []
    plain = [one for one in INSTANCES if one.row.form.startswith("structure") and one.shape.startswith("v1")]
    named = [
        one for one in INSTANCES if one.row.mnemonic != "-" and (one not in plain or one.shape == "v16i8")
    ]
    aliases = {"ssbb": "dsb"}
    assert [
        (one.name, found[one.name])
        for one in named
        if one.row.mnemonic not in [aliases.get(word, word) for word in found[one.name]]
    ] == []


def test_each_row_computes_what_llvm_does_to_the_bit(build):
    chosen = [one for one in INSTANCES if not UNREPEATABLE.fullmatch(one.row.name)]
    ours, theirs = (
        build.run(compile(module(build, chosen)), build.native(DRIVER)).output.splitlines()
        for compile in (build.bitmill, build.llc)
    )
    assert len(theirs) == len(chosen)
    assert ours == theirs, " ".join(line.split()[0] for line in sorted(set(ours) - set(theirs)))


@pytest.mark.parametrize("feature", sorted({name for one in INSTANCES for name in one.features}))
def test_an_instruction_is_refused_in_a_function_without_its_extension(build, feature):
    one = next(one for one in INSTANCES if one.features == [feature])
    with pytest.raises(bitmill.UnsupportedError, match=rf"{one.row.name}.* without \+{feature}"):
        build.bitmill(build.bitcode(one.function([]), language="ll"))


@pytest.mark.parametrize(
    ("call_text", "message"),
    [
        ("call <8 x i8> @llvm.aarch64.neon.rshrn(<8 x i16> %v, i32 9)", "no constant in its range"),
        ("call <8 x i16> @llvm.aarch64.neon.sqshlu(<8 x i16> %v, <8 x i16> %v)", "no constant in its range"),
        ("call void @llvm.aarch64.neon.st2lane(<8 x i16> %v, <8 x i16> %v, i64 8, ptr %p)", "no constant"),
        ("call void @llvm.aarch64.neon.st2lane(<8 x i16> %v, <8 x i16> %v, i64 %n, ptr %p)", "no constant"),
        ("call void @llvm.aarch64.hint(i32 25)", "no constant in its range"),
        ("call <8 x i16> @llvm.aarch64.neon.pmul(<8 x i16> %v, <8 x i16> %v)", "pmul.v8i16 is not supported"),
        ("call ptr @llvm.aarch64.irg(ptr %p, i64 %n)", "irg is not supported"),
    ],
)
def test_what_no_row_fits_is_refused_by_name(build, call_text, message):
    text = f"define void @f(<8 x i16> %v, ptr %p, i64 %n) {{\n{call_text}\nret void\n}}"
    with pytest.raises(bitmill.UnsupportedError, match=message):
        build.bitmill(build.bitcode(text, language="ll"))


def test_the_manual_lists_the_rows_by_extension():
    assert aarch64_rows.manual() in (ROOT / "docs" / "aarch64.md").read_text()


def test_the_rows_of_one_name_need_one_extension():
    assert len({(row.name, row.feature) for row in ROWS}) == len({row.name for row in ROWS})
