"""Parse the command line, run one subcommand, and turn its errors into a line and an exit status.

Start-up counts, so only the chosen subcommand's module is imported. Its `COMMAND` describes it.
"""

import gc
import os
import sys
from typing import TYPE_CHECKING, Final, NoReturn

from bitmill.cli.arguments import Arguments, Command, UsageError
from bitmill.cli.parsing import parse_plain
from bitmill.errors import Error
from bitmill.signals import signal

if TYPE_CHECKING:
    from argparse import ArgumentParser

COMMANDS: Final = {
    "compile": "compile a module to an object file or a shared library",
    "run": "compile a program and run it, with no linker",
    "pack": "compress a module into a file that compiles as it streams",
    "unpack": "restore the bitcode in a packed file",
    "inspect": "show what a module holds",
    "explain": "write a page that shows where registers are saved",
    "cache": "show or clear the cache of compiled code",
}

_FAILED: Final = 1
_ALLOCATIONS_BETWEEN_COLLECTIONS: Final = 500_000


def main() -> NoReturn:
    """Run the command. It leaves without the interpreter's shutdown, which would only free memory."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for compiled code
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    gc.enable()
    status = _execute(sys.argv[1:])
    if sys.stderr is not None:
        sys.stderr.flush()
    os._exit(status)


def _execute(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        from bitmill.cli.usage import explain_commands

        explain_commands(COMMANDS, words)
    name = words[0]
    command: Command = __import__(f"bitmill.cli.{name}", fromlist=["COMMAND"]).COMMAND
    try:
        command.execute(
            _parse(name, command, words[1:] if command.translate is None else command.translate(words[1:]))
        )
        if sys.stdout is not None:
            sys.stdout.flush()
    except UsageError as mistake:  # mypyc gives a name one type
        _full_parser(name, command).error(str(mistake))
    except Error as error:
        return _fail(str(error))
    except OSError as failure:
        return _fail(failure.strerror or str(failure))
    except MemoryError:
        return _fail("out of memory")
    return 0


def _parse(name: str, command: Command, words: list[str]) -> Arguments:
    end = words.index("--") if command.passes_on and "--" in words else len(words)
    arguments = parse_plain(command.parameters, words[:end])
    if arguments is None:
        from bitmill.cli.usage import parse_fully

        arguments = parse_fully(_full_parser(name, command), words[:end])
    arguments.passed_on = words[end + 1 :]
    return arguments


def _full_parser(name: str, command: Command) -> "ArgumentParser":
    from bitmill.cli.usage import command_parser

    return command_parser(name, COMMANDS[name], command)


def _fail(message: str) -> int:
    if sys.stderr is not None:
        print(f"bitmill: {message}", file=sys.stderr)
    return _FAILED
