// Assembly that defines symbols, fills other sections, and shares names with the IR.
#include <stdio.h>

#ifdef __x86_64__
#define JUMP "jmp "
#define RETURN_42 "movl $42, %eax; ret\n"
#else
#define JUMP "b "
#define RETURN_42 "mov w0, 42; ret\n"
#endif

__attribute__((used)) static int hidden_from_the_linker(void) { return 7; }
int original(void) { return 8; }
int numbers[2] = {1, 2};
int answer(void), forwarded(void), another_name(void), local_answer(void), grouped(void);
extern int second, zeros[100], shared_zero, *const pointer;
extern const char greeting[];
extern char landmark[] __attribute__((visibility("hidden")));
extern const int __start_marks[], __stop_marks[];
static int constructed;
__attribute__((used)) static void construct(void) { constructed = 1; }

__asm__(".macro mark number\n .pushsection marks,\"a\"; .balign 4; .long \\number; .popsection\n.endm\n"
        ".text; .balign 16; .globl answer; .type answer, %function\n"
        "answer: .cfi_startproc\n" RETURN_42 ".cfi_endproc; .size answer, . - answer\n"
        "local_answer: " RETURN_42
        ".weak forwarded\nforwarded: " JUMP "hidden_from_the_linker\n"
        ".globl another_name; .set another_name, original\n"
        ".globl second\nsecond = numbers + 4\n"
        ".section .text.grouped,\"axG\",%progbits,grouped,comdat; .balign 4; .globl grouped\ngrouped: " RETURN_42
        ".section .rodata; .globl greeting\ngreeting: .asciz \"a; b # c // d\"\n"
        ".data; .balign 8; .globl pointer\npointer: .quad numbers + 4\n"
        ".bss; .balign 4; .globl zeros\nzeros: .zero 400\n"
        ".comm shared_zero, 4, 4\n"
        ".section .init_array,\"aw\",%init_array; .balign 8; .quad construct\n"
        ".text");

__attribute__((naked, noinline)) static int naked(void) { __asm__(RETURN_42); }

__attribute__((noinline)) static int marked(int x) {
    __asm__ volatile("mark 10");
    if (x > 1)
        __asm__ volatile(".section marks,\"a\"; .long %c0; .text" : : "i"(20));
    // A probe, as tracers use them: a note that is not loaded holds an address in the code.
    __asm__ volatile("990: nop; .pushsection .note.probes,\"\",%note; .balign 8; .quad 990b; .popsection");
    __asm__ volatile(JUMP "1f\n2:\n.subsection 1\n1: " JUMP "2b\n.previous");
    __asm__ volatile(".p2align 6; .globl landmark; .hidden landmark\nlandmark:");
    return x + 1;
}

int main(int count, char **words) {
    int sum = 0;
    for (const int *mark = __start_marks; mark < __stop_marks; mark++)
        sum += *mark;
    printf("%d %d %d %d %d %d\n", answer(), local_answer(), forwarded(), another_name(), grouped(), naked());
    printf("%s|%d %d %d %d\n", greeting, *(volatile int *)&second, *pointer, zeros[99] + shared_zero, constructed);
    printf("%d %d %d\n", marked(count), sum, (int)((unsigned long)landmark % 64));
}
