"""Several modules and archives resolve as under a static linker."""

import json
import random
import subprocess

import pytest

import bitmill
from tests.support import reference
from tests.support.samples import command, complaint, many_functions
from tests.support.server import Reply, serving
from tests.support.targets import HOST
from tests.support.tools import call, llvm

SHARED_CODE = """
    #include <cstdio>
    #include <stdexcept>
    #include <string>
    inline int &counter() { static int count; return count; }
    inline int announced = std::puts("once");
    template <class T> __attribute__((noinline)) T check(T x) { if (x < 0) throw std::range_error("low"); return x; }
    static __attribute__((noinline)) int own() { return NUMBER + ++counter(); }
    extern thread_local int level;
"""
FIRST = """
    int second(int); extern "C" int from_c(void);
    __attribute__((weak)) int chosen() { return 1; }
    __attribute__((constructor(300))) static void late() { std::puts("late"); }
    int main() {
        level++;
        try { second(-1); } catch (const std::exception &error) { std::puts(error.what()); }
        int a = own(), b = second(check(5));
        std::printf("%d %d %d %d\\n", a, b, chosen(), from_c());
    }"""
SECOND = """
    thread_local int level = 3;
    int chosen() { return 2; }
    __attribute__((constructor(200))) static void early() { std::puts("early"); }
    int second(int x) { x = check(x); return x + own() + level; }"""
COMMONS = (
    "int shared[1]; int other(void); int from_c(void) { shared[0] = 4; return other(); }",
    "int shared[100], after; int other(void) { shared[99] = 1; return shared[0] + after; }",
)
MAIN = "int one(void); __attribute__((weak)) int spare(void); int main(void) { return one() + 10 * !!spare; }"
MEMBERS = {
    "two": "int two(void) { return 2; }",
    "a_member_with_a_long_name": "int two(void); int one(void) { return 1 + two(); }",
    "spare": "#include <stdlib.h>\n__attribute__((constructor)) int spare(void) { abort(); }",
    "again": "int two(void) { return 20; }",
}


def program(build, *flags):
    cpp = [
        build.bitcode(SHARED_CODE + text, "-fPIC", f"-DNUMBER={number}", *flags, language="c++")
        for number, text in ((100, FIRST), (200, SECOND))
    ]
    return cpp + [build.bitcode(text, "-fPIC", "-fcommon", *flags) for text in COMMONS]


def module(source, *flags):
    return reference.bitcode(HOST, source, "-fPIC", *flags)


def archive(folder, *options, native=()):
    for name, source in MEMBERS.items():
        made = reference.llc(module(source)) if name in native else module(source)
        (folder / f"{name}.o").write_bytes(made.read_bytes())
    (folder / "notes.txt").write_text("; not a module\n")
    call(llvm("llvm-ar"), *options, "lib.a", "notes.txt", *[f"{name}.o" for name in MEMBERS], cwd=folder)
    return folder / "lib.a"


@pytest.mark.parametrize("flags", [("-O2",), ("-O0", "-g")])
def test_every_output_does_what_the_systems_link_does(build, tmp_path, flags):
    modules = program(build, *flags)
    expected = build.run(*map(build.llc, modules), "-lstdc++").output
    assert expected == "early\nlate\nonce\nlow\n101 211 2 4\n"
    for options in ({}, {"function_sections": True, "data_sections": True}):
        (joined := tmp_path / "all.o").write_bytes(bitmill.compile(modules, verify=True, **options))
        for lld in (False, True):
            assert build.run(joined, "-lstdc++", "-Wl,--gc-sections", lld=lld).output == expected
    (library := tmp_path / "all.so").write_bytes(bitmill.compile(modules, shared=True))
    assert build.run(library).output == expected
    assert build.target.run(build.executable(modules)).output == expected


@pytest.mark.parametrize(
    "options", [{}, {"shared": True}, {"function_sections": True, "data_sections": True}]
)
def test_debug_information_stays_right(build, tmp_path, options):
    (output := tmp_path / "all").write_bytes(bitmill.compile(program(build, "-O2", "-g"), **options))
    linked = output if "shared" in options else build.link(output, "-lstdc++", lld=True)
    symbols = dict(line.split()[::-2] for line in call(llvm("llvm-nm"), "-U", linked).decode().splitlines())
    for name, line in ("main", 14), ("_Z6secondi", 14), ("other", 1), ("_Z5checkIiET_S0_", 7):
        place = call(llvm("llvm-symbolizer"), "-e", linked, f"0x{symbols[name]}").decode().split()[-1]
        assert int(place.split(":")[1]) == line, name


