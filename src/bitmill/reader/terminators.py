"""Read the instructions that end a block, other than calls. Each leaves its targets in `successors`."""

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.values import Value
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require
from bitmill.support.tables import filled


def read_return(operands: Operands) -> Value:
    """[value, if any]"""
    value = Value(op.RETURN, types.VOID)
    type = types.VOID
    if operands.remaining() > 0:
        value.args = vec[i64]([operands.take_value()])
        type = operands.type_of(value.args[0])
    require(type is operands.function.symbol.type.members[0], "a function returns a value of the wrong type")
    return value


def read_branch(operands: Operands) -> Value:
    """[block] or [block if true, block if false, condition]"""
    if operands.remaining() == 1:
        operands.take_successors(1)
        return Value(op.JUMP, types.VOID)
    operands.take_successors(2)
    return Value(op.BRANCH, types.VOID, operands.take_value_of(types.I1))


def read_switch(operands: Operands) -> Value:
    """[type, value, default block, (absolute case, block)...]"""
    type = operands.take_type()
    require(type.kind == types.INTEGER_KIND, "a switch is not on an integer")
    switch = Value(op.SWITCH, types.VOID, operands.take_value_of(type))
    operands.take_successors(1)
    switch.args = filled(0, operands.remaining() >> 1)
    seen: set[int | bytes] = set()
    for index in range(len(switch.args)):
        switch.args[index] = operands.take_absolute(type)
        case = operands.function.values[switch.args[index]]
        require(case.op == op.INTEGER or case.op == op.BITS, "a case of a switch is not a constant")
        seen.add(case.data if case.op == op.BITS and isinstance(case, Constant) else case.imm)
        operands.take_successors(1)
    require(len(seen) == len(switch.args), "a switch has the same case twice")
    return switch


def read_indirect_branch(operands: Operands) -> Value:
    """[type, address, blocks...]"""
    type = operands.take_type()
    require(type.kind == types.POINTER_KIND, "an address is not a pointer")
    branch = Value(op.INDIRECT_BRANCH, types.VOID, operands.take_value_of(type))
    operands.take_successors(operands.remaining())
    return branch


def read_resume(operands: Operands) -> Value:
    """[exception]"""
    require(operands.function.symbol.personality is not None, "a resume has no personality function")
    return Value(op.RESUME, types.VOID, operands.take_value())
