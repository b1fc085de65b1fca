"""Decode one function body from the module's header and the body's own records."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import END_BLOCK, IN_INSTRUCTION, SUB_BLOCK, Records, characters
from bitmill.errors import Fault, InvalidInputError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir import properties, types
from bitmill.ir.function import Function
from bitmill.ir.graph import Block, Graph
from bitmill.ir.module import Global
from bitmill.ir.properties import has
from bitmill.ir.values import Value
from bitmill.reader import arithmetic, calls, memory, terminators
from bitmill.reader.header import Header
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require
from bitmill.reader.validation import Validator
from bitmill.support.tables import NONE, Stack

if TYPE_CHECKING:
    from bitmill.reader.debug import DebugReader

_TOO_FEW_BLOCKS: Final = "a function has fewer blocks than it declares"


@final
class BodyDecoder:
    """Builds and checks functions. It keeps its scratch tables from one to the next."""

    def __init__(self, header: Header, is_raw: bool) -> None:
        self._header: Final = header
        self._operands: Final = Operands(header, is_raw)
        self._validator: Final = Validator(self._operands)
        # The ids of the function's, in order, if they have been asked for.
        self._instructions: Final = Stack()
        self._count: i64 = 0  # of instructions
        self._latest: i64 = NONE  # the id of the last of them
        self._previous: i64 = NONE  # the same, unless that ended its block
        self._debug: Final = _debug_reader(self._operands) if len(header.module.units) else None

    def decode(self, symbol: Global, records: Records, function: Function) -> None:
        """Make a function the one whose block `records` has just entered."""
        operands = self._operands
        function.reset(symbol)
        function.is_raw, function.names = operands.is_raw, None
        self._instructions.clear()
        self._validator.blocks_with_phis.clear()
        self._count, self._latest, self._previous = 0, NONE, NONE
        self._header.metadata.begin_function(function.metadata)
        if self._debug is not None:
            self._debug.begin(function)
        self._header.constants.block_addresses.clear()
        try:
            operands.begin(function, records)
            self._read_records(operands, records)
        except InvalidInputError as error:
            raise Fault(str(error), IN_INSTRUCTION, self._count, f", at instruction {self._count}") from None
        require(0 < operands.block == operands.block_count, _TOO_FEW_BLOCKS)
        require(operands.placeholders == 0, "an operand names a value that is never defined")
        self._check_block_addresses(symbol.index, operands.block_count)
        self._validator.run()
        if self._debug is not None:
            self._debug.finish()

    def _read_records(self, operands: Operands, records: Records) -> None:
        while (code := records.next()) != END_BLOCK:
            operands.index = 0
            if code == SUB_BLOCK:
                self._read_block(records)
            elif codes.is_instruction(code):
                require(operands.block < operands.block_count, "an instruction is in no block")
                self._place(operands, _read_instruction(operands, code))
            elif code == codes.DECLARE_BLOCKS:
                require(operands.block_count == 0, "a function declares its blocks twice")
                operands.block_count = operands.take()
            elif code == codes.OPERAND_BUNDLE:
                calls.read_bundle(operands)
            elif self._debug is not None:
                self._debug.read(records, code, self._latest)

    def _read_block(self, records: Records) -> None:
        if records.block == codes.CONSTANTS_BLOCK:
            self._operands.read_constants()
        elif records.block == codes.METADATA_BLOCK:
            self._header.metadata.read(records, True)
        elif records.block == codes.ATTACHMENT_BLOCK:
            self._read_attachments(records)
        elif records.block == codes.VALUE_NAMES_BLOCK and self._operands.is_raw:
            self._read_names(records)
        else:
            records.leave()

    def _read_names(self, records: Records) -> None:
        """Each record is [value or block, name...]. One that names nothing is harmless."""
        names: dict[int, bytes] = {}
        while (code := records.next_record()) != END_BLOCK:
            number = records.optional(0) & codes.VALUE_NUMBER_MASK
            if code == codes.BLOCK_NAME:
                names[~number] = characters(records.operands, 1, records.count)
            elif code == codes.VALUE_NAME and self._operands.id_of(number) != NONE:
                names[self._operands.id_of(number)] = characters(records.operands, 1, records.count)
        self._operands.function.names = names

    def _place(self, operands: Operands, value: Value) -> None:
        operands.define(value)
        code, previous = value.op, self._previous
        value.block, value.previous = operands.block, previous
        if previous == NONE:
            self._start_block(operands.function.graph, value)
        else:
            operands.function.values[previous].next = value.id
            if code == op.PHI or code == op.LANDING_PAD:
                require(operands.function.values[previous].op == op.PHI, "a phi or landing pad is not first")
        self._previous = self._latest = value.id
        self._count += 1
        if has(code, properties.TERMINATOR) and (code != op.UNSUPPORTED or not calls.is_funclet_pad(value)):
            self._end_block(operands, value)

    def _start_block(self, graph: Graph, first: Value) -> None:
        graph.new_block().first = first.id
        if first.op == op.PHI:
            self._validator.blocks_with_phis.push(first.block)

    def _end_block(self, operands: Operands, terminator: Value) -> None:
        operands.function.graph.blocks[operands.block].last = terminator.id
        self._previous = NONE
        operands.block += 1
        if operands.block == operands.block_count:
            _link_blocks(operands.function.graph, operands.successors)

    def _instruction(self, position: i64) -> Value:
        """Return an instruction by its position in the function. Few functions need the table of them."""
        require(0 <= position < self._count, "metadata is attached to no instruction")
        function, instructions = self._operands.function, self._instructions
        if instructions.size == 0:
            for number in range(function.graph.block_count):
                id = function.graph.blocks[number].first
                while id != NONE:
                    instructions.push(id)
                    id = function.values[id].next
        return function.values[instructions[position]]

    def _read_attachments(self, records: Records) -> None:
        """Attachments are [instruction, (kind, node)...]; those of the function itself lead, and lack the first."""
        function, metadata = self._operands.function, self._header.metadata
        require(self._operands.block == self._operands.block_count, _TOO_FEW_BLOCKS)
        while (code := records.next_record()) != END_BLOCK:
            if code != codes.METADATA_ATTACHMENT:
                continue
            if records.count & 1 == 0:
                self._header.attachments.attach_to_function(function, records)
                continue
            if (debug := function.records) is not None:
                self._note_assignment(debug.stores, records)
            if not (metadata.has_markers or (function.graph.edge_count > 1 and metadata.has_weights)):
                if debug is not None:
                    continue
                records.leave()
                return
            if not self._header.attachments.changes_code(records):
                continue
            value = self._instruction(records.at(0))
            if value.op == op.LOAD or value.op == op.STORE:
                self._header.attachments.attach_to_access(value, records)
            elif has(value.op, properties.TERMINATOR):
                self._attach_weights(function.graph.blocks[value.block], records)

    def _note_assignment(self, stores: Stack, records: Records) -> None:
        for index in range(1, records.count, 2):
            if records.operands[index] == self._header.attachments.assignment:
                stores.push_pair(self._instruction(records.at(0)).id, records.operands[index + 1])

    def _attach_weights(self, block: Block, records: Records) -> None:
        for index in range(2, records.count, 2):
            edge = block.first_out
            for weight in self._header.metadata.weights(records.operands[index], block.successor_count):
                assert edge is not None
                edge.weight = float(weight + 1)
                edge = edge.next_out
                block.is_profiled = True

    def _check_block_addresses(self, function: i64, block_count: i64) -> None:
        header = self._header
        if header.last_addressed or header.constants.block_addresses:
            local = header.take_block_addresses()
            last = max(local.get(function, NONE), header.last_addressed.get(function, NONE))
            require(last < block_count, "a block address names no block that can be jumped to")


def _debug_reader(operands: Operands) -> "DebugReader":
    from bitmill.reader.debug import DebugReader

    return DebugReader(operands)


def _link_blocks(graph: Graph, successors: Stack) -> None:
    """Add the edges. Those from one block to another share a port, as they must agree on its phis."""
    for index in range(0, successors.size, 2):
        source, target = graph.blocks[successors[index]], graph.blocks[successors[index + 1]]
        latest = target.first_in
        graph.link(
            source, target, latest.port if latest is not None and latest.source is source else i64(NONE)
        )


def _read_instruction(operands: Operands, code: i64) -> Value:
    if code == codes.BRANCH:
        return terminators.read_branch(operands)
    if code == codes.LOAD or code == codes.ATOMIC_LOAD:
        return memory.read_load(operands, code == codes.ATOMIC_LOAD)
    if code == codes.GEP:
        return arithmetic.read_gep(operands)
    if code == codes.COMPARE:
        return arithmetic.read_compare(operands)
    if code == codes.BINARY:
        return arithmetic.read_binary(operands)
    if code == codes.STORE or code == codes.ATOMIC_STORE:
        return memory.read_store(operands, code == codes.ATOMIC_STORE)
    if code == codes.CALL:
        return calls.read_call(operands)
    if code == codes.PHI:
        return arithmetic.read_phi(operands)
    if code == codes.CAST:
        return arithmetic.read_cast(operands)
    if code == codes.SELECT:
        return arithmetic.read_select(operands)
    if code == codes.RETURN:
        return terminators.read_return(operands)
    if code == codes.ALLOCA:
        return memory.read_alloca(operands)
    if code == codes.SWITCH:
        return terminators.read_switch(operands)
    if code == codes.UNREACHABLE:
        return operands.function.new(op.UNREACHABLE, types.VOID)
    return _read_rare_instruction(operands, code)


def _read_rare_instruction(operands: Operands, code: i64) -> Value:
    if code == codes.INVOKE:
        return calls.read_invoke(operands)
    if code == codes.LANDING_PAD:
        return calls.read_landing_pad(operands)
    if code == codes.RESUME:
        return terminators.read_resume(operands)
    if code == codes.EXTRACT_VALUE:
        return arithmetic.read_extract_value(operands)
    if code == codes.INSERT_VALUE:
        return arithmetic.read_insert_value(operands)
    if code == codes.EXTRACT_ELEMENT:
        return arithmetic.read_extract_element(operands)
    if code == codes.INSERT_ELEMENT:
        return arithmetic.read_insert_element(operands)
    if code == codes.SHUFFLE:
        return arithmetic.read_shuffle(operands)
    if code == codes.UNARY:
        return arithmetic.read_unary(operands)
    if code == codes.FREEZE:
        return arithmetic.read_freeze(operands)
    if code == codes.ATOMIC_RMW or code == codes.OLD_ATOMIC_RMW:
        return memory.read_atomic_rmw(operands)
    if code == codes.CMPXCHG:
        return memory.read_cmpxchg(operands)
    if code == codes.FENCE:
        return memory.read_fence(operands)
    if code == codes.VA_ARG:
        return memory.read_va_arg(operands)
    if code == codes.INDIRECT_BRANCH:
        return terminators.read_indirect_branch(operands)
    if code == codes.CALL_BRANCH:
        return calls.read_call_branch(operands)
    if codes.CLEANUP_RETURN <= code <= codes.CATCH_SWITCH:
        return calls.read_funclet(operands, code)
    raise unsupported(f"the instruction with code {code}, from another version of LLVM,")
