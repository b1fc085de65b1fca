"""Pick the target that a module's triple names. Only that one is imported."""

from typing import Final

from mypy_extensions import i64

from bitmill import requests
from bitmill.codegen.compiled import OBJECT
from bitmill.codegen.target import Target
from bitmill.errors import printable, unsupported
from bitmill.ir.module import Module
from bitmill.ir.triple import Triple

_FIRST_ANDROID_WITH_ELF_TLS: Final = 29


def choose_target(module: Module, output: i64) -> Target:
    """Return the module's target, or refuse the module."""
    triple = Triple(module.triple)
    if triple.is_linux and triple.architecture == b"x86_64":
        from bitmill.targets.x86_64.target import X86Target

        _check_environment(module, triple, output)
        return X86Target(module, output, triple)
    if triple.is_linux and triple.architecture == b"aarch64":
        from bitmill.targets.aarch64.target import AArch64Target

        _check_environment(module, triple, output)
        return AArch64Target(module, output, triple)
    raise unsupported(f"the target '{printable(module.triple)}'", "only x86_64-linux and aarch64-linux are")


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
