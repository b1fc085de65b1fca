"""Downloads from real loopback servers give the file's own object, or a short error."""

import base64
import gzip
import hashlib
import os
import random
import ssl
import threading
import time
import traceback
import tracemalloc
import zlib
from contextlib import closing
from dataclasses import replace
from email.utils import formatdate

import pytest
import trustme

import bitmill
from bitmill.pipeline.driver import compiling
from bitmill.pipeline.options import Options
from bitmill.stream import http_client, http_transfer
from bitmill.stream.opening import open_source
from tests.support.samples import many_functions
from tests.support.server import Reply, serving

NOISE = random.Random(1).randbytes(200_000)
LONG_AGO = "Mon, 01 Jan 2001 00:00:00 GMT"


@pytest.fixture(autouse=True)
def quick_and_direct(monkeypatch):
    monkeypatch.setattr(http_transfer, "BACKOFF_SECONDS", (0, 0, 0))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture(scope="module")
def module():
    return many_functions(150).read_bytes()


@pytest.fixture(scope="module")
def expected(module):
    return bitmill.compile(module)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context for a host name, signed by an authority that the client trusts."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    def context(host="127.0.0.1", signer=authority):
        server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        signer.issue_cert(host).configure_cert(server)
        return server

    return context


def read_all(source):
    return b"".join(iter(lambda: source.read(1 << 20), b""))


def download(url, **options):
    with closing(open_source(url, **options)) as source:
        return read_all(source)


def redirect(url):
    return Reply(status=302, headers={"Location": url})


