"""Write probes in IR for the rows of bitmill's own table of x86 intrinsics."""

import random
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from bitmill.ir.types import PTR, Type
from bitmill.targets.x86_64.intrinsics.table import Row, all_rows
from tests.suites.case import Case
from tests.suites.intrinsics.inputs import SLOT
from tests.suites.intrinsics.probes import Batch, Probe, judge
from tests.support import reference
from tests.support.targets import X86_64

QUICK = 2  # the choices of constants that the tests try for each row
ROUNDINGS = (4, 8, 9, 10, 11)
ONLY_SUPPRESSES = (
    r"\.(m(in|ax)|cmp|vcomi|cvtt|get|range|reduce|rndscale|fixupimm|cvtps2pd|cvtss2sd|vcvtph2ps)"
)
COMMUTES_NANS = r"add|sub|mul\.|div|dp(bf|\.|p)|rcp14|rsqrt14"
# What a way's constants may be, if not any byte.
CONSTANTS = {
    b"gather": (1, 2, 4, 8),
    b"scatter": (1, 2, 4, 8),
    b"locked": (4, 5, 8, 9),
    b"locked_bit": range(16),
    b"compare": range(32),
    b"mantissa": range(16),
    b"range": range(16),
    b"field": range(1, 32),
}
# The other instructions with places depend on the moment or on the processor's state, or change that.
IS_COMPARABLE = re.compile(rb"pcmp|maskmov|fence|pause|clflush|clwb|vzero|emms|directstore")


def spell(type: Type) -> str:
    if type.count:
        return f"<{type.count} x {spell(type.element)}>"
    return "ptr" if type is PTR else type.name.decode() or f"i{type.bits}"


def features(row: Row) -> list[str]:
    """Return each feature string under which a row compiles differently."""
    choices = [f"+{one.replace('+', ',+')}" for one in row.features.decode().split("|")]
    if row.way in (b"compress", b"expand"):
        choices.append(f"{choices[0]},+bmi2")
    if "avx512" in choices[-1] and "+" not in row.features.decode():
        return [f"{one},+avx512vl,+avx512bw" if "512" in one else one for one in choices]
    if b"crc32" in row.name:
        return choices[:1]
    if row.name.endswith(b".512"):
        return [f"{choices[0]},+avx512bw"]
    is_legacy = any(one.type.bits == 128 for one in row.signature.parameters) and "avx" not in choices[0]
    return [*choices, f"{choices[0]},+avx2"] if is_legacy else choices


def constants(row: Row, count: int) -> list[dict[int, int]]:
    """Return the constant arguments of up to `count` calls, by position."""
    name, rng = row.name.decode(), random.Random(row.name)
    choices = {}
    for position, parameter in enumerate(row.signature.parameters):
        if parameter.role == b"round":
            choices[position] = (4, 8) if re.search(ONLY_SUPPRESSES, name) else ROUNDINGS
        elif parameter.is_constant:
            narrower = 8 if ".cmp." in name else 16 if "round." in name else 4 if "rnds4" in name else 256
            choices[position] = CONSTANTS.get(row.way, range(narrower))
    if re.search(r"ps(ll|rl|ra)i", name):
        choices[1] = (None, 0, 1, 15, 16, 31, 63, 64, 256, -1)
    calls = min(count, max(map(len, choices.values()), default=1))
    shuffled = {position: rng.sample(options, len(options)) for position, options in choices.items()}
    return [{position: one[n % len(one)] for position, one in shuffled.items()} for n in range(calls)]


