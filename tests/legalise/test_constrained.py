"""Constrained operations give LLVM's results and raise LLVM's exceptions, in every rounding mode."""

import pytest

from tests.support.targets import TARGETS, X86_64

FLOATS = {
    "half": "_Float16",
    "float": "float",
    "double": "double",
    "x86_fp80": "long double",
    "fp128": "QUAD",
}
INTEGERS = ("i8", "i16", "i32", "i64", "i128")
ROUNDING, EXCEPTIONS = 'metadata !"round.dynamic"', 'metadata !"fpexcept.strict"'
PREDICATES = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une"
SIGNALLING_NAN = "18"  # its position among the edge values

# Each function runs on some pairs of edge values of its operands' type. A NaN prints as one, whatever its bits.
DRIVER = """
    #include <fenv.h>
    #include <float.h>
    #include <stdio.h>
    #include <string.h>
    #ifdef __x86_64__
    #define QUAD __float128
    #else
    #define QUAD long double
    #endif
    typedef union { FLOAT real; __int128 integer; unsigned long words[2]; } Cell;
    extern struct { void (*run)(Cell *, Cell *, Cell *); char *name; long operands, from_integer; } table[];
    Cell reals[] = {{0}, {-0.0}, {1}, {-3}, {0.1L}, {-0.75}, {2.5}, {300}, {40000}, {3e9}, {0x1.8p63}, {1e30}, {1e-7},
                    {1e-42}, {DBL_MAX}, {__builtin_inf()}, {-__builtin_inf()}, {__builtin_nan("")}, {SIGNALLING}};
    Cell integers[] = {{.integer = 0}, {.integer = 1}, {.integer = -1}, {.integer = 2049}, {.integer = -70001},
                       {.integer = 0x40400001}, {.integer = 0x7fffffffffffffff}, {.words = {1, 1ul << 63}},
                       {.words = {0x8000008000000001, 12345}}};
    int main(void) {
      int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
      for (int row = 0; table[row].run; row++) {
        Cell *cells = table[row].from_integer ? integers : reals;
        int count = (table[row].from_integer ? sizeof integers : sizeof reals) / sizeof(Cell);
        for (int i = 0; i < count; i++)
          for (int j = 0; j < (table[row].operands > 1 ? count : 1); j++) {
            printf("%s %d %d:", table[row].name, i, j);
            for (int mode = 0; mode < 4; mode++) {
              Cell result = {.integer = 0};
              fesetround(modes[mode]), feclearexcept(FE_ALL_EXCEPT);
              table[row].run(cells + i, cells + j, &result);
              int raised = fetestexcept(FE_ALL_EXCEPT);
              if (raised & FE_INVALID && strstr(table[row].name, "fpto")) result.integer = 0;
              printf(" %x/%lx.%lx", raised, result.words[1], result.words[0]);
            }
            puts("");
          }
      }
    }
"""


def constrained(name, result, operands, *metadata):
    arguments = ", ".join([*operands, *metadata, EXCEPTIONS])
    return f"call {result} @llvm.experimental.constrained.{name}({arguments}) strictfp"


def operations(real, others):
    """Yield a name, the operands' type and number, the result's type, and code that computes `%r`."""
    a, b = f"{real} %a", f"{real} %b"
    for name in ("fadd", "fsub", "fmul", "fdiv", "frem", "pow"):
        yield name, real, 2, real, f"%r = {constrained(name, real, [a, b], ROUNDING)}"
    for name in ("fma", "fmuladd"):
        call = constrained(name, real, [f"{real} %n", b, b], ROUNDING)
        yield name, real, 2, real, f"%n = fneg {a}\n%r = {call}"
    for name in ("sqrt", "rint", "nearbyint", "log"):
        yield name, real, 1, real, f"%r = {constrained(name, real, [a], ROUNDING)}"
    for name in ("floor", "ceil", "trunc", "round", "roundeven"):
        yield name, real, 1, real, f"%r = {constrained(name, real, [a])}"
    for name in ("minnum", "maxnum"):
        yield name, real, 2, real, f"%r = {constrained(name, real, [a, b])}"
    yield "lrint", real, 1, "i64", f"%r = {constrained('lrint', 'i64', [a], ROUNDING)}"
    yield "lround", real, 1, "i64", f"%r = {constrained('lround', 'i64', [a])}"
    for name in ("fcmp", "fcmps"):
        for predicate in PREDICATES.split():
            call = constrained(name, "i1", [a, b], f'metadata !"{predicate}"')
            yield f"{name} {predicate}", real, 2, real, f"%c = {call}\n%r = select i1 %c, {a}, {b}"
    for integer in INTEGERS:
        for name in ("fptosi", "fptoui"):
            yield f"{name} {integer}", real, 1, integer, f"%r = {constrained(name, integer, [a])}"
        for name in ("sitofp", "uitofp"):
            yield (
                f"{name} {integer}",
                integer,
                1,
                real,
                f"%r = {constrained(name, real, [f'{integer} %a'], ROUNDING)}",
            )
    for other in others[: others.index(real)]:
        yield f"fptrunc {other}", real, 1, other, f"%r = {constrained('fptrunc', other, [a], ROUNDING)}"
    for other in others[others.index(real) + 1 :]:
        yield f"fpext {other}", real, 1, other, f"%r = {constrained('fpext', other, [a])}"


