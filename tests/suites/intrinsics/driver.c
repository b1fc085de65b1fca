/* Run each probe on each round of inputs, and write down all that it gives.
 *
 * Usage: driver INPUTS OUTPUT. The output has, for each probe, the size of one record and then a record for each round:
 * the result, and a checksum of the memory. The size is negative, and no records follow, if the probe raised a signal.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SLOT = 64, SLOTS = 8, MEMORY = 1024, MOST_ROUNDS = 1024, LARGEST_RESULT = 128 };

/* It takes its arguments from the slots, points into the middle of the memory, and returns the size of its result. */
typedef int probe(const void *slots, void *result, void *memory);
extern probe *const probes[];
extern const int probe_count;

static _Alignas(64) unsigned char inputs[MOST_ROUNDS + 2][SLOTS * SLOT];
static _Alignas(64) unsigned char result[LARGEST_RESULT];
static _Alignas(64) uint64_t memory[MEMORY / 8];
static unsigned char records[MOST_ROUNDS * (LARGEST_RESULT + 8)];
static sigjmp_buf escape;

static void leave(int number) { siglongjmp(escape, number); }

static int32_t run(probe *one, int rounds) {
    int number = sigsetjmp(escape, 1);
    if (number) return -number;
    int size = 0;
    for (int round = 0; round < rounds; round++) {
        memcpy(memory, inputs[round + 1], MEMORY);
        memset(result, 0, sizeof result);
        size = one(inputs[round], result, (char *)memory + MEMORY / 2);
        uint64_t sum = 0;
        for (int word = 0; word < MEMORY / 8; word++) sum = (sum << 7 | sum >> 57) + memory[word];
        memcpy(records + round * (size + 8), result, size);
        memcpy(records + round * (size + 8) + size, &sum, 8);
    }
    return size + 8;
}

int main(int count, char **words) {
    FILE *in = fopen(words[1], "rb"), *out = fopen(words[2], "wb");
    int rounds = fread(inputs, sizeof inputs[0], MOST_ROUNDS, in);
    signal(SIGILL, leave), signal(SIGSEGV, leave), signal(SIGBUS, leave), signal(SIGFPE, leave);
    for (int index = 0; index < probe_count; index++) {
        int32_t size = run(probes[index], rounds);
        fwrite(&size, sizeof size, 1, out);
        if (size > 0) fwrite(records, size, rounds, out);
    }
    return fclose(out);
}
