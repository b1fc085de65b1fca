"""`bitmill run` and `bitmill.load`, whole process, beside lli and llvmlite."""

import sys
from argparse import Namespace

from benchmarks.measure import BITMILL, Command, best_times, print_table
from benchmarks.modules import TINY
from tests.support.programs import LUA, SQLITE, merge
from tests.support.targets import HOST
from tests.support.tools import llvm

FASTEST_LLI = ("-jit-kind=mcjit", "-O0", "-relocation-model=pic", "-code-model=small")
WITH_BITMILL = (
    "import sys, bitmill; assert bitmill.load(sys.argv[1], cache=False).sqlite3_libversion_number()"
)
WITH_LLVMLITE = """
import ctypes, sys
import llvmlite.binding as llvm
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
machine = llvm.Target.from_default_triple().create_target_machine(opt=0, reloc="pic", codemodel="small")
code = machine.emit_object(llvm.parse_bitcode(open(sys.argv[1], "rb").read()))
builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
library = builder.export_symbol("sqlite3_libversion_number").link(jit := llvm.create_lljit_compiler(machine), "sqlite")
assert ctypes.CFUNCTYPE(ctypes.c_int)(library["sqlite3_libversion_number"])()
"""


def run(options: Namespace) -> None:
    lua, tiny = LUA.whole(HOST), TINY.whole(HOST)
    library, _shell, stub = SQLITE.modules(HOST)
    sqlite = merge("sqlite-library", [library, stub])
    script = ["-e", "print(1)"]
    run_lua = [*BITMILL, "run", "--no-cache", lua, "--", *script]
    run_tiny = [*BITMILL, "run", "--no-cache", tiny]
    work: dict[str, tuple[Command, Command]] = {
        "Lua's first output, beside lli": (run_lua, [llvm("lli"), lua, *script]),
        "The same, beside lli at its fastest": (run_lua, [llvm("lli"), *FASTEST_LLI, lua, *script]),
        "A tiny program, beside Python starting": (run_tiny, [sys.executable, "-c", "pass"]),
        "The same, beside lli": (run_tiny, [llvm("lli"), tiny]),
        "Load SQLite, beside llvmlite": (
            [sys.executable, "-c", WITH_BITMILL, sqlite],
            [sys.executable, "-c", WITH_LLVMLITE, sqlite],
        ),
    }
    rows = {}
    for name, (ours, theirs) in work.items():
        times = best_times({"bitmill": ours, "peer": theirs}, options)
        rows[name] = times | {"peer / bitmill": times["peer"] / times["bitmill"]}
    print_table("Run and load, in ms", rows, mean=False)
