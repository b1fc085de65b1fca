"""Move functions from a body store to a code sink, in steps that never wait for input."""

import os
from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.container.records import NO_BODY, Body
from bitmill.errors import Error
from bitmill.pipeline.batches import BATCH_BYTES, Batch
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.options import Options
from bitmill.pipeline.sinks import CodeSink
from bitmill.pipeline.store import BodyStore
from bitmill.support.tables import NONE

if TYPE_CHECKING:
    from bitmill.pipeline.pool import Pool

AS_NEEDED: Final = 0  # for `jobs`: up to a worker for each usable core, if enough work piles up
_BACKLOG_FOR_WORKER: Final = 1 << 16  # takes longer to compile than a worker takes to start


@final
class Compilation:
    """The caller feeds the store. `work` then compiles whatever is next."""

    def __init__(self, store: BodyStore, sink: CodeSink, options: Options, jobs: int = 1) -> None:
        if jobs < 0:
            raise ValueError("jobs must not be negative")
        self.store: Final = store
        self.sink: Final = sink
        self.options: Final = options
        self._pool: Pool | None = None
        self._most_workers = 1 if options.trace else jobs or len(os.sched_getaffinity(0))
        self._backlog_for_worker: i64 = _BACKLOG_FOR_WORKER if jobs == AS_NEEDED else 0
        self._compiler: Final = BodyCompiler(store.parser, options)
        self._started = False
        self._next: i64 = 0  # the first function that is in no batch yet
        self._ahead: i64 = 0  # the first that has not been decoded ahead, or NONE once that has stopped

    def work(self) -> bool:
        """Do about one batch's worth of work. Return False if there was none that needs no waiting."""
        if self._start() and (self._work_alone() if self._share_bodies() is None else self._work_with_pool()):
            return True
        if self.store.damage is not None and not self.awaits_workers():
            raise self.store.damage
        return False

    def work_ahead(self) -> bool:
        """Use idle time on a body that cannot be compiled until the names come. Return False if there is none."""
        while not self.store.parser.named and 0 <= self._ahead < self.store.arrived:
            body = self.store.body(self._ahead)
            self._ahead += 1
            if body is not NO_BODY:
                if not self._compiler.decode_ahead(body):
                    self._ahead = NONE
                return True
        return False

    def wants_more_at_once(self) -> bool:
        """Whether input that is at hand should be fed before any work, for the workers to inherit."""
        return self._most_workers > 1 and not self.store.parser.buffer.closed and self.store.damage is None

    def awaits_workers(self) -> bool:
        """Whether bodies that are the workers' to compile have not come back as code."""
        return self._pool is not None and self.store.backlog > 0

    def must_tend_workers(self) -> bool:
        """Whether some batch has yet to reach a worker, so that a blocking read would keep that one waiting."""
        return self._pool is not None and self._pool.has_backlog()

    def wait(self, milliseconds: int | None, descriptor: int = NONE) -> None:
        """Wait until a worker has news or a descriptor is readable."""
        if self._pool is not None:
            self._pool.exchange(milliseconds, descriptor)
        elif descriptor != NONE:
            from bitmill.stream.pipe import is_readable

            is_readable(descriptor, milliseconds)

    def finish(self) -> None:
        """Let the workers end, once the input has ended and no work is left."""
        if self._pool is not None:
            self._pool.dismiss()
        self._compiler.report()

    def close(self) -> None:
        """End any workers, and wait for them."""
        if self._pool is not None:
            self._pool.close()

    def _start(self) -> bool:
        """Workers are forked first, so that they compile while the sink lays out the data."""
        if not self._started and self.store.parser.named:
            self._compiler.start()
            self._share_bodies()
            self.sink.start(self.store.module)
            self._started = True
        return self._started

    def _share_bodies(self) -> "Pool | None":
        store = self.store
        if self._pool is None:
            is_shareable = self._most_workers > 1 and store.parser.body_count > 1
            if not is_shareable or store.backlog <= 2 * self._backlog_for_worker:
                return None
            from bitmill.pipeline.pool import Pool

            self._pool = Pool(store, self._compiler, self._most_workers, self._backlog_for_worker)
        if store.parser.buffer.closed:
            self._pool.take_part()
        if self._next < store.arrived:
            self._pool.submit(self._next)
            self._next = store.arrived
        return self._pool

    def _work_alone(self) -> bool:
        if self._next == self.store.arrived:
            return False
        batch = Batch(self.store, self._next, BATCH_BYTES)
        self._next = batch.end
        self._compile_batch(batch)
        return True

    def _work_with_pool(self) -> bool:
        pool = self._pool
        assert pool is not None
        pool.exchange(0)
        functions = pool.collect()
        for function in functions:
            if self.store.drop(function.symbol):
                self.sink.add(function)
        batch = pool.take_batch() if self.store.backlog > 0 else None
        if batch is not None:
            self._compile_batch(batch)
        return batch is not None or len(functions) > 0

    def _compile_batch(self, batch: Batch) -> None:
        for function in range(batch.first, batch.end):
            self._compile(self.store.body(function))

    def _compile(self, body: Body) -> None:
        if body is NO_BODY:
            return
        self.store.drop(body.symbol)
        try:
            function = self._compiler.compile(body)
        except Error as error:
            self.sink.refuse(body.symbol, error)
        else:
            self.sink.add(function)
