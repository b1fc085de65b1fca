/* Check zlib's checksums against their definitions at many lengths and alignments, and round trips at every level. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { SIZE = 300000 };
static unsigned char data[SIZE], packed[2 * SIZE], unpacked[SIZE];

static void require(int holds, const char *what, long which) {
    if (holds) return;
    printf("%s %ld is wrong\n", what, which);
    exit(1);
}

static void check_sums(const unsigned char *bytes, unsigned length) {
    unsigned crc = ~0u, low = 1, high = 0;
    for (unsigned n = 0; n < length; n++) {
        crc ^= bytes[n];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
        low = (low + bytes[n]) % 65521, high = (high + low) % 65521;
    }
    require(crc32(0, bytes, length) == ~crc, "crc32 of length", length);
    require(adler32(1, bytes, length) == (high << 16 | low), "adler32 of length", length);
}

static void round_trip(int level, int window_bits) {
    z_stream in = {.next_in = data, .avail_in = SIZE, .next_out = packed, .avail_out = sizeof packed};
    deflateInit2(&in, level, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
    require(deflate(&in, Z_FINISH) == Z_STREAM_END, "deflating at level", level);
    z_stream out = {.next_in = packed, .avail_in = in.total_out, .next_out = unpacked, .avail_out = SIZE};
    inflateInit2(&out, window_bits);
    memset(unpacked, 0, SIZE);
    require(inflate(&out, Z_FINISH) == Z_STREAM_END && !memcmp(data, unpacked, SIZE), "inflating level", level);
    require(level == 0 || in.total_out < SIZE / 2, "the size at level", level);
    deflateEnd(&in), inflateEnd(&out);
}

int main(void) {
    /* Literals, and copies of every short distance and length. */
    for (int n = 0; n < SIZE;) {
        data[n++] = rand();
        int distance = 1 + rand() % (rand() % 2 ? 70 : 20000);
        for (int left = rand() % (rand() % 4 ? 20 : 300); left && n < SIZE && distance <= n; left--, n++)
            data[n] = data[n - distance];
    }
    for (unsigned length = 0; length < SIZE - 64; length += 1 + length / 32) check_sums(data + length % 61, length);
    for (int level = 0; level <= 9; level++) round_trip(level, 15), round_trip(level, 15 + 16);
}
