"""Choose what each operand of an inline assembly statement is, and give it a type that suits.

    call void asm "incl $0", "=*imr,0"(ptr %p, float %x)   ->   %y = asm "incl $0", "=r,0"(i32 bitcast %x)
                                                                store %y, %p

Afterwards every constraint has one code. An operand in a register has a legal type of that register's bank,
outputs in registers are the call's `results`, and an operand is indirect exactly if it is in memory.
A statement with an empty template is split into one for each register, so it takes values of any type.
"""

from typing import Final, cast, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.errors import InvalidInputError, printable, unsupported
from bitmill.inline_asm.constraints import ANYTHING, Constraint, Constraints, join_code
from bitmill.inline_asm.dialect import Dialect, condition_of
from bitmill.inline_asm.rewriting import LABEL, result_types
from bitmill.inline_asm.template import Template
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.attributes import EMPTY_LIST
from bitmill.ir.constants import InlineAssembly
from bitmill.ir.module import FUNCTION
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import numbers, parts, shapes
from bitmill.legalise.editor import Editor
from bitmill.legalise.vector import widest
from bitmill.mir.registers import INTEGER_REGISTERS
from bitmill.support.tables import NONE

_PRIVATE_ALIGNMENT: Final = 32  # scratch memory that is aligned so is never shared


@final
class _Operand:
    def __init__(self, constraint: Constraint, argument: i64, type: Type) -> None:
        self.constraint = constraint
        self.argument = argument  # NONE for an output that the call returns
        self.type = type  # of the operand itself, even if the argument is its address
        self.tie: i64 = NONE
        self.code = b""  # once it is chosen
        self.carrier: Type | None = None  # the type in a register, if it is in one


