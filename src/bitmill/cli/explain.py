"""`bitmill explain`."""

import argparse

from bitmill.cli.arguments import add_output, add_shrink_wrap, add_source, check_output
from bitmill.container.convert import read_whole
from bitmill.errors import UnsupportedError
from bitmill.stream.sink import write_output


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_source(parser)
    parser.add_argument(
        "function", metavar="FUNCTION", nargs="?", help="a symbol (default: those that gain most)"
    )
    add_output(parser, "the HTML page")
    add_shrink_wrap(parser)


def execute(arguments: argparse.Namespace) -> None:
    """Compile, and write the page."""
    check_output(arguments)
    try:
        from bitmill.report.explain import explain
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f"explain needs {error.name}: install bitmill with its extra, as 'bitmill[explain]'"
        ) from None
    page = explain(read_whole(arguments.source), arguments.function, arguments.shrink_wrap)
    write_output(arguments.output, [page.encode()])
