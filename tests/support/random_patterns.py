"""Random IR made of the shapes that instruction selection folds together.

Front ends tidy their output, so C reaches few of the combinations: narrow values with dirty upper bits, a shift
under a mask under an extension, neighbouring accesses that overlap. Each function here is a chain of such
shapes, in which a value is mostly used once and soon. None has undefined behaviour.
"""

import random

WIDTHS = (8, 16, 32, 64)
PREDICATES = ("eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle")
FLOAT_PREDICATES = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno".split()  # noqa: SIM905
AREA = 8192  # bytes on either side of the pointer that a function gets

DRIVER = f"""
#include <stdio.h>
#include <string.h>
typedef unsigned long word;
extern word (*const functions[])(word, word, word, word, char *);
static _Alignas(16) word area[{AREA} / 4];
static const word edges[] = {{0, 1, -1, 2, 31, 0x7f, 0x80, 0xff, 0x8000, 0xffff, 0x7fffffff, 0x80000000, 0xffffffff,
                             1ul << 32, 1ul << 63, ~0ul >> 1, 4096, -4096, 0x7ff8000000000000}};
static word state = 1;
static word next(void) {{ return state = state * 6364136223846793005 + 1442695040888963407; }}
static word pick(void) {{ word bits = next(); return bits >> 63 ? next() : edges[(bits >> 40) % 19]; }}
int main(void) {{
  for (int number = 0; functions[number]; number++) {{
    word sum = 0;
    for (unsigned index = 0; index < {AREA} / 4; index++) area[index] = pick();
    for (int round = 0; round < 60; round++) {{
      word a = pick(), b = round % 4 ? pick() : a, c = pick(), d = pick();
      sum = sum * 31 + functions[number](a, b, c, d, (char *)area + {AREA});
      for (int index = -8; index < 24; index++) sum = sum * 33 + area[{AREA} / 8 + index];
    }}
    for (unsigned index = 0; index < {AREA} / 4; index++) sum = sum * 33 + area[index];
    printf("f%d %lx\\n", number, sum);
  }}
}}
"""


