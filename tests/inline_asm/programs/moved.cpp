// Everything that refers to a place in the code, with statements of many sizes before it.
#include <cstdio>

#define GAP(count) __asm__ volatile(".rept " #count "; nop; .endr")
#define NOP __asm__ volatile("nop")

struct Noisy {
    int number;
    ~Noisy() { NOP; std::printf("~%d ", number); }
};

[[gnu::noinline]] void raise(int x) {
    GAP(3);
    if (x % 3 == 0) throw x;
    if (x % 3 == 1) throw 0.5;
}

template <int salt> [[gnu::noinline]] int catching(int x) {
    Noisy outer{x};
    try {
        GAP(200);
        Noisy inner{salt};
        raise(x);
        __asm__ volatile("");
        NOP;
        raise(x + 1);
    } catch (int caught) {
        GAP(70);
        return caught;
    } catch (double) {
        NOP;
    }
    return -1;
}

[[gnu::noinline]] int dispatching(int x) {
    static void *const places[] = {&&even, &&odd};
    void *volatile last = &&done;
    switch (x) {
    case 0: NOP; x += 11; break;
    case 1: GAP(130); std::printf("one "); break;
    case 2: __asm__ volatile(".p2align 5"); x *= 7; break;
    case 3: NOP; NOP; std::printf("three %d ", x); break;
    case 4: x ^= 9; GAP(1); break;
    case 5: std::putchar('5'); break;
    }
    goto *places[x & 1];
even:
    GAP(5);
    x += 100;
odd:
    NOP;
    goto *last;
done:
    return x;
}

[[gnu::noinline]] double looping(double limit, int step) {
    double sum = 0;
    for (int i = 0; sum != limit && i < 50; i++) {
        if (i & step) NOP;
        for (int j = 0; j < i; j++) { NOP; sum += 1; }
    }
    return sum;
}

int main() {
    for (int x = 0; x < 7; x++)
        std::printf("%d %d %g\n", catching<9>(x), dispatching(x), looping(x * 3, x));
}
