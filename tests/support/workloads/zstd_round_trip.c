/* Compress with each of zstd's strategies, whole and streamed, and check that the data comes back. */
#include "corpus.h"
#include "zstd.h"

static char *packed, *unpacked;

static void check(const char *how, int level, const char *data, size_t size, size_t packed_size) {
  require(!ZSTD_isError(packed_size), "compress");
  for (int round = 0; round < 6; round++) /* decompressing is the quicker half */
    require(ZSTD_decompress(unpacked, size, packed, packed_size) == size, "decompress");
  require(memcmp(data, unpacked, size) == 0, "round trip");
  printf("%s %d: %zu -> %zu %lx\n", how, level, size, packed_size, checksum(packed, packed_size));
}

static size_t stream(const char *data, size_t size) {
  ZSTD_CCtx *context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
  ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, 20);
  ZSTD_outBuffer out = {packed, ZSTD_compressBound(size), 0};
  for (size_t at = 0; at < size; at += 5000) {
    ZSTD_inBuffer in = {data + at, size - at < 5000 ? size - at : 5000, 0};
    while (in.pos < in.size) require(!ZSTD_isError(ZSTD_compressStream(context, &out, &in)), "stream");
  }
  require(ZSTD_endStream(context, &out) == 0, "end of stream");
  ZSTD_freeCCtx(context);
  return out.pos;
}

int main(int argc, char **argv) {
  static const struct { int level, share; } runs[] = {{-3, 1}, {1, 1}, {3, 1},   {5, 2},   {7, 2},
                                                      {9, 4},  {13, 12}, {16, 16}, {19, 32}};
  size_t size = atoi(argv[1]) * (size_t)60000, bound = ZSTD_compressBound(size);
  char *data = make_corpus(size);
  packed = malloc(bound), unpacked = malloc(size);
  for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
    size_t part = size / runs[i].share;
    check("level", runs[i].level, data, part, ZSTD_compress(packed, bound, data, part, runs[i].level));
  }
  check("stream", ZSTD_CLEVEL_DEFAULT, data, size / 2, stream(data, size / 2));
  return 0;
}
