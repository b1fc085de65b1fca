"""One call of an intrinsic, as operand forms and expansions see it, and what they share."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I1, VOID, Type
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import lanes, shuffles
from bitmill.support.tables import NONE, table_of
from bitmill.targets.x86_64.intrinsics.table import Row


@final
class Call:
    """The arguments that have no role, with the types of the row."""

    def __init__(self, row: Row, opcode: i64) -> None:
        self.row: Final = row
        self.opcode: Final = opcode
        self.type: Final = row.signature.results[0] if row.signature.results else VOID  # of the first result
        self.operands: Final[list[i64]] = []
        self.immediates: Final[list[i64]] = []  # each as a byte

    def operand(self, position: int) -> i64:
        """Return an operand, or NONE if there are not so many."""
        return self.operands[position] if position < len(self.operands) else i64(NONE)

    @property
    def immediate(self) -> i64:
        """The first constant, or zero."""
        return self.immediates[0] if self.immediates else i64(0)

    def says(self, word: bytes) -> bool:
        """Whether a word is among the row's details."""
        return word in self.row.details


def on_registers(
    edit: Editor, opcode: i64, type: Type, a: i64, b: i64 = NONE, imm: i64 = 0, c: i64 = NONE
) -> i64:
    """Apply an instruction to each register of its operands. One that has fewer than `a` serves them all."""
    if not shapes.is_vector(type):
        return edit.native(opcode, type, a, b, imm, c)
    firsts, seconds, thirds = edit.parts(a), _registers(edit, b), _registers(edit, c)
    is_wide = type.bits > len(firsts) * shapes.REGISTER_BITS
    register = shapes.wide_register_type(type.element) if is_wide else shapes.register_type(type.element)
    results = [
        edit.native(opcode, register, firsts[n], seconds[n % len(seconds)], imm, thirds[n % len(thirds)])
        for n in range(len(firsts))
    ]
    return edit.bundle(type, results) if is_wide else lanes.from_narrow(edit, type, results)


def _registers(edit: Editor, id: i64) -> list[i64]:
    return [NONE] if id == NONE else edit.parts(id)


def together(edit: Editor, results: list[i64]) -> i64:
    """Return what stands for all the results of an intrinsic."""
    if len(results) == 1:
        return results[0]
    members = edit.new(op.PARTS, VOID)
    members.args = table_of(results)
    return members.id


def vector_of(edit: Editor, element: Type, numbers: list[int]) -> i64:
    """Return the constant with these lanes."""
    pattern = 0
    bits: int = element.bits
    for number in numbers[::-1]:
        pattern = pattern << bits | number % (1 << bits)
    return edit.from_pattern(shapes.vector_type(element, len(numbers)), pattern)


def first_lanes(edit: Editor, vector: i64, count: i64) -> i64:
    """Return a vector without any lanes past a count."""
    return vector if edit.type(vector).count <= count else shuffles.take(edit, vector, 0, count)


def padded(edit: Editor, vector: i64, count: i64) -> i64:
    """Return a vector with zeros after its lanes, up to a count."""
    type = edit.type(vector)
    if type.count == count:
        return vector
    whole = shuffles.take(edit, vector, 0, count)
    picks = [lane if lane < type.count else count + lane for lane in range(count)]
    return edit.shuffle(whole, picks, edit.constant(edit.type(whole), 0))


def as_mask(edit: Editor, id: i64, count: i64) -> i64:
    """Return the first lanes of a mask that is given as one, as the bits of an integer, or as the signs of a vector."""
    type = edit.type(id)
    if lanes.is_mask(type):
        return first_lanes(edit, id, count)
    if shapes.is_vector(type):
        return first_lanes(edit, edit.test(op.SLT, edit.bits_of(id), 0), count)
    mask = shapes.vector_type(I1, count)
    bits = lanes.pattern_of(edit, id)
    if bits is not None:
        return edit.from_pattern(mask, bits % (1 << int(count)))
    return edit.cast(op.BITCAST, edit.resize(id, shapes.integer_type(count)), mask)


def mask_bits(edit: Editor, mask: i64) -> i64:
    """Return the integer that has a bit for each lane of a mask."""
    return edit.cast(op.BITCAST, mask, shapes.integer_type(edit.type(mask).count))


def spread_mask(edit: Editor, mask: i64, like: Type) -> i64:
    """Return a mask as integers that are as wide as a scalar type."""
    return edit.resize(mask, shapes.vector_type(shapes.integer_type(like.bits), edit.type(mask).count), True)
