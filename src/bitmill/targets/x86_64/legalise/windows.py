"""Bring the legal parts of arguments into the form that `ms_abi` passes: a word each.

What is larger goes by the address of a copy. A variadic callee finds a float in the integer register too, and stores
its registers in the four words that its caller leaves below the stack arguments, so that its `va_list` is a pointer.
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir import attributes
from bitmill.ir import opcodes as op
from bitmill.ir.attributes import NO_ATTRIBUTES, AttributeList, Attributes
from bitmill.ir.types import FLOAT_KIND, I64, PTR
from bitmill.ir.values import Value
from bitmill.legalise.calls import passing
from bitmill.legalise.editor import Editor
from bitmill.legalise.shapes import WORD_BYTES
from bitmill.support.tables import table_of

_REGISTER_WORDS: Final = 4
_DUPLICATE: Final = Attributes(attributes.DUPLICATE)


def adapt_arguments(edit: Editor, call: Value) -> None:
    """Rewrite a call that is about to be placed."""
    arguments: list[i64] = []
    described: list[Attributes] = []
    words: i64 = 0
    for position in range(len(call.args)):
        id, given = call.args[position], call.attributes.param(position)
        if given.flags & attributes.BY_VALUE or edit.type(id).size > WORD_BYTES:
            id, given = passing.private_copy(edit, call, position), NO_ATTRIBUTES
        arguments.append(id)
        described.append(given)
        if call.flags & op.VARIADIC and words < _REGISTER_WORDS and edit.type(id).kind == FLOAT_KIND:
            arguments.append(edit.bits_of(id))
            described.append(_DUPLICATE)
        words += 0 if given.flags & attributes.NEST else 1
    call.args = table_of(arguments)
    call.attributes = AttributeList(call.attributes.function, call.attributes.result, described)


def adapt_parameters(edit: Editor) -> None:
    """Rewrite the function's parameters. The entry block has only the code that puts their parts together."""
    function, old = edit.function, edit.function.attributes
    parameters = [id for id in function.parameters]
    described = [old.param(position) for position in range(len(parameters))]
    for position in range(len(parameters)):
        part = edit.value(parameters[position])
        if part.type.size > WORD_BYTES:
            parameters[position] = edit.new(op.PARAMETER, PTR).id
            part.op, part.a, part.imm, part.epoch = op.LOAD, parameters[position], 1, 0
            function.insert(edit.block, part, edit.block.first)
        if described[position].flags & attributes.BY_VALUE or part.op == op.LOAD:
            described[position] = NO_ATTRIBUTES
    edit.named_words = len([given for given in described if not given.flags & attributes.NEST])
    for word in range(
        edit.named_words if function.symbol.type.variadic else i64(_REGISTER_WORDS), _REGISTER_WORDS
    ):
        parameters.append(edit.new(op.PARAMETER, I64).id)
        edit.store(parameters[-1], _stack_word(edit, word))
    for position in range(len(parameters)):
        edit.value(parameters[position]).imm = position
    function.parameters = table_of(parameters)
    function.attributes = AttributeList(old.function, old.result, described)


def start_list(edit: Editor, va_list: i64) -> None:
    """Point a `va_list` at the first argument that has no name."""
    edit.store(_stack_word(edit, edit.named_words), va_list)


def _stack_word(edit: Editor, word: i64) -> i64:
    return edit.offset(edit.keep(edit.new(op.CALL_FRAME_ADDRESS, PTR)), WORD_BYTES * word)
