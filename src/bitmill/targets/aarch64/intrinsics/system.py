"""The forms that touch the processor's state, and that are never moved or dropped.

effect           reads or writes one general register, if any
hint             the same, but for the hints that change registers
prefetch         its last argument says whether it is for data
random           also gives whether it failed
exclusive        sized by the type that its pointer points to
exclusive-pair   of two words
"""

from typing import Final

from mypy_extensions import i64

from bitmill.ir.types import I1, I32, I64, VOID
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.numbers import log2
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64 import opcodes as a64
from bitmill.targets.aarch64.intrinsics.forms import constant_below, with_constants
from bitmill.targets.aarch64.intrinsics.signatures import Row

FORMS: Final = ("effect", "hint", "prefetch", "random", "exclusive", "exclusive-pair")

# Pointer authentication, and `chkfeat`.
_HINTS_WITH_RESULTS: Final = [*range(7, 16), *range(24, 32), 39, 40]
_PREFETCH_CODE: Final = 1 << 3
_POINTEE_BYTES: Final = {b"p0i8": 1, b"p0i16": 2, b"p0i32": 4, b"p0i64": 8}  # in the names of LLVM 14


def build(edit: Editor, row: Row, call: Value) -> i64:
    """Build a call, or return NONE if a constant is out of range."""
    form, word = row.form, with_constants(edit, row, row.word, call)
    if word == NONE or (form == "hint" and edit.value(call.args[0]).imm in _HINTS_WITH_RESULTS):
        return NONE
    if form == "prefetch":
        is_data = constant_below(edit, call.args[len(call.args) - 1], 2)
        word |= 0 if is_data else _PREFETCH_CODE
        return i64(NONE) if is_data == NONE else edit.native_effect(word, VOID, call.args[0])
    if form == "random":
        return edit.bundle(call.type, edit.native_access(word, neon.RANDOM, NONE, [], [I64, I1]))
    if form == "exclusive" or form == "exclusive-pair":
        return _exclusive(edit, form, word, call, len(row.results))
    if row.arguments and not row.arguments[0].is_constant:
        edit.native_access(word, 0, NONE, [call.args[0]], [])
        return call.id
    return edit.native_effect(word, call.type)


def _exclusive(edit: Editor, form: str, word: i64, call: Value, count: i64) -> i64:
    last = len(call.args) - 1
    if form == "exclusive":
        name = edit.module.globals[edit.value(call.a).aux].name
        size = call.attributes.param(last).type.size or _POINTEE_BYTES.get(name.rpartition(b".")[2], 0)
        if size not in _POINTEE_BYTES.values():
            return NONE
        word |= log2(size) << a64.SIZE_SHIFT
    stored = [call.args[position] for position in range(last)]
    results = [I32] if stored else [I64] * count
    return edit.bundle(call.type, edit.native_access(word, 0, call.args[last], stored, results))
