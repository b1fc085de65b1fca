"""Decode one function body from the module's header and the body's own records."""

from typing import Final, final

from librt.vecs import append
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.function import Block, Function
from bitmill.ir.module import Global
from bitmill.ir.values import Value
from bitmill.reader import arithmetic, calls, memory, terminators
from bitmill.reader.header import Header
from bitmill.reader.operands import Operands
from bitmill.reader.rules import require
from bitmill.reader.validation import validate
from bitmill.support.tables import NO_IDS, NONE, grown

_BITS_FOR_VALUE: Final = 64  # a usual share of a body
_MOST_EXPECTED: Final = 2048


@final
class BodyDecoder:
    """Builds and checks functions. It keeps its scratch tables from one to the next."""

    def __init__(self, header: Header) -> None:
        self._header = header
        self._operands = Operands(header)
        self._instructions = NO_IDS  # the ids of the function's instructions, in order
        self._count: i64 = 0
        self._block_start: i64 = 0
        self._after_phis = False
        self._has_choices = False  # some block has several successors

    def decode(self, symbol: Global, records: Records) -> Function:
        """Return the function whose block `records` has just entered."""
        function = Function(symbol, min(records.capacity() // _BITS_FOR_VALUE, _MOST_EXPECTED))
        function.foreign = symbol.foreign or symbol.attributes.function.foreign
        self._count = self._block_start = 0
        self._after_phis = self._has_choices = False
        self._header.metadata.begin_function()
        self._header.constants.block_addresses.clear()
        operands = self._operands
        try:
            operands.begin(function, records)
            self._read_records(operands, records)
        except InvalidInputError as error:
            raise InvalidInputError(f"{error}, at instruction {self._count}") from None
        require(0 < operands.block == operands.block_count, "a function has fewer blocks than it declares")
        require(operands.placeholders == 0, "an operand names a value that is never defined")
        self._check_block_addresses(symbol.index, operands.block_count)
        validate(operands)
        operands.end()
        return function

    def _read_records(self, operands: Operands, records: Records) -> None:
        while (code := records.next()) != END_BLOCK:
            operands.rewind()
            if code == SUB_BLOCK:
                self._read_block(records)
            elif codes.is_instruction(code):
                require(operands.block < operands.block_count, "an instruction is in no block")
                self._place(_read_instruction(operands, code), code)
            elif code == codes.DECLARE_BLOCKS:
                require(operands.block_count == 0, "a function declares its blocks twice")
                operands.block_count = operands.take()
            elif code == codes.OPERAND_BUNDLE:
                calls.read_bundle(operands)

    def _read_block(self, records: Records) -> None:
        if records.block == codes.CONSTANTS_BLOCK:
            self._operands.read_constants()
        elif records.block == codes.METADATA_BLOCK:
            self._header.metadata.read(records, True)
        elif records.block == codes.ATTACHMENT_BLOCK:
            self._read_attachments(records)
        else:
            records.leave()

    def _place(self, value: Value, code: i64) -> None:
        operands = self._operands
        if self._after_phis:
            require(value.op != op.PHI and value.op != op.LANDING_PAD, "a phi or landing pad is not first")
        self._after_phis = value.op != op.PHI
        if self._count == len(self._instructions):
            self._instructions = grown(self._instructions, self._count + 1)
        self._instructions[self._count] = operands.define(value, operands.block)
        self._count += 1
        if value.op >= op.FIRST_TERMINATOR and code != codes.CATCH_PAD and code != codes.CLEANUP_PAD:
            block = Block()
            block.instructions = self._instructions[self._block_start : self._count]
            block.successors = operands.successors
            self._has_choices = self._has_choices or len(block.successors) > 1
            operands.function.blocks = append(operands.function.blocks, block)
            operands.successors = NO_IDS
            operands.block += 1
            self._block_start = self._count
            self._after_phis = False

    def _read_attachments(self, records: Records) -> None:
        """Attachments are [instruction, (kind, node)...]; those of the function itself lead, and lack the first."""
        operands, metadata = self._operands, self._header.metadata
        while (code := records.next_record()) != END_BLOCK:
            if code != codes.METADATA_ATTACHMENT:
                continue
            if records.count & 1 == 0:
                self._header.attachments.attach_to_function(operands.function, records)
                continue
            if not (metadata.has_markers or (self._has_choices and metadata.has_weights)):
                records.leave()
                return
            require(0 <= records.at(0) < self._count, "metadata is attached to no instruction")
            id = self._instructions[records.at(0)]
            value = operands.function.values[id]
            if value.op == op.LOAD or value.op == op.STORE:
                self._header.attachments.attach_to_access(value, records)
            if value.op < op.FIRST_TERMINATOR or operands.homes[id] >= operands.block:
                continue
            block = operands.function.blocks[operands.homes[id]]
            for index in range(2, records.count, 2):
                weights = metadata.weights(records.operands[index], len(block.successors))
                if len(weights) > 0:
                    block.weights = weights

    def _check_block_addresses(self, function: i64, block_count: i64) -> None:
        header = self._header
        if header.last_addressed or header.constants.block_addresses:
            local = header.take_block_addresses()
            last = max(local.get(function, NONE), header.last_addressed.get(function, NONE))
            require(last < block_count, "a block address names no block that can be jumped to")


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
        return Value(op.UNREACHABLE, types.VOID)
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
