"""A function's features are those that LLVM derives from its processor and its feature string."""

import importlib
import random
import re

import pytest

from bitmill import UnsupportedError
from bitmill.codegen.subtarget import UNKNOWN_PROCESSOR
from tests.support import llvm_facts
from tests.support.build import Build
from tests.support.targets import AARCH64, X86_64


def assert_same_as_llvm(target, questions):
    table = importlib.import_module(f"bitmill.targets.{target}.features").FEATURES
    bits = {name.decode(): bit for name, bit in table.bits.items() if bit}
    assert set(bits) <= set(llvm_facts.processors_and_features(target)[1])
    answers = llvm_facts.subtarget_features(target, questions)
    for (processor, changes), expected in zip(questions, answers, strict=True):
        features = table.resolve(processor.encode(), changes.encode())
        assert not features & UNKNOWN_PROCESSOR, processor
        assert {name for name, bit in bits.items() if features & bit} == expected & set(bits), (
            processor,
            changes,
        )


def test_every_processor_has_the_features_that_llvm_gives_it(target):
    processors, _ = llvm_facts.processors_and_features(target)
    if target is AARCH64:  # `llc` accepts more aliases than it lists
        definitions = llvm_facts.header("TargetParser/AArch64TargetParserDef.inc")
        processors = processors + re.findall(
            r'{ "(.+)", ".+" }', definitions.split("CpuAliases[]")[1].split("};")[0]
        )
    assert len(processors) > 90
    assert_same_as_llvm(target, [(processor, "") for processor in processors])


def test_every_feature_brings_what_it_implies_and_takes_away_what_needs_it(target):
    _, features = llvm_facts.processors_and_features(target)
    nothing, everything = (",".join(sign + name for name in features) for sign in "-+")
    assert_same_as_llvm(target, [("generic", f"{nothing},+{name}") for name in features])
    assert_same_as_llvm(target, [("generic", f"{everything},-{name}") for name in features])


def test_changes_apply_in_order(target):
    processors, features = llvm_facts.processors_and_features(target)
    choose = random.Random(1)
    questions = [
        (
            choose.choice(processors),
            ",".join(choose.choice("+-") + name for name in choose.choices(features, k=40)),
        )
        for _ in range(500)
    ]
    assert_same_as_llvm(target, questions)


WIDE_SUM = """
define <8 x float> @sum(<8 x float> %a, <8 x float> %b) {} {{
  %sum = fadd <8 x float> %a, %b
  ret <8 x float> %sum
}}
"""


@pytest.mark.parametrize(
    "attributes", ['"target-cpu"="x86-64-v3"', '"target-features"="+avx2"', '"target-features"="+fma"']
)
def test_vectors_are_passed_whole_where_avx_is_implied(tmp_path, attributes):
    build = Build(X86_64, tmp_path)
    module = build.bitcode(WIDE_SUM.format(attributes), language="ll")
    for compiled in build.llc(module), build.bitmill(module):
        assert "vaddps ymm0, ymm0, ymm1" in build.instructions(compiled, "sum")


def test_wide_vectors_are_refused_where_the_processor_is_unknown(tmp_path):
    build = Build(X86_64, tmp_path)
    with pytest.raises(UnsupportedError, match="whose registers depend on"):
        build.bitmill(build.bitcode(WIDE_SUM.format('"target-cpu"="znver99"'), language="ll"))


def test_vectors_are_passed_in_halves_where_avx_is_taken_away(tmp_path):
    build = Build(X86_64, tmp_path)
    module = build.bitcode(
        WIDE_SUM.format('"target-cpu"="haswell" "target-features"="-sse4.2"'), language="ll"
    )
    for compiled in build.llc(module), build.bitmill(module):
        assert {"addps xmm0, xmm2", "addps xmm1, xmm3"} <= set(build.instructions(compiled, "sum"))


def test_each_function_uses_the_instructions_of_its_own_processor(build):
    newer, mnemonic = ("nehalem", "popcnt") if build.target is X86_64 else ("neoverse-n1", "ldadd")
    body = """(ptr %p, i64 %n) {} {{
      %bits = call i64 @llvm.ctpop.i64(i64 %n)
      %old = atomicrmw add ptr %p, i64 %bits monotonic
      ret i64 %old
    }}
    """
    functions = {"before": "", "tuned": f'"target-cpu"="{newer}"', "after": f'"tune-cpu"="{newer}"'}
    source = "".join(
        f"define i64 @{name}" + body.format(attributes) for name, attributes in functions.items()
    )
    compiled = build.bitmill(build.bitcode(source, language="ll"))
    users = [name for name in functions if mnemonic in " ".join(build.instructions(compiled, name))]
    assert users == ["tuned"]
