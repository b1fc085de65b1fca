"""Instructions that have effects, fixed registers or several results. Each is a TARGET_EFFECT with *places*.

A row lists a place for each operand, and after `>` one for each result:

    sse42.pcmpistric128  i32(v16i8,v16i8,#i8)  sse4.2  placed PCMPISTRI reg rm > carry (ecx)

A place is a register, a field of the instruction, or for a result a condition. `ecx=0` is an operand that the call does
not give, `(ecx)` a result that it does not want, and `edx:eax` a result in halves.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I8, I32, I64, Type
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE, table_of
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.forms import into_memory
from bitmill.targets.x86_64.intrinsics.call import Call, together
from bitmill.targets.x86_64.registers import RAX, RBX, RCX, RDI, RDX, XMM0
from bitmill.targets.x86_64.sse import PLACED

# The places beyond the registers.
REG: Final = 64  # the field of that name. A result goes where the instruction puts it
RM: Final = 65
MEMORY: Final = 66  # the operand is the address
TIED: Final = 67  # a result that overwrites the first operand
CARRY_IN: Final = 68  # the carry flag is set if the operand is not zero
COPIED: Final = 69  # a result that is the first operand, with no instruction
VECTORS: Final = 70  # no result: every vector register is overwritten
STACK: Final = 71  # no result: it pushes and pops
CONDITION: Final = 128  # plus the condition's code

CONDITIONS: Final = {
    b"overflow": x86.OVERFLOW,
    b"carry": x86.BELOW,
    b"no_carry": x86.ABOVE_OR_EQUAL,
    b"zero": x86.EQUAL,
    b"not_zero": x86.NOT_EQUAL,
    b"above": x86.ABOVE,
    b"sign": x86.SIGN,
    b"no_parity": x86.NO_PARITY,
}
_PLACES: Final = {
    b"eax": RAX,
    b"ecx": RCX,
    b"edx": RDX,
    b"ebx": RBX,
    b"edi": RDI,
    b"xmm0": XMM0,
    b"reg": REG,
    b"rm": RM,
    b"memory": MEMORY,
    b"tied": TIED,
    b"vectors": VECTORS,
    b"stack": STACK,
} | {name: CONDITION + code for name, code in CONDITIONS.items()}


def place(
    edit: Editor, opcode: i64, imm: i64, operands: list[i64], results: list[Type], places: list[i64]
) -> list[i64]:
    """Place an instruction, and return its results. `places` covers the operands, the results, and what is overwritten."""
    ids = edit.native_access(opcode | PLACED, imm, NONE, operands, results)
    edit.value(edit.block.last).numbers = table_of(places)
    return ids


def build(edit: Editor, call: Call) -> i64:
    """Build an instruction whose row lists its places."""
    inputs, _, outputs = b" ".join(call.row.details).partition(b">")
    operands, types = call.operands, call.row.signature.results
    places: list[i64] = []
    for word in inputs.split():
        name, _, constant = word.partition(b"=")
        places.append(_PLACES[name])
        if constant:
            operands.append(edit.constant(I32, int(constant)))
    places += [_PLACES[word.strip(b"()")] for word in outputs.replace(b":", b" ").split()]
    opcode = call.opcode | call.immediate if call.opcode & x86.BARE else call.opcode
    if b":" not in outputs:
        return together(edit, place(edit, opcode, call.immediate, operands, types, places))
    halves = place(edit, opcode, 0, operands, [I64, *types], places)
    whole = edit.binary(op.OR, edit.immediate(op.SHL, halves[0], I32.bits), halves[1])
    return together(edit, [whole, *halves[2:]])


def copy(edit: Editor, value: i64) -> i64:
    """Return a legal value as one that is computed here, and of which nothing is known."""
    return place(edit, 0, 0, [value], [edit.type(value)], [REG, COPIED])[0]


def carry(edit: Editor, call: Call) -> i64:
    """Add or subtract two words and a carry. The results are the carry out, and the word."""
    carried, a, b = call.operands
    if edit.is_integer(carried, 0):
        return together(edit, _with_carry(edit, x86.ADD if call.opcode == x86.ADC else x86.SUB, [a, b]))
    return together(edit, _with_carry(edit, call.opcode, [_in_flags(edit, carried), a, b]))


def _with_carry(edit: Editor, opcode: i64, operands: list[i64]) -> list[i64]:
    places: list[i64] = [CARRY_IN, REG, RM, CONDITION + x86.BELOW, TIED]
    return place(edit, opcode, 0, operands, [I8, edit.type(operands[-1])], places[3 - len(operands) :])


def _in_flags(edit: Editor, carried: i64) -> i64:
    """The optimiser makes the first addition of a chain an ordinary one. Repeating it is the cheapest way to its carry."""
    extension = edit.value(carried)
    if extension.op != op.ZEXT:
        return carried
    check = edit.value(extension.a)
    if check.op != op.OVERFLOWS or check.imm or check.aux == op.MUL or check.block != edit.block.number:
        return carried
    return _with_carry(edit, x86.ADD if check.aux == op.ADD else x86.SUB, [check.a, check.b])[0]


def locked(edit: Editor, call: Call) -> i64:
    """Update memory as one atom, and test the condition whose code the call gives."""
    if call.immediate > x86.GREATER:
        return NONE
    opcode = into_memory(call.opcode) & ~x86.TESTS_RESULT | x86.LOCK
    return place(edit, opcode, 0, call.operands, [I8], [MEMORY, REG, CONDITION + call.immediate])[0]


def locked_bit(edit: Editor, call: Call) -> i64:
    """Change a bit in memory as one atom, and return it: in its place, if that is a constant."""
    position = (
        edit.constant(call.type, call.immediate % call.type.bits) if call.immediates else call.operands[1]
    )
    places: list[i64] = [MEMORY, REG, CONDITION + x86.BELOW]
    old = place(edit, call.opcode | x86.LOCK, 0, [call.operands[0], position], [I8], places)[0]
    return edit.binary(op.SHL, edit.resize(old, call.type), position) if call.immediates else old
