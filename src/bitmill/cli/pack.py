"""`bitmill pack`."""

from bitmill.cli.arguments import LIBRARIES, SOURCES, Arguments, Command, check_output, output, switch
from bitmill.cli.progress import Progress
from bitmill.pipeline.convert import pack
from bitmill.stream.sink import write_output


def execute(arguments: Arguments) -> None:
    """Pack, and replace the output."""
    check_output(arguments, arguments.output)
    sources, libraries = tuple(arguments.sources), arguments.libraries
    with Progress():
        packed = pack(sources, strip=arguments.strip, bitcode=arguments.bitcode, libraries=libraries)
    write_output(arguments.output, [packed])


_STRIP = switch("strip", "drop what code generation does not use, and order functions by first use")
_BITCODE = switch("bitcode", "write standard bitcode that can stream")
COMMAND = Command([SOURCES, output("the packed file"), _STRIP, _BITCODE, LIBRARIES], execute)
