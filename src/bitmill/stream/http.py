"""An HTTP or HTTPS source. A thread downloads into memory, so the sender never waits for the compiler.

Compiled code holds the GIL, so that thread runs only when it is let. `drain` steps aside for it whenever the
socket has bytes.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from bitmill.errors import TransferError
from bitmill.stream.http_client import Client
from bitmill.stream.http_headers import Stamp, Version
from bitmill.stream.http_transfer import CHANGED, Transfer
from bitmill.stream.pipe import Backlog, is_readable
from bitmill.stream.source import MAX_TAIL_BYTES, Source
from bitmill.support.tables import NONE

_DRAIN_INTERVAL_SECONDS = 0.002
_LONGEST_DRAIN_SECONDS = 0.02
_PAUSE_SECONDS = 0.0001
_NEARBY_BYTES = 1 << 14  # a tail this close arrives sooner than a second connection could bring it


class HttpSource(Source):
    """Starts to download at once. A resource that is still the `known` one gives no bytes."""

    def __init__(self, url: str, trusted_only: bool, known: Stamp | None = None) -> None:
        super().__init__()
        self._transfer = Transfer(Client(url, trusted_only), self._receive, known)
        self._changed = threading.Condition()  # guards all that follows
        self._backlog = Backlog()
        self._ended = False
        self._error: Exception | None = None
        self._tail: bytes | None = None
        self._tail_offset = NONE
        self._tail_version = Version()
        self._tail_is_pending = False
        self._next_drain = 0.0
        self._process = os.getpid()
        self.descriptor = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        if not self._start(self._download):
            self.close()
            raise self._transfer.client.error("a thread cannot be started")

    def read(self, limit: int) -> bytes:
        if os.getpid() != self._process and not self._ended:
            raise TransferError("a forked process cannot go on with its parent's download")
        with self._changed:
            self._changed.wait_for(self._has_news)
            if self._error is not None and not self._backlog.chunks:
                raise self._error
            return self._backlog.take(limit)

    def ready(self) -> bool:
        with self._changed:
            with suppress(BlockingIOError):
                os.eventfd_read(self.descriptor)
            return self._has_news()

    def is_complete(self) -> bool:
        return self._ended and self._error is None

    def is_unchanged(self) -> bool:
        """Wait for the server's answer, and return whether it confirms the known resource."""
        with self._changed:
            self._changed.wait_for(self._has_news)
            return self._transfer.is_unchanged

    def stamp(self) -> Stamp | None:
        """Return the stamp of what has been read, if it has one."""
        return self._transfer.stamp

    def received(self) -> int:
        return self._backlog.received

    def drain(self) -> None:
        now = time.monotonic()
        if self._ended or now < self._next_drain:
            return
        while self._has_work_for_thread() and time.monotonic() < now + _LONGEST_DRAIN_SECONDS:
            time.sleep(_PAUSE_SECONDS)
        self._next_drain = time.monotonic() + _DRAIN_INTERVAL_SECONDS

    def tail(self, offset: int) -> bytes | None:
        with self._changed:
            version = self._transfer.version
            is_worthwhile = offset >= max(self._backlog.received + _NEARBY_BYTES, self.size - MAX_TAIL_BYTES)
            if self._ended or not version.validator or not is_worthwhile:
                return None
            self._tail_offset = offset
            self._tail_version = version
            self._tail_is_pending = self._start(self._download_tail)
            self._changed.wait_for(lambda: self._ended or not self._tail_is_pending)
            if self._error is not None:
                raise self._error
            return self._tail

    def close(self) -> None:
        if os.getpid() != self._process:  # a forked child shares the sockets, which its parent still reads
            return
        with self._changed:
            self._end()
            if self.descriptor != NONE:
                os.close(self.descriptor)
            self.descriptor = NONE
        self._transfer.client.close()

    def _has_news(self) -> bool:
        return bool(self._backlog.chunks) or self._ended

    def _has_work_for_thread(self) -> bool:
        reply = self._transfer.reply
        with suppress(OSError, ValueError, AttributeError):  # the thread has just closed it
            return not self._ended and reply is not None and is_readable(reply.fileno(), 0)
        return False

    def _start(self, task: Callable[[], None]) -> bool:
        """Run a task in a thread. Return False if the system allows no more of them."""

        def run() -> None:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are the main thread's
            try:
                task()
            except Exception as error:  # noqa: BLE001 - raised again in the thread that reads
                with self._changed:
                    self._end(error)

        try:
            threading.Thread(target=run, name="bitmill download", daemon=True).start()
        except RuntimeError:
            return False
        return True

    def _download(self) -> None:
        self._transfer.run()
        with self._changed:
            if self._tail is not None and self._backlog.received < self._tail_offset + len(self._tail):
                raise self._transfer.client.error(CHANGED)
            self._end()

    def _download_tail(self) -> None:
        tail = self._transfer.fetch_tail(self._tail_offset, self._tail_version)
        with self._changed:
            if not self._ended and self._backlog.received < self._tail_offset:
                self._tail = tail
            self._tail_is_pending = False
            self._receive(b"")

    def _receive(self, chunk: bytes) -> None:
        with self._changed:
            if self._ended:
                return
            self.size = self._transfer.size
            reached = self._backlog.received + len(chunk) - self._tail_offset
            if self._tail is None or reached < 0:
                self._backlog.add(chunk)
            else:
                self._meet_tail(chunk, self._tail, reached)
            self._announce()

    def _meet_tail(self, chunk: bytes, tail: bytes, reached: int) -> None:
        """Take a chunk that ends so far into the tail. The rest is fetched twice only if its version may differ."""
        if reached > len(tail) or not chunk.endswith(tail[max(reached - len(chunk), 0) : reached]):
            raise self._transfer.client.error(CHANGED)
        self._backlog.add(chunk)
        if self._transfer.version == self._tail_version:
            self._backlog.add(tail[reached:])
            self._end()

    def _end(self, error: Exception | None = None) -> None:
        if not self._ended:
            self._ended = True
            self._error = error
            self._transfer.stop()
            self._announce()

    def _announce(self) -> None:
        os.eventfd_write(self.descriptor, 1)
        self._changed.notify_all()
