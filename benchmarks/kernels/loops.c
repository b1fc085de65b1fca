// Plain loops for the vectoriser. Each reads up to 8 n items of `a` and `b`, and writes as many to `out`.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef const char *Text;

#define KERNEL(name, In, Out) void name(Out *restrict out, const In *restrict a, const In *restrict b, long n)
#define EACH for (long i = 0; i < n; i++)
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define FAST _Pragma("clang fp reassociate(on) contract(fast)")

// Floats
KERNEL(axpy, float, float) { EACH out[i] = b[0] * a[i] + b[i + 1]; }
KERNEL(polynomial, double, double) { EACH out[i] = (((a[i] * 0.25 - 1.5) * a[i] + 3) * a[i] - 0.125) * a[i] + b[i]; }
KERNEL(stencil, float, float) { EACH out[i] = (a[i] + a[i + 2] + b[i] + b[i + 2]) * 0.125f + a[i + 1] * 0.5f; }
KERNEL(hypotenuse, float, float) { EACH out[i] = sqrtf(a[i] * a[i] + b[i] * b[i]); }
KERNEL(leaky_ramp, float, float) { EACH out[i] = a[i] > 0 ? a[i] : a[i] * b[0]; }
KERNEL(fraction, double, double) { EACH out[i] = a[i] * 0.3 - floor(a[i] * 0.3); }
KERNEL(complex_product, float, float) {
    EACH {
        out[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
        out[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    }
}
KERNEL(point_norms, float, float) { EACH out[i] = a[3 * i] * a[3 * i] + a[3 * i + 1] * a[3 * i + 1] + a[3 * i + 2] * a[3 * i + 2]; }
KERNEL(matrix_product, float, float) {
    long size = n / 32;
    memset(out, 0, size * size * sizeof *out);
    for (long row = 0; row < size; row++)
        for (long k = 0; k < size; k++)
            for (long column = 0; column < size; column++) out[row * size + column] += a[row * size + k] * b[k * size + column];
}
KERNEL(recurrence, double, double) {
    double state = 0;
    EACH out[i] = state = state * 0.5 + a[i] - b[i];
}

// Conversions
KERNEL(bytes_to_floats, u8, float) { EACH out[i] = a[i] * (1.0f / 255); }
KERNEL(floats_to_shorts, float, i16) {
    EACH {
        i32 scaled = (i32)(a[i] * 5000);
        out[i] = CLAMP(scaled, -32768, 32767);
    }
}
KERNEL(floats_to_doubles, float, double) { EACH out[i] = (double)a[i] + b[i]; }
KERNEL(doubles_to_ints, double, i32) { EACH out[i] = (i32)(a[i] * b[i]); }
KERNEL(unsigned_to_floats, u32, float) { EACH out[i] = (float)a[i]; }
KERNEL(round_to_ints, float, i32) { EACH out[i] = lrintf(a[i] * 0.3f); }
KERNEL(half_floats, float, _Float16) { EACH out[i] = (_Float16)a[i] * (_Float16)b[i]; }

// Pixels and samples
KERNEL(average_bytes, u8, u8) { EACH out[i] = (a[i] + b[i] + 1) >> 1; }
KERNEL(blend_bytes, u8, u8) { EACH out[i] = (a[i] * b[i] + a[i + n] * (255 - b[i]) + 128) >> 8; }
KERNEL(clamp_to_bytes, i32, u8) { EACH out[i] = CLAMP(a[i] >> 22, 0, 255); }
KERNEL(add_residue, i16, u8) {
    EACH {
        int sum = (a[i] >> 7) + ((const u8 *)b)[i];
        out[i] = CLAMP(sum, 0, 255);
    }
}
KERNEL(mix_samples, i16, i16) { EACH out[i] = CLAMP(a[i] + b[i], -32768, 32767); }
KERNEL(scale_samples, i16, i16) { EACH out[i] = (a[i] * b[i] + 0x4000) >> 15; }
KERNEL(filter_samples, i16, i32) { EACH out[i] = a[i] * b[0] + a[i + 1] * b[1] + a[i + 2] * b[2] + a[i + 3] * b[3]; }
KERNEL(paired_products, i16, i32) { EACH out[i] = a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1]; }
KERNEL(grey_from_rgb, u8, u8) { EACH out[i] = (77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2]) >> 8; }
KERNEL(rgb_from_planes, u8, u8) { EACH out[3 * i] = a[i], out[3 * i + 1] = b[i], out[3 * i + 2] = a[i + n]; }
KERNEL(rgba_from_planes, u8, u8) {
    EACH out[4 * i] = a[i], out[4 * i + 1] = b[i], out[4 * i + 2] = a[i + n], out[4 * i + 3] = b[i + n];
}
KERNEL(split_channels, i16, i16) { EACH out[i] = a[2 * i], out[i + 2048] = a[2 * i + 1]; }
KERNEL(double_samples, i16, i16) { EACH out[2 * i] = out[2 * i + 1] = a[i]; }
KERNEL(sample_distances, i16, u16) { EACH out[i] = abs(a[i] - b[i]); }
KERNEL(byte_distances, u8, u8) { EACH out[i] = a[i] > b[i] ? a[i] - b[i] : b[i] - a[i]; }
KERNEL(swap_channels, u8, u8) { EACH out[3 * i] = a[3 * i + 2], out[3 * i + 1] = a[3 * i + 1], out[3 * i + 2] = a[3 * i]; }
KERNEL(reverse_bytes, u8, u8) { EACH out[i] = a[n - 1 - i]; }
KERNEL(upper_case, u8, u8) { EACH out[i] = a[i] >= 'a' && a[i] <= 'z' ? a[i] - 32 : a[i]; }

