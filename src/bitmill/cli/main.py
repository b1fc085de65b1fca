"""Parse the command line, run one subcommand, and turn its errors into a line and an exit status.

Start-up counts, so only the chosen subcommand's module is imported. It has `configure(parser)` and
`execute(arguments)`, and imports the compiler only in the latter.
"""

import argparse
import os
import sys
from typing import NoReturn

from bitmill import __version__
from bitmill.errors import Error, printable_path

COMMANDS = {
    "compile": "compile a module to an object file or a shared library",
    "run": "compile a program and run it, with no linker",
    "pack": "compress a module into a file that compiles as it streams",
    "unpack": "restore the bitcode in a packed file",
    "inspect": "show what a module holds",
    "explain": "write a page that shows where registers are saved",
}

_FAILED = 1
_HELP_WIDTH = 100


class _Parser(argparse.ArgumentParser):
    """argparse quotes the words that it rejects, and one of them may be a URL with a password."""

    def error(self, message: str) -> NoReturn:
        words = [part for word in sys.argv[1:] for part in (word, word.partition("=")[2])]
        for word in sorted(words, key=len, reverse=True):
            shown = printable_path(word)
            message = message.replace(repr(word), f"'{shown}'").replace(word, shown)
        super().error(message)


def run_command() -> NoReturn:
    """Run the command. It leaves without the interpreter's shutdown, which would only free memory."""
    # argparse would look each of its phrases up in catalogues, which takes milliseconds. Ours are in English too.
    vars(argparse)["_"] = lambda phrase: phrase
    status = _execute(sys.argv[1:])
    if sys.stderr is not None:
        sys.stderr.flush()
    os._exit(status)


def _execute(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        _explain_usage(words)
    name = words[0]
    command = __import__(f"bitmill.cli.{name}", fromlist=["execute"])
    parser = _parser(f"bitmill {name}", f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}.")
    command.configure(parser)
    arguments = _parse(parser, words[1:])
    try:
        command.execute(arguments)
        if sys.stdout is not None:
            sys.stdout.flush()
    except argparse.ArgumentError as error:
        parser.error(str(error))
    except Error as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(error.strerror or str(error))
    except MemoryError:
        return _fail("out of memory")
    return 0


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """A command that has `passed_on` gets there all that follows `--`, untouched."""
    if parser.get_default("passed_on") is None or "--" not in words:
        return parser.parse_args(words)
    end = words.index("--")
    return parser.parse_args(words[:end], argparse.Namespace(passed_on=words[end + 1 :]))


def _explain_usage(words: list[str]) -> NoReturn:
    parser = _parser("bitmill", "Compile LLVM bitcode to x86-64 or AArch64 while it arrives, without LLVM.")
    parser.epilog = "Exit status: 0 done, 1 bad or unsupported input or failed I/O, 2 bad usage."
    parser.add_argument("--version", action="version", version=f"bitmill {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(words)
    parser.error("the command must come first")


def _parser(name: str, description: str) -> argparse.ArgumentParser:
    def formatter(prog: str) -> argparse.HelpFormatter:  # asking the terminal for its width imports `shutil`
        return argparse.HelpFormatter(prog, max_help_position=32, width=_HELP_WIDTH)

    return _Parser(name, description=description, formatter_class=formatter, allow_abbrev=False)


def _fail(message: str) -> int:
    if sys.stderr is not None:
        print(f"bitmill: {message}", file=sys.stderr)
    return _FAILED
