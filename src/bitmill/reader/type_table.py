"""Build the module's types.

The type block comes before the data layout, and with typed pointers a struct may be used before it is defined. So
the records are kept, and built later, members first.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from bitmill.container import codes, limits
from bitmill.container.records import END_BLOCK, IN_TYPE, Records
from bitmill.errors import Fault, InvalidInputError, printable
from bitmill.ir import types
from bitmill.ir.types import Type
from bitmill.reader.layout import DataLayout, layout_of
from bitmill.support.tables import Stack, filled

_SIMPLE: Final = {
    codes.TYPE_VOID: types.VOID,
    codes.TYPE_HALF: types.HALF,
    codes.TYPE_BFLOAT: types.BFLOAT,
    codes.TYPE_FLOAT: types.FLOAT,
    codes.TYPE_DOUBLE: types.DOUBLE,
    codes.TYPE_X86_FP80: types.X86_FP80,
    codes.TYPE_FP128: types.FP128,
    codes.TYPE_LABEL: types.LABEL,
    codes.TYPE_METADATA: types.METADATA_TYPE,
    codes.TYPE_TOKEN: types.TOKEN,
}
_INTEGERS: Final = (types.I1, types.I8, types.I16, types.I32, types.I64)
_VECTORS: Final = (types.V16I8, types.V8I16, types.V4I32, types.V2I64, types.V4F32, types.V2F64)
_AMX_BITS: Final = 8192
_IN_PROGRESS: Final = -1

# What is kept of a record, before the numbers of its members.
_CODE: Final = 0
_NAME: Final = 1  # an index in `_names`
_FIRST: Final = 2  # operand
_DETAIL: Final = 3  # a typed pointer's address space, or whether a vector is scalable
_MEMBERS: Final = 4
_SEGMENT_POINTERS: Final = {256: types.GS_POINTER, 257: types.FS_POINTER}


@final
class TypeTable:
    """Types by number. Equal types are one object, except for named structs."""

    def __init__(self) -> None:
        self.types = vec[Type]()
        self.layout = layout_of(b"")
        self._records = Stack()
        self._starts = Stack()  # of each type in `_records`
        self._names = [b""]
        self._integers = {integer.bits: integer for integer in _INTEGERS}
        self.has_segments = False  # some pointer type is one of `_SEGMENT_POINTERS`
        self._pointers: dict[int, Type] = {}
        self._interned: dict[tuple[object, ...], Type] = {
            (types.VECTOR_KIND, vector.count, vector.element, False): vector for vector in _VECTORS
        }

    def read(self, records: Records) -> None:
        """Keep the records of a type block."""
        kept = self._records
        name: i64 = 0
        while (code := records.next_record()) != END_BLOCK:
            if code == codes.TYPE_NAME:
                name = len(self._names)
                self._names.append(records.text())
            elif code != codes.TYPE_COUNT:
                is_named = code in (codes.TYPE_NAMED_STRUCT, codes.TYPE_OPAQUE, codes.TYPE_TARGET)
                self._starts.push(kept.size)
                kept.push(code)
                kept.push(name if is_named else i64(0))
                kept.push(records.optional(0))
                kept.push(records.optional(2 if code == codes.TYPE_VECTOR else 1))
                for index in range(1, _members_end(code, records.count)):
                    kept.push(records.operands[index])
                if is_named:
                    name = 0

    def build(self, layout: DataLayout) -> None:
        """Turn the records into types."""
        self.layout = layout
        count = self._starts.size
        self._starts.push(self._records.size)
        self.types = vec[Type]([types.VOID] * count)
        depths, stack = filled(0, count), Stack()
        for number in range(count):
            stack.push(number)
            try:
                while stack.size:
                    self._visit(stack, depths)
            except InvalidInputError as error:
                raise Fault(str(error), IN_TYPE, stack[stack.size - 1]) from None
        self._records, self._starts, self._names = Stack(), Stack(), []

    def _visit(self, stack: Stack, depths: vec[i64]) -> None:
        """Build the type on top of the stack, or put above it the members that it must wait for."""
        size = stack.size
        number = stack[size - 1]
        if depths[number] <= 0:
            depths[number] = _IN_PROGRESS
            fields, start, end = self._records.items, self._starts[number], self._starts[number + 1]
            depth: i64 = 0
            for index in range(start + _MEMBERS, end):
                if _is_unbuilt(fields[index], depths):
                    stack.push(fields[index])
                depth = max(depth, depths[fields[index]])
            if stack.size > size:
                return
            if depth >= limits.NESTING:
                raise limits.exceeded("the nesting of a type", limits.NESTING)
            depths[number] = depth + 1
            members = [self.types[fields[index]] for index in range(start + _MEMBERS, end)]
            name = self._names[fields[start + _NAME]]
            self.types[number] = self._build(
                fields[start + _CODE], name, fields[start + _FIRST], fields[start + _DETAIL], members
            )
        stack.pop()

    def at(self, number: i64) -> Type:
        """Return the type that an operand names."""
        if number < 0 or number >= len(self.types):
            raise _undefined(number)
        return self.types[number]

    def integer(self, bits: i64) -> Type:
        """Return an integer type."""
        if bits not in self._integers:
            if bits == 0:
                raise InvalidInputError("an integer type has no bits")
            if bits < 0 or bits > limits.INTEGER_BITS:
                raise limits.exceeded("the width of an integer type", limits.INTEGER_BITS)
            self._integers[bits] = _padded(types.INTEGER_KIND, bits, self.layout.integer_alignment(bits))
        return self._integers[bits]

    def pointer(self, space: i64) -> Type:
        """Return the type of the pointers into an address space."""
        if space == 0:
            return types.PTR
        if space in _SEGMENT_POINTERS and space not in self.layout.odd_spaces:
            self.has_segments = True
            return _SEGMENT_POINTERS[space]
        if space not in self._pointers:
            pointer = Type(types.POINTER_KIND, 64, 8, 8, b"ptr addrspace(%d)" % space)
            pointer.legal = space not in self.layout.odd_spaces
            pointer.unsupported = (
                "" if pointer.legal else f"address space {space}, whose pointers are not 64 bits,"
            )
            self._pointers[space] = pointer
        return self._pointers[space]

    def vector(self, count: i64, element: Type, scalable: bool) -> Type:
        """Return a vector type. A scalable one has the name `vscale`."""
        key = (types.VECTOR_KIND, count, element, scalable)
        if key not in self._interned:
            if count == 0 or not types.INTEGER_KIND <= element.kind <= types.FLOAT_KIND:
                raise InvalidInputError("a vector type is malformed")
            if count < 0 or count > limits.VECTOR_BITS // element.bits:
                raise limits.exceeded("the number of bits in a vector type", limits.VECTOR_BITS)
            bits = count * element.bits
            vector = _padded(types.VECTOR_KIND, bits, self.layout.vector_alignment(bits))
            vector.count = count
            _adopt(vector, [element])
            if scalable:
                vector.name, vector.unsupported = b"vscale", "a scalable vector"
            self._interned[key] = vector
        return self._interned[key]

    def shaped_like(self, shape: Type, element: Type) -> Type:
        """Return the element type, or a vector of it if `shape` is one."""
        if shape.kind != types.VECTOR_KIND:
            return element
        return self.vector(shape.count, element, shape.name != b"")

    def struct(self, members: list[Type], packed: bool) -> Type:
        """Return a literal struct type."""
        return self._intern((types.STRUCT_KIND, packed, *members), _struct(members, packed, b""))

    def _intern(self, key: tuple[object, ...], candidate: Type) -> Type:
        return self._interned.setdefault(key, candidate)

    def _build(self, code: i64, name: bytes, first: i64, detail: i64, members: list[Type]) -> Type:
        if code == codes.TYPE_NAMED_STRUCT:
            return _struct(members, first != 0, name)
        if code == codes.TYPE_STRUCT:
            return self.struct(members, first != 0)
        if code in (codes.TYPE_ARRAY, codes.TYPE_VECTOR, codes.TYPE_FUNCTION):
            if not members:
                raise InvalidInputError("a type record has too few operands")
            if code == codes.TYPE_VECTOR:
                return self.vector(first, members[0], detail != 0)
            if code == codes.TYPE_ARRAY:
                return self._intern((types.ARRAY_KIND, first, members[0]), _array(first, members))
            return self._intern((types.FUNCTION_KIND, first != 0, *members), _function(members, first != 0))
        if code == codes.TYPE_INTEGER:
            return self.integer(first)
        if code == codes.TYPE_POINTER or code == codes.TYPE_TYPED_POINTER:
            return self.pointer(first if code == codes.TYPE_POINTER else detail)
        if code == codes.TYPE_OPAQUE:
            return Type(types.OPAQUE_KIND, 0, 0, 1, name)
        return _SIMPLE[code] if code in _SIMPLE else _unsupported_type(code, name)


def _members_end(code: i64, count: i64) -> i64:
    """Return where the operands that are a type's members end. They start after the first."""
    if code == codes.TYPE_ARRAY or code == codes.TYPE_VECTOR:
        return min(count, 2)
    return count if code in (codes.TYPE_STRUCT, codes.TYPE_NAMED_STRUCT, codes.TYPE_FUNCTION) else i64(0)


