"""An aggregate that is kept as bytes is the same in a variable and as a function's operand."""

import random

import pytest

from bitmill.ir import opcodes as op
from bitmill.ir.text import function_text
from bitmill.reader.blocking import read_module
from tests.support.modules import assemble

SCALARS = {
    "i8": ["0", "1", "-128"],
    "i16": ["0", "-2"],
    "i32": ["0", "70000", "-1"],
    "i64": ["0", "-9223372036854775808", "5"],
    "i128": ["0", "-3"],
    "double": ["0.0", "-0.0", "1.5"],
    "ptr": ["null", "inttoptr (i64 -16 to ptr)"],
    "<4 x i16>": ["zeroinitializer", "<i16 1, i16 0, i16 -3, i16 4>"],
    "i1": ["false", "true"],
    "{}": ["zeroinitializer"],
}
DUMP = """
    @format = constant [5 x i8] c"%02x\\00"
    declare i32 @printf(ptr, ...)
    define void @dump(ptr %p, i64 %size) {
      br label %test
    test:
      %i = phi i64 [0, %0], [%next, %more]
      %done = icmp eq i64 %i, %size
      br i1 %done, label %end, label %more
    more:
      %at = getelementptr i8, ptr %p, i64 %i
      %byte = load i8, ptr %at
      %wide = zext i8 %byte to i32
      call i32 (ptr, ...) @printf(ptr @format, i32 %wide)
      %next = add i64 %i, 1
      br label %test
    end:
      ret void
    }
"""


def random_type(chance, depth):
    """Return a type, and a function that makes values of it."""
    if depth == 0:
        name = chance.choice(list(SCALARS))
        return name, lambda: chance.choice(SCALARS[name])
    members = [random_type(chance, chance.choice([0, depth - 1])) for _ in range(chance.randint(1, 3))]
    start, end = chance.choice([("{", "}"), ("<{", "}>"), ("[", "]")])
    name = start + ", ".join(name for name, _ in members) + end
    if start == "[":
        members = members[:1] * 3
        name = f"[3 x {members[0][0]}]"
    return name, lambda: start + ", ".join(f"{name} {make()}" for name, make in members) + end


@pytest.mark.parametrize("seed", range(3))
def test_variables_and_operands_have_the_bytes_that_llvm_gives_them(build, seed):
    chance, variables, body = random.Random(seed), [], []
    for n in range(40):
        type, make = random_type(chance, chance.randint(1, 5))
        value, size = make(), f"i64 ptrtoint (ptr getelementptr ({type}, ptr null, i32 1) to i64)"
        variables += [f"@v{n} = constant {type} {value}", f"@w{n} = global {type} zeroinitializer"]
        body.append(f"store volatile {type} {value}, ptr @w{n}")
        body += [f"call void @dump(ptr @{name}{n}, {size})" for name in "vw"]
    text = "\n".join([DUMP, *variables, "define i32 @main() {", *body, "ret i32 0 }"])
    module = build.bitcode(text, "-O0", language="ll")
    assert len(build.agree(module)) > 1000
    flat, whole = (read_module(module.read_bytes(), tolerant) for tolerant in (False, True))
    assert function_text(flat[1][-1], flat[0]) == function_text(whole[1][-1], whole[0])


def test_only_dense_tables_of_plain_numbers_become_bytes():
    module, _ = read_module(
        assemble("""
            @rows = global [2 x {i8, i16}] [{i8, i16} {i8 1, i16 -2}, {i8, i16} zeroinitializer]
            @sparse = global {i8, [999 x i8]} {i8 1, [999 x i8] zeroinitializer}
            @linked = global {{i8, i16}, ptr} {{i8, i16} {i8 1, i16 -2}, ptr @rows}
        """)
    )
    rows, sparse, linked = (variable.initializer for variable in module.globals)
    assert (rows.op, rows.data) == (op.BITS, b"\1\0\xfe\xff\0\0\0\0")
    assert sparse.op == op.AGGREGATE
    assert [part.imm for part in linked.parts[0].parts] == [1, -2]
