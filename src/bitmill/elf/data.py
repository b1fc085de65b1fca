"""Lay out a module's variables, which needs nothing from its function bodies.

An initialiser is first flattened into the scalars and strings that are not zero, each with its offset.
That list decides the section, and the gaps in it are never held in memory.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u8

from bitmill.codegen.binding import is_emitted
from bitmill.elf import format as elf
from bitmill.elf import sections
from bitmill.elf.expressions import Evaluator, Sum, pack
from bitmill.elf.image import COMMON
from bitmill.elf.linkage import Linkage
from bitmill.elf.sections import Section, SectionKind
from bitmill.errors import Error, InvalidInputError, printable, unsupported
from bitmill.ir import module as ir
from bitmill.ir import opcodes as op
from bitmill.ir import types
from bitmill.ir.constants import Constant
from bitmill.ir.module import Global
from bitmill.legalise.numbers import as_signed, as_unsigned
from bitmill.legalise.shapes import check_parts
from bitmill.support.bits import bit
from bitmill.support.tables import NONE, Stack

MAX_PARTS: Final = 1 << 26  # in all initialisers together: shared constants can multiply without end
_DEFAULT_PRIORITY: Final = 65535
_LARGE_ALIGNMENT: Final = 16  # of a variable that states none and is larger than this, as in LLVM


@final
class _Field:
    """Room for the value of an expression, which may depend on places that symbols do not have yet."""

    def __init__(self, section: Section, expression: Constant, owner: Global) -> None:
        self.section = section
        self.offset = section.size()
        self.expression = expression
        self.owner = owner


@final
class DataWriter:
    """Writes variables, and the tables of constructors and destructors."""

    def __init__(self, linkage: Linkage) -> None:
        self.linkage = linkage
        self.image = linkage.image
        self.evaluator = Evaluator(linkage)
        self._fields: list[_Field] = []
        self._parts: Final[list[Constant]] = []
        self._offsets: Final = Stack()
        self._open: Final[list[Constant]] = []  # the aggregates that flattening is in
        self._places: Final = Stack()  # for each, its offset and its next part
        self._visited: i64 = 0
        self._string_kinds: dict[int, SectionKind] = {}

    def write_all(self) -> None:
        """Define every variable."""
        variables = [value for value in self.linkage.module.globals if value.kind == ir.VARIABLE]
        for value in variables:
            if value.linkage == ir.APPENDING and value.name == b"llvm.used":
                self.linkage.retained = {part.aux for part in _elements(value) if part.op == op.SYMBOL}
        for value in variables:
            try:
                if value.linkage == ir.APPENDING:
                    self._write_list(value)
                elif is_emitted(value) and value.section != b"llvm.metadata":
                    self._write_variable(value)
            except Error as error:
                raise _in_variable(value, error) from None

    def _write_list(self, value: Global) -> None:
        if value.name == b"llvm.global_ctors":
            self._write_calls(value, b".init_array", elf.SHT_INIT_ARRAY)
        elif value.name == b"llvm.global_dtors":
            self._write_calls(value, b".fini_array", elf.SHT_FINI_ARRAY)
        elif not value.name.startswith(b"llvm."):
            raise unsupported("appending linkage")

    def _write_calls(self, table: Global, name: bytes, type: i64) -> None:
        """Each entry is a priority, a function, and perhaps a global whose fate it shares."""
        for entry in _elements(table):
            if len(entry.parts) < 2 or entry.parts[1].op != op.SYMBOL:
                return
            group: i64 = NONE
            if len(entry.parts) > 2 and entry.parts[2].op == op.SYMBOL:
                owner = self.linkage.module.globals[entry.parts[2].aux]
                if not is_emitted(owner):
                    continue
                group = self.linkage.group(owner)
            priority = entry.parts[0].imm
            suffix = b".%05d" % priority if 0 <= priority < _DEFAULT_PRIORITY else b""
            kind = self.image.kind(name + suffix, type, sections.WRITABLE, elf.WORD_SIZE)
            self.image.add_pointer(self.image.section(kind, group), self.linkage.symbols[entry.parts[1].aux])

    def _write_variable(self, value: Global) -> None:
        size = value.type.size
        alignment = value.alignment
        if not alignment:
            alignment = max(value.type.align, _LARGE_ALIGNMENT if size > _LARGE_ALIGNMENT else 1)
        type: i64 = elf.STT_TLS if value.thread_local else elf.STT_OBJECT
        if value.linkage == ir.COMMON and not value.thread_local:
            self.linkage.define(value, COMMON, alignment, max(size, 1), type)
            return
        self._flatten(value.initializer)
        kind = self._classify(value, alignment)
        section = self.linkage.section(value, kind, value.section or self._pragma_section(value, kind))
        start = section.align(alignment)
        section.require_room(size)
        for index in range(i64(len(self._parts))):
            section.skip(start + self._offsets[index] - section.size())
            self._write_part(section, self._parts[index], value)
        section.skip(start + size - section.size())
        self.linkage.define(value, section.id, start, size, type)

    def _flatten(self, root: Constant | None) -> None:
        self._parts.clear()
        self._offsets.clear()
        if root is not None:
            self._visit(root, 0)
        places = self._places
        while self._open:
            aggregate, index = self._open[-1], places.pop()
            if index == len(aggregate.parts):
                self._open.pop()
                places.pop()
                continue
            part, start = aggregate.parts[index], places[places.size - 1]
            places.push(index + 1)
            is_field = aggregate.type.kind == types.STRUCT_KIND
            self._visit(part, start + (aggregate.type.offsets[index] if is_field else index * part.type.size))

    def _visit(self, constant: Constant, offset: i64) -> None:
        while constant.op == op.EXPRESSION and constant.type.kind >= types.ARRAY_KIND:
            # It can only be a select.
            holds = pack(self.evaluator.lanes(constant.parts[0]), types.I1)
            constant = constant.parts[1 if holds else 2]
        if _is_zero(constant):
            return
        if constant.op != op.AGGREGATE or _is_bit_packed(constant.type):
            self._parts.append(constant)
            self._offsets.push(offset)
            return
        self._visited += len(constant.parts)
        if self._visited > MAX_PARTS:
            raise InvalidInputError(f"initialisers have more parts than the limit of {MAX_PARTS}")
        self._open.append(constant)
        self._places.push(offset)
        self._places.push(0)

    def _classify(self, value: Global, alignment: i64) -> SectionKind:
        if value.thread_local:
            return sections.THREAD_DATA if self._parts else sections.THREAD_ZERO_DATA
        if not value.constant:
            return sections.DATA if self._parts else sections.ZERO_DATA
        for part in self._parts:
            if part.op != op.INTEGER and part.op != op.BITS:
                return sections.RELOCATED_READ_ONLY
        is_placed = value.section or value.attributes.function.strings or value.associated != NONE
        mergeable = value.unnamed_address and value.linkage == ir.PRIVATE and not is_placed
        if (
            mergeable
            and self.linkage.is_object
            and len(self._parts) == 1
            and _is_string(value, self._parts[0])
        ):
            return self._string_kind(value.type.element.size, alignment)
        return sections.READ_ONLY

    def _pragma_section(self, value: Global, kind: SectionKind) -> bytes:
        """Return the name that `#pragma clang section` gives to this kind of variable, if any."""
        names = value.attributes.function.strings
        if not names or value.thread_local:
            return b""
        if not value.constant:
            return names.get(b"data-section" if kind is sections.DATA else b"bss-section", b"")
        return names.get(b"relro-section" if kind is sections.RELOCATED_READ_ONLY else b"rodata-section", b"")

    def _string_kind(self, width: i64, alignment: i64) -> SectionKind:
        key = alignment * elf.WORD_SIZE + width
        kind = self._string_kinds.get(key)
        if kind is None:
            name = b".rodata.str%d.%d" % (width, alignment)
            flags = elf.SHF_ALLOC | elf.SHF_MERGE | elf.SHF_STRINGS
            kind = self._string_kinds[key] = SectionKind(name, elf.SHT_PROGBITS, flags, width)
        return kind

    def _write_part(self, section: Section, part: Constant, owner: Global) -> None:
        bits = part.type.bits
        if part.op == op.BITS:
            section.data.write(part.data)
        elif part.op == op.INTEGER:
            value = part.imm
            while bits > 0:
                section.data.append(u8(value & (bit(min(bits, 8)) - 1)))
                value >>= 8
                bits -= 8
        elif part.op == op.SYMBOL and bits == 64:
            section.relocate(
                section.size(), self.image.machine.pointer, self.linkage.symbols[part.aux], part.imm
            )
            elf.put64(section.data, 0)
        else:
            check_parts(part.type.count if part.op == op.EXPRESSION else 0)
            self._fields.append(_Field(section, part, owner))
            section.data.write(b"\0" * ((bits + 7) >> 3))

    def expressions(self) -> list[Constant]:
        """Return the parts of initialisers that `settle_fields` will evaluate."""
        return [field.expression for field in self._fields]

    def settle_fields(self) -> None:
        """Evaluate the expressions in initialisers, once every symbol has its place."""
        self.evaluator.knows_places = True
        for field in self._fields:
            try:
                self._settle(field)
            except Error as error:
                raise _in_variable(field.owner, error) from None

    def _settle(self, field: _Field) -> None:
        type = field.expression.type
        lanes = self.evaluator.lanes(field.expression)
        if _is_bit_packed(type):
            _patch(field.section, field.offset, pack(lanes, type), type.bits)
            return
        for index, lane in enumerate(lanes):
            offset = field.offset + index * type.scalar.size
            if lane.is_number():
                _patch(field.section, offset, lane.number, type.scalar.bits)
            else:
                self._relocate(field.section, offset, lane, type.scalar.bits)

    def _relocate(self, section: Section, offset: i64, value: Sum, bits: i64) -> None:
        """Leave to the linker an address, or a distance from somewhere in the field's own section."""
        machine, size = self.image.machine, bits >> 3
        if bits & 7 or size not in machine.absolute or value.plus == NONE:
            raise unsupported(f"an address computed into {bits} bits")
        addend: i64 = as_signed(value.number, bits)
        if value.minus == NONE:
            section.relocate(offset, machine.absolute[size], value.plus, addend)
            return
        plus, minus = self.image.symbols[value.plus], self.image.symbols[value.minus]
        if minus.section != section.id:
            names = " and ".join([printable(symbol.name) or "a label" for symbol in (plus, minus)])
            raise unsupported(f"the distance between {names}, which are in different sections,")
        kind: i64 = machine.relative[size]
        may_be_elsewhere = plus.binding != elf.STB_LOCAL and plus.visibility == elf.STV_DEFAULT
        if value.allows_stub and kind == machine.distance and may_be_elsewhere and self.linkage.is_object:
            kind = machine.stub_distance
        section.relocate(offset, kind, value.plus, addend + offset - minus.value)


