/* Stop at each instruction of the section `stepped`, and ask the system's unwinder for the caller's state.

   The caller fills every callee-saved register with a mark of its own. x86-64 stops by the trap flag. AArch64 has
   none for a process's own use, so there every instruction but the next is replaced with a breakpoint. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include "stepper.h"

extern char __start_stepped[], __stop_stepped[], after_marked_call[];
uint64_t marks[19], registers_after[19], caller_stack;
long marked_call(void *function, const long *arguments);

#ifdef __x86_64__

static const int DWARF_NUMBERS[] = {3, 6, 12, 13, 14, 15};
#define PC(context) (context)->gregs[REG_RIP]
#define SP(context) (context)->gregs[REG_RSP]

static uint64_t callee_saved(mcontext_t *context, unsigned index) {
  static const int places[] = {REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15};
  return context->gregs[places[index]];
}

static void stop_everywhere_but(char *next) {}

__asm__(".intel_syntax noprefix\n"
        ".macro each_register action\n .set index, 0\n"
        " .irp r, rbx, rbp, r12, r13, r14, r15\n \\action \\r\n .set index, index + 8\n .endr\n.endm\n"
        ".macro mark r\n mov [rsp + 16 + index], \\r\n mov \\r, [rip + marks + index]\n.endm\n"
        ".macro unmark r\n mov [rip + registers_after + index], \\r\n mov \\r, [rsp + 16 + index]\n.endm\n"
        ".text\nmarked_call: sub rsp, 72\n each_register mark\n"
        " mov r11, rdi\n mov r10, rsi\n .set index, 0\n"
        " .irp r, rdi, rsi, rdx, rcx, r8, r9\n mov \\r, [r10 + index]\n .set index, index + 8\n .endr\n"
        " movups xmm0, [r10 + 48]\n movups [rsp], xmm0\n mov [rip + caller_stack], rsp\n mov eax, 8\n"
        " pushfq\n bts qword ptr [rsp], 8\n popfq\n call r11\n"
        "after_marked_call: pushfq\n btr qword ptr [rsp], 8\n popfq\n"
        " each_register unmark\n add rsp, 72\n ret\n"
        ".att_syntax");

#else

static const int DWARF_NUMBERS[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79};
#define PC(context) (context)->pc
#define SP(context) (context)->sp

static uint64_t callee_saved(mcontext_t *context, unsigned index) {
  struct fpsimd_context *vectors = (void *)context->__reserved; /* always the first record */
  return index < 11 ? context->regs[19 + index] : (uint64_t)vectors->vregs[8 + index - 11];
}

static uint32_t *original, *open_word;
#define WORDS ((uint32_t *)__start_stepped)
#define SIZE (__stop_stepped - __start_stepped)
#define BRK 0xd4200000

static void patch(uint32_t *word, uint32_t instruction) {
  *word = instruction;
  __builtin___clear_cache((char *)word, (char *)(word + 1));
}

static void stop_everywhere_but(char *next) {
  if (!original) {
    uintptr_t page = (uintptr_t)WORDS & -(uintptr_t)getpagesize();
    if (mprotect((void *)page, (uintptr_t)__stop_stepped - page, PROT_READ | PROT_WRITE | PROT_EXEC)) abort();
    original = memcpy(malloc(SIZE), WORDS, SIZE);
    for (long i = 0; i < SIZE / 4; i++) patch(WORDS + i, BRK);
  }
  if (open_word) patch(open_word, BRK);
  if ((open_word = (uint32_t *)next)) patch(open_word, original[open_word - WORDS]);
}

__asm__(".macro each_register action\n .set index, 0\n"
        " .irp r, x19,x20,x21,x22,x23,x24,x25,x26,x27,x28,x29,d8,d9,d10,d11,d12,d13,d14,d15\n"
        " \\action \\r\n .set index, index + 8\n .endr\n.endm\n"
        ".macro mark r\n str \\r, [sp, index]\n ldr \\r, [x9, index]\n.endm\n"
        ".macro unmark r\n str \\r, [x9, index]\n ldr \\r, [sp, index]\n.endm\n"
        ".macro address r, symbol\n adrp \\r, \\symbol\n add \\r, \\r, :lo12:\\symbol\n.endm\n"
        ".text\nmarked_call: sub sp, sp, 160\n str x30, [sp, 152]\n address x9, marks\n each_register mark\n"
        " address x9, caller_stack\n mov x10, sp\n str x10, [x9]\n mov x16, x0\n mov x9, x1\n"
        " ldp x0, x1, [x9]\n ldp x2, x3, [x9, 16]\n ldp x4, x5, [x9, 32]\n ldp x6, x7, [x9, 48]\n blr x16\n"
        "after_marked_call: address x9, registers_after\n each_register unmark\n"
        " ldr x30, [sp, 152]\n add sp, sp, 160\n ret");

#endif

enum { REGISTERS = sizeof DWARF_NUMBERS / sizeof *DWARF_NUMBERS, DEEPEST = 50, MOST_STEPS = 100000 };

struct search { int frames, found; unsigned recovered; };

static _Unwind_Reason_Code look_for_caller(struct _Unwind_Context *frame, void *argument) {
  struct search *search = argument;
  if ((char *)_Unwind_GetIP(frame) != after_marked_call) return ++search->frames < DEEPEST ? _URC_NO_REASON : _URC_END_OF_STACK;
  search->found = _Unwind_GetCFA(frame) == caller_stack;
  for (unsigned i = 0; i < REGISTERS; i++) search->recovered |= (_Unwind_GetGR(frame, DWARF_NUMBERS[i]) == marks[i]) << i;
  return _URC_END_OF_STACK;
}

static void on_trap(int number, siginfo_t *info, void *interrupted) {
  static int steps;
  mcontext_t *context = &((ucontext_t *)interrupted)->uc_mcontext;
  char *pc = (char *)PC(context);
  if (pc < __start_stepped || pc >= __stop_stepped) return;
  if (++steps > MOST_STEPS) puts("runaway"), exit(1);
  unsigned intact = 0;
  for (unsigned i = 0; i < REGISTERS; i++) intact |= (callee_saved(context, i) == marks[i]) << i;
  printf("step %ld %ld %u ", pc - __start_stepped, (long)(caller_stack - SP(context)), intact);
  struct search search = {0};
  _Unwind_Backtrace(look_for_caller, &search);
  printf("%d %u\n", search.found, search.recovered);
  stop_everywhere_but(pc);
}

static void on_fault(int number) { puts("fault"), exit(1); }

__attribute__((constructor)) static void catch_signals(void) {
  static char stack[1 << 17]; /* a signal's frame must not refresh stale slots, nor need the stepped stack to be sound */
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
}

long step_through(const char *label, void *function, const long arguments[8]) {
  static uint64_t serial = 0x5a17ed0000000000; /* new marks each time: an old save must not pass for a new one */
  for (unsigned i = 0; i < REGISTERS; i++) marks[i] = serial += 0x10001;
  printf("call %s\n", label);
  stop_everywhere_but(NULL);
  long result = marked_call(function, arguments);
  printf("return %ld %ld %d\n", result, (long)(caller_stack - result), !memcmp(marks, registers_after, sizeof marks));
  return result;
}
