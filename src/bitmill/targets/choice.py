"""Pick the target that a module's triple names. Only that one is imported."""

import os
from typing import TYPE_CHECKING, Final

from mypy_extensions import i64

from bitmill import requests
from bitmill.codegen.binding import OBJECT
from bitmill.codegen.target import Target
from bitmill.elf.format import EM_AARCH64, EM_X86_64
from bitmill.elf.image import Image
from bitmill.elf.machine import Machine
from bitmill.errors import printable, unsupported
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple, triple_of
from bitmill.targets.descriptor import Descriptor

if TYPE_CHECKING:
    from bitmill.link.target import LinkTarget

_ARCHITECTURES: Final = {EM_X86_64: "x86_64", EM_AARCH64: "aarch64"}
_FIRST_ANDROID_WITH_ELF_TLS: Final = 29


def descriptor_named(architecture: str) -> Descriptor | None:
    """Return the descriptor of an architecture, if there is one."""
    if architecture == "x86_64":
        from bitmill.targets.x86_64.descriptor import X86Descriptor

        return X86Descriptor()
    if architecture == "aarch64":
        from bitmill.targets.aarch64.descriptor import AArch64Descriptor

        return AArch64Descriptor()
    return None


def host_descriptor() -> Descriptor:
    """Return the descriptor of this machine, once code has been compiled for it."""
    descriptor = descriptor_named(os.uname().machine)
    assert descriptor is not None
    return descriptor


def machine_numbered(number: i64) -> Machine | None:
    """Return the machine that an ELF file names, if it is one of the targets."""
    descriptor = descriptor_named(_ARCHITECTURES.get(number, ""))
    return None if descriptor is None else descriptor.machine


def choose_descriptor(module: Module) -> Descriptor:
    """Return the descriptor of a module's architecture, or refuse the module."""
    triple = triple_of(module.triple)
    descriptor = descriptor_named(triple.architecture.decode("latin-1")) if triple.is_linux else None
    if descriptor is None:
        raise unsupported(
            f"the target '{printable(module.triple)}'", "only x86_64-linux and aarch64-linux are"
        )
    return descriptor


def choose_target(module: Module, output: i64) -> Target:
    """Return the module's code generator, or refuse the module."""
    descriptor, triple = choose_descriptor(module), triple_of(module.triple)
    _check_environment(module, triple, output)
    return descriptor.make_target(module, output, triple)


def link_target_of(image: Image) -> "LinkTarget":
    """Return what linking needs from an image's architecture."""
    descriptor = descriptor_named(image.machine.name)
    assert descriptor is not None
    return descriptor.make_link_target()


def _check_environment(module: Module, triple: Triple, output: i64) -> None:
    if construct := requests.ENVIRONMENTS.refusal(triple.environment):
        raise unsupported(f"the target '{printable(module.triple)}': {construct}")
    if output != OBJECT and not triple.has_glibc:
        advice = "compile to an object, and link that with the target's own tools"
        raise unsupported(f"linking for '{printable(module.triple)}', whose C library is not glibc,", advice)
    if triple.environment == b"android" and triple.version < _FIRST_ANDROID_WITH_ELF_TLS:
        for symbol in module.globals:
            if symbol.thread_local:
                construct = f"thread-local storage before Android {_FIRST_ANDROID_WITH_ELF_TLS}"
                raise unsupported(f"variable {printable(symbol.name)}: {construct}")
