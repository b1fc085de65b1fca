"""Make the calls that `-pg` and `-finstrument-functions-after-inlining` ask for on entry and on exit."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import PTR, VOID
from bitmill.legalise.editor import Editor

ENTRY: Final = b"instrument-function-entry-inlined"
EXIT: Final = b"instrument-function-exit-inlined"

_WITH_FUNCTION: Final = (b"__cyg_profile_func_enter", b"__cyg_profile_func_exit")
_WITHOUT_FUNCTION: Final = (b"mcount", b"_mcount", b"__mcount", b"__cyg_profile_func_enter_bare")


def notify(edit: Editor, attribute: bytes) -> None:
    """Call the function that an attribute names, if there is one."""
    name = edit.function.attributes.function.strings.get(attribute, b"").removeprefix(b"\x01")
    if not name:
        return
    if name not in _WITH_FUNCTION and name not in _WITHOUT_FUNCTION:
        raise unsupported(f"profiling with the function {printable(name)}")
    arguments: list[i64] = []
    if name in _WITH_FUNCTION:
        own = edit.new(op.SYMBOL, PTR)
        own.aux = edit.function.symbol.index
        arguments.append(own.id)
    if arguments or edit.rules.tells_profiler_of_caller:
        arguments.append(edit.keep(edit.new(op.RETURN_ADDRESS, PTR)))
    edit.call(name, VOID, arguments)
