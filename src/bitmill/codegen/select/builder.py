"""Hand out virtual registers for IR values, and add machine instructions to a block.

An integer narrower than its register has unspecified upper bits, except that an i1 is exactly 0 or 1,
unless its one user has said that it reads only the low byte.
"""

from abc import abstractmethod
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.codegen.binding import binds_locally
from bitmill.codegen.emit.attachments import Attachments
from bitmill.codegen.emit.compiled import BLOCK_NAME, OWN_CONSTANTS, address_label
from bitmill.codegen.select.operand import Operand
from bitmill.errors import unsupported
from bitmill.ir import opcodes as op
from bitmill.ir import properties
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.properties import has
from bitmill.ir.types import FLOAT_KIND, I1, I32, Type
from bitmill.ir.values import Value
from bitmill.mir.function import MachineFunction
from bitmill.mir.instruction import CALL, Instruction
from bitmill.mir.opcodes import COPY, NOTHING
from bitmill.mir.operands import BASE, DEFINES, DST, HINTED, INDEX, REMATERIALISABLE, A
from bitmill.mir.registers import VECTOR_CLASS, WIDTH, WORD
from bitmill.mir.virtual import LARGEST_FRAME, OBJECT_SLOT, STACK_ALIGNMENT
from bitmill.support.bits import fits_signed
from bitmill.support.tables import NO_IDS, NONE, Stack, filled, grown

SYMBOL_OFFSET_BITS: Final = 24  # the small code model leaves this much room round a symbol

_MOST_INPUTS: Final = 4  # of a phi whose upper bits are looked into
_RECENT_BITS: Final = 10
_RECENT_COUNT: Final = 1 << _RECENT_BITS


def class_of(type: Type) -> i64:
    """Return the register class of a legal type."""
    width = max(type.size, 4)
    return VECTOR_CLASS | width if type.kind >= FLOAT_KIND else width


def operation_size(type: Type) -> i64:
    """Return the size at which to compute an integer. Narrow ones use 32-bit instructions."""
    return 8 if type.size == 8 else 4


def is_fixed_object(value: Value) -> bool:
    """Whether a value is the address of a stack slot."""
    return value.op == op.ALLOCA and value.a == NONE and value.imm <= STACK_ALIGNMENT


