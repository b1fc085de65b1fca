"""Report the calls that are forbidden or warned of, and refuse those whose convention bitmill cannot keep.

Few modules have attributes that ask for this, so it is a walk of its own. Like LLVM, it ignores calls behind a
constant condition:

    if (__builtin_constant_p(size) && size > 8) size_is_too_large();
"""

from bitmill import requests
from bitmill.errors import InvalidInputError, printable, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.module import Module


def check_calls(module: Module, function: Function) -> list[bytes]:
    """Return the warnings for a function whose `order` has only the reachable blocks, or raise."""
    warnings: list[bytes] = []
    for block in function.graph.order:
        for call in function.instructions(block):
            if call.op == op.CALL or call.op == op.INVOKE:
                strings, name = call.attributes.function.strings, b"a pointer"
                callee = function.values[call.a]
                if callee.op == op.SYMBOL:
                    symbol = module.globals[callee.aux]
                    strings, name = symbol.attributes.function.strings | strings, symbol.name
                _check_call(strings, name, warnings)
    return warnings


def _check_call(strings: dict[bytes, bytes], callee: bytes, warnings: list[bytes]) -> None:
    for key, value in strings.items():
        if construct := requests.CALL_ATTRIBUTES.refusal(key, value):
            raise unsupported(construct)
        if key == b"dontcall-error":
            raise InvalidInputError(f"{printable(callee)} must not be called: {printable(value)}")
        if key == b"dontcall-warn":
            warnings.append(callee + b" should not be called: " + value)
