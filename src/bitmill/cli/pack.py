"""`bitmill pack`."""

from bitmill.cli.arguments import SOURCE, Arguments, Command, check_output, output, switch
from bitmill.pipeline.convert import pack
from bitmill.stream.sink import write_output


def execute(arguments: Arguments) -> None:
    """Pack, and replace the output."""
    check_output(arguments)
    write_output(arguments.output, [pack(arguments.source, strip=arguments.strip, bitcode=arguments.bitcode)])


_STRIP = switch("strip", "drop what code generation does not use")
_BITCODE = switch("bitcode", "write standard bitcode that can stream")
COMMAND = Command([SOURCE, output("the packed file"), _STRIP, _BITCODE], execute)
