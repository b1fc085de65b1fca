"""Encode the blocks in their final order, with the shortest branches that reach.

Each block's body is encoded once. Branches start short and grow until all fit; then bodies and branches are joined,
and the marks move with their blocks. A function with inline assembly keeps gaps, and `inline_asm` finishes it.
"""

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.compiled import CompiledFunction, Fragment, address_label, block_label, move_marks
from bitmill.codegen.emit.encoder import Encoder
from bitmill.codegen.emit.finish import resolve_labels, write_unwind_rules
from bitmill.codegen.frame.hooks import Frame
from bitmill.ir.function import Function
from bitmill.ir.graph import Block
from bitmill.mir.function import BRANCHES, DISPATCHES, INVOKES, JUMPS, MachineBlock
from bitmill.mir.registers import WORD
from bitmill.support.bits import align_up
from bitmill.support.tables import NONE, Links, Stack

TABLE_ENTRY_SIZE: Final = 4

_HOT_LOOP: Final = 3.0  # backward jumps to a block for each call, and for each fall into it
_TIGHT_LOOP: Final = 6  # blocks
_MOST_ROUNDS: Final = 12  # after these, all branches take their longest form
_FAR: Final = 1 << 30


@final
@mypyc_attr(acyclic=True)
class _Piece:
    """A block as it is emitted: padding, a body, perhaps a conditional branch, perhaps a jump."""

    def __init__(self) -> None:
        self.address: i64 = 0  # of its first instruction
        self.padding: i64 = 0  # that its body starts with
        self.body_start: i64 = 0  # in the encoder's output
        self.body_size: i64 = 0
        self.marks_end: i64 = 0
        self.branch_size: i64 = 0
        self.jump_size: i64 = 0
        self.branch_target: i64 = NONE  # a rank, as is the next
        self.jump_target: i64 = NONE
        self.labels: i64 = NONE  # a list
        self.alignment: i64 = 0  # if it starts a hot loop
        self.offset: i64 = 0  # from such a boundary
        self.is_weighed = False  # whether it is worth aligning has been decided
        self.is_entered_indirectly = False


