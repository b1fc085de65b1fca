"""Select a legal inline assembly statement as one instruction, whose operands the allocator places.

The allocator knows banks and single registers. A smaller class, such as x86's `Q`, is given one of its
members here. An operand in memory is reached through a register that holds its address.
"""

from typing import cast, final

from mypy_extensions import i64

from bitmill.codegen.binding import binds_locally
from bitmill.codegen.select.builder import Builder
from bitmill.codegen.select.driver import StatementSelector
from bitmill.errors import InvalidInputError, printable, unsupported
from bitmill.inline_asm.constraints import Constraints
from bitmill.inline_asm.dialect import CONSTANT, MEMORY, REGISTER, Dialect, Operand, condition_of
from bitmill.inline_asm.statement import Statement, unique_number
from bitmill.inline_asm.template import Template
from bitmill.inline_asm.text import GLOBAL
from bitmill.ir import attributes as attribute
from bitmill.ir import opcodes as op
from bitmill.ir.constants import InlineAssembly
from bitmill.ir.values import Value
from bitmill.mir.instruction import CONSTRAINED
from bitmill.mir.opcodes import ASSEMBLY, NOTHING
from bitmill.mir.operands import EARLY, TIED, fixed
from bitmill.support.bits import bit, count, lowest
from bitmill.support.tables import NONE


@final
class _Request:
    """A virtual register that the instruction reads or writes."""

    def __init__(self, operand: Operand, vreg: i64, allowed: i64) -> None:
        self.operand = operand
        self.vreg = vreg
        self.allowed = allowed  # 0 for any register of its bank
        self.is_early = False
        self.input: _Request | None = None  # the one that is tied to this output


