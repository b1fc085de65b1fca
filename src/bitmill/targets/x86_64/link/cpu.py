"""Fill in `__cpu_features2`, which has the features past the 32 of `__cpu_model`. `libgcc_s` supplies only those.

The routine starts from all features, and takes away those that depend on each condition that fails.
"""

from typing import Final, TypeAlias, final

from librt.strings import BytesWriter
from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.image import Image, Symbol
from bitmill.elf.sections import Section
from bitmill.link.target import CpuDetector
from bitmill.targets.x86_64 import relocations as kinds
from bitmill.targets.x86_64.link.code import refer

Leaf: TypeAlias = tuple[int, int]  # of `cpuid`, with its subleaf
Condition: TypeAlias = tuple[Leaf, int, int]  # a register of its result must have one of the bits of a mask

_BASIC: Final = (1, 0)
_STRUCTURED: Final = (7, 0)
_STRUCTURED_1: Final = (7, 1)
_XSAVE: Final = (0xD, 1)
_TRACE: Final = (0x14, 0)
_KEY_LOCKER: Final = (0x19, 0)
_TILES: Final = (0x1E, 1)
_AVX10: Final = (0x24, 0)
_EXTENDED: Final = (0x80000001, 0)
_CAPACITY: Final = (0x80000008, 0)
_XCR0: Final = (-1, 0)  # not a leaf: the registers that the kernel saves
_EXTENDED_LEAVES: Final = 0x80000000

_EAX: Final = 0
_ECX: Final = 1
_EDX: Final = 2
_EBX: Final = 3
_WORD_BITS: Final = 32
_WORD_MASK: Final = (1 << _WORD_BITS) - 1
_WORDS: Final = 3


def _bits(leaf: Leaf, register: int, *bits: int) -> list[Condition]:
    conditions = [(leaf, register, 1 << bit) for bit in bits]
    if leaf == _STRUCTURED_1:  # some processors do not clear the results of a subleaf that they lack
        conditions.append((_STRUCTURED, _EAX, _WORD_MASK))
    return conditions


_AVX: Final = _bits(_XCR0, _EAX, 1, 2)
_AVX512: Final = _AVX + _bits(_XCR0, _EAX, 5, 6, 7)
_AMX: Final = _bits(_XCR0, _EAX, 17, 18)
_APX: Final = _bits(_XCR0, _EAX, 19)
_KEY_LOCKER_ENABLED: Final = _bits(_KEY_LOCKER, _EBX, 0)
_AVX10_VERSION_2: Final[list[Condition]] = [(_AVX10, _EBX, 0xFE)]  # or later: the low byte is the version
# Long mode and SSE2.
_LEVEL_1: Final = _bits(_EXTENDED, _EDX, 29) + _bits(_BASIC, _EDX, 26)
# CMPXCHG16B, SSE4.2 and POPCNT; LAHF.
_LEVEL_2: Final = _LEVEL_1 + _bits(_BASIC, _ECX, 13, 20, 23) + _bits(_EXTENDED, _ECX, 0)
# FMA, MOVBE and F16C; BMI, AVX2 and BMI2; LZCNT.
_LEVEL_3: Final = (
    _LEVEL_2
    + _AVX
    + _bits(_BASIC, _ECX, 12, 22, 29)
    + _bits(_STRUCTURED, _EBX, 3, 5, 8)
    + _bits(_EXTENDED, _ECX, 5)
)
# AVX-512's F, DQ, CD, BW and VL.
_LEVEL_4: Final = _LEVEL_3 + _AVX512 + _bits(_STRUCTURED, _EBX, 16, 17, 28, 30, 31)

