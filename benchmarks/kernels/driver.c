// Run one function of loops.c many times, and print a checksum: driver NAME INPUT-TYPE REPEATS
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 2048, BYTES = 64 * ITEMS, STAGGER = 1344 };

// The arrays start at different places within a page, so that no load seems to depend on a store.
static _Alignas(64) unsigned char memory[3 * (BYTES + STAGGER)];

// Floats are small whole numbers, so that their sums are exact in any order.
static void fill(void *array, const char *type, uint64_t state) {
    for (long i = 0; i < BYTES / 4; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        int small = (int)(state >> 60) - 8;
        if (!strcmp(type, "double"))
            ((double *)array)[i / 2] = small;
        else if (type[0] == 'f')
            ((float *)array)[i] = small;
        else
            ((uint32_t *)array)[i] = state >> 32;
    }
}

int main(int count, char **words) {
    void (*kernel)(void *, void *, void *, long) = count == 4 ? dlsym(dlopen(NULL, RTLD_NOW), words[1]) : NULL;
    if (!kernel) return 2;
    unsigned char *out = memory, *a = out + BYTES + STAGGER, *b = a + BYTES + STAGGER;
    fill(a, words[2], 1);
    fill(b, words[2], 2);
    for (long left = atol(words[3]); left > 0; left--) kernel(out, a, b, ITEMS);
    uint64_t sum = 0;
    for (long i = 0; i < BYTES; i++) sum = sum * 1000003 + out[i];
    printf("%016lx\n", sum);
}
