"""The bitstream decoder reads what the writer wrote, whichever way it is asked, and nothing beyond a block."""

import random

import pytest
from librt.strings import BytesWriter

from bitmill import InvalidInputError
from bitmill.container.bitcode import abbreviations as form
from bitmill.container.bitcode.bitstream import DEFINITION, Bitstream
from bitmill.container.records import END_BLOCK, SUB_BLOCK, Records
from bitmill.container.rewrite.record_list import RecordList
from bitmill.container.rewrite.writer import write_entries

BLOCK = 99
HEADER_BYTES = 8


def number(chance, most_bits=64):
    value = chance.getrandbits(min(most_bits, chance.choice([0, 3, 5, 5, 6, 10, 15, 20, 21, 33, 64])))
    return value - (value >> 63 << 64)


def random_field(chance, is_element=False):
    encoding = chance.choice([form.FIXED, form.VBR, form.CHAR6] + [form.LITERAL] * (not is_element))
    if encoding == form.LITERAL or encoding == form.CHAR6:
        return encoding, number(chance) * (encoding == form.LITERAL)
    narrow = [1] * (encoding == form.FIXED) + [0] * (not is_element)
    return encoding, chance.choice([*narrow, 2, 3, 6, 6, 7, 8, 8, 16, 17, 31, 32])


def field_value(chance, encoding, width):
    if encoding == form.CHAR6:
        return chance.choice(form.CHAR6_ALPHABET)
    if encoding == form.LITERAL:
        return width
    return number(chance, 64 if encoding == form.VBR and width else width)


def written(width, entries):
    """Return the content of a block with these codes, abbreviation ids and operands."""
    result, records = RecordList(b"", b""), Records()
    for code, abbreviation, operands in [(SUB_BLOCK, 0, [BLOCK, width]), *entries, (END_BLOCK, 0, [])]:
        records.reserve(len(operands))
        for index, operand in enumerate(operands):
            records.operands[index] = operand
        records.count = len(operands)
        result.add(code, abbreviation, records, False)
    return write_entries(result)[HEADER_BYTES:]


def random_block(chance):
    """Return the width of a block's ids, its content, and its records."""
    entries, records = [], []
    for index in range(4):
        code = chance.choice([(form.LITERAL, 7), (form.LITERAL, 70), (form.FIXED, 7)])
        fields = [random_field(chance) for _ in range(chance.choice([0, 0, 1, 4, 9]))]
        array = [(form.ARRAY, 0), random_field(chance, True)] * chance.randrange(2)
        entries.append((DEFINITION, 0, [word for field in [code, *fields, *array] for word in field]))
        for _ in range(3):
            elements = array[1:] * chance.choice([0, 1, 3, 5, 40])
            records.append((code[1], [field_value(chance, *field) for field in fields + elements]))
            entries.append((code[1], form.FIRST_DEFINED_ID + index, records[-1][1]))
            bits, count = chance.choice([5, 15, 64]), chance.choice([0, 1, 8, 9, 10, 31, 32, 150])
            records.append((chance.choice([1, 34, 1500]), [number(chance, bits) for _ in range(count)]))
            entries.append((records[-1][0], form.UNABBREVIATED_ID, records[-1][1]))
    width = chance.choice([3, 4, 14, 32])
    return width, written(width, entries), records


def read(width, content, take, before=b"", after=bytes(8)):
    """Return each record's code with what `take` makes of its deferred operands, and then any error."""
    stream, found = Bitstream({}), []
    stream.start(before + content + after, len(before), len(before) + len(content), BLOCK, width)
    try:
        while (code := stream.next_deferring(0 if take is operands else -1)) != END_BLOCK:
            found.append((code, take(stream)))
    except InvalidInputError as error:
        found.append(str(error))
    return found


def operands(stream):
    return list(stream.copy())


def skipped(stream):
    stream.skip_operands()


def as_numbers(size):
    def take(stream):
        out = BytesWriter()
        out.write(b"first")
        stream.write_operands(out, size)
        return stream.count, out.getvalue()

    return take


@pytest.mark.parametrize("seed", range(60))
def test_records_are_read_skipped_or_copied_alike(seed):
    width, content, records = random_block(random.Random(seed))
    assert read(width, content, operands, b"odd") == records
    assert read(width, content, skipped) == [(code, None) for code, _ in records]
    for size in (1, 2, 4, 8):
        low = [[(value % 256**size).to_bytes(size, "little") for value in values] for _, values in records]
        found = read(width, content, as_numbers(size))
        assert [taken for _, taken in found] == [(len(row), b"first" + b"".join(row)) for row in low]


@pytest.mark.parametrize("seed", range(60))
def test_damage_is_judged_by_the_block_alone(seed):
    chance = random.Random(seed)
    width, content, _ = random_block(chance)
    for _ in range(5):
        damaged = bytearray(content[: 4 * chance.randrange(1, len(content) // 4)])
        damaged[chance.randrange(len(damaged))] = chance.choice([0, 255, chance.randrange(256)])
        for take in (operands, skipped, as_numbers(1)):
            alone = read(width, bytes(damaged), take)
            assert isinstance(alone[-1], str)
            for after in (b"\xff" * 300, chance.randbytes(9), content):
                assert read(width, bytes(damaged), take, b"x", after) == alone


@pytest.mark.parametrize("leading", range(10))
@pytest.mark.parametrize("take", [operands, skipped, as_numbers(8)])
def test_a_number_of_more_than_64_bits_is_refused(leading, take):
    content = written(6, [(1, form.UNABBREVIATED_ID, [0] * leading + [-1, 0])])
    last_chunk = 3 + leading + 12  # after the id, the code, the count, and twelve of the number's thirteen
    longer = int.from_bytes(content, "little") | 32 << 6 * last_chunk
    assert read(6, content, take)[0][0] == 1
    assert read(6, longer.to_bytes(len(content), "little"), take) == ["a number has more than 64 bits"]
