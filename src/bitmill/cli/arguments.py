"""The arguments of the subcommands: how they are declared, their values, and those that several take."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Final, final

from bitmill.errors import TransferError
from bitmill.pipeline.options import PASSES, SHRINK_WRAP_MODES, checked_trace
from bitmill.stream.source import STANDARD_STREAM


class UsageError(Exception):
    """The arguments are well formed, but do not go together."""


@final
class Arguments:
    """The value of each argument of any subcommand. Its type decides how an option is given.

    A `bool` is a switch, a list gains an item each time, and anything else is replaced.
    """

    def __init__(self) -> None:
        self.source = ""
        self.sources: list[str] = []
        self.function: str | None = None
        self.output = ""
        self.shared = False
        self.soname = ""
        self.function_sections = False
        self.data_sections = False
        self.debug = False
        self.no_debug = False
        self.no_cache = False
        self.lazy = False
        self.clear = False
        self.jobs = 0
        self.libraries: list[str] = []
        self.sha256: str | None = None
        self.shrink_wrap = SHRINK_WRAP_MODES[0]
        self.cpu = ""
        self.verify = False
        self.trace = ""
        self.strip = False
        self.bitcode = False
        self.json = False
        self.passed_on: list[str] = []


@final
class Parameter:
    """Declares the field `name` of `Arguments` as an option, or with no `flag` as a positional argument.

    `convert` raises ValueError to say what is wrong with a word.
    """

    def __init__(
        self,
        flag: str,
        name: str,
        metavar: str,
        help: str,
        required: bool = False,
        convert: Callable[[str], object] = str,
        choices: Sequence[str] | None = None,
    ) -> None:
        self.flag = flag
        self.name = name
        self.metavar = metavar
        self.help = help
        self.required = required
        self.convert = convert
        self.choices = choices


@final
class Command:
    """A subcommand. One that `passes_on` gets all that follows `--`, untouched.

    `translate` first rewrites the words that are another tool's.
    """

    def __init__(
        self,
        parameters: list[Parameter],
        execute: Callable[[Arguments], None],
        usage: str | None = None,
        epilog: str | None = None,
        passes_on: bool = False,
        translate: Callable[[list[str]], list[str]] | None = None,
    ) -> None:
        self.translate = translate
        self.parameters = parameters
        self.execute = execute
        self.usage = usage
        self.epilog = epilog
        self.passes_on = passes_on


def output(what: str) -> Parameter:
    """Declare `-o`."""
    return Parameter("-o", "output", "OUT", f"where to write {what}; - is standard output", required=True)


def switch(name: str, help: str) -> Parameter:
    """Declare an option that takes no value."""
    return Parameter(f"--{name}", name.replace("-", "_"), "", help)


def check_output(arguments: Arguments, path: str) -> None:
    """Refuse, before any work, an output that would destroy the input or garble a terminal."""
    if path == STANDARD_STREAM:
        if sys.stdout is None:
            raise TransferError("cannot write standard output: it is closed")
        if sys.stdout.isatty():
            raise UsageError("standard output is a terminal: redirect it, or name a file")
    destination = 1 if path == STANDARD_STREAM else path
    for source in arguments.sources or [arguments.source]:
        try:
            is_input = os.path.samefile(0 if source == STANDARD_STREAM else source, destination)
        except OSError:
            continue
        if is_input and os.path.isfile(destination):
            raise UsageError("the output would replace the input")


def check_digest(arguments: Arguments) -> None:
    """Refuse one digest for several sources."""
    if arguments.sha256 is not None and len(arguments.sources) > 1:
        raise UsageError("--sha256 needs a single source")


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError("must be a positive number")
    return int(text)


def _sha256(text: str) -> str:
    from bitmill.stream.checksum import parse_sha256

    return parse_sha256(text)


SOURCE: Final = Parameter(
    "", "source", "SOURCE", "bitcode, textual IR or a packed file: a path, - or an http(s) URL", required=True
)
SOURCES: Final = Parameter(
    "", "sources", "SOURCE", "modules and archives of them: each a path, - or an http(s) URL", required=True
)
LIBRARIES: Final = Parameter("-l", "libraries", "LIB", "link with a shared library: z, libz.so.1 or a path")
SHRINK_WRAP: Final = Parameter(
    "--shrink-wrap",
    "shrink_wrap",
    "",
    "place the prologue's parts separately (default), as one, or at the entry",
    choices=SHRINK_WRAP_MODES,
)
COMPILE_OPTIONS: Final = [
    Parameter("-j", "jobs", "N", "processes that compile (default: the usable cores)", convert=_jobs),
    LIBRARIES,
    Parameter("--sha256", "sha256", "HEX", "refuse input that has another SHA-256", convert=_sha256),
    Parameter(
        "--cpu",
        "cpu",
        "NAME",
        "the processor of functions that name none (default: native to run, else the baseline)",
    ),
    SHRINK_WRAP,
    switch("verify", "check each pass's work"),
    Parameter(
        "--trace",
        "trace",
        "WHAT",
        f"comma-separated: time, and passes to dump as PASS[:FUNCTION]: all, {', '.join(PASSES)}",
        convert=checked_trace,
    ),
]
"""The options of every command that generates code."""
