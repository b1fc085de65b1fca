"""Share bodies among worker processes, and give back their code in module order.

While input is arriving, the parent only reads and hands out. Afterwards it takes the place of a worker that has
not been started yet, which saves a fork and all the copying for its share.
"""

import select
from collections import deque
from heapq import heappop, heappush
from typing import Final, final

from bitmill.codegen.compiled import CompiledFunction
from bitmill.container.records import Body
from bitmill.errors import Error, WorkerError
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.messages import decode_functions, encode_bodies
from bitmill.pipeline.worker import Worker, code_in
from bitmill.support.tables import NONE

_BATCH_BYTES: Final = 1 << 14  # a few milliseconds of work
_LARGE_BYTES: Final = 2 * _BATCH_BYTES


@final
class Pool:
    """Starts workers as there is work for them, and keeps each supplied beyond its present batch.

    With a `backlog_for_worker`, the caller has left the number of workers open, so one that cannot be started is
    done without.
    """

    def __init__(self, compiler: BodyCompiler, jobs: int, backlog_for_worker: int) -> None:
        self._compiler = compiler
        self._most_workers = jobs
        self._backlog_for_worker = backlog_for_worker  # how many bytes must wait before another is started
        self._takes_part = False
        self._workers: list[Worker] = []
        self._queue: list[tuple[int, int, list[Body]]] = []  # a heap: each batch's urgency, number and bodies
        self._backlog = 0
        self._sizes: list[int] = []  # by batch
        self._results: dict[int, bytes | list[CompiledFunction] | Error] = {}
        self._collected = 0

    def is_busy(self) -> bool:
        """Whether any code has yet to be collected."""
        return self._collected < len(self._sizes)

    def has_backlog(self) -> bool:
        """Whether any batch has yet to reach a worker."""
        return self._backlog > 0 or any(worker.unsent for worker in self._workers)

    def take_part(self) -> None:
        """Take note that this process has no more input to tend."""
        if not self._takes_part and len(self._workers) < self._most_workers:
            self._takes_part = True
            self._most_workers -= 1

    def submit(self, bodies: deque[Body]) -> None:
        """Take all the bodies. Large ones go first, so that none is left to run alone at the end."""
        self._require_own_workers()
        while bodies:
            batch = [bodies.popleft()]
            size = batch[0].size
            while bodies and (size < _BATCH_BYTES or bodies[0].position > 0):
                size += bodies[0].size
                batch.append(bodies.popleft())
            heappush(self._queue, (-size if size >= _LARGE_BYTES else 0, len(self._sizes), batch))
            self._sizes.append(size)
            self._backlog += size
        self._dispatch(_LARGE_BYTES)

    def exchange(self, milliseconds: int | None, other: int = NONE) -> None:
        """Wait until a worker or the descriptor `other` has news, and keep the workers supplied."""
        self._require_own_workers()
        poller = select.poll()
        for worker in self._workers:
            poller.register(worker.replies, select.POLLIN)
            if worker.unsent:
                poller.register(worker.requests, select.POLLOUT)
        if other != NONE:
            poller.register(other, select.POLLIN)
        ready = dict(poller.poll(milliseconds))
        for worker in self._workers:
            if worker.replies in ready:
                for reply in worker.receive():
                    number = worker.batches.popleft()
                    worker.load -= self._sizes[number]
                    self._results[number] = reply
            if worker.requests in ready:
                worker.flush()
        self._dispatch(_LARGE_BYTES)

    def compile_batch(self) -> bool:
        """Compile a batch here, after giving the workers enough to outlast it. Return whether there was one."""
        if not self._takes_part or not self._queue:
            return False
        number, bodies = self._pop()
        self._dispatch(self._sizes[number] + min(2 * self._sizes[number], self._backlog // 4))
        try:
            self._results[number] = [self._compiler.compile(body) for body in bodies]
        except Error as error:
            self._results[number] = error
        return True

    def collect(self) -> list[CompiledFunction]:
        """Return the code of the next batch in module order, if it is here."""
        if self._collected not in self._results:
            return []
        result = self._results.pop(self._collected)
        self._collected += 1
        if isinstance(result, Error):
            raise result
        return result if isinstance(result, list) else decode_functions(code_in(result))

    def dismiss(self) -> None:
        """Have the workers end."""
        for worker in self._workers:
            worker.dismiss()

    def close(self) -> None:
        """End the workers and wait for them."""
        self.dismiss()
        while self._workers:
            self._workers.pop().close()

    def _require_own_workers(self) -> None:
        if self._workers and not self._workers[0].is_ours():
            raise WorkerError("a forked process cannot use its parent's workers")

    def _pop(self) -> tuple[int, list[Body]]:
        _, number, bodies = heappop(self._queue)
        self._backlog -= self._sizes[number]
        return number, bodies

    def _dispatch(self, enough: int) -> None:
        while self._queue and (worker := self._idlest()) is not None and worker.load < enough:
            number, bodies = self._pop()
            worker.batches.append(number)
            worker.load += self._sizes[number]
            worker.send(encode_bodies(bodies))

    def _idlest(self) -> Worker | None:
        idlest: Worker | None = None
        for worker in self._workers:
            if idlest is None or worker.load < idlest.load:
                idlest = worker
        is_wanted = idlest is None or (idlest.load > 0 and self._backlog >= self._backlog_for_worker)
        if is_wanted and len(self._workers) < self._most_workers:
            return self._start_worker() or idlest
        return idlest

    def _start_worker(self) -> Worker | None:
        try:
            worker = Worker(self._compiler)
        except WorkerError:
            if not self._backlog_for_worker:
                raise
            self._most_workers = len(self._workers)
            self._takes_part = True
            return None
        self._workers.append(worker)
        return worker