KINDS = {
    "ranges": {},
    "no ranges": {"ranges": False},
    "no validator": {"etag": False},
    "weak validator": {"headers": {"ETag": 'W/"1"'}},
    "dated": {"etag": False, "headers": {"Last-Modified": LONG_AGO}},
    "chunked": {"chunked": True},
    "gzip": {"gzipped": True},
    "chunked gzip": {"chunked": True, "gzipped": True},
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_server_gives_the_same_object(kind, module, expected):
    with serving(Reply(data=module, **KINDS[kind]), megabits=20) as server:
        assert bitmill.compile(server.url, jobs=1 + len(kind) % 2) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_reset_at_any_offset_loses_nothing(kind):
    whole = Reply(data=NOISE, **KINDS[kind])
    for offset in (0, 1, len(NOISE) - 1, *random.Random(kind).sample(range(len(NOISE)), 3)):
        with serving(replace(whole, reset_at=offset), whole) as server:
            assert download(server.url) == NOISE
            assert len(server.requests) == 2
            resumed = server.requests[1][1]["Range"] is not None
            assert not resumed or kind in ("ranges", "no ranges", "dated", "chunked")


def test_a_dropped_transfer_resumes_where_it_stopped():
    with serving(Reply(data=NOISE, reset_at=30_000)) as server:
        assert download(server.url) == NOISE
        starts = [int(headers["Range"][6:-1]) for _, headers in server.requests[1:]]
        assert starts == sorted(set(starts)) and len(starts) >= len(NOISE) // 30_000
        assert all(headers["If-Range"] for _, headers in server.requests[1:])


def test_a_reset_during_a_compilation_with_the_tail_in_hand(module, expected):
    whole = Reply(data=module)
    with serving(replace(whole, reset_at=len(module) // 2), whole, megabits=10) as server:
        assert bitmill.compile(server.url) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_changes_is_never_mixed(kind):
    first = Reply(data=NOISE, reset_at=100_000, **KINDS[kind])
    second = replace(first, data=NOISE[::-1], reset_at=None)
    if kind == "dated":
        second = replace(second, headers={"Last-Modified": LONG_AGO.replace("2001", "2007")})
    with serving(first, second) as server, pytest.raises(bitmill.TransferError, match="changed"):
        download(server.url)


USELESS_TAILS = {
    "failure": Reply(status=500),
    "expired": Reply(status=403),
    "another node": Reply(data=NOISE, headers={"ETag": '"node 2"'}),
    "another file": Reply(data=NOISE[::-1]),
    "another file's range": Reply(
        status=206, data=bytes(50_000), headers={"Content-Range": "bytes 150000-199999/200000"}
    ),
    "endless redirects": redirect("/module"),
    "unknown encoding": Reply(data=NOISE, headers={"Content-Encoding": "compress"}),
}


@pytest.mark.parametrize("kind", USELESS_TAILS)
def test_no_answer_to_the_request_for_the_tail_ends_the_download(kind):
    with (
        serving(Reply(data=NOISE, hold_at=1000), USELESS_TAILS[kind]) as server,
        closing(open_source(server.url)) as source,
    ):
        first = source.read(1000)
        assert source.tail(150_000) is None and len(server.requests) > 1
        server.release.set()
        assert first + read_all(source) == NOISE


def test_a_dropped_transfer_goes_on_from_another_node():
    nodes = [
        Reply(data=NOISE, reset_at=stop, headers={"ETag": f'"{stop}"'}) for stop in (50_000, 90_000, None)
    ]
    with serving(*nodes) as server:
        assert download(server.url) == NOISE


def test_a_version_is_not_resumed_until_it_has_repeated_what_came_before():
    other = Reply(data=NOISE[::-1])
    with (
        serving(Reply(data=NOISE, reset_at=100_000), replace(other, reset_at=10_000), other) as server,
        pytest.raises(bitmill.TransferError, match="changed"),
    ):
        download(server.url)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("ending", ["same", "other", "short", "long"])
def test_a_tail_in_hand_must_match_what_another_node_sends(ending, chunked):
    data = {"same": NOISE, "other": NOISE[:-1] + b"?", "short": NOISE[:-1], "long": NOISE + b"?"}[ending]
    first = Reply(data=NOISE, hold_at=1000, reset_at=50_000, chunked=chunked)
    node = Reply(data=data, headers={"ETag": '"2"'}, chunked=chunked)
    with serving(first, Reply(data=NOISE), node) as server, closing(open_source(server.url)) as source:
        start = source.read(1000)
        assert source.tail(150_000) == NOISE[150_000:]
        server.release.set()
        if ending == "same":
            assert start + read_all(source) == NOISE
        else:
            with pytest.raises(bitmill.TransferError, match="changed"):
                read_all(source)


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("kind", ["ranges", "chunked"])
def test_the_first_half_is_compiled_while_the_second_is_held_back(module, kind, jobs):
    whole = Reply(data=module, **KINDS[kind])
    with serving(replace(whole, hold_at=len(module) // 2), whole) as server:
        done_while_held = []
        patience = threading.Timer(30, server.release.set)
        patience.start()

        def watch(compilation, _):
            if compilation.store.done >= 30 and not server.release.is_set():
                done_while_held.append(compilation.store.done)
                server.release.set()

        with compiling(server.url, Options(), jobs, None, watcher=watch):
            patience.cancel()
    assert done_while_held


def test_the_download_goes_on_while_nobody_reads():
    data = NOISE * 100
    with serving(Reply(data=data)) as server:
        source = open_source(server.url)
        deadline = time.monotonic() + 30
        while source.received() < len(data) and time.monotonic() < deadline:
            time.sleep(0.01)
        assert source.received() == len(data)
        source.close()


def test_a_stall_is_retried_and_then_given_up(monkeypatch):
    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", 0.2)
    with serving(Reply(data=NOISE, hold_at=5000), Reply(data=NOISE)) as server:
        assert download(server.url) == NOISE
    with (
        serving(Reply(data=NOISE, hold_at=0)) as server,
        pytest.raises(bitmill.TransferError, match="timed out"),
    ):
        download(server.url)


@pytest.mark.parametrize("ranges", [True, False])
def test_wrong_lengths_are_errors(module, ranges):
    with (
        serving(Reply(data=module, ranges=ranges, length_error=10)) as server,
        pytest.raises(bitmill.TransferError),
    ):
        bitmill.compile(server.url)
    with (
        serving(Reply(data=module, ranges=ranges, length_error=-1000)) as server,
        pytest.raises(bitmill.Error),
    ):
        bitmill.compile(server.url)


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (403, 1), (204, 1), (500, 4), (503, 4)])
def test_only_transient_failures_are_retried(status, requests):
    with serving(Reply(status=status)) as server:
        with pytest.raises(bitmill.TransferError, match=f"answered {status}"):
            download(server.url)
        assert len(server.requests) == requests


def test_a_server_that_recovers():
    with serving(Reply(status=503), Reply(status=502), Reply(data=NOISE)) as server:
        assert download(server.url) == NOISE


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(form):
    due = time.time() + 1
    wait = "1" if form == "seconds" else formatdate(due + 1, usegmt=True)
    with serving(Reply(status=429, headers={"Retry-After": wait}), Reply(data=NOISE)) as server:
        assert download(server.url) == NOISE
        assert time.time() >= due and len(server.requests) == 2


def test_a_wait_that_is_too_long_is_an_error_and_a_malformed_one_is_none():
    with serving(Reply(status=503, headers={"Retry-After": "3600"})) as server:
        with pytest.raises(bitmill.TransferError, match="503 .* wait"):
            download(server.url)
        assert len(server.requests) == 1
    with serving(Reply(status=503, headers={"Retry-After": "soon"}), Reply(data=NOISE)) as server:
        assert download(server.url) == NOISE


def encoded(label, data):
    return Reply(data=data, headers={"Content-Encoding": label})


TEXT = NOISE + bytes(1 << 20)
UNUSUAL = {
    "interim replies": Reply(data=TEXT, interim=(100, 102, 103, 103)),
    "interim and chunked": Reply(data=TEXT, interim=(103,), chunked=True),
    "non-authoritative": Reply(data=TEXT, status=203),
    "unasked range": Reply(
        data=TEXT, status=206, headers={"Content-Range": f"bytes 0-{len(TEXT) - 1}/{len(TEXT)}"}
    ),
    "a charset as the encoding": encoded("UTF-8", TEXT),
    "identity and gzip": encoded("identity, GZIP", gzip.compress(TEXT)),
    "two gzip members": encoded("gzip", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:])),
    "deflate": encoded("deflate", zlib.compress(TEXT)),
    "deflate and padding": encoded("deflate", zlib.compress(TEXT) + bytes(9)),
    "raw deflate": encoded("deflate", zlib.compress(TEXT, wbits=-zlib.MAX_WBITS)),
    "gzip twice": encoded("gzip, x-gzip", gzip.compress(gzip.compress(TEXT))),
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_unusual_replies_are_read(kind):
    with serving(UNUSUAL[kind]) as server:
        assert download(server.url) == TEXT
        assert len(server.requests) == 1


def test_interim_replies_over_https_and_through_a_proxy(tls, monkeypatch):
    with serving(UNUSUAL["interim replies"], tls=tls()) as server:
        assert download(server.url) == TEXT
    with serving(UNUSUAL["interim replies"]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.origin)
        assert download(proxy.url) == TEXT and proxy.requests[0][0] == proxy.url


def test_an_encoded_reply_is_inflated_only_as_it_is_read():
    size = 64 << 20
    with serving(encoded("gzip, gzip", gzip.compress(gzip.compress(bytes(size), 1)))) as server:
        transfer = http_transfer.Transfer(http_client.Client(server.url, False), lambda _: transfer.stop())
        tracemalloc.start()
        transfer.run()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert 0 < peak < size // 8


@pytest.mark.parametrize("excess", [1, 1 << 70])
def test_a_reply_past_the_size_limit_is_refused_by_its_header(excess):
    with serving(Reply(data=b"B", hold_at=0, length_error=(1 << 32) - 1 + excess)) as server:
        with pytest.raises(bitmill.InvalidInputError, match="size is past"):
            bitmill.compile(server.url)
        assert len(server.requests) == 1


def test_undecodable_content_is_refused():
    for encoding, message in (("gzip", "cannot fetch"), ("compress", "encoding compress")):
        with (
            serving(Reply(data=NOISE, headers={"Content-Encoding": encoding})) as server,
            pytest.raises(bitmill.TransferError, match=message),
        ):
            download(server.url)


def test_redirects_are_followed_but_not_for_ever():
    with serving(redirect("/elsewhere"), Reply(data=NOISE)) as server:
        assert download(server.url) == NOISE
        assert server.requests[1][0] == "/elsewhere"
    with serving(redirect("/module")) as server, pytest.raises(bitmill.TransferError, match="redirects"):
        download(server.url)


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("/é.bc?é".encode(), "/%C3%A9.bc?%C3%A9"),
        (b"/\xe9.bc", "/%E9.bc"),
        ("/à".encode(), "/%C3%A0"),
        (b"/%C3%A9 x.bc ", "/%C3%A9%20x.bc"),
        (b"/100%/a%20b", "/100%25/a%20b"),
        (b"../up#part", "/up"),
    ],
)
def test_a_location_is_escaped_once(location, path):
    with serving(redirect(location.decode("latin-1")), Reply(data=NOISE)) as server:
        assert download(server.url) == NOISE
        assert server.requests[1][0] == path


