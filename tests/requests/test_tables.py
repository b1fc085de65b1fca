"""The tables of requests cover what LLVM's headers list, and say what the compiler does."""

import importlib
import re

import pytest

import bitmill
from bitmill import requests
from bitmill.container.attribute_codes import KIND_NAMES
from bitmill.ir.conventions import convention_name
from bitmill.requests import HARMLESS, HONOURED, REFUSED
from tests.support import llvm_facts
from tests.support.llvm_facts import header
from tests.support.modules import assemble
from tests.support.targets import TARGETS
from tests.support.tools import ROOT, call, llvm

GENERIC = {name: table for name, table in vars(requests).items() if isinstance(table, requests.Requests)}
FEATURES = {
    name: importlib.import_module(f"bitmill.targets.{name}.requests").TARGET_FEATURES for name in TARGETS
}


def names(*tables, verdicts=(HONOURED, HARMLESS, REFUSED)):
    return [name.decode() for table in tables for verdict in verdicts for name in table.names(verdict)]


def assert_covered(listed, at_least, *tables):
    assert len(listed) >= at_least
    assert set(listed) - set(names(*tables)) == set()


@pytest.mark.parametrize("table", [*GENERIC.values(), *FEATURES.values()], ids=[*GENERIC, *FEATURES])
def test_every_name_has_one_verdict(table):
    listed = names(table)
    assert len(listed) == len(set(listed))
    indented = [line for line in table.text.decode().splitlines() if line.startswith(" ")]
    assert len(listed) == sum(len(line.strip(",").split(",")) for line in indented)


def test_every_attribute_that_llvm_declares_is_listed():
    declared = re.findall(r'def \w+\s*: \w+Attr<\s*"([^"]+)"', header("IR/Attributes.td"))
    assert_covered(declared, 110, requests.ATTRIBUTES)
    assert_covered([name.decode() for name in KIND_NAMES[1:]], 100, requests.ATTRIBUTES)


def test_attributes_have_the_numbers_that_llvm_gives_them():
    """The enumerators differ from the names, but LLVM's writer tells which number a name has."""
    assert len(re.findall(r"ATTR_KIND_\w+ = ", header("Bitcode/LLVMBitCodes.h"))) == len(KIND_NAMES) - 1
    plain = re.findall(r'EnumAttr<\s*"([^"]+)",[^[]*\[(\w+)', header("IR/Attributes.td"))
    plain.remove(("builtin", "FnAttr"))  # only for calls
    assert len(plain) > 70
    text = "".join(
        f"declare void @f{index}(ptr) {name}\n"
        if place == "FnAttr"
        else f"declare void @f{index}(ptr {name})\n"
        for index, (name, place) in enumerate(plain)
    )
    dump = call(llvm("llvm-bcanalyzer"), "-dump", stdin=assemble(text)).decode()
    numbers = re.findall(r"<ENTRY op0=\d+ op1=\d+ op2=0 op3=(\d+)/>", dump)
    assert [KIND_NAMES[int(number)].decode() for number in numbers] == [name for name, _ in plain]


def test_every_kind_of_metadata_that_llvm_declares_is_listed():
    declared = re.findall(r'"([^"]+)",\s*\d+\)', header("IR/FixedMetadataKinds.def"))
    assert_covered(declared, 45, requests.GLOBAL_METADATA, requests.INSTRUCTION_METADATA)


def test_every_operand_bundle_but_an_assumption_is_refused():
    tags = re.findall(r'OB_\w+ = \d+, *// "(.+)"', header("IR/LLVMContext.h"))
    assert len(tags) >= 12
    assert [tag for tag in tags if not requests.OPERAND_BUNDLES.refusal(tag.encode())] == ["align"]


def test_every_target_feature_is_listed(target):
    table = FEATURES[target.name]
    assert_covered([f"+{name}" for name in llvm_facts.processors_and_features(target)[1]], 190, table)
    bits = importlib.import_module(f"bitmill.targets.{target}.features").FEATURES.bits
    honoured = {name for name in names(table, verdicts=[HONOURED]) if not name.startswith("+reserve-")}
    assert honoured == {f"+{name.decode()}" for name, bit in bits.items() if bit}


