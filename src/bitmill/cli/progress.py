"""Compile for a command, showing on a terminal how far a long job has come."""

import os
import sys
import time
from typing import TYPE_CHECKING, Final, NoReturn, final

from bitmill.cli.arguments import Arguments, UsageError
from bitmill.elf.image import Image
from bitmill.pipeline.compilation import Compilation
from bitmill.pipeline.driver import compiling
from bitmill.pipeline.options import Options
from bitmill.stream.source import Input, Source

if TYPE_CHECKING:
    from tqdm import tqdm

_QUIET_SECONDS: Final = 0.5
_REFRESH_SECONDS: Final = 0.1
_STANDARD_ERROR: Final = 2
_KEPT: Final[list[object]] = []  # until the process ends: freeing a module would touch every page of it


@final
class Progress:
    """One line of bytes received and functions compiled, which appears late and is erased at the end."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: tqdm[NoReturn] | None = None

    def watch(self, compilation: Compilation, source: Source) -> None:
        """Draw the line if it is due."""
        if time.monotonic() < self._due:
            return
        bar = self._bar = self._bar if self._bar is not None else _new_bar()
        bar.total = source.size if source.size > 0 else None
        bar.n = max(source.received(), compilation.store.parser.buffer.size)
        count = f" of {compilation.store.parser.body_count:,}" if compilation.store.parser.named else ""
        bar.set_postfix_str(f"{compilation.store.done:,}{count} functions compiled")
        self._due = time.monotonic() + _REFRESH_SECONDS

    def warn(self, message: str) -> None:
        """Print a warning in place of the line."""
        self.close()
        if sys.stderr is not None:
            print(f"bitmill: warning: {message}", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Erase the line."""
        if self._bar is not None:
            self._bar.close()


def _new_bar() -> "tqdm[NoReturn]":
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # which would start a thread
    line = "{n_fmt}B of {total_fmt}B received{postfix}"
    # It would show nothing on a terminal that does not know its own size.
    return tqdm(unit_scale=True, leave=False, bar_format=line, ncols=80, nrows=24)


@final
class compile_source:
    """A context that compiles the source that a command line names, and gives its image."""

    def __init__(self, arguments: Arguments, options: Options, to_run: bool = False) -> None:
        progress = self._progress = Progress()
        watcher = progress.watch if os.isatty(_STANDARD_ERROR) and not options.trace else None
        sources: list[Input] = list(arguments.sources)
        jobs, sha256 = arguments.jobs, arguments.sha256
        if sha256 is not None and len(sources) > 1:
            raise UsageError("--sha256 needs a single source")
        self._compiling = compiling(sources, options, jobs, sha256, to_run, watcher, progress.warn)
        _KEPT.append(self._compiling)

    def __enter__(self) -> Image:
        try:
            return self._compiling.__enter__()[1]
        finally:
            self._progress.close()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._compiling.__exit__(kind, error, traceback)