def test_a_retry_asks_again_for_the_target_of_a_redirect():
    whole = Reply(data=NOISE)
    with serving(
        redirect("/signed?1"), replace(whole, reset_at=50_000), redirect("/signed?2"), whole
    ) as server:
        assert download(server.url) == NOISE
        assert [path for path, _ in server.requests] == ["/module", "/signed?1", "/module", "/signed?2"]
        assert server.requests[3][1]["Range"] == "bytes=50000-"


def credentials(request, header="Authorization"):
    return request[1][header] and base64.b64decode(request[1][header].removeprefix("Basic ")).decode()


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("token", "token:"),
        (":key", ":key"),
        ("a%40b:c%2Fd:é", "a@b:c/d:é"),
        ("me@home:p@ss", "me@home:p@ss"),
        ("", None),
    ],
)
def test_credentials_of_a_server_and_of_a_proxy(written, sent, monkeypatch):
    with serving(Reply(data=NOISE)) as server:
        url = server.url.replace("//", f"//{written}@")
        download(url)
        monkeypatch.setenv("http_proxy", url)
        download(server.url)
    direct, proxied = server.requests
    assert credentials(direct) == credentials(proxied, "Proxy-Authorization") == sent
    assert credentials(proxied) is None


def test_credentials_follow_redirects_within_their_origin():
    with serving() as first, serving(redirect(f"{first.origin}/back")) as other:
        steps = ("/relative", f"{first.origin}/absolute", other.url)
        first.replies = (*map(redirect, steps), Reply(data=NOISE))
        assert download(first.url.replace("//", "//u:p@")) == NOISE
    assert [credentials(request) for request in first.requests] == ["u:p"] * 4
    assert [credentials(request) for request in other.requests] == [None]


