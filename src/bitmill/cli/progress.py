"""Show on a terminal how far a long job has come."""

import os
import sys
import time
from typing import TYPE_CHECKING, Final, NoReturn, final

from bitmill.cli.arguments import Arguments, check_digest
from bitmill.elf.image import Image
from bitmill.pipeline.compilation import Compilation
from bitmill.pipeline.driver import compiling
from bitmill.pipeline.options import Options
from bitmill.stream.source import Input, Source
from bitmill.support.progress import LISTENERS

if TYPE_CHECKING:
    from tqdm import tqdm

_QUIET_SECONDS: Final = 0.5
_REFRESH_SECONDS: Final = 0.1
_STANDARD_ERROR: Final = 2
_USUAL_COLUMNS: Final = 80
_KEPT: Final[list[object]] = []  # until the process ends: freeing a module would touch every page of it


@final
class Progress:
    """One line, which appears late and is erased at the end. As a context, it shows what jobs report."""

    def __init__(self, is_wanted: bool = True) -> None:
        self.is_shown: Final = is_wanted and os.isatty(_STANDARD_ERROR)
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: tqdm[NoReturn] | None = None

    def watch(self, compilation: Compilation, source: Source) -> None:
        """Draw the line of a compilation, if it is due."""
        if time.monotonic() < self._due:
            return
        store = compilation.store
        received = max(source.received(), store.parser.buffer.size)
        count = f" of {store.parser.body_count:,}" if store.parser.named else ""
        size = f" of {_bytes(source.size)}" if source.size > 0 else ""
        long = f"{_bytes(received)}{size} received, {store.done:,}{count} functions compiled"
        self._draw([long, f"{_bytes(received)}, {store.done:,}{count} compiled", f"{store.done:,}{count}"])

    def listen(self, stage: str, done: int, total: int) -> None:
        """Draw the line of another job, if it is due."""
        if time.monotonic() >= self._due:
            amount = f"{100 * done // total}%" if total > 0 else _bytes(done)
            self._draw([f"{stage}: {amount}", amount])

    def __enter__(self) -> None:
        if self.is_shown:
            LISTENERS.append(self.listen)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        LISTENERS.clear()
        self.close()

    def _draw(self, forms: list[str]) -> None:
        """Take the first form that fits. A line that wrapped could not be erased."""
        columns = os.get_terminal_size(_STANDARD_ERROR).columns or _USUAL_COLUMNS
        bar = self._bar = self._bar if self._bar is not None else _new_bar()
        bar.ncols = max(columns - 1, 1)
        bar.set_description_str(next((form for form in forms if len(form) < columns), forms[-1]))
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
    # It would show nothing on a terminal that does not know its own size.
    return tqdm(leave=False, bar_format="{desc}", ncols=_USUAL_COLUMNS, nrows=24)


def _bytes(count: int) -> str:
    from tqdm import tqdm

    return tqdm.format_sizeof(count, "B")


@final
class compile_source:
    """A context that compiles the source that a command line names, and gives its image. A program's sources come as `to_run`."""

    def __init__(self, arguments: Arguments, options: Options, to_run: list[Input] | None = None) -> None:
        progress = self._progress = Progress(not options.trace)
        watcher = progress.watch if progress.is_shown else None
        sources: list[Input] = to_run or list(arguments.sources)
        jobs, sha256 = arguments.jobs, arguments.sha256
        check_digest(arguments)
        self._compiling = compiling(sources, options, jobs, sha256, bool(to_run), watcher, progress.warn)
        _KEPT.append(self._compiling)

    def __enter__(self) -> Image:
        with self._progress:
            return self._compiling.__enter__()[1]

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._compiling.__exit__(kind, error, traceback)
