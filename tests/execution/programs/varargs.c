/* Variadic functions, with lists that run out of each kind of register and go to the C library. */
#include <stdarg.h>

#include "show.h"

struct mixed { double real; int whole; };
struct floats { float x, y, z; };
struct large { long words[5]; };

KEEP long double consume(const char *kinds, va_list list) {
  long double sum = 0;
  for (; *kinds; kinds++, sum *= 2) switch (*kinds) {
    case 'i': sum += va_arg(list, int); break;
    case 'l': sum += va_arg(list, long); break;
    case 'q': sum += (long)(va_arg(list, __int128) >> 60); break;
    case 'd': sum += va_arg(list, double); break;
    case 'D': sum += va_arg(list, long double); break;
    case 'm': { struct mixed m = va_arg(list, struct mixed); sum += m.real - m.whole; break; }
    case 'f': { struct floats f = va_arg(list, struct floats); sum += f.x + f.y * 2 + f.z * 3; break; }
    case 'L': sum += va_arg(list, struct large).words[4]; break;
    }
  return sum;
}

KEEP long double twice(const char *kinds, ...) {
  va_list list, copy;
  if (!*kinds) return -1;
  va_start(list, kinds);
  va_copy(copy, list);
  long double sum = consume(kinds, list) + consume(kinds, copy);
  va_end(list), va_end(copy);
  return sum;
}

KEEP void after_the_registers(long a, long b, long c, long d, long e, long f, long g, long h, char i, double x, const char *format, ...) {
  va_list list;
  SHOW_FLOAT(a + b + c + d + e + f + g + h + i + x); /* a call before `va_start` */
  va_start(list, format);
  vprintf(format, list);
  va_end(list);
}

KEEP struct large with_a_hidden_result(int count, ...) {
  _Alignas(64) volatile struct large result = {0};
  va_list list;
  va_start(list, count);
  while (count--) result.words[count % 5] += va_arg(list, int);
  va_end(list);
  return result;
}

KEEP int passes_on(double x, int (*print)(const char *, ...)) { return print("%g %g\n", x, x * 2); }

int main(void) {
  struct mixed m = {1.5, 2};
  struct floats f = {1, 2, 3};
  struct large big = {{1, 2, 3, 4, 5}};
  SHOW_FLOAT(twice(""));
  SHOW_FLOAT(twice("iliiiiiiiil", -1, 1l << 40, 3, 4, 5, 6, 7, 8, (char)9, (short)-10, -11l));
  SHOW_FLOAT(twice("ddddddddddi", 1.0, 2.0f, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11));
  SHOW_FLOAT(twice("qiDiDmfLmfmfmf", (__int128)77 << 64, 1, 2.5l, 3, 4.5l, m, f, big, m, f, m, f, m, f));
  after_the_registers(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.5, "%d %s %g %Lg %ld\n", 1, "two", 3.0, 4.0l, 5l);
  SHOW(with_a_hidden_result(9, 1, 2, 3, 4, 5, 6, 7, 8, 9).words[2]);
  SHOW(passes_on(1.25, printf));
}
