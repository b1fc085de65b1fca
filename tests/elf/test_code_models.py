"""Under the medium and large code models, data may lie more than 2 GiB from the code."""

import pytest

from tests.support.targets import X86_64

SOURCE = """
    #include <stdio.h>
    static volatile char first[3ul << 30];
    __attribute__((visibility("hidden"))) volatile char second[3ul << 30];
    static volatile int small, table[20000] = {1, 2, 3};
    static const char *const names[10000] = {"a", "b"};
    int main(int n) {
        first[sizeof first - n] = second[sizeof second - 1] = second[0] = ++small;
        printf("%d %d %d %s\\n", first[sizeof first - 1], second[sizeof second - n], table[n], names[n]);
    }
"""


@pytest.fixture
def target():
    return X86_64


@pytest.mark.parametrize("model", ["medium", "large"])
@pytest.mark.parametrize("position", ["-fPIC", "-fPIE"])
def test_huge_arrays_are_reached_under_every_linker(build, model, position):
    module = build.bitcode(SOURCE, f"-mcmodel={model}", position, "-w")
    assert build.agree(module) == "1 1 2 b\n"
    assert build.run(build.bitmill(module), lld=True).output == "1 1 2 b\n"
    assert build.target.run(build.executable(module)).output == "1 1 2 b\n"
