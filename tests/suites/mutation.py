"""Damage our own modules at random, and check that each ends in an output or in one short error.

A case depends only on its number, so `--first N --count 1` repeats it, with its traceback.
"""

import argparse
import os
import random
import re
import resource
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, lru_cache

from pebble import ProcessExpired, ProcessPool

import bitmill
from bitmill.container import codes
from bitmill.container.bitcode.abbreviations import UNABBREVIATED_ID
from bitmill.container.packed.framing import BlockWriter
from bitmill.container.packed.unpacking import read_blocks
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.container.rewrite.record_list import RecordList, read_entries
from bitmill.container.rewrite.writer import write_entries
from tests.suites.text import printed
from tests.support.reference import bitcode
from tests.support.targets import TARGETS
from tests.support.tools import ROOT

BATCH = 250
BATCH_SECONDS = 120
MEMORY_BYTES = 4 << 30
LONGEST_MESSAGE = 1000
DEBUG_SHARE = 5  # every so many cases damage debug information
FAULT = "fault"
SOURCES = ("tests/container/sample.c", "tests/container/sample.cpp", "tests/container/sample.ll")
EDGES = (
    0,
    1,
    2,
    7,
    8,
    31,
    32,
    63,
    64,
    65,
    128,
    255,
    1 << 16,
    (1 << 31) - 1,
    (1 << 32) - 1,
    1 << 32,
    1 << 62,
    -1,
)


@cache
def originals() -> list[bytes]:
    """Return small modules that between them use most of the IR."""
    c, cpp, text = (ROOT / source for source in SOURCES)
    modules = []
    for target in TARGETS.values():
        modules += [bitcode(target, c), bitcode(target, c, "-O0"), bitcode(target, c, "-g", clang=14)]
        modules += [bitcode(target, cpp, clang=19), bitcode(target, text)]
    return [module.read_bytes() for module in modules]


@lru_cache(64)
def _entries(original: bytes) -> RecordList:
    return read_entries(bitmill.pack(original, strip=True, bitcode=True))


@cache
def described() -> list[bytes]:
    """Return small modules with debug information of each kind."""
    c, cpp = (ROOT / f"tests/dwarf/programs/tour.{suffix}" for suffix in ("c", "cpp"))
    one, other = TARGETS.values()
    modules = [
        bitcode(one, c, "-g"),
        bitcode(other, c, "-O0", "-g"),
        bitcode(other, c, "-gdwarf-4", clang=14),
    ]
    modules += [bitcode(one, cpp, "-O0", "-g", clang=14), bitcode(other, cpp, "-g", "-O1", clang=19)]
    return [module.read_bytes() for module in modules]


@lru_cache(64)
def _debug_entries(original: bytes) -> tuple[RecordList, list[int]]:
    """Return a module's entries, and those that are nodes, attachments, locations or debug records."""
    entries, blocks, found = read_entries(original), [], []
    for entry, code in enumerate(entries.codes):
        if code == SUB_BLOCK:
            blocks.append(entries.opens(entry))
        elif code == END_BLOCK:
            blocks.pop()
        elif code >= 0 and not entries.has_blob(entry):
            is_in_body = blocks[-1] == codes.FUNCTION_BLOCK and not codes.is_instruction(code)
            if is_in_body or blocks[-1] in (codes.METADATA_BLOCK, codes.ATTACHMENT_BLOCK):
                found.append(entry)
    return entries, found


@lru_cache(64)
def _blocks(original: bytes) -> list[tuple[int, bytes]]:
    return read_blocks(bitmill.pack(original))


def damage_bytes(data: bytes, chance: random.Random) -> bytes:
    """Flip, overwrite, insert or remove a few bytes."""
    result = bytearray(data)
    for _ in range(chance.choice([1, 1, 1, 2, 5])):
        position = chance.randrange(len(result))
        if chance.random() < 0.8:
            result[position] ^= 1 << chance.randrange(8)
        else:
            result[position : position + chance.choice([0, 1, 4])] = chance.randbytes(chance.choice([1, 4]))
    return bytes(result)


