"""Fixtures for the tests of `load`."""

import pytest

import bitmill
from tests.support import reference
from tests.support.targets import HOST


@pytest.fixture(scope="session")
def load_c():
    """Loads C, compiled with these flags, under the options of `load`."""

    def load(source, *flags, language="c", **options):
        return bitmill.load(reference.bitcode(HOST, source, "-fPIC", *flags, language=language), **options)

    return load
