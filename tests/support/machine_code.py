"""Machine code that a test builds by hand, as it stands after register allocation."""

from collections.abc import Sequence
from pathlib import Path

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.binding import OBJECT
from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.emitter import Emitter
from bitmill.codegen.frame.hooks import Frame
from bitmill.elf.builder import ImageBuilder
from bitmill.elf.relocatable import write_object
from bitmill.ir.graph import Graph
from bitmill.mir.function import BRANCHES, DISPATCHES, LEAVES, MachineBlock, MachineFunction
from bitmill.mir.instruction import Instruction
from bitmill.mir.registers import RegisterFile
from bitmill.reader.blocking import read_module
from bitmill.support.tables import NONE
from bitmill.targets.choice import choose_descriptor, choose_target
from tests.support.reference import bitcode
from tests.support.targets import Target

_NO_REGISTERS = RegisterFile(0, 0)


def instruction(opcode: int, size: int = 8, **fields: int) -> Instruction:
    """Return an instruction with some fields set, which belongs to no function."""
    made = Instruction(NONE)
    made.reset(opcode, size, NONE)
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def empty_function(registers: RegisterFile = _NO_REGISTERS) -> MachineFunction:
    """Return a function with no blocks."""
    function = MachineFunction()
    function.reset(Graph(), registers)
    return function


def append_code(function: MachineFunction, block: MachineBlock, code: Sequence[Instruction]) -> None:
    """Put copies of some instructions at the end of a block."""
    for item in code:
        function.duplicate(item, block.boundary)
        function.duplicates.size -= 2  # the original is in no function, so the checkers need not know it


def add_block(
    function: MachineFunction,
    code: Sequence[Instruction],
    exit: int,
    edges: Sequence[tuple[int, float]] = (),
    frequency: float = 0.0,
    **fields: object,
) -> MachineBlock:
    """Add the next block in order. Each edge is the number of a successor and a frequency.

    A block that branches, dispatches or leaves has the last of its instructions as its terminator.
    """
    graph = function.graph
    number = len(graph.order)
    while graph.block_count <= max([number, *(successor for successor, _ in edges)]):
        graph.new_block()
    function.blocks = vec[MachineBlock]([*list(function.blocks)[:number], MachineBlock()])
    graph.set_order(vec[i64](range(number + 1)), number + 1)
    graph.blocks[number].frequency = frequency
    for successor, edge_frequency in edges:
        graph.link(graph.blocks[number], graph.blocks[successor]).frequency = edge_frequency
    block = function.blocks[number]
    append_code(function, block, code)
    block.exit = exit
    if exit in (BRANCHES, DISPATCHES, LEAVES):
        block.terminator = block.boundary.previous
    for name, value in fields.items():
        setattr(block, name, value)
    return block


class HandBuilt:
    """The function `f` of an otherwise empty module, with no blocks yet."""

    def __init__(self, target: Target, attributes: str = "") -> None:
        text = f"define void @f() {attributes} {{ ret void }}"
        self.module, (self.source,) = read_module(bitcode(target, text, language="ll").read_bytes())
        self.target = choose_target(self.module, OBJECT)
        self.subtarget = self.target.subtarget(self.source.attributes.function)
        self.source.features = self.subtarget.features
        self.function = empty_function(self.subtarget.registers)
        self.attachments = Attachments()
        self.encoder = self.target.make_encoder(self.function)

    def frame(self) -> Frame:
        return self.target.frame(self.source, self.function, self.subtarget)

    def return_instruction(self) -> Instruction:
        lowering = self.target.make_lowering(empty_function(self.subtarget.registers), Attachments())
        lowering.builder.start(self.source)
        return lowering.emit_return()

    def write(self, frame: Frame, path: Path) -> Path:
        """Encode the function, and write it as an object."""
        descriptor = choose_descriptor(self.module)
        builder = ImageBuilder(self.module, OBJECT, descriptor.machine, descriptor.assemble)
        builder.add(Emitter(self.encoder, self.attachments).emit(self.source, frame))
        path.write_bytes(b"".join(write_object(builder.finish())))
        return path
