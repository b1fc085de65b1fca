/* Runs a case for each record of a file, and prints what it wrote, with every NaN alike. */
#include <stdio.h>
#include <string.h>

enum { OPERAND_BYTES = 128, OPERANDS = 3, GUARD_BYTES = 16 };
extern void (*const cases[])(unsigned char *in, unsigned char *out);

/* LLVM's code calls these for bfloat, and libgcc has them only from version 13. */
#define TRUNCATE(name, type)                                                                       \
    __bf16 name(type number) {                                                                     \
        float nearest = number;                                                                    \
        unsigned bits;                                                                             \
        memcpy(&bits, &nearest, sizeof bits);                                                      \
        unsigned short upper = bits >> 16, lower = bits;                                           \
        type excess = number < 0 ? nearest - number : number - nearest;                            \
        if (nearest != nearest)                                                                    \
            upper |= 0x40;                                                                         \
        else if (lower > 0x8000 || (lower == 0x8000 && (excess > 0 || (excess == 0 && upper & 1)))) \
            upper++;                                                                               \
        return __builtin_bit_cast(__bf16, upper);                                                  \
    }
TRUNCATE(__truncsfbf2, float)
TRUNCATE(__truncdfbf2, double)
#ifdef __x86_64__
TRUNCATE(__truncxfbf2, long double)
TRUNCATE(__trunctfbf2, __float128)
#else
TRUNCATE(__trunctfbf2, long double)
#endif

static struct {
    unsigned __int128 infinity; /* zero for integers */
    unsigned number, lanes, lane_bytes, unused;
    unsigned char operands[OPERANDS * OPERAND_BYTES];
} record;

static void level_nan(unsigned char *lane) {
    unsigned __int128 bits = 0, sign = (unsigned __int128)1 << (8 * record.lane_bytes - 1);
    memcpy(&bits, lane, record.lane_bytes);
    if ((bits & ~sign) > record.infinity)
        memset(lane, 0xff, record.lane_bytes);
}

int main(int count, char **arguments) {
    static _Alignas(16) unsigned char in[2 * sizeof record.operands], out[2 * OPERAND_BYTES + GUARD_BYTES];
    FILE *records = fopen(arguments[count - 1], "rb");
    while (fread(&record, sizeof record, 1, records)) {
        memcpy(in, record.operands, sizeof record.operands);
        memset(out, 0xa5, sizeof out);
        cases[record.number](in, out);
        for (unsigned lane = 0; record.infinity && lane < record.lanes; lane++)
            level_nan(out + lane * record.lane_bytes);
        printf("case%u ", record.number);
        for (unsigned n = 0; n < record.lanes * record.lane_bytes + GUARD_BYTES; n++)
            putchar("0123456789abcdef"[out[n] >> 4]), putchar("0123456789abcdef"[out[n] & 15]);
        putchar('\n');
    }
    return 0;
}
