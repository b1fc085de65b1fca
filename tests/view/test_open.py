"""`bitmill.open` shows a module as Python objects, and reads no more than it must."""

import io
import math

import pytest

import bitmill
from tests.support.modules import assemble, sample
from tests.support.samples import many_functions


class Pipe(io.BytesIO):
    def seekable(self):
        return False

    def read1(self, limit):
        return super().read1(min(limit, 256))


@pytest.fixture(params=["bitcode", "packed"])
def module(request):
    with bitmill.open(
        sample("text") if request.param == "bitcode" else bitmill.pack(sample("text"))
    ) as opened:
        yield opened


def test_instructions_lead_to_their_operands_and_blocks(module):
    function = module.functions["aggregates"]
    entry, usual, done, later, rare = function.blocks
    _, call, overflow, branch = entry.instructions
    callee, first, second = call.operands
    assert callee is module.functions["llvm.sadd.with.overflow.i32"]
    assert first is function.parameters[0]
    assert (second.kind, second.value, str(second.type)) == ("integer", 7, "i32")
    assert (overflow.opcode, overflow.operands, overflow.indices) == ("extractvalue", (call,), (1,))
    assert call.type.members == (first.type, overflow.type)
    assert (branch.block, entry.successors, entry.weights) == (entry, (rare, usual), (1, 2**32 - 1))
    phi = done.instructions[0]
    assert (phi.incoming, phi.operands) == ((usual, later), (usual.instructions[0], later.instructions[0]))
    assert (callee.is_declaration, callee.blocks) == (True, ())


def test_initialisers_become_python_values(module):
    values = {name: variable.initializer for name, variable in module.globals.items()}
    assert [part.value for part in values["wide"].operands] == [2**63, 2**64 - 1, -2]
    assert math.copysign(1, values["doubles"].value[0]) == -1
    assert [part.kind for part in values["odd"].operands[2].operands] == ["integer", "undef", "integer"]
    difference = values["distance"].operands[0]
    assert (values["distance"].kind, difference.kind) == ("trunc", "sub")
    assert difference.operands[0].operands == (module.globals["wide"],)


def test_reprs_are_readable(module):
    function = module.functions["numbers"]
    assert repr(function) == "<Function @numbers: i33 (i33, <4 x i32>, float, ptr)>"
    assert repr(function.blocks[0].instructions[-2]).startswith("<Instruction %")
    assert " = srem i33 %" in str(function)


def test_nothing_can_be_changed(module):
    with pytest.raises(TypeError):
        module.functions["other"] = None
    with pytest.raises(AttributeError):
        module.functions["numbers"].blocks[0].instructions[0].opcode = "add"


def test_any_target_and_any_name_can_be_read():
    text = r"""target datalayout = "E-p:32:32"
        target triple = "mips"
        define void @"a \FF\1B"(<vscale x 2 x i8> %v) { ret void }"""
    module = bitmill.open(assemble(text))
    function = module.functions["a \udcff\x1b"]
    assert (module.triple, function.unsupported) == ("mips", "a scalable vector")
    assert repr(function).isprintable()


@pytest.mark.parametrize("form", [{"bitcode": True}, {}], ids=["streamable", "packed"])
def test_a_stream_is_read_only_as_far_as_needed(form):
    pipe = Pipe(bitmill.pack(many_functions(300), **form))
    module = bitmill.open(pipe)
    assert module.functions["step3"].blocks
    early = pipe.tell()
    assert module.functions["main"].blocks
    assert early < pipe.tell()


def test_a_closed_module_keeps_what_it_has_read():
    with bitmill.open(Pipe(bitmill.pack(many_functions(300), bitcode=True))) as module:
        assert module.functions["step3"].blocks
    assert module.functions["step2"].blocks
    with pytest.raises(ValueError, match="closed"):
        _ = module.functions["main"].blocks
