"""Fetch one resource exactly once, over as many requests as that takes.

A dropped transfer resumes with a range if a strong validator can tie the requests together. Otherwise it starts
again, and the bytes that were delivered already must come out the same. That is also how it passes from one node of
a server to another, which may have its own validator for the same file.
"""

import hashlib
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from http import HTTPStatus

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import DecodeError, HTTPError

from bitmill.errors import TransferError
from bitmill.stream.buffer import check_input_size
from bitmill.stream.http_client import ENDED_EARLY, Client, describe
from bitmill.stream.http_headers import Stamp, Version, codings, extent, retry_after, stamp, version
from bitmill.stream.source import MAX_TAIL_BYTES
from bitmill.support.tables import NONE

BACKOFF_SECONDS = (0.05, 0.25, 1.0)  # before each retry, while they bring no new byte
MAX_RETRY_AFTER_SECONDS = 60
MAX_REQUESTS = 100
CHANGED = "the file changed during the download"
_CHUNK_BYTES = 1 << 18
_TRANSIENT_STATUSES = (
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


class _TransientError(HTTPError):
    """A failure that another request may not meet."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.seconds = seconds  # to wait before that request


class Transfer:
    """Hands the resource's bytes, in order, to `deliver`, unless it is still the one that is `known`."""

    def __init__(self, client: Client, deliver: Callable[[bytes], None], known: Stamp | None = None) -> None:
        self.client = client
        self.size = NONE
        self.version = Version()  # all that has been delivered is known to be the start of this one
        self.stamp: Stamp | None = None  # of that version
        self.is_unchanged = False
        self._known = known
        self.reply: BaseHTTPResponse | None = None
        self._deliver = deliver
        self._delivered = 0
        self._digest = hashlib.sha256()
        self._stopped = threading.Event()

    def run(self) -> None:
        """Deliver everything, unless stopped."""
        failures = 0
        for _ in range(MAX_REQUESTS):
            before = self._delivered
            try:
                return self._request()
            except (HTTPError, OSError) as error:
                cause = describe(error)
                failures = 0 if self._delivered > before else failures + 1
                if _is_permanent(error) or failures > len(BACKOFF_SECONDS):
                    break
                asked = error.seconds if isinstance(error, _TransientError) else 0
            if self._stopped.wait(max(asked, BACKOFF_SECONDS[failures - 1] if failures else 0)):
                return None
        raise self.client.error(cause)

    def stop(self) -> None:
        """Make `run` return soon. Any thread may call this."""
        self._stopped.set()
        if self.reply is not None:
            with suppress(ValueError, RuntimeError, OSError):  # it has ended already
                self.reply.shutdown()

    def fetch_tail(self, offset: int, wanted: Version) -> bytes | None:
        """Return a version's bytes from an offset on, in one request of their own, or None on any failure."""
        with (
            suppress(HTTPError, OSError, TransferError),
            closing(self.client.get(_range(offset, wanted))) as reply,
        ):
            start, size = extent(reply)
            is_wanted = (
                start == offset and self.size in (size, NONE) and not wanted.contradicts(version(reply))
            )
            if is_wanted and 0 < size - offset <= MAX_TAIL_BYTES:
                tail = reply.read(size - offset, decode_content=False)
                return tail if len(tail) == size - offset else None
        return None

    def _request(self) -> None:
        resumes = self._delivered > 0 and self.version.validator != ""
        headers, known = _range(self._delivered, self.version) if resumes else {}, self._known
        with closing(self.client.get(headers, known)) as reply:
            self.reply = reply
            if reply.status == HTTPStatus.NOT_MODIFIED and known and known.condition(str(reply.url)):
                self._confirm(known, reply)
                return
            self._check_status(reply, resumes)
            self._known = None
            self._choose_decoders(reply)
            start, size = extent(reply)
            self._take_size(size)
            if start == 0:
                self._skip_delivered(reply)
                self.version, self.stamp = version(reply), stamp(reply)
            elif not resumes or start != self._delivered or self.version.contradicts(version(reply)):
                raise self._restart("the server sent another range than was asked for")
            while not self._stopped.is_set() and (chunk := reply.read1(_CHUNK_BYTES, decode_content=True)):
                self._delivered += len(chunk)
                self._digest.update(chunk)
                self._deliver(chunk)
        if self._delivered < self.size:
            raise _TransientError(ENDED_EARLY)

    def _confirm(self, known: Stamp, reply: BaseHTTPResponse) -> None:
        """A file that an older one has replaced is "not modified since" too, so a date must be the very same."""
        stated = known.stated(reply)
        if stated is None and known.is_date:
            with closing(self.client.get({}, method="HEAD")) as head:
                stated = known.stated(head) if head.status == HTTPStatus.OK else None
        if stated not in (None, known.validator):
            self._known = None
            raise _TransientError(CHANGED)
        self.is_unchanged = True

    def _check_status(self, reply: BaseHTTPResponse, resumes: bool) -> None:
        is_success = HTTPStatus.OK <= reply.status < HTTPStatus.MULTIPLE_CHOICES
        if is_success and reply.status not in (HTTPStatus.NO_CONTENT, HTTPStatus.RESET_CONTENT):
            return
        cause = f"the server answered {reply.status} {(reply.reason or '')[:60]}".strip()
        if resumes and reply.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            raise self._restart(cause)
        if reply.status not in _TRANSIENT_STATUSES:
            raise self.client.error(cause)
        seconds = retry_after(reply)
        if seconds > MAX_RETRY_AFTER_SECONDS:
            raise self.client.error(f"{cause}, and asks for a wait of over {MAX_RETRY_AFTER_SECONDS} s")
        raise _TransientError(cause, seconds)

    def _choose_decoders(self, reply: BaseHTTPResponse) -> None:
        """urllib3 reads the header at the first byte, and would take any name that it does not know for `deflate`."""
        names = codings(reply)
        if unknown := set(names).difference(reply.CONTENT_DECODERS):
            raise self.client.error(f"the content encoding {min(unknown)} is not supported")
        reply.headers["Content-Encoding"] = ",".join(names)

    def _take_size(self, size: int) -> None:
        if self._delivered and NONE not in (size, self.size) and size != self.size:
            raise self.client.error(CHANGED)
        check_input_size(size)
        if size != NONE or not self._delivered:
            self.size = size

    def _restart(self, cause: str) -> _TransientError:
        """Have the next request ask for the whole resource."""
        self.version = self.version._replace(validator="")
        return _TransientError(cause)

    def _skip_delivered(self, reply: BaseHTTPResponse) -> None:
        digest = hashlib.sha256()
        left = self._delivered
        while left:
            chunk = (
                b"" if self._stopped.is_set() else reply.read1(min(left, _CHUNK_BYTES), decode_content=True)
            )
            if not chunk:
                raise _TransientError(ENDED_EARLY)
            digest.update(chunk)
            left -= len(chunk)
        if digest.digest() != self._digest.digest():
            raise self.client.error(CHANGED)


def _range(offset: int, wanted: Version) -> dict[str, str]:
    return {"Range": f"bytes={offset}-", "If-Range": wanted.validator}


def _is_permanent(error: BaseException) -> bool:
    return isinstance(error, DecodeError) or any(
        isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args
    )
