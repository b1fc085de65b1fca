"""Do what `.symver NAME, VERSIONED[, remove]` asks, once every symbol is defined that will be.

A reference to a name that stays undefined becomes one to the version. A definition gets the versioned name too, and with
`remove` or `@@@` only that. `@@@` stands for `@@` in a definition, and for `@` in a reference.
"""

from bitmill.elf import format as elf
from bitmill.elf.image import UNDEFINED, Image, Symbol
from bitmill.errors import InvalidInputError, printable


def apply_versions(image: Image, names: dict[bytes, int], listed: bytes) -> None:
    """`names` has the module's own symbols, and `listed` the arguments of each directive, ended by a zero."""
    renamed: list[tuple[int, bytes]] = []
    for arguments in dict.fromkeys(listed.split(b"\0")[:-1]):
        words = [word.strip() for word in arguments.split(b",")]
        if len(words) < 2 or b"@" not in words[1] or words[2:] not in ([], [b"remove"]):
            raise InvalidInputError(f"the directive .symver {printable(arguments[:100])} is malformed")
        id = names.get(words[0], image.names.get(words[0]))
        if id is None:
            id = next((n for n, symbol in enumerate(image.symbols) if symbol.name == words[0]), None)
        if id is None:
            continue
        symbol = image.symbols[id]
        versioned = words[1].replace(b"@@@", b"@" if symbol.section == UNDEFINED else b"@@")
        if symbol.section == UNDEFINED and b"@@" in versioned:
            raise InvalidInputError(f"the default version {printable(versioned)} must be defined")
        if symbol.section == UNDEFINED or len(words) > 2 or versioned != words[1]:
            renamed.append((id, versioned))
        else:
            _define_alias(image, symbol, versioned)
    for id, versioned in renamed:
        symbol = image.symbols[id]
        if b"@" in symbol.name and symbol.section != UNDEFINED:
            _define_alias(image, symbol, versioned)
        elif image.names.pop(symbol.name, None) is None or image.names.setdefault(versioned, id) == id:
            symbol.name = versioned
        elif symbol.section == UNDEFINED:
            symbol.name = versioned  # a second reference to the same thing
        else:
            _define_alias(image, symbol, versioned)
            symbol.binding = elf.STB_LOCAL


def _define_alias(image: Image, symbol: Symbol, name: bytes) -> None:
    alias = image.symbols[image.named(name)]
    if alias.section != UNDEFINED:
        raise InvalidInputError(f"symbol {printable(name)} is defined twice")
    alias.define(symbol.section, symbol.value, symbol.size, symbol.type)
    alias.binding, alias.visibility, alias.listed = symbol.binding, symbol.visibility, True
