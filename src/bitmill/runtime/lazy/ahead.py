"""Compile, on cores that would be idle, the functions that nobody has called yet.

Workers run at the lowest priority, so the server never waits for one: it compiles what is asked for by itself.
"""

import os
from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.container.records import NO_BODY
from bitmill.errors import WorkerError
from bitmill.pipeline.batches import BATCH_BYTES, Batch
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.messages import decode_functions
from bitmill.pipeline.store import BodyStore
from bitmill.pipeline.worker import Worker
from bitmill.support.tables import NONE

_SUPPLY_BYTES: Final = 1 << 15  # that a worker holds: enough to outlast a sleep of the server
_MOST_WORKERS: Final = 4  # one server can place about as much as they compile
_LARGE_BYTES: Final = 1 << 11


@final
class Ahead:
    """Hands out large functions first, since they would hold a call up longest, and then the rest in order.

    A packed file goes wholly in order: it is decoded by chunks, and if it was stripped its order is that of likely use.
    """

    def __init__(self, store: BodyStore, compiler: BodyCompiler, jobs: int) -> None:
        self.ready: Final[dict[int, CompiledFunction]] = {}
        # Left to the server, for when all else is done: such as a batch that failed.
        self.left: Final[list[int]] = []
        self._store: Final = store
        self._compiler: Final = compiler
        spare_cores = min(max(len(os.sched_getaffinity(0)) - 1, 1), _MOST_WORKERS)
        self._most_workers = jobs - 1 if jobs else spare_cores
        self._workers: Final[list[Worker]] = []
        self._is_taken: Final = bytearray(len(store.module.globals))
        bodies = store.bodies(0, store.arrived) if self._most_workers else []
        self._large: Final = sorted(
            [(body.size, body.symbol) for body in bodies if body.width and body.size >= _LARGE_BYTES]
        )
        self._next: i64 = 0  # in the module's order

    def is_busy(self) -> bool:
        """Whether a worker has code to come."""
        return any(worker.load for worker in self._workers)

    def take(self, function: i64) -> None:
        """Take note that the server compiles a function that has been called."""
        self._is_taken[function] = True

    def next_in_order(self) -> i64:
        """Return the first function that has arrived and that nobody has taken, or NONE."""
        while self._next < self._store.arrived and not self._is_open(self._next):
            self._next += 1
        return self._next if self._next < self._store.arrived else i64(NONE)

    def tend(self, busy_for: i64 = 0) -> None:
        """Collect the workers' code, and supply them beyond the time that the server takes for so many bytes."""
        try:
            for worker in self._workers:
                self._collect(worker)
            self._supply(_SUPPLY_BYTES + busy_for)
        except WorkerError:  # what they held is compiled if it is called
            self._most_workers = 0
            self.close()

    def close(self) -> None:
        """End the workers."""
        while self._workers:
            worker = self._workers.pop()
            worker.dismiss()
            worker.close()

    def _collect(self, worker: Worker) -> None:
        replies: list[bytes] = []
        failed: list[Batch] = []
        if worker.load:
            worker.receive(replies, failed)
        for reply in replies:
            for function in decode_functions(reply):
                if self._store.body(function.symbol) is not NO_BODY:
                    self.ready[function.symbol] = function
        for batch in failed:
            self.left.extend(range(int(batch.first), int(batch.end)))

    def _supply(self, enough: i64) -> None:
        while self._store.backlog and len(self._workers) < self._most_workers:
            self._workers.append(Worker(self._store, self._compiler))
            self._workers[-1].use_idle_time()
        for worker in self._workers:
            while worker.load < enough and (batch := self._next_batch()) is not None:
                worker.send(batch)
            worker.flush()

    def _next_batch(self) -> Batch | None:
        while self._large:
            function = self._large.pop()[1]
            if self._is_open(function):
                return self._batch(function, function + 1)
        first, size = self.next_in_order(), i64(0)
        while size < BATCH_BYTES and self._is_open(self._next):
            size += self._store.body(self._next).size
            self._next += 1
        return None if first == NONE else self._batch(first, self._next)

    def _is_open(self, function: i64) -> bool:
        return self._store.body(function) is not NO_BODY and not self._is_taken[function]

    def _batch(self, first: i64, end: i64) -> Batch:
        for function in range(first, end):
            self._is_taken[function] = True
        return Batch(self._store, first, self._store.backlog + 1, end)
