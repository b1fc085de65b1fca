"""Linking for AArch64."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.errors import unsupported
from bitmill.link import target
from bitmill.link.target import LinkTarget, checked, unknown_kind
from bitmill.targets.aarch64 import relocations as kinds
from bitmill.targets.aarch64.link.code import (
    ADRP,
    BRANCH,
    BRANCH_AND_LINK,
    CLEAR,
    LOAD,
    RETURN,
    load_address,
    refer,
)
from bitmill.targets.aarch64.link.cpu import AArch64Detector

if TYPE_CHECKING:
    from bitmill.link.first_calls import FirstCalls

_THREAD_CONTROL_BLOCK_SIZE: Final = 16

# The low 12 bits of an address, and by how many bits the instruction scales them.
_SCALES: Final = {
    kinds.R_AARCH64_ADD_ABS_LO12_NC: 0,
    kinds.R_AARCH64_TLSLE_ADD_TPREL_LO12_NC: 0,
    kinds.R_AARCH64_LDST8_ABS_LO12_NC: 0,
    kinds.R_AARCH64_LDST16_ABS_LO12_NC: 1,
    kinds.R_AARCH64_LDST32_ABS_LO12_NC: 2,
    kinds.R_AARCH64_LDST64_ABS_LO12_NC: 3,
    kinds.R_AARCH64_LDST128_ABS_LO12_NC: 4,
}


@final
class AArch64LinkTarget(LinkTarget):
    """The AArch64 ELF ABI."""

    def __init__(self) -> None:
        super().__init__("/lib/ld-linux-aarch64.so.1", 1 << 16, AArch64Detector())
        page = kinds.R_AARCH64_ADR_PREL_PG_HI21
        load = kinds.R_AARCH64_LDST64_ABS_LO12_NC
        self.calls = {kinds.R_AARCH64_CALL26, kinds.R_AARCH64_JUMP26}
        self.thread_offsets = {kinds.R_AARCH64_TLSLE_ADD_TPREL_HI12, kinds.R_AARCH64_TLSLE_ADD_TPREL_LO12_NC}
        self.indirect = {
            kinds.R_AARCH64_ADR_GOT_PAGE: (target.ADDRESS, page),
            kinds.R_AARCH64_LD64_GOT_LO12_NC: (target.ADDRESS, load),
            kinds.R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21: (target.THREAD_OFFSET, page),
            kinds.R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC: (target.THREAD_OFFSET, load),
            kinds.R_AARCH64_TLSDESC_ADR_PAGE21: (target.THREAD_LOOKUP, page),
            kinds.R_AARCH64_TLSDESC_LD64_LO12: (target.THREAD_LOOKUP, load),
            kinds.R_AARCH64_TLSDESC_ADD_LO12: (target.THREAD_LOOKUP, kinds.R_AARCH64_ADD_ABS_LO12_NC),
            kinds.R_AARCH64_TLSDESC_CALL: (target.THREAD_LOOKUP, kinds.R_AARCH64_TLSDESC_CALL),
        }
        self.relative = kinds.R_AARCH64_RELATIVE
        self.resolved = kinds.R_AARCH64_IRELATIVE
        self.copy = kinds.R_AARCH64_COPY
        self.symbol_address = kinds.R_AARCH64_GLOB_DAT
        self.thread_offset = kinds.R_AARCH64_TLS_TPREL
        self.thread_lookup = (kinds.R_AARCH64_TLSDESC,)
        self.landing = b"\xdf\x24\x03\xd5"  # bti jc
        self.return_instruction = RETURN
        self.outermost_frame = b"\x07\x1e"  # undefined x30

    def apply(self, section: Section, offset: i64, kind: i64, value: i64) -> None:
        place = section.address + offset
        if kind == kinds.R_AARCH64_PREL32:
            section.patch(offset, 4, checked(value - place, 32))
        elif kind == kinds.R_AARCH64_PREL64:
            section.patch(offset, 8, value - place)
        elif kind != kinds.R_AARCH64_TLSDESC_CALL:  # which only marks an instruction
            section.patch(offset, 4, section.word(offset) | _immediate(kind, value, place))

    def thread_pointer(self, size: i64, alignment: i64) -> i64:
        return -elf.aligned(_THREAD_CONTROL_BLOCK_SIZE, alignment)

    def first_calls(self) -> "FirstCalls":
        from bitmill.targets.aarch64.link.first_calls import AArch64FirstCalls

        return AArch64FirstCalls()

    def write_jump(self, code: Section, table: i64, offset: i64) -> None:
        refer(code, ADRP | 16, kinds.R_AARCH64_ADR_PREL_PG_HI21, table, offset)
        refer(code, LOAD | 16 << 5 | 17, kinds.R_AARCH64_LDST64_ABS_LO12_NC, table, offset)
        elf.put32(code.data, 0xD61F0220)  # br x17

    def write_forwarder(self, code: Section, callee: i64, handle: i64, position: i64, pads: bool) -> None:
        if pads:
            elf.put32(code.data, CLEAR | (position - 1))
        load_address(code, position, handle)
        refer(code, BRANCH, kinds.R_AARCH64_JUMP26, callee, 0)

    def write_entry(self, code: Section, main: i64, start_main: i64) -> None:
        for register in (3, 4, 29, 30):
            elf.put32(code.data, CLEAR | register)
        elf.put32(code.data, 0xAA0003E5)  # mov x5, x0: the loader's finaliser
        elf.put32(code.data, 0xF94003E1)  # ldr x1, [sp]: argc
        elf.put32(code.data, 0x910023E2)  # add x2, sp, #8: argv
        elf.put32(code.data, 0x910003E6)  # mov x6, sp: the end of the stack
        load_address(code, 0, main)
        refer(code, BRANCH_AND_LINK, kinds.R_AARCH64_CALL26, start_main, 0)
        elf.put32(code.data, 0xD4200020)  # brk #1


def _immediate(kind: i64, value: i64, place: i64) -> i64:
    """Return the bits that a relocation sets in an instruction."""
    if kind == kinds.R_AARCH64_CALL26 or kind == kinds.R_AARCH64_JUMP26:
        return _field((value - place) >> 2, 26)
    if kind == kinds.R_AARCH64_ADR_PREL_PG_HI21:
        return _split((value >> 12) - (place >> 12))
    if kind == kinds.R_AARCH64_ADR_PREL_LO21:
        return _split(value - place)
    if kind == kinds.R_AARCH64_CONDBR19 or kind == kinds.R_AARCH64_LD_PREL_LO19:
        return _field((value - place) >> 2, 19) << 5
    if kind == kinds.R_AARCH64_TSTBR14:
        return _field((value - place) >> 2, 14) << 5
    if kind == kinds.R_AARCH64_TLSLE_ADD_TPREL_HI12:
        return checked(value >> 12, 13) << 10
    if kind not in _SCALES:
        raise unknown_kind(kind)
    scale: i64 = _SCALES[kind]
    if value & ((1 << scale) - 1):
        raise unsupported(f"a {1 << scale}-byte access to a variable that is not aligned for it")
    return (value & 0xFFF) >> scale << 10


def _field(value: i64, bits: i64) -> i64:
    return checked(value, bits) & ((1 << bits) - 1)


def _split(value: i64) -> i64:
    """Place the immediate of `adr` or `adrp`."""
    field = _field(value, 21)
    return (field & 3) << 29 | field >> 2 << 5
