"""Compile functions and note where their registers are saved: the facts that `explain` shows."""

from dataclasses import dataclass

from bitmill.codegen import machine
from bitmill.codegen.binding import is_emitted
from bitmill.codegen.compiled import CompiledFunction
from bitmill.codegen.machine import MachineBlock, MachineFunction
from bitmill.container.records import Body
from bitmill.errors import InvalidInputError, printable
from bitmill.pipeline.options import Options
from bitmill.pipeline.passes import FunctionCompiler
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import BODY, END, ModuleParser
from bitmill.stream.opening import open_source
from bitmill.support.bits import bit
from bitmill.targets.choice import choose_target


@dataclass(frozen=True)
class Placement:
    """One compiled function. Figures are for an average call, by the compiler's own frequencies."""

    name: str
    body: Body
    code: MachineFunction
    compiled: CompiledFunction
    frame: int  # the frame's component

    @property
    def blocks(self) -> list[MachineBlock]:
        """The blocks, as they are laid out."""
        return [self.code.blocks[number] for number in self.code.order]

    @property
    def components(self) -> int:
        """All that is set up anywhere."""
        found = 0
        for block in self.blocks:
            found |= changed_in(block, machine.SETS_UP)
        return found

    @property
    def plain_saves(self) -> int:
        """The saves of a prologue at the entry."""
        return (self.components & ~self.frame).bit_count()

    @property
    def saves(self) -> float:
        """The saves as they are placed."""
        return self.set_ups(~self.frame)

    @property
    def spills(self) -> float:
        """The stores of values that the allocator keeps in no register."""
        return sum(
            block.frequency
            for block in self.blocks
            for item in block.instructions
            if item.op == machine.SPILL
        )

    def set_ups(self, components: int) -> float:
        """Return how many of some components are set up."""
        return sum(
            block.frequency * (changed_in(block, machine.SETS_UP) & components).bit_count()
            for block in self.blocks
        )


def changed_in(block: MachineBlock, care: int) -> int:
    """Return the components that a block sets up, or those that it tears down."""
    changed = 0
    for instruction in block.instructions:
        if instruction.care == care:
            changed |= instruction.clobbers
    return changed


class Examiner:
    """A module whose functions are compiled on request."""

    def __init__(self, data: bytes, shrink_wrap: str) -> None:
        self._parser, source = ModuleParser(), open_source(data)
        bodies = []
        while (event := next_event(self._parser, source)) != END:
            if event == BODY:
                bodies.append(self._parser.body)
        self.module = self._parser.module
        self.bodies = [body for body in bodies if is_emitted(self.module.globals[body.symbol])]
        options = Options(shrink_wrap=shrink_wrap)
        self.target = choose_target(self.module, options.output)
        self._compiler = FunctionCompiler(self.module, options)
        self._compiler.tracer.observe(self._keep)

    def _keep(self, name: str, code: MachineFunction) -> None:
        self._code = code

    def find(self, name: bytes) -> Body:
        """Return the body of a function."""
        for body in self.bodies:
            if self.module.globals[body.symbol].name == name:
                return body
        raise InvalidInputError(f"the module defines no function {printable(name)}")

    def place(self, body: Body) -> Placement:
        """Compile one function."""
        compiled = self._compiler.compile(self._parser.decode(body))
        name = printable(self.module.globals[body.symbol].name)
        return Placement(name, body, self._code, compiled, bit(self.target.stack_pointer))
