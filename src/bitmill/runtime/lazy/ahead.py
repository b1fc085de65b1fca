"""Compile, on cores that would be idle, the functions that nobody has called yet.

Workers run at the lowest priority, so the server never waits for one: it compiles what is asked for by itself.
"""

import os
from heapq import heappop, heappush
from typing import Final, final

from mypy_extensions import i64

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.compiled import CompiledFunction
from bitmill.container.records import NO_BODY
from bitmill.errors import WorkerError
from bitmill.pipeline.batches import BATCH_BYTES, Batch
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.messages import decode_functions
from bitmill.pipeline.store import BodyStore
from bitmill.pipeline.worker import Worker

_SUPPLY_BYTES: Final = 1 << 15  # that a worker holds: enough to outlast a sleep of the server
_MOST_WORKERS: Final = 4  # one server can place about as much as they compile
_CALL_CHANCE: Final = 0.4  # that a function which runs reaches one of its calls
_LEAST_CHANCE: Final = 0.02


@final
class Ahead:
    """Hands out first what the functions that run are likely to call, and then the rest in the module's order."""

    def __init__(self, store: BodyStore, compiler: BodyCompiler, jobs: int) -> None:
        self.ready: Final[dict[int, CompiledFunction]] = {}
        self.refused: Final[list[int]] = []  # the functions of batches that failed, which the server must try
        self._store: Final = store
        self._compiler: Final = compiler
        spare_cores = min(max(len(os.sched_getaffinity(0)) - 1, 1), _MOST_WORKERS)
        self._most_workers = jobs - 1 if jobs else spare_cores
        self._workers: Final[list[Worker]] = []
        self._is_taken: Final = bytearray(len(store.module.globals))
        self._chances: Final = [0.0] * len(store.module.globals)
        self._likely: Final[list[tuple[float, int]]] = []
        self._next: i64 = 0  # in the module's order

    def is_busy(self) -> bool:
        """Whether a worker has code to come."""
        return any(worker.load for worker in self._workers)

    def take(self, function: i64) -> None:
        """Take note that the server compiles a function that has been called."""
        self._is_taken[function] = True
        self._chances[function] = 1.0

    def expect(self, function: i64, chance: float) -> None:
        """Take note of one more chance that a function will be called."""
        if not self._is_taken[function] and chance >= _LEAST_CHANCE:
            known = self._chances[function]
            known = self._chances[function] = known + (1 - known) * chance
            heappush(self._likely, (-known, function))

    def follow(self, function: CompiledFunction) -> None:
        """Expect the functions that some code refers to."""
        chance, marks = self._chances[function.symbol] * _CALL_CHANCE, function.code.marks
        if chance >= _LEAST_CHANCE and self._most_workers:
            for index in range(i64(0), len(marks), compiled.MARK_FIELDS):
                target = marks[index + compiled.TARGET_FIELD]
                is_global = compiled.is_relocation(marks[index + compiled.KIND_FIELD]) and target >= 0
                if is_global and self._store.body(target) is not NO_BODY:
                    self.expect(target, chance)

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
                    self.follow(function)
        for batch in failed:
            self.refused.extend(range(int(batch.first), int(batch.end)))

    def _supply(self, enough: i64) -> None:
        while self._store.backlog and len(self._workers) < self._most_workers:
            self._workers.append(Worker(self._store, self._compiler))
            self._workers[-1].use_idle_time()
        for worker in self._workers:
            while worker.load < enough and (batch := self._next_batch()) is not None:
                worker.send(batch)
            worker.flush()

    def _next_batch(self) -> Batch | None:
        while self._likely:
            function = heappop(self._likely)[1]
            if self._is_open(function):
                return self._batch(function, function + 1)
        store, size = self._store, i64(0)
        while self._next < store.arrived and not self._is_open(self._next):
            self._next += 1
        first = self._next
        while size < BATCH_BYTES and self._is_open(self._next):
            size += store.body(self._next).size
            self._next += 1
        return self._batch(first, self._next) if self._next > first else None

    def _is_open(self, function: i64) -> bool:
        return self._store.body(function) is not NO_BODY and not self._is_taken[function]

    def _batch(self, first: i64, end: i64) -> Batch:
        for function in range(first, end):
            self._is_taken[function] = True
        return Batch(self._store, first, self._store.backlog + 1, end)
