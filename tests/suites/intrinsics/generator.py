"""Turn the prototypes of a header's intrinsics into probes, written in C."""

import json
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.suites.case import Case
from tests.suites.intrinsics.inputs import SLOT
from tests.suites.intrinsics.probes import Batch, Probe, judge
from tests.support import reference
from tests.support.targets import Target
from tests.support.tools import LLVM_VERSION, cached, digest

BATCH = 150


@dataclass(frozen=True)
class Prototype:
    """An intrinsic, which may be a macro.

    A parameter is a C type of at most 64 bytes, or a pointer, or the constants to try. There are as many calls as the
    longest such tuple has constants. Those that clang rejects are dropped, but one must remain.
    """

    name: str
    result: str  # all that matters is whether it is "void"
    parameters: Sequence[str | tuple[int, ...]]
    features: str = ""  # for the `target` attribute
    prepare: str = ""  # statements that bring the arguments, a0 and so on, into range
    floats: int = 0  # see `Probe`
    tolerance: float = 0

    def calls(self) -> list[list[str]]:
        """Return the arguments of each call."""
        count = max((len(one) for one in self.parameters if isinstance(one, tuple)), default=1)
        return [
            [
                str(one[call % len(one)]) if isinstance(one, tuple) else f"a{n}"
                for n, one in enumerate(self.parameters)
            ]
            for call in range(count)
        ]

    def body(self, arguments: list[str]) -> str:
        """Return a probe's statements, on one line."""
        statements = [
            f"{type} a{n} = memory;"
            if "*" in type
            else f"{type} a{n}; COPY(&a{n}, slots + {n * SLOT}, sizeof a{n});"
            for n, type in enumerate(self.parameters)
            if isinstance(type, str)
        ]
        call = f"{self.name}({', '.join(arguments)});"
        keep = f"__auto_type r = {call} COPY(result, &r, sizeof r); return sizeof r;"
        return " ".join([*statements, self.prepare, f"{call} return 0;" if self.result == "void" else keep])


@dataclass(frozen=True)
class Header:
    """How to compile calls."""

    name: str  # starts the name of each case
    includes: Sequence[str]
    flags: Sequence[str] = ("-O2",)
    clang: int = LLVM_VERSION


def cases(target: Target, header: Header, prototypes: Sequence[Prototype], size: int = BATCH) -> list[Case]:
    """Return a case for each so many prototypes."""
    return [
        Case(
            f"{header.name}-{n // size}",
            target,
            partial(batch, target, header, prototypes[n : n + size]),
            judge,
        )
        for n in range(0, len(prototypes), size)
    ]


def batch(target: Target, header: Header, prototypes: Sequence[Prototype]) -> Batch:
    """Return the probes of some prototypes."""
    calls = [(prototype, arguments) for prototype in prototypes for arguments in prototype.calls()]
    name = f"intrinsics/{header.name}-{digest(target, header, _source(header, calls, range(len(calls))))}"
    folder = cached(name, partial(_compile, target, header, calls))
    kept = [calls[number] for number in json.loads((folder / "kept.json").read_text())]
    missing = {one.name for one in prototypes} - {one.name for one, _ in kept}
    faults = [f"clang accepts no call of {name}: see {folder / 'rejected.txt'}" for name in sorted(missing)]
    probes = [
        Probe(f"{one.name}({', '.join(arguments)})", one.floats, one.tolerance) for one, arguments in kept
    ]
    module = folder / "probes.bc"
    if mark := reference.mark_of(target, header.clang):
        module = cached(f"{name}{mark}.bc", partial(shutil.copy, module))
    return Batch(module, probes, faults)


def _source(header: Header, calls: list[tuple[Prototype, list[str]]], kept: Sequence[int]) -> str:
    """Each probe is on the line of its number plus one, so that an error tells which it is about."""
    lines = [*(f"#include <{name}>" for name in header.includes), "#define COPY __builtin_memcpy"]
    names = [f"{calls[number][0].name}_probe{number}" for number in kept]
    for number, name in zip(kept, names, strict=True):
        prototype, arguments = calls[number]
        attribute = f'__attribute__((target("{prototype.features}"))) ' if prototype.features else ""
        signature = f"int {name}(const char *slots, void *result, void *memory)"
        lines += [f"#line {number + 1}", f"{attribute}{signature} {{ {prototype.body(arguments)} }}"]
    lines += [f"void *const probes[] = {{{', '.join(names)}}};", f"const int probe_count = {len(names)};"]
    return "\n".join(lines) + "\n"


def _compile(target: Target, header: Header, calls: list[tuple[Prototype, list[str]]], folder: Path) -> None:
    folder.mkdir()
    kept = list(range(len(calls)))
    command = [
        reference.clang_command(header.clang),
        f"--target={target.triple}",
        *header.flags,
        "-fPIC",
        "-w",
        "-ferror-limit=0",
    ]
    complaints = ""
    while True:
        (folder / "probes.c").write_text(_source(header, calls, kept))
        done = subprocess.run(
            [*command, "-emit-llvm", "-c", "probes.c"],
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode == 0:
            break
        complaints += done.stderr
        rejected = {int(line) - 1 for line in re.findall(r"(?m)^probes.c:(\d+):\d+: error", done.stderr)}
        assert rejected & set(kept), done.stderr
        kept = [number for number in kept if number not in rejected]
    (folder / "rejected.txt").write_text(complaints)
    (folder / "kept.json").write_text(json.dumps(kept))
