"""Compile many whole modules on one set of workers.

Forks take modules from a common queue, largest first, and so does the parent. A module so large that the others would be
left waiting for it is compiled beforehand, with its functions shared out in the usual way.
"""

from __future__ import annotations

import marshal
import os
from itertools import accumulate

from bitmill import errors
from bitmill.elf.relocatable import write_object
from bitmill.errors import Error, WorkerError
from bitmill.pipeline.compilation import AS_NEEDED, Compilation
from bitmill.pipeline.sinks import ImageSink
from bitmill.pipeline.store import BodyStore
from bitmill.signals import signal
from bitmill.support.memory_files import create_memory_file
from bitmill.support.progress import LISTENERS, Portion, report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from bitmill.pipeline.options import Options

    Work = Callable[[int, int], Any]
    Outcome = tuple[str, Any]  # the name of an error's class and its message, or no name and a result

_BYTES_FOR_WORKER = 1 << 16  # take longer to compile than a worker takes to start
_TICKETS = 2048  # of two bytes each, which the smallest pipe holds


def compile_object(data: bytes, options: Options, jobs: int) -> tuple[bytes, list[str]]:
    """Return a module's relocatable object, whatever output its code is for, and its warnings."""
    store = BodyStore(None, options.debug)
    sink = ImageSink(options.output, options.sections, is_part=True, debug=options.debug)
    compilation = Compilation(store, sink, options, jobs)
    try:
        store.feed(data)
        store.end_input()
        while (worked := compilation.work()) or compilation.awaits_workers():
            report("compiling", store.done, store.parser.body_count)
            if not worked:
                compilation.wait(None)
        compilation.finish()
        image = sink.finish()
        return b"".join(write_object(image)), image.warnings
    finally:
        compilation.close()


def share_out(sizes: Sequence[int], work: Work, jobs: int) -> list[Any]:
    """Return `work(index, jobs)` for each module, or the `Error` that it raised. A result must suit `marshal`."""
    processes = jobs or len(os.sched_getaffinity(0))
    queue, results = list(range(len(sizes))), {}
    if processes > 1:
        queue.sort(key=sizes.__getitem__, reverse=True)
    starts = dict(zip(queue, accumulate([sizes[index] for index in queue], initial=0), strict=False))
    left = total = sum(sizes)

    def attempt(index: int, jobs: int) -> Outcome:
        with Portion(starts[index], sizes[index], total):
            return _attempt(work, index, jobs)

    for index in queue:
        if processes == 1 or sizes[index] * processes <= left + left // 4:
            break
        results[index] = attempt(index, jobs)
        left -= sizes[index]
    del queue[: len(results)]
    if jobs == AS_NEEDED:
        processes = min(processes, left // _BYTES_FOR_WORKER)
    if min(processes, len(queue)) > 1:
        results |= _Team(queue, attempt).run(min(processes, len(queue)), jobs != AS_NEEDED)
    results |= {index: attempt(index, 1) for index in queue if index not in results}
    outcomes = [results[index] for index in range(len(sizes))]
    return [getattr(errors, kind)(value) if kind else value for kind, value in outcomes]


def _attempt(work: Work, index: int, jobs: int) -> Outcome:
    try:
        return "", work(index, jobs)
    except Error as error:
        kinds = [kind.__name__ for kind in type(error).__mro__ if kind.__base__ is Error]
        return (kinds or [Error.__name__])[0], str(error)


class _Team:
    """Each worker leaves its results in a file in memory, so none ever waits to be heard."""

    def __init__(self, queue: list[int], attempt: Callable[[int, int], Outcome]) -> None:
        self._queue, self._attempt, self._parent = queue, attempt, os.getpid()
        self._workers: dict[int, int] = {}  # each one's file
        self._tickets, writing = os.pipe()
        os.write(writing, b"".join([ticket.to_bytes(2) for ticket in range(min(len(queue), _TICKETS))]))
        os.close(writing)

    def run(self, processes: int, is_exact: bool) -> dict[int, Outcome]:
        try:
            for _ in range(processes - 1):
                try:
                    self._fork()
                except OSError as error:
                    if is_exact:
                        raise WorkerError(f"cannot start a worker: {error.strerror}") from error
            results = self._serve()
            for process in list(self._workers):
                results |= self._collect(process)
            return results
        finally:
            os.close(self._tickets)
            for process, file in self._workers.items():
                os.kill(process, signal.SIGKILL)
                _wait(process)
                os.close(file)

    def _fork(self) -> None:
        file = create_memory_file("results")
        try:
            process = os.fork()
        except OSError:
            os.close(file)
            raise
        if process:
            self._workers[process] = file
            return
        try:
            LISTENERS.clear()
            with open(file, "wb") as output:
                marshal.dump(self._serve(), output)
            os._exit(0)
        finally:
            os._exit(1)

    def _serve(self) -> dict[int, Outcome]:
        results = {}
        while self._parent in (os.getpid(), os.getppid()) and (ticket := os.read(self._tickets, 2)):
            for index in self._queue[int.from_bytes(ticket) :: _TICKETS]:
                results[index] = self._attempt(index, 1)
        return results

    def _collect(self, process: int) -> dict[int, Outcome]:
        """What a worker failed to do is done again here, where a fault can be seen."""
        status = _wait(process)
        with open(self._workers.pop(process), "rb") as file:
            if status < 0:
                raise WorkerError(f"a worker died: {signal.strsignal(-status)}")
            file.seek(0)
            return {} if status else dict(marshal.loads(file.read()))


def _wait(process: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    except ChildProcessError:
        return 0  # the host program reaps its own children
