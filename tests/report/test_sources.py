"""Reports speak of the source: its lines, and its names."""

import json

import pytest

import bitmill
from bitmill.report.explain import explain
from bitmill.report.names import readable
from tests.support.tools import call, llvm

SOURCE = """void sink(long);
static inline void tell(int x) { sink(x < 3); }
namespace shapes { int area(int x) {
    tell(x);
    return x * 12345;
} }
int twin(int) { return 1; }
int twin(long) { return 2; }
"""


@pytest.fixture
def module(tmp_path):
    (tmp_path / "shapes.cpp").write_text(SOURCE)
    return call(llvm("clang"), "-O2", "-g", "-c", "-emit-llvm", "shapes.cpp", "-o", "-", cwd=tmp_path)


def test_a_block_shows_its_lines_and_where_they_were_inlined(module):
    page = explain(module, "shapes::area")
    assert "<h1>shapes::area(int)</h1>" in page and "sink(long)" in page
    assert "shapes.cpp:5</b> <samp>return x * 12345;</samp>" in page
    assert "sink(x &lt; 3); }</samp> <em>inlined at shapes.cpp:4</em>" in page


def test_a_file_that_is_not_the_one_compiled_stays_out_of_the_page(module, tmp_path):
    (tmp_path / "shapes.cpp").write_text("secret\n" * 9)
    page = explain(module, "_ZN6shapes4areaEi")
    assert "shapes.cpp:5" in page and "secret" not in page


def test_an_overloaded_name_needs_its_parameters(module):
    assert "<h1>twin(long)</h1>" in explain(module, "twin(long)")
    with pytest.raises(bitmill.InvalidInputError, match="2 functions are called twin: .* _Z4twini, _Z4twinl"):
        explain(module, "twin")


def test_inspect_demangles(module):
    assert b"  shapes::area(int)\n" in call("bitmill", "inspect", "-", stdin=module)
    summary = json.loads(call("bitmill", "inspect", "--json", "-", stdin=module))
    assert (summary["imports"], summary["demangled_imports"]) == (["_Z4sinkl"], ["sink(long)"])


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        (b"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<u8>"),
        (b"_RNvCs1234_5crate3run", "crate::run"),
        (b"_Zebra\x1b", "_Zebra\\x1b"),
        (b"_Z1f" + b"P" * 100_000 + b"i", "_Z1f" + "P" * 100_000 + "i"),
    ],
    ids=["first Rust scheme", "second Rust scheme", "not mangled", "deep"],
)
def test_a_symbol_is_demangled_or_left_alone(symbol, name):
    assert readable(symbol) == name
