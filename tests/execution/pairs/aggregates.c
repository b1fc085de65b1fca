/* Structures by value and as results: in registers, copied to the stack, and through a hidden pointer. */
#include "show.h"

struct bytes { char a, b, c; };
struct mixed { float real; int whole; double wide; };
struct floats { float x, y, z; };
struct quad { double v[4]; };
struct large { long words[9]; char last; };
struct aligned { _Alignas(64) long value; };
struct huge { char data[5001]; };

struct bytes swap_bytes(struct bytes, signed char, unsigned short, _Bool);
struct mixed blend(struct mixed, struct floats, struct mixed, struct floats, struct mixed, struct floats);
struct quad scale(struct quad, struct quad, struct quad, float);
struct large change_own_copy(struct large, long, struct large);
struct large pass_on(struct large, struct large);
long alignment(char, struct large, struct aligned, long);
long ends(struct huge, long);
__int128 split(long, __int128, long, long, __int128, long, __int128);

#ifdef FIRST
struct bytes swap_bytes(struct bytes b, signed char c, unsigned short s, _Bool flag) { return (struct bytes){b.c + c, b.b + (s > 40000), b.a + flag}; }
struct mixed blend(struct mixed a, struct floats b, struct mixed c, struct floats d, struct mixed e, struct floats f) {
  return (struct mixed){a.real + b.x + d.y + f.z, a.whole + c.whole - e.whole, c.wide + e.wide - f.x};
}
struct quad scale(struct quad a, struct quad b, struct quad c, float by) { return (struct quad){{a.v[3] * by, b.v[2], c.v[1], c.v[3]}}; }
KEEP struct large change_own_copy(struct large a, long x, struct large b) {
  *(volatile long *)&a.words[8] += x + b.words[0], *(volatile char *)&b.last = 0;
  return a;
}
struct large pass_on(struct large a, struct large b) { return change_own_copy(b, a.last, a); }
long alignment(char c, struct large before, struct aligned a, long after) {
  void *volatile address = &a;
  return (uintptr_t)address % 64 + c + before.last + a.value + after;
}
long ends(struct huge h, long x) { return h.data[0] * x + h.data[5000]; }
__int128 split(long a, __int128 b, long c, long d, __int128 e, long f, __int128 g) { return a + b * c - d + e * f + g; }
#else
int main(void) {
  static struct huge huge = {{3, [5000] = 4}};
  struct mixed m = {1.5, 2, 3.25};
  struct floats f = {4, 5, 6};
  struct quad q = {{1, 2, 3, 4}};
  struct large a = {{1, 2, 3, 4, 5, 6, 7, 8, 9}, 10}, b = {{20, [8] = 30}, 40};
  struct bytes bytes = swap_bytes((struct bytes){1, 2, 30}, -5, 50000, 1);
  SHOW(bytes.a), SHOW(bytes.b), SHOW(bytes.c);
  m = blend(m, f, m, f, m, f), q = scale(q, q, q, 0.5);
  SHOW_FLOAT(m.real + m.whole * 100 + m.wide * 10000), SHOW_FLOAT(q.v[0] + q.v[1] * 10 + q.v[2] * 100 + q.v[3] * 1000);
  SHOW(change_own_copy(a, 100, b).words[8]), SHOW(a.words[8]), SHOW(b.last);
  a = pass_on(a, b);
  SHOW(a.words[8]), SHOW(a.last);
  SHOW(alignment(1, a, (struct aligned){500}, 7)), SHOW(ends(huge, 10));
  SHOW(split(1, (__int128)2 << 64, 3, 4, (__int128)5 << 70, 6, -7) >> 60);
}
#endif
