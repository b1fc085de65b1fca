"""A chain while it is being written: its text, the values in scope, and where operands come from.

A chain is called as `i64 (ptr %in, ptr %p, ptr %q, ptr %out, a, b, x, y, v)`. `%in` has a region of edge values
for each kind of lane. `%p` is `@area`, and `%q` is often the same. Results go to `%out`.

No value is poison or differs between targets, with one exception: the sign and payload of a NaN that arithmetic
made. Such a value is not `settled`, and its NaNs are replaced before anything can see their bits.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

from tests.suites.operations.values import Shape

I1, I8, I16, I32, I64, I128 = (Shape(f"i{bits}") for bits in (1, 8, 16, 32, 64, 128))
FLOAT, DOUBLE, POINTER = Shape("float"), Shape("double"), Shape("ptr")

REGIONS = ("i8", "i16", "i32", "i64", "half", "float", "double", "fp128")
REGION_BYTES = 256
MOST_BITS = 1024  # in one value
OUT_HEADER_BYTES = 16

_USUAL_INTEGERS = ("i8", "i16", "i32", "i64")
_ODD_WIDTHS = (1, 1, 2, 7, 13, 24, 33, 48, 63, 65, 96, 128, 128, 128, 129, 192)
_ODD_LANES = ("i1", "i1", "i7", "i24", "i128", "half")
_LANE_COUNTS = (1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8, 8, 8, 12, 16, 16, 32)


@dataclass(eq=False)
class Value:
    """A constant or an instruction's result. It prints as an operand, with its type."""

    name: str
    shape: Shape
    settled: bool = True
    used: bool = False

    def __str__(self) -> str:
        return f"{self.shape} {self.name}"


def total_bits(shape: Shape) -> int:
    return shape.bits * shape.count


def integers(shape: Shape) -> Shape:
    """Return the shape with integer lanes of the same width."""
    return shape.of(f"i{shape.bits}")


def splat(shape: Shape, lane: int) -> Value:
    """Return the constant with the same bits in every lane."""
    return Value(shape.literal([lane % (1 << shape.bits)] * shape.count), shape)


def power_of_two(shape: Shape, exponent: int) -> Value:
    """Return a float constant, which is infinite if the type cannot hold it."""
    step = shape.infinity & -shape.infinity  # the lowest bit of the exponent
    bias = shape.infinity // step // 2
    return splat(shape, min((bias + exponent) * step, shape.infinity))


