"""Random C functions that make the allocator and shrink-wrapping work hard.

Each is a graph of `goto`s, irreducible as often as not, over many variables. Some blocks call and most do not,
and branch weights are as likely to be wrong as right.
"""

import random

ARGUMENTS = 8
PRELUDE = """\
typedef unsigned long word;
word work(word), many(word, word, word, word, word, word, word, word, word, word), fill(word *, word);
double real_work(double);
"""
# What the functions call, for LLVM to compile. A call of `stir` changes the registers that any call may.
HELPERS = r"""
typedef unsigned long word;
void stir(void);
#ifdef __x86_64__
__asm__(".text; stir: .irp r, rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11; not %\\r; .endr;"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; pcmpeqd %xmm\\n, %xmm\\n; .endr; ret");
#else
__asm__(".text; stir: .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18; mvn x\\n, x\\n; .endr;"
        ".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31; movi d\\n, 0; .endr; ret");
#endif
word work(word x) { return stir(), x * 0x9e3779b97f4a7c15 >> 7; }
double real_work(double x) { return stir(), x / 4 + 1; }
word fill(word *area, word x) { return stir(), area[0] = x, area[1] = ~x, x >> 3; }
word many(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) {
  return stir(), a + 3 * b + 5 * c + 7 * d + 9 * e + 11 * f + 13 * g + 15 * h + 17 * i + 19 * j;
}
"""
# With exceptions, the functions are C++. `trail` records the destructors that ran, and their order.
THROWING_PRELUDE = """\
#define _Alignas alignas
word risky(word);
extern word trail;
struct Guard { word id; ~Guard() { trail = trail * 3 + id; } };
"""
THROWING_HELPERS = """
word trail;
extern "C" word risky(word x) {
  if (x % 13 == 0) throw (int)x;
  if (x % 3 == 0) throw x / 3;
  return work(x);
}
"""


