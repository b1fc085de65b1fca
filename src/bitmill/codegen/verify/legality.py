"""Check that a legalised function has only legal types and operations, and defines each value before its uses."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.errors import VerificationError
from bitmill.ir import opcodes as op
from bitmill.ir.flow import FlowGraph, flow_graph
from bitmill.ir.function import Function
from bitmill.ir.types import I1, VECTOR_KIND
from bitmill.ir.values import Call, Value
from bitmill.support.tables import NONE, filled

_GONE: Final = frozenset(
    [op.ZERO, op.AGGREGATE, op.EXPRESSION, op.METADATA, op.FREM, op.FREEZE, op.PTRTOINT, op.INTTOPTR]
    + [op.ADDRSPACECAST, op.GEP, op.EXTRACT_VALUE, op.INSERT_VALUE, op.SHUFFLE, op.VA_ARG, op.RESUME]
)
_NO_VECTORS: Final = frozenset([*range(op.ADD, op.BITCAST), *range(op.ADDRESS, op.TARGET_OPERATION)])


def verify_legality(function: Function) -> None:
    """Raise `VerificationError` at the first broken guarantee."""
    graph = flow_graph(function)
    homes = filled(NONE, len(function.values))
    for id in function.parameters:
        homes[id] = 0
    for block in function.order:
        for id in function.blocks[block].instructions:
            value = function.values[id]
            _check_form(function, id, value)
            if value.op != op.PHI and value.op != op.LANDING_PAD:
                for operand in (value.a, value.b, value.c, *value.args):
                    _check_use(function, graph, homes, operand, block)
            homes[id] = block
            if isinstance(value, Call):
                for result in value.results:
                    homes[result] = block
    for block in function.order:
        for id in function.blocks[block].instructions:
            if function.values[id].op == op.PHI:
                _check_phi(function, graph, homes, id, block)


def _check_form(function: Function, id: i64, value: Value) -> None:
    code = value.op
    if code in _GONE or code >= op.FOREIGN or not value.type.legal:
        raise VerificationError(f"%{id} is illegal")
    if code in _NO_VECTORS and value.type.kind == VECTOR_KIND:
        raise VerificationError(f"%{id} is a generic operation on vectors")
    if op.ADD <= code <= op.FCMP:
        type = function.values[value.a].type
        if type.bits != function.values[value.b].type.bits or (type is I1 and not op.AND <= code <= op.XOR):
            raise VerificationError(f"%{id} has operands of the wrong type")


def _check_use(function: Function, graph: FlowGraph, homes: vec[i64], id: i64, block: i64) -> None:
    if id == NONE:
        return
    if function.values[id].op <= op.LAST_CONSTANT:
        _check_form(function, id, function.values[id])
    elif homes[id] == NONE or not graph.dominates(homes[id], block):
        raise VerificationError(f"%{id} does not dominate its use in block {block}")


def _check_phi(function: Function, graph: FlowGraph, homes: vec[i64], id: i64, block: i64) -> None:
    phi = function.values[id]
    sources = graph.sources[graph.source_starts[block] : graph.source_starts[block + 1]]
    wanted = {source for source in sources if graph.is_reachable(source)}
    if wanted != {source for source in phi.numbers if graph.is_reachable(source)}:
        raise VerificationError(f"the inputs of %{id} do not match the predecessors of block {block}")
    for position in range(len(phi.args)):
        if phi.numbers[position] in wanted:
            _check_use(function, graph, homes, phi.args[position], phi.numbers[position])
