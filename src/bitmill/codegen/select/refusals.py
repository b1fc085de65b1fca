"""Refuse the function attributes that ask for code which bitmill cannot make, so that none is dropped."""

from typing import Final

from bitmill.errors import UnsupportedError, printable
from bitmill.ir import attributes as attribute
from bitmill.ir.attributes import Attributes

# With the values that ask for nothing.
_DEMANDS: Final[dict[bytes, tuple[bytes, ...]]] = {
    b"fentry-call": (b"false",),
    b"instrument-function-entry": (),
    b"instrument-function-entry-inlined": (),
    b"instrument-function-exit": (),
    b"instrument-function-exit-inlined": (),
    b"interrupt": (),
    b"function-instrument": (b"xray-never",),
    b"xray-instruction-threshold": (),
    b"no_caller_saved_registers": (),
    b"patchable-function": (),
    b"patchable-function-entry": (b"0",),
    b"patchable-function-prefix": (b"0",),
    b"probe-stack": (b"inline-asm", b"__rust_probestack", b"__zig_probe_stack"),
    b"split-stack": (),
    b"use-soft-float": (b"false",),
    b"zero-call-used-regs": (b"skip",),
}


def check_attributes(attributes: Attributes) -> None:
    """Raise for the first attribute that cannot be honoured."""
    if attributes.flags & attribute.FOREIGN_HARDENING:
        raise UnsupportedError("safe stacks, shadow call stacks, load hardening or return thunks")
    for name, value in attributes.strings.items():
        if name in _DEMANDS and value not in _DEMANDS[name]:
            raise UnsupportedError(f'the attribute "{printable(name)}"')
