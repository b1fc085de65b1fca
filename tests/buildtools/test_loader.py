"""The compiled build starts with few imports, and its loader acts as Python's own would."""

import gc
import subprocess
import sys
from pathlib import Path

import pytest

import bitmill
from tests.support.reference import bitcode
from tests.support.samples import many_functions
from tests.support.targets import HOST, TARGETS
from tests.support.tools import call

pytestmark = pytest.mark.skipif("bitmill.native__mypyc" not in sys.modules, reason="bitmill is not compiled")

PLAIN = 'int puts(const char *); int twice(int x) { return 2 * x; } int main(int n) { return puts("") + n; }'
# All that may be imported beside compiled modules, Python's built-in ones, and what it loads by itself.
ALWAYS = {
    "bitmill",
    "bitmill.errors",
    "bitmill.pipeline.driver",
    "librt",
    "librt.strings",
    "struct",
    "_struct",
}
FOR_WORKERS = {"fcntl", "select", "_heapq"}
# Packages and modules that wait until they are needed.
DEFERRED = {"link", "inline_asm", "assembly", "packed", "rewrite", "pool", "view", "sse_unit", "neon_unit"}

REPORT_IMPORTS = """
import os, sys
before = set(sys.modules) | set(sys.builtin_module_names)
def report(*arguments):
    library = sys.modules["bitmill.native__mypyc"].__file__
    for name in set(sys.modules) - before:
        print(name, getattr(sys.modules[name], "__file__", "") == library, flush=True)
    leave(0)
leave, os._exit, os.execve = os._exit, report, report
"""
COMMAND = "from bitmill.cli.main import main; main()"
FUNCTION = "import bitmill; bitmill.compile(sys.argv[1]); report()"


def python(script, *words):
    return call(sys.executable, "-c", script, *words).decode()


def imports(script, *words):
    """Return the compiled modules that a script loads, and the others."""
    rows = [line.split() for line in python(REPORT_IMPORTS + script, *words).splitlines()]
    return tuple({name for name, is_compiled in rows if is_compiled == kind} for kind in ("True", "False"))


@pytest.mark.parametrize("through", ["command", "function"])
def test_a_plain_module_loads_only_what_it_needs(target, through, tmp_path):
    module = bitcode(target, PLAIN)
    words = (COMMAND, "compile", module, "-o", tmp_path / "o") if through == "command" else (FUNCTION, module)
    compiled, others = imports(*words)
    assert others <= ALWAYS
    assert {name for name in TARGETS if f"bitmill.targets.{name}.target" in compiled} == {target.name}
    assert not [name for name in compiled if "x86_64.intrinsics" in name]
    assert not [name for name in compiled if DEFERRED & set(name.split("."))]


def test_workers_and_running_add_little(tmp_path):
    _, others = imports(COMMAND, "compile", many_functions(4), "-j2", "-o", tmp_path / "o")
    assert "select" in others and others <= ALWAYS | FOR_WORKERS
    assert imports(COMMAND, "run", bitcode(HOST, PLAIN))[1] <= ALWAYS


@pytest.mark.skipif(not bitmill.__file__.startswith(sys.prefix), reason="bitmill is not installed")
def test_the_installed_command_skips_site(tmp_path):
    words = [Path(sys.prefix, "bin", "bitmill"), "compile", bitcode(HOST, PLAIN), "-o", tmp_path / "o"]
    done = subprocess.run(words, env={"PYTHONPROFILEIMPORTTIME": "1"}, capture_output=True, check=True)
    names = {line.split()[-1] for line in done.stderr.splitlines()}
    assert b"librt" in names and b"site" not in names


def test_librt_is_whole_for_other_users():
    script = """if True:
        from bitmill.support.tables import filled, grown
        import librt.vecs, mypy_extensions
        table = librt.vecs.vec[mypy_extensions.i64]([7, 7])
        print(table == filled(7, 2), grown(table, 2)[1], type(mypy_extensions.i64(1)), mypy_extensions.i64)
    """
    assert python(script) == "True 7 <class 'int'> <class 'mypy_extensions.i64'>\n"


def test_threads_may_be_first_together():
    script = """if True:
        import sys, bitmill
        from concurrent.futures import ThreadPoolExecutor
        sys.setswitchinterval(1e-6)
        def work(path):
            return len(bitmill.compile(path, shared=True)) if path.endswith(".bc") else __import__(path).__name__
        print(*ThreadPoolExecutor(8).map(work, sys.argv[1:]))
    """
    modules = [bitcode(target, "int one(void) { return 1; }") for target in TARGETS.values()]
    names = ["bitmill.link.linker", "bitmill.pipeline.passes", "bitmill.view.values"]
    sizes = [str(len(bitmill.compile(module, shared=True))) for module in modules]
    for _ in range(5):
        assert python(script, *modules, *names, *modules).split() == [*sizes, *["bitmill"] * 3, *sizes]


def test_an_import_that_failed_can_be_tried_again():
    script = """if True:
        import sys
        sys.modules["select"] = None
        try:
            import bitmill.pipeline.pool
        except ImportError:
            print("bitmill.pipeline.pool" in sys.modules)
        del sys.modules["select"]
        import bitmill
        print(len(bitmill.compile(sys.argv[1], jobs=2)))
    """
    module = many_functions(4)
    assert python(script, module).split() == ["False", str(len(bitmill.compile(module)))]


def test_deeply_nested_records_are_freed_within_their_own_memory():
    """Python defers freeing past a depth of 50, by way of a header that acyclic records do not have."""
    type, constant = "i64", "ptrtoint (ptr @g to i64)"
    for _ in range(120):
        type, constant = f"[1 x {type}]", f"[{type} {constant}]"
    module = bitcode(HOST, f"@g = global {type} {constant}", language="ll")
    script = "import bitmill, sys; print(len(bitmill.compile(sys.argv[1])))"
    assert int(call("env", "PYTHONMALLOC=debug", sys.executable, "-c", script, module)) > 0


def test_a_compilation_leaves_no_records_behind():
    """They are linked in cycles that the collector does not see."""
    module = many_functions(20)
    bitmill.compile(module)
    gc.collect()
    before = sys.getallocatedblocks()
    for _ in range(50):
        bitmill.compile(module)
    gc.collect()
    assert sys.getallocatedblocks() - before < 50


def test_a_link_loads_the_compiler_only_for_what_the_cache_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("BITMILL_CACHE", str(tmp_path / "cache"))
    words = ("from bitmill.ld.main import main; main()", "--linker", "true", bitcode(HOST, PLAIN, "-g"))
    (_, first), (compiled, second) = imports(*words), imports(*words)
    for_cache = {"bitmill", "bitmill.errors", "_blake2", "fcntl", "mmap", "zlib"}
    assert first <= ALWAYS | for_cache | {
        "__future__",
        *(f"bitmill.pipeline.{name}" for name in ("joining", "parts", "team")),
    }
    assert second <= for_cache and not {"bitmill.ir", "bitmill.elf", "bitmill.reader"} & compiled
