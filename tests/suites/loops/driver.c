/* Runs loops over arrays of edge values, for counts on both sides of the vectoriser's steps. */
#include "batch.h"
#include "loops.h"

typedef uint64_t loop(const struct arrays *in, struct arrays *out, int n, int64_t k);

static const int counts[ROUNDS] = {0, 1, 3, 4, 7, 8, 15, 16, 31, 32, 33, 64, 67, 100, MOST - 3, MOST};
static struct {
    struct arrays in, out;
    int64_t k;
} inputs[ROUNDS];
static struct arrays out;

static void fill_arrays(struct arrays *arrays) {
    fill(arrays->i8, sizeof arrays->i8, 8, 0);
    fill(arrays->i16, sizeof arrays->i16, 16, 0);
    fill(arrays->i32, sizeof arrays->i32, 32, 0);
    fill(arrays->i64, sizeof arrays->i64, 64, 0);
    fill(arrays->f32, sizeof arrays->f32, 32, 8);
    fill(arrays->f64, sizeof arrays->f64, 64, 11);
}

static void prepare(int round) {
    fill_arrays(&inputs[round].in);
    fill_arrays(&inputs[round].out);
    inputs[round].k = edge_integer(8 << round % 4);
}

/* Which NaN comes out depends on the target, and under -ffast-math so does the sign of a zero. */
#define LEVEL(array)                        \
    for (int n = 0; n < LANES; n++)         \
    array[n] = array[n] != array[n] ? __builtin_nan("") : array[n] == 0 ? 0 : array[n]

static void run(void *function, int round) {
    out = inputs[round].out;
    uint64_t result = ((loop *)function)(&inputs[round].in, &out, counts[round], inputs[round].k);
    LEVEL(out.f32);
    LEVEL(out.f64);
    observe("result", &result, sizeof result);
    observe("out", &out, sizeof out);
}
