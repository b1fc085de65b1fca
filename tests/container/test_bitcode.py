"""Standard bitcode: its streamable form, and what users hand over in its place."""

import gzip
import lzma
import struct

import pytest

import bitmill
from bitmill import InvalidInputError
from bitmill.reader.blocking import read_module
from tests.support.modules import SAMPLES, disassemble, ir_text, sample
from tests.support.tools import call, llvm


@pytest.mark.parametrize("name", SAMPLES)
def test_llvm_reads_streamable_bitcode_as_it_reads_the_original(name):
    data = sample(name).read_bytes()
    streamable = bitmill.pack(data, bitcode=True)
    assert streamable != data
    assert disassemble(streamable) == disassemble(data)
    assert call(llvm("llvm-nm"), "-", stdin=streamable) == call(llvm("llvm-nm"), "-", stdin=data)
    assert bitmill.pack(streamable, bitcode=True) == streamable


def test_a_wrapper_grows_with_its_bitcode():
    data = sample("text").read_bytes()
    streamable = bitmill.pack(struct.pack("<5I", 0x0B17C0DE, 0, 20, len(data), 7) + data, bitcode=True)
    assert disassemble(streamable) == disassemble(data)
    assert ir_text(streamable) == ir_text(data)


def test_the_leading_names_must_equal_the_trailing_ones():
    streamable = bitmill.pack(sample("c-22"), bitcode=True)
    with pytest.raises(InvalidInputError, match="differs"):
        read_module(streamable.replace(b"walk", b"wolk", 1))


def test_a_cut_anywhere_is_reported():
    data = sample("text").read_bytes()
    for length in range(4, len(data), 29):
        for read in (read_module, bitmill.pack):
            with pytest.raises(InvalidInputError, match="cut short"):
                read(data[:length])


def test_other_data_after_the_bitcode_is_refused():
    with pytest.raises(InvalidInputError, match="followed by other data"):
        read_module(sample("text").read_bytes() + b"<html>and then some</html>")


IMPOSTORS = {
    "empty": lambda data: b"",
    "-emit-llvm.*--dump-section": lambda data: bitmill.compile(data),
    "archive": lambda data: b"!<arch>\n" + data,
    "gzip -dc": gzip.compress,
    "xz -dc": lzma.compress,
    "zstd -dc": lambda data: b"\x28\xb5\x2f\xfd" + data,
    "HTML": lambda data: b"\n<!DOCTYPE html><title>404</title>",
    "starts with the bytes 01 02": lambda data: b"\1\2",
}


@pytest.mark.parametrize("advice", IMPOSTORS)
@pytest.mark.parametrize("read", ["compile", "open", "pack", "unpack"])
def test_what_is_not_bitcode_is_named(advice, read):
    with pytest.raises(InvalidInputError, match=advice):
        getattr(bitmill, read)(IMPOSTORS[advice](sample("text").read_bytes()))
