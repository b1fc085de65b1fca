"""gdb shows the same of bitmill's build of a program as of LLVM's."""

import re
import sys
from pathlib import Path

import pytest

from tests.support.debugger import transcript, verify
from tests.support.tools import cached, call, digest, llvm

PROGRAMS = Path(__file__).parent / "programs"
FRAME = ["bt", "info args", "info locals"]


def stop_at(source, mark):
    """Return the commands that run on to a marked line."""
    line = next(
        number for number, text in enumerate(source.read_text().splitlines(), 1) if text.endswith(mark)
    )
    return [f"tbreak {source.name}:{line}", "continue"]


def agree(build, module, commands, *libraries, level="-O0", hidden=r"(?m)^Temporary breakpoint \d+ at.*"):
    """Check that gdb says the same of both builds, and return that."""
    ours = build.bitmill(module)
    verify(ours)
    actual, expected = (
        re.sub(hidden, "", "\n".join(transcript(build.target, build.link(code, *libraries), commands)))
        for code in (ours, build.llc(module, level))
    )
    assert actual.splitlines() == expected.splitlines()
    return actual


def session(build, module, commands):
    """Return what gdb says of bitmill's build alone, where it says less of LLVM's."""
    return "\n".join(transcript(build.target, build.link(build.bitmill(module)), commands))


def rust_bitcode(level):
    source = PROGRAMS / "tour.rs"
    command = [
        "rustc",
        "--edition=2021",
        "-g",
        f"-Copt-level={level}",
        "-Ccodegen-units=1",
        "--crate-name=tour",
    ]

    def make(output):
        call(*command, f"--emit=llvm-bc={output}", source)

    return cached(f"bitcode/tour-{digest(command, source, str(source))}.bc", make)


def rust_libraries():
    folder = call("rustc", "--print=target-libdir").decode().strip()
    return [*Path(folder).glob("libstd-*.so"), f"-Wl,-rpath,{folder}"]


@pytest.mark.parametrize(("clang", "version"), [(22, 5), (14, 4)])
def test_c_variables_and_types_without_optimisation(build, clang, version):
    source = PROGRAMS / "tour.c"
    commands = [*stop_at(source, "RETURNED"), "p by", "p first", "p *first.next", "p grid", "p wide"]
    commands += ["ptype shape", *stop_at(source, "SUMMED"), "p calls", "p total", "ptype sum", "finish"]
    commands += [*stop_at(source, "CROWDED"), "bt", "p aligned", "p sizeof unused"]
    commands += [*stop_at(source, "INLINED"), *FRAME, "up", "p k"]
    module = build.bitcode(source, "-O0", f"-gdwarf-{version}", clang=clang)
    shown = agree(build, module, commands, hidden=r"(?m)^Temporary breakpoint \d+ at.*|from=[^,]*")
    assert "{colour = GREEN, small = 5, negative = -3, {real = 1.5" in shown and "twice (half=128)" in shown


def test_next_and_step_visit_the_same_lines_without_optimisation(build):
    commands = ["break wander", "continue", *["next"] * 26, "delete", "p result"]
    shown = agree(
        build, build.bitcode(PROGRAMS / "tour.c", "-O0", "-g"), commands, hidden=r"(?m)^Breakpoint 1 at.*"
    )
    assert all(statement in shown for statement in ("continue;", "break;", "goto done;"))


def test_every_variable_can_be_read_and_set_without_optimisation(build):
    source = PROGRAMS / "tour.c"
    commands = [
        "tbreak widen",
        "continue",
        "next",
        "next",
        "p to.words",
        "set var by = 40",
        "next",
        "p to",
        "p from",
    ]
    commands += ["tbreak sum", "continue", "set var count = 2", "finish", *stop_at(source, "CROWDED")]
    commands += ["set var unused = 77", "step", "up", "p lengths", "p unused"]
    values = re.findall(r"\$\d+ = (.*)", session(build, build.bitcode(source, "-O0", "-g"), commands))
    assert values[:3] == ["{6, 2, 3, 4, 5}", "{words = {6, 41, 3, 4, 5}}", "{words = {1, 2, 3, 4, 5}}"]
    assert values[3:] == ["30", "{0, 1, 4}", "77"]


