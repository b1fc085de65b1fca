"""What `bitmill inspect` says about a module."""

from collections import Counter
from typing import TypedDict

from bitmill.container import codes
from bitmill.container.bitcode.sizes import bytes_by_block
from bitmill.container.bitcode.top_level import whole_blocks
from bitmill.container.magic import PACKED_MAGIC
from bitmill.container.packed import framing
from bitmill.container.packed.unpacking import read_blocks
from bitmill.errors import printable
from bitmill.ir.function import Function
from bitmill.ir.module import VARIABLE
from bitmill.reader.blocking import next_event
from bitmill.reader.parser import BODY, END, ModuleParser
from bitmill.report.names import readable
from bitmill.stream.opening import open_source
from bitmill.stream.source import is_text

_LARGEST_SHOWN = 10
_BITCODE_KINDS = {
    codes.MODULE_BLOCK: "globals",
    codes.ATTRIBUTE_LIST_BLOCK: "attributes",
    codes.ATTRIBUTE_GROUP_BLOCK: "attributes",
    codes.CONSTANTS_BLOCK: "constants",
    codes.FUNCTION_BLOCK: "instructions",
    codes.VALUE_NAMES_BLOCK: "local names and offsets",
    codes.METADATA_BLOCK: "metadata",
    codes.METADATA_KINDS_BLOCK: "metadata",
    codes.ATTACHMENT_BLOCK: "metadata attachments",
    codes.TYPE_BLOCK: "types",
    codes.USE_LIST_BLOCK: "use-lists",
    codes.THIN_SUMMARY_BLOCK: "link-time summary",
    codes.FULL_SUMMARY_BLOCK: "link-time summary",
    codes.STRING_TABLE_BLOCK: "string table",
    codes.SYMBOL_TABLE_BLOCK: "symbol table",
}
_PACKED_KINDS = {
    framing.HEADER: "header",
    framing.CHUNK: "bodies",
    framing.EXTRAS: "extras",
    framing.ORIGINAL: "extras",
}
_OTHER = "other"


class Size(TypedDict):
    """The size of one function."""

    name: str
    demangled: str
    instructions: int
    blocks: int


class Summary(TypedDict):
    """The facts, as `--json` prints them. Text from the module has been made printable."""

    format: str
    bytes: int
    producer: str
    triple: str
    source: str
    streams: bool
    functions: int
    variables: int
    instructions: int
    bytes_by_kind: dict[str, int]
    largest_functions: list[Size]
    imports: list[str]
    demangled_imports: list[str]  # in the same order


def summarise(data: bytes) -> Summary:
    """Read and check a whole module."""
    parser, source = ModuleParser(tolerant=True), open_source(data)
    function, measures = Function(), []
    while (event := next_event(parser, source)) != END:
        if event == BODY:
            graph = parser.decode(parser.body, function).graph
            size = sum(len(function.instructions(block)) for block in graph.blocks[: graph.block_count])
            measures.append((size, graph.block_count, parser.body.symbol))
    module = parser.module
    declared = [symbol.name for symbol in module.globals if not symbol.defined]
    imports = sorted((name for name in declared if not name.startswith(b"llvm.")), key=printable)
    form = "packed" if data.startswith(PACKED_MAGIC) else "text" if is_text(data) else "bitcode"
    return {
        "format": form,
        "bytes": len(data),
        "producer": printable(module.producer),
        "triple": printable(module.triple),
        "source": printable(module.source_name),
        "streams": whole_blocks(data)[0].id == codes.STRING_TABLE_BLOCK
        if form == "bitcode"
        else form == "packed",
        "functions": len(measures),
        "variables": sum(symbol.defined and symbol.kind == VARIABLE for symbol in module.globals),
        "instructions": sum(measure[0] for measure in measures),
        "bytes_by_kind": _bytes_by_kind(data, form),
        "largest_functions": [
            {
                "name": printable(module.globals[symbol].name),
                "demangled": readable(module.globals[symbol].name),
                "instructions": instructions,
                "blocks": block_count,
            }
            for instructions, block_count, symbol in sorted(measures, reverse=True)[:_LARGEST_SHOWN]
        ],
        "imports": [printable(name) for name in imports],
        "demangled_imports": [readable(name) for name in imports],
    }


def _bytes_by_kind(data: bytes, form: str) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    if form == "text":
        sizes["text"] = len(data)
    elif form == "packed":
        for type, content in read_blocks(data):
            sizes[_PACKED_KINDS[type]] += len(content)
    else:
        for block, size in bytes_by_block(data).items():
            sizes[_BITCODE_KINDS.get(block, _OTHER)] += size
    sizes[_OTHER] += len(data) - sizes.total()
    return dict((+sizes).most_common())


def summary_text(summary: Summary) -> str:
    """Lay a summary out for a terminal."""
    when = "no" if summary["format"] == "text" else "only from a file or a server with ranges"
    streams = "yes" if summary["streams"] else f"{when} (see `bitmill pack`)"
    lines = [
        f"format     {summary['format']}, {summary['bytes']:,} bytes",
        f"producer   {summary['producer']}",
        f"triple     {summary['triple']}",
        f"source     {summary['source']}",
        f"streams    {streams}",
        (
            f"defines    {summary['functions']:,} functions of {summary['instructions']:,} instructions, "
            f"{summary['variables']:,} variables"
        ),
        "\nbytes by kind",
        *(
            f"{size:12,} {size / summary['bytes']:6.1%}  {kind}"
            for kind, size in summary["bytes_by_kind"].items()
        ),
        "\nlargest functions, in instructions",
        *(f"{size['instructions']:12,}  {size['demangled']}" for size in summary["largest_functions"]),
        f"\nimports ({len(summary['imports']):,})",
        *(f"  {name}" for name in summary["demangled_imports"]),
    ]
    return "\n".join(lines)
