"""Time the passes and dump their results to standard error."""

import os
import sys
from collections.abc import Callable
from time import perf_counter
from typing import Final, final

from bitmill.codegen.dump import dump_machine
from bitmill.codegen.machine import MachineFunction
from bitmill.codegen.target import Target
from bitmill.errors import printable
from bitmill.ir.function import Function
from bitmill.ir.module import Module
from bitmill.ir.text import function_text

_ALL: Final = "all"


@final
class Tracer:
    """Follows a request such as "time,select,allocate:main". The pass `all` stands for each."""

    def __init__(self, module: Module, target: Target, request: str) -> None:
        words = [word.partition(":") for word in request.split(",") if word]
        self._module = module
        self._target = target
        self._wanted = bool(words)
        self._timing = any(word[0] == "time" for word in words)
        self._dumps = {(word[0], os.fsencode(word[2])) for word in words if word[0] != "time"}
        self._seconds: dict[str, float] = {}
        self._observer: Callable[[str, MachineFunction], None] | None = None
        self._clock = perf_counter()

    def observe(self, observer: Callable[[str, MachineFunction], None]) -> None:
        """Show the machine code to a function after each pass."""
        self._observer = observer
        self._wanted = True

    def after(self, name: str, function: Function, code: MachineFunction | None) -> None:
        """Note that a pass has finished. The first is charged with all the time between functions."""
        if not self._wanted:
            return
        self._seconds[name] = self._seconds.get(name, 0.0) + perf_counter() - self._clock
        if self._observer is not None and code is not None:
            self._observer(name, code)
        symbol = function.symbol.name
        if self._dumps and self._dumps & {(name, b""), (name, symbol), (_ALL, b""), (_ALL, symbol)}:
            text = function_text(function, self._module) if code is None else dump_machine(code, self._target)
            print(f"; {printable(symbol)} after {name}\n{text}", file=sys.stderr)
        self._clock = perf_counter()

    def report(self) -> None:
        """Print the times."""
        if self._timing:
            total = sum(self._seconds.values())
            for name, seconds in self._seconds.items():
                print(f"{name:12} {1000 * seconds:9.1f} ms {100 * seconds / total:5.1f}%", file=sys.stderr)
