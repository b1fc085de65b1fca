"""The pass list: from a decoded function body to its machine code."""

from typing import final

from bitmill.codegen.allocate.driver import allocate_registers
from bitmill.codegen.compiled import CompiledFunction
from bitmill.codegen.emit import emit
from bitmill.codegen.frequencies import estimate_frequencies
from bitmill.codegen.hoist import hoist_addresses
from bitmill.codegen.layout import lay_out
from bitmill.codegen.loops import find_loops
from bitmill.codegen.select.driver import select_instructions
from bitmill.codegen.shrink_wrap import shrink_wrap
from bitmill.codegen.simplify import simplify
from bitmill.codegen.slots import pack_slots
from bitmill.codegen.verify.allocation import verify_allocation
from bitmill.codegen.verify.components import verify_components
from bitmill.codegen.verify.legality import verify_legality
from bitmill.errors import Error, VerificationError, printable
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.legalise.driver import Legaliser
from bitmill.pipeline.options import SHRINK_WRAP_MODES, Options
from bitmill.pipeline.trace import Tracer
from bitmill.targets.choice import choose_target


@final
class FunctionCompiler:
    """Compiles the functions of one module, each by itself."""

    def __init__(self, module: Module, options: Options) -> None:
        self._target = choose_target(module, options.output)
        self._legaliser = Legaliser(module, self._target.rules)
        self._shrink_wrap = SHRINK_WRAP_MODES.index(options.shrink_wrap)
        self._verify = options.verify
        self.tracer = Tracer(module, self._target, options.trace)

    def compile(self, function: Function) -> CompiledFunction:
        """Compile a function, which is used up."""
        try:
            return self._run_passes(function)
        except (Error, VerificationError) as error:
            raise type(error)(f"function {printable(function.symbol.name)}: {error}") from None

    def _run_passes(self, function: Function) -> CompiledFunction:
        target, tracer = self._target, self.tracer
        tracer.after("read", function, None)
        function.features = target.subtarget(function.attributes.function).features
        self._legaliser.run(function)
        tracer.after("legalise", function, None)
        if self._verify:
            verify_legality(function)
        code = select_instructions(target, function)
        tracer.after("select", function, code)
        find_loops(code)
        estimate_frequencies(code)
        tracer.after("frequencies", function, code)
        hoist_addresses(code)
        tracer.after("hoist", function, code)
        allocate_registers(code)
        tracer.after("allocate", function, code)
        pack_slots(code)
        tracer.after("slots", function, code)
        frame = target.frame(function, code)
        shrink_wrap(code, frame, self._shrink_wrap)
        tracer.after("shrink-wrap", function, code)
        if self._verify:
            verify_allocation(code, frame.frame_component)
        simplify(code)
        tracer.after("simplify", function, code)
        lay_out(code)
        tracer.after("layout", function, code)
        if self._verify:
            verify_components(code, frame.preserved, frame.frame_component)
        compiled = emit(target.encoder(function, frame))
        tracer.after("emit", function, code)
        return compiled

    def report(self) -> None:
        """Print the time that each pass took, if that was asked for."""
        self.tracer.report()
