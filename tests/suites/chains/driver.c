/* Runs chains. `function.py` describes their arguments, and has the same sizes. */
#include "batch.h"

enum { REGION_BYTES = 256, AREA_BYTES = 384, OUT_BYTES = 1 << 16, GUARD_BYTES = 32, JUNK = 0xa5 };
enum { I8, I16, I32, I64, HALF, FLOAT, DOUBLE, FP128, REGIONS };

typedef uint64_t vector __attribute__((vector_size(16)));
typedef uint64_t chain(void *in, void *p, void *q, void *out, uint64_t, uint64_t, double, float, vector);

static struct {
    _Alignas(64) unsigned char regions[REGIONS][REGION_BYTES], area[AREA_BYTES];
    uint64_t a, b, distance;
    double x;
    float y;
    vector v;
} inputs[ROUNDS];

_Alignas(64) unsigned char area[AREA_BYTES];
static _Alignas(64) uint64_t out[OUT_BYTES / 8];

/* Changes memory, and leaves junk in the registers that a caller must save. */
uint64_t disturb(unsigned char *p, uint64_t word) {
    p[word % 32] ^= word >> 8 | 1;
#ifdef __x86_64__
    __asm__ volatile(".irp r, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n mov $-77, %%\\r\n .endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n pcmpeqb %%xmm\\n, %%xmm\\n\n .endr"
                     ::: "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
#else
    __asm__ volatile(".irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17\n mov x\\n, -77\n .endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                     "movi v\\n\\().16b, 77\n .endr\n"
                     ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\n mov v\\n\\().d[1], x2\n .endr"
                     ::: "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                         "x16", "x17");
#endif
    return mix(word, 0);
}

static void prepare(int round) {
    static const unsigned formats[REGIONS][2] = {{8}, {16}, {32}, {64}, {16, 5}, {32, 8}, {64, 11}, {64, 15}};
    __auto_type input = &inputs[round];
    for (int region = 0; region < REGIONS; region++)
        fill(input->regions[region], REGION_BYTES, formats[region][0], formats[region][1]);
    for (int offset = 0; offset < AREA_BYTES; offset += 32) {
        const unsigned *format = formats[below(FP128)];
        fill(input->area + offset, 32, format[0], format[1]);
    }
    input->a = edge_integer(round % 2 ? 32 : 64);
    input->b = round % 5 ? edge_integer(round % 3 ? 64 : 8) : input->a;
    input->distance = round % 3 ? 0 : 16 * below(3);
    fill(&input->x, sizeof input->x, 64, 11);
    fill(&input->y, sizeof input->y, 32, 8);
    fill(&input->v, sizeof input->v, 8 << round % 4, 0);
}

/* A chain puts the number of bytes that it may write in the first word of `out`. */
static void run(void *function, int round) {
    __auto_type input = &inputs[round];
    memcpy(area, input->area, AREA_BYTES);
    memset(out, JUNK, out[0] ? out[0] + GUARD_BYTES : OUT_BYTES);
    uint64_t result = ((chain *)function)(
        input->regions, area, area + input->distance, out, input->a, input->b, input->x, input->y, input->v);
    observe("result", &result, sizeof result);
    observe("area", area, AREA_BYTES);
    observe("out", out, out[0] + GUARD_BYTES);
}
