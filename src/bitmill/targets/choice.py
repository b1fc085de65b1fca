"""Pick the target that a module's triple names. Only that one is imported."""

from typing import Final

from mypy_extensions import i64

from bitmill.codegen.target import Target
from bitmill.errors import UnsupportedError, printable
from bitmill.ir.module import Module

_SMALL_CODE_MODEL: Final = 1  # after tiny; before kernel, medium and large


def choose_target(module: Module, output: i64) -> Target:
    """Return the module's target, or refuse the module."""
    _check_flags(module)
    architecture, *rest = module.triple.split(b"-")
    is_linux = any(word.rstrip(b".0123456789") == b"linux" for word in rest)  # Zig adds a version
    if is_linux and not rest[-1].endswith((b"x32", b"ilp32")):
        if architecture == b"x86_64":
            from bitmill.targets.x86_64.target import X86Target

            return X86Target(module, output)
        if architecture == b"aarch64" or architecture == b"arm64":
            from bitmill.targets.aarch64.target import AArch64Target

            return AArch64Target(module, output)
    raise UnsupportedError(
        f'the target "{printable(module.triple)}" is not supported: only x86_64-linux and aarch64-linux are'
    )


def _check_flags(module: Module) -> None:
    for name in module.flags:
        if name.startswith(b"stack-protector-guard"):
            raise UnsupportedError(f'the module flag "{printable(name)}"')
    if module.flags.get(b"Code Model", _SMALL_CODE_MODEL) > _SMALL_CODE_MODEL:
        raise UnsupportedError("a code model other than small")
