"""Whatever selection folds into one instruction computes what the separate operations would."""

import pytest

from tests.support import random_patterns


@pytest.mark.parametrize("seed", range(3))
def test_random_chains_of_foldable_operations_agree_with_llvm(build, seed):
    module = build.bitcode(random_patterns.module(seed, 100), language="ll")
    assert len(build.agree(module, build.native(random_patterns.DRIVER)).splitlines()) == 100
