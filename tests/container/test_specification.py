"""docs/packed-format.md is enough to write a decoder."""

import pytest

import bitmill
from bitmill.container.records import Records
from bitmill.container.rewrite.record_list import read_entries
from tests.support.modules import SAMPLES, sample
from tests.support.samples import many_functions
from tests.support.specification import decode


@pytest.mark.parametrize("name", [*SAMPLES, "several-chunks"])
def test_a_decoder_that_follows_the_page_finds_every_entry(name):
    data = (sample(name) if name in SAMPLES else many_functions(300)).read_bytes()
    entries, records = read_entries(data), Records()
    expected = [
        (
            code,
            entries.abbreviation(entry) if code >= 0 else None,
            [operand % 2**64 for operand in records.copy()],
            entries.blobs.get(entry),
        )
        for entry in range(len(entries.codes))
        for code in [entries.load(entry, records)]
    ]
    assert decode(bitmill.pack(data)) == expected
