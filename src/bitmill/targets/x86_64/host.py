"""Find the features of the processor that bitmill is running on."""

from typing import Final

from bitmill.targets.x86_64.features import FEATURES

_RENAMED: Final = {
    b"pni": [b"sse3"],
    b"sse4_1": [b"sse4.1"],
    b"sse4_2": [b"sse4.2", b"crc32"],
    b"abm": [b"lzcnt"],
    b"bmi1": [b"bmi"],
    b"rdrand": [b"rdrnd"],
    b"pclmulqdq": [b"pclmul"],
    b"sha_ni": [b"sha"],
}
# A kernel that does not save the wider registers hides the first feature to need them, but not always those that imply it.
_GATES: Final = (b"avx", b"avx2", b"avx512f")


def host_features() -> list[bytes]:
    """Return LLVM's names for what the kernel lists."""
    with open("/proc/cpuinfo", "rb") as listing:
        flags = next((line for line in listing if line.startswith(b"flags")), b"")
    return features_named(flags.partition(b":")[2].split())


def features_named(flags: list[bytes]) -> list[bytes]:
    """Translate the kernel's flags."""
    names = [name for flag in flags for name in _RENAMED.get(flag, [flag.replace(b"_", b"")])]
    hidden = sum([FEATURES.bits[gate] for gate in _GATES if gate not in names])
    return [
        name for name in names if FEATURES.bits.get(name) and not FEATURES.resolve(b"", b"+" + name) & hidden
    ]
