"""Whatever selection folds into one instruction computes what the separate operations would."""

import random

import pytest

from tests.support import random_patterns


@pytest.mark.parametrize("seed", range(3))
def test_random_chains_of_foldable_operations_agree_with_llvm(build, seed):
    module = build.bitcode(random_patterns.module(seed, 100), language="ll")
    assert len(build.agree(module, build.native(random_patterns.DRIVER)).splitlines()) == 100


def test_narrow_ranges_and_neighbouring_choices_agree_with_llvm(build):
    chance = random.Random(0)
    functions = []
    for number in range(150):
        bits = chance.choice((8, 8, 16))
        top = (1 << bits) - 1
        offset, bound = (
            chance.choice((0, 1, top // 2, top // 2 + 1, top, chance.randint(0, top))) for _ in "ab"
        )
        low = chance.choice((-2, -1, 0, 6, 2**31 - 2))
        first, second = chance.sample((low, low + 1), 2)
        functions.append(f"""define i64 @f{number}(ptr %p) {{
            %x = load i{bits}, ptr %p
            %sum = add i{bits} %x, {offset}
            %test = icmp {chance.choice(("ult", "ugt"))} i{bits} %sum, {bound}
            %choice = select i1 %test, i64 {first}, i64 {second}
            ret i64 %choice
        }}""")
    driver = "".join(
        f"""{{ long f{number}(void *); unsigned long sum = 0;
        for (unsigned x = 0; x < 65536; x++) sum = sum * 3 + f{number}(&x);
        __builtin_printf("%lx\\n", sum); }}"""
        for number in range(len(functions))
    )
    module = build.bitcode("\n".join(functions), language="ll")
    assert len(build.agree(module, build.native(f"int main(void) {{ {driver} }}")).splitlines()) == 150
