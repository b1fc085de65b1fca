"""Modules that are large in one way only, as textual IR. Each defines `i64 @shape(i64)` and needs `@work`."""

from collections.abc import Callable, Iterable


def _function(body: Iterable[str], name: str = "shape") -> str:
    return f"define i64 @{name}(i64 %x) {{\nentry:\n" + "\n".join(body) + "\n}\n"


def _module(*parts: str) -> str:
    return "declare i64 @work(i64)\n" + "".join(parts)


def functions(count: int) -> str:
    """Small functions, each calling the next."""
    names = ["shape", *(f"link{i}" for i in range(1, count)), "work"]
    body = "%a = add i64 %x, {}\n%b = call i64 @{}(i64 %a)\n%c = xor i64 %b, %x\nret i64 %c"
    return _module(*(_function([body.format(i, names[i + 1])], names[i]) for i in range(count)))


def instructions(count: int) -> str:
    """One straight block."""
    steps = (f"%v{i + 1} = {('add', 'xor', 'mul')[i % 3]} i64 %v{i}, %v{max(i - 5, 0)}" for i in range(count))
    return _module(_function(["%v0 = or i64 %x, 1", *steps, f"ret i64 %v{count}"]))


def blocks(count: int) -> str:
    """A chain of tests that each guard a call or leave, so that shrink-wrapping has a choice at every one."""
    body = ["%v0 = add i64 %x, 1", "br label %join0", "join0:"]
    steps = count // 3
    for i in range(steps):
        body.append(
            f"%bits{i} = and i64 %v{i}, {1 << i % 20 | 1 << i % 7}\n%rare{i} = icmp eq i64 %bits{i}, 0\n"
            f"br i1 %rare{i}, label %call{i}, label %join{i + 1}\n"
            f"call{i}:\n%r{i} = call i64 @work(i64 %v{i})\n%s{i} = add i64 %r{i}, %v{i}\n"
            f"%stop{i} = icmp eq i64 %r{i}, -1\nbr i1 %stop{i}, label %leave{i}, label %join{i + 1}\n"
            f"leave{i}:\nret i64 %x\n"
            f"join{i + 1}:\n%p{i} = phi i64 [%v{i}, %join{i}], [%s{i}, %call{i}]\n%v{i + 1} = add i64 %p{i}, {i}"
        )
    return _module(_function([*body, f"ret i64 %v{steps}"]))


def live_values(count: int, between: Iterable[str] = ()) -> str:
    """Values that are all live at once, across calls."""
    made = (f"%v{i} = call i64 @work(i64 {i})" for i in range(count))
    used = (f"%s{i + 1} = {('add', 'xor')[i % 2]} i64 %s{i}, %v{i}" for i in range(count))
    return _module(_function([*made, *between, "%s0 = add i64 %x, 1", *used, f"ret i64 %s{count}"]))


def live_across_blocks(count: int) -> str:
    """Many values live through as many blocks: quadratic for a set of live values in each block."""
    diamond = (
        "%c{0} = icmp eq i64 %x, {0}\nbr i1 %c{0}, label %t{0}, label %j{0}\n"
        "t{0}:\ncall i64 @work(i64 {0})\nbr label %j{0}\nj{0}:"
    )
    return live_values(count, (diamond.format(i) for i in range(count)))


def switch_cases(count: int) -> str:
    """One switch, with dense runs and gaps."""
    cases = " ".join(f"i64 {i + i // 40 * 1000}, label %case{i}" for i in range(count))
    arms = (f"case{i}:\n%r{i} = add i64 %x, {i * i}\nret i64 %r{i}" for i in range(count))
    return _module(_function([f"switch i64 %x, label %other [{cases}]", *arms, "other:\nret i64 0"]))


def phi_inputs(count: int) -> str:
    """Three phis, with an input from each block of a chain."""
    step = "b{0}:\n%v{0} = mul i64 %x, {0}\n%c{0} = icmp ugt i64 %v{0}, 999\nbr i1 %c{0}, label %b{2}, label %b{1}"
    chain = (step.format(i, i + 1, count) for i in range(count - 1))
    last = f"b{count - 1}:\n%v{count - 1} = add i64 %x, 1\nbr label %b{count}\nb{count}:"
    phis = (
        f"%{name} = phi i64 " + ", ".join(f"[{value.format(i)}, %b{i}]" for i in range(count))
        for name, value in (("p", "%v{}"), ("q", "{}"), ("r", "%x"))
    )
    return _module(
        _function(
            ["br label %b0", *chain, last, *phis, "%s = add i64 %p, %q\n%t = xor i64 %s, %r\nret i64 %t"]
        )
    )


def nested_loops(depth: int) -> str:
    """Loops inside one another, each with its own counter. Each runs once."""
    head = "head{0}:\n%i{0} = phi i64 [%x, %{1}], [%n{0}, %tail{0}]\nbr label %{2}"
    tail = "tail{0}:\n%n{0} = add i64 %i{0}, 1\n%c{0} = icmp eq i64 %n{0}, %x\nbr i1 %c{0}, label %head{0}, label %{1}"
    heads = ["entry", *(f"head{i}" for i in range(depth)), f"tail{depth - 1}"]
    return _module(
        _function(
            [
                "br label %head0",
                *(head.format(i, heads[i], heads[i + 2]) for i in range(depth)),
                *(tail.format(i, f"tail{i - 1}" if i else "done") for i in reversed(range(depth))),
                "done:\nret i64 %n0",
            ]
        )
    )