class _Function:
    def __init__(self, generator: random.Random) -> None:
        self.random = generator
        self.lines: list[str] = []
        self.block = "entry"
        self.known = {width: [] for width in (1, *WIDTHS)}
        self.known[64] = ["%a", "%b", "%c", "%d"]
        self.sum = "%a"

    def emit(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def constant(self, width: int) -> int:
        choose = self.random
        run = (1 << choose.randint(1, width)) - 1
        shifted = run << choose.randrange(width)
        small = choose.choice([0, 0, 1, 1, 2, 3, 5, 24, 31, 32, 255, 4095, 4096, 4097, 65535, 0xABC123])
        value = choose.choice([run, shifted, ~shifted, small, small, -small, choose.getrandbits(width)])
        return (value + (1 << width - 1)) % (1 << width) - (1 << width - 1)

    def value(self, width: int, depth: int) -> str:
        if depth <= 0 or self.random.random() < 0.15:
            if self.known[width] and (width == 64 or self.random.random() < 0.6):
                return self.random.choice(self.known[width])
            return self.emit(f"trunc i64 {self.value(64, 0)} to i{width}")
        shapes = [self.comparison] * 3 + [self.connective, self.unusual_test]
        if width > 1:
            shapes = [self.arithmetic, self.shift, self.cast] * 2
            shapes += [self.masked, self.choice, self.load, self.insertion, self.carried, self.variable_shift]
        name = self.random.choice(shapes)(width, depth - 1)
        if self.random.random() < 0.2:
            self.known[width].append(name)
        return name

    def operand(self, width: int, depth: int) -> str:
        return str(self.constant(width)) if self.random.random() < 0.4 else self.value(width, depth)

    def arithmetic(self, width: int, depth: int) -> str:
        code = self.random.choice(["add", "add", "sub", "sub", "mul", "and", "or", "xor", "xor"])
        left = self.operand(width, depth) if code == "sub" else self.value(width, depth)
        right = "-1" if code == "xor" and self.random.random() < 0.5 else self.operand(width, depth)
        result = self.emit(f"{code} i{width} {left}, {right}")
        if code != "sub" or self.random.random() < 0.7:
            return result
        test = self.emit(f"icmp {self.random.choice(PREDICATES)} i{width} {left}, {right}")
        return self.emit(f"select i1 {test}, i{width} {result}, i{width} {self.operand(width, 0)}")

    def carried(self, width: int, depth: int) -> str:
        code, left, right = self.random.choice(["add", "sub"]), self.value(width, 1), self.value(width, 1)
        self.known[width].append(low := self.emit(f"{code} i{width} {left}, {right}"))
        test = self.emit(f"icmp ult i{width} {low if code == 'add' else left}, {right}")
        high = self.random.choice([self.value, self.arithmetic])(width, depth)
        return self.emit(f"{code} i{width} {high}, {self.emit(f'zext i1 {test} to i{width}')}")

    def shift(self, width: int, depth: int) -> str:
        code = self.random.choice(["shl", "shl", "lshr", "ashr"])
        count = self.random.randrange(self.random.choice([5, width]))
        return self.emit(f"{code} i{width} {self.value(width, depth)}, {count}")

    def variable_shift(self, width: int, depth: int) -> str:
        count = self.emit(f"and i{width} {self.value(width, depth)}, {width - 1}")
        if self.random.random() < 0.4:
            count = self.emit(f"sub i{width} {width - 1}, {count}")
        code = self.random.choice(["shl", "lshr", "ashr"])
        return self.emit(f"{code} i{width} {self.random.choice(['1', self.value(width, depth)])}, {count}")

    def masked(self, width: int, depth: int) -> str:
        return self.emit(f"and i{width} {self.value(width, depth)}, {self.constant(width)}")

    def insertion(self, width: int, depth: int) -> str:
        start = self.random.randrange(1, width)
        ones = (1 << self.random.randint(1, width - start)) - 1
        if self.random.random() < 0.3:
            kept = self.emit(f"lshr i{width} {self.value(width, depth)}, {width - start}")
            field = self.value(width, depth)
        else:
            kept = self.emit(f"and i{width} {self.value(width, depth)}, {~(ones << start) % (1 << width)}")
            field = self.emit(f"and i{width} {self.value(width, depth)}, {ones}")
        return self.emit(f"or disjoint i{width} {kept}, {self.emit(f'shl i{width} {field}, {start}')}")

    def cast(self, width: int, depth: int) -> str:
        source = self.random.choice([other for other in (1, *WIDTHS) if other != width])
        code = "trunc" if source > width else self.random.choice(["zext", "sext"])
        return self.emit(f"{code} i{source} {self.value(source, depth)} to i{width}")

    def choice(self, width: int, depth: int) -> str:
        first, second = self.operand(width, depth), self.operand(width, depth)
        return self.emit(f"select i1 {self.value(1, depth + 1)}, i{width} {first}, i{width} {second}")

    def comparison(self, _: int, depth: int) -> str:
        width = self.random.choice(WIDTHS)
        if self.random.random() < 0.3:
            return self.emit(
                f"icmp {self.random.choice(['eq', 'ne', 'slt'])} i{width} {self.value(width, depth)}, 0"
            )
        left, right = self.value(width, depth), self.operand(width, depth)
        return self.emit(f"icmp {self.random.choice(PREDICATES)} i{width} {left}, {right}")

    def unusual_test(self, _: int, depth: int) -> str:
        if self.random.random() < 0.5:
            left, right = (self.emit(f"bitcast i64 {self.value(64, 0)} to double") for _ in range(2))
            return self.emit(f"fcmp {self.random.choice(FLOAT_PREDICATES)} double {left}, {right}")
        type, code = f"i{(width := self.random.choice(WIDTHS))}", self.random.choice(["add", "sub", "mul"])
        name = f"llvm.{self.random.choice('su')}{code}.with.overflow.{type}"
        operands = f"{type} {self.value(width, depth)}, {type} {self.operand(width, depth)}"
        both = self.emit(f"call {{{type}, i1}} @{name}({operands})")
        self.known[width].append(self.emit(f"extractvalue {{{type}, i1}} {both}, 0"))
        return self.emit(f"extractvalue {{{type}, i1}} {both}, 1")

    def connective(self, _: int, depth: int) -> str:
        left, right = self.value(1, depth + 1), self.value(1, depth)
        forms = ["and i1 {}, {}", "or i1 {}, {}", "xor i1 {}, {}", "xor i1 {}, true"]
        forms += ["select i1 {}, i1 {}, i1 false", "select i1 {}, i1 true, i1 {}"]
        return self.emit(self.random.choice(forms).format(left, right))

    def address(self, width: int, depth: int) -> str:
        choose, size = self.random, width // 8
        base = choose.choice(["%p", "%p", "%p", "%local", "@global"])
        if base == "%p" and choose.random() < 0.4:
            type = f"i{(narrow := choose.choice(WIDTHS))}"
            shift = choose.choice(["ashr", "lshr"])
            index = self.emit(f"{shift} {type} {self.value(narrow, depth)}, {narrow - 4}")
            if narrow < 64 and shift == "lshr":
                type, index = "i64", self.emit(f"zext {type} {index} to i64")
            element = f"[{choose.choice([1, size, size, 24, 28, 64])} x i8]"
            base = self.emit(
                f"getelementptr {element}, ptr %p, {type} {index}, i64 {choose.choice([0, 0, 8])}"
            )
        offset = choose.choice(
            [0, size * choose.randrange(4), size * choose.randrange(4), choose.randrange(40)]
        )
        if base == "%p" and choose.random() < 0.2:
            offset = choose.choice([-257, -256, -8, 255, 257, 504, 512, 4095, 4097, -5000])
        return self.emit(f"getelementptr i8, ptr {base}, i64 {offset}")

    def load(self, width: int, depth: int) -> str:
        return self.emit(f"load i{width}, ptr {self.address(width, depth)}, align 1")

    def fold(self, name: str, width: int) -> None:
        wide = (
            name
            if width == 64
            else self.emit(f"{self.random.choice(['zext', 'sext'])} i{width} {name} to i64")
        )
        self.sum = self.emit(f"xor i64 {self.emit(f'mul i64 {self.sum}, 1000003')}, {wide}")

    def calculate(self) -> None:
        width = self.random.choice((1, *WIDTHS))
        self.fold(self.value(width, 4), width)

    def access(self) -> None:
        loaded = []
        usual = self.random.choice(WIDTHS)
        for _ in range(self.random.randint(2, 8)):
            width = self.random.choice([usual, usual, usual, self.random.choice(WIDTHS)])
            if self.random.random() < 0.35:
                loaded.append((self.load(width, 0), width))
            else:
                self.lines.append(
                    f"store i{width} {self.operand(width, 0)}, ptr {self.address(width, 0)}, align 1"
                )
        for name, width in loaded:
            self.fold(name, width)

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.block = label

    def branch(self) -> None:
        label, test = f"b{len(self.lines)}", self.value(1, 3)
        before, source, known = self.sum, self.block, {width: [*names] for width, names in self.known.items()}
        self.lines.append(f"br i1 {test}, label %{label}.then, label %{label}.join")
        self.start(f"{label}.then")
        self.calculate()
        self.lines.append(f"br label %{label}.join")
        self.start(f"{label}.join")
        self.known = known
        self.sum = self.emit(f"phi i64 [{before}, %{source}], [{self.sum}, %{label}.then]")

    def loop(self) -> None:
        label, source, width = f"b{len(self.lines)}", self.block, self.random.choice(WIDTHS)
        step = self.random.choice([width // 8, width // 4, -width // 8, 3, 256, -256])
        self.lines.append(f"br label %{label}")
        self.start(label)
        pointer = self.emit(f"phi ptr [%p, %{source}], [%{label}.pointer, %{label}]")
        count = self.emit(f"phi i32 [3, %{source}], [%{label}.count, %{label}]")
        self.sum = self.emit(f"phi i64 [{self.sum}, %{source}], [%{label}.sum, %{label}]")
        self.lines.append(f"%{label}.count = add i32 {count}, -1")
        self.lines.append(f"%{label}.pointer = getelementptr i8, ptr {pointer}, i64 {step}")
        for _ in range(self.random.randint(1, 3)):
            place = self.random.choice([pointer, pointer, f"%{label}.pointer"])
            place = self.emit(f"getelementptr i8, ptr {place}, i64 {self.random.choice([0, 0, width // 8])}")
            if self.random.random() < 0.5:
                self.fold(self.emit(f"load i{width}, ptr {place}, align 1"), width)
            else:
                self.lines.append(f"store i{width} {self.operand(width, 1)}, ptr {place}, align 1")
        self.lines.append(f"%{label}.sum = add i64 {self.sum}, 1")
        again = self.emit(self.random.choice([f"icmp sgt i32 {count}, 1", f"icmp ne i32 %{label}.count, 0"]))
        self.lines.append(f"br i1 {again}, label %{label}, label %{label}.end")
        self.start(f"{label}.end")
        self.sum = f"%{label}.sum"

    def text(self, name: str) -> str:
        self.lines.append("%local = alloca [48 x i8], align 8")
        self.lines.append("call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr %p, i64 48, i1 false)")
        for _ in range(6):
            self.random.choice([self.calculate, self.calculate, self.access, self.branch, self.loop])()
        body = "\n".join([*self.lines, f"ret i64 {self.sum}"])
        return f"define i64 @{name}(i64 %a, i64 %b, i64 %c, i64 %d, ptr %p) {{\nentry:\n{body}\n}}\n"


def module(seed: int, count: int) -> str:
    """Return textual IR with `count` functions, for `DRIVER` to call."""
    generator = random.Random(seed)
    names = [f"f{number}" for number in range(count)]
    table = ", ".join([*(f"ptr @{name}" for name in names), "ptr null"])
    header = f"@functions = constant [{count + 1} x ptr] [{table}]\n"
    header += "@global = internal global [48 x i8] zeroinitializer, align 8\n"
    return header + "".join(_Function(generator).text(name) for name in names)
