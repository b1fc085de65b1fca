"""Every operation to test, on every type."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from random import Random

from tests.suites.operations.values import FLOATS, Shape
from tests.support.targets import X86_64, Target

Domain = Callable[[list[int]], bool]


@dataclass(frozen=True)
class Operation:
    """Code that computes `%r` from `%a`, `%b` and `%c`. `%in` and `%out` point to memory."""

    body: str
    result: Shape
    operands: tuple[Shape, ...]
    domain: Domain | None = None  # whether the result is defined for one lane of each operand
    amount: int | None = None  # the operand that must be less than the width
    callee: str = ""  # the definition of `@CALLEE`, which the other compiler builds
    features: str = ""  # beyond the target's baseline
    cpu: str = ""  # if not the baseline


WIDTHS = (1, 2, 7, 8, 13, 16, 24, 32, 33, 48, 56, 63, 64, 65, 96, 127, 128, 129, 192, 256, 300)
LANES = {
    "i1": (1, 2, 3, 4, 8, 16, 32, 64),
    "i8": (1, 2, 3, 4, 7, 8, 16, 32),
    "i16": (2, 3, 4, 8, 16),
    "i32": (1, 2, 3, 4, 5, 8, 16),
    "i64": (1, 2, 3, 4),
    "i7": (4,),
    "i24": (2, 3),
    "i128": (2,),
    "half": (2, 4, 8),
    "float": (1, 2, 3, 4, 8),
    "double": (1, 2, 3, 4),
    "ptr": (2, 4),
}
ORDERS = ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle")
FLOAT_ORDERS = [kind + order for kind in "ou" for order in ("eq", "gt", "ge", "lt", "le", "ne")]
FLOAT_ORDERS += ["ord", "uno", "true", "false"]
I1, I8, I32, I64 = (Shape(f"i{bits}") for bits in (1, 8, 32, 64))


def catalogue(target: Target, seed: int = 0) -> list[Operation]:
    """Return every operation. The seed picks shuffle masks and other details."""
    random = Random(seed)
    floats = [name for name in FLOATS if name != "x86_fp80" or target == X86_64]
    shapes = [Shape(name) for name in [*(f"i{bits}" for bits in WIDTHS), *floats, "ptr"]]
    shapes += [Shape(name, lanes) for name, counts in LANES.items() for lanes in counts]
    cases: list[Operation] = []
    for shape in shapes:
        cases += _moves(shape)
        cases += _calls(shape)
        if shape.lanes:
            cases += _lane_moves(shape, random)
        if shape.is_float:
            cases += _float_operations(shape, random)
        elif shape.scalar != "ptr":
            cases += _integer_operations(shape)
    for source, result in product(shapes, shapes):
        cases += _casts(source, result)
    return cases


def _call(name: str, result: Shape | str, operands: list[Shape], extra: str = "", to: str = "%r") -> str:
    arguments = ", ".join(f"{shape} %{letter}" for shape, letter in zip(operands, "abc", strict=False))
    return f"{to} = call {result} @llvm.{name}({arguments}{extra})"


def _intrinsic(
    name: str, shape: Shape, arity: int, extra: str = "", domain: Domain | None = None
) -> Operation:
    return Operation(_call(name, shape, [shape] * arity, extra), shape, (shape,) * arity, domain)


def _integer_operations(shape: Shape) -> Iterator[Operation]:
    pair = (shape, shape)
    mask = shape.of("i1")
    lowest, minus_one = 1 << (shape.bits - 1), (1 << shape.bits) - 1
    for name in ("add", "sub", "mul", "and", "or", "xor"):
        yield Operation(f"%r = {name} {shape} %a, %b", shape, pair)
    for name in ("udiv", "urem", "sdiv", "srem"):
        yield Operation(
            f"%r = {name} {shape} %a, %b", shape, pair, lambda v: v[1] != 0 and v != [lowest, minus_one]
        )
    for name in ("shl", "lshr", "ashr"):
        yield Operation(f"%r = {name} {shape} %a, %b", shape, pair, amount=1)
        if shape.lanes:
            splat = f"%s = shufflevector {shape} %b, {shape} poison, {shape.of('i32')} zeroinitializer"
            yield Operation(f"{splat}\n%r = {name} {shape} %a, %s", shape, pair, amount=1)
    for order in ORDERS:
        yield Operation(f"%r = icmp {order} {shape} %a, %b", mask, pair)
    for name in ("smin", "smax", "umin", "umax", "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"):
        yield _intrinsic(name, shape, 2)
    for name in ("sshl.sat", "ushl.sat"):
        yield Operation(_call(name, shape, [shape] * 2), shape, pair, amount=1)
    for name in ("smul.fix.sat", "umul.fix.sat") if 1 < shape.bits <= 64 else ():
        yield _intrinsic(name, shape, 2, ", i32 0")
    for name in ("fshl", "fshr"):
        yield _intrinsic(name, shape, 3)
        yield Operation(f"%r = call {shape} @llvm.{name}({shape} %a, {shape} %a, {shape} %b)", shape, pair)
    for name in ("abs", "ctlz", "cttz"):
        yield _intrinsic(name, shape, 1, ", i1 false")
    for name in ("ctlz", "cttz"):
        yield _intrinsic(name, shape, 1, ", i1 true", lambda v: v[0] != 0)
    for name in ("ctpop", "bitreverse", "bswap")[: 2 if shape.bits % 16 else 3]:
        yield _intrinsic(name, shape, 1)
    for name in ("scmp", "ucmp"):
        yield Operation(_call(name, shape.of("i32"), [shape] * 2), shape.of("i32"), pair)
    for sign, name, member in product("su", ("add", "sub", "mul"), (0, 1)):
        both = f"{{{shape}, {mask}}}"
        call = _call(f"{sign}{name}.with.overflow", both, [shape] * 2, to="%p")
        yield Operation(f"{call}\n%r = extractvalue {both} %p, {member}", mask if member else shape, pair)
    if shape.lanes:
        for name in ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"):
            yield Operation(
                _call(f"vector.reduce.{name}", shape.scalar, [shape]), Shape(shape.scalar), (shape,)
            )
    yield from _widened_operations(shape)


def _widened_operations(shape: Shape) -> Iterator[Operation]:
    """Operations on extended operands, for which there are shorter ways."""
    for factor, first, second in product((2, 4), ("zext", "sext"), ("zext", "sext")):
        wide = shape.of(f"i{shape.bits * factor}")
        if shape.bits not in (8, 16, 32, 64) or wide.bits > (64 if shape.lanes else 128):
            continue
        start = f"%x = {first} {shape} %a to {wide}\n%y = {second} {shape} %b to {wide}\n"
        for name in ("add", "sub", "mul"):
            yield Operation(f"{start}%r = {name} {wide} %x, %y", wide, (shape, shape))
            shift = wide.literal([shape.bits if name == "mul" else 1] * wide.count)
            end = f"%s = lshr {wide} %w, {shift}\n%r = trunc {wide} %s to {shape}"
            yield Operation(f"{start}%w = {name} {wide} %x, %y\n{end}", shape, (shape, shape))
        yield Operation(f"{start}%r = icmp ult {wide} %x, %y", shape.of("i1"), (shape, shape))
        yield Operation(f"{start}%w = mul {wide} %x, %y\n%r = add {wide} %w, %c", wide, (shape, shape, wide))


def _float_operations(shape: Shape, random: Random) -> Iterator[Operation]:
    pair = (shape, shape)
    mask = shape.of("i1")
    sign = 1 << (shape.bits - 1)
    for name in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        yield Operation(f"%r = {name} {shape} %a, %b", shape, pair)
    yield Operation(f"%r = fneg {shape} %a", shape, (shape,))
    for order in FLOAT_ORDERS:
        yield Operation(f"%r = fcmp {order} {shape} %a, %b", mask, pair)
        yield Operation(
            f"%m = fcmp {order} {shape} %a, %b\n%r = select {mask} %m, {shape} %a, {shape} %b", shape, pair
        )
    for name in (
        "fabs",
        "sqrt",
        "floor",
        "ceil",
        "trunc",
        "round",
        "roundeven",
        "rint",
        "nearbyint",
        "sin",
        "exp2",
    ):
        yield _intrinsic(name, shape, 1)
    for name in ("copysign", "minimum", "maximum", "minimumnum", "maximumnum", "pow"):
        yield _intrinsic(name, shape, 2)
    for name in ("minnum", "maxnum"):
        yield _intrinsic(name, shape, 2, domain=lambda v: v[0] % sign + v[1] % sign != 0)
    if shape.bits > 16:
        yield _intrinsic("fma", shape, 3)
        yield _intrinsic("fmuladd", shape, 3)
        yield Operation(_call("ldexp", shape, [shape, shape.of("i32")]), shape, (shape, shape.of("i32")))
        yield Operation(_call("powi", shape, [shape, I32]), shape, (shape, I32))
    for _ in range(4):
        yield Operation(_call("is.fpclass", mask, [shape], f", i32 {random.randrange(1024)}"), mask, (shape,))
    for name, second in (("frexp", shape.of("i32")), ("modf", shape)):
        both = f"{{{shape}, {second}}}"
        for member in (0, 1):
            body = f"{_call(name, both, [shape], to='%p')}\n%r = extractvalue {both} %p, {member}"
            yield Operation(
                body, second if member else shape, (shape,), lambda v: shape.number(v[0]) is not None
            )
    if shape.lanes:
        scalar = Shape(shape.scalar)
        for name in ("fadd", "fmul"):
            yield Operation(_call(f"vector.reduce.{name}", scalar, [scalar, shape]), scalar, (scalar, shape))
        for name in ("fminimum", "fmaximum"):
            yield Operation(_call(f"vector.reduce.{name}", scalar, [shape]), scalar, (shape,))


def _moves(shape: Shape) -> Iterator[Operation]:
    pair = (shape, shape)
    yield Operation(f"%r = select i1 %c, {shape} %a, {shape} %b", shape, (*pair, I1))
    yield Operation(f"%r = freeze {shape} %a", shape, (shape,))
    branches = "br i1 %c, label %one, label %two\none:\nbr label %two\ntwo:"
    yield Operation(f"{branches}\n%r = phi {shape} [%a, %one], [%b, %start]", shape, (*pair, I1))
    yield Operation(
        f"store {shape} %a, ptr %in, align 1\n%r = load volatile {shape}, ptr %in, align 1", shape, (shape,)
    )
    record = f"{{i8, [2 x {shape}]}}"
    build = (
        f"%x = insertvalue {record} poison, {shape} %a, 1, 0\n%y = insertvalue {record} %x, {shape} %b, 1, 1"
    )
    copy = f"store {record} %y, ptr %in, align 1\n%z = load volatile {record}, ptr %in, align 1"
    yield Operation(f"{build}\n{copy}\n%r = extractvalue {record} %z, 1, 1", shape, pair)
    if shape.scalar[0] == "i" and not shape.lanes and shape.bits > 1:
        switch = f"switch {shape} %a, label %other [{shape} 1, label %one {shape} -1, label %end]"
        phi = "%r = phi i8 [1, %one], [2, %other], [3, %start]"
        yield Operation(f"{switch}\none:\nbr label %end\nother:\nbr label %end\nend:\n{phi}", I8, (shape,))


def _calls(shape: Shape) -> Iterator[Operation]:
    """Pass a type in registers and on the stack, and return several."""
    for copies, lead in product((1, 2, 9), ("", "i32 5, ")):
        parameters = lead.replace("5", "%n") + ", ".join(f"{shape} %p{n}" for n in range(copies))
        callee = f"define {shape} @CALLEE({parameters}) {{\nret {shape} %p{copies - 1}\n}}"
        arguments = lead + ", ".join([f"{shape} %b"] * (copies - 1) + [f"{shape} %a"])
        yield Operation(f"%r = call {shape} @CALLEE({arguments})", shape, (shape, shape), callee=callee)
    for copies in (2, 3, 5, 9):
        many = f"[{copies} x {shape}]"
        callee = f"define {many} @CALLEE(i8 %n, {many} %p) {{\nret {many} %p\n}}"
        start = f"%x = insertvalue {many} zeroinitializer, {shape} %a, {copies - 1}"
        body = (
            f"{start}\n%y = call {many} @CALLEE(i8 1, {many} %x)\n%r = extractvalue {many} %y, {copies - 1}"
        )
        yield Operation(body, shape, (shape,), callee=callee)


def shuffle_masks(lanes: int, random: Random) -> Iterator[list[int]]:
    half, turn = lanes // 2, random.randrange(lanes)
    yield [turn] * lanes
    yield list(range(lanes))[::-1]
    yield list(range(2 * lanes))
    yield list(range(turn, turn + lanes))
    yield [(n + turn) % lanes for n in range(lanes)]
    yield [n + lanes * random.getrandbits(1) for n in range(lanes)]
    yield [n // 2 for n in range(lanes)]
    for start in (0, 1):
        yield list(range(start, 2 * lanes, 2))
        yield list(range(start * half, lanes))
        yield [start * half + n // 2 + n % 2 * lanes for n in range(lanes)]
        yield [(n // 2 * 2 + start) % lanes + n % 2 * lanes for n in range(lanes)]
    yield list(range(0, 2 * lanes, random.choice([3, 4])))
    for sources, group in product((1, 2), (1, 1, 2, 4)):
        starts = [random.randrange(0, sources * lanes, group) for _ in range(0, lanes, group)]
        yield [(start + n) % (2 * lanes) for start in starts for n in range(group)][:lanes]


def _lane_moves(shape: Shape, random: Random) -> Iterator[Operation]:
    scalar = Shape(shape.scalar)
    mask = shape.of("i1")
    for picks in shuffle_masks(shape.lanes, random):
        result = Shape(shape.scalar, len(picks))
        indices = result.of("i32")
        yield Operation(
            f"%r = shufflevector {shape} %a, {shape} %b, {indices} {indices.literal(picks)}",
            result,
            (shape,) * 2,
        )
    for lane in sorted({0, shape.lanes - 1, random.randrange(shape.lanes)}):
        yield Operation(f"%r = extractelement {shape} %a, i32 {lane}", scalar, (shape,))
        yield Operation(f"%r = insertelement {shape} %a, {scalar} %b, i32 {lane}", shape, (shape, scalar))
    index = f"%n = urem i32 %b, {shape.lanes}\n"
    yield Operation(f"{index}%r = extractelement {shape} %a, i32 %n", scalar, (shape, I32))
    yield Operation(f"{index}%r = insertelement {shape} %a, {scalar} %c, i32 %n", shape, (shape, I32, scalar))
    yield Operation(f"%r = select {mask} %c, {shape} %a, {shape} %b", shape, (shape, shape, mask))
    if shape.bits in (8, 16, 32, 64):
        for name in ("load", "expandload"):
            body = f"%r = call {shape} @llvm.masked.{name}(ptr align 1 %in, {mask} %b, {shape} %a)"
            yield Operation(body.replace("%in", "%in.b"), shape, (shape, mask))
        for name in ("store", "compressstore"):
            store = f"call void @llvm.masked.{name}({shape} %a, ptr align 1 %out, {mask} %b)"
            yield Operation(f"{store}\n%r = load {shape}, ptr %out, align 1", shape, (shape, mask))


def _casts(source: Shape, result: Shape) -> Iterator[Operation]:
    def cast(name: str, domain: Domain | None = None) -> Operation:
        return Operation(f"%r = {name} {source} %a to {result}", result, (source,), domain)

    def fits(low: int, high: int) -> Domain:
        return lambda v: (number := source.number(v[0])) is not None and low - 1 < number < high

    pointers = [shape.scalar == "ptr" for shape in (source, result)]
    if source.bits * source.count == result.bits * result.count and source != result and not any(pointers):
        canonical = result.scalar != "x86_fp80"
        yield cast("bitcast", None if canonical else lambda v: v[0] >> 63 & 1 == 1)
    if source.lanes != result.lanes or all(pointers):
        return
    if any(pointers):
        if not source.is_float and not result.is_float:
            yield cast("ptrtoint" if pointers[0] else "inttoptr")
    elif source.is_float and result.is_float:
        if source.bits != result.bits:
            yield cast("fpext" if source.bits < result.bits else "fptrunc")
    elif source.is_float:
        yield cast("fptoui", fits(0, 1 << result.bits))
        yield cast("fptosi", fits(-1 << (result.bits - 1), 1 << (result.bits - 1)))
        for name in ("fptosi.sat", "fptoui.sat") if result.bits <= 128 else ():
            yield Operation(_call(name, result, [source]), result, (source,))
    elif result.is_float:
        yield from (cast("sitofp"), cast("uitofp"))
    elif source.bits != result.bits:
        yield from (cast("zext"), cast("sext")) if source.bits < result.bits else (cast("trunc"),)