def _undefined(number: i64) -> InvalidInputError:
    return InvalidInputError(f"type {number} is not defined")


def _is_unbuilt(number: i64, depths: vec[i64]) -> bool:
    if number < 0 or number >= len(depths):
        raise _undefined(number)
    if depths[number] == _IN_PROGRESS:
        raise InvalidInputError("a type contains itself")
    return depths[number] == 0


def _aligned(size: i64, alignment: i64) -> i64:
    if size > limits.TYPE_BYTES:
        raise limits.exceeded("the size of a type", limits.TYPE_BYTES)
    return (size + alignment - 1) & -alignment


def _padded(kind: i64, bits: i64, alignment: i64) -> Type:
    return Type(kind, bits, _aligned((bits + 7) >> 3, alignment), alignment)


def _adopt(outer: Type, members: list[Type]) -> Type:
    outer.members = members
    for member in members:
        outer.sized = outer.sized and member.sized
        if not member.legal and not outer.unsupported:
            outer.unsupported = member.unsupported
    return outer


def _require_storable(member: Type) -> None:
    if member.sized:
        return
    if member.kind == types.FUNCTION_KIND or member in (
        types.VOID,
        types.LABEL,
        types.METADATA_TYPE,
        types.TOKEN,
    ):
        raise InvalidInputError("an aggregate type has a member that cannot be stored")


