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

from bitmill.stream.http_client import Client
from bitmill.stream.http_transfer import Transfer
from bitmill.stream.pipe import Backlog, is_readable
from bitmill.stream.source import Source
from bitmill.tables import NONE

_DRAIN_INTERVAL_SECONDS = 0.002
_LONGEST_DRAIN_SECONDS = 0.02
_PAUSE_SECONDS = 0.0001
_NEARBY_BYTES = 1 << 14  # a tail this close arrives sooner than a second connection could bring it


class HttpSource(Source):
    """Starts to download at once."""

    def __init__(self, url: str, trusted_only: bool) -> None:
        super().__init__()
        self._transfer = Transfer(Client(url, trusted_only), self._receive)
        self._changed = threading.Condition()  # guards all that follows
        self._backlog = Backlog()
        self._ended = False
        self._error: Exception | None = None
        self._tail: bytes | None = None
        self._tail_offset = NONE
        self._tail_is_pending = False
        self._next_drain = 0.0
        self.descriptor = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._start(self._download)

    def read(self, limit: int) -> bytes:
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
            if self._ended or not self._transfer.validator or offset < self._backlog.received + _NEARBY_BYTES:
                return None
            self._tail_offset = offset
            self._tail_is_pending = True
            self._start(self._download_tail)
            self._changed.wait_for(lambda: self._ended or not self._tail_is_pending)
            if self._error is not None:
                raise self._error
            return self._tail

    def close(self) -> None:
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

    def _start(self, task: Callable[[], None]) -> None:
        def run() -> None:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are the main thread's
            try:
                task()
            except Exception as error:  # noqa: BLE001 - raised again in the thread that reads
                with self._changed:
                    self._end(error)

        threading.Thread(target=run, name="bitmill download", daemon=True).start()

    def _download(self) -> None:
        self._transfer.run()
        with self._changed:
            self._end()

    def _download_tail(self) -> None:
        tail = self._transfer.fetch_tail(self._tail_offset)
        with self._changed:
            self._tail = tail
            self._tail_is_pending = False
            self._receive(b"")

    def _receive(self, chunk: bytes) -> None:
        with self._changed:
            if self._ended:
                return
            self.size = self._transfer.size
            self._backlog.add(chunk)
            if self._tail is not None and self._backlog.received >= self._tail_offset:
                # The rest is here already, and is not fetched twice.
                self._backlog.add(self._tail[self._backlog.received - self._tail_offset :])
                self._end()
            self._announce()

    def _end(self, error: Exception | None = None) -> None:
        if not self._ended:
            self._ended = True
            self._error = error
            self._transfer.stop()
            self._announce()

    def _announce(self) -> None:
        os.eventfd_write(self.descriptor, 1)
        self._changed.notify_all()
