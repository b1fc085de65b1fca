"""GCC's `gcc.c-torture/execute` tests, from Debian's `gcc-12-source`. Each aborts if it is miscompiled."""

import re
from functools import partial
from pathlib import Path

from tests.suites.case import Case, Subject
from tests.support.reference import bitcode
from tests.support.targets import Target
from tests.support.tools import cached, call

ARCHIVES = Path("/usr/src/gcc-12")
LEVELS = ("O0", "O2")
# The tests predate the diagnostics that clang now makes errors.
OLD_C = (
    "-w",
    "-Wno-implicit-int",
    "-Wno-implicit-function-declaration",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-return-mismatch",
)
# A test names the options that it needs in a `dg-options` comment. These are the ones that define behaviour.
DIALECT = re.compile(r"-fwrapv|-fno-strict-overflow|-fno-strict-aliasing|-fgnu89-inline|-std=\w+")
# These read an uninitialised variable, so they pass only by luck unless it has a value.
ZEROED = ("builtins/strncmp.c",)


def cases(target: Target) -> list[Case]:
    folder = cached("gcc-testsuite", _unpack) / "gcc.c-torture" / "execute"
    tests = [path for pattern in ("*.c", "ieee/*.c", "builtins/*.c") for path in sorted(folder.glob(pattern))]
    return [
        Case(
            f"{path.relative_to(folder).with_suffix('')}-{level}",
            target,
            partial(_subject, target, path, level),
        )
        for path in tests
        if not path.stem.endswith("-lib")
        for level in LEVELS
    ]


def _unpack(folder: Path) -> None:
    folder.mkdir()
    (archive,) = ARCHIVES.glob("gcc-12*.tar.xz")
    wanted = ["*/gcc/testsuite/gcc.c-torture/execute", "*/gcc/testsuite/gcc.dg"]  # some tests include these
    call("tar", "-xf", archive, "-C", folder, "--strip-components=3", "--wildcards", *wanted)


def _subject(target: Target, test: Path, level: str) -> Subject:
    directives = re.findall(r"dg-(?:additional-)?options.*", test.read_text(errors="replace"))
    flags = [f"-{level}", *OLD_C, *DIALECT.findall(" ".join(directives))]
    if any(test.match(name) for name in ZEROED):
        flags.append("-ftrivial-auto-var-init=zero")
    sources = [test]
    if test.parent.name == "builtins":
        sources += [test.with_stem(f"{test.stem}-lib"), test.parent / "lib" / "main.c"]
    return Subject([bitcode(target, source, *flags) for source in sources])
