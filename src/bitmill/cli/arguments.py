"""The arguments that several subcommands take."""

import argparse
import os
import sys

from bitmill.errors import TransferError
from bitmill.stream.source import STANDARD_STREAM


def add_source(parser: argparse.ArgumentParser) -> None:
    """Add `source`."""
    parser.add_argument(
        "source", metavar="SOURCE", help="bitcode or a packed file: a path, - or an http(s) URL"
    )


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    """Add `output`."""
    help = f"where to write {what}; - is standard output"
    parser.add_argument("-o", dest="output", metavar="OUT", required=True, help=help)


def check_output(arguments: argparse.Namespace) -> None:
    """Refuse, before any work, an output that would destroy the input or garble a terminal."""
    source, output = arguments.source, arguments.output
    if output == STANDARD_STREAM:
        if sys.stdout is None:
            raise TransferError("cannot write standard output: it is closed")
        if sys.stdout.isatty():
            raise argparse.ArgumentError(None, "standard output is a terminal: redirect it, or name a file")
    destination = 1 if output == STANDARD_STREAM else output
    try:
        is_input = os.path.samefile(0 if source == STANDARD_STREAM else source, destination)
    except OSError:
        return
    if is_input and os.path.isfile(destination):
        raise argparse.ArgumentError(None, "the output would replace the input")


def add_shrink_wrap(parser: argparse.ArgumentParser) -> None:
    """Add `shrink_wrap`."""
    from bitmill.pipeline.options import SHRINK_WRAP_MODES

    parser.add_argument(
        "--shrink-wrap",
        choices=SHRINK_WRAP_MODES,
        default=SHRINK_WRAP_MODES[0],
        help="place the prologue's parts separately (default), as one, or at the entry",
    )


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of every command that generates code."""
    from bitmill.pipeline.options import PASSES, checked_trace

    add = parser.add_argument
    add(
        "-j",
        dest="jobs",
        metavar="N",
        type=_jobs,
        default=0,
        help="processes that compile (default: the usable cores)",
    )
    add(
        "-l",
        dest="libraries",
        metavar="LIB",
        action="append",
        default=[],
        help="link with a shared library: z, libz.so.1 or a path",
    )
    add("--sha256", metavar="HEX", type=_sha256, help="refuse input that has another SHA-256")
    add_shrink_wrap(parser)
    add("--verify", action="store_true", help="check each pass's work")
    add(
        "--trace",
        metavar="WHAT",
        default="",
        type=checked_trace,
        help=f"comma-separated: time, and passes to dump as PASS[:FUNCTION]: all, {', '.join(PASSES)}",
    )


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a positive number")
    return int(text)


def _sha256(text: str) -> str:
    from bitmill.stream.checksum import parse_sha256

    try:
        return parse_sha256(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
