// Loops that no vectoriser takes: carries between words, and x87 arithmetic. driver.c runs them.
#include <stdint.h>

typedef uint64_t u64;
typedef unsigned __int128 u128;

#define KERNEL(name, in, out_type) void name(out_type *restrict out, const in *a, const in *b, long n)
#define EACH for (long i = 0; i < n; i++)

KERNEL(add_numbers, u64, u64) {
    u64 carry = 0;
    EACH {
        u128 sum = (u128)a[i] + b[i] + carry;
        out[i] = sum, carry = sum >> 64;
    }
}
KERNEL(add_with_builtin, u64, u64) {
    unsigned long long carry = 0;
    EACH out[i] = __builtin_addcll(a[i], b[i], carry, &carry);
}
KERNEL(multiply_and_add, u64, u64) {
    u64 carry = 0;
    EACH {
        u128 sum = (u128)a[i] * b[0] + b[i] + carry;
        out[i] = sum, carry = sum >> 64;
    }
}
KERNEL(sum_products, u64, u128) {
    u128 sum = 0;
    EACH sum += (u128)a[i] * b[i];
    *out = sum;
}
KERNEL(add_256_bits, u64, u64) {
    typedef unsigned _BitInt(256) u256;
    EACH((u256 *)out)[i] = ((const u256 *)a)[i] + ((const u256 *)b)[i];
}
KERNEL(order_128_bits, u64, u64) {
    u64 count = 0;
    EACH count += ((const u128 *)a)[i] < ((const u128 *)b)[i];
    *out = count;
}
KERNEL(extended_dot, double, double) {
    long double sum = 0;
    EACH sum += (long double)a[i] * b[i];
    *out = sum;
}
KERNEL(extended_horner, double, double) {
    EACH {
        long double x = a[i], y = x * x;
        out[i] = ((y * 0.1L + x) * y + 0.3L) * y - b[i];
    }
}
