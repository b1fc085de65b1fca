"""Read a command line that is plainly right. Importing argparse would take as long as all the rest of start-up.

Anything else, such as a mistake or a request for help, goes to argparse in `usage.py`, which has the last word.
"""

from bitmill.cli.arguments import SOURCES, Arguments, Parameter
from bitmill.stream.source import STANDARD_STREAM


def parse_plain(parameters: list[Parameter], words: list[str]) -> Arguments | None:
    """Return what argparse would, or None. Only required positional arguments are taken."""
    arguments = Arguments()
    options = {parameter.flag: parameter for parameter in parameters if parameter.flag}
    missing = [parameter for parameter in parameters if parameter.required]
    several = SOURCES if SOURCES in parameters else None
    remaining = words[::-1]
    while remaining:
        flag, value = _split(remaining.pop())
        parameter = options.get(flag) if flag else next((each for each in missing if not each.flag), several)
        if parameter is None:
            return None
        if parameter in missing:
            missing.remove(parameter)
        if value is None and isinstance(getattr(arguments, parameter.name), bool):
            setattr(arguments, parameter.name, True)
            continue
        if value is None and remaining:
            value = remaining.pop()
        if value is None or not _store(arguments, parameter, value):
            return None
    return None if missing else arguments


def _split(word: str) -> tuple[str, str | None]:
    """Return a word's flag, if it has one, and the value that it holds."""
    if not _is_option(word):
        return "", word
    if word.startswith("--"):
        flag, equals, value = word.partition("=")
        return flag, value if equals else None
    return (word, None) if len(word) == 2 or "=" in word else (word[:2], word[2:])


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != STANDARD_STREAM


def _store(arguments: Arguments, parameter: Parameter, word: str) -> bool:
    present = getattr(arguments, parameter.name)
    if _is_option(word) or isinstance(present, bool) or word not in (parameter.choices or [word]):
        return False
    try:
        value = parameter.convert(word)
    except ValueError:
        return False
    setattr(arguments, parameter.name, [*present, value] if isinstance(present, list) else value)
    return True
