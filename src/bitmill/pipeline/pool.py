"""Share bodies among worker processes, and give back their code in module order."""

import select
from collections import deque
from heapq import heappop, heappush
from typing import Final, final

from bitmill.codegen.compiled import CompiledFunction
from bitmill.container.records import Body
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.messages import decode_functions, encode_bodies
from bitmill.pipeline.worker import Worker, code_in
from bitmill.tables import NONE

_BATCH_BYTES: Final = 1 << 14  # a millisecond or two of work
_LARGE_BYTES: Final = 2 * _BATCH_BYTES


@final
class Pool:
    """Starts workers as there is work for them. Each has its next batch in hand, unless it has a large one."""

    def __init__(self, compiler: BodyCompiler, most_workers: int, backlog_for_worker: int) -> None:
        self._compiler = compiler
        self._most_workers = most_workers
        self._backlog_for_worker = backlog_for_worker  # how many bytes must wait before another is started
        self._workers: list[Worker] = []
        self._queue: list[tuple[int, int, bytes]] = []  # a heap: urgency, number and message of each batch
        self._backlog = 0
        self._sizes: list[int] = []  # by batch
        self._replies: dict[int, bytes] = {}
        self._collected = 0

    def is_busy(self) -> bool:
        """Whether any code has yet to be collected."""
        return self._collected < len(self._sizes)

    def has_backlog(self) -> bool:
        """Whether any batch has yet to reach a worker."""
        return self._backlog > 0 or any(worker.unsent for worker in self._workers)

    def submit(self, bodies: deque[Body]) -> None:
        """Take all the bodies. Large ones go first, so that none is left to run alone at the end."""
        while bodies:
            batch = [bodies.popleft()]
            size = len(batch[0].data)
            while bodies and (size < _BATCH_BYTES or bodies[0].data is batch[-1].data):
                size += 0 if bodies[0].data is batch[-1].data else len(bodies[0].data)
                batch.append(bodies.popleft())
            heappush(
                self._queue, (-size if size >= _LARGE_BYTES else 0, len(self._sizes), encode_bodies(batch))
            )
            self._sizes.append(size)
            self._backlog += size
        self._dispatch()

    def exchange(self, milliseconds: int | None, other: int = NONE) -> None:
        """Wait until a worker or the descriptor `other` has news, and keep the workers supplied."""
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
                    self._replies[number] = reply
            if worker.requests in ready:
                worker.flush()
        self._dispatch()

    def collect(self) -> list[CompiledFunction]:
        """Return the code of the next batch in module order, if it is here."""
        if self._collected not in self._replies:
            return []
        self._collected += 1
        return decode_functions(code_in(self._replies.pop(self._collected - 1)))

    def dismiss(self) -> None:
        """Have the workers end."""
        for worker in self._workers:
            worker.dismiss()

    def close(self) -> None:
        """End the workers and wait for them."""
        self.dismiss()
        while self._workers:
            self._workers.pop().close()

    def _dispatch(self) -> None:
        while self._queue and (worker := self._choose()) is not None:
            _, number, message = heappop(self._queue)
            self._backlog -= self._sizes[number]
            worker.batches.append(number)
            worker.load += self._sizes[number]
            worker.send(message)

    def _choose(self) -> Worker | None:
        idlest: Worker | None = None
        for worker in self._workers:
            if idlest is None or worker.load < idlest.load:
                idlest = worker
        may_grow = len(self._workers) < self._most_workers and self._backlog >= self._backlog_for_worker
        if idlest is None or (idlest.load > 0 and may_grow):
            self._workers.append(Worker(self._compiler))
            return self._workers[-1]
        return idlest if idlest.load < _LARGE_BYTES else None
