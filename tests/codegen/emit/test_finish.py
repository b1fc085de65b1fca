"""Marks become unwind rules, call sites and offsets once a function's code has its final place."""

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.buffer import CodeBuffer
from bitmill.codegen.emit.compiled import (
    CompiledFunction,
    Fragment,
    address_label,
    addressed_block,
    block_label,
)
from bitmill.codegen.emit.exception_table import Handlers
from bitmill.codegen.emit.finish import resolve_labels, write_unwind_rules
from bitmill.codegen.emit.unwind import Unwinder
from bitmill.support.tables import NONE, table_of


def fragment(kind, size, *marks):
    return Fragment(kind, bytes(size), 1, table_of([field for mark in marks for field in mark]))


def test_a_label_tells_whose_address_it_is():
    assert [addressed_block(address_label(block)) for block in (0, 1, 70000)] == [0, 1, 70000]
    assert {addressed_block(block_label(block)) for block in (0, 1, 70000)} == {NONE}


def test_references_to_blocks_become_offsets_in_the_code():
    labels = (10, compiled.LABEL, block_label(2), 0), (14, compiled.LABEL, address_label(2), 0)
    references = [
        (0, compiled.DISTANCE, target, 100)
        for target in (block_label(2), address_label(2), address_label(9), 5)
    ]
    constants = fragment(compiled.CONSTANTS, 4, *references)
    resolve_labels(CompiledFunction(0, [fragment(compiled.CODE, 20, *labels), constants]))
    fields = list(constants.marks)
    assert fields[compiled.TARGET_FIELD :: compiled.MARK_FIELDS] == [compiled.OWN_CODE] * 3 + [5]
    assert fields[compiled.ADDEND_FIELD :: compiled.MARK_FIELDS] == [110, 114, 100, 100]


def test_call_sites_cover_all_the_code():
    code = fragment(
        compiled.CODE, 30, (9, compiled.CALL_SITE, block_label(1), 0), (20, compiled.LABEL, block_label(1), 0)
    )
    table = Handlers().fragment()
    resolve_labels(CompiledFunction(0, [code, table]))
    sites = [(0, 8, 0, 0), (8, 1, 20, 0), (9, 21, 0, 0)]  # start, size, landing pad and action
    assert table.data == b"\xff\xff\x01\x0c" + b"".join(map(bytes, sites))


def test_only_changes_of_the_frame_are_written():
    code = CodeBuffer()
    unwinder = Unwinder(code, bytes([7, 3]))
    unwinder.reset(0, 8, table_of([0, 16]))
    for size, offset, saved in (4, 16, 0b10), (4, 16, 0b10), (396, 8, 0):
        code.out.write(bytes(size))
        unwinder.set_frame_address(0, offset)
        unwinder.set_saved(saved)
    function = CompiledFunction(0, [Fragment(compiled.CODE, code.out.getvalue(), 4, code.marks.copy())])
    write_unwind_rules(function, 4)
    # advance 1; def_cfa_offset 16; offset r3, 2; advance_loc1 100; def_cfa_offset 8; restore r3
    assert function.texts(compiled.UNWIND) == [bytes.fromhex("41 0e10 8302 0264 0e08 c3")]
