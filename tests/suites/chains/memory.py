"""The steps that use memory. All accesses crowd into a few bytes, so that they often overlap."""

from collections.abc import Iterator

from tests.suites.chains.function import I8, I16, I32, I64, POINTER, Function, Value, total_bits
from tests.suites.operations.values import Shape

_OFFSETS = (0, 0, 0, 0, 1, 2, 4, 4, 8, 8, 12, 16, 16, 24, 32)
_WORDS = ("i8", "i16", "i32", "i64")


def _base(f: Function) -> str:
    if f.chance(0.12):
        return f.local()
    if f.chance(0.06):
        return f.select(f.test(), Value("%q", POINTER), Value(f.offset("%p", 16), POINTER)).name
    return f.random.choice(["%p", "%p", "%q", "%q", "@area"])


def _address(f: Function) -> tuple[str, int]:
    """Return a pointer with room for any value, and an alignment that it has."""
    pointer, offset, scale = _base(f), f.random.choice(_OFFSETS), 16
    if f.chance(0.25):
        scale = f.random.choice([1, 2, 4, 8, 12, 16, 24])
        pointer = f.raw(f"getelementptr inbounds [{scale} x i8], ptr {pointer}, {f.index(4)}")
    steps = offset | scale | 16
    return f.offset(pointer, offset), steps & -steps


def _volatile(f: Function) -> str:
    return "volatile" if f.chance(0.05) else ""


def _overwrite(f: Function) -> None:
    """Perhaps change memory, so that a load before this may not move to a use after it."""
    kind = f.random.random()
    if kind < 0.35:
        f.store(f.operand(f.random.choice([I8, I32, I64])), *_address(f))
    elif kind < 0.45:
        f.do(f"call i64 @disturb(ptr %q, i64 {f.random.randrange(1 << 16)})")


def _combine(f: Function, x: Value, y: Value) -> Value:
    codes = ["fadd", "fsub", "fmul"] if x.shape.is_float else ["add", "sub", "and", "or", "xor", "mul"]
    return f.binary(f.random.choice(codes), *f.random.sample([x, y], 2))


def store_and_load(f: Function, x: Value) -> Value:
    f.store(x, *_address(f), _volatile(f))
    return f.load(x.shape if f.chance(0.5) else f.any_shape(), *_address(f), _volatile(f))


def load_early(f: Function, x: Value) -> Value:
    """Load a value that a later step uses, on the far side of a store."""
    loaded = f.load(x.shape, *_address(f))
    f.store(x, *_address(f))
    return loaded


def update(f: Function, x: Value) -> Value:
    address = _address(f)
    old = f.load(x.shape, *address)
    _overwrite(f)
    new = _combine(f, old, x if f.chance(0.7) else f.constant(x.shape))
    _overwrite(f)
    f.store(new, *address)
    return f.random.choice([x, x, old, new])


def store_neighbours(f: Function, x: Value) -> Value:
    """Store to adjacent places in any order, as stores that could merge or pair do."""
    size, base = total_bits(x.shape.stored) // 8, _base(f)
    if size > 16:
        return update(f, x)
    for position in f.random.choices(range(4), k=f.random.randint(2, 5)):
        value = f.constant(x.shape) if f.chance(0.6) else f.random.choice([x, f.partner(x)])
        f.store(value, f.offset(base, position * size), size & -size)
    first = f.load(x.shape, base, 16)
    _overwrite(f)
    return _combine(f, first, f.load(x.shape, f.offset(base, size), size & -size))


