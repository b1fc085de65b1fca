"""`ld.bitmill` links bitcode as the system's linker links objects, and compiles each module once."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bitmill
from bitmill.container.archive import MAGIC, write_archive
from bitmill.ld.command_line import CommandLine, expand_response_files, response_text
from bitmill.support.files import file_identity
from tests.support import reference
from tests.support.targets import HOST
from tests.support.tools import call

MAIN = "int one(void); int main(void) { return one(); }"
ONE = "int two(void); int one(void) { return 1 + two(); }"
TWO = "int two(void) { return 2; }"
UNUSED = "void missing(void); void unused(void) { missing(); }"


def write(name, source, *flags, native=False, target=HOST):
    made = reference.bitcode(target, source, "-fPIC", *flags)
    Path(name).write_bytes((reference.llc(made) if native else made).read_bytes())
    return name


def link(*words):
    return subprocess.run(
        ["clang", "--ld-path=ld.bitmill", *words], capture_output=True, text=True, check=False
    )


def status(*words):
    done = link(*words, "-o", "program")
    assert (done.returncode, done.stderr) == (0, "")
    return subprocess.run("./program", check=False).returncode


def entries():
    paths = Path("cache").glob("code-*/*")
    return {path: path.stat().st_ino for path in paths if path.read_bytes().startswith(b"\x7fELF")}


@pytest.fixture
def objects():
    return [write("main.o", MAIN), write("one.o", ONE), write("two.o", TWO)]


@pytest.mark.parametrize("linker", ["ld", "ld.lld"])
@pytest.mark.parametrize("options", ["rc", "rcS", "rcT"])
def test_archives_by_path_and_by_name(monkeypatch, linker, options):
    monkeypatch.setenv("BITMILL_LD", linker)
    os.mkdir("a folder")
    members = [write("two.o", TWO, native=True), write("one.o", ONE), write("unused.o", UNUSED)]
    call("llvm-ar", options, "a folder/libx.a", *members)
    for words in (["a folder/libx.a"], ["-lx", "-L", "a folder"], ["-La folder", "-l:libx.a"]):
        assert status(write("main.o", MAIN), *words) == 3
    failed = link("main.o", "-Wl,--whole-archive", "a folder/libx.a", "-Wl,--no-whole-archive")
    assert failed.returncode == 1 and "missing" in failed.stderr and "unused.o" in failed.stderr
    assert not os.listdir("cache/links")


def test_a_shared_library_goes_before_an_archive_unless_the_link_is_static(objects):
    call("llvm-ar", "rc", "libx.a", "one.o", "two.o")
    assert link("-shared", "one.o", write("other.o", TWO.replace("2", "40")), "-o", "libx.so").returncode == 0
    assert status("main.o", "-L.", "-lx", "-Wl,-rpath,$ORIGIN") == 41
    assert status("main.o", "-L.", "-Wl,--push-state,-Bstatic", "-lx", "-Wl,--pop-state") == 3
    assert status("main.o", "-L.", "-lx", "-static") == 3


def test_the_other_target_links_with_its_own_linker(target, monkeypatch):
    monkeypatch.setenv("BITMILL_LD", target.tool("ld"))
    files = [write(f"{number}.o", source, target=target) for number, source in enumerate([MAIN, ONE, TWO])]
    assert link(f"--target={target.triple}", *files, "-o", "program").returncode == 0
    assert target.run(Path("program").resolve()).status == 3


def test_response_files_partial_links_and_llvms_options(objects):
    Path("inner").write_text('"two.o"\r\n-plugin /no/LLVMgold.so -plugin-opt=O2 --lto-O2 -mllvm -x\r\n')
    Path("outer").write_text("-r 'o'ne.o @inner -o a\\ b.o")
    call("ld.bitmill", "@outer")
    assert status("main.o", "a b.o") == 3
    assert status(write("thin.o", MAIN, "-flto=thin"), "a b.o", "-flto=thin", "-O2") == 3
    Path("long").write_text("--defsym=a_long_name_to_fill_the_line=1 " * 4000)
    assert status(*objects, "-Wl,@long") == 3


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(" \t\n\\'\"ab-")))
def test_a_response_file_gives_back_its_words(tmp_path_factory, words):
    (path := tmp_path_factory.getbasetemp() / "words").write_bytes(response_text(words))
    assert expand_response_files([f"@{path}"]) == words


def test_only_inputs_are_taken_for_files():
    line = CommandLine(
        [
            "-o",
            "out",
            "-soname",
            "x",
            "a.o",
            "-b",
            "binary",
            "data",
            "-b",
            "elf64-x86-64",
            "-z",
            "now",
            "b.o",
            "--wrap=f",
            "-T",
            "script",
        ]
    )
    assert list(line.inputs.values()) == ["a.o", "b.o"]


def test_unused_sections_are_dropped_if_the_link_collects_them():
    files = [write("main.o", MAIN + UNUSED), write("one.o", ONE + TWO)]
    assert "missing" in link(*files).stderr
    assert status(*files, "-Wl,--gc-sections") == 3


def test_a_rebuild_compiles_only_what_changed_or_was_damaged(objects):
    assert status(*objects) == 3
    first = entries()
    assert status(*objects[:2], write("two.o", TWO.replace("2", "7"))) == 8
    assert len(entries()) == 4 and first.items() <= entries().items()
    for number, path in enumerate(entries()):
        data = path.read_bytes()
        path.write_bytes(
            [b"", data[:-9], data[:70] + b"\xcc" + data[71:], next(iter(first)).read_bytes()][number]
        )
    assert status(*objects) == 8 and status(*objects[:2], write("two.o", TWO)) == 3


def test_an_archive_is_read_again_only_if_it_has_been_written(objects):
    """The second version has the size and the time of the first, and the same place on the disk."""
    versions = []
    for source in (TWO, TWO.replace("2", "3")):
        call("llvm-ar", "rcD", "libx.a", "one.o", write("two.o", source))
        versions.append(Path("libx.a").read_bytes())
    size = max(map(len, versions))
    versions = [data + write_archive([(b"pad", bytes(size - len(data)))])[len(MAGIC) :] for data in versions]
    for expected, data in enumerate(versions, 3):
        Path("libx.a").write_bytes(data)
        os.utime("libx.a", ns=(1, 1))
        while len(file_identity("libx.a")) == 1:
            time.sleep(0.01)
        assert status("main.o", "libx.a") == expected
    findings = set(Path("cache").glob("code-*/*")) - entries().keys()
    assert sum(b"two.o" in path.read_bytes() for path in findings) == 2
    for path in entries():
        path.unlink()
    assert status("main.o", "libx.a") == 4
    for path in findings:
        path.write_bytes(path.read_bytes().replace(b"two.o", b"owt.o")[3:])
    assert status("main.o", "libx.a") == 4


def test_a_member_that_defines_nothing_comes_with_a_whole_archive(objects):
    source = "#include <stdlib.h>\n__attribute__((constructor)) static void early(void) { exit(9); }"
    call("llvm-ar", "rc", "libx.a", "one.o", "two.o", write("early.o", source, native=True))
    assert status("main.o", "libx.a") == 3
    assert status("main.o", "-Wl,--whole-archive", "libx.a", "-Wl,--no-whole-archive") == 9


def test_gcc_may_start_it_in_front_of_its_own_linker(objects):
    Path("two.c").write_text(TWO)
    call("gcc", "-flto", "-c", "two.c")
    call("gcc", "-wrapper", "ld.bitmill,--linker", "-Wl,-plugin-opt=O2", *objects, "-o", "program")
    assert subprocess.run("./program", check=False).returncode == 3


def test_the_cache_is_private_and_one_that_is_not_goes_unused(objects):
    status(*objects)
    assert Path("cache").stat().st_mode & 0o077 == 0
    for path in entries():
        path.unlink()
    os.chmod("cache", 0o777)
    assert status(*objects) == 3 and not entries()


def test_the_cache_keeps_to_its_size_and_clears_what_a_kill_left(monkeypatch):
    monkeypatch.setenv("BITMILL_CACHE_MIB", "1")
    os.makedirs("cache", 0o700)
    os.makedirs("cache/links/left/0")
    os.utime("cache/links/left", (time.time() - 100,) * 2)

    for number in range(60):
        Path(f"{number}.o").write_bytes(
            bitmill.pack(text=f'@v{number} = global [40000 x i8] c"{"x" * 40000}"')
        )
    call("ld.bitmill", "-r", *[f"{number}.o" for number in range(60)], "-o", "all")
    assert 0 < sum(path.stat().st_size for path in Path("cache").glob("code-*/*")) <= 1 << 20
    assert os.path.getsize("all") > 60 * 40000 and not os.listdir("cache/links")


def test_parallel_links_share_one_cache(objects):
    links = [subprocess.Popen(["clang", "--ld-path=ld.bitmill", *objects, "-o", f"p{n}"]) for n in range(4)]
    assert [each.wait() for each in links] == [0] * 4 and len(entries()) == 3
    assert len({Path(f"p{n}").read_bytes() for n in range(4)}) == 1


def test_a_dependency_file_names_the_real_inputs(objects):
    status(*objects, "-Wl,--dependency-file=needs")
    assert " one.o" in Path("needs").read_text() and "links" not in Path("needs").read_text()


def test_a_refusal_is_one_line_that_names_the_member(objects):
    Path("two.o").write_bytes(Path("two.o").read_bytes()[:-200])
    call("llvm-ar", "rcS", "libx.a", "one.o", "two.o")
    first, *_ = link("main.o", "libx.a").stderr.splitlines()
    assert first.startswith("ld.bitmill: libx.a(two.o): ") and not os.path.exists("a.out")


def test_the_callers_python_path_is_ignored(objects, monkeypatch):
    Path("sitecustomize.py").write_text("import sys; sys.path.clear()")
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    assert status(*objects) == 3


def test_it_never_starts_itself(objects, monkeypatch):
    monkeypatch.setenv("BITMILL_LD", "ld.bitmill")
    assert "name the real one" in link(*objects).stderr