def test_cpp_classes_templates_and_exceptions(build):
    source = PROGRAMS / "tour.cpp"
    commands = [
        *stop_at(source, "VIRTUAL"),
        "bt",
        "p *this",
        "ptype zoo::Cat",
        "p zoo::Animal::eyes",
        "finish",
    ]
    commands += ["p Animal::born", "p member", "p nothing", "ptype row", "set print object", "p animal"]
    commands += [*stop_at(source, "LAMBDA"), *FRAME, *stop_at(source, "FOLDED"), "p total", "p *this"]
    commands += [*stop_at(source, "CAUGHT"), "p caught", "p cat.legs()" if build.target.is_host else "p 4"]
    shown = agree(build, build.bitcode(source, "-O0", "-g"), commands, "-lstdc++")
    assert (
        "Diet::meat" in shown and "whisker = {length = 4.5}" in shown and "Row<long, 3, char, bool>" in shown
    )


OPTIMISED = """
volatile int sink;
__attribute__((weak)) int leaf(int given, int dropped) {
    sink = given;
    return sink + 1; // LEAF
}
static inline int inner(int x) {
    int tripled = x * 3;
    return leaf(tripled, 11) + tripled;
}
struct span { int low; long high; };
static inline int outer(struct span span) { return inner(span.low + 1) * span.high; }
__attribute__((noinline)) int jump(int to) { return leaf(to + 1, 12); }
__attribute__((noinline)) int work(int seed, long scale) {
    const int fixed = 17;
    struct span span = {seed, scale};
    return outer(span) + seed + fixed;
}
int main(void) { sink = 4; sink = work(sink, 9 + sink); sink = jump(5); return 0; }
"""


@pytest.mark.parametrize(("clang", "version"), [(22, 5), (19, 4), (14, 5)])
def test_optimised_frames_show_inlined_calls_and_values(build, clang, version):
    module = build.bitcode(OPTIMISED, f"-gdwarf-{version}", clang=clang)
    commands = ["break 5", "continue", "bt -frame-arguments none", "up", "p tripled", "up 2", "p fixed"]
    commands += ["p seed", "p span", "frame 0", "finish"]
    hidden = r"(?m)^Breakpoint 1 at.*|\w+=\w+@entry=|\((\w+=[^)]*)\)"
    shown = agree(build, module, commands, level="-O2", hidden=hidden)
    assert re.findall(r"(?m)^#\d  (\w+)", shown)[:5] == ["leaf", "inner", "outer", "work", "main"]
    assert re.findall(r"\$\d = (.*)", shown) == ["15", "17", "4", "{low = 4, high = 13}", "16"]


@pytest.mark.parametrize("version", [4, 5])
def test_callers_tell_of_tail_calls_and_of_arguments_that_are_gone(build, version):
    commands = ["break 5", "continue", "p dropped@entry", "continue", "bt"]
    shown = session(build, build.bitcode(OPTIMISED, f"-gdwarf-{version}"), commands)
    assert "$1 = 11" in shown and "#1  jump (to=to@entry=5)" in shown


ADDRESSES = """
int table[4] = {5, 6, 7, 8};
__attribute__((weak)) int use(int x) { return x; }
static int twice(int x) { return 2 * x; }
int (*volatile kept)(int) = twice;
int main(void) {
    int *cell = table, (*function)(int) = twice;
    const char *name = "one";
    use(name[*cell & 1] + function(1));
    name = "other";
    return !use(name[*cell & 1]);
}
"""


@pytest.mark.parametrize("version", [4, 5])
def test_a_local_may_hold_the_address_of_a_global(build, version):
    module = build.bitcode(ADDRESSES, f"-gdwarf-{version}", "-fPIE")
    commands = ["break use", "continue", "up", "p *cell", "p function", "p name", "continue", "up", "p name"]
    for program in (build.link(build.bitmill(module)), build.link(build.bitmill(module), lld=True)):
        verify(program)
        values = re.findall(r"\$\d = (?:.* )?(.*)", "\n".join(transcript(build.target, program, commands)))
        assert values == ["5", "<twice>", '"one"', '"other"']


MERGED = """
volatile int sink;
__attribute__((weak, cold, noreturn)) void fail(int code, int again) { __builtin_trap(); }
__attribute__((weak)) int probe(int x) { return x; }
__attribute__((weak)) int check(int kept) {
    int stage = 2, doubled = probe(2 * kept);
    if (probe(stage) == sink) { sink = 7; sink = 8; fail(probe(doubled), kept); }
    stage = 3;
    if (probe(stage) == sink) { sink = 8; fail(probe(doubled), kept); }
    return doubled + kept;
}
int main(int count, char **words) { sink = STAGE; return check(20 + count); }
"""


