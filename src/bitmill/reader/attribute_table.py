"""Build the module's attribute lists. Attributes that do not bear on code generation are skipped."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill.container import codes, limits
from bitmill.container.records import END_BLOCK, Records, characters
from bitmill.errors import InvalidInputError, UnsupportedError
from bitmill.ir import attributes as ir
from bitmill.ir.attributes import EMPTY_LIST, NO_ATTRIBUTES, AttributeList, Attributes
from bitmill.ir.types import VOID
from bitmill.reader.type_table import TypeTable

# How an attribute is encoded.
_FLAG: Final = 0
_NUMBER: Final = 1
_KEY: Final = 3
_KEY_AND_VALUE: Final = 4
_ABSENT_TYPE: Final = 5
_TYPE: Final = 6
_RANGE: Final = 7
_RANGE_LIST: Final = 8

_FUNCTION_POSITION: Final = 0xFFFFFFFF
_RESULT_POSITION: Final = 0
_LARGEST_ALIGNMENT: Final = 1 << 32

# The kinds of attribute, by their number in bitcode.
_ALIGNMENT: Final = 1
_STACK_ALIGNMENT: Final = 25
_FLAGS: Final = {
    3: ir.BY_VALUE,
    5: ir.IN_REGISTER,
    6: ir.OPTIMIZE_FOR_SIZE,  # minsize
    7: ir.NAKED,
    8: ir.NEST,
    10: ir.NO_BUILTIN,
    13: ir.NO_IMPLICIT_FLOAT,
    15: ir.NON_LAZY_BIND,
    16: ir.NO_RED_ZONE,
    17: ir.NO_RETURN,
    18: ir.NO_UNWIND,
    19: ir.OPTIMIZE_FOR_SIZE,
    23: ir.RETURNS_TWICE,
    24: ir.SIGN_EXTEND,
    26: ir.STACK_PROTECT,
    27: ir.STACK_PROTECT_REQUIRED,
    28: ir.STACK_PROTECT_STRONG,
    29: ir.STRUCT_RETURN,
    34: ir.ZERO_EXTEND,
    36: ir.COLD,
    37: ir.OPTIMIZE_NONE,
    38: ir.FOREIGN_PASSING,  # inalloca
    44: ir.FOREIGN_HARDENING,  # safestack
    46: ir.FOREIGN_PASSING,  # swiftself
    47: ir.FOREIGN_PASSING,  # swifterror
    56: ir.NO_CF_CHECK,
    58: ir.FOREIGN_HARDENING,  # shadowcallstack
    59: ir.FOREIGN_HARDENING,  # speculative_load_hardening
    64: ir.FOREIGN_HARDENING,  # sanitize_memtag
    65: ir.FOREIGN_PASSING,  # preallocated
    75: ir.FOREIGN_PASSING,  # swiftasync
    84: ir.FOREIGN_HARDENING,  # fn_ret_thunk_extern
}


@final
@mypyc_attr(acyclic=True)
class _Group:
    """The attributes of one position in a list."""

    def __init__(self, operands: vec[i64]) -> None:
        self._operands = operands
        self._index: i64 = 0
        self.number = self._take()
        self.position = self._take()
        self.attributes = Attributes()

    def decode(self, types: TypeTable) -> None:
        attributes = self.attributes
        while self._index < len(self._operands):
            encoding = self._take()
            if encoding == _KEY or encoding == _KEY_AND_VALUE:
                key = self._string()
                attributes.strings[key] = self._string() if encoding == _KEY_AND_VALUE else b""
                continue
            kind = self._take()
            attributes.flags |= _FLAGS.get(kind, 0)
            if encoding == _NUMBER:
                self._number(kind, self._take())
            elif encoding == _TYPE:
                attributes.type = types.at(self._take())
            elif encoding == _RANGE or encoding == _RANGE_LIST:
                count = self._take() if encoding == _RANGE_LIST else i64(1)
                self._skip_ranges(count, self._take())
            elif encoding != _FLAG and encoding != _ABSENT_TYPE:
                raise UnsupportedError(f"attribute encoding {encoding}, from a newer LLVM, is not supported")
        if attributes.flags & ir.BY_VALUE != 0 and not attributes.type.sized:
            raise InvalidInputError("a byval attribute has no sized type (before LLVM 12 none was stated)")

    def _take(self) -> i64:
        if self._index >= len(self._operands):
            raise InvalidInputError("an attribute is cut short")
        self._index += 1
        return self._operands[self._index - 1]

    def _string(self) -> bytes:
        start = self._index
        while self._take() != 0:
            pass
        return characters(self._operands, start, self._index - 1)

    def _number(self, kind: i64, value: i64) -> None:
        if kind != _ALIGNMENT and kind != _STACK_ALIGNMENT:
            return
        if value < 0 or value > _LARGEST_ALIGNMENT or value & (value - 1) != 0:
            raise InvalidInputError("an alignment attribute is not a power of two")
        if kind == _ALIGNMENT:
            self.attributes.alignment = value
        else:
            self.attributes.stack_alignment = value

    def _skip_ranges(self, count: i64, bits: i64) -> None:
        for _ in range(count):
            for _word in range(range_words(self._take()) if bits > 64 else i64(2)):
                self._take()


def range_words(counts: i64) -> i64:
    """Return the number of words in the two bounds of a range wider than 64 bits."""
    return (counts & 0xFFFFFFFF) + ((counts >> 32) & 0xFFFFFFFF)


@final
class AttributeTable:
    """Attribute lists by number. Like types, they are built once the data layout is known."""

    def __init__(self) -> None:
        self._lists = [EMPTY_LIST]
        self._groups: dict[int, _Group] = {}
        self._members: list[list[int]] = []

    def read(self, records: Records) -> None:
        """Keep the records of a block of groups or of lists."""
        while (code := records.next_record()) != END_BLOCK:
            if code == codes.ATTRIBUTE_GROUP:
                group = _Group(records.copy())
                self._groups[group.number] = group
            elif code == codes.ATTRIBUTE_LIST:
                self._members.append([records.operands[index] for index in range(records.count)])

    def build(self, types: TypeTable) -> None:
        """Turn the records into lists."""
        for group in self._groups.values():
            group.decode(types)
        positions: i64 = 0
        for members in self._members:
            attributes = AttributeList(NO_ATTRIBUTES, NO_ATTRIBUTES, [])
            for number in members:
                if number not in self._groups:
                    raise InvalidInputError(f"attribute group {number} is not defined")
                _place(attributes, self._groups[number])
            self._lists.append(attributes)
            positions += len(attributes.params)
            if positions > limits.ATTRIBUTE_POSITIONS:
                raise limits.exceeded("the size of the attribute lists", limits.ATTRIBUTE_POSITIONS)
        self._groups, self._members = {}, []

    def at(self, number: i64) -> AttributeList:
        """Return the list that an operand names."""
        if number < 0 or number >= len(self._lists):
            raise InvalidInputError(f"attribute list {number} is not defined")
        return self._lists[number]


def _place(target: AttributeList, group: _Group) -> None:
    position = group.position
    if position == _FUNCTION_POSITION:
        target.function = _merged(target.function, group.attributes)
    elif position == _RESULT_POSITION:
        target.result = _merged(target.result, group.attributes)
    elif position < 0 or position > limits.PARAMETERS:
        raise limits.exceeded("the number of parameters", limits.PARAMETERS)
    else:
        while len(target.params) < position:
            target.params.append(NO_ATTRIBUTES)
        target.params[position - 1] = _merged(target.params[position - 1], group.attributes)


def _merged(old: Attributes, new: Attributes) -> Attributes:
    if old is NO_ATTRIBUTES:
        return new
    both = Attributes(old.flags | new.flags)
    both.alignment = new.alignment or old.alignment
    both.stack_alignment = new.stack_alignment or old.stack_alignment
    both.type = old.type if new.type is VOID else new.type
    both.strings = {**old.strings, **new.strings}
    return both
