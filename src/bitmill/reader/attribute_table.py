"""Build the module's attribute lists. `requests` says which attributes are refused."""

from typing import Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

from bitmill import requests
from bitmill.container import attribute_codes as form
from bitmill.container import codes, limits
from bitmill.container.attribute_codes import KIND_NAMES
from bitmill.container.records import END_BLOCK, IN_ATTRIBUTES, Records, characters
from bitmill.errors import Fault, InvalidInputError, unsupported
from bitmill.ir import attributes as ir
from bitmill.ir.attributes import EMPTY_LIST, NO_ATTRIBUTES, AttributeList, Attributes
from bitmill.reader.type_table import TypeTable
from bitmill.support.tables import NO_IDS, NONE, filled

_LARGEST_ALIGNMENT: Final = 1 << 32
_FLAGS: Final = {
    b"byval": ir.BY_VALUE,
    b"inreg": ir.IN_REGISTER,
    b"minsize": ir.OPTIMIZE_FOR_SIZE,
    b"naked": ir.NAKED,
    b"nest": ir.NEST,
    b"nobuiltin": ir.NO_BUILTIN,
    b"noimplicitfloat": ir.NO_IMPLICIT_FLOAT,
    b"nomerge": ir.NO_MERGE,
    b"nonlazybind": ir.NON_LAZY_BIND,
    b"noredzone": ir.NO_RED_ZONE,
    b"noreturn": ir.NO_RETURN,
    b"nounwind": ir.NO_UNWIND,
    b"optsize": ir.OPTIMIZE_FOR_SIZE,
    b"returns_twice": ir.RETURNS_TWICE,
    b"signext": ir.SIGN_EXTEND,
    b"ssp": ir.STACK_PROTECT,
    b"sspreq": ir.STACK_PROTECT_REQUIRED,
    b"sspstrong": ir.STACK_PROTECT_STRONG,
    b"sret": ir.STRUCT_RETURN,
    # An inline `sqrt` would be dropped if unused, and its exceptions with it.
    b"strictfp": ir.STRICT_FP | ir.NO_BUILTIN,
    b"zeroext": ir.ZERO_EXTEND,
    b"cold": ir.COLD,
    b"optnone": ir.OPTIMIZE_NONE,
    b"inalloca": ir.UNSUPPORTED_PASSING,
    b"swiftself": ir.UNSUPPORTED_PASSING,
    b"swifterror": ir.UNSUPPORTED_PASSING,
    b"nocf_check": ir.NO_CF_CHECK,
    b"preallocated": ir.UNSUPPORTED_PASSING,
    b"swiftasync": ir.UNSUPPORTED_PASSING,
}


_ALIGN: Final[i64] = KIND_NAMES.index(b"align")
_ALIGN_STACK: Final[i64] = KIND_NAMES.index(b"alignstack")
_REFUSED: Final = 1 << 62  # among the flags of a kind


