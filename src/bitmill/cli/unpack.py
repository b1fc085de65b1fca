"""`bitmill unpack`."""

from bitmill.cli.arguments import SOURCE, Arguments, Command, check_output, output
from bitmill.cli.progress import Progress
from bitmill.pipeline.convert import unpack
from bitmill.stream.sink import write_output


def execute(arguments: Arguments) -> None:
    """Unpack, and replace the output."""
    check_output(arguments, arguments.output)
    with Progress():
        bitcode = unpack(arguments.source)
    write_output(arguments.output, [bitcode])


COMMAND = Command([SOURCE, output("the bitcode")], execute)
