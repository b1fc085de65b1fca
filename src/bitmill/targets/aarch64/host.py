"""Find the features of the processor that bitmill is running on."""

from struct import iter_unpack
from typing import Final

_AT_HWCAP: Final = 16
_AT_HWCAP2: Final = 26
# The entry of the auxiliary vector, the bits that it must have, and LLVM's name. SVE is left out, since it is refused.
_CAPABILITIES: Final = [
    (_AT_HWCAP, (3, 4), b"aes"),
    (_AT_HWCAP, (5, 6), b"sha2"),
    (_AT_HWCAP, (7,), b"crc"),
    (_AT_HWCAP, (8,), b"lse"),
    (_AT_HWCAP, (9, 10), b"fullfp16"),
    (_AT_HWCAP, (12,), b"rdm"),
    (_AT_HWCAP, (13,), b"jsconv"),
    (_AT_HWCAP, (14,), b"complxnum"),
    (_AT_HWCAP, (15,), b"rcpc"),
    (_AT_HWCAP, (17, 21), b"sha3"),
    (_AT_HWCAP, (18, 19), b"sm4"),
    (_AT_HWCAP, (20,), b"dotprod"),
    (_AT_HWCAP, (23,), b"fp16fml"),
    (_AT_HWCAP, (25,), b"lse2"),
    (_AT_HWCAP, (26,), b"rcpc-immo"),
    (_AT_HWCAP2, (8,), b"fptoint"),
    (_AT_HWCAP2, (13,), b"i8mm"),
    (_AT_HWCAP2, (14,), b"bf16"),
    (_AT_HWCAP2, (34,), b"cssc"),
]


def host_features() -> list[bytes]:
    """Return LLVM's names for what the kernel reports."""
    with open("/proc/self/auxv", "rb") as vector:
        return features_reported(vector.read())


def features_reported(auxiliary_vector: bytes) -> list[bytes]:
    """Translate the kernel's hardware capabilities."""
    entries: dict[int, int] = dict(iter_unpack("<QQ", auxiliary_vector))
    return [name for key, bits, name in _CAPABILITIES if all(entries.get(key, 0) >> bit & 1 for bit in bits)]
