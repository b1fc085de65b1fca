"""Symbols as their language spells them."""

from bitmill.errors import printable

_MANGLED = (b"_Z", b"_R")  # C++ and Rust's first scheme; Rust's second


def readable(symbol: bytes) -> str:
    """Return a symbol for a person to read, demangled if it is one of C++ or Rust."""
    if not symbol.startswith(_MANGLED):
        return printable(symbol)
    from demangle import demangle

    return printable(demangle(printable(symbol)).encode(errors="backslashreplace"))
