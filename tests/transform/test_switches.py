"""Random switches go where their cases say, at and beside every case, as LLVM's do."""

import random
import re

import pytest

FUNCTIONS = 60


def random_cases(chance, bits):
    """Return a target for each value: runs, dense and sparse clusters, near zero and near the type's ends."""
    cases = {}
    targets = chance.choice((1, 2, 3, 8, 40))
    if chance.random() < 0.25:  # classes of characters
        base = chance.choice((0, 0, 1000, -100))
        for start in chance.sample(range(230), 7):
            cases |= dict.fromkeys(
                range(base + start, base + start + chance.randint(1, 26)), chance.randint(1, targets)
            )
        return {value % (1 << bits): target for value, target in cases.items()}
    for _ in range(chance.randint(1, 4)):
        centre = chance.choice((0, 0, 1 << bits - 1, 1 << 31, 1 << 32, chance.getrandbits(bits)))
        value = centre - chance.choice((0, 1, 5, 40))
        step, run = chance.choice((1, 1, 2, 5, 12, 1000)), chance.choice((1, 1, 1, 6))
        for _ in range(chance.choice((1, 3, 6, 20))):
            target = chance.randint(1, targets)
            for _ in range(chance.randint(1, run)):
                cases[value % (1 << bits)] = target
                value += 1
            value += chance.randrange(step)
    return cases


def random_switch(chance, name):
    """Return a function's text, and the result that each of some arguments must give."""
    bits = chance.choice((3, 8, 8, 16, 32, 32, 33, 64, 64))
    cases = random_cases(chance, bits)
    has_default = chance.random() < 0.8
    targets = sorted(set(cases.values()))
    direct = chance.choice([None, *targets])  # whose edges carry a phi's input themselves
    listed = chance.sample(sorted(cases), len(cases))
    labels = {target: "join" if target == direct else f"to{target}" for target in targets}
    weights = ", ".join(f"i32 {chance.choice((0, 1, 50, 100000))}" for _ in range(len(cases) + 1))
    profile = f', !prof !{{!"branch_weights", {weights}}}' if chance.random() < 0.4 else ""
    inputs = [f"[{target}, %to{target}]" for target in targets if target != direct]
    inputs += [f"[{direct}, %entry]"] * list(cases.values()).count(direct) + ["[0, %other]"] * has_default
    text = f"""define i32 @{name}(i64 %wide) noinline {chance.choice(("", "", "optsize"))} {{
        entry:
          %x = {"or i64 %wide, 0" if bits == 64 else f"trunc i64 %wide to i{bits}"}
          switch i{bits} %x, label %other [{" ".join(f"i{bits} {signed(v, bits)}, label %{labels[cases[v]]}" for v in listed)}]{profile}
        {" ".join(f"to{target}: br label %join" for target in targets if target != direct)}
        other: {"br label %join" if has_default else "unreachable"}
        join:
          %result = phi i32 {", ".join(inputs)}
          ret i32 %result
        }}"""
    near = {(value + step) % (1 << bits) for value in cases for step in (0, -1, 1, 64, -64, 256, 1 << 32)}
    probes = sorted(near if has_default else cases)
    # The bits above the type's are noise, which must not reach a comparison or a table's index.
    return text, {
        (value | chance.getrandbits(64) << bits) % (1 << 64): cases.get(value, 0) for value in probes
    }


def signed(value, bits):
    return value - (value >> bits - 1 << bits)


@pytest.mark.parametrize("seed", range(2))
def test_random_switches(build, seed):
    chance = random.Random(seed)
    switches = [random_switch(chance, f"f{number}") for number in range(FUNCTIONS)]
    driver = ["#include <stdio.h>", "int main(void) {"]
    for number, (_, results) in enumerate(switches):
        driver.append(f"""{{
            int f{number}(unsigned long);
            static const unsigned long arguments[] = {{{", ".join(f"{argument}ul" for argument in results)}}};
            for (int i = 0; i < {len(results)}; i++) printf("%d ", f{number}(arguments[i]));
            puts("");
        }}""")
    module = build.bitcode("\n".join(text for text, _ in switches), language="ll")
    printed = build.agree(module, build.native("\n".join([*driver, "}"]), "-O0"))
    assert [list(map(int, line.split())) for line in printed.splitlines()] == [
        list(results.values()) for _, results in switches
    ]


def test_a_class_of_characters_takes_one_branch(build):
    cases = "case 'a' ... 'z': case 'A' ... 'Z': case '0' ... '9': case '_': case '$':"
    source = f"void g(void); void f(unsigned char *p) {{ switch (*p) {{ {cases} g(); }} }}"
    listing = build.instructions(build.bitmill(build.bitcode(source)), "f")
    assert len([line for line in listing if re.match(r"j(?!mp)|b\.|[ct]bn?z", line)]) == 1
    assert len([line for line in listing if re.match(r"jmp r|br ", line)]) == 0