@final
class _GroupDecoder:
    """A cursor in the kept records of groups. A group is the attributes of one position in a list."""

    def __init__(self, operands: vec[i64], types: TypeTable, lists_all: bool) -> None:
        self._lists_all: Final = lists_all
        self._operands: Final = operands
        self._types: Final = types
        self._flags: Final = filled(NONE, len(KIND_NAMES))  # of each kind, once it has been met
        self._index: i64 = 0
        self._end: i64 = 0

    def decode(self, start: i64, end: i64) -> Attributes:
        """Return the attributes in a range of operands. Most groups have none that bear on code."""
        self._index, self._end = start, end
        attributes = NO_ATTRIBUTES
        if self._lists_all:
            attributes = Attributes()
            attributes.listed = {}
        while self._index < end:
            encoding = self._take()
            if encoding == form.KEY or encoding == form.KEY_AND_VALUE:
                key = self._string()
                attributes = _own(attributes)
                _add_string(attributes, key, self._string() if encoding == form.KEY_AND_VALUE else b"")
                continue
            kind = self._take()
            first = self._index
            if flags := self._flags_of(kind):
                attributes = _own(attributes)
                attributes.flags |= flags & ~_REFUSED
                if flags & _REFUSED and not attributes.unsupported:
                    attributes.unsupported = requests.ATTRIBUTES.refusal(KIND_NAMES[kind])
            if encoding == form.NUMBER:
                number = self._take()
                if kind == _ALIGN or kind == _ALIGN_STACK:
                    attributes = _own(attributes)
                    _set_alignment(attributes, kind, number)
            elif encoding == form.TYPE:
                attributes = _own(attributes)
                attributes.type = self._types.at(self._take())
            elif encoding == form.RANGE or encoding == form.RANGE_LIST:
                count = self._take() if encoding == form.RANGE_LIST else i64(1)
                self._skip_ranges(count, self._take())
            elif encoding != form.FLAG and encoding != form.ABSENT_TYPE:
                raise unsupported(f"attribute encoding {encoding}, from a newer LLVM,")
            if attributes.listed is not None and 0 <= kind < len(KIND_NAMES):
                attributes.listed[KIND_NAMES[kind]] = self._argument(encoding, first)
        if attributes.flags & ir.BY_VALUE != 0 and not attributes.type.sized:
            raise InvalidInputError("a byval attribute has no sized type (before LLVM 12 none was stated)")
        return attributes

    def _argument(self, encoding: i64, first: i64) -> object:
        """Return what an attribute's operands say. Ranges are pairs of bounds, unless they have over 64 bits."""
        if encoding == form.NUMBER:
            return self._operands[first]
        if encoding == form.TYPE:
            return self._types.at(self._operands[first])
        first += i64(encoding == form.RANGE_LIST)
        if (encoding != form.RANGE and encoding != form.RANGE_LIST) or self._operands[first] > 64:
            return True
        bounds = [int(codes.signed(self._operands[index])) for index in range(first + 1, self._index)]
        return tuple(bounds) if encoding == form.RANGE else tuple(zip(bounds[::2], bounds[1::2], strict=True))

    def _flags_of(self, kind: i64) -> i64:
        if kind < 0 or kind >= len(self._flags):
            return 0
        if self._flags[kind] == NONE:
            name = KIND_NAMES[kind]
            self._flags[kind] = _FLAGS.get(name, 0) | (_REFUSED if requests.ATTRIBUTES.refusal(name) else 0)
        return self._flags[kind]

    def _take(self) -> i64:
        if self._index >= self._end:
            raise _cut_short()
        self._index += 1
        return self._operands[self._index - 1]

    def _string(self) -> bytes:
        start = end = self._index
        while end < self._end and self._operands[end] != 0:
            end += 1
        self._index = end
        self._take()
        return characters(self._operands, start, end)

    def _skip_ranges(self, count: i64, bits: i64) -> None:
        for _ in range(count):
            for _word in range(form.range_words(self._take()) if bits > 64 else i64(2)):
                self._take()


def _cut_short() -> InvalidInputError:
    return InvalidInputError("an attribute is cut short")


def _own(attributes: Attributes) -> Attributes:
    return Attributes() if attributes is NO_ATTRIBUTES else attributes


def _add_string(attributes: Attributes, key: bytes, value: bytes) -> None:
    attributes.strings[key] = value
    attributes.unsupported = attributes.unsupported or requests.ATTRIBUTES.refusal(key, value)
    if key == b"no-jump-tables" and value == b"true":
        attributes.flags |= ir.NO_JUMP_TABLES
    elif key.startswith(b"instrument-function-"):
        attributes.flags |= ir.PROFILED
    elif key.startswith(b"patchable-function-") or key == b"zero-call-used-regs" or key == b"fentry-call":
        attributes.flags |= ir.INSTRUMENTED


def _set_alignment(attributes: Attributes, kind: i64, value: i64) -> None:
    if value < 0 or value > _LARGEST_ALIGNMENT or value & (value - 1) != 0:
        raise InvalidInputError("an alignment attribute is not a power of two")
    if kind == _ALIGN:
        attributes.alignment = value
    else:
        attributes.stack_alignment = value


