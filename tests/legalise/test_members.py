"""Insertions into a large aggregate leave its earlier versions intact."""

import random

import pytest

DRIVER = """
    #include <stdio.h>
    long cells[8][1000];
    void regroup(long (*)[1000]);
    int main(void) {
      for (int i = 0; i < 1000; i++) cells[0][i] = -i;
      regroup(cells);
      for (int i = 0; i < 8000; i++) printf("%ld\\n", cells[i / 1000][i % 1000]);
    }
"""


@pytest.mark.parametrize(("rows", "columns"), [(2, 8), (3, 7), (16, 16), (9, 37)])
def test_random_insertions_agree_with_a_model(build, rows, columns):
    choose = random.Random(rows)
    row, whole = f"[{columns} x i64]", f"[{rows} x [{columns} x i64]]"
    lines, versions = [f"%v0 = load {whole}, ptr %cells"], [[-i for i in range(rows * columns)]]
    for number in range(1, 80):
        into, source = (
            choose.choice((number - 1, number - 1, choose.randrange(number))),
            choose.randrange(number),
        )
        (to_row, to_column), (from_row, from_column) = (
            (choose.randrange(rows), choose.randrange(columns)) for _ in "ab"
        )
        if choose.random() < 0.3:
            kind, length, to_column, from_column = row, columns, 0, 0
            to_path, from_path = to_row, from_row
        else:
            kind, length = "i64", 1
            to_path, from_path = f"{to_row}, {to_column}", f"{from_row}, {from_column}"
        lines.append(f"%m{number} = extractvalue {whole} %v{source}, {from_path}")
        lines.append(f"%v{number} = insertvalue {whole} %v{into}, {kind} %m{number}, {to_path}")
        versions.append(list(versions[into]))
        to, start = to_row * columns + to_column, from_row * columns + from_column
        versions[number][to : to + length] = versions[source][start : start + length]
    shown = [0, *choose.sample(range(1, 79), 6), 79]
    for slot, number in enumerate(shown):
        lines.append(f"%p{slot} = getelementptr [1000 x i64], ptr %cells, i64 {slot}")
        lines.append(f"store {whole} %v{number}, ptr %p{slot}")
    text = "\n".join(["define void @regroup(ptr %cells) {", *lines, "ret void", "}"])
    printed = build.run(
        build.bitmill(build.bitcode(text, language="ll")), build.native(DRIVER)
    ).stdout.split()
    for slot, number in enumerate(shown):
        assert [int(word) for word in printed[1000 * slot :][: rows * columns]] == versions[number]
