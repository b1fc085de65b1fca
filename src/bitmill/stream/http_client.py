"""Make one request: proxies, redirects, and the rules on which URLs may be used."""

import ipaddress
import re
from http import HTTPStatus
from http.client import BadStatusLine
from urllib.parse import quote, unquote, urljoin
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, IncompleteRead, LocationValueError
from urllib3.util import Url, make_headers, parse_url

from bitmill import __version__
from bitmill.errors import TransferError, printable, printable_path
from bitmill.stream.http_headers import Stamp
from bitmill.stream.http_pools import POOL_CLASSES

TIMEOUT_SECONDS = 15.0  # for a connection, and for each silence in a reply
MAX_REDIRECTS = 10
ENDED_EARLY = "the reply ended before its stated length"
_DEFAULT_PORTS = {"http": 80, "https": 443}
# Bytes that are not UTF-8, and a `%` that starts no escape: urllib3 would spoil the rest of the URL for them.
_UNESCAPED = re.compile("[\udc80-\udcff]|%(?![0-9a-fA-F]{2})")


class Client:
    """Requests for one resource. Each starts at its URL, since the target of a redirect may expire."""

    def __init__(self, url: str, trusted_only: bool) -> None:
        self._trusted_only = trusted_only
        self._managers: dict[Url | None, urllib3.PoolManager] = {}
        self._name = printable_path(url)
        self._url = _parse(url, "the URL")
        self._route(self._url)

    def get(
        self, headers: dict[str, str], known: Stamp | None = None, method: str = "GET"
    ) -> urllib3.BaseHTTPResponse:
        """Return the reply, with its body unread. The request is conditional where it reaches a `known` resource."""
        url = self._url
        for _ in range(MAX_REDIRECTS + 1):
            target = url._replace(auth=None, fragment=None).url
            reply = self._route(url).request(
                method,
                target,
                headers=headers | self._standing_headers(url) | (known.condition(target) if known else {}),
                redirect=False,
                retries=False,
                preload_content=False,
                timeout=TIMEOUT_SECONDS,
            )
            location = next(iter(reply.headers.getlist("Location")), "").strip(" \t")
            if not location or not HTTPStatus.MULTIPLE_CHOICES <= reply.status < HTTPStatus.BAD_REQUEST:
                reply.url = target
                return reply
            reply.close()
            url = self._follow(url, location)
        raise self.error(f"more than {MAX_REDIRECTS} redirects")

    def error(self, cause: str) -> TransferError:
        """Return an error that names the resource, without the password or token that its URL may hold."""
        return TransferError(f"cannot fetch {self._name}: {printable(cause.encode(errors='replace'))}")

    def close(self) -> None:
        """Close idle connections."""
        for manager in list(self._managers.values()):
            manager.clear()

    def _standing_headers(self, url: Url) -> dict[str, str]:
        """Ranges count bytes as sent, so ask for no encoding. Credentials go only to the origin that they came with."""
        holder = self._url if url.auth is None and _origin(url) == _origin(self._url) else url
        agent = f"bitmill/{__version__}"
        headers = make_headers(accept_encoding="identity", user_agent=agent, basic_auth=_credentials(holder))
        return headers | {"accept": "*/*"}

    def _follow(self, url: Url, location: str) -> Url:
        text = location.encode("latin-1").decode(errors="surrogateescape")  # Python reads headers as Latin-1
        try:
            target = _parse(urljoin(url.url, text), "the target of a redirect")
        except ValueError:
            raise self.error("the target of a redirect is malformed") from None
        if url.scheme == "https" and target.scheme != "https":
            raise self.error("it redirects from HTTPS to plain HTTP")
        return target

    def _route(self, url: Url) -> urllib3.PoolManager:
        proxy = _proxy_for(url)
        is_local = _is_loopback(url) and (proxy is None or _is_loopback(proxy))
        if self._trusted_only and url.scheme == "http" and not is_local:
            raise self.error("to run code from plain HTTP, give its SHA-256 (--sha256); or use HTTPS")
        if proxy not in self._managers:
            manager = urllib3.PoolManager() if proxy is None else _through(proxy)
            manager.pool_classes_by_scheme = POOL_CLASSES
            self._managers[proxy] = manager
        return self._managers[proxy]


def without_password(text: str) -> str:
    """Return what names a URL's resource."""
    url = _parse(text, "the URL")
    return url._replace(auth=url.auth and url.auth.partition(":")[0], fragment=None).url


def describe(error: HTTPError | OSError) -> str:
    """Return the innermost cause of a failure, in a few words."""
    cause: BaseException = error
    while inner := next((part for part in cause.args if isinstance(part, BaseException)), cause.__cause__):
        cause = inner
    if hasattr(cause, "verify_message"):
        return f"bad certificate: {cause.verify_message}"
    if isinstance(cause, BadStatusLine) and not isinstance(cause, OSError):
        return "the reply is not HTTP"  # quoting it could show an echo of the request
    if isinstance(cause, IncompleteRead):
        return ENDED_EARLY
    return str(getattr(cause, "strerror", None) or cause)[:200]


def _parse(text: str, what: str) -> Url:
    try:
        url = parse_url(_UNESCAPED.sub(lambda match: quote(match[0], errors="surrogateescape"), text))
    except LocationValueError:
        raise TransferError(f"{what} is malformed") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise TransferError(f"{what} must start with http:// or https:// and name a host")
    return url


def _origin(url: Url) -> tuple[str | None, str | None, int]:
    return url.scheme, url.host, url.port or _DEFAULT_PORTS[str(url.scheme)]


def _credentials(url: Url) -> str | None:
    """A token alone is a user with an empty password."""
    if not url.auth:
        return None
    user, _, password = url.auth.partition(":")
    return unquote(f"{user}:{password}", "latin-1")


def _proxy_for(url: Url) -> Url | None:
    proxies = getproxies()
    proxy = proxies.get(str(url.scheme)) or proxies.get("all")
    if not proxy or proxy_bypass(str(url.netloc)):
        return None
    return _parse(proxy if "://" in proxy else f"http://{proxy}", "the proxy")


def _through(proxy: Url) -> urllib3.ProxyManager:
    headers = make_headers(proxy_basic_auth=_credentials(proxy))
    return urllib3.ProxyManager(proxy._replace(auth=None).url, proxy_headers=headers)


def _is_loopback(url: Url) -> bool:
    try:
        return url.host == "localhost" or ipaddress.ip_address(str(url.host).strip("[]")).is_loopback
    except ValueError:
        return False
