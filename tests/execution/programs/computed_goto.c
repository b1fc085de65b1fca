/* Indirect branches: their edges cannot be split, and still carry values. */
#include "show.h"

KEEP unsigned long helper(unsigned long x) { return x * 7 + 1; }

KEEP unsigned long interpret(const char *code, unsigned long a, unsigned long b) {
  static const void *const handlers[] = {&&stop, &&add, &&swap, &&call, &&scale, &&again, &&spread};
  unsigned long c = 1, d = 2, e = 3, f = 4, g = 5, h = 6, i = 7, j = 8, k = 9, l = 10, rounds = 3, held;
  const char *next = code;
  double real = 0.5;
#define DISPATCH goto *handlers[*next++ - '0']
  DISPATCH;
add:
  a += b, c += a;
  DISPATCH;
swap:
  held = a, a = b, b = c, c = held;
  DISPATCH;
call:
  d += helper(a);
  if (d & 1) goto swap; /* a handler that is also reached directly */
  DISPATCH;
scale:
  real = real * 1.5 + (b & 3);
  DISPATCH;
again:
  if (--rounds) next = code;
  DISPATCH;
spread:
  e += d, f ^= e, g += f, h ^= g, i += h, j ^= i, k += j, l ^= k;
  DISPATCH;
stop:
  return a + b * 2 + c * 3 + d + e + f + g + h + i + j + k + l + (long)real;
}

KEEP long by_difference(int which) {
  static const int offsets[] = {&&one - &&one, &&two - &&one, &&three - &&one};
  volatile long sum = 0;
  goto *(&&one + offsets[which]);
one:
  sum += 1;
two:
  sum += 20;
three:
  return sum + 300;
}

KEEP long subroutine(long x) {
  void *volatile back = &&first;
  goto shared;
first:
  back = x & 2 ? &&second : &&last;
  goto shared;
second:
  x += 1000;
last:
  return x;
shared:
  x = helper(x) % 1000;
  goto *back;
}

int main(void) {
  SHOW_PAIRS(interpret("1234612350", a, b));
  SHOW_PAIRS(interpret("22663340", a, b));
  SHOW(interpret("0", 1, 2));
  SHOW_EACH(by_difference((unsigned long)a % 3));
  SHOW_EACH(subroutine(a));
}
