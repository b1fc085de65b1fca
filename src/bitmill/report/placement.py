"""Compile functions and note where their registers are saved: the facts that `explain` shows."""

from dataclasses import dataclass
from typing import cast

from bitmill.codegen.binding import is_emitted
from bitmill.codegen.emit.compiled import ASSEMBLY, CompiledFunction
from bitmill.container.records import Body
from bitmill.errors import InvalidInputError, printable
from bitmill.inline_asm.statement import Statement
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.mir import opcodes
from bitmill.mir.function import BRANCHES, MachineFunction
from bitmill.mir.instruction import EPILOGUE, PROLOGUE, Instruction
from bitmill.pipeline.options import Options
from bitmill.pipeline.passes import FunctionCompiler
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import BODY, END, ModuleParser
from bitmill.report.names import readable
from bitmill.stream.opening import open_source
from bitmill.support.bits import bit

_MOST_NAMED = 3  # in an error


@dataclass(frozen=True)
class PlacedBlock:
    """What a report needs of a block. The compiler's own records last only until its next function."""

    number: int  # its place in the layout
    address: int
    frequency: float
    edges: list[tuple[int, float]]  # the number of each successor, and the edge's frequency
    active_on_entry: int  # a set of components, as are the next two
    set_up: int
    torn_down: int
    spills: int
    templates: list[bytes]  # of its inline assembly
    locations: list[int]  # of its instructions, in the source


@dataclass(frozen=True)
class Placement:
    """One compiled function. Figures are for an average call, by the compiler's own frequencies."""

    symbol: bytes
    body: Body
    blocks: list[PlacedBlock]  # as they are laid out
    compiled: CompiledFunction
    frame: int  # the frame's component

    @property
    def name(self) -> str:
        """The function's name, for a person."""
        return readable(self.symbol)

    @property
    def has_gaps(self) -> bool:
        """Whether the code only has room for its inline assembly."""
        return self.compiled.find(ASSEMBLY) is not None

    @property
    def components(self) -> int:
        """All that is set up anywhere."""
        found = 0
        for block in self.blocks:
            found |= block.set_up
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
        return sum(block.frequency * block.spills for block in self.blocks)

    def set_ups(self, components: int) -> float:
        """Return how many of some components are set up."""
        return sum(block.frequency * (block.set_up & components).bit_count() for block in self.blocks)


def _copy_block(function: MachineFunction, block: Block, address: int) -> PlacedBlock:
    code = function.code(block)
    instructions = code.instructions()
    statements = [function.statements[item.variant] for item in instructions if item.op == opcodes.ASSEMBLY]
    return PlacedBlock(
        number=block.rank,
        address=address,
        frequency=block.frequency,
        edges=[(edge.target.rank, edge.frequency) for edge in block.outgoing()],
        active_on_entry=code.active_on_entry,
        set_up=_components_of(instructions, PROLOGUE),
        torn_down=_components_of(instructions, EPILOGUE),
        spills=sum(item.op == opcodes.SPILL for item in instructions),
        templates=[cast(Statement, statement).template.spelling() for statement in statements],
        locations=[
            item.location for item in (*instructions, *([code.terminator] if code.exit == BRANCHES else []))
        ],
    )


def _components_of(instructions: list[Instruction], kind: int) -> int:
    components = 0
    for instruction in instructions:
        if instruction.kind == kind:
            components |= instruction.components
    return components


def _is_called(symbol: bytes, name: bytes) -> bool:
    spelled = readable(symbol)
    return printable(name) in (spelled, spelled.partition("(")[0])


class Examiner:
    """A module whose functions are compiled on request."""

    def __init__(self, data: bytes, shrink_wrap: str) -> None:
        self._parser, source = ModuleParser(debug=True), open_source(data)
        bodies = []
        while (event := next_event(self._parser, source)) != END:
            if event == BODY:
                bodies.append(self._parser.body)
        self.module = self._parser.module
        self.bodies = [body for body in bodies if is_emitted(self.module.globals[body.symbol])]
        self._compiler = FunctionCompiler(self.module, Options(shrink_wrap=shrink_wrap))
        self._compiler.tracer.observe(self._copy_blocks)
        self.target = self._compiler.target
        self.function = Function()  # the latest that was placed
        self._blocks: list[PlacedBlock] = []

    def _copy_blocks(self, name: str, function: MachineFunction) -> None:
        if name == "emit":
            address_of = self._compiler.emitter.address_of
            self._blocks = [_copy_block(function, block, address_of(block)) for block in function.graph.order]

    def find(self, name: bytes) -> Body:
        """Return the body of the function that has a symbol, or of the only one that has a demangled name."""
        for body in self.bodies:
            if self.module.globals[body.symbol].name == name:
                return body
        matches = [body for body in self.bodies if _is_called(self.module.globals[body.symbol].name, name)]
        if len(matches) == 1:
            return matches[0]
        if not matches:
            raise InvalidInputError(f"the module defines no function {printable(name)}")
        symbols = ", ".join(
            printable(self.module.globals[body.symbol].name) for body in matches[:_MOST_NAMED]
        )
        raise InvalidInputError(
            f"{len(matches)} functions are called {printable(name)}: name one, such as {symbols}"
        )

    def place(self, body: Body) -> Placement:
        """Compile one function."""
        compiled = self._compiler.compile(self._parser.decode(body, self.function))
        name = self.module.globals[body.symbol].name
        return Placement(name, body, self._blocks, compiled, bit(self.target.stack_pointer))