# By the name that `__builtin_cpu_supports` takes: the feature's number, and its conditions.
FEATURES: Final[dict[str, tuple[int, list[Condition]]]] = {
    "gfni": (32, _bits(_STRUCTURED, _ECX, 8)),
    "vpclmulqdq": (33, _AVX + _bits(_STRUCTURED, _ECX, 10)),
    "avx512vnni": (34, _AVX512 + _bits(_STRUCTURED, _ECX, 11)),
    "avx512bitalg": (35, _AVX512 + _bits(_STRUCTURED, _ECX, 12)),
    "avx512bf16": (36, _AVX512 + _bits(_STRUCTURED_1, _EAX, 5)),
    "avx512vp2intersect": (37, _AVX512 + _bits(_STRUCTURED, _EDX, 8)),
    "adx": (40, _bits(_STRUCTURED, _EBX, 19)),
    "cldemote": (42, _bits(_STRUCTURED, _ECX, 25)),
    "clflushopt": (43, _bits(_STRUCTURED, _EBX, 23)),
    "clwb": (44, _bits(_STRUCTURED, _EBX, 24)),
    "clzero": (45, _bits(_CAPACITY, _EBX, 0)),
    "cx16": (46, _bits(_BASIC, _ECX, 13)),
    "enqcmd": (48, _bits(_STRUCTURED, _ECX, 29)),
    "f16c": (49, _AVX + _bits(_BASIC, _ECX, 29)),
    "fsgsbase": (50, _bits(_STRUCTURED, _EBX, 0)),
    "sahf": (54, _bits(_EXTENDED, _ECX, 0)),
    "64bit": (55, _bits(_EXTENDED, _EDX, 29)),
    "lwp": (56, _bits(_EXTENDED, _ECX, 15)),
    "lzcnt": (57, _bits(_EXTENDED, _ECX, 5)),
    "movbe": (58, _bits(_BASIC, _ECX, 22)),
    "movdir64b": (59, _bits(_STRUCTURED, _ECX, 28)),
    "movdiri": (60, _bits(_STRUCTURED, _ECX, 27)),
    "mwaitx": (61, _bits(_EXTENDED, _ECX, 29)),
    "pconfig": (63, _bits(_STRUCTURED, _EDX, 18)),
    "pku": (64, _bits(_STRUCTURED, _ECX, 4)),
    "prefetchwt1": (65, _bits(_STRUCTURED, _ECX, 0)),
    "prfchw": (66, _bits(_EXTENDED, _ECX, 8)),
    "ptwrite": (67, _bits(_TRACE, _EBX, 4)),
    "rdpid": (68, _bits(_STRUCTURED, _ECX, 22)),
    "rdrnd": (69, _bits(_BASIC, _ECX, 30)),
    "rdseed": (70, _bits(_STRUCTURED, _EBX, 18)),
    "rtm": (71, _bits(_STRUCTURED, _EBX, 11)),
    "serialize": (72, _bits(_STRUCTURED, _EDX, 14)),
    "sgx": (73, _bits(_STRUCTURED, _EBX, 2)),
    "sha": (74, _bits(_STRUCTURED, _EBX, 29)),
    "shstk": (75, _bits(_STRUCTURED, _ECX, 7)),
    "tbm": (76, _bits(_EXTENDED, _ECX, 21)),
    "tsxldtrk": (77, _bits(_STRUCTURED, _EDX, 16)),
    "vaes": (78, _AVX + _bits(_STRUCTURED, _ECX, 9)),
    "waitpkg": (79, _bits(_STRUCTURED, _ECX, 5)),
    "wbnoinvd": (80, _bits(_CAPACITY, _EBX, 9)),
    "xsave": (81, _bits(_BASIC, _ECX, 26)),
    "xsavec": (82, _bits(_XSAVE, _EAX, 1)),
    "xsaveopt": (83, _bits(_XSAVE, _EAX, 0)),
    "xsaves": (84, _bits(_XSAVE, _EAX, 3)),
    "amx-tile": (85, _AMX + _bits(_STRUCTURED, _EDX, 24)),
    "amx-int8": (86, _AMX + _bits(_STRUCTURED, _EDX, 25)),
    "amx-bf16": (87, _AMX + _bits(_STRUCTURED, _EDX, 22)),
    "uintr": (88, _bits(_STRUCTURED, _EDX, 5)),
    "hreset": (89, _bits(_STRUCTURED_1, _EAX, 22)),
    "kl": (90, _KEY_LOCKER_ENABLED + _bits(_STRUCTURED, _ECX, 23)),
    "widekl": (92, _KEY_LOCKER_ENABLED + _bits(_KEY_LOCKER, _EBX, 2)),
    "avxvnni": (93, _AVX + _bits(_STRUCTURED_1, _EAX, 4)),
    "avx512fp16": (94, _AVX512 + _bits(_STRUCTURED, _EDX, 23)),
    "x86-64": (95, _LEVEL_1),
    "x86-64-v2": (96, _LEVEL_2),
    "x86-64-v3": (97, _LEVEL_3),
    "x86-64-v4": (98, _LEVEL_4),
    "avxifma": (99, _AVX + _bits(_STRUCTURED_1, _EAX, 23)),
    "avxvnniint8": (100, _AVX + _bits(_STRUCTURED_1, _EDX, 4)),
    "avxneconvert": (101, _AVX + _bits(_STRUCTURED_1, _EDX, 5)),
    "cmpccxadd": (102, _bits(_STRUCTURED_1, _EAX, 7)),
    "amx-fp16": (103, _AMX + _bits(_STRUCTURED_1, _EAX, 21)),
    "prefetchi": (104, _bits(_STRUCTURED_1, _EDX, 14)),
    "raoint": (105, _bits(_STRUCTURED_1, _EAX, 3)),
    "amx-complex": (106, _AMX + _bits(_STRUCTURED_1, _EDX, 8)),
    "avxvnniint16": (107, _AVX + _bits(_STRUCTURED_1, _EDX, 10)),
    "sm3": (108, _AVX + _bits(_STRUCTURED_1, _EAX, 1)),
    "sha512": (109, _AVX + _bits(_STRUCTURED_1, _EAX, 0)),
    "sm4": (110, _AVX + _bits(_STRUCTURED_1, _EAX, 2)),
    "apxf": (111, _APX + _bits(_STRUCTURED_1, _EDX, 21)),
    "usermsr": (112, _bits(_STRUCTURED_1, _EDX, 15)),
    "avx10.1": (114, _AVX512 + _bits(_STRUCTURED_1, _EDX, 19)),
    "avx10.2": (116, _AVX512 + _bits(_STRUCTURED_1, _EDX, 19) + _AVX10_VERSION_2),
    "amx-avx512": (117, _AMX + _bits(_TILES, _EAX, 7)),
    "amx-tf32": (118, _AMX + _bits(_TILES, _EAX, 6)),
    "amx-fp8": (120, _AMX + _bits(_TILES, _EAX, 4)),
    "movrs": (121, _bits(_STRUCTURED_1, _EAX, 31)),
    "amx-movrs": (122, _AMX + _bits(_TILES, _EAX, 8)),
}

