"""The pass list: from a decoded function body to its machine code."""

from typing import TYPE_CHECKING, Final, final

from bitmill.codegen.blocks.flags import FlagOptimiser
from bitmill.codegen.blocks.jump_threading import thread_jumps
from bitmill.codegen.blocks.layout import BlockLayout
from bitmill.codegen.blocks.move_lifting import lift_moves
from bitmill.codegen.blocks.tail_duplication import duplicate_tails
from bitmill.codegen.blocks.tail_merging import TailMerger
from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.compiled import WARNING, CompiledFunction
from bitmill.codegen.emit.emitter import Emitter
from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.frame.shrink_wrap import ShrinkWrapper
from bitmill.codegen.frame.slots import SlotPacker
from bitmill.codegen.regalloc.driver import RegisterAllocator
from bitmill.codegen.select.driver import Selector
from bitmill.codegen.subtarget import Subtarget
from bitmill.errors import Error, VerificationError, printable
from bitmill.ir.attributes import INSTRUMENTED, OPTIMIZE_NONE
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.legalise.driver import Legaliser
from bitmill.legalise.memory import stack_protector
from bitmill.mir.function import MachineFunction
from bitmill.mir.registers import VECTOR_CLASS, WIDE_VECTOR_SIZE, WIDTH, in_class
from bitmill.pipeline.options import SHRINK_WRAP_MODES, Options
from bitmill.pipeline.trace import Tracer
from bitmill.support.bits import count
from bitmill.targets.choice import choose_target
from bitmill.transform.address_phis import unify_addresses
from bitmill.transform.addresses import AddressSplitter
from bitmill.transform.branches import simplify_branches
from bitmill.transform.call_checks import check_calls
from bitmill.transform.computed_jumps import merge_computed_jumps
from bitmill.transform.counters import simplify_counters
from bitmill.transform.frequencies import FrequencyEstimator
from bitmill.transform.hoist import hoist_addresses
from bitmill.transform.invokes import isolate_outcomes
from bitmill.transform.loops import LoopFinder
from bitmill.transform.mem2reg import Promoter
from bitmill.transform.redundancy import remove_redundancy
from bitmill.transform.returns import duplicate_returns
from bitmill.transform.schedule import schedule
from bitmill.transform.sink import sink_values
from bitmill.transform.sroa import ScalarReplacer
from bitmill.transform.stack_checks import insert_stack_checks
from bitmill.transform.switches import lower_switches

if TYPE_CHECKING:
    from bitmill.codegen.debug.driver import Describer


def _is_optimised(function: Function) -> bool:
    return not function.is_unoptimised and not function.attributes.function.flags & OPTIMIZE_NONE


