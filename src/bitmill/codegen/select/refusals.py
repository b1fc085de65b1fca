"""Report the calls that are forbidden or warned of, and refuse those whose convention bitmill cannot keep.

Few modules have attributes that ask for this, so `check_calls` is a walk of its own. Like LLVM, it ignores
calls behind a constant condition:

    if (__builtin_constant_p(size) && size > 8) size_is_too_large();
"""

from bitmill import requests
from bitmill.codegen.compiled import CompiledFunction
from bitmill.errors import InvalidInputError, UnsupportedError, printable, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.conventions import convention_name
from bitmill.ir.function import Block, Function
from bitmill.ir.module import Module
from bitmill.ir.values import Call


def unsupported_convention(number: int) -> UnsupportedError:
    """Return the refusal of a calling convention that the target does not have."""
    name = convention_name(number)
    return unsupported(
        requests.CONVENTIONS.refusal(name) or f"the calling convention '{name.decode()}' on this target"
    )


def check_calls(module: Module, function: Function, output: CompiledFunction) -> None:
    """Raise for a call in a legal function that is forbidden or refused, and note those that are warned of."""
    for block in _live_blocks(function):
        for identity in block.instructions:
            call = function.values[identity]
            if isinstance(call, Call) and call.op != op.LANDING_PAD:
                strings, name = call.attributes.function.strings, b"a pointer"
                callee = function.values[call.a]
                if callee.op == op.SYMBOL:
                    symbol = module.globals[callee.aux]
                    strings, name = symbol.attributes.function.strings | strings, symbol.name
                _check_call(strings, name, output)


def _check_call(strings: dict[bytes, bytes], callee: bytes, output: CompiledFunction) -> None:
    for key, value in strings.items():
        if construct := requests.CALL_ATTRIBUTES.refusal(key, value):
            raise unsupported(construct)
        if key == b"dontcall-error":
            raise InvalidInputError(f"{printable(callee)} must not be called: {printable(value)}")
        if key == b"dontcall-warn":
            output.warnings.append(callee + b" should not be called: " + value)


def _live_blocks(function: Function) -> list[Block]:
    numbers = [0]
    seen = {0}
    for number in numbers:
        block = function.blocks[number]
        successors = [int(successor) for successor in block.successors]
        last = function.values[block.instructions[len(block.instructions) - 1]]
        if (last.op == op.BRANCH or last.op == op.SWITCH) and function.values[last.a].op == op.INTEGER:
            chosen = function.values[last.a].imm
            if last.op == op.BRANCH:
                successors = [successors[0 if chosen else 1]]
            else:
                cases = [function.values[case].imm for case in last.args]
                successors = [successors[cases.index(chosen) + 1 if chosen in cases else 0]]
        for successor in successors:
            if successor not in seen:
                seen.add(successor)
                numbers.append(successor)
    return [function.blocks[number] for number in numbers]