def test_every_calling_convention_is_compiled_or_refused_by_its_name(target):
    numbers = {
        int(number) for number in re.findall(r"^ +\w+ = (\d+),", header("IR/CallingConv.h"), re.MULTILINE)
    }
    assert len(numbers) > 60
    listing = call(
        llvm("llvm-dis"), stdin=assemble("".join(f"declare cc{n} void @f{n}()\n" for n in numbers))
    ).decode()
    spelled = {int(n): name.strip() or "ccc" for name, n in re.findall(r"declare (.*)void @f(\d+)", listing)}
    compiled = set()
    for number in numbers:
        name = convention_name(number).decode()
        assert name in (spelled[number], f"cc{number}")
        module = f'target triple = "{target.triple}"\ndefine cc{number} void @f() {{ ret void }}'
        try:
            bitmill.compile(assemble(module))
            compiled.add(name)
        except bitmill.UnsupportedError as error:
            assert re.search(f"function f: .*'{name}'.* is not supported", str(error))
    others = set() if target.name == "x86_64" else {"x86_64_sysvcc"}
    assert compiled | others == set(names(requests.CONVENTIONS, verdicts=[HONOURED]))
    assert set(names(requests.CONVENTIONS)) - {"*"} <= set(spelled.values())


@pytest.mark.parametrize("name", ["ATTRIBUTES", "CALL_ATTRIBUTES", "MODULE_FLAGS", "NAMED_METADATA"])
def test_the_compiler_looks_for_what_is_said_to_be_honoured(name):
    files = [path for path in (ROOT / "src").rglob("*.py") if path.name != "requests.py"]
    source = "".join(path.read_text() for path in files)
    honoured = set(names(GENERIC[name], verdicts=[HONOURED])) - {"elementtype"}  # read by its encoding
    assert {name for name in honoured if f'b"{name}"' not in source} == set()


def module_with(target, attributes="", flags=""):
    text = f'target triple = "{target.triple}"\ndefine void @f() {attributes} {{ ret void }}\n'
    return assemble(text + (f"!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, {flags}}}" if flags else ""))


def refused_rows(table):
    for entry, construct in table.rows(REFUSED):
        name, _, accepted = entry.decode().partition("!=")
        yield name, accepted.split("|") if accepted else [], re.escape(construct.decode())


def test_each_refused_attribute_is_refused_unless_it_asks_for_nothing():
    target = TARGETS["aarch64"]
    for name, accepted, construct in refused_rows(requests.ATTRIBUTES):
        if "argument" in construct:
            continue
        attribute = name if name.encode() in KIND_NAMES else f'"{name}"="7"'
        with pytest.raises(
            bitmill.UnsupportedError, match=f"function f: {construct} .*'{name}'.* not supported"
        ):
            bitmill.compile(module_with(target, attribute))
        for value in accepted:
            bitmill.compile(module_with(target, f'"{name}"="{value}"'))


def test_each_refused_module_flag_is_refused_unless_it_asks_for_nothing():
    target = TARGETS["x86_64"]
    for name, accepted, construct in refused_rows(requests.MODULE_FLAGS):
        with pytest.raises(bitmill.UnsupportedError, match=f"{construct} .*'{name}'.* not supported"):
            bitmill.compile(module_with(target, flags=f'!"{name}", i32 7'))
        for value in accepted:
            operand = f"i32 {value}" if value.isdigit() else f'!"{value}"'
            bitmill.compile(module_with(target, flags=f'!"{name}", {operand}'))


def test_each_refused_feature_is_refused_unless_it_is_undone(target):
    for name, _, construct in refused_rows(FEATURES[target.name]):
        with pytest.raises(bitmill.UnsupportedError, match=f"function f: {construct} .*'{re.escape(name)}'"):
            bitmill.compile(module_with(target, f'"target-features"="{name}"'))
        opposite = ("-" if name[0] == "+" else "+") + name[1:]
        bitmill.compile(module_with(target, f'"target-features"="{name},{opposite}"'))
