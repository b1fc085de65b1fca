/* Branches, selects, loops of every shape, and phis whose moves form cycles. */
#include <math.h>

#include "show.h"

static volatile long effects;

#define RELATIONS(X) X(0, ==) X(1, !=) X(2, <) X(3, <=) X(4, >) X(5, >=)
#define AS_VALUE(bit, is) result |= (a is b) << bit;
#define AS_BRANCH(bit, is) if (a is b) effects += 1 << bit; if (!(a is 7)) effects ^= 64 << bit; if (a is 0) effects += 3;
#define AS_SELECT(bit, is) result = result * 3 + (a is b ? c : result);
#define COMPARE(name, type) \
  KEEP unsigned long name(type a, type b, long c) { \
    unsigned long result = effects = 0; \
    RELATIONS(AS_VALUE) RELATIONS(AS_BRANCH) RELATIONS(AS_SELECT) \
    return result + effects; \
  }
COMPARE(compare_i8, int8_t) COMPARE(compare_u8, uint8_t) COMPARE(compare_i16, int16_t) COMPARE(compare_u16, uint16_t)
COMPARE(compare_i32, int32_t) COMPARE(compare_u32, uint32_t) COMPARE(compare_i64, int64_t) COMPARE(compare_u64, uint64_t)
COMPARE(compare_i128, __int128) COMPARE(compare_float, float) COMPARE(compare_double, double) COMPARE(compare_long_double, long double)

KEEP long unordered(double a, double b) {
  if (isunordered(a, b)) effects++;
  if (islessgreater(a, b)) effects += 2;
  return (!(a < b) ? 1.5 : -2.5) * (a != b ? 4 : 8) + !islessgreater(a, b) + effects;
}

KEEP long short_circuit(long a, long b) {
  if ((a > 0 && b > 0) || (a & 1 && !(b & 1l << 40)) || a == b) return effects++, 1;
  return (a & 0x80) || b < -5 ? 2 : 3;
}

KEEP long one_condition_many_uses(long a, long b) {
  _Bool less = a < b;
  unsigned long sum = (unsigned long)a + b; /* changes the flags between the comparison and its uses */
  if (less) effects += sum % 8;
  return (less ? sum : ~sum) + less;
}

KEEP unsigned long rotate(unsigned long a, unsigned long b, int turns) {
  unsigned long c = 3, d = 4;
  double x = 1, y = 2, z = 3;
#pragma nounroll
  while (turns--) {
    unsigned long first = a;
    double real = x;
    a = b, b = c, c = first, d += a, x = y, y = z, z = real;
  }
  return a + 2 * b + 3 * c + 5 * d + (long)(x + 10 * y + 100 * z);
}

KEEP unsigned long previous_value_leaves(unsigned long a) {
  unsigned long last;
  do last = a, a = a / 3 + (effects & 1);
  while (a > 50);
  return last * 1000 + a;
}

KEEP unsigned long irreducible(unsigned long a, unsigned long b) {
  int fuel = 20;
  if (a & 1) goto second;
  if (b & 1) goto third;
first:
  a += b >> 1;
  if (--fuel < 0) return a;
  if (a & 4) goto third;
second:
  b ^= a * 3;
  if (--fuel < 0) return b;
  if (b & 8) goto first;
third:
  a -= fuel--;
  if (a & 2) goto first;
  goto second;
}

KEEP long nested(int n) {
  long sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = i; j; j--) {
      if ((i + j) % 3 == 0) continue;
      for (short k = -2; k < j; k += 2) {
        if (sum > 5000) goto done;
        if (k == 6) break;
        sum += i * j - k;
      }
    }
done:
  return sum;
}

#define TIMES_4(code) code code code code
KEEP long far_branches(long a) { /* bodies on both sides of the reach of a short branch */
  effects = a & 0xffff;
  for (int i = 0; i < 3; i++) {
    if (a >> i & 1) { TIMES_4(effects += 3;) }
    if (a >> i & 2) { TIMES_4(effects += 3; effects ^= i;) }
    if (a >> i & 4) { TIMES_4(TIMES_4(TIMES_4(effects += 5;))) }
  }
  return effects;
}

KEEP long ackermann(long m, long n) { return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1); }
KEEP double real(long a) { return a == 2 ? NAN : a == 7 ? INFINITY : a == 63 ? -0.0 : a; }

int main(void) {
  SHOW_PAIRS(compare_i8(a, b, 5) ^ compare_u8(a, b, 9));
  SHOW_PAIRS(compare_i16(a, b, 5) ^ compare_u16(a, b, 9));
  SHOW_PAIRS(compare_i32(a, b, 5) ^ compare_u32(a, b, 9));
  SHOW_PAIRS(compare_i64(a, b, 5) ^ compare_u64(a, b, 9));
  SHOW_PAIRS(compare_i128((__int128)a * 99991, (__int128)b * 99991, 5));
  SHOW_PAIRS(compare_float(real(a), real(b), 5));
  SHOW_PAIRS(compare_double(real(a), real(b), 5));
  SHOW_PAIRS(compare_long_double(real(a), real(b), 5));
  SHOW_PAIRS(unordered(real(a), real(b)));
  SHOW_PAIRS(short_circuit(a, b));
  SHOW_PAIRS(one_condition_many_uses(a, b));
  SHOW_PAIRS(rotate(a, b, b & 7));
  SHOW_EACH(previous_value_leaves(a));
  SHOW_PAIRS(irreducible(a, b));
  SHOW_EACH(nested(a & 31));
  SHOW_EACH(far_branches(a));
  SHOW(ackermann(2, 3));
}
