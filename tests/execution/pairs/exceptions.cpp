// Exceptions that pass back and forth between two modules' frames, with values live in every one of them.
#include <exception>
#include <typeinfo>

#include "show.h"

struct Failure { long code; virtual ~Failure() {} Failure(long code) : code(code) {} };
struct Worse : Failure { using Failure::Failure; };
struct Guard { long id; ~Guard() { SHOW(id); } };
extern volatile long source;
long first(long depth, long kind), second(long depth, long kind), allowed_only_failures(long kind) throw(Failure);
long on_a_cold_path(long kind, long a, long b), with_odd_frames(long size, long kind), in_a_loop(long rounds);
void raise_kind(long kind);

template <class T> struct Counter { KEEP static T next() { static T count = source; return count++; } };

#define MANY(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k)
#define TAKE(v) long v = source++; double v##_real = v * 0.25;
#define SUM(v) sum = mix(sum, v + v##_real);

#ifdef FIRST
long first(long depth, long kind) {
  uint64_t sum = Counter<long>::next();
  MANY(TAKE)
  Guard guard{depth};
  try {
    sum += second(depth, kind);
    a += 1000; // the handlers see a different value from each call
    if (depth == 1) raise_kind(kind + 1);
  } catch (const Worse &worse) {
    if (depth < 2) throw;
    sum += worse.code;
  } catch (int number) {
    throw Failure(number + a);
  }
  MANY(SUM)
  return sum;
}

long allowed_only_failures(long kind) throw(Failure) { return raise_kind(kind), kind; }

long on_a_cold_path(long kind, long a, long b) {
  if (__builtin_expect(kind == 0, 1)) return a + b;
  long c = source++, d = source++;
  raise_kind(kind);
  return a * b + c * d;
}

long with_odd_frames(long size, long kind) {
  alignas(64) volatile long aligned = size;
  volatile char dynamic[size];
  dynamic[size - 1] = 9;
  try {
    printf("%d %d %d %d %d %d %d %d %ld\n", 1, 2, 3, 4, 5, 6, 7, 8, second(0, kind));
  } catch (...) {
    return aligned + dynamic[size - 1];
  }
  return 0;
}

long in_a_loop(long rounds) {
  long caught = 0, passed = 0;
  for (long kind = 0; kind < rounds; kind++) try {
      raise_kind(kind % 3), passed++, raise_kind(kind % 5), passed += 100;
    } catch (Failure &failure) {
      caught += failure.code * passed;
    } catch (...) {
      caught--;
    }
  return caught * 10000 + passed;
}
#else
volatile long source = 1;

void raise_kind(long kind) {
  if (kind == 1) throw Failure(11);
  if (kind == 2) throw Worse(22);
  if (kind == 3) throw 33;
  if (kind == 4) throw "text";
}

long second(long depth, long kind) {
  uint64_t sum = Counter<long>::next();
  MANY(TAKE)
  if (depth) sum += first(depth - 1, kind);
  else raise_kind(kind);
  MANY(SUM)
  return sum;
}

template <class Action> KEEP void attempt(Action action) {
  uint64_t sum = 0;
  MANY(TAKE)
  try {
    sum = action();
  } catch (const Failure &failure) {
    printf("%s %ld\n", typeid(failure).name(), failure.code);
  } catch (const char *text) {
    puts(text);
  } catch (...) {
    puts("something else");
  }
  MANY(SUM)
  SHOW(sum);
}

int main() {
  std::set_unexpected([] { throw Worse(99); });
  for (long kind = 0; kind < 5; kind++) {
    attempt([=] { return first(3, kind); });
    attempt([=] { return allowed_only_failures(kind); });
    attempt([=] { return on_a_cold_path(kind, 5, 6); });
    attempt([=] { return with_odd_frames(10 + kind, kind); });
  }
  SHOW(in_a_loop(30));
}
#endif
