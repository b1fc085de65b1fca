"""Random IR with more live values than registers agrees with LLVM.

Every block has a phi for every variable and every edge permutes them, which a C front end would rarely leave.
Among the instructions are calls, and divisions, shifts and assembly statements that demand registers.
"""

import random

import pytest

from tests.support.random_functions import ARGUMENTS, driver
from tests.support.targets import X86_64

FUNCTIONS = 8
DECLARATIONS = f"""
    declare i64 @work(i64)
    declare double @real_work(double)
    declare i64 @many({", ".join(["i64"] * 10)})
"""
# Each computes its first input minus its second. `{0}` and `{1}` are registers that it names, and `{2}` one that it spoils.
STATEMENTS = {
    "x86_64": [
        ("sub $2, $0", "=r,0,r,~{{flags}}"),
        ("mov $1, $0; not %{2}; sub $2, $0", "=&r,r,r,~{{{2}}},~{{flags}}"),
        ("sub $2, $0; not %{2}", "={{{0}}},0,{{{1}}},~{{{2}}},~{{flags}}"),
        ("sub $2, $1; mov $1, %{2}; add $2, $1; mov %{2}, $0", "=r,{{{0}}},{{{1}}},~{{{2}}},~{{flags}}"),
    ],
    "aarch64": [
        ("sub $0, $0, $2", "=r,0,r"),
        ("mov $0, $1; mvn {2}, {2}; sub $0, $0, $2", "=&r,r,r,~{{{2}}}"),
        ("sub $0, $0, $2; mvn {2}, {2}", "={{{0}}},0,{{{1}}},~{{{2}}}"),
        ("sub {2}, $1, $2; mov $0, {2}", "=r,{{{0}}},{{{1}}},~{{{2}}}"),
    ],
}


class Function:
    def __init__(self, chance, target):
        self.chance, self.target = chance, target
        self.types = ["i64"] * chance.choice((3, 10, 18, 36)) + ["double"] * chance.choice((0, 3, 18, 34))
        self.size = chance.randint(2, 6)
        self.count = 0
        self.incoming = [[] for _ in range(self.size + 1)]  # the last block returns
        self.lines = []

    def emit(self, text):
        self.count += 1
        self.lines.append(f"%t{self.count} = {text}")
        return f"%t{self.count}"

    def of_type(self, type):
        return [index for index, own in enumerate(self.types) if own == type]

    def word(self, values):
        chance = self.chance
        a, b = (values[index] for index in chance.sample(self.of_type("i64"), 2))
        kind = chance.randrange(8)
        if kind == 0:
            return self.emit(f"call i64 @work(i64 {a})")
        if kind == 1:
            arguments = ", ".join(f"i64 {values[chance.choice(self.of_type('i64'))]}" for _ in range(10))
            return self.emit(f"call i64 @many({arguments})")
        if kind == 2:
            return self.emit(f"urem i64 {a}, {self.emit(f'or i64 {b}, 1')}")
        if kind == 3:
            return self.emit(f"lshr i64 {a}, {self.emit(f'and i64 {b}, 7')}")
        if kind == 4:
            names = (
                ["rax", "rcx", "rbx", "rsi", "r11", "r13"]
                if self.target is X86_64
                else ["x0", "x1", "x8", "x20"]
            )
            registers = chance.sample(names, 3)
            text, constraints = (
                part.format(*registers) for part in chance.choice(STATEMENTS[self.target.name])
            )
            return self.emit(f'call i64 asm sideeffect "{text}", "{constraints}"(i64 {a}, i64 {b})')
        return self.emit(f"{chance.choice(('add', 'sub', 'xor'))} i64 {a}, {b}")

    def real(self, values):
        a, b = (values[self.chance.choice(self.of_type("double"))] for _ in range(2))
        return self.emit(self.chance.choice((f"call double @real_work(double {a})", f"fsub double {a}, {b}")))

    def edge(self, source, to, values, fuel):
        passed = list(values)
        for type in ("i64", "double"):
            places = self.of_type(type)
            cycle = self.chance.sample(places, min(self.chance.choice((0, 2, 3, 99)), len(places)))
            for position, index in enumerate(cycle):
                passed[index] = values[cycle[position - 1]]
        if self.chance.random() < 0.3:
            passed[0] = self.chance.choice((passed[1], "0", "1234567890123"))
        self.incoming[to].append((source, [*passed, fuel]))

    def block(self, number):
        """Go on to the next block, or while there is fuel, perhaps to any other."""
        self.lines = []
        values = [f"%v{number}.{index}" for index in range(len(self.types))]
        for _ in range(self.chance.choice((0, 2, 8))):
            index = self.chance.randrange(len(values))
            values[index] = self.word(values) if self.types[index] == "i64" else self.real(values)
        other = self.chance.choice([block for block in range(self.size + 1) if block != number + 1])
        fuel = self.emit(f"sub i64 %v{number}.{len(values)}, 1")
        wanted = self.emit(f"trunc i64 {self.emit(f'lshr i64 {values[1]}, 5')} to i1")
        taken = self.emit(f"and i1 {wanted}, {self.emit(f'icmp sgt i64 {fuel}, 0')}")
        weights = f'!{{!"branch_weights", i32 {self.chance.choice((1, 10, 500))}, i32 10}}'
        self.lines.append(f"br i1 {taken}, label %b{other}, label %b{number + 1}, !prof {weights}")
        self.edge(f"b{number}", other, values, fuel)
        self.edge(f"b{number}", number + 1, values, fuel)
        return self.lines

    def last_block(self):
        self.lines, total = [], "0"
        for index, type in enumerate(self.types):
            bits = self.emit(f"bitcast {type} %v{self.size}.{index} to i64")
            total = self.emit(f"add i64 {self.emit(f'mul i64 {total}, 1000003')}, {bits}")
        return [*self.lines, f"ret i64 {total}"]

    def text(self, name):
        words = [
            self.emit(f"mul i64 %a{index % ARGUMENTS}, {2 * index + 1}") for index in range(len(self.types))
        ]
        start = [
            word if type == "i64" else self.emit(f"sitofp i64 {word} to double")
            for word, type in zip(words, self.types, strict=True)
        ]
        self.edge("entry", 0, start, "12")
        lines = [
            f"define i64 @{name}({', '.join(f'i64 %a{n}' for n in range(ARGUMENTS))}) {{",
            "entry:",
            *self.lines,
            "br label %b0",
        ]
        for number, body in enumerate([*map(self.block, range(self.size)), self.last_block()]):
            lines.append(f"b{number}:")
            for index, type in enumerate([*self.types, "i64"]):
                inputs = ", ".join(
                    f"[{values[index]}, %{source}]" for source, values in self.incoming[number]
                )
                lines.append(f"%v{number}.{index} = phi {type} {inputs}")
            lines += body
        return "\n".join([*lines, "}"])


@pytest.mark.parametrize("seed", range(4))
def test_random_functions(build, seed):
    chance = random.Random(seed)
    functions = [Function(chance, build.target).text(f"f{number}") for number in range(FUNCTIONS)]
    module = build.bitcode(DECLARATIONS + "\n".join(functions), language="ll")
    arguments = ", ".join(f"arguments[{index}]" for index in range(ARGUMENTS))
    main = build.native(driver(FUNCTIONS, 30, f'printf("%s %lx\\n", label, function({arguments}))'))
    results = {line.split()[1] for line in build.agree(module, main).splitlines()}
    assert len(results) > 25 * FUNCTIONS
