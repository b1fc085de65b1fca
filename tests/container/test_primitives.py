"""The packed format's primitives, at their boundaries."""

import random

import pytest

import bitmill
from bitmill import InvalidInputError
from bitmill.container.packed import framing
from bitmill.container.packed.predictor import Predictor, new_tables
from bitmill.container.packed.primitives import Input, Output
from bitmill.container.packed.unpacking import read_blocks
from bitmill.support.tables import filled
from tests.support.modules import assemble


def written(method, *arguments):
    output = Output()
    getattr(output, method)(*arguments)
    return output.data.getvalue()


@pytest.mark.parametrize(
    ("value", "encoded"),
    [
        (0, "00"),
        (127, "7f"),
        (128, "80 01"),
        (2**24 - 2, "fe ff ff 07"),
        (2**24 - 1, "ff ff ff 07 ff ff ff 07"),
        (2**24, "ff ff ff 07 80 80 80 08"),
        (-1, "ff ff ff 07 ff ff ff ff ff ff ff ff ff 01"),  # all 64 bits
    ],
)
def test_the_largest_short_type_id_announces_a_long_one(value, encoded):
    assert written("type_id", value).hex(" ") == encoded
    assert Input(bytes.fromhex(encoded)).type_id(0) == value


@pytest.mark.parametrize(
    ("encoded", "bits"),
    [("80 80 80 08", 24), ("80 80 80 80 10", 32), ("ff" * 9 + "02", 64), ("80" * 11, 64), ("80", 8)],
)
def test_a_number_that_is_too_long_or_cut_is_refused(encoded, bits):
    with pytest.raises(InvalidInputError, match="damaged"):
        Input(bytes.fromhex(encoded)).vbr(0, bits)


@pytest.mark.parametrize(("length", "prefix"), [(0, "00"), (127, "7f"), (128, "8001")])
def test_a_string_is_its_length_and_its_bytes(length, prefix):
    encoded = written("string", b"\0" * length)
    assert encoded == bytes.fromhex(prefix) + b"\0" * length
    assert Input(encoded).string(b"") == b"\0" * length
    with pytest.raises(InvalidInputError, match="past the end"):
        Input(encoded[:-1]).string(b"")


@pytest.mark.parametrize(("length", "header"), [(0, "01"), (1, "81 02"), (63, "81 7e"), (64, "81 80 01")])
def test_a_block_header_has_the_type_in_its_low_bits(length, header):
    writer = framing.BlockWriter()
    writer.add(framing.HEADER, b"x" * length)
    assert writer.finish().startswith(framing.PREAMBLE + bytes.fromhex(header) + b"x" * length)


@pytest.mark.parametrize(("length", "blocks"), [(2**24 - 2, 1), (2**24 - 1, 2), (2**24, 2), (2**25, 3)])
def test_long_content_continues_in_further_blocks(length, blocks):
    content = random.Random(1).randbytes(4099) * (length // 4099) + b"x" * (length % 4099)
    writer = framing.BlockWriter()
    writer.add(framing.HEADER, content)
    writer.add(framing.EXTRAS, b"")
    data = writer.finish()
    assert data.count(b"\x81\xfe\xff\xff\x0f") == blocks - 1
    assert read_blocks(data) == [(framing.HEADER, content), (framing.EXTRAS, b"")]


@pytest.mark.parametrize(
    ("constant", "pattern"),
    [
        ("half 0xH7E01", "7e01"),
        ("bfloat 0xR8000", "8000"),
        ("float 0x7FF8000020000000", "7fc00001"),
        ("double -0.0", "8000000000000000"),
        ("double 0xFFF0000000000123", "fff0000000000123"),
        ("x86_fp80 0xKC000A000000000000001", "c000a000000000000001"),
        ("fp128 0xL00000000000000017FFF800000000000", "7fff8000000000000000000000000001"),
        ("[2 x float] [float 1.0, float -0.0]", "3f80000080000000"),
    ],
)
def test_floats_are_big_endian_bit_patterns(constant, pattern):
    data = assemble(f"@g = global {constant}")
    packed = bitmill.pack(data)
    header = framing.Section(read_blocks(packed)[0][1])
    assert bytes.fromhex(pattern) in header.literals().raw(b"", header.literal_bytes)
    assert bitmill.unpack(packed) == data


def test_the_coder_returns_numbers_of_every_length():
    chance = random.Random(2)
    numbers = [chance.getrandbits(bits) for bits in range(64) for _ in range(5)] + [-1, -(2**63)] * 50
    chance.shuffle(numbers)
    for count in [*range(40), len(numbers)]:
        encoder = Predictor(new_tables(12), None, filled(0, 1))
        for number in numbers[:count]:
            encoder.number(number, 7)
            encoder.type_id(number)
        decoder = Predictor(new_tables(12), encoder.finish(), filled(0, 1))
        assert [(decoder.number(0, 7), decoder.type_id(0)) for _ in range(count)] == [
            (n, n) for n in numbers[:count]
        ]
