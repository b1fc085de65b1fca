/* Patterns that selection folds into one instruction, beside the near misses that it must not. */
#include <string.h>

#include "show.h"

#define DIVISORS(X) X(1) X(2) X(3) X(7) X(10) X(16) X(100) X(127) X(-2) X(-7) X(641) X(0x40000000) X(0x7fffffff) X(0x80000001) X(1000000000039)
#define DIVIDE(by) if ((T)by != 0 && (T)by != (T)-1) sum = mix(mix(sum, (T)(x / (T)by)), (T)(x % (T)by));
#define MULTIPLY(by) sum = mix(sum, (T)((uint64_t)x * by));
#define FACTORS(X) X(3) X(5) X(6) X(9) X(15) X(17) X(24) X(45) X(-1) X(-8) X(4096) X(0x100000001)
#define MASK(with) sum = mix(mix(mix(sum, (T)(x & with)), (T)(x | with)), (T)((uint64_t)x + with)) + !(x & with);
#define MASKS(X) X(0x80) X(0xff) X(0xff00) X(0xffff) X(4095) X(4097) X(0xfff000) X(0x80000000) X(0xffffffff) X(0x5555555555555555) X(~0xfl) X(1l << 40)
#define WIDTH(name, type, bits) \
  KEEP uint64_t name(type x, type y, type *memory) { \
    typedef type T; \
    uint##bits##_t u = x, n = y & (bits - 1); \
    uint64_t sum = 0; \
    DIVISORS(DIVIDE) FACTORS(MULTIPLY) MASKS(MASK) \
    if (y != 0 && y != (T)-1) sum = mix(mix(sum, (T)(x / y)), (T)(x % y)); \
    sum = mix(mix(mix(sum, (T)(x >> n)), (T)((uint64_t)u << n)), __builtin_rotateleft##bits(u, y)); \
    sum = mix(mix(sum, (T)(u >> 3 & 15)), (T)((T)(u << 2) >> 5)); \
    sum = mix(mix(sum, (T)((u & ~0x38) | (y & 7) << 3)), (T)(u - ((uint64_t)y << 3))); \
    sum = mix(mix(sum, x < y ? x : y), (T)(u & ~y) + (uint64_t)(u >> n & 1)); \
    memory[0] += u, memory[1] -= u, memory[2] ^= 0x55, memory[n & 3] |= y, memory[3] = ~memory[3]; \
    return mix(sum, (uint64_t)memory[0] + memory[1] + memory[2] + memory[3]); \
  }
WIDTH(i8, int8_t, 8) WIDTH(u8, uint8_t, 8) WIDTH(i16, int16_t, 16) WIDTH(u16, uint16_t, 16)
WIDTH(i32, int32_t, 32) WIDTH(u32, uint32_t, 32) WIDTH(i64, int64_t, 64) WIDTH(u64, uint64_t, 64)

KEEP void bump(unsigned long *cell) { *cell += 100; }

KEEP unsigned long load_before_store(unsigned long *p, unsigned long *same, unsigned long x) {
  unsigned long before_store = *p;
  *same = x;
  unsigned long before_call = *p;
  bump(same);
  unsigned long before_update = *p;
  *same = 1;
  *p = before_update + x;
  return (x ^ before_store) + (x > before_call) + (*p)++;
}

KEEP int count_down(unsigned *counter) { return --*counter == 0 ? bump(&(unsigned long){0}), 1 : 2; }

struct record { char tag; short pair[3]; long wide; char far[40000]; int last; };
static struct record records[4];

KEEP long addresses(struct record *middle, int signed_index, unsigned char small, unsigned wraps) {
  middle[signed_index].pair[small % 3] += small;
  middle[signed_index].last -= signed_index;
  records[1].far[wraps + 10] ^= small; /* the sum wraps in 32 bits before it is widened */
  return middle[signed_index].pair[1] + middle[-1].last + records[1].far[5] + records[small & 3].wide++;
}

KEEP uint64_t extensions(uint64_t x, uint64_t y) {
  uint32_t low = x + y;
  uint64_t sum = mix((uint64_t)low, (int64_t)(int32_t)x + (uint8_t)y);
  sum = mix(sum, (uint64_t)(uint32_t)x * (uint32_t)y + (int64_t)(int16_t)x * (int32_t)y);
  return mix(mix(sum, (unsigned __int128)x * y >> 64), (__int128)(int64_t)x * (int64_t)y >> 64);
}

KEEP uint64_t overflows(long x, long y) {
  int narrow;
  long wide;
  unsigned long size;
  if (__builtin_add_overflow((int)x, (int)y, &narrow)) narrow ^= 1;
  if (__builtin_mul_overflow(x, y, &wide)) wide ^= narrow;
  int carried = __builtin_sub_overflow((unsigned long)x, (unsigned long)y, &size);
  if (__builtin_mul_overflow(size, 24ul, &size)) return carried;
  return mix(mix(narrow, wide), size + carried);
}

struct fields { unsigned a : 3; int b : 7; unsigned long c : 37; _Bool d : 1; long e : 20; } __attribute__((packed));

KEEP long bit_fields(struct fields *f, long x) {
  f->a += x & 3, f->b = x, f->c ^= x, f->d = f->b < 0, f->e = x >> 3;
  return f->a + f->b + f->c + f->d + f->e;
}

#define SIZES(X) X(1) X(2) X(3) X(5) X(7) X(8) X(12) X(15) X(16) X(17) X(31) X(33) X(64) X(100) X(129) X(300)
#define COPY(size) \
  memcpy(to + 1, from, size), memmove(from + 2, from, size), memset(to + size / 2, fill, size); \
  memmove(to, to + 3, size), from[size] += size; \
  sum = mix(sum, (memcmp(to, from, size) < 0) + 2 * !memcmp(from, from + 2, size)); \
  for (int i = 0; i < size + 8; i++) sum = sum * 3 + to[i] + from[i];

KEEP uint64_t blocks(unsigned char *to, unsigned char *from, int fill) {
  uint64_t sum = 0;
  SIZES(COPY)
  return sum;
}

int main(void) {
  static uint64_t cells[4];
  static unsigned char to[512], from[512];
  static struct fields fields;
  SHOW_PAIRS(i8(a, b, (void *)cells) ^ u8(a, b, (void *)cells));
  SHOW_PAIRS(i16(a, b, (void *)cells) ^ u16(a, b, (void *)cells));
  SHOW_PAIRS(i32(a, b, (void *)cells) ^ u32(a, b, (void *)cells));
  SHOW_PAIRS(i64(a, b, (void *)cells) ^ u64(a, b, (void *)cells));
  SHOW_EACH(load_before_store(cells, cells, a));
  SHOW_EACH(count_down(&(unsigned){a}));
  SHOW_PAIRS(addresses(records + 2, (a & 3) - 2, b, -5));
  SHOW_PAIRS(extensions(a, b));
  SHOW_PAIRS(overflows(a, b));
  SHOW_EACH(bit_fields(&fields, a));
  SHOW_EACH(blocks(to, from, a));
}