@final
class _Rewriter:
    def __init__(self, edit: Editor, call: Value, dialect: Dialect) -> None:
        self.edit = edit
        self.call = call
        self.dialect = dialect
        self.source = cast(InlineAssembly, edit.value(call.a).constant)
        self.constraints = Constraints(self.source.constraints)
        self.operands = self._match_operands()
        self.returned: list[i64] = []  # the legal parts of the call's value

    def _match_operands(self) -> list[_Operand]:
        call, constraints = self.call, self.constraints.operands
        returned = result_types(call, constraints)
        if any(constraint.text == LABEL for constraint in constraints):
            raise InvalidInputError("an inline assembly statement that is no callbr has a label")
        operands: list[_Operand] = []
        used: i64 = 0
        for constraint in constraints:
            if constraint.is_output and not constraint.is_indirect:
                operands.append(_Operand(constraint, NONE, returned[len(operands) - used]))
                continue
            type = self.edit.type(call.args[used])
            if constraint.is_indirect:
                if type.bits != shapes.WORD_BITS or not type.legal or type.kind > types.POINTER_KIND:
                    raise InvalidInputError("an indirect inline assembly operand is not a pointer")
                type = call.attributes.param(used).type
            operands.append(_Operand(constraint, call.args[used], type))
            used += 1
        return operands

    def run(self) -> i64:
        template = Template(self.source, self.dialect, self.edit.function.symbol.index, len(self.operands))
        if template.statements or any(self._names_register(operand) for operand in self.operands):
            self._choose_codes()
            statement = self._emit_whole()
        else:
            statement = self._emit_apart()
        type = self.call.type
        return statement if type is types.VOID else parts.assemble(self.edit, type, self.returned)

    def _names_register(self, operand: _Operand) -> bool:
        code = b"".join(operand.constraint.codes(0))
        return code.startswith(b"{") and (self.dialect.registers(code) != 0 or condition_of(code) != b"")

    def _find_ties(self, alternative: i64) -> dict[int, _Operand]:
        """Return the input that is tied to each output."""
        tied: dict[int, _Operand] = {}
        for operand in self.operands:
            operand.tie = self.constraints.tie(operand.constraint, alternative)
            if operand.tie != NONE and tied.setdefault(operand.tie, operand) is not operand:
                raise InvalidInputError("two inline assembly inputs are tied to one output")
        return tied

    # Choosing

    def _choose_codes(self) -> None:
        """Take the first alternative that suits every operand."""
        unsuited: list[_Operand] = []
        for alternative in range(max([1, *[len(item.constraint.alternatives) for item in self.operands]])):
            tied = self._find_ties(alternative)
            for position, operand in enumerate(self.operands):
                operand.carrier = None
                codes = operand.constraint.codes(alternative)
                operand.code = (
                    b"%d" % operand.tie
                    if operand.tie != NONE
                    else self._choose(operand, codes, position in tied)
                )
            unsuited = [operand for operand in self.operands if not operand.code]
            if not unsuited:
                return
        text, bits = printable(unsuited[0].constraint.text[:60]), unsuited[0].type.size * 8
        raise unsupported(f'the inline assembly constraint "{text}" on this operand of {bits} bits')

    def _choose(self, operand: _Operand, codes: list[bytes], is_tied: bool) -> bytes:
        dialect, constraint = self.dialect, operand.constraint
        if constraint.is_output and codes and condition_of(codes[0]):
            operand.carrier = types.I32
            return codes[0]
        memory = b"m" if any(code in dialect.memory_codes or code == ANYTHING for code in codes) else b""
        if constraint.is_indirect and memory and not is_tied:
            return memory
        register = self._choose_register(operand, codes)
        if not constraint.is_output and not constraint.is_indirect:
            for code in codes:
                if self._is_constant(operand.argument, code, not register and not memory):
                    operand.carrier = None
                    return code
        return register or (memory if operand.argument != NONE else b"")

    def _choose_register(self, operand: _Operand, codes: list[bytes]) -> bytes:
        """Prefer the bank that the value is in already."""
        dialect, type = self.dialect, operand.type
        prefers_integers = type.kind != types.FLOAT_KIND and type.kind != types.VECTOR_KIND
        chosen = b""
        for given in codes:
            code = given
            if given == ANYTHING or given == b"p":
                code = dialect.any_integer if prefers_integers else dialect.any_vector
            registers = dialect.registers(code)
            is_integer = registers & INTEGER_REGISTERS != 0
            carrier = _carrier(self.edit, type, is_integer) if registers else None
            if carrier is not None:
                chosen, operand.carrier = b"p" if given == b"p" else code, carrier
                if is_integer == prefers_integers:
                    break
        return chosen

    def _is_constant(self, argument: i64, code: bytes, is_only_choice: bool) -> bool:
        """A symbol is no immediate in position-independent code, so it is taken only where nothing else is."""
        value = self.edit.value(argument)
        if value.op == op.SYMBOL:
            if code == ANYTHING:
                return self.edit.module.globals[value.aux].kind == FUNCTION
            return is_only_choice and code in self.dialect.symbol_codes
        if value.op != op.INTEGER or code not in self.dialect.ranges:
            return value.op == op.INTEGER and code == ANYTHING
        low, high = self.dialect.ranges[code]
        return is_only_choice or low <= self._number(value, code) <= high

    def _number(self, value: Value, code: bytes) -> int:
        is_unsigned = code in self.dialect.ranges and self.dialect.ranges[code][0] == 0
        return numbers.as_unsigned(value.imm, value.type.bits) if is_unsigned else value.imm

    # Emitting

    def _emit_whole(self) -> i64:
        words: list[bytes] = []
        arguments: list[i64] = []
        carriers: list[Type] = []
        for operand in self.operands:
            word = b""
            if operand.constraint.is_output:
                word = b"=&" if operand.constraint.is_early and operand.carrier is not None else b"="
            if operand.constraint.is_output and operand.carrier is not None:
                carriers.append(operand.carrier)
            else:
                arguments.append(self._argument(operand))
            words.append(word + (b"*m" if operand.code == b"m" else join_code(operand.code)))
        statement = self._emit(self.source.template, words, arguments, carriers, True)
        results = [result for result in self.edit.value(statement).results][::-1]
        for operand in self.operands:
            if operand.constraint.is_output and operand.carrier is not None:
                self._deliver(operand, _convert(self.edit, results.pop(), _scalar(operand)))
        return statement

    def _argument(self, operand: _Operand) -> i64:
        edit = self.edit
        carrier = operand.carrier
        if operand.tie != NONE:
            output = self.operands[operand.tie]
            carrier = output.carrier
            if carrier is None:
                edit.store(self._read(operand, operand.type), output.argument)
                operand.code = b"m"
                return output.argument
        if carrier is not None:
            return _convert(edit, self._read(operand, _scalar(operand)), carrier)
        if operand.constraint.is_indirect:
            return operand.argument
        if operand.code == b"m":
            slot = edit.scratch(operand.type.size, max(operand.type.align, _PRIVATE_ALIGNMENT))
            edit.store(operand.argument, slot)
            return slot
        value = edit.value(operand.argument)
        return (
            edit.constant(types.I64, self._number(value, operand.code))
            if value.op == op.INTEGER
            else operand.argument
        )

    def _read(self, operand: _Operand, type: Type) -> i64:
        return self.edit.load(type, operand.argument) if operand.constraint.is_indirect else operand.argument

    def _deliver(self, output: _Operand, value: i64) -> None:
        if output.constraint.is_indirect:
            self.edit.store(value, output.argument)
        else:
            self.returned += parts.flatten(self.edit, value)

    def _emit_apart(self) -> i64:
        """With no code to run, every input is computed, a tied one is passed on, and nothing else happens."""
        edit = self.edit
        tied = self._find_ties(0)
        passed = {
            position: self._hide(self._read(operand, operand.type), True)
            for position, operand in tied.items()
        }
        for operand in self.operands:
            if (
                not operand.constraint.is_output
                and not operand.constraint.is_indirect
                and operand.tie == NONE
            ):
                self._hide(operand.argument, False)
        statement = self._emit(b"", [], [], [], True)
        for position, operand in enumerate(self.operands):
            if position in passed:
                self._deliver(operand, _convert(edit, passed[position], operand.type))
            elif operand.argument == NONE:
                self.returned += [edit.undefined(type) for type in parts.legal_types(edit, operand.type)]
        return statement

    def _hide(self, value: i64, is_passed_on: bool) -> i64:
        """Have each part of a value be in a register, and return a copy of which nothing is known."""
        edit = self.edit
        copies: list[i64] = []
        for part in parts.flatten(edit, value):
            type = edit.type(part)
            code = self.dialect.any_vector if type.kind >= types.FLOAT_KIND else self.dialect.any_integer
            if is_passed_on:
                statement = self._emit(b"", [b"=" + code, b"0"], [part], [type], False)
                copies.append(edit.value(statement).results[0])
            elif not edit.value(part).is_constant():
                self._emit(b"", [code], [part], [], False)
        return parts.assemble(edit, edit.type(value), copies) if is_passed_on else value

    def _emit(
        self, text: bytes, words: list[bytes], arguments: list[i64], results: list[Type], clobbers: bool
    ) -> i64:
        edit = self.edit
        if clobbers:
            words = words + [b"~" + name for name in self.constraints.clobbers]
        callee = InlineAssembly(text, b",".join(words))
        callee.has_side_effects = self.source.has_side_effects
        callee.aligns_stack = self.source.aligns_stack
        callee.intel_syntax = self.source.intel_syntax
        statement = edit.new_call(edit.function.enter(callee).id, types.VOID, arguments, EMPTY_LIST)
        statement.results = vec[i64]([edit.new(op.RESULT, type).id for type in results])
        return edit.keep(statement)


