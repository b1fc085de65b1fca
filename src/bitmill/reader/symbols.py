"""Read the records of variables, functions, aliases, ifuncs and comdats.

Each starts with the offset and length of its name in the string table. The fields below follow those two.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.records import IN_GLOBAL, Records
from bitmill.errors import Fault, InvalidInputError
from bitmill.ir import module as ir
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.module import Comdat, Global, Module
from bitmill.reader import literals, rules
from bitmill.reader.attribute_table import AttributeTable
from bitmill.reader.constant_table import ConstantTable
from bitmill.reader.rules import require
from bitmill.reader.type_table import TypeTable
from bitmill.support.tables import NO_IDS, NONE, table_of

_TYPE: Final = 2
_LINKAGE: Final = 5

_VARIABLE_FLAGS: Final = 3  # constant, explicit type, and the address space above them
_VARIABLE_INITIALIZER: Final = 4
_VARIABLE_ALIGNMENT: Final = 6
_VARIABLE_SECTION: Final = 7
_VARIABLE_VISIBILITY: Final = 8
_VARIABLE_THREAD_LOCAL: Final = 9
_VARIABLE_UNNAMED: Final = 10
_VARIABLE_COMDAT: Final = 13
_VARIABLE_ATTRIBUTES: Final = 14
_VARIABLE_LOCAL: Final = 15
_VARIABLE_PARTITION_SIZE: Final = 17
_VARIABLE_SANITIZERS: Final = 18
_VARIABLE_CODE_MODEL: Final = 19

_FUNCTION_CONVENTION: Final = 3
_FUNCTION_IS_DECLARATION: Final = 4
_FUNCTION_ATTRIBUTES: Final = 6
_FUNCTION_ALIGNMENT: Final = 7
_FUNCTION_SECTION: Final = 8
_FUNCTION_VISIBILITY: Final = 9
_FUNCTION_COLLECTOR: Final = 10
_FUNCTION_UNNAMED: Final = 11
_FUNCTION_PROLOGUE: Final = 12
_FUNCTION_COMDAT: Final = 14
_FUNCTION_PREFIX: Final = 15
_FUNCTION_PERSONALITY: Final = 16
_FUNCTION_LOCAL: Final = 17
_FUNCTION_SPACE: Final = 18
_FUNCTION_PARTITION_SIZE: Final = 20

_ALIAS_SPACE: Final = 3
_ALIAS_TARGET: Final = 4
_ALIAS_VISIBILITY: Final = 6
_ALIAS_THREAD_LOCAL: Final = 8
_ALIAS_UNNAMED: Final = 9
_ALIAS_LOCAL: Final = 10
_IFUNC_LOCAL: Final = 7

_COMDAT_SELECTION: Final = 2
_NO_DEDUPLICATION: Final = 4
_UNNAMED_EVERYWHERE: Final = 1
_MEMORY_TAGGED: Final = 4
_SMALL_CODE_MODEL: Final = 2  # after none and tiny
_PARTITION: Final = "-fsymbol-partition"

_LINKAGES: Final = {
    0: ir.EXTERNAL,
    1: ir.WEAK,
    2: ir.APPENDING,
    3: ir.INTERNAL,
    4: ir.LINK_ONCE,
    7: ir.EXTERNAL_WEAK,
    8: ir.COMMON,
    9: ir.PRIVATE,
    10: ir.WEAK_ODR,
    11: ir.LINK_ONCE_ODR,
    12: ir.AVAILABLE_EXTERNALLY,
    16: ir.WEAK,
    17: ir.WEAK_ODR,
    18: ir.LINK_ONCE,
    19: ir.LINK_ONCE_ODR,
}
_LINKAGE_TABLE: Final = table_of([_LINKAGES.get(number, NONE) for number in range(max(_LINKAGES) + 1)])

# What is kept of each global until its name and its operand are known.
_NAME_OFFSET: Final = 0
_NAME_LENGTH: Final = 1
_OPERAND: Final = 2  # the value number of its initialiser, target or personality
_KEPT_FIELDS: Final = 3


@final
class SymbolReader:
    """Fills `Module.globals`. Initialisers and names come later, so it remembers where they will be."""

    def __init__(
        self, module: Module, table: TypeTable, attributes: AttributeTable, constants: ConstantTable
    ) -> None:
        self._module = module
        self._globals = module.globals
        self._types = table
        self._attributes = attributes
        self._constants = constants
        self.sections = [b""]
        self.with_bodies = vec[i64]()  # in the order of the bodies
        self._comdats: list[Comdat] = []
        self._comdat_names = vec[i64]()  # the offset and length of each
        self._kept = NO_IDS

    def read_comdat(self, records: Records) -> None:
        """Read the record of a comdat."""
        self._comdats.append(Comdat(len(self._comdats), records.at(_COMDAT_SELECTION) != _NO_DEDUPLICATION))
        self._module.comdat_count += 1
        self._comdat_names = append(append(self._comdat_names, records.at(0)), records.at(1))

    def read_variable(self, records: Records) -> None:
        """Read the record of a variable."""
        flags = records.at(_VARIABLE_FLAGS)
        require(flags & 2 != 0, "a variable does not state its type")
        symbol = self._add(records, ir.VARIABLE, flags >> 2, _optional_value(records, _VARIABLE_INITIALIZER))
        symbol.defined = records.at(_VARIABLE_INITIALIZER) != 0
        require(symbol.type.sized or symbol.type.kind >= types.ARRAY_KIND, "a variable has no storable type")
        symbol.constant = flags & 1 != 0
        symbol.alignment = rules.alignment(records.at(_VARIABLE_ALIGNMENT))
        symbol.thread_local = _thread_local(records.optional(_VARIABLE_THREAD_LOCAL))
        symbol.unnamed_address = records.optional(_VARIABLE_UNNAMED) == _UNNAMED_EVERYWHERE
        symbol.attributes = self._attributes.at(records.optional(_VARIABLE_ATTRIBUTES))
        self._place(symbol, records.at(_VARIABLE_SECTION), records.optional(_VARIABLE_COMDAT))
        _bind(symbol, records.optional(_VARIABLE_VISIBILITY), records.optional(_VARIABLE_LOCAL))
        if records.optional(_VARIABLE_SANITIZERS) & _MEMORY_TAGGED != 0:
            symbol.unsupported = "-fsanitize=memtag (memory tagging)"
        model = records.optional(_VARIABLE_CODE_MODEL)
        symbol.is_large, symbol.is_small = model > _SMALL_CODE_MODEL, 0 < model <= _SMALL_CODE_MODEL
        if records.optional(_VARIABLE_PARTITION_SIZE) != 0:
            symbol.unsupported = _PARTITION

    def read_function(self, records: Records) -> None:
        """Read the record of a function."""
        personality = _optional_value(records, _FUNCTION_PERSONALITY)
        symbol = self._add(records, ir.FUNCTION, records.optional(_FUNCTION_SPACE), personality)
        require(symbol.type.kind == types.FUNCTION_KIND, "a function has another type")
        symbol.defined = records.at(_FUNCTION_IS_DECLARATION) == 0
        symbol.convention = records.at(_FUNCTION_CONVENTION)
        require(0 <= symbol.convention <= codes.CALL_CONVENTION_MASK, "a calling convention is out of range")
        symbol.attributes = self._attributes.at(records.at(_FUNCTION_ATTRIBUTES))
        symbol.alignment = rules.alignment(records.at(_FUNCTION_ALIGNMENT))
        symbol.unnamed_address = records.optional(_FUNCTION_UNNAMED) == _UNNAMED_EVERYWHERE
        self._place(symbol, records.at(_FUNCTION_SECTION), records.optional(_FUNCTION_COMDAT))
        _bind(symbol, records.at(_FUNCTION_VISIBILITY), records.optional(_FUNCTION_LOCAL))
        if records.optional(_FUNCTION_COLLECTOR) != 0:
            symbol.unsupported = "a garbage collection strategy"
        if records.optional(_FUNCTION_PROLOGUE) != 0:
            symbol.unsupported = "prologue data (as for -fsanitize=function of clang 14)"
        if records.optional(_FUNCTION_PREFIX) != 0:
            symbol.unsupported = "prefix data"
        if records.optional(_FUNCTION_PARTITION_SIZE) != 0:
            symbol.unsupported = _PARTITION
        if symbol.defined:
            if not symbol.section:
                symbol.section = symbol.attributes.function.strings.get(b"implicit-section-name", b"")
            self.with_bodies = append(self.with_bodies, symbol.index)

    def read_alias(self, records: Records, code: i64) -> None:
        """Read the record of an alias or an ifunc."""
        kind: i64 = ir.ALIAS if code == codes.MODULE_ALIAS else ir.IFUNC
        target = records.at(_ALIAS_TARGET) & codes.VALUE_NUMBER_MASK
        symbol = self._add(records, kind, records.at(_ALIAS_SPACE), target)
        symbol.defined = True
        if kind == ir.ALIAS:
            symbol.thread_local = _thread_local(records.optional(_ALIAS_THREAD_LOCAL))
            symbol.unnamed_address = records.optional(_ALIAS_UNNAMED) == _UNNAMED_EVERYWHERE
        local = records.optional(_ALIAS_LOCAL if kind == ir.ALIAS else _IFUNC_LOCAL)
        _bind(symbol, records.optional(_ALIAS_VISIBILITY), local)

    def resolve(self) -> None:
        """Attach initialisers, targets and personalities, once all the constants are known."""
        for symbol in self._globals:
            operand = self._kept[_KEPT_FIELDS * symbol.index + _OPERAND]
            if operand != NONE:
                try:
                    _attach(symbol, self._constants.initializer(operand))
                except InvalidInputError as error:
                    raise Fault(str(error), IN_GLOBAL, symbol.index) from None
        self._check_aliases()

    def name(self, table: bytes) -> None:
        """Give every global and comdat its name."""
        seen: set[bytes] = set()
        named: i64 = 0
        for symbol in self._globals:
            kept = _KEPT_FIELDS * symbol.index
            symbol.name = _name(table, self._kept[kept + _NAME_OFFSET], self._kept[kept + _NAME_LENGTH])
            if len(symbol.name):
                seen.add(symbol.name)
                named += 1
        require(len(seen) == named, "two globals have the same name")
        self._name_comdats(table)
        self._kept = self._comdat_names = NO_IDS

    def _name_comdats(self, table: bytes) -> None:
        """A comdat's name is nearly always that of a global in it, and then they share its bytes."""
        spans = self._comdat_names
        for symbol in self._globals:
            comdat, kept = symbol.comdat, _KEPT_FIELDS * symbol.index
            if (
                comdat is not None
                and spans[2 * comdat.index] == self._kept[kept + _NAME_OFFSET]
                and spans[2 * comdat.index + 1] == self._kept[kept + _NAME_LENGTH]
            ):
                comdat.name = symbol.name
        for comdat in self._comdats:
            if not comdat.name:
                comdat.name = _name(table, spans[2 * comdat.index], spans[2 * comdat.index + 1])

    def _add(self, records: Records, kind: i64, space: i64, operand: i64) -> Global:
        symbol = Global(len(self._globals), kind, self._types.at(records.at(_TYPE)))
        linkage = records.at(_LINKAGE)
        symbol.linkage = _LINKAGE_TABLE[linkage] if 0 <= linkage < len(_LINKAGE_TABLE) else i64(NONE)
        require(symbol.linkage != NONE, "a global has an unknown linkage")
        address = literals.typed(op.SYMBOL, self._types.pointer(space), 0)
        address.aux = symbol.index
        symbol.unsupported = address.unsupported or symbol.type.unsupported
        self._constants.add(address)
        self._globals.append(symbol)
        self._kept = append(append(append(self._kept, records.at(0)), records.at(1)), operand)
        return symbol

    def _place(self, symbol: Global, section: i64, comdat: i64) -> None:
        require(0 <= section < len(self.sections), "a global is in a section that is not defined")
        require(0 <= comdat <= len(self._comdats), "a global is in a comdat that is not defined")
        symbol.section = self.sections[section]
        if comdat != 0:
            symbol.comdat = self._comdats[comdat - 1]

    def _check_aliases(self) -> None:
        walks: dict[int, int] = {}  # for each alias, the walk that first reached it
        for start in self._globals:
            symbol = start
            while symbol.kind == ir.ALIAS and symbol.index not in walks:
                walks[symbol.index] = start.index
                target = symbol.initializer
                if target is None or target.op != op.SYMBOL:
                    break
                symbol = self._globals[target.aux]
                if not symbol.defined:
                    raise Fault("an alias names a global that is not defined", IN_GLOBAL, start.index)
                if walks.get(symbol.index, NONE) == start.index:
                    raise Fault("an alias names itself", IN_GLOBAL, symbol.index)


