// Runs each case on the same bytes, which are rich in limits and special floats, and prints a hash of all it wrote.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { RUNS = 96, WORDS = 24 };
extern const struct { const char *name; void (*run)(void *in, void *out); } cases[];

static uint64_t state = 1;
static uint64_t next(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state ^ state >> 29;
}

static uint64_t lane(int bits) {
    uint64_t top = 1ull << (bits - 1);
    int fraction = bits == 64 ? 52 : bits == 32 ? 23 : 10 % bits;
    switch (next() >> 40 & 7) {
    case 0: return next() % 5 - 2;
    case 1: return top + next() % 3 - 1;
    case 2: return next() % 141 - 70;                                    // a shift, or an index
    case 3: return (top - (1ull << fraction)) | (next() & top);          // an infinity
    case 4: case 5: return (top >> 1) + ((int64_t)next() >> (61 - fraction)) + (next() & top);  // a modest float
    default: return next();
    }
}

int main(void) {
    static uint64_t inputs[RUNS][WORDS];
    for (int run = 0; run < RUNS; run++)
        for (int bytes = 1 << run % 4, at = 0; at < WORDS * 8; at += bytes) {
            uint64_t value = lane(8 * bytes);
            memcpy((char *)inputs[run] + at, &value, bytes);
        }
    for (int n = 0; cases[n].name; n++) {
        uint64_t hash = 0;
        for (int run = 0; run < RUNS; run++) {
            _Alignas(16) uint64_t memory[2][WORDS] = {0};
            memcpy(memory[0], inputs[run], sizeof memory[0]);
            cases[n].run(memory[0], memory[1]);
            for (int word = 0; word < 2 * WORDS; word++) {
                hash = (hash ^ memory[word / WORDS][word % WORDS]) * 0x9E3779B97F4A7C15u;
                hash ^= hash >> 32;
            }
        }
        printf("%s %016lx\n", cases[n].name, hash);
    }
}
