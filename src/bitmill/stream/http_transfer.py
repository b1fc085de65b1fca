"""Fetch one resource exactly once, over as many requests as that takes.

A dropped transfer resumes with a range if a strong validator can tie the requests together. Otherwise it starts
again, and the bytes that were delivered already must come out the same.
"""

import hashlib
import re
import ssl
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import DecodeError, HTTPError

from bitmill.stream.http_client import ENDED_EARLY, Client, describe
from bitmill.stream.source import MAX_TAIL_BYTES
from bitmill.tables import NONE

BACKOFF_SECONDS = (0.05, 0.25, 1.0)  # before each retry, while they bring no new byte
MAX_REQUESTS = 100
_CHUNK_BYTES = 1 << 18
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_CHANGED = "the file changed during the download"


class _PassingError(HTTPError):
    """A failure that another request may not meet."""


class Transfer:
    """Hands the resource's bytes, in order, to `deliver`."""

    def __init__(self, client: Client, deliver: Callable[[bytes], None]) -> None:
        self.client = client
        self.size = NONE
        self.validator = ""  # for `If-Range`; empty if ranges cannot be used
        self.reply: BaseHTTPResponse | None = None
        self._deliver = deliver
        self._delivered = 0
        self._digest = hashlib.sha256()
        self._identity: dict[str, str] = {}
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
                if _is_lasting(error) or failures > len(BACKOFF_SECONDS):
                    break
            if self._stopped.wait(BACKOFF_SECONDS[failures - 1] if failures else 0):
                return None
        raise self.client.error(cause)

    def stop(self) -> None:
        """Make `run` return soon. Any thread may call this."""
        self._stopped.set()
        if self.reply is not None:
            with suppress(ValueError, RuntimeError, OSError):  # it has ended already
                self.reply.shutdown()

    def fetch_tail(self, offset: int) -> bytes | None:
        """Return the bytes from an offset on, in one request of their own, or None if that fails."""
        if self.size - offset > MAX_TAIL_BYTES:
            return None
        with suppress(HTTPError, OSError), closing(self.client.get(self._range(offset))) as reply:
            if reply.status == HTTPStatus.OK:
                self._check_identity(reply)
            elif reply.status == HTTPStatus.PARTIAL_CONTENT and self._start_of(reply) == offset:
                tail = reply.read(min(max(self.size - offset, 0), MAX_TAIL_BYTES))
                return tail if len(tail) == self.size - offset else None
        return None

    def _range(self, offset: int) -> dict[str, str]:
        return {"Range": f"bytes={offset}-", "If-Range": self.validator}

    def _request(self) -> None:
        resumes = self._delivered > 0 and self.validator != ""
        with closing(self.client.get(self._range(self._delivered) if resumes else {})) as reply:
            self.reply = reply
            if reply.status == HTTPStatus.OK:
                self._check_identity(reply)
                self._skip_delivered(reply)
            elif not (resumes and reply.status == HTTPStatus.PARTIAL_CONTENT):
                self._refuse(reply, resumes)
            elif self._start_of(reply) != self._delivered:
                self.validator = ""
                raise _PassingError("the server sent another range than was asked for")
            while not self._stopped.is_set() and (chunk := reply.read1(_CHUNK_BYTES, decode_content=True)):
                self._delivered += len(chunk)
                self._digest.update(chunk)
                self._deliver(chunk)
        if self._delivered < self.size:
            raise _PassingError(ENDED_EARLY)

    def _refuse(self, reply: BaseHTTPResponse, resumes: bool) -> None:
        cause = f"the server answered {reply.status} {(reply.reason or '')[:60]}".strip()
        if resumes and reply.status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            self.validator = ""
        elif reply.status not in _PASSING_STATUSES:
            raise self.client.error(cause)
        raise _PassingError(cause)

    def _check_identity(self, reply: BaseHTTPResponse) -> None:
        """Learn from the first reply which version of the file this is, and hold later ones to it."""
        encodings = _encodings(reply)
        if unknown := encodings.difference(reply.CONTENT_DECODERS):
            raise self.client.error(f"the content encoding {min(unknown)[:30]} is not supported")
        size = NONE if encodings or reply.length_remaining is None else reply.length_remaining
        if not self._delivered:
            self._identity = _identity(reply)
            self.size = size
            self.validator = "" if encodings else _strong_validator(reply)
        elif self._differs(reply, size):
            raise self.client.error(_CHANGED)

    def _differs(self, reply: BaseHTTPResponse, size: int) -> bool:
        now = _identity(reply)
        shared = [name for name in self._identity if name in now]
        if shared and self._identity[shared[0]] != now[shared[0]]:
            return True
        return NONE not in (size, self.size) and size != self.size

    def _start_of(self, reply: BaseHTTPResponse) -> int:
        """Return the offset of a partial reply, or NONE if it cannot be used."""
        match = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18})", reply.headers.get("Content-Range", ""))
        if self._differs(reply, int(match[2]) if match else NONE):
            raise self.client.error(_CHANGED)
        if not match or _encodings(reply):
            return NONE
        self.size = int(match[2])
        return int(match[1])

    def _skip_delivered(self, reply: BaseHTTPResponse) -> None:
        digest = hashlib.sha256()
        left = self._delivered
        while left and not self._stopped.is_set():
            chunk = reply.read1(min(left, _CHUNK_BYTES), decode_content=True)
            if not chunk:
                raise _PassingError(ENDED_EARLY)
            digest.update(chunk)
            left -= len(chunk)
        if not left and digest.digest() != self._digest.digest():
            raise self.client.error(_CHANGED)


def _is_lasting(error: BaseException) -> bool:
    return isinstance(error, DecodeError) or any(
        isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args
    )


def _encodings(reply: BaseHTTPResponse) -> set[str]:
    names = reply.headers.get("Content-Encoding", "").lower().split(",")
    return {name.strip() for name in names} - {"", "identity"}


def _identity(reply: BaseHTTPResponse) -> dict[str, str]:
    """Return the headers that name a version, the better one first."""
    return {name: reply.headers[name] for name in ("ETag", "Last-Modified") if name in reply.headers}


def _strong_validator(reply: BaseHTTPResponse) -> str:
    """A date is strong only if the file was a second old when it was sent (RFC 9110, 8.8.2.2)."""
    headers = reply.headers
    if headers.get("Accept-Ranges", "").lower() == "none":
        return ""
    if "ETag" in headers:
        return headers["ETag"] if re.fullmatch(r'"[!#-~]*"', headers["ETag"]) else ""
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        modified = headers["Last-Modified"]
        if (
            parsedate_to_datetime(headers["Date"]) > parsedate_to_datetime(modified)
            and modified.isprintable()
        ):
            return modified
    return ""
