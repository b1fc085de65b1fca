"""Machine code that a test builds by hand, as it stands after register allocation."""

from collections.abc import Sequence
from pathlib import Path

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.codegen.compiled import OBJECT
from bitmill.codegen.emit import emit
from bitmill.codegen.frame import Frame
from bitmill.codegen.machine import Instruction, MachineBlock, MachineFunction
from bitmill.elf.builder import ImageBuilder
from bitmill.elf.relocatable import write_object
from bitmill.reader.blocking import read_module
from bitmill.targets.choice import choose_target
from harness.reference import bitcode
from harness.targets import Target


def instruction(opcode: int, size: int = 8, **fields: int) -> Instruction:
    """Return an instruction with some fields set."""
    made = Instruction(opcode, size)
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def add_block(
    function: MachineFunction,
    code: Sequence[Instruction],
    exit: int,
    edges: Sequence[tuple[int, float]] = (),
    **fields: object,
) -> MachineBlock:
    """Add the next block in order. Each edge is a successor and a frequency."""
    block = function.new_block()
    block.instructions = vec[Instruction](code)
    block.exit = exit
    block.rank = block.number
    for successor, frequency in edges:
        block.link(successor, frequency)
    for name, value in fields.items():
        setattr(block, name, value)
    function.order = vec[i64]([*function.order, block.number])
    return block


class HandBuilt:
    """The function `f` of an otherwise empty module, with no blocks yet."""

    def __init__(self, target: Target, attributes: str = "") -> None:
        text = f"define void @f() {attributes} {{ ret void }}"
        self.module, (self.source,) = read_module(bitcode(target, text, language="ll").read_bytes())
        self.target = choose_target(self.module, OBJECT)
        self.function = MachineFunction(self.source.symbol.index, self.target.registers)

    def frame(self) -> Frame:
        return self.target.frame(self.source, self.function)

    def return_instruction(self) -> Instruction:
        return self.target.lowering(self.source, self.function).return_instruction()

    def write(self, frame: Frame, path: Path) -> Path:
        """Encode the function, and write it as an object."""
        builder = ImageBuilder(self.module, OBJECT)
        builder.add(emit(self.target.encoder(self.source, frame)))
        path.write_bytes(b"".join(write_object(builder.finish())))
        return path
