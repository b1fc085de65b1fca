"""Fixtures for every test that builds or runs code."""

import pytest

pytest.register_assert_rewrite("tests.support.build", "tests.support.stepper")

from tests.support.build import Build
from tests.support.targets import HOST, TARGETS


@pytest.fixture(params=TARGETS)
def target(request):
    """Each target in turn. `-k x86_64` and `-k aarch64` select one."""
    return TARGETS[request.param]


@pytest.fixture
def build(target, tmp_path):
    """Builds for each target in turn."""
    return Build(target, tmp_path)


@pytest.fixture
def host_build(tmp_path):
    """Builds for this machine only."""
    return Build(HOST, tmp_path)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BITMILL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
