"""The steps that work on each lane alone. A step takes the function and a value, and returns a new value."""

from tests.suites.chains.function import I8, I32, MOST_BITS, Function, Value, power_of_two, splat, total_bits
from tests.suites.operations.catalogue import FLOAT_ORDERS, ORDERS
from tests.suites.operations.values import Shape


def basic(f: Function, x: Value) -> Value:
    code = f.random.choice(["add", "add", "sub", "sub", "mul", "and", "or", "xor"])
    y = f.partner(x)
    if f.chance(0.15):
        y = f.binary("xor", y, -1) if f.chance(0.6) else f.binary("sub", splat(x.shape, 0), y)
    return f.binary(code, *((x, y) if f.chance(0.6) else (y, x)))


def divide(f: Function, x: Value) -> Value:
    shape = x.shape
    if shape.bits < 3 or (shape.bits > 128 and shape.lanes):
        return basic(f, x)
    sign = f.random.choice("su")
    if f.chance(0.5):
        lanes = [shape.edge(f.random) for _ in range(shape.count if f.chance(0.2) else 1)] * shape.count
        safe = [lane if 0 < lane < (1 << shape.bits) - 1 else 3 for lane in lanes[: shape.count]]
        y = Value(shape.literal(safe), shape)
    else:
        y = f.partner(x)
        y = f.select(f.compare("ult", f.binary("add", y, 1), 2), splat(shape, 3), y)  # neither 0 nor -1
    first, second = f.random.sample(["div", "rem"], 2)
    if f.chance(0.25):
        f.keep(f.binary(sign + first, x, y))
    return f.binary(sign + second, x, y)


