/* More live values than registers: in loops, across calls, and round instructions with fixed registers. */
#include "show.h"

typedef uint32_t lanes __attribute__((vector_size(16)));

#define EIGHT(X, p) X(p##0, p##1) X(p##1, p##2) X(p##2, p##3) X(p##3, p##4) X(p##4, p##5) X(p##5, p##6) X(p##6, p##7) X(p##7, p##0)
#define FORTY(X) EIGHT(X, a) EIGHT(X, b) EIGHT(X, c) EIGHT(X, d) EIGHT(X, e)

static volatile uint64_t source = 1;
static volatile double real_source = 0.25;
static volatile lanes lane_source = {1, 2, 3, 4};

/* Leaves nothing in any register that a call may change. */
KEEP uint64_t clobber(uint64_t x) {
#define TAKE(v, w) uint64_t v = source; lanes v##_lanes = lane_source;
#define GIVE(v, w) x += v, lane_source = v##_lanes;
  FORTY(TAKE) FORTY(GIVE)
  return x;
}

KEEP uint64_t integers(uint64_t x, int rounds) {
#define START(v, w) uint64_t v = source += x;
#define STIR(v, w) v += w ^ v >> 3;
#define FIXED(v, w) v = v / (w | 1) + (v << (w & 63)) + v % 7;
#define END(v, w) x = mix(x, v);
  FORTY(START)
  while (rounds--) {
    FORTY(STIR)
    if (a3 & 1) { EIGHT(FIXED, b) }
    if (__builtin_expect((c5 & 7) == 0, 0)) d1 += clobber(e2);
  }
  FORTY(END)
  return x;
}

KEEP uint64_t narrow(uint64_t x) {
#define START_NARROW(v, w) uint8_t v = source += x; int16_t v##_short = source;
#define END_NARROW(v, w) x = mix(x, v < w ? v##_short : v);
  FORTY(START_NARROW)
  x = clobber(x);
  FORTY(END_NARROW)
  return x;
}

KEEP double reals(int rounds) {
  double sum = 0;
#define START_REAL(v, w) double v = real_source += 0.5; float v##_single = real_source;
#define STIR_REAL(v, w) v = (v + w) / 2 - v##_single;
#define END_REAL(v, w) sum = sum / 2 + v;
  FORTY(START_REAL)
  while (rounds--) {
    FORTY(STIR_REAL)
    if (rounds & 1) clobber(0);
  }
  FORTY(END_REAL)
  return sum;
}

/* AArch64's callees keep only the low half of a vector register. */
KEEP uint64_t vectors(int rounds) {
  lanes sum = {0};
#define START_LANES(v, w) lanes v = lane_source += 5;
#define STIR_LANES(v, w) v += w >> 1;
#define END_LANES(v, w) sum = sum + sum ^ v;
  FORTY(START_LANES)
  while (rounds--) {
    FORTY(STIR_LANES)
    clobber(0);
  }
  FORTY(END_LANES)
  return mix(mix(sum[0], sum[1]), mix(sum[2], sum[3]));
}

/* Phis that permute spilled values need moves from memory to memory, in cycles. */
KEEP uint64_t permute(uint64_t x, int rounds) {
#define SWAP(v, w) { uint64_t held = v; v = w, w = held; }
  FORTY(START)
#pragma nounroll
  while (rounds--) {
    if (source++ & 1) { FORTY(SWAP) } else { EIGHT(SWAP, c) SWAP(a0, e7) }
  }
  FORTY(END)
  return x;
}

KEEP uint64_t ten(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h, uint64_t i, uint64_t j) {
  if (a % 16 == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
  __typeof__(ten) *volatile self = ten;
  return b & 1 ? self(a - 1, c, b, e, f, d, j, i, h, g) : self(a - 1, j, b, c, d, e, f, g, h, i) + c;
}

int main(void) {
  SHOW_EACH(integers(a, 9));
  SHOW_EACH(narrow(a));
  SHOW_FLOAT(reals(5));
  SHOW(vectors(3));
  SHOW_EACH(permute(a, a & 7));
  SHOW_PAIRS(ten(a, b, 3, 4, 5, 6, 7, 8, 9, 10));
}
