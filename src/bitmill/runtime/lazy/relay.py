"""Download in a process of its own, so that the reader can fork and let its parent become the program.

A connection, its thread and its retries would survive neither. The bytes come through one pipe, and after them the
verdict through another.
"""

import os
import select
from io import FileIO
from typing import Final, final

from bitmill.errors import Error, TransferError
from bitmill.runtime.lazy.processes import start_apart
from bitmill.stream.opening import open_source
from bitmill.stream.pipe import PipeSource
from bitmill.stream.source import Source

_CHUNK_BYTES: Final = 1 << 16
_END: Final = b"\n"  # of the verdict, which is empty after a success


@final
class Relay(Source):
    """A URL whose code is to be run. The download ends when the last copy of this source is closed."""

    def __init__(self, url: str) -> None:
        super().__init__()
        reading, data = os.pipe()
        self.verdict, verdict = os.pipe()
        start_apart(lambda: _download(url, data, verdict), [data, verdict])
        os.close(data)
        os.close(verdict)
        self.descriptor = reading
        self._pipe: Final = PipeSource(FileIO(reading))
        self._verdict: Final = FileIO(self.verdict)
        self._outcome = b""

    def read(self, limit: int) -> bytes:
        chunk = self._pipe.read(limit)
        if not chunk:
            self._outcome += self._verdict.readall()
            if self._outcome != _END:
                cause = os.fsdecode(self._outcome.removesuffix(_END))
                raise TransferError(cause or "the process that downloads the input has ended")
        return chunk

    def ready(self) -> bool:
        return self._pipe.ready()

    def received(self) -> int:
        return self._pipe.received()

    def drain(self) -> None:
        self._pipe.drain()

    def close(self) -> None:
        self._pipe.close()
        self._verdict.close()


def _download(url: str, data: int, verdict: int) -> None:
    cause = ""
    try:
        _copy(open_source(url, trusted_only=True), data)
    except Error as error:
        cause = str(error)
    os.close(data)
    os.write(verdict, os.fsencode(cause) + _END)


def _copy(source: Source, data: int) -> None:
    poller = select.poll()
    poller.register(source.descriptor, select.POLLIN)
    poller.register(data, 0)  # which reports only that its readers have gone
    with open(data, "wb", closefd=False) as out:
        while True:
            while not source.ready():
                if data in dict(poller.poll()):
                    return
            if not (chunk := source.read(_CHUNK_BYTES)):
                return
            out.write(chunk)
            out.flush()
