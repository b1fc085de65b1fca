"""The stubs and routines of `link/first_calls.py` for AArch64. The routines are one piece, with no relocation."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.link.first_calls import PARAMETER_BYTES, FirstCalls
from bitmill.targets.aarch64.link.code import BRANCH

_WAIT: Final = [
    0xA9BC07E0,  # stp x0, x1, [sp, #-64]!
    0xA9010FE2,  # stp x2, x3, [sp, #16]
    0xA90227E8,  # stp x8, x9, [sp, #32]
    0xF9001BFE,  # str x30, [sp, #48]
    0x10FFFE80,  # adr x0, parameters
    0xB9800011,  # ldrsw x17, [x0]
    0x8B000231,  # add x17, x17, x0: the mailbox
    0xB9400A29,  # ldr w9, [x17, #ANSWERS_AT]
    0x8B110129,  # add x9, x9, x17
    0x8B100929,  # add x9, x9, x16, lsl #2: the function's answer
    0xB9400120,  # ldr w0, [x9]
    0x350000A0,  # cbnz w0, again
    0x91404220,  # add x0, x17, #WANTED
    0x52800021,  # mov w1, #1
    0x38306801,  # strb w1, [x0, x16]
    0x94000054,  # bl ring
    # again:
    0x91010220,  # add x0, x17, #LIFE
    0x88DFFC00,  # ldar w0, [x0]: read first, since the compiler answers and then ends
    0x88DFFD21,  # ldar w1, [x9]
    0x37F80121,  # tbnz w1, #31, placed
    0x350001E1,  # cbnz w1, fail
    0x52801001,  # mov w1, #LAST_WORDS
    0x12007400,  # and w0, w0, #FUTEX_TID_MASK
    0x34000180,  # cbz w0, fail
    0xAA0903E0,  # mov x0, x9
    0x52800002,  # mov w2, #0
    0x94000023,  # bl sleep
    0x17FFFFF5,  # b again
    # placed:
    0x8B21C230,  # add x16, x17, w1, sxtw
    0xF9401BFE,  # ldr x30, [sp, #48]
    0xA94227E8,  # ldp x8, x9, [sp, #32]
    0xA9410FE2,  # ldp x2, x3, [sp, #16]
    0xA8C407E0,  # ldp x0, x1, [sp], #64
    0xD5033FDF,  # isb
    0xD61F0200,  # br x16
    # fail:
    0x8B010229,  # add x9, x17, x1: the message
    0x52800000,  # mov w0, #SIG_BLOCK
    0x9100A221,  # add x1, x17, #ALL_SIGNALS
    0x52800002,  # mov w2, #0
    0x52800103,  # mov w3, #8
    0x528010E8,  # mov w8, #rt_sigprocmask
    0xD4000001,  # svc #0
    0x52801588,  # mov w8, #getpid
    0xD4000001,  # svc #0
    0x2A0003E2,  # mov w2, w0
    0x91001220,  # add x0, x17, #FAILING
    # claim:
    0x885F7C01,  # ldxr w1, [x0]
    0x88037C02,  # stxr w3, w2, [x0]
    0x35FFFFC3,  # cbnz w3, claim
    0x6B02003F,  # cmp w1, w2
    0x54000061,  # b.ne tell
    0x9400000A,  # bl sleep
    0x14000006,  # b exit
    # tell:
    0x52800040,  # mov w0, #2
    0x91001121,  # add x1, x9, #4
    0xB9400122,  # ldr w2, [x9]
    0x52800808,  # mov w8, #write
    0xD4000001,  # svc #0
    # exit:
    0x52800020,  # mov w0, #1
    0x52800BC8,  # mov w8, #exit_group
    0xD4000001,  # svc #0
]
_WAIT_FRAME: Final = (
    b"\x41\x0e\x40"  # after one instruction: def_cfa_offset 64
    b"\x43\x9e\x02"  # after three more: offset x30, cfa-16
    b"\x5d\x0a\x0e\x00\xde"  # at the isb: remember_state; def_cfa_offset 0; restore x30
    b"\x42\x0b"  # at fail: restore_state
)
_SLEEP: Final = [
    0x52800001,  # mov w1, #FUTEX_WAIT: while [x0] is w2
    0x91006223,  # add x3, x17, #PATIENCE
    0x1400002B,  # b futex
]
_CONNECT: Final = [
    0x10FFF709,  # adr x9, parameters
    0xB9401120,  # ldr w0, [x9, #16]
    0x52800001,  # mov w1, #0
    0x52800022,  # mov w2, #SEEK_CUR
    0x528007C8,  # mov w8, #lseek
    0xD4000001,  # svc #0
    0x29430921,  # ldp w1, w2, [x9, #24]
    0x6B01001F,  # cmp w0, w1
    0x54000060,  # b.eq map
    0x8B020129,  # add x9, x9, x2: the message
    0x17FFFFEB,  # b tell
    # map:
    0xB9800131,  # ldrsw x17, [x9]
    0x8B090231,  # add x17, x17, x9: the mailbox
    0xAA1103E0,  # mov x0, x17
    0xB9400921,  # ldr w1, [x9, #8]
    0x52800062,  # mov w2, #PROT_READ | PROT_WRITE
    0x52800223,  # mov w3, #MAP_SHARED | MAP_FIXED
    0xB9401124,  # ldr w4, [x9, #16]
    0x52800005,  # mov w5, #0
    0x52801BC8,  # mov w8, #mmap
    0xD4000001,  # svc #0
    0xB9401520,  # ldr w0, [x9, #20]
    0x52800728,  # mov w8, #close
    0xD4000001,  # svc #0
    0xB8804D20,  # ldrsw x0, [x9, #4]!
    0x8B090000,  # add x0, x0, x9: the offset table
    0xB9400E21,  # ldr w1, [x17, #TABLE_AT]
    0x8B110021,  # add x1, x1, x17
    0xB9400922,  # ldr w2, [x9, #8]
    # copy:
    0xF8408403,  # ldr x3, [x0], #8
    0xF8008423,  # str x3, [x1], #8
    0x51000442,  # sub w2, w2, #1
    0x35FFFFA2,  # cbnz w2, copy
    0x91004220,  # add x0, x17, #ADDRESS
    0xC89FFC11,  # stlr x17, [x0]
    # ring:
    0x885FFE20,  # ldaxr w0, [x17]: BELL
    0x11000400,  # add w0, w0, #1
    0x8801FE20,  # stlxr w1, w0, [x17]
    0x35FFFFA1,  # cbnz w1, ring
    0xAA1103E0,  # mov x0, x17
    0x52800021,  # mov w1, #FUTEX_WAKE
    0x52800022,  # mov w2, #1
    # futex:
    0x52800C48,  # mov w8, #futex
    0xD4000001,  # svc #0
    0xD65F03C0,  # ret
]
_DISTANCE_MASK: Final = (1 << 26) - 1


@final
class AArch64FirstCalls(FirstCalls):
    """A stub gives `wait` the function's number in x16. Only a `b` or a `bl` may change while other cores run it."""

    def __init__(self) -> None:
        super().__init__(_code(_WAIT), _WAIT_FRAME, _code(_SLEEP + _CONNECT), len(_code(_SLEEP)))
        self.reach = 1 << 27
        self.futex = 98
        self.has_coherent_fetch = False

    def write_stub(self, code: Section) -> None:
        elf.put32(code.data, BRANCH | 1)  # b next
        elf.put32(code.data, 0x18000050)  # next: ldr w16, number
        elf.put32(code.data, self.aimed(BRANCH, code.size(), PARAMETER_BYTES))  # b wait

    def is_call(self, code: Section, offset: i64, addend: i64) -> bool:
        return addend == 0

    def aimed(self, field: i64, place: i64, destination: i64) -> i64:
        return field & ~_DISTANCE_MASK | (destination - place) >> 2 & _DISTANCE_MASK


def _code(instructions: list[int]) -> bytes:
    return b"".join([instruction.to_bytes(4, "little") for instruction in instructions])
