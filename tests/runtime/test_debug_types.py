"""A module's debug information gives its functions and variables their C types."""

import array
import ctypes

import numpy
import pytest

import bitmill

SOURCE = r"""
#include <stdlib.h>
#include <string.h>
enum colour { RED, GREEN = 5, BLUE = -2 };
enum unnamed_by_functions { ONLY = 3 };
typedef struct point { double x, y; } point_t;
struct node { struct node *next; int value; const char *label; char tag[4]; enum colour colour; };
struct flags { unsigned a : 3; int b : 7; char c; unsigned long d : 40; union { int i; float f; }; };
struct __attribute__((packed)) tight { char c; long n; };
unsigned largest(void) { enum unnamed_by_functions e = ONLY; return e ? -1 : 0; }
enum colour next_colour(enum colour c) { return c == RED ? BLUE : c + 1; }
point_t middle(point_t a, point_t b) { return (point_t){(a.x + b.x) / 2, (a.y + b.y) / 2}; }
int total(const struct node *n) { return n ? n->value + total(n->next) : 0; }
struct flags bump(struct flags f) { f.a++; f.b--; f.c++; f.d++; f.f *= 2; return f; }
long untie(struct tight t) { return t.c + t.n; }
double sum(const double *values, long count) { double s = 0; while (count--) s += *values++; return s; }
long length(const char *text) { return strlen(text); }
const char *greeting(void) { return "hello"; }
void sort(int *values, long count, int (*compare)(const int *, const int *)) { qsort(values, count, 4, (void *)compare); }
double moved(point_t (*move)(point_t, enum colour, const char *)) { return move((point_t){1, 2}, GREEN, "abc").y; }
_Complex double twice(_Complex double z) { return z + z; }
__int128 widen(long x) { return x; }
struct node last = {0, 2, "last", "ab", BLUE}, first = {&last, 1};
const point_t origin = {3, 4};
unsigned char bytes[2] = {200};
"""


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def lib(request, load_c):
    return load_c(SOURCE, "-g", request.param)


def test_signs_and_enums(lib):
    colour = lib["enum colour"]
    assert (lib.largest(), lib.bytes[0]) == ((1 << 32) - 1, 200)
    assert lib.next_colour(colour.RED) is colour.BLUE and colour.BLUE == -2
    assert (lib.next_colour(5), lib["enum unnamed_by_functions"].ONLY) == (6, 3)
    with pytest.raises(KeyError):
        lib["struct absent"]


def test_structs_by_value(lib):
    class Own(ctypes.Structure):
        _fields_ = (("a", ctypes.c_double), ("b", ctypes.c_double))

    point = lib["struct point"]
    assert point is lib["point_t"] is lib.middle.restype
    for given in (point(1, y=2), (1, 2), {"x": 1, "y": 2}, Own(1, 2)):
        assert repr(lib.middle(given, lib.origin)) == "point(x=2.0, y=3.0)"
    for wrong in (1.0, (1, 2, 3), {"z": 1}, lib.first):
        with pytest.raises(TypeError):
            lib.middle(wrong, lib.origin)
    assert (lib.untie((1, 1 << 40)), lib.twice((1, 2)).imag) == ((1 << 40) + 1, 4)
    flags = lib.bump({"a": 6, "b": -63, "c": 1, "d": (1 << 39) + 1, "f": 1.5})
    assert (flags.a, flags.b, flags.c, flags.d, flags.f) == (7, -64, 2, (1 << 39) + 2, 3)


def test_fields_of_variables(lib):
    last = lib.first.next.contents
    assert (last.value, last.label, last.tag, last.colour) == (2, b"last", b"ab", -2)
    assert lib.total(lib["struct node"](ctypes.pointer(lib.first), 10)) == 13
    with pytest.raises(AttributeError, match="constant"):
        lib.origin.x = 1
    with pytest.raises(AttributeError, match="no field"):
        lib.first.valve = 1


def test_arrays_must_have_the_right_elements(lib):
    for right in (
        numpy.ones(2),
        array.array("d", [1, 1]),
        (ctypes.c_double * 2)(1, 1),
        numpy.ones(2).tobytes(),
    ):
        assert lib.sum(right, 2) == lib.sum(right, 2) == 2
    for wrong in (
        numpy.ones(2, "i8"),
        numpy.ones(2, ">f8"),
        array.array("f", [1]),
        (ctypes.c_int * 2)(),
        lib.first,
    ):
        with pytest.raises(TypeError, match="expected .* c_double"):
            lib.sum(wrong, 0)
    assert lib.length(numpy.array([1, 0], numpy.uint8)) == lib.length(b"a") == lib.length(lib.greeting()) - 4


def test_callables_for_function_pointers(lib):
    values = numpy.array([2, 3, 1], numpy.int32)
    lib.sort(values, 3, lambda a, b: b[0] - a[0])
    assert values.tolist() == [3, 2, 1]
    assert lib.moved(lambda point, colour, text: (0, point.y * len(colour.name) + len(text))) == 13


def test_what_has_no_counterpart_is_still_refused(lib):
    with pytest.raises(bitmill.UnsupportedError):
        lib["widen"]


def test_classes_have_their_bases_fields_and_one_with_a_destructor_is_passed_as_the_ir_says(load_c):
    source = """
        struct empty {}; struct base { int a; }; struct derived : empty, base { static int s; short b; int f(); };
        struct owner { int *p; ~owner(); };
        extern "C" int add(derived d, const derived &r) { return d.a + d.b + r.a; }
        extern "C" int peek(owner o) { return *o.p; }"""
    lib = load_c(source, "-g", language="c++")
    derived = lib["struct derived"](a=1, b=2)
    assert lib.add(derived, derived) == 4
    assert lib.peek(ctypes.byref(ctypes.pointer(ctypes.c_int(6)))) == 6


def test_line_tables_alone_say_nothing_of_types(load_c):
    assert load_c("unsigned largest(void) { return -1; }", "-gline-tables-only").largest() == -1
