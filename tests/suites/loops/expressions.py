"""Random C expressions for the body of a loop.

Each knows the range of its value. So signed arithmetic is written plainly where it cannot overflow, which is what
lets the vectoriser narrow it, and is done unsigned elsewhere.
"""

from dataclasses import dataclass
from itertools import product
from operator import add, mul, sub
from random import Random

INTEGERS = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64")
FLOATS = ("f32", "f64")
MOST_ROUNDS = 131  # `MOST` in loops.h
EXACT = 1 << 16  # a sum of that many whole numbers up to this is exact in a float, in any order

_ARITHMETIC = {"+": add, "-": sub, "*": mul}
_ORDERS = ("<", "<=", ">", ">=", "==", "!=")


def width(type: str) -> int:
    return int(type[1:])


def limits(type: str) -> tuple[int, int]:
    low = -1 << width(type) - 1 if type[0] == "i" else 0
    return low, low + (1 << width(type)) - 1


def unsigned(type: str) -> str:
    """Return the type in which arithmetic on an integer type wraps."""
    return f"u{max(width(type), 32)}"


@dataclass(frozen=True)
class Expression:
    """C text and its type. An integer is between `low` and `high`."""

    text: str
    type: str
    low: int = 0
    high: int = 0

    def __str__(self) -> str:
        return self.text

    def fits(self, type: str) -> bool:
        low, high = limits(type)
        return low <= self.low and self.high <= high


def anything(text: str, type: str) -> Expression:
    return Expression(text, type, *(() if type in FLOATS else limits(type)))


def number(value: int, type: str) -> Expression:
    return Expression(
        f"({type}){value % (1 << 64)}ul" if abs(value) >> 30 else f"({type}){value}", type, value, value
    )


def cast(x: Expression, type: str) -> Expression:
    """Convert an integer to another integer type, which wraps if it does not fit."""
    text = x.text if x.type == type else f"({type}){x}"
    return Expression(text, type, x.low, x.high) if x.fits(type) else anything(text, type)


def promoted(x: Expression, y: Expression) -> tuple[Expression, Expression]:
    """Apply C's usual arithmetic conversions."""
    type = max(x.type, y.type, "i32", key=lambda type: (width(type), type[0] == "u"))
    return cast(x, type), cast(y, type)


def arithmetic(x: Expression, sign: str, y: Expression) -> Expression:
    x, y = promoted(x, y)
    ends = [_ARITHMETIC[sign](a, b) for a, b in product((x.low, x.high), (y.low, y.high))]
    plain = Expression(f"({x} {sign} {y})", x.type, min(ends), max(ends))
    if plain.fits(x.type):
        return plain
    wrapping = unsigned(x.type)
    return cast(anything(f"({cast(x, wrapping)} {sign} {cast(y, wrapping)})", wrapping), x.type)


def shifted_right(x: Expression, count: int) -> Expression:
    x = promoted(x, x)[0]
    return Expression(f"({x} >> {count})", x.type, x.low >> count, x.high >> count)


def masked(x: Expression, mask: int) -> Expression:
    x = promoted(x, x)[0]
    return Expression(f"({x} & {mask})", x.type, 0, mask)


def extreme(x: Expression, order: str, y: Expression) -> Expression:
    """Return the minimum, for `<`, or the maximum."""
    x, y = promoted(x, y)
    pick = min if order == "<" else max
    return Expression(f"PICK({x}, {order}, {y})", x.type, pick(x.low, y.low), pick(x.high, y.high))


def absolute(x: Expression) -> Expression:
    negated = arithmetic(number(0, "i32"), "-", Expression("t", x.type, x.low, x.high))
    text = f"({{ {x.type} t = {x}; t < 0 ? {negated} : t; }})"
    result = Expression(text, negated.type, 0, max(-x.low, x.high))
    return result if result.fits(result.type) else anything(text, result.type)


def saturated(x: Expression, type: str) -> Expression:
    low, high = limits(type)
    x = promoted(x, x)[0]
    if x.high > high:
        x = extreme(x, "<", number(high, x.type))
    if x.low < low:
        x = extreme(x, ">", number(low, x.type))
    return cast(x, type)


PRELUDE = "#define PICK(x, order, y) ({ __auto_type a = (x); __auto_type b = (y); a order b ? a : b; })\n"


