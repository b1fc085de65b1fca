"""`bitmill.load` gives functions and variables with signatures taken from the IR."""

import array
import ctypes
import os

import numpy
import pytest

import bitmill
from tests.support import reference
from tests.support.targets import HOST

SOURCE = r"""
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
struct point { int x, y; };
struct large { long words[5]; };
typedef float four __attribute__((vector_size(16)));
int counter = 3;
double grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
struct point origin = {1, 2};
__thread int own = 5;
static int started;
__attribute__((constructor)) static void start(void) { started = strlen(*(const char *volatile *)&(const char *){"four"}); }
int was_started(void) { return started; }
int next(void) { return ++counter + own; }
long add(int a, long b) { return a + b; }
bool is_odd(unsigned x) { return x & 1; }
double scale(float x, double y) { return x * y; }
double sum(const double *values, long count) { double total = 0; while (count--) total += *values++; return total; }
void fill(int *values, int count) { while (count--) values[count] = count; }
long length(const char *text) { return text ? strlen(text) : -1; }
const char *greeting(void) { return "hello"; }
int across(const struct point *point) { return point->x + point->y; }
int apply(int (*function)(void)) { return 2 * function(); }
double pair(int count, ...) { va_list list; va_start(list, count); long a = va_arg(list, long); return a + va_arg(list, double); }
struct large make(void) { return (struct large){{1}}; }
__int128 widen(long x) { return x; }
four twice(four x) { return x + x; }
__attribute__((preserve_most)) void careful(void) {}
int getpid(void) { return -5; }
int own_pid(void) { int (*volatile function)(void) = getpid; return function(); }
int optind = -6;
int own_index(void) { return optind; }
"""


@pytest.fixture
def lib():
    return bitmill.load(reference.bitcode(HOST, SOURCE, "-fPIC"), verify=True)


def test_scalars(lib):
    assert lib.add(-1, 1 << 40) == (1 << 40) - 1
    assert lib.add(numpy.int32(2), ctypes.c_long(3)) == 5
    assert lib.is_odd(0xFFFF_FFFF) is True
    assert lib.scale(1.5, 3) == 4.5
    assert lib.was_started() == 4


def test_pointers(lib):
    class Point(ctypes.Structure):
        _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))

    frozen = numpy.arange(4.0)
    frozen.flags.writeable = False
    assert (
        lib.sum(frozen, 4)
        == lib.sum(array.array("d", [1, 5]), 2)
        == lib.sum((ctypes.c_double * 1)(6), 1)
        == 6
    )
    values = numpy.zeros((2, 2), numpy.int32)
    lib.fill(values, 4)
    assert values.tolist() == [[0, 1], [2, 3]]
    cell = ctypes.c_int(9)
    lib.fill(cell, 1)
    assert cell.value == 0
    assert (lib.length(b"abc"), lib.length(bytearray(b"a\0")), lib.length(None)) == (3, 1, -1)
    assert lib.length(lib.greeting()) == 5
    assert lib.across(Point(3, 4)) == lib.across(ctypes.byref(Point(3, 4))) == 7
    lib.greeting.restype = ctypes.c_char_p
    assert lib.greeting() == b"hello"


def test_callbacks_and_variadic_calls(lib):
    assert lib.apply(ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 21)) == 42
    assert lib.apply(lib.was_started) == 8
    assert lib.pair(2, 1 << 40, 0.5) == (1 << 40) + 0.5


def test_arguments_that_would_be_misread_are_refused(lib):
    for call in (
        lambda: lib.add(1),
        lambda: lib.add(1, 2, 3),
        lambda: lib.add(1 << 32, 0),
        lambda: lib.add(1.5, 0),
        lambda: lib.length("text"),
        lambda: lib.sum(numpy.arange(8.0)[::2], 4),
        lambda: lib.sum(numpy.float64(1), 1),
        lambda: lib.sum([1.0], 1),
        lambda: lib.pair(2, 1 << 64, 0.5),
    ):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize("name", ["make", "widen", "twice", "careful"])
def test_signatures_that_ctypes_cannot_follow_are_refused(lib, name):
    with pytest.raises(bitmill.UnsupportedError, match=f"cannot call {name}"):
        getattr(lib, name)
    assert lib.address_of(name)


def test_variables(lib):
    lib.counter.value += 10
    lib.own.value = 100
    assert lib.next() == 114 and lib["counter"].value == 14
    assert lib.grid[1][2] == 6 and lib.sum(lib.grid, 6) == 21
    assert lib.across(lib.origin) == 3
    assert ctypes.addressof(lib.counter) == lib.address_of("counter")
    with pytest.raises(AttributeError, match="value"):
        lib.counter = 1


def test_only_exports_are_visible(lib):
    assert "add" in lib and "add" in dir(lib) and "start" not in lib
    assert not hasattr(lib, "strlen")


def test_a_module_is_bound_to_its_own_definitions(lib):
    assert (lib.own_pid(), lib.own_index()) == (-5, -6)


def test_each_load_is_a_new_library_and_keeps_no_descriptor():
    before = len(os.listdir("/proc/self/fd"))
    libraries = [
        bitmill.load(reference.bitcode(HOST, f"int which(void) {{ return {n}; }}")) for n in range(5)
    ]
    assert [library.which() for library in libraries] == list(range(5))
    assert len(os.listdir("/proc/self/fd")) == before


def test_symbols_may_come_from_this_process_and_missing_ones_are_listed():
    source = "int {0}(void); int ask(void) {{ return {0}() + 1; }}"
    assert bitmill.load(reference.bitcode(HOST, source.format("Py_IsInitialized"))).ask() == 2
    with pytest.raises(bitmill.LinkError, match="undefined symbols: nowhere"):
        bitmill.load(reference.bitcode(HOST, source.format("nowhere")))


def test_exceptions_unwind_inside_a_loaded_module():
    source = """
        #include <vector>
        extern "C" int at(int index) {
            static std::vector<int> items{1, 2};
            try { return items.at(index); } catch (const std::exception &) { return -1; }
        }"""
    lib = bitmill.load(reference.bitcode(HOST, source, language="c++"))
    assert (lib.at(1), lib.at(2)) == (2, -1)
