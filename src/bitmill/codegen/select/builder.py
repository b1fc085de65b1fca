"""Hand out virtual registers for IR values, and collect machine instructions.

An integer narrower than its register has unspecified upper bits, except that an i1 is exactly 0 or 1.
"""

from abc import abstractmethod
from typing import Final, cast

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.binding import binds_locally
from bitmill.codegen.compiled import BLOCK_NAME, FIRST_RUNTIME_NAME, OWN_CODE
from bitmill.codegen.machine import (
    BASE,
    CALL,
    COPY,
    DEFINES,
    DST,
    INDEX,
    JUMP,
    JUMPS,
    NEAR,
    NOTHING,
    OBJECT_SLOT,
    REBUILT,
    WIDTH,
    A,
    Instruction,
    MachineBlock,
    MachineFunction,
    Recipe,
)
from bitmill.codegen.registers import VECTOR_BANK
from bitmill.codegen.select.operand import Operand
from bitmill.codegen.select.usage import Usage, find_usage, has_effect
from bitmill.codegen.slots import LARGEST_FRAME, STACK_ALIGNMENT
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.constants import Constant
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.types import FLOAT_KIND, I1, Type
from bitmill.ir.values import Value
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NO_IDS, NONE, filled

SYMBOL_OFFSET_BITS: Final = 24  # the small code model leaves this much room round a symbol

_MOST_INPUTS: Final = 4  # of a phi whose upper bits are looked into


def kind_of(type: Type) -> i64:
    """Return the kind of virtual register that holds a legal type."""
    width = max(type.size, 4)
    return VECTOR_BANK | width if type.kind >= FLOAT_KIND else width


def operation_size(type: Type) -> i64:
    """Return the size at which to compute an integer. Narrow ones use 32-bit instructions."""
    return 8 if type.size == 8 else 4


def is_fixed_object(value: Value) -> bool:
    """Whether a value is the address of a stack slot."""
    return value.op == op.ALLOCA and value.a == NONE and value.imm <= STACK_ALIGNMENT


