"""The buffer shows any range of the input, and copies only one that spans two chunks."""

import random

import pytest

from bitmill.stream.buffer import PADDING, Buffer


@pytest.mark.parametrize("seed", range(20))
def test_a_view_holds_its_range_and_eight_more_bytes(seed):
    chance, buffer, start = random.Random(seed), Buffer(), 0
    data = chance.randbytes(60_000)
    while start < len(data):
        end = min(start + chance.choice([0, 1, 50, 7000]), len(data))
        while buffer.size < end:
            buffer.append(data[buffer.size : buffer.size + chance.choice([0, 1, 9, 3000, 9000])])
        buffer.view(start, end)
        assert buffer.origin <= start and end <= buffer.limit <= buffer.size
        assert buffer.data[: -len(PADDING)] == data[buffer.origin : buffer.limit]
        assert buffer.slice(start, end + 99) == data[start : min(end + 99, buffer.size)]
        start = end


def test_a_range_within_one_chunk_is_not_copied():
    buffer, chunks = Buffer(), [bytes(9000), bytes(8000)]
    for chunk in chunks:
        buffer.append(chunk)
    buffer.view(10, 8000)
    assert buffer.data is chunks[0]
    buffer.view(9000, 12_000)
    assert buffer.data is chunks[1]
