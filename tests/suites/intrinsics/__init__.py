"""Every intrinsic of clang's headers: compiled, and run against `llc`'s code wherever this machine or qemu can."""

from tests.suites.case import Case
from tests.suites.intrinsics import aarch64, x86_64
from tests.support.targets import Target

BY_TARGET = {"x86_64": x86_64.cases, "aarch64": aarch64.cases}


def cases(target: Target) -> list[Case]:
    return BY_TARGET[target.name](target)
