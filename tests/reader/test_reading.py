"""The reader finds in bitcode what LLVM put there."""

import re

import pytest

import bitmill
from bitmill.container import codes
from bitmill.ir import opcodes as op
from bitmill.ir.function import Function
from bitmill.ir.text import branch_weights
from bitmill.reader.blocking import read_module
from bitmill.reader.parser import BODY, END, HEADER, NAMED, NEED_BYTES, ModuleParser
from tests.support.modules import SAMPLES, assemble, disassemble, edited, ir_text, sample

OPCODE = re.compile(r"^  (?:%\S+ = )?(?:(?:must|no)?tail )?([a-z_]+)", re.MULTILINE)


def initializer(text, layout=""):
    module, _ = read_module(assemble(f'target datalayout = "{layout}"\n{text}'))
    return module.globals[0].initializer


@pytest.mark.parametrize("name", SAMPLES)
def test_instructions_are_those_that_llvm_lists(name):
    data = sample(name).read_bytes()
    found = [
        instruction.opcode
        for function in bitmill.open(data).functions.values()
        for block in function.blocks
        for instruction in block
        if "@llvm.dbg." not in str(instruction)  # LLVM turns those into records
    ]
    assert found == OPCODE.findall(disassemble(data))


@pytest.mark.parametrize(
    ("constant", "expected"),
    [
        ("i1 true", 1),
        ("i8 200", -56),
        ("i33 -1", -1),
        ("i64 -9223372036854775808", -(2**63)),
        ("ptr null", 0),
    ],
)
def test_narrow_integers_are_sign_extended(constant, expected):
    value = initializer(f"@g = global {constant}")
    assert (value.op, value.imm) == (op.INTEGER, expected)


@pytest.mark.parametrize(
    ("constant", "expected"),
    [
        ("i128 9223372036854775808", 2**63),
        ("i128 18446744073709551615", 2**64 - 1),
        ("i128 -2", 2**128 - 2),
        ("i65 -1", 2**65 - 1),
        ("i128 0", 0),
        ("double -0.0", 2**63),
        ("half 0xH7E01", 0x7E01),
        ("x86_fp80 0xKC000A000000000000001", 0xC000A000000000000001),
        ("fp128 0xL00000000000000017FFF800000000000", 0x7FFF800000000000 << 64 | 1),
        ("[2 x i16] [i16 1, i16 -1]", 0xFFFF0001),
        ("<3 x i32> splat (i32 7)", 7 << 64 | 7 << 32 | 7),
    ],
)
def test_other_numbers_are_their_bytes_in_memory(constant, expected):
    value = initializer(f"@g = global {constant}")
    assert (value.op, value.data) == (op.BITS, expected.to_bytes(value.type.size, "little"))


def test_a_wide_integer_in_one_word_is_unsigned_as_zig_means_it():
    wide, minus_one = assemble("@g = global i128 5"), [3]
    data = edited(
        wide,
        codes.CONSTANTS_BLOCK,
        codes.CONSTANT_WIDE_INTEGER,
        lambda old: minus_one,
        codes.CONSTANT_INTEGER,
    )
    assert bitmill.open(data).globals["g"].initializer.value == 2**64 - 1


def test_offsets_and_casts_fold_into_an_address():
    address = "getelementptr ({i8, [4 x i32]}, ptr @h, i64 -1, i32 1, i64 2)"
    value = initializer(f"@g = global i64 add (i64 ptrtoint (ptr {address} to i64), i64 3)\n@h = global i8 0")
    assert (value.op, value.aux, value.imm) == (op.SYMBOL, 1, -20 + 4 + 8 + 3)


@pytest.mark.parametrize(("layout", "offset"), [("e-i64:64", 8), ("e-i64:64-i128:128", 16)])
def test_the_data_layout_places_an_i128(layout, offset):
    assert initializer("@g = global {i8, i128} zeroinitializer", layout).type.offsets[1] == offset


def test_weights_are_unsigned_and_may_be_marked_as_expected():
    _, functions = read_module(sample("text").read_bytes())
    graph = functions[0].graph
    assert [branch_weights(block) for block in graph.blocks[: graph.block_count]] == [
        [1, 2**32 - 1],
        [],
        [],
        [],
        [],
    ]
    assert [block.number for block in graph.order] == [0, 4, 3, 1, 2]


def test_module_flags_are_read():
    flags = '!llvm.module.flags = !{!0, !1}\n!0 = !{i32 1, !"a", i32 7}\n!1 = !{i32 1, !"b", !"text"}'
    assert read_module(assemble(flags))[0].flags == {b"a": 7, b"b": 1}


@pytest.mark.parametrize("form", [{}, {"bitcode": True}, None], ids=["packed", "streamable", "stock"])
def test_single_bytes_give_the_same_functions_and_names_come_as_early_as_they_can(form):
    stock = sample("c-22").read_bytes()
    data = stock if form is None else bitmill.pack(stock, **form)
    parser, events, bodies = ModuleParser(tolerant=True), [], []
    while (event := parser.step()) != END:
        if event != NEED_BYTES:
            events.append(event)
            bodies += [parser.body] * (event == BODY)
        elif parser.buffer.size < len(data):
            assert parser.needed > parser.buffer.size
            parser.buffer.append(data[parser.buffer.size : parser.buffer.size + 1])
        else:
            parser.buffer.close()
    all_bodies = [BODY] * parser.body_count
    assert events == ([HEADER, *all_bodies, NAMED] if form is None else [HEADER, NAMED, *all_bodies])
    texts = [
        bitmill.ir.text.function_text(parser.decode(body, Function()), parser.module)
        for body in reversed(bodies)
    ]
    assert texts[::-1] == ir_text(stock)
