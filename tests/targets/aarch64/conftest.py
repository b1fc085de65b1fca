"""These tests build for AArch64 alone."""

import pytest

from tests.support.targets import AARCH64


@pytest.fixture
def target():
    return AARCH64
