/* Check AVX-512's masked, compressing and expanding accesses by their definitions, up against an unmapped page. */
#include <assert.h>
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, WINDOW = 128 };
static unsigned char *end, before[WINDOW], wanted[WINDOW];
static int shapes;

/* Copy the lanes that are on. Either side may keep them side by side. */
__attribute__((optnone, noinline)) static void copy(void *to, int to_packed, const void *from, int from_packed,
                                                    unsigned long mask, int size) {
    for (int lane = 0, packed = 0; lane < 64; lane++)
        if (mask >> lane & 1) {
            memcpy((char *)to + size * (to_packed ? packed : lane), (char *)from + size * (from_packed ? packed : lane), size);
            packed++;
        }
}

#define LOADS(intrinsic, packs)                                                                                        \
    got = intrinsic(value, mask, place), expected = value;                                                             \
    copy(&expected, 0, place, packs, mask, size);                                                                      \
    assert(!memcmp(&got, &expected, sizeof got));

#define STORES(intrinsic, packs)                                                                                       \
    memcpy(end - WINDOW, before, WINDOW), memcpy(wanted, before, WINDOW);                                              \
    intrinsic(place, mask, value);                                                                                     \
    copy(wanted + WINDOW - room, packs, &value, 0, mask, size);                                                        \
    assert(!memcmp(end - WINDOW, wanted, WINDOW));

#define SHAPE(prefix, Vector, bits)                                                                                    \
    for (int round = 0; round < 500; round++) {                                                                        \
        int size = bits / 8, lanes = sizeof(Vector) / size, reach = rand() % (lanes + 1);                              \
        int room = reach * size + (round % 2 ? rand() % 64 : 0);                                                       \
        unsigned long mask = reach ? ~0ul >> (64 - reach) : 0;                                                         \
        if (round % 3) mask &= (unsigned long)rand() << 42 ^ (unsigned long)rand() << 21 ^ rand();                     \
        unsigned char *place = end - room;                                                                             \
        Vector value, got, expected;                                                                                   \
        memcpy(&value, before + round % 64, sizeof value);                                                             \
        STORES(prefix##_mask_storeu_epi##bits, 0) STORES(prefix##_mask_compressstoreu_epi##bits, 1)                    \
        LOADS(prefix##_mask_loadu_epi##bits, 0) LOADS(prefix##_mask_expandloadu_epi##bits, 1)                          \
    }                                                                                                                  \
    shapes++;

#define WIDTH(prefix, Vector) SHAPE(prefix, Vector, 8) SHAPE(prefix, Vector, 16) SHAPE(prefix, Vector, 32) SHAPE(prefix, Vector, 64)

int main(void) {
    end = (unsigned char *)mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
    mprotect(end, PAGE, PROT_NONE);
    for (int n = 0; n < WINDOW; n++) before[n] = rand();
    WIDTH(_mm, __m128i) WIDTH(_mm256, __m256i) WIDTH(_mm512, __m512i)
    printf("%d shapes\n", shapes);
}
