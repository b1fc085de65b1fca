/* Every form of `alloca`: sized at run time, over-aligned, huge, and sharing a slot. */
#include <alloca.h>
#include <string.h>

#include "show.h"

KEEP long fill(void *area, long size, long alignment) {
  volatile uintptr_t address = (uintptr_t)area;
  memset(area, size, size);
  return address % alignment ? -1000000 : size;
}

KEEP long total(const void *area, long size) {
  long sum = 0;
  for (const unsigned char *byte = area; size--;) sum += *byte++;
  return sum;
}

KEEP long many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
  _Alignas(16) char local[16];
  return fill(local, 16, 16) + a + b + c + d + e + f + g * 2 + h * 3 + i * 4 + j * 5;
}

KEEP long variable_length(int n, int m) {
  long grid[n][m];
  char fixed[24];
  long sum = fill(grid, sizeof grid, 8) + fill(fixed, 24, 1) + many(1, 2, 3, 4, 5, 6, 7, 8, n, m);
  return sum + total(grid, sizeof grid) + total(fixed, 24);
}

KEEP long freed_each_round(int size) { /* 400 MB, unless each round gives its array back */
  long sum = 0;
  for (int round = 0; round < 4000; round++) {
    char array[size + round % 7];
    sum += fill(array + round, 3, 1);
  }
  return sum;
}

KEEP long kept_each_round(int count) {
  struct link { struct link *next; long value; } *head = NULL;
  for (int i = 0; i < count; i++) {
    struct link *link = alloca(sizeof *link + i);
    fill(link, sizeof *link + i, 16);
    *link = (struct link){head, many(i, 0, 0, 0, 0, 0, 0, 0, 1, i)}, head = link;
  }
  long sum = 0;
  for (; head; head = head->next) sum = sum * 3 % 100003 + head->value;
  return sum;
}

KEEP long over_aligned(long a, long b, long c, long d, long e, long f, long g, long h, long on_stack) {
  _Alignas(64) char line[64];
  _Alignas(4096) char page[10];
  return fill(line, 64, 64) + fill(page, 10, 4096) + many(h, g, f, e, d, c, b, a, on_stack, 1) + total(line, 64) + on_stack;
}

KEEP long over_aligned_and_dynamic(int size, long b, long c, long d, long e, long f, long g, long h, long on_stack) {
  _Alignas(128) char fixed[40];
  char *dynamic = __builtin_alloca_with_align(size, 256 * 8);
  long sum = fill(fixed, 40, 128) + fill(dynamic, size, 256);
  return sum + many(b, c, d, e, f, g, h, on_stack, size, sum) + total(fixed, 40) + total(dynamic, size) + on_stack;
}

KEEP long only_on_one_path(int size) {
  if (size < 8) return size;
  char *area = alloca(size);
  return fill(area, size, 16) + total(area, size);
}

KEEP long huge(long x) {
  volatile short before = x;
  char big[1500001], bigger[2000000];
  volatile double after = x;
  return fill(big, sizeof big, 1) + fill(bigger, sizeof bigger, 1) + big[1500000] + bigger[70001] + before + after;
}

KEEP long scopes(int n) {
  char outer[32];
  long sum = fill(outer, 32, 1);
  for (int i = 0; i < n; i++) {
    if (i & 1) { long words[9]; sum += fill(words, 72, 8) + total(words, 72); }
    else {
      char first[50];
      fill(first, 50, 1);
      { _Alignas(16) char second[33]; sum += fill(second, 33, 16) + total(first, 50); }
    }
  }
  return sum + total(outer, 32);
}

static char *escaped;
KEEP void remember(char *area) { escaped = area; }
KEEP long escaped_stays_live(int n) { /* the last call reads the array, so it cannot be a tail call */
  char area[100];
  fill(area, 100, 1), remember(area);
  return n ? total(escaped, n) : 0;
}

KEEP long leaf(int n) {
  volatile char small[100];
  for (int i = 0; i < 100; i++) small[i] = i * n;
  return small[n];
}

int main(void) {
  SHOW_PAIRS(variable_length(1 + (a & 7), 1 + (b & 3)));
  SHOW(freed_each_round(100000));
  SHOW(kept_each_round(40));
  SHOW_EACH(over_aligned(1, 2, 3, 4, 5, 6, 7, 8, (int)a));
  SHOW_EACH(over_aligned_and_dynamic(1 + (a & 511), 2, 3, 4, 5, 6, 7, 8, (int)a));
  SHOW_EACH(only_on_one_path(a & 255));
  SHOW(huge(77));
  SHOW(scopes(5));
  SHOW_EACH(escaped_stays_live(a & 63));
  SHOW_EACH(leaf(a & 63));
}