@final
class FunctionCompiler:
    """Compiles the functions of one module, each by itself. It owns all the passes' tables, and reuses them."""

    def __init__(self, module: Module, options: Options) -> None:
        target, machine, attachments = choose_target(module, options.output), MachineFunction(), Attachments()
        target.choose_processor(options.cpu)
        lowering, encoder = target.make_lowering(machine, attachments), target.make_encoder(machine)
        self.target: Final = target
        self._machine: Final = machine
        self._attachments: Final = attachments
        self._replacer: Final = ScalarReplacer(module)
        self._promoter: Final = Promoter(module)
        self._legaliser: Final = Legaliser(module, target.rules)
        self._loops: Final = LoopFinder()
        self._frequencies: Final = FrequencyEstimator()
        self._addresses: Final = AddressSplitter()
        self._selector: Final = Selector(lowering, target.make_statement_selector)
        self._allocator: Final = RegisterAllocator(machine)
        self._slots: Final = SlotPacker(machine)
        self._shrink_wrapper: Final = ShrinkWrapper(machine, SHRINK_WRAP_MODES.index(options.shrink_wrap))
        self._flags: Final = FlagOptimiser(machine, target.make_flag_rules())
        self._tails: Final = TailMerger(machine)
        self._layout: Final = BlockLayout(machine, encoder.short_span)
        self.emitter: Final = Emitter(encoder, attachments)
        self.tracer: Final = Tracer(target, machine, options)
        self._describer: Describer | None = None
        if options.debug and len(module.units):
            from bitmill.codegen.debug import driver

            self._describer = driver.Describer(target, lowering, self.emitter)
            self._promoter.writes = self._describer.promoted
            self._replacer.slices = self._describer.slices

    def compile(self, function: Function) -> CompiledFunction:
        """Compile a function, which is used up."""
        try:
            return self._run_passes(function)
        except (Error, VerificationError) as error:
            raise type(error)(f"function {printable(function.symbol.name)}: {error}") from None

    def _run_passes(self, function: Function) -> CompiledFunction:
        subtarget = self.target.subtarget(function.attributes.function)
        function.features = subtarget.features
        self._attachments.reset()
        self.tracer.after("read", function)
        describer = (
            self._describer if self._describer is not None and self._describer.start(function) else None
        )
        self._machine.is_described = describer is not None
        self._legalise(function, describer)
        has_vector_code = self._legaliser.has_made_vector_code()
        if has_vector_code:
            remove_redundancy(function)
            self.tracer.after("redundancy", function)
        self._shape_graph(function)
        self._analyse(function)
        if has_vector_code:
            self._arrange_vector_code(function, subtarget)
        frame = self._generate(function, subtarget, describer)
        self.tracer.verify_allocated(frame)
        self._arrange_blocks(function, describer)
        self.tracer.verify_final(frame)
        compiled = self.emitter.emit(function, frame)
        self.tracer.after("emit", function)
        if describer is not None:
            describer.describe(function, frame, compiled)
            self.tracer.after("describe", function)
        return compiled

    def _legalise(self, function: Function, describer: "Describer | None") -> None:
        stack_protector.plan(self.target.module, function)  # LLVM judges the objects as they were written
        if self.target.has_segments and self.target.module.has_segments:
            from bitmill.legalise.memory import segments

            segments.mark_accesses(self.target.module, function)
        if _is_optimised(function):
            self._replacer.run(function)
            self.tracer.after("sroa", function)
        if not function.is_unoptimised:
            self._promoter.run(function)
        if describer is not None:
            describer.before_legalisation(function)
        self.tracer.after("mem2reg", function)
        self._legaliser.run(function)
        if describer is not None:
            describer.after_legalisation()
        self.tracer.after("legalise", function)

    def _arrange_vector_code(self, function: Function, subtarget: Subtarget) -> None:
        if self.target.join_halves(function):
            self.tracer.after("pairing", function)
        schedule(function, count(in_class(subtarget.registers.allocatable, VECTOR_CLASS)))
        self.tracer.after("schedule", function)

    def _shape_graph(self, function: Function) -> None:
        tracer = self.tracer
        simplify_branches(function)
        tracer.after("branches", function)
        if function.has_switches:
            lower_switches(function)
            tracer.after("switches", function)
        if function.has_computed_jumps:
            merge_computed_jumps(function)
            tracer.after("computed-jumps", function)
        duplicate_returns(function)
        tracer.after("returns", function)
        if function.has_invokes:
            isolate_outcomes(function)
            tracer.after("invokes", function)
        if function.guard_ranks is not None:
            insert_stack_checks(function)
            tracer.after("stack-checks", function)

    def _analyse(self, function: Function) -> None:
        target, tracer = self.target, self.tracer
        self._loops.run(function.graph)
        tracer.after("loops", function)
        if target.module.checks_calls:
            for warning in check_calls(target.module, function):
                self._attachments.add(WARNING, warning)
            tracer.after("call-checks", function)
        unify_addresses(function)
        tracer.after("address-phis", function)
        self._frequencies.run(function)
        tracer.after("frequencies", function)
        if function.graph.loop_count and _is_optimised(function):
            simplify_counters(function)
            tracer.after("counters", function)
        if target.splits_addresses:
            self._addresses.run(function)
            tracer.after("addresses", function)
        hoist_addresses(function)
        tracer.after("hoist", function)
        if _is_optimised(function) and len(function.graph.order) > 1:
            sink_values(function)
            tracer.after("sink", function)

    def _generate(self, function: Function, subtarget: Subtarget, describer: "Describer | None") -> Frame:
        tracer = self.tracer
        self._selector.run(function, subtarget)
        if describer is not None:
            describer.after_selection(function)
        tracer.after("select", function)
        self._allocator.run()
        tracer.after("allocate", function)
        self._slots.run()
        tracer.after("slots", function)
        if self._machine.register_classes & WIDTH >= WIDE_VECTOR_SIZE:
            self.target.leave_wide_code(self._machine)
            tracer.after("vzeroupper", function)
        frame = self.target.frame(function, self._machine, subtarget)
        self._shrink_wrapper.run(frame)
        tracer.after("shrink-wrap", function)
        if function.attributes.function.flags & INSTRUMENTED:
            self.target.make_instrumenter(self._machine, self._attachments).run(function, frame)
            tracer.after("instrument", function)
        return frame

    def _arrange_blocks(self, function: Function, describer: "Describer | None") -> None:
        machine, tracer = self._machine, self.tracer
        if describer is not None:
            describer.after_shrink_wrapping(function)
        thread_jumps(machine)
        tracer.after("simplify", function)
        if describer is not None and function.is_unoptimised:
            describer.lay_out(function)
            tracer.after("layout", function)
            return
        lift_moves(machine)
        tracer.after("lift-moves", function)
        self._flags.run()
        tracer.after("flags", function)
        self._tails.run()
        tracer.after("merge-tails", function)
        duplicate_tails(machine)
        tracer.after("duplicate-tails", function)
        self._layout.run()
        tracer.after("layout", function)

    def report(self) -> None:
        """Print the time that each pass took, if that was asked for."""
        self.tracer.report()
