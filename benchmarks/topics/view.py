"""`bitmill.open` beside llvmlite: listing a module's functions, and walking all its operands."""

import sys
from argparse import Namespace

from benchmarks.measure import print_table
from tests.support.tools import call

# Each script times itself from after its imports, and prints seconds.
TIMED = "import sys, time\n{setup}\nstart = time.perf_counter()\n{work}\nprint(time.perf_counter() - start)"
LIBRARIES = {
    "bitmill": ("from bitmill import open as read", "read(sys.argv[1]).functions.values()"),
    "llvmlite": (
        "import llvmlite.binding as llvm",
        "llvm.parse_bitcode(open(sys.argv[1], 'rb').read()).functions",
    ),
}
WORK = {
    "list": "names = [function.name for function in {functions}]",
    "walk": """
for function in {functions}:
    for block in function.blocks:
        for instruction in block.instructions:
            instruction.opcode
            for operand in instruction.operands:
                pass
""",
}


def run(options: Namespace) -> None:
    rows = {}
    for program in options.programs:
        module = program.bitcode(options.target, options.variant)
        for task, work in WORK.items():
            times = {}
            for library, (setup, functions) in LIBRARIES.items():
                script = TIMED.format(setup=setup, work=work.format(functions=functions))
                runs = [float(call(sys.executable, "-c", script, module)) for _ in range(options.runs)]
                times[library] = 1000 * min(runs)
            rows[f"{program.name}: {task}"] = times | {
                "llvmlite / bitmill": times["llvmlite"] / times["bitmill"]
            }
    print_table("Reading from Python, in ms after importing", rows, mean=False)
