"""The names in a loaded image, as plain values. They are enough for most calls, so a cached module is seldom parsed."""

import os
from typing import TYPE_CHECKING, Any, Final, TypeAlias, final

from bitmill.codegen.binding import is_emitted
from bitmill.ir import module as ir
from bitmill.ir import opcodes, types
from bitmill.ir.attributes import NO_ATTRIBUTES, AttributeList, Attributes
from bitmill.ir.module import Global, Module
from bitmill.ir.types import Type
from bitmill.support.tables import NONE

if TYPE_CHECKING:
    from bitmill.elf.image import Image

# Of a name: its flags, its module, and its place among that one's globals.
Entry: TypeAlias = "tuple[int, int, int]"
IS_FUNCTION: Final = 1
IS_THREAD_LOCAL: Final = 2
IS_CONSTANT: Final = 4
HAS_C_TYPES: Final = 8  # its module has debug information

_LOCAL: Final = (ir.INTERNAL, ir.PRIVATE, ir.APPENDING)
_SCALARS: Final = [
    *(types.VOID, types.PTR, types.I1, types.I8, types.I16, types.I32, types.I64),
    *(types.FLOAT, types.DOUBLE, types.X86_FP80),
]


@final
class Outline:
    """What an image exports, what its modules only declare, and what it imports."""

    def __init__(
        self,
        exports: dict[str, Entry],
        declared: dict[str, Entry],
        imports: dict[bytes, bool],
        prototypes: dict[str, Any],
    ) -> None:
        self.exports: Final = exports
        self.declared: Final = declared
        self.imports: Final = imports  # whether each is thread-local
        # Of the functions that take only scalars, if it comes from the cache.
        self.prototypes: Final = prototypes

    def notes(self, modules: list[Module]) -> tuple[object, ...]:
        """Return the arguments that make it again."""
        prototypes = {
            name: _prototype(aliased_function(modules[entry[1]], entry[2]))
            for name, entry in (self.declared | self.exports).items()
            if entry[0] & IS_FUNCTION
        }
        return self.exports, self.declared, self.imports, prototypes

    def function(self, name: str) -> Global | None:
        """Return a function with the type and the attributes of one in the modules, if those are known."""
        prototype = self.prototypes.get(name)
        if prototype is None:
            return None
        function = Global(NONE, ir.FUNCTION, Type(types.FUNCTION_KIND, 0, 0, 1))
        function.convention, function.type.variadic = prototype[0], prototype[1]
        listed: list[Attributes] = []
        for scalar, flags, alignment, stack_alignment in prototype[2]:
            function.type.members.append(_SCALARS[scalar])
            listed.append(Attributes(flags))
            listed[-1].alignment, listed[-1].stack_alignment = alignment, stack_alignment
        function.attributes = AttributeList(NO_ATTRIBUTES, listed[0], listed[1:])
        return function


def outline_of(modules: list[Module], image: "Image") -> Outline:
    """Return the outline of an image that is yet to be linked."""
    from bitmill.elf.format import STT_TLS, STV_HIDDEN
    from bitmill.elf.image import UNDEFINED
    from bitmill.elf.linkage import symbol_name

    symbols = {name: image.symbols[id] for name, id in image.names.items()}
    imports = {
        name: symbol.type == STT_TLS for name, symbol in symbols.items() if symbol.section == UNDEFINED
    }
    outline = Outline({}, {}, imports, {})
    for number, module in enumerate(modules):
        for value in [value for value in module.globals if value.linkage not in _LOCAL]:
            name = symbol_name(value)
            key, entry = os.fsdecode(name), (_flags(module, value), number, int(value.index))
            if name not in symbols or name in imports:
                outline.declared.setdefault(key, entry)
            elif is_emitted(value) and symbols[name].visibility != STV_HIDDEN:
                known = outline.exports.setdefault(key, entry)
                if _prevails(value, modules[known[1]].globals[known[2]]):
                    outline.exports[key] = entry
    return outline


def definition(module: Module, index: int) -> Global:
    """Return a global, or what it stands for if it is an alias."""
    value = module.globals[index]
    while value.kind == ir.ALIAS and value.initializer is not None and value.initializer.op == opcodes.SYMBOL:
        value = module.globals[value.initializer.aux]
    return value


def aliased_function(module: Module, index: int) -> Global:
    """As `definition`, unless the alias has another type. An alias has no attributes of its own."""
    value, target = module.globals[index], definition(module, index)
    return target if target.type is value.type else value


def _flags(module: Module, value: Global) -> int:
    return (
        IS_FUNCTION * (value.type.kind == types.FUNCTION_KIND)
        | IS_THREAD_LOCAL * (value.thread_local != ir.NOT_THREAD_LOCAL)
        | IS_CONSTANT * definition(module, value.index).constant
        | HAS_C_TYPES * (len(module.units) > 0)
    )


def _prevails(value: Global, known: Global) -> bool:
    is_larger = known.linkage == value.linkage == ir.COMMON and value.type.size > known.type.size
    return value.linkage == ir.EXTERNAL or is_larger


def _prototype(function: Global) -> object:
    members, attributes = function.type.members, function.attributes
    listed = [attributes.result, *[attributes.param(index) for index in range(len(members) - 1)]]
    if any(type not in _SCALARS for type in members) or any(marks.type is not types.VOID for marks in listed):
        return None
    parts = [
        (_SCALARS.index(type), marks.flags, marks.alignment, marks.stack_alignment)
        for type, marks in zip(members, listed, strict=True)
    ]
    return function.convention, function.type.variadic, parts
