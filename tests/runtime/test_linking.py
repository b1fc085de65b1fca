"""Loaded modules use what the caller names, and each other, and go away when they are closed."""

import ctypes
import gc
import os
import subprocess
import sys
import threading

import cffi
import numpy
import pytest

import bitmill
from tests.support import reference
from tests.support.targets import HOST

ASKS = "long answer(long); long ask(long x) { return answer(x) + 1; }"
NOTES_ITS_END = """
    void note(int);
    #include <stdlib.h>
    int counter = 7;
    static void at_exit(void) { note(NUMBER + 100); }
    __attribute__((constructor)) static void start(void) { atexit(at_exit); }
    __attribute__((destructor)) static void end(void) { note(NUMBER); }
"""


def mappings():
    with open("/proc/self/maps") as file:
        return file.read().count("memfd:bitmill")


def test_a_function_may_be_an_address_a_ctypes_or_cffi_pointer_a_loaded_function_or_a_callable(load_c):
    ffi, libc = cffi.FFI(), ctypes.CDLL(None)
    other = load_c("long negate(long x) { return -x; }")
    for answer in (
        ctypes.cast(libc.labs, ctypes.c_void_p).value,
        libc.labs,
        ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_long)(abs),
        ffi.callback("long(long)", abs),
        other.negate,
        abs,
    ):
        with load_c(ASKS, symbols={"answer": answer, "unused": 0}) as lib:
            assert lib.ask(-4) == 5


def test_a_variable_may_be_any_memory_and_is_kept_alive(load_c):
    source = "extern int cell; int bump(void) { return ++cell; } int *where = &cell;"
    other = load_c("int cell = 4;")
    for make in (
        lambda: ctypes.c_int(4),
        lambda: numpy.array([4], numpy.int32),
        lambda: cffi.FFI().new("int *", 4),
        lambda: other.cell,
    ):
        lib = load_c(source, symbols={"cell": make()})
        gc.collect()
        assert (lib.bump(), ctypes.c_int.from_address(lib.where.value).value) == (5, 5)


def test_symbols_that_cannot_serve_are_refused(load_c):
    variable = "extern int cell; int bump(void) { return ++cell; }"
    for value in ("text", 1.5, print, b"1234"):
        with pytest.raises(TypeError, match="cell"):
            load_c(variable, symbols={"cell": value})
    with pytest.raises(bitmill.LinkError, match="cell is thread-local"):
        load_c(variable.replace("extern", "extern __thread"), symbols={"cell": 8})


def test_what_the_caller_names_wins_in_order_over_the_process(load_c, tmp_path):
    user, provider = "int getpid(void); int ask(void) { return getpid(); }", "int getpid(void) { return %d; }"
    (file := tmp_path / "pid.so").write_bytes(
        bitmill.compile(reference.bitcode(HOST, provider % -2), shared=True)
    )
    earlier = load_c(provider % -1)
    assert load_c(user).ask() == os.getpid()
    assert load_c(user, libraries=[earlier, file]).ask() == -1
    assert load_c(user, libraries=[file, earlier]).ask() == -2
    assert load_c(user, libraries=[file, earlier], symbols={"getpid": lambda: -3}).ask() == -3


@pytest.mark.parametrize("in_place", [False, True])
def test_a_replaced_file_is_read_anew(load_c, tmp_path, in_place):
    path, kept = tmp_path / "answer.so", []
    for number in (10, 2000):
        code = bitmill.compile(
            reference.bitcode(HOST, f"long answer(long x) {{ return {number}; }}"), shared=True
        )
        (written := path if in_place else tmp_path / "new").write_bytes(code)
        os.replace(written, path)
        kept.append(load_c(ASKS, libraries=[path]))
        assert kept[-1].ask(0) == number + 1


def test_modules_share_variables_thread_locals_and_exceptions(load_c):
    first = load_c(
        'int plain = 1; thread_local int own = 2; extern "C" void fail() { throw 40; }', language="c++"
    )
    source = """
        extern int plain; extern __thread int own; extern "C" void fail();
        extern "C" int sum() { try { fail(); } catch (int n) { return n + plain++ + own++; } return 0; }"""
    second = load_c(source, language="c++", libraries=[first])
    assert (second.sum(), first.plain.value, first.own.value) == (43, 2, 3)


