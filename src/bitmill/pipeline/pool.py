"""Share a store's bodies among worker processes.

A worker is a fork, so it has the bodies that had arrived by then, and is only told which to compile. Later bodies
are sent to it. While input is arriving, the parent only reads and hands out. Afterwards it takes the place of a
worker that has not been started yet, which saves a fork and all the copying for its share.

The processes end together because large batches go first, batches shrink as the work runs out, and at last the
parent compiles, from the back, what the workers have not begun. It also compiles a batch that a worker failed at,
which raises the same error here.
"""

import select
from collections import deque
from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.errors import WorkerError
from bitmill.pipeline.batches import BATCH_BYTES, Batch
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.messages import decode_functions
from bitmill.pipeline.store import BodyStore
from bitmill.pipeline.worker import Worker
from bitmill.support.tables import NONE

_SMALLEST_BATCH_BYTES: Final = 1 << 11
_BATCHES_FOR_SHARE: Final = 4  # a process's share of the remaining work is at least so many batches
_LARGE_BYTES: Final = 1 << 15
_MOST_RESERVE_BYTES: Final = 1 << 17  # that a worker holds to outlast whatever the parent does next


@final
class Pool:
    """Starts workers as there is work for them, and keeps each supplied beyond its present batch.

    With a `backlog_for_worker`, the caller has left the number of workers open, so one that cannot be started is
    done without.
    """

    def __init__(self, store: BodyStore, compiler: BodyCompiler, jobs: int, backlog_for_worker: i64) -> None:
        self._store: Final = store
        self._compiler: Final = compiler
        self._jobs: Final = jobs
        self._most_workers = jobs
        self._backlog_for_worker: Final = backlog_for_worker  # how many bytes must wait before another starts
        self._takes_part = False
        self._workers: Final[list[Worker]] = []
        self._queue: Final[deque[Batch]] = deque()
        self._backlog: i64 = 0  # its size
        self._failed: Final[list[Batch]] = []
        self._replies: Final[list[bytes]] = []

    def has_backlog(self) -> bool:
        """Whether any batch has yet to reach a worker."""
        return self._backlog > 0 or any(worker.unsent for worker in self._workers)

    def take_part(self) -> None:
        """Take note that this process has no more input to tend."""
        if not self._takes_part and len(self._workers) < self._most_workers:
            self._takes_part = True
            self._most_workers -= 1

    def submit(self, first: i64) -> None:
        """Take the store's bodies from a function on."""
        self._require_own_workers()
        store = self._store
        large: list[Batch] = []
        left = store.backlog
        while first < store.arrived:
            enough = max(_SMALLEST_BATCH_BYTES, min(BATCH_BYTES, left // (_BATCHES_FOR_SHARE * self._jobs)))
            batch = Batch(store, first, enough)
            if batch.size >= _LARGE_BYTES:
                large.append(batch)
            elif batch.size > 0:
                self._queue.append(batch)
            first = batch.end
            left -= batch.size
            self._backlog += batch.size
        self._queue.extendleft(sorted(large, key=_size))
        self._dispatch(0)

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
                worker.receive(self._replies, self._failed)
            if worker.requests in ready:
                worker.flush()
        self._dispatch(0)

    def collect(self) -> list[CompiledFunction]:
        """Return the code that has come back."""
        functions: list[CompiledFunction] = []
        for reply in self._replies:
            functions += decode_functions(reply)
        self._replies.clear()
        return functions

    def take_batch(self) -> Batch | None:
        """Return a batch for this process to compile, after giving the workers enough to outlast it."""
        if self._failed:
            return self._failed.pop(0)
        if not self._takes_part:
            return None
        if self._queue:
            batch = self._pop()
            self._dispatch(batch.size)
            return batch
        if not self._store.parser.buffer.closed:
            return None
        busiest: Worker | None = None
        for worker in self._workers:
            if worker.has_spare() and (busiest is None or worker.load > busiest.load):
                busiest = worker
        return None if busiest is None else busiest.give_up_last()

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

    def _pop(self) -> Batch:
        batch = self._queue.popleft()
        self._backlog -= batch.size
        return batch

    def _dispatch(self, own_work: i64) -> None:
        enough: i64 = _LARGE_BYTES
        if self._takes_part:
            enough = max(2 * own_work + min(self._backlog // (2 * self._jobs), _MOST_RESERVE_BYTES), 1)
        while self._queue and (worker := self._idlest()) is not None and worker.load < enough:
            worker.send(self._pop())
        for worker in self._workers:
            worker.flush()

    def _idlest(self) -> Worker | None:
        idlest: Worker | None = None
        for worker in self._workers:
            if idlest is None or worker.load < idlest.load:
                idlest = worker
        is_wanted = idlest is None or (idlest.load > 0 and self._backlog >= self._backlog_for_worker)
        if is_wanted and len(self._workers) < self._most_workers:
            if idlest is not None:
                self._workers[-1].flush()  # so that it need not wait for the other forks
            return self._start_worker() or idlest
        return idlest

    def _start_worker(self) -> Worker | None:
        try:
            worker = Worker(self._store, self._compiler)
        except WorkerError:
            if not self._backlog_for_worker:
                raise
            self._most_workers = len(self._workers)
            self._takes_part = True
            return None
        self._workers.append(worker)
        return worker


def _size(batch: Batch) -> int:
    return batch.size
