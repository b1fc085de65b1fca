"""Read C types from debug information, in ctypes' terms.

A description that does not agree with the IR is passed over, as for a language that does not pass its arguments as C does.
"""

from __future__ import annotations

import ctypes
import os

from bitmill.ir import debug_nodes as di
from bitmill.ir import dwarf, types
from bitmill.ir.function import Function
from bitmill.runtime.calls import c_types
from bitmill.runtime.calls import signature as kinds
from bitmill.runtime.calls.c_types import derives, innermost, letter
from bitmill.runtime.calls.signature import Signature
from bitmill.runtime.records import Member, complete, new_enum, new_record
from bitmill.support.tables import NONE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bitmill.container.records import Body
    from bitmill.ir.metadata import Metadata
    from bitmill.ir.module import Global
    from bitmill.reader.parser import ModuleParser

_DEEPEST = 48  # types within types. Pointers to structs do not count
_LARGEST = 1 << 40  # bytes
_POINTERS = (dwarf.TAG_POINTER_TYPE, dwarf.TAG_REFERENCE_TYPE, dwarf.TAG_RVALUE_REFERENCE_TYPE)
_ALIASES = (
    *(dwarf.TAG_TYPEDEF, dwarf.TAG_CONST_TYPE, dwarf.TAG_VOLATILE_TYPE),
    *(dwarf.TAG_RESTRICT_TYPE, dwarf.TAG_ATOMIC_TYPE),
)
_KEYWORDS = {
    dwarf.TAG_STRUCTURE_TYPE: "struct",
    dwarf.TAG_CLASS_TYPE: "class",
    dwarf.TAG_UNION_TYPE: "union",
}
_SIGNED = (dwarf.ATE_SIGNED, dwarf.ATE_SIGNED_CHAR)
_UNSIGNED = (dwarf.ATE_UNSIGNED, dwarf.ATE_UNSIGNED_CHAR, dwarf.ATE_UTF)
_REALS = {32: ctypes.c_float, 64: ctypes.c_double}


class _Undescribed(Exception):
    """A type has no counterpart, or its description is damaged."""


