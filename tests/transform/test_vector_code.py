"""Vector code is rid of repeated work, and put in an order that fits the registers."""

import re

from tests.support.build import Build
from tests.support.targets import X86_64


def listing(folder, lines):
    build = Build(X86_64, folder)
    text = "\n".join(
        ['define void @f(ptr %p, ptr %q, i64 %i) "target-cpu"="haswell" {', *lines, "ret void }"]
    )
    return build.instructions(
        build.bitmill(build.bitcode(text.replace("V", "<8 x i32>"), language="ll")), "f"
    )


def test_equal_products_and_loads_are_done_once_but_not_across_a_store(tmp_path):
    lines = []
    for n in range(3):
        lines += [
            f"%m{n} = mul i64 %i, 77",
            f"%a{n} = getelementptr i8, ptr %p, i64 %m{n}",
            f"%v{n} = load V, ptr %a{n}",
        ]
        lines += ["%s = mul V %v0, %v1", "store V %s, ptr %q"] if n == 1 else []
    code = listing(tmp_path, [*lines, "%t = mul V %v2, %v2", "store V %t, ptr %p"])
    assert [
        len([line for line in code if re.match(start, line)]) for start in ("imul", r"vmovups ymm\d")
    ] == [
        1,
        2,
    ]


def test_copies_of_an_unrolled_loop_are_finished_one_by_one_if_they_would_spill(tmp_path):
    copies, members = range(6), range(4)
    lines = [f"%a{n} = getelementptr V, ptr %p, i64 {n}\n%v{n} = load V, ptr %a{n}" for n in range(24)]
    lines += [
        f"%s{4 * c + m} = mul V %v{4 * c + m}, %v{4 * c + (m + 1) % 4}" for m in members for c in copies
    ]
    lines += [f"%t{c}{m} = xor V %s{4 * c + m}, %s{4 * c + m + 2}" for m in range(2) for c in copies]
    lines += [f"%r{c} = sub V %t{c}0, %t{c}1" for c in copies]
    code = listing(tmp_path, [*lines, *(f"store V %r{c}, ptr %a{c}" for c in copies)])
    assert len([line for line in code if "vpmulld" in line]) == 24
    assert not [line for line in code if "rsp" in line]
