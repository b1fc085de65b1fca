"""Linking for x86-64."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.link import target
from bitmill.link.target import LinkTarget, checked, unknown_kind
from bitmill.targets.x86_64 import relocations as kinds
from bitmill.targets.x86_64.link.code import refer
from bitmill.targets.x86_64.link.cpu import X86_64Detector

if TYPE_CHECKING:
    from bitmill.link.first_calls import FirstCalls

_MOV: Final = 0x8B
_LEA: Final = 0x8D
_LOAD_ARGUMENT: Final = (b"\x48\x8d\x3d", b"\x48\x8d\x35", b"\x48\x8d\x15", b"\x48\x8d\x0d")  # lea rdi .. rcx
_CLEAR_ARGUMENT: Final = (b"\x31\xff", b"\x31\xf6", b"\x31\xd2", b"\x31\xc9")  # xor edi, edi .. ecx, ecx


@final
class X86LinkTarget(LinkTarget):
    """The System V psABI."""

    def __init__(self) -> None:
        super().__init__("/lib64/ld-linux-x86-64.so.2", 1 << 12, X86_64Detector())
        self.calls = {kinds.R_X86_64_PLT32}
        self.thread_offsets = {kinds.R_X86_64_TPOFF32}
        self.indirect = {
            kinds.R_X86_64_GOTPCREL: (target.ADDRESS, kinds.R_X86_64_PC32),
            kinds.R_X86_64_GOTPCRELX: (target.ADDRESS, kinds.R_X86_64_PC32),
            kinds.R_X86_64_REX_GOTPCRELX: (target.ADDRESS, kinds.R_X86_64_PC32),
            kinds.R_X86_64_GOTTPOFF: (target.THREAD_OFFSET, kinds.R_X86_64_PC32),
            kinds.R_X86_64_TLSGD: (target.THREAD_LOOKUP, kinds.R_X86_64_PC32),
        }
        self.relative = kinds.R_X86_64_RELATIVE
        self.resolved = kinds.R_X86_64_IRELATIVE
        self.copy = kinds.R_X86_64_COPY
        self.symbol_address = kinds.R_X86_64_GLOB_DAT
        self.thread_offset = kinds.R_X86_64_TPOFF64
        self.thread_lookup = (kinds.R_X86_64_DTPMOD64, kinds.R_X86_64_DTPOFF64)
        self.landing = b"\xf3\x0f\x1e\xfa"  # endbr64
        self.return_instruction = b"\xc3"
        self.outermost_frame = b"\x07\x10"  # undefined rip

    def relax(self, section: Section, offset: i64, kind: i64) -> bool:
        if kind != kinds.R_X86_64_REX_GOTPCRELX or section.word(offset - 2) & 0xFF != _MOV:
            return False
        section.patch(offset - 2, 1, _LEA)
        return True

    def apply(self, section: Section, offset: i64, kind: i64, value: i64) -> None:
        distance = value - section.address - offset
        if kind == kinds.R_X86_64_PC32 or kind == kinds.R_X86_64_PLT32:
            section.patch(offset, 4, checked(distance, 32))
        elif kind == kinds.R_X86_64_TPOFF32:
            section.patch(offset, 4, checked(value, 32))
        elif kind == kinds.R_X86_64_PC64:
            section.patch(offset, 8, distance)
        else:
            raise unknown_kind(kind)

    def thread_pointer(self, size: i64, alignment: i64) -> i64:
        return elf.aligned(size, alignment)

    def first_calls(self) -> "FirstCalls":
        from bitmill.targets.x86_64.link.first_calls import X86FirstCalls

        return X86FirstCalls()

    def write_jump(self, code: Section, table: i64, offset: i64) -> None:
        refer(code, b"\xff\x25", kinds.R_X86_64_PC32, table, offset)  # jmp [rip + entry]

    def write_forwarder(self, code: Section, callee: i64, handle: i64, position: i64, pads: bool) -> None:
        if pads:
            code.data.write(_CLEAR_ARGUMENT[position - 1])
        refer(code, _LOAD_ARGUMENT[position], kinds.R_X86_64_PC32, handle, 0)
        refer(code, b"\xe9", kinds.R_X86_64_PLT32, callee, 0)  # jmp

    def write_entry(self, code: Section, main: i64, start_main: i64) -> None:
        code.data.write(
            b"\x31\xed"  # xor ebp, ebp
            b"\x49\x89\xd1"  # mov r9, rdx: the loader's finaliser
            b"\x5e"  # pop rsi: argc
            b"\x48\x89\xe2"  # mov rdx, rsp: argv
            b"\x48\x83\xe4\xf0"  # and rsp, -16
            b"\x50\x54"  # push rax; push rsp: the end of the stack
            b"\x45\x31\xc0"  # xor r8d, r8d
            b"\x31\xc9"  # xor ecx, ecx
        )
        refer(code, _LOAD_ARGUMENT[0], kinds.R_X86_64_PC32, main, 0)
        refer(code, b"\xe8", kinds.R_X86_64_PLT32, start_main, 0)  # call
        code.data.write(b"\xf4")  # hlt
