/* Switches that want a jump table, a search, bit tests or a mixture, over each width. */
#include "show.h"

static volatile long trail;
#define ARM(label, n) case label: trail = trail % 1000 * 3 + n; break;
#define FALL(label, n) case label: trail += n;
#define DENSE(base) ARM(base, 1) ARM(base + 1, 2) FALL(base + 2, 3) ARM(base + 3, 4) ARM(base + 5, 5) ARM(base + 6, 6) ARM(base + 7, 7)
#define SWITCH(name, type, cases) KEEP long name(type x) { switch (x) { cases default: return -1; } return trail; }

SWITCH(from_zero, int, DENSE(0))
SWITCH(across_zero, int, DENSE(-4))
SWITCH(at_the_ends, int, DENSE(INT32_MAX - 7) DENSE(INT32_MIN))
SWITCH(across_the_sign, unsigned, DENSE(0x7ffffffcu) ARM(UINT32_MAX, 9))
SWITCH(bytes, int8_t, DENSE(120) DENSE(-128) ARM(0, 8))
SWITCH(unsigned_bytes, uint8_t, DENSE(124) DENSE(248))
SWITCH(shorts, int16_t, DENSE(-32768) ARM(255, 8) ARM(32767, 9))
SWITCH(beyond_32_bits, long, DENSE((1l << 32) - 3) DENSE(INT64_MAX - 7) ARM(INT64_MIN, 8) ARM(1, 9))
SWITCH(sparse, long, ARM(-128, 1) ARM(2, 2) ARM(255, 3) ARM(32767, 4) ARM(99991, 5) ARM(INT32_MIN, 6) ARM(0x123456789abcdef, 7))
SWITCH(ranges, int, ARM(-9 ... -2, 1) ARM(5 ... 60, 2) ARM(64 ... 126, 3) ARM(250 ... 70000, 4))
SWITCH(wide, __int128, DENSE(0) ARM((__int128)1 << 64, 8) ARM(-((__int128)1 << 64), 9))
SWITCH(odd_width, unsigned _BitInt(5), DENSE(0) DENSE(24))

KEEP long few_targets(int c) {
  switch (c) {
  case 0: case 9: case 10: case 13: case 32: case 63: return trail += 1;
  case 1: case 7: case 33: case 62: return trail ^= 6;
  case 2: case 40: return trail -= 2;
  }
  return 0;
}

KEEP long no_default(unsigned x) {
  switch (x & 7) { DENSE(0) ARM(4, 9) default: __builtin_unreachable(); }
  return trail;
}

KEEP long shared_edges_carry_values(unsigned long x, unsigned long y) {
  unsigned long p = x, q = y;
  switch (x % 11) {
  case 0: case 3: case 9: break;
  case 1: case 4: p = y, q = x; break;
  case 2: p = 5; break;
  case 5: q = trail; break;
  case 7: p = q = x * y; break;
  default: q = 0;
  }
  return p * 3 + q;
}

KEEP long into_a_loop(int count) {
  int rounds = count / 4;
  switch (count % 4) {
    do { trail += 1; FALL(3, 10) FALL(2, 100) FALL(1, 1000) case 0:; } while (rounds--);
  }
  return trail;
}

#define AROUND(call) SHOW_OVER((b = (unsigned long)a + i_ / COUNT(EDGES) - 9, call), 19)

int main(void) {
  AROUND(from_zero(b));
  AROUND(across_zero(b));
  AROUND(at_the_ends(b));
  AROUND(across_the_sign(b));
  AROUND(bytes(b));
  AROUND(unsigned_bytes(b));
  AROUND(shorts(b));
  AROUND(beyond_32_bits(b));
  AROUND(sparse(b));
  AROUND(ranges(b));
  AROUND(wide(b) + wide((unsigned __int128)b << 64));
  AROUND(odd_width(b));
  AROUND(few_targets(b));
  AROUND(no_default(b));
  SHOW_PAIRS(shared_edges_carry_values(a, b));
  SHOW_EACH(into_a_loop(a & 63));
}
