"""Encode the blocks in their final order, with the shortest branches that reach.

Each block's body is encoded once. Branches start short and grow until all fit; then bodies and
branches are joined, and everything that was recorded by position moves with its block.
A function with inline assembly is only sketched: `assembly/stretch.py` finishes it.
"""

from typing import Final, final

from librt.strings import BytesWriter
from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.compiled import DISTANCE, OWN_CODE, RELOCATION_FIELDS, CompiledFunction, Sketch
from bitmill.codegen.encoder import Encoder
from bitmill.codegen.machine import BRANCHES, INVOKES, JUMPS, Instruction, MachineBlock
from bitmill.inline_asm.sketch import Gap, outline
from bitmill.support.bits import align_up
from bitmill.support.tables import NO_IDS, NONE, filled, zeros

TABLE_ENTRY_SIZE: Final = 4

_CODE_ALIGNMENT: Final = 16
_HOT_LOOP: Final = 3.0  # backward jumps to a block for each call, and for each fall into it
_MOST_ROUNDS: Final = 12  # after these, all branches take their longest form
_FAR: Final = 1 << 30


@final
@mypyc_attr(acyclic=True)
class _Piece:
    """A block as it is emitted: padding, a body, perhaps a conditional branch, perhaps a jump."""

    def __init__(self, block: MachineBlock) -> None:
        self.block = block
        self.aligned = False
        self.body_start: i64 = 0  # in the encoder's output
        self.body_size: i64 = 0
        self.relocations_end: i64 = 0
        self.rules_end: i64 = 0
        self.branch: Instruction | None = None
        self.branch_target: i64 = NONE
        self.branch_size: i64 = 0
        self.jump_target: i64 = NONE
        self.jump_size: i64 = 0