@pytest.mark.parametrize("stage", [2, 3])
def test_shared_code_shows_only_what_holds_on_every_path_to_it(build, stage):
    module = build.bitcode(MERGED, "-g", f"-DSTAGE={stage}", "-mllvm", "-simplifycfg-sink-common=false")
    listing = build.instructions(build.bitmill(module), "check")
    assert sum(line.split()[0] in ("call", "bl") for line in listing) < 7, "no calls are shared"
    shown = session(build, module, ["break fail", "continue", "up", "p doubled", "p kept", "p stage"])
    assert re.findall(r"\$\d = (.*)", shown) == ["42", "21", "<optimized out>"]


def test_rust_enums_slices_and_generics(host_build):
    source = PROGRAMS / "tour.rs"
    commands = [
        *stop_at(source, "PICKED"),
        "bt 3",
        "info args",
        "info locals",
        "finish",
        *stop_at(source, "PRINTED"),
    ]
    commands += ["info locals", "p tour::LIMIT", "ptype tour::Shape", "next"]
    shown = agree(host_build, rust_bitcode(0), commands, *rust_libraries())
    assert "tour::Shape::Box{width: 3, height: -4}" in shown and "::None" in shown


def test_a_rust_backtrace_has_the_lines_of_inlined_calls(host_build):
    program = host_build.link(host_build.bitmill(rust_bitcode(2)), *rust_libraries())
    trace = call("sh", "-c", 'RUST_BACKTRACE=1 "$0" beyond 2>&1; test $? = 101', program).decode()
    lines = (PROGRAMS / "tour.rs").read_text().splitlines()
    frames = [
        (name, lines[int(line) - 1]) for name, line in re.findall(r"(\w+)\S*\n +at \S*tour.rs:(\d+)", trace)
    ]
    assert [text.split()[-1] for _, text in frames] == ["items[index];", "BEYOND", "CALLED"]


def test_fortran_modules_common_blocks_and_dynamic_arrays(host_build, tmp_path):
    source, module = PROGRAMS / "tour.f90", tmp_path / "tour.bc"
    call(llvm("flang"), "-g", "-O0", "-c", "-emit-llvm", source, "-o", module, cwd=tmp_path)
    runtime = call(llvm("flang"), "--print-resource-dir").decode().strip()
    libraries = list(Path(runtime).rglob("libflang_rt.runtime.a"))
    commands = [
        *stop_at(source, "PRINTED"),
        "info common",
        "info module variables",
        "ptype nail",
        "ptype grid",
    ]
    commands += [f"p {name}" for name in ("grid", "column", "root", "ready", "note", "nail", "weights(3)")]
    shown = agree(host_build, module, commands, *libraries)
    assert all(text in shown for text in ("left = 8", "stock::weights(:)", "(10, 30)", "'sold'", "(-1:1,2)"))
    inside = [*stop_at(source, "WEIGHED"), "info args"]
    assert transcript(host_build.target, host_build.link(host_build.bitmill(module), *libraries), inside)[-3:] == [
        "grid = ((1, 2, 3) (4, 5, 6))", "title = 'spring'", "total = 27"
    ]  # fmt: skip


def test_d_classes_and_slices(host_build, tmp_path):
    source, module = PROGRAMS / "tour.d", tmp_path / "tour.bc"
    call("ldc2", "-g", "--output-bc", "-c", source, f"-of={module}")
    libraries = ["-lphobos2-ldc-shared", "-ldruntime-ldc-shared"]
    commands = [*stop_at(source, "RAISED"), "bt 2", "info args", "p *this", "finish"]
    commands += [*stop_at(source, "CAUGHT"), "p sizes", "p volume", "p caught.msg"]
    shown = agree(host_build, module, commands, *libraries)
    assert all(text in shown for text in ("side = 4", "{2, 4}", "= 32", '"too large"'))


def test_zig_optionals_unions_and_slices(build):
    source = PROGRAMS / "tour.zig"
    words = (
        f"build-obj -target {build.target.name}-linux-gnu -lc -fPIC -fllvm -fno-stack-check -ODebug".split()
    )

    def make(output):
        call(
            sys.executable,
            "-m",
            "ziglang",
            *words,
            f"-femit-llvm-bc={output}",
            "-fno-emit-bin",
            source,
            cwd=output.parent,
        )

    module = cached(f"bitcode/tour-{digest(words, source, str(source))}.bc", make)
    stepped = agree(build, module, ["tbreak tour.weigh", "continue", "next", "bt", "finish"])
    assert "node.weight orelse 0" in stepped and stepped.endswith("= 212")
    shown = session(build, module, [*stop_at(source, "WEIGHED"), *FRAME, "p 'tour.visits'"])
    for text in ("total = 207", "kind = branch", "payload = 12", "tag = number", "$1 = 41"):
        assert text in shown
