"""Take llc's common options where they agree with what bitmill does."""

from typing import Final

from bitmill.cli.arguments import UsageError

_AGREED: Final = {"O": "0 1 2 3", "filetype": "obj", "relocation-model": "pic", "code-model": "small"}
_SWITCHES: Final = ("function-sections", "data-sections")


def from_llc(given: list[str]) -> list[str]:
    """Return a command line in bitmill's own words. llc takes one dash or two, and a value after `=` or a space."""
    words: list[str] = []
    pending = given[::-1]
    while pending and pending[-1] != "--":
        word = pending.pop()
        name, equals, value = word.lstrip("-").partition("=") if word.startswith("-") else ("", "", "")
        if name.startswith("O") and name[1:].isdecimal():
            name, equals, value = "O", "=", name[1:]
        if (name in _AGREED or name == "mcpu") and not equals and pending:
            value = pending.pop()
        if name in _AGREED:
            if value not in _AGREED[name].split():
                raise UsageError(
                    f"-{name}={value} is not supported: only {', '.join(_AGREED[name].split())} is"
                )
        elif name in _SWITCHES and value in ("", "true", "1", "false", "0"):
            words += [] if value in ("false", "0") else [f"--{name}"]
        else:
            words.append(f"--cpu={value}" if name == "mcpu" else word)
    return words + pending[::-1]
