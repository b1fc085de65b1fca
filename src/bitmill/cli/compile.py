"""`bitmill compile`."""

from bitmill.cli.arguments import (
    COMPILE_OPTIONS,
    SOURCE,
    Arguments,
    Command,
    UsageError,
    check_output,
    output,
    switch,
)
from bitmill.cli.progress import compile_source
from bitmill.pipeline.driver import output_options, write_image
from bitmill.stream.sink import write_output


def execute(arguments: Arguments) -> None:
    """Compile, and replace the output."""
    check_output(arguments)
    if arguments.libraries and not arguments.shared:
        raise UsageError("-l needs --shared")
    options = output_options(
        arguments.shared,
        arguments.libraries,
        arguments.shrink_wrap,
        arguments.verify,
        arguments.trace,
        not arguments.no_debug,
        arguments.cpu,
    )
    with compile_source(arguments, options) as image:
        write_output(arguments.output, write_image(image, options, arguments.libraries), arguments.shared)


_SHARED = switch("shared", "write a shared library, with no linker")
_NO_DEBUG = switch("no-debug", "write no DWARF, though the module has debug information")
COMMAND = Command([SOURCE, output("the object or library"), _SHARED, _NO_DEBUG, *COMPILE_OPTIONS], execute)
