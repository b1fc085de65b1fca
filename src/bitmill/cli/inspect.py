"""`bitmill inspect`."""

import argparse
import json

from bitmill.cli.arguments import add_source
from bitmill.container.convert import read_whole
from bitmill.report.summary import summarise, summary_text
from bitmill.stream.sink import write_output
from bitmill.stream.source import STANDARD_STREAM


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    add_source(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def execute(arguments: argparse.Namespace) -> None:
    """Check the module, and print its summary."""
    summary = summarise(read_whole(arguments.source))
    text = json.dumps(summary, indent=2) if arguments.json else summary_text(summary)
    write_output(STANDARD_STREAM, [f"{text}\n".encode()])
