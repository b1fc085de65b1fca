"""The names of calling conventions, as LLVM's assembly language spells them."""

from typing import Final

_NAMES: Final = (
    b"0 ccc 8 fastcc 9 coldcc 10 ghccc 13 anyregcc 14 preserve_mostcc 15 preserve_allcc 16 swiftcc "
    b"17 cxx_fast_tlscc 18 tailcc 19 cfguard_checkcc 20 swifttailcc 21 preserve_nonecc 64 x86_stdcallcc "
    b"65 x86_fastcallcc 70 x86_thiscallcc 77 intel_ocl_bicc 78 x86_64_sysvcc 79 win64cc 80 x86_vectorcallcc "
    b"83 x86_intrcc 92 x86_regcallcc 97 aarch64_vector_pcs 98 aarch64_sve_vector_pcs "
    b"102 aarch64_sme_preservemost_from_x0 103 aarch64_sme_preservemost_from_x2 107 graalcc "
    b"111 aarch64_sme_preservemost_from_x1"
)


def convention_name(number: int) -> bytes:
    """Return the name of a convention that either target knows, and otherwise `cc` and the number."""
    words = _NAMES.split()
    return dict(zip(words[::2], words[1::2], strict=True)).get(b"%d" % number, b"cc%d" % number)
