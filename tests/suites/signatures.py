"""Random C signatures, called from bitmill's code into LLVM's and from LLVM's into bitmill's.

Every scalar inside every argument and result has its own value, and the side that receives it checks it.
"""

import random
from dataclasses import dataclass
from functools import partial

from tests.suites.batch import cpu_flag, usual_cpu
from tests.suites.case import Case, Subject
from tests.support.reference import bitcode, llc
from tests.support.targets import Target

COUNT = 120
FUNCTIONS = 25
LEVELS = ("-O0", "-O2")

INTEGER_BITS = {
    "_Bool": 1,
    "signed char": 8,
    "unsigned char": 8,
    "short": 16,
    "unsigned short": 16,
    "int": 32,
    "unsigned": 32,
    "long": 64,
    "__int128": 128,
}
FLOATS = ("float", "double", "long double", "_Float16")
VECTOR_ELEMENTS = {"signed char": 1, "unsigned short": 2, "int": 4, "long": 8, "float": 4, "double": 8}
# `...` promotes these, so they cannot be named in `va_arg`.
PROMOTED = {"_Bool", "signed char", "unsigned char", "short", "unsigned short", "float", "_Float16"}

PRELUDE = """\
#include <stdarg.h>
int printf(const char *, ...);
extern int failures;
#define CHECK(have, want) if ((have) != (want)) failures++, printf("%s: %s\\n", __func__, #have)
"""


@dataclass(frozen=True)
class Type:
    """A C type, with its scalars: for each, how to reach it from a variable `{}`, and its own type."""

    name: str
    scalars: tuple[tuple[str, str], ...]


