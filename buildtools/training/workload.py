"""Put an instrumented bitmill through its usual work: python -P workload.py SCRATCH."""

import lzma
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import bitmill

MODULES = Path(__file__).parent / "modules"
# How often each source's modules are compiled if not once, so that the mixture is like that of real programs.
WEIGHTS = {"systems": 24, "objects": 4, "values": 2}
# The command and its workers leave by `os._exit`, which would lose their counts.
COMMAND = """
import ctypes, os
os._exit = ctypes.CDLL(None).exit
from bitmill.cli.main import main
main()
"""

scratch = Path(sys.argv[1])
for text in sorted(MODULES.glob("*.ll.xz")):
    for _ in range(3):
        bitmill.compile(lzma.decompress(text.read_bytes()))
for packed in sorted(MODULES.glob("*.mill")):
    bitcode = bitmill.unpack(packed)
    current = bitmill.pack(bitcode)  # the file may be of a revision that does not stream
    for turn in range(WEIGHTS.get(packed.name.partition("-")[0], 1)):
        bitmill.compile(current if turn % 4 == 1 else bitcode)
    (scratch / "module.mill").write_bytes(current)
    (scratch / "module.bc").write_bytes(bitcode)
    for words in ([scratch / "module.bc", "-j", "1"], [scratch / "module.mill", "-j", "2"]):
        subprocess.run(
            [sys.executable, "-Pc", COMMAND, "compile", *words, "-o", scratch / "module.o"], check=True
        )
    if packed.name.startswith("objects"):
        empty = f'target triple = "{bitmill.open(bitcode).triple}"'.encode()
        bitmill.compile([bitcode, empty], function_sections=True)
        with suppress(bitmill.LinkError):  # this machine may have no C library for the target
            bitmill.compile([bitcode, empty], shared=True)
    if packed.name.startswith("systems"):
        bitmill.pack(bitcode, strip=True)
        for function in bitmill.open(bitcode).functions.values():
            for block in function.blocks:
                for instruction in block.instructions:
                    list(instruction.operands)
