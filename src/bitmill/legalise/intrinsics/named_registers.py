"""`llvm.read_register` and `llvm.write_register`, which global register variables lead to."""

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir.types import I32, I64, PTR, VOID
from bitmill.ir.values import Value
from bitmill.legalise.editor import Editor


def named_by(edit: Editor, name: bytes, call: Value) -> bytes:
    """Return the register that an intrinsic reads or writes, in lower case, or nothing if it is another intrinsic."""
    if name == b"write_register" and call.type is VOID and len(call.args) == 2:
        type = edit.type(call.args[1])
    elif (name == b"read_register" or name == b"read_volatile_register") and len(call.args) == 1:
        type = call.type
    else:
        return b""
    text = edit.value(call.args[0])
    return text.constant.data.lower() if text.op == op.METADATA and type in (I32, I64, PTR) else b""


def stack_pointer(edit: Editor, call: Value) -> i64:
    """Build such a call that names the stack pointer."""
    if call.type is VOID:
        return edit.keep(edit.new(op.STACK_RESTORE, VOID, edit.resize(call.args[1], I64)))
    return edit.resize(edit.keep(edit.new(op.STACK_SAVE, PTR)), call.type)