def test_workers_do_not_change_the_output(host_build):
    modules = [*program(host_build)[1:], many_functions(150)]
    assert bitmill.compile(modules) == bitmill.compile(modules, jobs=2) == bitmill.compile(modules, jobs=5)


def test_load_exports_the_definitions_that_stand():
    lib = bitmill.load(
        [
            module(
                "__attribute__((weak)) int f(void) { return 1; } int g(void); int h(void) { return g(); }"
            ),
            module("unsigned f(void) { return -1; } long say(void); int g(void) { return say(); }", "-g"),
        ],
        symbols={"say": lambda: 7},
    )
    assert (sorted(lib), lib.f(), lib.h()) == (["f", "g", "h"], (1 << 32) - 1, 7)


def test_a_duplicate_definition_names_both_files(tmp_path):
    one, two = module(MEMBERS["two"]), module(MEMBERS["again"])
    for name in ("compile", "pack"):
        line = complaint(command(name, one, two, "-o", tmp_path / "out"))
        assert line == f"bitmill: two is defined twice: in {one} and in {two}"


def test_an_error_names_its_file(target):
    (other,) = [each for each in ("x86_64", "aarch64") if each != target.name]
    first = reference.bitcode(target, MAIN)
    with pytest.raises(bitmill.LinkError, match=f"input 2 is not for {target.name}"):
        bitmill.compile([first, f'target triple = "{other}-linux-gnu"'.encode()])
    with pytest.raises(bitmill.InvalidInputError, match="^input 2: .*cut short"):
        bitmill.compile([first, first.read_bytes()[:-100]], jobs=2)


@pytest.mark.parametrize("options", [("rc",), ("rcS",), ("rcT",), ("rc", "--format=bsd")])
def test_members_come_when_they_are_needed(tmp_path, options):
    library = archive(tmp_path, *options, native=["two"])
    assert (
        command("run", module(MAIN), library).returncode
        == command("run", library, module(MAIN)).returncode
        == 3
    )


def test_an_archive_alone_is_all_of_its_members_unless_it_is_run(tmp_path):
    call(
        llvm("llvm-ar"), "rc", library := tmp_path / "x.a", *map(module, [MAIN, *list(MEMBERS.values())[:2]])
    )
    assert sorted(bitmill.load(library)) == ["main", "one", "two"]
    assert command("run", "-", input=library.read_bytes()).returncode == 3


def test_a_thin_archive_from_elsewhere_reads_no_files(tmp_path):
    with pytest.raises(bitmill.InvalidInputError, match="by its path"):
        bitmill.compile(archive(tmp_path, "rcT").read_bytes())


def test_damage_to_an_archive_is_one_line(tmp_path):
    data, chance = (
        archive(tmp_path, "rc", native=["two", "a_member_with_a_long_name"]).read_bytes(),
        random.Random(1),
    )
    refused, main = 0, module(MAIN).read_bytes()
    for _ in range(400):
        damaged = bytearray(data)
        for _ in range(3):
            damaged[chance.randrange(8, 2500)] = chance.choice([0, 1, 0x7F, 0xFF, chance.randrange(256)])
        try:
            bitmill.compile([main, bytes(damaged)], shared=chance.random() < 0.5)
        except bitmill.Error as error:
            refused += "\n" not in str(error) or -1000
    assert refused > 50