@final
class Emitter:
    """Finishes functions whose blocks are laid out."""

    def __init__(self, encoder: Encoder, attachments: Attachments) -> None:
        self.written: Final = encoder.written  # with NONE after each block's
        self.columns: Final = encoder.columns
        self.compound: Final = encoder.compound
        self._encoder: Final = encoder
        self._function: Final = encoder.function
        self._attachments: Final = attachments
        self._pieces = vec[_Piece]()  # by rank
        self._lists: Final = Links()
        self._table_entries: Final = Stack()  # as marks
        self._out: Final = BytesWriter()
        self._alignment: i64 = 0  # that the function needs
        self._aligns_loops = False
        self._has_invokes = False

    def emit(self, source: Function, frame: Frame) -> CompiledFunction:
        """Return the function's code, with all that goes with it."""
        encoder, order = self._encoder, self._function.graph.order
        encoder.code.reset()
        encoder.texts.clear()
        encoder.written.clear()
        encoder.keeps_lines = source.is_unoptimised
        encoder.start(source, frame)
        self._alignment = 0 if self._function.optimize_for_size else encoder.entry_alignment
        self._aligns_loops = encoder.loop_alignment != 0 and not self._function.optimize_for_size
        self._reset_pieces(len(order))
        for block in order:
            self._plan_exit(block, self._function.code(block), self._pieces[block.rank])
        for block in order:
            self._encode_body(block, self._function.code(block), self._pieces[block.rank])
        rounds: i64 = 0
        self._assign_addresses()
        while self._grow_branches(rounds >= _MOST_ROUNDS):
            self._assign_addresses()
            rounds += 1
        return self._assemble(source)

    def address_of(self, block: Block) -> i64:
        """Return where a block of the latest function starts."""
        return self._pieces[block.rank].address

    def shift_of(self, block: Block) -> i64:
        """Return how far a block's instructions have moved since they were `written`."""
        piece = self._pieces[block.rank]
        return piece.address - piece.padding - piece.body_start

    def body_end(self, block: Block) -> i64:
        """Return where a block's branches start."""
        piece = self._pieces[block.rank]
        return piece.address - piece.padding + piece.body_size

    def has_branches(self, block: Block) -> bool:
        """Whether any code lies between a block's body and the next block."""
        is_last = block.rank + 1 == len(self._function.graph.order)
        return (
            self._pieces[block.rank].jump_size > 0
            if is_last
            else self._pieces[block.rank + 1].address > self.body_end(block)
        )

    def _reset_pieces(self, count: i64) -> None:
        while len(self._pieces) < count:
            self._pieces = append(self._pieces, _Piece())
        for rank in range(count):
            piece = self._pieces[rank]
            piece.branch_size = piece.jump_size = piece.padding = piece.alignment = piece.offset = 0
            piece.branch_target = piece.jump_target = piece.labels = NONE
            piece.is_weighed = piece.is_entered_indirectly = False
        self._lists.clear()
        self._table_entries.clear()
        self._has_invokes = False

    def _plan_exit(self, block: Block, code: MachineBlock, piece: _Piece) -> None:
        following = block.rank + 1
        if code.exit == BRANCHES:
            taken, other = block.first_edge, block.last_edge
            if taken.target.rank == following or (
                other.target.rank != following and other.frequency > taken.frequency
            ):
                self._encoder.invert(code.terminator)
                self._function.graph.swap_successors(block)
                taken, other = other, taken
            piece.branch_target = taken.target.rank
            piece.branch_size = self._encoder.branch_size(code.terminator, 0)
            self._note_jump(block, taken.target)
        elif code.exit == JUMPS or code.exit == INVOKES:
            other = block.first_edge
            if code.exit == INVOKES:
                self._has_invokes = True
                self._add_label(block.last_edge.target, block_label(block.last_edge.target.number), True)
        else:
            if code.exit == DISPATCHES:
                self._label_targets(block, code)
            return
        if other.target.rank != following:
            piece.jump_target = other.target.rank
            piece.jump_size = self._encoder.branch_size(None, 0)
            self._note_jump(block, other.target)

    def _note_jump(self, source: Block, target: Block) -> None:
        """Align a block that is mostly entered by jumps backwards. The first of those decides for all."""
        if target.rank <= source.rank and self._aligns_loops and target.frequency >= _HOT_LOOP:
            piece = self._pieces[target.rank]
            if not piece.is_weighed and self._is_tight(target, source) and self._is_hot_loop(target):
                piece.alignment = self._encoder.loop_alignment
            piece.is_weighed = True

    def _is_tight(self, first: Block, last: Block) -> bool:
        """Whether a loop is over so soon that a fetch more or less could matter."""
        if last.rank - first.rank >= _TIGHT_LOOP:
            return False
        order = self._function.graph.order
        return not any(order[rank].calls for rank in range(first.rank, last.rank + 1))

    def _is_hot_loop(self, block: Block) -> bool:
        backward, falling = 0.0, 1.0
        edge = block.first_in
        while edge is not None:
            exit = self._function.code(edge.source).exit
            if exit == JUMPS or exit == BRANCHES:
                if edge.source.rank >= block.rank:
                    backward += edge.frequency
                elif edge.source.rank == block.rank - 1:
                    falling = max(falling, edge.frequency)
            edge = edge.next_in
        return backward >= _HOT_LOOP * falling

    def _add_label(self, block: Block, label: i64, is_protected: bool) -> None:
        piece = self._pieces[block.rank]
        if piece.labels == NONE or self._lists.item(piece.labels) != label:
            piece.labels = self._lists.prepend(label, piece.labels)
        piece.is_entered_indirectly |= is_protected

    def _label_targets(self, block: Block, code: MachineBlock) -> None:
        edges = block.outgoing()
        for position in range(len(code.labels)):
            self._add_label(edges[position].target, address_label(code.labels[position]), True)
        for entry in range(len(code.table)):
            target, offset = edges[code.table[entry]].target, TABLE_ENTRY_SIZE * entry
            self._add_label(target, block_label(target.number), self._encoder.marks_table_targets)
            self._table_entries.push(code.table_offset + offset)
            self._table_entries.push(compiled.DISTANCE)
            self._table_entries.push(block_label(target.number))
            self._table_entries.push(offset)  # entries count from the table's start

    def _encode_body(self, block: Block, code: MachineBlock, piece: _Piece) -> None:
        encoder, buffer = self._encoder, self._encoder.code
        has_gaps = len(self._function.statements) > 0
        piece.body_start = len(buffer.out)
        if piece.alignment and has_gaps:  # only the assembler will know how much padding is needed
            encoder.leave_gap(b".balign %d" % piece.alignment, piece.alignment)
            self._alignment = max(self._alignment, piece.alignment)
            piece.padding, piece.alignment = piece.alignment, 0
        link = piece.labels
        while link != NONE:
            buffer.mark(compiled.LABEL, self._lists.item(link), 0)
            link = self._lists.next(link)
        end = code.terminator if code.exit == BRANCHES else code.boundary
        encoder.encode_block(code, end, block.rank == 0, piece.is_entered_indirectly)
        if self._function.is_described:
            encoder.written.push(NONE)
        if code.exit == INVOKES:
            buffer.mark(compiled.CALL_SITE, block_label(block.last_edge.target.number), code.action)
            if code.terminator.imm:
                buffer.marks.items[buffer.marks.size - compiled.MARK_FIELDS] = encoder.return_point
        if has_gaps:
            buffer.mark(compiled.BRANCHES, NONE, 0)
        piece.body_size = len(buffer.out) - piece.body_start
        piece.marks_end = buffer.marks.size
        if piece.alignment:
            if piece.branch_target == block.rank:
                piece.alignment, piece.offset = encoder.place_loop(code, piece.body_size + piece.branch_size)
            self._alignment = max(self._alignment, piece.alignment)

    def _assign_addresses(self) -> None:
        address: i64 = 0
        for rank in range(len(self._function.graph.order)):
            piece = self._pieces[rank]
            if piece.alignment:
                address = align_up(address - piece.offset, piece.alignment) + piece.offset
            piece.address = address + piece.padding
            address += piece.body_size + piece.branch_size + piece.jump_size

    def _grow_branches(self, to_longest: bool) -> bool:
        pieces, reach = self._pieces, self._encoder.short_reach
        has_grown = False
        for rank in range(len(self._function.graph.order)):
            piece = pieces[rank]
            here = piece.address - piece.padding + piece.body_size
            after_branch = here + piece.branch_size
            if piece.branch_target != NONE:
                distance = i64(_FAR) if to_longest else pieces[piece.branch_target].address - here
                if not -reach <= distance <= reach:
                    branch = self._function.code(self._function.graph.order[rank]).terminator
                    size = self._encoder.branch_size(branch, distance)
                    if size > piece.branch_size:
                        piece.branch_size, has_grown = size, True
            if piece.jump_target != NONE:
                distance = i64(_FAR) if to_longest else pieces[piece.jump_target].address - after_branch
                if not -reach <= distance <= reach:
                    size = self._encoder.branch_size(None, distance)
                    if size > piece.jump_size:
                        piece.jump_size, has_grown = size, True
        return has_grown

    def _join(self) -> bytes:
        function, encoder, out, marks = (
            self._function,
            self._encoder,
            self._out,
            self._encoder.code.marks.items,
        )
        write_i64_le(encoder.code.out, 0)  # bodies are copied by whole words
        bodies = encoder.code.out.getvalue()
        out.truncate(0)
        first_mark: i64 = 0
        for block in function.graph.order:
            piece = self._pieces[block.rank]
            start = piece.address - piece.padding
            if piece.alignment:
                encoder.write_padding(out, start - len(out))
            for position in range(piece.body_start, piece.body_start + piece.body_size, WORD):
                write_i64_le(out, read_i64_le(bodies, position))
            out.truncate(start + piece.body_size)
            if piece.branch_target != NONE:
                distance = self._pieces[piece.branch_target].address - len(out)
                encoder.write_branch(out, function.code(block).terminator, distance, piece.branch_size)
            if piece.jump_target != NONE:
                encoder.write_branch(
                    out, None, self._pieces[piece.jump_target].address - len(out), piece.jump_size
                )
            move_marks(marks, first_mark, piece.marks_end, start - piece.body_start)
            first_mark = piece.marks_end
            if len(function.statements):
                marks[first_mark - 1] = piece.branch_size + piece.jump_size  # the addend of BRANCHES
        return out.getvalue()

    def _assemble(self, source: Function) -> CompiledFunction:
        encoder, attachments = self._encoder, self._attachments
        alignment = max(max(source.symbol.alignment, self._alignment), encoder.instruction_alignment)
        code = self._join()
        fragments = [Fragment(compiled.CODE, code, alignment, encoder.code.marks.copy())]
        if len(attachments.constants):
            data, entries = bytes(attachments.constants), self._table_entries.copy()
            fragments.append(Fragment(compiled.CONSTANTS, data, attachments.constants_alignment, entries))
        if self._has_invokes:
            fragments.append(attachments.handlers.fragment())
        fragments += attachments.fragments
        function = CompiledFunction(source.symbol.index, fragments)
        if encoder.texts:
            fragments += [Fragment(compiled.ASSEMBLY, text) for text in encoder.texts]
            return function
        write_unwind_rules(function, encoder.instruction_alignment)
        if self._has_invokes or self._table_entries.size or attachments.names_blocks:
            resolve_labels(function)
        return function
