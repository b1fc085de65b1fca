"""Say what an input is, when it is in none of the containers, and what to do with it."""

from typing import Final

from bitmill.errors import InvalidInputError

_NATIVE: Final = (
    "not bitcode: build it with -emit-llvm, or, if it embeds bitcode, extract that with "
    "llvm-objcopy --dump-section"
)
_ARCHIVE: Final = "an archive, where one module is needed: extract its members with `ar x`"
_SIGNATURES: Final = (
    (b"\x7fELF", f"a native ELF file, {_NATIVE} .llvmbc=OUT.bc (.llvm.lto for a fat LTO object)"),
    (b"\xcf\xfa\xed\xfe", f"a native Mach-O file, {_NATIVE} __LLVM,__bitcode=OUT.bc"),
    (b"\x64\x86", f"a native COFF file, {_NATIVE} .llvmbc=OUT.bc"),
    (b"\0asm", "a WebAssembly module, not bitcode: build it with -emit-llvm"),
    (b"!<arch>\n", _ARCHIVE),
    (b"!<thin>\n", _ARCHIVE),
    (b"\x1f\x8b", "compressed with gzip: pipe it through `gzip -dc`"),
    (b"\xfd7zXZ\0", "compressed with xz: pipe it through `xz -dc`"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd: pipe it through `zstd -dc`"),
    (b"BZh", "compressed with bzip2: pipe it through `bzip2 -dc`"),
    (b"PK\x03\x04", "a zip archive: extract the bitcode first"),
)
_MARKUP: Final = (b"<!doctype", b"<html", b"<head", b"<body", b"<?xml", b"<h1", b"<title", b"<!--")


def diagnose(start: bytes) -> InvalidInputError:
    """Return the error for an input that begins with these bytes."""
    return InvalidInputError(f"the input is {_describe(start)}")


def _describe(start: bytes) -> str:
    if not start:
        return "empty"
    for signature, description in _SIGNATURES:
        if start.startswith(signature):
            return description
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if text.lower().startswith(_MARKUP):
        return "an HTML or XML page, perhaps a server's error message: check where it came from"
    if text.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer: fetch the file itself with `git lfs pull`"
    return f"not LLVM bitcode, textual IR or a packed module: it starts with the bytes {start[:4].hex(' ')}"
