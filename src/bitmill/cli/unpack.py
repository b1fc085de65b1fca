"""`bitmill unpack`."""

import argparse

from bitmill.cli.arguments import add_output, add_source, check_output
from bitmill.container.convert import unpack
from bitmill.stream.sink import write_output


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_source(parser)
    add_output(parser, "the bitcode")


def execute(arguments: argparse.Namespace) -> None:
    """Unpack, and replace the output."""
    check_output(arguments)
    write_output(arguments.output, [unpack(arguments.source)])
