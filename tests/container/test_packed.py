"""Packing loses nothing, stripping loses nothing that matters, and damage never goes unnoticed."""

import hashlib
import lzma
import random
import re
import struct

import pytest

import bitmill
from bitmill import InvalidInputError, UnsupportedError, requests
from bitmill.container import codes
from bitmill.container.packed import framing
from bitmill.container.packed.primitives import Output
from bitmill.container.packed.unpacking import read_blocks
from bitmill.ir.function import Function
from bitmill.reader.blocking import read_module
from bitmill.reader.parser import BODY, END, ModuleParser
from tests.support.modules import FOLDER, SAMPLES, assemble, disassemble, edited, ir_text, sample
from tests.support.reference import bitcode
from tests.support.samples import command, complaint, many_functions
from tests.support.targets import X86_64
from tests.support.tools import ROOT, call, llvm

FIXTURES = FOLDER / "version1"


@pytest.fixture(scope="module")
def small():
    return bitcode(X86_64, "int twice(int x) { return 2 * x; }").read_bytes()


def assert_lossless(data):
    packed = bitmill.pack(data)
    assert bitmill.unpack(packed) == data
    return packed


@pytest.mark.parametrize("name", SAMPLES)
def test_a_module_survives_packing_and_compiles_to_the_same_object(name):
    data = sample(name).read_bytes()
    packed = assert_lossless(data)
    assert read_blocks(packed)[-1][0] == framing.EXTRAS
    assert ir_text(packed) == ir_text(data)
    assert bitmill.compile(packed) == bitmill.compile(data)
    assert len(packed) < len(lzma.compress(data, preset=6))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_stripped_module_is_valid_and_compiles_to_the_same_object(name):
    data = sample(name).read_bytes()
    stripped = bitmill.pack(data, strip=True)
    before, after = disassemble(data), disassemble(bitmill.unpack(stripped))
    assert not any(word in after for word in ("!dbg", "!tbaa", "#dbg_", "!DI"))
    assert after.count("!prof") == before.count("!prof")
    assert bitmill.compile(stripped) == bitmill.compile(data, debug=False)
    assert bitmill.pack(stripped, strip=True) == stripped


def test_metadata_arguments_survive_both_forms():
    data = assemble("""
        declare i64 @llvm.read_register.i64(metadata)
        define i64 @f(ptr %p) {
          store i8 0, ptr %p, !other !1
          %x = call i64 @llvm.read_register.i64(metadata !0)
          ret i64 %x
        }
        !0 = !{!"rsp"}
        !1 = !{!"unused"}
    """)
    assert "(!rsp)" in ir_text(data)[0]
    assert ir_text(bitmill.pack(data)) == ir_text(bitmill.pack(data, strip=True)) == ir_text(data)


def test_a_one_function_module_is_smaller_than_its_xz(small):
    assert len(bitmill.pack(small)) < len(lzma.compress(small, preset=9 | lzma.PRESET_EXTREME))


def test_chunks_decode_in_any_order():
    data = many_functions(300).read_bytes()
    packed = assert_lossless(data)
    assert [type for type, _ in read_blocks(packed)].count(framing.CHUNK) > 2
    parser, bodies = ModuleParser(tolerant=True), []
    parser.buffer.append(packed)
    parser.buffer.close()
    while (event := parser.step()) != END:
        bodies += [parser.body] * (event == BODY)
    texts = [
        bitmill.ir.text.function_text(parser.decode(body, Function()), parser.module)
        for body in bodies[::-37]
    ]
    assert texts == ir_text(data)[::-37]


@pytest.mark.parametrize(
    "triple", ["wasm32", "powerpc64-linux-gnu", "x86_64-apple-macosx", "i686-pc-windows-msvc"]
)
def test_any_target_survives(triple):
    data = call("clang-22", f"--target={triple}", "-O1", "-emit-llvm", "-c", FOLDER / "sample.cpp", "-o", "-")
    assert any(function.blocks for function in bitmill.open(assert_lossless(data)).functions.values())


