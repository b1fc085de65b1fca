"""A non-temporal access passes the cache by wherever LLVM's does, and moves the right bytes."""

import re
import sys

import pytest

from tests.support.targets import X86_64
from tests.support.tools import call

TYPES = [
    *("i8", "i16", "i32", "i64", "i128", "ptr", "half", "float", "double", "fp128", "{i64, <4 x float>}"),
    *(
        "<2 x i32>",
        "<2 x float>",
        "<4 x i16>",
        "<4 x i32>",
        "<2 x double>",
        "<8 x half>",
        "<8 x i32>",
        "<16 x float>",
    ),
]
ADDRESSES = {"plain": "i64 0", "near": "i64 64", "far": "i64 8192", "indexed": "i64 %index"}
DRIVER = """
    #include <stdio.h>
    extern struct { void (*copy)(char *, char *, long); long skew; } table[];
    _Alignas(64) char from[9000], to[9000];
    int main(void) {
      for (int row = 0; table[row].copy; row++) {
        unsigned hash = 0;
        for (int i = 0; i < sizeof to; i++) from[i] = i * 7 + row, to[i] = -1;
        table[row].copy(from + table[row].skew, to + table[row].skew, 128);
        for (int i = 0; i < sizeof to; i++) hash = hash * 31 + (unsigned char)to[i];
        printf("%d %x\\n", row, hash);
      }
    }
"""
STREAMS = {"load": r"movntdqa|ldnp", "store": r"movnt(i|ps|pd|dq)\b|stnp"}


def copy(name, kind, alignment, offset="i64 0", stored="%v"):
    return f"""
        define void @{name}(ptr %from, ptr %to, i64 %index) #0 {{
          %p = getelementptr i8, ptr %from, {offset}
          %q = getelementptr i8, ptr %to, {offset}
          %v = load {kind}, ptr %p, align {alignment}, !nontemporal !0
          store {kind} {stored}, ptr %q, align {alignment}, !nontemporal !0
          ret void
        }}
    """


def module(build, text):
    features = "+sse4.1" if build.target == X86_64 else "+neon"
    return build.bitcode(
        f'{text}\nattributes #0 = {{"target-features"="{features}"}}\n!0 = !{{i32 1}}', language="ll"
    )


def test_the_right_bytes_are_copied(build):
    rows = [
        (kind, alignment, offset, stored)
        for kind in TYPES
        for alignment in (1, 64)
        for offset, stored in [
            *((offset, "%v") for offset in ADDRESSES.values()),
            ("i64 0", "zeroinitializer"),
        ]
    ]
    functions = "".join(copy(f"f{number}", *row) for number, row in enumerate(rows))
    table = "".join(
        f"{{ptr, i64}} {{ptr @f{number}, i64 {row[1] % 64}}}, " for number, row in enumerate(rows)
    )
    listing = f"@table = global [{len(rows) + 1} x {{ptr, i64}}] [{table}{{ptr, i64}} zeroinitializer]"
    assert len(build.agree(module(build, functions + listing), build.native(DRIVER)).splitlines()) == len(
        rows
    )


@pytest.mark.parametrize("alignment", [1, 64])
def test_what_llvm_streams_is_streamed(build, alignment):
    hint = f"ptr %p, align {alignment}, !nontemporal !0"
    functions = "".join(
        f"define {kind} @load{number}(ptr %p) #0 {{\n%v = load {kind}, {hint}\nret {kind} %v\n}}\n"
        f"define void @store{number}(ptr %p, {kind} %v) #0 {{\nstore {kind} %v, {hint}\nret void\n}}\n"
        for number, kind in enumerate(TYPES)
    )
    ours, theirs = build.bitmill(module(build, functions)), build.llc(module(build, functions))
    streamed = 0
    for number, kind in enumerate(TYPES):
        for access, pattern in STREAMS.items():
            if re.search(pattern, "\n".join(build.instructions(theirs, f"{access}{number}"))):
                streamed += 1
                assert re.search(pattern, "\n".join(build.instructions(ours, f"{access}{number}"))), (
                    access,
                    kind,
                )
    assert streamed >= 10


@pytest.mark.parametrize("functions", [1, 2], ids=["node in the function", "node in the module"])
@pytest.mark.parametrize("strip", [False, True])
def test_the_hint_survives_packing(build, tmp_path, functions, strip):
    bitcode = module(build, "".join(copy(f"f{number}", "i64", 8) for number in range(functions)))
    packed = tmp_path / "module.mill"
    call(sys.executable, "-m", "bitmill", "pack", bitcode, "-o", packed, *["--strip"] * strip)
    assert re.search(STREAMS["store"], "\n".join(build.instructions(build.bitmill(packed), "f0")))
