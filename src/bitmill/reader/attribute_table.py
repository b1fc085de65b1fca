"""Build the module's attribute lists. `requests` says which attributes are refused."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr

from bitmill import requests
from bitmill.container import codes, limits
from bitmill.container.records import END_BLOCK, Records, characters
from bitmill.errors import InvalidInputError, unsupported
from bitmill.ir import attributes as ir
from bitmill.ir.attributes import EMPTY_LIST, NO_ATTRIBUTES, AttributeList, Attributes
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

# The attributes that are not strings, by their number in bitcode.
KIND_NAMES: Final = (
    b"none align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture "
    b"noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone "
    b"readonly returned returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address "
    b"sanitize_thread sanitize_memory uwtable zeroext builtin cold optnone inalloca nonnull jumptable "
    b"dereferenceable dereferenceable_or_null convergent safestack argmemonly swiftself swifterror "
    b"norecurse inaccessiblememonly inaccessiblemem_or_argmemonly allocsize writeonly speculatable "
    b"strictfp sanitize_hwaddress nocf_check optforfuzzing shadowcallstack speculative_load_hardening "
    b"immarg willreturn nofree nosync sanitize_memtag preallocated nomerge null_pointer_is_valid noundef "
    b"byref mustprogress nocallback hot noprofile vscale_range swiftasync nosanitize_coverage elementtype "
    b"disable_sanitizer_instrumentation nosanitize_bounds allocalign allocptr allockind presplitcoroutine "
    b"fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable coro_only_destroy_when_complete "
    b"dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable sanitize_realtime "
    b"sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures "
    b"dead_on_return sanitize_alloc_token nocreateundeforpoison "
).split()
_FLAGS: Final = {
    b"byval": ir.BY_VALUE,
    b"inreg": ir.IN_REGISTER,
    b"minsize": ir.OPTIMIZE_FOR_SIZE,
    b"naked": ir.NAKED,
    b"nest": ir.NEST,
    b"nobuiltin": ir.NO_BUILTIN,
    b"noimplicitfloat": ir.NO_IMPLICIT_FLOAT,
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
    b"strictfp": ir.NO_BUILTIN,  # an inline `sqrt` would be dropped if unused, and its exceptions with it
    b"zeroext": ir.ZERO_EXTEND,
    b"cold": ir.COLD,
    b"optnone": ir.OPTIMIZE_NONE,
    b"inalloca": ir.FOREIGN_PASSING,
    b"swiftself": ir.FOREIGN_PASSING,
    b"swifterror": ir.FOREIGN_PASSING,
    b"nocf_check": ir.NO_CF_CHECK,
    b"preallocated": ir.FOREIGN_PASSING,
    b"swiftasync": ir.FOREIGN_PASSING,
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
                self._add_string(key, self._string() if encoding == _KEY_AND_VALUE else b"")
                continue
            number = self._take()
            kind = KIND_NAMES[number] if 0 <= number < len(KIND_NAMES) else b""
            attributes.foreign = attributes.foreign or requests.ATTRIBUTES.refusal(kind)
            attributes.flags |= _FLAGS.get(kind, 0)
            if encoding == _NUMBER:
                self._number(kind, self._take())
            elif encoding == _TYPE:
                attributes.type = types.at(self._take())
            elif encoding == _RANGE or encoding == _RANGE_LIST:
                count = self._take() if encoding == _RANGE_LIST else i64(1)
                self._skip_ranges(count, self._take())
            elif encoding != _FLAG and encoding != _ABSENT_TYPE:
                raise unsupported(f"attribute encoding {encoding}, from a newer LLVM,")
        if attributes.flags & ir.BY_VALUE != 0 and not attributes.type.sized:
            raise InvalidInputError("a byval attribute has no sized type (before LLVM 12 none was stated)")

    def _add_string(self, key: bytes, value: bytes) -> None:
        attributes = self.attributes
        attributes.strings[key] = value
        attributes.foreign = attributes.foreign or requests.ATTRIBUTES.refusal(key, value)
        if key == b"no-jump-tables" and value == b"true":
            attributes.flags |= ir.NO_JUMP_TABLES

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

    def _number(self, kind: bytes, value: i64) -> None:
        if kind != b"align" and kind != b"alignstack":
            return
        if value < 0 or value > _LARGEST_ALIGNMENT or value & (value - 1) != 0:
            raise InvalidInputError("an alignment attribute is not a power of two")
        if kind == b"align":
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
        self.concern_callers = False  # some attribute is one of `requests.CALL_ATTRIBUTES`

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
        for_callers = set(requests.CALL_ATTRIBUTES.acted_on())
        for group in self._groups.values():
            group.decode(types)
            self.concern_callers |= not for_callers.isdisjoint(group.attributes.strings)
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
    return new if old is NO_ATTRIBUTES else old.merged(new)
