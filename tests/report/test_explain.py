"""The page says what the compiler did, and is only ever markup of our own."""

import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from bitmill.report.explain import explain
from bitmill.report.listing import disassemble
from bitmill.report.placement import Examiner
from tests.support.random_functions import functions
from tests.support.samples import command, complaint
from tests.support.targets import X86_64
from tests.support.tools import ROOT

EXAMPLE = ROOT / "examples" / "cache.c"


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(markup)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.texts.append(data)

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]

    def count(self, kind):
        return sum(kind in names.split() for names in self.values("class"))

    def saves(self):
        return tuple(
            map(float, re.search(r"([\d.]+) as placed (\d+) with a plain prologue", self.text).groups())
        )


def test_the_expected_saves_follow_the_branch_weights(build):
    """Four calls in five return at once, and one in twenty reaches the loop."""
    data = build.bitcode(EXAMPLE).read_bytes()
    page = Page(explain(data, "look_up"))
    placed, plain = page.saves()
    early = 1 if build.target is X86_64 else 2  # the cache's address, and the link register
    assert plain > early
    assert placed == pytest.approx(0.2 * early + 0.05 * (plain - early), abs=0.006)
    assert {"80%", "20%", "×0.20", "×0.05"} <= set(page.text.split())
    assert Page(explain(data, "look_up", "whole")).saves() == (pytest.approx(0.2 * plain), plain)
    assert Page(explain(data, "look_up", "none")).saves() == (plain, plain)


def test_the_listing_is_the_objects_code_with_names_for_addresses(build):
    module = build.bitcode(EXAMPLE)
    examiner = Examiner(module.read_bytes(), "separate")
    listings = disassemble(examiner.place(examiner.find(b"look_up")), examiner.target)
    lines = [line for listing in listings for line in listing.lines]
    expected = [text.split()[0] for text in build.instructions(build.bitmill(module), "look_up")]
    assert [line.mnemonic for line in lines] == [word for word in expected if word != "nop"]
    assert [line.operands for line in lines if line.mnemonic in ("call", "bl")] == [
        "log_miss",
        "search",
        "write_back",
    ]
    assert any(line.operands.endswith(listing.label) for listing in listings for line in listing.lines)


def test_every_save_and_restore_is_marked_on_a_stack_access(build):
    examiner = Examiner(build.bitcode(functions(1, 25), "-w").read_bytes(), "separate")
    marked = 0
    for body in examiner.bodies:
        placement = examiner.place(body)
        for listing in disassemble(placement, examiner.target):
            assert sum(line.saves for line in listing.lines) == listing.block.set_up
            assert sum(line.restores for line in listing.lines) == listing.block.torn_down
            for line in listing.lines:
                if (line.saves | line.restores) & ~placement.frame:
                    assert re.search(r"^push|^pop|\[(r?sp|rbp|x29)\b", f"{line.mnemonic} {line.operands}")
                    marked += 1
    assert marked > 50


def test_a_module_ranks_its_functions_by_what_they_gain(build):
    source = "int leaf(int x) { return x + 1; }\n" + EXAMPLE.read_text()
    page = Page(explain(build.bitcode(source).read_bytes()))
    assert re.search(r"each of the 2 functions.* look_up \d+ [1-9] 0\.\d+ leaf \d+ 0 0 ", page.text)
    assert {link[1:] for link in page.values("href")} <= set(page.values("id"))
    assert "each of the 0 functions" in Page(explain(build.bitcode("int x;").read_bytes())).text


def test_names_stay_text_and_the_page_loads_nothing(build):
    name = "\"'></title></text></svg><script>alert(1)</script><img src=x>{{ 7 * 7 }}&amp;"
    quoted = "".join(f"\\{byte:02X}" for byte in name.encode())
    source = f"""source_filename = "{quoted}"
        declare void @"{quoted}\\FF\\1B"()
        define void @"{quoted}"() {{
          call void @"{quoted}\\FF\\1B"()
          call void asm sideeffect "nop {quoted}", ""()
          ret void
        }}"""
    data = build.bitcode(source, language="ll").read_bytes()
    for markup in (explain(data), explain(data, name)):
        page = Page(markup)
        assert not {"script", "img", "link"} & {tag for tag, _ in page.tags}
        assert all(link.startswith("#") for link in page.values("href"))
        assert not re.search(r"url\((?!#)|@import", markup)
        assert f"{name}\\xff\\x1b" in page.text
        assert f"asm nop {name}" in page.text


def test_assembly_in_an_aligned_loop_is_listed_without_its_padding(build):
    source = 'void f(int n) {\n#pragma nounroll\nwhile (n--) __asm__ volatile("nop; nop"); }'
    examiner = Examiner(build.bitcode(source).read_bytes(), "separate")
    listings = disassemble(examiner.place(examiner.find(b"f")), examiner.target)
    lines = [line for listing in listings for line in listing.lines]
    expected = [text.split()[0] for text in build.instructions(build.bitmill(build.bitcode(source)), "f")]
    assert [line.operands for line in lines if line.mnemonic == "asm"] == ["nop; nop"]
    assert [line.mnemonic for line in lines if line.mnemonic != "asm"] == [
        word for word in expected if word != "nop"
    ]


def test_a_large_function_is_drawn_in_part_and_listed_in_full(host_build):
    cases = "".join(f"case {n}: g{n}(); x++; break;" for n in range(200))
    declarations = "".join(f"void g{n}(void);" for n in range(200))
    module = host_build.bitcode(f"{declarations} int f(int x) {{ switch (x) {{ {cases} }} return x; }}")
    page = Page(explain(module.read_bytes(), "f"))
    assert page.count("box") == 120
    assert "The graph shows 120 of" in page.text
    assert {f"g{n}" for n in range(200)} <= set(page.text.split())


def test_the_command_writes_a_page_or_says_why_not(host_build, tmp_path):
    module, output = host_build.bitcode(EXAMPLE), tmp_path / "page.html"
    assert command("explain", module, "look_up", "-o", output).returncode == 0
    written = output.read_text()
    assert written == explain(module.read_bytes(), "look_up")
    assert complaint(command("explain", module, "search", "-o", output)).endswith(
        "defines no function search"
    )
    without_extra = "import sys; sys.modules['capstone'] = None; from bitmill.cli.main import main; main()"
    words = [sys.executable, "-c", without_extra, "explain", module, "-o", output]
    assert "'bitmill[explain]'" in complaint(subprocess.run(words, capture_output=True, check=False))
    assert output.read_text() == written
