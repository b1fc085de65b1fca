"""Read the instructions that end a block, other than calls. Each leaves its targets in `successors`."""

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.values import Value
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require
from bitmill.support.tables import NO_IDS, filled


def read_return(operands: Operands) -> Value:
    """[value, if any]"""
    type, results = types.VOID, NO_IDS
    if operands.remaining() > 0:
        result = operands.take_value()
        type, results = result.type, filled(result.id, 1)
    require(type is operands.function.symbol.type.members[0], "a function returns a value of the wrong type")
    value = operands.function.new(op.RETURN, types.VOID)
    value.args = results
    return value


def read_branch(operands: Operands) -> Value:
    """[block] or [block if true, block if false, condition]"""
    if operands.remaining() == 1:
        operands.take_successors(1)
        return operands.function.new(op.JUMP, types.VOID)
    operands.take_successors(2)
    return operands.function.new(op.BRANCH, types.VOID, operands.take_value_of(types.I1).id)


def read_switch(operands: Operands) -> Value:
    """[type, value, default block, (absolute case, block)...]"""
    type = operands.take_type()
    require(type.kind == types.INTEGER_KIND, "a switch is not on an integer")
    chosen = operands.take_value_of(type).id
    operands.take_successors(1)
    cases = filled(0, operands.remaining() >> 1)
    seen: set[int | bytes] = set()
    for index in range(len(cases)):
        case = operands.take_absolute(type)
        cases[index] = case.id
        require(case.op == op.INTEGER or case.op == op.BITS, "a case of a switch is not a constant")
        seen.add(case.constant.data if case.op == op.BITS else case.imm)
        operands.take_successors(1)
    require(len(seen) == len(cases), "a switch has the same case twice")
    operands.function.has_switches = True
    switch = operands.function.new(op.SWITCH, types.VOID, chosen)
    switch.args = cases
    return switch


def read_indirect_branch(operands: Operands) -> Value:
    """[type, address, blocks...]"""
    type = operands.take_type()
    require(type.kind == types.POINTER_KIND, "an address is not a pointer")
    branch = operands.function.new(op.INDIRECT_BRANCH, types.VOID, operands.take_value_of(type).id)
    operands.take_successors(operands.remaining())
    branch.numbers = NO_IDS
    operands.function.has_computed_jumps = True
    return branch


def read_resume(operands: Operands) -> Value:
    """[exception]"""
    require(operands.function.symbol.personality is not None, "a resume has no personality function")
    return operands.function.new(op.RESUME, types.VOID, operands.take_value().id)
