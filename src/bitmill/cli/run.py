"""`bitmill run`."""

from bitmill.cli.arguments import COMPILE_OPTIONS, SOURCES, Arguments, Command, Parameter
from bitmill.cli.progress import compile_source
from bitmill.codegen.binding import EXECUTABLE
from bitmill.errors import printable_path
from bitmill.pipeline.options import Options
from bitmill.runtime.code_files import is_watched
from bitmill.runtime.program import become, link_program, require_host


def execute(arguments: Arguments) -> None:
    """Compile, and replace this process with the program."""
    cpu = arguments.cpu or "native"
    options = Options(
        EXECUTABLE, arguments.shrink_wrap, arguments.verify, arguments.trace, arguments.debug, cpu
    )
    with compile_source(arguments, options, to_run=True) as image:
        require_host(image)
        program = link_program(image, arguments.libraries)
    become(
        program,
        [_program_name(arguments.sources[0]), *arguments.passed_on],
        arguments.debug or is_watched(image),
    )


def _program_name(source: str) -> str:
    """A URL may hold a password or a token, and any user can read a process's arguments."""
    return printable_path(source).rpartition("/")[2] if "://" in source else source


_DEBUG = Parameter("-g", "debug", "", "keep the module's debug information, for gdb and other tools")
COMMAND = Command(
    [SOURCES, _DEBUG, *COMPILE_OPTIONS],
    execute,
    usage="%(prog)s SOURCE... [OPTIONS] [-- ARGS...]",
    epilog="The program is native code with all your rights: this is not a sandbox.",
    passes_on=True,
)
