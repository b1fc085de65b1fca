/* Calls that return twice. Values that do not change after the first return must survive to the second. */
#include <setjmp.h>
#include <signal.h>

#include "show.h"

static jmp_buf point;
static sigjmp_buf signal_point;
static volatile long source = 3;

#define TWELVE(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l)
#define TAKE(v) long v = source++;
#define TAKE_AGAIN(v) long v##2 = source++ * 5;
#define SUM(v) sum = mix(sum, v);
#define SUM_AGAIN(v) sum = mix(sum, v##2);

KEEP long dive(int depth) {
  uint64_t sum = 0;
  TWELVE(TAKE)
  if (depth == 0) longjmp(point, 7);
  if (depth > 0) dive(depth - 1);
  TWELVE(SUM)
  return sum;
}

/* The first twelve are dead on the path that jumps, and yet their slots must not go to the second twelve. */
KEEP uint64_t slots_are_not_reused(void) {
  uint64_t sum = 0;
  double real = source * 0.5;
  TWELVE(TAKE)
  if (setjmp(point)) {
    sum = real;
    TWELVE(SUM)
    return sum;
  }
  TWELVE(TAKE_AGAIN)
  dive(3);
  TWELVE(SUM_AGAIN)
  return sum;
}

KEEP long retries(long limit) {
  volatile long tries = 0;
  if (limit == 0) return -1;
  if (setjmp(point) == 7) tries++;
  if (tries < limit) dive(tries);
  return tries * limit;
}

KEEP long with_a_dynamic_frame(int size) {
  volatile char array[size];
  array[size - 1] = 42;
  if (!setjmp(point)) dive(2);
  return array[size - 1] + size;
}

KEEP uint64_t caller_keeps_its_registers(long limit) {
  uint64_t sum = 0;
  TWELVE(TAKE)
  sum = retries(limit);
  TWELVE(SUM)
  return sum;
}

#ifdef __x86_64__ /* clang has the built-in pair for no other target of ours */
static void *buffer[5];

KEEP void jump_back(int times) {
  uint64_t sum = 0;
  TWELVE(TAKE)
  if (dive(-1) + times) __builtin_longjmp(buffer, 1);
  TWELVE(SUM)
  source = sum;
}

KEEP long built_in(long x) {
  volatile char dynamic[x];
  volatile int arrivals = dynamic[0] = 0;
  if (__builtin_setjmp(buffer)) arrivals++;
  if (arrivals < 3) jump_back(arrivals);
  return arrivals * x + dynamic[0];
}

KEEP uint64_t around_the_built_in(void) {
  uint64_t sum = 0;
  TWELVE(TAKE)
  sum = built_in(source % 50 + 1);
  TWELVE(SUM)
  return sum;
}
#endif

static void leave(int number) { siglongjmp(signal_point, number); }

int main(void) {
  SHOW(slots_are_not_reused());
  SHOW_EACH(caller_keeps_its_registers(a & 3));
  SHOW(with_a_dynamic_frame(100));
#ifdef __x86_64__
  SHOW(around_the_built_in());
#endif
  signal(SIGUSR1, leave);
  if (sigsetjmp(signal_point, 1) == 0) raise(SIGUSR1), puts("not reached");
  SHOW(source);
}
