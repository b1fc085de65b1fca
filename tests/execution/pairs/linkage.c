/* How definitions in two modules meet: weak, common, hidden, aliases, ifuncs, sections and constructors. */
#include "show.h"

#define HAS(...) __attribute__((__VA_ARGS__))
int overridden(void), only_weak(void), also_known_as(void), chosen(int), calls_overridden(void), first_private(void);
extern int weak_value, value_alias;
HAS(visibility("hidden")) extern int hidden;
HAS(weak) extern int absent, absent_function(void);
HAS(common) long common[4];
void *address_in_first(void);
HAS(noinline) static int private(void);
#define ENTRY(name, value) HAS(used, retain, section("registry")) static const int name = value

#ifdef FIRST
HAS(weak) int overridden(void) { return 1; }
HAS(weak) int only_weak(void) { return 2; }
HAS(weak) int weak_value = 3;
int hidden = 4, value = 5;
extern int value_alias HAS(alias("value"));
int also_known_as(void) HAS(alias("calls_overridden"));
int calls_overridden(void) { return overridden() * 100 + weak_value + common[3]++ + value; }
static int private(void) { return hidden + 6; }
int first_private(void) { return private(); }
static int triple(int x) { return 3 * x; }
static void *resolve(void) { return triple; }
int chosen(int) HAS(ifunc("resolve"));
void *address_in_first(void) { return only_weak; }
ENTRY(one, 10);
ENTRY(two, 20);
HAS(constructor(300)) static void third(void) { puts("third"); }
HAS(constructor(101)) static void first(void) { puts("first"); }
HAS(destructor(101)) static void last(void) { puts("last"); }
#else
int overridden(void) { return 7; }
int weak_value = 8;
static int private(void) { return hidden + 90; }
HAS(section(".text.elsewhere"), aligned(256), noinline) int placed(void) { return private(); }
int renamed(void) __asm__("a.name$with.marks");
KEEP int renamed(void) { return hidden; }
ENTRY(three, 30);
extern const int __start_registry[], __stop_registry[];
HAS(constructor) static void fourth(void) { puts("fourth"); }
HAS(constructor(200)) static void second(void) { puts("second"); }
HAS(destructor) static void before_last(void) { puts("before last"); }

int main(void) {
  int (*volatile pointer)(int) = chosen, (*volatile aligned)(void) = placed, sum = 0;
  common[3] = 1000, value_alias += 10;
  SHOW(calls_overridden()), SHOW(also_known_as()), SHOW(only_weak()), SHOW(common[3]);
  SHOW(first_private()), SHOW(placed()), SHOW((uintptr_t)aligned % 256), SHOW(renamed());
  SHOW(&absent ? absent : -1), SHOW(absent_function ? absent_function() : -1);
  SHOW(chosen(4)), SHOW(pointer(5)), SHOW(address_in_first() == only_weak);
  for (const int *entry = __start_registry; entry < __stop_registry; entry++) sum += *entry;
  SHOW(sum);
}
#endif