class Builder:
    """The state of selection in one function.

    Asking for a register may emit code (never code that changes the flags), so ask for all of an
    instruction's registers before emitting it.
    """

    def __init__(self, module: Module, output: i64, function: Function, machine: MachineFunction) -> None:
        self.module = module
        self.output = output
        self.function = function
        self.values = function.values
        self.machine = machine
        self.usage: Usage = find_usage(function)
        self.variables = filled(NONE, len(function.values))
        self.block: MachineBlock = machine.blocks[0]  # the block being filled
        self.source_block: i64 = 0  # the IR block being selected
        self.epoch: i64 = 0  # of the IR instruction being selected
        self.position: i64 = 0  # of that instruction in its block
        self.twins: dict[int, int] = {}  # for an instruction, a later one whose result it is to compute too
        self.code = vec[Instruction](capacity=32)  # `code[:length]` is what has been emitted
        self.length: i64 = 0
        self._slots = filled(NONE, len(function.values)) if self.usage.has_objects else NO_IDS
        self._table_entries: dict[int, int] = {}
        self._literals: dict[bytes, int] = {}

    @abstractmethod
    def integer(self, value: i64, size: i64) -> i64:
        """Return a virtual register with a recipe for an integer."""

    @abstractmethod
    def vector_constant(self, data: bytes, kind: i64) -> i64:
        """Return a vector register with a recipe for some bytes."""

    @abstractmethod
    def symbol_address(self, symbol: i64, offset: i64) -> i64:
        """Return a virtual register with a recipe for an address at a known distance from the code."""

    @abstractmethod
    def table_entry(self, symbol: i64) -> i64:
        """Return a virtual register with a recipe that loads an address from the global offset table."""

    @abstractmethod
    def slot_address(self, slot: i64, offset: i64) -> i64:
        """Return a virtual register with a recipe for an address in the frame."""

    @abstractmethod
    def displaced(self, base: i64, offset: i64) -> i64:
        """Emit the sum of a virtual register and a 32-bit offset."""

    def constant(self, value: Constant) -> i64:
        """Return a virtual register that holds a constant: one with a recipe, where there is one."""
        if value.op == op.INTEGER:
            return self.integer(value.imm, operation_size(value.type))
        if value.op == op.BITS:
            return self.vector_constant(value.data, kind_of(value.type))
        if value.op == op.BLOCK_ADDRESS:
            if value.aux != self.function.symbol.index:
                return self.symbol_address(
                    self.runtime_symbol(BLOCK_NAME + b"%d %d" % (value.aux, value.imm)), 0
                )
            return self.symbol_address(OWN_CODE, value.imm)
        if self.is_near_symbol(value):
            return self.symbol_address(value.aux, value.imm)
        if value.op != op.SYMBOL and value.op != op.RUNTIME_SYMBOL:
            raise unsupported("inline assembly or metadata used as a value")
        entry = self.far_address(value.aux if value.op == op.SYMBOL else self.runtime_symbol(value.data))
        return entry if value.imm == 0 else self.displaced(entry, value.imm)

    def far_address(self, symbol: i64) -> i64:
        """Return the virtual register for a symbol's entry in the global offset table."""
        if symbol not in self._table_entries:
            self._table_entries[symbol] = self.table_entry(symbol)
        return self._table_entries[symbol]

    def is_near_symbol(self, value: Value) -> bool:
        """Whether a value is an address at a known distance from the code."""
        if value.op != op.SYMBOL or not fits_signed(value.imm, SYMBOL_OFFSET_BITS):
            return False
        return binds_locally(self.module.globals[value.aux], self.output)

    def register(self, identity: i64) -> i64:
        """Return the virtual register of a value, and thereby ask for it to be computed."""
        value = self.values[identity]
        while self._is_alias(value):
            identity = value.a
            value = self.values[identity]
        if value.op == op.ADDRESS and value.b == NONE and self._is_cheaper_again(identity, value):
            base = self.values[value.a]
            if not is_fixed_object(base):
                return self.displaced(self._own_register(value.a, base), value.imm)
            if self.variables[identity] == NONE:
                self.variables[identity] = self.slot_address(self.slot(value.a), value.imm)
        return self._own_register(identity, value)

    def _own_register(self, identity: i64, value: Value) -> i64:
        variable = self.variables[identity]
        if variable != NONE:
            return variable
        if value.op == op.UNDEFINED and value.type is not I1:
            variable = self.rebuilt(kind_of(value.type), Instruction(NOTHING, 0))
        elif value.op == op.UNDEFINED:
            variable = self.integer(0, 4)
        elif value.op <= op.LAST_CONSTANT:
            variable = self.constant(cast(Constant, value))
            if self.machine.recipes[variable] is None:
                return variable
        elif is_fixed_object(value):
            variable = self.slot_address(self.slot(identity), 0)
        else:
            variable = self.machine.new_variable(kind_of(value.type))
        self.variables[identity] = variable
        return variable

    def _is_alias(self, value: Value) -> bool:
        """Whether a value is just its operand's register."""
        if value.op == op.TRUNC:
            return value.type is not I1
        if value.op == op.ZEXT:
            return self.is_zero_extended(value.a)
        return value.op == op.BITCAST and kind_of(value.type) == kind_of(self.values[value.a].type)

    def _is_cheaper_again(self, identity: i64, address: Value) -> bool:
        """Whether to redo an offset at each use, and not keep a register for it across blocks."""
        base = self.values[address.a]
        if not fits_signed(address.imm, 24) or self._is_alias(base):
            return False
        if is_fixed_object(base):
            return True
        return self.usage.block[identity] != self.source_block and self.usage.phi_uses[identity] == 0

    def is_zero_extended(self, identity: i64) -> bool:
        """Whether all of a narrow integer's upper bits are zero. Targets must make this so."""
        value = self.values[identity]
        if value.op != op.PHI or value.type is I1:
            return self._writes_zeros(value)
        if len(value.args) > _MOST_INPUTS:
            return False
        for argument in value.args:
            source = self.values[argument]
            if not (self._writes_zeros(source) or (source.op == op.INTEGER and source.imm >= 0)):
                return False
        return True

    def _writes_zeros(self, value: Value) -> bool:
        code = value.op
        if value.type is I1 or code == op.LOAD or code == op.ZEXT or code == op.LSHR:
            return True
        if value.type.bits == 32:
            return op.ADD <= code <= op.XOR or code in (op.SEXT, op.SELECT, op.ROTATE_LEFT, op.ROTATE_RIGHT)
        return code == op.AND and self.values[value.b].op == op.INTEGER

    def result(self, identity: i64) -> i64:
        """Return the virtual register that an instruction defines."""
        return self._own_register(identity, self.values[identity])

    def is_wanted(self, identity: i64) -> bool:
        """Whether a user has asked for an instruction's result."""
        variable = self.variables[identity]
        return variable != NONE and self.machine.recipes[variable] is None

    def is_private(self, identity: i64) -> bool:
        """Whether a value has one use and is computed in the block being selected."""
        return self.usage.uses[identity] == 1 and self.usage.block[identity] == self.source_block

    def is_foldable_load(self, identity: i64) -> bool:
        """Whether a value is a load that its only user may do instead."""
        if self.usage.epoch[identity] != self.epoch or self.usage.uses[identity] != 1:
            return False
        value = self.values[identity]
        return value.op == op.LOAD and not has_effect(value) and not value.flags & op.NON_TEMPORAL

    def is_foldable_address(self, identity: i64, address: Value) -> bool:
        """Whether to fold an ADDRESS into a memory operand.

        Not if that would keep its inputs live beside a result that is needed anyway.
        """
        usage = self.usage
        if usage.block[identity] == self.source_block:
            return usage.phi_uses[identity] == 0 or address.b != NONE
        if address.b == NONE:
            return usage.phi_uses[identity] == 0
        return usage.address_uses[identity] == usage.uses[identity]

    def slot(self, identity: i64) -> i64:
        """Return the stack slot of a fixed-size ALLOCA. An over-aligned one gets room to be aligned in."""
        if self._slots[identity] == NONE:
            value = self.values[identity]
            size = max(value.aux, 1) if 0 <= value.aux < LARGEST_FRAME else i64(LARGEST_FRAME + 1)
            size += max(value.imm - STACK_ALIGNMENT, 0)
            slot = self.machine.new_slot(OBJECT_SLOT, size, min(value.imm, STACK_ALIGNMENT))
            if (ranks := self.function.guard_ranks) is not None:
                self.machine.slots[slot].guard_rank = ranks.get(identity, 0)
            self._slots[identity] = slot
        return self._slots[identity]

    def literal(self, data: bytes) -> i64:
        """Return the offset of some bytes among the function's constants, aligned to their size."""
        if data not in self._literals:
            self._literals[data] = self.reserve_constants(len(data), len(data))
            self.machine.literals[-len(data) :] = data
        return self._literals[data]

    def reserve_constants(self, size: i64, alignment: i64) -> i64:
        """Return the offset of new space among the function's constants."""
        literals, constants = self.machine.literals, self.machine.output.constants
        constants.alignment = max(constants.alignment, alignment)
        literals.extend(bytes(-len(literals) % alignment + size))
        return len(literals) - size

    def runtime_symbol(self, name: bytes) -> i64:
        """Return the relocation target for a library symbol."""
        names = self.machine.output.runtime_names
        if name not in names:
            names.append(name)
        return FIRST_RUNTIME_NAME - names.index(name)

    def temporary(self, kind: i64) -> i64:
        """Return a new virtual register."""
        return self.machine.new_variable(kind)

    def rebuilt(self, kind: i64, instruction: Instruction, is_load: bool = False) -> i64:
        """Return a new virtual register that an instruction rebuilds wherever it is needed."""
        return self.machine.new_variable(kind, Recipe(instruction, is_load))

    def emit(self, opcode: i64, size: i64) -> Instruction:
        """Emit an instruction, to be given its operands."""
        instruction = Instruction(opcode, size)
        self.add(instruction)
        return instruction

    def add(self, instruction: Instruction) -> None:
        """Emit an instruction that already exists."""
        if self.length == len(self.code):
            self.code = append(self.code, instruction)
        else:
            self.code[self.length] = instruction
        self.length += 1

    def use(self, instruction: Instruction, variable: i64, constraints: i64) -> None:
        """Add an operand that is read."""
        if self.machine.recipes[variable] is not None:
            constraints |= REBUILT
        self.machine.add_operand(instruction, variable, constraints)

    def define(self, instruction: Instruction, variable: i64, constraints: i64) -> None:
        """Add an operand that is written, after all that are read."""
        self.machine.add_operand(instruction, variable, constraints | DEFINES)

    def point(self, instruction: Instruction, place: Operand) -> None:
        """Give an instruction its memory operand. An index's modifier goes in `imm`."""
        instruction.slot = place.slot
        instruction.symbol = place.symbol
        instruction.shift = place.shift
        instruction.offset = place.offset
        if place.base != NONE:
            self.use(instruction, place.base, BASE)
        if place.index != NONE:
            instruction.imm |= place.modifier
            self.use(instruction, place.index, INDEX)

    def mark_call(self, instruction: Instruction, clobbers: i64) -> None:
        """Give an instruction the effects of a call."""
        instruction.care = CALL
        instruction.clobbers = clobbers
        self.machine.makes_calls = self.block.calls = True

    def pin_frame(self) -> None:
        """Note that the current block reads or moves the stack pointer."""
        self.machine.moves_stack = self.block.pins_frame = True

    def need_frame_pointer(self) -> None:
        """Note that the current block reads the frame pointer."""
        self.machine.frame_pointer = self.block.needs_frame = True

    def has_feature(self, features: i64) -> bool:
        """Whether the function may use an extension of the instruction set, or any of several."""
        return self.function.features & features != 0

    def finish_with_jump(self, target: i64) -> None:
        """End `block` with a jump to a machine block."""
        self.block.link(target, 1.0)
        if self.length:
            self.add(JUMP)
            self.finish_block(JUMPS)

    def copy(self, result: i64, variable: i64) -> i64:
        """Emit a copy, which costs nothing if both get one register. Their widths may differ."""
        instruction = self.emit(COPY, self.machine.kinds[result] & WIDTH)
        self.use(instruction, variable, A)
        self.define(instruction, result, DST | NEAR)
        return result

    def finish_block(self, exit: i64) -> None:
        """Make what has been emitted, a terminator last, the code of `block`."""
        self.block.instructions = self.code[: self.length]
        self.block.exit = exit
        self.length = 0