class _Function:
    def __init__(self, chance: random.Random, throwing: bool) -> None:
        self.chance = chance
        self.throwing = throwing
        self.words = chance.choice((2, 4, 8, 14, 30))
        self.reals = chance.choice((0, 0, 2, 12))
        self.blocks = chance.randint(2, 14)
        self.calling = chance.choice((0.1, 0.2, 0.4))  # the share of statements that call
        self.computed = chance.random() < 0.15
        self.array = chance.random() < 0.2

    def text(self, name: str) -> str:
        parameters = ", ".join(f"word v{index}" for index in range(ARGUMENTS))
        lines = [f"word v{index} = v{index % ARGUMENTS} * {index};" for index in range(ARGUMENTS, self.words)]
        lines += [f"double r{index} = (int){self._word()};" for index in range(self.reals)]
        lines.append("int fuel = 5;")
        if self.array:
            lines.append("word lasting[2] = {v0, v1};")
        if self.computed:
            lines.append(
                f"static void *const ends[] = {{{', '.join(f'&&b{i}' for i in range(self.blocks))}}};"
            )
        for block in range(self.blocks):
            statements = [self._statement() for _ in range(self.chance.randint(0, 3))]
            lines.append(f"b{block}:; {' '.join(statements)} {self._exit(block)}")
        return f"word {name}({parameters}) {{\n" + "\n".join([*lines, self._leave()]) + "\n}\n"

    def _word(self) -> str:
        return f"v{self.chance.randrange(self.words)}"

    def _real(self) -> str:
        return f"r{self.chance.randrange(self.reals)}"

    def _statement(self) -> str:
        a, b, c = self._word(), self._word(), self._word()
        plain = [
            f"{a} += {b} ^ {c} >> 5;",
            f"{a} = {b} / ({c} | 1) + ({a} << ({b} & 63));",
            f"{{ word held = {a}; {a} = {b}; {b} = {c}; {c} = held; }}",
            f"{a} = {self.chance.choice((0, 1, 77777, 1 << 40))};",
            f"{a} = (unsigned char){b} < (unsigned short){c} ? (int){a} : {b};",
        ]
        length = self.chance.choice(("2", "2", "40", "9000", f"2 + {c} % 9"))
        alignment = self.chance.choice((8, 8, 8, 64))
        calls = [
            f"{a} += work({b});",
            f"{a} = work({b}) ^ work({c});",
            f"{a} ^= many({', '.join(self._word() for _ in range(10))});",
            f"{{ _Alignas({alignment}) word area[{length}]; {a} ^= fill(area, {b}); {c} += area[1]; }}",
        ]
        if self.reals:
            plain.append(f"{self._real()} = {self._real()} / 2 - (short){a};")
            calls.append(f"{self._real()} = real_work({self._real()});")
        if self.throwing:
            first, second, third = (self.chance.choice(plain + calls) for _ in range(3))
            attempt = f"{first} {a} += risky({b}); Guard guard{{{c}}}; {second} {c} ^= risky({a});"
            handler = self.chance.choice((third, third, self._leave(), f"if ({b} & 1) throw;"))
            calls += [f"try {{ {attempt} }} catch (word thrown) {{ {b} += thrown; {handler} }}"] * 4
            calls.append(f"{{ {attempt} }}")
        if self.array:
            plain.append(f"{a} += lasting[{b} & 1];")
            calls.append(f"fill(lasting, {a});")
        return self.chance.choice(calls if self.chance.random() < self.calling else plain)

    def _exit(self, block: int) -> str:
        """End a block, which may also fall into the next. Only fuel allows a jump backwards."""
        test = f"{self._word()} >> {self.chance.randrange(20)} & 1"
        test = self.chance.choice((test, f"__builtin_expect({test}, 0)", f"__builtin_expect({test}, 1)"))
        cases = " ".join(f"case {value}: {self._jump(block)}" for value in range(self.chance.randint(2, 6)))
        exits = [f"if ({test}) {self._jump(block)}"] * 4 + [f"if ({test}) {self._leave()}"] * 2
        exits += [f"switch ({self._word()} % 9) {{ {cases} }}", self._jump(block)]
        if self.computed:
            exits += [f"if (fuel-- > 0) goto *ends[{self._word()} % {self.blocks}];"] * 3
        return self.chance.choice(exits)

    def _jump(self, block: int) -> str:
        to = self.chance.randrange(self.blocks)
        return f"goto b{to};" if to > block else f"{{ if (fuel-- > 0) goto b{to}; }}"

    def _leave(self) -> str:
        everything = [f"v{index}" for index in range(self.words)] + [f"(long)r{i}" for i in range(self.reals)]
        terms = self.chance.sample(everything, self.chance.choice((1, 2, len(everything))))
        value = " + ".join(f"{term} * {2 * index + 1}ul" for index, term in enumerate(terms))
        return self.chance.choice((f"return {value};", f"return {value};", f"return work({value});"))


def functions(seed: int, count: int, throwing: bool = False) -> str:
    """Return the source of `f0` to `f{count - 1}`, each of which takes `ARGUMENTS` words and returns one."""
    chance = random.Random(seed)
    bodies = "".join(_Function(chance, throwing).text(f"f{number}") for number in range(count))
    return f'extern "C" {{\n{PRELUDE}{THROWING_PRELUDE}{bodies}}}' if throwing else PRELUDE + bodies


def driver(count: int, rounds: int, action: str, throwing: bool = False) -> str:
    """Return a program that runs the statement `action` on each `function`, with `rounds` sets of `arguments`."""
    names = [f"f{number}" for number in range(count)]
    declarations = f"""{HELPERS}
        #include <stdio.h>
        typedef word generated({", ".join(["word"] * ARGUMENTS)});
        generated {", ".join(names)};"""
    if throwing:
        declarations = f'extern "C" {{{declarations}}}{THROWING_HELPERS}'
    return f"""{declarations}
        int main(void) {{
          static generated *const functions[] = {{{", ".join(names)}}};
          word arguments[{ARGUMENTS}], state = 1;
          for (int number = 0; number < {count}; number++)
            for (int round = 0; round < {rounds}; round++) {{
              generated *function = functions[number];
              char label[32];
              sprintf(label, "f%d/%d", number, round);
              for (int i = 0; i < {ARGUMENTS}; i++) arguments[i] = state = work(state + i + 1);
              {action};
            }}
        }}
    """
