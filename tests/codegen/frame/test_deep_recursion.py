"""Recursion that fits the stack under LLVM fits it here: scopes with side exits still share their bytes."""

import pytest

PRELUDE = """
#include <stdio.h>
static int first(char *bytes) { return *bytes = 0; }
int (*volatile touch)(char *) = first;
#define TWELVE(M) M(1) M(2) M(3) M(4) M(5) M(6) M(7) M(8) M(9) M(10) M(11) M(12)
int descend(int);
int main(void) { printf("%d", descend(1000)); }
"""
# Were the twelve scopes added up, a thousand frames would need 24 MiB.
PROGRAMS = {
    "c++": """
        struct Page { char bytes[2048]; ~Page() { touch(bytes); } };
        #define SCOPE(n) { Page page; touch(page.bytes + n); }
        int descend(int depth) {
            if (!depth) return 0;
            TWELVE(SCOPE)
            int below = descend(depth - 1);
            return below + 1 + touch(Page().bytes);
        }
    """,
    "c": """
        #define SCOPE(n) { char page[2048]; if (touch(page + n)) goto failed; }
        int descend(int depth) {
            char last;
            if (!depth) return 0;
            for (int round = touch(&last); round < 2; round++) { TWELVE(SCOPE) }
            int below = descend(depth - 1);
            return below + 1 + touch(&last);
        failed:
            return puts("failed");
        }
    """,
}


@pytest.mark.parametrize("language", PROGRAMS)
def test_scopes_with_side_exits_share_their_bytes(build, language):
    module = build.bitcode(PRELUDE + PROGRAMS[language], "-O2", language=language)
    assert build.agree(module, "-lstdc++") == "1000"
