"""The numbers and headers of 64-bit little-endian ELF, under the specification's names."""

from typing import Final

from librt.strings import BytesWriter, write_i64_le, write_u16_le, write_u32_le
from mypy_extensions import i64, u16, u32

IDENTITY: Final = b"\x7fELF\x02\x01\x01"  # magic, 64 bits, little-endian, version 1
EV_CURRENT: Final = 1
ELFOSABI_NONE: Final = 0
ELFOSABI_GNU: Final = 3
ET_REL: Final = 1
ET_DYN: Final = 3
EM_X86_64: Final = 62
EM_AARCH64: Final = 183

WORD_SIZE: Final = 8
FILE_HEADER_SIZE: Final = 64
PROGRAM_HEADER_SIZE: Final = 56
SECTION_HEADER_SIZE: Final = 64
SYMBOL_SIZE: Final = 24
RELOCATION_SIZE: Final = 24
DYNAMIC_ENTRY_SIZE: Final = 16

SHN_UNDEF: Final = 0
SHN_LORESERVE: Final = 0xFF00
SHN_ABS: Final = 0xFFF1
SHN_COMMON: Final = 0xFFF2
SHN_XINDEX: Final = 0xFFFF

SHT_NULL: Final = 0
SHT_PROGBITS: Final = 1
SHT_SYMTAB: Final = 2
SHT_STRTAB: Final = 3
SHT_RELA: Final = 4
SHT_DYNAMIC: Final = 6
SHT_NOTE: Final = 7
SHT_NOBITS: Final = 8
SHT_REL: Final = 9
SHT_DYNSYM: Final = 11
SHT_INIT_ARRAY: Final = 14
SHT_FINI_ARRAY: Final = 15
SHT_PREINIT_ARRAY: Final = 16
SHT_GROUP: Final = 17
SHT_SYMTAB_SHNDX: Final = 18
SHT_LLVM_ADDRSIG: Final = 0x6FFF4C03
SHT_LLVM_DEPENDENT_LIBRARIES: Final = 0x6FFF4C04
SHT_LLVM_CALL_GRAPH_PROFILE: Final = 0x6FFF4C09
SHT_LLVM_OFFLOADING: Final = 0x6FFF4C0B
SHT_LLVM_LTO: Final = 0x6FFF4C0C
SHT_GNU_HASH: Final = 0x6FFFFFF6
SHT_GNU_VERDEF: Final = 0x6FFFFFFD
SHT_GNU_VERNEED: Final = 0x6FFFFFFE
SHT_GNU_VERSYM: Final = 0x6FFFFFFF

SHF_WRITE: Final = 0x1
SHF_ALLOC: Final = 0x2
SHF_EXECINSTR: Final = 0x4
SHF_MERGE: Final = 0x10
SHF_STRINGS: Final = 0x20
SHF_INFO_LINK: Final = 0x40
SHF_LINK_ORDER: Final = 0x80
SHF_GROUP: Final = 0x200
SHF_TLS: Final = 0x400
SHF_COMPRESSED: Final = 0x800
SHF_GNU_RETAIN: Final = 0x200000
SHF_X86_64_LARGE: Final = 1 << 28
SHF_EXCLUDE: Final = 0x80000000

GRP_COMDAT: Final = 1

NT_GNU_BUILD_ID: Final = 3
NT_GNU_PROPERTY_TYPE_0: Final = 5
GNU_PROPERTY_AARCH64_FEATURE_1_AND: Final = 0xC0000000
GNU_PROPERTY_X86_FEATURE_1_AND: Final = 0xC0000002

STB_LOCAL: Final = 0
STB_GLOBAL: Final = 1
STB_WEAK: Final = 2

STT_NOTYPE: Final = 0
STT_OBJECT: Final = 1
STT_FUNC: Final = 2
STT_SECTION: Final = 3
STT_FILE: Final = 4
STT_TLS: Final = 6
STT_GNU_IFUNC: Final = 10

STV_DEFAULT: Final = 0
STV_HIDDEN: Final = 2
STV_PROTECTED: Final = 3

PT_LOAD: Final = 1
PT_DYNAMIC: Final = 2
PT_INTERP: Final = 3
PT_NOTE: Final = 4
PT_PHDR: Final = 6
PT_TLS: Final = 7
PT_GNU_EH_FRAME: Final = 0x6474E550
PT_GNU_STACK: Final = 0x6474E551
PT_GNU_RELRO: Final = 0x6474E552
PT_GNU_PROPERTY: Final = 0x6474E553

PF_X: Final = 1 << 0
PF_W: Final = 1 << 1
PF_R: Final = 1 << 2

DT_NEEDED: Final = 1
DT_STRTAB: Final = 5
DT_SYMTAB: Final = 6
DT_RELA: Final = 7
DT_RELASZ: Final = 8
DT_RELAENT: Final = 9
DT_STRSZ: Final = 10
DT_SYMENT: Final = 11
DT_SONAME: Final = 14
DT_DEBUG: Final = 21
DT_INIT_ARRAY: Final = 25
DT_FINI_ARRAY: Final = 26
DT_INIT_ARRAYSZ: Final = 27
DT_FINI_ARRAYSZ: Final = 28
DT_FLAGS: Final = 30
DT_PREINIT_ARRAY: Final = 32
DT_PREINIT_ARRAYSZ: Final = 33
DT_GNU_HASH: Final = 0x6FFFFEF5
DT_VERSYM: Final = 0x6FFFFFF0
DT_FLAGS_1: Final = 0x6FFFFFFB
DT_VERNEED: Final = 0x6FFFFFFE
DT_VERNEEDNUM: Final = 0x6FFFFFFF

DF_BIND_NOW: Final = 0x8
DF_STATIC_TLS: Final = 0x10
DF_1_NOW: Final = 0x1
DF_1_PIE: Final = 0x8000000

VER_NEED_CURRENT: Final = 1
VER_NDX_LOCAL: Final = 0
VER_NDX_GLOBAL: Final = 1
VERSYM_HIDDEN: Final = 0x8000


def put16(out: BytesWriter, value: i64) -> None:
    """Append the low 16 bits of a value."""
    write_u16_le(out, u16(value & 0xFFFF))


def put32(out: BytesWriter, value: i64) -> None:
    """Append the low 32 bits of a value."""
    write_u32_le(out, u32(value & 0xFFFFFFFF))


def put64(out: BytesWriter, value: i64) -> None:
    """Append a 64-bit value."""
    write_i64_le(out, value)


def put_relocation(out: BytesWriter, offset: i64, kind: i64, symbol: i64, addend: i64) -> None:
    """Append an `Elf64_Rela`."""
    put64(out, offset)
    put32(out, kind)
    put32(out, symbol)
    put64(out, addend)


def aligned(offset: i64, alignment: i64) -> i64:
    """Round up to a multiple of a power of two."""
    return (offset + alignment - 1) & -alignment
