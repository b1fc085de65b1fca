"""The stubs and routines of `link/first_calls.py` for x86-64. The routines are one piece, with no relocation."""

from typing import Final, final

from mypy_extensions import i64

from bitmill.elf import format as elf
from bitmill.elf.sections import Section
from bitmill.link.first_calls import PARAMETER_BYTES, FirstCalls

_WAIT: Final = (
    b"\x50\x51\x52\x56\x57\x41\x50\x41\x51\x41\x52\x41\x53"  # push rax, rcx, rdx, rsi, rdi, r8 .. r11
    b"\x48\x8d\x05\xcc\xff\xff\xff"  # lea rax, [parameters]
    b"\x4c\x63\x08"  # movsxd r9, dword [rax]
    b"\x49\x01\xc1"  # add r9, rax: the mailbox
    b"\x48\x8b\x44\x24\x48"  # mov rax, [rsp + 72]: the stub's return address
    b"\x8b\x40\x02"  # mov eax, [rax + 2]: the function's number
    b"\x45\x8b\x41\x08"  # mov r8d, [r9 + ANSWERS_AT]
    b"\x4d\x01\xc8"  # add r8, r9
    b"\x4d\x8d\x04\x80"  # lea r8, [r8 + 4 * rax]: its answer
    b"\x41\x83\x38\x00"  # cmp dword [r8], 0
    b"\x75\x0e"  # jne again
    b"\x41\xc6\x84\x01\x00\x00\x01\x00\x01"  # mov byte [r9 + rax + WANTED], 1
    b"\xe8\x20\x01\x00\x00"  # call ring
    # again:
    b"\x41\x8b\x49\x40"  # mov ecx, [r9 + LIFE]: read first, since the compiler answers and then ends
    b"\x49\x63\x30"  # movsxd rsi, dword [r8]
    b"\x85\xf6"  # test esi, esi
    b"\x78\x1b"  # js placed
    b"\x75\x2f"  # jne fail
    b"\xbe\x80\x00\x00\x00"  # mov esi, LAST_WORDS
    b"\xf7\xc1\xff\xff\xff\x3f"  # test ecx, FUTEX_TID_MASK
    b"\x74\x22"  # je fail
    b"\x4c\x89\xc7"  # mov rdi, r8
    b"\x31\xd2"  # xor edx, edx
    b"\xe8\x6d\x00\x00\x00"  # call sleep
    b"\xeb\xda"  # jmp again
    # placed:
    b"\x4c\x01\xce"  # add rsi, r9
    b"\x48\x89\x74\x24\x48"  # mov [rsp + 72], rsi: so as to return into the body
    b"\x41\x5b\x41\x5a\x41\x59\x41\x58\x5f\x5e\x5a\x59\x58"  # pop them
    b"\xc3"  # ret
    # fail:
    b"\x4d\x8d\x04\x31"  # lea r8, [r9 + rsi]: the message
    b"\xbf\x00\x00\x00\x00"  # mov edi, SIG_BLOCK
    b"\x49\x8d\x71\x28"  # lea rsi, [r9 + ALL_SIGNALS]
    b"\x31\xd2"  # xor edx, edx
    b"\x41\xba\x08\x00\x00\x00"  # mov r10d, 8
    b"\xb8\x0e\x00\x00\x00"  # mov eax, rt_sigprocmask
    b"\x0f\x05"  # syscall
    b"\xb8\x27\x00\x00\x00"  # mov eax, getpid
    b"\x0f\x05"  # syscall
    b"\x89\xc2"  # mov edx, eax
    b"\x49\x8d\x79\x04"  # lea rdi, [r9 + FAILING]
    b"\x87\x07"  # xchg dword [rdi], eax
    b"\x39\xd0"  # cmp eax, edx
    b"\x75\x07"  # jne tell
    b"\xe8\x21\x00\x00\x00"  # call sleep
    b"\xeb\x13"  # jmp exit
    # tell:
    b"\xbf\x02\x00\x00\x00"  # mov edi, 2
    b"\x49\x8d\x70\x04"  # lea rsi, [r8 + 4]
    b"\x41\x8b\x10"  # mov edx, dword [r8]
    b"\xb8\x01\x00\x00\x00"  # mov eax, write
    b"\x0f\x05"  # syscall
    # exit:
    b"\xbf\x01\x00\x00\x00"  # mov edi, 1
    b"\xb8\xe7\x00\x00\x00"  # mov eax, exit_group
    b"\x0f\x05"  # syscall
)
_WAIT_FRAME: Final = (
    b"\x0e\x10"  # def_cfa_offset 16: the stub's call makes no frame of its own
    b"\x41\x0e\x18\x41\x0e\x20\x41\x0e\x28\x41\x0e\x30\x41\x0e\x38"  # 8 more after each push
    b"\x42\x0e\x40\x42\x0e\x48\x42\x0e\x50\x42\x0e\x58"
    b"\x02\x64\x0e\x50\x42\x0e\x48\x42\x0e\x40\x42\x0e\x38"  # 8 fewer after each pop
    b"\x41\x0e\x30\x41\x0e\x28\x41\x0e\x20\x41\x0e\x18\x41\x0e\x10"
    b"\x41\x0e\x58"  # at fail
)
_SLEEP: Final = (
    b"\x31\xf6"  # xor esi, esi: FUTEX_WAIT, while [rdi] is edx
    b"\x4d\x8d\x51\x18"  # lea r10, [r9 + PATIENCE]
    b"\xe9\x92\x00\x00\x00"  # jmp futex
)
_CONNECT: Final = (
    b"\x4c\x8d\x05\xfc\xfe\xff\xff"  # lea r8, [parameters]
    b"\x41\x8b\x78\x10"  # mov edi, [r8 + 16]
    b"\x31\xf6"  # xor esi, esi
    b"\xba\x01\x00\x00\x00"  # mov edx, SEEK_CUR
    b"\xb8\x08\x00\x00\x00"  # mov eax, lseek
    b"\x0f\x05"  # syscall
    b"\x41\x3b\x40\x18"  # cmp eax, [r8 + 24]
    b"\x74\x09"  # je map
    b"\x41\x8b\x40\x1c"  # mov eax, [r8 + 28]
    b"\x49\x01\xc0"  # add r8, rax: the message
    b"\xeb\xae"  # jmp tell
    # map:
    b"\x4c\x89\xc0"  # mov rax, r8
    b"\x48\x63\x38"  # movsxd rdi, dword [rax]
    b"\x48\x01\xc7"  # add rdi, rax: the mailbox
    b"\x8b\x70\x08"  # mov esi, dword [rax + 8]
    b"\xba\x03\x00\x00\x00"  # mov edx, PROT_READ | PROT_WRITE
    b"\x41\xba\x11\x00\x00\x00"  # mov r10d, MAP_SHARED | MAP_FIXED
    b"\x44\x8b\x40\x10"  # mov r8d, dword [rax + 16]
    b"\x45\x31\xc9"  # xor r9d, r9d
    b"\xb8\x09\x00\x00\x00"  # mov eax, mmap
    b"\x0f\x05"  # syscall
    b"\x49\x89\xf9"  # mov r9, rdi
    b"\x8b\x3d\xc1\xfe\xff\xff"  # mov edi, [parameters + 20]
    b"\xb8\x03\x00\x00\x00"  # mov eax, close
    b"\x0f\x05"  # syscall
    b"\x48\x8d\x05\xa3\xfe\xff\xff"  # lea rax, [parameters + 4]
    b"\x48\x63\x30"  # movsxd rsi, dword [rax]
    b"\x48\x01\xc6"  # add rsi, rax: the offset table
    b"\x41\x8b\x79\x0c"  # mov edi, [r9 + TABLE_AT]
    b"\x4c\x01\xcf"  # add rdi, r9
    b"\x8b\x48\x08"  # mov ecx, dword [rax + 8]
    # copy:
    b"\x48\x8b\x44\xce\xf8"  # mov rax, [rsi + rcx*8 - 8]
    b"\x48\x89\x44\xcf\xf8"  # mov [rdi + rcx*8 - 8], rax
    b"\xe2\xf4"  # loop copy
    b"\x4d\x89\x49\x10"  # mov [r9 + ADDRESS], r9
    # ring:
    b"\xf0\x41\xff\x01"  # lock inc dword [r9 + BELL]
    b"\x4c\x89\xcf"  # mov rdi, r9
    b"\xbe\x01\x00\x00\x00"  # mov esi, FUTEX_WAKE
    b"\x89\xf2"  # mov edx, esi
    # futex:
    b"\xb8\xca\x00\x00\x00"  # mov eax, futex
    b"\x0f\x05"  # syscall
    b"\xc3"  # ret
)
_FIELD_SIZE: Final = 4
_LEAST_OPCODE: Final = 0x80  # of a call or a jump. The ModRM byte before any other distance is less


@final
class X86FirstCalls(FirstCalls):
    """A stub calls `wait`, which finds the function's number from the return address."""

    def __init__(self) -> None:
        super().__init__(_WAIT, _WAIT_FRAME, _SLEEP + _CONNECT, len(_SLEEP))
        self.stub_field = 1
        self.reach = 1 << 30  # the other half is for data
        self.futex = 202

    def write_stub(self, code: Section) -> None:
        code.data.write(b"\xe9\0\0\0\0\xe8")  # jmp next; next: call wait
        elf.put32(code.data, self.aimed(0, code.size(), PARAMETER_BYTES))
        code.data.write(b"\xcc\xcc")

    def is_call(self, code: Section, offset: i64, addend: i64) -> bool:
        return addend == -_FIELD_SIZE and offset > 0 and code.word(offset - 1) & 0xFF >= _LEAST_OPCODE

    def aimed(self, field: i64, place: i64, destination: i64) -> i64:
        return (destination - place - _FIELD_SIZE) & 0xFFFFFFFF