def test_files_that_hold_several_modules(tmp_path):
    sources = [MAIN, *list(MEMBERS.values())[:2]]
    (tmp_path / "cat.bc").write_bytes(b"".join(module(source).read_bytes() for source in sources))
    call(llvm("llvm-cat"), "-b", *map(module, sources), "-o", tmp_path / "llvm-cat.bc")
    for number, source in enumerate(sources):
        (tmp_path / f"{number}.c").write_text(source)
    call(llvm("clang"), "-fembed-bitcode", "0.c", "1.c", "2.c", "-o", "embedded", cwd=tmp_path)
    (tmp_path / "cat.mill").write_bytes(bitmill.pack(tmp_path / "cat.bc"))
    (tmp_path / "stripped.mill").write_bytes(bitmill.pack(tmp_path / "cat.bc", strip=True))
    for name in ("cat.bc", "llvm-cat.bc", "embedded", "cat.mill", "stripped.mill"):
        assert command("run", tmp_path / name).returncode == 3, name
        assert command("run", "-", input=(tmp_path / name).read_bytes()).returncode == 3, name
    assert len(json.loads(command("inspect", "--json", tmp_path / "embedded").stdout)["modules"]) == 3


@pytest.mark.parametrize("flag", ["-Clinker-plugin-lto", "-Cembed-bitcode=yes"])
def test_an_rlib(tmp_path, flag):
    source = b'#![no_std]\n#[no_mangle] pub extern "C" fn one() -> i32 { 6 }'
    call("rustc", "-O", flag, "--crate-type=rlib", "-", "-o", rlib := tmp_path / "one.rlib", stdin=source)
    assert command("run", module(MAIN), rlib).returncode == 6


def test_a_folder_gets_an_object_for_each_source(tmp_path):
    modules = [module(source) for source in MEMBERS.values()]
    assert command("compile", *modules, "-j2", "-o", f"{tmp_path}/out/").returncode == 0
    for each in modules:
        assert (tmp_path / "out" / f"{each.stem}.o").read_bytes() == bitmill.compile(each)
    assert b"would both be written" in command("compile", modules[0], modules[0], "-o", tmp_path).stderr


def test_a_library_has_its_soname_and_a_build_id_of_its_contents(tmp_path):
    reports = []
    for source in (MEMBERS["two"], MEMBERS["two"], MEMBERS["again"]):
        command("compile", module(source), "--shared", "--soname", "libx.so.1", "-o", tmp_path / "x")
        reports.append(call("readelf", "-dn", tmp_path / "x").decode())
    assert "soname: [libx.so.1]" in reports[0] and "Build ID" in reports[0]
    assert reports[0] == reports[1] != reports[2]


@pytest.mark.parametrize("is_joined", [False, True])
def test_a_packed_program_brings_its_libraries(tmp_path, monkeypatch, is_joined):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (needed := tmp_path / "libtwo.so").write_bytes(bitmill.compile(module(MEMBERS["again"]), shared=True))
    if is_joined:
        sources = [module(MAIN), archive(tmp_path, "rc")]
        call(llvm("llvm-ar"), "d", sources[1], "two.o", "again.o")
    else:
        sources = [module("int two(void); int main(void) { return 1 + two(); }")]
    command("pack", *sources, "-l", needed, "-o", app := tmp_path / "app.mill")
    data = app.read_bytes()
    assert b"spare.o" not in data
    digest = subprocess.check_output(["sha256sum", app], text=True).split()[0]
    with serving(Reply(data=data)) as server:
        assert command("run", server.url, "--sha256", digest).returncode == 21
    assert "SHA-256" in complaint(command("run", app, "--sha256", "0" * 64))
    assert "cut short" in complaint(command("run", "-", input=data[:-50]))
    assert command("run", "-", input=bitmill.unpack(app)).returncode == 21
    assert json.loads(command("inspect", "--json", app).stdout)["libraries"] == [str(needed)]


def test_llcs_options_and_sections_let_the_linker_drop_what_is_unused(build, tmp_path):
    source = """
        void missing(void); extern int absent; int *unused_data = &absent;
        int unused(int x) { switch (x) { case 0: missing(); case 1: return 5; case 2: missing(); case 3: x++; case 4: missing(); } return x; }
        double scale(double x) { return x * 1.25; }
        int main(int count) { return scale(count) != 1.25; }"""
    options = "-O2 -filetype=obj --relocation-model pic -mcpu=generic -function-sections --data-sections"
    made = command(
        "compile", build.bitcode(source, "-O1", "-w", "-fno-inline"), *options.split(), "-o", tmp_path / "x.o"
    )
    assert made.returncode == 0, made
    assert build.run(tmp_path / "x.o", "-Wl,--gc-sections").status == 0