def _carrier(edit: Editor, type: Type, is_integer: bool) -> Type | None:
    """Return the legal type as which one register of a bank holds a value."""
    bits = type.size * 8 if shapes.is_aggregate(type) else type.bits
    if (
        bits == 0
        or type is types.X86_FP80
        or bits > (shapes.WORD_BITS if is_integer else edit.rules.widest_vector(edit))
    ):
        return None
    if is_integer:
        return shapes.integer_type(shapes.round_width(bits))
    if type.legal and type.kind >= types.FLOAT_KIND:
        return type
    if bits > shapes.REGISTER_BITS:
        return types.V4I64 if bits <= types.V4I64.bits else types.V8I64
    return (
        types.FLOAT
        if bits <= types.FLOAT.bits
        else types.DOUBLE
        if bits <= types.DOUBLE.bits
        else types.V2I64
    )


def _scalar(operand: _Operand) -> Type:
    """An aggregate in memory enters a register as an integer."""
    is_packed = shapes.is_aggregate(operand.type) and operand.constraint.is_indirect
    return shapes.integer_type(operand.type.size * 8) if is_packed else operand.type


def _convert(edit: Editor, value: i64, type: Type) -> i64:
    """Reinterpret the low bits of a value as another type."""
    source = edit.type(value)
    if source is type:
        return value
    if source.bits == 0 or type.bits == 0:
        raise unsupported("an aggregate in an inline assembly register")
    halves = shapes.vector_type(types.I64, types.V8I64.count)
    if type is types.V8I64:
        return widest.join(edit, _convert(edit, value, halves))[0]
    if source is types.V8I64:
        return _convert(edit, widest.split(edit, halves, [value]), type)
    if source.bits == type.bits and shapes.is_vector(source) and shapes.is_vector(type):
        return edit.cast(op.BITCAST, value, type)
    integer = shapes.integer_type(type.bits)
    if source.kind > types.POINTER_KIND:
        value = edit.cast(op.BITCAST, value, shapes.integer_type(source.bits))
    value = edit.resize(value, type if type.kind == types.INTEGER_KIND else integer)
    return value if type.kind <= types.POINTER_KIND else edit.cast(op.BITCAST, value, type)


def lower_statement(edit: Editor, call: Value, dialect: Dialect) -> i64:
    """Legalise a call of inline assembly."""
    if call.op != op.CALL or cast(InlineAssembly, edit.value(call.a).constant).may_unwind:
        raise unsupported("inline assembly that may unwind")
    return _Rewriter(edit, call, dialect).run()
