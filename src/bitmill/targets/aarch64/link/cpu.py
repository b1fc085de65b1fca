"""Fill in `__aarch64_cpu_features` from the capabilities that Linux reports."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.image import Image
from bitmill.elf.sections import Section
from bitmill.link.target import CpuDetector
from bitmill.targets.aarch64 import relocations as kinds
from bitmill.targets.aarch64.link.code import BRANCH_AND_LINK, CLEAR, RETURN, load_address, refer

_AT_HWCAP: Final = 16
_AT_HWCAP2: Final = 26

# By the name after LLVM's `FEAT_`: its bit in the variable, and its bit in the capability word.
FROM_HWCAP: Final = {
    "FLAGM": (1, 27),
    "FP16FML": (3, 23),
    "DOTPROD": (4, 20),
    "SM4": (5, 19),
    "RDM": (6, 12),
    "LSE": (7, 8),
    "FP": (8, 0),
    "SIMD": (9, 1),
    "CRC": (10, 7),
    "SHA2": (12, 6),
    "SHA3": (13, 17),
    "AES": (14, 3),
    "PMULL": (15, 4),
    "FP16": (16, 9),
    "DIT": (17, 24),
    "DPB": (18, 16),
    "JSCVT": (20, 13),
    "FCMA": (21, 14),
    "RCPC": (22, 15),
    "RCPC2": (23, 26),
    "SVE": (30, 22),
    "SB": (46, 29),
    "SSBS": (48, 28),
    "SSBS2": (49, 28),
}
FROM_HWCAP2: Final = {
    "RNG": (0, 16),
    "FLAGM2": (2, 7),
    "CSSC": (11, 34),
    "DPB2": (19, 0),
    "FRINTTS": (24, 8),
    "DGH": (25, 15),
    "I8MM": (26, 13),
    "BF16": (27, 14),
    "EBF16": (28, 32),
    "RPRES": (29, 21),
    "SVE_BF16": (31, 12),
    "SVE_EBF16": (32, 33),
    "SVE_I8MM": (33, 9),
    "SVE_F32MM": (34, 10),
    "SVE_F64MM": (35, 11),
    "SVE2": (36, 1),
    "SVE_AES": (37, 2),
    "SVE_PMULL128": (38, 3),
    "SVE_BITPERM": (39, 4),
    "SVE_SHA3": (40, 5),
    "SVE_SM4": (41, 6),
    "SME": (42, 23),
    "MEMTAG": (43, 18),
    "MEMTAG2": (44, 18),
    "MEMTAG3": (45, 22),
    "BTI": (50, 17),
    "WFXT": (54, 31),
    "SME_F64": (55, 25),
    "SME_I64": (56, 24),
    "SME2": (57, 37),
    "RCPC3": (58, 46),
    "MOPS": (59, 43),
}

_EXTRACT_BIT: Final = 0xD3400003  # ubfx x3, xN, #bit, #1
_INSERT_BIT: Final = 0xAA030042  # orr x2, x2, x3, lsl #bit
_FRAME: Final = (
    b"\x42\x0e\x10\x9e\x02"  # after two instructions: def_cfa_offset 16; offset x30, cfa-16
    b"\x46\x0e\x00\xde"  # after six more: def_cfa_offset 0; restore x30
)


@final
class AArch64Detector(CpuDetector):
    """It asks the C library, and so serves as a constructor too, where a resolver's arguments are not at hand."""

    def __init__(self) -> None:
        routines = [b"__init_cpu_features_resolver", b"__init_cpu_features"]
        super().__init__(b"__aarch64_cpu_features", elf.WORD_SIZE, routines)

    def write(self, image: Image, code: Section, variable: i64) -> bytes:
        out = code.data
        elf.put32(out, 0xF81F0FFE)  # str x30, [sp, #-16]!
        _get_auxiliary_value(image, code, _AT_HWCAP)
        elf.put32(out, 0xF90007E0)  # str x0, [sp, #8]
        _get_auxiliary_value(image, code, _AT_HWCAP2)
        elf.put32(out, 0xA8C107FE)  # ldp x30, x1, [sp], #16
        elf.put32(out, 0xD2F00002)  # mov x2, #1 << 63: `FEAT_INIT`
        for register, features in enumerate([FROM_HWCAP2, FROM_HWCAP]):
            for feature, capability in features.values():
                elf.put32(out, _EXTRACT_BIT | capability << 16 | capability << 10 | register << 5)
                elf.put32(out, _INSERT_BIT | feature << 10)
        load_address(code, 3, variable)
        elf.put32(out, 0xF9000062)  # str x2, [x3]
        out.write(RETURN)
        return _FRAME


def _get_auxiliary_value(image: Image, code: Section, key: i64) -> None:
    elf.put32(code.data, CLEAR | key << 5)  # mov x0, #key
    refer(code, BRANCH_AND_LINK, kinds.R_AARCH64_CALL26, image.named(b"getauxval"), 0)
