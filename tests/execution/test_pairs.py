"""bitmill's code works together with LLVM's, however the two are linked.

Each file in `pairs/` gives two modules: one with `FIRST` defined, and one with `main`.
"""

from pathlib import Path

import pytest

PAIRS = Path(__file__).parent / "pairs"
each_linker = pytest.mark.parametrize("lld", [False, True], ids=["ld", "lld"])


def modules(build, name, *flags):
    (source,) = PAIRS.glob(f"{name}.c*")
    dialect = ["-std=c++14"] if source.suffix == ".cpp" else []  # the last with exception specifications
    return [build.bitcode(source, *flags, *dialect, *side) for side in (["-DFIRST"], [])]


def libraries(name):
    return ["-lstdc++"] if name == "exceptions" else []


def expected(build, name, pair):
    outcome = build.run(*map(build.llc, pair), *libraries(name))
    assert outcome.status == 0
    return outcome


@pytest.mark.parametrize("name", sorted(path.stem for path in PAIRS.glob("*.c*")))
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_either_side_works_with_llvms_other_side(build, name, level):
    first, second = modules(build, name, level)
    wanted = expected(build, name, [first, second])
    assert build.run(build.bitmill(first), build.llc(second), *libraries(name)) == wanted
    assert build.run(build.llc(first), build.bitmill(second), *libraries(name)) == wanted


@each_linker
@pytest.mark.parametrize("name", ["linkage", "thread_locals", "exceptions"])
@pytest.mark.parametrize(
    ("code", "link"),
    [("-fPIC", "-pie"), ("-fno-pic", "-pie"), ("-fno-pic", "-no-pie"), ("-fPIE", "-static")],
    ids=["pic", "non-pic-as-pie", "fixed-address", "static"],
)
def test_objects_link_into_every_kind_of_executable(build, name, code, link, lld):
    wanted = expected(build, name, modules(build, name))
    objects = map(build.bitmill, modules(build, name, code))
    assert (
        build.run(*objects, link, "-Wl,--gc-sections,--fatal-warnings", *libraries(name), lld=lld) == wanted
    )


@each_linker
@pytest.mark.parametrize("name", ["aggregates", "thread_locals", "exceptions"])
def test_pic_objects_link_into_shared_libraries(build, name, lld):
    first, second = modules(build, name, "-fPIC")
    library = build.link(build.bitmill(first), "-shared", "-Wl,-z,text,--fatal-warnings", lld=lld)
    outcome = build.run(build.bitmill(second), library, *libraries(name), lld=lld)
    assert outcome == expected(build, name, [first, second])


@each_linker
@pytest.mark.parametrize("model", ["global-dynamic", "local-dynamic", "initial-exec", "local-exec"])
def test_every_thread_local_model_works(build, model, lld):
    pair = modules(build, "thread_locals", "-fPIC", f"-ftls-model={model}")
    assert build.run(*map(build.bitmill, pair), lld=lld) == expected(build, "thread_locals", pair)


def test_executable_interposes_on_a_shared_librarys_definitions(build):
    library = """
        int value = 1;
        __attribute__((noinline)) int function(void) { return 2; }
        __attribute__((visibility("protected"), noinline)) int kept(void) { return value * 3; }
        int ask(void) { return value * 100 + function() * 10 + kept(); }
    """
    program = """
        int value = 0, ask(void);
        int function(void) { return 5; }
        int kept(void) { return 9; }
        int main(void) { return ask(); }
    """
    shared = build.link(build.bitmill(build.bitcode(library, "-fPIC", "-fsemantic-interposition")), "-shared")
    assert build.run(build.bitmill(build.bitcode(program)), shared).status == 50