@final
@mypyc_attr(acyclic=True)
class _Assembler:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.function = encoder.function
        self.pieces = vec[_Piece]([_Piece(self.function.blocks[number]) for number in self.function.order])
        self.address = filled(NONE, len(self.function.blocks))
        self.sketch = Sketch() if self.function.assembly else None

    def encode_bodies(self) -> None:
        encoder, order = self.encoder, self.function.order
        indirect = self._find_indirect_targets()
        for rank in range(len(order)):
            piece = self.pieces[rank]
            block = piece.block
            self._plan_exit(piece, order[rank + 1] if rank + 1 < len(order) else i64(NONE))
            piece.body_start = len(encoder.out)
            count = len(block.instructions) - (1 if block.exit == JUMPS or block.exit == BRANCHES else 0)
            encoder.encode_block(block, count, indirect[block.number] != 0)
            piece.body_size = len(encoder.out) - piece.body_start
            piece.relocations_end = len(encoder.code.relocations)
            piece.rules_end = len(encoder.unwinder.positions)

    def _find_indirect_targets(self) -> vec[i64]:
        indirect = filled(0, len(self.function.blocks))
        for piece in self.pieces:
            block = piece.block
            if block.exit == INVOKES:
                indirect[block.successors[1]] = 1
            elif len(block.labels) or (len(block.table) and self.function.marks_table_targets):
                for successor in block.successors:
                    indirect[successor] = 1
        return indirect

    def _plan_exit(self, piece: _Piece, following: i64) -> None:
        block = piece.block
        if block.exit == BRANCHES:
            taken, other = block.successors[0], block.successors[1]
            if taken == following or (other != following and block.weights[1] > block.weights[0]):
                self.encoder.invert(block.terminator)
                taken, other = other, taken
            piece.branch = block.terminator
            piece.branch_target = taken
            piece.branch_size = self.encoder.branch_size(piece.branch, 0)
        elif block.exit == JUMPS or block.exit == INVOKES:
            other = block.successors[0]
        else:
            return
        if other != following:
            piece.jump_target = other
            piece.jump_size = self.encoder.branch_size(None, 0)

    def align_loops(self) -> None:
        """Align the blocks that are mostly entered by a jump backwards."""
        backward = zeros(len(self.function.blocks))
        falling = zeros(len(self.function.blocks))
        seen = filled(0, len(self.function.blocks))
        for piece in self.pieces:
            block = piece.block
            seen[block.number] = 1
            if block.exit == JUMPS or block.exit == BRANCHES:
                for position in range(len(block.successors)):
                    successor = block.successors[position]
                    if seen[successor]:
                        backward[successor] += block.weights[position]
                    elif successor != piece.branch_target and successor != piece.jump_target:
                        falling[successor] = block.weights[position]
        for piece in self.pieces:
            number = piece.block.number
            piece.aligned = backward[number] >= _HOT_LOOP * max(falling[number], 1.0)

    def relax(self) -> None:
        rounds: i64 = 0
        while True:
            self._assign_addresses()
            rounds += 1
            if not self._grow_branches(rounds > _MOST_ROUNDS):
                return

    def _assign_addresses(self) -> None:
        address: i64 = 0
        for piece in self.pieces:
            if piece.aligned:
                address = (
                    align_up(address, _CODE_ALIGNMENT) if self.sketch is None else address + _CODE_ALIGNMENT
                )
            self.address[piece.block.number] = address
            address += piece.body_size + piece.branch_size + piece.jump_size

    def _grow_branches(self, to_longest: bool) -> bool:
        grown = False
        for piece in self.pieces:
            here = self.address[piece.block.number] + piece.body_size
            after_branch = here + piece.branch_size
            if piece.branch_target != NONE:
                distance = i64(_FAR) if to_longest else self.address[piece.branch_target] - here
                size = self.encoder.branch_size(piece.branch, distance)
                if size > piece.branch_size:
                    piece.branch_size, grown = size, True
            if piece.jump_target != NONE:
                distance = i64(_FAR) if to_longest else self.address[piece.jump_target] - after_branch
                size = self.encoder.branch_size(None, distance)
                if size > piece.jump_size:
                    piece.jump_size, grown = size, True
        return grown

    def join(self) -> bytes:
        encoder = self.encoder
        bodies = encoder.out.getvalue()
        out = BytesWriter()
        relocation: i64 = 0
        rule: i64 = 0
        for piece in self.pieces:
            address = self.address[piece.block.number]
            if address > len(out):
                encoder.write_padding(out, address - len(out))
            out.write(bodies[piece.body_start : piece.body_start + piece.body_size])
            if piece.branch_target != NONE:
                distance = self.address[piece.branch_target] - len(out)
                encoder.write_branch(out, piece.branch, distance, piece.branch_size)
            if piece.jump_target != NONE:
                encoder.write_branch(out, None, self.address[piece.jump_target] - len(out), piece.jump_size)
            while relocation < piece.relocations_end:
                encoder.code.relocations[relocation] += address - piece.body_start
                relocation += RELOCATION_FIELDS
            while rule < piece.rules_end:
                encoder.unwinder.positions[rule] += address - piece.body_start
                rule += 1
        return out.getvalue()

    def fill_tables(self, output: CompiledFunction) -> None:
        call_sites = NO_IDS
        for piece in self.pieces:
            block = piece.block
            for entry in range(len(block.table)):
                offset = TABLE_ENTRY_SIZE * entry  # entries count from the table's start
                target = self.address[block.successors[block.table[entry]]]
                output.constants.relocate(block.terminator.imm + offset, DISTANCE, OWN_CODE, target + offset)
                if self.sketch is not None:
                    self.sketch.table_targets = append(self.sketch.table_targets, target)
            for position in range(len(block.labels)):
                output.labels[block.labels[position]] = self.address[block.successors[position]]
            if block.exit == INVOKES:
                # The call is last, and a personality looks up the byte before the return address.
                end = self.address[block.number] + piece.body_size
                call_sites = append(append(call_sites, end - 1), end)
                call_sites = append(append(call_sites, self.address[block.successors[1]]), block.action)
        handlers = self.function.handlers
        if handlers is not None and len(call_sites):
            handlers.write(call_sites, len(output.code.data), output.exception_table)

    def complete_sketch(self, sketch: Sketch, output: CompiledFunction) -> None:
        """Padding is a gap too, since only the assembler will know how much is needed."""
        gaps: list[Gap] = []
        pending = self.encoder.gaps[::-1]
        for piece in self.pieces:
            address = self.address[piece.block.number]
            if piece.aligned:
                gaps.append(Gap(address - _CODE_ALIGNMENT, _CODE_ALIGNMENT, b".balign %d" % _CODE_ALIGNMENT))
            while pending and pending[-1].position < piece.body_start + piece.body_size:
                gaps.append(pending.pop())
                gaps[-1].position += address - piece.body_start
            end = address + piece.body_size
            sketch.branches = append(append(sketch.branches, end), end + piece.branch_size + piece.jump_size)
        outline(sketch, output.symbol, gaps, len(output.code.data), self.encoder.unwinder)
        output.sketch = sketch


def emit(encoder: Encoder) -> CompiledFunction:
    """Finish a function whose blocks are laid out."""
    function = encoder.function
    output = function.output
    assembler = _Assembler(encoder)
    assembler.encode_bodies()
    if function.aligns_code and not function.optimize_for_size:
        output.code.alignment = max(output.code.alignment, _CODE_ALIGNMENT)
        if len(function.loops):
            assembler.align_loops()
    assembler.relax()
    function.addresses = assembler.address
    output.code.data = assembler.join()
    output.constants.data = bytes(function.literals)
    assembler.fill_tables(output)
    if assembler.sketch is None:
        output.unwind = encoder.unwinder.finish()
        resolve_labels(output)
    else:
        assembler.complete_sketch(assembler.sketch, output)
    return output


def resolve_labels(output: CompiledFunction) -> None:
    """Complete the code's references to its own blocks. One that no jump can reach may have any address."""
    relocations = output.code.relocations
    for first in range(0, len(relocations), RELOCATION_FIELDS):
        if relocations[first + 2] == OWN_CODE:
            packed = relocations[first + 3]
            relocations[first + 3] = output.labels.get(packed >> 8, 0) + ((packed & 0xFF) ^ 0x80) - 0x80