class DebugTypes:
    """The types of one module. A node gives the same class each time."""

    def __init__(self, parser: ModuleParser, bodies: dict[int, Body]) -> None:
        self.named: dict[str, Any] = {}  # the structs, unions, enums and their typedefs that have been met
        self._parser, self._bodies = parser, bodies
        self._nodes: Metadata = parser.module.metadata
        self._function = NONE  # whose own nodes are being read
        self._known: dict[tuple[int, int], Any] = {}
        self._incomplete: dict[Any, int] = {}  # the classes that have only been pointed to, and their nodes
        self._character: Any = ctypes.c_int8  # what a `char` is as a number
        self._open: set[Any] = set()  # those whose members are being read

    def signature(self, function: Global) -> Signature | None:
        """Return a function's signature, if it is described."""
        if function.index not in self._bodies:
            return None
        body = self._parser.decode(self._bodies[function.index], Function())
        self._nodes, self._function = body.metadata, function.index
        try:
            restype, *argtypes = self._prototype(
                self._nodes.reference(body.subprogram, di.SUBPROGRAM_TYPE), 0
            )
            signature = Signature(function, restype, argtypes)
        except (_Undescribed, TypeError):
            return None
        finally:
            self._finish()
        return signature if _is_faithful(signature) else None

    def variable_type(self, variable: Global) -> Any:
        """Return a variable's type, or None. A pointer stays an address."""
        nodes = self._nodes
        for description in self._parser.module.descriptions.get(variable.index, ()):
            if nodes.size(nodes.reference(description, di.GLOBAL_EXPRESSION_EXPRESSION)) > 1:
                continue  # it is only a part of this global, or computed from it
            node = nodes.reference(
                nodes.reference(description, di.GLOBAL_EXPRESSION_VARIABLE), di.GLOBAL_TYPE
            )
            try:
                ctype = _with_elements(self._type(node, 0), self._stored)
            except _Undescribed:
                continue
            finally:
                self._finish()
            if ctype is not None and 0 < ctypes.sizeof(ctype) <= variable.type.size:
                return ctype
        return None

    def read_enums(self) -> dict[str, Any]:
        """Meet the enums that no export names, and return `named`."""
        for unit in self._parser.module.units:
            for node in self._nodes.members(self._nodes.reference(unit, di.UNIT_ENUMS)):
                try:
                    self._type(node, 0)
                except _Undescribed:
                    continue
        return self.named

    def forget(self) -> None:
        """Take this module's classes out of ctypes' caches, which would keep them for ever."""
        made = {ctype for ctype in self._known.values() if getattr(ctype, "__module__", "") != "ctypes"}
        if isinstance(pointers := vars(ctypes).get("_pointer_type_cache"), dict):  # until Python 3.14
            for ctype in made:
                pointers.pop(ctype, None)
        prototypes = vars(ctypes).get("_c_functype_cache", {})
        for key in [key for key in list(prototypes) if not made.isdisjoint((key[0], *key[1]))]:
            prototypes.pop(key, None)

    def _finish(self) -> None:
        while self._incomplete:
            self._complete(next(iter(self._incomplete)), 0)
        self._nodes, self._function = self._parser.module.metadata, NONE

    def _type(self, node: int, depth: int, needs_layout: bool = True) -> Any:
        """Return None for `void`."""
        if depth > _DEEPEST:
            raise _Undescribed
        key = (node, NONE if node < self._parser.module.metadata.end else self._function)
        if node != NONE and key not in self._known:
            self._known[key] = self._convert(node, depth + 1)
        ctype = self._known.get(key)
        if needs_layout and ctype in self._open:
            raise _Undescribed
        if needs_layout and ctype in self._incomplete:
            self._complete(ctype, depth + 1)
        return ctype

    def _convert(self, node: int, depth: int) -> Any:
        nodes = self._nodes
        kind, tag, base = nodes.kind(node), nodes.field(node, di.TAG), nodes.reference(node, di.TYPE_BASE)
        if kind == di.BASIC_TYPE:
            return self._basic(node)
        if kind == di.DERIVED_TYPE and tag in _POINTERS:
            return self._pointer(base, depth)
        if kind == di.DERIVED_TYPE and tag in _ALIASES:
            ctype = self._type(base, depth, needs_layout=False)
            if tag == dwarf.TAG_TYPEDEF and (hasattr(ctype, "_enum_") or derives(ctype, c_types.RECORDS)):
                self.named.setdefault(self._name(node), getattr(ctype, "_enum_", ctype))
            return ctype
        if kind != di.COMPOSITE_TYPE or nodes.field(node, di.TYPE_FLAGS) & (di.IS_DECLARATION | di.IS_VECTOR):
            raise _Undescribed
        if tag == dwarf.TAG_ARRAY_TYPE:
            return self._array(node, self._type(base, depth))
        if tag == dwarf.TAG_ENUMERATION_TYPE:
            return self._enum(node, ctypes.c_int if base == NONE else self._type(base, depth))
        if tag not in _KEYWORDS or not 0 <= di.bits_of(nodes, node, di.TYPE_SIZE) < 8 * _LARGEST:
            raise _Undescribed
        record = new_record(self._name(node) or _KEYWORDS[tag], tag == dwarf.TAG_UNION_TYPE)
        record._by_reference_ = bool(nodes.field(node, di.TYPE_FLAGS) & di.PASSES_BY_REFERENCE)
        self._incomplete[record] = node
        self.named.setdefault(f"{_KEYWORDS[tag]} {self._name(node)}", record)
        return record

    def _basic(self, node: int) -> Any:
        encoding, bits = (
            self._nodes.field(node, di.BASIC_ENCODING),
            di.bits_of(self._nodes, node, di.BASIC_SIZE),
        )
        if not bits:
            return None
        if encoding == dwarf.ATE_BOOLEAN and bits == 8:
            return ctypes.c_bool
        if encoding in (*_SIGNED, *_UNSIGNED, dwarf.ATE_BOOLEAN) and bits in c_types.INTEGERS:
            ctype = c_types.INTEGERS[bits][encoding not in _SIGNED]
            if bits == 8 and self._name(node) == "char":
                self._character, ctype = ctype, ctypes.c_char
            return ctype
        if encoding == dwarf.ATE_FLOAT and (bits in _REALS or self._name(node) == "long double"):
            return _REALS.get(bits, ctypes.c_longdouble)
        if encoding != dwarf.ATE_COMPLEX_FLOAT or bits // 2 not in _REALS:
            raise _Undescribed
        record, half = new_record("complex", is_union=False), _REALS[bits // 2]
        complete(record, [Member("real", half, 0), Member("imag", half, bits // 2)], bits // 8)
        return record

    def _pointer(self, base: int, depth: int) -> Any:
        nodes, is_constant, node = self._nodes, False, base
        for _ in range(_DEEPEST):
            if nodes.kind(node) == di.DERIVED_TYPE and nodes.field(node, di.TAG) in _ALIASES:
                is_constant |= nodes.field(node, di.TAG) == dwarf.TAG_CONST_TYPE
                node = nodes.reference(node, di.TYPE_BASE)
        try:
            if nodes.kind(node) == di.SUBROUTINE_TYPE:
                return self._function_pointer(node, depth)
            subject = self._type(base, depth, needs_layout=False)
        except _Undescribed:
            subject = None
        if subject is None:
            return ctypes.c_void_p
        return ctypes.c_char_p if subject is ctypes.c_char and is_constant else ctypes.POINTER(subject)

    def _function_pointer(self, node: int, depth: int) -> Any:
        listed = self._nodes.members(self._nodes.reference(node, di.SUBROUTINE_TYPES))
        prototype = self._prototype(node, depth)
        is_unusual = len(prototype) != len(listed) or self._nodes.field(node, di.SUBROUTINE_CONVENTION)
        if is_unusual or any(hasattr(ctype, "_is_partial_") for ctype in prototype):
            raise _Undescribed
        try:
            return ctypes.CFUNCTYPE(*prototype)
        except TypeError:
            raise _Undescribed from None

    def _prototype(self, node: int, depth: int) -> list[Any]:
        """Return the result's type and the parameters', without any `...`. A pointer result stays an address."""
        listed = list(self._nodes.members(self._nodes.reference(node, di.SUBROUTINE_TYPES)))
        if len(listed) > 1 and listed[-1] == NONE:
            listed.pop()
        found = [self._type(member, depth) for member in listed]
        if not found or any(
            getattr(ctype, "_by_reference_", False) or derives(ctype, ctypes.Array) for ctype in found
        ):
            raise _Undescribed
        if letter(found[0]) in c_types.ADDRESSES:
            found[0] = ctypes.c_void_p
        return [self._character if ctype is ctypes.c_char else ctype for ctype in found]

    def _array(self, node: int, ctype: Any) -> Any:
        nodes = self._nodes
        ctype = self._number(ctype) if ctype is not ctypes.c_char else ctype
        for dimension in reversed(
            list(nodes.members(nodes.reference(node, di.COMPOSITE_ELEMENTS)))[:_DEEPEST]
        ):
            count = nodes.integer(nodes.reference(dimension, di.SUBRANGE_COUNT), NONE)
            if ctype is None or count * max(ctypes.sizeof(ctype), 1) > _LARGEST:
                raise _Undescribed
            ctype = ctype * max(count, 0)
        return ctype

    def _enum(self, node: int, base: Any) -> Any:
        nodes, values = self._nodes, {}
        base = self._number(base)
        if letter(base) not in c_types.SIGNED + c_types.UNSIGNED:
            raise _Undescribed
        for member in nodes.members(nodes.reference(node, di.COMPOSITE_ELEMENTS)):
            word = nodes.field(member, di.ENUMERATOR_WORDS) % (1 << 64)
            number = -(word >> 1 or 1 << 63) if word & 1 else word >> 1
            values[os.fsdecode(nodes.string(member, di.ENUMERATOR_NAME))] = int(base(number).value)
        ctype = new_enum(self._name(node) or "enum", base, values)
        self.named.setdefault(f"enum {self._name(node)}", ctype._enum_)
        return ctype

    def _complete(self, record: Any, depth: int) -> None:
        nodes, node = self._nodes, self._incomplete.pop(record)
        size = di.bits_of(nodes, node, di.TYPE_SIZE)
        self._open.add(record)
        members = []
        for element in nodes.members(nodes.reference(node, di.COMPOSITE_ELEMENTS)):
            is_field = nodes.field(element, di.TAG) in (dwarf.TAG_MEMBER, dwarf.TAG_INHERITANCE)
            is_elsewhere = nodes.field(element, di.TYPE_FLAGS) & (di.IS_STATIC_MEMBER | di.IS_VIRTUAL)
            if nodes.kind(element) == di.DERIVED_TYPE and is_field and not is_elsewhere:
                members += self._member(element, record, depth)
            elif (
                nodes.kind(element) == di.COMPOSITE_TYPE
                and nodes.field(element, di.TAG) == dwarf.TAG_VARIANT_PART
            ):
                members.append(_opaque(record, "variant", 0, size))
        self._open.remove(record)
        complete(record, members, size // 8)

    def _member(self, node: int, record: Any, depth: int) -> list[Member]:
        nodes, name = self._nodes, self._name(node)
        offset, bits = di.bits_of(nodes, node, di.TYPE_OFFSET), di.bits_of(nodes, node, di.TYPE_SIZE)
        if not (0 <= offset < 8 * _LARGEST and 0 <= bits < 8 * _LARGEST):
            return []
        name = f"{name}_" if name[:1] == name[-1:] == "_" else name  # such names are Python's and ctypes'
        try:
            ctype = self._number(self._type(nodes.reference(node, di.TYPE_BASE), depth))
        except _Undescribed:
            return [_opaque(record, name or f"bytes_{offset // 8}", offset, bits)]
        if hasattr(innermost(ctype), "_is_partial_"):
            record._is_partial_ = True
        if nodes.field(node, di.TYPE_FLAGS) & di.IS_BIT_FIELD:
            return [Member(name, ctype, offset, bits)] if bits else []
        if ctype is None or not (name or (derives(ctype, c_types.RECORDS) and any(c_types.scalars(ctype)))):
            return []
        return [Member(name, ctype, offset)]

    def _number(self, ctype: Any) -> Any:
        """In memory, a `char` and an enum read as plain integers."""
        if ctype is ctypes.c_char:
            return self._character
        return ctype.__base__ if hasattr(ctype, "_enum_") else ctype

    def _stored(self, ctype: Any) -> Any:
        return ctypes.c_void_p if letter(ctype) in c_types.ADDRESSES else self._number(ctype)

    def _name(self, node: int) -> str:
        return self._nodes.string(node, di.TYPE_NAME).decode(errors="replace").replace("\0", "")


def _opaque(record: Any, name: str, offset: int, bits: int) -> Member:
    """A member without a counterpart is bytes, which say nothing of the registers that would carry it."""
    record._is_partial_ = True
    return Member(name, ctypes.c_uint8 * (bits // 8), offset)


def _with_elements(ctype: Any, change: Any) -> Any:
    return (
        _with_elements(ctype._type_, change) * ctype._length_
        if derives(ctype, ctypes.Array)
        else change(ctype)
    )


def _is_faithful(signature: Signature) -> bool:
    """Whether nothing is lost of the IR's result, and no value is described where the IR passes its address."""
    if signature.result.kind == kinds.NOTHING and signature.returned.type is not types.VOID:
        return False
    for passing in (signature.result, *signature.parameters):
        for part in passing.parts:
            if (
                part.type is types.PTR
                and not passing.in_memory
                and not _has_pointer(passing.ctype, part.offset)
            ):
                return False
    return True


def _has_pointer(ctype: Any, offset: int) -> bool:
    return any(
        at == offset and letter(member) in c_types.ADDRESSES for at, _, member in c_types.scalars(ctype)
    )
