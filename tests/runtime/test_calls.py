"""What ctypes' users expect of a function holds, and what would corrupt memory raises."""

import array
import copy
import ctypes
import errno
import io
import sys
import threading

import cffi
import numpy
import pytest

import bitmill

SOURCE = r"""
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
struct pair { double weight; int count; };
double sum(const double *values, long count) { double total = 0; while (count--) total += *values++; return total; }
double square(double x) { return x * x; }
long same(long x) { return x; }
void *itself(void *pointer) { return pointer; }
int missing(void) { return access("/no/such/file", 0); }
int swap_errno(int number) { int old = errno; errno = number; return old; }
void wait_for(volatile int *flags) { flags[0] = 1; while (!flags[1]) {} }
double weigh(int count, ...) {
    va_list list; va_start(list, count); double total = 0;
    while (count--) { struct pair p = va_arg(list, struct pair); total += p.weight * p.count; }
    return total + va_arg(list, int) + va_arg(list, long double);
}
struct pair make(int count) { return (struct pair){0.5, count}; }

void shout(char *text) { for (; *text; text++) *text &= ~32; }
void clear(char *text, long count) { memset(text + 1, 0, count); }
void format(char *text, int n) { sprintf(text, "%d", n); }
__attribute__((noinline)) static void set(char *text, int i) { text[i] = i; }
void fill(char *text, int count) { while (count--) set(text, count); }
void copy(char *to, char *from) { while ((*to++ = *from++)) {} }
int pick(char *text, int which) { static char own[2]; char *p = which ? own : text; if (which) *p = 1; return *p; }

const int limit = 3;
const short table[2][2] = {{1, 2}, {3, 4}};
int part[100] = {10, 20};
long many[90] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
double grid[2][20] = {{1}, {2}};
float rows[30][20] = {{1}, {2, 3}};
int mixed[2][20] = {{1}};
"""


class Pair(ctypes.Structure):
    _fields_ = (("weight", ctypes.c_double), ("count", ctypes.c_int))


@pytest.fixture
def lib(load_c):
    with load_c(SOURCE, "-fno-builtin-memset") as library:
        yield library


def test_the_wrapper_and_python_agree_on_every_argument_and_leak_nothing(lib):
    buffer, pair = bytearray(8), Pair()
    for value in (None, 64, 1 << 63, b"ab", buffer, array.array("i", [1]), numpy.zeros(2), pair, lib.same):
        first = lib.itself(value)
        references = sys.getrefcount(value)
        assert [lib.itself(value) for _ in range(3)] == [first] * 3
        assert value is None or sys.getrefcount(value) == references
    assert lib.itself(pair) == ctypes.addressof(pair)
    buffer.append(0)  # no view of it is left
    edges = [0, -1, True, (1 << 63) - 1, -1 << 63]
    assert [lib.same(number) for number in [*edges, 1 << 63, (1 << 64) - 1]] == [*edges, -1 << 63, -1]
    for wrong in (1 << 64, (-1 << 63) - 1, 1.0, None):
        with pytest.raises(TypeError, match="same: argument 1"):
            lib.same(wrong)
    with pytest.raises(TypeError, match="keyword"):
        lib.same(1, x=2)


def test_usual_arguments_run_no_bytecode(lib):
    values, events = (None, 64, b"ab", bytearray(2), array.array("i", [1]), numpy.zeros(2), Pair()), []
    for value in values:
        lib.itself(value)
        sys.setprofile(lambda frame, event, _: events.append(event))
        lib.itself(value)
        sys.setprofile(None)
    assert "call" not in events


def test_a_call_releases_the_gil(lib):
    flags = (ctypes.c_int * 2)()
    thread = threading.Thread(target=lib.wait_for, args=[flags])
    thread.start()
    while not flags[0]:
        thread.join(0.001)
    flags[1] = 1
    thread.join()


def test_errno_is_each_threads_own_as_in_ctypes(lib):
    seen = []
    thread = threading.Thread(target=lambda: seen.extend([lib.swap_errno(9), ctypes.get_errno()]))
    assert (lib.missing(), ctypes.get_errno()) == (-1, errno.ENOENT)
    thread.start()
    thread.join()
    assert (seen, ctypes.get_errno()) == ([0, 9], errno.ENOENT)
    ctypes.set_errno(5)
    assert (lib.swap_errno(0), ctypes.get_errno()) == (5, 0)


def test_argtypes_restype_and_errcheck_act_on_a_function_that_has_been_called(lib):
    assert lib.sum(numpy.arange(4.0), 4) == 6 and lib.same(-1) == -1
    for ctype in (numpy.ctypeslib.ndpointer(numpy.float64), ctypes.POINTER(ctypes.c_double)):
        lib.sum.argtypes = [ctype, ctypes.c_long]
        assert lib.sum(numpy.arange(4.0), 4) == 6
        with pytest.raises(TypeError):
            lib.sum(numpy.arange(4), 4)
    for ctype, expected in (ctypes.c_uint64, (1 << 64) - 1), (ctypes.c_uint8, 255), (None, None), (str, "-1"):
        lib.same.restype = ctype
        assert lib.same(-1) == lib.same(-1) == expected
    lib.itself.restype = ctypes.POINTER(ctypes.c_double)
    assert lib.itself(numpy.arange(3.0).data)[2] is not None and not lib.itself(None)
    lib.square(1.0)
    lib.square.errcheck = lambda result, function, arguments: (result, function.name, arguments)
    assert lib.square(3.0) == (9, "square", (3.0,))


