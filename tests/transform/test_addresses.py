"""Splitting leaves no address with both an index and an offset, shares the sums, and keeps the use counts."""

from collections import Counter

import pytest

from bitmill.ir import opcodes as op
from bitmill.support.tables import NONE
from tests.support.build import Build
from tests.support.targets import AARCH64
from tests.support.watching import compile_watching

PRELUDE = "struct point { long x, y, z; }; void g(void);"


@pytest.mark.parametrize(
    ("body", "sums"),
    [
        ("return p[i].y;", 1),
        ("return p[i].x + p[i].y * p[i].z;", 1),
        ("return p[i].z + p[i + 1].y + p[i - 2].x;", 1),
        ("return p[2 * i].y + p[2 * i + 1].z;", 1),
        ("return p[i].y + p[j].z;", 2),
        ("return p[i].y + q[i].z;", 2),
    ],
)
def test_each_sum_is_made_once(tmp_path, body, sums):
    source = f"{PRELUDE} long f(struct point *p, struct point *q, long i, long j) {{ {body} }}"
    indexed = []

    def watch(function, _):
        code = [value for block in function.graph.order for value in function.instructions(block)]
        uses = Counter(id for value in code for id in (value.a, value.b, value.c, *value.args))
        for value in code:
            if value.op == op.ADDRESS:
                assert value.uses == uses[value.id]
                assert value.address_uses == sum(user.op == op.LOAD and user.a == value.id for user in code)
                if value.b != NONE:
                    assert function.values[value.b].uses >= uses[value.b]
                    indexed.append(value.imm)

    compile_watching(Build(AARCH64, tmp_path).bitcode(source), "select", watch)
    assert indexed == [0] * sums
