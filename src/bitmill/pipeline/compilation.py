"""One compilation, as steps that never wait for input. `Compiler` and the blocking driver loop round them."""

import os
from collections import deque
from typing import TYPE_CHECKING, Final, final

from bitmill.codegen.binding import is_emitted
from bitmill.container.records import Body
from bitmill.elf.builder import ImageBuilder
from bitmill.elf.image import Image
from bitmill.errors import Error
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.options import Options
from bitmill.reader import parser as event
from bitmill.reader.parser import ModuleParser
from bitmill.support.tables import NONE

if TYPE_CHECKING:
    from bitmill.pipeline.pool import Pool
    from bitmill.stream.checksum import Checksum

AS_NEEDED: Final = 0  # for `jobs`: up to a worker for each usable core, if enough work piles up
_BACKLOG_FOR_WORKER: Final = 1 << 16  # takes longer to compile than a worker takes to start


@final
class Compilation:
    """Bytes go in through `feed`, and `work` turns the bodies that are complete into code."""

    def __init__(self, options: Options, jobs: int = 1, sha256: str | None = None) -> None:
        if jobs < 0:
            raise ValueError("jobs must not be negative")
        self.options = options
        self.parser = ModuleParser()
        self.compiled = 0  # functions
        self.pool: Pool | None = None
        self._most_workers = 1 if options.trace else jobs or len(os.sched_getaffinity(0))
        self._backlog_for_worker = _BACKLOG_FOR_WORKER if jobs == AS_NEEDED else 0
        self._checksum: Checksum | None = None
        if sha256 is not None:
            self._checksum = _new_checksum(sha256)
        self._compiler = BodyCompiler(self.parser, options)
        self._builder: ImageBuilder | None = None
        self._started = False
        self._waiting: deque[Body] = deque()
        self._backlog = 0  # their size
        self._ahead: deque[Body] = deque()  # those of them that could be decoded before the names come
        self._damage: Error | None = None

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes of the input, and bookmark the bodies that they complete."""
        if self._checksum is not None:
            self._checksum.update(chunk)
        self.parser.buffer.append(chunk)
        if self.parser.buffer.size >= self.parser.needed:
            self._parse()

    def end_input(self) -> None:
        """Take note that nothing more will be fed."""
        if self._checksum is not None:
            self._checksum.verify()
        self.parser.buffer.close()
        self._parse()

    def supply_tail(self, tail: bytes) -> None:
        """Take the names from the end of the input, ahead of time."""
        self.parser.supply_tail(tail)
        self._parse()

    def _parse(self) -> None:
        """Damage is held back until the bodies before it are done, so that chunking never decides the error."""
        parser = self.parser
        try:
            while self._damage is None and (kind := parser.step()) != event.NEED_BYTES and kind != event.END:
                if kind == event.NAMED:
                    self._compiler.start()
                    self._started = True
                    self._ahead.clear()
                elif kind == event.BODY:
                    self._bookmark(parser.body)
        except Error as error:
            self._damage = error

    def _bookmark(self, body: Body) -> None:
        if not is_emitted(self.parser.module.globals[body.symbol]):
            self.compiled += 1
            return
        self._backlog += body.size
        self._waiting.append(body)
        if not self._started:
            self._ahead.append(body)

    def work(self) -> bool:
        """Do about one function's worth of work. Return False if there was none that needs no waiting."""
        if self._started:
            self._share_bodies()
            if self._builder is None:
                self._builder = ImageBuilder(self.parser.module, self.options.output)
            if self._add_code(self._builder):
                return True
        if self._damage is not None and not self.awaits_workers():
            raise self._damage
        return False

    def work_ahead(self) -> bool:
        """Use idle time on a body that cannot be compiled until the names come. Return False if there is none."""
        if not self._ahead:
            return False
        if not self._compiler.decode_ahead(self._ahead.popleft()):
            self._ahead.clear()
        return True

    def wants_more_at_once(self) -> bool:
        """Whether input that is at hand should be fed before any work, for the workers to share."""
        return self._most_workers > 1 and not self.parser.buffer.closed and self._damage is None

    def _share_bodies(self) -> None:
        if self.pool is None:
            is_shareable = self._most_workers > 1 and self.parser.body_count > 1
            if not is_shareable or self._backlog <= 2 * self._backlog_for_worker:
                return
            from bitmill.pipeline.pool import Pool

            self.pool = Pool(self._compiler, self._most_workers, self._backlog_for_worker)
        if self.parser.buffer.closed:
            self.pool.take_part()
        self.pool.submit(self._waiting)

    def _add_code(self, builder: ImageBuilder) -> bool:
        if self.pool is not None:
            self.pool.exchange(0)
            functions = self.pool.collect()
            if not functions:
                return self.pool.compile_batch()
        elif self._waiting:
            body = self._waiting.popleft()
            self._backlog -= body.size
            functions = [self._compiler.compile(body)]
        else:
            return False
        for function in functions:
            builder.add(function)
        self.compiled += len(functions)
        return True

    def awaits_workers(self) -> bool:
        """Whether workers hold bodies whose code has not come back."""
        return self.pool is not None and self.pool.is_busy()

    def wait(self, milliseconds: int | None, descriptor: int = NONE) -> None:
        """Wait until a worker has news or a descriptor is readable."""
        if self.pool is not None:
            self.pool.exchange(milliseconds, descriptor)
        elif descriptor != NONE:
            from bitmill.stream.pipe import is_readable

            is_readable(descriptor, milliseconds)

    def finish(self) -> Image:
        """Return the image, once the input has ended and no work is left."""
        assert self._builder is not None
        if self.pool is not None:
            self.pool.dismiss()
        self._compiler.report()
        return self._builder.finish()

    def close(self) -> None:
        """End any workers."""
        if self.pool is not None:
            self.pool.close()


def _new_checksum(expected: str) -> "Checksum":
    from bitmill.stream.checksum import Checksum

    return Checksum(expected)
