"""Read the rows of the table, and spell out the signatures that each stands for.

Types are spelled as in the names of LLVM's intrinsics, such as `v4i32`, `f16` and `p`. A capital letter is a type
that follows from the shape T:

    T  the shape itself                   E  one of its lanes
    W  as many lanes, twice as wide       P  half as many lanes, twice as wide
    I  as many lanes, of integers         D, Q  its lanes, in 64 or in 128 bits
    B, H, F  as many bits, of bytes, of `half` or of `bfloat`
    G  `i32` or `i64`                     R  a lane, or an `i32`
    L  twice a lane, and at least an `i32`
"""

from typing import Final, final

from mypy_extensions import i64

from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.legalise import shapes
from bitmill.legalise.shapes import REGISTER_BITS, WORD_BITS
from bitmill.support.tables import NONE
from bitmill.targets.aarch64.intrinsics.table import TABLE

ABSENT: Final = "-"
_HEADING: Final = "#"

_SHORT: Final = "v8i8,v16i8,v4i16,v8i16,v2i32,v4i32"
_INTEGERS: Final = _SHORT + ",v1i64,v2i64"
_FLOATS: Final = "v4f16,v8f16,v2f32,v4f32,v2f64"
_GROUPS: Final = {
    "bytes": "v8i8,v16i8",
    "middle": "v4i16,v8i16,v2i32,v4i32",
    "narrow": "v8i8,v4i16,v2i32",
    "full": "v16i8,v8i16,v4i32,v2i64",
    "across": "v8i8,v16i8,v4i16,v8i16,v4i32",
    "short": _SHORT,
    "ints": _INTEGERS,
    "words": "i32,i64",
    "floats": _FLOATS,
    "large": "f32,f64,v1f64",
    "scalars": "f16,f32,f64,v1f64",
    "any": f"{_INTEGERS},{_FLOATS},v1f64,v4bf16,v8bf16",
    ABSENT: "i64",  # which such a row does not mention
}
_SCALARS: Final = {
    "i1": types.I1,
    "i8": types.I8,
    "i16": types.I16,
    "i32": types.I32,
    "i64": types.I64,
    "f16": types.HALF,
    "bf16": types.BFLOAT,
    "f32": types.FLOAT,
    "f64": types.DOUBLE,
    "p": types.PTR,
}
_SPELLINGS: Final = {type: spelling for spelling, type in _SCALARS.items()}
_REFILLED: Final = {"B": types.I8, "H": types.HALF, "F": types.BFLOAT}


@final
class Operand:
    """A result or an argument of a row."""

    def __init__(self, text: str) -> None:
        type, constant, field = text.removeprefix("&").partition("#")
        bits, _, position = field.partition("@")
        self.type: Final = type  # a letter or a spelling
        self.is_tied: Final = text.startswith("&")
        self.is_constant: Final = bool(constant)
        self.bits: Final[i64] = int(bits or 0)  # of its field, if it simply fills one
        self.position: Final[i64] = int(position or 0)


@final
class Row:
    """One line of the table."""

    def __init__(self, line: str) -> None:
        name, signature, groups, feature, form, mnemonic, word = line.split()
        results, _, arguments = signature.partition(":")
        self.name: Final = name
        self.results: Final = [Operand(text) for text in results.split(",") if text]
        self.arguments: Final = [Operand(text) for text in arguments.split(",") if text]
        self.shapes: Final = [
            one for group in groups.split(",") for one in _GROUPS.get(group, group).split(",")
        ]
        self.feature: Final = feature
        self.form: Final = form
        self.mnemonic: Final = mnemonic
        self.word: Final[i64] = NONE if word == ABSENT else int(word, 16)

    def signatures(self, shape: Type) -> list[str]:
        """Return what the row stands for at one of its shapes, each as `results:arguments`."""
        both = [
            ":".join([_spelled(self.results, shape, is_wide), _spelled(self.arguments, shape, is_wide)])
            for is_wide in (False, True)
        ]
        return both[:1] if both[0] == both[1] else both


def rows_named(name: str) -> list[Row]:
    """Return the rows with a name. No others are parsed."""
    found: list[Row] = []
    start = TABLE.find(f"\n{name} ")
    while start >= 0:
        end = TABLE.find("\n", start + 1)
        line = TABLE[start + 1 : end]
        if line.partition(" ")[0] == name != _HEADING:
            found.append(Row(line))
        start = TABLE.find(f"\n{name} ", end)
    return found


def type_named(spelling: str) -> Type:
    """Undo `spell`."""
    if not spelling.startswith("v"):
        return _SCALARS[spelling]
    element = spelling[1:].lstrip("0123456789")
    return shapes.vector_type(_SCALARS[element], int(spelling[1 : -len(element)]))


def spell(type: Type) -> str:
    """Return a type as the table has it. A struct is its members."""
    if type.kind == types.STRUCT_KIND:
        return ",".join([_spell_member(member) for member in type.members])
    return "" if type is types.VOID else _spell_member(type)


def spell_function(type: Type) -> str:
    """Return a function's type as `Row.signatures` does."""
    arguments = [_spell_member(member) for member in type.members[1:]] + ["..."] * type.variadic
    return spell(type.members[0]) + ":" + ",".join(arguments)


def _spell_member(type: Type) -> str:
    scalar = _SPELLINGS.get(type.scalar, "?")
    return f"v{type.count}{scalar}" if shapes.is_vector(type) else scalar


def _spelled(operands: list[Operand], shape: Type, is_wide: bool) -> str:
    return ",".join(
        [spell(_derived(one.type, shape, is_wide)) if one.type.isupper() else one.type for one in operands]
    )


def _derived(letter: str, shape: Type, is_wide: bool) -> Type:
    """Return the type for a letter. `is_wide` chooses where there are two."""
    lane = shape.scalar
    if letter == "T" or letter == "E":
        return shape if letter == "T" else lane
    if letter == "I":
        return shapes.as_integers(shape)
    if letter == "D" or letter == "Q":
        return shapes.vector_type(lane, (WORD_BITS if letter == "D" else REGISTER_BITS) // lane.bits)
    if letter in _REFILLED:
        return shapes.vector_type(_REFILLED[letter], shape.bits // _REFILLED[letter].bits)
    if letter == "G":
        return types.I64 if is_wide else types.I32
    doubled = shapes.integer_type(2 * lane.bits)
    if letter == "W" or letter == "P":
        return (
            shapes.shaped_like(shape, doubled)
            if letter == "W"
            else shapes.vector_type(doubled, shape.count // 2)
        )
    if letter == "L":
        return doubled if doubled.bits > types.I32.bits else types.I32
    return types.I32 if is_wide else lane
