"""Read what a function asks for beyond its code: branch protection, and registers to leave alone."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.ir.attributes import Attributes
from bitmill.ir.module import Module
from bitmill.mir.registers import RegisterFile
from bitmill.support.bits import mask_of
from bitmill.targets.aarch64.registers import FP, REGISTERS, X9

# Which functions sign their return address.
NEVER: Final = 0
WHEN_SAVED: Final = 1
ALWAYS: Final = 2

_RESERVE: Final = b"+reserve-x"


def registers_for(changes: list[bytes]) -> RegisterFile:
    """Return the registers that a function may use, given changes of features that have been accepted."""
    reserved = [number for number in range(X9, FP) if b"%s%d" % (_RESERVE, number) in changes]
    return REGISTERS.without(mask_of(reserved))


@final
@mypyc_attr(acyclic=True)
class Protection:
    """The branch protection of the functions with one set of attributes."""

    def __init__(self, module: Module, attributes: Attributes) -> None:
        # Indirect branches must land on `bti`. The module's flag goes into the object, so it binds all.
        name = b"branch-target-enforcement"
        self.marks_targets: Final = (
            module.flags.get(name, 0) != 0 or attributes.strings.get(name, b"false") != b"false"
        )
        self.signing: Final = _signing_of(module, attributes)


def _signing_of(module: Module, attributes: Attributes) -> i64:
    """Return NEVER, WHEN_SAVED or ALWAYS. Before LLVM 19, a function that does not say follows its module."""
    scope = attributes.strings.get(b"sign-return-address")
    if scope is None and module.flags.get(b"sign-return-address", 0):
        scope = b"all" if module.flags.get(b"sign-return-address-all", 0) else b"non-leaf"
    if scope is None or scope == b"none":
        return NEVER
    return ALWAYS if scope == b"all" else WHEN_SAVED
