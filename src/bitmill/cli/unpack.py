"""`bitmill unpack`."""

from bitmill.cli.arguments import SOURCE, Arguments, Command, check_output, output
from bitmill.pipeline.convert import unpack
from bitmill.stream.sink import write_output


def execute(arguments: Arguments) -> None:
    """Unpack, and replace the output."""
    check_output(arguments, arguments.output)
    write_output(arguments.output, [unpack(arguments.source)])


COMMAND = Command([SOURCE, output("the bitcode")], execute)
