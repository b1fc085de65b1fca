// A little of everything that C puts in a module. It is read, packed and damaged, but never run.
#include <stdarg.h>

typedef float floats __attribute__((vector_size(16)));
struct node { struct node *next; const char *name; double weight; short counts[3]; };

extern int report(const char *, ...);
extern void consume(struct node);

struct node last = {0, "last", -0.0, {1, 2, 3}};
struct node first = {&last, "first", 2.5, {4, 5, 6}};
short *middle = &first.counts[1];
long double third = 1.0L / 3;
_Thread_local int depth;
__attribute__((weak)) const int table[4] = {2, 3, 5, 7};

int walk(struct node *node, int limit) {
  int total = 0;
  for (; node && total < limit; node = node->next) {
    if (__builtin_expect(node->weight < 0, 0))
      return report("%s is negative", node->name);
    switch (node->counts[0]) {
    case 1: total += table[limit & 3]; break;
    case 2: total *= 3; break;
    case 3: consume(*node); break;
    case 4: total -= ++depth; break;
    case 900: total >>= 2; break;
    }
  }
  return total;
}
int stroll(struct node *, int) __attribute__((alias("walk")));

double sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double total = 0;
  while (count--)
    total += va_arg(list, double);
  va_end(list);
  return total;
}

int dispatch(const unsigned char *code, int size) {
  static void *const labels[] = {&&stop, &&step};
  char scratch[size];
  goto *labels[*code & 1];
step:
  report(scratch, __builtin_popcount(size++));
  goto *labels[*++code & 1];
stop:
  return size;
}

floats reverse(floats a, floats b) { return __builtin_shufflevector(a * b, b, 3, 2, 5, 0); }
unsigned __int128 widen(unsigned long a, unsigned long b) { return (unsigned __int128)a * b >> 7; }
long claim(long *word) { return __sync_fetch_and_add(word, 2) + __sync_val_compare_and_swap(word, 3, 4); }
