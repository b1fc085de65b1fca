"""`bitmill inspect`."""

import json

from bitmill.cli.arguments import SOURCES, Arguments, Command, switch
from bitmill.container.bitcode.modules import split_modules
from bitmill.container.magic import MAGIC
from bitmill.errors import Error, printable_path
from bitmill.pipeline.convert import read_whole
from bitmill.pipeline.parts import Inputs, Part, is_collection
from bitmill.report.summary import Summary, summarise, summary_text
from bitmill.stream.sink import write_output
from bitmill.stream.source import STANDARD_STREAM


def execute(arguments: Arguments) -> None:
    """Check the modules, and print a summary of each."""
    inputs = _inputs(arguments.sources)
    modules = [part for part in inputs.parts if not part.is_native]
    if len(inputs.parts) == 1 and not inputs.libraries and not modules[0].is_optional:
        summary = summarise(modules[0].data)
        text = json.dumps(summary, indent=2) if arguments.json else summary_text(summary)
    else:
        text = _listing(modules, [printable_path(name) for name in inputs.libraries], arguments.json)
    write_output(STANDARD_STREAM, [f"{text}\n".encode()])


def _inputs(sources: list[str]) -> Inputs:
    if len(sources) > 1:
        return Inputs().read(sources).require_module()
    data, inputs = read_whole(sources[0]), Inputs()
    if is_collection(data) or (data.startswith(MAGIC) and len(split_modules(data)) > 1):
        return inputs.add(sources[0], data).require_module()
    inputs.parts.append(Part("", data))
    return inputs


def _listing(modules: list[Part], libraries: list[str], as_json: bool) -> str:
    summaries: list[Summary] = []
    for part in modules:
        try:
            summaries.append(summarise(part.data))
        except Error as error:
            raise part.blamed(error) from None
    named = list(zip([part.name for part in modules], summaries, strict=True))
    if as_json:
        listed = [{"name": name, **summary} for name, summary in named]
        return json.dumps({"libraries": libraries, "modules": listed}, indent=2)
    texts = [f"{name}:\n{summary_text(summary)}" for name, summary in named]
    return "\n\n".join([*texts, f"Libraries: {' '.join(libraries)}"] if libraries else texts)


COMMAND = Command([SOURCES, switch("json", "print one JSON object")], execute)
