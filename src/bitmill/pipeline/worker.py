"""One worker process: a fork that has the body store as it was, and turns batches of bodies into code.

A request is a range of functions and a length, and then that many bytes: their bodies, if the worker lacks them.
A reply is a length and the code, or FAILED.
"""

import fcntl
import gc
import os
from collections import deque
from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from mypy_extensions import i64

from bitmill.errors import WorkerError
from bitmill.pipeline.batches import Batch
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.messages import decode_bodies, encode_bodies, encode_function
from bitmill.pipeline.store import BodyStore
from bitmill.signals import signal

_FAILED: Final = -1
_WORD_BYTES: Final = 8
_READ_BYTES: Final = 1 << 16  # Python allocates as much for each read
_PIPE_BYTES: Final = 1 << 20
STANDARD_STREAMS: Final = (0, 1, 2)


@final
class Worker:
    """The parent's end, which never blocks."""

    def __init__(self, store: BodyStore, compiler: BodyCompiler) -> None:
        self.unsent = bytearray()
        self.load: i64 = 0  # the size of the batches that it alone is to compile
        self._batches: Final[deque[Batch]] = deque()  # those that it has yet to answer
        self._given_up: i64 = 0  # how many of the last of them the parent has taken over
        self._store: Final = store
        self._inherited: Final = store.arrived
        self._received: Final[list[bytes]] = []  # an incomplete reply
        self._missing: i64 = _WORD_BYTES  # the bytes that it still needs, at least
        self._parent = os.getpid()
        ends: list[int] = []
        try:
            for _ in range(3):
                ends += os.pipe()
            self._process = os.fork()
        except OSError as error:
            _close(ends)
            raise WorkerError(f"cannot start a worker: {error.strerror}") from error
        requests, self.requests, self.replies, replies, lifeline, self._lifeline = ends
        if self._process == 0:
            try:
                _close([self.requests, self.replies, self._lifeline])
                _detach(lifeline, [requests, replies, lifeline])
                _serve(store, compiler, requests, replies)
            finally:
                os._exit(1)
        _close([requests, replies, lifeline])
        for end in (self.requests, self.replies):
            os.set_blocking(end, False)
            try:
                fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            except OSError:
                pass  # past the user's quota, the default size serves

    def is_ours(self) -> bool:
        """Whether this process started the worker. One that the host program has forked since did not."""
        return os.getpid() == self._parent

    def use_idle_time(self) -> None:
        """Have it run only on a core that nothing else wants."""
        try:
            os.sched_setscheduler(self._process, os.SCHED_IDLE, os.sched_param(0))
        except OSError as error:
            raise WorkerError(f"cannot lower a worker's priority: {error.strerror}") from error

    def send(self, batch: Batch) -> None:
        """Queue a request, for `flush` to write."""
        is_inherited = batch.end <= self._inherited
        bodies = b"" if is_inherited else encode_bodies(self._store.bodies(batch.first, batch.end))
        self.unsent += _words([batch.first, batch.end, len(bodies)])
        self.unsent += bodies
        self._batches.append(batch)
        self.load += batch.size

    def flush(self) -> None:
        """Write as much as the pipe takes."""
        try:
            if self.unsent:
                del self.unsent[: os.write(self.requests, self.unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            raise self._death() from None

    def has_spare(self) -> bool:
        """Whether it holds a batch beyond the one that it is working on."""
        return len(self._batches) - self._given_up > 1

    def give_up_last(self) -> Batch:
        """Return its last spare batch. It is not told, since the work is over by the time that it gets there."""
        self._given_up += 1
        batch = self._batches[-self._given_up]
        self.load -= batch.size
        return batch

    def receive(self, replies: list[bytes], failed: list[Batch]) -> None:
        """Empty a pipe that is ready, and add to the lists what that completes."""
        size: i64 = _READ_BYTES
        while size >= _READ_BYTES:
            try:
                chunk = os.read(self.replies, max(_READ_BYTES, self._missing))
            except BlockingIOError:
                return
            if not chunk:
                raise self._death()
            size = len(chunk)
            self._received.append(chunk)
            self._missing -= size
            if self._missing <= 0:
                self._split_replies(replies, failed)

    def _split_replies(self, replies: list[bytes], failed: list[Batch]) -> None:
        data = b"".join(self._received)
        start: i64 = 0
        end: i64 = _WORD_BYTES
        while end <= len(data):
            length = read_i64_le(data, start)
            end += max(length, 0)
            if end > len(data):
                break
            if length == _FAILED:
                failed.append(self._answered())
            else:
                self._answered()
                replies.append(data[start + _WORD_BYTES : end])
            start, end = end, end + _WORD_BYTES
        self._received.clear()
        if start < len(data):
            self._received.append(data[start:])
        self._missing = end - len(data)

    def _answered(self) -> Batch:
        batch = self._batches.popleft()
        if self._given_up > len(self._batches):
            self._given_up -= 1
        else:
            self.load -= batch.size
        return batch

    def dismiss(self) -> None:
        """Make the process end, without waiting for that."""
        if self._process and self.is_ours():
            try:
                os.kill(self._process, signal.SIGKILL)
            except ProcessLookupError:
                pass

    def close(self) -> None:
        """Wait for a dismissed process, and release its pipes."""
        _close([self.requests, self.replies, self._lifeline])
        if self.is_ours():
            self._reap()

    def _reap(self) -> int:
        process, self._process = self._process, 0
        try:
            return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) if process else 0
        except ChildProcessError:
            return 0  # the host program reaps its own children

    def _death(self) -> WorkerError:
        status = self._reap()
        return WorkerError(f"a worker died: {signal.strsignal(-status) if status < 0 else 'it exited'}")


def _detach(lifeline: int, kept: list[int]) -> None:
    """Drop what belongs to the parent, and arrange to die with it even in the middle of a function."""
    drop_inheritance(kept)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)  # SIGIO comes when the other end closes


def drop_inheritance(kept: list[int]) -> None:
    """In a fork, drop the parent's garbage, its ways of ending, and its descriptors but the standard streams."""
    gc.freeze()  # its garbage has finalisers, and collecting would copy every page
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGIO):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGIO:
            signal.signal(number, signal.SIG_DFL)
    # Some builds of Python try every number in `os.closerange`, and there may be a billion.
    try:
        for descriptor in {int(name) for name in os.listdir("/proc/self/fd")}.difference(
            kept, STANDARD_STREAMS
        ):
            os.closerange(descriptor, descriptor + 1)  # which allows for the listing's own, closed by now
    except FileNotFoundError:
        pass  # without /proc, the parent's files stay open until the worker ends


def _serve(store: BodyStore, compiler: BodyCompiler, requests: int, replies: int) -> None:
    out = BytesWriter()
    with open(requests, "rb") as inbox:
        while request := inbox.read(3 * _WORD_BYTES):
            first, end = read_i64_le(request, 0), read_i64_le(request, _WORD_BYTES)
            length = read_i64_le(request, 2 * _WORD_BYTES)
            out.truncate(0)
            try:
                for body in decode_bodies(inbox.read(length)) if length else store.bodies(first, end):
                    encode_function(out, compiler.compile(body))
                reply = _words([len(out)]) + out.getvalue()
            except Exception:  # noqa: BLE001 - the parent meets it again
                reply = _words([_FAILED])
            while reply:
                reply = reply[os.write(replies, reply) :]


def _words(numbers: list[i64]) -> bytes:
    out = BytesWriter()
    for number in numbers:
        write_i64_le(out, number)
    return out.getvalue()


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