def _amount(f: Function, x: Value) -> Value:
    """Return a shift count that is below the width."""
    shape, kind = x.shape, f.random.random()
    if kind < 0.45:
        return splat(shape, f.random.choice([1, shape.bits // 2, f.random.randrange(999), -1]) % shape.bits)
    if kind < 0.55:
        return Value(shape.literal([f.random.randrange(shape.bits) for _ in range(shape.count)]), shape)
    alike = shape.lanes and kind < 0.75
    y = f.variable(Shape(shape.scalar)) if alike else f.partner(x)
    y = f.binary("urem", y, shape.bits) if shape.bits & shape.bits - 1 else f.binary("and", y, shape.bits - 1)
    return f.broadcast(y, shape.lanes) if alike else y


def shift(f: Function, x: Value) -> Value:
    amount = _amount(f, x)
    if f.chance(0.05):
        return f.intrinsic(f.random.choice(["sshl.sat", "ushl.sat"]), x.shape, x, amount)
    if f.chance(0.15):  # a single bit, or a mask of the low ones
        bits = f.binary("shl", splat(x.shape, f.random.choice([1, -1])), amount)
        bits = f.binary("xor", bits, -1) if f.chance(0.5) else bits
        return f.binary(f.random.choice(["and", "and", "or", "xor"]), x, bits)
    return f.binary(f.random.choice(["shl", "lshr", "ashr"]), x, amount)


def funnel_shift(f: Function, x: Value) -> Value:
    y = x if f.chance(0.5) else f.operand(x.shape)
    amount = f.partner(x) if x.shape.bits <= 128 else f.constant(x.shape)  # or else `llc` crashes
    return f.intrinsic(f.random.choice(["fshl", "fshr"]), x.shape, x, y, amount)


def bounded(f: Function, x: Value) -> Value:
    name = f.random.choice("su") + f.random.choice(["min", "max", "add.sat", "sub.sat"])
    return f.intrinsic(name, x.shape, x, f.partner(x))


def saturating_product(f: Function, x: Value) -> Value:
    if not 1 < x.shape.bits <= 64:
        return bounded(f, x)
    return f.intrinsic(f"{f.random.choice('su')}mul.fix.sat", x.shape, x, f.partner(x), "i32 0")


def bit_test(f: Function, x: Value) -> Value:
    shape = x.shape
    match f.random.randrange(4):
        case 0:
            mask = f.binary("shl", splat(shape, 1), _amount(f, x))
        case 1:
            mask = f.partner(x)
        case _:
            mask = splat(shape, f.random.choice([1, 1, 3, 0xFF, 0x101]) << f.random.randrange(shape.bits))
    tested = f.binary("and", f.input(shape) if f.chance(0.3) else x, mask)
    test = f.compare(f.random.choice(["eq", "ne"]), tested, 0)
    return f.select(test, *f.random.sample([x, f.operand(shape)], 2)) if f.chance(0.5) else test


def count_bits(f: Function, x: Value) -> Value:
    name = f.random.choice(["abs", "abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap"])
    if name in ("ctlz", "cttz") and f.chance(0.4):
        return f.intrinsic(name, x.shape, f.binary("or", x, 1 << f.random.randrange(x.shape.bits)), "i1 true")
    if name in ("abs", "ctlz", "cttz"):
        return f.intrinsic(name, x.shape, x, "i1 false")
    return f.intrinsic("bitreverse" if name == "bswap" and x.shape.bits % 16 else name, x.shape, x)


def order(f: Function, x: Value) -> Value:
    result = x.shape.of(f.random.choice([I8, I32]).scalar)
    return f.intrinsic(f.random.choice(["scmp", "ucmp"]), result, x, f.operand(x.shape))


def overflow(f: Function, x: Value) -> Value:
    shape, mask = x.shape, x.shape.of("i1")
    name = f.random.choice("su") + f.random.choice(["add", "sub", "mul"])
    pair = f"{{{shape}, {mask}}}"
    both = f.raw(f"call {pair} @llvm.{name}.with.overflow({x}, {f.partner(x)})")
    result, flag = (f.emit(part, f"extractvalue {pair} {both}, {n}") for n, part in enumerate([shape, mask]))
    if f.chance(0.3):
        return f.select(flag, f.operand(shape), result)
    first, last = f.random.sample([result, flag], 2)
    if f.chance(0.8):
        f.keep(first)
    return last


def carry(f: Function, x: Value) -> Value:
    """Add or subtract a pair of words, as multi-word arithmetic does."""
    code, y, high = f.random.choice(["add", "sub"]), f.partner(x), f.variable(x.shape)
    high = f.binary(code, high, f.partner(high)) if f.chance(0.5) else high
    low = f.keep(f.binary(code, x, y))
    test = f.compare("ult", low if code == "add" else x, y)
    return f.binary(code, high, f.cast("zext", test, x.shape) if x.shape.bits > 1 else test)


def widened(f: Function, x: Value) -> Value:
    """Compute in wider lanes, as C's promotions do: high products, averages, distances and saturation."""
    shape = x.shape
    wide = shape.of(f"i{shape.bits * (4 if shape.bits <= 16 and f.chance(0.4) else 2)}")
    if total_bits(wide) > MOST_BITS or wide.bits > 256 or shape.bits == 1:
        return basic(f, x)
    extension = f.random.choice(["zext", "sext"])
    a = f.cast(extension, x, wide)
    if f.chance(0.25):
        b = a
    elif f.chance(0.2):
        b = splat(wide, shape.edge(f.random))
    else:
        b = f.cast(extension if f.chance(0.85) else "zext", f.variable(shape), wide)
    kind = f.random.choice(["high", "high", "average", "distance", "clamp", "accumulate"])
    right = f.random.choice(["lshr", "ashr"])
    if kind == "high":
        product = f.binary("mul", a, b)
        if f.chance(0.3):
            f.keep(f.cast("trunc", product, shape))
        result = f.binary(right, product, shape.bits - f.chance(0.1))
    elif kind == "average":
        result = f.binary(right, f.binary("add", f.binary("add", a, 1) if f.chance(0.6) else a, b), 1)
    elif kind == "distance":
        result = f.intrinsic("abs", wide, f.binary("sub", a, b), "i1 false")
    elif kind == "clamp":
        result = _clamp(f, f.binary(f.random.choice(["add", "sub", "mul"]), a, b), shape.bits)
    else:
        result = f.binary(f.random.choice(["add", "sub"]), f.operand(wide), f.binary("mul", a, b))
    return f.cast("trunc", result, shape) if f.chance(0.8) else result


def _clamp(f: Function, x: Value, bits: int) -> Value:
    low = f.random.choice([0, -1 << bits - 1])
    limits = [("smax", low), ("smin", low + (1 << bits) - 1)]
    for name, limit in f.random.sample(limits, 2):
        x = f.intrinsic(name, x.shape, x, splat(x.shape, limit))
    return x


def narrowed(f: Function, x: Value) -> Value:
    """Truncate, usually after making the lanes fit."""
    bits = x.shape.bits // f.random.choice([2, 2, 4, 8])
    if not bits:
        return basic(f, x)
    narrow, spare = x.shape.of(f"i{bits}"), x.shape.bits - bits
    match f.random.randrange(5):
        case 0:
            return f.cast("trunc", _clamp(f, x, bits), narrow)
        case 1:
            return f.cast("trunc nuw", f.binary("lshr", x, spare), narrow)
        case 2:
            return f.cast("trunc nsw", f.binary("ashr", x, spare), narrow)
        case 3:
            return f.cast("trunc", f.intrinsic("umin", x.shape, x, splat(x.shape, (1 << bits) - 1)), narrow)
    return f.binary("and", x, (1 << bits) - 1)


def flagged(f: Function, x: Value) -> Value:
    """Use a flag that would make poison, on operands for which it cannot."""
    shape = x.shape
    if not 8 <= shape.bits <= 128:
        return basic(f, x)
    count = f.random.choice([1, 2, 3, f.random.randrange(1, shape.bits - 1)])
    match f.random.randrange(6):
        case 0:
            low = f.binary("and", f.partner(x), (1 << count) - 1)
            return f.binary("or disjoint", f.binary("shl", x, count), low)
        case 1:
            return f.binary("or disjoint", f.binary("shl", x, count), f.random.randrange(1 << count))
        case 2:
            factor = f.random.choice([3, 6, 7, 8, 12, 24])
            sign, right = f.random.choice([("s", "ashr"), ("u", "lshr")])
            multiple = f.binary(f"mul n{sign}w", f.binary(right, x, 5), factor)
            return f.binary(f"{sign}div exact", multiple, factor)
        case 3 if shape.count * 64 <= MOST_BITS:
            return f.cast(
                "uitofp nneg", f.binary("lshr", x, count), shape.of(f.random.choice(["float", "double"]))
            )
        case 4 if shape.bits < 64 and shape.count * 64 <= MOST_BITS:
            return f.cast("zext nneg", f.binary("lshr", x, count), shape.of("i64"))
    return f.binary("add nuw nsw", f.binary("lshr", x, 2), f.binary("lshr", f.partner(x), 2))


def float_basic(f: Function, x: Value) -> Value:
    code = f.random.choice(["fadd", "fsub", "fmul", "fdiv"] * 5 + ["frem"])
    return f.binary(code, *f.random.sample([x, f.partner(x)], 2))


def float_sign(f: Function, x: Value) -> Value:
    if f.chance(0.3):
        return f.intrinsic("copysign", x.shape, x, f.settle(f.partner(x)))
    return f.intrinsic("fabs", x.shape, x) if f.chance(0.5) else f.emit(x.shape, f"fneg {x}", False)


def float_function(f: Function, x: Value) -> Value:
    name = f.random.choice(
        ["sqrt", "floor", "ceil", "trunc", "round", "roundeven", "rint", "nearbyint", "fma"]
    )
    if name != "fma":
        return f.intrinsic(name, x.shape, x)
    if x.shape.bits == 16:  # LLVM rounds twice on x86-64
        return float_basic(f, x)
    return f.intrinsic(name, x.shape, *f.random.sample([x, f.partner(x), f.partner(x)], 3))


def multiply_add(f: Function, x: Value) -> Value:
    """The product is exact, so it does not matter whether the target fuses."""
    small = x.shape.of("i8")
    operands = [f.cast("sitofp", f.binary("ashr", f.variable(small), 2), x.shape) for _ in range(2)] + [x]
    signed = [f.emit(x.shape, f"fneg {one}", False) if f.chance(0.3) else one for one in operands]
    return f.intrinsic("fmuladd", x.shape, *signed)


def quieted(f: Function, x: Value) -> Value:
    """Replace signalling NaNs, on which a minimum may give either operand."""
    quiet = splat(x.shape, x.shape.infinity | x.shape.infinity >> 1)
    return f.select(f.compare("ord", x, x), x, quiet)


def positive_zeros(f: Function, x: Value) -> Value:
    """Hide which of two zeros a minimum chose."""
    return f.binary("fadd", x, 0)


def float_extreme(f: Function, x: Value) -> Value:
    name, y = f.random.choice(["min", "max"]), f.partner(x)
    match f.random.randrange(4):
        case 0 if x.shape.scalar != "fp128":  # on which `llc` crashes
            return f.intrinsic(f"{name}imum", x.shape, x, y)
        case 1:
            return f.intrinsic(f"{name}imumnum", x.shape, quieted(f, x), quieted(f, y))
        case 2:
            return positive_zeros(f, f.intrinsic(f"{name}num", x.shape, quieted(f, x), quieted(f, y)))
    operands = f.without_nans(x), f.without_nans(y)
    return positive_zeros(f, f.intrinsic(f"{name}num", x.shape, *operands, flags="nnan"))


def classify(f: Function, x: Value) -> Value:
    nans = 0b11  # both kinds or neither, since arithmetic may or may not quieten one
    classes = f.random.randrange(1024) & ~nans | f.random.choice([0, nans])
    return f.intrinsic("is.fpclass", x.shape.of("i1"), x, f"i32 {classes}")


def _comparison(f: Function, x: Value, y: Value) -> Value:
    return f.compare(f.random.choice(FLOAT_ORDERS if x.shape.is_float else ORDERS), x, y)


def _limit(f: Function, x: Value) -> Value:
    if f.chance(0.25):
        return f.random.choice(
            [splat(x.shape, 0), (power_of_two if x.shape.is_float else splat)(x.shape, -1)]
        )
    return f.partner(x)


def compare(f: Function, x: Value) -> Value:
    test = _comparison(f, x, _limit(f, x))
    if f.chance(0.3):
        y = f.variable(x.shape.of(f.random.choice(["i8", "i32", "float", x.shape.scalar])))
        other = _comparison(f, y, _limit(f, y))
        if f.chance(0.5):
            return f.binary(f.random.choice(["and", "or", "xor"]), test, other)
        return f.select(test, *f.random.sample([other, splat(test.shape, f.random.randrange(2))], 2))
    return test


def choose(f: Function, x: Value) -> Value:
    if x.shape.scalar == "i1" and f.chance(0.8):
        chosen = f.operand(_other_lanes(f, x.shape))
        return f.select(x, chosen, f.operand(chosen.shape))
    y = _limit(f, x)
    test = f.test() if f.chance(0.2) else _comparison(f, x, y)
    if f.chance(0.2):
        f.use(f.keep(test))
    return f.select(test, *f.random.sample([x, y if f.chance(0.5) else f.operand(x.shape)], 2))


def _other_lanes(f: Function, shape: Shape) -> Shape:
    while total_bits(other := shape.of(f.any_lane(shape.lanes > 0))) > MOST_BITS:
        pass
    return other


def convert(f: Function, x: Value) -> Value:
    return f.convert(x, _other_lanes(f, x.shape))


def reinterpret(f: Function, x: Value) -> Value:
    bits = total_bits(x.shape)
    lanes = [Shape(name) for name in ("i1", "i8", "i16", "i32", "i64", "i128", "float", "double")]
    shapes = [Shape(lane.scalar, bits // lane.bits) for lane in lanes if bits % lane.bits == 0]
    shapes = [shape for shape in shapes if 1 < shape.lanes <= 32]
    shapes += [lane for lane in lanes if lane.bits == bits] + [Shape(f"i{bits}")] * (bits <= 256)
    if not shapes:
        return convert(f, x)
    return f.cast("bitcast", f.settle(x), f.random.choice(shapes))


def freeze(f: Function, x: Value) -> Value:
    return f.emit(x.shape, f"freeze {x}", x.settled)


# With their weights.
ON_INTEGERS = {
    basic: 18,
    divide: 4,
    shift: 8,
    funnel_shift: 2,
    bounded: 4,
    saturating_product: 1,
    bit_test: 4,
    count_bits: 3,
    order: 1,
    overflow: 4,
    carry: 2,
    widened: 8,
    narrowed: 3,
    flagged: 3,
}
ON_FLOATS = {
    float_basic: 20,
    float_sign: 6,
    float_function: 8,
    multiply_add: 3,
    float_extreme: 6,
    classify: 2,
}
ON_ANY = {compare: 5, choose: 7, convert: 12, reinterpret: 5, freeze: 1}