def damage_records(original: bytes, chance: random.Random) -> bytes:
    """Change a few records, and write a sound bitstream, so that the damage reaches the IR and the passes."""
    entries = _entries(original)
    candidates = [
        entry for entry, code in enumerate(entries.codes) if code >= 0 and not entries.has_blob(entry)
    ]
    return _rewritten(entries, candidates, _damage_record, chance) or original


def damage_debug_information(original: bytes, chance: random.Random) -> bytes:
    """As `damage_records`, but keep the debug information, and aim at that."""
    entries, candidates = _debug_entries(original)
    return _rewritten(entries, candidates, _damage_node, chance) or original


def _damage_node(code: int, records: Records, chance: random.Random) -> int:
    """Most fields name nodes, and one that names a neighbour may well close a cycle."""
    if records.count == 0 or chance.random() < 0.4:
        return _damage_record(code, records, chance)
    position, other = chance.randrange(records.count), chance.randrange(records.count)
    near = records.operands[chance.choice([position, other])] & 0xFFFF
    records.operands[position] = max(near + chance.randint(-4, 4), 0)
    return code


def _rewritten(entries: RecordList, candidates: list[int], damage: Callable, chance: random.Random) -> bytes:
    result, records = RecordList(entries.prefix, b""), Records()
    victims = set(chance.sample(candidates, chance.choice([1, 1, 2, 3])))
    for entry in range(len(entries.codes)):
        code = entries.load(entry, records)
        if entry not in victims:
            result.add(code, entries.abbreviation(entry), records, entries.has_blob(entry))
        elif chance.random() < 0.15:
            for _ in range(chance.choice([0, 2])):
                result.add(code, UNABBREVIATED_ID, records, False)
        else:
            result.add(damage(code, records, chance), UNABBREVIATED_ID, records, False)
    try:
        return write_entries(result)
    except bitmill.InvalidInputError:  # the damage was to the block info that later records rely on
        return b""


def _damage_record(code: int, records: Records, chance: random.Random) -> int:
    roll = chance.random()
    if roll < 0.1 or records.count == 0:
        return chance.randrange(67)
    position = chance.randrange(min(records.count, chance.choice([4, 20, 1000])))
    if roll < 0.15:
        records.count = position
    elif roll < 0.35:
        records.operands[position] = chance.choice(EDGES)
    elif roll < 0.6:
        records.operands[position] = chance.randrange(40)
    else:
        records.operands[position] ^= chance.choice([1, 1, 2, 3, 4, 8])
    return code


def damage_packed(original: bytes, chance: random.Random) -> bytes:
    """Damage one block of a packed file and mend the checksums, so that the damage reaches the model."""
    blocks = _blocks(original)
    victim = chance.randrange(len(blocks))
    writer = BlockWriter()
    for index, (type, content) in enumerate(blocks):
        writer.add(type, damage_bytes(content, chance) if index == victim else content)
    return writer.finish()


@cache
def _texts() -> list[list[bytes]]:
    """Return small texts, each cut into words, spaces and punctuation."""
    c, cpp, text = (ROOT / source for source in SOURCES)
    texts = [text.read_bytes(), (ROOT / "tests/container/text/syntax.ll").read_bytes()]
    for target in TARGETS.values():
        texts += [printed(bitcode(target, c, "-g", clang=clang)) for clang in (14, 22)]
        texts += [printed(bitcode(target, cpp, clang=19)), printed(bitcode(target, text))]
    return [re.findall(rb'"[^"]*"|[-%@!#$\w.]+|\s+|.', whole) for whole in texts]


