"""First output from a cached program, by `run` and by `load`, beside Python's own start."""

import os
import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import BITMILL, Command, best_times, print_table
from tests.support.programs import LUA, SQLITE
from tests.support.targets import HOST

QUERY = """
import ctypes, sys, bitmill
lib, database, statement = bitmill.load(sys.argv[1]), ctypes.c_void_p(), ctypes.c_void_p()
lib.sqlite3_open(b":memory:", ctypes.byref(database))
lib.sqlite3_prepare_v2(database, b"SELECT 6 * 7", -1, ctypes.byref(statement), None)
lib.sqlite3_step(statement)
print(lib.sqlite3_column_int(statement, 0))
"""
SCRIPT = """
import sys, bitmill
lib = bitmill.load(sys.argv[1])
state = lib.luaL_newstate()
lib.luaL_openlibs(state)
lib.luaL_loadstring(state, b"print(6 * 7)")
lib.lua_pcallk(state, 0, 0, 0, 0, None)
"""


def run(options: Namespace) -> None:
    sqlite, lua = SQLITE.whole(HOST, options.variant), LUA.whole(HOST, options.variant)
    work: dict[str, Command] = {
        "SQLite, `run`": [*BITMILL, "run", sqlite, "--", ":memory:", "SELECT 6 * 7"],
        "SQLite, `load`": [sys.executable, "-c", QUERY, sqlite],
        "Lua, `run`": [*BITMILL, "run", lua, "--", "-e", "print(6 * 7)"],
        "Lua, `load`": [sys.executable, "-c", SCRIPT, lua],
    }
    once, often = (Namespace(runs=runs, cpu_time=options.cpu_time) for runs in (1, 4 * options.runs))
    python = [sys.executable, "-c", "pass"]
    rows = {}
    for name, command in work.items():
        with TemporaryDirectory(dir=os.environ["BITMILL_CACHE"]) as folder:
            os.environ["BITMILL_CACHE"] = folder
            times = best_times({"first time": command}, once)
            output = min(_first_output(command) for _ in range(often.runs))
            times |= best_times({"cached": command, "Python": python}, often)
            os.environ["BITMILL_CACHE"] = str(Path(folder).parent)
        rows[name] = times | {"cached / Python": times["cached"] / times["Python"]}
        if not options.cpu_time:
            rows[name] |= {"first output": output, "first output / Python": output / times["Python"]}
    print_table("From the cache, in ms. All but the first output are whole processes", rows, mean=False)


def _first_output(command: Command) -> float:
    start = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": "1"}
    ) as process:
        assert process.stdout is not None and process.stdout.readline() == b"42\n"
        return 1000 * (time.perf_counter() - start)