def _in_variable(value: Global, error: Error) -> Error:
    return type(error)(f"variable {printable(value.name)}: {error}")


def _elements(array: Global) -> vec[Constant]:
    return array.initializer.parts if array.initializer is not None else vec[Constant]()


def _is_zero(constant: Constant) -> bool:
    if constant.op == op.INTEGER:
        return constant.imm == 0
    if constant.op == op.BITS:
        for byte in constant.data:
            if byte:
                return False
        return True
    return constant.op == op.ZERO or constant.op == op.UNDEFINED or constant.type.size == 0


def _is_bit_packed(type: types.Type) -> bool:
    return type.kind == types.VECTOR_KIND and type.element.bits != 8 * type.element.size


def _is_string(value: Global, contents: Constant) -> bool:
    """Whether an array of characters ends at its first zero."""
    type = value.type
    data = contents.data
    if type.kind != types.ARRAY_KIND or type.element.kind != types.INTEGER_KIND or len(data) != type.size:
        return False
    width = type.element.size
    if width == 1:
        return data[-1] == 0 and 0 not in data[:-1]
    if width > 4 or 0 < value.alignment < width:
        return False
    ends = [start for start in range(0, len(data), width) if not any(data[start : start + width])]
    return ends == [len(data) - width]


def _patch(section: Section, offset: i64, number: int, bits: int) -> None:
    if bits == 32:
        section.patch(offset, 4, as_signed(number, bits))
        return
    for index, byte in enumerate(as_unsigned(number, bits).to_bytes((bits + 7) >> 3, "little")):
        section.patch(offset + index, 1, byte)
