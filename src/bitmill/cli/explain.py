"""`bitmill explain`."""

from bitmill.cli.arguments import SHRINK_WRAP, SOURCE, Arguments, Command, Parameter, check_output, output
from bitmill.cli.progress import Progress
from bitmill.errors import UnsupportedError
from bitmill.pipeline.convert import read_whole
from bitmill.stream.sink import write_output


def execute(arguments: Arguments) -> None:
    """Compile, and write the page."""
    check_output(arguments, arguments.output)
    try:
        from bitmill.report.explain import explain
    except ModuleNotFoundError as error:
        raise UnsupportedError(
            f"explain needs {error.name}: install bitmill with its extra, as 'bitmill[explain]'"
        ) from None
    with Progress():
        page = explain(read_whole(arguments.source), arguments.function, arguments.shrink_wrap)
    write_output(arguments.output, [page.encode()])


_FUNCTION = Parameter("", "function", "FUNCTION", "a symbol (default: those that gain most)")
COMMAND = Command([SOURCE, _FUNCTION, output("the HTML page"), SHRINK_WRAP], execute)
