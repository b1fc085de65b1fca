// Each kind of type, variable and statement that a debugger must show. A comment in capitals marks a line to stop at.
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

enum colour { RED = -1, GREEN = 7, BLUE };
typedef struct shape {
    enum colour colour;
    unsigned small : 3;
    int negative : 5;
    union { float real; unsigned char bytes[4]; };
    const char *name;
    struct shape *next;
    int (*area)(const struct shape *, ...);
} shape;
struct large { long words[5]; };

shape first = {GREEN, 5, -3, {1.5f}, "first", &first, 0};
static short grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
const unsigned __int128 wide = (unsigned __int128)3 << 70;
volatile int sink;

static inline __attribute__((always_inline)) int twice(int half) {
    int whole = half * 2;
    sink = whole; // INLINED
    return whole;
}

static struct large widen(struct large from, int by) {
    struct large to = from;
    to.words[0] = by;
    to.words[1] = by + 1;
    return to; // RETURNED
}

static long sum(int count, ...) {
    static int calls;
    va_list numbers;
    va_start(numbers, count);
    long total = 0;
    while (count-- > 0)
        total += va_arg(numbers, int);
    va_end(numbers);
    calls++;
    return total; // SUMMED
}

static int crowded(int a, char b, double c, long d, short e, int f, int g, int h, int i, bool j, float k) {
    _Alignas(64) int aligned = a + i;
    int unused;
    int lengths[a];
    for (int index = 0; index < a; index++)
        lengths[index] = index * index;
    sink = aligned + lengths[1];
    return twice(b + d + e + f + g + h) + j + (int)(c + k); // CROWDED
}

static int wander(int limit) {
    int seen = 0;
    for (int step = 0;; step++) {
        if (step == 1)
            continue;
        if (step == limit)
            break;
        switch (step) {
        case 0:
            seen += 10;
            break;
        default: {
            int seen = step;
            sink = seen;
        }
        }
    }
    if (seen)
        goto done;
    seen = -1;
done:
    return seen;
}

int main(void) {
    struct large small = {{1, 2, 3, 4, 5}};
    struct large grown = widen(small, grid[1][2]);
    long total = sum(3, 10, 20, 30);
    int result = crowded(3, 'b', 2.5, 4, 5, 6, 7, 8, 9, true, 0.5f);
    result += wander(3);
    printf("%ld %ld %d\n", grown.words[1], total, result); // PRINTED
    return 0;
}
