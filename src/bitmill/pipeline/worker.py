"""One worker process: a fork that has the module's header, and turns batches of bodies into code."""

import fcntl
import gc
import os
from collections import deque
from typing import Final, final

from librt.strings import BytesWriter

from bitmill.errors import Error, WorkerError
from bitmill.pipeline.bodies import BodyCompiler
from bitmill.pipeline.messages import decode_bodies, encode_function
from bitmill.signals import signal

# A reply starts with one of these.
_CODE: Final = b"c"
_FAILURE: Final = b"f"

_LENGTH_BYTES: Final = 8
_PIPE_BYTES: Final = 1 << 20
_STANDARD_STREAMS: Final = (0, 1, 2)


@final
class Worker:
    """The parent's end, which never blocks."""

    def __init__(self, compiler: BodyCompiler) -> None:
        self.unsent = bytearray()
        self.batches: deque[int] = deque()  # the numbers of those that it has yet to answer
        self.load = 0  # their size
        self._received = bytearray()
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
                _serve(compiler, requests, replies)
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

    def send(self, message: bytes) -> None:
        """Queue a request, and write as much as the pipe takes."""
        self.unsent += _framed(message)
        self.flush()

    def flush(self) -> None:
        """Write as much as the pipe takes."""
        try:
            del self.unsent[: os.write(self.requests, self.unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            raise self._death() from None

    def receive(self) -> list[bytes]:
        """Read from a pipe that is ready, and return the replies that this completes."""
        chunk = os.read(self.replies, _PIPE_BYTES)
        if not chunk:
            raise self._death()
        self._received += chunk
        replies: list[bytes] = []
        while len(self._received) >= _LENGTH_BYTES:
            end = _LENGTH_BYTES + int.from_bytes(self._received[:_LENGTH_BYTES], "little")
            if len(self._received) < end:
                break
            replies.append(bytes(self._received[_LENGTH_BYTES:end]))
            del self._received[:end]
        return replies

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


def code_in(reply: bytes) -> bytes:
    """Return the functions in a reply, or raise what the worker raised."""
    if reply.startswith(_FAILURE):
        import pickle

        raise pickle.loads(reply[1:])
    return reply[1:]


def _detach(lifeline: int, kept: list[int]) -> None:
    """Drop what belongs to the parent, and arrange to die with it even in the middle of a function."""
    gc.freeze()  # its garbage has finalisers, and collecting would copy every page
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGIO):
        if signal.getsignal(number) != signal.SIG_IGN or number == signal.SIGIO:
            signal.signal(number, signal.SIG_DFL)
    # Some builds of Python try every number in `os.closerange`, and there may be a billion.
    try:
        for descriptor in {int(name) for name in os.listdir("/proc/self/fd")}.difference(
            kept, _STANDARD_STREAMS
        ):
            os.closerange(descriptor, descriptor + 1)  # which allows for the listing's own, closed by now
    except FileNotFoundError:
        pass  # without /proc, the parent's files stay open until the worker ends
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)  # SIGIO comes when the other end closes


def _serve(compiler: BodyCompiler, requests: int, replies: int) -> None:
    with open(requests, "rb") as inbox, open(replies, "wb") as outbox:
        while length := inbox.read(_LENGTH_BYTES):
            outbox.write(_framed(_answer(compiler, inbox.read(int.from_bytes(length, "little")))))
            outbox.flush()


def _answer(compiler: BodyCompiler, request: bytes) -> bytes:
    out = BytesWriter()
    out.write(_CODE)
    try:
        for body in decode_bodies(request):
            encode_function(out, compiler.compile(body))
    except Exception as error:  # noqa: BLE001 - raised again in the parent
        import pickle
        import traceback

        if not isinstance(error, Error):
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return _FAILURE + pickle.dumps(error)
    return out.getvalue()


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(_LENGTH_BYTES, "little") + message


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
