/* Values whose users read different parts of their registers: booleans, signed loads, and callees in memory. */
#include <stdio.h>

#define APART __attribute__((noinline))

APART _Bool below(long a, long b) { return a < b; }
APART _Bool either(long a, long b, _Bool c) { return (a == b) ^ (c | below(b, a)); }
APART long widened(long a, long b, _Bool c) { return (long)either(a, b, c) - (long)c + (a > b); }
APART void stored(_Bool *p, long a, long b) { p[0] = a < b; p[1] = a & 1 ? b > 3 : a < -3; }

APART unsigned long both_ways(int *p, long *q) {
  int a = *p;
  *q = a;
  return (unsigned)a;
}

APART unsigned long through_phi(int *p, long *q, int n) {
  int a = p[0];
  unsigned long sum = 0;
  for (int i = 1; i < n; i++) {
    sum += (unsigned)a;
    a = p[i];
    q[i] = a;
  }
  return sum + (unsigned)a;
}

APART long counted_down(volatile long *out, int *p, long *mask) {
  if (--p[1] == 0) *out += 1;
  if (*mask &= p[0]) *out += 2;
  return *out + p[1];
}

struct object { long number; long (*method)(struct object *, long, long, long, long, long, long); };
static long method(struct object *self, long a, long b, long c, long d, long e, long f) {
  return self->number + a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f;
}
struct object shared = {7, method};
APART long called(struct object *o, long a) { return o->method(o, a, 1, 2, 3, 4, a) + shared.method(o, 0, a, 0, 1, 0, 2); }

int main(void) {
  static volatile long edges[] = {-1, 0, 1, 4, -5, 0x7f00, -0x80000000l, 0x123456789a00};
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) {
      long a = edges[i], b = edges[j], wide[3] = {0}, mask = b, out = 0;
      int narrow[3] = {a, b, a ^ b};
      _Bool flags[2];
      stored(flags, a, b);
      printf("%d %ld %d %d ", either(a, b, i & 1), widened(a, b, j & 1), flags[0], flags[1]);
      unsigned long low = both_ways(narrow, wide), sum = through_phi(narrow, wide, 3);
      printf("%lx %lx %ld %ld ", low, sum, wide[0], wide[2]);
      printf("%ld %ld\n", counted_down(&out, (int[]){a, i}, &mask), called(&shared, a));
    }
}
