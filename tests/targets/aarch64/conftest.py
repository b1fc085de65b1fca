"""These tests build for AArch64 alone."""

import pytest

from harness.targets import AARCH64


@pytest.fixture
def target():
    return AARCH64
