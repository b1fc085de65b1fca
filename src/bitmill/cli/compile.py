"""`bitmill compile`."""

import os

from bitmill.cli.arguments import (
    COMPILE_OPTIONS,
    SOURCES,
    Arguments,
    Command,
    Parameter,
    UsageError,
    check_output,
    output,
    switch,
)
from bitmill.cli.llc import from_llc
from bitmill.cli.progress import compile_source
from bitmill.pipeline.driver import output_options, sections_apart, write_image
from bitmill.stream.sink import write_output
from bitmill.stream.source import STANDARD_STREAM


def execute(arguments: Arguments) -> None:
    """Compile, and replace the output."""
    if arguments.libraries and not arguments.shared:
        raise UsageError("-l needs --shared")
    if arguments.soname and not arguments.shared:
        raise UsageError("--soname needs --shared")
    options = output_options(
        arguments.shared,
        arguments.libraries,
        arguments.shrink_wrap,
        arguments.verify,
        arguments.trace,
        not arguments.no_debug,
        arguments.cpu,
    )
    options.sections = sections_apart(arguments.function_sections, arguments.data_sections)
    if arguments.output.endswith("/") or (
        arguments.output != STANDARD_STREAM and os.path.isdir(arguments.output)
    ):
        from bitmill.cli.folder import compile_each

        return compile_each(arguments, options)
    check_output(arguments, arguments.output)
    with compile_source(arguments, options) as image:
        pieces = write_image(image, options, arguments.libraries, arguments.soname)
        return write_output(arguments.output, pieces, arguments.shared)


COMMAND = Command(
    [
        SOURCES,
        output("the object or library, or a folder for an object of each source"),
        switch("shared", "write a shared library, with no linker"),
        Parameter("--soname", "soname", "NAME", "the name by which programs will ask for the library"),
        switch("no-debug", "write no DWARF, though the module has debug information"),
        switch("function-sections", "give each function a section, so that a linker can drop it"),
        switch("data-sections", "likewise each variable"),
        *COMPILE_OPTIONS,
    ],
    execute,
    epilog="These options of llc are taken too: -O0 to -O3, -filetype=obj, -relocation-model=pic, -code-model=small, -mcpu, "
    "-function-sections and -data-sections.",
    translate=from_llc,
)