def stack_slots(count: int) -> str:
    """Escaping local variables with short lifetimes."""
    slots = (f"%a{i} = alloca [{1 + i % 5} x i64]" for i in range(count))
    use = (
        "call void @llvm.lifetime.start.p0(ptr %a{0})\n%p{0} = ptrtoint ptr %a{0} to i64\n"
        "call i64 @work(i64 %p{0})\ncall void @llvm.lifetime.end.p0(ptr %a{0})"
    )
    return _module(_function([*slots, *(use.format(i) for i in range(count)), "ret i64 %x"]))


def _locals(count: int, steps: Iterable[str]) -> str:
    """Local variables as a front end leaves them without optimisation: zeroed, changed by some steps, then read."""
    made = (f"%a{i} = alloca i64" for i in range(count))
    zeroed = (f"store i64 0, ptr %a{i}" for i in range(count))
    read = (f"%v{i} = load i64, ptr %a{i}\n%s{i + 1} = call i64 @work(i64 %v{i})" for i in range(count))
    summed = (f"%t{i + 1} = add i64 %t{i}, %s{i + 1}" for i in range(count))
    ending = (line for pair in zip(read, summed, strict=True) for line in pair)
    body = [*made, *zeroed, *steps, "br label %out\nout:\n%t0 = add i64 %x, 1", *ending, f"ret i64 %t{count}"]
    return _module(_function(body))


def cleanup(count: int) -> str:
    """Locals that are each set before a `goto out`: promoted, each would need an input from every exit."""
    step = (
        "%k{0} = add i64 %x, {0}\n%r{0} = call i64 @work(i64 %k{0})\nstore i64 %r{0}, ptr %a{0}\n"
        "%c{0} = icmp eq i64 %r{0}, 0\nbr i1 %c{0}, label %out, label %next{0}\nnext{0}:"
    )
    return _locals(count, (step.format(i) for i in range(count)))


_TEST = (
    "%k{0} = add i64 %x, {0}\n%r{0} = call i64 @work(i64 %k{0})\n%c{0} = icmp ult i64 %r{0}, 500\n"
    "br i1 %c{0}, label %then{0}, label %next{0}\nthen{0}:\n{1}\nbr label %next{0}\nnext{0}:"
)


def flags(count: int) -> str:
    """Locals that are each set under a condition, and so are each live in every block."""
    return _locals(count, (_TEST.format(i, f"store i64 {i}, ptr %a{i}") for i in range(count)))


def scopes(count: int) -> str:
    """Escaping locals whose lifetimes start one by one among branches, and all end together."""
    slots = (f"%a{i} = alloca i64" for i in range(count))
    start = "call void @llvm.lifetime.start.p0(ptr %a{0})\n%p{0} = ptrtoint ptr %a{0} to i64\ncall i64 @work(i64 %p{0})\n"
    steps = (start.format(i) + _TEST.format(i, f"call i64 @work(i64 {i})") for i in range(count))
    ends = (f"call void @llvm.lifetime.end.p0(ptr %a{i})" for i in reversed(range(count)))
    return _module(_function([*slots, *steps, *ends, "ret i64 %x"]))


def insertions(count: int) -> str:
    """An array value that is built one member at a time, each from the one before."""
    array = f"[{count} x i64]"
    step = "%e{0} = extractvalue {2} %w{0}, {0}\n%m{0} = add i64 %e{0}, %x\n%w{1} = insertvalue {2} %w{0}, i64 %m{0}, {1}"
    body = [
        f"%w0 = insertvalue {array} poison, i64 %x, 0",
        *(step.format(i, i + 1, array) for i in range(count - 1)),
        f"%last = extractvalue {array} %w{count - 1}, {count - 1}\nret i64 %last",
    ]
    return _module(_function(body))


def initialiser(count: int) -> str:
    """A table of records that hold numbers and addresses."""
    record = "{i64, ptr}"
    rows = ", ".join(
        f"{record} {{i64 {i * i}, ptr getelementptr (i8, ptr @table, i64 {i})}}" for i in range(count)
    )
    body = [f"%p = getelementptr {record}, ptr @table, i64 %x", "%v = load i64, ptr %p", "ret i64 %v"]
    return _module(f"@table = internal global [{count} x {record}] [{rows}]\n", _function(body))


# Each shape, with a size that is large already. The benchmark sets it beside ten times that.
SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "functions": (functions, 3000),
    "instructions": (instructions, 20000),
    "blocks": (blocks, 5000),
    "live-values": (live_values, 2000),
    "live-across-blocks": (live_across_blocks, 500),
    "switch-cases": (switch_cases, 3000),
    "phi-inputs": (phi_inputs, 3000),
    "nested-loops": (nested_loops, 200),
    "stack-slots": (stack_slots, 1000),
    "cleanup": (cleanup, 500),
    "flags": (flags, 500),
    "scopes": (scopes, 500),
    "insertions": (insertions, 400),
    "initialiser": (initialiser, 20000),
}
