"""A loopback HTTP server that serves one file, at a chosen speed and with chosen faults."""

import gzip
import hashlib
import re
import socket
import ssl
import struct
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PIECE = 1 << 13


@dataclass(frozen=True, kw_only=True)
class Reply:
    """How to answer one request. Offsets count the bytes of this reply's body."""

    data: bytes = b""
    status: int = HTTPStatus.OK
    ranges: bool = True
    etag: bool = True
    chunked: bool = False
    gzipped: bool = False
    length_error: int = 0
    reset_at: int | None = None
    piece: int = PIECE  # how much is sent at a time
    hold_at: int | None = None  # until the server's `release` is set
    interim: tuple[int, ...] = ()  # the statuses of replies that come first
    headers: Mapping[str, str] = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    """Gives its replies in turn, and repeats the last. All connections share one link."""

    def __init__(
        self, replies: tuple[Reply, ...], megabits: float | None, tls: ssl.SSLContext | None
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls is not None:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.url = f"{self.origin}/module"
        self.replies = replies
        self.requests: list[tuple[str, Message]] = []
        self.statuses: list[int] = []
        self.release = threading.Event()
        self.last_byte_time = 0.0  # by `time.perf_counter`
        self.pieces: list[tuple[float, int]] = []  # when each was sent, and its size
        self.lock = threading.Lock()
        self._megabits = megabits
        self._link_free_time = 0.0

    def pace(self, size: int) -> None:
        """Wait for as long as the link takes to carry so many bytes."""
        if self._megabits is not None:
            with self.lock:
                slack = 0.002  # sleeping overshoots, and the link may make that up
                start = max(self._link_free_time, time.perf_counter() - slack)
                due = self._link_free_time = start + 8 * size / (self._megabits * 1e6)
            if (delay := due - time.perf_counter()) > 0:
                time.sleep(delay)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(OSError):  # the client may hang up at any time
            super().handle()

    def do_GET(self) -> None:
        with self.server.lock:
            reply = self.server.replies[min(len(self.server.requests), len(self.server.replies) - 1)]
            self.server.requests.append((self.path, self.headers))
        status, headers, body = self._prepare(reply)
        if status == HTTPStatus.OK and self._is_unmodified(headers):
            status, body = HTTPStatus.NOT_MODIFIED, b""
            headers = {name: value for name, value in headers.items() if name == "ETag"}
        self.server.statuses.append(status)
        for interim in reply.interim:
            self.send_response_only(interim)
            self.send_header("Link", "</style.css>; rel=preload")
            self.end_headers()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = reply.length_error != 0
        if self.command == "GET" and status != HTTPStatus.NOT_MODIFIED:
            self._send(reply, body)

    do_HEAD = do_GET

    def _is_unmodified(self, headers: Mapping[str, str]) -> bool:
        if "If-None-Match" in self.headers:
            return self.headers["If-None-Match"] == headers.get("ETag")
        since, modified = self.headers["If-Modified-Since"], headers.get("Last-Modified")
        return bool(since and modified and parsedate_to_datetime(modified) <= parsedate_to_datetime(since))

    def _prepare(self, reply: Reply) -> tuple[int, dict[str, str], bytes]:
        status, body = reply.status, reply.data
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'} if reply.etag else {}
        headers |= reply.headers
        wanted = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        is_current = self.headers["If-Range"] in (None, headers.get("ETag", headers.get("Last-Modified")))
        if reply.gzipped:
            body, headers["Content-Encoding"] = gzip.compress(body, mtime=0), "gzip"
        elif status == HTTPStatus.OK and reply.ranges and wanted and is_current:
            start = int(wanted[1])
            status = (
                HTTPStatus.PARTIAL_CONTENT
                if start < len(body)
                else HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
            )
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            body = body[start:]
        if reply.chunked:
            headers["Transfer-Encoding"] = "chunked"
        else:
            headers["Content-Length"] = str(len(body) + reply.length_error)
        return status, headers, body

    def _send(self, reply: Reply, body: bytes) -> None:
        stops = {
            offset for offset in (reply.reset_at, reply.hold_at) if offset is not None and offset < len(body)
        }
        starts = sorted({*range(0, len(body), reply.piece), *stops})
        for start, end in zip(starts, [*starts[1:], len(body)]):
            if start == reply.hold_at:
                self.server.release.wait()
            if start == reply.reset_at:
                self._reset()
                return
            self.server.pace(end - start)
            self.wfile.write(
                b"%x\r\n%s\r\n" % (end - start, body[start:end]) if reply.chunked else body[start:end]
            )
            self.server.last_byte_time = time.perf_counter()
            self.server.pieces.append((self.server.last_byte_time, end - start))
        if reply.chunked:
            self.wfile.write(b"0\r\n\r\n")

    def _reset(self) -> None:
        time.sleep(0.01)  # a reset discards what the client has not read
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()
        self.close_connection = True

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def serving(
    *replies: Reply, megabits: float | None = None, tls: ssl.SSLContext | None = None
) -> Iterator[Server]:
    """Run a server for the length of a `with` block."""
    with Server(replies, megabits, tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()
