"""The steps that move lanes: into a vector, out of one, about within it, and into a reduction."""

from tests.suites.chains.arithmetic import positive_zeros, quieted
from tests.suites.chains.function import I64, MOST_BITS, Function, Value, splat, total_bits
from tests.suites.operations.catalogue import shuffle_masks
from tests.suites.operations.values import Shape

_MOST_LANES = 64


def _position(f: Function, vector: Value) -> Value | int:
    lanes = vector.shape.lanes
    return f.index(lanes) if f.chance(0.12) else f.random.choice([0, lanes - 1, f.random.randrange(lanes)])


def _can_double(shape: Shape) -> bool:
    return 2 * total_bits(shape) <= MOST_BITS and 2 * shape.lanes <= _MOST_LANES


def extract(f: Function, x: Value) -> Value:
    return f.extract(x, _position(f, x))


def replace(f: Function, x: Value) -> Value:
    """Replace a few lanes, sometimes with lanes of the same vector."""
    edited = x
    for _ in range(f.random.choice([1, 1, 1, 2, 3])):
        lane = (
            extract(f, f.random.choice([x, edited])) if f.chance(0.25) else f.operand(Shape(x.shape.scalar))
        )
        edited = f.insert(edited, lane, _position(f, x))
    return edited


def build(f: Function, x: Value) -> Value:
    """Put a scalar into a vector: in every lane, in one, or beside others, some of which are written twice."""
    if x.shape.bits > 64:
        return f.convert(x, f.any_shape())
    natural = min(128 // x.shape.bits, 16)
    shape = Shape(x.shape.scalar, f.random.choice([natural, natural, 2, 3, 4, 8]))
    kind = f.random.random()
    if kind < 0.25:
        return f.broadcast(x, shape.lanes)
    if kind < 0.5:
        vector = splat(shape, 0) if f.chance(0.3) else f.operand(shape)
        return f.insert(vector, x, _position(f, vector))
    order = list(range(shape.lanes))
    if f.chance(0.4):
        f.random.shuffle(order)
    scalars = [x, *(f.operand(x.shape) for _ in range(3))]
    vector = Value(f.random.choice(["poison", "undef"]), shape)
    for lane in order + f.random.choices(order, k=f.random.choice([0, 0, 1, 2])):
        vector = f.insert(vector, f.random.choice(scalars), lane)
    return f.insert(vector, x, f.random.choice(order)) if f.chance(0.3) else vector


def shuffle(f: Function, x: Value) -> Value:
    lanes = x.shape.lanes
    picks = f.random.choice(list(shuffle_masks(lanes, f.random)))[: None if _can_double(x.shape) else lanes]
    if max(picks) < lanes:
        return f.shuffle(x, None, [*picks])
    y = splat(x.shape, 0) if f.chance(0.15) else f.partner(x)
    return f.shuffle(*f.random.sample([x, y], 2), [*picks])


def shuffle_in_two(f: Function, x: Value) -> Value:
    """Shuffle with some lanes left poison, and fill those from another vector."""
    lanes = x.shape.lanes
    picks = [f.random.choice([None, lane, f.random.randrange(lanes)]) for lane in range(lanes)]
    partial = f.shuffle(x, None, picks)
    if f.chance(0.5):
        partial = f.binary("fadd" if x.shape.is_float else f.random.choice(["add", "mul"]), partial, x)
    filled = [lane + lanes * (pick is None) for lane, pick in enumerate(picks)]
    return f.shuffle(partial, f.operand(x.shape), [*filled])


def rearrange(f: Function, x: Value) -> Value:
    shape = x.shape
    half = Shape(shape.scalar, shape.lanes // 2)
    match f.random.randrange(5):
        case 0 if _can_double(shape):
            return f.intrinsic("vector.interleave2", Shape(shape.scalar, 2 * shape.lanes), x, f.partner(x))
        case 1 if shape.lanes % 2 == 0:
            both = f.raw(f"call {{{half}, {half}}} @llvm.vector.deinterleave2({x})")
            return f.emit(half, f"extractvalue {{{half}, {half}}} {both}, {f.random.randrange(2)}", False)
        case 2 if half.lanes:
            return f.intrinsic("vector.extract", half, x, f"i64 {f.random.choice([0, half.lanes])}")
        case 3 if half.lanes:
            return f.intrinsic(
                "vector.insert", shape, x, f.operand(half), f"i64 {f.random.choice([0, half.lanes])}"
            )
    return f.intrinsic("vector.reverse", shape, x)


def reduce(f: Function, x: Value) -> Value:
    scalar = Shape(x.shape.scalar)
    if not scalar.is_float:
        name = f.random.choice(["add", "add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"])
        return f.intrinsic(f"vector.reduce.{name}", scalar, x)
    name = f.random.choice(["fadd", "fmul", "fminimum", "fmaximum", "fmin", "fmax"])
    if name in ("fadd", "fmul"):
        return f.intrinsic(f"vector.reduce.{name}", scalar, f.operand(scalar), x)
    if name in ("fmin", "fmax"):
        return positive_zeros(f, f.intrinsic(f"vector.reduce.{name}", scalar, quieted(f, x)))
    return f.intrinsic(f"vector.reduce.{name}", scalar, x)


def search(f: Function, x: Value) -> Value:
    """Use the intrinsics with which vectorised loops end early. On `extract.last.active`, `llc` may never end."""
    mask = x.shape.of("i1")
    if f.chance(0.5):
        active = f.operand(mask)
    else:
        active = f.intrinsic("get.active.lane.mask", mask, *(f.resize(f.index(8), I64) for _ in range(2)))
    f.keep(f.intrinsic("experimental.cttz.elts", I64, active, "i1 false"))
    return f.select(active, x, f.operand(x.shape))


# With their weights.
ON_VECTORS = {search: 1, extract: 7, replace: 10, shuffle: 12, shuffle_in_two: 2, rearrange: 2, reduce: 4}
ON_SCALARS = {build: 6}