def piecewise(f: Function, x: Value) -> Value:
    """Store an integer piece by piece in either byte order, and load one so, as serialisers do."""
    if x.shape.lanes or x.shape.scalar not in _WORDS[1:]:
        return update(f, x)
    piece = I16 if x.shape.bits > 16 and f.chance(0.2) else I8
    most = x.shape.bits // piece.bits

    def places() -> Iterator[tuple[str, int]]:
        base, count = _base(f), f.random.choice([most, most, f.random.randint(2, most)])
        for position, rank in enumerate(range(count)[:: f.random.choice([1, -1])]):
            if f.chance(0.1):
                _overwrite(f)
            yield f.offset(base, position * piece.bits // 8), rank * piece.bits

    for pointer, shift in places():
        f.store(f.resize(f.binary("lshr", x, shift) if shift else x, piece), pointer, 1)
    whole = None
    for pointer, shift in places():
        part = f.cast("zext", f.load(piece, pointer, 1), x.shape)
        part = f.binary("shl", part, shift) if shift else part
        whole = f.binary(f.random.choice(["or", "or disjoint"]), whole, part) if whole else part
    return whole


def pointers(f: Function, x: Value) -> Value:
    """Keep a pointer in memory and step it. Only its distance from `%p` is observed."""
    slot = f.alloca("[2 x ptr]")
    start = f.raw(
        f"getelementptr [3 x [4 x i8]], ptr %q, {f.index(2)}, {f.index(3)}, i64 {f.random.randrange(4)}"
    )
    f.do(f"store volatile ptr {start}, ptr {slot}")
    stepped = f.offset(f.raw(f"load ptr, ptr {slot}"), f.random.choice([1, 4, 24]))
    f.do(f"store ptr {stepped}, ptr {slot}")
    end = f.emit(POINTER, f"load volatile ptr, ptr {slot}")
    f.store(x, end.name, 1)
    other = Value(f.offset("%p", 32), POINTER)
    if f.chance(0.5):
        return f.compare(f.random.choice(["ult", "uge", "eq"]), end, other)
    return f.binary("sub", f.cast("ptrtoint", end, I64), f.cast("ptrtoint", other, I64))


def round_trip(f: Function, x: Value) -> Value:
    """Go through a variable of the value's own type, whose padding bits no other type then sees."""
    slot = f.alloca(x.shape)
    f.do(f"store {x}, ptr {slot}, align 16")
    volatile = f.random.choice(["", "volatile"])
    return f.emit(x.shape, f"load {volatile} {x.shape}, ptr {slot}, align 16", x.settled)


def bulk(f: Function, x: Value) -> Value:
    f.store(x, *_address(f))
    size = f.random.choice([1, 3, 7, 8, 12, 16, 17, 24, 31, 32, 48, 65])
    if f.chance(0.3):
        f.do(f"call void @llvm.memset(ptr {_address(f)[0]}, {f.operand(I8)}, i64 {size}, i1 false)")
    else:
        f.do(f"call void @llvm.memmove(ptr {_address(f)[0]}, ptr {_address(f)[0]}, i64 {size}, i1 false)")
    return f.load(x.shape, *_address(f))


def atomic(f: Function, x: Value) -> Value:
    shape = x.shape
    if shape.lanes or shape.scalar not in _WORDS:
        return update(f, x)
    pointer = f.offset(_base(f), f.random.choice([0, 8]))
    ordering = f.random.choice(["monotonic", "seq_cst"])
    if f.chance(0.7):
        code = f.random.choice(["xchg", "add", "sub", "and", "or", "xor", "nand", "max", "umin"])
        return f.emit(shape, f"atomicrmw {code} ptr {pointer}, {x} {ordering}")
    wanted = f.load(shape, pointer, 8) if f.chance(0.5) else f.partner(x)
    both = f.raw(f"cmpxchg ptr {pointer}, {wanted}, {x} {ordering} {ordering}")
    f.keep(f.emit(Shape("i1"), f"extractvalue {{{shape}, i1}} {both}, 1"))
    return f.emit(shape, f"extractvalue {{{shape}, i1}} {both}, 0")


def masked(f: Function, x: Value) -> Value:
    shape = x.shape
    if not 1 < shape.lanes <= 16 or shape.scalar not in (*_WORDS, "float", "double"):
        return update(f, x)
    mask, pointer = f.operand(shape.of("i1")), f"ptr align 1 {_address(f)[0]}"
    load, store = f.random.choice(
        [("load", "store")] * 2 + [("expandload", "compressstore"), ("gather", "scatter")]
    )
    if load == "gather":
        lanes = f.raw(f"getelementptr {shape.scalar}, ptr {_base(f)}, {f.index(8, shape.lanes)}")
        pointer = f"{shape.of('ptr')} align 1 {lanes}"
    if f.chance(0.5):
        return f.intrinsic(f"masked.{load}", shape, pointer, mask, x)
    f.do(f"call void @llvm.masked.{store}({f.settle(x)}, {pointer}, {mask})")
    return f.load(shape, *_address(f))


# With their weights.
ON_ANY = {
    store_and_load: 3,
    load_early: 3,
    update: 4,
    store_neighbours: 1,
    piecewise: 2,
    pointers: 1,
    round_trip: 1,
    bulk: 1,
    atomic: 1,
    masked: 2,
}
