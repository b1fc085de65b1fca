"""Code whole entries: first a shape, which is the code and the length, and then the operands by schema."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container import codes, limits
from bitmill.container.overflow import PIECE
from bitmill.container.packed import literals, schemas
from bitmill.container.packed.context_model import ContextModel
from bitmill.container.packed.fields import Fields
from bitmill.container.packed.framing import Section
from bitmill.container.packed.predictor import Predictor, Tables, mix
from bitmill.container.packed.primitives import Channel, damaged
from bitmill.container.packed.schemas import Schema
from bitmill.container.records import END_BLOCK, OMITTED_METADATA, SUB_BLOCK, Records
from bitmill.container.rewrite.numbering import Numbering
from bitmill.support.tables import NONE, filled

# The entries that only the packed format has, besides OMITTED_METADATA.
BODY: Final = -4  # among the extras: the next body goes here
PASS: Final = -5  # among the extras: the next entry is the core's
NEEDED_STRING: Final = -7  # in the core: one string of a METADATA_STRINGS record that is among the extras
_LOWEST_CODE: Final = -7

# The low bits of a shape.
_MANY: Final = 7  # operands; their number follows
_PLAIN: Final = 8  # the schema does not fit
_VARIANT: Final = 16
_BLOB: Final = 32
_SHAPE_BITS: Final = 6

_COMMON_SHAPE_BITS: Final = 4
_COMMON_SHAPES: Final = vec[i64](
    [(code - _LOWEST_CODE) << _SHAPE_BITS | count for code, count in schemas.COMMON_INSTRUCTIONS]
)

_FIELD_STEP: Final = 0x2F0B5
_LONGEST_USE_LIST: Final = 1 << 16
_OWN_FIELDS: Final = 24  # tail operands that are told apart by position


@final
class EntryStream(Records):
    """One stream of entries. To encode, load the operands and call `code`. To decode, it is a cursor.

    The core's stream keeps the context model up to date. That of the extras only looks at it.
    """

    def __init__(self, tables: Tables, coded: bytes | None, channel: Channel, model: ContextModel) -> None:
        super().__init__()
        self.coder: Final = Predictor(tables, coded, model.live)
        self.channel: Final = channel
        self.model = model
        self.fields: Final = Fields(self.coder, model)
        self.has_blob = False
        self.splits = False  # a long record that it decodes gets an overflow, which its reader must take away
        self.symbols: i64 = 0  # coded so far
        self.allowance: i64 = limits.SECTION_SYMBOLS
        self.body: i64 = 0  # the index of the next function
        self.module_metadata: i64 = 0
        self.blocks: list[int] = []  # the open ones, less the innermost
        self.current: i64 = NONE
        self._in_body = False
        self._type: i64 = 0  # of constants
        self._codes: i64 = 0  # of the latest entries, a byte each
        self._latest: i64 = 0  # the descriptors of the last three entries
        self._second: i64 = 0
        self._third: i64 = 0

    def next(self) -> i64:
        code = self.code(0)
        return code if code != NEEDED_STRING else codes.METADATA_OLD_STRING

    def leave(self) -> None:
        depth = len(self.blocks)
        while len(self.blocks) >= depth:
            self.code(0)

    def capacity(self) -> i64:
        return self.allowance - self.symbols

    def begin_chunk(self, body: i64, module_metadata: i64) -> None:
        """Move inside the module block, before its nth body."""
        self.blocks, self.current = [NONE], codes.MODULE_BLOCK
        self.body, self.module_metadata = body, module_metadata
        if self.fields.is_core:
            self.model.begin(NONE)  # whichever function was decoded last must leave no trace

    def code(self, code: i64) -> i64:
        """Code one entry, and return its code."""
        shape = self._shape(self._shape_of(code) if self.coder.encoding else i64(0))
        code = (shape >> _SHAPE_BITS) + _LOWEST_CODE
        if code == PASS:
            return code
        schema = self._schema(code, shape)
        seed = mix(mix(0, self.current), code * 4 + ((shape >> 3) & 3))
        if self.current == codes.CONSTANTS_BLOCK and code != codes.CONSTANT_SET_TYPE:
            seed = mix(seed, self._type)
        total = self.count
        self.count = self._count(schema, shape, seed)
        self.fields.descriptor = seed
        self._operands(schema, code, seed)
        if schema.is_literal:
            self._literals(schema, code, total)
        self.has_blob = shape & _BLOB != 0
        if self.has_blob:
            self.blob = self.channel.string(self.blob)
        if self.fields.is_core:
            self._update_model(code)
        self.follow(code, self, self.fields.descriptor)
        return code

    def _literals(self, schema: Schema, code: i64, held: i64) -> None:
        start, width = self.count, self.model.numbering.width(self._type)
        if self.coder.encoding:
            self.count = held
            total = literals.write(self.channel, self, code, schema.even, start, width)
        else:
            total = literals.read(self.channel, self, code, schema.even, start, width, self.splits)
        first = self.optional(0)
        self.fields.descriptor = mix(mix(self.fields.descriptor, total), first ^ first >> 32)

    def abbreviation(self, abbreviation: i64, code: i64, count: i64) -> i64:
        """Code the abbreviation id of the record that has just been coded or followed."""
        field = mix(mix(1, self.current), code)
        short = mix(field, min(count, _MANY))
        return self._symbol(abbreviation, mix(short, self._latest), short, field, field + 256)

    def follow_core(self, code: i64, core: "EntryStream") -> None:
        """Take note of an entry that the core has coded."""
        self.model = self.fields.model = core.model
        self.follow(code, core, core.fields.descriptor)

    def follow(self, code: i64, records: Records, descriptor: i64) -> None:
        """Keep track of blocks, metadata numbers and recent entries."""
        self._third, self._second, self._latest = self._second, self._latest, descriptor
        self._codes = (self._codes << 8 | code & 0xFF) & 0xFFFFFF
        if code == SUB_BLOCK:
            self._enter(records.at(0))
        elif code == END_BLOCK:
            if not self.blocks:
                raise damaged("a block ends that never began")
            self._in_body = self._in_body and self.current != codes.FUNCTION_BLOCK
            self.current = self.blocks.pop()
        elif self.current == codes.METADATA_BLOCK:
            self._count_metadata(code, records.optional(0) & codes.VALUE_NUMBER_MASK)
        elif (
            self.current == codes.MODULE_BLOCK
            and code >= codes.MODULE_VARIABLE
            and code != codes.MODULE_COMDAT
        ):
            self.fields.name_end = (records.optional(0) & 0x7FFFFFFF) + (records.optional(1) & 0x7FFFFFFF)

    def _enter(self, block: i64) -> None:
        if len(self.blocks) >= limits.BLOCK_DEPTH:
            raise limits.exceeded("the nesting of blocks", limits.BLOCK_DEPTH)
        self.blocks.append(self.current)
        self.block = self.current = block
        self.fields.attached = 0
        if block == codes.FUNCTION_BLOCK:
            self._in_body = True
            self.fields.next_metadata = self.module_metadata

    def _count_metadata(self, code: i64, first: i64) -> None:
        fields = self.fields
        if code == codes.METADATA_STRINGS:
            fields.next_string, fields.strings_end = fields.next_metadata + 1, fields.next_metadata + first
        if code == codes.METADATA_STRINGS or code == OMITTED_METADATA:
            fields.next_metadata = (fields.next_metadata + first) & codes.VALUE_NUMBER_MASK
        elif code == NEEDED_STRING or (code >= 0 and codes.defines_metadata(code)):
            fields.next_metadata += 1
        if not self._in_body:
            self.module_metadata = fields.next_metadata

    def _update_model(self, code: i64) -> None:
        model = self.model
        if code < 0:
            if code == SUB_BLOCK and self.at(0) == codes.FUNCTION_BLOCK:
                model.begin(self.body)
                self.body += 1
            elif code == SUB_BLOCK and self.at(0) == codes.MODULE_BLOCK and model.numbering.value_count > 0:
                self.model = self.fields.model = ContextModel(Numbering())
                self.coder.live = self.model.live
                self.body = 0
        elif self.current == codes.FUNCTION_BLOCK:
            if codes.is_instruction(code):
                model.add_instruction(code, self.fields.descriptor, model.numbering.defines_value(code, self))
        elif self.current == codes.CONSTANTS_BLOCK and code == codes.CONSTANT_SET_TYPE:
            self._type = self.optional(0)
        elif not self._in_body:
            model.numbering.note(self.current, code, self)
        elif self.current == codes.CONSTANTS_BLOCK:
            model.add_constant(self.fields.descriptor)

    def _shape_of(self, code: i64) -> i64:
        if code > codes.VALUE_NUMBER_MASK:
            raise limits.exceeded("a record's code", codes.VALUE_NUMBER_MASK)
        shape = (code - _LOWEST_CODE) << _SHAPE_BITS
        if code == PASS:
            return shape
        if self.current == codes.ATTACHMENT_BLOCK:
            shape |= _VARIANT * (1 - (self.count & 1))
        elif self.current == codes.FUNCTION_BLOCK and code == codes.CALL:
            shape |= _VARIANT * i64(self.optional(1) & codes.CALL_HAS_FLAGS != 0)
        schema = self._schema(code, shape)
        if not self._fits(schema, code):
            shape, schema = shape & ~_VARIANT | _PLAIN, schemas.PLAIN
            self._take_in_overflow()
        return shape | _BLOB * i64(self.has_blob) | (i64(0) if schema.is_literal else min(self.count, _MANY))

    def _take_in_overflow(self) -> None:
        overflow, self.overflow = self.overflow, None
        if overflow is not None:
            piece = filled(0, PIECE)
            self.reserve(self.count + overflow.count)
            while count := overflow.take(piece):
                for index in range(count):
                    self.operands[self.count + index] = piece[index]
                self.count += count

    def _fits(self, schema: Schema, code: i64) -> bool:
        modelled = len(schema.steps) if schema.is_literal else self.count
        if modelled > self.count or (schema.ends_first and modelled > _LONGEST_USE_LIST):
            return False
        for index in range(modelled):
            value = self.operands[index]
            if value >> 32 != 0 or (value == 1 and index & 1 == 1 and schema.even == schemas.SIGNED_VALUE):
                return False
        width = self.model.numbering.width(self._type)
        return not schema.is_literal or literals.fits(self, code, schema.even, modelled, width)

    def _schema(self, code: i64, shape: i64) -> Schema:
        if code == NEEDED_STRING:
            return schemas.OMITTED_STRING
        if code < 0 or shape & _PLAIN != 0:
            return schemas.PLAIN
        if shape & _VARIANT != 0:
            return schemas.CALL_WITH_FLAGS if code == codes.CALL else schemas.FUNCTION_ATTACHMENT
        return schemas.schema_for(self.current, code)

    def _shape(self, shape: i64) -> i64:
        coder, model = self.coder, self.model
        field = mix(mix(2, self.current), self._codes & 0xFF)
        hint: i64 = 0
        if self.current == codes.FUNCTION_BLOCK and self.fields.is_core:
            hint = model.unused | (
                model.entries() << 3 if codes.is_terminator(self._codes & 0xFF) else i64(0)
            )
        elif self.current == codes.ATTACHMENT_BLOCK and self.fields.attached < model.instruction_count:
            hint = model.instructions[model.next_access(self.fields.attached)] & 0xFF
        short = mix(self._latest, hint)
        self.fields.long = mix(mix(short, self._second), self._third)
        guessed = coder.guess(shape, self.fields.long, short, field)
        shape = guessed if guessed != NONE else coder.learn(self._spell_shape(shape, mix(field, hint)))
        self.fields.long = mix(self.fields.long, shape)
        self._spend(1)
        return shape

    def _spell_shape(self, shape: i64, context: i64) -> i64:
        coder = self.coder
        if self.current == codes.FUNCTION_BLOCK and self.fields.is_core:
            rank: i64 = 0
            while coder.encoding and rank < len(_COMMON_SHAPES) and _COMMON_SHAPES[rank] != shape:
                rank += 1
            rank = coder.tree(rank, _COMMON_SHAPE_BITS, context)
            if rank < len(_COMMON_SHAPES):
                return _COMMON_SHAPES[rank]
        code = coder.number(shape >> _SHAPE_BITS, context + 32) & (2 * codes.VALUE_NUMBER_MASK + 1)
        return code << _SHAPE_BITS | coder.tree(shape, _SHAPE_BITS, mix(mix(3, self.current), code))

    def _count(self, schema: Schema, shape: i64, seed: i64) -> i64:
        count = len(schema.steps) if schema.is_literal else shape & _MANY
        if count == _MANY:
            more = self._symbol(
                self.count - _MANY, self.fields.long, mix(seed, self._latest), seed, seed + 256
            )
            count += more & codes.VALUE_NUMBER_MASK
        self._spend(count)
        return count

    def _spend(self, symbols: i64) -> None:
        self.symbols += symbols
        if self.symbols > self.allowance:
            raise damaged("a section holds more than it declares")

    def _symbol(self, token: i64, long: i64, short: i64, field: i64, context: i64) -> i64:
        coder = self.coder
        guessed = coder.guess(token, long, short, field)
        return guessed if guessed != NONE else coder.learn(coder.number(token, context))

    def _operands(self, schema: Schema, code: i64, seed: i64) -> None:
        fields, count = self.fields, self.count
        fields.count, fields.origin = count, self.model.next
        fields.is_access = code == codes.LOAD or code == codes.STORE
        key = mix(seed, count) if code != codes.CALL else seed
        fields.long = mix(fields.long, count)
        fields.short = mix(key, self._latest)
        field = seed
        if schema.ends_first:
            if count > _LONGEST_USE_LIST:
                raise damaged("a use-list is too long for its schema")
            self.reserve(count)
        for step in schema.steps:
            position = count - 1 if schema.ends_first else step >> schemas.POSITION_SHIFT
            field += _FIELD_STEP
            if 0 <= position < count:
                self._operand(step, position, field, 0)
                key = fields.short = mix(key, fields.meaning)
        start: i64 = i64(0) if schema.ends_first else len(schema.steps)
        end = count - 1 if schema.ends_first else count
        if start < end:
            self._tail(schema, code, start, end, field, key)

    def _tail(self, schema: Schema, code: i64, start: i64, end: i64, field: i64, key: i64) -> None:
        if schema.even != schema.odd:
            self._pairs(schema, code, start, end, field)
        elif end - start > _OWN_FIELDS or schema.is_list:
            self._list(schema.even, start, end, field, key)
        else:
            self._fields(schema.even, start, end, field, key)

    def _fields(self, step: i64, start: i64, end: i64, field: i64, key: i64) -> None:
        """Code operands that each have a meaning of their own."""
        fields = self.fields
        kind = step & schemas.ROLE_MASK
        for index in range(end - start):
            field += _FIELD_STEP
            if kind == schemas.ARGUMENT:
                fields.short = mix(key, index)
            elif kind == schemas.NUMBER and index > 0 and step == kind:
                fields.short = mix(field, fields.meaning)
            elif kind == schemas.GENERAL and index > 0 and self.current != codes.CONSTANTS_BLOCK:
                fields.short = mix(field, self.operands[start + index - 1])
            self._operand(step, start + index, field, index)
            if kind != schemas.ARGUMENT:
                key = fields.short = mix(key, fields.meaning)

    def _list(self, step: i64, start: i64, end: i64, field: i64, key: i64) -> None:
        """Code operands that are all alike. Past the first few, only the latest are context."""
        fields = self.fields
        for index in range(end - start):
            before = fields.short
            self.reserve(start + index + 1)
            self._operand(step, start + index, field + _FIELD_STEP, index)
            if index < _MANY:
                key = fields.short = mix(key, fields.meaning)
            else:
                fields.long = mix(before, fields.token)
                fields.short = mix(field, fields.token)

    def _pairs(self, schema: Schema, code: i64, start: i64, end: i64, field: i64) -> None:
        """Code operands of two alternating roles. A phi's block is coded before its value."""
        fields = self.fields
        swap: i64 = 1 if code == codes.PHI else 0
        earlier: i64 = 0  # what the previous operand meant
        for index in range(end - start):
            self.reserve(start + index + 2)
            offset = index ^ swap
            step = schema.odd if offset & 1 != 0 else schema.even
            if start + (index | swap) >= end:  # a phi's flags
                offset, step = index, schemas.NUMBER
            self._operand(step, start + offset, field + _FIELD_STEP * (1 + (offset & 1)), offset)
            if code == codes.SWITCH or index >= _MANY:
                fields.short = mix(field + (index & 1), earlier)
            else:
                fields.short = mix(fields.short, fields.meaning)
            earlier = fields.meaning

    def _operand(self, step: i64, position: i64, field: i64, offset: i64) -> None:
        value = self.fields.code(
            step, self.operands[position] if self.coder.encoding else i64(0), field, offset
        )
        self.operands[position] = value


def open_stream(section: Section, tables: Tables, model: ContextModel) -> EntryStream:
    """Return a cursor at the start of a section."""
    stream = EntryStream(tables, section.coded, section.literals(), model)
    stream.allowance = section.symbols
    return stream


def open_chunk(
    section: Section, tables: Tables, header: EntryStream, model: ContextModel, first: i64
) -> EntryStream:
    """Return a cursor at the start of a chunk, whose first body is the module's nth. It learns in `tables`."""
    stream = open_stream(section, tables, model)
    stream.begin_chunk(first, header.module_metadata)
    return stream
