/* Repeatable input for the compressors and parsers, and a checksum for their output. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t random_state = 1;

static uint32_t next_random(void) {
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  return random_state >> 33;
}

/* Write a made-up word. Low ranks are far more common than high ones, as in real text. */
static char *put_word(char *out) {
  static const char syllables[][4] = {"the", "an", "ing", "re", "con", "ti", "al", "er",
                                      "sto", "mi", "ul",  "pra", "de", "on", "ly", "sh"};
  uint32_t bits = 1 + next_random() % 14, rank = next_random() % (1u << bits);
  do out = stpcpy(out, syllables[rank % 16]);
  while (rank /= 16);
  return out;
}

/* Return `size` bytes of prose, log lines, binary records, repeats and noise. */
static char *make_corpus(size_t size) {
  char *data = malloc(size + 4096), *out = data;
  while (out < data + size) {
    uint32_t kind = next_random() % 16, count = 4 + next_random() % 60, value = next_random();
    if (kind < 9) {
      while (count--) out = put_word(out), *out++ = count % 11 ? ' ' : '\n';
    } else if (kind < 12) {
      out = put_word(out + sprintf(out, "{\"id\": %u, \"size\": %u, \"name\": \"", value % 100000, count));
    } else if (kind < 14) {
      for (; count--; out += sizeof value) value += next_random() % 200, memcpy(out, &value, sizeof value);
    } else if (kind < 15 && out - data > 512) {
      memcpy(out, data + value % (out - data - 512), count * 8), out += count * 8;
    } else {
      while (count--) *out++ = next_random();
    }
  }
  return data;
}

static unsigned long checksum(const void *data, size_t size) {
  unsigned long sum = size;
  for (const unsigned char *byte = data; size--; byte++) sum = sum * 31 + *byte;
  return sum;
}

static void require(int holds, const char *what) {
  if (!holds) printf("failed: %s\n", what), exit(1);
}
