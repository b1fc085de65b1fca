"""Read calls and the instructions of exception handling."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.ir import attributes, types
from bitmill.ir import opcodes as op
from bitmill.ir.values import Call, Value
from bitmill.reader.arithmetic import fast_math
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require
from bitmill.support.tables import NONE

_FUNCLETS: Final = "funclet-based exception handling"


def read_call(operands: Operands) -> Value:
    """[attributes, convention and markers, fast-math flags if marked, type, callee, arguments...]"""
    call = _begin(operands, op.CALL)
    markers = operands.take()
    require(markers & codes.CALL_EXPLICIT_TYPE != 0, "a call does not state its type")
    call.aux = (markers >> codes.CALL_CONVENTION_SHIFT) & codes.CALL_CONVENTION_MASK
    if markers & codes.CALL_HAS_FLAGS != 0:
        call.flags = fast_math(operands.take())
    if markers & codes.CALL_MUST_TAIL != 0:
        call.flags |= op.MUST_TAIL | op.TAIL
    elif markers & codes.CALL_TAIL != 0:
        call.flags |= op.TAIL
    return _finish(operands, call)


def read_invoke(operands: Operands) -> Value:
    """[attributes, convention, normal block, landing pad, type, callee, arguments...]"""
    require(operands.function.symbol.personality is not None, "an invoke has no personality function")
    call = _begin(operands, op.INVOKE)
    call.aux = operands.take() & codes.CALL_CONVENTION_MASK
    operands.take_successors(2)
    return _finish(operands, call)


def read_call_branch(operands: Operands) -> Value:
    """[attributes, convention, normal block, count, other blocks..., type, callee, arguments...]"""
    operands.mark_foreign("asm goto (callbr)")
    call = _begin(operands, op.FOREIGN)
    call.aux = codes.CALL_BRANCH
    operands.take()
    operands.take_successors(1)
    operands.take_successors(operands.take())
    return _finish(operands, call)


def _begin(operands: Operands, opcode: i64) -> Call:
    call = Call(opcode, types.VOID, NONE)
    call.attributes = operands.header.attributes.at(operands.take())
    return call


def _finish(operands: Operands, call: Call) -> Value:
    signature = operands.take_type()
    require(signature.kind == types.FUNCTION_KIND, "a call's type is not that of a function")
    call.subject = signature
    call.type = signature.members[0]
    call.variadic = signature.variadic
    call.a = operands.take_callee()
    require(operands.type_of(call.a).kind == types.POINTER_KIND, "a callee is not a pointer")
    arguments = vec[i64](capacity=operands.remaining())
    for position in range(1, len(signature.members)):
        type = signature.members[position]
        is_metadata = type is types.METADATA_TYPE
        arguments = append(
            arguments, operands.take_metadata() if is_metadata else operands.take_value_of(type)
        )
    while operands.remaining() > 0:
        require(signature.variadic, "a call has too many arguments")
        arguments = append(arguments, operands.take_value())
    call.args = arguments
    for position in range(min(len(arguments), len(call.attributes.params))):
        if call.attributes.params[position].flags & attributes.BY_VALUE != 0:
            require(operands.type_of(arguments[position]).kind == types.POINTER_KIND, "byval needs a pointer")
    return call


def read_bundle(operands: Operands) -> None:
    """[tag, values...], before the call that it belongs to."""
    refusals = operands.header.bundle_refusals
    tag = operands.take()
    require(0 <= tag < len(refusals), "an operand bundle's tag is not defined")
    if refusals[tag]:
        operands.mark_foreign(refusals[tag])


def read_landing_pad(operands: Operands) -> Value:
    """[type, is cleanup, count, (is filter, value)...]"""
    pad = Call(op.LANDING_PAD, operands.take_type(), NONE)
    require(pad.type.sized, "a landing pad has a type that is not data")
    require(operands.function.symbol.personality is not None, "a landing pad has no personality function")
    pad.flags = op.CLEANUP if operands.take() != 0 else 0
    for _ in range(operands.take()):
        kind: i64 = types.ARRAY_KIND if operands.take() != 0 else types.POINTER_KIND
        clause = operands.take_value()
        is_constant = (
            operands.homes[clause] == NONE and operands.function.values[clause].op <= op.LAST_CONSTANT
        )
        require(is_constant and operands.type_of(clause).kind == kind, "a landing pad's clause is malformed")
        pad.args = append(pad.args, clause)
    return pad


def read_funclet(operands: Operands, code: i64) -> Value:
    """Read one of Windows' exception instructions. Each starts with its parent's token."""
    operands.mark_foreign(_FUNCLETS)
    gives_token = code != codes.CLEANUP_RETURN and code != codes.CATCH_RETURN
    value = Value(op.FOREIGN, types.TOKEN if gives_token else types.VOID, operands.take_value_of(types.TOKEN))
    value.aux = code
    if gives_token:
        operands.take()
    if code == codes.CATCH_PAD or code == codes.CLEANUP_PAD:
        while operands.remaining() > 0:
            value.args = append(value.args, operands.take_value())
    else:
        operands.take_successors(operands.remaining())
    return value