// Words
KERNEL(hash_words, u32, u32) {
    EACH {
        u32 h = (a[i] ^ a[i] >> 16) * 0x7feb352d;
        h = (h ^ h >> 15) * 0x846ca68b;
        out[i] = (h << 8 | h >> 24) ^ b[i];
    }
}
KERNEL(multiply_words, u64, u64) { EACH out[i] = a[i] * b[i]; }
KERNEL(widening_product, u32, u64) { EACH out[i] = (u64)a[i] * b[i]; }
KERNEL(fixed_point, i32, i32) { EACH out[i] = (i64)a[i] * b[i] >> 24; }
KERNEL(divide_by_constant, i32, i32) { EACH out[i] = a[i] / 7 + (u32)b[i] % 10; }
KERNEL(variable_shifts, u32, u32) { EACH out[i] = a[i] << (b[i] & 31) | a[i] >> (b[i] >> 27); }
KERNEL(swap_bytes, u32, u32) { EACH out[i] = __builtin_bswap32(a[i]); }
KERNEL(count_bits, u32, u32) { EACH out[i] = __builtin_popcount(a[i]); }
KERNEL(conditional_store, i32, i32) { EACH if (a[i] > b[0]) out[i] = b[i] >> 1; }
KERNEL(add_squares, u32, u32) { EACH out[i] = a[i] + i * i; }
KERNEL(row_addresses, u64, Text) { EACH out[i] = (Text)a[0] + (b[i] & 1023) * 24; }
KERNEL(table_look_up, u32, u32) { EACH out[i] = b[a[i] & 1023] * 3 + 1; }

// Reductions
KERNEL(sum_words, u32, u64) {
    u64 sum = 0;
    EACH sum += a[i];
    *out = sum;
}
KERNEL(dot_floats, float, float) {
    FAST float sum = 0;
    EACH sum += a[i] * b[i];
    *out = sum;
}
KERNEL(dot_samples, i16, u32) {
    u32 sum = 0;
    EACH sum += a[i] * b[i];
    *out = sum;
}
KERNEL(dot_bytes, i8, i32) {
    i32 sum = 0;
    EACH sum += a[i] * b[i];
    *out = sum;
}
KERNEL(sum_of_distances, u8, i32) {
    i32 sum = 0;
    EACH sum += abs(a[i] - b[i]);
    *out = sum;
}
KERNEL(count_matches, u8, i32) {
    i32 count = 0;
    EACH count += a[i] == b[0];
    *out = count;
}
KERNEL(extremes, i32, i32) {
    i32 least = INT32_MAX, most = INT32_MIN;
    EACH least = a[i] < least ? a[i] : least, most = a[i] > most ? a[i] : most;
    out[0] = least, out[1] = most;
}
KERNEL(any_above, u16, i32) {
    i32 found = 0;
    EACH if (a[i] > b[i] + 65000) found = 1;
    *out = found;
}

// Kernels on the compiler's own vector types, and on scalars
typedef u32 u32x8 __attribute__((vector_size(32), aligned(4)));
typedef float f32x8 __attribute__((vector_size(32), aligned(4)));
#define ROTATE(x, by) ((x) << (by) | (x) >> (32 - (by)))
#define MIX(p, q, r, by) (x[p] += x[q], x[r] = ROTATE(x[r] ^ x[p], by))
#define QUARTER(p, q, r, s) (MIX(p, q, s, 16), MIX(r, s, q, 12), MIX(p, q, s, 8), MIX(r, s, q, 7))
#define UNROLLED _Pragma("clang loop unroll(full)")

KERNEL(cipher_rounds, u32x8, u32x8) {
    for (long block = 0; block < n / 8; block += 16) {
        u32x8 x[16];
        UNROLLED for (int row = 0; row < 16; row++) x[row] = a[block + row];
        for (int round = 0; round < 10; round++) {
            QUARTER(0, 4, 8, 12), QUARTER(1, 5, 9, 13), QUARTER(2, 6, 10, 14), QUARTER(3, 7, 11, 15);
            QUARTER(0, 5, 10, 15), QUARTER(1, 6, 11, 12), QUARTER(2, 7, 8, 13), QUARTER(3, 4, 9, 14);
        }
        UNROLLED for (int row = 0; row < 16; row++) out[block + row] = x[row] + a[block + row];
    }
}

KERNEL(transpose_floats, f32x8, f32x8) {
    for (long block = 0; block < n / 8; block += 8) {
        f32x8 x[8], y[8];
        UNROLLED for (int row = 0; row < 8; row += 2) {
            x[row] = __builtin_shufflevector(a[block + row], a[block + row + 1], 0, 8, 1, 9, 4, 12, 5, 13);
            x[row + 1] = __builtin_shufflevector(a[block + row], a[block + row + 1], 2, 10, 3, 11, 6, 14, 7, 15);
        }
        UNROLLED for (int row = 0; row < 8; row += 2) {
            int from = (row & 4) + row / 2 % 2;
            y[row] = __builtin_shufflevector(x[from], x[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
            y[row + 1] = __builtin_shufflevector(x[from], x[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
        }
        UNROLLED for (int row = 0; row < 4; row++) {
            out[block + row] = __builtin_shufflevector(y[row], y[row + 4], 0, 1, 2, 3, 8, 9, 10, 11);
            out[block + row + 4] = __builtin_shufflevector(y[row], y[row + 4], 4, 5, 6, 7, 12, 13, 14, 15);
        }
    }
}

KERNEL(bit_positions, u64, u64) {
    u64 state = 0;
    for (long i = 0; i < n / 16; i++)
        for (u64 bits = a[i] & ~b[i]; bits; bits &= bits - 1) state = (state << 5 | state >> 59) + __builtin_ctzll(bits);
    *out = state;
}
