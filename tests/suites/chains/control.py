"""Choose the steps of a chain, and nest some of them in branches and loops."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate

from tests.suites.chains import arithmetic, lanes, memory
from tests.suites.chains.function import I8, I32, I64, I128, Function, Value
from tests.suites.operations.values import Shape

Step = Callable[[Function, Value], Value]


def _disturb(f: Function, x: Value) -> Value:
    """Call the driver. Whatever lives on must be kept out of its way."""
    word = f.convert(x, I64) if f.chance(0.3) else f.operand(I64)
    result = f.emit(I64, f"call i64 @disturb(ptr %p, {word})")
    if f.chance(0.3):
        f.keep(result)
    return x


def _call(f: Function, x: Value) -> Value:
    """Call a function that returns some of its arguments. `fastcc` lets them be of any type."""
    arguments = [
        x,
        *(f.random.choice([x, f.use(f.random.choice(f.known))]) for _ in range(f.random.randrange(11))),
    ]
    f.random.shuffle(arguments)
    chosen = [arguments.index(x), *f.random.choices(range(len(arguments)), k=f.random.choice([0, 0, 1, 2]))]
    parameters = [Value(f"%p{number}", argument.shape) for number, argument in enumerate(arguments)]
    name = f"@{f.name}.{len(f.callees)}"
    if len(chosen) == 1:
        type, body = str(x.shape), [f"ret {parameters[chosen[0]]}"]
    else:
        type = "{" + ", ".join(str(arguments[number].shape) for number in chosen) + "}"
        body = [
            f"%r{n} = insertvalue {type} {f'%r{n - 1}' if n else 'poison'}, {parameters[number]}, {n}"
            for n, number in enumerate(chosen)
        ] + [f"ret {type} %r{len(chosen) - 1}"]
    head = (
        f"define internal fastcc {type} {name}({', '.join(map(str, parameters))}) noinline {f.attributes} {{"
    )
    f.callees.append("\n".join([head, *body, "}"]))
    result = f.raw(f"call fastcc {type} {name}({', '.join(map(str, arguments))})")
    if len(chosen) == 1:
        return Value(result, x.shape, x.settled)
    members = [
        f.emit(arguments[number].shape, f"extractvalue {type} {result}, {n}", arguments[number].settled)
        for n, number in enumerate(chosen)
    ]
    f.known += members[1:]
    return members[0]


@cache
def _steps(is_float: bool, is_vector: bool) -> tuple[list[Step], list[int]]:
    weights = arithmetic.ON_ANY | memory.ON_ANY | {_disturb: 4, _call: 2}
    weights |= arithmetic.ON_FLOATS if is_float else arithmetic.ON_INTEGERS
    weights |= lanes.ON_VECTORS if is_vector else lanes.ON_SCALARS
    return list(weights), list(accumulate(weights.values()))


def extend(f: Function, x: Value, count: int) -> Value:
    """Add `count` steps, of which the first works on `x`. Return the last result, which counts as used."""
    while count > 0:
        if count > 1 and f.chance(0.13):
            inner = f.random.randint(1, min(count - 1, f.random.choice([2, 8])))
            result = f.random.choice([_branch, _branch, _loop])(f, x, inner)
            count -= inner
        else:
            steps, weights = _steps(x.shape.is_float, x.shape.lanes > 0)
            result = f.random.choices(steps, cum_weights=weights)[0](f, x)
        count -= 1
        if result is x and f.chance(0.8):
            continue
        x = result if result in f.known else f.keep(result)
        x = f.subject() if count > 0 else f.use(x)
    return x


def _changed(f: Function, variables: list[Value], count: int) -> list[Value]:
    """Add steps that start from the first variable, and return new values for all of them."""
    with f.scope():
        if count and f.chance(0.25):
            _disturb(f, variables[0])
        first = f.convert(extend(f, variables[0], count), variables[0].shape)
        rest = [f.random.choice([value, f.operand(value.shape)]) for value in variables[1:]]
    return [first, *rest]


def _variables(f: Function, x: Value) -> list[Value]:
    """Return the values that a branch or loop changes. Some are of one type, so that they can trade places."""
    shapes: list[Shape] = [f.random.choice([x, f.random.choice(f.known)]).shape for _ in range(2)]
    return [x, *(f.operand(shape) for shape in shapes[: f.random.choice([0, 0, 1, 2])])]


def _branch(f: Function, x: Value, count: int) -> Value:
    """Make a triangle, a diamond or a switch, whose arms meet in phis or in variables on the stack."""
    variables, source, end = _variables(f, x), f.block, f.fresh("join")
    arms = [f.fresh("arm") for _ in range(f.random.choice([1, 1, 1, 2, 2, 3]))]
    slots = [f.alloca(value.shape) for value in variables] if f.chance(0.15) else []
    incoming = {} if len(arms) == 2 else {source: variables}

    def leave(values: list[Value], text: str) -> None:
        for slot, value in zip(slots, values, strict=False):
            f.do(f"store {value}, ptr {slot}, align 16")
        f.do(text)

    if len(arms) == 3:
        selector = f.resize(f.index(6), f.random.choice([I32, I32, I64, I8, Shape("i13"), I128]))
        numbers = f.random.sample(range(6), 5)
        cases = " ".join(f"{selector.shape} {n}, label {arms[at % 3]}" for at, n in enumerate(numbers))
        leave(variables, f"switch {selector}, label {end} [{cases}]")
    else:
        first, second = f.random.sample([*arms, end][:2], 2)
        leave(variables, f"br {f.test()}, label {first}, label {second}")
    for number, arm in enumerate(arms):
        f.start(arm)
        values = _changed(f, variables, (count + number) // len(arms))
        incoming[f.block] = values
        leave(values, f"br label {end}")
    f.start(end)
    results = []
    for n, variable in enumerate(variables):
        settled = all(values[n].settled for values in incoming.values())
        inputs = ", ".join(f"[{values[n].name}, {block}]" for block, values in incoming.items())
        text = (
            f"load {variable.shape}, ptr {slots[n]}, align 16" if slots else f"phi {variable.shape} {inputs}"
        )
        results.append(f.emit(variable.shape, text, settled))
    f.known += results[1:]
    return results[0]


def _loop(f: Function, x: Value, count: int) -> Value:
    """Make a loop of up to four rounds. What follows it may see a variable from before or after the last."""
    starts = [*_variables(f, x), Value("0", I32)]
    last = f.resize(f.index(4), I32)
    source, head, end = f.block, f.fresh("loop"), f.fresh("exit")
    f.do(f"br label {head}")
    f.start(head)
    phis = [Value(f.fresh(), value.shape, not value.shape.is_float, True) for value in starts]
    positions = [f.do("") for _ in phis]
    f.known += phis[::-1]
    nexts = _changed(f, phis[:-1], count)
    if len(nexts) > 1 and nexts[0].shape == nexts[1].shape and f.chance(0.4):
        nexts[:2] = phis[1], f.random.choice([nexts[0], nexts[0], phis[0]])
    nexts.append(f.binary("add", phis[-1], 1))
    f.do(f"br {f.compare('ult', phis[-1], last)}, label {head}, label {end}")
    for position, phi, start, next in zip(positions, phis, starts, nexts, strict=True):
        f.rewrite(
            position, f"{phi.name} = phi {phi.shape} [{start.name}, {source}], [{next.name}, {f.block}]"
        )
    f.start(end)
    f.known += [Value(value.name, value.shape, value.settled) for value in nexts[1:-1]]
    return f.random.choice([nexts[0], nexts[0], phis[0]])
