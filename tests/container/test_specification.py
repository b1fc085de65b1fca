"""docs/packed-format.md is enough to write a decoder."""

import pytest

import bitmill
from bitmill.container.tape import read_tape
from harness.modules import SAMPLES, sample
from harness.samples import many_functions
from harness.specification import decode


@pytest.mark.parametrize("name", [*SAMPLES, "several-chunks"])
def test_a_decoder_that_follows_the_page_finds_every_entry(name):
    data = (sample(name) if name in SAMPLES else many_functions(300)).read_bytes()
    tape = read_tape(data)
    expected = [
        (
            code,
            tape.abbreviation(entry) if code >= 0 else None,
            [operand % 2**64 for operand in tape.operands[tape.starts[entry] : tape.starts[entry + 1]]],
            tape.blobs.get(entry),
        )
        for entry, code in enumerate(tape.codes)
    ]
    assert decode(bitmill.pack(data)) == expected
