"""A random loop: a few stores, reductions and recurrences, under options for the vectoriser."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from tests.suites.loops.expressions import (
    FLOATS,
    INTEGERS,
    Expressions,
    absolute,
    anything,
    arithmetic,
    cast,
    unsigned,
)


class Loop:
    """The function being written. It reads the arrays of `in`, writes those of `out`, and returns a checksum."""

    def __init__(self, random: Random, exact: bool) -> None:
        self.random = random
        self.make = Expressions(random, exact)
        self.before: list[str] = []
        self.body: list[str] = []
        self.after: list[str] = []
        self.written: set[str] = set()

    def text(self, name: str) -> str:
        make, random = self.make, self.random
        if make.chance(0.3):
            self.name_value()
        kinds = (
            [self.store] * 5 + [self.reduce] * 3 + [self.update, self.reduce_floats, self.choose, self.recur]
        )
        for kind in random.choices(kinds, k=random.choice([1, 1, 1, 2, 3])):
            kind()
        if make.chance(0.02):
            self.search()
        restrict = "restrict" if make.chance(0.7) else ""
        arrays = f"const struct arrays in[static {restrict} 1], struct arrays out[static {restrict} 1]"
        return "\n".join(
            [
                f"u64 {name}({arrays}, int n, i64 k) {{",
                "u64 result = 0;",
                f"n = {random.choice([2, 3, 4, 8, 12, 16, 32, 128])};" if make.chance(0.25) else "",
                *self.before,
                self.pragma(),
                f"for ({make.counter.type} i = 0; i < n; i++) {{",
                *self.body,
                "}",
                *self.after,
                "return result;",
                "}",
            ]
        )

    def pragma(self) -> str:
        """A fixed width overrules the cost model, and so reaches code that it would have left scalar."""
        options = [f"interleave_count({self.random.choice([1, 1, 2])})"] if self.make.chance(0.7) else []
        if self.make.chance(0.7):
            options.append(f"vectorize_width({self.random.choice([2, 4, 4, 8, 8, 16])})")
        if self.make.chance(0.06):
            options.append("vectorize_predicate(enable)")
        return f"#pragma clang loop {' '.join(options)}" if options else ""

    def depth(self) -> int:
        return self.random.choice([0, 1, 1, 1, 2, 2, 3])

    def perhaps(self, statement: str) -> None:
        self.body.append(f"if {self.make.test()} {statement}" if self.make.chance(0.15) else statement)

    def variable(self, type: str, start: object) -> str:
        """Declare a variable that goes round the loop, and is observed after it."""
        name = self.make.fresh()
        self.before.append(f"{type} {name} = {start};")
        if type in FLOATS:
            self.after.append(f"out->{type}[LANES - {len(self.before)}] = {name};")
        else:
            self.after.append(f"result = result * 1000003 + {name};")
        return name

    def unwritten(self, types: Sequence[str]) -> str:
        """Return the type of an array that the loop does not write yet. Two writes seldom let it vectorise."""
        free = [
            [type for type in some if type.replace("u", "i") not in self.written]
            for some in (types, INTEGERS)
        ]
        type = self.random.choice(free[0] or free[1])
        self.written.add(type.replace("u", "i"))
        return type

    def name_value(self) -> None:
        value, name = self.make.integer(self.depth()), self.make.fresh()
        self.body.append(f"{value.type} {name} = {value};")
        self.make.locals.append(replace(value, text=name))

    def store(self) -> None:
        """Store to each element, in either direction, or to some members of each group."""
        make = self.make
        type = self.unwritten(make.types if make.chance(0.75) else INTEGERS)
        stride = self.random.choice([1, 1, make.stride, make.stride, 2, 3, 4] if make.chance(0.5) else [1])
        if stride == 1:
            self.perhaps(
                f"out->{type}[{'n - 1 - i' if make.chance(0.08) else 'i'}] = {make.of(type, self.depth())};"
            )
            return
        for member in range(stride):
            if member == 0 or make.chance(0.92):
                self.body.append(
                    f"out->{type}[{stride} * i + {member}] = {make.of(type, self.depth() // 2)};"
                )

    def update(self) -> None:
        """Change elements in place, perhaps from others that are some way ahead or behind."""
        type = self.unwritten([self.make.integer_type()])
        old = anything(f"out->{type}[i + {self.random.choice([32, 32, 32, 33, 16, 28])}]", type)
        new = arithmetic(old, self.random.choice("+-*"), self.make.integer(self.depth(), type))
        self.perhaps(f"out->{type}[i + 32] = {new};")

    def reduce(self) -> None:
        make, lane = self.make, self.make.integer_type()
        type = self.random.choice([lane, lane, "i32", "u32", "i64", "u64"])
        x, y = make.element(lane), make.element(lane if make.chance(0.8) else make.integer_type())
        sums = [arithmetic(make.widened(x), "*", y), absolute(arithmetic(x, "-", y)), x, f"!{make.test()}"]
        total = self.variable(type, self.random.choice([0, 0, 1, "k"]))
        if make.chance(0.4):  # a dot product, a sum of distances, a plain sum or a count
            self.perhaps(f"{total} += ({unsigned(type)}){self.random.choice(sums)};")
        elif make.chance(0.4):
            value = cast(make.integer(self.depth(), lane), type)
            self.perhaps(f"{total} = PICK({total}, {self.random.choice('<>')}, {value});")
        else:
            sign, value = self.random.choice("++-*&|^"), make.integer(self.depth(), lane)
            self.perhaps(f"{total} {sign}= ({unsigned(type)}){value} | {int(sign == '*')};")

    def reduce_floats(self) -> None:
        """The terms are small whole numbers, since the vectoriser may add them in any order."""
        type = self.random.choice(FLOATS)
        total, term = self.variable(type, 1), self.make.whole(type, self.depth() // 2)
        if self.make.chance(0.6):
            self.body.append(f"{{\n#pragma clang fp reassociate(on)\n{total} += {term}; }}")
        else:
            name = self.random.choice(["fmin", "fmax"]) + "f" * (type == "f32")
            self.body.append(f"{total} = __builtin_{name}({total}, {term});")

    def choose(self) -> None:
        """Find whether any element passes a test, or the last that does."""
        found = self.variable(self.random.choice(["i32", "i64", "u8"]), -1)
        self.body.append(f"if {self.make.test()} {found} = {self.random.choice(['i', 'i', '3'])};")

    def recur(self) -> None:
        """Use the value of the round before, or a second counter."""
        type = self.unwritten([self.make.integer_type()])
        last, value = self.variable(type, "k"), self.make.integer(self.depth() // 2, type)
        self.make.locals.append(anything(last, type))
        self.body.append(
            f"out->{type}[i] = {arithmetic(anything(last, type), self.random.choice('+-'), value)};"
        )
        step = f"+= ({unsigned(type)}){self.random.choice([1, 3, -7, 'k'])}"
        self.body.append(f"{last} {step if self.make.chance(0.3) else f'= {value}'};")

    def search(self) -> None:
        self.body.append(f"if {self.make.test()} {{ result = i + 1; break; }}")
