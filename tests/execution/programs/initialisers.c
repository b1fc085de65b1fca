/* Data of every kind in global variables, read back byte by byte and through its addresses. */
#include <stddef.h>
#include <stdlib.h>
#include <wchar.h>

#include "show.h"

struct node { char tag; struct node *next; short pair[2]; const char *name; int (*action)(int); };
static int twice(int x) { return 2 * x; }
extern struct node ring[];
struct node ring[3] = {{'a', ring + 1, {1, -2}, "first" + 2, twice}, {'b', ring + 2, {3}, "", abs}, {.next = ring}};
const short *const inside = &ring[1].pair[0];
uintptr_t as_integer = (uintptr_t)&ring[2] - 3;
FILE **const foreign = &stdout;

struct __attribute__((packed)) { char a; long b; short c : 5; float d; } packed = {1, -2, -3, 4.5};
union { char small; double large; } either = {.large = -0.0};
struct { int count; short items[]; } flexible = {3, {7, 8, 9}};
int mostly_zero[5000] = {[3] = 1, [4998] = -1};
char zeros[1 << 22];
_Alignas(4096) char page = 5;
const wchar_t wide[] = L"w\x1234\0z";
const float singles[] = {1e-45f, -1.5f, __builtin_inff(), __builtin_nanf("0x123")};
long double extended[] = {1.0l / 3, -1e4000l};
__int128 huge = -((__int128)0x1234 << 90);
__fp16 half = 0.333;
int __attribute__((vector_size(16))) lanes = {1, 2, 3, -4};
_Bool flags[] = {1, 0, 1};

KEEP uint64_t bytes(const void *data, size_t size) {
  uint64_t sum = 0;
  for (const volatile unsigned char *byte = data; size--;) sum = mix(sum, *byte++);
  return sum;
}
#define SHOW_BYTES(variable) SHOW(bytes(&variable, sizeof variable))

KEEP const char *name_of(unsigned n) { /* position-independent code makes this a table of offsets */
  switch (n) {
  case 0: return "zero";
  case 1: return "one";
  case 2: return "two";
  case 3: return "three";
  }
  return "many";
}

int main(void) {
  for (struct node *volatile node = ring; node->tag; node = node->next)
    printf("%c %d %s %d\n", node->tag, node->pair[1], node->name, node->action(-4));
  SHOW(**(const short *const volatile *)&inside), SHOW(as_integer - (uintptr_t)ring), SHOW(*foreign == stdout);
  SHOW_BYTES(packed), SHOW_BYTES(either), SHOW_BYTES(mostly_zero), SHOW_BYTES(wide), SHOW_BYTES(singles);
  SHOW_BYTES(huge), SHOW_BYTES(half), SHOW_BYTES(lanes), SHOW_BYTES(flags), SHOW_BYTES(zeros[sizeof zeros - 1]);
  SHOW(flexible.items[2]), SHOW_FLOAT(extended[0]), SHOW_FLOAT(extended[1]);
  char *volatile address = &page;
  SHOW((uintptr_t)address % 4096);
  for (volatile int n = 0; n < 5; n++) puts(name_of(n));
}
