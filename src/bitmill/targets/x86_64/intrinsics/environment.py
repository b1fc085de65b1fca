"""The target-independent intrinsics that read and write x86-64's special registers."""

from typing import Final

from mypy_extensions import i64

from bitmill.errors import printable, unsupported
from bitmill.ir import opcodes as op
from bitmill.ir.types import I16, I32, PTR, VOID, Type
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor
from bitmill.legalise.intrinsics import named_registers
from bitmill.support.tables import NONE
from bitmill.targets.x86_64 import opcodes as x86
from bitmill.targets.x86_64.intrinsics import instructions, placed

# Both control words have the modes in the order nearest, down, up, zero. FLT_ROUNDS has zero, nearest, up, down.
_X87_MODE_SHIFT: Final = 10
_SSE_MODE_SHIFT: Final = 13
_MODE: Final = 3
_FLT_ROUNDS_BY_MODE: Final = 0b00_10_11_01
_MODE_BY_FLT_ROUNDS: Final = 0b01_10_00_11


def build(edit: Editor, name: bytes, call: Value) -> i64:
    """Build an intrinsic, or return NONE."""
    if (name == b"get.rounding" or name == b"flt.rounds") and call.type is I32:
        control = edit.resize(edit.load(I16, _stored(edit, x86.FNSTCW)), I32)
        return _look_up(edit, _FLT_ROUNDS_BY_MODE, edit.immediate(op.LSHR, control, _X87_MODE_SHIFT))
    if name == b"set.rounding" and call.type is VOID and edit.type(call.args[0]) is I32:
        mode = _look_up(edit, _MODE_BY_FLT_ROUNDS, call.args[0])
        _set_mode(edit, x86.FNSTCW, x86.FLDCW, I16, mode, _X87_MODE_SHIFT)
        _set_mode(edit, instructions.STMXCSR, instructions.LDMXCSR, I32, mode, _SSE_MODE_SHIFT)
        return call.id
    register = named_registers.named_by(edit, name, call)
    if register == b"rsp" or register == b"esp":
        return named_registers.stack_pointer(edit, call)
    if (register == b"rbp" or register == b"ebp") and call.type is not VOID:
        return edit.resize(edit.keep(edit.new(op.FRAME_ADDRESS, PTR)), call.type)
    if register:
        raise unsupported(f"this use of a register variable in {printable(register)}")
    return NONE


def _look_up(edit: Editor, table: i64, mode: i64) -> i64:
    """Return one of four fields of two bits, by the low bits of a number."""
    position = edit.immediate(op.SHL, edit.immediate(op.AND, mode, _MODE), 1)
    return edit.immediate(op.AND, edit.binary(op.LSHR, edit.constant(I32, table), position), _MODE)


def _stored(edit: Editor, opcode: i64) -> i64:
    """Store a control word, and return where."""
    place = edit.scratch(I32.size)
    placed.place(edit, opcode, 0, [place], [], [placed.MEMORY])
    return place


def _set_mode(edit: Editor, store: i64, load: i64, type: Type, mode: i64, shift: i64) -> None:
    place = _stored(edit, store)
    rest = edit.immediate(op.AND, edit.load(type, place), ~(_MODE << shift))
    edit.store(edit.binary(op.OR, rest, edit.resize(edit.immediate(op.SHL, mode, shift), type)), place)
    placed.place(edit, load, 0, [place], [], [placed.MEMORY])
