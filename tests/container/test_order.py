"""`pack --strip` orders functions by likely first use, and changes nothing else."""

import random
import re

import pytest

import bitmill
from bitmill.container.rewrite.record_list import read_entries
from bitmill.container.rewrite.reorder import reorder
from tests.support.modules import SAMPLES, assemble, sample
from tests.support.tools import call, llvm

# A function in each place that can hold one.
USES = """
@table = global [2 x ptr] [ptr @a, ptr getelementptr (i8, ptr @b, i64 1)], !associated !{ptr @c}
@first = global ptr @a
@number = global i64 ptrtoint (ptr @c to i64)
@label = global ptr blockaddress(@c, %next)
@same = alias void (), ptr @b
@chosen = ifunc void (), ptr @a
define ptr @a() { ret ptr @b }
define void @b(...) { ret void }
define void @c(ptr %p, i1 %c) personality ptr @a {
  br label %later
next:
  %phi = phi ptr [@a, %later]
  store ptr @a, ptr %made
  store atomic ptr %made, ptr @b seq_cst, align 8
  %equal = icmp eq ptr %made, @a
  %either = select i1 %c, ptr @a, ptr @b
  %lanes = insertelement <2 x ptr> poison, ptr @b, i32 0
  %member = insertvalue {ptr} poison, ptr @b, 0
  %swapped = cmpxchg ptr %made, ptr @a, ptr @b seq_cst seq_cst
  %taken = atomicrmw xchg ptr %p, ptr @a seq_cst
  %frozen = freeze ptr @b
  %cast = ptrtoint ptr @a to i32
  call fast float (ptr, ...) @b(ptr @a, ptr %made, ptr @c) ["deopt"(ptr %made, ptr @b)]
  ret void
later:
  %loaded = load i64, ptr @a
  %made = getelementptr i8, ptr @b, i64 %loaded
  invoke void @c(ptr @b, i1 true) to label %next unwind label %pad
pad:
  %caught = landingpad {ptr, i32} catch ptr @a catch ptr @b
  resume {ptr, i32} %caught
}
"""


def meaning(bitcode):
    """Return LLVM's text of each global, without the numbers that depend on their order."""
    text = call(llvm("llvm-dis"), "-o", "-", stdin=bitcode).decode()
    text = re.sub(r"(?m)[#!]\d+|;.*$", "", text)
    return sorted(re.findall(r"(?ms)^define .*?^}|^[^\n]+", text))


@pytest.mark.parametrize("name", [*SAMPLES, "uses"])
def test_functions_can_take_any_order(name):
    stripped = bitmill.pack(assemble(USES) if name == "uses" else sample(name), strip=True)
    data = bitmill.unpack(stripped)
    module = bitmill.open(data)
    first = sum(symbol.kind == "variable" for symbol in module.globals.values())
    functions = list(module.functions.values())
    order = [first + index for index, function in enumerate(functions) if not function.is_declaration]
    order = order[1:] + order[:1] if name == "uses" else random.Random(1).sample(order, len(order))
    moved = reorder(read_entries(data), order).finish()
    assert defined(moved) == [functions[number - first].name for number in order]
    assert meaning(moved) == meaning(data)


def defined(data):
    return [name for name, function in bitmill.open(data).functions.items() if not function.is_declaration]


def function(name, size, body=""):
    return f"define void @{name}(i1 %c) {{\n{'fence acquire ' * size}\n{body}\nret void\n}}\n"


def test_likely_functions_come_first_and_large_ones_early_among_their_equals():
    main = """call void @small(i1 %c) call void @large(i1 %c) br i1 %c, label %fails, label %done
        fails: call void @failure(i1 %c) unreachable done:"""
    sizes = {"unused": 20_000, "failure": 3000, "small": 600, "large": 2000, "constructor": 900}
    text = "".join(function(name, size) for name, size in sizes.items()) + function("main", 1, main)
    text += "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @constructor, ptr null}]"
    stripped = bitmill.pack(text=text, strip=True)
    assert defined(stripped) == ["main", "large", "constructor", "small", "failure", "unused"]
    assert bitmill.pack(stripped, strip=True) == stripped
    assert defined(bitmill.pack(text=text)) == [*sizes, "main"]


def test_optional_features_come_after_what_is_called_back():
    guards = {
        "option": "%s = call i32 @strcmp(ptr %p, ptr %p) %on = icmp eq i32 %s, 0",
        "part": "%field = load ptr, ptr %p %on = icmp ne ptr %field, null",
        "mode": "%word = load i32, ptr %p %bit = and i32 %word, 8 %on = icmp ne i32 %bit, 0",
    }
    listed = [f"listed{number}" for number in range(8)]
    text = "".join(function(name, 3000) for name in [*listed, *guards, "callback"])
    for name, guard in guards.items():
        text += f"""define void @to_{name}(ptr %p) {{ {guard} br i1 %on, label %yes, label %no
            yes: call void @{name}(i1 true) br label %no no: ret void }}"""
    text += f"""declare i32 @strcmp(ptr, ptr)
        @table = global [8 x ptr] [{", ".join(f"ptr @{name}" for name in listed)}]
        define void @apply(ptr %f) {{ call void %f(i1 true) ret void }}
        define void @main() {{
          {" ".join(f"call void @to_{name}(ptr @table)" for name in guards)} call void @apply(ptr @callback) ret void
        }}"""
    order = [name for name in defined(bitmill.pack(text=text, strip=True)) if not name.startswith("to_")]
    assert order == ["main", "callback", "apply", "mode", "part", *listed, "option"]
