"""Code sinks: where compiled functions go."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.binding import OBJECT, is_emitted
from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.elf.builder import ImageBuilder
from bitmill.elf.image import Image
from bitmill.errors import Error
from bitmill.ir.module import FUNCTION, Module
from bitmill.targets.choice import choose_descriptor


@mypyc_attr(allow_interpreted_subclasses=True)
class CodeSink:
    """Hears of each function once, in an order that depends on workers. What it raises ends the work."""

    def start(self, module: Module) -> None:
        """Take the module, once its names are known and before any function. Workers are already busy."""

    def add(self, function: CompiledFunction) -> None:
        """Take a function's code."""
        raise NotImplementedError

    def refuse(self, function: i64, error: Error) -> None:
        """Take the reason why a function has no code."""
        raise NotImplementedError


@final
class ImageSink(CodeSink):
    """Builds an image. It takes functions and raises errors in module order, whatever order they come in."""

    def __init__(self, output: i64, apart: i64 = 0, is_part: bool = False, debug: bool = False) -> None:
        self._debug: Final = debug
        self._output: Final = output
        self._apart: Final = apart
        self._is_part: Final = is_part
        self._builder: ImageBuilder | None = None
        self._next: i64 = 0  # the global whose turn it is
        self._early: Final[dict[int, CompiledFunction | Error]] = {}

    def start(self, module: Module) -> None:
        descriptor = choose_descriptor(module)
        self._builder = ImageBuilder(
            module, self._output, descriptor.machine, descriptor.assemble, self._apart, self._is_part
        )
        if self._debug and len(module.units):
            from bitmill.dwarf.writer import DwarfWriter

            self._builder.debug = DwarfWriter(self._builder.linkage, self._output == OBJECT)
        self._advance(self._builder)

    def add(self, function: CompiledFunction) -> None:
        self._take(function.symbol, function)

    def refuse(self, function: i64, error: Error) -> None:
        self._take(function, error)

    def finish(self) -> Image:
        """Return the image, once every function is in."""
        assert self._builder is not None
        assert self._next == len(self._builder.module.globals)
        return self._builder.finish()

    def _take(self, function: i64, outcome: CompiledFunction | Error | None) -> None:
        builder = self._builder
        assert builder is not None
        assert outcome is not None
        if function != self._next:
            self._early[function] = outcome
            return
        while outcome is not None:
            if not isinstance(outcome, CompiledFunction):
                raise outcome
            builder.add(outcome)
            self._next += 1
            self._advance(builder)
            outcome = self._early.pop(self._next, None) if self._early else None

    def _advance(self, builder: ImageBuilder) -> None:
        values = builder.module.globals
        while self._next < len(values) and not (
            values[self._next].kind == FUNCTION and is_emitted(values[self._next])
        ):
            self._next += 1