@final
class _Selection:
    def __init__(self, builder: Builder, dialect: Dialect, call: Value) -> None:
        self.builder = builder
        self.dialect = dialect
        self.call = call
        self.source = cast(InlineAssembly, builder.values[call.a].constant)
        self.constraints = Constraints(self.source.constraints)
        self.template = Template(
            self.source, dialect, builder.function.symbol.index, len(self.constraints.operands)
        )
        self.operands: list[Operand] = []
        self.inputs: list[_Request] = []  # apart from the tied ones
        self.outputs: dict[int, _Request] = {}  # by position
        self.is_naked = builder.function.attributes.function.flags & attribute.NAKED != 0
        self.clobbers: i64 = 0
        for name in self.constraints.clobbers:
            self.clobbers |= (
                i64(0) if self.is_naked else dialect.registers(name) & ~bit(dialect.stack_pointer)
            )

    def gather(self) -> None:
        builder = self.builder
        arguments = [argument for argument in self.call.args][::-1]
        for position, constraint in enumerate(self.constraints.operands):
            code = constraint.codes(0)[0]
            if constraint.is_output and not constraint.is_indirect:
                result = self.call.results[len(self.outputs)]
                request = self.outputs[position] = self._request(
                    REGISTER, code, result, builder.result(builder.values[result])
                )
                request.is_early = constraint.is_early
                self.operands.append(request.operand)
            elif code.isdigit():
                self.operands.append(Operand(REGISTER, code, 0))
                arguments.pop()
            else:
                self.operands.append(self._input(position, code, constraint.is_indirect, arguments.pop()))
        self._tie_inputs()

    def _tie_inputs(self) -> None:
        used: i64 = 0
        for position, constraint in enumerate(self.constraints.operands):
            tie = self.constraints.tie(constraint, 0)
            if tie != NONE:
                output = self.outputs[tie]
                operand = self.operands[position]
                operand.size = output.operand.size
                output.input = _Request(operand, self.builder.register(self.call.args[used]), 0)
            used += 0 if position in self.outputs else 1

    def _input(self, position: i64, code: bytes, is_indirect: bool, argument: i64) -> Operand:
        builder, dialect = self.builder, self.dialect
        value = builder.values[argument]
        if not is_indirect and code != b"p" and not dialect.registers(code):
            operand = Operand(CONSTANT, code, value.type.size)
        elif not is_indirect and code != b"p":
            self.inputs.append(self._request(REGISTER, code, argument, builder.register(argument)))
            return self.inputs[-1].operand
        elif position in self.template.positions and not self._is_near(argument):
            self.inputs.append(self._request(MEMORY, code, argument, builder.register(argument)))
            return self.inputs[-1].operand
        else:
            operand = Operand(MEMORY, code, value.type.size)
        operand.number = value.imm
        if value.op == op.SYMBOL:
            operand.symbol = b"%s%d" % (GLOBAL, value.aux)
        return operand

    def _is_near(self, address: i64) -> bool:
        value = self.builder.values[address]
        if value.op != op.SYMBOL or not self.dialect.reaches_symbols:
            return False
        return binds_locally(self.builder.module.globals[value.aux], self.builder.output)

    def _request(self, kind: i64, code: bytes, id: i64, vreg: i64) -> _Request:
        dialect, allocatable = self.dialect, self.builder.machine.registers.allocatable
        allowed = dialect.registers(code)
        if allowed == dialect.registers(dialect.any_integer) or allowed == dialect.registers(
            dialect.any_vector
        ):
            allowed = 0
        elif allowed and not allowed & allocatable:
            raise unsupported(f"an inline assembly operand in the reserved register {printable(code)}")
        operand = Operand(kind, code, self.builder.values[id].type.size)
        return _Request(operand, vreg, allowed & allocatable)

    def fix_registers(self) -> None:
        """Narrow every class to one register, the smallest classes first."""
        read: dict[int, int] = {}  # the virtual register that each register supplies
        taken_before = taken_after = self.clobbers
        written: i64 = 0
        outputs = list(self.outputs.values())
        for request in sorted([item for item in self.inputs + outputs if item.allowed], key=_class_size):
            is_output = request in outputs
            source = request.input if is_output else request
            is_before = source is not None or request.is_early
            if count(request.allowed) > 1:
                free = (
                    request.allowed
                    & ~(taken_before if is_before else i64(0))
                    & ~(taken_after if is_output else i64(0))
                )
                if not free:
                    raise unsupported("inline assembly that needs more registers of a class than there are")
                request.allowed = free & -free
            is_read_twice = (
                source is not None and read.setdefault(request.allowed, source.vreg) != source.vreg
            )
            if is_read_twice or (is_output and written & request.allowed):
                raise InvalidInputError("two inline assembly operands are in one register")
            taken_before |= request.allowed if is_before else i64(0)
            written |= request.allowed if is_output else i64(0)
            taken_after |= written
            self.builder.machine.named_registers |= request.allowed

    def emit(self) -> None:
        builder = self.builder
        has_code = len(self.template.statements) > 0 or any(condition_of(item.code) for item in self.operands)
        instruction = builder.emit(ASSEMBLY if has_code else NOTHING, 0)
        instruction.kind = CONSTRAINED
        instruction.clobbers = self.clobbers
        # The allocator gives the n-th tied definition the n-th use.
        outputs = sorted(self.outputs.values(), key=_is_not_flexibly_tied)
        uses = [(item.input, item.allowed) for item in outputs if item.input is not None]
        for request, allowed in uses + [(item, item.allowed) for item in self.inputs]:
            builder.use(instruction, request.vreg, fixed(lowest(allowed)) if allowed else i64(0))
            request.operand.position = instruction.end - instruction.first - 1
        for request in outputs:
            flexible: i64 = TIED if request.input is not None else EARLY if request.is_early else 0
            builder.define(
                instruction, request.vreg, fixed(lowest(request.allowed)) if request.allowed else flexible
            )
            request.operand.position = instruction.end - instruction.first - 1
        if has_code:
            instruction.variant = len(builder.machine.statements)
            self._record()
            builder.machine.named_registers |= self.clobbers

    def _record(self) -> None:
        builder = self.builder
        number = unique_number(builder.function.symbol.index, len(builder.machine.statements))
        statement = Statement(self.dialect, self.template, self.operands, self.source.intel_syntax, number)
        statement.may_use_macros = builder.module.assembly != b""
        builder.machine.statements.append(statement)
        if not self.is_naked and (
            self.source.aligns_stack or self.template.mentions(self.dialect.stack_words)
        ):
            # As for a call, the stack is aligned and nothing is kept below it.
            builder.machine.makes_calls = builder.code.needs_frame = True


def _class_size(request: _Request) -> int:
    return count(request.allowed)


def _is_not_flexibly_tied(output: _Request) -> bool:
    return output.input is None or output.allowed != 0


@final
class AssemblySelector(StatementSelector):
    """Selects statements in one target's dialect."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def select(self, builder: Builder, call: Value) -> None:
        """Emit a statement."""
        selection = _Selection(builder, self._dialect, call)
        selection.gather()
        selection.fix_registers()
        selection.emit()
