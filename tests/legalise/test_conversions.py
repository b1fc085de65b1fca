"""Conversions round once. Exact arithmetic is the reference, because llc rounds some of them twice."""

import random
from fractions import Fraction

import pytest

from tests.support.build import Build
from tests.support.targets import X86_64

# The bits of precision, and of the exponent.
FORMATS = {
    "bfloat": (8, 8),
    "half": (11, 5),
    "float": (24, 8),
    "double": (53, 11),
    "x86_fp80": (64, 15),
    "fp128": (113, 15),
}
INTEGER_BITS = (16, 24, 25, 32, 48, 64, 100, 128, 129, 256)
SAMPLES = 96
CELL = 32  # bytes for each number
DRIVER = """
    #include <stdio.h>
    extern struct { void (*convert)(char *, char *); char *inputs; } table[];
    int main(void) {
      for (int row = 0; table[row].convert; row++)
        for (int first = 0; first < SAMPLES; first += LANES) {
          unsigned long results[LANES][4] = {0};
          table[row].convert(table[row].inputs + first * sizeof *results, (char *)results);
          for (int lane = 0; lane < LANES; lane++) printf("%lx%016lx\\n", results[lane][1], results[lane][0]);
        }
    }
"""


def width(name):
    return sum(FORMATS[name]) + (name == "x86_fp80") if name in FORMATS else int(name[1:])


def encode(number, name):
    """Return the bits of the float that is nearest to a fraction, ties to even."""
    precision, exponent_bits = FORMATS[name]
    bias, magnitude = (1 << exponent_bits - 1) - 1, abs(Fraction(number))
    exponent = max(magnitude.numerator.bit_length() - magnitude.denominator.bit_length(), 1 - bias)
    units = round(magnitude / Fraction(2) ** (exponent - precision + 1))
    bits = min((exponent + bias - 1 << precision - 1) + units, 2 * bias + 1 << precision - 1) if units else 0
    if name == "x86_fp80":
        field, fraction = divmod(bits, 1 << 63)
        bits = field << 64 | (field != 0) << 63 | fraction
    return bits | (number < 0) << width(name) - 1


def near_tie(choose, precision, bits):
    """Return a number of that many bits that is at, or just beside, a tie between two of some precision."""
    dropped = max(bits - precision, 1)
    tie = (choose.getrandbits(bits) | 1 << bits - 1) >> dropped << dropped | 1 << dropped - 1
    return min(tie + choose.choice((0, 1, -1)), (1 << bits) - 1)


def conversions(target):
    """Yield an instruction, its two types, and pairs of an operand's bits and its value."""
    choose = random.Random(1)
    names = [name for name in FORMATS if name != "x86_fp80" or target == X86_64]
    for result in names:
        precision, exponent_bits = FORMATS[result]
        for bits in INTEGER_BITS:
            for verb, signs, most in (("uitofp", [1], bits), ("sitofp", [1, -1], bits - 1)):
                numbers = [0, (1 << most) - 1, -(1 << most) * (most < bits), -1 * (most < bits)]
                while len(numbers) < SAMPLES:
                    length = choose.choice((most, choose.randint(1, most), min(most, 16)))
                    numbers.append(choose.choice(signs) * near_tie(choose, precision, length))
                yield verb, f"i{bits}", result, [(number % (1 << bits), number) for number in numbers]
        for source in (name for name in names if width(name) > width(result)):
            bits, highest = FORMATS[source][0], min(1 << exponent_bits - 1, 1 << FORMATS[source][1] - 1) - 1
            numbers = []
            for _ in range(SAMPLES):
                lost = choose.choice((0, 0, choose.randrange(precision))) * (
                    FORMATS[source][1] > exponent_bits
                )
                exponent = (
                    1 - highest - lost
                    if lost
                    else choose.choice((highest, choose.randint(1 - highest, highest)))
                )
                number = near_tie(choose, precision - lost, bits) * Fraction(2) ** (exponent - bits + 1)
                numbers.append(choose.choice((1, -1)) * number)
            yield "fptrunc", source, result, [(encode(number, source), number) for number in numbers]