def _optional_value(records: Records, field: i64) -> i64:
    return (records.optional(field) & codes.VALUE_NUMBER_MASK) - 1


def _thread_local(model: i64) -> i64:
    return model if 0 <= model <= ir.LOCAL_EXEC else i64(ir.GENERAL_DYNAMIC)


def _bind(symbol: Global, visibility: i64, local: i64) -> None:
    linkage = symbol.linkage
    if symbol.defined:
        require(linkage != ir.EXTERNAL_WEAK, "a definition has the linkage of a declaration")
    else:
        require(linkage in (ir.EXTERNAL, ir.EXTERNAL_WEAK), "a declaration has the linkage of a definition")
    if symbol.kind != ir.VARIABLE:
        require(linkage not in (ir.COMMON, ir.APPENDING), "only a variable can be common or appending")
    is_private = linkage == ir.INTERNAL or linkage == ir.PRIVATE
    if not is_private and (visibility == ir.HIDDEN or visibility == ir.PROTECTED):
        symbol.visibility = visibility
    is_hidden = symbol.visibility != ir.DEFAULT_VISIBILITY and linkage != ir.EXTERNAL_WEAK
    symbol.dso_local = local == 1 or is_private or is_hidden


def _attach(symbol: Global, constant: Constant) -> None:
    require(constant.op != op.INLINE_ASSEMBLY, "inline assembly is the value of a global")
    if symbol.kind == ir.VARIABLE:
        require(constant.type is symbol.type, "a variable's initialiser has the wrong type")
    else:
        require(
            constant.type.kind == types.POINTER_KIND, "an alias, resolver or personality is not a pointer"
        )
    if symbol.kind == ir.FUNCTION:
        symbol.personality = constant
    else:
        symbol.initializer = constant
    symbol.unsupported = symbol.unsupported or constant.unsupported


def _name(table: bytes, start: i64, length: i64) -> bytes:
    if start < 0 or length < 0 or start > len(table) or length > len(table) - start:
        raise InvalidInputError("a name lies outside the string table")
    return table[start : start + length]
