"""Every row of the table of x86 intrinsics: its signature, its encoding and its results."""

import json
import re
from pathlib import Path

import pytest

import bitmill
from bitmill.targets.x86_64.intrinsics.table import all_rows
from tests.suites.case import Verdict, check
from tests.suites.intrinsics import generator, x86_64, x86_records, x86_rows
from tests.support import reference
from tests.support.build import Build
from tests.support.targets import X86_64
from tests.support.tools import call, llvm

# How LLVM's disassembler may spell what the table calls by one name.
SPELLINGS = {
    r"^cmp(?=[ps][sd])": r"cmp[a-z_]*",
    "231": "(231|213|132)",
    "pclmulqdq": r"pclmul\w*qdq",
    "ssp$": "ssp[dq]",
    "^(pushf|popf)q": r"\1q?",
}


@pytest.fixture
def x86(tmp_path):
    return Build(X86_64, tmp_path)


def listings(path):
    """Return the disassembly of each function."""
    text = call(llvm("llvm-objdump"), "-d", "--no-show-raw-insn", "--x86-asm-syntax=intel", path).decode()
    return re.split(r"(?m)^[0-9a-f]+ <\w+>:$", text)[1:]


def has_instruction(listing, row):
    pattern = row.mnemonic.lower()
    for usual, any_spelling in SPELLINGS.items():
        pattern = re.sub(usual, any_spelling.replace(r"\w", r"\\w"), pattern)
    return re.search(rf"\sv?{pattern}\s", listing)


def test_llvm_knows_every_row_and_its_disassembler_reads_each_encoding_back(x86):
    rows = [row for row in all_rows() if row.mnemonic and row.way != b"shift"]
    batch = x86_rows.batch(rows, 1)
    calls = list(x86_rows.calls(rows, 1))
    ours, theirs = listings(x86.bitmill(batch.module)), listings(x86.llc(batch.module))
    wrong = []
    for (row, features, _), listing, llvms in zip(calls, ours, theirs, strict=True):
        is_expanded = row.way == b"dot" and "avxvnni" not in features
        if has_instruction(listing, row) is None and not is_expanded or "unknown" in listing:
            wrong.append((row.name, features, listing))
        if row.way == b"placed" and row.mnemonic != "INT" and not has_instruction(llvms, row):
            wrong.append((row.name, "llc", llvms))
        uses_vex = re.search(r"\sv\w+\s+[xy]mm", listing)
        uses_evex = re.search(r"zmm\d|\bk[0-7]\b", listing)
        if (uses_evex and "avx512" not in features) or (
            uses_vex and not re.search("avx|fma|f16c|\\+v", features)
        ):
            wrong.append((row.name, features, listing))
    assert wrong == []


@pytest.mark.parametrize("case", x86_rows.cases(x86_rows.QUICK), ids=lambda case: case.name)
def test_rows_give_what_llvms_code_gives(case):
    verdict, reason = check(case)
    assert verdict == Verdict.PASSED, reason


def without_zmm(module):
    """Return a module whose functions may not use 512-bit registers, so that its code runs with AVX2 alone."""
    text = re.sub(r'"min-legal-vector-width"="\d+"', "", call(llvm("llvm-dis"), module, "-o", "-").decode())
    narrow = r'\1,+avx512vl" "min-legal-vector-width"="256" "prefer-vector-width"="256"'
    return reference.bitcode(X86_64, re.sub(r'(\+avx512[^"]*)"', narrow, text), language="ll")


def test_avx512_rows_give_the_answers_recorded_on_a_processor_that_has_it():
    found = x86_records.digests(lambda module: bitmill.compile(without_zmm(module)))
    recorded = json.loads(x86_records.ANSWERS.read_text())
    if not X86_64.is_host:  # qemu 7.2 gives other results where denormals are flushed
        del found["dot_bfloat"], recorded["dot_bfloat"]
    assert found == recorded


@pytest.mark.parametrize("clang", [14, 22])
def test_a_sample_of_the_headers_gives_what_llvms_code_gives(clang):
    prototypes = [one for group in x86_64.prototypes(clang).values() for one in group][::40]
    (case,) = generator.cases(X86_64, generator.Header("sample", ["x86intrin.h"], clang=clang), prototypes)
    verdict, reason = check(case)
    assert verdict == Verdict.PASSED, reason


def test_the_manual_lists_the_table():
    assert x86_records.MANUAL.read_text().endswith(x86_records.manual()), (
        "run python -m tests.suites.intrinsics.x86_records"
    )


