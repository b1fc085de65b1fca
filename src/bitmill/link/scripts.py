"""Read the GNU ld script that may stand in the place of a shared library, as `libm.so` and `libncurses.so` do.

    /* GNU ld script */
    OUTPUT_FORMAT(elf64-x86-64)
    GROUP ( libm.so.6 AS_NEEDED ( libmvec.so.1 ) -ltinfo )

`GROUP` differs from `INPUT` only for archives. A script that is not understood raises `ValueError`.
"""

import os
from typing import Final, final

from bitmill.errors import printable

MAX_SCRIPT_BYTES: Final = 1 << 16
# A comment (which may be left open), a quoted name, a mark, or a word. A comma or a semicolon only separates.
_TOKEN: Final = rb'(?s)/\*.*?(?:\*/|\Z)|#[^\n]*|("[^"]*"|[(){}]|(?:(?!/\*)[^\s(){},;"])+)'
_HARMLESS_COMMANDS: Final = (b"EXTERN", b"OUTPUT_ARCH", b"TARGET")


def is_script(text: bytes) -> bool:
    """Whether a file starts with a command."""
    tokens = [] if b"\0" in text else _tokens(text)
    return len(tokens) > 1 and tokens[0].isupper() and tokens[1] in (b"(", b"{")


@final
class Script:
    """What one script asks for."""

    def __init__(self, text: bytes) -> None:
        if len(text) > MAX_SCRIPT_BYTES:
            raise ValueError(f"a linker script of over {MAX_SCRIPT_BYTES:,} bytes is not supported")
        self.inputs: list[tuple[str, bool]] = []  # each file or `-l` option, and whether it is only as needed
        self.folders: list[str] = []
        self._formats: list[str] = []
        tokens = _tokens(text)
        enclosing: list[bytes] = []  # the commands whose brackets are open
        for index, token in enumerate(tokens):
            following = tokens[index + 1] if index + 1 < len(tokens) else b""
            if token == b")" and enclosing:
                enclosing.pop()
            elif following == b"(" or not enclosing:
                _check_command(token, following, enclosing)
                enclosing.append(token)
            elif token != b"(":
                self._take_argument(enclosing[-1], os.fsdecode(token.strip(b'"')))
        if enclosing:
            raise ValueError("its linker script ends within brackets")

    def suits(self, machine: str) -> bool:
        """Whether it is for this machine, or for any."""
        return not self._formats or any(machine in name.replace("-", "_") for name in self._formats)

    def _take_argument(self, command: bytes, argument: str) -> None:
        path = argument.removeprefix("=").removeprefix("$SYSROOT")  # both stand for the root
        if command == b"OUTPUT_FORMAT":
            self._formats.append(argument)
        elif command == b"SEARCH_DIR":
            self.folders.append(path)
        elif command not in _HARMLESS_COMMANDS:
            self.inputs.append((path, command == b"AS_NEEDED"))


def _tokens(text: bytes) -> list[bytes]:
    import re  # slow to import, and most libraries are not scripts

    return [token for token in re.findall(_TOKEN, text) if token]


def _check_command(token: bytes, following: bytes, enclosing: list[bytes]) -> None:
    if enclosing:
        is_known = token == b"AS_NEEDED"
    else:
        is_known = (
            token in (b"GROUP", b"INPUT", b"OUTPUT_FORMAT", b"SEARCH_DIR") or token in _HARMLESS_COMMANDS
        )
    if not is_known or following != b"(":
        raise ValueError(f"{printable(token[:40])} in a linker script is not supported")