class Expressions:
    """Makes the expressions of one loop, which reads the arrays of `in` and counts in `i`.

    If `exact`, every float is a small whole number, so that `-ffast-math` cannot change a result.
    """

    def __init__(self, random: Random, exact: bool) -> None:
        self.random = random
        self.exact = exact
        self.types = random.choices(
            [*INTEGERS[:6] * 2, *INTEGERS, *FLOATS * 3], k=random.choice([1, 1, 2, 3])
        )
        self.stride = random.choice([1] * 7 + [2, 2, 3, 4])
        self.counter = Expression("i", random.choice(["i32", "i64"]), 0, MOST_ROUNDS)
        self.locals: list[Expression] = []
        self._serial = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def fresh(self) -> str:
        self._serial += 1
        return f"v{self._serial}"

    def integer_type(self) -> str:
        return self.random.choice([type for type in self.types if type in INTEGERS] or INTEGERS)

    def _subscript(self) -> str:
        kind = self.random.random()
        if kind < 0.04:
            return "n - 1 - i"
        if kind < 0.07:
            return f"in->u8[i] & {self.random.choice([15, 255])}"
        if self.stride > 1 and kind < 0.8:
            return f"{self.stride} * i + {self.random.randrange(self.stride)}"
        return f"i + {self.random.choice([0, 0, 1, 2, 160, 160, 320])}"

    def element(self, type: str) -> Expression:
        return anything(f"in->{type}[{self._subscript()}]", type)

    def _constant(self, type: str) -> Expression:
        low, high = limits(type)
        value = self.random.choice([1, 2, 3, 7, 10, 100, high, high // 2 + 1, self.random.randint(low, high)])
        return number(value, type)

    def _leaf(self, type: str) -> Expression:
        kind = self.random.random()
        if kind < 0.06:
            return cast(self.counter, type)
        if kind < 0.14:
            return cast(anything("k", "i64"), type)
        if kind < 0.4 and self.locals:
            return self.random.choice(self.locals)
        return self.element(type)

    def test(self, depth: int = 1) -> str:
        type = self.random.choice(self.types)
        if type in FLOATS:
            x, y = self.real(type, depth - 1), self.real(type, 0)
        else:
            x, y = promoted(self.integer(depth - 1, type), self._second(0, type))
        test = f"{x} {self.random.choice(_ORDERS[:4] if self.chance(0.8) else _ORDERS)} {y}"
        if self.chance(0.1) and type in INTEGERS:
            test = masked(x, 1 << self.random.randrange(7)).text
        return (
            f"({test} {self.random.choice(['&&', '||'])} {self.test(0)})"
            if self.chance(0.15)
            else f"({test})"
        )

    def _second(self, depth: int, type: str) -> Expression:
        return self._constant(type) if self.chance(0.3) else self.integer(depth, type)

    def integer(self, depth: int, type: str = "") -> Expression:
        """Return an integer made from elements of a type, mostly. It may itself be of a wider one."""
        type = type if type and self.chance(0.85) else self.integer_type()
        if depth <= 0:
            return self._leaf(type)
        x, y = self.integer(depth - 1, type), self._second(self.random.randrange(depth), type)
        forms = [self._sum, self._sum, self._logic, self._shift, self._quotient, self._choice, self._extreme]
        forms += [
            self._average,
            self._distance,
            self._saturating,
            self._high_product,
            self._bits,
            self._rounded,
        ]
        result = self.random.choice(forms)(x, y, type)
        return cast(result, type) if self.chance(0.25) else result

    def _sum(self, x: Expression, y: Expression, type: str) -> Expression:
        return arithmetic(self.widened(x) if self.chance(0.2) else x, self.random.choice("+-*"), y)

    def widened(self, x: Expression) -> Expression:
        """Convert a 32-bit integer to 64 bits, unless it is small."""
        return x if x.fits("i16") or x.fits("u16") else cast(x, f"{x.type[0]}64")

    def _logic(self, x: Expression, y: Expression, type: str) -> Expression:
        x, y = promoted(x, y)
        return anything(f"({x} {self.random.choice(['&', '|', '^', '& ~'])} {y})", x.type)

    def _shift(self, x: Expression, y: Expression, type: str) -> Expression:
        bits = width(type)
        constant = self.random.randrange(1, min(bits, max(width(x.type), 32)))
        if self.chance(0.35):
            return shifted_right(x, constant)
        count = constant if self.chance(0.5) else masked(y, bits - 1)
        if self.chance(0.3):
            return anything(f"__builtin_rotateleft{bits}({x}, {count})", f"u{bits}")
        if self.chance(0.5):
            return anything(f"(({unsigned(type)}){x} << {count})", unsigned(type))
        return anything(f"({type})({cast(x, type)} >> {count})", type)

    def _quotient(self, x: Expression, y: Expression, type: str) -> Expression:
        if self.chance(0.8):
            y = number(self.random.choice([2, 3, 5, 7, 8, 10, 16, 100, 255, 1000, 65535]), "i32")
        else:
            y = arithmetic(masked(y, 63), "+", number(1, "i32"))
        x, y = promoted(x, y)
        return Expression(f"({x} {self.random.choice('/%')} {y})", x.type, min(x.low, 0), max(x.high, 0))

    def _choice(self, x: Expression, y: Expression, type: str) -> Expression:
        x, y = promoted(x, y)
        if self.chance(0.2):
            return arithmetic(x, self.random.choice("+-*"), Expression(f"!{self.test()}", "i32", 0, 1))
        return Expression(f"({self.test()} ? {x} : {y})", x.type, min(x.low, y.low), max(x.high, y.high))

    def _extreme(self, x: Expression, y: Expression, type: str) -> Expression:
        return extreme(x, self.random.choice("<>"), y)

    def _average(self, x: Expression, y: Expression, type: str) -> Expression:
        total = arithmetic(self.widened(x), "+", y)
        return shifted_right(arithmetic(total, "+", number(1, "i32")) if self.chance(0.6) else total, 1)

    def _distance(self, x: Expression, y: Expression, type: str) -> Expression:
        return absolute(arithmetic(x, "-", y) if self.chance(0.7) else x)

    def _saturating(self, x: Expression, y: Expression, type: str) -> Expression:
        x = x if width(x.type) < 32 else cast(x, "i64")
        narrow = type if self.chance(0.7) else self.random.choice(INTEGERS[:4])
        return saturated(arithmetic(x, self.random.choice("+-+-*"), y), narrow)

    def _high_product(self, x: Expression, y: Expression, type: str) -> Expression:
        bits = min(width(type), 32)
        wide = f"{type[0]}{max(2 * bits, 32)}"
        result = arithmetic(cast(x, wide), "*", y)
        if self.chance(0.3):  # a rounded fixed-point product
            return shifted_right(arithmetic(result, "+", number(1 << bits - 2, "i32")), bits - 1)
        return shifted_right(result, bits)

    def _bits(self, x: Expression, y: Expression, type: str) -> Expression:
        bits, suffix = width(type), "l" if width(type) == 64 else ""
        name = self.random.choice(["popcount", "clz", "ctz", "bitreverse", "bswap"])
        if name in ("bitreverse", "bswap"):
            return anything(f"__builtin_{name if bits > 8 else 'bitreverse'}{bits}({x})", f"u{bits}")
        return Expression(
            f"__builtin_{name}{suffix}((u{bits}){x} | {int(name != 'popcount') << 5})", "i32", 0, 64
        )

    def _rounded(self, x: Expression, y: Expression, type: str) -> Expression:
        """Convert a float to an integer, or to zero if it is out of range."""
        if not (reals := [real for real in self.types if real in FLOATS]):
            return self._sum(x, y, type)
        real = self.random.choice(reals)
        low, high = limits(type)
        text = f"({{ {real} r = {self.real(real, 1)}; ({type})(r > ({real}){low}. && r < ({real}){high}. ? r : 0); }})"
        return anything(text, type)

    def whole(self, type: str, depth: int) -> Expression:
        """Return a float that is a whole number of at most `EXACT`, however it is computed."""
        if depth <= 0:
            x = self.integer(self.random.randrange(2))
            x = cast(x, self.random.choice(["i8", "u8"])) if self.chance(0.6) else masked(x, 127)
            return Expression(f"({type}){x}", type, -255, 255)
        x, y = self.whole(type, depth - 1), self.whole(type, self.random.randrange(depth))
        suffix = "f" if type == "f32" else ""
        text, most = self.random.choice(
            [
                (f"({x} {self.random.choice('+-')} {y})", x.high + y.high),
                (f"({x} * {y})", x.high * y.high),
                (f"__builtin_f{self.random.choice(['min', 'max'])}{suffix}({x}, {y})", max(x.high, y.high)),
                (f"PICK({x}, {self.random.choice('<>')}, {y})", max(x.high, y.high)),
                (f"__builtin_fabs{suffix}({x} - {y})", x.high + y.high),
            ]
        )
        return Expression(text, type, -most, most) if most <= EXACT else x

    def real(self, type: str, depth: int) -> Expression:
        """Return a float. Only the bits of a NaN and the sign of a zero depend on the target."""
        if self.exact:
            return self.whole(type, depth)
        if depth <= 0:
            other = self.random.choice(self.types) if self.chance(0.4) else type
            return anything(
                f"({type}){self.element(other) if other in FLOATS else self.integer(1, other)}", type
            )
        x, suffix = self.real(type, depth - 1), "f" if type == "f32" else ""
        constant = f"({type}){self.random.choice([0.5, 3, -1.25, 255, 0.1])}"
        y = constant if self.chance(0.25) else self.real(type, self.random.randrange(depth))
        function = self.random.choice(["fabs", "sqrt", "floor", "ceil", "trunc", "round", "rint"])
        forms = [f"({x} {sign} {y})" for sign in "+-**"] + [
            f"({x} / {self.element(type)})",
            f"__builtin_{function}{suffix}({x})",
            f"__builtin_fma{suffix}({x}, {y}, {self.element(type)})",
            f"__builtin_f{self.random.choice(['min', 'max'])}{suffix}({x}, {y})",
            f"__builtin_copysign{suffix}({x}, {self.element(type)})",
            f"PICK({x}, {self.random.choice('<>')}, {y})",
            f"({self.test(0)} ? {x} : -{y})",
        ]
        return anything(self.random.choice(forms), type)

    def of(self, type: str, depth: int) -> Expression:
        """Return a value for an element of any type."""
        if type in FLOATS:
            return self.real(type, depth)
        value = self.integer(depth, type if self.chance(0.7) else "")
        return saturated(value, type) if self.chance(0.15) else cast(value, type)
