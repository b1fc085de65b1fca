"""Small modules, and ways to look at them, for the tests of the containers and the reader."""

from collections.abc import Callable
from pathlib import Path

from bitmill.container.bitcode.abbreviations import UNABBREVIATED_ID
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.container.rewrite.record_list import RecordList, read_entries
from bitmill.container.rewrite.writer import write_entries
from bitmill.ir.text import function_text
from bitmill.reader.blocking import read_module
from tests.support.reference import bitcode
from tests.support.targets import X86_64
from tests.support.tools import ROOT, call, llvm

FOLDER = ROOT / "tests" / "container"
# The source, the clang and its flags.
SAMPLES = {
    "c-22": ("sample.c", 22, "-O2"),
    "c-22-debug": ("sample.c", 22, "-O2 -g"),
    "c-19-unoptimised": ("sample.c", 19, "-O0 -fno-discard-value-names"),
    "c-19-thin": ("sample.c", 19, "-O2 -flto=thin"),
    "c-14-debug": ("sample.c", 14, "-O2 -g"),
    "c++-22-lto": ("sample.cpp", 22, "-O2 -flto"),
    "c++-14": ("sample.cpp", 14, "-O1"),
    "text": ("sample.ll", 22, ""),
}


def sample(name: str) -> Path:
    """Return the bitcode of one of `SAMPLES`."""
    source, clang, flags = SAMPLES[name]
    return bitcode(X86_64, FOLDER / source, *flags.split(), clang=clang)


def assemble(text: str) -> bytes:
    """Return the bitcode of textual IR, valid or not, exactly as it is written."""
    return call(llvm("llvm-as"), "-disable-verify", "-o", "-", stdin=text.encode())


def disassemble(data: bytes) -> str:
    """Return what LLVM reads in bitcode, once it has verified it."""
    return call(llvm("opt"), "-passes=verify", "-S", "-o", "-", stdin=data).decode()


def ir_text(data: bytes) -> list[str]:
    """Return what bitmill reads in each function."""
    module, functions = read_module(data, tolerant=True)
    return [function_text(function, module) for function in functions]


def edited(
    data: bytes, block: int, code: int, edit: Callable[[list[int]], list[int]], new_code: int = -1
) -> bytes:
    """Return bitcode in which the first record of a kind has other operands, and perhaps another code."""
    entries, records = read_entries(data), Records()
    result = RecordList(entries.prefix, entries.suffix)
    blocks, done = [-1], False
    for entry in range(len(entries.codes)):
        found, abbreviation = entries.load(entry, records), entries.abbreviation(entry)
        if found == SUB_BLOCK:
            blocks.append(entries.opens(entry))
        elif found == END_BLOCK:
            blocks.pop()
        elif (blocks[-1], found) == (block, code) and not done:
            operands = edit(list(records.copy()))
            records.reserve(len(operands))
            for index, operand in enumerate(operands):
                records.operands[index] = operand
            records.count, abbreviation, done = len(operands), UNABBREVIATED_ID, True
            found = new_code if new_code >= 0 else code
        result.add(found, abbreviation, records, entries.has_blob(entry))
    assert done
    return write_entries(result)
