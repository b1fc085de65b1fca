/* Compress at each kind of Brotli's qualities, and check that the data comes back. */
#include <brotli/decode.h>
#include <brotli/encode.h>

#include "corpus.h"

int main(int argc, char **argv) {
  static const struct { int quality, share; } runs[] = {{0, 1}, {1, 1}, {2, 1}, {4, 2}, {6, 2}, {9, 6}, {11, 40}};
  size_t size = atoi(argv[1]) * (size_t)40000, bound = BrotliEncoderMaxCompressedSize(size);
  uint8_t *data = (uint8_t *)make_corpus(size), *packed = malloc(bound), *unpacked = malloc(size);
  for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
    size_t part = size / runs[i].share, packed_size = bound, unpacked_size = size;
    require(BrotliEncoderCompress(runs[i].quality, 20, BROTLI_MODE_GENERIC, part, data, &packed_size, packed),
            "compress");
    for (int round = 0; round < 3; round++)
      require(BrotliDecoderDecompress(packed_size, packed, &unpacked_size, unpacked), "decompress");
    require(unpacked_size == part && memcmp(data, unpacked, part) == 0, "round trip");
    printf("quality %d: %zu -> %zu %lx\n", runs[i].quality, part, packed_size, checksum(packed, packed_size));
  }
  return 0;
}
