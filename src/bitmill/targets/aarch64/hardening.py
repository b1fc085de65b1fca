"""Read what a function asks for beyond its code: branch protection, and registers to leave alone."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.registers import RegisterFile, bit
from bitmill.errors import UnsupportedError, printable
from bitmill.ir.attributes import Attributes
from bitmill.ir.module import Module
from bitmill.targets.aarch64.registers import FP, REGISTERS, SCRATCH, X9, X16

# Which functions sign their return address.
NEVER: Final = 0
WHEN_SAVED: Final = 1
ALWAYS: Final = 2

_RESERVE: Final = b"+reserve-x"
_REFUSED_PREFIXES: Final = (
    *(_RESERVE, b"+call-saved-x", b"+harden-sls-blr", b"+harden-sls-retbr", b"+tpidr-el", b"+tpidrro-el"),
    *(b"+tagged-globals", b"+strict-align", b"+fix-cortex-a53-835769"),
)
_REFUSED_FEATURES: Final = (b"-fp-armv8", b"-neon")
_REFUSED_ATTRIBUTES: Final = (
    b"ptrauth-",
    b"branch-protection-pauth-lr",
    b"aarch64_",
    b"aarch64-jump-table-hardening",
)


def registers_for(features: bytes) -> RegisterFile:
    """Return the registers that a function with these target features may use, or refuse a feature."""
    allocatable = REGISTERS.allocatable
    for feature in features.split(b","):
        number = feature.removeprefix(_RESERVE)
        if (
            number.isdigit()
            and len(number) <= 2
            and X9 <= int(number) < FP
            and int(number) not in (X16, SCRATCH)
        ):
            allocatable &= ~bit(int(number))
        elif feature.startswith(_REFUSED_PREFIXES) or feature in _REFUSED_FEATURES:
            raise UnsupportedError(f'the target feature "{printable(feature)}"')
    return RegisterFile(allocatable, REGISTERS.callee_saved, REGISTERS.half_saved)


def check_attributes(attributes: Attributes) -> None:
    """Refuse pointer authentication beyond return addresses, and the modes of the matrix extension."""
    for name, value in attributes.strings.items():
        if name.startswith(_REFUSED_ATTRIBUTES) and value != b"false":
            raise UnsupportedError(f'the attribute "{printable(name)}"')


def marks_branch_targets(module: Module, attributes: Attributes) -> bool:
    """Whether indirect branches must land on `bti`. The module's flag goes into the object, so it binds all."""
    name = b"branch-target-enforcement"
    return module.flags.get(name, 0) != 0 or attributes.strings.get(name, b"false") != b"false"


def signing_of(module: Module, attributes: Attributes) -> i64:
    """Return NEVER, WHEN_SAVED or ALWAYS. Before LLVM 19, a function that does not say follows its module."""
    scope, key = (
        attributes.strings.get(b"sign-return-address"),
        attributes.strings.get(b"sign-return-address-key"),
    )
    if scope is None and module.flags.get(b"sign-return-address", 0):
        scope = b"all" if module.flags.get(b"sign-return-address-all", 0) else b"non-leaf"
    if scope is None or scope == b"none":
        return NEVER
    if key == b"b_key" or (key is None and module.flags.get(b"sign-return-address-with-bkey", 0)):
        raise UnsupportedError("return addresses signed with the B key")
    return ALWAYS if scope == b"all" else WHEN_SAVED
