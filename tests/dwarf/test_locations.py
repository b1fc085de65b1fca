"""At every instruction of optimised code, a variable's location holds that variable and no other."""

import random
import re
from pathlib import Path

import pytest

from tests.support.debugger import debug

SCRIPT = Path(__file__).parent / "programs" / "tags.gdb"
STEPS = 400
KINDS = ("int", "long", "unsigned", "double")
PRELUDE = """
volatile int noise = 12345;
__attribute__((weak)) int churn(int x) { return noise = noise * 1103515245 + x; }
"""


def statements(chance, names, depth):
    """Return code that keeps giving variables new values, each under its own tag."""

    def number():
        return f"((int)v{chance.choice(names)} {chance.choice('+^*')} (int)v{chance.choice(names)} % 251)"

    lines = []
    for _ in range(chance.randint(2, 5)):
        roll, name = chance.random(), chance.choice(names)
        if depth and roll < 0.3:
            arms = (statements(chance, names, depth - 1) for _ in range(2))
            lines.append("if (noise >> {} & 1) {{ {} }} else {{ {} }}".format(chance.randrange(20), *arms))
        elif depth and roll < 0.45:
            lines.append(f"for (int i = noise & 1; i < 2; i++) {{ {statements(chance, names, depth - 1)} }}")
        elif roll < 0.5:
            lines.append(f"if (__builtin_expect(noise == {name}, 0)) return churn({number()}) + 1;")
        else:
            source = f"churn({number()})" if roll < 0.7 else number()
            lines.append(f"v{name} = {name} << 16 | ({source} & 0xffff);")
    return "\n".join(lines)


def program(seed):
    chance = random.Random(seed)
    names = range(1, chance.choice([5, 12, 24]))
    declared = [f"{chance.choice(KINDS)} v{name}" for name in names]
    count = min(len(names), 9)
    body = [f"{text} = {name} << 16 | (noise & 0xffff);" for name, text in zip(names, declared, strict=True)]
    result = " + ".join(f"v{name}" for name in chance.sample(names, len(names) // 2))
    return f"""{PRELUDE}
        __attribute__((weak)) int mix({", ".join(declared[:count])}) {{
            {" ".join(body[count:])} {statements(chance, names, 3)} {statements(chance, names, 2)}
            return {result};
        }}
        int main(void) {{ return !mix({", ".join(f"{name} << 16" for name in names[:count])}); }}
    """


def check(build, seed):
    executable = build.link(build.bitmill(build.bitcode(program(seed), "-g", "-fwrapv")))
    shown = debug(
        build.target, executable, [f"source {SCRIPT}", "tbreak *mix", "continue", f"python walk({STEPS})"]
    )
    assert re.findall("WRONG.*|.*Error.*", shown) == []
    return int(shown.split("SHOWN")[1])


@pytest.mark.parametrize("seed", [0, 5])
def test_no_instruction_shows_another_value(build, seed):
    assert check(build, seed) > STEPS