def module(build, rows, keeps_result=True):
    functions, table = [], []
    for number, (name, source, operands, result, code) in enumerate(rows):
        ending = f"store {result} %r, ptr %out" if keeps_result else ""
        if result in FLOATS and keeps_result:
            ending = (
                f"%nan = call i1 @llvm.is.fpclass({result} %r, i32 3) strictfp\nbr i1 %nan, label %odd, label %number\n"
                f"odd:\nstore i32 -1, ptr %out\nret void\nnumber:\n{ending}"
            )
        functions.append(
            f'@name{number} = constant [{len(name) + 1} x i8] c"{name}\\00"\n'
            f"define void @f{number}(ptr %x, ptr %y, ptr %out) strictfp {{\n"
            f"%a = load {source}, ptr %x\n%b = load {source}, ptr %y\n{code}\n{ending}\nret void\n}}\n"
        )
        table.append(
            f"%row {{ptr @f{number}, ptr @name{number}, i64 {operands}, i64 {int(source in INTEGERS)}}}"
        )
    listing = f"@table = global [{len(table) + 1} x %row] [{', '.join(table)}, %row zeroinitializer]"
    return build.bitcode("%row = type {ptr, ptr, i64, i64}\n" + "".join(functions) + listing, language="ll")


def printed(build, code, real):
    suffix = {"half": "f16", "float": "f", "double": "", "fp128": "f128" if build.target == X86_64 else "l"}
    signalling = f'-DSIGNALLING=__builtin_nans{suffix.get(real, "l")}("")'
    outcome = build.run(code, build.native(DRIVER, "-w", f"-DFLOAT={FLOATS[real]}", signalling))
    assert outcome.status == 0
    return dict(line.split(":") for line in outcome.stdout.splitlines())


def floats_of(target):
    return [name for name in FLOATS if name != "x86_fp80" or target == X86_64]


def comparable(target, real):
    """Leave out what llc gets wrong. It also lets a quiet NaN pass a signalling test of equality on `fp128`."""
    faults = {"frem", "lrint", "lround"} if (target, real) == (X86_64, "half") else set()
    if real == "fp128":
        faults = {f"fcmps {predicate}" for predicate in ("oeq", "one", "ord", "uno", "ueq", "une")}
    return [row for row in operations(real, floats_of(target)) if row[0] not in faults]


def flags(lines):
    return {key: [outcome.partition("/")[0] for outcome in line.split()] for key, line in lines.items()}


on_every_float = pytest.mark.parametrize(
    ("target", "real"), [(target, real) for target in TARGETS.values() for real in floats_of(target)], ids=str
)


@on_every_float
def test_results_and_exceptions_agree_with_llvm(build, real):
    rows = comparable(build.target, real)
    expected = printed(build, build.llc(module(build, rows)), real)
    assert printed(build, build.bitmill(module(build, rows)), real) == expected
    unused = printed(build, build.bitmill(module(build, rows, keeps_result=False)), real)
    assert flags(unused) == flags(expected)


@on_every_float
def test_minimum_and_maximum_find_only_a_signalling_nan_invalid(build, real):
    """llc cannot compile these for every type, so the values are those of the unconstrained forms."""
    operands = [f"{real} %a", f"{real} %b"]
    rows = [
        (name, real, 2, real, f"%r = {constrained(name, real, operands)}") for name in ("minimum", "maximum")
    ]
    plain = [(*row[:4], f"%r = call {real} @llvm.{row[0]}({', '.join(operands)})") for row in rows]
    expected = printed(build, build.bitmill(module(build, plain)), real)
    for key, line in printed(build, build.bitmill(module(build, rows)), real).items():
        raised = int(SIGNALLING_NAN in key.split()[1:])
        assert line.split() == [
            f"{raised}/{outcome.partition('/')[2]}" for outcome in expected[key].split()
        ], key


@pytest.mark.parametrize("behaviour", ["strict", "maytrap"])
def test_an_operation_raises_its_exceptions_where_it_stands(build, behaviour):
    source = r"""
        #include <fenv.h>
        #include <stdio.h>
        #define RAISED() printf("%x ", fetestexcept(FE_ALL_EXCEPT)), feclearexcept(FE_ALL_EXCEPT)
        typedef float triple __attribute__((ext_vector_type(3)));
        volatile double signalling = __builtin_nans(""), quiet = __builtin_nan(""), three = 3, sink;
        volatile int never;
        volatile triple lanes = 2;
        int main(void) {
          double x = signalling, y = quiet, z = three;
          int equal = x == z;
          RAISED();
          if (equal) puts("equal");
          RAISED();
          sink = __builtin_isless(y, z) ? y : z;
          RAISED();
          sink = y < z;
          RAISED();
          for (int i = 0; i < three; i++) if (never) sink = z / 0;
          RAISED();
          lanes = lanes / lanes;
          RAISED();
        }
    """
    assert build.agree(build.bitcode(source, f"-ffp-exception-behavior={behaviour}")) == "1 0 0 1 0 0 "


def test_an_unused_library_call_still_raises_its_exceptions(build):
    source = """
        #include <fenv.h>
        #include <math.h>
        #include <stdio.h>
        #pragma STDC FENV_ACCESS ON
        volatile double three = 3;
        int main(void) { feclearexcept(FE_ALL_EXCEPT), sqrt(three), printf("%d", !!fetestexcept(FE_INEXACT)); }
    """
    assert build.agree(build.bitcode(source, "-w", "-O0")) == "1"