_FRAME: Final = b"\x47\x09\x03\x0b"  # after seven bytes: register rbx, r11


@final
class X86_64Detector(CpuDetector):
    """It gathers the variable's words in r8d to r10d, so that another thread never sees a part of the work."""

    def __init__(self) -> None:
        super().__init__(b"__cpu_features2", _WORDS * _WORD_BITS // 8, [b"__cpu_indicator_init"])

    def write(self, image: Image, code: Section, variable: i64) -> bytes:
        out = code.data
        out.write(b"\x49\x89\xdb")  # mov r11, rbx
        # Every resolver calls this, and `cpuid` is slow. The baseline's word is never zero, and is stored last.
        last = FEATURES["x86-64"][0] // _WORD_BITS - 1
        refer(code, b"\x8b\x05", kinds.R_X86_64_PC32, variable, 4 * last)  # mov eax, [word]
        out.write(b"\x85\xc0\x0f\x85")  # test eax, eax; jnz done
        elf.put32(out, 0)
        after_jump = code.size()
        _write_detection(out)
        for word in [*range(last + 1, _WORDS), *range(last + 1)]:
            refer(code, bytes([0x44, 0x89, 0x05 | word << 3]), kinds.R_X86_64_PC32, variable, 4 * word)  # mov
        code.patch(after_jump - 4, 4, code.size() - after_jump)
        out.write(b"\x4c\x89\xdb")  # done: mov rbx, r11
        if b"__cpu_model" in image.names:
            original = image.add_symbol(Symbol(self.routines[0], elf.STB_GLOBAL, elf.STT_FUNC))
            refer(code, b"\xe9", kinds.R_X86_64_PLT32, original, 0)  # jmp
        else:
            out.write(b"\x31\xc0\xc3")  # xor eax, eax; ret
        return _FRAME


def _write_detection(out: BytesWriter) -> None:
    known = 0
    dependents: dict[Leaf, dict[tuple[int, int], int]] = {}
    for number, conditions in FEATURES.values():
        feature = 1 << (number - _WORD_BITS)
        known |= feature
        for leaf, register, mask in conditions:
            tests = dependents.setdefault(leaf, {})
            tests[register, mask] = tests.get((register, mask), 0) | feature
    for word in range(_WORDS):
        _put(out, bytes([0x41, 0xB8 | word]), known >> word * _WORD_BITS)  # mov r8d + word, features
    for leaf, tests in dependents.items():
        _write_query(out, leaf)
        for (register, mask), features in tests.items():
            _put(out, bytes([0xF7, 0xC0 | register]), mask)  # test register, mask
            removal = BytesWriter()
            for word in range(_WORDS):
                if lost := features >> word * _WORD_BITS & _WORD_MASK:
                    _put(removal, bytes([0x41, 0x81, 0xE0 | word]), ~lost)  # and r8d + word, the rest
            out.write(bytes([0x75, len(removal)]) + removal.getvalue())  # jnz past that


def _write_query(out: BytesWriter, leaf: Leaf) -> None:
    """Leave the results in eax to edx, or zeros if the processor has none."""
    if leaf == _XCR0:
        _put(out, b"\xb8", _BASIC[0])  # mov eax, leaf
        out.write(
            b"\x0f\xa2\x31\xc0"  # cpuid; xor eax, eax
            b"\x0f\xba\xe1\x1b\x73\x05"  # bt ecx, OSXSAVE; jnc past
            b"\x31\xc9\x0f\x01\xd0"  # xor ecx, ecx; xgetbv
        )
        return
    _put(out, b"\xb8", leaf[0] & _EXTENDED_LEAVES)  # mov eax, the leaf that gives the highest
    out.write(b"\x0f\xa2\x89\xc6")  # cpuid; mov esi, eax
    out.write(b"\x31\xc0\x31\xc9\x31\xd2\x31\xdb")  # xor eax, eax .. ebx, ebx
    _put(out, b"\x81\xfe", leaf[0])  # cmp esi, leaf
    _put(out, b"\x72\x0c\xb8", leaf[0])  # jb past; mov eax, leaf
    _put(out, b"\xb9", leaf[1])  # mov ecx, subleaf
    out.write(b"\x0f\xa2")  # cpuid


def _put(out: BytesWriter, opcode: bytes, immediate: int) -> None:
    out.write(opcode)
    elf.put32(out, immediate & _WORD_MASK)
