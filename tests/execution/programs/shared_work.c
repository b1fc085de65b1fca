/* Work that is done once for two users: twin results, carries, row addresses, comparisons and endings. */
#include "show.h"

typedef unsigned __int128 wide;

KEEP long quotient_and_remainder(long a, long b) {
  if (b == 0 || b == -1 || (int)b == 0 || (int)b == -1) return 0;
  return a % b * 3 + a / b + (unsigned long)a / b * 5 + (unsigned long)a % b + (int)a / (int)b * 7 + (int)a % (int)b;
}

KEEP long both_halves(long a, long b) {
  wide unsigned_product = (wide)(uint64_t)a * (uint64_t)b;
  __int128 signed_product = (__int128)b * a;
  return mix(mix(unsigned_product, unsigned_product >> 64), signed_product ^ signed_product >> 64);
}

KEEP long carries(uint64_t a, uint64_t b) {
  wide x = (wide)a << 64 | b, y = (wide)b << 64 | a, sum = x + y + a, difference = x - y - b;
  unsigned counted = a + ((uint8_t)a < (uint8_t)b) - ((uint32_t)b < (uint32_t)a);
  return mix(mix(sum, sum >> 64), mix(difference, difference >> 64)) + counted;
}

short grid[9][11][13];
KEEP long rows(long a, long b) {
  long sum = 0;
  for (long i = 0; i < 9; i++)
    for (long j = a & 3; j < 11; j++)
#pragma clang loop unroll(disable) vectorize(disable)
      for (long k = b & 7; k < 13; k++) sum = mix(sum, grid[i][j][k] += grid[8 - i][k % 11][j] + a);
  return sum;
}

KEEP long double expression(long double x, double y, long n) {
  long double square = x * x;
  return (x - (y - (n - (square - (x / 3 - (y * (n + (x - (y + 1))))))))) / (square + 1) - __builtin_fabsl(x - y);
}

KEEP long note(long x) { return x ^ *(volatile const long *)EDGES; }

KEEP long three_ways(long a, long b) {
  long low = a < b ? a : 7, high = a < b ? b : 9;
  if (a == b) return note(low);
  if (a < b) return note(high) + 1;
  return low - high;
}

/* The shared ending starts between a comparison and the move that reads it. */
KEEP long alike_endings(long a, long b) {
  switch (a & 7) {
    case 0: b = note(b) > 5 ? 0 : b; break;
    case 1: b = note(b + 1) > 6 ? 0 : b; break;
    case 2: b = note(b + 2) > 7 ? 0 : b; break;
    case 3: b = note(note(3)) + b; break;
    case 5: b = note(note(b)) + b; break;
  }
  return note(b) + 1;
}

int main(void) {
  SHOW_PAIRS(quotient_and_remainder(a, b));
  SHOW_PAIRS(both_halves(a, b));
  SHOW_PAIRS(carries(a, b));
  SHOW_PAIRS(rows(a, b));
  SHOW_PAIRS(three_ways(a, b));
  SHOW_PAIRS(alike_endings(a, b));
  SHOW_FLOAT(expression(EDGES[4] / 3.0L, EDGES[6] / 7.0, EDGES[14]));
}
