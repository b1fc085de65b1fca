"""Watch the passes: time them, dump their results to standard error, and verify those."""

import os
import sys
from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, Final, final

from bitmill.codegen.frame.hooks import Frame
from bitmill.codegen.target import Target
from bitmill.errors import printable
from bitmill.ir.function import Function
from bitmill.mir.dump import dump_machine
from bitmill.mir.function import MachineFunction
from bitmill.pipeline.options import LEGAL_PASSES, MACHINE_PASSES, PASSES, SSA_PASSES, Options

if TYPE_CHECKING:
    from bitmill.pipeline.verifier import Verifier

_ALL: Final = "all"


@final
class Tracer:
    """Follows a request such as "time,select,allocate:main". The pass `all` stands for each."""

    def __init__(self, target: Target, machine: MachineFunction, options: Options) -> None:
        words = [word.partition(":") for word in options.trace.split(",") if word]
        self._target: Final = target
        self._machine: Final = machine
        self._verifier: Verifier | None = None
        if options.verify:
            from bitmill.pipeline import verifier

            self._verifier = verifier.Verifier(machine)
        self._is_watching = bool(words) or options.verify
        self._is_timing: Final = any(word[0] == "time" for word in words)
        self._dumps: Final = {(word[0], os.fsencode(word[2])) for word in words if word[0] != "time"}
        self._seconds: Final[dict[str, float]] = {}
        self._observer: Callable[[str, MachineFunction], None] | None = None
        self._clock = perf_counter()

    def observe(self, observer: Callable[[str, MachineFunction], None]) -> None:
        """Show the machine code to a function after each pass."""
        self._observer = observer
        self._is_watching = True

    def before_reading(self) -> None:
        """Note that a body is about to be decoded. The time since the last one went to input and output."""
        if self._is_watching:
            self._charge("other")

    def after(self, name: str, function: Function) -> None:
        """Note that a pass has finished."""
        if self._is_watching:
            self._watch(name, function)

    def _charge(self, name: str) -> None:
        now = perf_counter()
        self._seconds[name] = self._seconds.get(name, 0.0) + now - self._clock
        self._clock = now

    def _watch(self, name: str, function: Function) -> None:
        self._charge(name)
        if self._observer is not None and name in MACHINE_PASSES:
            self._observer(name, self._machine)
        symbol = function.symbol.name
        if self._dumps and self._dumps & {(name, b""), (name, symbol), (_ALL, b""), (_ALL, symbol)}:
            print(f"; {printable(symbol)} after {name}\n{self._dump(name, function)}", file=sys.stderr)
        if self._verifier is not None and name in LEGAL_PASSES:
            self._verifier.check_legal(function)
        elif self._verifier is not None and name == "select":
            self._verifier.check_selected()
        self._charge("other" if self._verifier is None else "verify")

    def _dump(self, name: str, function: Function) -> str:
        from bitmill.ir.text import function_text

        if name in MACHINE_PASSES:
            return dump_machine(self._machine, self._target, name in SSA_PASSES)
        return function_text(function, self._target.module)

    def verify_allocated(self, frame: Frame) -> None:
        """Check code that has just been shrink-wrapped, if that was asked for."""
        if self._verifier is not None:
            self._verifier.check_allocated(frame)
            self._charge("verify")

    def verify_final(self, frame: Frame) -> None:
        """Check the code that is about to be encoded, if that was asked for."""
        if self._verifier is not None:
            self._verifier.check_final(frame)
            self._charge("verify")

    def report(self) -> None:
        """Print the times."""
        if self._is_timing:
            total = sum(self._seconds.values())
            for name in (*PASSES, "verify", "other"):
                if seconds := self._seconds.get(name, 0.0):
                    print(
                        f"{name:16} {1000 * seconds:9.1f} ms {100 * seconds / total:5.1f}%", file=sys.stderr
                    )