class Builder:
    """The state of selection, in one function at a time.

    Asking for a register may emit code (never code that changes the flags), so ask for all of an
    instruction's registers before emitting it.
    """

    def __init__(
        self, module: Module, output: i64, machine: MachineFunction, attachments: Attachments
    ) -> None:
        self.module: Final = module
        self.output: Final = output
        self.machine: Final = machine
        self.attachments: Final = attachments
        self.clears_upper_half = False  # the target's 32-bit operations do
        self.tests_bytes = False  # it can test and combine the low bytes of registers
        self.function = Function()
        self.values = self.function.values
        self.features: i64 = 0
        self.code = machine.scratch  # that is being filled
        self.block: i64 = NONE  # its number
        # Of the IR instruction that is being selected.
        self.anchor = self.code.boundary  # its code goes before this
        self.epoch: i64 = NONE
        self.location: i64 = NONE
        # For an instruction, a later one whose result it is to compute too.
        self.twins: Final[dict[int, int]] = {}
        self._operands = vec[Operand]()
        self._operand_count: i64 = 0
        self._objects: Final = Stack()  # the ALLOCAs that have slots
        self._slots = NO_IDS  # by id
        self._recent: Final = filled(0, _RECENT_COUNT)  # rematerialisable virtual registers, by a hash
        self._table_entries: Final[dict[int, int]] = {}

    def start(self, function: Function) -> None:
        """Turn to another function."""
        self.function = function
        self.values = function.values
        self.features = function.features
        while self._objects.size:
            self._slots[self._objects.pop()] = NONE
        self.twins.clear()
        self._table_entries.clear()

    def enter(self, block: i64) -> None:
        """Turn to another block, and emit at its start."""
        self.block = block
        self.code = self.machine.blocks[block]
        self.anchor = self.code.boundary.next

    def begin(self, value: Value) -> None:
        """Turn to an IR instruction, whose code precedes all that the block has so far."""
        self.anchor = self.code.boundary.next
        self.epoch = value.epoch
        self.location = value.location
        self._operand_count = 0

    # What a target supplies. All but the last return a rematerialisable virtual register.

    @abstractmethod
    def integer(self, value: i64, size: i64) -> i64:
        """Return an integer."""

    @abstractmethod
    def vector_constant(self, data: bytes, register_class: i64) -> i64:
        """Return some bytes in a vector register."""

    @abstractmethod
    def symbol_address(self, symbol: i64, offset: i64) -> i64:
        """Return an address at a known distance from the code."""

    @abstractmethod
    def table_entry(self, symbol: i64) -> i64:
        """Return an address that is loaded from the global offset table."""

    @abstractmethod
    def slot_address(self, slot: i64, offset: i64) -> i64:
        """Return an address in the frame."""

    @abstractmethod
    def displaced(self, base: i64, offset: i64) -> i64:
        """Emit the sum of a virtual register and a 32-bit offset."""

    # The registers of values

    def register(self, id: i64) -> i64:
        """Return the virtual register of a value, and thereby ask for it to be computed."""
        value = self.values[id]
        return value.vreg if value.vreg != NONE else self._first_request(value)

    def result(self, value: Value) -> i64:
        """Return the virtual register that an instruction defines."""
        if value.vreg == NONE:
            value.vreg = self.temporary(class_of(value.type))
            value.is_wanted = True
        return value.vreg

    def _first_request(self, value: Value) -> i64:
        if value.is_constant():
            vreg = self.constant(value)
            if self.machine.vregs[vreg].remat is not None:
                value.vreg = vreg
            return vreg
        if value.op == op.ADDRESS:
            if value.b == NONE and fits_signed(value.imm, SYMBOL_OFFSET_BITS):
                return self._offset_address(value)
        elif is_fixed_object(value):
            value.vreg = self.slot_address(self.slot(value.id), 0)
        elif self._is_alias(value):
            return self._through_aliases(value)
        return self.result(value)

    def _offset_address(self, address: Value) -> i64:
        """Redo an offset at each use in another block, rather than keep a register for it."""
        base = self.values[address.a]
        if is_fixed_object(base):
            address.vreg = self.slot_address(self.slot(address.a), address.imm)
        elif address.block != self.block and address.phi_uses == 0 and not self._is_alias(base):
            is_computed = base.op == op.ADDRESS and not is_fixed_object(self.values[base.a])
            return self.displaced(self.result(base) if is_computed else self.register(address.a), address.imm)
        return self.result(address)

    def _is_alias(self, value: Value) -> bool:
        """Whether a value is just its operand's register."""
        if value.op == op.TRUNC:
            return value.type is not I1
        if value.op == op.ZEXT:
            return self.is_zero_extended(value.a)
        if value.op == op.SEXT:
            return self._extends_sign(self.values[value.a])
        return value.op == op.BITCAST and class_of(value.type) == class_of(self.values[value.a].type)

    def _extends_sign(self, load: Value) -> bool:
        """Have a load of an i32 fill its register with the sign, unless that is too late."""
        if load.op != op.LOAD or load.type is not I32 or load.flags & (op.ZEROS_ABOVE | op.ATOMIC):
            return False
        load.flags |= op.SIGN_ABOVE
        vreg = self.result(load)
        self.machine.vregs[vreg].register_class = WORD
        return True

    def read_low_byte(self, id: i64) -> None:
        """Note that the instruction being selected reads no more than the low byte of one of its own operands."""
        value = self.values[id]
        if value.uses == 1 and self.tests_bytes:
            if value.type is I1:
                value.flags |= op.LOW_BYTE
            elif value.op == op.ZEXT and self.values[value.a].type is I1:
                self.read_low_byte(value.a)

    def _through_aliases(self, alias: Value) -> i64:
        source = self.values[alias.a]
        while source.vreg == NONE and self._is_alias(source):
            source = self.values[source.a]
        vreg = self.register(source.id)
        while alias is not source and source.vreg != NONE:
            alias.vreg = vreg
            alias = self.values[alias.a]
        return vreg

    def constant(self, value: Value) -> i64:
        """Return a virtual register that holds a constant: a rematerialisable one, where there is one."""
        if value.op == op.INTEGER:
            return self.integer(value.imm, operation_size(value.type))
        if self.is_near_symbol(value):
            return self.symbol_address(value.aux, value.imm)
        if value.op == op.SYMBOL or value.op == op.RUNTIME_SYMBOL:
            symbol = (
                value.aux if value.op == op.SYMBOL else self.attachments.runtime_symbol(value.constant.data)
            )
            entry = self.far_address(symbol)
            return entry if value.imm == 0 else self.displaced(entry, value.imm)
        if value.op == op.BITS:
            return self.vector_constant(value.constant.data, class_of(value.type))
        if value.op == op.UNDEFINED:
            if value.type is I1:
                return self.integer(0, 4)
            return self.rematerialised(class_of(value.type), self.machine.new_instruction(NOTHING, 0))
        if value.op == op.TABLE:
            return self.symbol_address(OWN_CONSTANTS, self.attachments.literal(value.constant.data))
        if value.op != op.BLOCK_ADDRESS:
            raise unsupported("inline assembly or metadata used as a value")
        if value.aux != self.function.symbol.index:
            name = BLOCK_NAME + b"%d %d" % (value.aux, value.imm)
            return self.symbol_address(self.attachments.runtime_symbol(name), 0)
        self.attachments.names_blocks = True
        return self.symbol_address(address_label(value.imm), 0)

    def far_address(self, symbol: i64) -> i64:
        """Return the virtual register for a symbol's entry in the global offset table."""
        if symbol not in self._table_entries:
            self._table_entries[symbol] = self.table_entry(symbol)
        return self._table_entries[symbol]

    def slot(self, id: i64) -> i64:
        """Return the stack slot of a fixed-size ALLOCA. An over-aligned one gets room to be aligned in."""
        if id >= len(self._slots):
            self._slots = grown(self._slots, id + 1)
        if self._slots[id] == NONE:
            value = self.values[id]
            size = max(value.aux, 1) if 0 <= value.aux < LARGEST_FRAME else i64(LARGEST_FRAME + 1)
            size += max(value.imm - STACK_ALIGNMENT, 0)
            slot = self._slots[id] = self.machine.new_slot(OBJECT_SLOT, size, min(value.imm, STACK_ALIGNMENT))
            self._objects.push(id)
            if (ranks := self.function.guard_ranks) is not None:
                self.machine.slots[slot].guard_rank = ranks.get(id, 0)
        return self._slots[id]

    def slot_if_any(self, id: i64) -> i64:
        """Return the stack slot that an ALLOCA has been given, or NONE."""
        return self._slots[id] if id < len(self._slots) else i64(NONE)

    def temporary(self, register_class: i64) -> i64:
        """Return a new virtual register."""
        return self.machine.new_vreg(register_class).number

    def rematerialised(self, register_class: i64, remat: Instruction, loads: bool = False) -> i64:
        """Return a new virtual register that an instruction, which is in no block, rebuilds wherever needed."""
        vreg = self.machine.new_vreg(register_class)
        vreg.remat, vreg.remat_loads = remat, loads
        return vreg.number

    def shared(self, opcode: i64, size: i64, imm: i64, symbol: i64 = NONE, offset: i64 = 0) -> i64:
        """Return an integer register that an instruction rematerialises: the same one, if it was made lately.

        An entry of the cache is trusted only if it leads to such an instruction, so the cache is never cleared.
        """
        key = imm ^ offset ^ symbol << 3 ^ size << 6
        bucket = (key ^ key >> _RECENT_BITS ^ key >> 2 * _RECENT_BITS ^ key >> 32 ^ opcode << 5) & (
            _RECENT_COUNT - 1
        )
        vreg = self._recent[bucket]
        remat = self.machine.vregs[vreg].remat if vreg < self.machine.vreg_count else None
        if remat is not None and (
            (remat.imm == imm and remat.op == opcode and remat.size == size)
            and (remat.symbol == symbol and remat.offset == offset)
        ):
            return vreg
        remat = self.machine.new_instruction(opcode, size)
        remat.imm, remat.symbol, remat.offset = imm, symbol, offset
        vreg = self._recent[bucket] = self.rematerialised(size, remat)
        return vreg

    def class_of(self, vreg: i64) -> i64:
        """Return a virtual register's class."""
        return self.machine.vregs[vreg].register_class

    # Questions that patterns ask

    def has_feature(self, features: i64) -> bool:
        """Whether the function may use an extension of the instruction set, or any of several."""
        return self.features & features != 0

    def is_near_symbol(self, value: Value) -> bool:
        """Whether a value is an address at a known distance from the code."""
        if value.op != op.SYMBOL or not fits_signed(value.imm, SYMBOL_OFFSET_BITS):
            return False
        return binds_locally(self.module.globals[value.aux], self.output)

    def is_zero_extended(self, id: i64) -> bool:
        """Whether all of a narrow integer's upper bits are zero. Targets must make this so."""
        value = self.values[id]
        if value.op != op.PHI or value.type is I1:
            return self._writes_zeros(value)
        if len(value.args) > _MOST_INPUTS:
            return False
        for argument in value.args:
            if argument != NONE:
                source = self.values[argument]
                if not (self._writes_zeros(source) or (source.op == op.INTEGER and source.imm >= 0)):
                    return False
        return True

    def _writes_zeros(self, value: Value) -> bool:
        code = value.op
        if code == op.LOAD and not value.flags & op.SIGN_ABOVE:
            value.flags |= op.ZEROS_ABOVE
            return True
        if value.type is I1 or code == op.ZEXT:
            return True
        if not self.clears_upper_half:
            return False
        if value.type.bits == 32:
            return has(code, properties.INTEGER_BINARY) or code in (
                op.SEXT,
                op.SELECT,
                op.ROTATE_LEFT,
                op.ROTATE_RIGHT,
            )
        return code == op.LSHR or (code == op.AND and self.values[value.b].op == op.INTEGER)

    def is_private(self, id: i64) -> bool:
        """Whether a value has one use and is computed in the block being selected."""
        value = self.values[id]
        return value.uses == 1 and value.block == self.block

    def is_foldable_load(self, id: i64) -> bool:
        """Whether a value is a load that its only user may do instead."""
        value = self.values[id]
        if value.op != op.LOAD or value.uses != 1 or value.epoch != self.epoch or value.block != self.block:
            return False
        return value.flags & (op.VOLATILE | op.ATOMIC | op.NON_TEMPORAL) == 0

    def is_foldable_address(self, address: Value) -> bool:
        """Whether to fold an ADDRESS into a memory operand.

        Not if that would keep its inputs live beside a result that is needed anyway.
        """
        if address.b == NONE:
            return address.phi_uses == 0
        return address.block == self.block or address.address_uses == address.uses

    # Operands

    def operand(self, vreg: i64 = NONE) -> Operand:
        """Return a virtual register as an operand, or a place in memory that has yet to be filled in."""
        if self._operand_count == len(self._operands):
            self._operands = append(self._operands, Operand())
        operand = self._operands[self._operand_count]
        self._operand_count += 1
        operand.vreg = vreg
        operand.base = operand.slot = operand.symbol = operand.index = NONE
        operand.shift = operand.offset = operand.modifier = 0
        return operand

    def in_slot(self, slot: i64, offset: i64 = 0) -> Operand:
        """Return a place in the frame."""
        place = self.operand()
        place.slot, place.offset = slot, offset
        return place

    def at(self, base: i64, offset: i64 = 0) -> Operand:
        """Return the place that a virtual register points to."""
        place = self.operand()
        place.base, place.offset = base, offset
        return place

    # Emitting

    def emit(self, opcode: i64, size: i64) -> Instruction:
        """Emit an instruction, to be given its operands."""
        instruction = self.machine.new_instruction(opcode, size, self.location)
        instruction.insert_before(self.anchor)
        return instruction

    def use(self, instruction: Instruction, vreg: i64, constraints: i64) -> None:
        """Add an operand that is read."""
        if self.machine.vregs[vreg].remat is not None:
            constraints |= REMATERIALISABLE
        self.machine.add_operand(instruction, vreg, constraints)

    def define(self, instruction: Instruction, vreg: i64, constraints: i64) -> None:
        """Add an operand that is written, after all that are read."""
        self.machine.add_operand(instruction, vreg, constraints | DEFINES)

    def point(self, instruction: Instruction, place: Operand) -> None:
        """Give an instruction its memory operand. An index's modifier goes in `variant`."""
        instruction.slot = place.slot
        instruction.symbol = place.symbol
        instruction.shift = place.shift
        instruction.offset = place.offset
        if place.base != NONE:
            self.use(instruction, place.base, BASE)
        if place.index != NONE:
            instruction.variant |= place.modifier
            self.use(instruction, place.index, INDEX)

    def copy(self, result: i64, vreg: i64) -> i64:
        """Emit a copy, which costs nothing if both get one register. Their widths may differ."""
        instruction = self.emit(COPY, self.class_of(result) & WIDTH)
        self.use(instruction, vreg, A)
        self.define(instruction, result, DST | HINTED)
        return result

    def mark_call(self, instruction: Instruction, clobbers: i64) -> None:
        """Give an instruction the effects of a call."""
        instruction.kind = CALL
        instruction.clobbers = clobbers
        self.machine.makes_calls = self.code.needs_frame = True

    def pin_frame(self) -> None:
        """Note that the current block reads or moves the stack pointer."""
        self.machine.moves_stack = self.code.pins_frame = True

    def need_frame_pointer(self) -> None:
        """Note that the current block reads the frame pointer."""
        self.machine.frame_pointer = self.code.needs_frame = True
