"""`bitmill compile`."""

import argparse

from bitmill.cli.arguments import add_compile_options, add_output, add_source, check_output
from bitmill.cli.progress import compile_source
from bitmill.pipeline.driver import output_options, write_image
from bitmill.stream.sink import write_output


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_source(parser)
    add_output(parser, "the object or library")
    parser.add_argument("--shared", action="store_true", help="write a shared library, with no linker")
    add_compile_options(parser)


def execute(arguments: argparse.Namespace) -> None:
    """Compile, and replace the output."""
    check_output(arguments)
    if arguments.libraries and not arguments.shared:
        raise argparse.ArgumentError(None, "-l needs --shared")
    options = output_options(
        arguments.shared, arguments.libraries, arguments.shrink_wrap, arguments.verify, arguments.trace
    )
    with compile_source(arguments, options) as image:
        write_output(arguments.output, write_image(image, options, arguments.libraries), arguments.shared)
