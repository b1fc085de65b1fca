// Every kind of AArch64 operand, printed so that the result can be compared with LLVM's.
#include <stdio.h>

#define APART __attribute__((noinline))
#define SHOW(x) printf("%s = %lld\n", #x, (long long)(x))
typedef int four __attribute__((vector_size(16)));
typedef short narrow __attribute__((vector_size(8)));

static long counter = 5, pair[2] = {11, 22};

APART static long helper(long x) { return 3 * x; }

APART long tied(long a, long b) { __asm__("sub %0, %0, %1" : "+r"(a) : "r"(b)); return a + b; }
APART long tied_to_itself(long a) { long r = a; __asm__("add %0, %0, 1; add %0, %0, %1" : "+&r"(r) : "r"(a)); return r; }
APART long early(long a, long b) { long r; __asm__("mov %0, #100; add %0, %0, %1; add %0, %0, %2" : "=&r"(r) : "r"(a), "r"(b)); return r; }
APART long system_call(void) {
    register long number __asm__("x8") = 64, result __asm__("x0") = -1, size __asm__("x2") = 0;  // write
    __asm__ volatile("svc #0" : "+r"(result) : "r"(number), "r"(size) : "memory");
    return result;
}
APART long clobbering(long a, long b, double c) {
    __asm__ volatile("mov x0, xzr; mov x1, xzr; mov x19, xzr; mov x16, xzr; mov x17, xzr; mov x30, xzr; movi v0.2d, 0; movi v8.2d, 0"
                     : : : "x0", "w1", "x19", "x16", "x17", "lr", "v0", "d8", "v31", "cc");
    return a + 2 * b + c;
}
APART int words(int a, char b) { __asm__("add %w0, %w0, %w1, uxtb; add %w0, %w0, %w2" : "+r"(a) : "r"(b), "rZ"(0)); return a; }
APART long in_memory(long *p) {
    long local = 3, sum, failed;
    __asm__("1: ldxr %0, %2; add %0, %0, 1; stxr %w1, %0, %2; cbnz %w1, 1b" : "=&r"(sum), "=&r"(failed), "+Q"(*p));
    __asm__("ldr %0, %2; str %0, %1" : "=&r"(sum), "=m"(local) : "m"(counter));
    return *p + local + sum;
}
APART long constants(long a) {
    __asm__("add %0, %0, %1; add %0, %0, %2; eor %0, %0, %3; add %0, %0, #%c4; add %0, %0, %n4" : "+r"(a) : "I"(4095), "rI"(123457L), "L"(0xFF00L), "i"(7));
    return a;
}
APART long symbols(void) {
    long a, b;
    __asm__("adrp %0, %2; ldr %0, [%0, :lo12:%2]; adrp %1, counter; ldr %1, [%1, :lo12:counter]" : "=r"(a), "=r"(b) : "S"(&pair[1]), "m"(counter));
    return a + b;
}
APART long calling(long a) {
    register long x0 __asm__("x0") = a;
    __asm__ volatile("bl %1" : "+r"(x0) : "S"(helper) : "x1", "x2", "x8", "x9", "x16", "x17", "x30", "memory");
    return x0 + a;
}
APART int flags(unsigned long a, unsigned long b) {
    int carry, zero;
    __asm__("adds %0, %0, %3" : "+r"(a), "=@cccs"(carry), "=@cceq"(zero) : "r"(b));
    return carry + 2 * zero;
}
APART double floats(double a, float b) { __asm__("fcvt %d1, %s1; fmul %d0, %d0, %d1" : "+w"(a), "+&w"(b)); return a; }
APART long across_banks(double a, long b) { __asm__("eor %0, %0, 1 << 63; add %d1, %d1, %d1" : "+r"(a), "+w"(b)); return a + b; }
APART int vectors(four a, narrow b, four c) {
    __asm__("add %0.4s, %0.4s, %0.4s; mul %1.4h, %1.4h, %2.h[1]" : "+w"(a), "+w"(b) : "x"(c));
    return a[0] + a[3] + b[2];
}
APART int extensions(int a) { __asm__(".arch armv8-a+lse\n add %w0, %w0, 1" : "+r"(a)); return a; }
APART __attribute__((target("crc"))) int checksum(int a) { __asm__("crc32w %w0, %w0, %w0" : "+r"(a)); return a; }
APART int labels(int a) {
    __asm__("b .Lover%=; brk 0\n.Lover%=: add %w0, %w0, #1 // brk 0\n # brk 0\n" : "+r"(a));
    __asm__("b .Lover%=; brk 0\n.Lover%=: /* brk 0 */ add %w0, %w0, #2" : "+r"(a));
    return a;
}

int main(void) {
    long cell = 9;
    SHOW(tied(50, 8));
    SHOW(tied_to_itself(20));
    SHOW(early(1, 2));
    SHOW(system_call());
    SHOW(clobbering(1, 2, 5.0));
    SHOW(words(3, 4));
    SHOW(in_memory(&cell));
    SHOW(constants(1000));
    SHOW(symbols());
    SHOW(calling(12));
    SHOW(flags(-1, 1));
    SHOW(flags(1, -3));
    SHOW(floats(1.5, 4.0f));
    SHOW(across_banks(3.0, 100));
    SHOW(vectors((four){1, 2, 3, 4}, (narrow){1, 2, 3, 4}, (four){5 << 16, 6, 7, 8}));
    SHOW(extensions(1));
    SHOW(checksum(77));
    SHOW(labels(15));
}
