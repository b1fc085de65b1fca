"""Finish a function whose code has its final place: turn marks into tables, and labels into offsets."""

from librt.strings import BytesWriter
from librt.vecs import append
from mypy_extensions import i64

from bitmill.codegen.emit import compiled
from bitmill.codegen.emit.compiled import (
    ADDEND_FIELD,
    KIND_FIELD,
    MARK_FIELDS,
    TARGET_FIELD,
    CompiledFunction,
    Fragment,
)
from bitmill.codegen.emit.exception_table import add_call_sites
from bitmill.codegen.emit.unwind import write_advance, write_rule
from bitmill.support.tables import NO_IDS


def write_unwind_rules(function: CompiledFunction, instruction_alignment: i64) -> None:
    """Give a function its UNWIND fragment."""
    marks, out = function.code.marks, BytesWriter()
    reached: i64 = 0
    for first in range(0, len(marks), MARK_FIELDS):
        if marks[first + KIND_FIELD] == compiled.RULE:
            if marks[first] != reached:
                write_advance(out, (marks[first] - reached) // instruction_alignment)
                reached = marks[first]
            write_rule(out, marks[first + TARGET_FIELD], marks[first + ADDEND_FIELD])
    if len(out):
        function.fragments.append(Fragment(compiled.UNWIND, out.getvalue()))


def label_offsets(code: Fragment) -> dict[int, int]:
    """Return where each label is."""
    marks = code.marks
    return {
        marks[first + TARGET_FIELD]: marks[first]
        for first in range(0, len(marks), MARK_FIELDS)
        if marks[first + KIND_FIELD] == compiled.LABEL
    }


def resolve_labels(function: CompiledFunction) -> None:
    """Complete all references to the function's own blocks. One that no jump can reach may have any address."""
    offsets = label_offsets(function.code)
    call_sites = NO_IDS
    for fragment in function.fragments:
        marks = fragment.marks if fragment.kind < compiled.DEBUG_TABLE else NO_IDS
        for first in range(0, len(marks), MARK_FIELDS):
            kind, target = marks[first + KIND_FIELD], marks[first + TARGET_FIELD]
            if kind == compiled.CALL_SITE:  # a personality looks up the byte before the return address
                call_sites = append(append(call_sites, marks[first] - 1), marks[first])
                call_sites = append(append(call_sites, offsets[target]), marks[first + ADDEND_FIELD])
            elif compiled.is_relocation(kind) and target <= compiled.FIRST_LABEL:
                marks[first + TARGET_FIELD] = compiled.OWN_CODE
                marks[first + ADDEND_FIELD] += offsets.get(target, 0)
    table = function.find(compiled.EXCEPTION_TABLE)
    if table is not None:
        add_call_sites(table, call_sites, len(function.code.data))
