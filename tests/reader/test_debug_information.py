"""Debug nodes, locations and records are read alike from each LLVM, and only when they are asked for."""

import pytest

import bitmill
from bitmill.ir import debug_nodes as di
from bitmill.ir.sources import inlining_chain
from bitmill.reader.blocking import read_module
from tests.support.reference import bitcode
from tests.support.targets import HOST

SOURCE = """struct pair { short first; long second; } shared;
static int square(int x) { return x * x; }
int area(int side) {
    return square(side + shared.first);
}
"""


def compiled_by(clang):
    return bitcode(HOST, SOURCE, "-O2", "-g", clang=clang).read_bytes()


@pytest.mark.parametrize("clang", [14, 19, 22])
def test_a_global_leads_to_its_type_and_the_members_of_that(clang):
    module, _ = read_module(compiled_by(clang), debug=True)
    nodes, shared = module.metadata, next(one for one in module.globals if one.name == b"shared")
    (description,) = module.descriptions[shared.index]
    pair = nodes.reference(nodes.reference(description, di.GLOBAL_EXPRESSION_VARIABLE), di.GLOBAL_TYPE)
    members = nodes.members(nodes.reference(pair, di.COMPOSITE_ELEMENTS))
    layout = [(nodes.string(one, di.TYPE_NAME), di.bits_of(nodes, one, di.TYPE_OFFSET)) for one in members]
    assert layout == [(b"first", 0), (b"second", 64)]
    assert di.bits_of(nodes, pair, di.TYPE_SIZE) == 128


@pytest.mark.parametrize("clang", [14, 19, 22])
@pytest.mark.parametrize("convert", [bytes, bitmill.pack], ids=["bitcode", "packed"])
def test_an_inlined_instruction_has_the_chain_of_its_calls(clang, convert):
    _, (area,) = read_module(convert(compiled_by(clang)), debug=True)
    nodes = area.metadata
    assert nodes.string(area.subprogram, di.NAME) == b"area"
    chains = [
        [
            (nodes.string(place.subprogram, di.NAME), place.line)
            for place in inlining_chain(area, one.location)
        ]
        for one in area.instructions(area.graph.entry)
    ]
    assert [(b"square", 2), (b"area", 4)] in chains
    assert chains[-1] == [(b"area", 4)]


def test_records_name_their_variables_and_values():
    _, (area,) = read_module(compiled_by(22), debug=True)
    records = list(area.records.items[: area.records.count])
    assert [area.metadata.string(record.variable, di.NAME) for record in records] == [b"side", b"x"]
    assert records[0].value == area.parameters[0]


@pytest.mark.parametrize("is_stripped", [False, True])
def test_a_module_has_none_if_it_is_not_wanted_or_was_stripped(is_stripped):
    data = bitmill.pack(compiled_by(22), strip=is_stripped)
    module, (area,) = read_module(data, debug=is_stripped)
    assert (len(module.units), area.records, area.locations.size) == (0, None, 0)