def function(number, verb, source, result, lanes):
    """Convert a scalar, or a vector that is gathered from cells."""
    lines = [f"define void @f{number}(ptr %in, ptr %out) {{"]
    if lanes == 1:
        lines += [
            f"%a = load {source}, ptr %in",
            f"%r = {verb} {source} %a to {result}",
            f"store {result} %r, ptr %out",
        ]
        return "\n".join([*lines, "ret void", "}"])
    before, after, whole = f"<{lanes} x {source}>", f"<{lanes} x {result}>", "poison"
    for lane in range(lanes):
        lines.append(
            f"%p{lane} = getelementptr i8, ptr %in, i64 {CELL * lane}\n%a{lane} = load {source}, ptr %p{lane}"
        )
        lines.append(f"%v{lane} = insertelement {before} {whole}, {source} %a{lane}, i32 {lane}")
        whole = f"%v{lane}"
    lines.append(f"%r = {verb} {before} {whole} to {after}")
    for lane in range(lanes):
        lines.append(f"%q{lane} = getelementptr i8, ptr %out, i64 {CELL * lane}")
        lines.append(
            f"%r{lane} = extractelement {after} %r, i32 {lane}\nstore {result} %r{lane}, ptr %q{lane}, align 8"
        )
    return "\n".join([*lines, "ret void", "}"])


@pytest.mark.parametrize("lanes", [1, 4])
def test_numbers_beside_a_tie_round_to_the_nearest(build, lanes):
    rows = [row for row in conversions(build.target) if lanes == 1 or width(row[1]) <= 64]
    parts = []
    for number, (verb, source, result, operands) in enumerate(rows):
        cells = ", ".join(f"i{8 * CELL} {bits}" for bits, _ in operands)
        parts += [
            f"@in{number} = constant [{SAMPLES} x i{8 * CELL}] [{cells}]",
            function(number, verb, source, result, lanes),
        ]
    table = "".join(f"{{ptr, ptr}} {{ptr @f{number}, ptr @in{number}}}, " for number in range(len(rows)))
    parts.append(f"@table = global [{len(rows) + 1} x {{ptr, ptr}}] [{table}{{ptr, ptr}} zeroinitializer]")
    code = build.bitmill(build.bitcode("\n".join(parts), language="ll"))
    printed = iter(
        build.run(code, build.native(DRIVER, f"-DSAMPLES={SAMPLES}", f"-DLANES={lanes}")).output.split()
    )
    for verb, source, result, operands in rows:
        for bits, number in operands:
            assert int(next(printed), 16) == encode(number, result), f"{verb} {source} {bits:#x} to {result}"


def test_odd_x87_encodings_are_classified_as_llvm_does(tmp_path):
    build = Build(X86_64, tmp_path)
    source = r"""
        #include <stdio.h>
        #include <string.h>
        #define TEST(classes) printf("%d%d ", __builtin_isfpclass(x, classes), __builtin_isfpclass(x, 1023 ^ classes));
        __attribute__((noinline)) void show(long double x) {
          TEST(1) TEST(2) TEST(3) TEST(516) TEST(512) TEST(264) TEST(8) TEST(144) TEST(96) TEST(504) puts("");
        }
        int main(void) {
          unsigned short tops[] = {0, 1, 0x4000, 0x7fff, 0x8000, 0xc000, 0xffff};
          unsigned long significands[] = {0, 5, 1ul << 62, 2ul << 62, 2ul << 62 | 5, 3ul << 62};
          for (int i = 0; i < 7 * 6; i++) {
            long double x = 0;
            memcpy(&x, significands + i % 6, 8), memcpy((char *)&x + 8, tops + i / 6, 2);
            show(x);
          }
        }
    """
    assert len(build.agree(build.bitcode(source, "-O0")).splitlines()) == 7 * 6
