"""`bitmill inspect`."""

import json

from bitmill.cli.arguments import SOURCE, Arguments, Command, switch
from bitmill.pipeline.convert import read_whole
from bitmill.report.summary import summarise, summary_text
from bitmill.stream.sink import write_output
from bitmill.stream.source import STANDARD_STREAM


def execute(arguments: Arguments) -> None:
    """Check the module, and print its summary."""
    summary = summarise(read_whole(arguments.source))
    text = json.dumps(summary, indent=2) if arguments.json else summary_text(summary)
    write_output(STANDARD_STREAM, [f"{text}\n".encode()])


COMMAND = Command([SOURCE, switch("json", "print one JSON object")], execute)
