"""Code one operand in its role, with contexts drawn from the record so far."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.container import codes
from bitmill.container.packed import schemas as role
from bitmill.container.packed.context_model import RECENT_COUNT, ContextModel, new_recents
from bitmill.container.packed.predictor import Predictor, bit_length, mix, unzigzag, zigzag
from bitmill.support.tables import NONE

_MASK: Final[i64] = codes.VALUE_NUMBER_MASK
_SIGN: Final = 1 << 31
_RECENT_LISTS: Final = 64

# What a GENERAL operand that was not guessed is counted from.
_ZERO: Final = 0
_LAST: Final = 1
_NEXT_METADATA: Final = 2
_NEXT_STRING: Final = 3


@final
class Fields:
    """The state within one record, and the counters that roles keep between records."""

    def __init__(self, coder: Predictor, model: ContextModel) -> None:
        self.coder: Final = coder
        self.model = model
        self.is_core = True  # the extras have no values of their own
        self.descriptor: i64 = 0  # of the record
        self.is_access = False  # the record is a load or a store, which its address describes
        self.long: i64 = 0  # hashes the last few records and this one's tokens
        self.short: i64 = 0  # hashes what this record's operands mean
        self.meaning: i64 = 0  # of the latest operand: its descriptor if it is a value, or else itself
        self.token: i64 = 0
        self.number: i64 = NONE  # of the latest value
        self.signature: i64 = NONE
        self.origin: i64 = 0  # that a phi's input counts back from
        self.count: i64 = 0  # of the record's operands
        self.name_end: i64 = 0
        self.attached: i64 = 0  # the instruction after the latest with an attachment
        self.next_metadata: i64 = 0
        self.next_string: i64 = 0
        self.strings_end: i64 = 0
        self._recents: Final = new_recents(_RECENT_LISTS)

    def code(self, step: i64, value: i64, field: i64, position: i64) -> i64:
        """Code an operand. For a tail operand, `position` counts from the tail's start."""
        kind, describes = step & role.ROLE_MASK, step & role.DESCRIBES != 0
        if kind <= role.TYPE or (not self.is_core and kind <= role.ARGUMENT):
            value = self.meaning = self._symbol(value, field, kind == role.TYPE)
        elif kind == role.VALUE:
            next = self.model.next
            value = (next - self._value(next - value, next, field)) & _MASK
            describes = describes and (self.is_access or not self.model.is_result(self.number))
        else:
            value = self._in_role(kind, value, field, position)
        self.long = mix(self.long, self.token)
        if describes:
            self.descriptor = mix(self.descriptor, self.meaning)
        return value

    def _in_role(self, kind: i64, value: i64, field: i64, position: i64) -> i64:
        if (
            kind == role.ARGUMENT
            and position < 62
            and self.model.numbering.metadata_mask(self.signature) >> position & 1 != 0
        ):
            self.meaning = self._general((self.model.next - value) & _MASK, field + position)
            return (self.model.next - self.meaning) & _MASK
        if kind == role.ARGUMENT:
            return (self.model.next - self._value(self.model.next - value, self.model.next, field)) & _MASK
        if kind == role.ABSOLUTE_VALUE:
            return self._value(value, self.model.next, field)
        if kind == role.SIGNED_VALUE:
            distance = self.model.next - self._value(
                self.model.next - codes.signed(value), self.origin, field
            )
            distance = (distance & (_SIGN - 1)) - (distance & _SIGN)
            return distance << 1 if distance >= 0 else -distance << 1 | 1
        self.meaning = self._other(kind, value, field, position) & _MASK
        value = self.meaning
        if kind == role.TARGET or kind == role.SOURCE or kind == role.DELTA or kind == role.NAME_OFFSET:
            self.meaning = self.token
        elif kind == role.INSTRUCTION:
            self.meaning = self.model.instructions[value] if value < self.model.instruction_count else i64(0)
        return value

    def _other(self, kind: i64, value: i64, field: i64, position: i64) -> i64:
        model, coder = self.model, self.coder
        if kind == role.TARGET:
            return model.take_target(
                self._symbol(model.target_token(value) if coder.encoding else i64(0), field, False)
            )
        if kind == role.SOURCE:
            entries = model.entries()
            self.short = mix(self.short, entries)
            token = model.source_token(value, position) if coder.encoding else i64(0)
            value = model.take_source(self._symbol(token, mix(field, entries), False), position)
            self.origin = model.end_of(value)
            return value
        if kind == role.SIGNATURE:
            known = model.numbering.global_types
            declared = known[self.number] if 0 <= self.number < len(known) else i64(NONE)
            if declared == NONE or not coder.bit(value == declared, field):
                declared = self._symbol(value, field + 1, True)
            self.signature = self.token = declared & _MASK
            return declared
        if kind == role.GENERAL:
            return self._general(value, field)
        if kind == role.NAME_OFFSET:
            return self._near(value, self.name_end, field)
        if kind == role.INSTRUCTION:
            value = self._near(value, model.next_access(self.attached), field) & _MASK
            self.attached = value + 1
            self.short = 0
            return value
        if kind == role.PLACE:
            return self._place(value, field, position)
        return self._recent(value, field) if kind == role.RECENT else self._delta(kind, value, field)

    def _symbol(self, token: i64, field: i64, is_type: bool) -> i64:
        guessed = self.coder.guess(token, self.long, self.short, field)
        self.token = guessed if guessed != NONE else self._spell(token, field + 256, is_type)
        return self.token

    def _spell(self, token: i64, context: i64, is_type: bool) -> i64:
        coder = self.coder
        coder.context = context
        return coder.learn(coder.type_id(token) if is_type else coder.number(token, context))

    def _value(self, number: i64, origin: i64, field: i64) -> i64:
        model = self.model
        self.number = model.value(self.coder, number & _MASK, origin, self.long, self.short, field)
        self.token = model.found
        self.meaning = model.descriptor(self.number)
        return self.number

    def _near(self, value: i64, expected: i64, field: i64) -> i64:
        return expected + unzigzag(self._symbol(zigzag((value & _MASK) - expected), field, False))

    def _delta(self, kind: i64, value: i64, field: i64) -> i64:
        coder = self.coder
        expected = coder.recall(self.short) if kind == role.LINE else i64(0)
        if expected >> 32 == self.short >> 14 and kind == role.LINE:
            value = self._near(value, expected & _MASK, field + 512) & _MASK
        else:
            value = self._near(value, coder.recall(field) & _MASK, field) & _MASK
        coder.store(field, value)
        if kind == role.LINE:
            coder.store(self.short, (self.short >> 14) << 32 | value)
        return value

    def _recent(self, value: i64, field: i64) -> i64:
        coder = self.coder
        recents = self._recents[(field >> 10) & (_RECENT_LISTS - 1)]
        last = coder.recall(field) & _MASK
        rank = recents.rank(value)
        token = self._symbol(
            rank if rank < RECENT_COUNT else rank + zigzag((value & _MASK) - last), field, False
        )
        if 0 <= token < RECENT_COUNT:
            value = recents.values[token] & _MASK
        else:
            value = (last + unzigzag((token & (4 * _MASK + 3)) - RECENT_COUNT)) & _MASK
            coder.store(field, value)
        recents.touch(value)
        return value

    def _place(self, value: i64, field: i64, position: i64) -> i64:
        """Code an index of a use-list as its distance from the one before."""
        if position == 0:
            self.number = NONE
            self.token = self.meaning = 0
        context = mix(mix(field, bit_length(self.count)), min(self.token, 4) if position > 0 else i64(5))
        self.number = self._near(value, self.number, context) & _MASK
        return self.number

    def _general(self, value: i64, field: i64) -> i64:
        coder = self.coder
        last = coder.recall(field) & _MASK
        if (guessed := coder.guess(value, self.long, self.short, field)) != NONE:
            value = guessed & _MASK
        else:
            way = coder.tree(self._way(value, last) if coder.encoding else i64(0), 2, field + 256)
            start = self._start(way, last)
            distance = coder.number(
                value if way == _ZERO else zigzag((value & _MASK) - start), mix(field, way)
            )
            value = (distance if way == _ZERO else start + unzigzag(distance)) & _MASK
            coder.learn(value)
        self.token = value
        if value != 0:
            coder.store(field, value)
        if self.next_string <= value <= self.strings_end and value - self.next_string < 4:
            self.next_string = value + 1
        return value

    def _start(self, way: i64, last: i64) -> i64:
        return last if way == _LAST else self.next_metadata if way == _NEXT_METADATA else self.next_string

    def _way(self, value: i64, last: i64) -> i64:
        if value == self.next_string and 1 < value <= self.strings_end:
            return _NEXT_STRING
        from_last, from_next = abs(value - last), abs(value - self.next_metadata)
        if 32 * min(from_last, from_next) >= value:
            return _ZERO
        return _NEXT_METADATA if from_next <= from_last or from_next <= 2 else i64(_LAST)