def damage_text(chance: random.Random) -> bytes:
    """Change a few tokens. Most give way to one of their own kind, so that the damage gets past the parser."""
    tokens = list(chance.choice(_texts()))
    if chance.random() < 0.1:
        return damage_bytes(b"".join(tokens), chance)
    for _ in range(chance.choice([1, 1, 2, 4])):
        place, roll = chance.randrange(len(tokens)), chance.random()
        start = tokens[place][:1]
        if roll < 0.5:
            nearby = tokens[max(place - 300, 0) : place + 300]
            tokens[place] = chance.choice([token for token in nearby if token[:1] == start])
        elif roll < 0.7:
            tokens[place] = re.sub(rb"\d+", b"%d" % chance.choice([*EDGES, 1 << 64]), tokens[place])
        elif roll < 0.8:
            tokens[place] = chance.choice(chance.choice(_texts()))
        else:
            other = chance.randrange(len(tokens))
            tokens[place : place + chance.choice([0, 1, 6])] = tokens[
                other : other + chance.choice([0, 1, 6])
            ]
    return b"".join(tokens[: chance.randrange(len(tokens))] if chance.random() < 0.03 else tokens)


def _show(data: bytes) -> None:
    with bitmill.open(data) as module:
        for function in module.functions.values():
            str(function)
        for variable in module.globals.values():
            repr(variable.initializer)


def _pack(data: bytes) -> None:
    bitmill.pack(data)
    bitmill.pack(data, strip=True, bitcode=True)


def run_case(number: int) -> str:
    """Return "compiled" or "refused". Any other ending raises."""
    chance = random.Random(number)
    if number % DEBUG_SHARE == 0:
        return compile_damaged(damage_debug_information(chance.choice(described()), chance))
    damage = chance.choice([damage_bytes, damage_records, damage_records, damage_records, damage_packed])
    data = damage(chance.choice(originals()), chance)
    besides: list[Callable[[bytes], object]] = [_show, _pack if damage != damage_packed else bitmill.unpack]
    if chance.random() < 0.25:
        with suppress(bitmill.Error):
            chance.choice(besides)(data)
    return compile_damaged(data)


def run_text_case(number: int) -> str:
    """Do as `run_case`, on textual IR."""
    chance = random.Random(number)
    data = damage_text(chance)
    if chance.random() < 0.25:
        with suppress(bitmill.Error):
            chance.choice([_show, _pack])(data)
    return compile_damaged(data)


def compile_damaged(data: bytes) -> str:
    """Compile a module, or check the error that refuses it."""
    try:
        bitmill.compile(data, verify=True)
    except bitmill.Error as error:
        assert str(error).isprintable() and len(str(error)) < LONGEST_MESSAGE, str(error)
        return "refused"
    return "compiled"


def _run_batch(run: Callable[[int], str], numbers: range) -> list[str]:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    endings = []
    for number in numbers:
        try:
            endings.append(run(number))
        except Exception as error:  # noqa: BLE001
            place = traceback.extract_tb(error.__traceback__)[-1]
            detail = f"{place.filename}:{place.lineno}: {error!r:.200}"
            print(f"case {number}: {detail if len(numbers) > 1 else traceback.format_exc()}", flush=True)
            endings.append(FAULT)
    return endings


def _schedule(pool: ProcessPool, run: Callable[[int], str], batch: range) -> Future[list[str]]:
    return pool.schedule(_run_batch, [run, batch], timeout=BATCH_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.suites.mutation", description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=200_000)
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--text", action="store_true", help="damage textual IR")
    options = parser.parse_args()
    run = run_text_case if options.text else run_case
    originals()
    described()
    numbers = range(options.first, options.first + options.count)
    batches = [numbers[start : start + BATCH] for start in range(0, len(numbers), BATCH)]
    endings: Counter[str] = Counter()
    with ProcessPool(options.jobs) as pool:
        work = [(batch, _schedule(pool, run, batch)) for batch in batches]
        for batch, future in work:
            try:
                endings.update(future.result())
            except (ProcessExpired, TimeoutError) as error:
                if len(batch) == 1:
                    print(f"case {batch[0]}: {error!r}", flush=True)
                    endings[FAULT] += 1
                else:  # a crash or a hang: halve the batch until the case is found
                    halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
                    work += [(half, _schedule(pool, run, half)) for half in halves]
    print(", ".join(f"{count:,} {ending}" for ending, count in endings.most_common()))
    return 1 if endings[FAULT] else 0


if __name__ == "__main__":
    sys.exit(main())