def test_the_processors_state_is_read_and_written(x86):
    source = """
        #include <stdio.h>
        #include <x86intrin.h>
        _Alignas(64) char state[4096];
        int main(void) {
            unsigned long long before = __rdtsc(), one = 0, other = 0;
            unsigned processor = ~0u;
            unsigned long long ticks = __rdtscp(&processor) - before;
            printf("%d %d\\n", ticks > 0 && ticks < 1ull << 40, processor != ~0u);
            while (!_rdrand64_step(&one) || !_rdrand64_step(&other)) {}
            printf("%d %llx\\n", one != other && (one | other) >> 32, _xgetbv(0) & 7);
            _mm_setcsr(0x9F80), _xsave(state, 3), _mm_setcsr(0x1F80), _xrstor(state, 3);
            printf("%x %x\\n", _mm_getcsr(), *(unsigned *)(state + 24));
            volatile int below_the_stack = 7;
            __writeeflags(__readeflags() ^ 1 << 21);
            printf("%llx %d\\n", __readeflags() >> 21 & 1, below_the_stack);
        }
    """
    assert x86.agree(x86.bitcode(source, "-mxsave", "-mrdrnd")) == "1 1\n1 7\n9f80 9f80\n1 7\n"


def test_a_carry_stays_in_the_flags_between_additions(x86):
    source = """
        #include <stdio.h>
        #include <x86intrin.h>
        typedef unsigned long long word;
        __attribute__((noinline)) int add(word *sum, const word *a, const word *b) {
            unsigned char carry = 0;
            for (int n = 0; n < 4; n++) carry = _addcarry_u64(carry, a[n], b[n], sum + n);
            return carry;
        }
        word a[] = {-1, -1, 5, -1}, b[] = {1, 0, 0, 1};
        int main(void) {
            int carry = add(a, a, b);
            printf("%d %llu %llu %llu %llu\\n", carry, a[0], a[1], a[2], a[3]);
        }
    """
    module = x86.bitcode(source)
    assert x86.agree(module) == "1 0 0 6 0\n"
    mnemonics = [line.split()[0] for line in x86.instructions(x86.bitmill(module), "add")]
    assert [one for one in mnemonics if one.startswith(("ad", "set"))] == ["add", "adc", "adc", "adc", "setb"]


def test_a_rounding_mode_holds_for_one_operation_and_leaves_no_exception(x86):
    source = """
        #include <stdio.h>
        #include <x86intrin.h>
        volatile float one = 1, three = 3;
        int main(void) {
            __m512 a = _mm512_set1_ps(one), b = _mm512_set1_ps(three);
            for (int n = 0; n < three; n++) {
                _mm_setcsr(0x1F80);
                volatile float down = _mm512_div_round_ps(a, b, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)[9];
                volatile float up = _mm512_div_round_ps(a, b, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC)[9];
                if (n == 2) printf("%a %a %x\\n", down, up, _mm_getcsr());
            }
        }
    """
    outcome = x86.run(x86.bitmill(x86.bitcode(source, "-mavx512f")))
    assert outcome.output == "0x1.555554p-2 0x1.555556p-2 1f80\n"


@pytest.mark.skipif(not X86_64.is_host, reason="qemu 7.2 reads the lanes that are off")
@pytest.mark.parametrize("flags", [(), ("-mbmi2",)])
def test_masked_and_packing_accesses_stop_at_an_unmapped_page(x86, flags):
    module = x86.bitcode(Path(__file__).with_name("masked_accesses.c"), "-mavx512vbmi2", "-mavx512vl", *flags)
    assert x86.run(x86.bitmill(without_zmm(module))).output == "12 shapes\n"


def caller(result, name, parameters, features):
    arguments = ", ".join(f"{type} %a{n}" for n, type in enumerate(parameters))
    text = f"""
        define {result} @f({arguments}) "target-features"="{features}" {{
            %r = call {result} @llvm.x86.{name}({arguments})
            ret {result} %r
        }}
        declare {result} @llvm.x86.{name}({", ".join(parameters)})
    """
    return reference.bitcode(X86_64, text, "-disable-verify", language="ll")


def test_an_intrinsic_that_the_processor_lacks_is_refused():
    with pytest.raises(bitmill.UnsupportedError, match=r"llvm.x86.bmi.pdep.32 .* lacks bmi2"):
        bitmill.compile(caller("i32", "bmi.pdep.32", ["i32", "i32"], "+avx2"))


@pytest.mark.parametrize(
    ("result", "name", "parameters"),
    [
        ("i32", "bmi.pdep.32", ["i32"]),
        ("i32", "bmi.pdep.32", ["i32", "float"]),
        ("i64", "bmi.pdep.32", ["i32", "i32"]),
        ("i32", "sse.movmsk.ps", ["<2 x float>"]),
        ("<2 x i64>", "pclmulqdq", ["<2 x i64>", "<2 x i64>", "i8"]),
    ],
)
def test_a_call_that_does_not_fit_its_row_is_invalid(result, name, parameters):
    with pytest.raises(bitmill.InvalidInputError, match="wrong type"):
        bitmill.compile(caller(result, name, parameters, "+bmi2,+pclmul"))