class Generator:
    """Writes a caller and a callee that agree on `FUNCTIONS` signatures."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.declarations: list[str] = []
        self.callees: list[str] = []
        self.callers: list[str] = []
        for number in range(FUNCTIONS):
            self._function(number)

    def callee(self) -> str:
        return "\n".join([PRELUDE, *self.declarations, *self.callees])

    def caller(self) -> str:
        calls = " ".join(f"call{number}();" for number in range(FUNCTIONS))
        main = f"int failures;\nint main(void) {{ {calls} return failures != 0; }}\n"
        return "\n".join([PRELUDE, *self.declarations, *self.callers, main])

    def _function(self, number: int) -> None:
        # A few types used many times exhaust one class of registers sooner than a mixture does.
        palette = [self._type(depth=2) for _ in range(self.random.randint(1, 6))]
        types = self.random.choices(palette, k=self.random.randint(1, 14))
        fixed = self.random.randint(1, len(types)) if self.random.random() < 0.35 else len(types)
        if fixed < len(types):
            types[fixed - 1 :] = [
                _scalar("double") if kind.name in PROMOTED else kind for kind in types[fixed - 1 :]
            ]
        result = self._type(depth=2)
        names = [f"a{index}" for index in range(len(types))]
        variables = [f"{kind.name} {name}" for kind, name in zip(types, names, strict=True)]
        values = [pair for kind, name in zip(types, names, strict=True) for pair in self._values(kind, name)]
        returned = self._values(result, "r")

        parameters, fetch = ", ".join(variables[:fixed]), ""
        if fixed < len(types):
            parameters += ", ..."
            rest = [f"{variables[i]} = va_arg(list, {types[i].name});" for i in range(fixed, len(types))]
            fetch = f"va_list list; va_start(list, {names[fixed - 1]}); {' '.join(rest)} va_end(list);"
        prototype = f"{result.name} f{number}({parameters})"
        self.declarations.append(f"{prototype};")
        self.callees.append(
            f"{prototype} {{\n{fetch}\n{_checks(values)}{result.name} r;\n{_stores(returned)}return r;\n}}"
        )
        self.callers.append(
            f"__attribute__((noinline)) void call{number}(void) {{\n{'; '.join(variables)};\n{_stores(values)}"
            f"{result.name} r = f{number}({', '.join(names)});\n{_checks(returned)}}}"
        )

    def _type(self, depth: int) -> Type:
        simple = [self._integer, self._integer, self._float, self._float, self._vector, self._complex]
        nested = [partial(self._record, depth - 1)] * 2 + [self._homogeneous]
        return self.random.choice(simple + nested if depth else simple)()

    def _integer(self) -> Type:
        return _scalar(self.random.choice(list(INTEGER_BITS)))

    def _float(self) -> Type:
        return _scalar(self.random.choices(FLOATS, weights=(4, 4, 2, 1))[0])

    def _complex(self) -> Type:
        part = self.random.choice(("float", "double", "long double"))
        return Type(f"_Complex {part}", (("__real__ {}", part), ("__imag__ {}", part)))

    def _vector(self) -> Type:
        element, size = self.random.choice(list(VECTOR_ELEMENTS.items()))
        total = self.random.choice([total for total in (4, 8, 16, 16, 32, 32, 64) if total >= size])
        scalars = tuple((f"{{}}[{lane}]", element) for lane in range(total // size))
        return self._define(f"{element} __attribute__((vector_size({total})))", scalars)

    def _homogeneous(self) -> Type:
        member = self.random.choice([self._float, self._float, self._vector])()
        return self._aggregate("struct", [(member, 0)] * self.random.randint(1, 5))

    def _record(self, depth: int) -> Type:
        count = self.random.randint(1, 4)
        members = [(self._type(depth), self.random.choice((0, 0, 0, 0, 2, 3))) for _ in range(count)]
        special = ["union", *(f"struct __attribute__(({word}))" for word in ("packed", "aligned(32)"))]
        return self._aggregate(self.random.choice(["struct"] * 7 + special), members)

    def _aggregate(self, keyword: str, members: list[tuple[Type, int]]) -> Type:
        """Define a struct or union. A member is a type and an array length, or 0 for no array."""
        fields, scalars = [], []
        for index, (kind, length) in enumerate(members):
            fields.append(f"{kind.name} m{index}[{length}];" if length else f"{kind.name} m{index};")
            places = [f"{{}}.m{index}[{item}]" for item in range(length)] or [f"{{}}.m{index}"]
            if keyword != "union" or index == 0:
                scalars += [(path.format(place), name) for place in places for path, name in kind.scalars]
        return self._define(f"{keyword} {{ {' '.join(fields)} }}", tuple(scalars))

    def _define(self, definition: str, scalars: tuple[tuple[str, str], ...]) -> Type:
        name = f"t{len(self.declarations)}"
        self.declarations.append(f"typedef {definition} {name};")
        if len(scalars) > 12:  # a large aggregate is copied whole: its ends and a few other places will do
            scalars = (scalars[0], *self.random.sample(scalars[1:-1], 6), scalars[-1])
        return Type(name, scalars)

    def _values(self, kind: Type, variable: str) -> list[tuple[str, str]]:
        return [(path.format(variable), self._value(name)) for path, name in kind.scalars]

    def _value(self, name: str) -> str:
        if name in FLOATS:
            return f"({name})({self.random.randint(-9999, 9999)}.0L / 7)"
        high, low = divmod(self.random.getrandbits(INTEGER_BITS[name]), 1 << 64)
        return f"({name})((unsigned __int128){high}ul << 64 | {low}ul)" if high else f"({name}){low}ul"


def _scalar(name: str) -> Type:
    return Type(name, (("{}", name),))


def _stores(values: list[tuple[str, str]]) -> str:
    return "".join(f"{place} = {value};\n" for place, value in values)


def _checks(values: list[tuple[str, str]]) -> str:
    return "".join(f"CHECK({place}, {value});\n" for place, value in values)


def cases(target: Target, cpu: str | None = None) -> list[Case]:
    return [
        Case(
            f"{seed:03}-{side}",
            target,
            partial(_subject, target, seed, side, cpu or usual_cpu(target, seed // 2)),
        )
        for seed in range(COUNT)
        for side in ("caller", "callee")
    ]


def _subject(target: Target, seed: int, side: str, cpu: str) -> Subject:
    generator = Generator(seed)
    flags = "-w", "-Wno-psabi", cpu_flag(target, cpu), LEVELS[seed % len(LEVELS)]
    caller, callee = (bitcode(target, text, *flags) for text in (generator.caller(), generator.callee()))
    ours, theirs = (caller, callee) if side == "caller" else (callee, caller)
    return Subject([ours], [llc(theirs)])
