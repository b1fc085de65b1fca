"""The signature of one of a target's intrinsics, as its row writes it:

    {i8,i32}(ptr,v4f32,#i8,if:v4i1)

`#` marks an argument that must be a constant. A word before `:` is a role, to which the target gives a meaning.
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.ir.values import Value
from bitmill.legalise import shapes
from bitmill.legalise.editor import Editor

_NAMED: Final = {
    b"ptr": types.PTR,
    b"f16": types.HALF,
    b"bf16": types.BFLOAT,
    b"f32": types.FLOAT,
    b"f64": types.DOUBLE,
}


def parse_type(word: bytes) -> Type:
    """Return the scalar or vector that LLVM spells so in the names of intrinsics."""
    if word.startswith(b"v"):
        element = word[1:].lstrip(b"0123456789")
        return shapes.vector_type(parse_type(element), int(word[1 : -len(element)]))
    return _NAMED.get(word) or shapes.integer_type(int(word[1:]))


@final
class Parameter:
    """One parameter of a signature."""

    def __init__(self, text: bytes) -> None:
        role, _, word = text.rpartition(b":")
        self.role: Final = role
        self.is_constant: Final = word.startswith(b"#")
        self.type: Final = parse_type(word.removeprefix(b"#"))


@final
class Signature:
    """The types that an intrinsic takes and gives."""

    def __init__(self, text: bytes) -> None:
        results, _, parameters = text.removesuffix(b")").partition(b"(")
        self.results: Final = [
            parse_type(word) for word in results.strip(b"{}").split(b",") if word != b"void"
        ]
        self.parameters: Final = [Parameter(word) for word in parameters.split(b",") if word]

    def accepts(self, edit: Editor, call: Value) -> bool:
        """Whether a call has these types. Releases of LLVM differ in how they divide some vectors into lanes."""
        given = call.type.members if call.type.kind == types.STRUCT_KIND else [call.type]
        if call.type is types.VOID:
            given = []
        if len(given) != len(self.results) or len(call.args) != len(self.parameters):
            return False
        if call.type.kind == types.STRUCT_KIND and len(given) < 2:
            return False
        for position in range(len(given)):
            if not _is_alike(given[position], self.results[position]):
                return False
        for position in range(len(self.parameters)):
            argument, parameter = edit.value(call.args[position]), self.parameters[position]
            if not _is_alike(argument.type, parameter.type) or (
                parameter.is_constant and argument.op != op.INTEGER
            ):
                return False
        return True


def _is_alike(type: Type, wanted: Type) -> bool:
    if not shapes.is_vector(wanted):
        return type is wanted or (type.kind <= types.POINTER_KIND and _is_word(type) and _is_word(wanted))
    if not shapes.is_vector(type) or type.bits != wanted.bits or type.count == 1:
        return False
    return type.element.legal and (type.element is types.I1) == (wanted.element is types.I1)


def _is_word(type: Type) -> bool:
    return type is types.PTR or type is types.I64


def with_lanes(edit: Editor, id: i64, element: Type) -> i64:
    """Return the bits of a vector as lanes of a type."""
    type = edit.type(id)
    if type.element is element:
        return id
    return edit.cast(op.BITCAST, id, shapes.vector_type(element, type.bits // element.bits))
