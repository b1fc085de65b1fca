"""Select what moves bulk memory on the stack: dynamic allocation, and arguments passed by value."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.machine import DST, TIED, A
from bitmill.codegen.select.convention import VECTOR_SIZE, WORD
from bitmill.codegen.select.lowering import Lowering
from bitmill.codegen.slots import STACK_ALIGNMENT
from bitmill.ir.attributes import NO_IMPLICIT_FLOAT
from bitmill.ir.values import Value
from bitmill.support.tables import NONE

_LONGEST_UNROLLED_COPY: Final = 256


def select_alloca(lowering: Lowering, identity: i64, value: Value) -> None:
    """Select an ALLOCA that is dynamic, or more aligned than the stack."""
    builder = lowering.builder
    slack = max(value.imm - STACK_ALIGNMENT, 0)
    result = builder.result(identity)
    if value.a == NONE:
        start = builder.slot_address(builder.slot(identity), 0)
    else:
        padded = builder.displaced(builder.register(value.a), slack + STACK_ALIGNMENT - 1)
        size = builder.temporary(WORD)
        lowering.align_down(size, padded, STACK_ALIGNMENT)
        start = builder.temporary(WORD) if slack else result
        instruction = lowering.grow_stack(b"probe-stack" in builder.function.attributes.function.strings)
        builder.use(instruction, size, A)
        builder.define(instruction, start, DST | TIED)
        builder.pin_frame()
    if slack:
        lowering.align_down(result, builder.displaced(start, slack), value.imm)


def copy_argument(lowering: Lowering, pointer: i64, size: i64, offset: i64) -> None:
    """Copy the memory at an IR value into the outgoing stack arguments. No byte beyond it is read."""
    avoids_vectors = lowering.builder.function.attributes.function.flags & NO_IMPLICIT_FLOAT != 0
    if size > _LONGEST_UNROLLED_COPY:
        lowering.copy_large_argument(lowering.builder.register(pointer), size, offset)
        return
    piece = i64(WORD) if avoids_vectors else i64(VECTOR_SIZE)
    while piece > size:
        piece >>= 1
    done: i64 = 0
    while done < size:
        done = min(done, size - piece)  # the last piece overlaps the one before
        lowering.store(lowering.load(pointer, piece, done), piece, NONE, offset + done)
        done += piece
