/* Print each of xxHash's sums at many lengths. The streaming and the dispatching forms must give the same. */
#define XXH_STATIC_LINKING_ONLY
#include <assert.h>
#include <stdio.h>
#include "xxhash.h"
#ifdef __x86_64__
#define XXH_DISPATCH_DISABLE_REPLACE
#include "xxh_x86dispatch.h"
#endif

enum { SIZE = 100000 };
static unsigned char data[SIZE];

int main(void) {
    assert(XXH32("", 0, 0) == 0x02CC5D05 && XXH64("", 0, 0) == 0xEF46DB3751D8E999);
    assert(XXH3_64bits("", 0) == 0x2D06800538D394C2);
    for (unsigned n = 0, state = 1; n < SIZE; n++) data[n] = (state = state * 69069 + 1) >> 24;
    for (size_t length = 0; length < SIZE - 64; length += 1 + length / 32) {
        const unsigned char *bytes = data + length % 61;
        XXH64_hash_t seed = length % 3 * 0x9E3779B97F4A7C15, sum = XXH3_64bits_withSeed(bytes, length, seed);
        XXH128_hash_t wide = XXH3_128bits_withSeed(bytes, length, seed);
        printf("%x %lx %lx %lx %lx\n", XXH32(bytes, length, seed), XXH64(bytes, length, seed), sum, wide.low64, wide.high64);
        XXH3_state_t state = {0};
        XXH3_64bits_reset_withSeed(&state, seed);
        XXH3_64bits_update(&state, bytes, length / 3);
        XXH3_64bits_update(&state, bytes + length / 3, length - length / 3);
        assert(XXH3_64bits_digest(&state) == sum);
#ifdef __x86_64__
        assert(XXH3_64bits_withSeed_dispatch(bytes, length, seed) == sum);
        assert(XXH128_isEqual(XXH3_128bits_withSeed_dispatch(bytes, length, seed), wide));
#endif
    }
}