def test_an_assignment_that_could_not_act_raises(lib):
    for name, value in ("restype", ctypes.c_double), ("argtypes", []), ("argtypes", [int]), ("errcheck", 1):
        with pytest.raises(TypeError):
            setattr(lib.same, name, value)
    for name in ("address", "name", "restypes"):
        with pytest.raises(AttributeError):
            setattr(lib.same, name, 1)
    assert lib.same(2) == 2 and not hasattr(lib, "make")


def test_structs_and_long_doubles_follow_an_ellipsis(lib):
    pairs = [Pair(0.5, count) for count in range(9)]
    assert lib.weigh(9, *pairs, ctypes.c_int(-2), ctypes.c_longdouble(0.25)) == 16.25


def test_a_wrong_signature_is_refused_when_loading(load_c):
    assert load_c(SOURCE, signatures={"make": ctypes.CFUNCTYPE(Pair, ctypes.c_int)}).make(3).count == 3
    with pytest.raises(TypeError, match="signature of make"):
        load_c(SOURCE, signatures={"make": ctypes.CFUNCTYPE(Pair)})
    with pytest.raises(ValueError, match="absent"):
        load_c(SOURCE, signatures={"absent": ctypes.c_int})


def test_cffi_and_scipy_take_a_function(lib):
    import scipy.integrate

    assert cffi.FFI().cast("double(*)(double)", lib.square)(3) == 9
    assert scipy.integrate.quad(scipy.LowLevelCallable(lib.square), 0, 3)[0] == pytest.approx(9)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_read_only_memory_is_refused_only_where_it_would_be_written(load_c, level):
    lib, text = load_c(SOURCE, level), bytes(bytearray(b"abc"))
    frozen = numpy.frombuffer(text, numpy.uint8)
    for value in (text, frozen, lib.limit, ctypes.byref(lib.table)):
        for call in (
            lib.shout,
            lambda p: lib.clear(p, 1),
            lambda p: lib.format(p, 1),
            lambda p: lib.fill(p, 2),
        ):
            call(bytearray(4))
            with pytest.raises(TypeError, match="writes to it"):
                call(value)
    lib.copy(target := bytearray(4), text)
    assert (text, target, lib.pick(text, 0)) == (b"abc", b"abc\0", 97)


def test_a_constant_cannot_be_changed(lib):
    with pytest.raises(AttributeError, match="constant"):
        lib.limit.value = 4
    for row in (lib.table[1], lib.table[:][1], list(lib.table)[1]):
        with pytest.raises(TypeError, match="constant"):
            row[0] = 0
    assert (lib.limit.value, [list(row) for row in lib.table]) == (3, [[1, 2], [3, 4]])


@pytest.mark.parametrize("flag", ["-g0", "-g"])
def test_arrays_that_end_in_zeros_keep_their_elements(load_c, flag):
    lib = load_c(SOURCE, flag)
    arrays = [numpy.ctypeslib.as_array(lib[name]) for name in ("part", "many", "grid", "rows", "mixed")]
    assert [each.shape for each in arrays] == [(100,), (90,), (2, 20), (30, 20), (2, 20)]
    assert (lib.part[1], lib.many[10], lib.grid[1][0], lib.rows[1][1], lib.mixed[0][0]) == (20, 11, 2, 3, 1)


def test_an_assignment_to_a_variable_works_or_raises():
    lib = bitmill.load(text="@n = global i32 1  @row = global [2 x i32] zeroinitializer")
    with pytest.raises(AttributeError, match="valeu"):
        lib.n.valeu = 2
    with pytest.raises(AttributeError, match="assign to its elements"):
        lib.row.value = [1, 2]
    lib.n.value, lib.row[:] = 3, [4, 5]
    assert (lib.n.value, list(lib.row)) == (3, [4, 5]) and isinstance(lib.n, ctypes.c_int32)


def test_a_constant_is_a_read_only_buffer(load_c):
    lib = load_c(
        "const int grid[2][2] = {{1, 2}, {3, 4}}; const struct { int a : 3; char *p; } bits = {2};", "-g"
    )
    for part in (lib.grid, lib.grid[1]):
        with pytest.raises(ValueError, match="read-only"):
            numpy.asarray(part)[0] = 0
        with pytest.raises(TypeError, match="read-write|not writable"):
            io.BytesIO(b"x").readinto(part)
    assert numpy.asarray(lib.grid).tolist() == [[1, 2], [3, 4]] and "a=2, p=0x0" in repr(lib.bits)
    assert not memoryview((ctypes.c_int * 2)()).readonly


def test_a_prototype_that_would_keep_the_gil_is_refused():
    with pytest.raises(TypeError, match="release the GIL"):
        bitmill.load(text="define void @f() { ret void }", signatures={"f": ctypes.PYFUNCTYPE(None)})


def test_a_copy_of_a_function_is_the_function():
    function = bitmill.load(text="define i8 @f() { ret i8 7 }").f
    assert copy.copy(function) is copy.deepcopy([function])[0] is function