def function(row: Row, name: str, features: str, known: dict[int, int]) -> str:
    """Return a probe. A mask has a byte of memory for each lane."""
    lines, arguments = [], []
    for n, parameter in enumerate(row.signature.parameters):
        type = spell(parameter.type)
        value = "%memory" if type == "ptr" else f"%a{n}" if known.get(n) is None else known[n]
        if value == f"%a{n}":
            lines.append(f"%p{n} = getelementptr i8, ptr %slots, i64 {n * SLOT}")
            lines += _load(row, n, parameter.type)
        arguments.append(f"{type} {value}")
    results = [spell(type) for type in row.signature.results]
    whole = "void" if not results else results[0] if len(results) == 1 else f"{{{', '.join(results)}}}"
    lines.append(
        f"{'%r = ' * bool(results)}call {whole} @llvm.x86.{row.name.decode()}({', '.join(arguments)})"
    )
    size = 0
    for n, type in enumerate(row.signature.results):
        value, stored = "%r", results[n]
        if len(results) > 1:
            value = f"%r{n}"
            lines.append(f"{value} = extractvalue {whole} %r, {n}")
        if stored.endswith("x i1>"):
            lines.append(f"%m{n} = sext {stored} {value} to <{type.count} x i8>")
            value, stored = f"%m{n}", f"<{type.count} x i8>"
        if row.way == b"field" or b"sse4a" in row.name:  # the upper word is undefined
            lines.append("%low = extractelement <2 x i64> %r, i32 0")
            value, stored = "%low", "i64"
        lines += [
            f"%q{n} = getelementptr i8, ptr %result, i64 {size}",
            f"store {stored} {value}, ptr %q{n}, align 1",
        ]
        size += max(type.size, type.count)
    head = f'define i32 @{name}(ptr %slots, ptr %result, ptr %memory) "target-features"="{features}" {{'
    return "\n  ".join([head, *lines, f"ret i32 {size}"]) + "\n}"


def _load(row: Row, n: int, type: Type) -> list[str]:
    text = spell(type)
    if text.endswith("x i1>"):
        wide = text.replace("i1", "i8")
        return [f"%w{n} = load {wide}, ptr %p{n}", f"%a{n} = trunc {wide} %w{n} to {text}"]
    if row.way in (b"gather", b"scatter") and n == 2:
        return [
            f"%w{n} = load {text}, ptr %p{n}",
            f"%a{n} = srem {text} %w{n}, splat ({spell(type.element)} 40)",
        ]
    if row.way == b"locked_bit":
        return [f"%w{n} = load {text}, ptr %p{n}", f"%a{n} = and {text} %w{n}, {type.bits - 1}"]
    return [f"%a{n} = load {text}, ptr %p{n}"]


def calls(rows: Sequence[Row], count: int) -> Iterator[tuple[Row, str, dict[int, int]]]:
    for row in rows:
        for one in features(row):
            yield from ((row, one, known) for known in constants(row, count))


def batch(rows: Sequence[Row], count: int) -> Batch:
    """Return probes for some rows, with up to `count` choices of the constants."""
    texts, probes = [], []
    for row, features, known in calls(rows, count):
        texts.append(function(row, f"probe{len(probes)}", features, known))
        name, results = row.name.decode(), row.signature.results
        is_float = (
            results and results[0].scalar.name in (b"float", b"double") and re.search(COMMUTES_NANS, name)
        )
        floats = results[0].scalar.size if is_float else 0
        probes.append(Probe(f"{name} {features} {list(known.values())}", floats, 2**-14 * ("14" in name)))
    table = ", ".join(f"ptr @probe{n}" for n in range(len(probes)))
    texts += [
        f"@probes = constant [{len(probes)} x ptr] [{table}]",
        f"@probe_count = constant i32 {len(probes)}",
    ]
    return Batch(reference.bitcode(X86_64, "\n".join(texts), language="ll"), probes)


@cache
def by_way() -> dict[str, list[Row]]:
    """Return the rows whose results can be compared."""
    groups: dict[str, list[Row]] = {}
    for row in all_rows():
        if row.way != b"placed" or IS_COMPARABLE.search(row.name):
            groups.setdefault(row.way.decode(), []).append(row)
    return groups


def _batch_of(way: str, count: int) -> Batch:
    return batch(by_way()[way], count)


def cases(count: int = 32) -> list[Case]:
    return [Case(f"rows-{way}", X86_64, partial(_batch_of, way, count), judge) for way in by_way()]
