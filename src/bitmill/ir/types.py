"""LLVM's types, with their memory layout.

The scalar types and the 128-bit vectors named here are singletons, and the reader interns the rest, so
within a module `is` compares types. Every pointer into the usual address space is `PTR`: typed pointers lose
their pointee on reading.

The 256-bit vectors named here are the types of registers that only some subtargets have, so the reader never gives
them. A module's own `<8 x i32>` is another type, which is not legal; see `legalise.vector.lanes`.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from bitmill.support.tables import NO_IDS

VOID_KIND: Final = 0
INTEGER_KIND: Final = 1
POINTER_KIND: Final = 2
FLOAT_KIND: Final = 3
VECTOR_KIND: Final = 4
ARRAY_KIND: Final = 5
STRUCT_KIND: Final = 6
FUNCTION_KIND: Final = 7
OPAQUE_KIND: Final = 8  # no layout: label, metadata, token, and structs without a body


@final
@mypyc_attr(acyclic=True)
class Type:
    """One type. Fields that do not apply to its kind are zero or empty."""

    def __init__(self, kind: i64, bits: i64, size: i64, align: i64, name: bytes = b"") -> None:
        self.kind = kind
        self.bits = bits  # of a scalar or a whole vector
        self.size = size  # the distance between array elements of this type, in bytes
        self.align = align
        self.name = name  # of a float, opaque or named struct type
        self.count: i64 = 0  # elements of a vector or array
        self.members: list[Type] = []  # the element; the fields; or the result, then the parameters
        self.offsets = NO_IDS  # of a struct's fields
        self.packed = False
        self.variadic = False
        self.sized = kind != VOID_KIND and kind < FUNCTION_KIND  # it can be in memory
        self.legal = False  # one register holds it
        self.unsupported = ""  # what in it bitmill cannot compile, such as "a scalable vector"

    @property
    def element(self) -> "Type":
        """The element type of a vector or array."""
        return self.members[0]

    @property
    def scalar(self) -> "Type":
        """The type of a vector's lanes, or else the type itself."""
        return self.members[0] if self.kind == VECTOR_KIND else self


def _legal(kind: i64, bits: i64, size: i64, name: bytes = b"") -> Type:
    scalar = Type(kind, bits, size, size, name)
    scalar.legal = True
    return scalar


def _legal_vector(element: Type, bits: i64 = 128) -> Type:
    vector = _legal(VECTOR_KIND, bits, bits // 8)
    vector.count = bits // element.bits
    vector.members = [element]
    return vector


VOID: Final = Type(VOID_KIND, 0, 0, 1, b"void")
VOID.legal = True
I1: Final = _legal(INTEGER_KIND, 1, 1)
I8: Final = _legal(INTEGER_KIND, 8, 1)
I16: Final = _legal(INTEGER_KIND, 16, 2)
I32: Final = _legal(INTEGER_KIND, 32, 4)
I64: Final = _legal(INTEGER_KIND, 64, 8)
PTR: Final = _legal(POINTER_KIND, 64, 8)
# Pointers into x86's address spaces 256 and 257, which count from the base of a segment. See `legalise/memory/segments`.
GS_POINTER: Final = _legal(POINTER_KIND, 64, 8, b"ptr addrspace(256)")
FS_POINTER: Final = _legal(POINTER_KIND, 64, 8, b"ptr addrspace(257)")
HALF: Final = _legal(FLOAT_KIND, 16, 2, b"half")
BFLOAT: Final = _legal(FLOAT_KIND, 16, 2, b"bfloat")
FLOAT: Final = _legal(FLOAT_KIND, 32, 4, b"float")
DOUBLE: Final = _legal(FLOAT_KIND, 64, 8, b"double")
X86_FP80: Final = _legal(FLOAT_KIND, 80, 16, b"x86_fp80")
FP128: Final = _legal(FLOAT_KIND, 128, 16, b"fp128")
LABEL: Final = Type(OPAQUE_KIND, 0, 0, 1, b"label")
METADATA_TYPE: Final = Type(OPAQUE_KIND, 0, 0, 1, b"metadata")
TOKEN: Final = Type(OPAQUE_KIND, 0, 0, 1, b"token")
V16I8: Final = _legal_vector(I8)
V8I16: Final = _legal_vector(I16)
V4I32: Final = _legal_vector(I32)
V2I64: Final = _legal_vector(I64)
V4F32: Final = _legal_vector(FLOAT)
V2F64: Final = _legal_vector(DOUBLE)
V32I8: Final = _legal_vector(I8, 256)
V16I16: Final = _legal_vector(I16, 256)
V8I32: Final = _legal_vector(I32, 256)
V4I64: Final = _legal_vector(I64, 256)
V8F32: Final = _legal_vector(FLOAT, 256)
V4F64: Final = _legal_vector(DOUBLE, 256)
V8I64: Final = _legal_vector(I64, 512)  # only passes a vector to or from a call, or a statement of assembly
