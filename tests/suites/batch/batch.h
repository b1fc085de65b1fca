/* The part that the drivers of batches share. A driver defines `run`, which calls a function once.
 *
 *   program [--dump] FUNCTION...
 *
 * prints a checksum of all that each function does; with --dump, every word that goes into it as well.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 16 };

static void prepare(int round);
static void run(void *function, int round);

static uint64_t state = 1, checksum;
static int dumps;

static uint64_t mix(uint64_t sum, uint64_t word) {
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    return (sum ^ sum >> 29) + 1;
}

static uint64_t next(void) { return state = mix(state, 0); }
static unsigned below(unsigned limit) { return (next() >> 32) % limit; }

/* Add whole words to the checksum. */
static void observe(const char *what, const void *data, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += 8) {
        uint64_t word;
        memcpy(&word, (const char *)data + offset, 8);
        checksum = mix(checksum, word);
        if (dumps)
            printf("  %s+%zu %016lx\n", what, offset, word);
    }
}

/* An integer of up to 64 bits, often small or near a power of two. */
static uint64_t edge_integer(unsigned bits) {
    uint64_t sign = below(2) ? -1 : 1;
    unsigned power = below(2) ? bits - 1 : below(bits);
    uint64_t any = next();
    switch (below(6)) {
    case 0: return sign * below(3);
    case 1: return (sign << power) + below(3) - 1;
    case 2: return sign * (any >> (63 - below(bits)));
    default: return any;
    }
}

/* The bits of a float: mostly of modest size and often a whole or half number, but sometimes zero, denormal,
 * infinite or a quiet NaN. For 128 bits, this gives the upper word. */
static uint64_t edge_float(unsigned bits, unsigned exponent_bits) {
    unsigned fraction_bits = bits - 1 - exponent_bits, top = (1 << exponent_bits) - 1;
    uint64_t fraction = next() >> (64 - fraction_bits), exponent = top / 2 - 2 + below(12);
    switch (below(24)) {
    case 0: exponent = fraction = 0; break;
    case 1: exponent = below(2); break;
    case 2: exponent = top, fraction = below(2) ? 0 : fraction | 1ul << (fraction_bits - 1); break;
    case 3: exponent = below(top); break;
    case 4 ... 6: exponent = (top / 2 + (8 << below(4)) - below(3)) % top; break;
    case 7 ... 15: fraction &= ~0ul << (fraction_bits - below(6));
    }
    return (uint64_t)below(2) << (bits - 1) | exponent << fraction_bits | fraction;
}

/* Fill an array with lanes: integers if `exponent_bits` is zero. */
static void fill(void *array, size_t bytes, unsigned bits, unsigned exponent_bits) {
    for (size_t offset = 0; offset < bytes; offset += bits / 8) {
        uint64_t lane = exponent_bits ? edge_float(bits, exponent_bits) : edge_integer(bits);
        memcpy((char *)array + offset, &lane, bits / 8);
    }
}

int main(int count, char **arguments) {
    for (int round = 0; round < ROUNDS; round++)
        prepare(round);
    dumps = count > 1 && strcmp(arguments[1], "--dump") == 0;
    for (int index = 1 + dumps; index < count; index++) {
        void *function = dlsym(RTLD_DEFAULT, arguments[index]);
        checksum = 0;
        for (int round = 0; round < ROUNDS; round++)
            run(function, round);
        printf("%s %016lx\n", arguments[index], checksum);
    }
}
