/* One function for each kind of frame, for the tests that unwind from every instruction. */
#include <stdarg.h>

typedef unsigned long word;
word work(word), many(word, word, word, word, word, word, word, word, word, word), fill(word *, word);
double real_work(double);

word leaf_with_locals(word a, word b, word c, word d, word e, word f, word g, word h) {
  volatile word cells[4] = {a, b, c, d};
  return cells[a & 3] * h + cells[b & 3] * g + (cells[c & 3] ^ f) * (e / (d | 1)) + a * b + c;
}

word keeps_reals(word a, word b) {
  double x = a, y = b, z = real_work(x);
  if (a & 1) return z;
  return real_work(y) * x + real_work(z) * y + real_work(x) * z;
}

word passes_on_the_stack(word a, word b) { return a & 1 ? a : many(a, b, 3, 4, 5, 6, 7, 8, b, a) + work(a) + b; }

word large(word a) {
  if (a == 0) return 1;
  word area[20000];
  return fill(area, a) + area[1] + a;
}

word dynamic(word a, word b) {
  if (a == 0) return b;
  word area[2 + a * 700];
  return fill(area, b) + many(a, b, 3, 4, 5, 6, 7, 8, 9, area[1]) + b;
}

word realigned(word a, word b, word c, word d, word e, word f, word g, word h) {
  if (a == 0) return h;
  _Alignas(256) word area[2];
  return fill(area, b) + area[1] + g + h;
}

word realigned_and_dynamic(word a, word b, word c, word d, word e, word f, word g, word h) {
  _Alignas(64) word fixed[2];
  word area[2 + a];
  return fill(area, b) + fill(fixed, c) + area[1] + fixed[0] + h;
}

word variadic(word count, ...) {
  va_list list;
  word sum = 0;
  va_start(list, count);
  while (count--) sum += work(va_arg(list, word));
  va_end(list);
  return sum;
}

__attribute__((noinline)) word recursive(word a, word b) { return a ? recursive(a - 1, work(b)) * b ^ a : b; }

word thread_local(word a) {
  static _Thread_local word count;
  return a ? count += a : 0;
}
