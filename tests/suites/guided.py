"""Damage our own modules under the guidance of coverage, with atheris, on the interpreted source.

Unlike `mutation`, damage accumulates: an input that reaches new code is kept and damaged further.
Run it as `PYTHONPATH=src python -m tests.suites.guided`; any arguments go to libFuzzer.
"""

import random
import sys
from contextlib import suppress

import atheris

from tests.support.tools import CACHE, digest

with atheris.instrument_imports(include=["bitmill"]):
    import bitmill
    import bitmill.pipeline.driver
    import bitmill.targets.aarch64.target
    import bitmill.targets.x86_64.target
    from tests.suites import mutation


def _mutate(data: bytes, largest: int, seed: int) -> bytes:
    chance = random.Random(seed)
    with suppress(bitmill.Error, ValueError):  # what can no longer be taken apart is damaged as bytes
        damage = chance.choice([mutation.damage_records, mutation.damage_packed])
        return damage(data, chance)[:largest]
    return atheris.Mutate(data, largest)


def _compile(data: bytes) -> None:
    mutation.compile_damaged(data)


def main() -> None:
    folder = CACHE / "guided"
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for original in mutation.originals():
        (corpus / digest(original)).write_bytes(original)
    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={folder}/", *sys.argv[1:]]
    atheris.Setup(arguments, _compile, custom_mutator=_mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