def test_closing_runs_destructors_and_unloads_after_the_last_user(load_c):
    notes = []
    symbols = {"note": notes.append}
    load_c(NOTES_ITS_END + ASKS, "-DNUMBER=0", symbols=symbols | {"answer": abs}).ask(
        1
    )  # compiles the wrappers
    before = mappings()
    first = load_c(NOTES_ITS_END + "long answer(long x) { return x; }", "-DNUMBER=1", symbols=symbols)
    answer = first.answer
    with load_c(NOTES_ITS_END + ASKS, "-DNUMBER=2", symbols=symbols, libraries=[first]) as second:
        first.close()
        assert (second.ask(3), notes) == (4, [])
    assert sorted(notes[:2]) + sorted(notes[2:]) == [2, 102, 1, 101]
    second.close()
    assert len(notes) == 4 and mappings() <= before + 4  # there may be a new batch of trampolines
    for use in (
        lambda: answer(1),
        lambda: second.ask(1),
        lambda: first.counter,
        lambda: first.address_of("answer"),
    ):
        with pytest.raises(ValueError, match="closed"):
            use()
    with pytest.raises(ValueError, match="closed"):
        load_c(ASKS, libraries=[first])
    assert not hasattr(first, "counter")


def test_a_variable_that_outlives_its_library_keeps_only_the_memory(load_c):
    notes = []
    lib = load_c(
        NOTES_ITS_END + "int grid[2][2] = {{1, 2}, {3, 4}};", "-DNUMBER=1", symbols={"note": notes.append}
    )
    row, before = lib.grid[1], mappings()
    lib.close()
    assert (sorted(notes), list(row), mappings()) == ([1, 101], [3, 4], before)
    del row
    assert len(notes) == 2 and mappings() < before


def test_closing_during_a_call_waits_for_it(load_c):
    notes, inside, closed = [], threading.Event(), threading.Event()

    def answer(x):
        inside.set()
        return closed.wait(60) and x

    lib = load_c(NOTES_ITS_END + ASKS, "-DNUMBER=1", symbols={"note": notes.append, "answer": answer})
    thread = threading.Thread(target=lambda: notes.append(lib.ask(8)))
    thread.start()
    assert inside.wait(60)
    lib.close()
    assert notes == []
    closed.set()
    thread.join()
    assert sorted(notes) == [1, 9, 101]


def test_a_library_that_is_only_dropped_stays_loaded(load_c):
    address = load_c(ASKS, symbols={"answer": lambda x: 2 * x}).address_of("ask")
    gc.collect()
    assert ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_long)(address)(4) == 9


def test_an_export_named_close_is_still_reached_by_its_name(load_c):
    with load_c("int close(int x) { return x + 1; }") as lib:
        assert lib.close(1) == 2
    with pytest.raises(ValueError, match="closed"):
        lib.close(1)


RUNS_OUT = """
import mmap, sys, threading, bitmill
limit = int(open("/proc/sys/vm/max_map_count").read())
used = len(open("/proc/self/maps").readlines())
ballast = [mmap.mmap(-1, 1) for _ in range(limit - limit // 16 - used - 1100)]
libraries = []
try:
    while True:
        libraries.append(bitmill.load(sys.argv[1]))
except bitmill.LinkError as error:
    print(error)
thread = threading.Thread(target=print, args=["a thread"])
thread.start()
thread.join()
libraries.pop().close()
print(bitmill.load(sys.argv[1]).one())
"""


def test_running_out_of_mappings_is_a_clean_error():
    with open("/proc/sys/vm/max_map_count") as limit:
        if int(limit.read()) > 1 << 17:
            pytest.skip("this system allows too many mappings")
    module = reference.bitcode(HOST, "int one(void) { return 1; }")
    done = subprocess.run(
        [sys.executable, "-c", RUNS_OUT, module], capture_output=True, text=True, check=True
    )
    assert "memory mappings; close" in done.stdout and "a thread" in done.stdout and "1\n" in done.stdout


def test_a_function_that_has_been_used_cannot_be_looked_up_after_closing():
    with bitmill.load(text="define i8 @f() { ret i8 7 }") as lib:
        assert [lib.f(), lib.f(), lib["f"]()] == [7] * 3
    assert not hasattr(lib, "f")
    with pytest.raises(ValueError, match="closed"):
        lib["f"]
