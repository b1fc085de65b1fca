"""The target-independent intrinsics that read and write AArch64's special registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import I32, I64, PTR, VOID
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics import named_registers
from bitmill.support.tables import NONE
from bitmill.targets.aarch64 import neon
from bitmill.targets.aarch64.registers import FP, LR, SCRATCH

_WRITE: Final = 0xD5000000  # msr
_READ: Final = _WRITE | 1 << 21  # mrs
# The width and place of op0, op1, CRn, CRm and op2.
_FIELDS: Final = [(2, 19), (3, 16), (4, 12), (4, 8), (3, 5)]
_FIRST_REGISTER_SPACE: Final = 2  # an op0 below this is an instruction

# Those that a program under Linux may read.
_SYSTEM_REGISTERS: Final = {
    b"cntfrq_el0": b"3:3:14:0:0",
    b"cntpct_el0": b"3:3:14:0:1",
    b"cntvct_el0": b"3:3:14:0:2",
    b"cntvctss_el0": b"3:3:14:0:6",
    b"ctr_el0": b"3:3:0:0:1",
    b"dczid_el0": b"3:3:0:0:7",
    b"fpcr": b"3:3:4:4:0",
    b"fpsr": b"3:3:4:4:1",
    b"id_aa64dfr0_el1": b"3:0:0:5:0",
    b"id_aa64isar0_el1": b"3:0:0:6:0",
    b"id_aa64isar1_el1": b"3:0:0:6:1",
    b"id_aa64isar2_el1": b"3:0:0:6:2",
    b"id_aa64mmfr0_el1": b"3:0:0:7:0",
    b"id_aa64mmfr1_el1": b"3:0:0:7:1",
    b"id_aa64mmfr2_el1": b"3:0:0:7:2",
    b"id_aa64pfr0_el1": b"3:0:0:4:0",
    b"id_aa64pfr1_el1": b"3:0:0:4:1",
    b"midr_el1": b"3:0:0:0:0",
    b"mpidr_el1": b"3:0:0:0:5",
    b"pmccntr_el0": b"3:3:9:13:0",
    b"revidr_el1": b"3:0:0:0:6",
    b"tpidr_el0": b"3:3:13:0:2",
    b"tpidrro_el0": b"3:3:13:0:3",
}
_FLAGS: Final = b"3:3:4:2:0"  # nzcv, which the code round a write may be using
_READS: Final = {
    b"thread.pointer": b"tpidr_el0",
    b"readcyclecounter": b"cntvct_el0",
    b"readsteadycounter": b"cntvct_el0",
}
_ROUNDING_SHIFT: Final = 22  # in FPCR, of a mode that is one less than FLT_ROUNDS, modulo 4
_ROUNDING_MODES: Final = 3


def build(edit: Editor, name: bytes, call: Value) -> i64:
    """Build an intrinsic, or return NONE."""
    if name in _READS and (call.type is I64 or call.type is PTR):
        return edit.native_effect(_READ | _system_register(_READS[name]), call.type)
    if (name == b"get.rounding" or name == b"flt.rounds") and call.type is I32:
        mode = edit.immediate(op.LSHR, edit.resize(_read(edit, b"fpcr"), I32), _ROUNDING_SHIFT)
        return edit.immediate(op.AND, edit.immediate(op.ADD, mode, 1), _ROUNDING_MODES)
    if name == b"set.rounding" and call.type is VOID and edit.type(call.args[0]) is I32:
        mode = edit.resize(
            edit.immediate(op.AND, edit.immediate(op.SUB, call.args[0], 1), _ROUNDING_MODES), I64
        )
        rest = edit.immediate(op.AND, _read(edit, b"fpcr"), ~(_ROUNDING_MODES << _ROUNDING_SHIFT))
        _write(edit, b"fpcr", edit.binary(op.OR, rest, edit.immediate(op.SHL, mode, _ROUNDING_SHIFT)))
        return call.id
    register = named_registers.named_by(edit, name, call)
    return _named(edit, register, call) if register else i64(NONE)


def _named(edit: Editor, register: bytes, call: Value) -> i64:
    if register == b"sp":
        return named_registers.stack_pointer(edit, call)
    number = _general_register(register)
    if call.type is not VOID:
        word = (
            _read(edit, register)
            if number == NONE
            else edit.native_access(number, neon.NAMED, NONE, [], [I64])[0]
        )
        return edit.resize(word, call.type)
    word = edit.resize(call.args[1], I64)
    if number == NONE:
        _write(edit, register, word)
    else:
        edit.native_access(number, neon.NAMED, NONE, [word], [])
    return call.id


def _general_register(name: bytes) -> i64:
    if name == b"fp":
        return FP
    digits = name[1:]
    is_general = name[:1] in b"xw" and digits.isdigit() and len(digits) <= 2
    return int(digits) if is_general and int(digits) < LR and int(digits) != SCRATCH else i64(NONE)


def _read(edit: Editor, name: bytes) -> i64:
    return edit.native_effect(_READ | _system_register(name), I64)


def _write(edit: Editor, name: bytes, word: i64) -> None:
    edit.native_access(_WRITE | _system_register(name), 0, NONE, [word], [])


def _system_register(name: bytes) -> i64:
    """Return the fields for a name, for `3:3:14:0:2`, or for `s3_3_c14_c0_2`."""
    text = _SYSTEM_REGISTERS.get(name, name).removeprefix(b"s").replace(b"_c", b":").replace(b"_", b":")
    numbers = [int(part) if part.isdigit() and len(part) <= 2 else -1 for part in text.split(b":")]
    fields: i64 = 0
    is_known = len(numbers) == len(_FIELDS) and numbers[0] >= _FIRST_REGISTER_SPACE and text != _FLAGS
    for number, (bits, position) in zip(numbers, _FIELDS):
        is_known = is_known and 0 <= number < 1 << bits
        fields |= number << position
    if not is_known:
        raise unsupported(
            f"the register '{printable(name)}'", "name a system register by its numbers, as in 3:3:14:0:2"
        )
    return fields
