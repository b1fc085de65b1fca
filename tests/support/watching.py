"""Look at a real compilation between two of its passes, or meddle with it."""

from collections.abc import Callable
from pathlib import Path

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.ir.function import Function
from bitmill.mir.function import MachineFunction
from bitmill.pipeline.options import Options
from bitmill.pipeline.passes import FunctionCompiler
from bitmill.reader.blocking import read_module


def compile_watching(
    module: Path, after: str, watch: Callable[[Function, MachineFunction], None]
) -> CompiledFunction:
    """Compile a module's only function in verify mode, and show it to `watch` after one of the machine passes."""
    header, (function,) = read_module(module.read_bytes())
    compiler = FunctionCompiler(header, Options(verify=True))
    compiler.tracer.observe(lambda name, machine: watch(function, machine) if name == after else None)
    return compiler.compile(function)
