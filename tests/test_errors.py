"""A path or a URL in a message is recognisable, and holds no password."""

import traceback
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bitmill
from bitmill.errors import printable_path


@pytest.mark.parametrize(
    ("given_as", "shown"),
    [
        ("https://user:secret@host:8443/a.bc?token=secret#part", "https://host:8443/a.bc"),
        ("https://secret@host/package@1.2/a.bc", "https://host/package@1.2/a.bc"),
        ("https://host/package@1.2/a.bc", "https://host/package@1.2/a.bc"),
        ("https://host/a.bc?mail=me@home&token=secret", "https://host/a.bc"),
        ("s3://key:sec/ret@bucket/a.bc", "s3://...@bucket/a.bc"),
        ("user:secret@host/a.bc", "host/a.bc"),
        ("file:///a/b.bc", "file:///a/b.bc"),
        ("/builds/12:00/@scope/what?.bc", "/builds/12:00/@scope/what?.bc"),
        ("icon@2x#1.bc", "icon@2x#1.bc"),
    ],
)
def test_all_but_the_secrets_is_shown(given_as, shown):
    assert printable_path(given_as) == shown


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(
    start=st.sampled_from(["https://", " HTTP://", "git+ssh://", "https:/", "https:", "://", "//", ""]),
    user=st.sampled_from(["", "me", "me@home"]),
    password=st.text("§:/?#@[% \n1", min_size=1),
    end=st.sampled_from(["", "host", "host:80/a@b", "[::1/a?b=c@d"]),
)
def test_no_part_of_a_password_is_shown_however_malformed_the_url(start, user, password, end):
    assume(":" in start or not password.startswith("//"))  # or the user is a scheme, and there is no password
    assert "§" not in printable_path(f"{start}{user}:{password}@{end}")


def test_nor_does_a_traceback_show_it():
    secret = "hunter" + str(2)
    for source in (
        f"ftp://me:{secret}@127.0.0.1/a",
        Path(f"https://me:{secret}@127.0.0.1/a"),
        f"http://me:{secret}@[",
    ):
        with pytest.raises(bitmill.TransferError) as caught:
            bitmill.compile(source)
        assert secret not in "".join(traceback.format_exception(caught.value))