class Function:
    """The function being written."""

    def __init__(self, name: str, random: Random, attributes: str) -> None:
        self.name = name
        self.random = random
        self.attributes = attributes
        self.callees: list[str] = []
        self.block = "%entry"
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._serial = 0
        self._out_bytes = OUT_HEADER_BYTES
        self._has_local = False
        lane = Shape(random.choice(_USUAL_INTEGERS))
        shapes = [*random.choices([I64, I32, I16, I8], [8, 4, 1, 1], k=2), DOUBLE, FLOAT]
        shapes.append(Shape(lane.scalar, 128 // lane.bits))
        self._parameters = [
            Value(f"%{n}", shape, used=True) for n, shape in zip("abxyv", shapes, strict=True)
        ]
        self.known = [*self._parameters]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    # Text

    def fresh(self, stem: str = "v") -> str:
        self._serial += 1
        return f"%{stem}{self._serial}"

    def do(self, text: str) -> int:
        """Add a line, and return its position."""
        self._lines.append(text)
        return len(self._lines) - 1

    def rewrite(self, position: int, text: str) -> None:
        self._lines[position] = text

    def start(self, block: str) -> None:
        self.do(f"{block[1:]}:")
        self.block = block

    def raw(self, text: str) -> str:
        """Add an instruction whose result is an aggregate, and return its name."""
        name = self.fresh()
        self.do(f"{name} = {text}")
        return name

    def emit(self, shape: Shape, text: str, settled: bool = True) -> Value:
        return Value(self.raw(text), shape, settled or not shape.is_float)

    def binary(self, code: str, left: Value, right: Value | int) -> Value:
        right = splat(left.shape, right) if isinstance(right, int) else right
        return self.emit(left.shape, f"{code} {left}, {right.name}", False)

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        right = splat(left.shape, right) if isinstance(right, int) else right
        code = "fcmp" if left.shape.is_float else "icmp"
        return self.emit(left.shape.of("i1"), f"{code} {predicate} {left}, {right.name}")

    def select(self, test: Value, chosen: Value, other: Value) -> Value:
        return self.emit(chosen.shape, f"select {test}, {chosen}, {other}", chosen.settled and other.settled)

    def cast(self, code: str, value: Value, shape: Shape) -> Value:
        return self.emit(shape, f"{code} {value} to {shape}", code not in ("fpext", "fptrunc"))

    def intrinsic(self, name: str, shape: Shape, *operands: Value | str, flags: str = "") -> Value:
        return self.emit(shape, f"call {flags} {shape} @llvm.{name}({', '.join(map(str, operands))})", False)

    def shuffle(self, first: Value, second: Value | None, picks: list[int | None]) -> Value:
        second = second or Value("poison", first.shape)
        mask = ", ".join(f"i32 {'poison' if pick is None else pick}" for pick in picks)
        text = f"shufflevector {first}, {second}, <{len(picks)} x i32> <{mask}>"
        return self.emit(Shape(first.shape.scalar, len(picks)), text, first.settled and second.settled)

    def extract(self, vector: Value, lane: Value | int) -> Value:
        index = f"i32 {lane}" if isinstance(lane, int) else lane
        return self.emit(Shape(vector.shape.scalar), f"extractelement {vector}, {index}", vector.settled)

    def insert(self, vector: Value, scalar: Value, lane: Value | int) -> Value:
        text = f"insertelement {vector}, {scalar}, {f'i32 {lane}' if isinstance(lane, int) else lane}"
        return self.emit(vector.shape, text, vector.settled and scalar.settled)

    def broadcast(self, scalar: Value, lanes: int) -> Value:
        first = self.insert(Value("poison", Shape(scalar.shape.scalar, lanes)), scalar, 0)
        return self.shuffle(first, None, [0] * lanes)

    def alloca(self, type: Shape | str, alignment: int = 16) -> str:
        name = self.fresh("slot")
        self._entry.append(f"{name} = alloca {type}, align {alignment}")
        return name

    def offset(self, pointer: str, offset: int) -> str:
        return self.raw(f"getelementptr inbounds i8, ptr {pointer}, i64 {offset}") if offset else pointer

    def local(self) -> str:
        """Return memory in the frame, which starts as a copy of inputs and is observed at the end."""
        if not self._has_local:
            self._has_local = True
            self._entry.append(
                f"%local = alloca [{REGION_BYTES} x i8], align {self.random.choice([16, 16, 64])}"
            )
            self._entry.append(f"call void @llvm.memcpy(ptr %local, ptr %in, i64 {REGION_BYTES}, i1 false)")
        return "%local"

    # Types

    def any_lane(self, vector: bool) -> str:
        kind = self.random.random()
        if kind < 0.6:
            return self.random.choice(_USUAL_INTEGERS if vector else (*_USUAL_INTEGERS, "i32", "i64", "i64"))
        if kind < 0.82:
            return self.random.choice(("float", "double") * 8 + (("half",) if vector else ("half", "fp128")))
        if vector:
            return self.random.choice(_ODD_LANES if kind < 0.9 else _USUAL_INTEGERS)
        return f"i{self.random.choice(_ODD_WIDTHS)}"

    def any_shape(self) -> Shape:
        if self.chance(0.45):
            return Shape(self.any_lane(False))
        lane = Shape(self.any_lane(True))
        if lane.bits in (8, 16, 32, 64) and self.chance(0.55):
            return Shape(lane.scalar, 128 // lane.bits)
        return Shape(lane.scalar, self.random.choice([n for n in _LANE_COUNTS if n * lane.bits <= 512]))

    # Values

    def keep(self, value: Value) -> Value:
        """Offer a value to later steps."""
        self.known.append(value)
        return value

    def use(self, value: Value) -> Value:
        value.used = True
        return value

    def subject(self) -> Value:
        """Return the value that the next step works on: usually the last one."""
        kind = self.random.random()
        if kind < 0.1 or (kind < 0.6 and self.known[-1] in self._parameters):
            return self.use(self.keep(self.input(self.any_shape())))
        return self.use(self.known[-1] if kind < 0.75 and self._serial else self.random.choice(self.known))

    def partner(self, value: Value) -> Value:
        """Return a second operand, which may be the first again."""
        return value if self.chance(0.15) else self.operand(value.shape)

    def operand(self, shape: Shape) -> Value:
        return self.constant(shape) if self.chance(0.25) else self.variable(shape)

    def variable(self, shape: Shape) -> Value:
        alike = [value for value in self.known if value.shape == shape]
        if alike and self.chance(0.6):
            return self.use(self.random.choice(alike))
        if self.chance(0.35):
            return self.convert(self.use(self.random.choice(self.known)), shape)
        value = self.input(shape)
        return self.use(self.keep(value)) if self.chance(0.3) else value

    def constant(self, shape: Shape) -> Value:
        if self.chance(0.6):
            return splat(shape, shape.edge(self.random))
        return Value(shape.literal([shape.edge(self.random) for _ in range(shape.count)]), shape)

    def input(self, shape: Shape) -> Value:
        """Load edge values."""
        region = REGIONS.index(shape.scalar if shape.scalar in REGIONS else "i64" if shape.bits > 8 else "i8")
        offset = 16 * self.random.randrange(8)
        alignment = self.random.choice([1, 16])
        return self.load(shape, self.offset("%in", region * REGION_BYTES + offset), alignment)

    def load(self, shape: Shape, pointer: str, alignment: int, volatile: str = "") -> Value:
        stored = shape.stored if total_bits(shape) % 8 else shape
        value = self.emit(stored, f"load {volatile} {stored}, ptr {pointer}, align {alignment}")
        return self.resize(value, shape)

    def store(self, value: Value, pointer: str, alignment: int, volatile: str = "") -> None:
        """Store a value, extended if it would leave unspecified bits in its last byte."""
        value = self.settle(value)
        if total_bits(value.shape) % 8:
            value = self.resize(value, value.shape.stored)
        self.do(f"store {volatile} {value}, ptr {pointer}, align {alignment}")

    def index(self, count: int, lanes: int = 0) -> Value:
        """Return a variable number below `count`, or a vector of them."""
        value = self.variable(Shape(self.random.choice(["i64", "i32", "i32", "i8"]), lanes))
        return (
            self.binary("urem", value, count) if count & count - 1 else self.binary("and", value, count - 1)
        )

    def test(self) -> Value:
        """Return a condition that goes both ways."""
        flags = [value for value in self.known[-4:] if value.shape == I1]
        if flags and self.chance(0.7):
            return self.use(self.random.choice(flags))
        value = self.variable(self.random.choice([I64, I32, I8, DOUBLE]))
        orders = ["olt", "uge", "ogt", "ule"] if value.shape.is_float else ["slt", "ult", "sge", "ugt"]
        return self.compare(self.random.choice(orders), value, self.input(value.shape))

    # Conversions

    def without_nans(self, value: Value) -> Value:
        numbers = self.select(self.compare("uno", value, value), power_of_two(value.shape, 1), value)
        numbers.settled = True
        return numbers

    def settle(self, value: Value) -> Value:
        return value if value.settled else self.without_nans(value)

    def resize(self, value: Value, shape: Shape) -> Value:
        """Truncate or extend integer lanes."""
        if value.shape == shape:
            return value
        code = "trunc" if shape.bits < value.shape.bits else self.random.choice(["zext", "sext"])
        return self.cast(code, value, shape)

    def convert(self, value: Value, shape: Shape) -> Value:
        """Return a value of any type that depends on `value`."""
        if value.shape == shape:
            return value
        if total_bits(value.shape) == total_bits(shape) and self.chance(0.6):
            return self.cast("bitcast", self.settle(value), shape)
        if value.shape.count > shape.count:
            return self._convert_lanes(self._recount(value, shape.lanes), shape)
        return self._recount(self._convert_lanes(value, value.shape.of(shape.scalar)), shape.lanes)

    def _recount(self, value: Value, lanes: int) -> Value:
        count = value.shape.lanes
        if count == lanes:
            return value
        if not count:
            return self.broadcast(value, lanes)
        start = self.random.choice([0, count // 2, self.random.randrange(count)])
        if not lanes:
            return self.extract(value, start)
        return self.shuffle(value, None, [(start + lane) % count for lane in range(lanes)])

    def _convert_lanes(self, value: Value, shape: Shape) -> Value:
        source = value.shape
        if source == shape:
            return value
        if source.is_float and shape.is_float:
            return self.cast("fpext" if source.bits < shape.bits else "fptrunc", value, shape)
        if source.is_float:
            return self.resize(self._to_integer(value, shape.of(f"i{min(max(shape.bits, 2), 128)}")), shape)
        if shape.is_float:  # LLVM converts integers of more than 128 bits wrongly, on both targets
            value = self.resize(value, source.of(f"i{min(source.bits, 128)}"))
            return self.cast(self.random.choice(["sitofp", "uitofp"]), value, shape)
        return self.resize(value, shape)

    def _to_integer(self, value: Value, shape: Shape) -> Value:
        code = self.random.choice(["fptosi", "fptoui"])
        if self.chance(0.25):
            return self.intrinsic(f"{code}.sat", shape, value)
        magnitude = self.intrinsic("fabs", value.shape, value)
        fits = self.compare("olt", magnitude, power_of_two(value.shape, shape.bits - (code == "fptosi")))
        safe = self.select(fits, value if code == "fptosi" else magnitude, splat(value.shape, 0))
        return self.cast(code, safe, shape)

    # Results

    def _out(self, size: int) -> str:
        pointer = self.offset("%out", self._out_bytes)
        self._out_bytes += -size // 16 * -16
        return pointer

    def observe(self, value: Value) -> None:
        self.store(value, self._out(total_bits(value.shape.stored) // 8), self.random.choice([1, 16]))

    @contextmanager
    def scope(self) -> Iterator[None]:
        """On leaving, observe the values that nothing has used and a few others, and forget them all."""
        first = len(self.known)
        yield
        for value in self.known[first:]:
            if not value.used or self.chance(0.15):
                self.observe(value)
        del self.known[first:]

    def finish(self, result: Value) -> str:
        """Return the text of the function, and of those that only it calls."""
        if self._has_local:
            out = self._out(REGION_BYTES)
            self.do(f"call void @llvm.memcpy(ptr {out}, ptr %local, i64 {REGION_BYTES}, i1 false)")
        parameters = ", ".join(["ptr %in", "ptr %p", "ptr %q", "ptr %out", *map(str, self._parameters)])
        head = [f"define i64 @{self.name}({parameters}) {self.attributes} {{", "entry:", *self._entry]
        body = [f"store i64 {self._out_bytes}, ptr %out", *self._lines, f"ret {result}", "}"]
        return "\n".join([*head, *body, *self.callees])
