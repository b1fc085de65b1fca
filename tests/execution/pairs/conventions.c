/* Calls that must be tail calls, and callees that keep more registers than usual. */
#include "show.h"

#define TAIL __attribute__((musttail)) return
#define TEN long n, long a, long b, long c, long d, long e, long f, long g, long h, double x
struct large { long words[4]; };

long ping(TEN), pong(TEN);
struct large build(long n), build_more(long n);
__attribute__((preserve_most)) long rarely(long x);
__attribute__((preserve_most)) void quietly(void);
extern volatile long source;

#ifdef FIRST
long ping(TEN) {
  if (n == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + x;
  if (n % 300001 == 0) SHOW(n + h);
  TAIL pong(n - 1, h, a, b, c, d, e, f, g, x + 1);
}
struct large build(long n) {
  if (n == 0) return (struct large){{1, 2, 3, source}};
  TAIL build_more(n - 1);
}
__attribute__((preserve_most)) long rarely(long x) { return printf("rarely %ld\n", x) + x; }
__attribute__((preserve_most)) void quietly(void) { source = source * source % 1009 / (source % 7 + 1) + 2; }
#else
volatile long source = 5;
long (*volatile next)(TEN) = ping;
long pong(TEN) { TAIL next(n, b, a, c, d, e, f, h, g + 1, x); }
struct large build_more(long n) { TAIL build(n); }

#define MANY(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l) X(m)
#define TAKE(v) long v = source++; double v##_real = v * 0.5;
#define SUM(v) sum = mix(sum, v + v##_real);

int main(void) {
  SHOW(ping(1000000, 1, 2, 3, 4, 5, 6, 7, 8, 0)); /* deeper than any stack, if a frame were left behind */
  SHOW(build(1000000).words[3]);
  MANY(TAKE)
  uint64_t sum = rarely(a);
  quietly();
  MANY(SUM)
  SHOW(sum);
}
#endif
