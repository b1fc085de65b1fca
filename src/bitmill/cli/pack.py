"""`bitmill pack`."""

import argparse

from bitmill.cli.arguments import add_output, add_source, check_output
from bitmill.container.convert import pack
from bitmill.stream.sink import write_output


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_source(parser)
    add_output(parser, "the packed file")
    parser.add_argument("--strip", action="store_true", help="drop what code generation does not use")
    parser.add_argument("--bitcode", action="store_true", help="write standard bitcode that can stream")


def execute(arguments: argparse.Namespace) -> None:
    """Pack, and replace the output."""
    check_output(arguments)
    write_output(arguments.output, [pack(arguments.source, strip=arguments.strip, bitcode=arguments.bitcode)])
