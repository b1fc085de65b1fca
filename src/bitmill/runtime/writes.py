"""Find whether a function writes through a pointer parameter, so that Python can refuse to pass it `bytes`.

A wrong "yes" would refuse a sound call, so only what is plain counts: a write to an address that can come from nothing
but the parameter, in the function, in one that it calls, or deeper along calls that are always made.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container.records import Body
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.values import Value
from bitmill.reader.parser import ModuleParser
from bitmill.support.tables import NONE

# The C library's functions that write through their first argument, and through their second.
_WRITE_FIRST: Final = (
    b"memcpy memmove memset mempcpy bzero strcpy strncpy stpcpy strcat strncat strtok sprintf snprintf vsprintf "
    b"vsnprintf strftime fgets fread qsort __memcpy_chk __memmove_chk __memset_chk __strcpy_chk __strcat_chk "
    b"__strncpy_chk __sprintf_chk __snprintf_chk"
)
_WRITE_SECOND: Final = b"read pread pread64 recv recvfrom readlink"
_WRITING_INTRINSICS: Final = (b"llvm.memcpy.", b"llvm.memmove.", b"llvm.memset.")


@final
class Writes:
    """Decodes a module's bodies again, as they are asked about."""

    def __init__(self, parser: ModuleParser, bodies: dict[int, Body]) -> None:
        self._parser: Final = parser
        self._bodies: Final = bodies

    def through(self, function: int, position: int) -> bool:
        """Whether a function, given by its index, writes through the parameter at a position."""
        pending = [(function, position, True)]
        seen = {(function, position)}
        while pending:
            index, place, is_first = pending.pop()
            if index not in self._bodies:
                if _is_known_to_write(self._parser.module.globals[index].name, place):
                    return True
                continue
            uses = _Uses(self._parser.decode(self._bodies[index], Function()), place)
            if uses.writes:
                return True
            for callee, argument, is_certain in uses.calls:
                if (is_first or is_certain or callee not in self._bodies) and (callee, argument) not in seen:
                    seen.add((callee, argument))
                    pending.append((callee, argument, False))
        return False


def _is_known_to_write(name: bytes, position: int) -> bool:
    if position == 0:
        return name.startswith(_WRITING_INTRINSICS) or name in _WRITE_FIRST.split()
    return (position == 1 and name in _WRITE_SECOND.split()) or (position == 1 and b".masked.store." in name)


@final
class _Uses:
    """What one body does with a parameter."""

    def __init__(self, function: Function, position: int) -> None:
        self.writes = False
        self.calls: list[tuple[int, int, bool]] = []  # the callee, the position, and if it is always made
        if position >= len(function.parameters):
            return
        instructions = [value for value in function.values[: function.count] if value.block != NONE]
        derived = _derived(function, instructions, function.parameters[position])
        for value in instructions:
            if value.op in (op.STORE, op.ATOMIC_RMW, op.CMPXCHG) and value.a in derived:
                self.writes = True
            elif value.op in (op.CALL, op.INVOKE) and function.values[value.a].op == op.SYMBOL:
                callee = int(function.values[value.a].aux)
                places = [place for place in range(len(value.args)) if value.args[place] in derived]
                self.calls += [(callee, int(place), value.block == 0) for place in places]


def _derived(function: Function, instructions: list[Value], parameter: i64) -> set[int]:
    """Return the values that can only be the parameter plus an offset. A local variable stands for what it holds."""
    sources = _sources(function, instructions)
    users: dict[int, list[int]] = {}
    for id, inputs in sources.items():
        for source in inputs:
            users.setdefault(source, []).append(id)
    derived = {int(parameter)}
    pending = [int(parameter)]
    while pending:
        fresh = [user for user in users.get(pending.pop(), []) if user not in derived]
        derived.update(fresh)
        pending += fresh
    pending = [id for id in derived if any(source not in derived for source in sources.get(id, []))]
    while pending:
        id = pending.pop()
        if id in derived:
            derived.remove(id)
            pending += users.get(id, [])
    return {id for id in derived if function.values[id].op != op.ALLOCA}


def _sources(function: Function, instructions: list[Value]) -> dict[int, list[int]]:
    """Return, for each value that only passes an address on, the values that it may pass on."""
    values = function.values
    sources: dict[int, list[int]] = {}
    for value in instructions:
        if value.op in (op.GEP, op.ADDRESS, op.BITCAST, op.FREEZE):
            if values[value.a].op != op.ALLOCA:
                sources[value.id] = [value.a]
        elif value.op == op.SELECT:
            sources[value.id] = [value.b, value.c]
        elif value.op == op.PHI:
            sources[value.id] = list(value.args)
        elif value.op == op.LOAD and values[value.a].op == op.ALLOCA:
            sources[value.id] = [value.a]
        elif value.op == op.STORE and values[value.a].op == op.ALLOCA:
            sources.setdefault(value.a, []).append(value.b)
    return sources