def test_a_wrapper_and_padding_survive(small):
    wrapped = struct.pack("<5I", 0x0B17C0DE, 0, 24, len(small), 7) + b"gap!" + small + b"anything"
    for data in (wrapped, small + b"\0" * 13):
        assert ir_text(assert_lossless(data)) == ir_text(data) == ir_text(small)


def test_several_modules_survive_but_do_not_stream(small):
    joined = call(llvm("llvm-cat"), "-b", sample("c-22"), sample("c++-14"), "-o", "-")
    for data in (joined, small + small):
        for form in (data, assert_lossless(data)):
            with pytest.raises(UnsupportedError, match="several modules"), bitmill.Compiler() as compiler:
                compiler.feed(form)
                compiler.finish()


@pytest.mark.parametrize("code", [codes.BINARY, 99, 2**31])
def test_unknown_records_and_huge_operands_survive(small, code):
    assert_lossless(
        edited(small, codes.FUNCTION_BLOCK, codes.BINARY, lambda old: [-1, 2**40, 0, 2**32 - 1], code)
    )


def test_bits_that_no_record_holds_survive(small):
    data = bytearray(small)
    data[7] |= 0x80  # in the padding of the first block's header
    packed = assert_lossless(bytes(data))
    assert read_blocks(packed)[-1][0] == framing.ORIGINAL
    assert bitmill.compile(packed) == bitmill.compile(small)


@pytest.mark.parametrize("read", [bitmill.unpack, read_module])
def test_every_cut_and_every_damaged_byte_is_detected(small, read):
    packed = bitmill.pack(small, strip=True)
    for position in range(len(packed)):
        flipped = packed[:position] + bytes([packed[position] ^ 1 << position % 8]) + packed[position + 1 :]
        for damaged in (packed[:position], flipped, packed + packed[position:]):
            with pytest.raises(bitmill.Error):
                read(damaged)


@pytest.mark.parametrize("read", [bitmill.unpack, read_module])
def test_blocks_cannot_change_places(read):
    packed = bitmill.pack(many_functions(300))
    contents = [content for _, content in read_blocks(packed)]
    ends = [packed.index(content) + len(content) + 4 for content in contents[:3]]
    swapped = packed[: ends[0]] + packed[ends[1] : ends[2]] + packed[ends[0] : ends[1]] + packed[ends[2] :]
    with pytest.raises(InvalidInputError, match="checksum"):
        read(swapped)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((12, 2**31, 0), "limit"),
        ((12, 0, 2**31), "limit"),
        ((12, 2**29, 0), "more than it can hold"),
        ((60, 0, 0), "size"),
    ],
)
def test_declared_sizes_are_checked_first(fields, message):
    content, writer = Output(), framing.BlockWriter()
    for field in (*fields, 0):
        content.vbr(field, 64)
    writer.add(framing.HEADER, content.data.getvalue())
    with pytest.raises(InvalidInputError, match=message):
        read_module(writer.finish())


def test_a_later_version_says_so(small):
    packed = bitmill.pack(small)
    with pytest.raises(UnsupportedError, match="version 2"):
        bitmill.unpack(packed[:4] + b"\2" + packed[5:])


@pytest.mark.parametrize(
    "line", (FIXTURES / "digests.txt").read_text().splitlines(), ids=lambda line: line[66:]
)
def test_version_1_files_open_for_ever(line):
    digest, name = line.split()
    packed = (FIXTURES / name).read_bytes()
    data = bitmill.unpack(packed)
    assert hashlib.sha256(data).hexdigest() == digest
    assert ir_text(packed) == ir_text(data)
    assert bitmill.compile(packed) == bitmill.compile(data)


