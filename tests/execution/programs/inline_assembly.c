/* Inline and module-level assembly with the common constraints. */
#include "show.h"

#ifdef __x86_64__
#define EITHER(x86_64, aarch64) x86_64
#define REAL "x"
#else
#define EITHER(x86_64, aarch64) aarch64
#define REAL "w"
#endif

__asm__(".text\n.type from_module, %function\nfrom_module:\n" EITHER("lea 5(%rdi), %rax", "add x0, x0, 5") "\nret");
long from_module(long);

KEEP unsigned long empty_templates(unsigned long x, unsigned long *cell) {
  unsigned long copy;
  *cell = x;
  __asm__ volatile("" : "+r"(x) : : "memory");
  __asm__("" : "=r"(copy) : "0"(x + 1));
  __asm__ volatile("" : "+m"(*cell) : "g"(x), "i"(3));
  return copy * 3 + x + *cell;
}

KEEP unsigned long operands(unsigned long a, unsigned long b, unsigned long *cell) {
  unsigned long early, loaded;
  unsigned narrow = a;
  double real = (int)b;
  __asm__(EITHER("mov %1, %0; shl $1, %0; sub %2, %0", "lsl %0, %1, 1; sub %0, %0, %2") : "=&r"(early) : "r"(a), "r"(b) : "cc");
  __asm__(EITHER("add %1, %0", "add %w0, %w0, %1") : "+r"(narrow) : "i"(77) : "cc");
  __asm__(EITHER("mov %1, %0", "str %1, %0") : "=m"(cell[1]) : "r"(early));
  __asm__(EITHER("mov %1, %0", "ldr %0, %1") : "=r"(loaded) : "m"(cell[1]));
  __asm__(EITHER("addsd %0, %0", "fadd %d0, %d0, %d0") : "+" REAL(real));
  return early + narrow + loaded * 3 + a + b + (long)real;
}

KEEP unsigned long fixed_registers(unsigned long a, unsigned long b) {
#ifdef __x86_64__
  unsigned long low, high;
  __asm__("mulq %3" : "=a"(low), "=d"(high) : "0"(a), "rm"(b) : "cc");
  __asm__("rol %b1, %0" : "+r"(low) : "c"(b) : "cc");
#else
  register unsigned long low __asm__("x9") = a, high __asm__("x20");
  __asm__("umulh x20, x9, %2; mul x9, x9, %2" : "+r"(low), "=&r"(high) : "r"(b));
#endif
  return low ^ high ^ a;
}

KEEP unsigned long clobbers(unsigned long a, unsigned long b) {
  if (a & 1)
    __asm__ volatile(EITHER("xor %%ebx, %%ebx; xor %%edi, %%edi; xor %%r12d, %%r12d", "mov x0, 0; mov x19, 0; movi d8, 0")
                     : : : EITHER("rbx", "x0"), EITHER("rdi", "x19"), EITHER("r12", "d8"), "cc");
  return a - b;
}

KEEP unsigned long local_labels(unsigned long count) {
  unsigned long sum = 0;
  __asm__(EITHER("1: add %1, %0; dec %1; jnz 1b", "1: add %0, %0, %1; subs %1, %1, 1; b.ne 1b") : "+r"(sum), "+r"(count) : : "cc");
  __asm__ volatile(EITHER("jmp .Lover%=; ud2", "b .Lover%=; brk 0") "\n.p2align 4\n.Lover%=:" : :);
  return sum;
}

int main(void) {
  unsigned long cells[2];
  SHOW(from_module(37));
  SHOW_EACH(empty_templates(a, cells));
  SHOW_PAIRS(operands(a, b, cells));
  SHOW_PAIRS(fixed_registers(a, b));
  SHOW_PAIRS(clobbers(a, b));
  SHOW_EACH(local_labels(1 + (a & 15)));
}