@final
@mypyc_attr(acyclic=True)
class _Group:
    def __init__(self, position: i64, attributes: Attributes) -> None:
        self.position: Final = position
        self.attributes: Final = attributes


@final
class AttributeTable:
    """Attribute lists by number. Like types, they are built once the data layout is known."""

    def __init__(self, lists_all: bool = False) -> None:
        self._lists_all: Final = lists_all
        self._lists = vec[AttributeList]([EMPTY_LIST])
        self._group_records = NO_IDS  # each is its count, then its operands
        self._list_records = NO_IDS
        self.concern_callers = False  # some attribute is one of `requests.CALL_ATTRIBUTES`

    def read(self, records: Records) -> None:
        """Keep the records of a block of groups or of lists."""
        while (code := records.next_record()) != END_BLOCK:
            if code == codes.ATTRIBUTE_GROUP:
                self._group_records = _with_record(self._group_records, records)
            elif code == codes.ATTRIBUTE_LIST:
                self._list_records = _with_record(self._list_records, records)

    def build(self, types: TypeTable) -> None:
        """Turn the records into lists."""
        groups = self._build_groups(types)
        fields = self._list_records
        positions: i64 = 0
        start: i64 = 0
        while start < len(fields):
            attributes = EMPTY_LIST
            end = start + 1 + fields[start]
            for index in range(start + 1, end):
                group = groups.get(fields[index])
                if group is None:
                    raise InvalidInputError(f"attribute group {fields[index]} is not defined")
                attributes = _with_group(attributes, group)
            self._lists = append(self._lists, attributes)
            positions += len(attributes.params)
            if positions > limits.ATTRIBUTE_POSITIONS:
                raise limits.exceeded("the size of the attribute lists", limits.ATTRIBUTE_POSITIONS)
            start = end
        self._group_records = self._list_records = NO_IDS

    def _build_groups(self, types: TypeTable) -> dict[int, _Group]:
        """A group's record is its number, its position, and its attributes."""
        for_callers = set(requests.CALL_ATTRIBUTES.acted_on())
        fields = self._group_records
        decoder = _GroupDecoder(fields, types, self._lists_all)
        groups: dict[int, _Group] = {}
        start: i64 = 0
        while start < len(fields):
            if fields[start] < 2:
                raise _cut_short()
            end = start + 1 + fields[start]
            try:
                attributes = decoder.decode(start + 3, end)
            except InvalidInputError as error:
                raise Fault(str(error), IN_ATTRIBUTES, fields[start + 1]) from None
            groups[fields[start + 1]] = _Group(fields[start + 2], attributes)
            if attributes.strings and not for_callers.isdisjoint(attributes.strings):
                self.concern_callers = True
            start = end
        return groups

    def at(self, number: i64) -> AttributeList:
        """Return the list that an operand names."""
        if number < 0 or number >= len(self._lists):
            raise InvalidInputError(f"attribute list {number} is not defined")
        return self._lists[number]


def _with_record(fields: vec[i64], records: Records) -> vec[i64]:
    return extend(append(fields, records.count), records.copy())


def _with_group(target: AttributeList, group: _Group) -> AttributeList:
    position = group.position
    if position != form.FUNCTION_POSITION and (position < 0 or position > limits.PARAMETERS):
        raise limits.exceeded("the number of parameters", limits.PARAMETERS)
    if group.attributes is NO_ATTRIBUTES:
        return target
    if target is EMPTY_LIST:
        target = AttributeList(NO_ATTRIBUTES, NO_ATTRIBUTES, [])
    if position == form.FUNCTION_POSITION:
        target.function = _merged(target.function, group.attributes)
    elif position == form.RESULT_POSITION:
        target.result = _merged(target.result, group.attributes)
    else:
        while len(target.params) < position:
            target.params.append(NO_ATTRIBUTES)
        target.params[position - 1] = _merged(target.params[position - 1], group.attributes)
    return target


def _merged(old: Attributes, new: Attributes) -> Attributes:
    return new if old is NO_ATTRIBUTES else old.merged(new)
