/* Each program prints what it computes, and the test compares that with LLVM's build of the same bitcode. */
#include <stdint.h>
#include <stdio.h>

/* Keeps the optimiser from folding a function into its caller, where its arguments are known. */
#define KEEP __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))
#define SHOW_FLOAT(value) printf("%s = %La\n", #value, (long double)(value))

static const long EDGES[] = {0,     1,      -1,    2,     7,         -8,        63,         127,       -128,     255, 256,
                             32767, -32768, 65535, 99991, INT32_MAX, INT32_MIN, UINT32_MAX, 1l << 32, INT64_MAX, INT64_MIN,
                             0x123456789abcdef};

static inline uint64_t mix(uint64_t sum, uint64_t value) { return (sum ^ value ^ sum >> 29) * 0x9e3779b97f4a7c15 + 1; }

/* Print a checksum of `value` over every edge value `a`, or every pair `a` and `b`. */
#define SHOW_EACH(value) SHOW_OVER(value, 1)
#define SHOW_PAIRS(value) SHOW_OVER(value, COUNT(EDGES))
#define SHOW_OVER(value, seconds)                                         \
  do {                                                                    \
    uint64_t checksum = 0;                                                \
    for (volatile unsigned i_ = 0; i_ < COUNT(EDGES) * (seconds); i_++) { \
      long a = EDGES[i_ % COUNT(EDGES)], b = EDGES[i_ / COUNT(EDGES)];    \
      checksum = mix(checksum, (value));                                  \
    }                                                                     \
    printf("%s: %lx\n", #value, checksum);                                \
  } while (0)
