"""`bitmill compile -o FOLDER`: an object for each source, from one set of workers."""

import os

from bitmill.cli.arguments import Arguments, UsageError, check_output
from bitmill.cli.progress import Progress
from bitmill.codegen.binding import OBJECT
from bitmill.errors import Error, printable_path
from bitmill.pipeline.joining import object_of
from bitmill.pipeline.options import Options
from bitmill.pipeline.parts import Inputs
from bitmill.pipeline.team import share_out
from bitmill.stream.sink import write_output
from bitmill.stream.source import STANDARD_STREAM


def compile_each(arguments: Arguments, options: Options) -> None:
    """Write nothing unless every source compiles."""
    if options.output != OBJECT or arguments.sha256 is not None:
        raise UsageError("-o cannot name a folder with --shared or --sha256")
    paths = _outputs(arguments)
    progress = Progress(not options.trace)

    def work(index: int, jobs: int) -> tuple[bytes, list[str]]:
        return object_of(inputs[index], options, jobs)

    with progress:
        inputs = [Inputs().read([source]) for source in arguments.sources]
        sizes = [sum([len(part.data) for part in each.parts]) for each in inputs]
        outcomes = share_out(sizes, work, 1 if options.trace else arguments.jobs)
    for outcome in outcomes:
        if isinstance(outcome, Error):
            raise outcome
    os.makedirs(arguments.output, exist_ok=True)
    for path, (code, warnings) in zip(paths, outcomes, strict=True):
        for warning in warnings:
            progress.warn(warning)
        write_output(path, [code])


def _outputs(arguments: Arguments) -> list[str]:
    sources: dict[str, str] = {}
    for source in arguments.sources:
        name = os.path.basename(printable_path(source) if "://" in source else source)
        if source == STANDARD_STREAM or not name:
            raise UsageError(f"{printable_path(source)} has no name for an object in a folder")
        path = os.path.join(arguments.output, os.path.splitext(name)[0] + ".o")
        if path in sources:
            both = f"{printable_path(sources[path])} and {printable_path(source)}"
            raise UsageError(f"{both} would both be written to {printable_path(path)}")
        sources[path] = source
        if os.path.exists(path):
            check_output(arguments, path)
    return list(sources)
