"""Native code calls Python, and no exception is lost on the way back."""

import ctypes
import sys

import pytest

import bitmill

REPEATS = """
    #include <pthread.h>
    int step(int);
    int repeat(int count) { int total = 0; for (int i = 0; i < count; i++) total += step(i); return total; }
    static void *work(void *count) { repeat(*(int *)count); return 0; }
    void in_thread(int count) { pthread_t thread; pthread_create(&thread, 0, work, &count); pthread_join(thread, 0); }
    int plain(void) { return 5; }
"""


class Pair(ctypes.Structure):
    _fields_ = (("weight", ctypes.c_double), ("count", ctypes.c_int))


def test_a_callable_is_called_by_the_declared_signature(load_c):
    source = """
        float mix(signed char, unsigned short, _Bool, long, float, double, void *, void *);
        float run(void) { return mix(-1, 65535, 1, -1L << 40, 0.5f, 0.25, (void *)64, 0); }"""
    seen = []
    lib = load_c(source, symbols={"mix": lambda *values: seen.extend(values) or 3})
    assert lib.run() == 3.0
    assert seen[0] == -1 and seen[1] & 0xFFFF == 65535 and seen[2] is True
    assert seen[3:] == [-1 << 40, 0.5, 0.25, 64, None]


def test_a_signature_gives_a_callable_strings_and_structs(load_c):
    source = """
        struct pair { double weight; int count; }; struct pair weigh(const char *, struct pair);
        double run(void) { struct pair p = weigh("four", (struct pair){1.5, 2}); return p.weight * p.count; }"""
    lib = load_c(
        source,
        symbols={"weigh": lambda text, pair: (pair.weight + len(text), pair.count)},
        signatures={"weigh": ctypes.CFUNCTYPE(Pair, ctypes.c_char_p, Pair)},
    )
    assert lib.run() == 11


@pytest.mark.parametrize("name", ["repeat", "in_thread"])
def test_the_first_exception_is_raised_by_the_outer_call_and_tells_of_the_others(load_c, name):
    lib = load_c(REPEATS, symbols={"step": lambda i: {0: 1}[i]})
    with pytest.raises(KeyError) as caught:
        lib[name](20)
    assert caught.value.args == (1,)
    assert "KeyError(2)" in caught.value.__notes__[0] and "19 times" in caught.value.__notes__[-1]
    assert lib.repeat(1) == 1


def test_an_inner_call_does_not_take_the_outer_calls_exception(load_c):
    seen = []
    lib = load_c(REPEATS, symbols={"step": lambda i: seen.append(lib.plain() // i) or 0})
    with pytest.raises(ZeroDivisionError):
        lib.repeat(2)
    assert seen == [5]


def test_an_interrupt_goes_before_an_earlier_error(load_c):
    def step(i):
        raise (ValueError, KeyboardInterrupt)[i]

    with pytest.raises(KeyboardInterrupt) as caught:
        load_c(REPEATS, symbols={"step": step}).repeat(2)
    assert isinstance(caught.value.__context__, ValueError)


@pytest.mark.parametrize("result", [None, 1.5, 1 << 32])
def test_a_wrong_result_is_an_exception(load_c, result):
    with pytest.raises(TypeError, match="result of a callback"):
        load_c(REPEATS, symbols={"step": lambda i: result}).repeat(1)


def test_constructors_and_destructors_raise_from_load_and_close(load_c):
    source = "int step(int); __attribute__((%s)) static void run(void) { step(0); }"
    with pytest.raises(ZeroDivisionError):
        load_c(source % "constructor", symbols={"step": lambda i: 1 // i})
    lib = load_c(source % "destructor", symbols={"step": lambda i: 1 // i})
    with pytest.raises(ZeroDivisionError):
        lib.close()


def test_an_exception_that_no_call_can_raise_is_reported(load_c, monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", reports.append)
    lib = load_c(REPEATS, symbols={"step": lambda i: 1 // i})
    assert ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lib.repeat.address)(2) == 1
    assert [report.exc_type for report in reports] == [ZeroDivisionError]


def test_a_callable_argument_lives_as_long_as_the_library(load_c):
    source = """
        static int (*kept[20])(int); static int count;
        void keep(int (*function)(int)) { kept[count++] = function; }
        int call(int which) { return kept[which](1); }"""
    lib = load_c(source)
    with pytest.raises(TypeError, match="CFUNCTYPE"):
        lib.keep(abs)
    lib.keep.argtypes = [ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)]
    for number in range(20):
        lib.keep(lambda x, number=number: x + number)
    assert [lib.call(which) for which in range(20)] == list(range(1, 21))


def test_a_callable_that_would_miss_arguments_is_refused(load_c):
    with pytest.raises(TypeError, match="variadic"):
        load_c("void say(int, ...); void run(void) { say(1, 2); }", symbols={"say": print})
    with pytest.raises(bitmill.UnsupportedError, match="take cannot be a Python callable"):
        load_c(
            "struct s { long a[4]; } take(void); long run(void) { return take().a[0]; }",
            symbols={"take": print},
        )


def test_running_out_of_depth_is_not_lost():
    text = "declare i64 @back()  define i64 @there() { %r = call i64 @back()  ret i64 %r }"
    lib, limit = bitmill.load(text=text, symbols={"back": lambda: lib.there()}), sys.getrecursionlimit()
    with pytest.raises(RecursionError):
        lib.there()
    assert sys.getrecursionlimit() == limit
