/* Replacing lanes of a vector that was itself put together lane by lane keeps the other lanes. */
#include "show.h"

#define LANES(vector) (sizeof(vector) / sizeof(vector)[0])

/* No target divides integer vectors, so the quotient is built from scalars. */
#define EDIT(name, element, bytes, edits)                                               \
  typedef element name##_vector __attribute__((vector_size(bytes)));                    \
  KEEP name##_vector name##_edit(name##_vector a, name##_vector b, element x, element y) { \
    name##_vector r = QUOTIENT(a, b);                                                   \
    edits;                                                                              \
    return r;                                                                           \
  }                                                                                     \
  static void name(void) {                                                              \
    name##_vector a, b;                                                                 \
    for (volatile unsigned n = 0; n < LANES(a); n++) a[n] = 30 + 6 * n, b[n] = 2;       \
    volatile element x = 7, y = 9;                                                      \
    name##_vector r = name##_edit(a, b, x, y);                                          \
    printf(#name);                                                                      \
    for (unsigned n = 0; n < LANES(r); n++) printf(" %d", (int)r[n]);                   \
    printf("\n");                                                                       \
  }

#define EDITS(name, element, bytes)                                  \
  EDIT(name##_first, element, bytes, r[0] = x)                       \
  EDIT(name##_second, element, bytes, r[1] = x)                      \
  EDIT(name##_last, element, bytes, r[LANES(r) - 1] = x)             \
  EDIT(name##_ends, element, bytes, (r[LANES(r) - 1] = x, r[0] = y)) \
  static void name(void) { name##_first(), name##_second(), name##_last(), name##_ends(); }

#define QUOTIENT(a, b) a / b
EDITS(bytes, int8_t, 16)
EDITS(few_bytes, int8_t, 4)
EDITS(shorts, int16_t, 16)
EDITS(ints, int32_t, 16)
EDITS(few_ints, int32_t, 8)
EDITS(longs, int64_t, 16)
#undef QUOTIENT

#if __has_builtin(__builtin_elementwise_floor)
#define QUOTIENT(a, b) __builtin_elementwise_floor(a / b)
EDITS(floats, float, 16)
EDITS(doubles, double, 16)
#endif

int main(void) {
  bytes(), few_bytes(), shorts(), ints(), few_ints(), longs();
#ifdef QUOTIENT
  floats(), doubles();
#endif
}
