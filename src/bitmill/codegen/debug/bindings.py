"""Turn debug records into *bindings* of variables to IR values, and keep those current while the IR is rewritten."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64, mypyc_attr

from bitmill.ir import debug_nodes as di
from bitmill.ir import metadata, types
from bitmill.ir import opcodes as op
from bitmill.ir.debug_records import (
    ASSIGN,
    DECLARE,
    INLINED_AT,
    LABEL,
    LOCATION_FIELDS,
    MEMORY,
    PROMOTED,
    VALUE,
    DebugRecord,
    DebugRecords,
)
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.support.pairs import PairTable
from bitmill.support.tables import NO_IDS, NONE, Links, Stack, refilled

FIRST_CONSTANT: Final = -2  # an operand is an id, NONE, or this less the value number of a module's constant

_MOST_OPERANDS: Final = 16
_MOST_PARTS: Final = 16
_INTRINSICS: Final = {
    b"llvm.dbg.value": VALUE,
    b"llvm.dbg.declare": DECLARE,
    b"llvm.dbg.addr": MEMORY,
    b"llvm.dbg.assign": ASSIGN,
    b"llvm.dbg.label": LABEL,
}


@final
@mypyc_attr(acyclic=True)
class Binding:
    """From some place in a block on, part of a variable is given by an expression on some operands."""

    def __init__(self) -> None:
        self.kind: i64 = VALUE  # any kind of record but ASSIGN
        self.variable: i64 = NONE
        self.inlined_at: i64 = NONE
        self.block: i64 = NONE
        self.position: i64 = NONE
        self.offset: i64 = 0  # of the part, in bits
        self.size: i64 = 0
        self.expression: i64 = NONE
        self.first: i64 = 0  # its operands are `Bindings.operands[first:end]`
        self.end: i64 = 0
        self.is_assignment = False  # it is the MEMORY that an ASSIGN leaves the variable in
        self.is_home = False  # and the linked instruction is the ALLOCA
        self.is_indirect = False  # its operand is the address of the real one
        # Once the code is final.
        self.next: i64 = NONE  # of the same variable
        self.point: i64 = NONE
        self.term: i64 = NONE


@final
class Bindings:
    """One function's are `items[:count]`."""

    def __init__(self, module: Module) -> None:
        self.items = vec[Binding]()
        self.count: i64 = 0
        self.operands: Final = Stack()
        self._module: Final = module
        self._function = Function()
        self._records = DebugRecords()
        self._block_count: i64 = 0  # as read
        self._table: Final = PairTable()  # the head of a list, for an ASSIGNMENT or an ALLOCA
        self._heads: Final = Stack()
        self._lists: Final = Links()
        self._blocks = NO_IDS  # by location

    def gather(self, function: Function, records: DebugRecords) -> None:
        """Start on a function as it was read."""
        self._function, self._records, self._block_count = function, records, function.graph.block_count
        self.count = self.operands.size = 0
        if records.arguments.size:
            self._read_intrinsics()
        self._index(records.stores, 2, 1)
        for index in range(records.count):
            record = records.items[index]
            if record.kind == ASSIGN:
                self._assign(record)
            else:
                self._bind(record, record.kind, record.expression, record.operands)

    def follow_slicing(self, slices: Stack) -> None:
        """Declare a variable in the slices of its object: the object's ALLOCA, a slice's, and its offset."""
        self._index(slices, 3, 0)
        for index in range(self.count if slices.size else i64(0)):
            whole = self.items[index]
            if whole.kind != DECLARE or whole.end != whole.first + 1 or not self._is_plain(whole):
                continue
            link = self._list(self.operands[whole.first])
            if link != NONE:
                whole.kind, whole.end, whole.position = VALUE, whole.first, NONE
            while link != NONE:
                row, link = self._lists.item(link), self._lists.next(link)
                offset, type = 8 * slices[row + 2], self._function.values[slices[row + 1]].subject
                if type is not None and offset < whole.size:
                    piece = self._like(whole, DECLARE, whole.block, whole.position, slices[row + 1])
                    piece.offset, piece.size = whole.offset + offset, min(type.bits, whole.size - offset)

    def follow_promotion(self, writes: Stack) -> None:
        """Bind the variables of promoted slots to what was written there: an ALLOCA, a value, and the writer."""
        values, operands = self._function.values, self.operands.items
        for index in range(self.operands.size):
            if operands[index] >= 0 and values[operands[index]].replacement != NONE:
                operands[index] = values[operands[index]].replacement
        self._index(writes, 3, 0)
        for index in range(self.count):
            binding = self.items[index]
            if binding.kind != VALUE and binding.end == binding.first + 1:
                link = self._list(self.operands[binding.first])
                if link != NONE and binding.kind == DECLARE:
                    self._bind_writes(binding, writes, link)
                if link != NONE:
                    binding.kind, binding.end, binding.is_assignment = VALUE, binding.first, False
                    binding.position = binding.position if binding.is_home else i64(NONE)

    def follow_legalisation(self) -> None:
        """Turn to the legal values, and to the blocks that the records' instructions are now in."""
        function, operands = self._function, self.operands.items
        for index in range(self.operands.size):
            if operands[index] >= 0 and function.values[operands[index]].replacement != NONE:
                operands[index] = function.values[operands[index]].replacement
        if function.graph.block_count > self._block_count:
            self._follow_splits()
        for index in range(self.count):
            binding = self.items[index]
            if binding.end == binding.first + 1 and self.operands[binding.first] >= 0:
                value = function.values[self.operands[binding.first]]
                if value.op == op.PARTS and binding.kind == VALUE and self._is_plain(binding):
                    self._bind_parts(binding, value)

    def _new(self, kind: i64, variable: i64, inlined_at: i64, block: i64, position: i64) -> Binding:
        if self.count == len(self.items):
            self.items = append(self.items, Binding())
        binding = self.items[self.count]
        self.count += 1
        binding.kind, binding.variable, binding.inlined_at = kind, variable, inlined_at
        binding.block, binding.position = block, position
        binding.first = binding.end = self.operands.size
        binding.is_assignment = binding.is_home = binding.is_indirect = False
        return binding

    def _like(self, other: Binding, kind: i64, block: i64, position: i64, operand: i64) -> Binding:
        binding = self._new(kind, other.variable, other.inlined_at, block, position)
        binding.offset, binding.size, binding.expression = other.offset, other.size, other.expression
        self.operands.push(operand)
        binding.end += 1
        return binding

    def _bind(self, record: DebugRecord, kind: i64, expression: i64, operands: i64) -> Binding:
        nodes = self._function.metadata
        binding = self._new(kind, record.variable, record.inlined_at, record.block, record.position)
        binding.expression = expression
        binding.offset, binding.size = di.fragment_of(nodes, record.expression)
        if operands == NONE:
            self.operands.push(record.value)
        elif nodes.kind(operands) != di.ARGUMENT_LIST:
            self.operands.push(self._operand(operands))
        elif nodes.size(operands) <= _MOST_OPERANDS:
            for position in range(nodes.size(operands)):
                self.operands.push(self._operand(nodes.field(operands, position)))
        binding.end = self.operands.size
        return binding

    def _operand(self, node: i64) -> i64:
        nodes, ids = self._function.metadata, self._records.ids
        number = nodes.field(node, 0)
        if nodes.kind(node) != metadata.VALUE or not 0 <= number < nodes.constant_count + len(ids):
            return NONE
        return (
            FIRST_CONSTANT - number if number < nodes.constant_count else ids[number - nodes.constant_count]
        )

    def _index(self, table: Stack, stride: i64, key: i64) -> None:
        """List a table's rows by one of their fields, each list in the table's order."""
        self._table.clear()
        self._heads.clear()
        self._lists.clear()
        row = table.size
        while row > 0:
            row -= stride
            head = self._table.get(table[row + key], 0)
            if head == NONE:
                head = self._heads.extend(NONE, 1)
                self._table.put(table[row + key], 0, head)
            self._heads.items[head] = self._lists.prepend(row, self._heads[head])

    def _list(self, key: i64) -> i64:
        head = self._table.get(key, 0)
        return self._heads[head] if head != NONE else i64(NONE)

    def _assign(self, record: DebugRecord) -> None:
        """The variable is in memory from a linked store on. If that has been dropped or delayed, it has the value."""
        values, link = self._function.values, self._list(record.assignment)
        address = self._operand(record.address)
        is_stored = is_home = False
        for _ in range(_MOST_OPERANDS if address >= 0 else 0):
            if link == NONE:
                break
            store = values[self._records.stores[self._lists.item(link)]]
            link = self._lists.next(link)
            if store.op == op.ALLOCA:
                is_stored = is_home = True
            elif store.block == record.block and store.location < record.position:
                is_stored = True
            else:
                later = self._in_memory(record)
                later.block, later.position = store.block, store.location + 1
        if is_stored:
            self._in_memory(record).is_home = is_home
        else:
            self._bind(record, VALUE, record.expression, record.operands)

    def _in_memory(self, record: DebugRecord) -> Binding:
        binding = self._bind(record, MEMORY, record.address_expression, record.address)
        binding.is_assignment = True
        return binding

    def _read_intrinsics(self) -> None:
        """Only now are the callees' names sure to be known."""
        function, taken = self._function, i64(0)
        for number in range(function.graph.block_count):
            id = function.graph.blocks[number].first
            while id != NONE:
                call = function.values[id]
                id, first = call.next, taken
                if call.op == op.CALL or call.op == op.INVOKE:
                    for argument in call.args:
                        taken += i64(function.values[argument].type is types.METADATA_TYPE)
                if first < taken <= self._records.arguments.size and call.location != NONE:
                    self._read_intrinsic(call, first, taken - first)

    def _read_intrinsic(self, call: Value, first: i64, count: i64) -> None:
        """(operands, variable, expression), then for an assignment (its node, the address, an expression)"""
        callee, arguments = self._function.values[call.a], self._records.arguments
        if callee.op != op.SYMBOL:
            return
        kind: i64 = _INTRINSICS.get(self._module.globals[callee.aux].name, NONE)
        if kind == NONE or count != (1 if kind == LABEL else 6 if kind == ASSIGN else 3):
            return
        inlined_at = self._function.locations[call.location + INLINED_AT]
        variable = arguments[first if kind == LABEL else first + 1]
        record = self._records.add(kind, call.block, call.location, variable, inlined_at)
        if kind != LABEL:
            record.operands, record.expression = arguments[first], arguments[first + 2]
        if kind == ASSIGN:
            record.assignment, record.address = arguments[first + 3], arguments[first + 4]
            record.address_expression = arguments[first + 5]

    def _bind_writes(self, declaration: Binding, writes: Stack, link: i64) -> None:
        values = self._function.values
        slot = values[self.operands[declaration.first]].subject
        block: i64 = NONE
        position: i64 = 0
        while link != NONE and slot is not None:
            row, link = self._lists.item(link), self._lists.next(link)
            value, writer = values[writes[row + 1]], values[writes[row + 2]]
            position = max(position if writer.block == block else i64(0), writer.location + 1)
            block = writer.block
            self._like(
                declaration, PROMOTED, block, position, value.id if value.type.size == slot.size else NONE
            )

    def _follow_splits(self) -> None:
        function = self._function
        count = function.locations.size // LOCATION_FIELDS
        self._blocks = blocks = refilled(self._blocks, NONE, count + 1)
        for number in range(function.graph.block_count):
            id = function.graph.blocks[number].first
            while id != NONE:
                value = function.values[id]
                id = value.next
                if value.location != NONE and blocks[value.location // LOCATION_FIELDS] == NONE:
                    blocks[value.location // LOCATION_FIELDS] = number
        while count > 0:
            count -= 1
            if blocks[count] == NONE:
                blocks[count] = blocks[count + 1]
        for index in range(self.count):
            binding = self.items[index]
            if binding.position > 0:
                block = blocks[(binding.position + LOCATION_FIELDS - 1) // LOCATION_FIELDS]
                if block >= self._block_count:
                    binding.block = block

    def _is_plain(self, binding: Binding) -> bool:
        return self._function.metadata.size(binding.expression) <= (1 if binding.size == di.WHOLE else 4)

    def _bind_parts(self, binding: Binding, whole: Value) -> None:
        """Bind each part of a wide integer or an aggregate to its own bits of the variable."""
        values, type = self._function.values, whole.type
        if not 1 < len(whole.args) <= _MOST_PARTS or whole.imm or shapes.is_vector(type):
            return
        offsets = shapes.Leaves(type).offsets if shapes.is_aggregate(type) else None
        for position in range(len(whole.args)):
            part = values[whole.args[position]]
            offset = 8 * (offsets[position] if offsets is not None else position * part.type.size)
            if offset < binding.size:
                piece = self._like(binding, VALUE, binding.block, binding.position, part.id)
                piece.offset, piece.size = (
                    binding.offset + offset,
                    min(8 * part.type.size, binding.size - offset),
                )
