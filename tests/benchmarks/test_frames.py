"""The size that is read from a function's code is how far one call of it moves the stack."""

import pytest

from benchmarks.frames import frame_sizes

SOURCE = """
    #include <stdio.h>
    static char *volatile seen[2];
    __attribute__((noinline)) int descend(int level) {
        char room[SIZE];
        if (level > 1) return 0;
        seen[level] = room;
        return descend(level + 1) ^ *(volatile char *)room & level;
    }
    int main(int count) { descend(count - 1); printf("%td", seen[0] - seen[1]); }
"""


@pytest.mark.parametrize("size", [8, 120, 700, 70_000])
@pytest.mark.parametrize("flags", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_a_frame_is_the_distance_between_two_levels(build, target, tmp_path, size, flags):
    module = build.bitcode(SOURCE, "-O1", f"-DSIZE={size}", "-w", flags)
    for relocatable in (build.bitmill(module), build.llc(module)):
        assert frame_sizes(target, relocatable, tmp_path)["descend"] == int(build.run(relocatable).output)
