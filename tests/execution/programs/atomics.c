/* Each atomic operation at each width, and then under contention. */
#include <pthread.h>
#include <sched.h>

#include "show.h"

#define UPDATE(operation, order) sum = mix(mix(sum, __atomic_##operation(cell, y, __ATOMIC_##order)), *cell);
#define WIDTH(name, type) \
  KEEP uint64_t name(type x, type y) { \
    static type cells[3] = {11, 22, 33}; \
    type *cell = cells + 1, seen = y; \
    uint64_t sum = 0; \
    __atomic_store_n(cell, x, __ATOMIC_SEQ_CST); \
    sum += __atomic_compare_exchange_n(cell, &seen, 5, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ? 1 : seen; \
    UPDATE(fetch_add, RELAXED) UPDATE(fetch_min, SEQ_CST) UPDATE(xor_fetch, RELEASE) UPDATE(fetch_nand, ACQ_REL) \
    UPDATE(fetch_max, RELAXED) UPDATE(sub_fetch, ACQUIRE) UPDATE(fetch_or, SEQ_CST) UPDATE(exchange_n, SEQ_CST) \
    __atomic_store_n(cell, x, __ATOMIC_RELEASE); \
    __atomic_thread_fence(__ATOMIC_SEQ_CST); \
    UPDATE(fetch_and, SEQ_CST) \
    __atomic_fetch_or(cell, 6, __ATOMIC_RELAXED), __atomic_fetch_sub(cell, 1, __ATOMIC_RELEASE); \
    return mix(sum, __atomic_load_n(cell, __ATOMIC_ACQUIRE)) + cells[0] + cells[2]; \
  }
WIDTH(i8, int8_t) WIDTH(u8, uint8_t) WIDTH(i16, int16_t) WIDTH(u16, uint16_t)
WIDTH(i32, int32_t) WIDTH(u32, uint32_t) WIDTH(i64, int64_t) WIDTH(u64, uint64_t)

enum { THREADS = 3, ROUNDS = 20000 };
static _Atomic long counter;
static _Atomic unsigned short toggled;
static _Atomic double real;
static long swapped, guarded;
static _Bool lock;

static void *contend(void *argument) {
  for (int round = 0; round < ROUNDS; round++) {
    counter += 2, real += 0.5, toggled ^= round;
    long seen = __atomic_load_n(&swapped, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&swapped, &seen, seen + 3, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) continue;
    while (__atomic_test_and_set(&lock, __ATOMIC_ACQUIRE)) sched_yield();
    guarded++;
    __atomic_clear(&lock, __ATOMIC_RELEASE);
  }
  return argument;
}

int main(void) {
  SHOW_PAIRS(i8(a, b) ^ u8(a, b));
  SHOW_PAIRS(i16(a, b) ^ u16(a, b));
  SHOW_PAIRS(i32(a, b) ^ u32(a, b));
  SHOW_PAIRS(i64(a, b) ^ u64(a, b));
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, contend, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  SHOW(counter), SHOW(toggled), SHOW(swapped), SHOW(guarded), SHOW_FLOAT(real);
}
