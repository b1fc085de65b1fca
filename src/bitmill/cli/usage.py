"""Help, usage errors and the less usual forms of a command line, by argparse."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from bitmill import __version__
from bitmill.cli.arguments import Arguments, Command, Parameter
from bitmill.errors import printable_path

_HELP_WIDTH = 100


class _Parser(argparse.ArgumentParser):
    """argparse quotes the words that it rejects, and one of them may be a URL with a password."""

    def error(self, message: str) -> NoReturn:
        words = [part for word in sys.argv[1:] for part in (word, word.partition("=")[2])]
        for word in sorted(words, key=len, reverse=True):
            shown = printable_path(word)
            message = message.replace(repr(word), f"'{shown}'").replace(word, shown)
        super().error(message)


def explain_commands(summaries: dict[str, str], words: list[str]) -> NoReturn:
    """Answer a command line that does not begin with a subcommand."""
    parser = _parser("bitmill", "Compile LLVM bitcode to x86-64 or AArch64 while it arrives, without LLVM.")
    parser.epilog = "Exit status: 0 done, 1 bad or unsupported input or failed I/O, 2 bad usage."
    parser.add_argument("--version", action="version", version=f"bitmill {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in summaries.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(words)
    parser.error("the command must come first")


def command_parser(name: str, summary: str, command: Command) -> argparse.ArgumentParser:
    """Return a subcommand's parser, which fills in the `Arguments` that it is given."""
    parser = _parser(f"bitmill {name}", f"{summary[0].upper()}{summary[1:]}.")
    parser.usage, parser.epilog = command.usage, command.epilog
    for parameter in command.parameters:
        parser.add_argument(parameter.flag or parameter.name, help=parameter.help, **_settings(parameter))
    return parser


def parse_fully(parser: argparse.ArgumentParser, words: list[str]) -> Arguments:
    """Read a command line, in which sources may stand between options."""
    arguments, rest = parser.parse_known_args(words, Arguments())
    if rest and (not arguments.sources or any(word.startswith("-") and word != "-" for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.sources += rest
    return arguments


def _settings(parameter: Parameter) -> dict[str, Any]:
    default = getattr(Arguments(), parameter.name)
    if isinstance(default, bool):
        return {"dest": parameter.name, "action": "store_true"}
    if not parameter.flag and isinstance(default, list):
        return {"metavar": parameter.metavar, "nargs": "+"}
    if not parameter.flag:
        return {"metavar": parameter.metavar, "nargs": None if parameter.required else "?"}
    return {
        "dest": parameter.name,
        "action": "append" if isinstance(default, list) else "store",
        "metavar": parameter.metavar or None,
        "required": parameter.required,
        "choices": parameter.choices,
        "type": partial(_converted, parameter.convert),
    }


def _converted(convert: Callable[[str], object], word: str) -> object:
    try:
        return convert(word)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}, not {word!r}") from None


def _parser(name: str, description: str) -> argparse.ArgumentParser:
    formatter = partial(argparse.HelpFormatter, max_help_position=32, width=_HELP_WIDTH)
    return _Parser(name, description=description, formatter_class=formatter, allow_abbrev=False)