@pytest.mark.parametrize("scheme", ["http://", "ftp://", "http://["])
def test_no_error_shows_the_password_of_a_redirect_or_a_proxy(scheme, monkeypatch):
    def shown(url):
        with pytest.raises(bitmill.TransferError) as caught:
            download(url)
        return "".join(traceback.format_exception(caught.value))

    with serving(Reply(status=404)) as last:
        secret = last.url.replace("http://", f"{scheme}user:hunter2@")
        with serving(redirect(secret)) as first:
            assert "hunter2" not in shown(first.url)
        monkeypatch.setenv("http_proxy", secret)
        assert "hunter2" not in shown(last.url)


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_child_leaves_the_download_alone():
    with serving(Reply(data=NOISE, hold_at=1000)) as server, closing(open_source(server.url)) as source:
        first = source.read(1000)
        if (child := os.fork()) == 0:
            try:
                source.close()
                read_all(source)
            except bitmill.TransferError:
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        server.release.set()
        assert first + read_all(source) == NOISE
        assert len(server.requests) == 1


def test_secrets_in_a_url_reach_only_its_own_server():
    with serving(Reply(status=404)) as other, serving(redirect(other.url)) as first:
        with pytest.raises(bitmill.TransferError) as caught:
            download(first.url.replace("//", "//user:hunter2@") + "?token=abc")
        assert first.requests[0][1]["Authorization"] == "Basic dXNlcjpodW50ZXIy"
        assert other.requests[0][1]["Authorization"] is None
    assert "hunter2" not in str(caught.value) and "abc" not in str(caught.value)


def test_https(tls, module, expected):
    with serving(Reply(data=module), tls=tls(), megabits=20) as server:
        assert bitmill.compile(server.url) == expected


def test_bad_certificates_are_refused(tls):
    for context in (tls(host="other.test"), tls(signer=trustme.CA())):
        with serving(Reply(data=NOISE), tls=context) as server:
            with pytest.raises(bitmill.TransferError, match="bad certificate"):
                download(server.url)
            assert not server.requests


def test_https_never_redirects_down_to_http(tls):
    with serving(Reply(data=NOISE)) as plain, serving(redirect(plain.url), tls=tls()) as secure:
        with pytest.raises(bitmill.TransferError, match="plain HTTP"):
            download(secure.url)
        assert not plain.requests


def test_proxies_come_from_the_environment(monkeypatch):
    with serving(Reply(data=b"proxied")) as proxy, serving(Reply(data=b"direct")) as server:
        monkeypatch.setenv("http_proxy", proxy.origin)
        assert download(server.url) == b"proxied"
        assert proxy.requests[0][0] == server.url
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert download(server.url) == b"direct"


def test_code_from_plain_http_needs_a_digest_before_any_connection(monkeypatch, host_build):
    """The stand-in for a distant host is reached only through our own proxy."""
    distant = "http://distant.test/module"
    data = host_build.bitcode("int answer(void) { return 42; }").read_bytes()
    with serving(Reply(data=data)) as proxy, serving(redirect(distant)) as local:
        monkeypatch.setenv("http_proxy", proxy.origin)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for url in (distant, local.url):
            with pytest.raises(bitmill.TransferError, match="SHA-256"):
                bitmill.load(url)
        assert not proxy.requests
        assert bitmill.load(distant, sha256=hashlib.sha256(data).hexdigest()).answer() == 42
        assert bitmill.load(proxy.url).answer() == 42


def test_malformed_urls():
    for url in ("http://", "http://127.0.0.1:port/", "https://[::1"):
        with pytest.raises(bitmill.TransferError, match="URL"):
            bitmill.compile(url)
