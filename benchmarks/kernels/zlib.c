// Put some text through zlib many times, and print a checksum: zlib FUNCTION REPEATS
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { SIZE = 1 << 16, VOCABULARY = 600 };
static unsigned char text[SIZE + 16], packed[2 * SIZE], unpacked[SIZE];

static unsigned next(unsigned long *state) { return (*state = *state * 6364136223846793005u + 1) >> 33; }

// Words of two to nine letters, of which the first in the vocabulary are the commonest.
static void write_text(void) {
    unsigned long state = 1;
    for (unsigned char *end = text; end < text + SIZE; *end++ = ' ') {
        unsigned long word = next(&state) % VOCABULARY;
        word = 1 + word * (next(&state) % VOCABULARY) / VOCABULARY;
        for (int letters = 2 + word % 8; letters; letters--) *end++ = 'a' + next(&word) % 26;
    }
}

static uLong deflated(int level) {
    uLong size = sizeof packed;
    if (compress2(packed, &size, text, SIZE, level) != Z_OK) abort();
    return size;
}

static uLong inflated(uLong packed_size) {
    uLong size = SIZE;
    if (uncompress(unpacked, &size, packed, packed_size) != Z_OK) abort();
    return size + unpacked[SIZE - 1];
}

int main(int count, char **words) {
    if (count != 3) return 2;
    write_text();
    const char *name = words[1];
    uLong sum = 1, packed_size = deflated(6);
    for (long left = atol(words[2]); left > 0; left--) {
        if (!strcmp(name, "adler32")) sum = adler32(sum, text, SIZE);
        if (!strcmp(name, "crc32")) sum = crc32(sum, text, SIZE);
        if (!strcmp(name, "deflate-1")) sum += deflated(1);
        if (!strcmp(name, "deflate-6")) sum += deflated(6);
        if (!strcmp(name, "inflate")) sum += inflated(packed_size);
    }
    printf("%016lx\n", sum);
}
