"""Downloads from real loopback servers give the file's own object, or a short error."""

import hashlib
import random
import ssl
import threading
import time
from dataclasses import replace

import pytest
import trustme

import bitmill
from bitmill.pipeline.driver import compiling
from bitmill.pipeline.options import Options
from bitmill.stream import http_client, http_transfer
from bitmill.stream.opening import open_source
from harness.samples import many_functions
from harness.server import Reply, serving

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


def download(url, **options):
    source = open_source(url, **options)
    try:
        return b"".join(iter(lambda: source.read(1 << 20), b""))
    finally:
        source.close()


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


def test_a_file_that_changes_before_its_tail_is_fetched(module):
    other = many_functions(150, salt=1).read_bytes()
    with (
        serving(Reply(data=module, hold_at=1000), Reply(data=other)) as server,
        pytest.raises(bitmill.TransferError, match="changed"),
    ):
        bitmill.compile(server.url)


def test_a_failed_request_for_the_tail_only_delays_the_names(module, expected):
    with serving(Reply(data=module), Reply(status=500), megabits=10) as server:
        assert bitmill.compile(server.url) == expected


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("kind", ["ranges", "chunked"])
def test_the_first_half_is_compiled_while_the_second_is_held_back(module, kind, jobs):
    whole = Reply(data=module, **KINDS[kind])
    with serving(replace(whole, hold_at=len(module) // 2), whole) as server:
        done_while_held = []
        patience = threading.Timer(30, server.release.set)
        patience.start()

        def watch(compilation, _):
            if compilation.compiled >= 30 and not server.release.is_set():
                done_while_held.append(compilation.compiled)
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
def test_only_passing_failures_are_retried(status, requests):
    with serving(Reply(status=status)) as server:
        with pytest.raises(bitmill.TransferError, match=f"answered {status}"):
            download(server.url)
        assert len(server.requests) == requests


def test_a_server_that_recovers():
    with serving(Reply(status=503), Reply(status=502), Reply(data=NOISE)) as server:
        assert download(server.url) == NOISE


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
