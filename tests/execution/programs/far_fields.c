/* Accesses beyond the reach of an offset, between which the base, the order and the widths change. */
#include <stdio.h>

struct node {
  char gap[40000];
  struct node *next;
  long a, b;
  int c;
  char d, more[9000];
  short e;
  struct node *other;
};
static struct node nodes[3];

__attribute__((noinline)) long walk(struct node *p, int steps) {
  long sum = 0;
  while (steps--) {
    sum = sum * 3 + p->a - p->b + p->c;
    p->d += p->e;
    p = p->next;
    sum ^= p->b + p->d;
    p->c += 5;
    p = p->other;
    p->e = sum + p->a;
  }
  return sum;
}

__attribute__((noinline)) long framed(long n) {
  volatile struct node local;
  local.a = n, local.b = 2 * n, local.c = 7, local.d = 3, local.e = 11;
  printf("%ld\n", local.a + local.e);
  return local.a + local.b * local.c - local.d * local.e;
}

int main(void) {
  for (int i = 0; i < 3; i++) {
    nodes[i].next = &nodes[(i + 1) % 3], nodes[i].other = &nodes[(i + 1) % 3];
    nodes[i].a = i + 1, nodes[i].b = 10 * i, nodes[i].e = i - 9;
  }
  long sum = walk(nodes, 20);
  printf("%ld %ld\n", sum, framed(sum & 255));
}
