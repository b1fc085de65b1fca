"""What a reply's headers say of its body."""

import hashlib
import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple

from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from bitmill.support.tables import NONE

# The content codings in IANA's registry. Servers also send labels such as `utf-8` or `none`, which change nothing.
_CODINGS = (
    *("aes128gcm", "br", "compress", "dcb", "dcz", "deflate", "exi"),
    *("gzip", "pack200-gzip", "x-compress", "x-gzip", "zstd"),
)


class Version(NamedTuple):
    """One state of a resource, as one server names it."""

    etag: str | None = None
    modified: str | None = None
    validator: str = ""  # for `If-Range`; empty if ranges cannot be used

    def contradicts(self, other: "Version") -> bool:
        """Whether the best name that both have differs."""
        if self.etag is not None and other.etag is not None:
            return self.etag != other.etag
        return None not in (self.modified, other.modified) and self.modified != other.modified


class Stamp(NamedTuple):
    """What it takes to ask whether a resource has changed. A validator means nothing at any other URL."""

    place: str  # a digest of the URL that redirects led to
    validator: str  # a strong entity tag, or a date

    @property
    def is_date(self) -> bool:
        """Whether the validator is a date."""
        return not self.validator.startswith('"')

    def condition(self, url: str) -> dict[str, str]:
        """Return the headers that make a request to a URL conditional."""
        name = "If-Modified-Since" if self.is_date else "If-None-Match"
        return {name: self.validator} if _place(url) == self.place else {}

    def stated(self, reply: BaseHTTPResponse) -> str | None:
        """Return a reply's validator of the same kind."""
        return reply.headers.get("Last-Modified" if self.is_date else "ETag")


def stamp(reply: BaseHTTPResponse) -> Stamp | None:
    """Return the stamp of a reply, unless it has no strong validator or asks not to be stored."""
    validator = _strong_validator(reply)
    is_storable = "no-store" not in reply.headers.get("Cache-Control", "").lower()
    return Stamp(_place(str(reply.url)), validator) if validator and is_storable else None


def version(reply: BaseHTTPResponse) -> Version:
    """Return the version that a reply holds."""
    has_ranges = not codings(reply) and reply.headers.get("Accept-Ranges", "").lower() != "none"
    validator = _strong_validator(reply) if has_ranges else ""
    return Version(reply.headers.get("ETag"), reply.headers.get("Last-Modified"), validator)


def codings(reply: BaseHTTPResponse) -> list[str]:
    """Return the content codings, in the order in which they were applied."""
    names = [name.strip() for name in reply.headers.get("Content-Encoding", "").lower().split(",")]
    return [name for name in names if name in _CODINGS]


def extent(reply: BaseHTTPResponse) -> tuple[int, int]:
    """Return the offset at which the decoded body starts, and the size of the whole resource. Either may be NONE."""
    if reply.status != HTTPStatus.PARTIAL_CONTENT:
        return 0, NONE if codings(reply) or reply.length_remaining is None else reply.length_remaining
    match = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18})", reply.headers.get("Content-Range", "").strip())
    return (int(match[1]), int(match[2])) if match and not codings(reply) else (NONE, NONE)


def retry_after(reply: BaseHTTPResponse) -> float:
    """Return how many seconds the server asks to be left alone."""
    with suppress(InvalidHeader, ValueError, OverflowError):
        return Retry().get_retry_after(reply) or 0
    return 0


def _place(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()


def _strong_validator(reply: BaseHTTPResponse) -> str:
    """A date is strong only if the file was a second old when it was sent (RFC 9110, 8.8.2.2)."""
    headers = reply.headers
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
