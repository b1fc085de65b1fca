"""A linker script in the place of a shared library adds the libraries that it names."""

import random
import re

import pytest

import bitmill
from tests.support.samples import command
from tests.support.tools import call, llvm


@pytest.fixture
def needed(build, monkeypatch):
    """Links against a script, beside libraries that define `a`, `b` and `c`. Returns which of them are needed."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(build.folder))
    (build.folder / "sub dir").mkdir()
    for name, place in {"a": "liba.so.1", "b": "libb.so", "c": "sub dir/libcc.so"}.items():
        library = build.link("-shared", build.native(f"int {name};"), f"-Wl,-soname,{name}")
        library.rename(build.folder / place)
    (build.folder / "libstatic.a").write_text("!<arch>\n")
    (build.folder / "libinner.so").write_text("INPUT(-lb -lscript)")
    module = build.bitcode("extern int a, b; int sum(void) { return a + b; }", "-fPIC")

    def link(script):
        (build.folder / "libscript.so").write_text(script.replace("FOLDER", str(build.folder)))
        listing = call(llvm("llvm-readelf"), "-d", build.bitmill(module, shared=True, libraries=["script"]))
        return "".join(re.findall(r"NEEDED.*\[(.)\]", listing.decode()))

    return link


SCRIPTS = {
    "INPUT(liba.so.1 -lb)": "ab",
    "/* GNU ld script (GROUP) */\nGROUP ( FOLDER/liba.so.1 FOLDER/libstatic.a AS_NEEDED ( libb.so ) )": "ab",
    'INPUT(liba.so.1, "sub dir/libcc.so"); INPUT(-l:libb.so/* ) */)': "acb",
    'GROUP(AS_NEEDED("sub dir/libcc.so" -lb) liba.so.1 -lstatic)': "ab",
    'SEARCH_DIR("=FOLDER/sub dir") OUTPUT_ARCH(any) INPUT(-lcc)': "c",
    "# a comment\nINPUT(-linner liba.so.1 liba.so.1)": "ba",
}


def test_inputs_are_added_in_order_and_as_needed(needed):
    assert {script: needed(script) for script in SCRIPTS} == SCRIPTS


def test_what_cannot_be_followed_is_an_error(needed):
    for script, message in {
        "INPUT(liba.so.1 -lgone)": "cannot find the shared library -lgone, which .*libscript.so names",
        "INPUT(liba.so.1) SECTIONS { }": "SECTIONS in a linker script is not supported",
        "INPUT(liba.so.1) a = b;": "a in a linker script is not supported",
        "GROUP(liba.so.1": "ends within brackets",
        "OUTPUT_FORMAT(elf32-i386) INPUT(liba.so.1)": "cannot find the shared library script",
        "plain text": "cannot find the shared library script",
    }.items():
        with pytest.raises(bitmill.LinkError, match=message):
            needed(script)


def test_any_sequence_of_tokens_ends_in_a_link_or_an_error(needed):
    words = [
        "INPUT(",
        "GROUP",
        "AS_NEEDED(",
        "(",
        ")",
        ")",
        ")",
        "-lb",
        "-l",
        '"',
        "/*",
        "*/",
        ",",
        "=",
        "{",
        ".",
    ]
    generator, outcomes = random.Random(1), set()
    for _ in range(100):
        try:
            outcomes.add(
                needed("INPUT(" + " ".join(generator.choices(words, k=generator.randrange(4))) + ")")
            )
        except bitmill.LinkError:
            outcomes.add("error")
    assert outcomes == {"", "b", "error"}


def test_a_script_given_by_path_needs_no_search_path(host_build):
    host_build.link("-shared", host_build.native("int value = 42;")).rename(
        host_build.folder / "libreal.so.1"
    )
    (script := host_build.folder / "libfront.so").write_text("INPUT(libreal.so.1)")
    module = host_build.bitcode("extern int value; int main(void) { return value; }")
    assert command("run", module, "-l", script).returncode == 42


def test_the_systems_own_scripts(build):
    source = "double cos(double); volatile double x; int main(void) { return 42 * cos(x); }"
    library = build.bitmill(build.bitcode(source, "-fPIC"), shared=True, libraries=["c", "m", "pthread"])
    assert build.run(library).status == 42


def test_ncurses_brings_its_terminal_library(host_build):
    module = host_build.bitcode("extern void *stdscr; int main(void) { return stdscr ? 1 : 42; }")
    assert command("run", module, "-l", "ncurses").returncode == 42
