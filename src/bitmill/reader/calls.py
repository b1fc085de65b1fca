"""Read calls and the instructions of exception handling."""

from typing import Final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.ir import attributes, types
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import AttributeList
from bitmill.ir.values import Value
from bitmill.reader.arithmetic import fast_math
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require
from bitmill.support.tables import NO_IDS

_FUNCLETS: Final = "funclet-based exception handling"


def read_call(operands: Operands) -> Value:
    """[attributes, convention and markers, fast-math flags if marked, type, callee, arguments...]"""
    described = _take_attributes(operands)
    markers = operands.take()
    require(markers & codes.CALL_EXPLICIT_TYPE != 0, "a call does not state its type")
    flags = fast_math(operands.take()) if markers & codes.CALL_HAS_FLAGS != 0 else i64(0)
    if markers & codes.CALL_MUST_TAIL != 0:
        flags |= op.MUST_TAIL | op.TAIL
        operands.function.has_must_tail = True
    elif markers & codes.CALL_TAIL != 0:
        flags |= op.TAIL
    call = _take_call(operands, op.CALL, described)
    call.aux = (markers >> codes.CALL_CONVENTION_SHIFT) & codes.CALL_CONVENTION_MASK
    call.flags |= flags
    return call


def read_invoke(operands: Operands) -> Value:
    """[attributes, convention, normal block, landing pad, type, callee, arguments...]"""
    require(operands.function.symbol.personality is not None, "an invoke has no personality function")
    described = _take_attributes(operands)
    convention = operands.take() & codes.CALL_CONVENTION_MASK
    operands.take_successors(2)
    operands.function.has_invokes = True
    call = _take_call(operands, op.INVOKE, described)
    call.aux = convention
    return call


def read_call_branch(operands: Operands) -> Value:
    """[attributes, convention, normal block, count, other blocks..., type, callee, arguments...]"""
    described = _take_attributes(operands)
    operands.take()
    operands.take_successors(1)
    operands.take_successors(min(operands.take(), operands.records.count))
    call = _take_call(operands, op.UNSUPPORTED, described)
    call.aux = codes.CALL_BRANCH
    return call


def _take_attributes(operands: Operands) -> AttributeList:
    return operands.header.attributes.at(operands.take())


def _take_call(operands: Operands, opcode: i64, described: AttributeList) -> Value:
    signature = operands.take_type()
    require(signature.kind == types.FUNCTION_KIND, "a call's type is not that of a function")
    callee = operands.take_callee()
    require(callee.type.kind == types.POINTER_KIND, "a callee is not a pointer")
    members, arguments = signature.members, operands.scratch
    named: i64 = len(members) - 1
    arguments.clear()
    while arguments.size < named or operands.remaining() > 0:
        if arguments.size >= named:
            require(signature.variadic, "a call has too many arguments")
            argument = operands.take_value()
        else:
            type = members[arguments.size + 1]
            argument = (
                operands.take_metadata() if type is types.METADATA_TYPE else operands.take_value_of(type)
            )
        if argument.type.kind != types.POINTER_KIND:
            require(described.param(arguments.size).flags & attributes.BY_VALUE == 0, "byval needs a pointer")
        arguments.push(argument.id)
    call = operands.function.new(opcode, members[0], callee.id)
    call.args, call.results = arguments.copy(), NO_IDS
    call.attributes, call.subject = described, signature
    call.flags = op.VARIADIC if signature.variadic else 0
    return call


def read_bundle(operands: Operands) -> None:
    """[tag, values...], before the call that it belongs to."""
    refusals = operands.header.bundle_refusals
    tag = operands.take()
    require(0 <= tag < len(refusals), "an operand bundle's tag is not defined")
    if refusals[tag]:
        operands.mark_unsupported(refusals[tag])


def read_landing_pad(operands: Operands) -> Value:
    """[type, is cleanup, count, (is filter, value)...]"""
    type = operands.take_type()
    require(type.sized, "a landing pad has a type that is not data")
    require(operands.function.symbol.personality is not None, "a landing pad has no personality function")
    is_cleanup, count, clauses = operands.take() != 0, operands.take(), operands.scratch
    clauses.clear()
    while clauses.size < count:
        kind: i64 = types.ARRAY_KIND if operands.take() != 0 else types.POINTER_KIND
        clause = operands.take_value()
        require(clause.is_constant() and clause.type.kind == kind, "a landing pad's clause is malformed")
        clauses.push(clause.id)
    pad = operands.function.new(op.LANDING_PAD, type)
    pad.args, pad.results = clauses.copy(), NO_IDS
    pad.flags = op.CLEANUP if is_cleanup else 0
    return pad


def read_funclet(operands: Operands, code: i64) -> Value:
    """Read one of Windows' exception instructions. Each starts with its parent's token."""
    operands.mark_unsupported(_FUNCLETS)
    gives_token = code != codes.CLEANUP_RETURN and code != codes.CATCH_RETURN
    parent = operands.take_value_of(types.TOKEN).id
    if gives_token:
        operands.take()
    operands.scratch.clear()
    if code == codes.CATCH_PAD or code == codes.CLEANUP_PAD:
        while operands.remaining() > 0:
            operands.scratch.push(operands.take_value().id)
    operands.take_successors(operands.remaining())
    value = operands.function.new(op.UNSUPPORTED, types.TOKEN if gives_token else types.VOID, parent)
    value.aux, value.args, value.subject = code, operands.scratch.copy(), None
    return value


def is_funclet_pad(value: Value) -> bool:
    """Whether a UNSUPPORTED instruction is one of those that do not end a block."""
    return value.aux == codes.CATCH_PAD or value.aux == codes.CLEANUP_PAD
