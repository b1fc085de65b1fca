// Every kind of x86-64 operand, printed so that the result can be compared with LLVM's.
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))
#define SHOW(x) printf("%s = %lld\n", #x, (long long)(x))
typedef int four __attribute__((vector_size(16)));

static long counter = 5, pair[2] = {11, 22};
long exported = 7;

APART static long helper(long x) { return printf("%.1f\n", (double)x) + x; }

APART long tied(long a, long b) { __asm__("subq %1, %0" : "+r"(a) : "r"(b) : "cc"); return a + b; }
APART long tied_to_itself(long a) { long r = a; __asm__("incq %0; addq %1, %0" : "+&r"(r) : "r"(a)); return r; }
APART long swapped(long a, long b) { __asm__("" : "=r"(a), "=r"(b) : "1"(a), "0"(b)); return 10 * a + b; }
APART long early(long a, long b) { long r; __asm__("movq $100, %0; addq %1, %0; addq %2, %0" : "=&r"(r) : "r"(a), "r"(b)); return r; }
APART long product(unsigned long a, unsigned long b) {
    unsigned long low, high;
    __asm__("mulq %3" : "=a"(low), "=d"(high) : "%0"(a), "rm"(b));
    return low ^ high ^ a ^ b;
}
APART long shifted(long a, int by) { __asm__("shlq %b1, %0" : "+r"(a) : "Jc"(by)); __asm__("shlq %b1, %0" : "+r"(a) : "Jc"(2)); return a; }
APART long named(long a) {
    register long ten __asm__("r10") = a, twelve __asm__("r12") = 3;
    __asm__("imulq %%r12, %%r10" : "+r"(ten) : "r"(twelve));
    return ten;
}
APART long copied(const char *from) {
    char to[8] = "", *end = to;
    long count = 5;
    __asm__ volatile("rep; movsb" : "+D"(end), "+S"(from), "+c"(count) : : "memory");
    return strlen(to) + (end - to) + count + *from;
}
APART long clobbering(long a, long b, long c, long d, double e) {
    __asm__ volatile("xorl %%edi, %%edi; xorl %%esi, %%esi; xorl %%edx, %%edx; xorl %%ecx, %%ecx; xorl %%ebx, %%ebx\n"
                     "xorl %%r15d, %%r15d; xorps %%xmm0, %%xmm0" : : : "rdi", "esi", "dx", "cl", "rbx", "r15", "xmm0", "st", "mm1");
    return a + 2 * b + 3 * c + 4 * d + e;
}
APART int bytes(int a, int b) { __asm__("xchgb %h0, %b0; addb %h1, %b0; rolw $4, %w0; movl %k0, %k0" : "+Q"(a) : "Q"(b)); return a; }
APART int sizes(char a, short b) { __asm__("negb %0; notw %1" : "+q"(a), "+R"(b)); return a * b; }
APART long in_memory(long *p) {
    long local = 3, high;
    __asm__("addq $2, %0; incq %1; incq %2; incq %3" : "+m"(*p), "+m"(local), "+m"(counter), "+m"(exported));
    __asm__("movq %H1, %0" : "=r"(high) : "o"(pair));
    return *p + local + counter + exported + high;
}
APART long anywhere(long a, long *out) {
    __asm__("addq %1, %0" : "+g"(a) : "g"(1000L));
    __asm__("movq %1, %0" : "=rm"(*out) : "r"(a));
    __asm__("addq %1, %0" : "+r,m"(a) : "m,r"(*out));
    __asm__("addq %1, %0" : "+rm"(*out) : "ri"(a));
    return a + *out;
}
APART long constants(long a) {
    __asm__("addq %1, %0; leaq %c2(%0), %0; addq $%n2, %0; addb %3, %b0; leaq 1%a0, %0" : "+r"(a) : "i"(-3), "n"(40), "N"(200));
    return a;
}
APART long symbols(void) {
    long a, b, c;
    __asm__("movq %c3(%%rip), %0; movq counter(%%rip), %1; movq %a4, %2" : "=r"(a), "=r"(b), "=r"(c) : "i"(&pair[1]), "i"(pair), "m"(counter));
    return a + b + c;
}
APART long address(long *p) { long r; __asm__("movq %a1, %0" : "=r"(r) : "r"(p + 1) : "memory"); return r; }
APART long calling(long a) {
    long r;
    __asm__ volatile("movq %%rsp, %%rbx; leaq -128(%%rsp), %%rsp; andq $-16, %%rsp; call %P2; movq %%rbx, %%rsp"
                     : "=a"(r), "+D"(a) : "X"(helper)
                     : "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "memory");
    return r;
}
APART int flags(unsigned long a, unsigned long b) {
    _Bool carry;
    int zero;
    long sign;
    __asm__("addq %4, %0" : "+r"(a), "=@ccc"(carry), "=@ccz"(zero), "=@ccs"(sign) : "r"(b));
    return carry + 2 * zero + 4 * sign;
}
APART double floats(double a, float b) { __asm__("cvtss2sd %1, %1; mulsd %1, %0" : "+x"(a), "+&x"(b)); return a; }
APART long across_banks(double a, long b) { __asm__("btcq $63, %0; paddq %1, %1" : "+r"(a), "+x"(b)); return a + b; }
APART int vectors(four a, four b, four c) {
    __asm__("paddd %2, %0; paddw %1, %1" : "+x"(a), "+x"(c) : "xm"(b));
    return a[0] + a[3] + c[2];
}
APART int labels(int a) {
    __asm__("1: decl %0; testl $3, %0; jnz 1b; jmp .Lover%=; ud2\n.Lover%=: # a comment; ud2\n /* ud2 */ incl %0 // ud2" : "+r"(a));
    __asm__("jmp 1f; call *%%fs:8; .byte(%c1)\n1:" : "+r"(a) : "i"(0x90));
    __asm__("jmp .Lover%=; ud2\n.Lover%=: addb $'#', %b0" : "+r"(a));
    return a;
}
APART int dialects(int a, int b) {
    __asm__("{subl %1, %0|sub %0, %1}" : "+r"(a) : "r"(b));
    __asm__(".intel_syntax noprefix\n add eax, 7\n.att_syntax" : "+a"(a));
    return a;
}

int main(void) {
    long cell = 9;
    SHOW(tied(50, 8));
    SHOW(tied_to_itself(20));
    SHOW(swapped(1, 2));
    SHOW(early(1, 2));
    SHOW(product(0x123456789abcdef, 0xfedcba987654321));
    SHOW(shifted(3, 4));
    SHOW(named(14));
    SHOW(copied("streaming"));
    SHOW(clobbering(1, 2, 3, 4, 5.0));
    SHOW(bytes(0x1234, 0x5678));
    SHOW(sizes(3, 4));
    SHOW(in_memory(&cell));
    SHOW(anywhere(1, &cell));
    SHOW(constants(1000));
    SHOW(symbols());
    SHOW(address(pair));
    SHOW(calling(12));
    SHOW(flags(-1, 1));
    SHOW(flags(1, -3));
    SHOW(floats(1.5, 4.0f));
    SHOW(across_banks(3.0, 100));
    SHOW(vectors((four){1, 2, 3, 4}, (four){10, 20, 30, 40}, (four){5, 6, 7, 8}));
    SHOW(labels(15));
    SHOW(dialects(10, 3));
}