def _array(count: i64, members: list[Type]) -> Type:
    element = members[0]
    _require_storable(element)
    if count < 0 or count > limits.TYPE_BYTES // max(element.size, 1):
        raise limits.exceeded("the size of a type", limits.TYPE_BYTES)
    array = Type(types.ARRAY_KIND, 0, count * element.size, element.align)
    array.count = count
    return _adopt(array, members)


def _struct(members: list[Type], packed: bool, name: bytes) -> Type:
    struct = Type(types.STRUCT_KIND, 0, 0, 1, name)
    struct.packed = packed
    offsets = struct.offsets = filled(0, len(members))
    for index, member in enumerate(members):
        _require_storable(member)
        alignment: i64 = i64(1) if packed else member.align
        offset = _aligned(struct.size, alignment)
        offsets[index] = offset
        struct.size = offset + member.size
        struct.align = max(struct.align, alignment)
    struct.size = _aligned(struct.size, struct.align)
    return _adopt(struct, members)


def _function(members: list[Type], variadic: bool) -> Type:
    if len(members) > limits.PARAMETERS + 1:
        raise limits.exceeded("the number of parameters", limits.PARAMETERS)
    for index, member in enumerate(members):
        is_misplaced = (
            member is types.VOID if index else member is types.LABEL or member is types.METADATA_TYPE
        )
        if is_misplaced or member.kind == types.FUNCTION_KIND:
            raise InvalidInputError("a function type is malformed")
    function = Type(types.FUNCTION_KIND, 0, 0, 1)
    function.variadic = variadic
    return _adopt(function, members)


def _unsupported_type(code: i64, name: bytes) -> Type:
    if code == codes.TYPE_PPC_FP128:
        type = Type(types.FLOAT_KIND, 128, 16, 16, b"ppc_fp128")
    elif code == codes.TYPE_X86_MMX:
        type = Type(types.OPAQUE_KIND, 64, 8, 8, b"x86_mmx")
    elif code == codes.TYPE_X86_AMX:
        type = Type(types.OPAQUE_KIND, _AMX_BITS, _AMX_BITS // 8, 64, b"x86_amx")
    elif code == codes.TYPE_TARGET:
        type = Type(types.OPAQUE_KIND, 0, 0, 1, b'target("%s")' % name)
    else:
        type = Type(types.OPAQUE_KIND, 0, 0, 1, b"with code %d, from a newer LLVM," % code)
    type.sized = True
    type.unsupported = f"the type {printable(type.name)}"
    return type
