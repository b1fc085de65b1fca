"""Constants that refer to no other value."""

from typing import Final

from librt.strings import BytesWriter, write_i64_le
from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import Records, characters
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant, InlineAssembly
from bitmill.ir.types import Type
from bitmill.reader.rules import require

_SIDE_EFFECTS: Final = 1
_ALIGNS_STACK: Final = 2
_INTEL_SYNTAX: Final = 4
_MAY_UNWIND: Final = 8
_WORD_MASK: Final = (1 << 64) - 1


def typed(opcode: i64, type: Type, imm: i64) -> Constant:
    """Return a new constant, which is unsupported if its type is."""
    constant = Constant(opcode, type, imm)
    if not type.legal:
        constant.unsupported = type.unsupported
    return constant


def integer(type: Type, value: i64) -> Constant:
    """Return the constant of a type of at most 64 bits that has the low bits of a value."""
    if type.bits == 1:
        value &= 1
    elif type.bits < 64:
        sign: i64 = 1 << (type.bits - 1)
        value = (value & (sign - 1)) - (value & sign)
    return typed(op.INTEGER, type, value)


def null(type: Type) -> Constant:
    """Return the constant whose bits are all zero."""
    if type.kind == types.POINTER_KIND or (type.kind == types.INTEGER_KIND and type.bits <= 64):
        return typed(op.INTEGER, type, 0)
    if type.kind == types.INTEGER_KIND or type.kind == types.FLOAT_KIND:
        return bits(type, b"")
    return typed(op.METADATA if type is types.TOKEN else op.ZERO, type, 0)


def read_integer(records: Records, type: Type) -> Constant:
    """Read an integer of one word or of several. A vector has it in every lane.

    Missing words are zero. Only Zig gives a wide integer in the one-word record, and it means just that,
    although LLVM 22 reads the word as signed.
    """
    if type.kind == types.INTEGER_KIND and type.bits <= 64:
        return integer(type, codes.signed(records.at(0)))
    scalar = type.scalar
    require(scalar.kind == types.INTEGER_KIND, "an integer constant has another type")
    if scalar.bits <= 64:
        return _splat(type, integer(scalar, codes.signed(records.at(0))))
    words = BytesWriter()
    for index in range(records.count):
        write_i64_le(words, codes.signed(records.operands[index]))
    return _splat(type, _number(scalar, int.from_bytes(words.getvalue(), "little")))


def read_float(records: Records, type: Type) -> Constant:
    """Read a floating-point number. A vector has it in every lane."""
    scalar = type.scalar
    require(scalar.kind == types.FLOAT_KIND, "a floating-point constant has another type")
    if scalar.bits <= 64:
        data = BytesWriter()
        write_i64_le(data, records.at(0))
        data.truncate(scalar.size)
        return _splat(type, bits(scalar, data.getvalue()))
    pattern = int(records.at(0)) & _WORD_MASK
    if scalar is types.X86_FP80:  # the sign, the exponent and 48 bits come first, then the lowest 16
        pattern = pattern << 16 | int(records.at(1) & 0xFFFF)
    else:
        pattern |= int(records.at(1)) << 64
    return _splat(type, _number(scalar, pattern))


def read_sequence(records: Records, type: Type, terminated: bool) -> Constant:
    """Read the deferred operands of an array or vector of scalars, to which a C string adds a zero."""
    is_sequence = type.kind == types.ARRAY_KIND or type.kind == types.VECTOR_KIND
    require(is_sequence, "a data constant has the wrong length")
    element = type.element
    require(is_plain(element), "a data constant has an element type that it cannot have")
    data = BytesWriter()
    records.write_operands(data, element.size)
    require(type.count == records.count + i64(terminated), "a data constant has the wrong length")
    for _ in range(type.size - len(data)):
        data.append(0)
    return bits(type, data.getvalue())


def read_assembly(records: Records, start: i64, type: Type) -> Constant:
    """Read inline assembly, whose flags are the operand at `start`."""
    require(type.kind == types.POINTER_KIND, "inline assembly is not a pointer")
    flags = records.at(start)
    template = _counted_text(records, start + 1)
    assembly = InlineAssembly(template, _counted_text(records, start + 2 + len(template)))
    assembly.has_side_effects = flags & _SIDE_EFFECTS != 0
    assembly.aligns_stack = flags & _ALIGNS_STACK != 0
    assembly.intel_syntax = flags & _INTEL_SYNTAX != 0
    assembly.may_unwind = flags & _MAY_UNWIND != 0
    return assembly


def _counted_text(records: Records, start: i64) -> bytes:
    length = records.at(start)
    require(0 <= length < records.count - start, "inline assembly is cut short")
    return characters(records.operands, start + 1, start + 1 + length)


def is_plain(element: Type) -> bool:
    """Whether a data constant can have elements of a type."""
    is_number = element.kind == types.INTEGER_KIND or element.kind == types.FLOAT_KIND
    return is_number and element.legal and 8 <= element.bits <= 64


def bits(type: Type, data: bytes) -> Constant:
    """Return the constant that has these bytes in memory, and then zeros."""
    constant = typed(op.BITS, type, 0)
    constant.data = data if len(data) == type.size else data + b"\0" * (type.size - len(data))
    return constant


def _number(type: Type, pattern: int) -> Constant:
    return bits(type, (pattern & ((1 << int(type.bits)) - 1)).to_bytes(type.size, "little"))


def _splat(type: Type, lane: Constant) -> Constant:
    if type is lane.type:
        return lane
    if is_plain(lane.type):
        whole = lane if lane.op == op.BITS else _number(lane.type, lane.imm)
        return bits(type, whole.data * type.count)
    vector = typed(op.AGGREGATE, type, 0)
    vector.parts = vec[Constant]([lane] * type.count)
    return vector
