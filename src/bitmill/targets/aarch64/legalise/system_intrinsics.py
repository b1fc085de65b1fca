"""The AArch64 intrinsics that are not Advanced SIMD: barriers, hints, system registers and CRC."""

from typing import Final

from mypy_extensions import i64

from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import opcodes as a64

# The word, where its argument goes, and the number that the argument is below.
_WITH_OPTION: Final = {
    b"aarch64.dsb": (0xD503309F, 8, 16),
    b"aarch64.dmb": (0xD50330BF, 8, 16),
    b"aarch64.isb": (0xD50330DF, 8, 16),
    b"aarch64.hint": (0xD503201F, 5, 6),  # from `nop` to `sevl`; later ones change registers
}
_READS: Final = {b"thread.pointer": a64.READ_THREAD_POINTER, b"readcyclecounter": 0xD53BE040}
_CRC32: Final = 0x1AC04000
_CASTAGNOLI: Final = 1 << 12
_CRC_SIZES: Final = {b"b": 0 << 10, b"h": 1 << 10, b"w": 2 << 10, b"x": 3 << 10 | a64.WIDE}


def build(edit: Editor, name: bytes, call: Value) -> i64:
    """Build an intrinsic, or return NONE."""
    if name in _READS:
        return edit.native_effect(_READS[name], call.type)
    if name in _WITH_OPTION:
        word, shift, limit = _WITH_OPTION[name]
        option = edit.value(call.args[0]).imm
        return edit.native_effect(word | option << shift, call.type) if 0 <= option < limit else i64(NONE)
    if name[:-1] in (b"aarch64.crc32", b"aarch64.crc32c") and name[-1:] in _CRC_SIZES:
        word = _CRC32 | _CRC_SIZES[name[-1:]] | (_CASTAGNOLI if name[:-1].endswith(b"c") else 0)
        return edit.native(word, call.type, call.args[0], call.args[1])
    return NONE
