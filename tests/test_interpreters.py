"""The source also works uncompiled, where integers do not wrap and casts are not checked, and on another Python."""

import os
import shutil
import subprocess
import sys

import pytest

import bitmill
from tests.support import conda
from tests.support.samples import many_functions
from tests.support.server import Reply, serving
from tests.support.tools import ROOT

SOURCE = ROOT / "src"
# Between them these cover both containers, both targets, every output and the workers.
SAMPLE = {
    "tests/container/test_specification.py": "",
    "tests/elf/test_objects.py": "inside_a_shared_library",
    "tests/execution/test_pairs.py": "either_side and O2",
    "tests/execution/test_programs.py": "ir_program or (c_program and O2 and x86_64)",
    "tests/golden/test_dumps.py": "",
    "tests/pipeline/test_streaming.py": "single_bytes or chunking",
    "tests/runtime/test_cache.py": "revalidated or bound_anew",
    "tests/runtime/test_run.py": "arguments or current_versions",
}
needs_micromamba = pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")


def uncompiled(python, *words):
    """Run a Python on the source, and return the output. It must succeed without a word on standard error."""
    environment = os.environ | {"PYTHONPATH": str(SOURCE)}
    done = subprocess.run(
        [python, *words], cwd=ROOT, env=environment, capture_output=True, timeout=300, check=False
    )
    assert (done.returncode, done.stderr) == (0, b""), done.stdout.decode(errors="replace")
    return done.stdout


def test_the_source_takes_the_place_of_the_compiled_build():
    found = uncompiled(sys.executable, "-c", "import bitmill.stream.buffer as module; print(module.__file__)")
    assert found.decode().strip() == str(SOURCE / "bitmill" / "stream" / "buffer.py")


@pytest.mark.parametrize("file", SAMPLE)
def test_a_sample_of_the_tests_passes_uncompiled(file, tmp_path):
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    assert b" passed" in uncompiled(sys.executable, "-m", "pytest", *options, file, "-k", SAMPLE[file])


@needs_micromamba
def test_workers_on_conda_forges_python_give_the_same_object():
    module = many_functions(150)
    assert uncompiled(
        conda.python(), "-m", "bitmill", "compile", module, "-j", "3", "-o", "-"
    ) == bitmill.compile(module)


@needs_micromamba
def test_run_on_conda_forges_python(host_build, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    module = many_functions(20)
    with serving(Reply(data=module.read_bytes())) as server:
        output = uncompiled(conda.python(), "-m", "bitmill", "run", server.url, "-j", "2")
    assert output.decode() == host_build.run(host_build.llc(module)).output


@needs_micromamba
def test_load_on_conda_forges_python(host_build):
    module = host_build.bitcode(
        "int base = 40; int add(int x) { return base + x; } int one(void) { return 1; }"
    )
    script = "import bitmill, sys; print(bitmill.load(sys.argv[1], jobs=2).add(2))"
    assert uncompiled(conda.python(), "-c", script, module) == b"42\n"


@needs_micromamba
def test_wrappers_know_the_objects_of_conda_forges_python(host_build):
    source = """
        #include <errno.h>
        struct __attribute__((packed)) pair { char tag; double weight; };
        double weigh(struct pair p, const char *text, int *out, int (*f)(int)) {
            errno = 33; *out = f(*text); return p.weight;
        }"""
    script = """if True:
        import array, ctypes, sys, bitmill
        with bitmill.load(sys.argv[1]) as lib:
            pair, out = lib["struct pair"](1, 0.5), array.array("i", [0])
            lib.weigh(pair, b"a", out, abs)
            print(lib.weigh(pair, b"b", out, abs), out[0], ctypes.get_errno())"""
    assert uncompiled(conda.python(), "-c", script, host_build.bitcode(source, "-g")) == b"0.5 98 33\n"
