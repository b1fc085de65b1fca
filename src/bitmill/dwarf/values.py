"""Attributes whose values are constants or expressions in the metadata."""

from librt.strings import BytesWriter
from mypy_extensions import i64, u8

from bitmill.codegen.debug.expressions import write_number
from bitmill.dwarf import format as dw
from bitmill.dwarf.catalogue import Catalogue
from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf as tags
from bitmill.ir import metadata, types
from bitmill.ir import opcodes as op
from bitmill.ir.metadata import Metadata
from bitmill.support.bits import bit
from bitmill.support.leb128 import write_unsigned


def is_signed(nodes: Metadata, type: i64) -> bool:
    """Whether the constants of a type are signed."""
    type = di.underlying_type(nodes, type)
    if nodes.kind(type) == di.COMPOSITE_TYPE and nodes.field(type, di.TAG) == tags.TAG_ENUMERATION_TYPE:
        type = di.underlying_type(nodes, nodes.reference(type, di.TYPE_BASE))
        if nodes.kind(type) != di.BASIC_TYPE:
            return True
    encoding = nodes.field(type, di.BASIC_ENCODING) if nodes.kind(type) == di.BASIC_TYPE else i64(0)
    return encoding == tags.ATE_SIGNED or encoding == tags.ATE_SIGNED_CHAR


def add_integer(catalogue: Catalogue, name: i64, number: i64, bits: i64, signed: bool) -> None:
    """Add the integer in the low bits of a word."""
    if 0 < bits < 63:
        number &= bit(bits) - 1
        number -= 2 * (number & bit(bits - 1)) if signed else i64(0)
    if signed:
        catalogue.entries.signed(name, number)
    else:
        catalogue.entries.unsigned(name, number)


def add_bytes(catalogue: Catalogue, name: i64, data: bytes, signed: bool) -> None:
    """Add a wide integer, which as a number of 64 bits more debuggers understand."""
    number = int.from_bytes(data, "little", signed=signed)
    if -(1 << 63) <= number < 1 << 63:
        add_integer(catalogue, name, number, 64, signed)
    else:
        catalogue.entries.block(name, dw.FORM_BLOCK, data, 0, len(data))


def add_constant(catalogue: Catalogue, name: i64, node: i64, type: i64) -> None:
    """Add what a VALUE holds, if that is a number."""
    constant = catalogue.nodes.constant(node)
    if constant.op == op.INTEGER:
        add_integer(catalogue, name, constant.imm, constant.type.bits, is_signed(catalogue.nodes, type))
    elif constant.op == op.BITS and constant.type.kind == types.INTEGER_KIND:
        add_bytes(catalogue, name, constant.data, is_signed(catalogue.nodes, type))
    elif constant.op == op.BITS:
        catalogue.entries.block(name, dw.FORM_BLOCK, constant.data, 0, len(constant.data))


def add_dynamic(catalogue: Catalogue, name: i64, node: i64, field: i64) -> None:
    """Add a property that is a constant, the content of a variable or the result of an expression."""
    nodes = catalogue.nodes
    source = nodes.reference(node, field)
    kind = nodes.kind(source)
    if kind == metadata.VALUE:
        number = nodes.integer(source, -1)
        if number != -1 or name != dw.AT_COUNT:
            add_integer(catalogue, name, number, 64, number < 0)
    elif kind == di.EXPRESSION:
        out = BytesWriter()
        if write_operations(out, nodes, source) and len(out):
            add_expression(catalogue, name, out)
    else:
        catalogue.add_reference(name, node, field)


def add_expression(catalogue: Catalogue, name: i64, out: BytesWriter) -> None:
    """Add an expression that has been written apart."""
    catalogue.entries.block(name, dw.FORM_EXPRLOC, out.getvalue(), 0, len(out))


def write_operations(out: BytesWriter, nodes: Metadata, expression: i64) -> bool:
    """Write an EXPRESSION but for its fragment. Return whether all its operations are DWARF's own."""
    position: i64 = 1
    while position < nodes.size(expression):
        operation, operand = nodes.field(expression, position), nodes.field(expression, position + 1)
        position += 1 + tags.operand_count(operation)
        if operation == tags.OP_CONSTU or operation == tags.OP_CONSTS:
            write_number(out, operand)
        elif operation == tags.OP_PLUS_UCONST and operand < 0:
            write_number(out, operand)
            out.append(tags.OP_PLUS)
        elif operation == tags.OP_PLUS_UCONST or (operation == tags.OP_DEREF_SIZE and 0 < operand <= 8):
            out.append(u8(operation))
            write_unsigned(out, operand)
        elif _stands_alone(operation):
            out.append(u8(operation))
        elif operation != tags.OP_LLVM_FRAGMENT:
            return False
    return True


def _stands_alone(operation: i64) -> bool:
    if operation in (
        tags.OP_DEREF,
        tags.OP_STACK_VALUE,
        tags.OP_PUSH_OBJECT_ADDRESS,
        tags.OP_DUP,
        tags.OP_OVER,
    ):
        return True
    return (
        tags.OP_SWAP <= operation <= tags.OP_XOR
        or tags.OP_EQ <= operation <= tags.OP_NE
        or (tags.OP_LIT0 <= operation < tags.OP_REG0)
    )