def test_what_an_early_core_left_in_the_extras_is_compiled(tmp_path):
    packed = (FIXTURES / "requests-revision-0.mill").read_bytes()
    compiler = bitmill.Compiler(jobs=2)
    for start in range(0, len(packed), 50):
        compiler.feed(packed[start : start + 50])
    (path := tmp_path / "early.o").write_bytes(compiler.finish())
    listing = call(llvm("llvm-objdump"), "-h", "-D", path).decode()
    assert all(text in listing for text in (".deplibs", ".GCC.command.line", "movnti"))
    assert struct.pack("<II", 0xC105CAFE, 0x12345678) in path.read_bytes()
    assert path.read_bytes() == bitmill.compile(FIXTURES / "requests-revision-1.mill")


def test_a_core_of_this_revision_compiles_before_its_extras_arrive():
    compiler = bitmill.Compiler()
    compiler.feed((FIXTURES / f"requests-revision-{framing.CORE_REVISION}.mill").read_bytes()[:-20])
    assert compiler.functions_compiled == 1


def test_the_core_has_what_its_revision_promises():
    """If this fails, older files lack what compiling now acts on: raise CORE_REVISION, and add a row."""
    page = (ROOT / "docs" / "packed-format.md").read_text().partition("| Revision |")[2].partition("\n\n")[0]
    needed = [*requests.NAMED_METADATA.acted_on(), *requests.GLOBAL_METADATA.acted_on()]
    needed += set(requests.INSTRUCTION_METADATA.acted_on()) - {b"prof"}
    assert set(re.findall("`(.*?)`", page)) == {name.decode() for name in needed}
    assert page.splitlines()[-1].startswith(f"| {framing.CORE_REVISION} |")


def test_the_commands_pack_and_unpack(small, tmp_path):
    assert command("pack", "-", "-o", tmp_path / "a.mill", input=small).returncode == 0
    assert command("unpack", tmp_path / "a.mill", "-o", "-").stdout == small
    assert "cut short" in complaint(command("pack", "-", "-o", tmp_path / "a.mill", input=small[:-8]))
    assert bitmill.unpack(tmp_path / "a.mill") == small


@pytest.mark.parametrize("count", [4095, 4096, 4097, 3 * 4096, 300_000])
def test_long_strings_and_arrays_survive_in_pieces(count):
    chance = random.Random(count)

    def numbers(bits, widest):
        """Stretches of bytes alternate with wider numbers."""
        values = [chance.getrandbits(widest if index & 8192 else 8) for index in range(min(count, 20_000))]
        return f"[{len(values)} x i{bits}] [{', '.join(f'i{bits} {value}' for value in values)}]"

    letters = "".join(chance.choices("abc", k=count))
    octets = "".join(f"\\{octet:02X}" for octet in chance.randbytes(count))
    lines = [f'target triple = "{X86_64.triple}"', f'module asm "#{letters}"']
    lines += [f'@a = global [{count + 1} x i8] c"{letters}\\00"', f'@b = global [{count} x i8] c"{octets}"']
    lines += [f"@n{bits} = global {numbers(bits, bits)}" for bits in (16, 32, 64)]
    lines += [
        f"define void @f(ptr %0) {{ store {numbers(16, 16)}, ptr %0  ret void }}" if count < 4097 else ""
    ]
    data = call(llvm("llvm-as"), stdin="\n".join(lines).encode())
    packed, text = bitmill.pack(data), disassemble(data)
    assert bitmill.unpack(packed) == data and read_blocks(packed)[-1][0] == framing.EXTRAS
    assert disassemble(bitmill.unpack(bitmill.pack(data, strip=True))) == text
    assert bitmill.compile(packed) == bitmill.compile(data)


def test_a_long_record_that_no_literal_can_carry_survives():
    short = assemble('@a = global [2 x i8] c"ab"')
    data = edited(short, codes.CONSTANTS_BLOCK, codes.CONSTANT_STRING, lambda _: [*[1] * 9000, 300])
    assert len(data) > 6000 and bitmill.unpack(bitmill.pack(data)) == data
