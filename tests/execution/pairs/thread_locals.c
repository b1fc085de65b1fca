/* Thread-local variables, defined in one module and used in both. */
#include <errno.h>
#include <pthread.h>

#include "show.h"

extern _Thread_local long shared, table[100];
long advance(long a, long b, double x);
long *address_in_first(void);

#ifdef FIRST
_Thread_local long shared = 7, table[100];
static _Thread_local _Alignas(128) char aligned[3] = {1, 2, 3};
static _Thread_local const char *text = "abcdefgh";
static _Thread_local char far[70000];

/* Reaching a variable may be a call, which the arguments must survive. */
long advance(long a, long b, double x) {
  if (a == 0) return b;
  void *volatile address = aligned;
  table[a] += shared++ + aligned[2]++ + *text++ + far[69990 + a]++;
  return table[a] * b + a + x + (uintptr_t)address % 128;
}
long *address_in_first(void) { return &table[50]; }
#else
static _Thread_local int own = -1;

static void *work(void *argument) {
  errno = own += (long)argument;
  SHOW(advance(0, 1, 0)), SHOW(advance(3, own, 1.5)), SHOW(advance(3, 2, 2.5));
  SHOW(shared += 100), SHOW(table[3]), SHOW(address_in_first() - table), SHOW(errno);
  return NULL;
}

int main(void) {
  for (long id = 1; id < 3; id++) {
    pthread_t thread;
    work((void *)id);
    pthread_create(&thread, NULL, work, (void *)(id * 10));
    pthread_join(thread, NULL);
  }
}
#endif
